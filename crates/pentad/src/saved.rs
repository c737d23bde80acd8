//! What an earlier run has left in its folder to go on from: the checkpoint and the summary.

use pentad_core::communicator::Communicator;
use pentad_core::solver::Stored;
use pentad_core::{Error, Result};
use pentad_io::checkpoint::{self, Checkpoint};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use std::fs;
use std::path::{Path, PathBuf};

pub const SUMMARY: &str = "summary.json";

/// The checkpoint's place in an output folder.
pub const CHECKPOINT: &str = "checkpoint";

/// The key under `run` in the physics that has the checksum of the state which `run.from` brought.
pub const FROM_STATE: &str = "from_state";

pub type Saved = Checkpoint<Record>;

/// All of a checkpoint but its arrays. It is part of the checkpoint format.
#[derive(Serialize, Deserialize)]
pub struct Record {
    /// The version of Pentad that wrote it, for people who wonder.
    pub version: String,
    pub step: u64,
    /// The time spent stepping.
    pub seconds: f64,
    pub output: LastOutput,
    /// See [`Job::physics`](crate::job::Job::physics).
    pub physics: Json,
    pub observers: Json,
}

/// How far the output had come. What a run adds because it ends, off its schedules, is not counted,
/// so that a longer run drops it again.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct LastOutput {
    /// The step of the last row of the series.
    pub last_row: Option<u64>,
    /// The step of the last snapshot.
    pub last_snapshot: Option<u64>,
}

/// The checkpoint in an output folder, if it has one.
pub fn find(folder: &Path, ranks: &Communicator) -> Result<Option<Saved>> {
    Checkpoint::open(&folder.join(CHECKPOINT), ranks)
}

/// The checkpoint in an output folder, or the checkpoint that is this folder.
pub fn require(folder: &Path, ranks: &Communicator) -> Result<Saved> {
    Checkpoint::open(&place(folder), ranks)?.ok_or_else(|| {
        Error::input(format!("there is no checkpoint in {}", folder.display()))
            .with_remedy("name the output folder of a run that wrote one")
    })
}

/// The folder of the checkpoint that [`require`] would open.
pub fn place(folder: &Path) -> PathBuf {
    Some(folder.join(CHECKPOINT)).filter(|inner| inner.is_dir()).unwrap_or_else(|| folder.into())
}

/// The file that stands for the checkpoint that [`require`] would open.
pub fn manifest(folder: &Path) -> PathBuf {
    place(folder).join(checkpoint::MANIFEST)
}

/// The checksum of the state that [`require`] would open, if there is one.
pub fn state_checksum(folder: &Path) -> Option<String> {
    checkpoint::state_checksum(&place(folder)).ok()
}

/// The physics of the checkpoint that [`require`] would open. Whatever is wrong with it is told on opening.
pub fn stored(folder: &Path) -> Option<Stored> {
    let (format, Record { physics, step, observers, .. }) = checkpoint::record(&place(folder)).ok()?;
    Some(Stored { format, physics, step, observers })
}

/// The summary in a folder, if its run has finished.
pub fn finished_summary(folder: &Path) -> Option<Json> {
    let summary: Json = serde_json::from_slice(&fs::read(folder.join(SUMMARY)).ok()?).ok()?;
    (summary["run"]["status"] == "finished").then_some(summary)
}
