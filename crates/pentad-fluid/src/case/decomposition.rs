//! The blocks into which ranks divide the grid.

use super::Case;
use pentad_core::Result;
use pentad_core::grid::Subdomain;

/// The depth of the halos between ranks, and so the most steps of their passes, unless the case sets it.
/// A thick block takes deeper ones, whose cells are still a small share of its work.
const HALOS: [usize; 2] = [4, 8];
const CELLS_PER_HALO: usize = 32;

/// The cells that one stage of a temperature's step reaches.
const HEAT_REACH: usize = 2;

/// The block of a rank, when there are so many along each of the solver's axes.
pub fn block(case: &Case, rank: usize, parts: [usize; 3]) -> Result<Subdomain> {
    let cells = case.frame.cells;
    let thinnest = (0..3).filter(|&axis| parts[axis] > 1).map(|axis| cells[axis] / parts[axis]).min();
    let usual = thinnest
        .map_or(HALOS[0], |cells| (cells / CELLS_PER_HALO).clamp(HALOS[0], HALOS[1]).min(cells).max(1));
    let halo =
        case.tuning.steps_per_pass.unwrap_or(usual).max(if case.heat.is_some() { HEAT_REACH } else { 1 });
    Subdomain::new(cells, case.frame.periodic, parts, rank, halo).map_err(|error| error.at("fluid.cells"))
}

/// The ranks along each of the solver's axes. A lone rank ignores the setting, so that one case serves for both.
pub fn parts(case: &Case, ranks: usize) -> Result<[usize; 3]> {
    let (axes, mut parts) = (case.frame.lattice.axes(), [1; 3]);
    let Some(split) = case.tuning.parts(axes.len(), ranks)? else {
        return Ok(Subdomain::best_parts(case.frame.cells, ranks));
    };
    axes.iter().zip(split).for_each(|(&axis, &count)| parts[axis] = count);
    Ok(parts)
}
