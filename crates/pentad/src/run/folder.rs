//! The output folder: its lock, and which of the things in it are Pentad's.

use super::snapshots;
use crate::restart::CHECKPOINT;
use pentad_core::communicator::Communicator;
use pentad_core::report::{Sheet, TABLES};
use pentad_core::solver::Solver;
use pentad_core::{Error, ErrorKind, Result};
use pentad_io::{atomic, checkpoint, npy, sheet};
use serde_json::Value as Json;
use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};

pub const CASE: &str = "case.toml";
pub const SUMMARY: &str = "summary.json";
pub const SERIES: &str = "series.csv";
pub const RESULTS: &str = "results.csv";
pub const SAMPLES: &str = "samples.csv";
pub const REPORT: &str = "report.html";
pub const FIELDS: &str = "fields";
const FINAL: &str = "final";

/// The file that a run locks. It also lists the files whose names vary: those in `final/`, and tables, after a slash.
const LOCK: &str = ".pentad";

/// The first line of `case.toml`, which tells it from a user's own file of that name.
pub const CASE_HEADING: &str = "# Written by Pentad: the case of this run, with every default filled in.\n";

/// The summary in a folder, if its run has finished.
pub fn finished_summary(folder: &Path) -> Option<Json> {
    let summary: Json = serde_json::from_slice(&fs::read(folder.join(SUMMARY)).ok()?).ok()?;
    (summary["run"]["status"] == "finished").then_some(summary)
}

pub struct Folder {
    path: PathBuf,
    /// The system releases the lock when the process ends, however it ends.
    lock: Option<File>,
}

impl Folder {
    pub fn new(path: &Path) -> Self {
        Self { path: path.into(), lock: None }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// Locks the folder if a run has used it before, which changes nothing on the disk.
    pub fn lock_if_used(&mut self) -> Result<()> {
        if self.join(LOCK).exists() { self.claim() } else { Ok(()) }
    }

    /// Makes the folder if need be, and locks it.
    pub fn claim(&mut self) -> Result<()> {
        if self.lock.is_some() {
            return Ok(());
        }
        atomic::create_folder(&self.path).map_err(|error| error.with_kind(ErrorKind::Input))?;
        let lock = OpenOptions::new().read(true).append(true).create(true).open(self.join(LOCK));
        let lock =
            lock.map_err(|cause| Error::file("write in", &self.path, &cause).with_kind(ErrorKind::Input))?;
        // Any other failure means that the file system has no locks, as on some clusters: runs must go on there.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(self.in_use());
        }
        self.lock = Some(lock);
        Ok(())
    }

    pub fn in_use(&self) -> Error {
        Error::input(format!("another run is using {}", self.path.display()))
            .with_remedy("wait for it to end, or choose another folder with --out")
    }

    pub fn is_taken(&self) -> Error {
        Error::input(format!("{} holds the results of a run", self.path.display())).with_remedy(
            "give --resume to go on with it, --force to replace it, or another folder with --out",
        )
    }

    /// Whether an earlier run left anything. Fails if a run would overwrite what is not Pentad's.
    pub fn has_results(&self) -> Result<bool> {
        if self.path.exists() && !self.path.is_dir() {
            return Err(Error::input(format!("{} is a file, not a folder", self.path.display()))
                .with_remedy("choose another folder with --out"));
        }
        let names = [CASE, SUMMARY, SERIES, RESULTS, SAMPLES, REPORT, FINAL, FIELDS, CHECKPOINT];
        let Some(found) = names.into_iter().chain(TABLES).find(|name| self.join(name).exists()) else {
            return Ok(false);
        };
        let is_ours = match fs::read(self.join(CASE)) {
            Ok(text) => text.starts_with(CASE_HEADING.trim_end().as_bytes()),
            Err(_) => self.join(LOCK).exists() || checkpoint::exists(&self.join(CHECKPOINT)),
        };
        if !is_ours {
            let path = self.join(found);
            return Err(Error::input(format!(
                "{} is in the way, and Pentad did not write it",
                path.display()
            ))
            .with_remedy("move it, or choose another folder with --out"));
        }
        Ok(true)
    }

    /// Removes what a run writes as it ends, which would mislead while a later one is under way.
    pub fn remove_ending(&self) -> Result<()> {
        [SUMMARY, REPORT].iter().try_for_each(|name| atomic::remove(&self.join(name)))?;
        for line in self.listed()?.lines() {
            let folder = if line.starts_with('/') { self.path.clone() } else { self.join(FINAL) };
            Path::new(line).file_name().map_or(Ok(()), |name| atomic::remove(&folder.join(name)))?;
        }
        // This fails, as it should, if the user keeps files there.
        let _ = fs::remove_dir(self.join(FINAL));
        self.with_lock_file(|file| file.set_len(0))
    }

    /// Removes what earlier runs wrote, and nothing else.
    pub fn remove_results(&self) -> Result<()> {
        // The checkpoint goes before the output that it vouches for, in case the process is killed between.
        atomic::remove(&self.join(SUMMARY))?;
        checkpoint::remove(&self.join(CHECKPOINT))?;
        self.remove_ending()?;
        atomic::remove(&self.join(SERIES))?;
        snapshots::cut_back(&self.join(FIELDS), None).map(drop)
    }

    /// Writes the solver's fields to `final/`, each rank its own parts.
    pub fn write_final(&self, solver: &mut dyn Solver, ranks: &Communicator) -> Result<()> {
        ranks.on_first(|| {
            atomic::create_folder(&self.join(FINAL))?;
            let arrays = solver.fields().into_iter().map(|field| format!("{}.npy", field.name));
            arrays.chain(solver.exports()).try_for_each(|name| self.list(&name))
        })?;
        for field in solver.fields() {
            let mut writer =
                npy::Writer::shared(&self.join(FINAL).join(format!("{}.npy", field.name)), &field, ranks)?;
            solver.read(&field.name, &mut |offset, piece| writer.write(offset, piece))?;
            writer.finish()?;
        }
        solver.export(&self.join(FINAL))
    }

    /// Writes a table of results.
    pub fn write_table(&self, name: &str, table: &Sheet) -> Result<()> {
        self.list(&format!("/{name}"))?;
        sheet::write(&self.join(name), table)
    }

    fn list(&self, name: &str) -> Result<()> {
        if self.listed()?.lines().any(|line| line == name) {
            return Ok(());
        }
        self.with_lock_file(|mut file| file.write_all(format!("{name}\n").as_bytes()))
    }

    fn listed(&self) -> Result<String> {
        let mut bytes = Vec::new();
        self.with_lock_file(|mut file| file.rewind().and_then(|()| file.read_to_end(&mut bytes)))?;
        Ok(String::from_utf8_lossy(&bytes).into())
    }

    fn with_lock_file<T>(&self, action: impl FnOnce(&File) -> std::io::Result<T>) -> Result<T> {
        let file = self.lock.as_ref().expect("a folder is claimed before it is changed");
        action(file).map_err(|cause| Error::file("update", &self.join(LOCK), &cause))
    }
}
