//! Text for the terminal. Unlike `println!`, none of this panics when the reader has gone.

use pentad_core::report::Fact;
use pentad_core::{Error, Result};
use std::fmt::Display;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

static IS_MUTED: AtomicBool = AtomicBool::new(false);

/// Silences this process, as a rank other than 0.
pub fn mute() {
    IS_MUTED.store(true, Ordering::Relaxed);
}

/// Writes a line of results to standard output. A closed pipe means that the reader has seen enough.
pub fn say(text: impl Display) -> Result<()> {
    if IS_MUTED.load(Ordering::Relaxed) {
        return Ok(());
    }
    match writeln!(io::stdout(), "{text}") {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::failure(format!("cannot write to standard output: {cause}")))
        }
        _ => Ok(()),
    }
}

/// Writes a line of progress or a warning to standard error. No run should end for want of that.
pub fn note(text: impl Display) {
    if !IS_MUTED.load(Ordering::Relaxed) {
        let _ = writeln!(io::stderr(), "{text}");
    }
}

/// Facts as two aligned columns.
pub fn aligned(facts: &[Fact]) -> String {
    let width = facts.iter().map(|fact| fact.name.chars().count()).max().unwrap_or(0);
    let lines = facts.iter().map(|Fact { name, value, .. }| format!("{name:width$}  {value}"));
    lines.collect::<Vec<_>>().join("\n")
}
