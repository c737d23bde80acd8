//! `pentad compat particles`: the repelling gas of Berkeley's CS267.

pub mod check;
pub mod gas;

use crate::printf::general;
use gas::{Cs267, Seed};
use pentad_core::{Error, Result};
use pentad_io::console::{note, say};
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

const STEPS: u64 = 1000;

/// A frame is saved after the first step, and then after every so many.
const SAVE_EVERY: u64 = 10;

#[derive(clap::Args)]
#[expect(missing_docs, reason = "clap would show it in the help")]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    /// The number of particles
    #[arg(short = 'n', value_name = "N", default_value_t = 1000)]
    count: u64,
    /// The file for the positions after steps 1, 11, … 991
    #[arg(short = 'o', value_name = "FILE")]
    output: Option<PathBuf>,
    /// The seed of the course's later edition, whose start and file it then takes
    #[arg(short = 's', value_name = "SEED")]
    seed: Option<i32>,
    /// The seed of the first edition's start, in place of the clock's
    #[arg(long, value_name = "SEED", conflicts_with = "seed")]
    srand48: Option<u32>,
}

/// The time in seconds, which the user is told so that the run can be repeated.
fn seed_of_the_clock(option: &str) -> u32 {
    let seconds = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() as u32;
    note(format_args!("Seed: {seconds} (give {option} {seconds} to repeat this run)"));
    seconds
}

/// Takes all steps, and writes the frames.
fn record(gas: &mut Cs267, arguments: &Arguments, path: &Path, file: File) -> Result<()> {
    let (mut file, failed) = (BufWriter::new(file), |cause| Error::file("write", path, &cause));
    writeln!(file, "{} {}", arguments.count, general(gas::side(arguments.count as usize))).map_err(failed)?;
    for frame in 0..STEPS / SAVE_EVERY {
        gas.advance(if frame == 0 { 1 } else { SAVE_EVERY })?;
        for [x, y] in gas.positions()? {
            writeln!(file, "{} {}", general(x), general(y)).map_err(failed)?;
        }
        if arguments.seed.is_some() {
            writeln!(file).map_err(failed)?;
        }
    }
    gas.advance(SAVE_EVERY - 1)?;
    file.flush().map_err(failed)
}

/// Runs the program.
pub fn run(arguments: &Arguments, open: crate::Open<'_>) -> Result<()> {
    let backend = crate::announced(open)?;
    let seed = match arguments.seed {
        // To the course, 0 means any seed.
        Some(0) => Seed::Twister(seed_of_the_clock("-s")),
        Some(seed) => Seed::Twister(seed as u32),
        None => Seed::Posix(arguments.srand48.unwrap_or_else(|| seed_of_the_clock("--srand48"))),
    };
    let mut gas = Cs267::new(arguments.count, seed, &backend)?;
    let create = |path| {
        File::create(path).map(|file| (path, file)).map_err(|cause| Error::file("create", path, &cause))
    };
    let output = arguments.output.as_deref().map(create).transpose()?;
    let began = Instant::now();
    match output {
        Some((path, file)) => record(&mut gas, arguments, path, file)?,
        None => gas.advance(STEPS)?,
    }
    let seconds = began.elapsed().as_secs_f64();
    say(format_args!("CPU-GPU copy time = {} seconds", general(gas.copy_seconds)))?;
    say(format_args!("n = {}, simulation time = {} seconds", arguments.count, general(seconds)))?;
    Ok(())
}
