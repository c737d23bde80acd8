//! What a back end does for one lattice's batch of systems.
//!
//! A ladder is one replica of one sample at all temperatures, its rungs. A team is the replicas whose
//! overlaps are taken. Systems are numbered by slot: team, then rung, then member. Tempering moves no
//! spins; it changes the seat, the place in memory, that a slot uses.

use crate::layout::{Layout, Phase};
use crate::moments::{Ledger, Moments, Scales, Tally};
use crate::rule::Rule;
use crate::settings::Update;
use pentad_core::communicator::Communicator;
use pentad_core::gpu::Buffer;
use pentad_core::grid::{Region, Trade};
use pentad_core::random::{Key, Purpose};
use pentad_core::{Error, Result};
use std::ops::Range;

/// The bytes of the tallies that wait to be summed, unless one measurement needs more.
const RECORD_BYTES: usize = 1 << 22;

/// The signs of the bonds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coupling {
    /// All positive.
    Ferro,
    /// All negative.
    Antiferro,
    /// A stored bit for each, set where it is negative.
    Glass,
}

/// The quantity whose moments and correlation length tell of a transition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The spin.
    Uniform,
    /// The spin, with its sign changed where x + y + z is odd.
    Staggered,
    /// The product with the spin of the team's next member.
    Overlap,
}

/// All that fixes a batch's kernels and memory.
#[derive(Clone, Debug)]
pub struct Design {
    pub layout: Layout,
    pub rule: Rule,
    pub update: Update,
    /// The clusters in a sweep of Wolff's update.
    pub clusters: u32,
    pub coupling: Coupling,
    pub order: Order,
    /// Whether a measurement counts only the flips and the spins that point up.
    pub brief: bool,
    /// Whether lattices try to turn over as a whole, and a measurement takes in the reversed state.
    pub reverses: bool,
    /// Whether each system keeps the lowest state that it was measured in.
    pub anneals: bool,
    pub rungs: usize,
    pub replicas: usize,
    pub samples: usize,
    pub first_sample: u32,
    /// The numbers by which the first ladder and the first rung draw.
    pub first_identity: u32,
    pub first_rung: usize,
    /// The replicas in a team.
    pub team: usize,
    pub seed: u64,
}

impl Design {
    /// The number of systems.
    pub fn slots(&self) -> usize {
        self.ladders() * self.rungs
    }

    /// The number of replicas of all samples.
    pub fn ladders(&self) -> usize {
        self.samples * self.replicas
    }

    /// The slot of a ladder at a temperature.
    pub fn slot(&self, ladder: usize, rung: usize) -> usize {
        (ladder / self.team * self.rungs + rung) * self.team + ladder % self.team
    }

    /// The ladder and the rung of a slot.
    pub fn place(&self, slot: usize) -> (usize, usize) {
        (slot / self.team / self.rungs * self.team + slot % self.team, slot / self.team % self.rungs)
    }

    /// The number by which a ladder draws, whichever job runs its sample.
    pub fn identity(&self, ladder: usize) -> u32 {
        self.first_identity + ladder as u32
    }

    /// The generator's key for a purpose on this lattice.
    pub fn key(&self, purpose: Purpose) -> Key {
        let side = |axis| self.layout.sides.get(axis).map_or(0, |&side: &usize| side as u32);
        Key::new(self.seed, purpose, [side(0), side(1), side(2)])
    }

    /// The constants of the moments.
    pub fn scales(&self) -> Scales {
        Scales::new(self.layout.sites(), self.rule.dimensions)
    }

    /// The words of one sample's bonds: a lattice's worth for each axis, of the bonds to the next site.
    pub fn bond_words(&self) -> usize {
        if self.coupling == Coupling::Glass { self.rule.dimensions * self.layout.words() } else { 0 }
    }

    /// The bytes of the spins as a box, with a row for each seat.
    pub fn seats(&self) -> Region {
        Region::whole([4 * self.layout.words(), self.slots(), 1])
    }

    /// Whether the update flips clusters.
    pub fn is_cluster(&self) -> bool {
        matches!(self.update, Update::SwendsenWang | Update::Wolff)
    }

    /// The most measurements in one stretch.
    pub fn records(&self) -> usize {
        (RECORD_BYTES / size_of::<Tally>() / self.slots()).clamp(1, 1024)
    }
}

/// Consecutive sweeps without a swap.
#[derive(Clone, Copy, Debug)]
pub struct Stretch {
    /// The number by which the first sweep draws.
    pub first: u64,
    /// The number of sweeps.
    pub sweeps: u32,
    /// The first that is measured, counted from 0. It may lie beyond the stretch.
    pub first_measured: u32,
    /// The sweeps from one measurement to the next.
    pub every: u32,
    /// Whether each sweep has tables and a field of its own.
    pub varying: bool,
}

impl Stretch {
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

/// A round of swaps, or of reversals.
#[derive(Clone, Copy, Debug)]
pub struct Swaps {
    /// The number of the sweep that it follows.
    pub sweep: u64,
    /// The record that holds the systems' present counts.
    pub record: usize,
    /// Whether the ledger counts it.
    pub counted: bool,
}

/// An array of an engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Store {
    /// The words of each seat.
    Spins,
    /// The words of each sample.
    Bonds,
    /// The seat of each slot.
    Seats,
    /// A [`Tally`] for each record and slot.
    Tallies,
    /// The [`Moments`] of each slot, summed over its measurements.
    Sums,
    /// A [`Ledger`] for each slot.
    Ledgers,
    /// A table of thresholds for each sweep's controls and each rung.
    Tables,
    /// The field of each sweep's controls, as `f64`.
    Fields,
    /// 1/T of each rung, as `f64`.
    Betas,
    /// In an anneal, the words of each slot's lowest state.
    LowestSpins,
    /// And its H, as `f64`.
    LowestEnergies,
}

impl Store {
    /// Every array, in the order of its number.
    pub const ALL: [Self; 11] = [
        Self::Spins,
        Self::Bonds,
        Self::Seats,
        Self::Tallies,
        Self::Sums,
        Self::Ledgers,
        Self::Tables,
        Self::Fields,
        Self::Betas,
        Self::LowestSpins,
        Self::LowestEnergies,
    ];

    /// The size of the array.
    pub fn bytes(self, design: &Design) -> usize {
        let slots = design.slots();
        match self {
            Self::Spins => 4 * slots * design.layout.words(),
            Self::Bonds => 4 * design.samples * design.bond_words(),
            Self::Seats => 4 * slots,
            Self::Tallies => design.records() * slots * size_of::<Tally>(),
            Self::Sums => slots * size_of::<Moments>(),
            Self::Ledgers => slots * size_of::<Ledger>(),
            Self::Tables => 4 * controls(design) * design.rungs * design.rule.table_words(),
            Self::Fields => 8 * controls(design),
            Self::Betas => 8 * design.rungs,
            Self::LowestSpins => usize::from(design.anneals) * Self::Spins.bytes(design),
            Self::LowestEnergies => usize::from(design.anneals) * 8 * slots,
        }
    }
}

/// The most sweeps of a stretch whose controls vary.
pub fn controls(design: &Design) -> usize {
    (512 / design.rungs).max(1)
}

/// A batch of systems on a device. Its arrays start as zeros.
pub trait Engine: Send {
    /// Whether the arrays lie on a GPU, so that few large reads are better than many small ones.
    fn is_remote(&self) -> bool;

    /// Copies bytes out of an array, once the work so far is done.
    fn read(&mut self, store: Store, offset: usize, bytes: &mut [u8]) -> Result<()>;

    /// Copies bytes into an array.
    fn write(&mut self, store: Store, offset: usize, bytes: &[u8]) -> Result<()>;

    /// Gives other ranks some parts of the [seats](Design::seats). They have left when [`receive`](Self::receive) returns.
    fn send(&mut self, ranks: &Communicator, parts: &[Trade]) -> Result<()>;

    /// Replaces some parts with those that other ranks send.
    fn receive(&mut self, ranks: &Communicator, parts: &[Trade]) -> Result<()>;

    /// On a lone rank with a GPU, spreads the spins or the bonds over a buffer there, a byte to a site, or
    /// `packs` them from it. It waits for either.
    fn convert(&mut self, _store: Store, _bytes: &Buffer<u8>, _packs: bool) -> Result<()> {
        Err(Error::failure("the spins are not on a GPU"))
    }

    /// Zeroes the tallies of at least the first so many records.
    fn clear(&mut self, records: usize) -> Result<()>;

    /// Takes the sweeps of whole lattices, and adds the counts of the measured ones to their records.
    fn sweep(&mut self, stretch: &Stretch) -> Result<()>;

    /// Takes some of the rank's own rows through one phase of one sweep, and adds their flips to its record.
    fn phase(&mut self, stretch: &Stretch, sweep: u32, phase: Phase, rows: Range<usize>) -> Result<()>;

    /// Adds the counts of the present state to a record.
    fn tally(&mut self, record: usize) -> Result<()>;

    /// Adds the stretch's records to the sums.
    fn accumulate(&mut self, stretch: &Stretch) -> Result<()>;

    /// Tries to swap the even pairs of neighbouring rungs, and then the odd ones.
    fn swap(&mut self, swaps: Swaps) -> Result<()>;

    /// Tries to turn each lattice over as a whole.
    fn reverse(&mut self, round: Swaps) -> Result<()>;

    /// Keeps the present state of each slot whose energy, by this record, is lower than ever.
    fn keep_lowest(&mut self, record: usize) -> Result<()>;

    /// Waits for the work so far.
    fn finish(&mut self) -> Result<()>;
}

impl dyn Engine {
    /// `count` elements of an array, from element `first` on.
    pub fn fetch<T: bytemuck::Pod>(&mut self, store: Store, first: usize, count: usize) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); count];
        self.read(store, first * size_of::<T>(), bytemuck::cast_slice_mut(&mut values))?;
        Ok(values)
    }

    /// Overwrites the elements of an array from `first` on.
    pub fn put<T: bytemuck::Pod>(&mut self, store: Store, first: usize, values: &[T]) -> Result<()> {
        self.write(store, first * size_of::<T>(), bytemuck::cast_slice(values))
    }
}
