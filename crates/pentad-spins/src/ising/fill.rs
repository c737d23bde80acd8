//! The first spins and the bonds, which the host makes a bounded piece at a time for any device.

use crate::ising::engine::{Design, Disorder, Engine, Store};
use crate::ising::layout::{GROUP, Layout};
use crate::settings::Start;
use pentad_core::Result;
use pentad_core::backend::Cpu;
use pentad_core::random::Purpose;
use rayon::prelude::*;

/// The words that pass through the host at once, unless a row has more.
const PIECE: usize = 1 << 20;

/// Writes `lattices` lattices' worth of words. `group` takes the lattice, the parity and the group's number.
fn fill(
    engine: &mut dyn Engine,
    store: Store,
    (cpu, layout, lattices): (&Cpu, &Layout, usize),
    group: impl Fn(usize, usize, u32) -> [u32; GROUP] + Sync,
) -> Result<()> {
    let (inner, half_rows) = (layout.folds[0].length, layout.half() / layout.width);
    let (rows, at_once) = (2 * half_rows * lattices, (PIECE / layout.width).max(1));
    let mut piece = Vec::new();
    for first in (0..rows).step_by(at_once) {
        piece.resize(at_once.min(rows - first) * layout.width, 0);
        let fill_row = |(index, words): (usize, &mut [u32])| {
            let (half, stored) = ((first + index) / half_rows, (first + index) % half_rows);
            let layer = match (stored / inner).checked_sub(layout.layers.len()) {
                Some(ghost) => layout.ghosts[ghost],
                None => layout.layers.start + stored / inner,
            };
            let (parity, row) = (half % 2, [stored % inner, layer]);
            for (number, words) in (layout.first_group(parity, row)..).zip(words.chunks_mut(GROUP)) {
                words.copy_from_slice(
                    &group(half / 2, parity, number).map(|word| word & layout.row_bits(row)),
                );
            }
            words[layout.filled(parity, row)..].fill(0);
        };
        cpu.pool.install(|| piece.par_chunks_mut(layout.width).enumerate().for_each(fill_row));
        engine.put(store, first * layout.width, &piece)?;
    }
    Ok(())
}

/// Puts every system in the first state for its temperature. Each slot's lattice is stored at the slot's own
/// index.
pub fn spins(engine: &mut dyn Engine, design: &Design, cpu: &Cpu, starts: &[Start]) -> Result<()> {
    let key = design.key(Purpose::SpinStart);
    fill(engine, Store::Spins, (cpu, &design.layout, design.slots()), |slot, parity, group| {
        let (replica, temperature_index) = design.replica_and_temperature(slot);
        let index = design.temperature_offset + temperature_index;
        match starts[index] {
            Start::Auto | Start::Random => key.draw([group, index as u32, 0, design.replica_id(replica)]),
            Start::Aligned => [u32::MAX; GROUP],
            Start::Staggered if parity == 0 => [u32::MAX; GROUP],
            Start::Down | Start::Staggered => [0; GROUP],
        }
    })
}

/// Sets the bonds of every sample of a glass.
pub fn bonds(engine: &mut dyn Engine, design: &Design, cpu: &Cpu, disorder: &Disorder) -> Result<()> {
    let (key, axes) = (design.key(Purpose::SpinBonds), design.rule.dimensions);
    let lattices = (cpu, &design.layout, design.samples * axes);
    match disorder {
        Disorder::Given(words) => fill(engine, Store::Bonds, lattices, |axis, _, group| {
            std::array::from_fn(|word| words[axis * (words.len() / axes) + group as usize * GROUP + word])
        }),
        Disorder::Drawn(negative) => {
            let threshold = (negative * (1u64 << 32) as f64).round() as u64;
            fill(engine, Store::Bonds, lattices, |lattice, _, group| {
                let sample = design.first_sample + (lattice / axes) as u32;
                // Each bond's own 32-bit number is compared with the threshold, from the lowest bit that matters.
                let mut below = [if threshold >> 32 == 1 { u32::MAX } else { 0 }; GROUP];
                for bit in threshold.trailing_zeros()..32 {
                    for (below, random) in
                        below.iter_mut().zip(key.draw([group, bit, (lattice % axes) as u32, sample]))
                    {
                        *below = if threshold >> bit & 1 == 1 { *below | !random } else { *below & !random };
                    }
                }
                below
            })
        }
    }
}
