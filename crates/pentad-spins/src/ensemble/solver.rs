//! The spins' side of [`Component`](pentad_core::solver::Component): a batch for each lattice, and its history.

use super::arrays::Kind;
use super::disorder::Disorder;
use super::history::{History, sum_by_temperature};
use super::results::Results;
use super::{Array, Batch, Clock, Ensemble, MOST_SWEEPS, analysis, report};
use pentad_core::array::{ArrayInfo, Sink, Source};
use pentad_core::domain::Domain;
use pentad_core::gpu::Buffer;
use pentad_core::report::{Report, Section};
use pentad_core::solver::{Contents, Given, Mesh, Monitor, Reporter, Restart, State, Stepper};
use pentad_core::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use std::sync::Arc;

/// The arrays of `final/`.
const FIELDS: [Kind; 3] = [Kind::Spins, Kind::Bonds, Kind::Lowest];

/// The part of a checkpoint that is no array.
#[derive(Serialize, Deserialize)]
struct Observers {
    /// The sweeps whose random numbers have been drawn, by this run and those before it.
    drawn: u64,
    histories: Vec<History>,
    #[serde(default)]
    disorder: Option<Disorder>,
}

/// A simulation of spins.
pub struct SpinsSolver {
    ensemble: Arc<Ensemble>,
    domain: Domain,
    batches: Vec<Batch>,
    histories: Vec<History>,
    clock: Clock,
}

impl SpinsSolver {
    /// The simulation of a batch for each of the ensemble's lattices.
    pub fn new(ensemble: Arc<Ensemble>, batches: Vec<Batch>, domain: &Domain) -> Self {
        let histories = batches.iter().map(|_| History::new()).collect();
        Self { ensemble, domain: domain.clone(), batches, histories, clock: Clock::default() }
    }

    /// These arrays of every batch, each with its batch and its kind.
    fn arrays(&self, kinds: &[Kind]) -> Vec<(ArrayInfo, usize, Kind)> {
        let mut arrays = Vec::new();
        for (index, batch) in self.batches.iter().enumerate() {
            let kinds = kinds.iter().filter(|&&kind| batch.has(kind));
            arrays.extend(kinds.map(|&kind| (batch.info(kind), index, kind)));
        }
        arrays
    }

    fn infos(&self, kinds: &[Kind]) -> Vec<ArrayInfo> {
        self.arrays(kinds).into_iter().map(|(info, ..)| info).collect()
    }

    /// The batch and the kind of the array with this name.
    fn find(&self, name: &str) -> Result<(usize, Kind)> {
        let arrays = self.arrays(&[&FIELDS[..], &self.state_kinds(), &self.snapshots()].concat());
        let found =
            arrays.into_iter().find_map(|(info, batch, kind)| (info.name == name).then_some((batch, kind)));
        found.ok_or_else(|| Error::failure(format!("the spins have no array `{name}`")))
    }

    /// The arrays of a checkpoint. All lattices have the same cuts.
    fn state_kinds(&self) -> [Kind; 6] {
        let earlier = Kind::Earlier(self.histories[0].cuts());
        [Kind::Packed, Kind::Sums, Kind::SwapStatistics, earlier, Kind::LowestPacked, Kind::LowestEnergies]
    }

    fn snapshots(&self) -> Vec<Kind> {
        (0..self.ensemble.controls.temperature_count()).map(Kind::Snapshot).collect()
    }

    fn analyse(&mut self) -> Result<Results> {
        let analyse = |(batch, history)| analysis::analyse(batch, history, self.clock.step);
        let lattices = self.batches.iter_mut().zip(&self.histories).map(analyse).collect::<Result<_>>()?;
        Ok(Results::new(self.ensemble.clone(), self.clock.step, lattices))
    }
}

impl Stepper for SpinsSolver {
    fn step(&self) -> u64 {
        self.clock.step
    }

    fn queue(&mut self, steps: u64, _: &mut Monitor) -> Result<()> {
        if steps > MOST_SWEEPS.saturating_sub(self.clock.offset + self.clock.step) {
            return Err(Error::failure("the sweeps would pass the limit of 2^40")
                .with_remedy("start anew with another seed"));
        }
        let Ensemble { ref controls, burn_in, measure_every, .. } = *self.ensemble;
        let end = self.clock.step + steps;
        // A bad value must not leave some batches ahead of the clock.
        if controls.vary() {
            (self.clock.step + 1..=end).try_for_each(|sweep| controls.check(sweep))?;
        }
        for (batch, history) in self.batches.iter_mut().zip(&mut self.histories) {
            let mut clock = self.clock;
            while clock.step < end {
                let bin_end = history.next_end().saturating_mul(measure_every).saturating_add(burn_in);
                batch.sweep(clock, end.min(bin_end) - clock.step)?;
                clock.step = end.min(bin_end);
                if clock.step == bin_end {
                    history.close(&self.ensemble, batch.of_all_slots(Array::Sums)?);
                }
            }
        }
        self.clock.step = end;
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        self.domain.synchronize()
    }
}

impl State for SpinsSolver {
    fn contents(&self) -> Contents {
        let (cells, spins) = (self.batches[0].model.sides.clone(), self.arrays(&[Kind::Spins]).into_iter());
        let mut images = self.infos(&self.snapshots());
        images.truncate(self.ensemble.controls.temperature_count());
        Contents {
            fields: self.infos(&FIELDS),
            writable: spins
                .map(|(info, batch, _)| (info.name, self.batches[batch].model.spins.1.clone()))
                .collect(),
            mesh: Some(Mesh { spacing: vec![1.0; cells.len()], cells, corner: [0.0; 3] }),
            images,
            checkpoint: self.infos(&self.state_kinds()),
        }
    }

    fn read(&mut self, name: &str, sink: &mut Sink<'_>) -> Result<()> {
        let (batch, kind) = self.find(name)?;
        self.batches[batch].read(kind, &self.histories[batch], sink)
    }

    fn read_on_gpu(&mut self, name: &str, target: &mut Buffer<u8>) -> Result<bool> {
        let (batch, array) = match self.find(name)? {
            (batch, Kind::Spins) => (batch, Array::Spins),
            (batch, Kind::Bonds) => (batch, Array::Bonds),
            _ => return Ok(false),
        };
        self.batches[batch].engine.convert(array, target, false).map(|()| true)
    }

    fn write(&mut self, name: &str, values: Given<'_>) -> Result<()> {
        let (batch, _) = self.find(name)?;
        match values {
            Given::Host(values) => self.batches[batch].write_spins(values.bytes()),
            Given::Gpu(values) => self.batches[batch].engine.convert(Array::Spins, values, true),
        }
    }

    fn observers(&self) -> Json {
        let observers = Observers {
            drawn: self.clock.offset + self.clock.step,
            histories: self.histories.iter().map(History::outline).collect(),
            disorder: Disorder::of(&self.ensemble),
        };
        serde_json::to_value(observers).unwrap_or_default()
    }

    fn restore(&mut self, arrays: &mut dyn Source, restart: Restart<'_>) -> Result<()> {
        let (Restart::Resume { observers, .. } | Restart::Anew { observers, .. }) = restart;
        let damaged = || {
            Error::input("the checkpoint's counters do not fit the spins").with_remedy("start the run again")
        };
        let Observers { drawn, mut histories, disorder } =
            Observers::deserialize(observers).map_err(|_| damaged())?;
        let runs = Disorder::of(&self.ensemble).zip(disorder);
        let sources = runs.map(|(own, stored)| own.source_replicas_in(stored)).transpose()?;
        self.batches.iter_mut().try_for_each(|batch| batch.restore_spins(arrays, sources.as_deref()))?;
        let Restart::Resume { step, .. } = restart else {
            self.clock = Clock { step: 0, offset: drawn };
            self.histories.fill_with(History::new);
            return self.batches.iter_mut().try_for_each(Batch::reset_counts);
        };
        let (systems, measurements) = (self.ensemble.systems, self.ensemble.measurements(step));
        let fitting =
            histories.iter().take(self.batches.len()).filter(|own| own.fits(&self.ensemble, measurements));
        if fitting.count() != self.batches.len() || drawn < step {
            return Err(damaged());
        }
        for (batch, history) in self.batches.iter_mut().zip(&mut histories) {
            let name = batch.info(Kind::Earlier(history.cuts())).name;
            for cut in 0..history.cuts() {
                let mut sums = vec![0.0; systems.slots() * self.ensemble.quantities.moments];
                arrays.read(&name, (cut * sums.len()) as u64, &mut sums)?;
                history.earlier.push(sums);
            }
            batch.restore_counts(arrays)?;
            batch.restore_lowest(arrays)?;
        }
        (self.clock, self.histories) = (Clock { step, offset: drawn - step }, histories);
        Ok(())
    }
}

impl Reporter for SpinsSolver {
    fn columns(&self) -> Vec<String> {
        let (mut columns, indices) = (Vec::new(), 0..self.ensemble.controls.temperature_count());
        if self.ensemble.controls.vary() {
            columns.extend(indices.clone().map(|index| self.ensemble.column("temperature", None, index)));
            columns.push("field".into());
        }
        for model in &self.ensemble.models {
            for index in indices.clone() {
                columns.extend(
                    self.ensemble.series().map(|own| self.ensemble.column(own.name, Some(model), index)),
                );
            }
        }
        columns
    }

    fn observe(&mut self) -> Result<Vec<f64>> {
        let (controls, sweep, mut values) = (&self.ensemble.controls, self.clock.step.max(1), Vec::new());
        let (field, systems) = (controls.field(sweep), &self.ensemble.systems);
        if controls.vary() {
            values.extend((0..controls.temperature_count()).map(|index| controls.temperature(index, sweep)));
            values.push(field);
        }
        for batch in &mut self.batches {
            for totals in sum_by_temperature(&self.ensemble, &batch.moments(field)?) {
                let series = self.ensemble.quantities.series.iter();
                values.extend(series.map(|places| totals[places.moment] / systems.total_replicas() as f64));
            }
        }
        Ok(values)
    }

    fn report(&mut self) -> Result<Report> {
        Ok(self.analyse()?.report())
    }

    fn sections(&mut self, _: &Report) -> Result<Vec<Section>> {
        let mut sections = report::averages(&self.analyse()?);
        sections.push(report::series(&self.ensemble));
        sections.push(report::pictures(&mut self.batches[report::largest(&self.ensemble)], self.clock.step)?);
        sections.retain(|section| !section.items.is_empty());
        Ok(sections)
    }
}
