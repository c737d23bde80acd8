//! Parallel tempering (replica exchange): the rule for a swap, and a round of them on the host.

use super::{Energy, Round, Systems, address};
use pentad_core::cuda_struct;
use pentad_core::number::Real;
use pentad_core::number::elementary::{exp, min};
use pentad_core::random::Key;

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
