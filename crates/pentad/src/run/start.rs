//! Decides how a run begins, from what its folder holds. Nothing here changes the folder.

use super::folder::{CASE, Folder, finished_summary};
use super::{Existing, Outcome, Status};
use crate::case::Case;
use crate::job::Job;
use crate::restart::{self, Saved};
use pentad_core::communicator::Communicator;
use pentad_core::solver::Stored;
use pentad_core::{Error, Result};
use pentad_io::checkpoint::FORMAT;
use serde_json::Value as Json;
use std::fs;

pub enum Start {
    /// From the first step, in place of whatever results there are.
    Afresh,
    From(Box<Saved>),
    /// The very same run has finished, and left no checkpoint of its end to take up.
    Done(Box<Outcome>),
}

/// The physics of the run that would be resumed: its checkpoint's, or else that of a finished run's `case.toml`.
pub fn stored(folder: &Folder, existing: Existing, ranks: &Communicator) -> Option<Stored> {
    if existing != Existing::Resume {
        return None;
    }
    restart::stored(folder.path()).or_else(|| {
        finished_summary(folder.path())?;
        Some(Stored { format: FORMAT, physics: physics_of_case(folder, ranks).ok()? })
    })
}

fn physics_of_case(folder: &Folder, ranks: &Communicator) -> Result<Json> {
    Ok(Job::among(ranks, &Case::from_file(folder.join(CASE))?, None)?.physics)
}

/// `case` is the text that the run would write to `case.toml`.
pub fn decide(job: &Job, case: &str, folder: &Folder, existing: Existing) -> Result<Start> {
    let start = match (folder.has_results()?, existing) {
        (false, _) | (true, Existing::Replace) => Start::Afresh,
        (true, Existing::Resume) => resume(job, case, folder)?,
        (true, Existing::Refuse) => return Err(folder.is_taken()),
    };
    if let (Start::Afresh, Some(from)) = (&start, &job.settings.run.from)
        && let (Ok(from), Ok(own)) = (from.canonicalize(), folder.path().canonicalize())
        && (from == own || from == own.join(restart::CHECKPOINT))
    {
        return Err(Error::input("the run would replace the checkpoint that it starts from")
            .at("run.from")
            .with_remedy("choose another folder with --out"));
    }
    Ok(start)
}

fn resume(job: &Job, case: &str, folder: &Folder) -> Result<Start> {
    let saved = restart::find(folder.path(), &job.ranks)?;
    let saved_step = saved.as_ref().map(|saved| saved.record.step);
    let finished = finished_summary(folder.path());
    let finished_step = finished.as_ref().and_then(|summary| summary["run"]["steps"].as_u64());

    if let Some(saved) = &saved {
        restart::check_physics(job, saved, folder.path())?;
    }
    if let Some(summary) = finished.filter(|_| finished_step > saved_step) {
        if saved.is_none() {
            // Starting afresh replaces the results, so it must give them again.
            let earlier = physics_of_case(folder, &job.ranks).map_err(|cause| {
                Error::input(format!(
                    "the finished run in {} cannot be compared ({cause})",
                    folder.path().display()
                ))
                .with_remedy("give --force to replace it")
            })?;
            restart::compare_physics(job, &earlier, folder.path())?;
        }
        let has_more = job.plan.inputs().is_some() && job.last_step > finished_step;
        if !has_more && fs::read_to_string(folder.join(CASE)).is_ok_and(|earlier| earlier == case) {
            return Ok(Start::Done(Box::new(Outcome::new(Status::Finished, summary, saved_step))));
        }
    }
    if let (Some(last), Some(reached)) = (job.last_step, saved_step.max(finished_step))
        && last < reached
    {
        let path = folder.path().display();
        if job.plan.inputs().is_some() && job.settings.run.steps.is_none() {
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
