//! Ghosts and migration on the CPU. Only the particles near a block's faces are looked at, and the rest keep their places.

use super::CpuEngine;
use crate::engine::Engine;
use crate::exchange::bonded_terms::MigratingTerms;
use crate::exchange::{Interior, ParticleExchange};
use crate::store::{Particle, Store};
use pentad_core::Result;
use std::ops::Range;

impl CpuEngine {
    /// Copies the positions of some of the shared particles.
    pub(super) fn pack_positions(&self, sent: &Range<usize>, positions: &mut [[f64; 3]]) {
        for (position, &local_index) in positions.iter_mut().zip(&self.shared[sent.clone()]) {
            *position = self.store.position[self.sorted_index[local_index as usize] as usize];
        }
    }

    /// Moves some of the ghosts.
    pub(super) fn place_ghosts(&mut self, received: &Range<usize>, positions: &[[f64; 3]]) {
        let indices = &self.sorted_index[self.store.owned..][received.clone()];
        for (index, &position) in indices.iter().map(|&index| index as usize).zip(positions) {
            self.store.position[index] = position;
            self.encoding.write(&mut self.sites[0], index, position, self.store.kind[index]);
        }
    }

    /// Exchanges particles and ghosts with the other ranks, and builds the list.
    pub(super) fn exchange_particles(&mut self, exchange: &mut ParticleExchange) -> Result<()> {
        let (space, scale) = (self.encoding.space, self.scale);
        let renew = |particle: &mut Particle| particle.reset_reference_and_wrap(&space, scale);
        if self.model.bonded_term_capacity() > 0 {
            // Bonded terms refer to local indices, so they all have to be rewritten.
            let mut store = std::mem::take(&mut self.store);
            let bonded_terms = MigratingTerms::out_of(&mut store);
            let shared = exchange.distribute(&space, &mut store, Some(bonded_terms), renew)?;
            return self.load(&space, store, &shared);
        }
        let mut border =
            exchange.ranks.packing(|| self.extract_border(&exchange.blocks(&space).interior(&space)));
        let shared = exchange.distribute(&space, &mut border, None, renew)?;
        self.insert_border(&border, &shared)
    }

    /// Returns copies of the rank's own particles outside the interior. Their places, and those of the ghosts, are now
    /// free.
    fn extract_border(&mut self, [low, high]: &Interior) -> Store {
        let (store, mut border) = (&self.store, Store::default());
        let is_free = |&index: &usize| {
            let position = store.position[index];
            !store.is_owned(index) || (0..3).any(|axis| !(low[axis]..high[axis]).contains(&position[axis]))
        };
        self.vacant.clear();
        self.vacant.extend((0..store.len()).filter(is_free));
        border.reserve(self.vacant.len() * 9 / 8);
        let own = self.vacant.iter().filter(|&&index| store.is_owned(index));
        own.for_each(|&index| border.push(store.get(index)));
        border.owned = border.len();
        border
    }

    /// Inserts the new border particles and ghosts into the free places, and builds the list.
    fn insert_border(&mut self, border: &Store, shared: &[u32]) -> Result<()> {
        let (store, vacant, before) = (&mut self.store, &mut self.vacant, self.sorted_index.len());
        let [owned, count] = [border.owned, border.len()].map(|more| before - vacant.len() + more);
        // If more have left than arrived, the particles with the last local or sorted indices move into the gaps.
        let by_local_index = (owned..store.owned).map(|local_index| self.sorted_index[local_index] as usize);
        let mut last: Vec<_> = by_local_index
            .chain(count..before)
            .filter(|index| vacant.binary_search(index).is_err())
            .collect();
        last.sort_unstable();
        last.dedup();
        vacant.extend(&last);
        let last: Vec<_> = last.into_iter().map(|index| store.get(index)).collect();

        let mut local_indices: Vec<_> = vacant.iter().map(|&index| store.local_index[index]).collect();
        local_indices.retain(|&local_index| (local_index as usize) < count);
        local_indices.sort_unstable();
        local_indices.extend(before as u32..count as u32);
        let indices = vacant.iter().copied().filter(|&index| index < count).chain(before..count);
        store.reserve_with_slack(count.saturating_sub(before));
        (before..count).for_each(|_| store.push(Particle::default()));
        let [own, ghosts] =
            [0..border.owned, border.owned..border.len()].map(|range| range.map(|index| border.get(index)));
        for ((index, &local_index), particle) in
            indices.zip(&local_indices).zip(own.chain(last).chain(ghosts))
        {
            store.local_index[index] = local_index;
            store.put(index, particle);
        }
        store.truncate(count);
        store.owned = owned;
        self.shared = shared.iter().map(|&index| local_indices[index as usize]).collect();
        self.fit_to_store();
        self.install(|engine| engine.rebuild(engine.scale))
    }
}
