//! Steps in long batches against the same steps one by one, before each of which the host applies the methods.

use super::kernels::side_by_side;
use super::scenes::{Scene, batched};
use super::trial::{Trial, largest_difference};
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::Comparison;
use pentad_core::solver::Precision::{F32, F64};
use pentad_core::solver::{State, Stepper};

/// One scene in both precisions. The particles, the averages, g(r) and what the methods remember must have the same bits.
pub fn scene(backend: &Backend, Scene { name, settings, traversals }: &Scene) -> Result<Vec<Comparison>> {
    let compare = |precision| {
        let start = || Trial::on_rank(backend, settings, precision, Default::default());
        let (mut at_once, mut one_by_one) = (start()?, start()?);
        // In a small scene, enough for the barostat to end an epoch.
        let steps = if at_once.case.start.count > 1000 { 24 } else { 150 };
        at_once.advance(steps)?;
        at_once.expect_traversal(name, traversals[1])?;
        (0..steps).try_for_each(|_| one_by_one.advance(1))?;
        let [first, second] =
            [&at_once, &one_by_one].map(|trial| (trial.solver.step(), trial.solver.observers()));
        let mut changed = f64::from(first != second);
        for name in ["position", "open_velocity", "travel"] {
            changed += largest_difference(&at_once.array(name)?, &one_by_one.array(name)?);
        }
        Ok(Comparison::absolute(format!("{name}, {precision:?}: change by single steps"), changed, 0.0, 0.0))
    };
    [F32, F64].map(compare).into_iter().collect()
}

/// Every scene.
pub fn all_scenes(backend: &Backend) -> Result<Vec<Comparison>> {
    Ok(side_by_side(backend, &batched(), scene)?.concat())
}
