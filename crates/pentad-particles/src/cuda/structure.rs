//! The host's side of `structure.cu`, which counts pairs for the radial distribution function.

use super::CudaEngine;
use super::traversal::team_for;
use super::world::BLOCK;
use crate::case::Radial;
use crate::space::MARGIN;
use pentad_core::gpu::{Arg, CudaStruct, Pointer};
use pentad_core::{Result, cuda_struct};

/// The longest search, in list cutoffs. Differences in fixed point wrap around from 32 on, and a bin adds up to three.
const LONGEST_SEARCH: f64 = 24.0;

/// The most counters that each block keeps in shared memory.
const MOST_SHARED_COUNTERS: usize = 8192;

cuda_struct! {
    struct PairCounting {
        /// The bins of each ordered pair of classes.
        counts: Pointer<u64>,
        /// Bins in a unit of the coordinates.
        bins_per_length: f64,
        /// How far apart the reference positions of a pair within the range can be.
        radius: f32,
        bins: u32,
        classes: u32,
        /// The threads that share a particle.
        team: u32,
        /// All counters, or 0 if blocks add to the counts directly.
        shared_counters: u32,
        unused: u32,
    }
}

/// The kernel, after the declaration of its struct.
pub fn source() -> String {
    PairCounting::declaration() + "#line 1 \"structure.cu\"\n" + include_str!("structure.cu")
}

impl CudaEngine {
    /// See [`Engine::count_pairs`](crate::engine::Engine::count_pairs). The control block has the box's scale.
    pub(super) fn count_on_device(&mut self, radial: Radial, classes: usize) -> Result<Option<Vec<u64>>> {
        let (space, range) = (self.space, radial.range / self.control.scale);
        let radius = (range + 2.0 * space.half_skin) * (1.0 + MARGIN);
        let meets_images = (0..3).any(|axis| space.periodic[axis] && 2.0 * range > space.period[axis]);
        // A rank's ghosts end at the list cutoff.
        if self.is_split || meets_images || radius > LONGEST_SEARCH * self.world.grid.list_cutoff {
            return Ok(None);
        }
        self.run_rounds(0)?;
        let Some(kernel) = self.kernels.as_ref().and_then(|kernels| kernels.count_pairs.as_ref()) else {
            return Ok(None);
        };
        let (counters, count) = (classes * classes * radial.bins, self.world.count as usize);
        if self.pair_counts.len() != counters {
            self.pair_counts = self.gpu.zeroed(counters)?;
        }
        self.pair_counts.clear()?;
        let (shared, team) = (if counters <= MOST_SHARED_COUNTERS { counters } else { 0 }, team_for(count));
        let job = PairCounting {
            counts: Pointer::to(&self.pair_counts),
            bins_per_length: radial.bins as f64 / range,
            radius: radius as f32,
            bins: radial.bins as u32,
            classes: classes as u32,
            team: team as u32,
            shared_counters: shared as u32,
            unused: 0,
        };
        let (grid, arguments) =
            ([(count * team).div_ceil(BLOCK), 1, 1], [Arg::value(&self.world), Arg::value(&job)]);
        // SAFETY: the kernel was compiled for this world, whose list is fresh. There is one class, or one for each type.
        unsafe { kernel.with_shared_bytes(4 * shared)?.launch(grid, BLOCK, &arguments)? };
        self.pair_counts.to_vec().map(Some)
    }
}
