//! Ghosts and migration on the CPU. Only the particles near a block's faces are looked at, and the rest keep their places.

use super::CpuEngine;
use crate::domain::ties::Moving;
use crate::domain::{Core, Domain, Traffic};
use crate::engine::Engine;
use crate::store::{Particle, Store};
use pentad_core::Result;
use pentad_core::communicator::Parcel;

impl CpuEngine {
    /// The positions that another rank is sent.
    pub(super) fn shared_positions(&self, traffic: &Traffic) -> Parcel {
        let mut parcel = Parcel::with_room::<[f64; 3]>(traffic.sent.len());
        for (position, &home) in parcel.values_mut().iter_mut().zip(&self.shared[traffic.sent.clone()]) {
            *position = self.store.position[self.place[home as usize] as usize];
        }
        parcel
    }

    /// Moves the ghosts of another rank's particles.
    pub(super) fn place_ghosts(&mut self, traffic: &Traffic, positions: &[[f64; 3]]) {
        let places = &self.place[self.store.owned..][traffic.received.clone()];
        for (index, &position) in places.iter().map(|&index| index as usize).zip(positions) {
            self.store.position[index] = position;
            self.encoding.write(&mut self.sites[0], index, position, self.store.kind[index]);
        }
    }

    /// Trades particles and ghosts with the other ranks, and builds the list.
    pub(super) fn trade(&mut self, domain: &mut Domain) -> Result<()> {
        let (space, scale) = (self.encoding.space, self.scale);
        let renew = |particle: &mut Particle| particle.renew_anchor(&space, scale);
        if self.model.link_room() > 0 {
            // Links name homes, so they all have to be written again.
            let mut store = std::mem::take(&mut self.store);
            let links = Moving::out_of(&mut store);
            let shared = domain.distribute(&space, &mut store, Some(links), renew)?;
            return self.load(&space, store, &shared);
        }
        let mut border = domain.ranks.packing(|| self.give_border(&domain.blocks(&space).core(&space)));
        let shared = domain.distribute(&space, &mut border, None, renew)?;
        self.house_border(&border, &shared)
    }

    /// Copies of the rank's own particles outside a core. Their places, and those of the ghosts, are now free.
    fn give_border(&mut self, [low, high]: &Core) -> Store {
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

    /// Gives places to the new border and its ghosts, and builds the list.
    fn house_border(&mut self, border: &Store, shared: &[u32]) -> Result<()> {
        let (store, vacant, before) = (&mut self.store, &mut self.vacant, self.place.len());
        let [owned, count] = [border.owned, border.len()].map(|more| before - vacant.len() + more);
        // If more have left than arrived, the particles with the last homes or indices move into the gaps.
        let by_home = (owned..store.owned).map(|home| self.place[home] as usize);
        let mut last: Vec<_> =
            by_home.chain(count..before).filter(|index| vacant.binary_search(index).is_err()).collect();
        last.sort_unstable();
        last.dedup();
        vacant.extend(&last);
        let last: Vec<_> = last.into_iter().map(|index| store.get(index)).collect();

        let mut homes: Vec<_> = vacant.iter().map(|&index| store.home[index]).collect();
        homes.retain(|&home| (home as usize) < count);
        homes.sort_unstable();
        homes.extend(before as u32..count as u32);
        let indices = vacant.iter().copied().filter(|&index| index < count).chain(before..count);
        store.make_room(count.saturating_sub(before));
        (before..count).for_each(|_| store.push(Particle::default()));
        let [own, ghosts] =
            [0..border.owned, border.owned..border.len()].map(|range| range.map(|index| border.get(index)));
        for ((index, &home), particle) in indices.zip(&homes).zip(own.chain(last).chain(ghosts)) {
            store.home[index] = home;
            store.put(index, particle);
        }
        store.truncate(count);
        store.owned = owned;
        self.shared = shared.iter().map(|&index| homes[index as usize]).collect();
        self.fit_to_store();
        self.install(|engine| engine.refresh(engine.scale))
    }
}
