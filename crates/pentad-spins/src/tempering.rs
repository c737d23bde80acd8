//! A round of swaps on the host.

use crate::engine::{Design, Swaps};
use crate::moments::{Ledger, Tally, count, swaps};
use crate::rule::address;
use pentad_core::random::Purpose;

/// What a round reads and changes, by slot.
pub struct Ladders<'a> {
    /// 1/T of each rung.
    pub betas: &'a [f64],
    pub field: f64,
    pub seats: &'a mut [u32],
    pub tallies: &'a mut [Tally],
    pub ledgers: &'a mut [Ledger],
}

impl Ladders<'_> {
    /// Tries to swap the even pairs of neighbouring rungs, and then the odd ones.
    pub fn swap(self, design: &Design, round: Swaps) {
        let (Self { betas, field, seats, tallies, ledgers }, key) = (self, design.key(Purpose::SpinSwap));
        for ladder in 0..design.ladders() {
            for rung in (0..2).flat_map(|first| (first..design.rungs - 1).step_by(2)) {
                let (a, b) = (design.slot(ladder, rung), design.slot(ladder, rung + 1));
                let [call, sweep, identity] = address(round.sweep, rung, design.identity(ladder));
                let [high, low, ..] = key.draw([0, call, sweep, identity]).map(f64::from);
                let [broken, up] =
                    [count::BROKEN, count::UP].map(|count| (tallies[a][count] - tallies[b][count]) as f64);
                if swaps(betas[rung] - betas[rung + 1], broken, up, field, [high, low]) {
                    seats.swap(a, b);
                    tallies.swap(a, b);
                    (ledgers[a].heading, ledgers[b].heading) = (ledgers[b].heading, ledgers[a].heading);
                    ledgers[a].swaps += u64::from(round.counted);
                }
            }
            let first = &mut ledgers[design.slot(ladder, 0)];
            first.trips += u32::from(round.counted && first.heading == 2);
            first.heading = 1;
            let last = &mut ledgers[design.slot(ladder, design.rungs - 1)];
            last.heading = if last.heading == 0 { 0 } else { 2 };
        }
    }
}
