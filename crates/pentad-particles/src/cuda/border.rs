//! Migration between GPUs. Only the particles near a block's faces visit the host, and the rest keep their homes.

use super::CudaEngine;
use super::world::Array;
use crate::engine::{Core, Engine};
use crate::store::{Particle, Store};
use pentad_core::Result;

impl CudaEngine {
    /// Copies of the rank's own particles outside a core, whose homes are now free.
    pub(super) fn give_border(&mut self, core: &Core) -> Result<Store> {
        self.control.progress.border = 0;
        self.write_control()?;
        self.launcher()?.list_border(core)?;
        self.read_progress()?;
        let mut homes = vec![0u32; self.control.progress.border as usize];
        self.arrays[Array::Order as usize].read(0, bytemuck::cast_slice_mut(&mut homes))?;
        homes.sort_unstable();
        self.download_listed(&homes)?;
        let mut border = Store { owned: homes.len(), ..Store::default() };
        border.reserve(homes.len() * 9 / 4);
        homes.iter().for_each(|&home| border.push(self.store.get(home as usize)));
        self.vacant = homes;
        Ok(border)
    }

    /// Gives homes to the new border and its ghosts, and builds the list.
    pub(super) fn house_border(&mut self, border: &Store, shared: &[u32]) -> Result<()> {
        let (vacant, before) = (std::mem::take(&mut self.vacant), self.store.owned);
        let owned = before - vacant.len() + border.owned;
        let count = owned + border.len() - border.owned;
        let fits = count <= self.world.capacity as usize;
        // If more have left than arrived, the last particles move into the gaps.
        let last: Vec<_> =
            (owned as u32..before as u32).filter(|home| vacant.binary_search(home).is_err()).collect();
        if fits {
            self.download_listed(&last)?
        } else {
            self.download()?
        }
        let (space, scale) = (self.space, self.control.scale);
        let renew = |particle: &mut Particle| particle.renew_anchor(&space, scale);
        let mut last: Vec<_> = last.iter().map(|&home| self.store.get(home as usize)).collect();
        last.iter_mut().for_each(renew);

        let kept = owned.min(before);
        let homes: Vec<_> = vacant
            .into_iter()
            .take_while(|&home| (home as usize) < kept)
            .chain(kept as u32..count as u32)
            .collect();
        let [own, ghosts] =
            [0..border.owned, border.owned..border.len()].map(|range| range.map(|index| border.get(index)));
        self.store.truncate(kept);
        self.store.make_room(count - kept);
        homes
            .iter()
            .zip(own.chain(last).chain(ghosts))
            .for_each(|(&home, particle)| self.store.put(home as usize, particle));
        self.store.owned = owned;
        let shared: Vec<_> = shared.iter().map(|&index| homes[index as usize]).collect();
        if !fits {
            let mut store = std::mem::take(&mut self.store);
            store.update(renew);
            return self.load(&space, store, &shared);
        }

        self.launcher()?.go_home()?;
        let progress = &mut self.control.progress;
        (progress.sides, progress.stale) = (progress.sides.map(|side| side ^ 1), 1);
        self.write_control()?;
        (self.world.count, self.world.owned) = (count as u32, owned as u32);
        self.graphs.clear();
        self.upload_listed(&homes)?;
        self.shared = self.gpu.upload(&shared)?;
        self.work(0)
    }
}
