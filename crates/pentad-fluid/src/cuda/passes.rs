//! The kernels that take several steps in a pass over memory, and their variants.

use super::source::{self, constants};
use super::strips::{self, Strip};
use crate::engine::Problem;
use crate::lattice::C;
use pentad_core::gpu::{Arg, Buffer, CudaStruct, Gpu, Kernel};
use pentad_core::number::Storage;
use pentad_core::solver::Zone;
use pentad_core::{Error, Result};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// The most layers that a block of `tiles.cu` marches through.
pub const LONGEST_MARCH: usize = 128;

/// The threads of a block of `strips.cu`.
const STRIP_BLOCK: usize = 128;

/// What a kernel is compiled for, besides its problem.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variant {
    /// The steps of a pass.
    pub depth: usize,
    /// The traversal.
    pub shape: Shape,
    /// The blocks that should fit on a multiprocessor, which limits their registers.
    pub blocks: usize,
}

/// The traversal of a pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shape {
    /// `strips.cu`, for 2D.
    Strips {
        /// The cells of a lane away from walls.
        lane_cells: usize,
    },
    /// `tiles.cu`, for 3D.
    Tiles {
        /// The cells of a tile along x and y.
        tile: [usize; 2],
        /// Whether the next layer is requested before the first collision, which takes more registers.
        early: bool,
    },
}

impl Variant {
    /// The cells of a tile's level.
    fn area(&self, tile: [usize; 2], level: usize) -> usize {
        tile.map(|side| side + 2 * (self.depth - 1 - level)).iter().product()
    }

    /// The threads of a block.
    fn threads(&self) -> usize {
        match self.shape {
            Shape::Strips { .. } => STRIP_BLOCK,
            Shape::Tiles { tile, .. } => self.area(tile, 0).next_multiple_of(32),
        }
    }

    /// The bytes of a block's rings.
    fn shared_bytes<S>(&self, velocities: usize) -> usize {
        let Shape::Tiles { tile, .. } = self.shape else { return 0 };
        let planes = 2 * velocities + C[..velocities].iter().filter(|c| c[2] > 0).count();
        (0..self.depth - 1).map(|level| planes * self.area(tile, level) * size_of::<S>()).sum()
    }

    /// Whether the GPU has room for its blocks.
    pub fn fits<S>(&self, gpu: &Gpu, velocities: usize) -> bool {
        let (table, limit) = (4 * (LONGEST_MARCH + 2 * self.depth), gpu.properties().shared_bytes_per_block);
        self.blocks * self.threads() <= 1024
            && self.blocks * (self.shared_bytes::<S>(velocities) + table) <= limit
    }

    /// Compiles the kernel for a problem.
    pub fn compile<S: Storage>(self, gpu: &Gpu, problem: &Problem) -> Result<Kernel> {
        let common = constants(&[("DEPTH", self.depth), ("BLOCK", self.threads()), ("BLOCKS", self.blocks)]);
        let (name, own, body) = match self.shape {
            Shape::Strips { lane_cells } => (
                "march_strips",
                constants(&[("LANE_CELLS", lane_cells)]) + &Strip::declaration(),
                include_str!("strips.cu"),
            ),
            Shape::Tiles { tile: [x, y], early } => {
                let own =
                    [("TILE_X", x), ("TILE_Y", y), ("EARLY", early.into()), ("LONGEST_MARCH", LONGEST_MARCH)];
                ("march_tiles", constants(&own), include_str!("tiles.cu"))
            }
        };
        let module = gpu.compile(name, &[&source::common::<S>(problem), &common, &own, body].concat())?;
        module.kernel(name)?.with_shared_bytes(self.shared_bytes::<S>(problem.lattice().velocities()))
    }

    /// The marches at which the blocks fill the GPU about so many times over, without repeats.
    pub fn marches(
        &self,
        gpu: &Gpu,
        kernel: &Kernel,
        problem: &Problem,
        waves: &[usize],
    ) -> Result<Vec<usize>> {
        let [nx, ny, nz] = problem.geometry.size;
        let resident = kernel.blocks_per_multiprocessor(self.threads())? * gpu.properties().multiprocessors;
        let (at_once, across, longest) = match self.shape {
            Shape::Strips { lane_cells } => {
                let across = strips::cut(&problem.geometry, self.depth, lane_cells, nz)
                    .iter()
                    .map(Strip::length)
                    .sum::<usize>();
                (resident * STRIP_BLOCK / 32, across.div_ceil(nz), nz)
            }
            Shape::Tiles { tile, .. } => {
                (resident, nx.div_ceil(tile[0]) * ny.div_ceil(tile[1]), LONGEST_MARCH)
            }
        };
        let march =
            |waves: &usize| nz.div_ceil((waves * at_once / across).max(nz.div_ceil(longest))).max(self.depth);
        let mut marches: Vec<_> = waves.iter().map(march).collect();
        marches.dedup();
        Ok(marches)
    }
}

/// The arguments that every stepping kernel starts with: from, to, tables, constants and timeline.
pub type Arguments<'a> = [Arg<'a>; 5];

/// A kernel with its division of the grid.
pub struct Pass {
    /// What it was compiled for.
    pub variant: Variant,
    /// The layers or rows that a block or a warp marches through.
    pub march: usize,
    kernel: Kernel,
    strips: Buffer<Strip>,
    blocks: usize,
}

impl Pass {
    /// Divides a problem's grid for a kernel that was compiled from `variant` for it.
    pub fn new(gpu: &Gpu, problem: &Problem, variant: Variant, kernel: Kernel, march: usize) -> Result<Self> {
        let [nx, ny, nz] = problem.geometry.size;
        let (march, strips, blocks) = match variant.shape {
            Shape::Strips { lane_cells } => {
                let strips = strips::cut(&problem.geometry, variant.depth, lane_cells, march);
                (march, gpu.upload(&strips)?, strips.len().div_ceil(STRIP_BLOCK / 32))
            }
            Shape::Tiles { tile, .. } => {
                let march =
                    march.min(LONGEST_MARCH).min(problem.slabs.map_or(march, |slabs| slabs.thickest()));
                (march, gpu.zeroed(0)?, nx.div_ceil(tile[0]) * ny.div_ceil(tile[1]) * nz.div_ceil(march))
            }
        };
        if kernel.max_threads() < variant.threads() {
            return Err(Error::failure(format!("the GPU has too few registers for {variant:?}")));
        }
        Ok(Self { variant, march, kernel, strips, blocks })
    }

    /// Queues the pass over a slab of whole marches, in a grid of so many layers that streams in place.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch), but the sets may overlap where the slab does not read what it writes.
    pub unsafe fn launch_slab(
        &self,
        [from, to, tables, constants, timed]: Arguments<'_>,
        slab: Range<usize>,
        layers: usize,
    ) -> Result<()> {
        let tiles = self.blocks / layers.div_ceil(self.march);
        let [march, first] = [self.march, slab.start / self.march * tiles].map(|number| number as i32);
        let zone = Zone::Whole as i32;
        let arguments =
            [from, to, tables, constants, timed, Arg::value(&march), Arg::value(&zone), Arg::value(&first)];
        // SAFETY: the list follows the parameters of `tiles.cu`, and the blocks cover the slab once.
        unsafe {
            self.kernel.launch(
                [tiles * slab.len().div_ceil(self.march), 1, 1],
                self.variant.threads(),
                &arguments,
            )
        }
    }

    /// Queues a pass over a zone.
    ///
    /// # Safety
    /// The arguments must belong to the problem of the kernel, with two different sets of populations and
    /// a row of the timeline for each step.
    pub unsafe fn launch(
        &self,
        [from, to, tables, constants, timed]: Arguments<'_>,
        zone: Zone,
    ) -> Result<()> {
        let zone = zone as i32;
        let (grid, block, march, count) =
            ([self.blocks, 1, 1], self.variant.threads(), self.march as i32, self.strips.len() as i32);
        // SAFETY: the lists follow the kernels' parameters, and the blocks cover the grid once.
        unsafe {
            match self.variant.shape {
                Shape::Strips { .. } => self.kernel.launch(
                    grid,
                    block,
                    &[
                        from,
                        to,
                        tables,
                        constants,
                        timed,
                        Arg::of(&self.strips),
                        Arg::value(&count),
                        Arg::value(&zone),
                    ],
                ),
                Shape::Tiles { .. } => self.kernel.launch(
                    grid,
                    block,
                    &[
                        from,
                        to,
                        tables,
                        constants,
                        timed,
                        Arg::value(&march),
                        Arg::value(&zone),
                        Arg::value(&0),
                    ],
                ),
            }
        }
    }
}
