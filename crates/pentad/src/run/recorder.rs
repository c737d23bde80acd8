//! Writes the series, the snapshots and the checkpoints, each when its schedule says.

use super::folder::{FIELDS, Folder, SERIES};
use super::pace::STRETCH;
use super::snapshots::Snapshots;
use crate::case::Schedule;
use crate::restart::{self, Marks};
use crate::simulation::Simulation;
use pentad_core::{Error, Result, Warning};
use pentad_io::series::Series;
use std::time::{Duration, Instant};

/// A state of this size or more is saved at the end of a run only if the case asks for checkpoints.
const LARGE_STATE: u64 = 1 << 30;

pub struct Recorder<'a> {
    folder: &'a Folder,
    series: Option<Series>,
    snapshots: Snapshots,
    series_every: Schedule,
    fields_every: Schedule,
    checkpoint_every: Schedule,
    marks: Marks,
    /// The step of the checkpoint in the folder.
    saved_step: Option<u64>,
    saved_at: Instant,
    flushed_at: Instant,
    pub warnings: Vec<Warning>,
}

impl<'a> Recorder<'a> {
    /// Starts the output, or cuts it back to the marks of the checkpoint that the simulation came from.
    pub fn open(folder: &'a Folder, simulation: &Simulation, resumed: Option<Marks>) -> Result<Self> {
        let marks = resumed.unwrap_or_default();
        let mut recorder = Self {
            folder,
            series: None,
            snapshots: Snapshots::open(folder.join(FIELDS), simulation, marks.last_snapshot)?,
            series_every: simulation.job.series_every(),
            fields_every: simulation.job.settings.output.fields_every,
            checkpoint_every: simulation.job.checkpoint_every(),
            marks,
            saved_step: resumed.map(|_| simulation.steps()),
            saved_at: Instant::now(),
            flushed_at: Instant::now(),
            warnings: Vec::new(),
        };
        recorder.open_series(&simulation.solver.columns())?;
        Ok(recorder)
    }

    fn open_series(&mut self, columns: &[String]) -> Result<()> {
        let path = self.folder.join(SERIES);
        if let Some(last) = self.marks.last_row {
            self.series = Series::resume(&path, columns, last)?;
        }
        if self.series.is_some() || self.series_every == Schedule::Never {
            return Ok(());
        }
        if self.marks.last_row.take().is_some() || path.exists() {
            let mut message = format!("{SERIES} does not lead up to the checkpoint, so a new one is begun");
            if path.exists() {
                let mut names = (1..).map(|number| self.folder.join(&format!("series.{number}.csv")));
                let aside = names.find(|name| !name.exists()).unwrap_or_default();
                std::fs::rename(&path, &aside).map_err(|cause| Error::file("rename", &path, &cause))?;
                message += &format!("; the old one is now {}", aside.display());
            }
            self.warnings.push(Warning::new("output.series_every", message));
        }
        self.series = Some(Series::create(&path, columns)?);
        Ok(())
    }

    /// The next step after `step` at which something is due.
    pub fn next_step(&self, step: u64) -> Option<u64> {
        let schedules = [self.series_every, self.fields_every, self.checkpoint_every];
        schedules.into_iter().filter_map(|schedule| schedule.next_after(step)).min()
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
        if self.series_every.includes(step) {
            self.add_row(simulation)?;
        }
        if self.fields_every.includes(step) {
            self.add_snapshot(simulation)?;
        }
        if step > 0 && (self.checkpoint_every.includes(step) || self.time_to_checkpoint().is_zero()) {
            self.save(simulation)?;
        }
        if self.flushed_at.elapsed() >= STRETCH {
            self.flushed_at = Instant::now();
            self.series.as_mut().map_or(Ok(()), Series::flush)?;
        }
        Ok(())
    }

    /// Ends the output with the simulation's last step.
    ///
    /// The checkpoint comes first: time may be short, and its marks must not count the closing row.
    pub fn close(&mut self, simulation: &mut Simulation, finished: bool) -> Result<()> {
        let state: u64 = simulation.solver.state().iter().map(|array| array.bytes()).sum();
        let asked = simulation.job.settings.output.checkpoint_every.is_some();
        if self.checkpoint_every != Schedule::Never && (!finished || asked || state < LARGE_STATE) {
            self.save(simulation)?;
        }
        if self.series_every != Schedule::Never {
            self.add_row(simulation)?;
        }
        if self.fields_every != Schedule::Never && finished {
            self.add_snapshot(simulation)?;
        }
        self.sync()
    }

    /// The step of the checkpoint in the folder.
    pub fn saved_step(&self) -> Option<u64> {
        self.saved_step
    }

    fn add_row(&mut self, simulation: &mut Simulation) -> Result<()> {
        let step = simulation.steps();
        if let Some(series) = self.series.as_mut().filter(|_| self.marks.last_row != Some(step)) {
            series.push(step, simulation.time(), &simulation.solver.observe()?)?;
            self.marks.last_row = Some(step);
        }
        Ok(())
    }

    fn add_snapshot(&mut self, simulation: &mut Simulation) -> Result<()> {
        let step = Some(simulation.steps());
        if self.marks.last_snapshot != step {
            self.snapshots.take(&mut *simulation.solver)?;
            self.marks.last_snapshot = step;
        }
        Ok(())
    }

    fn save(&mut self, simulation: &mut Simulation) -> Result<()> {
        if self.saved_step != Some(simulation.steps()) {
            // A checkpoint vouches for the output up to its marks, so that must be on the disk first.
            self.sync()?;
            restart::save(simulation, self.folder.path(), self.marks)?;
            self.saved_step = Some(simulation.steps());
        }
        self.saved_at = Instant::now();
        Ok(())
    }

    fn sync(&mut self) -> Result<()> {
        self.series.as_mut().map_or(Ok(()), Series::sync)?;
        self.snapshots.sync()
    }
}
