//! The four-dimensional lattice, and one rank's part of it.
//!
//! A rank holds the sites that it owns and, along the axes that are split, a margin of its neighbours'
//! sites on both sides. Passes treat that box as periodic, so what they compute is wrong only near its
//! edge, and an exchange of halos puts it right.

use pentad_core::decomposition::Decomposition;
use pentad_core::grid::share;
use pentad_core::solver::Tuning;
use pentad_core::{Error, Result};
use std::ops::Range;

/// Coordinates or extents, in the order x, y, z, t.
pub type Site = [usize; 4];

/// The axis of time.
pub const TIME: usize = 3;

/// The furthest that a program can look along an axis.
pub const REACH: i8 = 3;

/// The depth of the margins. Paths reach three sites; the fourth keeps local and global parity alike.
const MARGIN: usize = 4;

/// The most sites in a [`Piece`], give or take a row.
const PIECE: usize = 1 << 15;

/// One colour of the checkerboard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parity {
    /// x + y + z + t is even.
    Even,
    /// x + y + z + t is odd.
    Odd,
}

impl Parity {
    /// Both, in the order of their numbers.
    pub const BOTH: [Self; 2] = [Self::Even, Self::Odd];

    /// The parity of a site.
    pub fn of(site: Site) -> Self {
        Self::BOTH[site.iter().sum::<usize>() % 2]
    }

    /// +1 or −1.
    pub fn sign(self) -> f64 {
        if self == Self::Even { 1.0 } else { -1.0 }
    }
}

/// The number of sites.
pub fn volume(extents: Site) -> usize {
    extents.iter().product()
}

/// The number of a site, with x fastest.
pub fn index_of(site: Site, extents: Site) -> usize {
    site[0] + extents[0] * (site[1] + extents[1] * (site[2] + extents[2] * site[3]))
}

/// The site with this number.
pub fn site_at(mut index: usize, extents: Site) -> Site {
    extents.map(|extent| {
        let coordinate = index % extent;
        index /= extent;
        coordinate
    })
}

/// The site so many steps along an axis of a periodic lattice.
pub fn moved(mut site: Site, axis: usize, steps: isize, extents: Site) -> Site {
    site[axis] = (site[axis] as isize + steps).rem_euclid(extents[axis] as isize) as usize;
    site
}

/// MILC's staggered phase of a link, with the sign that makes quarks antiperiodic in time.
pub fn phase(site: Site, axis: usize, extents: Site) -> f64 {
    let is_negative = match axis {
        TIME => site[TIME] + 1 == extents[TIME],
        _ => (site[TIME] + site[..axis].iter().sum::<usize>()) % 2 == 1,
    };
    if is_negative { -1.0 } else { 1.0 }
}

/// The extents as people write them.
pub fn describe(extents: Site) -> String {
    extents.map(|extent| extent.to_string()).join(" × ")
}

/// One rank's box.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lattice {
    /// The extents of the whole lattice.
    pub global: Site,
    /// The extents of the box, margins included.
    pub local: Site,
    /// The grid of ranks.
    pub parts: Decomposition<4>,
    /// The global coordinates of the first site that the rank owns.
    start: Site,
}

/// Some whole rows of the sites that a rank owns.
#[derive(Debug, Default)]
pub struct Piece {
    /// The local numbers of the sites.
    pub sites: Vec<u32>,
    /// Their global numbers, in the same order.
    pub runs: Vec<Range<usize>>,
}

impl Lattice {
    /// The largest box among so many ranks, which is the last one's. The cuts are those that the case asks for, or
    /// those that leave it smallest.
    pub fn largest(global: Site, tuning: &Tuning, ranks: usize) -> Result<Self> {
        let given = tuning.parts(4, ranks)?;
        let divisors = |n: usize| (1..=n).filter(move |&part| n.is_multiple_of(part));
        let splits = divisors(ranks).flat_map(|x| {
            divisors(ranks / x)
                .flat_map(move |y| divisors(ranks / x / y).map(move |z| [x, y, z, ranks / x / y / z]))
        });
        let fits = |parts: &Site| {
            given.is_none_or(|given| given == parts) && (0..4).all(|axis| 2 * parts[axis] <= global[axis])
        };
        let last = |parts: Site| Self::new(global, Decomposition(parts), ranks - 1);
        splits.filter(fits).map(last).min_by_key(|lattice| volume(lattice.local)).ok_or_else(|| {
            Error::input(format!("{} sites cannot be shared among {ranks} ranks", describe(global)))
                .at(if given.is_some() { "tuning.split" } else { "qcd" })
                .with_remedy("each needs two layers or more along every axis: use another number of ranks")
        })
    }

    /// The box of a rank.
    pub fn new(global: Site, parts: Decomposition<4>, rank: usize) -> Self {
        let mut lattice = Self { global, local: global, parts, start: [0; 4] };
        for (axis, place) in parts.coordinates(rank).into_iter().enumerate() {
            let pairs = share(global[axis] / 2, parts.0[axis], place);
            lattice.start[axis] = 2 * pairs.start;
            lattice.local[axis] = 2 * (pairs.len() + lattice.margin(axis));
        }
        lattice
    }

    fn margin(&self, axis: usize) -> usize {
        if self.parts.0[axis] > 1 { MARGIN } else { 0 }
    }

    /// Whether there are other ranks.
    pub fn is_split(&self) -> bool {
        self.parts.0 != [1; 4]
    }

    /// The local coordinates that the rank owns along an axis.
    pub fn owned(&self, axis: usize) -> Range<usize> {
        self.margin(axis)..self.local[axis] - self.margin(axis)
    }

    /// The local coordinates along an axis from which no program reaches a margin.
    pub fn interior(&self, axis: usize) -> Range<usize> {
        let depth = if self.parts.0[axis] > 1 { MARGIN + REACH as usize } else { 0 };
        depth..self.local[axis] - depth
    }

    /// Whether the rank owns the site with these local coordinates.
    pub fn owns(&self, site: Site) -> bool {
        (0..4).all(|axis| self.owned(axis).contains(&site[axis]))
    }

    /// The global coordinate of a local one.
    pub fn global_coordinate(&self, axis: usize, local: usize) -> usize {
        (self.start[axis] + local + MARGIN * self.global[axis] - self.margin(axis)) % self.global[axis]
    }

    /// The local coordinate of a global one, if the rank owns it.
    pub fn local_coordinate(&self, axis: usize, global: usize) -> Option<usize> {
        let local = global.checked_sub(self.start[axis])? + self.margin(axis);
        self.owned(axis).contains(&local).then_some(local)
    }

    /// The global coordinates of the site with this local number.
    pub fn global_site(&self, index: u32) -> Site {
        let site = site_at(index as usize, self.local);
        [0, 1, 2, 3].map(|axis| self.global_coordinate(axis, site[axis]))
    }

    /// The sites that the rank owns, in order and in bounded pieces.
    pub fn pieces(&self) -> impl Iterator<Item = Piece> + '_ {
        let size = [0, 1, 2, 3].map(|axis| self.owned(axis).len());
        let (rows, rows_in_piece) = (volume(size) / size[0], PIECE.div_ceil(size[0]));
        (0..rows).step_by(rows_in_piece).map(move |first| {
            let mut piece = Piece::default();
            for row in first..rows.min(first + rows_in_piece) {
                let inside = site_at(row * size[0], size);
                let local = index_of([0, 1, 2, 3].map(|axis| inside[axis] + self.margin(axis)), self.local);
                let global = index_of(self.global_site(local as u32), self.global);
                piece.sites.extend((local..local + size[0]).map(|index| index as u32));
                match piece.runs.last_mut() {
                    Some(run) if run.end == global => run.end += size[0],
                    _ => piece.runs.push(global..global + size[0]),
                }
            }
            piece
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ranks_own_every_site_once() {
        for (extents, ranks) in [([4, 2, 6, 8], 3), ([4, 4, 4, 4], 16), ([6, 10, 2, 2], 6)] {
            let parts = Lattice::largest(extents, &Tuning::default(), ranks).unwrap().parts;
            let boxes = (0..ranks).map(|rank| Lattice::new(extents, parts, rank));
            let runs = boxes.flat_map(|part| part.pieces().flat_map(|piece| piece.runs).collect::<Vec<_>>());
            let mut owned: Vec<_> = runs.flatten().collect();
            owned.sort_unstable();
            assert!(owned.into_iter().eq(0..volume(extents)));
        }
        assert!(
            Lattice::largest([4; 4], &Tuning::default(), 3).unwrap_err().message().contains("among 3 ranks")
        );
    }
}
