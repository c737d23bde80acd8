//! A copy on the host of some cells and of their neighbours.

use crate::geometry::Geometry;
use pentad_core::Result;
use pentad_core::grid::Region;
use std::ops::Range;

/// Some values for each cell of a region and for the cells around it, also across a periodic face.
pub struct Window<T> {
    /// Along each axis, the local indices that it holds, in the order in which it holds them.
    ranges: [Vec<Range<usize>>; 3],
    whole: Region,
    each: usize,
    values: Vec<T>,
}

impl<T: Copy + Default> Window<T> {
    /// Lets `read` fill in so many values for `each` cell, a box at a time.
    pub fn new(
        geometry: &Geometry,
        region: Region,
        each: usize,
        mut read: impl FnMut(Region, &mut [T]) -> Result<()>,
    ) -> Result<Self> {
        let ranges = [0, 1, 2].map(|axis| {
            let (range, side) = (region.range(axis), geometry.size[axis]);
            let within = range.start.saturating_sub(1)..(range.end + 1).min(side);
            let beyond = [(range.start == 0).then_some(side - 1), (range.end == side).then_some(0)];
            let beyond =
                beyond.into_iter().flatten().filter(|index| geometry.wraps[axis] && !within.contains(index));
            Vec::from_iter([within.clone()].into_iter().chain(beyond.map(|index| index..index + 1)))
        });
        let whole = Region::whole(ranges.each_ref().map(|ranges| ranges.iter().map(Range::len).sum()));
        let mut window = Self { ranges, whole, each, values: vec![T::default(); whole.cells() * each] };
        let mut staged = Vec::new();
        for choice in Region::whole(window.ranges.each_ref().map(Vec::len)).iter() {
            let part = (0..3)
                .fold(region, |part, axis| part.with_range(axis, window.ranges[axis][choice[axis]].clone()));
            staged.resize(part.cells() * each, T::default());
            read(part, &mut staged)?;
            let start =
                [0, 1, 2].map(|axis| window.ranges[axis][..choice[axis]].iter().map(Range::len).sum());
            for (place, row) in
                whole.rows_of(Region { start, ..part }).zip(staged.chunks(part.size[0] * each))
            {
                window.values[place.start * each..place.end * each].copy_from_slice(row);
            }
        }
        Ok(window)
    }

    fn slot(&self, axis: usize, index: usize) -> Option<usize> {
        let mut before = 0;
        for range in &self.ranges[axis] {
            if range.contains(&index) {
                return Some(before + index - range.start);
            }
            before += range.len();
        }
        None
    }

    /// One of a cell's values, or the default if it does not hold the cell.
    pub fn get(&self, [x, y, z]: [usize; 3], part: usize) -> T {
        let place = || Some(self.whole.index([self.slot(0, x)?, self.slot(1, y)?, self.slot(2, z)?]));
        place().map_or_else(T::default, |place| self.values[place * self.each + part])
    }
}
