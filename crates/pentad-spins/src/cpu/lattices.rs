//! Work on whole lattices: turning them over, and keeping the lowest states of an anneal.

use super::{CpuEngine, typed};
use crate::engine::Swaps;
use crate::layout::Layout;
use crate::moments::{Tally, count};
use crate::rule::address;
use pentad_core::random::Purpose;

/// Flips every spin, those of a slab's ghost layers too.
fn turn_over(layout: &Layout, words: &mut [u32]) {
    for layer in layout.layers.clone().chain(layout.ghosts.iter().copied()) {
        for (place, parity) in (0..layout.folds[0].length).flat_map(|place| [(place, 0), (place, 1)]) {
            let (row, bits) = ([place, layer], layout.row_bits([place, layer]));
            let own = &mut words[layout.start(parity, row)..][..layout.filled(parity, row)];
            own.iter_mut().for_each(|word| *word ^= bits);
        }
    }
}

impl CpuEngine {
    pub(super) fn reverse_lattices(&mut self, round: Swaps) {
        let (design, [spins, _, seats, tallies, _, _, _, fields, betas, ..]) =
            (&self.kit.design, &mut self.stores);
        let (key, scales, words) = (design.key(Purpose::SpinSwap), design.scales(), design.layout.words());
        let (spins, field) = (typed::<u32>(spins), f64::from_bits(fields[0]));
        let tallies = &typed::<Tally>(tallies)[round.record * design.slots()..][..design.slots()];
        for (slot, (tally, &seat)) in tallies.iter().zip(&*typed::<u32>(seats)).enumerate() {
            let (ladder, rung) = design.place(slot);
            let [call, sweep, identity] =
                address(round.sweep, design.first_rung + rung, design.identity(ladder));
            let [high, low, ..] = key.draw([1, call, sweep, identity]).map(f64::from);
            if scales.reverses(f64::from_bits(betas[rung]), tally[count::UP] as f64, field, [high, low]) {
                turn_over(&design.layout, &mut spins[seat as usize * words..][..words]);
            }
        }
    }

    /// An anneal has no tempering, so each slot is in the seat of its own number.
    pub(super) fn keep_lowest_lattices(&mut self, record: usize) {
        let (design, [spins, _, _, tallies, _, _, _, fields, _, kept, energies]) =
            (&self.kit.design, &mut self.stores);
        let (scales, words, field) = (design.scales(), design.layout.words(), f64::from_bits(fields[0]));
        let tallies = &typed::<Tally>(tallies)[record * design.slots()..];
        for (slot, (tally, lowest)) in tallies.iter().zip(typed::<f64>(energies)).enumerate() {
            let energy = scales.energy(tally[count::BROKEN] as f64, tally[count::UP] as f64, field);
            if energy < *lowest {
                let own = slot * words..(slot + 1) * words;
                typed::<u32>(kept)[own.clone()].copy_from_slice(&typed(spins)[own]);
                *lowest = energy;
            }
        }
    }
}
