//! From a case to an output folder, for every solver.

mod driver;
mod ending;
mod extracts;
pub(crate) mod folder;
mod progress;
mod recorder;
mod saving;
mod snapshots;
mod start;
mod trajectory;
mod writing;

pub(crate) use driver::{Driver, Until};
pub(crate) use folder::Folder;
pub(crate) use progress::Progress;
pub(crate) use recorder::abandon_series;
pub(crate) use start::check_results;
pub(crate) use writing::Run;

use crate::case::{Case, Schedule};
use crate::inputs::Inputs;
use crate::job::{Job, require_same};
use crate::simulation::Simulation;
use pentad_core::backend::Device;
use pentad_core::communicator::Communicator;
use pentad_core::report::Fact;
use pentad_core::solver::Interrupt;
use pentad_core::stopwatch::Activity;
use pentad_core::{Assumption, Result, Warning};
use pentad_io::console::{note, say};
use serde_json::Value as Json;
use start::Start;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// How to [`run`] a case: the options of `pentad run`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunOptions {
    /// The output folder.
    pub out: PathBuf,
    /// Where to run.
    pub device: Device,
    /// The number of CPU threads. The default is one for each core.
    pub threads: Option<usize>,
    /// What to do if the folder holds results.
    pub existing: Existing,
    /// The time on the clock after which the run saves a checkpoint and stops.
    pub max_wall: Option<Duration>,
    /// Set this from another thread, or from a signal handler, to make the run save and stop.
    pub stop: Arc<AtomicBool>,
    /// Whether to keep the device and the progress off standard error. Warnings always go there.
    pub quiet: bool,
    /// True for as long as there is nothing to save, so that Ctrl-C may end the process at once.
    pub(crate) has_no_state: Arc<AtomicBool>,
}

impl RunOptions {
    /// The defaults of `pentad run`, with this output folder.
    pub fn new(out: impl Into<PathBuf>) -> Self {
        Self {
            out: out.into(),
            device: Device::Auto,
            threads: None,
            existing: Existing::Refuse,
            max_wall: None,
            stop: Arc::default(),
            quiet: false,
            has_no_state: Arc::new(true.into()),
        }
    }

    pub(crate) fn tell(&self, text: impl std::fmt::Display) {
        if !self.quiet {
            note(text);
        }
    }
}

/// What a run does with the results that its folder already holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Existing {
    /// It fails and leaves them.
    Refuse,
    /// It goes on from their checkpoint, as with `--resume`.
    Resume,
    /// It removes them, as with `--force`.
    Replace,
}

/// How a run ended, if it did not fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It reached its last step or its steady state.
    Finished,
    /// It was asked to stop, or ran out of time.
    Stopped,
}

/// What came of a run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// How it ended.
    pub status: Status,
    /// The contents of `summary.json`.
    pub summary: Json,
    /// The step of the checkpoint in the folder, if there is one.
    pub checkpoint: Option<u64>,
    pub(crate) headlines: Vec<Fact>,
    pub(crate) assumptions: Vec<Assumption>,
    pub(crate) report: Option<PathBuf>,
}

impl Outcome {
    /// Whether the run was stopped after its last checkpoint.
    pub(crate) fn has_lost_steps(&self) -> bool {
        self.status == Status::Stopped
            && self.checkpoint.is_none_or(|step| self.summary["run"]["steps"] != step)
    }

    fn new(status: Status, summary: Json, checkpoint: Option<u64>) -> Self {
        Self { status, summary, checkpoint, headlines: Vec::new(), assumptions: Vec::new(), report: None }
    }
}

/// Runs a case to its end and fills its output folder, as `pentad run` does.
///
/// After an error of the kind [`Input`](crate::ErrorKind::Input) the folder is as it was, unless a later
/// one of several input files is at fault. A run that fails on the way keeps its last good checkpoint, and
/// tells of the failure in `summary.json`.
pub fn run(case: impl Into<Case>, options: &RunOptions) -> Result<Outcome> {
    run_on(&Communicator::default(), &case.into(), options)
}

/// The job of a case that all ranks can share, and its `case.toml`.
fn plan(ranks: &Communicator, case: &Case, options: &RunOptions) -> Result<(Job, String)> {
    let stored = start::stored(&Folder::new(&options.out), options.existing, ranks);
    let job = Job::to_run(ranks, case, stored)?;
    let case = format!("{}{}", crate::case::CASE_HEADING, job.filled_in()?);
    require_same(ranks, || format!("{case}{}", job.physics))?;
    if ranks.size() > 1 {
        job.plan.split(false, ranks.size())?;
    }
    Ok((job, case))
}

/// The summary in the folder, if that is of a finished run of this very case.
pub(crate) fn summary_if_finished(case: &Case, options: &RunOptions) -> Option<Json> {
    let (job, case) = plan(&Communicator::default(), case, options).ok()?;
    start::finished(&job, &case, &Folder::new(&options.out))
}

/// Fails if a run would be refused for its case, its folder or its memory. It changes nothing, and gives the run's
/// inputs, and the summary of a resumed run that has nothing left to do.
pub(crate) fn check(
    ranks: &Communicator,
    case: &Case,
    options: &RunOptions,
) -> Result<(Inputs, Option<Json>)> {
    let ((job, case), folder) = (plan(ranks, case, options)?, Folder::new(&options.out));
    let (start, inputs) = (start::decide(&job, &case, &folder, options.existing)?, Inputs::of(&job));
    if let Some(summary) =
        start::finished(&job, &case, &folder).filter(|_| options.existing == Existing::Resume)
    {
        return Ok((inputs, Some(summary)));
    }
    let backend = job.open(options.device, options.threads)?;
    job.check_memory(&backend)?;
    job.plan.scan(&backend)?;
    // Some faults show only when the solver is built, which is worth its time where results are at stake.
    if matches!(start, Start::Afresh) && (folder.has_results()? || job.settings.run.from.is_some()) {
        Simulation::start(job, backend, None)?;
    }
    Ok((inputs, None))
}

/// The same as [`run`], as one of several ranks. The folder is rank 0's to lock and to change.
pub(crate) fn run_on(ranks: &Communicator, case: &Case, options: &RunOptions) -> Result<Outcome> {
    let began = Instant::now();
    let ((job, case), mut folder) = (plan(ranks, case, options)?, Folder::new(&options.out));
    ranks.on_root(|| folder.lock_if_used())?;
    let had_results = folder.has_results()?;
    let saved = match start::decide(&job, &case, &folder, options.existing)? {
        Start::Afresh => None,
        Start::From(saved) => Some(*saved),
        Start::Done(outcome) => return ranks.barrier().map(|()| *outcome),
    };
    let resumed = saved.as_ref().map(|saved| saved.record.output);

    let inputs = Inputs::of(&job);
    let backend = job.open(options.device, options.threads)?;
    backend.stopwatch().add(Activity::StartUp, began.elapsed());
    let start_up = backend.stopwatch().time(Activity::StartUp);
    options.tell(format_args!("Device: {}", backend.describe_choice()));
    job.check_memory(&backend)?;
    job.plan.scan(&backend)?;
    let warnings = warnings(&job, options);
    warnings.iter().for_each(warn);
    drop(start_up);
    let mut simulation = Simulation::start(job, backend, saved)?;

    options.has_no_state.fetch_and(!simulation.job.has_steps(), Ordering::Relaxed);

    // Only now is the input known to be good, and the folder may change.
    ranks.on_root(|| {
        folder.protect(&inputs, Some(&*simulation.solver))?;
        folder.claim()?;
        if folder.has_results()? == had_results { Ok(()) } else { Err(folder.in_use()) }
    })?;
    if resumed.is_some() {
        options.tell(format_args!("Resuming at step {}", simulation.steps()));
    }
    let mut run = Run::open(folder, case, &simulation, resumed, resumed.map(|_| simulation.steps()))?;
    run.warnings.iter().for_each(warn);
    run.warnings.splice(0..0, warnings);
    let stepping = step_to_the_end(&mut simulation, &mut run, options, began);
    run.end(&mut simulation, stepping, &mut warn)
}

fn step_to_the_end(
    simulation: &mut Simulation,
    run: &mut Run,
    options: &RunOptions,
    began: Instant,
) -> Result<Status> {
    let mut progress = (!options.quiet).then(|| Progress::new(&simulation.job, simulation.steps()));
    let stop = Arc::clone(&options.stop);
    let until = Until {
        step: u64::MAX,
        time: options.max_wall.map_or(Duration::MAX, |wall| wall.saturating_sub(began.elapsed())),
        interrupt: &(Arc::new(move || stop.load(Ordering::Relaxed)) as Interrupt),
    };
    Driver::default().advance(simulation, Some(run), until, |simulation| {
        progress.iter_mut().for_each(|progress| progress.reached(simulation.steps()));
        Ok(None)
    })
}

/// Prints what Pentad chose, if anything.
pub(crate) fn show_assumptions(assumptions: &[Assumption]) -> Result<()> {
    assumptions.iter().try_for_each(|assumption| say(format_args!("assumed: {assumption}")))
}

pub(crate) fn warn(warning: &Warning) {
    note(format_args!("warning: {warning}"));
}

fn warnings(job: &Job, options: &RunOptions) -> Vec<Warning> {
    let mut warnings = job.plan.notices().warnings;
    if options.max_wall.is_some() && job.has_steps() && job.checkpoint_every() == Schedule::Never {
        let message = "with \"never\", a run that --max-wall stops cannot be resumed";
        warnings.push(Warning::new("output.checkpoint_every", message));
    }
    warnings
}
