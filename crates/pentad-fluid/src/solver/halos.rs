//! Steps among other ranks: borders go out after each stretch, and travel while the next one begins.

use super::FluidSolver;
use pentad_core::Result;
use pentad_core::communicator::Parcel;
use pentad_core::grid::Trade;
use pentad_core::number::Storage;

impl<S: Storage> FluidSolver<S> {
    fn send(&mut self, borders: &[Trade]) -> Result<()> {
        let (engine, ranks) = (&mut self.engine, &self.ranks);
        engine.wait()?;
        borders.iter().try_for_each(|&(rank, border)| {
            let mut parcel = Parcel::with_room::<S>(border.cells() * self.problem.lattice().velocities());
            ranks.packing(|| engine.read(border, parcel.values_mut()))?;
            ranks.post(rank, parcel)
        })
    }

    /// Waits for all parcels before it writes any, as a write would wait for the GPU.
    fn receive(&mut self, halos: &[Trade]) -> Result<()> {
        let (engine, ranks) = (&mut self.engine, &self.ranks);
        let parcels = halos.iter().map(|&(rank, _)| ranks.collect(rank)).collect::<Result<Vec<_>>>()?;
        engine.wait()?;
        let mut pairs = halos.iter().zip(parcels);
        ranks.packing(|| pairs.try_for_each(|(&(_, halo), parcel)| engine.write(halo, parcel.values())))
    }

    /// Fills the halos from the neighbouring ranks.
    pub(super) fn exchange_halos(&mut self) -> Result<()> {
        let [borders, halos] = self.problem.block.trades();
        self.send(&borders)?;
        self.receive(&halos)
    }

    /// Takes steps, and leaves the halos filled.
    pub(super) fn take_steps(&mut self, steps: u64) -> Result<()> {
        if self.ranks.size() == 1 {
            self.step += steps;
            return self.engine.advance(steps);
        }
        let (depth, [borders, halos]) = (self.problem.block.halo, self.problem.block.trades());
        for done in (0..steps).step_by(depth) {
            let stretch = (steps - done).min(depth as u64);
            if done > 0 {
                self.engine.begin(stretch)?;
                self.receive(&halos)?;
            }
            self.engine.advance(stretch)?;
            self.step += stretch;
            self.send(&borders)?;
        }
        self.receive(&halos)
    }
}
