//! The bonded terms on a GPU, in the two forms of `bonded_terms.cu`.

use super::CudaEngine;
use super::kernels::Transfer;
use super::world::Array;
use crate::store::{BondedTerm, BondedTerms};
use bytemuck::{Zeroable, cast_slice};
use pentad_core::Result;

/// The filler of the entries that a particle does not need.
const NO_TERM: BondedTerm = BondedTerm { role: u32::MAX, others: [0; _], kind: 0 };

impl CudaEngine {
    /// Returns the entries of each particle among ranks, and the number of particles whose terms are copied at a time.
    fn bonded_term_pieces(&self) -> (usize, usize) {
        let capacity = self.model.bonded_term_capacity();
        (capacity, self.piece.len() / (capacity * size_of::<BondedTerm>()))
    }

    /// Uploads the store's bonded terms. Its particles must have been uploaded.
    pub(super) fn upload_bonded_terms(&mut self) -> Result<()> {
        if self.model.bonded_term_capacity() == 0 {
            return Ok(());
        }
        if !self.is_split {
            let mut terms = self.store.bonded_terms.clone();
            terms.starts.resize(self.store.len() + 1, 0);
            self.fill(Array::BondedTermStarts, cast_slice(&terms.starts))?;
            return self.fill(Array::BondedTerms, cast_slice(&terms.entries));
        }
        let ((capacity, most), store, mut piece) = (self.bonded_term_pieces(), &self.store, Vec::new());
        let named = |term: &BondedTerm| BondedTerm {
            others: term.others.map(|local_index| store.id[local_index as usize]),
            ..*term
        };
        for first in (0..store.owned).step_by(most) {
            piece.clear();
            for local_index in first..store.owned.min(first + most) {
                let terms = store.bonded_terms.of(local_index as u32).iter().map(named);
                piece.extend(terms.chain(std::iter::repeat(NO_TERM)).take(capacity));
            }
            self.arrays[Array::BondedTerms as usize]
                .write(first * capacity * size_of::<BondedTerm>(), cast_slice(&piece))?;
        }
        self.fill_id_table()
    }

    /// Downloads the bonded terms into the store, on a rank whose particles may have changed.
    pub(super) fn download_bonded_terms(&mut self) -> Result<()> {
        if !self.is_split || self.model.bonded_term_capacity() == 0 {
            return Ok(());
        }
        let ((capacity, most), owned) = (self.bonded_term_pieces(), self.store.owned);
        let BondedTerms { mut starts, entries: mut terms } = std::mem::take(&mut self.store.bonded_terms);
        starts.clear();
        starts.push(0);
        terms.clear();
        let mut piece = vec![BondedTerm::zeroed(); capacity * most.min(owned)];
        for first in (0..owned).step_by(most) {
            let count = most.min(owned - first);
            self.fetch(Transfer::PackBondedTerms, first, count, &mut piece[..capacity * count])?;
            for of_particle in piece[..capacity * count].chunks(capacity) {
                terms.extend(of_particle.iter().take_while(|&&term| term != NO_TERM));
                starts.push(terms.len() as u32);
            }
        }
        starts.resize(self.store.len() + 1, terms.len() as u32);
        self.store.bonded_terms = BondedTerms { starts, entries: terms };
        Ok(())
    }

    /// Rebuilds the hash table from ids to local indices.
    pub(super) fn fill_id_table(&mut self) -> Result<()> {
        self.arrays[Array::IdTable as usize].clear()?;
        self.launcher()?.fill_id_table()
    }

    /// The partners that are neither the rank's own nor among its ghosts, in ascending order.
    pub(super) fn missing_partners(&mut self) -> Result<Vec<u32>> {
        let (counter, mut count) = (self.scratch(&[0])?, [0]);
        // SAFETY: that is the address of a zero, and no list is asked for.
        unsafe { self.launcher()?.list_missing_partners(counter, 0)? };
        self.scratch.read(0, &mut count)?;
        let mut ids = vec![0; count[0] as usize];
        if !ids.is_empty() {
            let counter = self.scratch(&vec![0; 1 + ids.len()])?;
            // SAFETY: the zero is followed by room for as many ids as were counted.
            unsafe { self.launcher()?.list_missing_partners(counter, counter + 4)? };
            self.scratch.read(1, &mut ids)?;
        }
        ids.sort_unstable();
        ids.dedup();
        Ok(ids)
    }

    /// The local indices of those among some ids that are the rank's own.
    pub(super) fn owned_local_indices(&mut self, ids: &[u32]) -> Result<Vec<u32>> {
        let (address, mut local_indices) = (self.scratch(ids)?, vec![0; ids.len()]);
        // SAFETY: the ids have just been written there.
        unsafe { self.launcher()?.find_local_indices(address, ids.len())? };
        self.scratch.read(0, &mut local_indices)?;
        local_indices.retain(|&local_index| local_index < self.world.owned);
        Ok(local_indices)
    }
}
