//! Removes the staggered momentum, Σ (−1)^(x + t) j_x along each axis.
//!
//! Streaming, every collision and bounce-back conserve it, so a rough or sudden start would leave a checkerboard in
//! the velocity for ever. See Zanetti, Phys. Rev. A 40 (1989) 1539. It is what changes sign from step to step in
//! the sum, so a steady flow has none, and taking it off changes neither the mass nor that flow.

use super::FluidSolver;
use crate::collision::unit;
use crate::settings::Collision;
use pentad_core::Result;
use pentad_core::number::{Float, Storage};

/// It is taken off in the first step, in this one, and in each that is four times as late. Those catch what
/// interpolated walls and later jumps of a prescribed value leave.
const SECOND: u64 = 1024;

impl<S: Storage> FluidSolver<S> {
    /// The next step in which the staggered momentum is taken off. BGK in a periodic box is left as the textbook has it.
    fn next_removal(&self) -> Option<u64> {
        let case = self.case();
        if case.settings.collision == Collision::Bgk
            && case.frame.periodic == [true; 3]
            && case.bodies.is_empty()
        {
            return None;
        }
        let later = std::iter::successors(Some(SECOND), |step| step.checked_mul(4));
        [1].into_iter().chain(later).find(|&step| step > self.step)
    }

    /// +1 if this rank's first cell along an axis is an even one of the whole grid, and else −1.
    fn parity(&self, axis: usize) -> f64 {
        if self.problem.block.to_global(axis, 0).is_multiple_of(2) { 1.0 } else { -1.0 }
    }

    /// The staggered sums of all ranks, whose bits do not depend on their number.
    fn staggered_momentum(&mut self) -> Result<[f64; 3]> {
        let mut sums = self.engine.staggered_momentum()?;
        (0..3).for_each(|axis| sums[axis] = sums[axis].map(|part| part * self.parity(axis)));
        self.ranks.sum(sums.as_flattened_mut())?;
        Ok(sums.map(|[coarse, fine]| coarse + fine))
    }

    /// Takes steps, and in some of them the staggered momentum off.
    pub(super) fn take_smoothed_steps(&mut self, steps: u64) -> Result<()> {
        let end = self.step + steps;
        while let Some(removal) = self.next_removal().filter(|&step| step <= end) {
            self.take_steps(removal - 1 - self.step)?;
            let before = self.staggered_momentum()?;
            self.take_steps(1)?;
            let (after, frame) = (self.staggered_momentum()?, self.case().frame);
            let momentum = [0, 1, 2].map(|axis| {
                // The pattern does not fit round a ring of an odd number of cells.
                let fits = !frame.periodic[axis] || frame.cells[axis].is_multiple_of(2);
                let amplitude = (after[axis] - before[axis]) / 2.0 / self.observables.fluid_cells;
                if fits { -amplitude * self.parity(axis) * unit::<S>() } else { 0.0 }
            });
            // A flow that has diverged is left for the next measurement to locate.
            if momentum != [0.0; 3] && momentum.iter().all(|part| part.abs() < unit::<S>()) {
                self.engine.add_staggered(momentum.map(Float::from_f64))?;
            }
        }
        self.take_steps(end - self.step)
    }
}
