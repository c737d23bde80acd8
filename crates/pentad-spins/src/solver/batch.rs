//! One lattice's systems: when they sweep, are measured and swap, on any device and any number of ranks.

use crate::case::Case;
use crate::cpu::CpuEngine;
use crate::cuda::CudaEngine;
use crate::engine::{Design, Engine, Store, Stretch, Swaps, controls};
use crate::fill;
use crate::layout::Layout;
use crate::moments::{Ledger, Moments, Tally};
use pentad_core::backend::Backend;
use pentad_core::communicator::Communicator;
use pentad_core::{Error, Result};

/// The most sweeps of a stretch, which keeps a kernel short.
const LONGEST_STRETCH: u64 = 4096;

/// How far a run has come.
#[derive(Clone, Copy, Debug, Default)]
pub struct Clock {
    /// The sweeps that it has taken.
    pub step: u64,
    /// The sweeps of the runs that it started from, whose random numbers it leaves alone.
    pub offset: u64,
}

/// One lattice's systems on this rank.
pub struct Batch {
    pub design: Design,
    pub engine: Box<dyn Engine>,
    pub ranks: Communicator,
    /// The layout of every rank.
    parts: Vec<Layout>,
    /// The controls on their way to the engine.
    tables: Vec<u32>,
    fields: Vec<f64>,
}

impl Batch {
    /// Allocates this rank's part, in its first state.
    pub fn new(case: &Case, whole: &Design, backend: &Backend, ranks: Communicator) -> Result<Self> {
        if whole.is_cluster() && ranks.size() > 1 {
            let error = Error::input(format!("a cluster update cannot be split over {} ranks", ranks.size()));
            return Err(error.at("spins.update").with_remedy("run it on one, or choose \"metropolis\""));
        }
        let parts: Vec<_> = (0..ranks.size()).map(|rank| whole.layout.part(rank, ranks.size())).collect();
        let design = Design { layout: parts[ranks.rank()].clone(), ..whole.clone() };
        let mut engine: Box<dyn Engine> =
            match backend.gpu.as_ref().filter(|_| !design.layout.layers.is_empty()) {
                Some(gpu) if ranks.size() > 1 => {
                    Box::new(CudaEngine::new(&design, &gpu.fork()?, &case.tuning)?)
                }
                Some(gpu) => Box::new(CudaEngine::new(&design, gpu, &case.tuning)?),
                None => Box::new(CpuEngine::new(&design, &backend.cpu)),
            };
        fill::spins(&mut *engine, &design, &backend.cpu, case.settings.start)?;
        if let Some(disorder) = &case.disorder {
            fill::bonds(&mut *engine, &design, &backend.cpu, disorder)?;
        }
        let betas: Vec<_> = (0..design.rungs).map(|rung| 1.0 / case.controls.temperature(rung, 1)).collect();
        engine.put(Store::Betas, 0, &betas)?;
        let tables = vec![0; Store::Tables.bytes(&design) / 4];
        let mut batch = Self { fields: vec![0.0; controls(&design)], design, engine, ranks, parts, tables };
        batch.reseat()?;
        batch.load_controls(case, 0, 1)?;
        Ok(batch)
    }

    /// Gives each slot the seat of its own number.
    pub fn reseat(&mut self) -> Result<()> {
        self.engine.put(Store::Seats, 0, &(0..self.design.slots() as u32).collect::<Vec<_>>())
    }

    /// Sends the thresholds and the field of so many sweeps after `step`.
    fn load_controls(&mut self, case: &Case, step: u64, sweeps: usize) -> Result<()> {
        let Design { rule, update, rungs, .. } = self.design;
        let tables = &mut self.tables[..sweeps * rungs * rule.table_words()];
        for ((sweep, tables), field) in
            (step + 1..).zip(tables.chunks_mut(rungs * rule.table_words())).zip(&mut self.fields)
        {
            case.controls.check(sweep)?;
            *field = case.controls.field(sweep);
            for (rung, table) in tables.chunks_mut(rule.table_words()).enumerate() {
                rule.fill_table(update, case.controls.temperature(rung, sweep), *field, table);
            }
        }
        self.engine.put(Store::Tables, 0, tables)?;
        self.engine.put(Store::Fields, 0, &self.fields[..sweeps])
    }

    /// The longest stretch from here, of at most so many sweeps.
    fn next_stretch(&self, case: &Case, clock: Clock, most: u64) -> Stretch {
        let (burn_in, every, varying) = (case.settings.burn_in, case.measure_every, case.controls.vary());
        let to_measurement = match clock.step.checked_sub(burn_in) {
            Some(since) => every - since % every,
            None => (burn_in - clock.step).saturating_add(every),
        };
        let until_full =
            to_measurement.saturating_add(every.saturating_mul(self.design.records() as u64 - 1));
        let to_swap = case.settings.tempering_every.map_or(u64::MAX, |every| every - clock.step % every);
        let longest = if varying { controls(&self.design) as u64 } else { LONGEST_STRETCH };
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
        while clock.step < end {
            let stretch = self.next_stretch(case, clock, end - clock.step);
            let records = stretch.records();
            if stretch.varying {
                self.load_controls(case, clock.step, stretch.sweeps as usize)?;
            }
            if records > 0 {
                self.engine.clear(records)?;
            }
            if self.ranks.size() == 1 {
                self.engine.sweep(&stretch)?;
            } else {
                self.sweep_with_others(&stretch)?;
            }
            if records > 0 {
                self.engine.accumulate(&stretch)?;
            }
            clock.step += u64::from(stretch.sweeps);
            if case.settings.tempering_every.is_some_and(|every| clock.step.is_multiple_of(every)) {
                let record =
                    stretch.record(stretch.sweeps - 1).map_or_else(|| self.count().map(|()| 0), Ok)?;
                let counted = clock.step > case.settings.burn_in;
                self.engine.swap(Swaps { sweep: clock.offset + clock.step - 1, record, counted })?;
            }
        }
        Ok(())
    }

    fn sweep_with_others(&mut self, stretch: &Stretch) -> Result<()> {
        let phases = self.design.layout.phases();
        for sweep in 0..stretch.sweeps {
            for &phase in &phases {
                self.engine.phase(stretch, sweep, phase)?;
                self.exchange(phase.parity)?;
            }
            stretch.record(sweep).map_or(Ok(()), |record| self.engine.tally(record))?;
        }
        self.add_up(stretch.records())
    }

    /// Renews one parity of the layers that ranks read of each other.
    fn exchange(&mut self, parity: usize) -> Result<()> {
        let (own, seats) = (&self.design.layout, self.design.slots());
        let places =
            |layer: usize| (0..seats).map(move |seat| seat * own.words() + own.start(parity, [0, layer]));
        for (rank, part) in self.parts.iter().enumerate() {
            for &layer in part.ghosts.iter().filter(|layer| own.layers.contains(layer)) {
                let words = places(layer)
                    .map(|place| self.engine.fetch::<u32>(Store::Spins, place, own.layer_words()));
                self.ranks.send(rank, &words.collect::<Result<Vec<_>>>()?.concat())?;
            }
        }
        for (rank, part) in self.parts.iter().enumerate() {
            for &layer in own.ghosts.iter().filter(|layer| part.layers.contains(layer)) {
                let words = self.ranks.receive::<u32>(rank)?;
                places(layer)
                    .zip(words.chunks(own.layer_words()))
                    .try_for_each(|(place, words)| self.engine.put(Store::Spins, place, words))?;
            }
        }
        Ok(())
    }

    /// Replaces the first records with their sums over all ranks.
    fn add_up(&mut self, records: usize) -> Result<()> {
        if self.ranks.size() == 1 || records == 0 {
            return Ok(());
        }
        let mut tallies = self.engine.fetch::<Tally>(Store::Tallies, 0, records * self.design.slots())?;
        self.ranks.reduce(tallies.as_flattened_mut(), |_, a, b| a + b)?;
        self.engine.put(Store::Tallies, 0, &tallies)
    }

    /// Puts the counts of the present state in the first record.
    fn count(&mut self) -> Result<()> {
        self.engine.clear(1)?;
        self.engine.tally(0)?;
        self.add_up(1)
    }

    /// The counts of each slot now.
    pub fn tallies(&mut self) -> Result<Vec<Tally>> {
        self.count()?;
        self.engine.fetch(Store::Tallies, 0, self.design.slots())
    }

    /// The sums of each slot's measurements.
    pub fn sums(&mut self) -> Result<Vec<Moments>> {
        self.engine.fetch(Store::Sums, 0, self.design.slots())
    }

    /// What tempering has done at each slot.
    pub fn ledgers(&mut self) -> Result<Vec<Ledger>> {
        self.engine.fetch(Store::Ledgers, 0, self.design.slots())
    }
}
