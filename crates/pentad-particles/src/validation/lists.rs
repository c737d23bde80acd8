//! Lists that a GPU keeps beyond half the skin, against those that the CPU renews there.

use super::kernels::side_by_side;
use super::scenes::{Scene, hot};
use super::trial::{Trial, largest_difference};
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::Comparison;
use pentad_core::solver::Precision::{F32, F64};

/// Enough for a dozen lists, and too few for roundings to grow.
const STEPS: u64 = 40;

/// One scene, taken as if it were large. Missing one pair for a step would move a particle by some 1e-6.
pub fn scene(backend: &Backend, Scene { name, settings, traversals }: &Scene) -> Result<Vec<Comparison>> {
    let compare = |what: &str, found: f64, allowed: f64| {
        Comparison::absolute(format!("{name}: {what}"), found, 0.0, allowed)
    };
    let mut on_host = Trial::run(&Backend { gpu: None, ..backend.clone() }, settings, F64, STEPS)?;
    let mut kept = Trial::as_if_large(backend, settings, F64)?;
    kept.advance(STEPS)?;
    kept.expect_traversal(name, traversals[1])?;
    let parted = largest_difference(&kept.array("position")?, &on_host.array("position")?);
    let counted =
        largest_difference(&kept.solver.radial_distribution(), &on_host.solver.radial_distribution());
    let mut comparisons = vec![
        compare("F64, path from the CPU's", parted, 1e-9),
        compare("F64, g(r) from the CPU's", counted, 1e-9),
    ];
    if backend.gpu.is_some() {
        let [found, usual] = [&mut kept, &mut on_host].map(|trial| trial.traversal_and_builds().1 as f64);
        comparisons.push(compare("lists, as a share of the CPU's", found / usual, 0.85));
    }

    let start = || Trial::as_if_large(backend, settings, F32);
    let (mut whole, mut resumed) = (start()?, start()?);
    whole.advance(STEPS / 2)?;
    // Some of these restarts find particles beyond half the skin.
    for _ in 0..STEPS / 10 {
        resumed.advance(5)?;
        let mut interrupted = std::mem::replace(&mut resumed, start()?);
        resumed.take_over(&mut interrupted, true)?;
    }
    let changed = largest_difference(&resumed.array("position")?, &whole.array("position")?);
    comparisons.push(compare("F32, change by restarts", changed, 0.0));
    Ok(comparisons)
}

/// Every scene.
pub fn all_scenes(backend: &Backend) -> Result<Vec<Comparison>> {
    Ok(side_by_side(backend, &hot(), scene)?.concat())
}
