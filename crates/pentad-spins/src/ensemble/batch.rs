//! One lattice's systems: when they sweep, are measured and swap, on any device and any number of ranks.

use crate::case::{Case, defaults};
use crate::ensemble::decomposition::{Decomposition, LocalPart};
use crate::ising::cpu::CpuEngine;
use crate::ising::cuda::CudaEngine;
use crate::ising::engine::{Design, Engine, Segment, Store, Swaps, controls};
use crate::ising::fill;
use crate::ising::moments::{Moments, SwapStatistics, Tally};
use crate::ising::slab::Slab;
use bytemuck::Pod;
use pentad_core::Result;
use pentad_core::communicator::Communicator;
use pentad_core::domain::Domain;

/// The most sweeps of a segment, which keeps a kernel short.
const LONGEST_SEGMENT: u64 = 4096;

/// The sweeps between attempts to turn a lattice over. Measurements take in the reversed state anyway, so
/// attempts may be so rare that they cost nothing.
pub const REVERSAL_EVERY: u64 = 50;

/// How far a run has come.
#[derive(Clone, Copy, Debug, Default)]
pub struct Clock {
    /// The sweeps that it has taken.
    pub step: u64,
    /// The sweeps of the runs that it started from, whose random numbers it leaves alone.
    pub offset: u64,
}

/// One lattice's systems, and this rank's part of them.
pub struct Batch {
    /// The whole batch.
    pub design: Design,
    pub local: LocalPart,
    /// It holds the systems of the local part.
    pub engine: Box<dyn Engine>,
    pub ranks: Communicator,
    pub(super) temperature_ranks: Communicator,
    slab: Slab,
    /// The controls on their way to the engine.
    tables: Vec<u32>,
    fields: Vec<f64>,
}

impl Batch {
    /// Allocates this rank's part, in its first state.
    pub fn new(case: &Case, whole: &Design, domain: &Domain) -> Result<Self> {
        let (backend, ranks) = (&domain.backend, domain.ranks.clone());
        let decomposition = Decomposition::new(case, whole, ranks.size())?;
        let local = decomposition.local_part(whole, ranks.rank());
        let own = &local.design;
        let mut engine: Box<dyn Engine> = match backend.gpu.as_ref().filter(|_| !own.layout.layers.is_empty())
        {
            Some(gpu) => Box::new(CudaEngine::new(own, gpu, &case.tuning)?),
            None => Box::new(CpuEngine::new(own, &backend.cpu)),
        };
        fill::spins(&mut *engine, own, &backend.cpu, &case.starts())?;
        if let Some(disorder) = &case.disorder {
            fill::bonds(&mut *engine, own, &backend.cpu, disorder)?;
        }
        engine.put(Store::Betas, 0, &case.controls.betas()[local.temperature_range.clone()])?;
        let along = |axis| {
            Vec::from_iter(
                local.coordinates.into_iter().flat_map(|place| decomposition.ranks_along(place, axis)),
            )
        };
        let mut batch = Self {
            design: whole.clone(),
            temperature_ranks: ranks.group(along(1)),
            slab: Slab::new(own, &along(2), domain),
            tables: vec![0; Store::Tables.bytes(own) / 4],
            fields: vec![0.0; controls(own)],
            local,
            engine,
            ranks,
        };
        batch.reset_storage_indices()?;
        batch.load_controls(case, 0, 1)?;
        batch.reset_lowest()?;
        Ok(batch)
    }

    /// In an anneal, makes the present states the lowest so far.
    pub fn reset_lowest(&mut self) -> Result<()> {
        if !self.design.anneals || self.local.coordinates.is_none() {
            return Ok(());
        }
        self.engine.put(Store::LowestEnergies, 0, &vec![f64::MAX; self.local.design.slots()])?;
        self.count()?;
        self.engine.keep_lowest(0)
    }

    /// Makes each slot's storage index its own number.
    pub fn reset_storage_indices(&mut self) -> Result<()> {
        self.engine.put(Store::StorageIndices, 0, &(0..self.local.design.slots() as u32).collect::<Vec<_>>())
    }

    /// Sends the thresholds and the field of so many sweeps after `step`.
    fn load_controls(&mut self, case: &Case, step: u64, sweeps: usize) -> Result<()> {
        let Design { rule, temperature_count, temperature_offset, .. } = self.local.design;
        let tables = &mut self.tables[..sweeps * temperature_count * rule.table_words()];
        for ((sweep, tables), field) in
            (step + 1..).zip(tables.chunks_mut(temperature_count * rule.table_words())).zip(&mut self.fields)
        {
            *field = case.controls.field(sweep);
            for (temperature_index, table) in
                (temperature_offset..).zip(tables.chunks_mut(rule.table_words()))
            {
                let update = defaults::update(&self.design, &case.controls, temperature_index);
                rule.fill_table(update, case.controls.temperature(temperature_index, sweep), *field, table);
            }
        }
        self.engine.put(Store::Tables, 0, tables)?;
        self.engine.put(Store::Fields, 0, &self.fields[..sweeps])
    }

    /// The longest segment from here, of at most so many sweeps.
    fn next_segment(&self, case: &Case, clock: Clock, most: u64) -> Segment {
        let (burn_in, every, varying) = (case.burn_in, case.measure_every, case.controls.vary());
        let to_measurement = match clock.step.checked_sub(burn_in) {
            Some(since) => every - since % every,
            None => (burn_in - clock.step).saturating_add(every),
        };
        // An anneal stops at each measurement, to keep the state if it is the lowest.
        let records = if self.design.anneals { 1 } else { self.local.design.records() as u64 };
        let until_full = to_measurement.saturating_add(every.saturating_mul(records - 1));
        let mut to_swap = case.tempering_every.map_or(u64::MAX, |every| every - clock.step % every);
        if self.design.reverses {
            to_swap = to_swap.min(REVERSAL_EVERY - (clock.offset + clock.step) % REVERSAL_EVERY);
        }
        let longest = if varying { self.fields.len() as u64 } else { LONGEST_SEGMENT };
        Segment {
            first: clock.offset + clock.step,
            sweeps: most.min(until_full).min(to_swap).min(longest) as u32,
            first_measured: (to_measurement - 1).min(LONGEST_SEGMENT) as u32,
            every: every.min(LONGEST_SEGMENT) as u32,
            varying,
        }
    }

    /// Queues so many sweeps with their measurements and swaps.
    pub fn sweep(&mut self, case: &Case, mut clock: Clock, sweeps: u64) -> Result<()> {
        let end = clock.step + sweeps;
        while clock.step < end && self.local.coordinates.is_some() {
            let segment = self.next_segment(case, clock, end - clock.step);
            let records = segment.records();
            if segment.varying {
                self.load_controls(case, clock.step, segment.sweeps as usize)?;
            }
            if records > 0 {
                self.engine.clear(records)?;
            }
            if self.slab.ranks.size() == 1 {
                self.engine.sweep(&segment)?;
            } else {
                self.slab.sweep(&mut *self.engine, &self.local.design, &segment)?;
            }
            if records > 0 {
                self.engine.accumulate(&segment)?;
            }
            if records > 0 && self.design.anneals {
                self.engine.keep_lowest(0)?;
            }
            clock.step += u64::from(segment.sweeps);
            if case.tempering_every.is_some_and(|every| clock.step.is_multiple_of(every)) {
                let record =
                    segment.record(segment.sweeps - 1).map_or_else(|| self.count().map(|()| 0), Ok)?;
                let counted = clock.step > case.burn_in;
                let round = Swaps { sweep: clock.offset + clock.step - 1, record, counted };
                if self.temperature_ranks.size() == 1 {
                    self.engine.swap(round)?;
                } else {
                    self.swap_across_ranks(round, &case.controls.betas(), self.fields[0])?;
                }
            }
            if self.design.reverses && (clock.offset + clock.step).is_multiple_of(REVERSAL_EVERY) {
                self.count()?;
                self.engine.reverse(Swaps {
                    sweep: clock.offset + clock.step - 1,
                    record: 0,
                    counted: false,
                })?;
            }
        }
        Ok(())
    }

    /// The first entry of an array for each slot of the whole batch, on every rank.
    fn of_all_slots<T: Pod>(&mut self, store: Store) -> Result<Vec<T>> {
        let own = self.engine.fetch(store, 0, self.local.design.slots())?;
        if self.ranks.size() == 1 {
            return Ok(own);
        }
        let contributes = self.local.coordinates.is_some_and(|[.., slab]| slab == 0);
        let places = (0..own.len()).filter(|_| contributes).map(|slot| self.local.system(slot));
        let entries =
            places.map(|(replica, temperature_index)| self.design.slot(replica, temperature_index)).zip(own);
        super::exchange::all_gather(&self.ranks, self.design.slots(), entries)
    }

    /// Puts the counts of the present state in the first record.
    fn count(&mut self) -> Result<()> {
        self.engine.clear(1)?;
        self.engine.tally(0)?;
        self.slab.add_up(&mut *self.engine, self.local.design.slots())
    }

    /// The moments of each slot's present state, in this field.
    pub fn moments(&mut self, field: f64) -> Result<Vec<Moments>> {
        self.count()?;
        let (tallies, scales) = (self.of_all_slots::<Tally>(Store::Tallies)?, self.design.scales());
        Ok(tallies.iter().map(|tally| scales.moments(tally.map(|count| count as f64), field)).collect())
    }

    /// The lowest H of each slot in an anneal, and otherwise nothing.
    pub fn lowest_energies(&mut self) -> Result<Vec<f64>> {
        if self.design.anneals { self.of_all_slots(Store::LowestEnergies) } else { Ok(Vec::new()) }
    }

    /// The sums of each slot's measurements.
    pub fn sums(&mut self) -> Result<Vec<Moments>> {
        self.of_all_slots(Store::Sums)
    }

    /// The swap statistics of each slot.
    pub fn swap_statistics(&mut self) -> Result<Vec<SwapStatistics>> {
        self.of_all_slots(Store::SwapStatistics)
    }
}
