//! The engines against plain sums, against themselves across a restart, and on several ranks.

use super::reference::Reference;
use super::scenes::{Scene, scenes};
use super::trial::{Trial, largest_difference};
use crate::case::Radial;
use crate::settings::{Particles, RadialDistribution};
use crate::sums::{Sums, TENSOR};
use crate::thermal::Thermal;
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::Comparison;
use pentad_core::communicator::{Communicator, on_thread_ranks};
use pentad_core::particles::Configuration;
use pentad_core::solver::Precision::{self, F32, F64};
use pentad_core::solver::Reporter;

/// The steps of a scene, which outlast several lists.
const STEPS: u64 = 32;

/// How far paths may part in those steps. A pair that `f32` puts beyond a cutoff for a step moves a particle by some 1e-5.
const PATH_IN_F32: f64 = 1e-4;

/// Roundings, relative to the largest force or to the sum of all terms' magnitudes. In `f32` a distance is good to
/// 5e-7, and a force changes a few dozen times as fast. A missed pair at the cutoff is ten times this.
fn rounding(precision: Precision) -> f64 {
    if precision == F32 { 3e-5 } else { 1e-10 }
}

/// The errors of the forces, the energy and the virial against all pairs, and of the next step.
pub fn errors(trial: &mut Trial) -> Result<[f64; 4]> {
    let (case, state) = (trial.case.clone(), trial.configuration()?);
    let (reference, dimensions) = (Reference::new(&case, &state), state.dimensions);
    let clear = || (0..state.len()).filter(|&index| !reference.is_borderline[index]);
    let places = || clear().flat_map(|index| (0..dimensions).map(move |axis| (index, axis)));
    let forces = trial.array("force")?;
    let (found, wanted): (Vec<_>, Vec<_>) =
        places().map(|(i, axis)| (forces[i * dimensions + axis], reference.forces[i][axis])).unzip();
    let largest = wanted.iter().fold(1.0, |largest, force| force.abs().max(largest));

    let (sides, volume) = sides_of(&state);
    let energy = trial.value("potential_energy")? - case.tail.energy / volume;
    let moving = || state.masses.iter().zip(&state.velocities);
    let kinetic = TENSOR.map(|(i, j)| moving().map(|(mass, v)| mass * v[i] * v[j]).sum());
    let momentum = [0, 1, 2].map(|axis| moving().map(|(mass, v)| mass * v[axis]).sum());
    let (motion, mut virial) =
        (Thermal::new(&case, &Sums { kinetic, momentum, ..Sums::default() }).tensor, 0.0);
    for (component, (i, j)) in TENSOR.into_iter().enumerate().filter(|&(_, (_, j))| j < dimensions) {
        let known = motion[component]
            + reference.virial.0[component]
            + if i == j { case.tail.pressure / volume } else { 0.0 };
        let pressure = trial.value(&format!("pressure_{}{}", ["x", "y", "z"][i], ["x", "y", "z"][j]))?;
        virial += (pressure * volume - known).abs() / (reference.virial.1 + state.len() as f64);
    }

    // Steps have kernels of their own. Their force shows in the velocity that they drift with.
    let mut step = 0.0;
    if case.settings.thermostat.is_none() {
        trial.advance(1)?;
        let (drifts, [opening, _]) = (trial.array("open_velocity")?, case.dynamics.kicks);
        let force = |(i, axis): (usize, usize)| {
            let next = state.velocities[i][axis] + opening / state.masses[i] * reference.forces[i][axis];
            let reached = state.positions[i][axis] - case.start.origin[axis] + case.dynamics.time_step * next;
            let turn =
                if case.start.periodic[axis] || (0.0..=sides[axis]).contains(&reached) { 1.0 } else { -1.0 };
            // A velocity is stored with an error of its own.
            let lost = if case.model.single { 2e-7 * next.abs() } else { 0.0 };
            ((turn * drifts[i * dimensions + axis] - next).abs() - lost) * state.masses[i] / opening
        };
        step = places().map(force).fold(0.0, f64::max) / largest;
    }
    let energy = (energy - reference.energy[0]).abs() / (reference.energy[1] + 1.0);
    Ok([largest_difference(&found, &wanted) / largest, energy, virial, step])
}

fn sides_of(state: &Configuration) -> ([f64; 3], f64) {
    let sides = state.bounds.map_or([1.0; 3], |bounds| bounds.size());
    (sides, sides[..state.dimensions].iter().product())
}

fn against_all_pairs(name: &str, trial: &mut Trial, precision: Precision) -> Result<Comparison> {
    let error = errors(trial)?.into_iter().map(f64::abs).max_by(f64::total_cmp).unwrap_or(f64::NAN);
    Ok(Comparison::absolute(
        format!("{name}, {precision:?}: forces, energy, virial"),
        error,
        0.0,
        rounding(precision),
    ))
}

/// A GPU's counts for g(r): in the default bins, and in more than shared memory holds out to half the box or to 9.
fn against_host_counts(name: &str, trial: &mut Trial, precision: Precision) -> Result<Comparison> {
    let sides = &trial.solver.lengths()[..trial.case.start.dimensions];
    let half = sides.iter().fold(9.0, |half: f64, side| half.min(0.499 * side));
    let usual = trial.case.radial.map(|radial| Radial { range: radial.range.min(half), ..radial });
    let mut miscounted = 0.0;
    for radial in usual.into_iter().chain([Radial { range: half, bins: 9001, every: 1 }]) {
        miscounted += trial.solver.miscounted_pairs(radial)?.map_or(f64::NAN, |pairs| pairs as f64);
    }
    Ok(Comparison::absolute(
        format!("{name}, {precision:?}: pairs of g(r) from the host's"),
        miscounted,
        0.0,
        0.0,
    ))
}

/// One scene in both precisions: against all pairs, against the CPU's trajectory, and across a restart.
pub fn scene(backend: &Backend, Scene { name, settings, traversals }: &Scene) -> Result<Vec<Comparison>> {
    let settings = &settings.clone().radial_distribution(RadialDistribution::default());
    let host = Backend { gpu: None, ..backend.clone() };
    let (path, mut comparisons) = (Trial::run(&host, settings, F64, STEPS)?.array("position")?, Vec::new());
    for precision in [F32, F64] {
        let mut trial = Trial::run(backend, settings, precision, 0)?;
        let (first, _) = trial.traversal_and_builds();
        trial.advance(STEPS)?;
        let (positions, (last, builds)) = (trial.array("position")?, trial.traversal_and_builds());
        let allowed = if precision == F32 { PATH_IN_F32 } else { 1e-9 };
        let parted = largest_difference(&positions, &path);
        comparisons.push(Comparison::absolute(
            format!("{name}, {precision:?}: path from the CPU's in f64"),
            parted,
            0.0,
            allowed,
        ));

        let mut interrupted = Trial::run(backend, settings, precision, 5)?;
        interrupted.solver.observe()?;
        interrupted.advance(8)?;
        let mut resumed = Trial::run(backend, settings, precision, 0)?;
        resumed.take_over(&mut interrupted, true)?;
        resumed.advance(STEPS - 13)?;
        let changed = largest_difference(&resumed.array("position")?, &positions)
            + largest_difference(&resumed.solver.observe()?, &trial.solver.observe()?);
        comparisons.push(Comparison::absolute(
            format!("{name}, {precision:?}: change by a restart"),
            changed,
            0.0,
            0.0,
        ));
        comparisons.push(against_all_pairs(name, &mut trial, precision)?);
        if backend.gpu.is_some() {
            comparisons.push(against_host_counts(name, &mut trial, precision)?);
        }
        // A scene that no longer reaches what it is meant for would pass in vain.
        let is_as_meant = builds > 2 && first.zip(last).is_none_or(|taken| taken == (*traversals).into());
        if !is_as_meant {
            let label = format!(
                "{name}: {builds} lists, with the traversals {first:?} to {last:?} for {traversals:?}"
            );
            comparisons.push(Comparison::absolute(label, 1.0, 0.0, 0.0));
        }
    }
    Ok(comparisons)
}

/// Tries scenes side by side, since a GPU spends most of its time waiting for the compiler.
pub(super) fn side_by_side<T: Send>(
    backend: &Backend,
    scenes: &[Scene],
    work: fn(&Backend, &Scene) -> Result<T>,
) -> Result<Vec<T>> {
    let each = scenes.len().div_ceil(backend.cpu.threads()).max(1);
    let outcomes = std::thread::scope(|scope| {
        let start = |share| {
            scope.spawn(move || Vec::from_iter(<[Scene]>::iter(share).map(|scene| work(backend, scene))))
        };
        let threads: Vec<_> = scenes.chunks(each).map(start).collect();
        Vec::from_iter(
            threads
                .into_iter()
                .flat_map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))),
        )
    });
    outcomes.into_iter().collect()
}

/// Every scene.
pub fn all_scenes(backend: &Backend) -> Result<Vec<Comparison>> {
    Ok(side_by_side(backend, &scenes()?, scene)?.concat())
}

/// A small copy of a case that is about to be timed.
pub fn benchmark(backend: &Backend, settings: &Particles, precision: Precision) -> Result<Vec<Comparison>> {
    let mut trial = Trial::as_if_large(backend, settings, precision)?;
    trial.advance(trial.case.dynamics.burn_in + STEPS)?;
    Ok(vec![against_all_pairs("a small copy", &mut trial, precision)?])
}

/// Some ranks against one, and against themselves across a restart.
pub fn on_ranks(
    backend: &Backend,
    Scene { name, settings, .. }: &Scene,
    count: usize,
) -> Result<Vec<Comparison>> {
    let settings = settings
        .clone()
        .measure_every(8)
        .radial_distribution(RadialDistribution::default().range(3.0).bins(5));
    let outcome = |precision: Precision, restarts: bool, ranks: Communicator| -> Result<Vec<f64>> {
        let mut trial = Trial::on_rank(backend, &settings, precision, ranks.clone())?;
        trial.advance(STEPS / 2)?;
        if restarts {
            let mut first =
                std::mem::replace(&mut trial, Trial::on_rank(backend, &settings, precision, ranks)?);
            trial.take_over(&mut first, true)?;
        }
        trial.advance(STEPS / 2)?;
        let (mut numbers, count) = (trial.array("position")?, f64::from(trial.case.start.count));
        if precision == F64 {
            numbers.extend(trial.array("velocity")?);
            numbers.extend(trial.solver.observe()?.iter().map(|value| value / count));
            numbers.extend(trial.solver.radial_distribution().iter().map(|g| g.ln_1p()));
        }
        Ok(numbers)
    };
    let shared = |precision, restarts| -> Result<Vec<_>> {
        on_thread_ranks(count, |ranks| outcome(precision, restarts, ranks)).into_iter().collect()
    };
    let apart =
        |all: &[Vec<f64>], one: &[f64]| all.iter().map(|numbers| largest_difference(numbers, one)).sum();
    let compare = |what: &str, apart: f64, allowed: f64| {
        Comparison::absolute(format!("{name}, {count} ranks: {what}"), apart, 0.0, allowed)
    };
    let (in_f64, in_f32) = (shared(F64, true)?, shared(F32, false)?);
    let alone = |precision| outcome(precision, false, Communicator::default());
    Ok(vec![
        compare("F64, from one rank", apart(&in_f64, &alone(F64)?), 1e-8),
        compare("F32, path from one rank's", apart(&in_f32[..1], &alone(F32)?), PATH_IN_F32),
        compare("F32, change by a restart", apart(&shared(F32, true)?, &in_f32[0]), 0.0),
    ])
}

/// The scenes that try ranks most: uneven shares, bonds across them, and slabs thinner than the cutoff.
pub fn three_ranks(backend: &Backend) -> Result<Vec<Comparison>> {
    let chosen = [
        "film of chains",
        "barostat",
        "polymer",
        "two dimensions",
        "narrow box",
        "droplet",
        "driven",
        "Bussi on a group",
        "rare types",
    ];
    let mut scenes: Vec<_> = scenes()?.into_iter().filter(|scene| chosen.contains(&scene.name)).collect();
    scenes.extend([super::scenes::flood(), super::scenes::drift()?]);
    let mut comparisons = side_by_side(backend, &scenes, |backend, scene| on_ranks(backend, scene, 3))?;
    // These blocks meet along edges too.
    let blocks =
        scenes.iter().filter(|scene| scene.name == "polymer").map(|scene| on_ranks(backend, scene, 6));
    comparisons.extend(blocks.collect::<Result<Vec<_>>>()?);
    Ok(comparisons.concat())
}
