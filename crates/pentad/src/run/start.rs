//! Decides how a run begins, from what its folder holds. Nothing here changes the folder.

use super::folder::{CASE, Folder};
use super::{Existing, Outcome, Status};
use crate::case::Case;
use crate::job::Job;
use crate::register::Origin;
use crate::restart;
use crate::saved::{self, Saved, finished_summary};
use crate::solvers::CATALOGS;
use pentad_core::communicator::Communicator;
use pentad_core::solver::{Progression, Stored};
use pentad_core::{Error, Result};
use pentad_io::checkpoint::FORMAT;
use serde_json::{Value as Json, json};
use std::fs;

pub enum Start {
    /// From the first step, in place of whatever results there are.
    Afresh,
    From(Box<Saved>),
    /// The very same run has finished, and there is nothing to add to what it left.
    Done(Box<Outcome>),
}

/// The physics of the run that would be resumed: its checkpoint's, or else that of a finished run's `case.toml`.
pub fn stored(folder: &Folder, existing: Existing, ranks: &Communicator) -> Option<Stored> {
    if existing != Existing::Resume {
        return None;
    }
    saved::stored(folder.path()).or_else(|| {
        finished_summary(folder.path())?;
        physics_of_results(folder, ranks).ok()
    })
}

fn physics_of_results(folder: &Folder, ranks: &Communicator) -> Result<Stored> {
    match folder.origin() {
        Some(Origin { format, physics, .. }) => Ok(Stored::new(format, physics)),
        None => Ok(Stored::new(FORMAT, job_of_format_1(folder, ranks)?.physics)),
    }
}

/// A folder of format 1 does not record its physics. It has only its `case.toml`, and the files as they are now.
fn job_of_format_1(folder: &Folder, ranks: &Communicator) -> Result<Job> {
    let tables = CATALOGS.iter().map(|catalog| (catalog.name, json!({})));
    Job::among(ranks, &Case::from_file(folder.join(CASE))?, Some(Stored::new(1, tables.collect())))
}

/// Fails unless the job would give again the results of a finished run that left no checkpoint. `case` is the text
/// that it would write to `case.toml`.
pub fn check_results(job: &Job, case: &str, folder: &Folder) -> Result<()> {
    let (Some(summary), path) = (finished_summary(folder.path()), folder.path().display()) else {
        return Ok(());
    };
    let earlier = physics_of_results(folder, &job.ranks).map_err(|cause| {
        Error::input(format!("the finished run in {path} cannot be compared ({cause})"))
            .with_remedy("give --force to replace it")
    })?;
    restart::compare_physics(job, earlier, folder.path())?;
    let is_longer = job.last_step.is_none_or(|last| Some(last) > summary["run"]["steps"].as_u64());
    if job.outline.progression == Progression::Steps && is_longer && finished(job, case, folder).is_none() {
        return Err(Error::input(format!(
            "the finished run in {path} has no checkpoint, so it cannot be extended"
        ))
        .with_remedy("give --force in place of --resume to start again, or another folder with --out"));
    }
    Ok(())
}

/// The summary of the folder's run if it has finished, and is the one that `case` and the job's inputs describe.
pub fn finished(job: &Job, case: &str, folder: &Folder) -> Option<Json> {
    let summary = finished_summary(folder.path())?;
    let is_same = match folder.origin() {
        // A solver that takes an input in each step looks at them itself.
        _ if job.takes_inputs() => false,
        Some(Origin { format, physics, .. }) => {
            let settings = |text: &str| text.parse::<toml::Table>().ok();
            restart::compare_physics(job, Stored::new(format, physics), folder.path()).is_ok()
                && fs::read_to_string(folder.join(CASE))
                    .is_ok_and(|earlier| earlier == case || settings(&earlier) == settings(case))
        }
        // Without a record the files may have changed, and a solve is quickly repeated.
        None if !job.has_steps() => false,
        None => {
            job_of_format_1(folder, &job.ranks).and_then(|earlier| earlier.filled_in()) == job.filled_in()
        }
    };
    is_same.then_some(summary)
}

/// `case` is the text that the run would write to `case.toml`.
pub fn decide(job: &Job, case: &str, folder: &Folder, existing: Existing) -> Result<Start> {
    if folder.holds_sweep() {
        return Err(Error::input(format!("{} holds the runs of a sweep", folder.path().display()))
            .with_remedy("give its --sweep again, or another folder with --out"));
    }
    match (folder.has_results()?, existing) {
        (false, _) | (true, Existing::Replace) => Ok(Start::Afresh),
        (true, Existing::Resume) => resume(job, case, folder),
        (true, Existing::Refuse) => Err(folder.is_taken()),
    }
}

fn resume(job: &Job, case: &str, folder: &Folder) -> Result<Start> {
    let saved = saved::find(folder.path(), &job.ranks)?;
    let saved_step = saved.as_ref().map(|saved| saved.record.step);
    let finished_step = finished_summary(folder.path()).and_then(|summary| summary["run"]["steps"].as_u64());

    match &saved {
        Some(saved) => restart::check_physics(job, saved, folder.path())?,
        // Starting afresh replaces the results, so it must give them again.
        None => check_results(job, case, folder)?,
    }
    // A checkpoint of the last step can bring back the results that the user has removed.
    let is_whole = finished_step > saved_step || finished_step == saved_step && folder.has_all_results(job);
    if is_whole && let Some(summary) = finished(job, case, folder) {
        return Ok(Start::Done(Box::new(Outcome::new(Status::Finished, summary, saved_step))));
    }
    if let (Some(last), Some(reached)) = (job.last_step, saved_step.max(finished_step))
        && last < reached
    {
        let path = folder.path().display();
        if job.takes_inputs() && job.settings.run.steps.is_none() {
            return Err(Error::input(format!(
                "{path} has reached step {reached}, but the case has {last} inputs"
            ))
            .with_remedy("put the others back, or give --force in place of --resume to start again"));
        }
        return Err(Error::input(format!(
            "the run ends at step {last}, but {path} has reached step {reached}"
        ))
        .at(job.length_key())
        .with_remedy("lengthen the run, or give --force in place of --resume to start again"));
    }
    Ok(saved.map_or(Start::Afresh, |saved| Start::From(Box::new(saved))))
}
