//! A simulation under way, which the driver and the Rust API both drive.

use crate::case::Case;
use crate::field::Field;
use crate::job::Job;
use crate::restart;
use crate::saved::Saved;
use crate::suggest::suggestion;
use pentad_core::array::{ArrayInfo, ElementType, Elements};
use pentad_core::backend::{Backend, Device};
use pentad_core::report::{Notices, Report, significant};
use pentad_core::solver::{Component, Given, Monitor};
use pentad_core::stopwatch::{Activity, Timing};
use pentad_core::{Assumption, Error, Result, Warning};
use pentad_io::array::Array;
use serde_json::{Value as Json, json};
use std::fmt;
use std::path::Path;
use std::time::Instant;

/// A simulation in memory, which its owner steps and reads. It writes no files unless asked to
/// [`save`](Self::save); [`run`](crate::run()) does all that `pentad run` does.
pub struct Simulation {
    pub(crate) job: Job,
    pub(crate) backend: Backend,
    pub(crate) solver: Box<dyn Component>,
    /// The time spent stepping, by this process and by those whose checkpoints it goes on from.
    pub(crate) seconds: f64,
    /// The seconds that this process has spent stepping, and those of them spent packing and waiting.
    costs: [f64; 3],
    /// The rows of the series that the solver has taken in its last stretch, each with its step.
    pub(crate) rows: Vec<(u64, Vec<f64>)>,
}

impl Simulation {
    /// Checks a [`Case`] or one solver's settings, and puts the simulation in its first state.
    pub fn new(case: impl Into<Case>, device: Device) -> Result<Self> {
        let job = Job::new(&case.into())?;
        let backend = job.open(device, None)?;
        Self::start(job, backend, None)
    }

    /// The same for a case file.
    pub fn from_file(path: impl AsRef<Path>, device: Device) -> Result<Self> {
        Self::new(Case::from_file(path)?, device)
    }

    /// Goes on from the checkpoint that [`save`](Self::save) or a run left in `folder`, as if nothing
    /// had happened. The case must have the same physics as the one that was saved.
    pub fn resume(case: impl Into<Case>, folder: impl AsRef<Path>, device: Device) -> Result<Self> {
        let (job, saved) = restart::resuming(&case.into(), folder.as_ref())?;
        let backend = job.open(device, None)?;
        Self::start(job, backend, Some(saved))
    }

    /// Builds the solver, in the saved state if there is one, and else as the case says.
    pub(crate) fn start(job: Job, backend: Backend, saved: Option<Saved>) -> Result<Self> {
        let _timing = backend.stopwatch().time(Activity::StartUp);
        job.check_memory(&backend)?;
        // No rank may allocate while another on its machine still looks at the free memory.
        job.ranks.barrier()?;
        let origin = if saved.is_none() { restart::origin(&job)? } else { None };
        let mut solver = job.plan.start(&backend, job.ranks.clone())?;
        if let Some(origin) = origin {
            restart::start_from(&job, &mut *solver, origin)?;
        }
        let seconds = saved.map_or(Ok(0.0), |saved| restart::resume(&mut *solver, saved))?;
        Ok(Self { job, backend, solver, seconds, costs: [0.0; 3], rows: Vec::new() })
    }

    /// Takes this many steps, or fewer if the case has `run.until_steady` and the steady state comes
    /// first. Fails if the simulation diverges.
    pub fn step(&mut self, steps: u64) -> Result<()> {
        self.step_with(steps, Monitor::default())
    }

    /// The same with an interrupt, or with a schedule of rows.
    pub(crate) fn step_with(&mut self, steps: u64, mut monitor: Monitor) -> Result<()> {
        let _timing = self.time_spent_on(Activity::Stepping);
        let (start, before) = (Instant::now(), self.job.ranks.spent());
        let outcome = self.solver.queue(steps, &mut monitor).and_then(|()| self.solver.wait());
        self.rows = monitor.rows;
        let (seconds, after) = (start.elapsed().as_secs_f64(), self.job.ranks.spent());
        self.seconds += seconds;
        let spent = [seconds, after[0] - before[0], after[1] - before[1]];
        self.costs.iter_mut().zip(spent).for_each(|(total, part)| *total += part);
        outcome
    }

    /// Counts the time until the result is dropped towards an activity.
    pub(crate) fn time_spent_on(&self, activity: Activity) -> Timing {
        self.backend.stopwatch().time(activity)
    }

    /// The number of steps taken.
    pub fn steps(&self) -> u64 {
        self.solver.step()
    }

    /// The time in the case's units.
    pub fn time(&self) -> f64 {
        self.job.time(self.steps())
    }

    /// Whether the case has `run.until_steady` and the steady state has been reached.
    pub fn is_steady(&self) -> bool {
        self.solver.is_steady()
    }

    /// The settings that are allowed but probably unwise.
    pub fn warnings(&self) -> Vec<Warning> {
        self.job.plan.notices().warnings
    }

    /// What Pentad chose where the case and its files say nothing. The [`summary`](Self::summary) adds what
    /// it has chosen since, such as the burn-in.
    pub fn assumptions(&self) -> Vec<Assumption> {
        self.job.plan.notices().assumptions
    }

    /// The names that [`field`](Self::field) takes.
    pub fn field_names(&self) -> Vec<String> {
        self.solver.contents().fields.into_iter().map(|field| field.name).collect()
    }

    pub(crate) fn info(&self, name: &str) -> Result<ArrayInfo> {
        self.solver.contents().fields.into_iter().find(|field| field.name == name).ok_or_else(|| {
            let names = self.field_names();
            let names: Vec<_> = names.iter().map(String::as_str).collect();
            Error::input(format!("there is no field `{name}`")).with_remedy(suggestion(name, &names))
        })
    }

    /// Copies a field from the device.
    pub fn field(&mut self, name: &str) -> Result<Field> {
        let info = self.info(name)?;
        Field::read(&mut *self.solver, info)
    }

    /// Replaces a field that is a part of the state, such as a fluid's velocity, by an array of its shape.
    /// The step and the averages stay.
    pub fn set_field(&mut self, name: &str, array: &Array) -> Result<()> {
        let ArrayInfo { shape, element, .. } = self.info(name)?;
        if array.shape() != shape {
            return Err(Error::input(format!(
                "{name} has the shape {shape:?}, but the array has {:?}",
                array.shape()
            ))
            .with_remedy("give the slowest axis first, x last, and then any components"));
        }
        let mut values = vec![0.0; array.len()];
        array.read(0, &mut values);
        match element {
            ElementType::F64 => self.write(name, Elements::F64(&values)),
            ElementType::F32 => {
                self.write(name, Elements::F32(&values.iter().map(|&value| value as f32).collect::<Vec<_>>()))
            }
            ElementType::U8 => {
                self.check_values(
                    name,
                    values.iter().enumerate().map(|(index, &value)| (Some(index), value)),
                )?;
                self.write(name, Elements::U8(&values.iter().map(|&value| value as u8).collect::<Vec<_>>()))
            }
        }
    }

    /// Fails unless a field can be set, and to these values. Each comes with its index if that is known.
    pub(crate) fn check_values(
        &self,
        name: &str,
        mut values: impl Iterator<Item = (Option<usize>, f64)>,
    ) -> Result<()> {
        let info = self.info(name)?;
        let writable = self.solver.contents().writable;
        let Some((_, range)) = writable.iter().find(|(other, _)| other == name) else {
            let names: Vec<_> = writable.into_iter().map(|(name, _)| name).collect();
            let others = if names.is_empty() {
                "change the settings".into()
            } else {
                format!("set {}", names.join(" or "))
            };
            return Err(Error::input(format!(
                "{name} follows from the state or the settings, and cannot be set"
            ))
            .with_remedy(others));
        };
        let is_whole = info.element == ElementType::U8;
        let is_sound =
            |value: f64| value.is_finite() && range.contains(&value) && (!is_whole || value.fract() == 0.0);
        let Some((index, value)) = values.find(|&(_, value)| !is_sound(value)) else { return Ok(()) };
        let place = index.map(|index| {
            let stride = |axis: usize| info.shape[axis + 1..].iter().product::<usize>();
            format!(
                " at {:?}",
                (0..info.shape.len()).map(|axis| index / stride(axis) % info.shape[axis]).collect::<Vec<_>>()
            )
        });
        let [low, high] = [range.start(), range.end()]
            .map(|&end| (end.abs() < f64::MAX).then(|| significant((end * 1e30).round() / 1e30, 6)));
        let bounds = [low.map(|low| format!(" from {low}")), high.map(|high| format!(" up to {high}"))];
        let kind = if is_whole { "whole" } else { "finite" };
        Err(Error::input(format!("the new {name} holds {value}{}", place.unwrap_or_default()))
            .with_remedy(format!("give {kind} numbers{}", bounds.into_iter().flatten().collect::<String>())))
    }

    /// Replaces a field by values of its type and size.
    pub(crate) fn write(&mut self, name: &str, values: Elements<'_>) -> Result<()> {
        fn numbered<T: Copy + Into<f64>>(values: &[T]) -> impl Iterator<Item = (Option<usize>, f64)> {
            values.iter().enumerate().map(|(index, &value)| (Some(index), value.into()))
        }
        match values {
            Elements::U8(values) => self.check_values(name, numbered(values))?,
            Elements::F32(values) => self.check_values(name, numbered(values))?,
            Elements::F64(values) => self.check_values(name, numbered(values))?,
        }
        match &self.backend.gpu {
            Some(gpu) => self.solver.write(name, Given::Gpu(&gpu.upload(values.bytes())?)),
            None => self.solver.write(name, Given::Host(values)),
        }
    }

    /// Whether there is anything to observe, which for a solver of inputs is after its first.
    pub(crate) fn has_observables(&self) -> bool {
        self.steps() > 0 || !self.job.takes_inputs()
    }

    /// The observables now, by the names of their columns in `series.csv`.
    pub fn observables(&mut self) -> Result<Vec<(String, f64)>> {
        Ok(self.solver.columns().into_iter().zip(self.solver.observe()?).collect())
    }

    /// The results so far, as in `summary.json`.
    pub fn summary(&mut self) -> Result<Json> {
        let report = self.solver.report()?;
        Ok(self.summary_with("finished", &report, &self.job.plan.notices().and(report.notices.clone())))
    }

    pub(crate) fn summary_with(
        &self,
        status: &str,
        report: &Report,
        Notices { warnings, assumptions }: &Notices,
    ) -> Json {
        let outline = &self.job.outline;
        let (work, unit) = outline.work_per_step;
        let times = self.steps().max((!self.job.has_steps()).into());
        let rate = if self.seconds > 0.0 { work * times as f64 / self.seconds } else { 0.0 };
        let mut run = json!({
            "status": status,
            "steps": self.steps(),
            "time": self.time(),
            "seconds": self.seconds,
            "timing": self.backend.stopwatch().seconds().collect::<Json>(),
            "rate": rate,
            "rate_unit": format!("{unit} per second"),
            "device": self.backend.describe(),
            "ranks": self.job.ranks.size(),
            "precision": outline.precision,
            "seed": self.job.settings.run.seed,
            "version": crate::VERSION,
            "warnings": warnings,
            "assumptions": assumptions,
        });
        if self.job.settings.run.until_steady.is_some() {
            run["steady"] = self.is_steady().into();
        }
        if let [stepping, packing, waiting] = self.costs
            && self.job.ranks.size() > 1
            && stepping > 0.0
        {
            (run["packing"], run["waiting"]) = ((packing / stepping).into(), (waiting / stepping).into());
        }
        if self.job.ranks.size() > 1 && self.backend.gpu.is_some() {
            run["gpu_peers"] = self.job.ranks.gpu_peers().into();
        }
        let mut summary = json!({ "run": run });
        report.components.iter().for_each(|(name, results)| summary[name] = results.clone().into());
        summary[outline.name] = report.results.clone().into();
        summary
    }
}

impl fmt::Debug for Simulation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Simulation")
            .field("solver", &self.job.outline.name)
            .field("device", &self.backend.describe())
            .field("steps", &self.steps())
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[pentad_emulator::test]
    fn a_full_gpu_is_a_clear_error_for_every_solver() {
        let backend = pentad_emulator::backend();
        let gpu = backend.gpu.as_ref().unwrap();
        let _rest = gpu.zeroed::<u8>(gpu.free_bytes().unwrap() as usize - 64).unwrap();
        for name in ["fluid-1", "spins-1", "poisson-1", "particles-1", "qcd-force-1", "coupling-2"] {
            let case =
                Case::from_file(format!("{}/tests/fixtures/{name}/case.toml", env!("CARGO_MANIFEST_DIR")));
            let job = Job::new(&case.unwrap()).unwrap();
            // Another program may take the memory after it has been found free.
            let late = job.plan.start(&backend, job.ranks.clone()).err().unwrap();
            let early = Simulation::start(job, backend.clone(), None).unwrap_err();
            assert!(late.message().contains("out of memory"), "{name}: {late}");
            assert!(early.message().contains("of GPU memory") && early.remedy().is_some(), "{name}: {early}");
        }
    }
}
