//! Closed forms and laws: potentials, conservation, minima, and the ideal gas.

use super::scenes::{cubic, fcc, melt, well};
use super::trial::{Trial, largest_difference};
use crate::potential::CLOSED_FORMS;
use crate::settings::*;
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::Comparison;
use pentad_core::solver::Precision::{F32, F64};
use pentad_io::array::Array;

/// Particles at these positions in a large box.
fn at(positions: &[[f64; 3]], arrays: impl FnOnce(Arrays) -> Arrays) -> Result<Particles> {
    let position = Array::new([positions.len(), 3], positions.as_flattened().to_vec())?;
    Ok(Particles::from_arrays(arrays(Arrays::new(position)), [20.0; 3]).time_step(0.005))
}

/// The lattice energy and the first temperature of the melt, and its first shell of neighbours.
pub fn lattice(backend: &Backend) -> Result<Vec<Comparison>> {
    let mut start = Trial::run(backend, &melt([6, 7, 8]), F32, 0)?;
    let radial = RadialDistribution::default().range(1.4).bins(1).every(1);
    let cold =
        Trial::run(backend, &melt([6, 7, 8]).initial_temperature(0.0).radial_distribution(radial), F32, 2)?;
    let within =
        cold.solver.radial_distribution()[0] * 0.8442 * (1.0 - 1.0 / 1344.0) * crate::space::ball(3, 1.4);
    Ok(vec![
        Comparison::absolute(
            "energy of a particle",
            start.value("potential_energy_per_particle")?,
            -6.773_368,
            1e-5,
        ),
        Comparison::absolute("temperature", start.value("temperature")?, 1.44, 1e-7),
        Comparison::absolute("nearest neighbours, from g(r)", within, 12.0, 1e-9),
    ])
}

/// Each potential's energy against its closed form, and its forces against the energy's finite difference.
pub fn potentials(backend: &Backend) -> Result<Vec<Comparison>> {
    // The first two are 1.2 apart and the last two 0.9, at an angle whose cosine is −0.28.
    let places = [[0.0, 0.0, 1.2], [0.0; 3], [0.5184, 0.6912, -0.252]];
    let (near, far, theta) = (0.9_f64, 1.2_f64, (-0.28_f64).acos());
    let both = |energy: &dyn Fn(f64) -> f64| energy(near) + energy(far);
    let morse = |r: f64| (1.0 - (-3.0 * (r - 1.1)).exp()).powi(2) - 1.0;
    let pair = |pair: Pair| Particles::default().pair(pair);
    let no_pairs = || pair(Pair::ideal());
    let bent = |angle: Angle| no_pairs().bond(HarmonicBond::new(0, 1)).angle(angle);
    let samples = CLOSED_FORMS.iter().flat_map(|listed| (listed.samples)());
    let closed_forms = samples.map(|sample| (sample.name, pair(sample.pair), both(&sample.energy), 1e-12));
    let bonds =
        Bond::samples().into_iter().map(|of| (of.name, no_pairs().bond(of.entry), both(&of.energy), 1e-12));
    let angles = Angle::samples().into_iter().map(|of| (of.name, bent(of.entry), (of.energy)(theta), 1e-12));
    let others = [
        // Cubics on intervals of 0.005 are good to h⁴U⁗/384.
        ("table", pair(well(3)?.cutoff(1.5).into()), both(&morse), 2e-8),
        ("table without forces", pair(well(2)?.cutoff(1.5).into()), both(&morse), 2e-8),
        (
            "expression",
            pair(Formula::new("(1 - exp(-3 * (r - 1.1)))^2 - 1", 1.5).into()),
            both(&morse),
            1e-12,
        ),
    ];
    // Along this direction every distance and the angle change.
    let (direction, shift) = ([0.3, -0.5, 0.7, -0.2, 0.1, -0.6, 0.9, 0.4, 0.8], 1e-5);
    let mut comparisons = Vec::new();
    for (name, potentials, energy, tolerance) in closed_forms.chain(others).chain(bonds).chain(angles) {
        let moved = |by: f64| -> Result<Trial> {
            let positions = [0, 1, 2]
                .map(|index| [0, 1, 2].map(|axis| places[index][axis] + by * direction[3 * index + axis]));
            let (bonds, angles) =
                (Array::new([2, 3], vec![1, 1, 2, 1, 2, 3])?, Array::new([1, 4], vec![1, 1, 2, 3])?);
            let with_topology = |arrays: Arrays| Arrays {
                bonds: (!potentials.bond.is_empty()).then(|| bonds.into()),
                angles: (!potentials.angle.is_empty()).then(|| angles.into()),
                ..arrays
            };
            let Particles { pair, bond, angle, .. } = potentials.clone();
            Trial::run(
                backend,
                &Particles { pair, bond, angle, ..at(&positions, with_topology)?.skin(0.3) },
                F64,
                0,
            )
        };
        let mut still = moved(0.0)?;
        let force: f64 =
            still.array("force")?.iter().zip(direction).map(|(force, along)| force * along).sum();
        let slope = (moved(shift)?.value("potential_energy")? - moved(-shift)?.value("potential_energy")?)
            / (2.0 * shift);
        comparisons.push(Comparison::absolute(
            format!("{name}: energy"),
            still.value("potential_energy")?,
            energy,
            tolerance,
        ));
        comparisons.push(Comparison::relative(format!("{name}: force"), force, -slope, 1e-7));
    }
    Ok(comparisons)
}

/// The energy of unequal masses: it does not drift, and its fluctuation falls with the square of the step.
pub fn conservation(backend: &Backend) -> Result<Vec<Comparison>> {
    let liquid = fcc([5; 3], 0.8).composition([0.5, 0.5]).masses([1.0, 5.0]).initial_temperature(2.0);
    let liquid = liquid.pair(Pair::from(LennardJones::new(1, 1, 2.5)).shift(Shift::Force));
    let mut warm = Trial::run(backend, &liquid, F64, 500)?;
    let mut energies = |precision, time_step: f64, samples: usize| -> Result<Vec<f64>> {
        let mut trial = Trial::run(backend, &liquid.clone().time_step(time_step), precision, 0)?;
        trial.take_over(&mut warm, false)?;
        let sample =
            |_| trial.advance((0.02 / time_step).round() as u64).and_then(|()| trial.value("total_energy"));
        (0..samples).map(sample).map(|energy| energy.map(|energy| energy / 500.0)).collect()
    };
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    let spread = |values: &[f64]| {
        mean(&values.iter().map(|value| (value - mean(values)).powi(2)).collect::<Vec<_>>()).sqrt()
    };
    let order = (spread(&energies(F64, 0.002, 40)?) / spread(&energies(F64, 0.001, 40)?)).log2();
    let mut comparisons = vec![Comparison::absolute("order of the fluctuation", order, 2.0, 0.05)];
    for precision in [F32, F64] {
        let values = energies(precision, 0.002, 500)?;
        let name = format!("{precision:?}: drift of a particle's energy in 5000 steps");
        comparisons.push(Comparison::absolute(name, mean(&values[400..]) - mean(&values[..100]), 0.0, 2e-5));
    }
    Ok(comparisons)
}

/// FIRE finds the least energy of 13 atoms, and clears random overlaps.
pub fn minimum(backend: &Backend) -> Result<Vec<Comparison>> {
    let mut draws = crate::methods::Draws::new(5, pentad_core::random::Purpose::ParticleStart, 0);
    let corner = |k: usize| {
        let mut corner = [0.0, [0.6, -0.6][k % 2], [0.9, -0.9][k / 2 % 2]];
        corner.rotate_left(k / 4);
        corner
    };
    let icosahedron: Vec<_> =
        (0..12).map(corner).chain([[0.0; 3]]).map(|place| place.map(|x| x + 0.1 * draws.uniform())).collect();
    let fire = |tolerance| Integrator::Fire { tolerance: Some(tolerance) };
    let cluster = at(&icosahedron, |arrays| arrays)?.pair(LennardJones::new(1, 1, 5)).integrator(fire(1e-7));
    let mut cluster = Trial::run(backend, &cluster, F64, 2000)?;
    let random: Vec<_> = (0..1000).map(|_| [0; 3].map(|_| 11.0 * draws.uniform())).collect();
    let crowd = at(&random, |arrays| arrays)?.in_box([11.0; 3]).pair(Wca::new(1, 1)).integrator(fire(1e-2));
    let mut crowd = Trial::run(backend, &crowd, F32, 5000)?;
    Ok(vec![
        Comparison::absolute("13 atoms: energy", cluster.value("potential_energy")?, -44.326_801, 1e-6),
        Comparison::absolute("13 atoms: largest force", cluster.value("largest_force")?, 0.0, 1e-7),
        Comparison::absolute("1000 at random: largest force", crowd.value("largest_force")?, 0.0, 1e-2),
    ])
}

/// Free particles in a bath: their spread and their drift under a force, and their height above a wall.
pub fn brownian(backend: &Backend) -> Result<Vec<Comparison>> {
    let (count, temperature, mass, friction, time) = (8000_f64, 1.5, 2.0, 2.0, 5.0_f64);
    let gas = cubic([20; 3], 1.0)
        .pair(Pair::ideal())
        .masses([mass])
        .time_step(0.02)
        .initial_temperature(temperature);
    let gas = gas.thermostat(Thermostat::langevin(temperature, 1.0 / friction));
    let mut pulled = Trial::run(backend, &gas.clone().force([3.0.into(), 0.0.into(), 0.0.into()]), F32, 250)?;
    // Ornstein and Uhlenbeck's results for a start in equilibrium.
    let delayed = time - (1.0 - (-friction * time).exp()) / friction;
    let (variance, drift) =
        (2.0 * temperature / (mass * friction) * delayed, 3.0 / (mass * friction) * delayed);
    let moved = pulled.value("mean_displacement_x")?;
    let spread = pulled.value("mean_squared_displacement")?;

    let column =
        gas.boundary(Boundary::default().z(Bound::Wall)).force([0.0.into(), 0.0.into(), "-2 * mass".into()]);
    let heights = Trial::run(
        backend,
        &column.time_step(0.01).thermostat(Thermostat::langevin(temperature, 1.0)),
        F32,
        2000,
    )?
    .array("position")?;
    let (height, scale) =
        (heights.iter().skip(2).step_by(3).sum::<f64>() / count, temperature / (2.0 * mass));
    // Each tolerance is four standard errors.
    Ok(vec![
        Comparison::absolute("drift", moved, drift, 4.0 * (variance / count).sqrt()),
        Comparison::relative(
            "mean squared displacement about it",
            spread,
            3.0 * variance,
            4.0 * (2.0 / (3.0 * count)).sqrt(),
        ),
        Comparison::relative("barometric height", height, scale, 4.0 / count.sqrt()),
    ])
}

/// Under a barostat no unwrapped position moves further in a step than its velocity and the box's change allow,
/// however many boxes away it is.
pub fn paths(backend: &Backend) -> Result<Vec<Comparison>> {
    let far = |k: u32| {
        [k % 3, k / 3 % 3, k / 9].map(|place| 1.5 * f64::from(place) + 4.5 * 1000.0 * (f64::from(k) - 13.0))
    };
    let gas =
        at(&(0..27).map(far).collect::<Vec<_>>(), |arrays| arrays)?.in_box([4.5; 3]).pair(Wca::new(1, 1));
    let gas = gas
        .initial_temperature(3.0)
        .thermostat(Thermostat::bussi(3.0, 0.5))
        .barostat(Barostat::new(2.0).coupling_time(0.5));
    let mut trial = Trial::run(backend, &gas, F64, 0)?;
    let (mut before, mut side, mut excess, mut strain) = (trial.array("position")?, 4.5, 0.0_f64, 0.0_f64);
    for _ in 0..600 {
        trial.advance(1)?;
        let (now, new_side) = (trial.array("position")?, trial.value("volume")?.cbrt());
        let fastest = trial.array("open_velocity")?.iter().fold(0.0, |fastest, v| v.abs().max(fastest));
        // A particle may be up to half a skin outside the box.
        excess =
            excess.max(largest_difference(&now, &before) - 0.005 * fastest - 1.1 * (new_side - side).abs());
        (before, side, strain) = (now, new_side, strain.max((new_side / 4.5).ln().abs()));
    }
    Ok(vec![
        Comparison::absolute("longest jump", excess, 0.0, 1e-9),
        Comparison::absolute("the sides change by over 5%", f64::from(strain > 0.05), 1.0, 0.0),
    ])
}
