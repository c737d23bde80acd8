//! A checked case, and what follows from it before anything large is allocated.

use crate::case::{Case, Schedule, Settings, TrajectoryFormat, to_toml};
use crate::saved::{self, FROM_STATE};
use crate::solvers;
use pentad_core::backend::{Backend, Device};
use pentad_core::communicator::Communicator;
use pentad_core::report::{Fact, significant};
use pentad_core::solver::{Context, Length, Outline, Plan, Progression, SnapshotKind, Stored};
use pentad_core::{Error, Result};
use serde_json::{Value as Json, json};
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The longest run. Beyond it, steps are no longer exact as real numbers.
const STEP_LIMIT: u64 = 1 << 53;

const DEFAULT_CHECKPOINTS: Schedule = Schedule::Clock(Duration::from_secs(600));

pub struct Job {
    /// What the report calls it.
    pub name: String,
    /// The settings as given, but for `run.from`, which is absolute.
    pub settings: Settings,
    pub plan: Box<dyn Plan>,
    pub outline: Outline,
    /// The last step, burn-in included, if the case sets a length.
    pub last_step: Option<u64>,
    /// What a resumed run must share with the run that wrote the checkpoint, under the case's keys. It is
    /// taken once, so that input files may change or go while the run is under way.
    pub physics: Json,
    /// The ranks that share the work.
    pub ranks: Communicator,
}

impl Job {
    /// Checks a case, which need not have a length.
    pub fn new(case: &Case) -> Result<Self> {
        Self::among(&Communicator::default(), case, None)
    }

    /// The same together with other ranks, which all call it, and maybe to resume a `stored` run.
    pub fn among(ranks: &Communicator, case: &Case, stored: Option<Stored>) -> Result<Self> {
        let mut settings = case.settings()?;
        // Planning may pass messages, which differ from case to case.
        require_same(ranks, || format!("{settings:?}"))?;
        check_schedules(&settings)?;
        let folder = absolute(&case.folder)?;
        let run = &mut settings.run;
        run.from = run.from.take().map(|from| folder.join(from));
        if let Some(distance) = run.until_steady.filter(|&distance| distance <= 0.0 || distance >= 1.0) {
            return Err(Error::input(format!("{distance:?} is not between 0 and 1"))
                .at("run.until_steady")
                .with_remedy("it is a relative distance, such as 1e-4"));
        }
        let length = length(&settings)?;
        // A run resumes without the one that it began from, and then keeps that state's checksum.
        let from_state = settings.run.from.as_deref().and_then(saved::state_checksum);
        let from_state = from_state.or_else(|| stored.as_ref()?.value(&format!("run.{FROM_STATE}")));
        let context = Context {
            start_digest: from_state
                .as_ref()
                .and_then(|digits| u64::from_str_radix(digits, 16).ok())
                .unwrap_or(0),
            precision: settings.run.precision,
            seed: settings.run.seed,
            length,
            until_steady: settings.run.until_steady,
            is_continued: settings.run.from.is_some(),
            folder,
            tuning: settings.tuning.clone(),
            ranks: ranks.clone(),
            stored,
        };
        let plan = solvers::plan(&settings, &context)?;
        let outline = plan.outline();
        let length = length.or(match outline.progression {
            Progression::Steps => None,
            Progression::Inputs(count) => Some(Length::Steps(count)),
            Progression::Once => Some(Length::Steps(0)),
        });
        let last_step = length.map(|length| length.steps(outline.time_step).saturating_add(outline.burn_in));
        let physics = physics(&settings, &*plan, &outline, from_state)?;
        let job = Self {
            name: case.name.clone(),
            settings,
            plan,
            outline,
            last_step,
            physics,
            ranks: context.ranks,
        };
        job.check_steps()?;
        job.check_snapshots()?;
        job.check_intervals()?;
        Ok(job)
    }

    /// Checks a case that is to run by itself, and so must come to an end.
    pub fn to_run(ranks: &Communicator, case: &Case, stored: Option<Stored>) -> Result<Self> {
        let job = Self::among(ranks, case, stored)?;
        job.require_end().map(|()| job)
    }

    /// Fails unless a run of the case comes to an end.
    pub fn require_end(&self) -> Result<()> {
        if self.last_step.is_none() && self.settings.run.until_steady.is_none() {
            return Err(Error::input("the run has no length")
                .at("run.steps")
                .with_remedy("give steps, time or until_steady under [run]"));
        }
        Ok(())
    }

    /// Gives the run another length.
    pub fn set_steps(&mut self, steps: u64) -> Result<()> {
        (self.settings.run.steps, self.settings.run.time) = (Some(steps), None);
        self.last_step = Some(steps.saturating_add(self.outline.burn_in));
        self.check_steps()
    }

    fn check_steps(&self) -> Result<()> {
        let time_step = self.outline.time_step;
        let error = match (self.last_step, self.settings.run.time) {
            (Some(last), _) if last > STEP_LIMIT => {
                Error::input(format!("the run would take more than the limit of {STEP_LIMIT} steps"))
                    .with_remedy("shorten it")
            }
            (_, Some(time)) if time > 0.0 && Length::Time(time).steps(time_step) == 0 => {
                Error::input(format!("{time:?} is less than half a step of {}", significant(time_step, 4)))
                    .with_remedy("give a longer time")
            }
            _ => return Ok(()),
        };
        Err(error.at(self.length_key()))
    }

    fn check_intervals(&self) -> Result<()> {
        for (key, schedule) in [
            ("output.series_every", self.series_every()),
            ("output.fields_every", self.fields_every()),
            ("output.checkpoint_every", self.checkpoint_every()),
        ] {
            if let Schedule::Time { time, time_step } = schedule {
                Length::Time(time).interval(time_step, key)?;
            }
        }
        Ok(())
    }

    fn check_snapshots(&self) -> Result<()> {
        let (output, kind) = (&self.settings.output, self.outline.snapshots);
        let (key, lack) = if kind.is_none() && output.fields_every != Schedule::Never {
            ("output.fields_every", "snapshots")
        } else if !self.has_particles() && output.trajectory_format.is_some() {
            ("output.trajectory_format", "trajectory of particles")
        } else {
            return Ok(());
        };
        Err(Error::input(format!("[{}] has no {lack}", self.outline.name))
            .at(key)
            .with_remedy("leave it out"))
    }

    fn has_particles(&self) -> bool {
        self.outline.snapshots.is_some_and(SnapshotKind::has_particles)
    }

    /// Whether the work comes in steps, and is not done at once.
    pub fn has_steps(&self) -> bool {
        self.outline.progression != Progression::Once
    }

    /// Whether each step takes an input, such as a file.
    pub fn takes_inputs(&self) -> bool {
        self.outline.progression.inputs().is_some()
    }

    /// The key that sets the length of the run.
    pub fn length_key(&self) -> &'static str {
        if self.settings.run.time.is_some() { "run.time" } else { "run.steps" }
    }

    /// The time of a step in the case's units.
    pub fn time(&self, step: u64) -> f64 {
        step as f64 * self.outline.time_step
    }

    pub fn series_every(&self) -> Schedule {
        let default = NonZeroU64::new(self.outline.series_every).unwrap_or(NonZeroU64::MIN);
        let schedule =
            self.settings.output.series_every.unwrap_or(self.if_stepping(Schedule::Steps(default)));
        schedule.with_time_step(self.outline.time_step)
    }

    /// The steps at which the solver must stop for a row of the series.
    pub fn stops_for_rows(&self) -> Schedule {
        if self.outline.takes_rows { Schedule::Never } else { self.series_every() }
    }

    pub fn fields_every(&self) -> Schedule {
        self.settings.output.fields_every.with_time_step(self.outline.time_step)
    }

    pub fn checkpoint_every(&self) -> Schedule {
        let schedule = self.settings.output.checkpoint_every.unwrap_or(self.if_stepping(DEFAULT_CHECKPOINTS));
        schedule.with_time_step(self.outline.time_step)
    }

    /// The format of the trajectory, if the run writes one.
    pub fn trajectory(&self) -> Option<TrajectoryFormat> {
        let has_one = self.has_particles() && self.fields_every() != Schedule::Never;
        has_one.then(|| self.settings.output.trajectory_format.unwrap_or_default())
    }

    fn if_stepping(&self, schedule: Schedule) -> Schedule {
        if self.has_steps() { schedule } else { Schedule::Never }
    }

    /// The case with every default filled in and every path absolute.
    pub fn filled_in(&self) -> Result<String> {
        let Settings { mut run, mut output, tuning, .. } = self.settings.clone();
        run.precision = Some(self.outline.precision);
        output.series_every = Some(self.series_every());
        output.checkpoint_every = Some(self.checkpoint_every());
        if self.has_particles() {
            output.trajectory_format.get_or_insert_default();
        }
        let run =
            serde_json::to_value(run).map_err(|cause| Error::input(cause.to_string()).at("run.from"))?;
        let mut tables = json!({ "run": run, "output": output, "tuning": tuning });
        self.plan.tables().into_iter().for_each(|plan| tables[plan.outline().name] = plan.settings());
        to_toml(tables)
    }

    /// The solver's derived numbers, and those of the run.
    pub fn facts(&self) -> Vec<Fact> {
        let mut steps = match (self.last_step, self.settings.run.until_steady) {
            (Some(last), None) => last.to_string(),
            (Some(last), Some(_)) => format!("{last}, or fewer if steady sooner"),
            (None, _) => "until steady".into(),
        };
        if self.outline.burn_in > 0 {
            steps += &format!(", of which {} are burn-in", self.outline.burn_in);
        }
        let mut facts = self.outline.facts.clone();
        facts.extend(self.has_steps().then(|| Fact::new("steps", steps)));
        facts
    }

    /// Opens the device, which for `auto` is one that the case can run on.
    pub fn open(&self, device: Device, threads: Option<usize>) -> Result<Backend> {
        if device != Device::Auto || self.outline.runs_on_gpu {
            return Backend::for_rank(device, threads, &self.ranks);
        }
        Ok(Backend {
            reason: "the case's method needs it".into(),
            ..Backend::for_rank(Device::Cpu, threads, &self.ranks)?
        })
    }

    /// Fails unless the case fits in the memory that is free.
    pub fn check_memory(&self, backend: &Backend) -> Result<()> {
        self.plan.require_memory(backend, &self.ranks)
    }
}

/// Fails unless all ranks describe their case alike.
pub fn require_same(ranks: &Communicator, describe: impl FnOnce() -> String) -> Result<()> {
    if ranks.size() == 1 {
        return Ok(());
    }
    let digest = describe().bytes().fold(0, |sum: u64, byte| sum.wrapping_mul(257) ^ u64::from(byte));
    if ranks.broadcast(digest)? != digest {
        return Err(Error::input("the ranks were given different cases, or see different files")
            .with_remedy("give all the same command, or set PENTAD_MPI=off if each is a run of its own"));
    }
    Ok(())
}

fn physics(
    settings: &Settings,
    plan: &(dyn Plan + 'static),
    outline: &Outline,
    from_state: Option<String>,
) -> Result<Json> {
    // The name alone, so that a run still resumes after its folders have moved to another machine.
    let from = settings.run.from.as_deref().and_then(Path::file_name).map(|name| name.to_string_lossy());
    let mut run = json!({ "precision": outline.precision, "seed": settings.run.seed, "from": from });
    if let Some(state) = from_state {
        run[FROM_STATE] = state.into();
    }
    let mut physics = json!({ "run": run });
    for plan in plan.tables() {
        physics[plan.outline().name] = plan.physics()?;
    }
    Ok(physics)
}

fn absolute(folder: &Path) -> Result<PathBuf> {
    std::path::absolute(Path::new(".").join(folder)).map_err(|cause| Error::file("find", folder, &cause))
}

fn length(settings: &Settings) -> Result<Option<Length>> {
    let error = match (settings.run.steps, settings.run.time) {
        (Some(steps), Some(time)) => {
            Error::input(format!("both time = {time:?} and steps = {steps} are given"))
                .with_remedy("keep one of them")
        }
        (None, Some(time)) if time < 0.0 => {
            Error::input(format!("{time:?} is below 0")).with_remedy("give the length of the run")
        }
        (steps, time) => return Ok(steps.map(Length::Steps).or(time.map(Length::Time))),
    };
    Err(error.at("run.time"))
}

fn check_schedules(settings: &Settings) -> Result<()> {
    let output = &settings.output;
    for (key, schedule) in
        [("series_every", output.series_every), ("fields_every", Some(output.fields_every))]
    {
        if let Some(schedule @ Schedule::Clock(_)) = schedule {
            return Err(Error::input(format!("output {schedule} on the clock would differ from run to run"))
                .at(format!("output.{key}"))
                .with_remedy("give a number of steps, { time = T } in the case's units, or { log = N }"));
        }
    }
    Ok(())
}
