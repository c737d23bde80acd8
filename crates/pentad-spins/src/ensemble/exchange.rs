//! Communication between the ranks of a batch: the halo exchange between slabs, and replica exchange between
//! ranks with different temperatures.

use super::Batch;
use crate::ensemble::decomposition::{Decomposition, LocalPart};
use crate::ensemble::tempering::TemperingState;
use crate::ising::engine::{Design, Segment, Store, Swaps};
use crate::ising::moments::{SwapStatistics, Tally};
use bytemuck::Pod;
use pentad_core::Result;
use pentad_core::communicator::{Communicator, MessageBuffer};
use pentad_core::grid::share;
use std::ops::Range;

/// One rank's communicators, and the pattern of its halo exchange.
pub struct RankGroups {
    /// The ranks with other slabs of the same systems, and those with the same replicas at other temperatures.
    pub slab_ranks: Communicator,
    pub temperature_ranks: Communicator,
    /// The halo layers that are sent to another slab, and those received from one, each with that slab's number.
    halo_layers: [Vec<(usize, usize)>; 2],
    /// The rank's own rows: the boundary rows, which other ranks read, and the interior ones.
    row_ranges: [Vec<Range<usize>>; 2],
}

impl RankGroups {
    pub fn new(
        whole: &Design,
        decomposition: Decomposition,
        local: &LocalPart,
        ranks: &Communicator,
    ) -> Self {
        let [slab_ranks, temperature_ranks] = [2, 1].map(|axis| {
            ranks
                .group(local.coordinates.into_iter().flat_map(|place| decomposition.ranks_along(place, axis)))
        });
        let (own, mut halo_layers) = (&local.design.layout, [Vec::new(), Vec::new()]);
        for (slab, part) in
            (0..slab_ranks.size()).map(|slab| (slab, whole.layout.part(slab, slab_ranks.size())))
        {
            for (halo_layers, (reader, owner)) in halo_layers.iter_mut().zip([(&part, own), (own, &part)]) {
                halo_layers.extend(
                    reader
                        .ghosts
                        .iter()
                        .filter(|layer| owner.layers.contains(layer))
                        .map(|&layer| (slab, layer)),
                );
            }
        }
        let is_read = |layer: usize| halo_layers[0].iter().any(|&(_, sent)| sent == layer);
        let (mut row_ranges, row) =
            ([Vec::new(), Vec::new()], |layer: usize| (layer - own.layers.start) * own.folds[0].length);
        for run in Vec::from_iter(own.layers.clone()).chunk_by(|&a, &b| is_read(a) == is_read(b)) {
            row_ranges[usize::from(!is_read(run[0]))].push(row(run[0])..row(run[0] + run.len()));
        }
        Self { slab_ranks, temperature_ranks, halo_layers, row_ranges }
    }
}

/// Gathers an array on every rank, from the entries and their indices that each rank contributes.
pub fn all_gather<T: Pod>(
    ranks: &Communicator,
    len: usize,
    entries: impl Iterator<Item = (usize, T)>,
) -> Result<Vec<T>> {
    let mut all = vec![T::zeroed(); len];
    entries.for_each(|(place, entry)| all[place] = entry);
    ranks.reduce(bytemuck::cast_slice_mut::<T, u64>(&mut all), |_, a, b| a | b).map(|()| all)
}

impl Batch {
    /// Takes the sweeps of a slab. Each phase updates the boundary layers first, and sends them while it
    /// updates the interior.
    pub(super) fn sweep_slab(&mut self, segment: &Segment) -> Result<()> {
        let (RankGroups { slab_ranks, halo_layers, row_ranges, .. }, own, engine) =
            (&self.rank_groups, &self.local.design, &mut self.engine);
        let (layout, phases) = (&own.layout, own.layout.phases());
        for sweep in 0..segment.sweeps {
            for &phase in &phases {
                let part = |&(slab, layer): &(usize, usize)| {
                    let start = 4 * layout.start(phase.parity, [0, layer]);
                    (slab, own.spin_region().with_range(0, start..start + 4 * layout.layer_words()))
                };
                let [sent, received] =
                    halo_layers.each_ref().map(|halo_layers| Vec::from_iter(halo_layers.iter().map(part)));
                row_ranges[0]
                    .iter()
                    .try_for_each(|rows| engine.phase(segment, sweep, phase, rows.clone()))?;
                engine.send(slab_ranks, &sent)?;
                row_ranges[1]
                    .iter()
                    .try_for_each(|rows| engine.phase(segment, sweep, phase, rows.clone()))?;
                engine.receive(slab_ranks, &received)?;
            }
            segment.record(sweep).map_or(Ok(()), |record| engine.tally(record))?;
        }
        self.add_up(segment.records())
    }

    /// Replaces the first records with their sums over all slabs.
    pub(super) fn add_up(&mut self, records: usize) -> Result<()> {
        if self.rank_groups.slab_ranks.size() == 1 || records == 0 {
            return Ok(());
        }
        let mut tallies =
            self.engine.fetch::<Tally>(Store::Tallies, 0, records * self.local.design.slots())?;
        self.rank_groups.slab_ranks.reduce(tallies.as_flattened_mut(), |_, a, b| a + b)?;
        self.engine.put(Store::Tallies, 0, &tallies)
    }

    /// A round of swaps when the temperatures are split over several ranks. Every rank makes the same decisions
    /// for the whole round, and a lattice that moves to another rank is stored in place of one that has left
    /// it.
    pub(super) fn swap_across_ranks(&mut self, round: Swaps, betas: &[f64], field: f64) -> Result<()> {
        let (own, ranks, engine) =
            (&self.local.design, &self.rank_groups.temperature_ranks, &mut self.engine);
        let (all_temperatures, slots, words) = (
            Design { temperature_count: betas.len(), temperature_offset: 0, ..own.clone() },
            own.slots(),
            own.layout.words(),
        );
        let places: Vec<_> = (0..slots)
            .map(|slot| own.replica_and_temperature(slot))
            .map(|(replica, temperature_index)| {
                all_temperatures.slot(replica, own.temperature_offset + temperature_index)
            })
            .collect();
        let entries = engine.fetch::<Tally>(Store::Tallies, round.record * slots, slots)?;
        let mut tallies = all_gather(ranks, all_temperatures.slots(), places.iter().copied().zip(entries))?;
        let entries = engine.fetch::<SwapStatistics>(Store::SwapStatistics, 0, slots)?;
        let mut swap_statistics =
            all_gather(ranks, all_temperatures.slots(), places.iter().copied().zip(entries))?;
        let mut origins = Vec::from_iter(0..all_temperatures.slots() as u32);
        TemperingState {
            betas,
            field,
            storage_indices: &mut origins,
            tallies: &mut tallies,
            swap_statistics: &mut swap_statistics,
        }
        .swap(&all_temperatures, round);
        engine.put(
            Store::SwapStatistics,
            0,
            &places.iter().map(|&place| swap_statistics[place]).collect::<Vec<_>>(),
        )?;

        let owner_rank = |place: usize| {
            (0..ranks.size())
                .take_while(|&rank| {
                    share(all_temperatures.temperature_count, ranks.size(), rank).end
                        <= all_temperatures.replica_and_temperature(place).1
                })
                .count()
        };
        let (before, mut free) = (engine.fetch::<u32>(Store::StorageIndices, 0, slots)?, Vec::new());
        let storage_index_of =
            |place: u32| places.binary_search(&(place as usize)).ok().map(|slot| before[slot]);
        for (place, &origin) in origins.iter().enumerate() {
            if let (Some(storage_index), None) = (storage_index_of(origin), storage_index_of(place as u32)) {
                let mut buffer = MessageBuffer::with_room::<u32>(words);
                ranks.packing(|| {
                    engine.read(Store::Spins, 4 * storage_index as usize * words, buffer.values_mut())
                })?;
                ranks.send_buffer(owner_rank(place), buffer)?;
                free.push((all_temperatures.replica_and_temperature(place).0, storage_index));
            }
        }
        let mut storage_indices = Vec::with_capacity(slots);
        for origin in places.iter().map(|&place| origins[place]) {
            // A lattice takes storage of its own replica, since kernels with a single temperature do not look
            // up the storage indices.
            let storage_index = storage_index_of(origin).unwrap_or_else(|| {
                let own = free.iter().rposition(|&(replica, _)| {
                    replica == all_temperatures.replica_and_temperature(origin as usize).0
                });
                free.swap_remove(own.expect("as many lattices leave as arrive")).1
            });
            if storage_index_of(origin).is_none() {
                let buffer = ranks.receive_buffer(owner_rank(origin as usize))?;
                ranks.packing(|| {
                    engine.write(Store::Spins, 4 * storage_index as usize * words, buffer.values())
                })?;
            }
            storage_indices.push(storage_index);
        }
        engine.put(Store::StorageIndices, 0, &storage_indices)
    }
}
