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

/// Facts as two aligned columns. A value of several lines, which is a table, stands below its name.
pub fn aligned(facts: &[Fact]) -> String {
    let is_table = |fact: &Fact| fact.value.contains('\n');
    let names = facts.iter().filter(|fact| !is_table(fact)).map(|fact| fact.name.chars().count());
    let width = names.max().unwrap_or(0);
    let lines = facts.iter().map(|fact @ Fact { name, value, .. }| match is_table(fact) {
        true => format!("{name}\n  {}", value.replace('\n', "\n  ")),
        false => format!("{name:width$}  {value}"),
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// Rows of equally many cells as aligned columns.
pub fn columns(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let line = |row: &Vec<String>| {
        let cells = row.iter().enumerate().map(|(column, cell)| format!("{cell:0$}  ", width(column)));
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
