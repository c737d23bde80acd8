//! Holds the temperature's kernels to the same bits on every device, SIMD level and number of ranks.

use super::{Trial, largest, scenes};
use crate::FluidPlan;
use crate::settings::{Face, Fluid, Heat, HeatBoundary, HeatCondition};
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::Comparison;
use pentad_core::communicator::{Communicator, on_thread_ranks};
use pentad_core::solver::Context;

/// The steps of a comparison, which end between two of the temperature's.
const STEPS: u64 = 31;

/// The scenes of the flow that get a temperature, and whether that has a buoyancy along y.
const HEATED: [(&str, bool); 9] = [
    ("D2Q9 channel f32", true),
    ("D2Q9 open f32", false),
    ("D2Q9 forced regularized f64", true),
    ("D3Q19 cavity f16", false),
    ("D3Q19 ramped f32", false),
    ("D3Q19 slip f32", true),
    ("D3Q19 moving f32", true),
    ("D3Q27 cumulant f32", true),
    ("D3Q27 thin periodic f32", true),
];

/// A scene with a rough temperature. Its `number` varies the conditions, the source and the step.
fn heated(fluid: Fluid, number: usize, is_buoyant: bool) -> Fluid {
    let condition = |index: usize| match (number + index) % 4 {
        0 => HeatCondition::value("0.4*sin(x/3 + y + t/5)"),
        1 => HeatCondition::flux("1e-3*cos(y - x)"),
        2 => HeatCondition::value(0.7),
        _ => HeatCondition::gradient("0.02*sin(t/7)"),
    };
    let is_closed = |axis: usize| *fluid.boundary.face(axis, 0).1 != Face::Periodic;
    let mut faces = HeatBoundary::new();
    (faces.x_min, faces.y_min, faces.y_max) = (
        is_closed(0).then(|| condition(0)),
        is_closed(1).then(|| condition(1)),
        is_closed(1).then(|| condition(2)),
    );
    faces.z = (fluid.cells.len() == 3 && is_closed(2)).then(|| condition(3));
    let source = ["1e-3*sin(x + y - t/4)", "2e-3*cos(t/3)", "1e-3*cos(x*y)"][number % 3];
    let mut heat = Heat::new(0.03)
        .initial("0.5*sin(i*i + 3*j)")
        .source(source)
        .boundary(faces)
        .step_every([12, 3, 8, 2][number % 4]);
    heat.bodies.extend(fluid.bodies.keys().enumerate().map(|(index, name)| (name.clone(), condition(index))));
    heat.buoyancy = is_buoyant.then(|| [0.0, 2e-5, -1e-5][..fluid.cells.len()].into());
    fluid.heat(heat)
}

/// Small cases of awkward sizes that between them reach every condition and kernel of the temperature.
pub fn scenes() -> Vec<(String, Fluid)> {
    let listed = |(name, fluid): (String, Fluid)| {
        let number = HEATED.iter().position(|(known, _)| *known == name)?;
        Some((name, heated(fluid, number, HEATED[number].1)))
    };
    scenes::all().into_iter().filter_map(listed).collect()
}

/// The state and the temperature after some steps, and the observables.
fn outcome(backend: &Backend, plan: &FluidPlan, ranks: Communicator) -> Result<[Vec<f64>; 2]> {
    let mut trial = Trial::of(backend, plan, ranks)?;
    trial.solver.advance(STEPS)?;
    let arrays = [trial.array("temperature")?, trial.array("heat")?, trial.array("populations")?];
    let columns = trial.solver.columns().into_iter().zip(trial.solver.observe()?);
    Ok([
        arrays.concat(),
        columns
            .filter(|(name, _)| name.contains("heat") || name.contains("temperature"))
            .map(|(_, value)| value)
            .collect(),
    ])
}

/// Compares a scene on a back end, alone and on three ranks, with one rank on the CPU at each SIMD level.
pub fn compare(backend: &Backend, name: &str, fluid: &Fluid) -> Result<Vec<Comparison>> {
    let plan = FluidPlan::new(fluid, &Context::default())?;
    let ([arrays, sums], mut others) = (outcome(backend, &plan, Communicator::default())?, Vec::new());
    for cpu in backend.cpu.levels() {
        let mut host = backend.clone();
        (host.cpu, host.gpu) = (cpu, None);
        others.push(outcome(&host, &plan, Communicator::default()));
    }
    others.extend(on_thread_ranks(3, |ranks| outcome(backend, &plan, ranks)));
    let others = others.into_iter().collect::<Result<Vec<_>>>()?;
    let wrong =
        others.iter().flat_map(|[theirs, _]| theirs.iter().zip(&arrays)).filter(|(a, b)| a != b).count();
    // The sums have 64 bits in every precision, and come in other orders.
    let errors = others
        .iter()
        .flat_map(|[_, theirs]| theirs.iter().zip(&sums).map(|(a, b)| (a - b) / b.abs().max(0.01)));
    Ok(vec![
        Comparison::absolute(
            format!("{name}: misses at each SIMD level and on 3 ranks"),
            wrong as f64,
            0.0,
            0.0,
        ),
        Comparison::absolute(format!("{name}: their sums"), largest(errors), 0.0, 1e-11),
    ])
}

/// Compares every scene.
pub fn all_scenes(backend: &Backend) -> Result<Vec<Comparison>> {
    Ok(scenes()
        .iter()
        .map(|(name, fluid)| compare(backend, name, fluid))
        .collect::<Result<Vec<_>>>()?
        .concat())
}
