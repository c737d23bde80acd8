//! `pentad compat ising2d`: Metropolis on a square lattice, at the temperatures on standard input.

use crate::cli::{DeviceArguments, Exit};
use crate::spins::{Spins, Start, Update};
use pentad_core::{Error, Result};
use pentad_io::console::{note, say};
use pentad_io::text::Text;
use pentad_spins::scan::{Means, Scan};
use std::io::Read;
use std::time::Instant;

const HEADER: &str = "D,L,h_ext,sweeps_per_sample,seed,temperature,sample,accept_rate,<m^2>,<m^4>,time_s";

#[derive(clap::Args)]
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
    #[command(flatten)]
    device: DeviceArguments,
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

pub(super) fn run(arguments: &Arguments) -> Result<Exit> {
    let Arguments { side, field, samples, sweeps, seed, .. } = *arguments;
    let temperatures = read_temperatures()?;
    let backend = arguments.device.open()?;
    note(format_args!("Device: {}", backend.describe_choice()));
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
    Ok(Exit::Done)
}

/// A finite number as C's `%g` prints it.
pub(super) fn general(value: f64) -> String {
    let trimmed = |digits: &str| {
        if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }
            .to_owned()
    };
    let scientific = format!("{value:.5e}");
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    match exponent.parse::<i32>().unwrap_or(0) {
        exponent @ -4..6 => trimmed(&format!("{value:.*}", (5 - exponent) as usize)),
        exponent => format!("{}e{exponent:+03}", trimmed(mantissa)),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_look_as_in_c() {
        let printed = [0.0, 2.269_185_3, 100_000.0, 999_999.5, 1e-4, -1.234_567e-5, 0.5].map(super::general);
        assert_eq!(printed, ["0", "2.26919", "100000", "1e+06", "0.0001", "-1.23457e-05", "0.5"]);
    }
}
