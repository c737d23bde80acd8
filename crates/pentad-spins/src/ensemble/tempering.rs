//! Parallel tempering (replica exchange) on the host, and between ranks with different temperatures.

use super::batch::{Batch, all_gather};
use super::{Array, Energy, Systems, address};
use pentad_core::communicator::MessageBuffer;
use pentad_core::grid::share;
use pentad_core::number::Real;
use pentad_core::number::elementary::{exp, min};
use pentad_core::random::Key;
use pentad_core::{Result, cuda_struct};

cuda_struct! {
    /// The statistics of parallel tempering for one replica at one temperature.
    #[derive(Default, PartialEq, Eq)]
    pub struct SwapStatistics {
        /// The accepted swaps with the next temperature.
        pub swaps: u64,
        /// At the first temperature, the round trips that ended there.
        pub round_trips: u32,
        /// The direction label of the configuration now at this temperature, by which round trips are counted:
        /// 1 after it was at the first temperature, and 2 once it went on to the last.
        pub direction: u32,
    }
}

/// A round of swaps.
#[derive(Clone, Copy, Debug)]
pub struct Round {
    /// The number of the sweep that it follows.
    pub sweep: u64,
    /// Whether it counts in the swap statistics.
    pub counted: bool,
}

/// A number from 0 to 1, from two random words.
#[inline(always)]
pub fn uniform<R: Real>([high, low]: [R; 2]) -> R {
    let word = high.lit(1.0 / 4_294_967_296.0);
    (high + low * word) * word
}

/// Metropolis's rule, which holds with probability min(1, exp(exponent)). A swap has the exponent Δβ ΔH.
#[inline(always)]
pub fn accepts<R: Real>(uniform: R, exponent: R) -> R::Mask {
    uniform.less(exp(min(exponent, exponent.lit(1.0))))
}

/// What a round reads and changes, by slot.
pub struct TemperingState<'a, T> {
    /// 1/T for each temperature.
    pub betas: &'a [f64],
    pub field: f64,
    pub storage_indices: &'a mut [u32],
    /// What each energy follows from.
    pub states: &'a mut [T],
    pub statistics: &'a mut [SwapStatistics],
}

impl<T> TemperingState<'_, T> {
    /// Tries to swap the even pairs of neighbouring temperatures, and then the odd ones.
    pub fn swap(self, systems: &Systems, key: Key, round: Round, energy: impl Fn(&T) -> Energy) {
        let Self { betas, field, storage_indices, states, statistics } = self;
        for replica in 0..systems.total_replicas() {
            for lower in (0..2).flat_map(|first| (first..systems.temperature_count - 1).step_by(2)) {
                let (a, b) = (systems.slot(replica, lower), systems.slot(replica, lower + 1));
                let [call, sweep, replica_id] = address(round.sweep, lower, systems.replica_id(replica));
                let [high, low, ..] = key.draw([0, call, sweep, replica_id]).map(f64::from);
                let (own, next) = (energy(&states[a]), energy(&states[b]));
                let difference = (own[0] - next[0]) - field * (own[1] - next[1]);
                if accepts(uniform([high, low]), (betas[lower] - betas[lower + 1]) * difference) {
                    storage_indices.swap(a, b);
                    states.swap(a, b);
                    (statistics[a].direction, statistics[b].direction) =
                        (statistics[b].direction, statistics[a].direction);
                    statistics[a].swaps += u64::from(round.counted);
                }
            }
            let first = &mut statistics[systems.slot(replica, 0)];
            first.round_trips += u32::from(round.counted && first.direction == 2);
            first.direction = 1;
            let last = &mut statistics[systems.slot(replica, systems.temperature_count - 1)];
            last.direction = if last.direction == 0 { 0 } else { 2 };
        }
    }
}

impl Batch {
    /// Makes a round of swaps. All ranks with the same replicas make the same decisions, and a lattice that moves to
    /// another rank is stored in place of one that has left it.
    pub(super) fn swap(&mut self, round: Round) -> Result<()> {
        if self.temperature_ranks.size() == 1 {
            return self.engine.swap(round);
        }
        let (own, ranks) = (self.local.systems, self.temperature_ranks.clone());
        let (betas, field) = (&self.ensemble.controls.betas(), self.ensemble.controls.field(1));
        let all = Systems { temperature_count: betas.len(), temperature_offset: 0, ..own };
        let place = |(replica, index)| all.slot(replica, own.temperature_offset + index);
        let places = Vec::from_iter((0..own.slots()).map(|slot| place(own.replica_and_temperature(slot))));
        let states = &mut all_gather(&ranks, all.slots(), &places, self.engine.energies()?)?;
        let statistics = &mut all_gather(&ranks, all.slots(), &places, self.fetch(Array::SwapStatistics)?)?;
        let mut origins = Vec::from_iter(0..all.slots() as u32);
        let state = TemperingState { betas, field, storage_indices: &mut origins, states, statistics };
        state.swap(&all, self.model.swap_key, round, |&energy| energy);
        self.put(Array::SwapStatistics, &Vec::from_iter(places.iter().map(|&place| statistics[place])))?;

        let replica = |place: usize| all.replica_and_temperature(place).0;
        let owner = |place: usize| {
            let ends = (0..ranks.size()).map(|rank| share(all.temperature_count, ranks.size(), rank).end);
            ends.take_while(|&end| end <= all.replica_and_temperature(place).1).count()
        };
        let (before, bytes) = (self.fetch::<u32>(Array::StorageIndices)?, self.engine.lattice_bytes());
        let stored = |place: usize| places.binary_search(&place).ok().map(|slot| before[slot] as usize);
        let (mut free, mut after) = (Vec::new(), Vec::with_capacity(own.slots()));
        for (place, &origin) in origins.iter().enumerate() {
            if let (Some(index), None) = (stored(origin as usize), stored(place)) {
                let mut buffer = MessageBuffer::with_room::<u8>(bytes);
                ranks.packing(|| self.engine.read(Array::Spins, index * bytes, buffer.values_mut()))?;
                ranks.send_buffer(owner(place), buffer)?;
                free.push((replica(place), index));
            }
        }
        for origin in places.iter().map(|&place| origins[place] as usize) {
            // A lattice takes storage of its own replica, so an engine with one temperature need not look it up.
            let index = stored(origin).unwrap_or_else(|| {
                let own = free.iter().rposition(|&(owner, _)| owner == replica(origin));
                free.swap_remove(own.expect("as many lattices leave as arrive")).1
            });
            if stored(origin).is_none() {
                let buffer = ranks.receive_buffer(owner(origin))?;
                ranks.packing(|| self.engine.write(Array::Spins, index * bytes, buffer.values()))?;
            }
            after.push(index as u32);
        }
        self.put(Array::StorageIndices, &after)
    }
}
