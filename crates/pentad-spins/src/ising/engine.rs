//! What a device does for one lattice's batch of Ising systems.

use super::layout::{Layout, Phase};
use super::moments::{Moments, Order, Scales, Tally};
use super::rule::Rule;
use crate::ensemble::controls::Controls;
use crate::ensemble::{LocalPart, Model, Round, Segment, SwapStatistics, Systems};
use crate::settings::Update;
use pentad_core::array::{ArrayInfo, ElementType};
use pentad_core::device_array::DeviceArray;
use pentad_core::gpu::Buffer;
use pentad_core::grid::Region;
use pentad_core::random::{Key, Purpose};
use pentad_core::{Error, Result};
use std::ops::{Deref, Range};

/// The bytes of the tallies that wait to be summed, unless one measurement needs more.
const RECORD_BYTES: usize = 1 << 22;

/// On a side up to this, the closed cycles of Metropolis in a fixed order have a weight that shows.
const SHORT_SIDE: usize = 4;

/// Below this temperature, most flips in a glass cost nothing.
const COLD_GLASS: f64 = 0.8;

/// Where a glass's bonds come from.
#[derive(Clone, Debug)]
pub enum Disorder {
    /// From the seed, negative with this probability.
    Drawn(f64),
    /// From a file: the words of the whole lattice for each axis.
    Given(Vec<u32>),
}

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

/// All that fixes a batch's kernels and memory.
#[derive(Clone, Debug)]
pub struct Design {
    pub systems: Systems,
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
}

impl Deref for Design {
    type Target = Systems;

    #[inline(always)]
    fn deref(&self) -> &Systems {
        &self.systems
    }
}

impl Design {
    /// What the ensemble needs to know of it.
    pub fn model(&self) -> Model {
        let Self { layout, rule, .. } = self;
        let array = |name: &str, shape| ArrayInfo { name: name.into(), shape, element: ElementType::U8 };
        let sites = Vec::from_iter(layout.sides.iter().rev().copied());
        let bonds = array("negative_bonds", [&[rule.dimensions], &sites[..]].concat());
        Model {
            label: layout.label(),
            sides: layout.sides.clone(),
            swap_key: self.key(Purpose::SpinSwap),
            layers: if self.is_cluster() { 1 } else { layout.layers.len() },
            words: layout.words(),
            spins: (array("spins", sites), 0.0..=1.0),
            packed: array("packed", vec![layout.lines(), layout.sides[0].div_ceil(8)]),
            bonds: (self.coupling == Coupling::Glass).then_some(bonds),
        }
    }

    /// A rank's part as a batch of its own. That of an idle rank has no layers.
    pub fn part(&self, local: &LocalPart) -> Self {
        let [slab, slabs] = local.slab().unwrap_or([0, self.layout.layers.len() + 1]);
        Self { systems: local.systems, layout: self.layout.part(slab, slabs), ..self.clone() }
    }

    /// The update that a lattice uses at one of the temperatures.
    ///
    /// Metropolis decorrelates about twice as fast as the heat bath. But it is certain to make a flip that costs
    /// nothing, or nothing beside T, so in a fixed order it runs in cycles where most flips are such.
    pub fn update_at(&self, controls: &Controls, temperature_index: usize) -> Update {
        if self.update != Update::Auto {
            return self.update;
        }
        let (sides, temperature) = (&self.layout.sides, controls.temperature(temperature_index, 1));
        let has_free_flips = match self.coupling {
            Coupling::Ferro => false,
            Coupling::Antiferro => controls.has_field() || sides.iter().any(|side| side % 2 == 1),
            Coupling::Glass => temperature < COLD_GLASS,
        };
        let is_hot = temperature > 2.0 * sides.len() as f64;
        let is_thermal = !controls.vary() && temperature > 0.0;
        if sides.iter().any(|&side| side <= SHORT_SIDE) || is_thermal && (is_hot || has_free_flips) {
            Update::HeatBath
        } else {
            Update::Metropolis
        }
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

    /// The bytes of the spins as a box, with a row for each stored lattice.
    pub fn spin_region(&self) -> Region {
        Region::whole([4 * self.layout.words(), self.slots(), 1])
    }

    /// Whether the update flips clusters.
    pub fn is_cluster(&self) -> bool {
        matches!(self.update, Update::SwendsenWang | Update::Wolff)
    }

    /// The most measurements in one segment.
    pub fn records(&self) -> usize {
        (RECORD_BYTES / size_of::<Tally>() / self.slots()).clamp(1, 1024)
    }
}

/// An array of an engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Store {
    /// The words of each lattice, by storage index.
    Spins,
    /// The words of each sample.
    Bonds,
    /// For each slot, the index of its lattice in [`Spins`](Self::Spins).
    StorageIndices,
    /// A [`Tally`] for each record and slot.
    Tallies,
    /// The [`Moments`] of each slot, summed over its measurements.
    Sums,
    /// The [`SwapStatistics`] of each slot.
    SwapStatistics,
    /// A table of thresholds for each sweep's controls and each temperature.
    Tables,
    /// The field of each sweep's controls, as `f64`.
    Fields,
    /// 1/T for each temperature, as `f64`.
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
        Self::StorageIndices,
        Self::Tallies,
        Self::Sums,
        Self::SwapStatistics,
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
            Self::StorageIndices => 4 * slots,
            Self::Tallies => design.records() * slots * size_of::<Tally>(),
            Self::Sums => slots * size_of::<Moments>(),
            Self::SwapStatistics => slots * size_of::<SwapStatistics>(),
            Self::Tables => 4 * controls(design) * design.temperature_count * design.rule.table_words(),
            Self::Fields => 8 * controls(design),
            Self::Betas => 8 * design.temperature_count,
            Self::LowestSpins => usize::from(design.anneals) * Self::Spins.bytes(design),
            Self::LowestEnergies => usize::from(design.anneals) * 8 * slots,
        }
    }
}

/// The most sweeps of a segment whose controls vary.
pub fn controls(design: &Design) -> usize {
    (512 / design.temperature_count).max(1)
}

/// A batch of systems on a device. Its arrays start as zeros.
pub trait Engine: Send {
    /// Whether the arrays lie on a GPU, so that few large reads are better than many small ones.
    fn is_remote(&self) -> bool;

    /// Copies bytes out of an array, once the work so far is done.
    fn read(&mut self, store: Store, offset: usize, bytes: &mut [u8]) -> Result<()>;

    /// Copies bytes into an array.
    fn write(&mut self, store: Store, offset: usize, bytes: &[u8]) -> Result<()>;

    /// Copies a part of the [spins](Design::spin_region) into a message.
    fn pack(&mut self, part: Region, message: &mut DeviceArray<u8>) -> Result<()>;

    /// Replaces a part of them with a message.
    fn unpack(&mut self, part: Region, message: &DeviceArray<u8>) -> Result<()>;

    /// On a lone rank with a GPU, spreads the spins or the bonds over a buffer there, a byte to a site, or
    /// `packs` them from it. It waits for either.
    fn convert(&mut self, _store: Store, _bytes: &Buffer<u8>, _packs: bool) -> Result<()> {
        Err(Error::failure("the spins are not on a GPU"))
    }

    /// Zeroes the tallies of at least the first so many records.
    fn clear(&mut self, records: usize) -> Result<()>;

    /// Takes the sweeps of whole lattices, and adds the counts of the measured ones to their records.
    fn sweep(&mut self, segment: &Segment) -> Result<()>;

    /// Takes some of the rank's own rows through one phase of one sweep, and adds their flips to its record.
    fn phase(&mut self, segment: &Segment, sweep: u32, phase: Phase, rows: Range<usize>) -> Result<()>;

    /// Adds the counts of the present state to a record.
    fn tally(&mut self, record: usize) -> Result<()>;

    /// Adds the segment's records to the sums.
    fn accumulate(&mut self, segment: &Segment) -> Result<()>;

    /// Tries to swap the even pairs of neighbouring temperatures, and then the odd ones, by a record's counts.
    fn swap(&mut self, round: Round, record: usize) -> Result<()>;

    /// Tries to turn each lattice over as a whole after this sweep, by the first record.
    fn reverse(&mut self, sweep: u64) -> Result<()>;

    /// Keeps the present state of each slot whose energy, by the first record, is lower than ever.
    fn keep_lowest(&mut self) -> Result<()>;
}

impl dyn Engine + '_ {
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
