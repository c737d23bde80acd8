//! What a run leaves when it ends, however it ends: the last state, the report and the summary.

use super::extracts::ExtractSeries;
use super::folder::{Folder, REPORT, SERIES};
use super::{Outcome, Status};
use crate::report::{Film, Page, render};
use crate::saved::SUMMARY;
use crate::simulation::Simulation;
use pentad_core::communicator::Communicator;
use pentad_core::report::{Notices, Report, TABLES};
use pentad_core::stopwatch::Activity;
use pentad_core::{Error, ErrorKind, Result, Warning};
use pentad_io::atomic;

/// A run whose stepping is over.
pub struct Ending<'a> {
    pub folder: &'a Folder,
    /// The text of `case.toml`.
    pub case: &'a str,
    pub warnings: &'a [Warning],
    pub extracts: &'a [ExtractSeries],
    /// The step of the checkpoint in the folder.
    pub checkpoint: Option<u64>,
}

impl Ending<'_> {
    /// Writes as much as can be had. The first error, of the stepping or of this, is the run's.
    pub fn write(
        &self,
        simulation: &mut Simulation,
        stepping: Result<Status>,
        warn: &mut dyn FnMut(&Warning),
    ) -> Result<Outcome> {
        let ranks = simulation.job.ranks.clone();
        let mut failure = Failure(None, ranks.clone());
        let is_input = |error: &Error| error.kind() == ErrorKind::Input && simulation.job.takes_inputs();
        let kind = if stepping.as_ref().is_err_and(is_input) { ErrorKind::Input } else { ErrorKind::Failure };
        let status = failure.unless(stepping);
        let measuring = simulation.time_spent_on(Activity::Measuring);
        let report = failure.unless(simulation.solver.report());
        drop(measuring);
        let output = simulation.job.settings.output.clone();
        let sections =
            report.as_ref().filter(|_| output.report).map(|report| simulation.solver.sections(report));
        let report = report.unwrap_or_default();
        let Report { headlines, tables, notices, .. } = &report;
        notices.warnings.iter().for_each(warn);
        let notices = Notices { warnings: self.warnings.into(), assumptions: simulation.assumptions() }
            .and(notices.clone());
        let summary = |simulation: &Simulation, failure: &Failure| {
            let mut summary = simulation.summary_with(failure.status(status), &report, &notices);
            if let Some(error) = &failure.0 {
                summary["run"]["error"] = error.to_string().into();
            }
            summary
        };
        for (name, table) in tables {
            assert!(TABLES.contains(name), "nothing has checked that {name} is not the user's own file");
            failure.on_root(|| self.folder.write_table(name, table));
        }
        if status == Some(Status::Finished) && output.r#final {
            failure.unless(self.folder.write_final(&mut *simulation.solver, &ranks));
        }

        if output.report {
            let sections = sections.and_then(|sections| failure.unless(sections)).unwrap_or_default();
            let series = self.folder.join(SERIES);
            let film =
                |series: &ExtractSeries| Film::of(&series.extract, &Vec::from_iter(series.snapshots()));
            let films = Vec::from_iter(self.extracts.iter().filter(|_| ranks.is_root()).filter_map(film));
            let page = Page {
                title: &simulation.job.name,
                summary: &summary(simulation, &failure),
                case: self.case,
                headlines,
                facts: &simulation.job.facts(),
                warnings: &notices.warnings,
                films: &films,
                sections: &sections,
                series: series.exists().then_some(&series),
            };
            failure.on_root(|| render(&page).and_then(|html| atomic::write(&self.folder.join(REPORT), html)));
        }

        // The summary comes last, so that "finished" promises that everything else is there.
        failure.unless(ranks.barrier());
        let summary = summary(simulation, &failure);
        failure.on_root(|| atomic::write(&self.folder.join(SUMMARY), format!("{summary:#}\n")));
        if let Some(error) = failure.0 {
            return Err(self.with_checkpoint(error.with_kind(kind)));
        }
        Ok(Outcome {
            headlines: report.headlines,
            assumptions: notices.assumptions,
            report: output.report.then(|| self.folder.join(REPORT)),
            ..Outcome::new(status.unwrap_or(Status::Stopped), summary, self.checkpoint)
        })
    }

    /// Adds to an error what is left to go on from.
    fn with_checkpoint(&self, error: Error) -> Error {
        let Some(step) = self.checkpoint else { return error };
        let kept = format!("the checkpoint of step {step} is kept in {}", self.folder.path().display());
        let remedy = error.remedy().map_or_else(|| kept.clone(), |remedy| format!("{remedy}; {kept}"));
        error.with_remedy(remedy)
    }
}

/// The first error of several attempts, and the ranks that must hear of it.
struct Failure(Option<Error>, Communicator);

impl Failure {
    fn unless<T>(&mut self, attempt: Result<T>) -> Option<T> {
        attempt.map_err(|error| self.1.abort(self.0.get_or_insert(error))).ok()
    }

    /// The summary's word for a run whose stepping ended so.
    fn status(&self, stepping: Option<Status>) -> &'static str {
        match (stepping, &self.0) {
            (Some(Status::Finished), None) => "finished",
            (Some(Status::Stopped), None) => "stopped",
            _ => "failed",
        }
    }

    /// Makes an attempt on rank 0 alone.
    fn on_root(&mut self, attempt: impl FnOnce() -> Result<()>) {
        if self.1.is_root() {
            self.unless(attempt());
        }
    }
}
