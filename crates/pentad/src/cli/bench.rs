//! `pentad bench`.

use super::validate::{Verdict, heading};
use super::{Changes, Exit, Selection, whole_jobs};
use crate::job::Job;
use crate::{Case, Simulation, solvers};
use pentad_core::backend::Backend;
use pentad_core::catalog::Benchmark;
use pentad_core::report::significant;
use pentad_core::{Error, Result};
use pentad_io::console::say;
use serde_json::{Value as Json, json};

/// The number of timed stretches. Their median is not moved by a disturbance or two.
const STRETCHES: usize = 5;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    changes: Changes,
}

pub(super) fn bench(arguments: &Arguments) -> Result<Exit> {
    let selection = &arguments.selection;
    if selection.solver.as_deref() == Some("jobs") {
        return whole_jobs::bench(selection, &arguments.changes);
    }
    let catalogs = solvers::select(selection.solver.as_deref())?;
    let backend = selection.device.open()?;
    let benchmarks = catalogs.iter().flat_map(|catalog| (catalog.benchmarks)(&backend)).collect();
    let benchmarks = selection.pick(benchmarks, |benchmark: &Benchmark| benchmark.name)?;
    let jobs = benchmarks.iter().map(|benchmark| job(benchmark, &arguments.changes));
    let jobs = jobs.collect::<Result<Vec<_>>>()?;

    let bandwidth = backend.copy_bandwidth()?;
    selection.show(format_args!("Device: {}", backend.describe_choice()))?;
    selection.show(format_args!("Copy bandwidth: {} GB/s", significant(bandwidth / 1e9, 4)))?;
    let bench = Bench { selection, backend: &backend, bandwidth };
    let entries = benchmarks.iter().zip(jobs).map(|(benchmark, job)| bench.measure(benchmark, job));
    let entries = entries.collect::<Result<Vec<_>>>()?;

    let passed = entries.iter().all(|entry| entry["passed"] != false);
    if selection.json {
        let results = json!({
            "version": crate::VERSION,
            "device": backend.describe(),
            "copy_bandwidth": bandwidth,
            "passed": passed,
            "cases": entries,
        });
        say(format_args!("{results:#}"))?;
    }
    Ok(if passed { Exit::Done } else { Exit::Failed })
}

/// The benchmark's case, and the steps of one stretch.
fn job(benchmark: &Benchmark, changes: &Changes) -> Result<(Job, u64)> {
    let mut case = Case::from_toml(&benchmark.case)?;
    changes.apply(&mut case)?;
    let job = Job::new(&case)?;
    match job.last_step {
        Some(steps @ 1..) if job.settings.run.until_steady.is_none() => Ok((job, steps)),
        _ => Err(Error::input("a benchmark times a fixed number of steps")
            .at("run.steps")
            .with_remedy("give at least 1, and no until_steady")),
    }
}

struct Bench<'a> {
    selection: &'a Selection,
    backend: &'a Backend,
    /// Bytes read and written in a second.
    bandwidth: f64,
}

impl Bench<'_> {
    /// Checks and times one case, and returns its entry in the JSON.
    fn measure(&self, benchmark: &Benchmark, (job, steps): (Job, u64)) -> Result<Json> {
        let Benchmark { name, summary, .. } = benchmark;
        let solver = job.outline.name;
        self.selection.show(format_args!("{solver} {name}: {summary}"))?;
        let mut entry = json!({ "solver": solver, "name": name, "summary": summary });
        if let Err(error) = job.check_memory(self.backend) {
            self.selection.show(format_args!("  skipped: {}", error.message()))?;
            entry["skipped"] = error.message().into();
            return Ok(entry);
        }

        let checked = (benchmark.check)(self.backend);
        let mut verdict = Verdict(checked);
        if verdict.passes() {
            match self.time(job, steps, benchmark, &mut entry) {
                Ok(line) => self.selection.show(line)?,
                Err(error) => verdict = Verdict(Err(error)),
            }
        }
        if !verdict.passes() {
            self.selection.show(format_args!("{}\n{}", heading(), verdict.lines().join("\n")))?;
        }
        verdict.describe_in(&mut entry);
        Ok(entry)
    }

    /// Adds the rates to the entry, and returns them as a line.
    fn time(&self, job: Job, steps: u64, benchmark: &Benchmark, entry: &mut Json) -> Result<String> {
        let (work, unit) = job.outline.work_per_step;
        let mut simulation = Simulation::start(job, self.backend.clone(), None)?;
        // The first stretch compiles kernels, touches memory and raises the clocks.
        simulation.step(steps)?;
        let mut rates = [0.0; STRETCHES];
        for rate in &mut rates {
            let before = simulation.seconds;
            simulation.step(steps)?;
            *rate = work * steps as f64 / (simulation.seconds - before);
        }
        simulation.solver.observe()?;
        rates.sort_by(f64::total_cmp);
        let (rate, limit) = (rates[STRETCHES / 2], self.bandwidth / benchmark.bytes_per_work);

        entry["steps"] = steps.into();
        entry["rate"] = rate.into();
        entry["rates"] = rates.as_slice().into();
        entry["rate_unit"] = format!("{unit} per second").into();
        entry["one_pass_limit"] = limit.into();
        let millions = |rate: f64| significant(rate / 1e6, 4);
        let (lowest, highest) = (millions(rates[0]), millions(rates[STRETCHES - 1]));
        let mut line = format!("  {} million {unit}/s ({lowest} to {highest})", millions(rate));
        let results = simulation.solver.report()?.results;
        if let Some(depth) = results.get("steps_per_pass") {
            entry["steps_per_pass"] = depth.clone();
            line += &format!("; steps per pass: {depth}");
        }
        if !simulation.job.has_steps() || simulation.job.takes_inputs() {
            entry["seconds"] = (work / rate).into();
            line += &format!("; {} ms each", significant(1e3 * work / rate, 4));
        }
        if let Some(iterations) = results.get("solves").map(|solves| &solves[0]["iterations"]) {
            entry["iterations"] = iterations.clone();
            line += &format!("; {iterations} iterations");
        }
        if let (Some(flops), None) = (simulation.job.outline.flops_per_work, &self.backend.gpu) {
            let peak = self.backend.cpu.peak_flops(simulation.job.outline.precision);
            (entry["flops"], entry["peak_flops"]) = ((flops * rate).into(), peak.into());
            let (share, peak) = (100.0 * flops * rate / peak, significant(peak / 1e9, 4));
            line += &format!("; {share:.0}% of the measured peak of {peak} Gflop/s");
        }
        drop(simulation);
        if let Some((peer, time)) = &benchmark.peer
            && let Some(seconds) = time(self.backend)?
        {
            entry["peer"] = json!({ "name": peer, "seconds": seconds });
            line +=
                &format!("; {:.2} times {peer}, {} ms", seconds * rate / work, significant(1e3 * seconds, 4));
        }
        Ok(format!("{line}; {:.2} times the limit of one pass a step, {}", rate / limit, millions(limit)))
    }
}
