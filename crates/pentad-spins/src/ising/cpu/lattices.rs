//! Work on whole lattices: global spin flips, and keeping the lowest states of an anneal.

use super::{CpuEngine, typed};
use crate::ensemble::address;
use crate::ising::layout::Layout;
use crate::ising::moments::{Tally, count};
use pentad_core::random::Purpose;

/// Flips every spin, those of a slab's ghost layers too.
fn flip_all_spins(layout: &Layout, words: &mut [u32]) {
    for layer in layout.layers.clone().chain(layout.ghosts.iter().copied()) {
        for (place, parity) in (0..layout.folds[0].length).flat_map(|place| [(place, 0), (place, 1)]) {
            let (row, bits) = ([place, layer], layout.row_bits([place, layer]));
            let own = &mut words[layout.start(parity, row)..][..layout.filled(parity, row)];
            own.iter_mut().for_each(|word| *word ^= bits);
        }
    }
}

impl CpuEngine {
    pub(super) fn reverse_lattices(&mut self, sweep: u64) {
        let (design, [spins, _, storage_indices, tallies, _, _, _, fields, betas, ..]) =
            (&self.constants.design, &mut self.stores);
        let (key, scales, words) = (design.key(Purpose::SpinSwap), design.scales(), design.layout.words());
        let (spins, field) = (typed::<u32>(spins), f64::from_bits(fields[0]));
        let tallies = &typed::<Tally>(tallies)[..design.slots()];
        for (slot, (tally, &stored)) in tallies.iter().zip(&*typed::<u32>(storage_indices)).enumerate() {
            let (replica, index) = design.replica_and_temperature(slot);
            let [call, sweep, replica_id] =
                address(sweep, design.temperature_offset + index, design.replica_id(replica));
            let [high, low, ..] = key.draw([1, call, sweep, replica_id]).map(f64::from);
            let beta = f64::from_bits(betas[index]);
            if scales.reverses(beta, tally[count::UP] as f64, field, [high, low]) {
                flip_all_spins(&design.layout, &mut spins[stored as usize * words..][..words]);
            }
        }
    }

    /// An anneal has no parallel tempering, so each slot's storage index is its own number.
    pub(super) fn keep_lowest_lattices(&mut self) {
        let (design, [spins, _, _, tallies, _, _, _, fields, _, kept, energies]) =
            (&self.constants.design, &mut self.stores);
        let (scales, words, field) = (design.scales(), design.layout.words(), f64::from_bits(fields[0]));
        let tallies = &typed::<Tally>(tallies)[..design.slots()];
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
