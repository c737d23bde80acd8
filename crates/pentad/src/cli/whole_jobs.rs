//! `pentad bench jobs`, which times examples from start to exit, each run in a process of its own.

use super::{Changes, Exit, Selection};
use crate::solvers::CATALOGS;
use pentad_core::report::significant;
use pentad_core::{Error, Result};
use pentad_io::console::say;
use serde_json::{Value as Json, json};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

/// The timed runs of a job.
const RUNS: usize = 3;

struct WholeJob {
    /// The example's name.
    name: &'static str,
    summary: &'static str,
    settings: &'static [&'static str],
    /// Whether each run starts with an empty cache of kernels.
    is_first: bool,
}

const JOBS: [WholeJob; 2] = [
    WholeJob {
        name: "charges",
        summary: "a periodic 512³ grid in f32, without files",
        settings: &[
            "poisson.cells=[512,512,512]",
            "poisson.boundary.all=periodic",
            "poisson.formats=",
            "run.precision=f32",
            "output.final=false",
        ],
        is_first: false,
    },
    WholeJob {
        name: "pion",
        summary: "the first run, with an empty cache of kernels",
        settings: &[],
        is_first: true,
    },
];

/// The seconds of one run in a folder that holds the case, and its summary's `timing`.
fn run(job: &WholeJob, folder: &Path, selection: &Selection, changes: &Changes) -> Result<(f64, Json)> {
    let failure =
        |cause: std::io::Error| Error::failure(format!("cannot run the example {}: {cause}", job.name));
    let (mut command, scratch) = (
        Command::new(std::env::current_exe().map_err(failure)?),
        tempfile::tempdir_in(folder).map_err(failure)?,
    );
    // Under Python, the executable is the interpreter, and its first arguments name the command.
    command.args(std::env::args_os().skip(1).take_while(|argument| argument != "bench"));
    command
        .args(["run", "--quiet", "--device", &selection.device.device.to_string()])
        .arg(folder.join("case.toml"));
    command
        .arg("--out")
        .arg(scratch.path().join("out"))
        .args(selection.device.threads.map(|threads| format!("--threads={threads}")));
    command.args(job.settings.iter().map(|setting| format!("--set={setting}")));
    command.args(changes.set.iter().map(|(key, value)| format!("--set={key}={value}")));
    command.env("PENTAD_CACHE", if job.is_first { scratch.path() } else { folder });
    let began = Instant::now();
    let output = command.output().map_err(failure)?;
    let seconds = began.elapsed().as_secs_f64();
    if !output.status.success() {
        return Err(failure(std::io::Error::other(String::from_utf8_lossy(&output.stderr).trim())));
    }
    let summary = std::fs::read(scratch.path().join("out/summary.json")).map_err(failure)?;
    let summary: Json = serde_json::from_slice(&summary).map_err(|cause| failure(cause.into()))?;
    Ok((seconds, summary["run"]["timing"].clone()))
}

pub(super) fn bench(selection: &Selection, changes: &Changes) -> Result<Exit> {
    let mut entries = Vec::new();
    for job in selection.pick(JOBS.iter().collect(), |job| job.name)? {
        selection.show(format_args!("jobs {}: {}", job.name, job.summary))?;
        let folder =
            tempfile::tempdir().map_err(|cause| Error::file("create", &std::env::temp_dir(), &cause))?;
        let example =
            CATALOGS.iter().flat_map(|catalog| catalog.examples).find(|example| example.name == job.name);
        pentad_io::atomic::write(
            &folder.path().join("case.toml"),
            example.expect("each job is an example").text,
        )?;
        let warm_ups = usize::from(!job.is_first);
        let mut runs = (0..warm_ups + RUNS)
            .map(|_| run(job, folder.path(), selection, changes))
            .collect::<Result<Vec<_>>>()?
            .split_off(warm_ups);
        runs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let ([least, median, most], (seconds, timing)) =
            ([0, RUNS / 2, RUNS - 1].map(|at| significant(runs[at].0, 3)), &runs[RUNS / 2]);
        selection.show(format_args!("  {median} s from start to exit ({least} to {most})"))?;
        entries
            .push(json!({ "name": job.name, "summary": job.summary, "seconds": seconds, "timing": timing }));
    }
    if selection.json {
        say(format_args!("{:#}", json!({ "version": crate::VERSION, "cases": entries })))?;
    }
    Ok(Exit::Done)
}
