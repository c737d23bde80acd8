//! What each solver brings along: its examples, its checks and its benchmarks.

use crate::Result;
use crate::backend::Backend;

/// A commented case file, built into the binary.
#[derive(Clone, Copy, Debug)]
pub struct Example {
    /// The name that `pentad new` takes.
    pub name: &'static str,
    /// What it shows, in a line.
    pub summary: &'static str,
    /// The case file.
    pub text: &'static str,
}

/// A computed value beside what it should be.
#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    /// What was computed.
    pub name: String,
    /// The computed value.
    pub value: f64,
    /// The exact or published value.
    pub reference: f64,
    /// The largest absolute difference that passes.
    pub tolerance: f64,
}

impl Comparison {
    /// A value that must lie within `tolerance` of the reference.
    pub fn absolute(name: impl Into<String>, value: f64, reference: f64, tolerance: f64) -> Self {
        Self { name: name.into(), value, reference, tolerance }
    }

    /// A value that must lie within this fraction of the reference.
    pub fn relative(name: impl Into<String>, value: f64, reference: f64, fraction: f64) -> Self {
        Self::absolute(name, value, reference, fraction * reference.abs())
    }

    /// The verdict. A value that is not a number fails.
    pub fn passes(&self) -> bool {
        (self.value - self.reference).abs() <= self.tolerance
    }
}

/// The largest magnitude, or NaN if there is one or there are none.
pub fn largest(errors: impl IntoIterator<Item = f64>) -> f64 {
    errors.into_iter().map(f64::abs).max_by(f64::total_cmp).unwrap_or(f64::NAN)
}

/// One experiment of `pentad validate`.
#[derive(Clone, Copy, Debug)]
pub struct Check {
    /// What is tried.
    pub name: &'static str,
    /// Where the reference values come from.
    pub source: &'static str,
    /// Whether it is left to `--full`.
    pub long: bool,
    /// Whether it would take too long without a GPU.
    pub needs_gpu: bool,
    /// Runs the experiment.
    pub run: fn(&Backend) -> Result<Vec<Comparison>>,
}

impl Check {
    /// One that `validate` always runs.
    pub const fn quick(
        name: &'static str,
        source: &'static str,
        run: fn(&Backend) -> Result<Vec<Comparison>>,
    ) -> Self {
        Self { name, source, long: false, needs_gpu: false, run }
    }

    /// The same, left to `--full`.
    #[must_use]
    pub const fn long(self) -> Self {
        Self { long: true, ..self }
    }

    /// The same, left to `--full` on a GPU.
    #[must_use]
    pub const fn on_gpu(self) -> Self {
        Self { long: true, needs_gpu: true, ..self }
    }
}

/// Work on a back end whose outcome is compared with what it should be.
pub type Experiment = dyn Fn(&Backend) -> Result<Vec<Comparison>>;

/// Times a library on a back end.
pub type PeerTiming = dyn Fn(&Backend) -> Result<Option<f64>>;

/// One case of `pentad bench`.
pub struct Benchmark {
    /// A short name without spaces.
    pub name: &'static str,
    /// What the case is, in a line.
    pub summary: &'static str,
    /// The case file. Its `run.steps` is the length of one timed stretch.
    pub case: String,
    /// The bytes that a unit of work moves in a code that passes over memory once a step.
    pub bytes_per_work: f64,
    /// Checks the result of the code that is about to be timed.
    pub check: Box<Experiment>,
    /// A library that can take the same step: its name, and what gives its seconds for one, if the back end has it.
    pub peer: Option<(&'static str, Box<PeerTiming>)>,
}

/// Everything that the commands need from one solver besides its settings.
#[derive(Clone, Copy)]
pub struct Catalog {
    /// The solver's name.
    pub name: &'static str,
    /// For `pentad new`.
    pub examples: &'static [Example],
    /// For `pentad validate`.
    pub checks: &'static [Check],
    /// For `pentad bench`: the cases that suit this back end.
    pub benchmarks: fn(&Backend) -> Vec<Benchmark>,
}

/// The [`Example`] whose text is `cases/NAME.toml` in the calling crate.
#[macro_export]
macro_rules! example {
    ($name:literal, $summary:literal) => {
        $crate::catalog::Example {
            name: $name,
            summary: $summary,
            text: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/cases/", $name, ".toml")),
        }
    };
}
