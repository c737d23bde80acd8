//! Moves particles out of the GPU's arrays and into them: a bounded piece at a time for the host, and in messages for
//! other ranks.

use super::CudaEngine;
use super::kernels::{Listed, Transfer, tally_blocks};
use super::world::Array;
use crate::engine::PieceVisitor;
use crate::exchange::Traffic;
use crate::model::Model;
use crate::store::{BondedTerm, Particle};
use crate::sums::Sums;
use bytemuck::Pod;
use pentad_core::Result;

/// The most particles of a piece.
const LONGEST_PIECE: usize = 1 << 15;

/// The particles of a piece, in a case of so many.
fn piece_length(count: usize) -> usize {
    count.div_ceil(8).clamp(count.min(1 << 10), LONGEST_PIECE)
}

/// The bytes of the buffer that holds a piece, one particle's bonded terms, or the blocks' sums of a measurement.
pub fn piece_bytes(model: &Model) -> usize {
    let terms = model.bonded_term_capacity() * size_of::<BondedTerm>();
    (piece_length(model.count) * size_of::<Particle>())
        .max(terms)
        .max(tally_blocks(model.count) * size_of::<Sums>())
}

impl CudaEngine {
    /// The first particle and the length of each piece of so many.
    fn pieces(&self, all: usize) -> impl Iterator<Item = (usize, usize)> + use<> {
        let length = piece_length(self.model.count);
        (0..all).step_by(length).map(move |start| (start, length.min(all - start)))
    }

    /// Brings `sorted_index` up to date with the present order.
    pub(super) fn locate(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.located, self.builds) != self.builds {
            self.launcher()?.locate()?;
        }
        Ok(())
    }

    fn send<T: Pod>(&mut self, kernel: Transfer, first: usize, records: &[T]) -> Result<()> {
        self.piece.write(0, bytemuck::cast_slice(records))?;
        // SAFETY: the records have just been written there, and the callers pass only located particles.
        unsafe { self.launcher()?.transfer(kernel, self.piece.address(), first, records.len()) }
    }

    /// Lets a kernel fill the records for so many particles.
    pub(super) fn fetch<T: Pod>(
        &self,
        kernel: Transfer,
        first: usize,
        count: usize,
        records: &mut [T],
    ) -> Result<()> {
        assert!(size_of_val(records) <= self.piece.len());
        // SAFETY: the records fit, and the callers pass only located particles.
        unsafe { self.launcher()?.transfer(kernel, self.piece.address(), first, count)? };
        self.piece.read(0, bytemuck::cast_slice_mut(records))
    }

    /// Sends the store, which is in local order, through one of the kernels that unpack particles.
    pub(super) fn upload(&mut self, kernel: Transfer) -> Result<()> {
        if matches!(kernel, Transfer::UnpackPositions) {
            self.locate()?;
        }
        let mut particles = Vec::new();
        for (first, count) in self.pieces(self.store.len()) {
            particles.clear();
            particles.extend((first..first + count).map(|local_index| self.store.get(local_index)));
            self.send(kernel, first, &particles)?;
        }
        Ok(())
    }

    pub(super) fn download(&mut self) -> Result<()> {
        self.locate()?;
        let all = self.world.count as usize;
        self.store.truncate(0);
        self.store.reserve_with_slack(all);
        self.store.owned = self.world.owned as usize;
        let mut particles = vec![Particle::default(); piece_length(self.model.count)];
        for (first, count) in self.pieces(all) {
            self.fetch(Transfer::PackParticles, first, count, &mut particles[..count])?;
            particles[..count].iter().for_each(|&particle| self.store.push(particle));
        }
        self.download_bonded_terms()
    }

    /// Passes each piece of the particles, with the forces of the last measurement.
    pub(super) fn download_pieces(&mut self, visit: &mut PieceVisitor<'_>) -> Result<()> {
        self.locate()?;
        let length = piece_length(self.model.count);
        let (mut particles, mut forces) = (vec![Particle::default(); length], vec![[0.0; 3]; length]);
        for (first, count) in self.pieces(self.world.count as usize) {
            self.fetch(Transfer::PackParticles, first, count, &mut particles[..count])?;
            self.fetch(Transfer::PackForces, first, count, &mut forces[..count])?;
            visit(&particles[..count], &forces[..count]);
        }
        Ok(())
    }

    /// Writes some numbers for a kernel, after the work so far, and gives their address.
    pub(super) fn scratch(&mut self, values: &[u32]) -> Result<u64> {
        if self.scratch.len() < values.len() {
            self.scratch = self.gpu.zeroed(2 * values.len())?;
        }
        self.scratch.write(0, values).map(|()| self.scratch.address())
    }

    /// The forces of the last measurement.
    pub(super) fn download_forces(&mut self) -> Result<Vec<[f64; 3]>> {
        self.locate()?;
        let mut forces = vec![[0.0; 3]; self.world.count as usize];
        for (first, count) in self.pieces(forces.len()) {
            self.fetch(Transfer::PackForces, first, count, &mut forces[first..][..count])?;
        }
        Ok(forces)
    }

    /// Locates the particles, and marks so many shared ones in the array that the sort is done with.
    pub(super) fn mark_shared(&mut self, count: usize) -> Result<()> {
        self.locate()?;
        if std::mem::replace(&mut self.marked, self.builds) == self.builds {
            return Ok(());
        }
        self.arrays[Array::Slots as usize].clear()?;
        assert!(count <= self.shared.len());
        // SAFETY: the shared particles exist, and have just been located.
        unsafe { self.launcher()?.mark_shared(self.shared.address(), count) }
    }

    /// Lets a kernel pack the located particles in `shared`, with so many bytes for each.
    pub(super) fn pack(&self, traffic: &Traffic, kernel: Listed, bytes: usize) -> Result<()> {
        assert!(traffic.sent <= self.shared.len());
        traffic.messages.start::<u8>(bytes, |sent, message| {
            let local_indices = self.shared.address() + 4 * sent.start as u64;
            // SAFETY: the particles exist, and the callers give the size of their kernel's records.
            unsafe { self.launcher()?.transfer_listed(kernel, message.address(), local_indices, sent.len()) }
        })
    }

    /// Waits for the ghosts' messages, and lets a kernel unpack their records of so many bytes.
    ///
    /// # Safety
    ///
    /// The arrays have room for the ghosts after the rank's own particles, and those that exist have been located.
    pub(super) unsafe fn unpack_ghosts(
        &self,
        ghosts: &Traffic,
        kernel: Transfer,
        bytes: usize,
    ) -> Result<()> {
        ghosts.messages.finish::<u8>(bytes, |received, message| {
            let first = self.world.owned as usize + received.start;
            // SAFETY: the caller's promise, and the message has a record for each.
            unsafe { self.launcher()?.transfer(kernel, message.address(), first, received.len()) }
        })
    }
}
