//! All that the ensemble knows of a model: plain data, and the traits of its engine and its analysis.

use super::reasons::{Obstacle, Reason, Remark};
use pentad_core::array::{ArrayInfo, Sink};
use pentad_core::gpu::Buffer;
use pentad_core::random::Key;
use pentad_core::statistics::Estimate;
use pentad_core::{Error, Result};
use std::ops::RangeInclusive;

/// One rank's [part](super::LocalPart) of a batch. Slabs of the same systems call each method together, and agree.
pub trait ModelEngine: ModelAnalysis + Send {
    /// Queues the first sweeps of a segment, adds their measurements to the sums, and returns how many they are.
    fn sweep(&mut self, segment: Segment) -> Result<u32>;

    /// The energy of each slot right after a sweep, for swaps between ranks.
    fn energies(&mut self) -> Result<Vec<Energy>>;

    /// Makes a [round of swaps](super::TemperingState::swap) right after a sweep, if this rank has all temperatures.
    fn swap(&mut self, round: Round) -> Result<()>;

    /// Makes any move of whole lattices that is due after the sweep with this number, and after its swaps.
    fn global_move(&mut self, _sweep: u64) -> Result<()> {
        Ok(())
    }

    /// The moments of each slot's present state in this field, slot after slot. The sums leave them out.
    fn measure(&mut self, field: f64) -> Result<Vec<f64>>;

    /// In an anneal, keeps the present state of each slot whose energy is lower than ever.
    fn keep_lowest(&mut self) -> Result<()>;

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
    fn convert(&mut self, _array: Array, _bytes: &Buffer<u8>, _imports: bool) -> Result<()> {
        Err(Error::failure("the spins are not on a GPU"))
    }

    /// A corner of the lattice at a storage index, with values from −1 to 1, and 0 on other ranks' sites.
    fn picture(&mut self, storage_index: usize, pixels: [usize; 2]) -> Result<Vec<f32>>;
}

/// How a model's [observables](Quantities) follow from the means of its moments on a whole lattice, and what it knows
/// of states that a run may not leave or reach. A `temperature` is NaN if there is no equilibrium.
pub trait ModelAnalysis {
    /// The thermal variances of one sample: those of the energy and of |q|, and then any that the observables need.
    fn variances(&self, means: &[f64], temperature: f64) -> Vec<f64>;

    /// The observables. With several samples, the means and the variances are both averaged over those.
    fn observables(&self, means: &[f64], variances: &[f64], temperature: f64) -> Vec<f64>;

    /// The means if one of `count` measurements had one more of the smallest excitations. Continuous spins have none.
    fn excited(&self, means: &[f64], _count: f64) -> Vec<f64> {
        means.to_vec()
    }

    /// Whether these variances come from so few excitations that those could be counted.
    fn are_excitations_rare(&self, _variances: &[f64]) -> bool {
        false
    }

    /// Up to this energy per spin, a system at a temperature index that never moves is in a ground state.
    fn ground_energy(&self, temperature_index: usize) -> f64;

    /// For each observable, what has kept it from equilibrium, though no series shows it. The list may end early.
    fn obstacles(&self, _evidence: &Evidence<'_>) -> Vec<Option<&'static Obstacle>> {
        Vec::new()
    }

    /// Changes the results at a fixed temperature if a symmetry has stayed broken, by the sums of all its systems.
    fn amend(
        &self,
        _total: &[f64],
        _estimates: &mut [Estimate],
        _reasons: &mut [Option<Reason>],
    ) -> Option<Remark> {
        None
    }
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
    /// By slot: a `u32`, an `f64` for each moment, [`SwapStatistics`](super::SwapStatistics), and the lowest H as `f64`.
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
    /// The lattice's name, and its sides with x first.
    pub label: String,
    pub sides: Vec<usize>,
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

/// What a model measures, and the part that each quantity has in the statistics and in the report.
///
/// A measurement gives moments, which are summed. Observables are functions of their means. The lists of numbers
/// hold places among the observables.
#[derive(Clone, Debug)]
pub struct Quantities {
    /// The number of moments, and the place among them of the accepted updates.
    pub moments: usize,
    pub acceptance: usize,
    pub observables: Vec<Observable>,
    /// The quantities that tell whether a run has equilibrated: H per spin, the modulus |q| of the order
    /// parameter, and what a field couples to.
    pub energy: Places,
    pub order: Places,
    pub magnetisation: Option<Places>,
    /// The response functions, such as the specific heat, which are thermal variances.
    pub responses: Vec<usize>,
    /// The Binder ratio, with its limit in the ordered phase.
    pub binder: Option<(usize, f64)>,
    /// The correlation length, which the model gives squared since noise can make that negative. Its moment is
    /// |q(k)|² at the smallest wave number.
    pub length: Option<Places>,
    /// All that the model may find in the way of equilibrium, in the order of the warnings.
    pub obstacles: &'static [Obstacle],
    /// The columns of the series, of the headlines, and of the report's table.
    pub series: Vec<Places>,
    pub headlines: Vec<usize>,
    pub tabulated: Vec<usize>,
}

/// A column of the results.
#[derive(Clone, Copy, Debug)]
pub struct Observable {
    pub name: &'static str,
    pub title: &'static str,
    pub basis: Basis,
}

/// The quantity that an observable is made of. It is in doubt whenever that is, or the energy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    Energy,
    Magnetisation,
    Order,
}

/// The places of an observable, and of the moment that it is made of.
#[derive(Clone, Copy, Debug)]
pub struct Places {
    pub observable: usize,
    pub moment: usize,
}

/// What a run has found at a fixed temperature, after its transient.
pub struct Evidence<'a> {
    /// The index in the whole batch, and the last sweep.
    pub temperature_index: usize,
    pub sweep: u64,
    pub estimates: &'a [Estimate],
    /// A replica's sum of a moment, over so many measurements.
    pub sum: &'a dyn Fn(usize, usize) -> f64,
    pub measurements: u64,
}

/// The bonds' energy E and the magnetisation M of a system, each up to a constant, in H = E − hM.
pub type Energy = [f64; 2];

/// A round of swaps.
#[derive(Clone, Copy, Debug)]
pub struct Round {
    /// The number of the sweep that it follows.
    pub sweep: u64,
    /// Whether it counts in the swap statistics.
    pub counted: bool,
}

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
