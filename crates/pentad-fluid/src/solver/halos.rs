//! Steps among other ranks: borders go out after each stretch, and travel while the next one begins.

use super::FluidSolver;
use pentad_core::Result;
use pentad_core::number::Storage;

impl<S: Storage> FluidSolver<S> {
    fn send_borders(&mut self) -> Result<()> {
        self.halos
            .start(self.problem.lattice().velocities(), |&border, message| self.engine.pack(border, message))
    }

    fn receive_halos(&mut self) -> Result<()> {
        self.halos
            .finish(self.problem.lattice().velocities(), |&halo, message| self.engine.unpack(halo, message))
    }

    /// Fills the halos from the neighbouring ranks.
    pub(super) fn exchange_halos(&mut self) -> Result<()> {
        self.has_stale_halos = false;
        self.send_borders()?;
        self.receive_halos()
    }

    /// The same, if a coupling has left them behind.
    pub(super) fn refresh_halos(&mut self) -> Result<()> {
        if self.has_stale_halos { self.exchange_halos() } else { Ok(()) }
    }

    /// Takes steps, and leaves the halos filled.
    pub(super) fn take_steps(&mut self, steps: u64) -> Result<()> {
        if steps == 0 {
            return Ok(());
        }
        if self.ranks.size() == 1 || self.defers_halos {
            self.step += steps;
            return self.engine.advance(steps);
        }
        let depth = self.stretch;
        for done in (0..steps).step_by(depth) {
            let stretch = (steps - done).min(depth as u64);
            if done > 0 {
                self.engine.begin(stretch)?;
                self.receive_halos()?;
            }
            self.engine.advance(stretch)?;
            self.step += stretch;
            self.send_borders()?;
        }
        self.receive_halos()
    }
}
