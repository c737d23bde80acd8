//! Holds several ranks to the result of one.

use super::trial::largest;
use super::{Trial, scenes};
use crate::settings::Lattice::D2Q9;
use crate::settings::{Fluid, Initial, Storage};
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::Comparison;
use pentad_core::communicator::{Communicator, on_thread_ranks};
use pentad_core::solver::Context;

/// The steps of a comparison, which no halo's depth divides.
const STEPS: u64 = 31;

/// Compares a scene on so many ranks, as threads, with one.
pub fn compare(backend: &Backend, name: &str, fluid: &Fluid, count: usize) -> Result<Vec<Comparison>> {
    let run = |ranks: Communicator| -> Result<[Vec<f64>; 2]> {
        let mut trial = Trial::start(backend, fluid, &Context::default(), ranks)?;
        trial.solver.advance(STEPS)?;
        Ok([[trial.array("populations")?, trial.array("velocity")?].concat(), trial.solver.observe()?])
    };
    let ([arrays, observables], shared) = (run(Communicator::default())?, on_thread_ranks(count, run));
    let shared = shared.into_iter().collect::<Result<Vec<_>>>()?;
    let wrong =
        shared.iter().flat_map(|[theirs, _]| theirs.iter().zip(&arrays)).filter(|(a, b)| a != b).count();
    // Sums over ranks come in another order. A mean velocity may be a thousandth of the velocities in it.
    let errors = shared
        .iter()
        .flat_map(|[_, theirs]| theirs.iter().zip(&observables).map(|(a, b)| (a - b) / b.abs().max(0.01)));
    let tolerance = if fluid.storage == Some(Storage::F64) { 1e-12 } else { 1e-5 };
    Ok(vec![
        Comparison::absolute(format!("{name}: misses on {count} ranks"), wrong as f64, 0.0, 0.0),
        Comparison::absolute(format!("{name}: sums on {count} ranks"), largest(errors), 0.0, tolerance),
    ])
}

/// Compares scenes with walls and with periodic faces on three ranks, whose parts differ in size.
pub fn three_uneven(backend: &Backend) -> Result<Vec<Comparison>> {
    let scenes = scenes::all().into_iter().filter(|(name, _)| {
        ["porous", "channel f32", "open", "ramped", "slip", "moving", "sheared", "sponge"]
            .iter()
            .any(|part| name.contains(part))
    });
    let eddies = Initial::new().velocity(["0.05*sin(pi*y/12)", "0.05*sin(pi*x/13)"]);
    let scenes = scenes.chain([("turbulent inflow".into(), scenes::turbulent_inflow())]);
    let scenes =
        scenes.chain([("eddies".into(), Fluid::new(D2Q9, [26, 24]).viscosity(0.02).initial(eddies))]);
    Ok(scenes.map(|(name, fluid)| compare(backend, &name, &fluid, 3)).collect::<Result<Vec<_>>>()?.concat())
}
