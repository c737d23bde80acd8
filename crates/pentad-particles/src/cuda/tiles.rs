//! The host's side of `tiles.cu`: when a gas suits tiles, their size, and their passes.

use super::world::{BLOCK, Four, World};
use crate::model::Model;
use crate::space::Space;
use bytemuck::Zeroable;
use pentad_core::gpu::{Arg, Buffer, CudaStruct, Gpu, Kernel, Module, Pointer};
use pentad_core::{Result, cuda_struct};

/// The particles of a tile, with its margin.
pub const TILE_CAPACITY: usize = 1024;

/// The steps of a pass.
const DEPTH: u64 = 5;

/// The fewest steps that pay for filling and emptying the tiles.
pub const FEWEST_STEPS: u64 = 2 * DEPTH;

/// The units of a search in a cutoff, and in a cell.
const UNITS: [f64; 2] = [254.0, 512.0];

/// The particles in a squared cutoff for which tiles are full enough and contacts rare enough.
const DENSITIES: std::ops::Range<f64> = 0.12..0.5;

/// For each attempt: the longest move along an axis in cutoffs, and the share of a tile's capacity that the mean
/// density fills. When both have failed, the list takes over.
const ATTEMPTS: [[f64; 2]; 2] = [[0.25, 0.86], [0.5, 0.6]];

cuda_struct! {
    struct Tiling {
        /// Two halves, each with [`TILE_CAPACITY`] places for each tile.
        particles: Pointer<Four<f64>>,
        ids: Pointer<u32>,
        /// The particles of each tile, for both halves, and then a flag for a full tile or too long a move.
        counts: Pointer<u32>,
        width: [f64; 2],
        per_width: [f64; 2],
        margin: f64,
        per_unit: f64,
        fastest: f64,
        tiles: [i32; 2],
        cells: [i32; 2],
    }
}

/// The kernels, after the declaration of their struct.
pub fn source() -> String {
    Tiling::declaration() + "#line 1 \"tiles.cu\"\n" + include_str!("tiles.cu")
}

/// Whether a single rank with so many particles should use tiles.
pub fn suit(model: &Model, space: &Space, count: usize) -> bool {
    model.sums_in_id_order
        && DENSITIES.contains(&(count as f64 / space.volume() * model.pairs.cutoff().powi(2)))
}

impl Tiling {
    /// The tiles of an attempt, without their arrays.
    fn new(model: &Model, space: &Space, count: usize, attempt: usize) -> Option<Self> {
        let (&[longest, fill], cutoff) = (ATTEMPTS.get(attempt)?, model.pairs.cutoff());
        // In each step a particle affects others up to a cutoff away, and moves as well.
        let margin = DEPTH as f64 * cutoff * (1.0 + longest) * 1.0001;
        let widest = (fill * TILE_CAPACITY as f64 * space.volume() / count as f64).sqrt() - 2.0 * margin;
        let tiles = [0, 1].map(|axis| (space.lengths[axis] / widest).ceil());
        let (width, per_unit) = ([0, 1].map(|axis| space.lengths[axis] / tiles[axis]), UNITS[0] / cutoff);
        // A tile passes particles only to those next to it, and there are not many more places than particles.
        let is_sound = (0..2).all(|axis| tiles[axis] == 1.0 || width[axis] > margin) && tiles[1] < 65_536.0;
        (is_sound && tiles[0] * tiles[1] <= 4.0 + count as f64 / 128.0).then(|| Self {
            width,
            per_width: width.map(f64::recip),
            margin,
            per_unit,
            fastest: longest * cutoff,
            tiles: tiles.map(|tiles| tiles as i32),
            cells: width.map(|width| ((width + 2.0 * margin) * per_unit / UNITS[1]) as i32 + 2),
            ..Self::zeroed()
        })
    }

    fn count(&self) -> usize {
        self.tiles[0] as usize * self.tiles[1] as usize
    }
}

/// The bytes that tiles take.
pub fn bytes(model: &Model, space: &Space, count: usize) -> usize {
    Tiling::new(model, space, count, 0)
        .filter(|_| suit(model, space, count))
        .map_or(0, |tiling| 2 * 36 * TILE_CAPACITY * tiling.count())
}

/// Tiles, and the kernels that work on them.
pub struct Tiles {
    pub attempt: usize,
    tiling: Tiling,
    fill: Kernel,
    step: Kernel,
    empty: Kernel,
    /// The particles and their ids.
    _arrays: (Buffer<Four<f64>>, Buffer<u32>),
    counts: Buffer<u32>,
}

impl Tiles {
    /// The tiles of an attempt, if there is one and the card has the shared memory for it.
    pub fn new(
        gpu: &Gpu,
        module: &Module,
        (model, space, count): (&Model, &Space, usize),
        attempt: usize,
    ) -> Result<Option<Self>> {
        let Some(mut tiling) = Tiling::new(model, space, count, attempt) else { return Ok(None) };
        let shared_bytes = 48 * TILE_CAPACITY + 48 + 4 * (tiling.cells[0] * tiling.cells[1]) as usize;
        let Ok(step) = module.kernel("step_tiles")?.with_shared_bytes(shared_bytes) else { return Ok(None) };
        let places = 2 * TILE_CAPACITY * tiling.count();
        let (particles, ids, counts) =
            (gpu.zeroed(places)?, gpu.zeroed(places)?, gpu.zeroed(2 * tiling.count() + 1)?);
        (tiling.particles, tiling.ids, tiling.counts) =
            (Pointer::to(&particles), Pointer::to(&ids), Pointer::to(&counts));
        let (fill, empty) = (module.kernel("fill_tiles")?, module.kernel("empty_tiles")?);
        Ok(Some(Self { attempt, tiling, fill, step, empty, _arrays: (particles, ids), counts }))
    }

    /// Takes steps. Gives `false`, and leaves the particles as they were, if a tile overflowed or a move was too long.
    ///
    /// # Safety
    ///
    /// The world is the one that the kernels and the tiles were made for, and its particles have been located.
    pub unsafe fn run(&mut self, world: &World, time_step: f64, steps: u64) -> Result<bool> {
        let tiling = Tiling { fastest: self.tiling.fastest / time_step, ..self.tiling };
        let (both, tiles) = (
            [Arg::value(world), Arg::value(&tiling)],
            [tiling.tiles[0] as usize, tiling.tiles[1] as usize, 1],
        );
        self.counts.clear()?;
        let mut side = 0_u32;
        // SAFETY: the caller vouches for the world, and `new` sized the tiles' arrays and shared memory.
        unsafe {
            self.fill.launch([(world.count as usize).div_ceil(BLOCK), 1, 1], BLOCK, &both)?;
            for depth in (0..steps).step_by(DEPTH as usize).map(|done| DEPTH.min(steps - done) as u32) {
                self.step.launch(
                    tiles,
                    BLOCK,
                    &[both[0], both[1], Arg::value(&side), Arg::value(&depth), Arg::value(&time_step)],
                )?;
                side ^= 1;
            }
            self.empty.launch(tiles, BLOCK, &[both[0], both[1], Arg::value(&side)])?;
        }
        let mut failure = [0];
        self.counts.read(2 * tiling.count(), &mut failure).map(|()| failure == [0])
    }
}
