//! The decomposition of a batch over the ranks: by samples or replicas, by temperatures, and into slabs.
//!
//! Overlap groups need no communication. Ranks with different temperatures exchange lattices when a swap is
//! accepted, and slabs exchange halo layers in every sweep, so the splits are preferred in that order.

use super::{Ensemble, Model, Systems};
use pentad_core::decomposition::Decomposition;
use pentad_core::grid::share;
use pentad_core::{Error, Result};
use std::ops::Range;

/// A message's delay, as the words that could have been updated in it.
const LATENCY: f64 = 2e3;

/// The first two axes of the grid of ranks. The third is the replicas, and any ranks beyond the grid are idle.
pub const SLABS: usize = 0;
pub const TEMPERATURES: usize = 1;

/// The part of a batch that one rank owns.
pub struct LocalPart {
    /// Its systems as a batch of their own.
    pub systems: Systems,
    /// The replicas of the whole batch that it owns.
    pub replica_range: Range<usize>,
    grid: Decomposition<3>,
    /// Its number, unless it is idle.
    rank: Option<usize>,
}

impl Ensemble {
    /// The most parts by samples or replicas, by temperatures and by slabs, which is the order of `tuning.split`.
    fn most(&self, model: &Model) -> [usize; 3] {
        let Systems { samples, replicas, overlap_group_size, temperature_count, .. } = self.systems;
        [if samples > 1 { samples } else { replicas / overlap_group_size }, temperature_count, model.layers]
    }

    /// The decomposition that the case asks for, or else the one that should be fastest.
    pub fn decompose(&self, model: &Model, ranks: usize) -> Result<Decomposition<3>> {
        let (most, grid) = (self.most(model), |[a, b, slabs]: [usize; 3]| Decomposition([slabs, b, a]));
        if let Some(&[replica_parts, temperature_parts, slabs]) = self.tuning.parts(3, ranks)? {
            // Beside a large lattice, a small one may leave slabs empty.
            let most = [most[0], most[1], self.models.iter().map(|model| model.layers).max().unwrap_or(1)];
            if replica_parts > most[0] || temperature_parts > most[1] || slabs > most[2] {
                let error = Error::input(format!("the case has no more than {most:?} parts to share"));
                return Err(error.at("tuning.split").with_remedy("lower it, or leave it out"));
            }
            return Ok(grid([replica_parts, temperature_parts, slabs]));
        }
        let cost = |parts: &[usize; 3]| {
            let [units, temperatures, layers] = [0, 1, 2].map(|axis| most[axis].div_ceil(parts[axis]) as f64);
            let systems = units * temperatures * (self.systems.total_replicas() / most[0]) as f64;
            let layer = (model.words / model.layers) as f64;
            let slabs = f64::from(parts[2] > 1) * (systems * layer * (2.0 + 0.05 * layers) + 4.0 * LATENCY);
            let round = systems / temperatures * layer * layers + 4.0 * LATENCY;
            let swaps = self.tempering_every.filter(|_| parts[1] > 1).map(|every| round / every as f64);
            systems * layer * layers + slabs + swaps.unwrap_or(0.0)
        };
        let pairs =
            (1..=most[0].min(ranks)).rev().flat_map(|a| (1..=most[1].min(ranks / a)).map(move |b| (a, b)));
        let candidates = pairs.flat_map(|(a, b)| [1, most[2].min(ranks / a / b)].map(|slabs| [a, b, slabs]));
        Ok(grid(candidates.min_by(|a, b| cost(a).total_cmp(&cost(b))).unwrap_or([1; 3])))
    }

    /// Fails if no lattice has work for so many ranks.
    pub fn require_work(&self, ranks: usize) -> Result<()> {
        let pieces = |model| self.most(model).into_iter().fold(1, usize::saturating_mul);
        let most = self.models.iter().map(pieces).max().unwrap_or(1);
        if most >= ranks {
            return Ok(());
        }
        let error = Error::input(format!("{ranks} ranks are more than the {most} that the case can use"));
        Err(error.at("spins.sites").with_remedy("use fewer ranks, or more samples or replicas"))
    }

    /// A rank's part of a batch. That of the grid's last rank is the largest.
    pub fn local_part(&self, model: &Model, grid: Decomposition<3>, rank: usize) -> LocalPart {
        let (whole, units, rank) = (self.systems, self.most(model)[0], (rank < grid.size()).then_some(rank));
        let [_, temperature_part, replica_part] = grid.coordinates(rank.unwrap_or(0));
        let temperatures = share(whole.temperature_count, grid.0[TEMPERATURES], temperature_part);
        let (own, each) = (share(units, grid.0[2], replica_part), whole.total_replicas() / units);
        let replica_range = own.start * each..own.end * each;
        let mut systems = Systems { first_replica_id: whole.replica_id(replica_range.start), ..whole };
        (systems.temperature_offset, systems.temperature_count) = (temperatures.start, temperatures.len());
        if whole.samples > 1 {
            (systems.first_sample, systems.samples) = (whole.first_sample + own.start as u32, own.len());
        } else {
            systems.replicas = replica_range.len();
        }
        LocalPart { systems, replica_range, grid, rank }
    }

    /// Describes a decomposition in a few words.
    pub fn describe(&self, model: &Model, grid: Decomposition<3>) -> String {
        let names = ["slabs", "temperatures", if self.systems.samples > 1 { "samples" } else { "replicas" }];
        let splits = grid.0.iter().zip(names).rev().filter(|&(&parts, _)| parts > 1);
        let splits: Vec<_> = splits.map(|(parts, name)| format!("{parts} by {name}")).collect();
        let splits = if splits.is_empty() { "on one rank".into() } else { splits.join(" × ") };
        format!("{}: {splits}", model.label)
    }
}

impl LocalPart {
    /// The number of its slab and the number of slabs, unless the rank is idle.
    pub fn slab(&self) -> Option<[usize; 2]> {
        self.rank.map(|rank| [self.grid.coordinates(rank)[SLABS], self.grid.0[SLABS]])
    }

    /// The ranks that differ from this one only along an axis. An idle rank has none.
    pub fn ranks_along(&self, axis: usize) -> Vec<usize> {
        self.rank.iter().flat_map(|&rank| self.grid.ranks_along(rank, axis)).collect()
    }

    /// The replica and the temperature index, in the whole batch, of one of the rank's slots.
    pub fn system(&self, slot: usize) -> (usize, usize) {
        let (replica, temperature_index) = self.systems.replica_and_temperature(slot);
        (self.replica_range.start + replica, self.systems.temperature_offset + temperature_index)
    }

    /// The rank's slot for a replica and a temperature index of the whole batch, if it owns that system.
    pub fn slot(&self, replica: usize, temperature_index: usize) -> Option<usize> {
        let index = temperature_index.checked_sub(self.systems.temperature_offset)?;
        let is_own = self.replica_range.contains(&replica) && index < self.systems.temperature_count;
        is_own.then(|| self.systems.slot(replica - self.replica_range.start, index))
    }
}
