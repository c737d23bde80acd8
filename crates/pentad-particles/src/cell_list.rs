//! Points in the bins of a [`Grid`], and the search for those near a position, on the host.

use crate::space::{Grid, Run, Space, axes};
use fearless_simd::Simd;
use pentad_core::number::{Lanes, Real};

/// The points whose distances are worked out together.
const GROUP: usize = u64::BITS as usize;

/// Points in a box, sorted by bin.
pub struct CellList {
    space: Space,
    grid: Grid,
    /// The first point of each slot.
    starts: Vec<u32>,
    /// The index that each point had when it was given.
    pub order: Vec<u32>,
    /// The coordinates along each axis, with a group to spare.
    columns: [Vec<f64>; 3],
    images: Vec<[f64; 3]>,
}

impl CellList {
    /// Sorts so many points for searches out to the list cutoff of a box.
    pub fn new(space: &Space, count: usize, position: impl Fn(usize) -> [f64; 3]) -> Self {
        let (grid, mut starts, mut order) = (Grid::new(space, count, 4), Vec::new(), Vec::new());
        let slots = Vec::from_iter((0..count).map(|index| grid.slot(grid.bin(position(index)))));
        grid.sort(&slots, &mut starts, &mut order);
        let column = |axis: usize| {
            order.iter().map(|&index| position(index as usize)[axis]).chain([0.0; GROUP]).collect()
        };
        let images = space.offsets().map(|image| axes(|axis| f64::from(image[axis]) * space.period[axis]));
        Self { space: *space, grid, starts, columns: axes(column), order, images: images.collect() }
    }

    #[inline(always)]
    pub fn position(&self, point: usize) -> [f64; 3] {
        axes(|axis| self.columns[axis][point])
    }

    /// Gives `found` every point from `least` on, with the square of its distance, once for each of its images within the
    /// list cutoff. `runs` is scratch space.
    #[inline(always)]
    pub fn search<S: Simd>(
        &self,
        simd: S,
        position: [f64; 3],
        least: usize,
        runs: &mut Vec<Run>,
        mut found: impl FnMut(usize, f64),
    ) {
        let (grid, mut squares) = (&self.grid, [0.0; GROUP]);
        grid.runs(grid.bin(position), [position[0]; 2], runs);
        for (run, &image) in runs.iter().flat_map(|run| self.images.iter().map(move |image| (run, image))) {
            let [start, end] = [run.first, run.end].map(|slot| self.starts[slot as usize] as usize);
            for first in (start.max(least)..end).step_by(GROUP) {
                let mut near = self.near(simd, position, image, first..end.min(first + GROUP), &mut squares);
                while near != 0 {
                    let at = near.trailing_zeros() as usize;
                    // Others may share a slot of the hash table.
                    if grid.hashed == 0 || grid.bin(self.position(first + at)) == run.bin {
                        found(first + at, squares[at]);
                    }
                    near &= near - 1;
                }
            }
        }
    }

    /// Fills in the squares of the distances of a group, and gives a bit for each that is within the list cutoff.
    #[inline(always)]
    fn near<S: Simd>(
        &self,
        simd: S,
        position: [f64; 3],
        image: [f64; 3],
        group: std::ops::Range<usize>,
        squares: &mut [f64; GROUP],
    ) -> u64 {
        let (k, space, mut near) = (|value: f64| Lanes::splat(simd, value), &self.space, 0);
        for at in (0..group.len()).step_by(Lanes::<f64, S>::LEN) {
            let mut squared = k(0.0);
            for axis in 0..3 {
                let difference =
                    k(position[axis]) - Lanes::load(simd, &self.columns[axis][group.start + at..]);
                let periods = (difference * k(space.period[axis].recip())).round_even();
                let nearest = difference - k(space.period[axis]) * periods + k(image[axis]);
                squared = squared + nearest * nearest;
            }
            squared.store(&mut squares[at..]);
            near |= squared.less(k(space.list_cutoff * space.list_cutoff)).to_bits() << at;
        }
        near & u64::MAX >> (GROUP - group.len())
    }
}
