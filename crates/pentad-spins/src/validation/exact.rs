//! Every update against exact results, and the errors against their promise.

use super::kernels::models;
use super::oracles::{enumerate, kaufman};
use super::{CRITICAL, Trial};
use crate::case::Case;
use crate::settings::{Bonds, Range, Sites, Spins, Start, Update};
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::Comparison;
use pentad_core::solver::Context;
use pentad_core::statistics::Estimate;
use rayon::prelude::*;

/// The standard errors by which a mean of 32 replicas may miss.
const SIGMAS: f64 = 4.5;

/// A mean within its errors of the exact value. The errors count only up to `widest`, so that wide ones
/// cannot pass.
pub fn within_errors(name: String, estimate: Estimate, exact: f64, widest: f64) -> Comparison {
    let error = if estimate.error.is_nan() { 0.0 } else { estimate.error.min(widest) };
    Comparison::absolute(name, estimate.value, exact, SIGMAS * error)
}

/// The device for an update: Wolff's always runs on the CPU.
fn device_for(backend: &Backend, update: Update) -> Backend {
    Backend { gpu: backend.gpu.clone().filter(|_| update != Update::Wolff), ..backend.clone() }
}

/// Compares the first temperatures of a small lattice with the sums over its states.
fn against_enumeration(
    backend: &Backend,
    spins: &Spins,
    steps: u64,
    names: &[&str],
) -> Result<Vec<Comparison>> {
    let spins = spins.clone().burn_in(500).replicas(32);
    let (case, mut trial) = (
        Case::new(&spins, &Context::default())?,
        Trial::run(&device_for(backend, spins.update), &spins, 1, steps)?,
    );
    let (model, field) = (models(&mut trial, &case)?.remove(0), case.ensemble.controls.field(1));
    let mut comparisons = Vec::new();
    for temperature_index in 0..case.ensemble.controls.temperature_count() {
        let temperature = case.ensemble.controls.temperature(temperature_index, 1);
        for (name, exact) in
            enumerate(&model, temperature, field).into_iter().filter(|(name, _)| names.contains(name))
        {
            let label = format!(
                "{} {:?}, T = {temperature}, h = {field}: {name}",
                case.designs[0].layout.label(),
                spins.update
            );
            comparisons.push(within_errors(
                label,
                trial.estimate(temperature_index, name),
                exact,
                if ["c", "xi"].contains(&name) { 1e-2 } else { 2e-3 },
            ));
        }
    }
    Ok(comparisons)
}

/// Every update on lattices with odd and unequal sides, and the local ones in a field.
pub fn small_lattices(backend: &Backend) -> Result<Vec<Comparison>> {
    use Update::{HeatBath, Metropolis, SwendsenWang, Wolff};
    let cases: [(Spins, &[&str]); 10] = [
        (
            Spins::new([4, 4], [CRITICAL]).update(Metropolis).start(Start::Aligned),
            &["e", "c", "m2", "accept", "xi"],
        ),
        (Spins::new([4, 4], [1.0, 1.5]).field(-0.05), &["e", "c", "m", "abs_m"]),
        (Spins::new([2, 2], [1.0, 1e3]), &["e", "m2"]),
        (Spins::new([3, 5], [3.0]).update(Metropolis).field(0.5), &["e", "c", "m", "accept"]),
        (Spins::new([5, 3], [CRITICAL]).update(HeatBath), &["e", "c", "abs_m", "m4"]),
        (Spins::new([3, 2, 3], [4.5]).update(HeatBath).field(-0.2), &["e", "m"]),
        (Spins::new([3, 3], [1.5]).update(Metropolis).bonds(Bonds::Antiferromagnet).field(1.0), &["e", "m"]),
        (Spins::new([5, 3], [CRITICAL]).update(SwendsenWang), &["e", "c", "m2", "xi"]),
        (Spins::new([3, 3, 2], [4.5]).update(Wolff).clusters(3), &["e", "c", "m2"]),
        (Spins::new([4, 4], [2.5]).update(Wolff).clusters(3).bonds(Bonds::Antiferromagnet), &["e", "m2"]),
    ];
    Ok(cases
        .iter()
        .map(|(spins, names)| against_enumeration(backend, spins, 10_000, names))
        .collect::<Result<Vec<_>>>()?
        .concat())
}

/// One sample of a glass, with tempering.
pub fn glass(backend: &Backend) -> Result<Vec<Comparison>> {
    let spins = Spins::new([5, 3], [0.6, 1.0, 2.0]).bonds(Bonds::Random { negative: None });
    against_enumeration(
        backend,
        &spins.update(Update::HeatBath).tempering_every(5),
        20_000,
        &["e", "m2", "q2"],
    )
}

/// Where the share p of negative bonds has exp(−2/T) = p / (1 − p), the mean energy is −d tanh(1/T).
pub fn nishimori(backend: &Backend) -> Result<Vec<Comparison>> {
    let temperature = 2.5_f64;
    let bonds = Bonds::Random { negative: Some(1.0 / (1.0 + (2.0 / temperature).exp())) };
    let trial = Trial::run(
        backend,
        &Spins::new([16; 3], [temperature]).bonds(bonds).samples(256).burn_in(300),
        1,
        200,
    )?;
    let exact = -3.0 * (1.0 / temperature).tanh();
    Ok(vec![within_errors("16x16x16, 256 samples: e".into(), trial.estimate(0, "e"), exact, 1e-3)])
}

/// Every update on a larger lattice at T_c, and tempering on 32 × 32.
pub fn finite_ising(backend: &Backend) -> Result<Vec<Comparison>> {
    let near_critical = [2.15, 2.21, CRITICAL, 2.33, 2.4];
    let cases = [
        (32, &near_critical[..], Update::Metropolis, 10_000),
        (15, &[CRITICAL], Update::Metropolis, 10_000),
        (16, &[CRITICAL], Update::HeatBath, 20_000),
        (15, &[CRITICAL], Update::SwendsenWang, 5000),
        (16, &[CRITICAL], Update::Wolff, 1000),
    ];
    let mut comparisons = Vec::new();
    for (side, temperatures, update, steps) in cases {
        let mut spins = Spins::new([side; 2], temperatures)
            .update(update)
            .start(Start::Aligned)
            .burn_in(steps / 10)
            .replicas(32);
        spins.tempering_every = (temperatures.len() > 1).then_some(10.into());
        let trial = Trial::run(&device_for(backend, update), &spins, 1, steps)?;
        let tempered = if temperatures.len() > 1 { ", tempered" } else { "" };
        for (temperature_index, &temperature) in temperatures.iter().enumerate() {
            for ((name, widest), exact) in
                [("e", 1.5e-3), ("c", 2e-2)].into_iter().zip(kaufman(side, temperature))
            {
                let label = format!("{side}x{side} {update:?}{tempered}, T = {temperature:.3}: {name}");
                comparisons.push(within_errors(
                    label,
                    trial.estimate(temperature_index, name),
                    exact,
                    widest,
                ));
            }
        }
    }
    Ok(comparisons)
}

/// Over 1000 seeds, one standard error must cover the exact value in 60 to 76% of the runs.
///
/// The CPU runs them on any device: `spin-kernels` shows that a GPU's sums are the same to the bit.
pub fn coverage(backend: &Backend) -> Result<Vec<Comparison>> {
    const SEEDS: u64 = 1000;
    let (cpu, exact) = (Backend { gpu: None, ..backend.clone() }, kaufman(8, CRITICAL));
    let mut comparisons = Vec::new();
    let square = Spins::new([8, 8], [CRITICAL]);
    for (source, spins, steps) in [
        ("bins", square.clone(), 2500),
        ("replicas", square.clone().burn_in(40).replicas(16), 200),
        ("replicas, without a burn-in", square.start(Start::Random).replicas(16), 400),
    ] {
        let covers = |seed| {
            let trial = Trial::run(&cpu, &spins, seed, steps)?;
            Ok([("e", exact[0]), ("c", exact[1])].map(|(name, exact)| {
                let Estimate { value, error } = trial.estimate(0, name);
                (value - exact).abs() <= error
            }))
        };
        let runs =
            cpu.cpu.pool.install(|| (0..SEEDS).into_par_iter().map(covers).collect::<Result<Vec<_>>>())?;
        for (index, name) in ["e", "c"].into_iter().enumerate() {
            let share = runs.iter().filter(|covers| covers[index]).count() as f64 / SEEDS as f64;
            comparisons.push(Comparison::absolute(
                format!("8x8, errors from {source}: share that cover {name}"),
                share,
                0.68,
                0.08,
            ));
        }
    }
    Ok(comparisons)
}

/// The crossing of the Binder ratios of two squares.
pub fn critical_point(backend: &Backend) -> Result<Vec<Comparison>> {
    let sites = Sites::Several(vec![vec![32; 2], vec![64; 2]]);
    let spins = Spins::new(sites, Range::new(2.24, 2.3, 4))
        .start(Start::Aligned)
        .burn_in(10_000)
        .measure_every(10)
        .replicas(32);
    let summary = Trial::run(backend, &spins, 1, 200_000)?.summary;
    let number = |name: &str| summary["crossings"][0][name].as_f64().unwrap_or(f64::NAN);
    Ok(vec![
        Comparison::relative("T_c from 32x32 and 64x64", number("t_c"), CRITICAL, 2e-3),
        // Salas and Sokal, J. Stat. Phys. 98 (2000) 551.
        Comparison::absolute("the Binder ratio there", number("binder"), 0.610_692, 5e-3),
    ])
}

/// A lattice with odd sides whose sites do not fit in 32 bits, cold enough to equilibrate in a few sweeps.
pub fn many_spins(backend: &Backend) -> Result<Vec<Comparison>> {
    let spins = Spins::new([65_539, 65_541], [1.5]).start(Start::Aligned).burn_in(40);
    let energy = Trial::run(backend, &spins, 1, 1)?.estimate(0, "e").value;
    // One state's energy scatters by T √(c/N) = 1.0e-5. The correlation length is below 1, so 64 is infinite.
    Ok(vec![Comparison::absolute("65539x65541 at T = 1.5: e", energy, kaufman(64, 1.5)[0], 4.5e-5)])
}
