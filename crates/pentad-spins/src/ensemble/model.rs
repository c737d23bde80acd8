//! All that the ensemble knows of a model: plain data, and the trait of its engine.

use super::Round;
use pentad_core::Result;
use pentad_core::array::{ArrayInfo, Sink};
use pentad_core::gpu::Buffer;
use pentad_core::random::Key;
use std::ops::RangeInclusive;

/// One rank's [part](super::LocalPart) of a batch. Slabs of the same systems call each method together, and agree.
pub trait ModelEngine: Send {
    /// Queues the first sweeps of a segment, adds their measurements to the sums, and returns how many they are.
    fn sweep(&mut self, segment: Segment) -> Result<u32>;

    /// The energy of each slot right after a sweep, for swaps between ranks.
    fn energies(&mut self) -> Result<Vec<Energy>>;

    /// Makes a [round of swaps](super::TemperingState::swap) right after a sweep, if this rank has all temperatures.
    fn swap(&mut self, round: Round) -> Result<()>;

    /// Makes any move of whole lattices that is due after the sweep with this number, and after its swaps.
    fn global_move(&mut self, sweep: u64) -> Result<()>;

    /// One measurement of each slot's present state in this field, which the sums leave out.
    fn measure(&mut self, field: f64) -> Result<Vec<Moments>>;

    /// In an anneal, keeps the present state of each slot whose energy is lower than ever.
    fn keep_lowest(&mut self) -> Result<()>;

    /// What may keep the systems at a temperature index of the whole batch from equilibrium.
    fn barriers(&self, temperature_index: usize, sweep: u64) -> Barriers;

    /// The bytes of one lattice in [`Array::Spins`].
    fn lattice_bytes(&self) -> usize;

    /// Copies bytes out of an array, once the work so far is done.
    fn read(&mut self, array: Array, offset: usize, bytes: &mut [u8]) -> Result<()>;

    /// Copies bytes into an array.
    fn write(&mut self, array: Array, offset: usize, bytes: &[u8]) -> Result<()>;

    /// Hands over this rank's part of some lattices, in the form that the [`Model`] declares. Each is given by its
    /// place in the sink's array and its index in the engine's.
    fn export(&mut self, form: Form, lattices: &[(usize, usize)], sink: &mut Sink<'_>) -> Result<()>;

    /// Replaces the lattice at each storage index with one in that form.
    fn import(&mut self, form: Form, fetch: &mut Fetch<'_>) -> Result<()>;

    /// On a lone rank, exports a whole array to a buffer on its GPU, or `imports` it from there, and waits.
    fn convert(&mut self, array: Array, bytes: &Buffer<u8>, imports: bool) -> Result<()>;

    /// A corner of the lattice at a storage index, with values from −1 to 1, and 0 on other ranks' sites.
    fn picture(&mut self, storage_index: usize, pixels: [usize; 2]) -> Result<Vec<f32>>;
}

/// Fills some bytes, from an offset in the lattice that is to go to a storage index.
pub type Fetch<'a> = dyn FnMut(usize, usize, &mut [u8]) -> Result<()> + 'a;

/// An array that every engine has. The ensemble does not look into lattices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Array {
    /// Lattices by storage index: the present ones, and in an anneal the lowest so far.
    Spins,
    LowestSpins,
    /// The bonds of each sample.
    Bonds,
    /// By slot: a `u32`, [`Moments`], [`SwapStatistics`](super::SwapStatistics), and the lowest H as `f64`.
    StorageIndices,
    Sums,
    SwapStatistics,
    LowestEnergies,
}

/// An array of lattices in the order of the sites.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// As users see it.
    Plain(Array),
    /// As checkpoints hold it.
    Packed(Array),
}

/// A model on one lattice.
#[derive(Clone, Debug)]
pub struct Model {
    /// The lattice's name, its sides with x first, and the neighbours of a site.
    pub label: String,
    pub sides: Vec<usize>,
    pub neighbours: f64,
    pub order: Order,
    pub is_ferromagnet: bool,
    /// The updates in a sweep, such as Wolff's clusters.
    pub updates: u32,
    pub swap_key: Key,
    /// The most slabs that a lattice can be cut into, and its 32-bit words, which stand for its cost.
    pub layers: usize,
    pub words: usize,
    /// One lattice as users see it, with the values that they may give, and as bytes in a checkpoint.
    pub spins: (ArrayInfo, RangeInclusive<f64>),
    pub packed: ArrayInfo,
    /// One sample's bonds, if they are stored.
    pub bonds: Option<ArrayInfo>,
}

impl Model {
    /// The number of spins.
    pub fn sites(&self) -> usize {
        self.sides.iter().product()
    }
}

/// The quantity whose moments and correlation length tell of a transition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The spin.
    Uniform,
    /// The spin, with its sign changed where x + y + z is odd.
    Staggered,
    /// The product with the spin of the next replica in the overlap group.
    Overlap,
}

/// What a model knows of states that a run may not leave or reach, though no series shows it.
pub struct Barriers {
    /// Up to this energy per spin, a system that never moves is in a ground state.
    pub ground_energy: f64,
    /// Whether the start's sign of m is meant to last.
    pub may_keep_sign: bool,
    /// The greatest ⟨|q|⟩ in equilibrium, if the boundary forces a wall.
    pub most_order: Option<f64>,
    pub is_glassy: bool,
    /// The sweeps, summed over replicas, that sample the reversed domains.
    pub sweeps_for_domains: f64,
}

/// The bonds' energy E and the magnetisation M of a system, each up to a constant, in H = E − hM.
pub type Energy = [f64; 2];

/// The places in [`Moments`]. q is the order parameter.
pub mod moment {
    /// The energy per spin, and next to it its square.
    pub const E: usize = 0;
    /// The magnetisation per spin.
    pub const M: usize = 2;
    /// |m|, and next to it m² and m⁴.
    pub const ABS_M: usize = 3;
    /// Flips per spin and sweep.
    pub const ACCEPT: usize = 6;
    /// |q|, and next to it q² and q⁴.
    pub const ABS_Q: usize = 7;
    /// |q(k)|² at the smallest wave number along x.
    pub const WAVE: usize = 10;
}

/// The number of quantities that are averaged.
pub const MOMENTS: usize = 11;

/// The sums of one system's measurements.
pub type Moments = [f64; MOMENTS];

/// A segment of a run: consecutive sweeps without a swap between them.
#[derive(Clone, Copy, Debug)]
pub struct Segment {
    /// The sweeps that the run has taken before.
    pub step: u64,
    /// The number by which the first sweep draws.
    pub first: u64,
    /// The number of sweeps.
    pub sweeps: u32,
    /// The first that is measured, counted from 0. It may lie beyond the segment.
    pub first_measured: u32,
    /// The sweeps from one measurement to the next.
    pub every: u32,
    /// Whether each sweep has temperatures and a field of its own.
    pub varying: bool,
}

impl Segment {
    /// The record of a sweep, if it is measured.
    #[inline(always)]
    pub fn record(&self, sweep: u32) -> Option<usize> {
        let since = sweep.checked_sub(self.first_measured)?;
        since.is_multiple_of(self.every).then_some((since / self.every) as usize)
    }

    /// The number of measurements.
    pub fn records(&self) -> usize {
        self.sweeps.saturating_sub(self.first_measured).div_ceil(self.every) as usize
    }

    /// The place of a sweep among the controls.
    #[inline(always)]
    pub fn control(&self, sweep: u32) -> usize {
        if self.varying { sweep as usize } else { 0 }
    }
}
