//! A simulation that an interpreter drives: for a fraction of a second at a time, with its series in memory, and with an output
//! folder for as long as it runs into one.

use super::table::Table;
use crate::case::{Case, Schedule};
use crate::inputs::Inputs;
use crate::job::Job;
use crate::restart;
use crate::run::{Driver, Existing, Folder, Progress, Run, Status, Until, check_results, folder};
use crate::saved::{self, LastOutput, Saved};
use crate::simulation::Simulation;
use crate::{Device, report};
use pentad_core::array::{ArrayInfo, ElementType, Elements};
use pentad_core::gpu::{Buffer, Gpu};
use pentad_core::solver::{Given, Interrupt};
use pentad_core::{Error, Result, Warning};
use serde_json::Value as Json;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// How long the steps go on before the interpreter may look at its signals.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(200);

/// How a run or a checkpoint enters a folder.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    /// The folder.
    pub path: &'a Path,
    /// What to do if it holds the results of another simulation.
    pub existing: Existing,
}

/// A simulation and what has become of it.
pub struct Session {
    /// The simulation, whose steps must be taken by [`advance`](Self::advance).
    pub simulation: Simulation,
    /// The warnings that have not been passed on.
    pub warnings: Vec<Warning>,
    case: Case,
    series: Table,
    driver: Driver,
    progress: Option<Progress>,
    run: Option<Run>,
    /// The folders that hold its past, with the step of the checkpoint that it left or found in each.
    folders: Vec<(PathBuf, Option<u64>)>,
}

impl Session {
    /// A simulation in its first state, or in that of a folder's checkpoint.
    pub fn new(case: &Case, device: &str, threads: Option<usize>, resumed: Option<&Path>) -> Result<Self> {
        let (job, saved) = match resumed {
            Some(folder) => restart::resuming(case, folder).map(|(job, saved)| (job, Some(saved)))?,
            None => (Job::new(case)?, None),
        };
        let backend = job.open(device.parse::<Device>()?, threads)?;
        job.check_memory(&backend)?;
        job.plan.scan(&backend)?;
        let last_row = saved.as_ref().and_then(|saved| saved.record.output.last_row);
        let simulation = Simulation::start(job, backend, saved)?;
        let mut session = Self {
            warnings: simulation.warnings(),
            case: case.clone(),
            series: Table::new(simulation.solver.columns()),
            simulation,
            driver: Driver::default(),
            progress: None,
            run: None,
            folders: Vec::new(),
        };
        if let Some(folder) = resumed {
            session.series.load(&folder.join(folder::SERIES), last_row)?;
            session.remember(folder, Some(session.simulation.steps()));
        }
        Ok(session)
    }

    /// The solver's name.
    pub fn solver(&self) -> &'static str {
        self.simulation.job.outline.name
    }

    /// The device, as in the summary.
    pub fn device(&self) -> String {
        self.simulation.backend.describe()
    }

    /// The GPU, if the simulation is on one.
    pub fn gpu(&self) -> Option<&Gpu> {
        self.simulation.backend.gpu.as_ref()
    }

    /// Steps towards step `end` for a fraction of a second, and tells whether there is further to go.
    /// There is none at the steady state, or at the end of a run. A step that `interrupt` ends is still to go.
    pub fn advance(&mut self, end: u64, interrupt: &Interrupt) -> Result<bool> {
        let (every, series) = (self.simulation.job.series_every(), &mut self.series);
        let until = Until { step: end, time: SIGNAL_INTERVAL, interrupt };
        let status = self.driver.advance(&mut self.simulation, self.run.as_mut(), until, |simulation| {
            series.add_taken(simulation);
            if every.includes(simulation.steps()) && simulation.has_observables() {
                series.add(simulation)?;
            }
            Ok(simulation.job.stops_for_rows().next_after(simulation.steps()))
        });
        // Those that led up to a failure.
        series.add_taken(&self.simulation);
        Ok(status? == Status::Stopped)
    }

    /// Starts to measure the way to step `end`, or to the end of the run.
    pub fn watch(&mut self, end: Option<u64>) {
        let job = &self.simulation.job;
        self.progress = Some(Progress::silent(job, self.simulation.steps(), end.or(job.last_step)));
    }

    /// The step, the rate and the time left since [`watch`](Self::watch).
    pub fn progress(&self) -> Option<String> {
        Some(self.progress.as_ref()?.describe(self.simulation.steps()))
    }

    /// The columns of `series.csv`, with their names.
    pub fn series(&mut self) -> Vec<(String, Vec<f64>)> {
        let closing =
            self.simulation.job.series_every() != Schedule::Never && self.simulation.has_observables();
        self.series.by_columns(&mut self.simulation, closing)
    }

    /// The summary and a picture, as a piece of a page.
    pub fn card(&mut self) -> Result<String> {
        let title = format!("{} at step {} on {}", self.solver(), self.simulation.steps(), self.device());
        let solver = &mut self.simulation.solver;
        let report = solver.report()?;
        report::card(&title, &report.headlines, &solver.sections(&report)?)
    }

    /// The shape and the type of a field.
    pub fn info(&self, name: &str) -> Result<ArrayInfo> {
        self.simulation.info(name)
    }

    /// Fills the bytes of a field on the host.
    pub fn read(&mut self, name: &str, bytes: &mut [u8]) -> Result<()> {
        let info = self.info(name)?;
        crate::field::fill(&mut *self.simulation.solver, &info, bytes)
    }

    /// Fills a buffer of a field's size on the simulation's GPU.
    pub fn read_on_gpu(&mut self, name: &str, target: &mut Buffer<u8>) -> Result<()> {
        // The buffer belongs to the back end's stream, and the solver works on one of its own.
        self.gpu().map_or(Ok(()), Gpu::synchronize)?;
        let (element, solver) = (self.info(name)?.element.bytes(), &mut self.simulation.solver);
        if !solver.read_on_gpu(name, target)? {
            solver.read(name, &mut |offset, piece| target.write(offset as usize * element, piece.bytes()))?;
        }
        self.gpu().map_or(Ok(()), Gpu::synchronize)
    }

    /// Replaces a field by values of its type and size on the host.
    pub fn write(&mut self, name: &str, values: Elements<'_>) -> Result<()> {
        self.simulation.write(name, values)?;
        self.run.iter_mut().for_each(|run| run.recorder.outdate());
        Ok(())
    }

    /// The same from the simulation's GPU, for values whose least and greatest are `extremes`. Without those,
    /// they are checked on the host.
    pub fn write_on_gpu(
        &mut self,
        name: &str,
        values: &Buffer<u8>,
        extremes: Option<[f64; 2]>,
    ) -> Result<()> {
        let Some(extremes) = extremes else {
            let mut words = vec![0_u64; values.len().div_ceil(8)];
            let bytes = &mut bytemuck::cast_slice_mut(&mut words)[..values.len()];
            values.read(0, bytes)?;
            return self.write(
                name,
                match self.info(name)?.element {
                    ElementType::U8 => Elements::U8(bytes),
                    ElementType::F32 => Elements::F32(bytemuck::cast_slice(bytes)),
                    ElementType::F64 => Elements::F64(bytemuck::cast_slice(bytes)),
                },
            );
        };
        self.simulation.check_values(name, extremes.into_iter().map(|value| (None, value)))?;
        self.simulation.solver.write(name, Given::Gpu(values))?;
        self.run.iter_mut().for_each(|run| run.recorder.outdate());
        Ok(())
    }

    fn remember(&mut self, folder: &Path, checkpoint: Option<u64>) {
        let folder = folder.canonicalize().unwrap_or(folder.into());
        self.folders.retain(|(known, _)| *known != folder);
        self.folders.push((folder, checkpoint));
    }

    /// Claims a folder, takes up or removes what another simulation left there, and writes the series so far.
    /// Gives the output after which writing goes on. That is no later than the case's last step if it `is_run`.
    fn enter(&mut self, Entry { path, existing }: Entry<'_>, is_run: bool) -> Result<(Folder, LastOutput)> {
        if self.run.is_some() {
            return Err(Error::input("the simulation is in the middle of a run")
                .with_remedy("give output.checkpoint_every for checkpoints along the way"));
        }
        // A callback may change the working directory.
        let path = &std::path::absolute(path).map_err(|cause| Error::file("find", path, &cause))?;
        let mut folder = Folder::new(path);
        folder.lock_if_used()?;
        let has_results = folder.has_results()?;
        let saved = if has_results && existing != Existing::Replace {
            saved::find(path, &self.simulation.job.ranks)?
        } else {
            None
        };
        let place =
            (path.canonicalize().unwrap_or(path.into()), saved.as_ref().map(|saved| saved.record.step));
        let is_own = self.folders.contains(&place);
        if let Some(saved) = &saved {
            match restart::check_physics(&self.simulation.job, saved, path) {
                Err(_) if existing == Existing::Resume && !is_own => {
                    self.take_stored_defaults(saved, path)?
                }
                outcome => outcome?,
            }
        }
        let stored =
            saved.as_ref().filter(|_| existing == Existing::Resume && !is_own).map(|saved| saved.record.step);
        let (job, reached) = (&self.simulation.job, stored.unwrap_or(self.simulation.steps()));
        if let Some(last) = job.last_step.filter(|&last| is_run && last < reached) {
            return Err(Error::input(format!(
                "the run ends at step {last}, but the simulation has reached step {reached}"
            ))
            .at(job.length_key())
            .with_remedy("lengthen the run, whose steps count from the start"));
        }
        folder.protect(&Inputs::of(job), is_run.then_some(&*self.simulation.solver))?;
        let is_kept = match (existing, saved) {
            (Existing::Replace, _) => false,
            _ if !has_results => false,
            _ if is_own => true,
            (Existing::Resume, Some(saved)) => {
                self.series.load(&folder.join(folder::SERIES), saved.record.output.last_row)?;
                self.simulation.rows.clear();
                self.simulation.seconds = restart::resume(&mut *self.simulation.solver, saved)?;
                true
            }
            (Existing::Resume, None) => {
                check_results(&self.simulation.job, &self.case_text()?, &folder)?;
                false
            }
            _ => {
                return Err(Error::input(format!(
                    "{} holds the results of another simulation",
                    path.display()
                ))
                .with_remedy("give force=True to replace them, or another folder"));
            }
        };
        folder.claim()?;
        if is_kept {
            folder.remove_ending_unless(self.simulation.steps())?;
        } else {
            folder.remove_results()?;
        }
        self.warnings.extend(folder.write_case(&self.simulation.job, &self.case_text()?)?);
        self.warnings.extend(self.series.spare(&folder.join(folder::SERIES))?);
        self.series.store(&folder.join(folder::SERIES))?;
        Ok((
            folder,
            LastOutput {
                last_row: self.series.last_step(),
                last_snapshot: self.simulation.steps().checked_sub(1),
            },
        ))
    }

    /// Builds the simulation again, with a checkpoint's values for the keys that the case leaves out.
    fn take_stored_defaults(&mut self, saved: &Saved, folder: &Path) -> Result<()> {
        let present = &self.simulation.job;
        let mut job = Job::among(&present.ranks, &self.case, saved::stored(folder))?;
        restart::check_physics(&job, saved, folder)?;
        present.settings.run.steps.map_or(Ok(()), |steps| job.set_steps(steps))?;
        job.plan.scan(&self.simulation.backend)?;
        self.simulation = Simulation::start(job, self.simulation.backend.clone(), None)?;
        self.series = Table::new(self.simulation.solver.columns());
        Ok(())
    }

    fn case_text(&self) -> Result<String> {
        Ok(format!("{}{}", crate::case::CASE_HEADING, self.simulation.job.filled_in()?))
    }

    /// Writes a checkpoint, the case and the series into a folder.
    pub fn save(&mut self, entry: Entry<'_>) -> Result<()> {
        // A diverged state must not cost the folder what it holds.
        self.simulation.solver.observe()?;
        let (_lock, last_output) = self.enter(entry, false)?;
        self.simulation.write_checkpoint(entry.path, last_output)?;
        self.remember(entry.path, Some(self.simulation.steps()));
        Ok(())
    }

    /// Begins a run from the present state to the case's end, or to so many `steps` after the burn-in.
    pub fn begin_run(&mut self, entry: Entry<'_>, steps: Option<u64>) -> Result<()> {
        steps.map_or(Ok(()), |steps| self.simulation.job.set_steps(steps))?;
        self.simulation.job.require_end()?;
        let (folder, last_output) = self.enter(entry, true)?;
        let saved_step = saved::find(entry.path, &self.simulation.job.ranks)?.map(|saved| saved.record.step);
        let mut run = Run::open(folder, self.case_text()?, &self.simulation, Some(last_output), saved_step)?;
        run.recorder.outdate();
        self.warnings.extend(run.warnings.iter().cloned());
        run.warnings.extend(self.simulation.warnings());
        self.run = Some(run);
        Ok(())
    }

    /// Ends the run, after a failure if there was one, and gives its summary.
    pub fn end_run(&mut self, failure: Option<Error>) -> Result<Json> {
        let Some(run) = self.run.take() else { return Err(Error::input("no run is under way")) };
        let (simulation, path) = (&mut self.simulation, run.recorder.folder().to_owned());
        let is_finished =
            Some(simulation.steps()) >= simulation.job.last_step.or(Some(u64::MAX)) || simulation.is_steady();
        let stepping = failure.map_or(Ok(if is_finished { Status::Finished } else { Status::Stopped }), Err);
        let outcome = run.end(simulation, stepping, &mut |warning| self.warnings.push(warning.clone()));
        self.remember(
            &path,
            saved::find(&path, &self.simulation.job.ranks).ok().flatten().map(|saved| saved.record.step),
        );
        outcome.map(|outcome| outcome.summary)
    }
}
