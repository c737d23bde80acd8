//! Replicas, disorder samples, parallel tempering, ranks, statistics and checkpoints, for any [`ModelEngine`].
//!
//! A system is one replica at one temperature, and a batch is all systems of one lattice. An overlap group is the
//! replicas of a sample between which overlaps are measured. Systems are numbered by slot: by overlap group, then
//! by temperature, then by member of the group. A swap of parallel tempering copies no spins: it exchanges two
//! slots' storage indices, which say where in memory their lattices lie.

mod analysis;
mod arrays;
mod batch;
pub mod controls;
mod crossings;
mod decomposition;
mod disorder;
mod equilibration;
mod equilibrium;
pub mod history;
mod model;
mod notices;
mod observables;
mod point;
mod reasons;
mod report;
mod results;
mod solver;
mod tempering;

pub use batch::{Batch, Clock};
pub use decomposition::{LocalPart, SLABS, TEMPERATURES};
pub use model::*;
pub use reasons::{Obstacle, Reason, Remark};
pub use solver::SpinsSolver;
pub use tempering::{SwapStatistics, TemperingState, accepts, uniform};

use controls::Controls;
use pentad_core::solver::Tuning;

/// The sweeps that the random counters can tell apart.
pub const MOST_SWEEPS: u64 = 1 << 40;

/// The checked settings that every model has.
#[derive(Debug)]
pub struct Ensemble {
    /// The model on each lattice, and the systems of each.
    pub models: Vec<Model>,
    pub systems: Systems,
    pub quantities: Quantities,
    pub controls: Controls,
    /// The lengths of the settings, in sweeps.
    pub burn_in: u64,
    pub measure_every: u64,
    pub tempering_every: Option<u64>,
    /// Whether the settings give the burn-in.
    pub has_burn_in: bool,
    /// Whether each sample draws its bonds from the seed.
    pub draws_disorder: bool,
    pub tuning: Tuning,
}

impl Ensemble {
    /// The measurements of each system after so many sweeps.
    pub fn measurements(&self, sweeps: u64) -> u64 {
        sweeps.saturating_sub(self.burn_in) / self.measure_every
    }

    /// At most so many temperature indices, spread evenly from the first to the last.
    fn some_temperatures(&self, most: usize) -> impl Iterator<Item = usize> + use<> {
        let all = self.systems.temperature_count;
        let count = all.min(most);
        (0..count).map(move |index| index * (all - 1) / (count - 1).max(1))
    }

    /// The observables of the series.
    fn series(&self) -> impl Iterator<Item = Observable> {
        self.quantities.series.iter().map(|places| self.quantities.observables[places.observable])
    }

    /// The series' name for a quantity. It holds the lattice and the temperature's number, if there are several.
    fn column(&self, name: &str, model: Option<&Model>, temperature_index: usize) -> String {
        let lattice = model.filter(|_| self.models.len() > 1).map(|model| format!("_{}", model.label));
        let index = (self.controls.temperature_count() > 1).then(|| format!("_{temperature_index}"));
        format!("{name}{}{}", lattice.unwrap_or_default(), index.unwrap_or_default())
    }
}

/// The systems of a batch, or of one rank's part of it. A `replica` index runs over the replicas of all samples.
#[derive(Clone, Copy, Debug)]
pub struct Systems {
    pub temperature_count: usize,
    /// The number of replicas of one sample, and of one overlap group.
    pub replicas: usize,
    pub overlap_group_size: usize,
    pub samples: usize,
    pub first_sample: u32,
    /// The id of the first replica and the index of the first temperature, as they enter the random counters.
    pub first_replica_id: u32,
    pub temperature_offset: usize,
    pub seed: u64,
    /// Whether each system keeps the lowest state that it was measured in.
    pub anneals: bool,
}

impl Systems {
    /// The number of systems.
    pub fn slots(&self) -> usize {
        self.total_replicas() * self.temperature_count
    }

    /// The number of replicas of all samples.
    pub fn total_replicas(&self) -> usize {
        self.samples * self.replicas
    }

    /// The slot of a replica at a temperature.
    pub fn slot(&self, replica: usize, temperature_index: usize) -> usize {
        let size = self.overlap_group_size;
        (replica / size * self.temperature_count + temperature_index) * size + replica % size
    }

    /// The replica and the temperature index of a slot.
    pub fn replica_and_temperature(&self, slot: usize) -> (usize, usize) {
        let size = self.overlap_group_size;
        (slot / size / self.temperature_count * size + slot % size, slot / size % self.temperature_count)
    }

    /// The id of a replica in the random counters. It is the same whichever job runs its sample.
    pub fn replica_id(&self, replica: usize) -> u32 {
        self.first_replica_id + replica as u32
    }
}

/// The last three words of the counters of one system in one sweep. The call is added to the first.
#[inline(always)]
pub fn address(sweep: u64, temperature_index: usize, replica_id: u32) -> [u32; 3] {
    [(temperature_index as u32) << 16 | ((sweep >> 32) as u32) << 8, sweep as u32, replica_id]
}
