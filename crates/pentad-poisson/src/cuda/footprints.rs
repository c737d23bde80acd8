//! Spreads point charges on a GPU's grid, and interpolates at their places.

use super::{Kernels, THREADS};
use crate::case::charges::Footprint;
use pentad_core::device_array::DeviceArray;
use pentad_core::gpu::{Arg, Buffer, ConstPointer, CudaStruct};
use pentad_core::grid::Region;
use pentad_core::number::Float;
use pentad_core::{Result, cuda_struct};

/// The points of a block of `spread`.
const TILE: [usize; 3] = [8, 8, 4];

cuda_struct! {
    /// A point along one axis of a footprint. A negative index ends the list.
    struct Share {
        index: i64,
        weight: f64,
    }
}

cuda_struct! {
    /// Footprints in an array of this size, each with `width` shares along x, then y, then z.
    struct Footprints {
        shares: ConstPointer<Share>,
        count: i64,
        width: i64,
        size: [i64; 3],
    }
}

cuda_struct! {
    /// A tile, and the range of the list of members that names the footprints which reach it.
    struct Tile {
        corner: [u32; 3],
        first: u32,
        end: u32,
    }
}

/// The source of `spread` and `interpolate`.
pub(super) fn source() -> String {
    let sides = format!("constexpr int TILE_X = {}, TILE_Y = {};\n", TILE[0], TILE[1]);
    [sides, Share::declaration(), Footprints::declaration(), Tile::declaration()].concat()
        + include_str!("footprints.cu")
}

/// The tiles that some footprints reach, and their members, which ascend within each.
fn bin(footprints: &[Footprint]) -> (Vec<Tile>, Vec<u32>) {
    let (mut pairs, mut corners) = (Vec::new(), <[Vec<u32>; 3]>::default());
    for (number, footprint) in (0..).zip(footprints) {
        for ((corners, shares), side) in corners.iter_mut().zip(footprint).zip(TILE) {
            corners.clear();
            corners.extend(shares.iter().map(|(index, _)| (index / side * side) as u32));
            corners.sort_unstable();
            corners.dedup();
        }
        let [xs, ys, zs] = &corners;
        for (&z, &y) in zs.iter().flat_map(|z| ys.iter().map(move |y| (z, y))) {
            pairs.extend(xs.iter().map(|&x| ([z, y, x], number)));
        }
    }
    pairs.sort_unstable();
    let mut end = 0;
    let tiles = pairs.chunk_by(|a, b| a.0 == b.0).map(|members| {
        let ([z, y, x], first) = (members[0].0, end);
        end += members.len() as u32;
        Tile { corner: [x, y, z], first, end }
    });
    (tiles.collect(), pairs.iter().map(|&(_, number)| number).collect())
}

impl Kernels {
    /// The argument for some footprints in a slab, and the buffer that it points to.
    fn upload(&self, slab: Region, footprints: &[Footprint]) -> Result<(Footprints, Buffer<Share>)> {
        let width = footprints.iter().flatten().map(Vec::len).max().unwrap_or(0).max(1);
        let mut shares = vec![Share { index: -1, weight: 0.0 }; 3 * width * footprints.len()];
        for (number, (shares, given)) in shares.chunks_mut(width).zip(footprints.iter().flatten()).enumerate()
        {
            for (share, &(index, weight)) in shares.iter_mut().zip(given) {
                assert!(index < slab.size[number % 3], "a footprint leaves its slab");
                *share = Share { index: index as i64, weight };
            }
        }
        let (shares, size) = (self.gpu.upload(&shares)?, slab.size.map(|size| size as i64));
        let [count, width] = [footprints.len(), width].map(|number| number as i64);
        Ok((Footprints { shares: ConstPointer::to(&shares), count, width, size }, shares))
    }

    /// Adds footprints to a slab's values, one after another.
    pub fn spread<T: Float>(
        &self,
        slab: Region,
        footprints: &[Footprint],
        values: &mut DeviceArray<T>,
    ) -> Result<()> {
        self.check(slab, values);
        let ((job, _shares), (tiles, members)) = (self.upload(slab, footprints)?, bin(footprints));
        let (tiles, members) = (self.gpu.upload(&tiles)?, self.gpu.upload(&members)?);
        let args = [Arg::of(values.buffer()), Arg::value(&job), Arg::of(&tiles), Arg::of(&members)];
        // SAFETY: the array has the slab's size, each point belongs to one thread, and dropping a buffer waits.
        unsafe { self.spread.launch([tiles.len(), 1, 1], TILE.iter().product(), &args) }
    }

    /// The weighted sum of a slab's values over each footprint.
    pub fn interpolate<T: Float>(
        &self,
        slab: Region,
        footprints: &[Footprint],
        values: &DeviceArray<T>,
    ) -> Result<Vec<f64>> {
        self.check(slab, values);
        let ((job, _shares), sums) = (self.upload(slab, footprints)?, self.gpu.zeroed(footprints.len())?);
        let args = [Arg::of(values.buffer()), Arg::value(&job), Arg::of(&sums)];
        // SAFETY: the footprints lie in the slab, and each has a sum.
        unsafe { self.interpolate.launch([sums.len().div_ceil(THREADS), 1, 1], THREADS, &args)? };
        sums.to_vec()
    }
}
