//! The ranks' equal blocks of the box: who owns a particle, and who needs a ghost of it.

use crate::space::{Space, axes};
use pentad_core::cuda_struct;
use pentad_core::decomposition::Decomposition;

/// The lowest and the highest corner of the part of a rank's block that no other rank is near.
pub type Interior = [[f64; 3]; 2];

cuda_struct! {
    /// The blocks as one rank sees them.
    pub struct Blocks {
        /// Blocks in a unit of length.
        density: [f64; 3],
        parts: [i64; 3],
        periodic: [u32; 3],
        pub own: u32,
    }
}

impl Blocks {
    pub fn new(space: &Space, Decomposition(parts): Decomposition<3>, own: usize) -> Self {
        Self {
            density: axes(|axis| parts[axis] as f64 / space.lengths[axis]),
            parts: parts.map(|parts| parts as i64),
            periodic: space.periodic.map(u32::from),
            own: own as u32,
        }
    }

    #[inline(always)]
    fn decomposition(&self) -> Decomposition<3> {
        Decomposition(axes(|axis| self.parts[axis] as usize))
    }

    #[inline(always)]
    pub fn owner(&self, position: [f64; 3]) -> usize {
        let along =
            |axis: usize| ((position[axis] * self.density[axis]) as i64).clamp(0, self.parts[axis] - 1);
        self.decomposition().rank_at(axes(|axis| along(axis) as usize))
    }

    /// Calls `visit` for each other rank whose block lies within `width` of a position along every axis.
    #[inline(always)]
    pub fn near(&self, position: [f64; 3], width: f64, mut visit: impl FnMut(usize)) {
        let [xs, ys, zs] = axes(|axis| {
            let parts = self.parts[axis];
            if parts == 1 {
                return 0..1;
            }
            let end = |side: f64| ((position[axis] + side * width) * self.density[axis]).floor() as i64;
            let (low, high) = (end(-1.001), end(1.001) + 1);
            if self.periodic[axis] == 1 { low..high.min(low + parts) } else { low.max(0)..high.min(parts) }
        });
        if [&xs, &ys, &zs].iter().all(|blocks| blocks.end - blocks.start == 1) {
            return;
        }
        let wrapped = |block: i64, axis: usize| block.rem_euclid(self.parts[axis]) as usize;
        for (y, z) in zs.flat_map(|z| ys.clone().map(move |y| (wrapped(y, 1), wrapped(z, 2)))) {
            let ranks = xs.clone().map(|x| self.decomposition().rank_at([wrapped(x, 0), y, z]));
            ranks.filter(|&rank| rank != self.own as usize).for_each(&mut visit);
        }
    }

    /// The part of the rank's block in which particles are neither given away nor shared.
    pub fn interior(&self, space: &Space) -> Interior {
        let place = self.decomposition().coordinates(self.own as usize);
        [(0.0, 1.0), (1.0, -1.0)].map(|(side, inward)| {
            axes(|axis| match self.parts[axis] {
                1 => -inward * f64::INFINITY,
                _ => (place[axis] as f64 + side) / self.density[axis] + inward * 1.002 * space.list_cutoff,
            })
        })
    }
}
