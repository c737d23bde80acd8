//! Holds the time averages to sums over the samples, and every device and split to the same bits.

use super::trial::largest;
use super::{Trial, scenes};
use crate::averages::pairs;
use crate::settings::Lattice::D2Q9;
use crate::settings::{Average, Fluid, Initial, Storage};
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::Comparison;
use pentad_core::communicator::{Communicator, on_thread_ranks};
use pentad_core::solver::Context;

/// The step after which the samples of a scene begin, and their number, which leaves two whole batches and a part of one.
const START: u64 = 2;
const SAMPLES: u64 = 70;

/// Scenes with every lattice, storage and kind of force, each with the steps between its samples and those of a pass. A GPU
/// takes a sample in a step if the passes leave one over, and else after it.
const SCENES: [(&str, u64, usize); 8] = [
    ("D2Q9 open f32", 1, 4),
    ("D2Q9 porous f64", 4, 4),
    ("D2Q9 force field f16", 5, 4),
    ("D3Q19 moving f32", 4, 3),
    ("D3Q19 timed force field f32", 2, 2),
    ("D3Q19 slip f32", 2, 1),
    ("D3Q19 porous, in place f32", 1, 2),
    ("D3Q27 thermal f16", 3, 2),
];

/// The populations and the stored moments at the end of a scene.
fn state(
    backend: &Backend,
    fluid: &Fluid,
    (steps, depth): (u64, Option<usize>),
    ranks: Communicator,
) -> Result<Vec<f64>> {
    let mut context = Context::default();
    context.tuning.steps_per_pass = depth;
    let mut trial = Trial::start(backend, fluid, &context, ranks)?;
    trial.solver.advance(steps)?;
    let arrays = trial.solver.contents().checkpoint;
    Ok(arrays.iter().map(|array| trial.array(&array.name)).collect::<Result<Vec<_>>>()?.concat())
}

/// Compares the averages of so many samples with sums over the fields of a run that has no averages.
fn against_sums(
    backend: &Backend,
    name: &str,
    fluid: &Fluid,
    [every, samples]: [u64; 2],
) -> Result<Vec<Comparison>> {
    let start = |fluid: &Fluid| Trial::start(backend, fluid, &Context::default(), Communicator::default());
    let (mut plain, mut averaged) =
        (start(fluid)?, start(&fluid.clone().average(Average::new().start(START).every(every)))?);
    plain.solver.advance(START / every * every)?;
    let sample = |_| {
        plain.solver.advance(every).and_then(|()| Ok([plain.array("velocity")?, plain.array("pressure")?]))
    };
    let all = (0..samples).map(sample).collect::<Result<Vec<_>>>()?;
    averaged.solver.advance(plain.solver.step())?;

    let mean = |term: &dyn Fn(&[Vec<f64>; 2]) -> f64| all.iter().map(term).sum::<f64>() / samples as f64;
    let [velocity, pressure] = [0, 1]
        .map(|field| Vec::from_iter((0..all[0][field].len()).map(|at| mean(&|sample| sample[field][at]))));
    let cells = (0..velocity.len()).step_by(fluid.lattice.dimensions());
    let stress =
        cells.flat_map(|first| pairs(fluid.lattice).iter().map(move |pair| pair.map(|axis| first + axis)));
    let stress = stress.map(|[a, b]| mean(&|[u, _]| (u[a] - velocity[a]) * (u[b] - velocity[b]))).collect();

    // The rounding of a velocity moves a stress by its product with the fluctuation.
    let [speed, level] =
        [0, 1].map(|field| largest(all.iter().flat_map(|sample| sample[field].iter().copied())));
    let scales = [speed, level, speed * largest(Vec::clone(&stress)).sqrt()];
    let tolerance = if fluid.storage == Some(Storage::F64) { 1e-14 } else { 2.0 * f64::from(f32::EPSILON) };
    let mut errors = Vec::new();
    let fields = [("velocity_mean", velocity), ("pressure_mean", pressure), ("reynolds_stress", stress)];
    for ((field, expected), scale) in fields.into_iter().zip(scales) {
        errors.extend(averaged.array(field)?.iter().zip(expected).map(|(a, b)| (a - b) / scale));
    }
    let moved = plain
        .array("populations")?
        .iter()
        .zip(averaged.array("populations")?)
        .filter(|(a, b)| *a != b)
        .count();
    Ok(vec![
        Comparison::absolute(format!("{name}: beside sums"), largest(errors), 0.0, tolerance),
        Comparison::absolute(format!("{name}: changed flow"), moved as f64, 0.0, 0.0),
    ])
}

/// Compares the scenes whose names have this part. The reference is the CPU's highest SIMD level on one rank.
pub fn compare_scenes(backend: &Backend, part_of_name: &str) -> Result<Vec<Comparison>> {
    let (host, mut comparisons) = (Backend { gpu: None, ..backend.clone() }, Vec::new());
    for (name, mut plain) in scenes::all().into_iter().filter(|(name, _)| name.contains(part_of_name)) {
        let Some(&(_, every, depth)) = SCENES.iter().find(|scene| scene.0 == name) else { continue };
        // Bodies from formulas take longer to place than a scene takes to run, and one scene with solids is enough.
        plain.bodies.retain(|_, _| name.contains("moving"));
        let (fluid, steps) =
            (plain.clone().average(Average::new().start(START).every(every)), START + every * SAMPLES);
        let unlike = |steps: u64, run: &dyn Fn(u64) -> Vec<Result<Vec<f64>>>| {
            let reference = state(&host, &fluid, (steps, Some(depth)), Communicator::default())?;
            let others = run(steps).into_iter().collect::<Result<Vec<_>>>()?;
            Ok(others.iter().flat_map(|other| other.iter().zip(&reference)).filter(|(a, b)| a != b).count())
        };
        let alone =
            |backend: &Backend, steps| state(backend, &fluid, (steps, Some(depth)), Communicator::default());
        let shared: Result<_> =
            unlike(steps, &|steps| on_thread_ranks(3, |ranks| state(backend, &fluid, (steps, None), ranks)));
        let levels = |steps| {
            host.cpu.levels().into_iter().map(|cpu| alone(&Backend { cpu, ..host.clone() }, steps)).collect()
        };
        // The lowest SIMD level is slow, and all end a batch with the same code.
        let misses = shared?
            + match backend.gpu {
                Some(_) => unlike(steps, &|steps| vec![alone(backend, steps)])?,
                None => unlike(START + 4 * every, &levels)?,
            };
        comparisons.push(Comparison::absolute(format!("{name}: misses"), misses as f64, 0.0, 0.0));
        comparisons.extend(against_sums(&host, &name, &plain, [every, SAMPLES])?);
    }
    Ok(comparisons)
}

/// The scenes, and a long run in f32 whose fluctuations are a thousandth of its stream.
pub fn all(backend: &Backend) -> Result<Vec<Comparison>> {
    let stream = Fluid::new(D2Q9, [3, 5]).viscosity(0.05).initial(Initial::new().velocity([0.1, 0.02]));
    let stream = stream.force(["1e-5*cos(t/7 + j)", "1e-5*sin(t/5)"]);
    Ok([compare_scenes(backend, "")?, against_sums(backend, "stream", &stream, [1, 10_007])?].concat())
}
