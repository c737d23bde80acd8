//! The two ways of starting from a checkpoint, and whether a case fits one.

use crate::case::Case;
use crate::job::Job;
use crate::saved::{FROM_STATE, Record, Saved, finished_summary, place, require, stored};
use pentad_core::communicator::Communicator;
use pentad_core::solver::{self, Component, Restart, Stored};
use pentad_core::{Error, Result};
use serde_json::Value as Json;
use std::path::Path;

/// On one rank, the job that goes on from the checkpoint in `folder`, and that checkpoint.
pub fn resuming(case: &Case, folder: &Path) -> Result<(Job, Saved)> {
    let job = Job::among(&Communicator::default(), case, stored(folder))?;
    let saved = require(folder, &job.ranks)?;
    check_physics(&job, &saved, folder).map(|()| (job, saved))
}

/// The checkpoint that `run.from` names.
pub fn origin(job: &Job) -> Result<Option<Saved>> {
    let Some(folder) = &job.settings.run.from else { return Ok(None) };
    let saved = require(folder, &job.ranks).map_err(|error| error.at("run.from"))?;
    let outlines = Vec::from_iter(job.plan.tables().into_iter().map(|plan| plan.outline()));
    let mut taken =
        outlines.iter().filter(|outline| saved.record.physics.get(outline.name).is_some()).peekable();
    if taken.peek().is_none() {
        let names = Vec::from_iter(outlines.iter().map(|outline| outline.name));
        let message = format!("the checkpoint in {} holds no {}", folder.display(), names.join(" or "));
        return Err(Error::input(message).at("run.from").with_remedy("name a run of the same solver"));
    }
    for key in taken.filter_map(|outline| Some(format!("{}.{}", outline.name, outline.start_key?))) {
        let pointer = format!("/{}", key.replace('.', "/"));
        let [now, before] =
            [&job.physics, &saved.record.physics].map(|all| all.pointer(&pointer).unwrap_or(&Json::Null));
        if difference(now, before).is_some() {
            return Err(Error::input("would have no effect, since run.from brings the first state")
                .at(key)
                .with_remedy("remove one of them"));
        }
    }
    let finished = finished_summary(folder).and_then(|summary| summary["run"]["steps"].as_u64());
    if let Some(last) = finished.filter(|&last| last > saved.record.step) {
        let (path, step) = (folder.display(), saved.record.step);
        return Err(Error::input(format!(
            "the run in {path} ended at step {last}, but its checkpoint is of step {step}"
        ))
        .at("run.from")
        .with_remedy(format!(
            "resume it with a higher run.steps, or name {} to start from there",
            place(folder).display()
        )));
    }
    Ok(Some(saved))
}

/// Starts a new run in the state of another.
pub fn start_from(job: &Job, solver: &mut dyn Component, mut origin: Saved) -> Result<()> {
    let Record { observers, physics, .. } = &origin.record;
    let restart = Restart::Anew { observers, physics };
    let blame = |error: Error| if error.key().is_none() { error.at("run.from") } else { error };
    if job.plan.components().is_empty() {
        return solver::restore(job.outline.name, solver, &mut origin.arrays, restart).map_err(blame);
    }
    solver.restore(&mut origin.arrays, restart).map_err(blame)
}

/// Goes on from a saved state, and returns the seconds that were spent reaching it.
pub fn resume(solver: &mut dyn Component, mut saved: Saved) -> Result<f64> {
    let Record { step, seconds, ref observers, .. } = saved.record;
    solver.restore(&mut saved.arrays, Restart::Resume { step, observers })?;
    Ok(seconds)
}

/// Fails, naming the key, unless the job has the physics of the checkpoint from `folder`.
pub fn check_physics(job: &Job, saved: &Saved, folder: &Path) -> Result<()> {
    compare_physics(job, Stored::new(saved.format, saved.record.physics.clone()), folder)
}

/// The same for physics that was stored in any way.
pub fn compare_physics(job: &Job, mut stored: Stored, folder: &Path) -> Result<()> {
    for plan in job.plan.tables() {
        stored
            .physics
            .get_mut(plan.outline().name)
            .into_iter()
            .for_each(|table| plan.migrate(stored.format, table));
    }
    // Format 1 does not record the state that a run began from.
    if let Some(run) = stored.physics.get_mut("run").and_then(Json::as_object_mut) {
        run.entry(FROM_STATE).or_insert(job.physics["run"][FROM_STATE].clone());
    }
    let Some((path, now, before)) = difference(&job.physics, &stored.physics) else { return Ok(()) };
    let (folder, anew) = (folder.display(), "give --force in place of --resume to start again");
    let show = |value: &Json| if value.is_null() { "not set".into() } else { value.to_string() };
    Err(match &Vec::from_iter(path.iter().map(String::as_str))[..] {
        ["run", FROM_STATE] => {
            Error::input(format!("its state is no longer the one that {folder} began from"))
                .at("run.from")
                .with_remedy(format!(
                    "{anew}; or rename the folder of run.from, to go on from the earlier state"
                ))
        }
        [_, "contents", key] => {
            Error::input(format!("its values are no longer those that {folder} was made from"))
                .at(*key)
                .with_remedy(format!("put them back, or {anew}"))
        }
        _ => {
            let state = if job.has_steps() { ", with run.from to take over the state" } else { "" };
            Error::input(format!("this is {}, but it was {} in {folder}", show(now), show(before)))
                .at(path.join("."))
                .with_remedy(format!(
                    "a run resumes only with the same physics: change it back, or start a new run in another folder{state}"
                ))
        }
    })
}

/// The first place at which two sets of settings differ, and the two values there.
///
/// A missing key counts as null, so that a later version may add optional keys.
fn difference<'a>(a: &'a Json, b: &'a Json) -> Option<(Vec<String>, &'a Json, &'a Json)> {
    let inside = |name: String, a, b| {
        let (mut path, a, b) = difference(a, b)?;
        path.insert(0, name);
        Some((path, a, b))
    };
    match (a, b) {
        (Json::Object(left), Json::Object(right)) => {
            left.keys().chain(right.keys()).find_map(|key| inside(key.clone(), &a[key], &b[key]))
        }
        (Json::Array(left), Json::Array(right)) if left.len() == right.len() => {
            (0..left.len()).find_map(|index| inside(index.to_string(), &a[index], &b[index]))
        }
        _ => (a != b).then_some((Vec::new(), a, b)),
    }
}
