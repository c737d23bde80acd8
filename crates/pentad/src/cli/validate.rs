//! `pentad validate`.

use super::{Exit, Selection};
use crate::solvers;
use pentad_core::catalog::Comparison;
use pentad_core::report::significant;
use pentad_core::{Error, Result};
use pentad_io::console::say;
use serde_json::{Value as Json, json};
use std::time::Instant;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    selection: Selection,
    /// Also run the long checks
    #[arg(long)]
    full: bool,
}

/// What came of one experiment.
pub(super) struct Verdict(pub Result<Vec<Comparison>>);

impl Verdict {
    pub fn passes(&self) -> bool {
        self.0.as_ref().is_ok_and(|comparisons| comparisons.iter().all(Comparison::passes))
    }

    /// A line for each comparison, under the columns of [`heading`].
    pub fn lines(&self) -> Vec<String> {
        let line = |comparison: &Comparison| {
            let Comparison { name, value, reference, tolerance } = comparison;
            let numbers =
                [(value, 7), (reference, 7), (tolerance, 2)].map(|(&n, digits)| significant(n, digits));
            row(
                name,
                numbers.each_ref().map(String::as_str),
                if comparison.passes() { "pass" } else { "FAIL" },
            )
        };
        match &self.0 {
            Ok(comparisons) => comparisons.iter().map(line).collect(),
            Err(error) => vec![format!("  FAIL: {error}")],
        }
    }

    /// Adds the verdict and its grounds to a JSON object.
    pub fn describe_in(&self, entry: &mut Json) {
        let describe = |comparison: &Comparison| {
            let Comparison { name, value, reference, tolerance } = comparison;
            let passed = comparison.passes();
            json!({ "name": name, "value": value, "reference": reference, "tolerance": tolerance, "passed": passed })
        };
        entry["passed"] = self.passes().into();
        entry["comparisons"] = self.0.iter().flatten().map(describe).collect();
        if let Err(error) = &self.0 {
            entry["error"] = error.to_string().into();
        }
    }
}

pub(super) fn heading() -> String {
    row("", ["value", "reference", "tolerance"], "verdict")
}

fn row(name: &str, [value, reference, tolerance]: [&str; 3], verdict: &str) -> String {
    format!("  {name:50} {value:>13} {reference:>13} {tolerance:>9}  {verdict}")
}

pub(super) fn validate(arguments: &Arguments) -> Result<Exit> {
    let selection = &arguments.selection;
    let catalogs = solvers::select(selection.solver.as_deref())?;
    let checks = selection.pick(solvers::checks(&catalogs), |(_, check)| check.name)?;
    let (checks, left): (Vec<_>, Vec<_>) =
        checks.into_iter().partition(|(_, check)| arguments.full || !check.long);
    if checks.is_empty() && !left.is_empty() {
        return Err(Error::input("the chosen checks are all long ones").with_remedy("give --full"));
    }

    let backend = selection.device.open()?;
    let (checks, for_gpu): (Vec<_>, Vec<_>) =
        checks.into_iter().partition(|(_, check)| backend.gpu.is_some() || !check.needs_gpu);
    if checks.is_empty() {
        return Err(
            Error::input("the chosen checks would take too long on a CPU").with_remedy("run them on a GPU")
        );
    }
    selection.show(format_args!("Device: {}\n{}", backend.describe_choice(), heading()))?;
    let mut entries = Vec::new();
    let mut failures = 0;
    for &(solver, check) in &checks {
        selection.show(format_args!("{solver}: {} ({})", check.name, check.source))?;
        let start = Instant::now();
        let verdict = Verdict((check.run)(&backend));
        let seconds = start.elapsed().as_secs_f64();
        verdict.lines().iter().try_for_each(|line| selection.show(line))?;
        failures += usize::from(!verdict.passes());
        let mut entry =
            json!({ "solver": solver, "name": check.name, "source": check.source, "seconds": seconds });
        verdict.describe_in(&mut entry);
        entries.push(entry);
    }

    let more = match (
        left.iter().filter(|(_, check)| backend.gpu.is_some() || !check.needs_gpu).count(),
        for_gpu.len(),
    ) {
        (0, 0) => String::new(),
        (0, count) => format!("; {count} more need a GPU"),
        (count, _) => format!("; --full runs {count} more"),
    };
    selection.show(format_args!("{} of {} checks passed{more}", checks.len() - failures, checks.len()))?;
    if selection.json {
        let (version, device, passed) = (crate::VERSION, backend.describe(), failures == 0);
        say(format_args!(
            "{:#}",
            json!({ "version": version, "device": device, "passed": passed, "checks": entries })
        ))?;
    }
    Ok(if failures == 0 { Exit::Done } else { Exit::Failed })
}
