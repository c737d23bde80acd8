//! Steps in long batches against the same steps one by one, before each of which the host applies the methods.

use super::kernels::side_by_side;
use super::scenes::{Scene, batched};
use super::trial::{Trial, largest_difference};
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::Comparison;
use pentad_core::solver::Precision::{F32, F64};
use pentad_core::solver::{Monitor, Reporter, RowSchedule, State, Stepper};
use std::sync::Arc;

/// The steps between rows of the series. Few of those are samples too.
const ROW_EVERY: u64 = 7;

/// One scene in both precisions. The particles, the series, the averages, g(r) and what the methods remember must have the same bits.
pub fn scene(backend: &Backend, Scene { name, settings, traversals }: &Scene) -> Result<Vec<Comparison>> {
    let compare = |precision| {
        let start = || Trial::on_rank(backend, settings, precision, Default::default());
        let (mut at_once, mut one_by_one) = (start()?, start()?);
        // In a small scene, enough for the barostat to end an epoch.
        let steps = if at_once.case.start.count > 1000 { 24 } else { 150 };
        let schedule: RowSchedule = Arc::new(|step| Some((step + 1).next_multiple_of(ROW_EVERY)));
        let (mut monitor, mut rows) =
            (Monitor { schedule: Some(schedule), ..Monitor::default() }, Vec::new());
        at_once.solver.queue(steps, &mut monitor)?;
        at_once.expect_traversal(name, traversals[1])?;
        for _ in 0..steps {
            one_by_one.advance(1)?;
            let step = one_by_one.solver.step();
            if step.is_multiple_of(ROW_EVERY) && rows.last().is_none_or(|&(last, _)| last < step) {
                rows.push((step, one_by_one.solver.observe()?));
            }
        }
        let [first, second] =
            [&at_once, &one_by_one].map(|trial| (trial.solver.step(), trial.solver.observers()));
        let mut changed = f64::from(first != second || monitor.rows != rows);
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
