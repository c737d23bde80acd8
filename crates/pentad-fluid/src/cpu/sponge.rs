//! Sponge layers on the CPU, which follow a row's collision.

use super::layout::Row;
use crate::collision::unit;
use crate::engine::Problem;
use crate::geometry::Pattern;
use crate::lattice::opposite;
use crate::sponge::{absorbed, stronger};
use pentad_core::number::{Float, Storage};
use std::ops::Range;

/// The layers on a rank's block.
pub struct Layers<S: Storage> {
    /// The share of each local index along each axis.
    shares: [Vec<S::Float>; 3],
    /// The runs of cells in a row that lie in the layers across x.
    ends: Vec<Range<usize>>,
    stream: Vec<S::Float>,
}

impl<S: Storage> Layers<S> {
    /// Those of a problem that has any.
    pub fn new(problem: &Problem) -> Option<Self> {
        let (sponge, lattice) = (problem.case.sponge?, problem.lattice());
        let shares = [0, 1, 2].map(|axis| {
            let indices =
                (0..problem.geometry.size[axis]).map(|local| problem.block.to_global(axis, local) as f64);
            Vec::from_iter(indices.map(|index| sponge.share(axis, S::Float::from_f64(index))))
        });
        let inside = Vec::from_iter((0..shares[0].len()).filter(|&x| shares[0][x].to_f64() > 0.0));
        let ends = inside.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len()).collect();
        let stream = sponge.stream(lattice, unit::<S>())[..lattice.velocities()]
            .iter()
            .map(|&f| Float::from_f64(f))
            .collect();
        Some(Self { shares, ends, stream })
    }

    /// Relaxes the fluid cells of a row that has just collided at these addresses.
    ///
    /// # Safety
    /// The pattern must be the row's, and no other thread may be stepping the row or its neighbours.
    pub unsafe fn absorb(&self, [y, z]: [usize; 2], pattern: &Pattern, row: Row<'_, S>) {
        let (of_row, whole) = (stronger(self.shares[1][y], self.shares[2][z]), 0..self.shares[0].len());
        let ranges = if of_row.to_f64() > 0.0 { std::slice::from_ref(&whole) } else { &self.ends };
        for run in ranges.iter().flat_map(|range| pattern.fluid_in(range.clone())) {
            for (q, &stream) in self.stream.iter().enumerate() {
                // SAFETY: these addresses belong to these fluid cells alone.
                let populations =
                    unsafe { std::slice::from_raw_parts_mut(row.address(opposite(q), run.start), run.len()) };
                for (population, &share) in populations.iter_mut().zip(&self.shares[0][run.clone()]) {
                    *population = S::narrow(absorbed(stronger(share, of_row), stream, population.widen()));
                }
            }
        }
    }
}
