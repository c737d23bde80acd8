//! Replica exchange between ranks with different temperatures.

use super::Batch;
use crate::ensemble::tempering::TemperingState;
use crate::ising::engine::{Design, Store, Swaps};
use crate::ising::moments::{SwapStatistics, Tally};
use bytemuck::Pod;
use pentad_core::Result;
use pentad_core::communicator::{Communicator, MessageBuffer};
use pentad_core::grid::share;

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
    /// A round of swaps when the temperatures are split over several ranks. Every rank makes the same decisions
    /// for the whole round, and a lattice that moves to another rank is stored in place of one that has left
    /// it.
    pub(super) fn swap_across_ranks(&mut self, round: Swaps, betas: &[f64], field: f64) -> Result<()> {
        let (own, ranks, engine) = (&self.local.design, &self.temperature_ranks, &mut self.engine);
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
