//! Removes the staggered momentum, Σ (−1)^(x + t) j_x along each line of cells.
//!
//! Streaming, every collision and bounce-back conserve its total, and only the viscosity evens it out between lines.
//! So a rough or sudden start would leave a checkerboard in the velocity for ever. It is what changes sign from step
//! to step in the sum, so a steady flow has none, and taking it off changes neither the mass nor that flow.

use super::FluidSolver;
use crate::collision::unit;
use crate::engine::{line_of, lines};
use pentad_core::Result;
use pentad_core::grid::Region;
use pentad_core::number::{Float, Storage};

/// It is taken off in this step, when it has spread along the lines, and in each that is four times as late. Those
/// catch what is left, and what later jumps of a prescribed value bring.
const FIRST: u64 = 1024;

impl<S: Storage> FluidSolver<S> {
    /// The next step in which the staggered momentum is taken off.
    pub(super) fn next_removal(&self) -> Option<u64> {
        if self.case().is_textbook() {
            return None;
        }
        std::iter::successors(Some(FIRST), |step| step.checked_mul(4)).find(|&step| step > self.step)
    }

    /// Takes off the staggered momentum along an axis, from this rank's sums `before` and `after` the last step.
    /// The sums are exact, so the result does not depend on the ranks.
    fn remove_staggered(&mut self, axis: usize, before: &[[f64; 3]], after: &[[f64; 3]]) -> Result<()> {
        let (block, grid) = (&self.problem.block, Region::whole(self.case().frame.cells));
        let parity = if block.to_global(axis, 0).is_multiple_of(2) { 1.0 } else { -1.0 };
        // A line's place in the grid is a sum of one offset for each axis.
        let places = |region: Region| {
            let lines = lines(region, axis);
            let [xs, ys, zs] = [0, 1, 2].map(|along| {
                let stride = line_of(grid, axis, [0, 1, 2].map(|a| usize::from(a == along)));
                let indices = lines.start[along]..lines.start[along] + lines.size[along];
                Vec::from_iter(indices.map(|index| stride * block.to_global(along, index)))
            });
            let mut places = Vec::with_capacity(lines.cells());
            for row in zs.iter().flat_map(|z| ys.iter().map(move |y| y + z)) {
                places.extend(xs.iter().map(|x| row + x));
            }
            places.into_iter()
        };
        let mut changes = vec![[0.0; 3]; lines(grid, axis).cells()];
        for (place, (old, new)) in places(block.interior()).zip(before.iter().zip(after)) {
            changes[place] = [parity * (new[0] - old[0]), parity * (new[1] - old[1]), new[2]];
        }
        self.ranks.sum(changes.as_flattened_mut())?;
        let momentum = |place: usize| {
            let [coarse, fine, cells] = changes[place];
            let amplitude = (coarse + fine) / 2.0 / cells;
            // A line without fluid gets none, nor one that has diverged, which the next measurement will locate.
            Float::from_f64(if amplitude.abs() < 1.0 { -amplitude * parity * unit::<S>() } else { 0.0 })
        };
        let momenta: Vec<_> = places(Region::whole(block.size())).map(momentum).collect();
        self.engine.add_staggered(axis, &momenta)
    }

    /// Takes steps, and in some of them the staggered momentum off.
    pub(super) fn take_smoothed_steps(&mut self, steps: u64) -> Result<()> {
        let (end, frame) = (self.step + steps, self.case().frame);
        while let Some(removal) = self.next_removal().filter(|&step| step <= end) {
            // The pattern does not fit round a ring of an odd number of cells.
            let axes = (0..3).filter(|&axis| !frame.periodic[axis] || frame.cells[axis].is_multiple_of(2));
            self.take_steps(removal - 1 - self.step)?;
            let before =
                axes.clone().map(|axis| self.engine.staggered_sums(axis)).collect::<Result<Vec<_>>>()?;
            self.take_steps(1)?;
            let after =
                axes.clone().map(|axis| self.engine.staggered_sums(axis)).collect::<Result<Vec<_>>>()?;
            for (axis, (before, after)) in axes.zip(before.iter().zip(&after)) {
                self.remove_staggered(axis, before, after)?;
            }
        }
        self.take_steps(end - self.step)
    }
}
