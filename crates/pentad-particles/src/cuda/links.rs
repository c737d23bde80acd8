//! The links on a GPU, in the two forms of `links.cu`.

use super::CudaEngine;
use super::kernels::Transfer;
use super::world::Array;
use crate::store::{Link, Links};
use bytemuck::{Zeroable, cast_slice};
use pentad_core::Result;

/// What fills the room that a home does not need.
const NO_LINK: Link = Link { role: u32::MAX, others: [0; 2], kind: 0 };

impl CudaEngine {
    /// The room of each home among ranks, and the homes whose links pass at a time.
    fn link_pieces(&self) -> (usize, usize) {
        let room = self.model.link_room();
        (room, self.piece.len() / (room * size_of::<Link>()))
    }

    /// Sends the links of the store, whose particles have been taken in.
    pub(super) fn upload_links(&mut self) -> Result<()> {
        if self.model.link_room() == 0 {
            return Ok(());
        }
        if !self.is_split {
            let mut links = self.store.links.clone();
            links.starts.resize(self.store.len() + 1, 0);
            self.fill(Array::LinkStarts, cast_slice(&links.starts))?;
            return self.fill(Array::Links, cast_slice(&links.links));
        }
        let ((room, most), store, mut piece) = (self.link_pieces(), &self.store, Vec::new());
        let named = |link: &Link| Link { others: link.others.map(|home| store.id[home as usize]), ..*link };
        for first in (0..store.owned).step_by(most) {
            piece.clear();
            for home in first..store.owned.min(first + most) {
                let links = store.links.of(home as u32).iter().map(named);
                piece.extend(links.chain(std::iter::repeat(NO_LINK)).take(room));
            }
            self.arrays[Array::Links as usize].write(first * room * size_of::<Link>(), cast_slice(&piece))?;
        }
        self.enter_ids()
    }

    /// Gives the store the links of a rank whose particles may have changed.
    pub(super) fn download_links(&mut self) -> Result<()> {
        if !self.is_split || self.model.link_room() == 0 {
            return Ok(());
        }
        let ((room, most), owned) = (self.link_pieces(), self.store.owned);
        let Links { mut starts, mut links } = std::mem::take(&mut self.store.links);
        starts.clear();
        starts.push(0);
        links.clear();
        let mut piece = vec![Link::zeroed(); room * most.min(owned)];
        for first in (0..owned).step_by(most) {
            let count = most.min(owned - first);
            self.fetch(Transfer::HandOutLinks, first, count, &mut piece[..room * count])?;
            for of_home in piece[..room * count].chunks(room) {
                links.extend(of_home.iter().take_while(|&&link| link != NO_LINK));
                starts.push(links.len() as u32);
            }
        }
        starts.resize(self.store.len() + 1, links.len() as u32);
        self.store.links = Links { starts, links };
        Ok(())
    }

    /// Makes the table of ids true to the present homes.
    pub(super) fn enter_ids(&mut self) -> Result<()> {
        self.arrays[Array::Directory as usize].clear()?;
        self.launcher()?.enter_ids()
    }

    /// The partners that are neither the rank's own nor among its ghosts, in ascending order.
    pub(super) fn lacking(&mut self) -> Result<Vec<u32>> {
        let (counter, mut count) = (self.scratch(&[0])?, [0]);
        // SAFETY: that is the address of a zero, and no list is asked for.
        unsafe { self.launcher()?.list_lacking(counter, 0)? };
        self.scratch.read(0, &mut count)?;
        let mut ids = vec![0; count[0] as usize];
        if !ids.is_empty() {
            let counter = self.scratch(&vec![0; 1 + ids.len()])?;
            // SAFETY: the zero is followed by room for as many ids as were counted.
            unsafe { self.launcher()?.list_lacking(counter, counter + 4)? };
            self.scratch.read(1, &mut ids)?;
        }
        ids.sort_unstable();
        ids.dedup();
        Ok(ids)
    }

    /// The homes of those among some ids that are the rank's own.
    pub(super) fn own_homes(&mut self, ids: &[u32]) -> Result<Vec<u32>> {
        let (address, mut homes) = (self.scratch(ids)?, vec![0; ids.len()]);
        // SAFETY: the ids have just been written there.
        unsafe { self.launcher()?.find_homes(address, ids.len())? };
        self.scratch.read(0, &mut homes)?;
        homes.retain(|&home| home < self.world.owned);
        Ok(homes)
    }
}
