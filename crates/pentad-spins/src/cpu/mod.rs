//! The batch on the CPU.
//!
//! Many or small systems are dealt to the threads whole, for a stretch at a time. A few large ones are
//! split by rows, phase by phase.

mod clusters;
mod flat;
mod lattices;
mod pair;
mod rows;
mod tile;

use crate::engine::{Design, Engine, Store, Stretch, Swaps};
use crate::layout::Phase;
use crate::moments::{Ledger, Moments, Tally, count};
use crate::tempering::Ladders;
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use clusters::Clusters;
use flat::{Flat, Room};
use pentad_core::Result;
use pentad_core::backend::Cpu;
use pentad_core::communicator::{Communicator, Parcel};
use pentad_core::grid::Trade;
use pentad_core::random::{Key, Purpose};
use rayon::prelude::*;
use rows::{Lattice, System};
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};
use tile::Tile;

/// The fewest words of a phase that are worth handing to another thread.
const SHARE: usize = 2048;

/// The bytes that a thread needs for each spin to label all clusters, and to grow one, whose stack stays short.
pub const CLUSTER_BYTES: [f64; 2] = [5.0, 1.25];

/// A batch in the host's memory.
pub struct CpuEngine {
    kit: Kit,
    /// Each [`Store`], in whole `u64` for the alignment.
    stores: [Vec<u64>; 11],
}

/// What does not change during a run.
struct Kit {
    design: Design,
    cpu: Cpu,
    key: Key,
    phases: Vec<Phase>,
    wave: Vec<i32>,
    flat: Option<Flat>,
    scratch: Vec<Mutex<Scratch>>,
    /// The rooms for clusters that are not in use. They are large, so there are only as many as work at once.
    spare: Mutex<Vec<Clusters>>,
}

/// One thread's room to work in.
#[derive(Default)]
struct Scratch {
    tile: Box<Tile>,
    room: Option<Room>,
}

/// The arrays while the threads work on them.
struct Work<'a> {
    kit: &'a Kit,
    spins: Lattice<'a>,
    bonds: &'a [u32],
    seats: &'a [u32],
    tables: &'a [u32],
    tallies: Lattice<'a, Tally>,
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
        let kit = Kit {
            design: design.clone(),
            cpu: cpu.clone(),
            key: design.key(Purpose::SpinUpdate),
            phases: layout.phases(),
            flat: Flat::new(layout, &wave),
            wave,
            scratch: (0..cpu.threads()).map(|_| Mutex::default()).collect(),
            spare: Mutex::new(Vec::with_capacity(cpu.threads())),
        };
        Self { kit, stores: Store::ALL.map(|store| vec![0; store.bytes(design).div_ceil(8)]) }
    }

    fn work(&mut self, job: impl FnOnce(&Work<'_>) + Send) -> Result<()> {
        let [spins, bonds, seats, tallies, _, _, tables, ..] = &mut self.stores;
        let work = Work {
            kit: &self.kit,
            spins: Lattice::new(typed(spins)),
            bonds: cast_slice(bonds),
            seats: cast_slice(seats),
            tables: cast_slice(tables),
            tallies: Lattice::new(typed(tallies)),
        };
        self.kit.cpu.pool.install(|| job(&work));
        Ok(())
    }
}

impl Work<'_> {
    /// This thread's room. A thread runs no other task while it holds it.
    fn scratch(&self) -> MutexGuard<'_, Scratch> {
        self.kit.scratch[rayon::current_thread_index().unwrap_or(0)]
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn system(&self, slot: usize) -> System<'_> {
        let design = &self.kit.design;
        let (ladder, rung) = design.place(slot);
        let seat = |slot: usize| {
            self.spins.part(self.seats[slot] as usize * design.layout.words(), design.layout.words())
        };
        System {
            kit: self.kit,
            spins: seat(slot),
            partner: seat(slot - slot % design.team + (slot + 1) % design.team),
            bonds: &self.bonds[ladder / design.replicas * design.bond_words()..][..design.bond_words()],
            rung: design.first_rung + rung,
            identity: design.identity(ladder),
        }
    }

    fn table(&self, control: usize, rung: usize) -> &[u32] {
        let (rungs, words) = (self.kit.design.rungs, self.kit.design.rule.table_words());
        &self.tables[(control * rungs + rung - self.kit.design.first_rung) * words..][..words]
    }

    /// # Safety
    /// No other thread touches this slot's tallies.
    unsafe fn deposit(&self, record: usize, slot: usize, counts: Tally) {
        // SAFETY: the caller's promise.
        let tally = unsafe { &mut self.tallies.write(record * self.kit.design.slots() + slot, 1)[0] };
        *tally = add(*tally, counts);
    }

    /// The sum of `job` over these rows of every slot, which the threads share, goes to the record.
    fn by_rows(
        &self,
        rows: Range<usize>,
        record: Option<usize>,
        job: impl Fn(&System<'_>, Range<usize>) -> Tally + Sync,
    ) {
        let layout = &self.kit.design.layout;
        let share = SHARE.div_ceil(layout.width).max(rows.len() / (8 * self.kit.cpu.threads()));
        (0..self.kit.design.slots()).into_par_iter().for_each(|slot| {
            let system = self.system(slot);
            let parts = rows.clone().into_par_iter().step_by(share);
            let counts = parts
                .map(|first| job(&system, first..rows.end.min(first + share)))
                .reduce(Tally::default, add);
            if let Some(record) = record {
                // SAFETY: each slot has one task.
                unsafe { self.deposit(record, slot, counts) };
            }
        });
    }

    fn phase(&self, stretch: &Stretch, sweep: u32, phase: Phase, rows: Range<usize>) {
        self.by_rows(rows, stretch.record(sweep), |system, rows| {
            let (table, tile) = (self.table(stretch.control(sweep), system.rung), &mut self.scratch().tile);
            // SAFETY: the tasks have different systems or rows, and are all in this phase.
            unsafe { system.update(phase, rows, stretch.first + u64::from(sweep), table, tile) }
        });
    }

    fn tally(&self, record: usize) {
        // SAFETY: no task writes any spin.
        self.by_rows(0..self.kit.design.layout.own_row_count(), Some(record), |system, rows| unsafe {
            system.tally(rows)
        });
    }

    /// Takes one team at one temperature through the whole stretch.
    ///
    /// # Safety
    /// No other thread touches the spins or the tallies of these slots.
    unsafe fn sweep_team(&self, stretch: &Stretch, slots: Range<usize>) {
        let design = &self.kit.design;
        let (rows, Scratch { tile, room }) = (0..design.layout.own_row_count(), &mut *self.scratch());
        let spare = || self.kit.spare.lock().unwrap_or_else(PoisonError::into_inner);
        let mut clusters = design.is_cluster().then(|| spare().pop().unwrap_or_default());
        let mut flat = self.kit.flat.as_ref().map(|flat| (flat, room.get_or_insert_default()));
        if let Some((flat, room)) = &mut flat {
            // A team's replicas have the same bonds.
            flat.take_bonds(&self.system(slots.start), room);
        }
        for sweep in 0..stretch.sweeps {
            let (number, record) = (stretch.first + u64::from(sweep), stretch.record(sweep));
            for slot in slots.clone() {
                let (system, mut counts) = (self.system(slot), Tally::default());
                let table = self.table(stretch.control(sweep), system.rung);
                // SAFETY: the caller's promise covers the system and its tallies.
                unsafe {
                    if let Some(clusters) = &mut clusters {
                        counts[count::FLIPS] = clusters.sweep(&system, number, table[0]);
                    } else if let Some((flat, room)) = &mut flat {
                        counts[count::FLIPS] = flat.sweep(&system, number, table, room, tile);
                    } else {
                        for &phase in &self.kit.phases {
                            counts = add(counts, system.update(phase, rows.clone(), number, table, tile));
                        }
                    }
                    record.inspect(|&record| self.deposit(record, slot, counts));
                }
            }
            for (slot, record) in slots.clone().filter_map(|slot| Some((slot, record?))) {
                let system = self.system(slot);
                // SAFETY: the same promise, and a partner is in the same team.
                unsafe {
                    let counts = match &mut flat {
                        Some((flat, room)) => flat.tally(&system, room),
                        None => system.tally(rows.clone()),
                    };
                    self.deposit(record, slot, counts);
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

    fn send(&mut self, ranks: &Communicator, parts: &[Trade]) -> Result<()> {
        let (spins, seats) = (cast_slice(&self.stores[Store::Spins as usize]), self.kit.design.seats());
        parts.iter().try_for_each(|&(rank, part)| {
            let mut parcel = Parcel::with_room::<u8>(part.cells());
            ranks.packing(|| part.copy::<u8>((spins, seats), (parcel.values_mut(), part)));
            ranks.post(rank, parcel)
        })
    }

    fn receive(&mut self, ranks: &Communicator, parts: &[Trade]) -> Result<()> {
        let (spins, seats) =
            (cast_slice_mut(&mut self.stores[Store::Spins as usize]), self.kit.design.seats());
        parts.iter().try_for_each(|&(rank, part)| {
            let parcel = ranks.collect(rank)?;
            ranks.packing(|| part.copy::<u8>((parcel.values(), part), (spins, seats)));
            Ok(())
        })
    }

    fn clear(&mut self, records: usize) -> Result<()> {
        typed(&mut self.stores[Store::Tallies as usize])[..records * self.kit.design.slots()]
            .fill(Tally::default());
        Ok(())
    }

    fn sweep(&mut self, stretch: &Stretch) -> Result<()> {
        self.work(|work| {
            let (design, threads) = (&work.kit.design, work.kit.cpu.threads());
            let teams = design.slots() / design.team;
            let balanced = teams.is_multiple_of(threads) || teams >= 4 * threads;
            if balanced || design.is_cluster() || design.layout.half() < 2 * SHARE {
                // SAFETY: the seats are a permutation, so different teams have different spins.
                let team = |team: usize| unsafe {
                    work.sweep_team(stretch, team * design.team..(team + 1) * design.team)
                };
                return (0..teams).into_par_iter().for_each(team);
            }
            for sweep in 0..stretch.sweeps {
                work.kit
                    .phases
                    .iter()
                    .for_each(|&phase| work.phase(stretch, sweep, phase, 0..design.layout.own_row_count()));
                stretch.record(sweep).inspect(|&record| work.tally(record));
            }
        })
    }

    fn phase(&mut self, stretch: &Stretch, sweep: u32, phase: Phase, rows: Range<usize>) -> Result<()> {
        self.work(|work| work.phase(stretch, sweep, phase, rows))
    }

    fn tally(&mut self, record: usize) -> Result<()> {
        self.work(|work| work.tally(record))
    }

    fn accumulate(&mut self, stretch: &Stretch) -> Result<()> {
        let [_, _, _, tallies, sums, _, _, fields, betas, ..] = &mut self.stores;
        let (scales, sums) = (self.kit.design.scales(), typed::<Moments>(sums));
        for (record, tallies) in (0..stretch.records() as u32).zip(typed::<Tally>(tallies).chunks(sums.len()))
        {
            let field =
                f64::from_bits(fields[stretch.control(stretch.first_measured + record * stretch.every)]);
            if self.kit.design.reverses {
                for (slot, (sums, tally)) in sums.iter_mut().zip(tallies).enumerate() {
                    let beta = f64::from_bits(betas[self.kit.design.place(slot).1]);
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

    fn swap(&mut self, round: Swaps) -> Result<()> {
        let (design, [_, _, seats, tallies, _, ledgers, _, fields, betas, ..]) =
            (&self.kit.design, &mut self.stores);
        let (seats, ledgers, betas) = (typed::<u32>(seats), typed::<Ledger>(ledgers), typed::<f64>(betas));
        let tallies = &mut typed::<Tally>(tallies)[round.record * design.slots()..];
        Ladders { betas, field: f64::from_bits(fields[0]), seats, tallies, ledgers }.swap(design, round);
        Ok(())
    }

    fn reverse(&mut self, round: Swaps) -> Result<()> {
        self.reverse_lattices(round);
        Ok(())
    }

    fn keep_lowest(&mut self, record: usize) -> Result<()> {
        self.keep_lowest_lattices(record);
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}
