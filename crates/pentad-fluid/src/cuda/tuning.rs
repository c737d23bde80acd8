//! Chooses the variant of the pass, by timing where the grid is large enough to repay it.
//!
//! All variants give the same bits. Which is fastest depends on the card, the model and the walls in
//! ways that no rule captures, so the choice is measured once and kept in the cache.

use super::passes::{Pass, Shape, Variant};
use super::source;
use super::tables::deepest;
use crate::engine::Problem;
use pentad_core::gpu::{Gpu, Kernel};
use pentad_core::number::Storage;
use pentad_core::{Error, Result, cache};
use rayon::prelude::*;

/// The cells from which variants are timed.
const WORTH_TIMING: usize = 1 << 19;

/// The times that the blocks of a pass fill the GPU, for the marches that are tried.
const WAVES: [usize; 9] = [1, 2, 3, 4, 6, 8, 12, 16, 32];

/// Whether a problem repays the compiling of more kernels than it needs.
pub fn is_large(problem: &Problem) -> bool {
    problem.geometry.size.iter().product::<usize>() >= WORTH_TIMING
}

/// The variants worth trying on a problem, starting with the one for a grid that is not timed.
pub fn candidates<S: Storage>(problem: &Problem) -> Vec<Variant> {
    let strips =
        |&(depth, lane_cells, blocks)| Variant { depth, shape: Shape::Strips { lane_cells }, blocks };
    let tiles =
        |&(depth, tile, early, blocks)| Variant { depth, shape: Shape::Tiles { tile, early }, blocks };
    // The small tiles are for D3Q27, and for cards with little shared memory.
    let small = [(2, [32, 4], false, 2), (2, [32, 4], true, 1), (3, [32, 4], true, 1)];
    let large: &[_] = match size_of::<S>() {
        2 => &[(2, [32, 8], true, 2), (2, [64, 8], true, 1), (3, [32, 12], true, 1), (3, [32, 16], true, 1)],
        4 => &[(2, [32, 8], false, 2), (2, [64, 8], true, 1), (3, [32, 8], true, 1), (3, [32, 10], true, 1)],
        _ => &[(2, [32, 8], true, 1), (3, [16, 8], true, 1)],
    };
    match (problem.lattice().dimensions(), size_of::<S>()) {
        (2, 8) => [(4, 1, 2), (3, 2, 2), (4, 2, 2), (8, 1, 2)].iter().map(strips).collect(),
        (2, _) => [(4, 2, 3), (6, 2, 3), (8, 2, 2)].iter().map(strips).collect(),
        _ => small.iter().chain(large).map(tiles).collect(),
    }
}

/// The candidates that agree with the case's `[tuning]` and fit the GPU. `None` is one step a pass.
fn allowed<S: Storage>(gpu: &Gpu, problem: &Problem) -> Result<Vec<Option<Variant>>> {
    let (tuning, all) = (&problem.case.tuning, candidates::<S>(problem));
    let asked = tuning.steps_per_pass.map(|depth| depth.min(deepest(problem)));
    if asked == Some(1) || deepest(problem) == 1 {
        return Ok(vec![None]);
    }
    let has_depth = all.iter().any(|variant| Some(variant.depth) == asked);
    let mut variants = Vec::new();
    for mut variant in all.into_iter().filter(|variant| !has_depth || Some(variant.depth) == asked) {
        variant.depth = asked.unwrap_or(variant.depth.min(deepest(problem)));
        if let (Shape::Tiles { tile, .. }, Some(given)) = (&mut variant.shape, tuning.tile) {
            (*tile, variant.blocks) = (given, 1);
        }
        if variant.fits::<S>(gpu, problem.lattice().velocities()) && !variants.contains(&Some(variant)) {
            variants.push(Some(variant));
        }
    }
    match asked {
        Some(depth) if variants.is_empty() => {
            Err(Error::input(format!("is {depth}, and no such pass fits in this GPU's shared memory"))
                .at("tuning.steps_per_pass")
                .with_remedy("take fewer steps or a smaller tuning.tile, or leave both out"))
        }
        Some(_) => Ok(variants),
        None => Ok(variants.into_iter().chain([None]).collect()),
    }
}

/// The pass for a problem, or `None` for single steps. `time` gives the seconds a step of a pass takes.
pub fn choose<S: Storage>(
    gpu: &Gpu,
    problem: &Problem,
    mut time: impl FnMut(Option<&Pass>) -> Result<f64>,
) -> Result<Option<Pass>> {
    let (variants, given) = (allowed::<S>(gpu, problem)?, problem.case.tuning.march);
    let marches = |variant: &Variant, kernel: &Kernel, waves: &[usize]| match given {
        Some(march) => Ok(vec![march]),
        None => variant.marches(gpu, kernel, problem, waves),
    };
    let build = |variant: Variant, march: Option<usize>| {
        let kernel = variant.compile::<S>(gpu, problem)?;
        let march = march.map_or_else(|| marches(&variant, &kernel, &[1]).map(|marches| marches[0]), Ok)?;
        Pass::new(gpu, problem, variant, kernel, march)
    };
    if !is_large(problem) || gpu.properties().emulated {
        // A small 3D grid lies in the cache, and has too few tiles to fill the GPU.
        let single = problem.lattice().dimensions() == 3 && variants.contains(&None);
        return variants[0].filter(|_| !single).map(|variant| build(variant, None)).transpose();
    }

    let kernels = concat!(include_str!("strips.cu"), include_str!("tiles.cu"));
    let walls = problem.geometry.patterns.len().next_power_of_two();
    let slabs = problem.slabs.map_or(String::new(), |slabs| format!(" {slabs:?}"));
    let key = format!(
        "{:?} {variants:?} {given:?} {walls}{slabs}\n{}{kernels}",
        gpu.properties(),
        source::common::<S>(problem)
    );
    let known = cache::load("tuning", &key)
        .and_then(|bytes| serde_json::from_slice::<Option<(Variant, usize)>>(&bytes).ok());
    if let Some(choice) = known {
        return choice.map(|(variant, march)| build(variant, Some(march))).transpose();
    }

    let compile = |variant: &Option<Variant>| {
        variant.map(|variant| Ok((variant, variant.compile::<S>(gpu, problem)?))).transpose()
    };
    let (mut best, verbose) = ((f64::INFINITY, None), std::env::var_os("PENTAD_TUNING_LOG").is_some());
    for compiled in variants.par_iter().map(compile).collect::<Result<Vec<_>>>()? {
        let passes = match &compiled {
            Some((variant, kernel)) => {
                let pass = |march| Pass::new(gpu, problem, *variant, kernel.clone(), march).map(Some);
                marches(variant, kernel, &WAVES)?.into_iter().map(pass).collect::<Result<_>>()?
            }
            None => vec![None],
        };
        let mut rates = String::new();
        for pass in passes {
            let seconds = time(pass.as_ref())?;
            rates += &format!(
                " {}: {:.0}",
                pass.as_ref().map_or(0, |pass| pass.march),
                problem.block.owned.cells() as f64 / seconds / 1e6
            );
            if seconds < best.0 {
                best = (seconds, pass);
            }
        }
        if verbose {
            let name = compiled.map_or("single steps".into(), |(v, k)| {
                format!("{v:?}, {} registers, {} bytes spilled", k.registers(), k.local_bytes())
            });
            eprintln!("{name}; million updates a second by march:{rates}");
        }
    }
    let choice = best.1.as_ref().map(|pass| (pass.variant, pass.march));
    cache::store("tuning", &key, &serde_json::to_vec(&choice).unwrap_or_default());
    Ok(best.1)
}
