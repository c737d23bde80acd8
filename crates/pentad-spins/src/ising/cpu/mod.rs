//! The batch on the CPU.
//!
//! If the systems are many or small, each thread takes whole systems through a segment of sweeps. A few large
//! ones are split between the threads by rows, phase by phase.

mod clusters;
mod flat;
mod lattices;
mod pair;
mod rows;
mod shared;
mod tile;

use crate::ensemble::{Round, Segment, TemperingState};
use crate::ising::engine::{Design, Engine, Store};
use crate::ising::layout::Phase;
use crate::ising::moments::{Moments, Tally, count, energy};
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use clusters::Clusters;
use flat::{Flat, Workspace};
use pentad_core::Result;
use pentad_core::backend::Cpu;
use pentad_core::device_array::DeviceArray;
use pentad_core::grid::Region;
use pentad_core::random::{Key, Purpose};
use rayon::prelude::*;
use rows::System;
use shared::SharedSlice;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};
use tile::Tile;

/// The fewest words of a phase that are worth handing to another thread.
const SHARE: usize = 2048;

/// The bytes that a thread needs for each spin: to label all clusters, and to grow one in the disordered and in the
/// ordered phase, where its stack is long.
pub const LABEL_BYTES: f64 = 5.0;
pub const WOLFF_BYTES: [f64; 2] = [1.0, 1.5];

/// A batch in the host's memory.
pub struct CpuEngine {
    constants: Constants,
    /// Each [`Store`], in whole `u64` for the alignment.
    stores: [Vec<u64>; 11],
}

/// What does not change during a run.
struct Constants {
    design: Design,
    cpu: Cpu,
    key: Key,
    phases: Vec<Phase>,
    wave: Vec<i32>,
    flat: Option<Flat>,
    scratch: Vec<Mutex<Scratch>>,
    /// The cluster work arrays that are not in use. They are large, so only as many exist as are needed at
    /// once.
    spare: Mutex<Vec<Clusters>>,
}

/// One thread's scratch memory.
#[derive(Default)]
struct Scratch {
    tile: Box<Tile>,
    workspace: Option<Workspace>,
}

/// The arrays while the threads work on them.
struct Work<'a> {
    constants: &'a Constants,
    spins: SharedSlice<'a>,
    bonds: &'a [u32],
    storage_indices: &'a [u32],
    tables: &'a [u32],
    tallies: SharedSlice<'a, Tally>,
}

/// An array without the padding at its end.
fn typed<T: Pod>(store: &mut [u64]) -> &mut [T] {
    let bytes: &mut [u8] = cast_slice_mut(store);
    let whole = bytes.len() - bytes.len() % size_of::<T>();
    cast_slice_mut(&mut bytes[..whole])
}

fn add(a: Tally, b: Tally) -> Tally {
    std::array::from_fn(|index| a[index] + b[index])
}

impl CpuEngine {
    /// An engine whose arrays are zero, and untouched.
    pub fn new(design: &Design, cpu: &Cpu) -> Self {
        let layout = &design.layout;
        let wave = design.scales().wave_table(layout.sides[0], layout.width);
        let constants = Constants {
            design: design.clone(),
            cpu: cpu.clone(),
            key: design.key(Purpose::SpinUpdate),
            phases: layout.phases(),
            flat: Flat::new(layout, &wave),
            wave,
            scratch: (0..cpu.threads()).map(|_| Mutex::default()).collect(),
            spare: Mutex::new(Vec::with_capacity(cpu.threads())),
        };
        Self { constants, stores: Store::ALL.map(|store| vec![0; store.bytes(design).div_ceil(8)]) }
    }

    fn work(&mut self, job: impl FnOnce(&Work<'_>) + Send) -> Result<()> {
        let [spins, bonds, storage_indices, tallies, _, _, tables, ..] = &mut self.stores;
        let work = Work {
            constants: &self.constants,
            spins: SharedSlice::new(typed(spins)),
            bonds: cast_slice(bonds),
            storage_indices: cast_slice(storage_indices),
            tables: cast_slice(tables),
            tallies: SharedSlice::new(typed(tallies)),
        };
        self.constants.cpu.pool.install(|| job(&work));
        Ok(())
    }
}

impl Work<'_> {
    /// This thread's scratch memory. A thread runs no other task while it holds it.
    fn scratch(&self) -> MutexGuard<'_, Scratch> {
        self.constants.scratch[rayon::current_thread_index().unwrap_or(0)]
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn system(&self, slot: usize) -> System<'_> {
        let design = &self.constants.design;
        let (replica, temperature_index) = design.replica_and_temperature(slot);
        let (words, size) = (design.layout.words(), design.overlap_group_size);
        let spins_of = |slot: usize| self.spins.part(self.storage_indices[slot] as usize * words, words);
        System {
            constants: self.constants,
            spins: spins_of(slot),
            partner: spins_of(slot - slot % size + (slot + 1) % size),
            bonds: &self.bonds[replica / design.replicas * design.bond_words()..][..design.bond_words()],
            temperature_index: design.temperature_offset + temperature_index,
            replica_id: design.replica_id(replica),
        }
    }

    fn table(&self, control: usize, temperature_index: usize) -> &[u32] {
        let (design, words) = (&self.constants.design, self.constants.design.rule.table_words());
        let table = control * design.temperature_count + temperature_index - design.temperature_offset;
        &self.tables[table * words..][..words]
    }

    /// # Safety
    /// No other thread touches this slot's tallies.
    unsafe fn add_to_tally(&self, record: usize, slot: usize, counts: Tally) {
        // SAFETY: the caller's promise.
        let tally = unsafe { &mut self.tallies.write(record * self.constants.design.slots() + slot, 1)[0] };
        *tally = add(*tally, counts);
    }

    /// The sum of `job` over these rows of every slot, which the threads share, goes to the record.
    fn by_rows(
        &self,
        rows: Range<usize>,
        record: Option<usize>,
        job: impl Fn(&System<'_>, Range<usize>) -> Tally + Sync,
    ) {
        let layout = &self.constants.design.layout;
        let share = SHARE.div_ceil(layout.width).max(rows.len() / (8 * self.constants.cpu.threads()));
        (0..self.constants.design.slots()).into_par_iter().for_each(|slot| {
            let system = self.system(slot);
            let parts = rows.clone().into_par_iter().step_by(share);
            let counts = parts
                .map(|first| job(&system, first..rows.end.min(first + share)))
                .reduce(Tally::default, add);
            if let Some(record) = record {
                // SAFETY: each slot has one task.
                unsafe { self.add_to_tally(record, slot, counts) };
            }
        });
    }

    fn phase(&self, segment: &Segment, sweep: u32, phase: Phase, rows: Range<usize>) {
        self.by_rows(rows, segment.record(sweep), |system, rows| {
            let (table, tile) =
                (self.table(segment.control(sweep), system.temperature_index), &mut self.scratch().tile);
            // SAFETY: the tasks have different systems or rows, and are all in this phase.
            unsafe { system.update(phase, rows, segment.first + u64::from(sweep), table, tile) }
        });
    }

    fn tally(&self, record: usize) {
        // SAFETY: no task writes any spin.
        self.by_rows(0..self.constants.design.layout.own_row_count(), Some(record), |system, rows| unsafe {
            system.tally(rows)
        });
    }

    /// Takes one overlap group at one temperature through all sweeps of the segment.
    ///
    /// # Safety
    /// No other thread touches the spins or the tallies of these slots.
    unsafe fn sweep_overlap_group(&self, segment: &Segment, slots: Range<usize>) {
        let design = &self.constants.design;
        let (rows, Scratch { tile, workspace }) = (0..design.layout.own_row_count(), &mut *self.scratch());
        let spare = || self.constants.spare.lock().unwrap_or_else(PoisonError::into_inner);
        let mut clusters = design.is_cluster().then(|| spare().pop().unwrap_or_default());
        let mut flat = self.constants.flat.as_ref().map(|flat| (flat, workspace.get_or_insert_default()));
        if let Some((flat, workspace)) = &mut flat {
            // The replicas of an overlap group have the same bonds.
            flat.take_bonds(&self.system(slots.start), workspace);
        }
        for sweep in 0..segment.sweeps {
            let (number, record) = (segment.first + u64::from(sweep), segment.record(sweep));
            for slot in slots.clone() {
                let (system, mut counts) = (self.system(slot), Tally::default());
                let table = self.table(segment.control(sweep), system.temperature_index);
                // SAFETY: the caller's promise covers the system and its tallies.
                unsafe {
                    if let Some(clusters) = &mut clusters {
                        counts[count::FLIPS] = clusters.sweep(&system, number, table[0]);
                    } else if let Some((flat, workspace)) = &mut flat {
                        counts[count::FLIPS] = flat.sweep(&system, number, table, workspace, tile);
                    } else {
                        for &phase in &self.constants.phases {
                            counts = add(counts, system.update(phase, rows.clone(), number, table, tile));
                        }
                    }
                    record.inspect(|&record| self.add_to_tally(record, slot, counts));
                }
            }
            for (slot, record) in slots.clone().filter_map(|slot| Some((slot, record?))) {
                let system = self.system(slot);
                // SAFETY: the same promise, and a partner is in the same overlap group.
                unsafe {
                    let counts = match &mut flat {
                        Some((flat, workspace)) => flat.tally(&system, workspace),
                        None => system.tally(rows.clone()),
                    };
                    self.add_to_tally(record, slot, counts);
                }
            }
        }
        clusters.into_iter().for_each(|clusters| spare().push(clusters));
    }
}

impl Engine for CpuEngine {
    fn is_remote(&self) -> bool {
        false
    }

    fn read(&mut self, store: Store, offset: usize, bytes: &mut [u8]) -> Result<()> {
        bytes.copy_from_slice(&cast_slice(&self.stores[store as usize])[offset..][..bytes.len()]);
        Ok(())
    }

    fn write(&mut self, store: Store, offset: usize, bytes: &[u8]) -> Result<()> {
        cast_slice_mut(&mut self.stores[store as usize])[offset..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn pack(&mut self, part: Region, message: &mut DeviceArray<u8>) -> Result<()> {
        let spins = cast_slice(&self.stores[Store::Spins as usize]);
        part.copy((spins, self.constants.design.spin_region()), (message.host_mut(), part));
        Ok(())
    }

    fn unpack(&mut self, part: Region, message: &DeviceArray<u8>) -> Result<()> {
        let spins = cast_slice_mut(&mut self.stores[Store::Spins as usize]);
        part.copy((message.host(), part), (spins, self.constants.design.spin_region()));
        Ok(())
    }

    fn clear(&mut self, records: usize) -> Result<()> {
        typed(&mut self.stores[Store::Tallies as usize])[..records * self.constants.design.slots()]
            .fill(Tally::default());
        Ok(())
    }

    fn sweep(&mut self, segment: &Segment) -> Result<()> {
        self.work(|work| {
            let (design, threads) = (&work.constants.design, work.constants.cpu.threads());
            let (groups, size) = (design.slots() / design.overlap_group_size, design.overlap_group_size);
            let balanced = groups.is_multiple_of(threads) || groups >= 4 * threads;
            if balanced || design.is_cluster() || design.layout.half() < 2 * SHARE {
                // SAFETY: the storage indices are a permutation, so no two groups share any spins.
                let sweep_group =
                    |group| unsafe { work.sweep_overlap_group(segment, group * size..(group + 1) * size) };
                return (0..groups).into_par_iter().for_each(sweep_group);
            }
            for sweep in 0..segment.sweeps {
                work.constants
                    .phases
                    .iter()
                    .for_each(|&phase| work.phase(segment, sweep, phase, 0..design.layout.own_row_count()));
                segment.record(sweep).inspect(|&record| work.tally(record));
            }
        })
    }

    fn phase(&mut self, segment: &Segment, sweep: u32, phase: Phase, rows: Range<usize>) -> Result<()> {
        self.work(|work| work.phase(segment, sweep, phase, rows))
    }

    fn tally(&mut self, record: usize) -> Result<()> {
        self.work(|work| work.tally(record))
    }

    fn accumulate(&mut self, segment: &Segment) -> Result<()> {
        let [_, _, _, tallies, sums, _, _, fields, betas, ..] = &mut self.stores;
        let (scales, sums) = (self.constants.design.scales(), typed::<Moments>(sums));
        for (record, tallies) in (0..segment.records() as u32).zip(typed::<Tally>(tallies).chunks(sums.len()))
        {
            let field =
                f64::from_bits(fields[segment.control(segment.first_measured + record * segment.every)]);
            if self.constants.design.reverses {
                for (slot, (sums, tally)) in sums.iter_mut().zip(tallies).enumerate() {
                    let beta = f64::from_bits(betas[self.constants.design.replica_and_temperature(slot).1]);
                    let moments = scales.moments(tally.map(|count| count as f64), field);
                    let moments = scales.with_reverse(moments, field, beta);
                    sums.iter_mut().zip(moments).for_each(|(sum, moment)| *sum += moment);
                }
                continue;
            }
            for (sums, tally) in sums.iter_mut().zip(tallies) {
                let moments = scales.moments(tally.map(|count| count as f64), field);
                sums.iter_mut().zip(moments).for_each(|(sum, moment)| *sum += moment);
            }
        }
        Ok(())
    }

    fn swap(&mut self, round: Round, record: usize) -> Result<()> {
        let [_, _, indices, tallies, _, statistics, _, fields, betas, ..] = &mut self.stores;
        let (design, field) = (&self.constants.design, f64::from_bits(fields[0]));
        let (storage_indices, statistics, betas) = (typed(indices), typed(statistics), typed(betas));
        let states = &mut typed(tallies)[record * design.slots()..];
        let state = TemperingState { betas, field, storage_indices, states, statistics };
        state.swap(design, design.key(Purpose::SpinSwap), round, energy);
        Ok(())
    }

    fn reverse(&mut self, sweep: u64) -> Result<()> {
        self.reverse_lattices(sweep);
        Ok(())
    }

    fn keep_lowest(&mut self) -> Result<()> {
        self.keep_lowest_lattices();
        Ok(())
    }
}
