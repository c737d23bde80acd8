//! Shows how far a run has come: a bar on a terminal, and plain lines in a log.

use crate::job::Job;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use pentad_core::report::significant;
use pentad_io::console::note;
use std::io::IsTerminal;
use std::time::{Duration, Instant};

const BAR_INTERVAL: Duration = Duration::from_millis(100);

/// Lines come soon at first, and then ever more rarely, so that a day's log stays short.
const FIRST_LINE: Duration = Duration::from_secs(2);
const LONGEST_SILENCE: Duration = Duration::from_secs(300);

pub struct Progress {
    bar: Option<ProgressBar>,
    start: Instant,
    next: Duration,
    first_step: u64,
    last_step: Option<u64>,
    work: (f64, &'static str),
    may_end_sooner: bool,
}

impl Progress {
    pub fn new(job: &Job, first_step: u64) -> Self {
        let bar = (job.ranks.is_root() && std::io::stderr().is_terminal()).then(|| {
            let (bar, template) = match job.last_step {
                Some(last) => (ProgressBar::new(last), "{bar:20} {wide_msg}"),
                None => (ProgressBar::no_length(), "{spinner} {wide_msg}"),
            };
            let style = ProgressStyle::with_template(template).expect("the templates are valid");
            bar.with_style(style).with_finish(ProgressFinish::AndClear)
        });
        let next = if bar.is_some() { BAR_INTERVAL } else { FIRST_LINE };
        Self { next, bar, ..Self::silent(job, first_step, job.last_step) }
    }

    /// One that only [describes](Self::describe) the way to a last step.
    pub fn silent(job: &Job, first_step: u64, last_step: Option<u64>) -> Self {
        Self {
            next: Duration::MAX,
            bar: None,
            start: Instant::now(),
            first_step,
            last_step,
            work: job.outline.work_per_step,
            may_end_sooner: job.settings.run.until_steady.is_some(),
        }
    }

    /// Shows that this step has been reached, if it is time to show anything.
    pub fn reached(&mut self, step: u64) {
        let elapsed = self.start.elapsed();
        if elapsed < self.next {
            return;
        }
        let text = self.describe(step);
        if let Some(bar) = &self.bar {
            bar.set_position(step);
            bar.set_message(text);
            self.next = elapsed + BAR_INTERVAL;
        } else {
            note(text);
            self.next = elapsed + (elapsed / 2).clamp(FIRST_LINE, LONGEST_SILENCE);
        }
    }

    /// The step, the rate and the time left.
    pub fn describe(&self, step: u64) -> String {
        let speed = step.saturating_sub(self.first_step) as f64 / self.start.elapsed().as_secs_f64();
        let (work, unit) = self.work;
        let rate = format!("{} million {unit}/s", significant(speed * work / 1e6, 3));
        let Some(last) = self.last_step else { return format!("step {step}, {rate}") };
        let left = last.saturating_sub(step) as f64 / speed;
        let left = match left {
            ..120.0 => format!("{left:.0} s"),
            ..7200.0 => format!("{:.0} min", left / 60.0),
            _ => format!("{:.1} h", left / 3600.0),
        };
        let at_most = if self.may_end_sooner { "at most " } else { "" };
        format!("step {step} of {last}, {rate}, {at_most}{left} left")
    }
}
