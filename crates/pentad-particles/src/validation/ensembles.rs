//! Distributions, and published averages.

use super::scenes::{cubic, fcc, kob_andersen};
use super::trial::Trial;
use crate::settings::*;
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::Comparison;
use pentad_core::solver::Precision::{F32, F64};
use pentad_core::statistics::{Averaging, Estimate, History, Mean, average};

/// The standard errors that a sampled value may be off by.
const ERRORS: f64 = 4.0;

/// The mean, the variance and the third central moment of an observable that is `unit` times a gamma variate.
fn gamma(
    name: &str,
    trial: &mut Trial,
    (observable, unit, shape): (&str, f64, f64),
    samples: u32,
    every: u64,
) -> Result<Vec<Comparison>> {
    let mut moments = History::new(3);
    for _ in 0..samples {
        trial.advance(every)?;
        let value = trial.value(observable)? / unit;
        moments.push(&[value, (value - shape).powi(2), (value - shape).powi(3)]);
    }
    let moments = average(&moments.blocks(), Averaging::default(), <[f64]>::to_vec).means;
    let compare = |(found, (moment, exact)): (&Mean, (&str, f64))| {
        let Estimate { value: mean, error } = found.estimate;
        // An error so large that it would hide a degree of freedom counts as a failure too.
        let tolerance = if moment == "mean" { (ERRORS * error).min(0.25) } else { ERRORS * error };
        Comparison::absolute(format!("{name}: {moment}"), mean, exact, tolerance)
    };
    Ok(moments
        .iter()
        .zip([("mean", shape), ("variance", shape), ("third moment", 2.0 * shape)])
        .map(compare)
        .collect())
}

/// The kinetic energy of eight particles of unequal masses, in kT: a gamma variate of half the degrees of freedom.
pub fn thermostats(backend: &Backend) -> Result<Vec<Comparison>> {
    let few = cubic([2; 3], 0.3).pair(Wca::new(1, 1)).composition([0.5, 0.5]).masses([1.0, 3.0]);
    let few = few.time_step(0.004).initial_temperature(0.5).burn_in(500);
    let (langevin, bussi) = (Thermostat::langevin(1.3, 0.1), Thermostat::bussi(1.3, 0.05));
    let walled = few.clone().boundary(Boundary::default().z(Bound::Wall));
    let mut comparisons = Vec::new();
    for (name, settings, freedom) in [
        ("Langevin", few.clone().thermostat(langevin), 24.0),
        ("Bussi", few.thermostat(bussi.clone()), 21.0),
        ("Bussi between walls", walled.thermostat(bussi), 22.0),
    ] {
        let mut trial = Trial::run(backend, &settings, F32, 0)?;
        comparisons.extend(gamma(name, &mut trial, ("kinetic_energy", 1.3, freedom / 2.0), 12_000, 20)?);
        let temperature = trial.mean("temperature")?;
        comparisons.push(Comparison::absolute(
            format!("{name}: temperature"),
            temperature.value,
            1.3,
            ERRORS * temperature.error,
        ));
    }
    Ok(comparisons)
}

/// The volume of an ideal gas of N particles, in kT/p: a gamma variate of N + 1. Then a hard crystal's density, with
/// the barostat's defaults.
pub fn barostat(backend: &Backend) -> Result<Vec<Comparison>> {
    let gas = cubic([2; 3], 0.4).pair(Pair::ideal()).time_step(0.1).initial_temperature(2.0).burn_in(200);
    let (gas, barostat) =
        (gas.thermostat(Thermostat::langevin(2.0, 0.3)), Barostat::new(0.8).coupling_time(5.0).every(1));
    let mut comparisons = Vec::new();
    for (name, barostat) in
        [("volume", barostat.clone().compressibility(1.25)), ("volume, measured stiffness", barostat)]
    {
        let mut trial = Trial::run(backend, &gas.clone().barostat(barostat), F64, 0)?;
        comparisons.extend(gamma(name, &mut trial, ("volume", 2.5, 9.0), 4000, 25)?);
    }
    let crystal = fcc([3; 3], 1.05).pair(LennardJones::new(400, 1, 1.35)).time_step(2e-4).measure_every(10);
    let crystal = crystal.thermostat(Thermostat::bussi(0.1, 0.01)).barostat(Barostat::new(0.0)).burn_in(8000);
    // Only nearest neighbours interact, so they lie at the potential's minimum. The heat adds some 1e-4.
    let density = Trial::run(backend, &crystal, F32, 4000)?.mean("density")?.value;
    comparisons.push(Comparison::absolute("density of a cold, hard crystal", density, 1.0, 3e-4));
    Ok(comparisons)
}

/// Stiff bonds under Langevin dynamics, and Bussi's thermostat on a gas that a force speeds up or shears.
pub fn thermal_motion(backend: &Backend) -> Result<Vec<Comparison>> {
    let gas = cubic([4; 3], 1.0).pair(Pair::ideal()).measure_every(10).initial_temperature(1.0).burn_in(500);
    // ωΔt = 1, at which the velocities of whole steps would make the temperature 4% too low.
    let dimers = gas
        .clone()
        .chain_length(2)
        .bond(HarmonicBond::new(20_000, 1))
        .thermostat(Thermostat::langevin(1.0, 0.1));
    let mut dimers = Trial::run(backend, &dimers, F32, 20_000)?;
    let mut comparisons = Vec::new();
    for (name, exact) in [("temperature", 1.0), ("pressure", 0.5)] {
        let Estimate { value, error } = dimers.mean(name)?;
        comparisons.push(Comparison::absolute(format!("ideal dimers: {name}"), value, exact, ERRORS * error));
    }
    let gas = gas.thermostat(Thermostat::bussi(1.0, 0.1)).composition([0.5, 0.5]).masses([1.0, 3.0]);
    for (name, force) in [("pushed", "2 * mass"), ("sheared", "mass * (2 + sin(pi * y / 2))")] {
        let mut driven =
            Trial::run(backend, &gas.clone().force([force.into(), 0.into(), 0.into()]), F32, 1500)?;
        let state = driven.configuration()?;
        let mean = |term: &dyn Fn([f64; 3]) -> f64| {
            state.masses.iter().zip(&state.velocities).map(|(mass, &v)| mass * term(v)).sum::<f64>() / 64.0
        };
        // One state of 126 degrees of freedom has its temperature to 13%.
        let across = mean(&|[_, y, z]| (y * y + z * z) / 2.0);
        comparisons.push(Comparison::absolute(
            format!("{name}: temperature across the flow"),
            across,
            1.0,
            ERRORS * 0.13,
        ));
        if name == "pushed" {
            comparisons.push(Comparison::relative(
                "pushed: speed of the flow",
                mean(&|v| v[0]) / 2.0,
                20.0,
                1e-3,
            ));
        }
    }
    Ok(comparisons)
}

/// The density, the energy of a particle and the pressure of 500 Lennard-Jones particles at T = 0.85, with a cutoff
/// of 3 and tail corrections, from NIST's Standard Reference Simulation Website (doi:10.18434/T4M88Q).
const NIST: [[f64; 3]; 6] = [
    [0.82, -5.7947, 0.553_55],
    [0.776, -5.5121, 6.7714e-3],
    [0.86, -6.0305, 1.2660],
    [0.9, -6.2391, 2.2314],
    [0.005, -5.1901e-2, 4.1003e-3],
    [0.009, -9.3973e-2, 7.1641e-3],
];

fn state_point(
    backend: &Backend,
    [density, energy, pressure]: [f64; 3],
    steps: u64,
) -> Result<Vec<Comparison>> {
    let fluid = fcc([5; 3], density).pair(Pair::from(LennardJones::new(1, 1, 3)).with_tail_correction());
    let fluid = fluid.time_step(0.004).initial_temperature(3.0).measure_every(20).burn_in(steps / 5);
    // The crystal must melt first.
    let thermostat = Thermostat::langevin("if(t < 6, 3, 0.85)", 0.5);
    let mut trial = Trial::run(backend, &fluid.thermostat(thermostat), F32, steps)?;
    let tolerances = if density > 0.5 { [0.01, 0.05] } else { [0.03 * -energy, 0.005 * pressure] };
    let found = [trial.mean("potential_energy_per_particle")?.value, trial.mean("pressure")?.value];
    Ok(vec![
        Comparison::absolute(format!("density {density}: energy"), found[0], energy, tolerances[0]),
        Comparison::absolute(format!("density {density}: pressure"), found[1], pressure, tolerances[1]),
    ])
}

/// One state of the liquid.
pub fn liquid(backend: &Backend) -> Result<Vec<Comparison>> {
    state_point(backend, NIST[0], 50_000)
}

/// The other states of the liquid, and two of the gas.
pub fn equation_of_state(backend: &Backend) -> Result<Vec<Comparison>> {
    let point =
        |&point: &[f64; 3]| state_point(backend, point, if point[0] > 0.5 { 150_000 } else { 1_000_000 });
    Ok(NIST[1..].iter().map(point).collect::<Result<Vec<_>>>()?.concat())
}

/// The energy of a particle and the pressure of 500 particles of Kob and Andersen's mixture at T = 1, with their
/// errors, from 220,000 steps of LAMMPS (22 July 2025) with `fix temp/csvr`.
const MIXTURE: [[f64; 2]; 2] = [[-6.0146, 0.002], [9.882, 0.013]];

/// The mixture at constant volume, and at constant pressure.
pub fn mixture(backend: &Backend) -> Result<Vec<Comparison>> {
    let melted = Thermostat::bussi("if(t < 4, 4, 1)", 0.2);
    let settings = kob_andersen([5; 3]).thermostat(melted).time_step(0.004).measure_every(10).burn_in(4000);
    let mut fixed = Trial::run(backend, &settings, F32, 32_000)?;
    let mut comparisons = Vec::new();
    for (name, [reference, uncertainty]) in
        ["potential_energy_per_particle", "pressure"].into_iter().zip(MIXTURE)
    {
        let mean = fixed.mean(name)?;
        comparisons.push(Comparison::absolute(
            name.replace('_', " "),
            mean.value,
            reference,
            ERRORS * mean.error.hypot(uncertainty),
        ));
    }
    let barostat = Barostat::new(MIXTURE[1][0]).compressibility(0.015).coupling_time(1.0);
    let mut free = Trial::run(
        backend,
        &settings.thermostat(Thermostat::bussi(1.0, 0.2)).barostat(barostat).burn_in(0),
        F32,
        0,
    )?;
    free.take_over(&mut fixed, false)?;
    free.advance(40_000)?;
    let density = free.mean("density")?;
    // The reference's pressure is uncertain too, which the compressibility passes on.
    let tolerance = ERRORS * density.error.hypot(1.2 * 0.015 * MIXTURE[1][1]);
    comparisons.push(Comparison::absolute("density at that pressure", density.value, 1.2, tolerance));
    Ok(comparisons)
}
