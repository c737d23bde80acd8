//! A simulation under way, which the run loop and the Rust API both drive.

use crate::case::Case;
use crate::field::Field;
use crate::job::Job;
use crate::restart::{self, Marks, Saved};
use crate::run::Folder;
use crate::suggest::suggestion;
use pentad_core::backend::{Backend, Device};
use pentad_core::communicator::Communicator;
use pentad_core::solver::Solver;
use pentad_core::{Error, Result, Warning};
use serde_json::{Map, Value as Json, json};
use std::fmt;
use std::path::Path;
use std::time::Instant;

/// A simulation in memory, which its owner steps and reads. It writes no files unless asked to
/// [`save`](Self::save); [`run`](crate::run()) does all that `pentad run` does.
pub struct Simulation {
    pub(crate) job: Job,
    pub(crate) backend: Backend,
    pub(crate) solver: Box<dyn Solver>,
    /// The time spent stepping, by this process and by those whose checkpoints it goes on from.
    pub(crate) seconds: f64,
}

impl Simulation {
    /// Checks a [`Case`] or one solver's settings, and puts the simulation in its first state.
    pub fn new(case: impl Into<Case>, device: Device) -> Result<Self> {
        let job = Job::new(&case.into())?;
        let backend = job.open(device, None)?;
        Self::start(job, backend, None)
    }

    /// The same for a case file.
    pub fn from_file(path: impl AsRef<Path>, device: Device) -> Result<Self> {
        Self::new(Case::from_file(path)?, device)
    }

    /// Goes on from the checkpoint that [`save`](Self::save) or a run left in `folder`, as if nothing
    /// had happened. The case must have the same physics as the one that was saved.
    pub fn resume(case: impl Into<Case>, folder: impl AsRef<Path>, device: Device) -> Result<Self> {
        let job = Job::new(&case.into())?;
        let saved = restart::require(folder.as_ref())?;
        restart::check_physics(&job, &saved.record.physics, folder.as_ref())?;
        let backend = job.open(device, None)?;
        Self::start(job, backend, Some(saved))
    }

    /// Builds the solver, in the saved state if there is one, and else as the case says.
    pub(crate) fn start(job: Job, backend: Backend, saved: Option<Saved>) -> Result<Self> {
        job.check_memory(&backend)?;
        let origin = if saved.is_none() { restart::origin(&job)? } else { None };
        let mut solver = job.plan.build(&backend, Communicator::default())?;
        if let Some(origin) = origin {
            restart::start_from(&mut *solver, origin)?;
        }
        let seconds = saved.map_or(Ok(0.0), |saved| restart::resume(&mut *solver, saved))?;
        Ok(Self { job, backend, solver, seconds })
    }

    /// Takes this many steps, or fewer if the case has `run.until_steady` and the steady state comes
    /// first. Fails if the simulation diverges.
    pub fn step(&mut self, steps: u64) -> Result<()> {
        let start = Instant::now();
        let outcome = self.solver.advance(steps);
        self.seconds += start.elapsed().as_secs_f64();
        outcome
    }

    /// The number of steps taken.
    pub fn steps(&self) -> u64 {
        self.solver.step()
    }

    /// The time in the case's units.
    pub fn time(&self) -> f64 {
        self.job.time(self.steps())
    }

    /// Whether the case has `run.until_steady` and the steady state has been reached.
    pub fn is_steady(&self) -> bool {
        self.solver.is_steady()
    }

    /// The settings that are allowed but probably unwise.
    pub fn warnings(&self) -> Vec<Warning> {
        self.job.plan.warnings()
    }

    /// The names that [`field`](Self::field) takes.
    pub fn field_names(&self) -> Vec<String> {
        self.solver.fields().into_iter().map(|field| field.name).collect()
    }

    /// Copies a field from the device.
    pub fn field(&mut self, name: &str) -> Result<Field> {
        let Some(info) = self.solver.fields().into_iter().find(|field| field.name == name) else {
            let names = self.field_names();
            let names: Vec<_> = names.iter().map(String::as_str).collect();
            return Err(
                Error::input(format!("there is no field `{name}`")).with_remedy(suggestion(name, &names))
            );
        };
        Field::read(&mut *self.solver, info)
    }

    /// The observables now, by the names of their columns in `series.csv`.
    pub fn observables(&mut self) -> Result<Vec<(String, f64)>> {
        Ok(self.solver.columns().into_iter().zip(self.solver.observe()?).collect())
    }

    /// The results so far, as in `summary.json`.
    pub fn summary(&mut self) -> Result<Json> {
        let results = self.solver.results()?;
        Ok(self.summary_with("finished", results))
    }

    pub(crate) fn summary_with(&self, status: &str, results: Map<String, Json>) -> Json {
        let plan = &self.job.plan;
        let (work, unit) = plan.work_per_step();
        let times = self.steps().max((!plan.has_steps()).into());
        let rate = if self.seconds > 0.0 { work * times as f64 / self.seconds } else { 0.0 };
        let mut run = json!({
            "status": status,
            "steps": self.steps(),
            "time": self.time(),
            "seconds": self.seconds,
            "rate": rate,
            "rate_unit": format!("{unit} per second"),
            "device": self.backend.describe(),
            "ranks": 1,
            "precision": plan.precision(),
            "seed": self.job.settings.run.seed,
            "version": crate::VERSION,
        });
        if self.job.settings.run.until_steady.is_some() {
            run["steady"] = self.is_steady().into();
        }
        json!({ "run": run, plan.name(): results })
    }

    /// Writes a checkpoint into `folder`, in place of any that is there. [`resume`](Self::resume),
    /// `pentad run --resume` and `run.from` all take such a folder.
    pub fn save(&mut self, folder: impl AsRef<Path>) -> Result<()> {
        let mut folder = Folder::new(folder.as_ref());
        folder.claim()?;
        // A run that resumes from here keeps the snapshots that the folder may hold, and begins a new series.
        let marks = Marks { last_row: None, last_snapshot: Some(self.steps()) };
        restart::save(self, folder.path(), marks)
    }
}

impl fmt::Debug for Simulation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Simulation")
            .field("solver", &self.job.plan.name())
            .field("device", &self.backend.describe())
            .field("steps", &self.steps())
            .finish_non_exhaustive()
    }
}
