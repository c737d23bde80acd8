//! Writes the series, the snapshots and the checkpoints, each when its schedule says.

use super::extracts::ExtractSeries;
use super::folder::{FIELDS, SERIES};
use super::snapshots::Snapshots;
use crate::case::Schedule;
use crate::saved::LastOutput;
use crate::simulation::Simulation;
use pentad_core::pace::STRETCH;
use pentad_core::stopwatch::Activity;
use pentad_core::{Result, Warning};
use pentad_io::series::Series;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub struct Recorder {
    folder: PathBuf,
    series: Option<Series>,
    snapshots: Snapshots,
    extracts: Vec<ExtractSeries>,
    is_root: bool,
    series_every: Schedule,
    stops_for_rows: Schedule,
    fields_every: Schedule,
    checkpoint_every: Schedule,
    last_output: LastOutput,
    /// The step of the checkpoint in the folder.
    saved_step: Option<u64>,
    /// Whether that checkpoint may lack a change that took no step.
    is_outdated: bool,
    saved_at: Instant,
    flushed_at: Instant,
    pub warnings: Vec<Warning>,
}

/// Sets aside a series that a checkpoint cannot go on with, if it is there.
pub fn abandon_series(path: &Path) -> Result<Warning> {
    let mut message = format!("{SERIES} does not lead up to the checkpoint, so a new one is begun");
    if path.exists() {
        message += &format!("; the old one is now {}", pentad_io::atomic::set_aside(path)?.display());
    }
    Ok(Warning::new("output.series_every", message))
}

impl Recorder {
    /// Starts the output, or cuts it back to the last output of the checkpoint that the simulation came from.
    pub fn open(
        folder: &Path,
        simulation: &Simulation,
        last_output: LastOutput,
        saved_step: Option<u64>,
    ) -> Result<Self> {
        let (ranks, fields) = (&simulation.job.ranks, folder.join(FIELDS));
        let mut recorder = Self {
            folder: folder.into(),
            series: None,
            extracts: ExtractSeries::open_all(&fields, simulation)?,
            is_root: ranks.is_root(),
            snapshots: Snapshots::open(fields, simulation, last_output.last_snapshot)?,
            series_every: simulation.job.series_every(),
            stops_for_rows: simulation.job.stops_for_rows(),
            fields_every: simulation.job.fields_every(),
            checkpoint_every: simulation.job.checkpoint_every(),
            last_output,
            saved_step,
            is_outdated: false,
            saved_at: Instant::now(),
            flushed_at: Instant::now(),
            warnings: Vec::new(),
        };
        ranks.on_root(|| recorder.open_series(&simulation.solver.columns()))?;
        if ranks.broadcast(u8::from(recorder.last_output.last_row.is_none()))? == 1 {
            recorder.last_output.last_row = None;
        }
        Ok(recorder)
    }

    fn open_series(&mut self, columns: &[String]) -> Result<()> {
        let path = self.folder.join(SERIES);
        if let Some(last) = self.last_output.last_row {
            self.series = Series::resume(&path, columns, last)?;
        }
        if self.series.is_some() || self.series_every == Schedule::Never {
            return Ok(());
        }
        if self.last_output.last_row.take().is_some() || path.exists() {
            self.warnings.push(abandon_series(&path)?);
        }
        self.series = Some(Series::create(&path, columns)?);
        Ok(())
    }

    /// The next step after `step` at which something is due.
    pub fn next_step(&self, step: u64) -> Option<u64> {
        let schedules = [self.stops_for_rows, self.fields_every, self.checkpoint_every];
        let schedules = schedules.into_iter().chain(self.extracts.iter().map(ExtractSeries::every));
        schedules.filter_map(|schedule| schedule.next_after(step)).min()
    }

    /// The time until the clock calls for a checkpoint.
    pub fn time_to_checkpoint(&self) -> Duration {
        match self.checkpoint_every {
            Schedule::Clock(interval) => interval.saturating_sub(self.saved_at.elapsed()),
            _ => Duration::MAX,
        }
    }

    /// Writes what is due at the simulation's step and is not written yet.
    pub fn record(&mut self, simulation: &mut Simulation) -> Result<()> {
        let step = simulation.steps();
        self.snapshots.check()?;
        self.add_taken_rows(simulation)?;
        if self.series_every.includes(step) {
            self.add_row(simulation)?;
        }
        if self.fields_every.includes(step) {
            self.add_snapshot(simulation)?;
        }
        let mut due = self.extracts.iter_mut().filter(|series| series.every().includes(step));
        due.try_for_each(|series| series.take(simulation))?;
        let is_time = simulation.job.ranks.broadcast(u8::from(self.time_to_checkpoint().is_zero()))? == 1;
        if step > 0 && (self.checkpoint_every.includes(step) || is_time) {
            self.save(simulation)?;
        }
        if self.flushed_at.elapsed() >= STRETCH {
            self.flushed_at = Instant::now();
            self.series.as_mut().map_or(Ok(()), Series::flush)?;
            self.index_extracts()?;
        }
        Ok(())
    }

    /// Ends the output with the simulation's last step.
    ///
    /// The checkpoint comes first: time may be short, and its last output must not count the closing row.
    pub fn close(&mut self, simulation: &mut Simulation, finished: bool) -> Result<()> {
        if self.checkpoint_every != Schedule::Never {
            self.save(simulation)?;
        }
        if self.series_every != Schedule::Never {
            self.add_row(simulation)?;
        }
        if self.fields_every != Schedule::Never && finished {
            self.add_snapshot(simulation)?;
        }
        if finished {
            self.extracts.iter_mut().try_for_each(|series| series.take(simulation))?;
        }
        self.sync()
    }

    /// After a step has failed, saves the rows and the inputs that were done before it. The step's own error is the one to report.
    pub fn rescue(&mut self, simulation: &mut Simulation) {
        let _ = self.add_taken_rows(simulation);
        let _ = self.index_extracts();
        let has_work = simulation.job.takes_inputs() && simulation.steps() > 0;
        if has_work && self.checkpoint_every != Schedule::Never {
            let _ = self.save(simulation);
        }
    }

    /// The step of the checkpoint in the folder.
    pub fn saved_step(&self) -> Option<u64> {
        self.saved_step
    }

    /// Lets the snapshots that wait reach the disk, and gives those of the extracts.
    pub fn into_extracts(self) -> Vec<ExtractSeries> {
        self.extracts
    }

    /// The output folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Takes note that the state has changed without a step.
    pub fn outdate(&mut self) {
        self.is_outdated = true;
    }

    fn add_row(&mut self, simulation: &mut Simulation) -> Result<()> {
        let step = simulation.steps();
        if self.last_output.last_row != Some(step) && simulation.has_observables() {
            let measuring = simulation.time_spent_on(Activity::Measuring);
            let values = simulation.solver.observe()?;
            drop(measuring);
            self.push_row(simulation, step, &values)?;
        }
        Ok(())
    }

    fn add_taken_rows(&mut self, simulation: &Simulation) -> Result<()> {
        let last = self.last_output.last_row;
        let mut new = simulation.rows.iter().filter(|&&(step, _)| Some(step) > last);
        new.try_for_each(|(step, values)| self.push_row(simulation, *step, values))
    }

    fn push_row(&mut self, simulation: &Simulation, step: u64, values: &[f64]) -> Result<()> {
        self.series.as_mut().map_or(Ok(()), |series| series.push(step, simulation.job.time(step), values))?;
        self.last_output.last_row = Some(step);
        Ok(())
    }

    fn add_snapshot(&mut self, simulation: &mut Simulation) -> Result<()> {
        let step = Some(simulation.steps());
        if self.last_output.last_snapshot != step {
            self.snapshots.take(simulation)?;
            self.last_output.last_snapshot = step;
        }
        Ok(())
    }

    fn save(&mut self, simulation: &mut Simulation) -> Result<()> {
        if self.is_outdated || self.saved_step != Some(simulation.steps()) {
            // A checkpoint vouches for the output up to its last output, so that must be on the disk first.
            self.sync()?;
            simulation.write_checkpoint(&self.folder, self.last_output)?;
            (self.saved_step, self.is_outdated) = (Some(simulation.steps()), false);
        }
        self.saved_at = Instant::now();
        Ok(())
    }

    fn index_extracts(&mut self) -> Result<()> {
        self.extracts.iter_mut().filter(|_| self.is_root).try_for_each(ExtractSeries::write_index)
    }

    fn sync(&mut self) -> Result<()> {
        self.index_extracts()?;
        self.series.as_mut().map_or(Ok(()), Series::sync)?;
        self.snapshots.sync()
    }
}
