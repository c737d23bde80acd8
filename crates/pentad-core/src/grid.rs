//! Boxes of cells, and how a grid is shared among ranks.

use crate::decomposition::Decomposition;
use crate::{Error, Result};
use std::ops::Range;

/// The names of the axes.
pub const AXIS_NAMES: [&str; 3] = ["x", "y", "z"];

/// A box of cells. Axis 0 runs fastest in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// Its first cell.
    pub start: [usize; 3],
    /// Its cells along each axis.
    pub size: [usize; 3],
}

impl Region {
    /// The box of this size that starts at the origin.
    pub fn whole(size: [usize; 3]) -> Self {
        Self { start: [0; 3], size }
    }

    /// The number of cells.
    pub fn cells(&self) -> usize {
        self.size.iter().product()
    }

    /// The indices that it covers along an axis.
    #[inline]
    pub fn range(&self, axis: usize) -> Range<usize> {
        self.start[axis]..self.start[axis] + self.size[axis]
    }

    /// The same box, with other indices along one axis.
    #[must_use]
    #[inline]
    pub fn with_range(mut self, axis: usize, range: Range<usize>) -> Self {
        (self.start[axis], self.size[axis]) = (range.start, range.len());
        self
    }

    /// Whether the cell lies inside.
    #[inline]
    pub fn contains(&self, cell: [usize; 3]) -> bool {
        (0..3).all(|axis| self.range(axis).contains(&cell[axis]))
    }

    /// The cells that lie in both boxes, if any do.
    pub fn overlap(&self, other: &Self) -> Option<Self> {
        (0..3).try_fold(*self, |common, axis| {
            let [a, b] = [self, other].map(|region| region.range(axis));
            let range = a.start.max(b.start)..a.end.min(b.end);
            (!range.is_empty()).then(|| common.with_range(axis, range))
        })
    }

    /// The place of a cell in the box's array.
    #[inline]
    pub fn index(&self, cell: [usize; 3]) -> usize {
        (0..3).rev().fold(0, |index, axis| index * self.size[axis] + cell[axis] - self.start[axis])
    }

    /// The places in the box's array of each row of a part of it.
    pub fn rows_of(self, part: Self) -> impl Iterator<Item = Range<usize>> {
        (0..part.rows()).map(move |number| {
            let [y, z] = part.row(number);
            let first = self.index([part.start[0], y, z]);
            first..first + part.size[0]
        })
    }

    /// Copies the box from one array to another, each with the box that it holds.
    pub fn copy<T: Copy>(self, (from, giver): (&[T], Self), (to, taker): (&mut [T], Self)) {
        giver
            .rows_of(self)
            .zip(taker.rows_of(self))
            .for_each(|(row, place)| to[place].copy_from_slice(&from[row]));
    }

    /// The position along axes 1 and 2 of the box's row with this number.
    #[inline]
    pub fn row(&self, number: usize) -> [usize; 2] {
        [self.start[1] + number % self.size[1], self.start[2] + number / self.size[1]]
    }

    /// The cell at a place in the box's array.
    #[inline]
    pub fn cell(&self, index: usize) -> [usize; 3] {
        let [y, z] = self.row(index / self.size[0]);
        [self.start[0] + index % self.size[0], y, z]
    }

    /// Its cells, in memory order.
    pub fn iter(self) -> impl Iterator<Item = [usize; 3]> {
        (0..self.rows()).flat_map(move |number| {
            let [y, z] = self.row(number);
            self.range(0).map(move |x| [x, y, z])
        })
    }

    /// The number of rows along axis 0.
    pub fn rows(&self) -> usize {
        self.size[1] * self.size[2]
    }

    /// The box in pieces of whole rows, in memory order, each of at most `cells` cells or one row.
    pub fn pieces(self, cells: usize) -> impl Iterator<Item = Self> {
        let rows = (cells / self.size[0].max(1)).max(1);
        let layers = (rows / self.size[1].max(1)).max(1);
        let cut = |region: Self, axis: usize, length: usize| {
            let end = region.range(axis).end;
            let starts = region.range(axis).step_by(length);
            starts.map(move |start| region.with_range(axis, start..end.min(start + length)))
        };
        cut(self, 2, layers).flat_map(move |slab| cut(slab, 1, rows))
    }
}

/// Part `index` of `0..length` cut into `parts` that differ by at most one.
pub fn share(length: usize, parts: usize, index: usize) -> Range<usize> {
    length * index / parts..length * (index + 1) / parts
}

/// One rank's block of a grid, with halos on the sides where another rank's block begins.
///
/// Local indices count from the first halo cell. An axis that is not split has no halo.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subdomain {
    /// The cells of the whole grid.
    pub global: [usize; 3],
    /// The cells that this rank owns, in global indices.
    pub owned: Region,
    /// The depth of the halos.
    pub halo: usize,
    /// The rank below and the rank above along each axis.
    pub neighbours: [[Option<usize>; 2]; 3],
    pub(crate) rank: usize,
}

impl Subdomain {
    /// The block of `rank` when each axis is cut into so many `parts`.
    pub fn new(
        global: [usize; 3],
        periodic: [bool; 3],
        parts: [usize; 3],
        rank: usize,
        halo: usize,
    ) -> Result<Self> {
        let decomposition = Decomposition(parts);
        let mut owned = Region::whole(global);
        let mut neighbours = [[None; 2]; 3];
        for axis in (0..3).filter(|&axis| parts[axis] > 1) {
            let count = parts[axis];
            if global[axis] / count < halo {
                let cells = global[axis];
                return Err(Error::input(format!(
                    "{cells} cells shared among {count} ranks leave parts thinner than their halo of {halo}"
                ))
                .with_remedy("use fewer ranks or a larger grid"));
            }
            owned = owned.with_range(axis, share(global[axis], count, decomposition.coordinates(rank)[axis]));
            neighbours[axis] = decomposition.neighbours(rank, axis, periodic[axis]);
        }
        Ok(Self { global, owned, halo, neighbours, rank })
    }

    /// The parts along each axis that give `ranks` blocks the least surface. Cuts across axis 0
    /// count double, as they shorten the rows.
    pub fn best_parts(global: [usize; 3], ranks: usize) -> [usize; 3] {
        let divisors = |n: usize| (1..=n).filter(move |&d| n.is_multiple_of(d));
        let splits = divisors(ranks).flat_map(|x| divisors(ranks / x).map(move |y| [x, y, ranks / x / y]));
        let surface = |parts: &[usize; 3]| -> f64 {
            let cuts = |axis: usize| (parts[axis] - 1) as f64 / global[axis] as f64;
            2.0 * cuts(0) + cuts(1) + cuts(2)
        };
        splits.min_by(|a, b| surface(a).total_cmp(&surface(b))).unwrap_or([1; 3])
    }

    /// The halo's depth below (side 0) or above (side 1) the owned cells.
    pub fn margin(&self, axis: usize, side: usize) -> usize {
        self.neighbours[axis][side].map_or(0, |_| self.halo)
    }

    /// Whether the axis is shared among ranks.
    pub fn is_split(&self, axis: usize) -> bool {
        self.neighbours[axis] != [None; 2]
    }

    /// The local cells along each axis, halos included.
    pub fn size(&self) -> [usize; 3] {
        [0, 1, 2].map(|axis| self.margin(axis, 0) + self.owned.size[axis] + self.margin(axis, 1))
    }

    /// The owned cells in local indices.
    pub fn interior(&self) -> Region {
        Region { start: [0, 1, 2].map(|axis| self.margin(axis, 0)), size: self.owned.size }
    }

    /// The global index of a local one.
    pub fn to_global(&self, axis: usize, local: usize) -> usize {
        let length = self.global[axis];
        (self.owned.start[axis] + local + length - self.margin(axis, 0)) % length
    }

    /// The local indices of a global cell, if this rank owns it.
    pub fn to_local(&self, cell: [usize; 3]) -> Option<[usize; 3]> {
        let local = |axis: usize| cell[axis] - self.owned.start[axis] + self.margin(axis, 0);
        self.owned.contains(cell).then(|| [0, 1, 2].map(local))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_cover_a_box_in_memory_order() {
        let region = Region { start: [1, 2, 3], size: [5, 7, 4] };
        let rows = |region: Region| (0..region.rows()).map(move |row| region.row(row));
        for limit in [1, 11, 35, 80, 1000] {
            assert!(region.pieces(limit).all(|piece| piece.cells() <= limit.max(5)));
            assert!(region.pieces(limit).flat_map(rows).eq(rows(region)));
        }
    }

    #[test]
    fn halos_mirror_the_neighbours_borders() {
        let block = |rank| Subdomain::new([9, 8, 11], [true, false, true], [1, 2, 3], rank, 2).unwrap();
        assert_eq!((0..6).map(|rank| block(rank).owned.cells()).sum::<usize>(), 9 * 8 * 11);
        let between = |own: usize, kind: usize, other: usize| {
            let regions =
                block(own).halo_regions()[kind].clone().into_iter().filter(|message| message.rank == other);
            let global =
                |region: Region| [0, 1, 2].map(|axis| block(own).to_global(axis, region.start[axis]));
            regions.map(|message| (global(message.part), message.part.size)).collect::<Vec<_>>()
        };
        for rank in 0..6 {
            assert!((0..6).all(|other| between(rank, 0, other) == between(other, 1, rank)));
            let filled: usize = block(rank).halo_regions()[1].iter().map(|halo| halo.len).sum();
            assert_eq!(filled + block(rank).owned.cells(), Region::whole(block(rank).size()).cells());
        }
    }

    #[test]
    fn thin_parts_are_refused() {
        let error = Subdomain::new([8, 1, 8], [true; 3], [1, 1, 3], 0, 3).unwrap_err();
        assert!(error.message().contains("thinner"));
        assert_eq!(Subdomain::best_parts([64, 1, 64], 3), [1, 1, 3]);
    }
}
