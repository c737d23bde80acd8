//! The structs that kernels take, as `world.cuh` declares them.

use crate::engine::{Model, StepParameters};
use crate::space::{Grid, Space, axes};
use bytemuck::{Pod, Zeroable};
use pentad_core::random::Key;

/// The threads of a block.
pub const BLOCK: usize = 256;

/// The slots that a block scans.
pub const SCAN_CHUNK: usize = 4096;

/// The bit of [`Progress::overflow`] for matter that bricks of this kind cannot hold.
pub const TOO_DENSE: u32 = 2;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Progress {
    pub now: u32,
    pub target: u32,
    pub last: i32,
    pub stale: u32,
    pub sides: [u32; 2],
    pub overflow: u32,
    pub fault: u32,
    pub bricks: u32,
    pub warps: u32,
    pub rows_needed: u32,
    pub class_rows_needed: u32,
    pub builds: u32,
    pub ramp: u32,
    unused: [u32; 2],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Control {
    pub progress: Progress,
    step: u64,
    counter: u64,
    time_step: f64,
    pub scale: f64,
    wide: [f64; 20],
    narrow: [f32; 20],
    noise: [f64; StepParameters::LONGEST_RAMP],
}

impl Control {
    /// Sets the numbers of the steps to come.
    pub fn set_parameters(&mut self, parameters: &StepParameters<'_>, model: &Model, space: &Space) {
        let unit = if model.single { space.unit } else { [1.0; 3] };
        let ([mx, my, mz], [sx, sy, sz]) = (
            axes(|axis| unit[axis] * parameters.scale),
            axes(|axis| parameters.time_step / parameters.scale / unit[axis]),
        );
        let StepParameters { pending_kick, rescale, shift, opening, closing, damping, .. } = *parameters;
        self.wide[..12].copy_from_slice(&[
            mx,
            my,
            mz,
            sx,
            sy,
            sz,
            pending_kick,
            rescale[0],
            opening,
            closing,
            damping,
            model.longest_move.powi(2),
        ]);
        self.wide[12..18].copy_from_slice([rescale, shift].as_flattened());
        self.narrow = self.wide.map(|number| number as f32);
        (self.step, self.counter, self.time_step, self.scale) =
            (parameters.step, parameters.counter, parameters.time_step, parameters.scale);
        self.noise[..parameters.noise.len()].copy_from_slice(parameters.noise);
        self.progress.ramp = parameters.noise.len() as u32;
    }

    /// The state before the first sort.
    pub fn unsorted() -> Self {
        Self {
            progress: Progress { last: i32::MAX, stale: 1, ..Progress::zeroed() },
            scale: 1.0,
            ..Self::zeroed()
        }
    }
}

/// The arrays of a [`World`], in its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Array {
    Control,
    Sites,
    Motions,
    Labels,
    UnwrappedPaths,
    Masses,
    SortedIndex,
    BondedTermStarts,
    BondedTerms,
    IdTable,
    Slots,
    Order,
    Populations,
    Starts,
    Chunks,
    MassesAndIds,
    Bonds,
    Angles,
    Exclusions,
    List,
    Contents,
    Tables,
}

pub const ARRAYS: usize = Array::Tables as usize + 1;

/// The room that a neighbour list has.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct ListCapacity {
    /// Rows for each warp.
    pub rows: u32,
    /// Neighbours of one class, while a brick's list is built.
    pub class_rows: u32,
    pub bricks: u32,
    pub warps: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct World {
    pub addresses: [u64; ARRAYS],
    pub grid: Grid,
    /// The lengths, the period and its inverse, the unit and its inverse, and the origin.
    geometry: [[f64; 3]; 6],
    narrow_unit: [f32; 3],
    half_skin: f32,
    bits: [i32; 3],
    images: [i32; 3],
    pub count: u32,
    pub owned: u32,
    /// The particles that the arrays have room for.
    pub capacity: u32,
    /// The elements of the sorted arrays that are in use. Between a migration and its sort, some may be dead.
    pub entries: u32,
    pub list_capacity: ListCapacity,
    pub halo_bins: u32,
    pub longest_brick: u32,
    key: Key,
}

impl World {
    /// A world without arrays or particles.
    pub fn new(model: &Model, space: &Space, grid: Grid) -> Self {
        let Space { lengths, period, unit, bits, images, .. } = *space;
        Self {
            grid,
            geometry: [lengths, period, period.map(f64::recip), unit, unit.map(f64::recip), model.origin],
            narrow_unit: unit.map(|unit| unit as f32),
            half_skin: space.half_skin as f32,
            bits,
            images,
            key: model.langevin_key.unwrap_or(Key::zeroed()),
            ..Self::zeroed()
        }
    }

    /// Notes that the first so many local indices have been given particles.
    pub fn set_counts(&mut self, count: usize, owned: usize) {
        (self.count, self.owned, self.entries) = (count as u32, owned as u32, self.entries.max(count as u32));
    }
}
