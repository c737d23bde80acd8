//! `pentad convert` under a launcher, whose ranks may have been given different files or all the same.

use super::{Arguments, exists};
use pentad_core::{Error, Result};
use pentad_io::atomic::{self, DRAFT_SUFFIX};
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

/// Lets `write` fill a file of this rank's own, which then takes the output's name. An output that has those very
/// bytes may be the work of a faster rank, and is no obstacle.
pub fn convert(arguments: &Arguments, rank: usize, write: impl Fn(&Arguments) -> Result<()>) -> Result<()> {
    let (output, mut own) = (&arguments.output, arguments.output.clone().into_os_string());
    own.push(format!(".rank-{rank}{DRAFT_SUFFIX}"));
    let own = PathBuf::from(own);
    write(&Arguments { output: own.clone(), ..arguments.clone() })?;
    let placed = if arguments.force || !output.exists() {
        atomic::replace(&own, output)
    } else {
        let is_same = are_equal(&own, output).map_err(|cause| Error::file("read", output, &cause));
        is_same.and_then(|is_same| if is_same { Ok(()) } else { Err(exists(output)) })
    };
    placed.and(atomic::remove(&own))
}

fn are_equal(a: &Path, b: &Path) -> io::Result<bool> {
    let (mut a, mut b) = (BufReader::new(File::open(a)?), BufReader::new(File::open(b)?));
    loop {
        let (left, right) = (a.fill_buf()?, b.fill_buf()?);
        let length = left.len().min(right.len());
        if length == 0 || left[..length] != right[..length] {
            return Ok(left.is_empty() && right.is_empty());
        }
        a.consume(length);
        b.consume(length);
    }
}
