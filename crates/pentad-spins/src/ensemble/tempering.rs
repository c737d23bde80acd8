//! Parallel tempering (replica exchange): one round of swaps on the host.

use crate::ising::engine::{Design, Swaps};
use crate::ising::moments::{SwapStatistics, Tally, count, swaps};
use crate::ising::rule::address;
use pentad_core::random::Purpose;

/// What a round reads and changes, by slot.
pub struct TemperingState<'a> {
    /// 1/T for each temperature.
    pub betas: &'a [f64],
    pub field: f64,
    pub storage_indices: &'a mut [u32],
    pub tallies: &'a mut [Tally],
    pub swap_statistics: &'a mut [SwapStatistics],
}

impl TemperingState<'_> {
    /// Tries to swap the even pairs of neighbouring temperatures, and then the odd ones.
    pub fn swap(self, design: &Design, round: Swaps) {
        let (Self { betas, field, storage_indices, tallies, swap_statistics }, key) =
            (self, design.key(Purpose::SpinSwap));
        for replica in 0..design.total_replicas() {
            for temperature_index in (0..2).flat_map(|first| (first..design.temperature_count - 1).step_by(2))
            {
                let (a, b) =
                    (design.slot(replica, temperature_index), design.slot(replica, temperature_index + 1));
                let [call, sweep, replica_id] =
                    address(round.sweep, temperature_index, design.replica_id(replica));
                let [high, low, ..] = key.draw([0, call, sweep, replica_id]).map(f64::from);
                let [broken, up] =
                    [count::BROKEN, count::UP].map(|count| (tallies[a][count] - tallies[b][count]) as f64);
                if swaps(
                    betas[temperature_index] - betas[temperature_index + 1],
                    broken,
                    up,
                    field,
                    [high, low],
                ) {
                    storage_indices.swap(a, b);
                    tallies.swap(a, b);
                    (swap_statistics[a].direction, swap_statistics[b].direction) =
                        (swap_statistics[b].direction, swap_statistics[a].direction);
                    swap_statistics[a].swaps += u64::from(round.counted);
                }
            }
            let first = &mut swap_statistics[design.slot(replica, 0)];
            first.round_trips += u32::from(round.counted && first.direction == 2);
            first.direction = 1;
            let last = &mut swap_statistics[design.slot(replica, design.temperature_count - 1)];
            last.direction = if last.direction == 0 { 0 } else { 2 };
        }
    }
}
