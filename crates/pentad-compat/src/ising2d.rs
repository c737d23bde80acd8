//! `pentad compat ising2d`: Metropolis on a square lattice, at the temperatures on standard input.

use crate::printf::general;
use pentad_core::{Error, Result};
use pentad_io::console::say;
use pentad_io::text::Text;
use pentad_spins::scan::{Means, Scan};
use pentad_spins::settings::{Spins, Start, Update};
use std::io::Read;
use std::time::Instant;

const HEADER: &str = "D,L,h_ext,sweeps_per_sample,seed,temperature,sample,accept_rate,<m^2>,<m^4>,time_s";

#[derive(clap::Args)]
#[expect(missing_docs, reason = "clap would show it in the help")]
#[command(allow_negative_numbers = true, after_help = "The temperatures come on standard input.")]
pub struct Arguments {
    /// The side of the lattice
    #[arg(value_name = "L", value_parser = clap::value_parser!(u32).range(2..))]
    side: u32,
    /// The field
    #[arg(value_name = "H_EXT")]
    field: f64,
    /// The number of samples, each of which goes on from the one before
    #[arg(value_name = "N_SAMPLES", value_parser = clap::value_parser!(i64).range(0..))]
    samples: i64,
    /// The sweeps that a sample averages over
    #[arg(value_name = "SWEEPS_PER_SAMPLE", value_parser = clap::value_parser!(i64).range(1..))]
    sweeps: i64,
    /// The seed of the random numbers
    #[arg(value_name = "SEED")]
    seed: i64,
}

fn read_temperatures() -> Result<Vec<f64>> {
    let mut bytes = Vec::new();
    let read = std::io::stdin().read_to_end(&mut bytes);
    read.map_err(|cause| Error::input(format!("cannot read standard input: {cause}")))?;
    let text = Text::new("standard input", String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'));
    let words = text.lines().flat_map(|line| line.words().map(move |word| (line, word)));
    let temperatures = words.map(|(line, word)| match line.real(word, "a temperature")? {
        ..0.0 => {
            Err(line.error(format_args!("the temperature {word} is negative")).with_remedy("give 0 or more"))
        }
        temperature => Ok(temperature),
    });
    let temperatures = temperatures.collect::<Result<Vec<_>>>()?;
    if temperatures.is_empty() {
        return Err(text
            .error("it holds no temperature")
            .with_remedy("give them there, parted by blanks or lines"));
    }
    Ok(temperatures)
}

/// Runs the program.
pub fn run(arguments: &Arguments, open: crate::Open<'_>) -> Result<()> {
    let Arguments { side, field, samples, sweeps, seed } = *arguments;
    let temperatures = read_temperatures()?;
    let backend = crate::announced(open)?;
    let spins = Spins::new([side as usize; 2], &temperatures[..])
        .field(field)
        .start(Start::Random)
        .update(Update::Metropolis);
    let mut scan = Scan::new(&spins, seed as u64, &backend)?;
    say(HEADER)?;
    for sample in 0..samples {
        let start = Instant::now();
        let means = scan.run(sweeps as u64)?;
        let seconds = start.elapsed().as_secs_f64();
        let row = |(&temperature, Means { accept, m2, m4 })| {
            let [field, temperature, accept, m2, m4, seconds] =
                [field, temperature, accept, m2, m4, seconds].map(general);
            format!("2,{side},{field},{sweeps},{seed},{temperature},{sample},{accept},{m2},{m4},{seconds}")
        };
        say(temperatures.iter().zip(means).map(row).collect::<Vec<_>>().join("\n"))?;
    }
    Ok(())
}
