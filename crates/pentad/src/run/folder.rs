//! The output folder, and the rule for changing it: Pentad removes or replaces only the files that it has recorded
//! as its own, never one that the run reads, and only after all input has been checked.

use super::snapshots::{self, INDEX};
use super::trajectory;
use crate::case::{CASE_HEADING, Case, Schedule, TrajectoryFormat};
use crate::inputs::Inputs;
use crate::job::Job;
use crate::register::{self, Entries, FINAL, Origin, Register};
use crate::saved::{self, CHECKPOINT, SUMMARY};
use crate::solvers;
use pentad_core::communicator::Communicator;
use pentad_core::report::{Sheet, TABLES};
use pentad_core::solver::Component;
use pentad_core::{Error, ErrorKind, Result, Warning};
use pentad_io::{atomic, checkpoint, npy, sheet};
use serde_json::Value as Json;
use std::fs;
use std::path::{Path, PathBuf};

pub const CASE: &str = "case.toml";
pub const SERIES: &str = "series.csv";
pub const REPORT: &str = "report.html";
pub const FIELDS: &str = "fields";

pub struct Folder {
    path: PathBuf,
    lock: Option<Register>,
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
        if self.join(register::NAME).exists() { self.claim() } else { Ok(()) }
    }

    /// Makes the folder if need be, and locks it.
    pub fn claim(&mut self) -> Result<()> {
        if self.lock.is_some() {
            return Ok(());
        }
        atomic::create_folder(&self.path).map_err(|error| error.with_kind(ErrorKind::Input))?;
        let lock = Register::lock(&self.path);
        let lock =
            lock.map_err(|cause| Error::file("write in", &self.path, &cause).with_kind(ErrorKind::Input))?;
        self.lock = Some(lock.ok_or_else(|| self.in_use())?);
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
        let names = [CASE, SUMMARY, SERIES, REPORT, FINAL, FIELDS, CHECKPOINT];
        let Some(found) = names.into_iter().chain(TABLES).find(|name| self.join(name).exists()) else {
            return Ok(false);
        };
        let is_ours = match fs::read(self.join(CASE)) {
            Ok(text) => text.starts_with(CASE_HEADING.trim_end().as_bytes()),
            Err(_) => self.join(register::NAME).exists() || checkpoint::exists(&self.join(CHECKPOINT)),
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

    /// Whether it records what its run wrote, and none of that is missing.
    pub fn has_all_results(&self, job: &Job) -> bool {
        let Ok(Entries { files, origin: Some(_) }) = self.entries() else { return false };
        let report = job.settings.output.report.then_some(REPORT);
        files.iter().map(String::as_str).chain(report).all(|name| self.join(name).exists())
    }

    /// Whether it holds the runs of a sweep, and none of its own.
    pub fn holds_sweep(&self) -> bool {
        let is_point = |name: &String| name.contains('=') && self.join(name).join(register::NAME).exists();
        !self.join(CASE).exists()
            && atomic::names_in(&self.path).is_ok_and(|names| names.iter().any(is_point))
    }

    /// What its results were made from, if it says.
    pub fn origin(&self) -> Option<Origin> {
        self.entries().ok()?.origin
    }

    /// Fails if a run here would remove or replace one of its inputs. `solver` adds the files that it will write.
    pub fn protect(&self, inputs: &Inputs, solver: Option<&dyn Component>) -> Result<()> {
        if inputs.is_empty() || !self.path.is_dir() {
            return Ok(());
        }
        let recorded = self.recorded()?.files.into_iter().chain([SERIES.into()]);
        let names = recorded.chain(solver.into_iter().flat_map(final_files)).map(|name| self.join(&name));
        let folders = self.extract_folders()?.into_iter().chain([self.join(FIELDS)]);
        let images = folders.map(|folder| snapshots::images(&folder)).collect::<Result<Vec<_>>>()?.concat();
        let mut files = names.chain(images).chain([saved::manifest(&self.path)]);
        let Some((key, file)) = files.find_map(|file| Some((inputs.key_of(&file)?, file))) else {
            return Ok(());
        };
        let what = match key {
            "run.from" => "the checkpoint that it starts from".into(),
            _ => format!("{}, which it reads", file.display()),
        };
        Err(Error::input(format!("the run would replace {what}"))
            .at(key)
            .with_remedy("choose another folder with --out"))
    }

    /// Writes `case.toml`, and records the job's physics, extracts and trajectory. Tells of a file that was in the way.
    pub fn write_case(&self, job: &Job, text: &str) -> Result<Option<Warning>> {
        let folder = std::path::absolute(&self.path).ok().filter(|path| path.to_str().is_some());
        let origin = Origin { format: checkpoint::FORMAT, physics: job.physics.clone(), folder };
        self.register().replace(&Entries { origin: Some(origin), ..self.recorded()? })?;
        for extract in solvers::extracts(&job.settings)? {
            self.take_name(&format!("{FIELDS}/{}/{INDEX}", extract.name))?;
        }
        let aside =
            job.trajectory().map(|format| self.take_name(&trajectory_file(format))).transpose()?.flatten();
        atomic::write(&self.join(CASE), text)?;
        Ok(aside.map(|aside| {
            Warning::new(
                "output.fields_every",
                format!("a trajectory that Pentad did not write is now {}", aside.display()),
            )
        }))
    }

    /// Removes what a run writes as it ends, which would mislead while a later one is under way.
    pub fn remove_ending(&self) -> Result<()> {
        [SUMMARY, REPORT].iter().try_for_each(|name| atomic::remove(&self.join(name)))?;
        let mut entries = self.recorded()?;
        let mut ending = entries.files.extract_if(.., |name| !name.starts_with(FIELDS));
        ending.try_for_each(|name| atomic::remove(&self.join(&name)))?;
        drop(ending);
        // This fails, as it should, if the user keeps files there.
        let _ = fs::remove_dir(self.join(FINAL));
        self.register().replace(&entries)
    }

    /// The same, unless the results are those of this step.
    pub fn remove_ending_unless(&self, step: u64) -> Result<()> {
        let summary =
            fs::read(self.join(SUMMARY)).ok().and_then(|text| serde_json::from_slice::<Json>(&text).ok());
        if summary.is_some_and(|summary| summary["run"]["steps"] != step) {
            self.remove_ending()
        } else {
            Ok(())
        }
    }

    /// Removes what earlier runs wrote, and nothing else.
    pub fn remove_results(&self) -> Result<()> {
        // The checkpoint goes before the output that it vouches for, in case the process is killed between.
        atomic::remove(&self.join(SUMMARY))?;
        checkpoint::remove(&self.join(CHECKPOINT))?;
        self.remove_ending()?;
        atomic::remove(&self.join(SERIES))?;
        self.cut_extracts(None)?;
        self.recorded()?.files.iter().try_for_each(|name| atomic::remove(&self.join(name)))?;
        self.register().replace(&Entries::default())?;
        snapshots::cut_back(&self.join(FIELDS), None).map(drop)
    }

    /// The folders of the extracts that runs here have had.
    fn extract_folders(&self) -> Result<Vec<PathBuf>> {
        let folder = |name: &String| Some(self.join(name.strip_suffix(INDEX)?.strip_suffix('/')?));
        Ok(self.entries()?.files.iter().filter_map(folder).collect())
    }

    /// Removes their snapshots after step `last`.
    pub fn cut_extracts(&self, last: Option<u64>) -> Result<()> {
        self.extract_folders()?.iter().try_for_each(|folder| snapshots::cut_back(folder, last).map(drop))
    }

    /// Removes the frames after step `last` from Pentad's trajectories, of which a resumed run may have several.
    pub fn cut_trajectories(&self, last: Option<u64>) -> Result<Vec<Warning>> {
        let recorded = self.recorded()?.files;
        let own =
            trajectory::FORMATS.into_iter().filter(|&format| recorded.contains(&trajectory_file(format)));
        own.filter_map(|format| trajectory::cut_back(&self.join(FIELDS), format, last).transpose()).collect()
    }

    /// Writes the solver's fields to `final/`, each rank its own parts.
    pub fn write_final(&self, solver: &mut dyn Component, ranks: &Communicator) -> Result<()> {
        ranks.on_root(|| {
            atomic::create_folder(&self.join(FINAL))?;
            final_files(solver).try_for_each(|name| self.take_name(&name).map(drop))
        })?;
        for field in solver.contents().fields {
            let mut writer =
                npy::Writer::shared(&self.join(FINAL).join(format!("{}.npy", field.name)), &field, ranks)?;
            solver.read(&field.name, &mut |offset, piece| writer.write(offset, piece))?;
            writer.finish()?;
        }
        solver.export(&self.join(FINAL))
    }

    /// Writes a table of results.
    pub fn write_table(&self, name: &str, table: &Sheet) -> Result<()> {
        self.take_name(name)?;
        sheet::write(&self.join(name), table)
    }

    /// Records a file as Pentad's. Somebody else's of that name is set aside, and its new path is returned.
    fn take_name(&self, name: &str) -> Result<Option<PathBuf>> {
        if self.entries()?.files.iter().any(|file| file == name) {
            return Ok(None);
        }
        let aside = self.join(name).is_file().then(|| atomic::set_aside(&self.join(name))).transpose()?;
        self.register().add(name).map(|()| aside)
    }

    fn entries(&self) -> Result<Entries> {
        // On Windows a locked file can be read only through the handle that locks it.
        self.lock.as_ref().map_or_else(|| Ok(Entries::of(&self.path)), Register::entries)
    }

    /// The entries, with the trajectory of a folder of format 1, which only its `case.toml` tells of.
    fn recorded(&self) -> Result<Entries> {
        let mut entries = self.entries()?;
        if entries.origin.is_none() && self.join(FIELDS).is_dir() {
            let output = Case::from_file(self.join(CASE)).and_then(|case| Ok(case.settings()?.output)).ok();
            let output = output.filter(|output| output.fields_every != Schedule::Never);
            entries.files.extend(output.and_then(|output| output.trajectory_format).map(trajectory_file));
        }
        Ok(entries)
    }

    fn register(&self) -> &Register {
        self.lock.as_ref().expect("a folder is claimed before it is changed")
    }
}

fn trajectory_file(format: TrajectoryFormat) -> String {
    format!("{FIELDS}/{}", trajectory::file_name(format))
}

fn final_files(solver: &dyn Component) -> impl Iterator<Item = String> + use<> {
    let arrays = solver.contents().fields.into_iter().map(|field| format!("{}.npy", field.name));
    arrays.chain(solver.exports()).map(|name| format!("{FINAL}/{name}"))
}
