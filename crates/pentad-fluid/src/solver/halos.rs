//! Steps among other ranks: borders go out after each stretch, and travel while the next one begins.

use super::FluidSolver;
use pentad_core::Result;
use pentad_core::number::Storage;

impl<S: Storage> FluidSolver<S> {
    /// Fills the halos from the neighbouring ranks.
    pub(super) fn exchange_halos(&mut self) -> Result<()> {
        let [borders, halos] = self.problem.block.halo_regions();
        self.engine.send(&self.ranks, &borders)?;
        self.engine.receive(&self.ranks, &halos)
    }

    /// Takes steps, and leaves the halos filled.
    pub(super) fn take_steps(&mut self, steps: u64) -> Result<()> {
        if steps == 0 {
            return Ok(());
        }
        if self.ranks.size() == 1 {
            self.step += steps;
            return self.engine.advance(steps);
        }
        let (depth, [borders, halos]) = (self.stretch, self.problem.block.halo_regions());
        for done in (0..steps).step_by(depth) {
            let stretch = (steps - done).min(depth as u64);
            if done > 0 {
                self.engine.begin(stretch)?;
                self.engine.receive(&self.ranks, &halos)?;
            }
            self.engine.advance(stretch)?;
            self.step += stretch;
            self.engine.send(&self.ranks, &borders)?;
        }
        self.engine.receive(&self.ranks, &halos)
    }
}
