//! Moves particles between the host's store and the GPU, a bounded piece at a time.

use super::CudaEngine;
use super::kernels::{Listed, Transfer};
use super::world::Array;
use crate::engine::Traffic;
use crate::store::Particle;
use bytemuck::Pod;
use pentad_core::Result;
use pentad_core::communicator::Communicator;

/// The most particles of a piece.
pub const PIECE: usize = 1 << 15;

fn pieces(first: usize, end: usize) -> impl Iterator<Item = (usize, usize)> {
    (first..end).step_by(PIECE).map(move |start| (start, PIECE.min(end - start)))
}

impl CudaEngine {
    /// Makes `place` true to the present order.
    pub(super) fn locate(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.located, self.builds) != self.builds {
            self.launcher()?.locate()?;
        }
        Ok(())
    }

    fn send<T: Pod>(&mut self, kernel: Transfer, first: usize, records: &[T]) -> Result<()> {
        self.piece.write(0, bytemuck::cast_slice(records))?;
        // SAFETY: the records have just been written there, and the callers keep to located homes.
        unsafe { self.launcher()?.transfer(kernel, self.piece.address(), first, records.len()) }
    }

    fn fetch<T: Pod>(&self, kernel: Transfer, first: usize, records: &mut [T]) -> Result<()> {
        assert!(size_of_val(records) <= self.piece.len());
        // SAFETY: the records fit, and the callers keep to located homes.
        unsafe { self.launcher()?.transfer(kernel, self.piece.address(), first, records.len())? };
        self.piece.read(0, bytemuck::cast_slice_mut(records))
    }

    /// Sends the store, whose indices are its homes, through one of the kernels that take particles.
    pub(super) fn upload(&mut self, kernel: Transfer) -> Result<()> {
        if matches!(kernel, Transfer::TakePositions) {
            self.locate()?;
        }
        let mut particles = Vec::new();
        for (first, count) in pieces(0, self.store.len()) {
            particles.clear();
            particles.extend((first..first + count).map(|home| self.store.get(home)));
            self.send(kernel, first, &particles)?;
        }
        Ok(())
    }

    pub(super) fn download(&mut self) -> Result<()> {
        self.locate()?;
        let mut particles = vec![Particle::default(); PIECE.min(self.store.len())];
        for (first, count) in pieces(0, self.store.len()) {
            self.fetch(Transfer::HandOut, first, &mut particles[..count])?;
            (first..).zip(&particles[..count]).for_each(|(home, &particle)| self.record(home, particle));
        }
        Ok(())
    }

    /// Enters in the store what a kernel has handed out.
    fn record(&mut self, home: usize, mut particle: Particle) {
        particle.journey.origin = self.store.journey[home].origin;
        self.store.set(home, &particle);
    }

    /// Brings some of the store's particles up to date.
    pub(super) fn download_listed(&mut self, homes: &[u32]) -> Result<()> {
        self.locate()?;
        let mut particles = vec![Particle::default(); PIECE.min(homes.len())];
        for homes in homes.chunks(PIECE) {
            // SAFETY: the callers keep to homes that exist, and they have just been located.
            unsafe { self.run_listed(Listed::HandOut, homes)? };
            self.piece.read(0, bytemuck::cast_slice_mut(&mut particles[..homes.len()]))?;
            homes.iter().zip(&particles).for_each(|(&home, &particle)| self.record(home as usize, particle));
        }
        Ok(())
    }

    /// Sends some of the store's particles, to be sorted.
    pub(super) fn upload_listed(&mut self, homes: &[u32]) -> Result<()> {
        let mut particles = Vec::new();
        homes.chunks(PIECE).try_for_each(|homes| {
            particles.clear();
            particles.extend(homes.iter().map(|&home| self.store.get(home as usize)));
            self.piece.write(0, bytemuck::cast_slice(&particles))?;
            // SAFETY: the store has these homes, and the arrays have room for all of its particles.
            unsafe { self.run_listed(Listed::TakeIn, homes) }
        })
    }

    /// # Safety
    ///
    /// The kernel may be run on these homes, which are at most a piece.
    unsafe fn run_listed(&mut self, kernel: Listed, homes: &[u32]) -> Result<()> {
        self.listed.write(0, homes)?;
        // SAFETY: the caller's promise.
        unsafe {
            self.launcher()?.transfer_listed(kernel, self.piece.address(), self.listed.address(), homes.len())
        }
    }

    /// The forces of the last measurement.
    pub(super) fn download_forces(&mut self) -> Result<Vec<[f64; 3]>> {
        self.locate()?;
        let mut forces = vec![[0.0; 3]; self.store.len()];
        for (number, piece) in forces.chunks_mut(PIECE).enumerate() {
            self.fetch(Transfer::HandOutForces, number * PIECE, piece)?;
        }
        Ok(forces)
    }

    /// Locates the particles, and marks the shared ones in the array that the sort is done with.
    pub(super) fn mark_shared(&mut self) -> Result<()> {
        self.locate()?;
        if std::mem::replace(&mut self.marked, self.builds) == self.builds {
            return Ok(());
        }
        self.arrays[Array::Slots as usize].clear()?;
        // SAFETY: the homes are those given to `load`, and have just been located.
        unsafe { self.launcher()?.mark_shared(self.shared.address(), self.shared.len()) }
    }

    /// Packs where the step that is under way has taken the shared particles, which have been marked.
    pub(super) fn pack_shared(&self, ranks: &Communicator, traffic: &[Traffic]) -> Result<()> {
        traffic.iter().try_for_each(|Traffic { rank, shared, .. }| {
            assert!(shared.end <= self.shared.len());
            let homes = self.shared.address() + 4 * shared.start as u64;
            // SAFETY: the homes are those given to `load`, and the message has room for their positions.
            ranks.pack::<[f64; 3]>(&self.gpu, [*rank, shared.len()], |message| unsafe {
                self.launcher()?.transfer_listed(
                    Listed::HandOutPositions,
                    message.address(),
                    homes,
                    message.len(),
                )
            })
        })
    }

    /// Sends them off, and queues the moves of the ghosts, which have been located.
    pub(super) fn unpack_ghosts(&self, ranks: &Communicator, traffic: &[Traffic]) -> Result<()> {
        let messages = traffic.iter().map(|traffic| [traffic.rank, traffic.ghosts.len()]);
        ranks.unpack::<[f64; 3]>(&self.gpu, messages, |place, message| {
            let first = self.store.owned + traffic[place].ghosts.start;
            assert!(first + message.len() <= self.store.len());
            // SAFETY: the store has these homes, and the message has a position for each.
            unsafe {
                self.launcher()?.transfer(Transfer::TakeGhosts, message.address(), first, message.len())
            }
        })
    }
}
