//! Where a site lies in the CPU's memory.
//!
//! The box is halved along each axis, and a block holds the same place of all sixteen parts, one in each
//! lane. A step leads to a whole other block, with its lanes swapped if it passes into other parts. That
//! works for any even extents.

use crate::algebra::lanes::LANES;
use crate::field::Format;
use crate::lattice::{Lattice, Parity, REACH, Site, index_of, site_at, volume};
use std::ops::Range;

/// The blocks of a box.
pub struct Layout {
    /// The extents of a part.
    pub part: Site,
    /// Whether each block has one parity. If not, half fields take all blocks and use half of the lanes.
    is_checkered: bool,
    /// For each axis, and each coordinate from −[`REACH`] on: its term of the block's number, and the bit
    /// of the lanes to swap.
    steps: [Vec<(u32, u32)>; 4],
    /// For each block, the lanes that are even and owned, and those that are odd and owned.
    counted: Vec<[u16; 2]>,
    /// Along each axis, the places whose sites lie in the core in both halves.
    interior: [Range<usize>; 4],
    /// For each site, its block times [`LANES`] plus its lane.
    slots: Vec<u32>,
}

impl Layout {
    pub fn new(lattice: &Lattice) -> Self {
        let part = lattice.local.map(|extent| extent / 2);
        let steps = [0, 1, 2, 3].map(|axis| {
            let (length, stride) = (part[axis] as i32, part[..axis].iter().product::<usize>() as u32);
            let step = |at: i32| {
                (at.rem_euclid(length) as u32 * stride, (at.div_euclid(length).rem_euclid(2) as u32) << axis)
            };
            (-i32::from(REACH)..length + i32::from(REACH)).map(step).collect()
        });
        let count = |block| {
            let (place, mut lanes) = (site_at(block, part), [0; 2]);
            for lane in 0..LANES {
                let site = [0, 1, 2, 3].map(|axis| place[axis] + (lane >> axis & 1) * part[axis]);
                lanes[Parity::of(site) as usize] |= u16::from(lattice.owns(site)) << lane;
            }
            lanes
        };
        let (is_checkered, counted) = (is_checkered(lattice.local), (0..volume(part)).map(count).collect());
        let interior = [0, 1, 2, 3]
            .map(|axis| lattice.interior(axis).start..lattice.interior(axis).end.saturating_sub(part[axis]));
        let slot = |index: usize| {
            let site = site_at(index, lattice.local);
            let halves = [0, 1, 2, 3].map(|axis| usize::from(site[axis] >= part[axis]));
            let place = [0, 1, 2, 3].map(|axis| site[axis] - halves[axis] * part[axis]);
            (index_of(place, part) * LANES + index_of(halves, [2; 4])) as u32
        };
        Self {
            part,
            is_checkered,
            steps,
            counted,
            interior,
            slots: (0..volume(lattice.local)).map(slot).collect(),
        }
    }

    /// Whether a program at this place may read a margin.
    #[inline(always)]
    pub fn is_in_boundary(&self, place: &Site) -> bool {
        (0..4).any(|axis| !self.interior[axis].contains(&place[axis]))
    }

    /// The number of blocks of a whole field, or of a half one.
    pub fn blocks(&self, is_half: bool) -> usize {
        self.index(volume(self.part), is_half)
    }

    /// Where a block lies among those of a field.
    #[inline(always)]
    pub fn index(&self, block: usize, is_half: bool) -> usize {
        block >> usize::from(is_half && self.is_checkered)
    }

    /// The place of the block that a run visits at this turn. A run over all sites goes through the slabs
    /// across one axis in turn.
    #[inline(always)]
    pub fn visited(&self, turn: usize, parity: Option<Parity>, slowest: usize) -> Site {
        if let Some(parity) = parity.filter(|_| self.is_checkered) {
            let mut place = site_at(2 * turn, self.part);
            place[0] += usize::from(Parity::of(place) != parity);
            return place;
        }
        let mut order = self.part;
        order[slowest..].rotate_left(1);
        let mut place = site_at(turn, order);
        place[slowest..].rotate_right(1);
        place
    }

    /// The block that some steps along each axis lead to, and the bits in which the lanes' numbers differ there.
    #[inline(always)]
    pub fn neighbour(&self, place: &Site, steps: &[i8; 4]) -> (usize, usize) {
        let (mut block, mut swap) = (0, 0);
        for axis in 0..4 {
            let (term, bit) = self.steps[axis][place[axis] + (REACH + steps[axis]) as usize];
            (block, swap) = (block + term, swap | bit);
        }
        (block as usize, swap as usize)
    }

    /// The lanes of a block that count in sums.
    #[inline(always)]
    pub fn counted(&self, block: usize, parity: Option<Parity>) -> u16 {
        let lanes = self.counted[block];
        parity.map_or(lanes[0] | lanes[1], |parity| lanes[parity as usize])
    }

    /// The index of a site's first number in a field. The others follow at steps of [`LANES`].
    pub fn position(&self, site: u32, format: Format) -> usize {
        let slot = self.slots[site as usize] as usize;
        self.index(slot / LANES, format.is_half) * format.width * LANES + slot % LANES
    }
}

/// Whether half fields of a box with these extents take half the memory of whole ones.
pub fn is_checkered(local: Site) -> bool {
    local.iter().all(|extent| extent % 4 == 0)
}
