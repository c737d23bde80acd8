//! One lattice's systems: when they sweep, are measured and swap, on any device and any number of ranks.

use super::sharing::Partners;
use crate::case::{Case, defaults};
use crate::cpu::CpuEngine;
use crate::cuda::CudaEngine;
use crate::deal::{Deal, Hand};
use crate::engine::{Design, Engine, Store, Stretch, Swaps, controls};
use crate::fill;
use crate::moments::{Ledger, Moments, Tally};
use bytemuck::Pod;
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::communicator::Communicator;

/// The most sweeps of a stretch, which keeps a kernel short.
const LONGEST_STRETCH: u64 = 4096;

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
    pub hand: Hand,
    /// It holds the systems of the hand.
    pub engine: Box<dyn Engine>,
    pub ranks: Communicator,
    pub(super) partners: Partners,
    /// The controls on their way to the engine.
    tables: Vec<u32>,
    fields: Vec<f64>,
}

impl Batch {
    /// Allocates this rank's part, in its first state.
    pub fn new(case: &Case, whole: &Design, backend: &Backend, ranks: Communicator) -> Result<Self> {
        let deal = Deal::new(case, whole, ranks.size())?;
        let hand = deal.hand(whole, ranks.rank());
        let own = &hand.design;
        let mut engine: Box<dyn Engine> = match backend.gpu.as_ref().filter(|_| !own.layout.layers.is_empty())
        {
            Some(gpu) if ranks.size() > 1 => Box::new(CudaEngine::new(own, &gpu.fork()?, &case.tuning)?),
            Some(gpu) => Box::new(CudaEngine::new(own, gpu, &case.tuning)?),
            None => Box::new(CpuEngine::new(own, &backend.cpu)),
        };
        fill::spins(&mut *engine, own, &backend.cpu, &case.starts())?;
        if let Some(disorder) = &case.disorder {
            fill::bonds(&mut *engine, own, &backend.cpu, disorder)?;
        }
        engine.put(Store::Betas, 0, &case.controls.betas()[hand.rungs.clone()])?;
        let mut batch = Self {
            design: whole.clone(),
            partners: Partners::new(whole, deal, &hand, &ranks),
            tables: vec![0; Store::Tables.bytes(own) / 4],
            fields: vec![0.0; controls(own)],
            hand,
            engine,
            ranks,
        };
        batch.reseat()?;
        batch.load_controls(case, 0, 1)?;
        batch.reset_lowest()?;
        Ok(batch)
    }

    /// In an anneal, makes the present states the lowest so far.
    pub fn reset_lowest(&mut self) -> Result<()> {
        if !self.design.anneals || self.hand.place.is_none() {
            return Ok(());
        }
        self.engine.put(Store::LowestEnergies, 0, &vec![f64::MAX; self.hand.design.slots()])?;
        self.count()?;
        self.engine.keep_lowest(0)
    }

    /// Gives each slot the seat of its own number.
    pub fn reseat(&mut self) -> Result<()> {
        self.engine.put(Store::Seats, 0, &(0..self.hand.design.slots() as u32).collect::<Vec<_>>())
    }

    /// Sends the thresholds and the field of so many sweeps after `step`.
    fn load_controls(&mut self, case: &Case, step: u64, sweeps: usize) -> Result<()> {
        let Design { rule, rungs, first_rung, .. } = self.hand.design;
        let tables = &mut self.tables[..sweeps * rungs * rule.table_words()];
        for ((sweep, tables), field) in
            (step + 1..).zip(tables.chunks_mut(rungs * rule.table_words())).zip(&mut self.fields)
        {
            *field = case.controls.field(sweep);
            for (rung, table) in (first_rung..).zip(tables.chunks_mut(rule.table_words())) {
                let update = defaults::update(&self.design, &case.controls, rung);
                rule.fill_table(update, case.controls.temperature(rung, sweep), *field, table);
            }
        }
        self.engine.put(Store::Tables, 0, tables)?;
        self.engine.put(Store::Fields, 0, &self.fields[..sweeps])
    }

    /// The longest stretch from here, of at most so many sweeps.
    fn next_stretch(&self, case: &Case, clock: Clock, most: u64) -> Stretch {
        let (burn_in, every, varying) = (case.burn_in, case.measure_every, case.controls.vary());
        let to_measurement = match clock.step.checked_sub(burn_in) {
            Some(since) => every - since % every,
            None => (burn_in - clock.step).saturating_add(every),
        };
        // An anneal stops at each measurement, to keep the state if it is the lowest.
        let records = if self.design.anneals { 1 } else { self.hand.design.records() as u64 };
        let until_full = to_measurement.saturating_add(every.saturating_mul(records - 1));
        let mut to_swap = case.tempering_every.map_or(u64::MAX, |every| every - clock.step % every);
        if self.design.reverses {
            to_swap = to_swap.min(REVERSAL_EVERY - (clock.offset + clock.step) % REVERSAL_EVERY);
        }
        let longest = if varying { self.fields.len() as u64 } else { LONGEST_STRETCH };
        Stretch {
            first: clock.offset + clock.step,
            sweeps: most.min(until_full).min(to_swap).min(longest) as u32,
            first_measured: (to_measurement - 1).min(LONGEST_STRETCH) as u32,
            every: every.min(LONGEST_STRETCH) as u32,
            varying,
        }
    }

    /// Queues so many sweeps with their measurements and swaps.
    pub fn sweep(&mut self, case: &Case, mut clock: Clock, sweeps: u64) -> Result<()> {
        let end = clock.step + sweeps;
        while clock.step < end && self.hand.place.is_some() {
            let stretch = self.next_stretch(case, clock, end - clock.step);
            let records = stretch.records();
            if stretch.varying {
                self.load_controls(case, clock.step, stretch.sweeps as usize)?;
            }
            if records > 0 {
                self.engine.clear(records)?;
            }
            if self.partners.slabs.size() == 1 {
                self.engine.sweep(&stretch)?;
            } else {
                self.sweep_slab(&stretch)?;
            }
            if records > 0 {
                self.engine.accumulate(&stretch)?;
            }
            if records > 0 && self.design.anneals {
                self.engine.keep_lowest(0)?;
            }
            clock.step += u64::from(stretch.sweeps);
            if case.tempering_every.is_some_and(|every| clock.step.is_multiple_of(every)) {
                let record =
                    stretch.record(stretch.sweeps - 1).map_or_else(|| self.count().map(|()| 0), Ok)?;
                let counted = clock.step > case.burn_in;
                let round = Swaps { sweep: clock.offset + clock.step - 1, record, counted };
                if self.partners.rungs.size() == 1 {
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
        let own = self.engine.fetch(store, 0, self.hand.design.slots())?;
        if self.ranks.size() == 1 {
            return Ok(own);
        }
        let speaks = self.hand.place.is_some_and(|[.., slab]| slab == 0);
        let places = (0..own.len()).filter(|_| speaks).map(|slot| self.hand.system(slot));
        let entries = places.map(|(ladder, rung)| self.design.slot(ladder, rung)).zip(own);
        super::sharing::pooled(&self.ranks, self.design.slots(), entries)
    }

    /// Puts the counts of the present state in the first record.
    fn count(&mut self) -> Result<()> {
        self.engine.clear(1)?;
        self.engine.tally(0)?;
        self.add_up(1)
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

    /// What tempering has done at each slot.
    pub fn ledgers(&mut self) -> Result<Vec<Ledger>> {
        self.of_all_slots(Store::Ledgers)
    }
}
