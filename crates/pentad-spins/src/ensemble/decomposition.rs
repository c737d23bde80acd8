//! The decomposition of one lattice's batch over the ranks: by samples or replicas, by temperatures, and into
//! slabs.
//!
//! Overlap groups need no communication. Ranks with different temperatures exchange lattices when a swap is
//! accepted, and slabs exchange halo layers after every phase, so the splits are preferred in that order.

use crate::case::Case;
use crate::ising::engine::Design;
use pentad_core::grid::share;
use pentad_core::{Error, Result};
use std::ops::Range;

/// A message's delay, as the words that could have been updated in it.
const LATENCY: f64 = 2e3;

/// A grid of ranks: the number of parts along the replicas, the temperatures and the slabs of each lattice. Any
/// further ranks are idle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decomposition(pub [usize; 3]);

/// The part of a batch that one rank owns.
#[derive(Clone, Debug)]
pub struct LocalPart {
    /// Its systems as a batch of their own. That of an idle rank has no layers.
    pub design: Design,
    /// The replicas and the temperature indices of the whole batch that it owns.
    pub replica_range: Range<usize>,
    pub temperature_range: Range<usize>,
    /// Its coordinates in the [`Decomposition`], unless it is idle.
    pub coordinates: Option<[usize; 3]>,
}

/// The most parts along each axis of the grid of ranks.
fn most(design: &Design) -> [usize; 3] {
    let units = if design.samples > 1 { design.samples } else { design.replicas / design.overlap_group_size };
    [units, design.temperature_count, if design.is_cluster() { 1 } else { design.layout.layers.len() }]
}

impl Decomposition {
    /// The decomposition that the case asks for, or else the one that should be fastest.
    pub fn new(case: &Case, design: &Design, ranks: usize) -> Result<Self> {
        let most = most(design);
        if let Some(&[replica_parts, temperature_parts, slabs]) = case.tuning.parts(3, ranks)? {
            // Beside a large lattice, a small one may leave slabs empty.
            let layers = case.designs.iter().map(|design| self::most(design)[2]).max().unwrap_or(1);
            if replica_parts > most[0] || temperature_parts > most[1] || slabs > layers {
                let message =
                    format!("the case has no more than {:?} parts to share", [most[0], most[1], layers]);
                return Err(Error::input(message)
                    .at("tuning.split")
                    .with_remedy("lower it, or leave it out"));
            }
            return Ok(Self([replica_parts, temperature_parts, slabs]));
        }
        let cost = |&Self(parts): &Self| {
            let [units, temperature_count, layers] =
                [0, 1, 2].map(|axis| most[axis].div_ceil(parts[axis]) as f64);
            let systems = units * temperature_count * (design.total_replicas() / most[0]) as f64;
            let layer = (design.layout.words() / most[2]) as f64;
            let slabs = f64::from(parts[2] > 1) * (systems * layer * (2.0 + 0.05 * layers) + 4.0 * LATENCY);
            let swaps = case.tempering_every.filter(|_| parts[1] > 1);
            let swaps = swaps.map_or(0.0, |every| {
                (systems / temperature_count * layer * layers + 4.0 * LATENCY) / every as f64
            });
            systems * layer * layers + slabs + swaps
        };
        let pairs =
            (1..=most[0].min(ranks)).rev().flat_map(|a| (1..=most[1].min(ranks / a)).map(move |b| (a, b)));
        let candidates =
            pairs.flat_map(|(a, b)| [1, most[2].min(ranks / a / b)].map(|slabs| Self([a, b, slabs])));
        Ok(candidates.min_by(|a, b| cost(a).total_cmp(&cost(b))).unwrap_or(Self([1; 3])))
    }

    /// Fails if no lattice has work for so many ranks.
    pub fn require_work(case: &Case, ranks: usize) -> Result<()> {
        let pieces = |design| most(design).into_iter().fold(1, usize::saturating_mul);
        match case.designs.iter().map(pieces).max().unwrap_or(1) {
            pieces if pieces < ranks => {
                Err(Error::input(format!("{ranks} ranks are more than the {pieces} that the case can use"))
                    .at("spins.sites")
                    .with_remedy("use fewer ranks, or more samples or replicas"))
            }
            _ => Ok(()),
        }
    }

    /// The rank at these coordinates.
    pub fn rank(self, [replica_part, temperature_part, slab]: [usize; 3]) -> usize {
        (replica_part * self.0[1] + temperature_part) * self.0[2] + slab
    }

    /// The ranks whose coordinates differ from these along one axis only.
    pub fn ranks_along(self, mut coordinates: [usize; 3], axis: usize) -> impl Iterator<Item = usize> {
        (0..self.0[axis]).map(move |index| {
            coordinates[axis] = index;
            self.rank(coordinates)
        })
    }

    /// A rank's part of a batch.
    pub fn local_part(self, whole: &Design, rank: usize) -> LocalPart {
        let ([a, b, c], units) = (self.0, most(whole)[0]);
        let coordinates = (rank < a * b * c).then_some([rank / c / b, rank / c % b, rank % c]);
        let [replica_part, temperature_part, slab] = coordinates.unwrap_or_default();
        let (own, temperature_range, each) = (
            share(units, a, replica_part),
            share(whole.temperature_count, b, temperature_part),
            whole.total_replicas() / units,
        );
        let replica_range = own.start * each..own.end * each;
        let mut design = Design {
            layout: whole
                .layout
                .part(slab, if coordinates.is_some() { c } else { whole.layout.layers.len() + 1 }),
            first_replica_id: whole.replica_id(replica_range.start),
            temperature_offset: temperature_range.start,
            temperature_count: temperature_range.len(),
            ..whole.clone()
        };
        if whole.samples > 1 {
            (design.first_sample, design.samples) = (whole.first_sample + own.start as u32, own.len());
        } else {
            design.replicas = replica_range.len();
        }
        LocalPart { design, replica_range, temperature_range, coordinates }
    }

    /// The largest part, which is the last.
    pub fn largest(self, whole: &Design) -> Design {
        self.local_part(whole, self.0.iter().product::<usize>() - 1).design
    }

    /// Describes the decomposition in a few words.
    pub fn describe(self, whole: &Design) -> String {
        let names = [if whole.samples > 1 { "samples" } else { "replicas" }, "temperatures", "slabs"];
        let splits = self.0.iter().zip(names).filter(|&(&parts, _)| parts > 1);
        let splits: Vec<_> = splits.map(|(parts, name)| format!("{parts} by {name}")).collect();
        let splits = if splits.is_empty() { "on one rank".into() } else { splits.join(" × ") };
        format!("{}: {splits}", whole.layout.label())
    }
}

impl LocalPart {
    /// The replica and the temperature index, in the whole batch, of one of the rank's slots.
    pub fn system(&self, slot: usize) -> (usize, usize) {
        let (replica, temperature_index) = self.design.replica_and_temperature(slot);
        (self.replica_range.start + replica, self.temperature_range.start + temperature_index)
    }

    /// The rank's slot for a replica and a temperature index of the whole batch, if it owns that system.
    pub fn slot(&self, replica: usize, temperature_index: usize) -> Option<usize> {
        (self.replica_range.contains(&replica) && self.temperature_range.contains(&temperature_index)).then(
            || {
                self.design.slot(
                    replica - self.replica_range.start,
                    temperature_index - self.temperature_range.start,
                )
            },
        )
    }
}
