//! The cases that `pentad bench` times.

use crate::settings::{Formula, LennardJones, Pair, Particles, RadialDistribution, Thermostat};
use crate::validation::kernels;
use crate::validation::scenes::{kob_andersen, kremer_grest, melt};
use pentad_core::backend::Backend;
use pentad_core::catalog::Benchmark;
use pentad_core::solver::Precision::{self, F32, F64};

/// `build` gives the system with so many cells along each axis. Its result is checked with `small` of them.
fn case(
    name: &'static str,
    summary: &'static str,
    precision: Precision,
    (cells, small, steps): (u32, u32, u64),
    build: fn([u32; 3]) -> Particles,
) -> Benchmark {
    let (word, bytes) = if precision == F32 { ("f32", 4.0) } else { ("f64", 8.0) };
    let table = toml::Table::try_from(build([cells; 3])).unwrap_or_default();
    let head = format!("[run]\nsteps = {steps}\nprecision = \"{word}\"\n\n[particles]\n");
    let case = table.iter().fold(head, |case, (key, value)| case + &format!("{key} = {value}\n"));
    let check = Box::new(move |backend: &Backend| kernels::benchmark(backend, &build([small; 3]), precision));
    // Positions and velocities are read and written.
    Benchmark { name, summary, case, peer: None, bytes_per_work: 12.0 * bytes, check }
}

/// A liquid that fills a fifteenth of its box.
fn droplet(cells: [u32; 3]) -> Particles {
    let side = 2.5 * 1.6796 * f64::from(cells[0]);
    melt(cells).in_box([side; 3]).thermostat(Thermostat::langevin(0.8, 1.0))
}

fn with_structure(cells: [u32; 3]) -> Particles {
    melt(cells).radial_distribution(RadialDistribution::default())
}

fn with_potential(cells: [u32; 3], potential: impl Into<Pair>) -> Particles {
    Particles { pair: vec![potential.into()], ..melt(cells) }
}

fn as_formula(cells: [u32; 3]) -> Particles {
    with_potential(cells, Formula::new("4 * ((1 / r)^12 - (1 / r)^6)", 2.5))
}

fn with_long_cutoff(cells: [u32; 3]) -> Particles {
    with_potential(cells, LennardJones::new(1, 1, 4))
}

fn with_longer_cutoff(cells: [u32; 3]) -> Particles {
    with_potential(cells, LennardJones::new(1, 1, 5))
}

fn with_rare_type(cells: [u32; 3]) -> Particles {
    let screened = Formula::new("4 * (r^-12 - r^-6) + 2 * exp(-r / 2) / r", 7);
    melt(cells).composition([0.98, 0.02]).pair(Pair::from(screened).between(2, 2))
}

fn with_far_reaching_type(cells: [u32; 3]) -> Particles {
    melt(cells).composition([0.99, 0.01]).pair(Pair::from(LennardJones::new(1, 1, 7.5)).between(2, 2))
}

/// The particles of an example. Its benchmark has stretches as long as its burn-in, so every timed one takes samples.
fn example(text: &str) -> Particles {
    let table = text.parse::<toml::Table>().ok().and_then(|mut case| case.remove("particles"));
    table.and_then(|table| table.try_into().ok()).expect("the examples are valid cases")
}

/// The standard cases for a CPU or a GPU.
pub fn all(backend: &Backend) -> Vec<Benchmark> {
    let polymer = |cells: [u32; 3]| kremer_grest(cells, cells[0]);
    if backend.gpu.is_none() {
        return vec![
            case("melt-32k", "Lennard-Jones melt, 32,000 atoms, f32", F32, (20, 8, 200), melt),
            case("melt-32k-f64", "The same in f64", F64, (20, 8, 200), melt),
            case("melt-32k-rdf", "The melt with its default g(r), f32", F32, (20, 8, 200), with_structure),
            case(
                "melt-32k-rare",
                "The melt with a formula of cutoff 7 between 2% of the atoms, f32",
                F32,
                (20, 9, 200),
                with_rare_type,
            ),
            case(
                "mixture-32k",
                "Kob–Andersen mixture, 32,000 atoms, Langevin, f32",
                F32,
                (20, 8, 200),
                kob_andersen,
            ),
            case(
                "polymer-32k",
                "Kremer–Grest melt, 32,768 beads, Langevin, f32",
                F32,
                (32, 12, 200),
                polymer,
            ),
        ];
    }
    let liquid = |_| example(include_str!("../cases/liquid.toml"));
    let glass = |_| example(include_str!("../cases/glass.toml"));
    let chains = |_| example(include_str!("../cases/polymer.toml"));
    vec![
        case("melt-32k", "Lennard-Jones melt, 32,000 atoms, f32", F32, (20, 12, 5000), melt),
        case(
            "liquid-500",
            "The example of a liquid, with its thermostat and samples",
            F32,
            (0, 0, 20_000),
            liquid,
        ),
        case(
            "glass-1372",
            "The example of a glass, with Bussi's thermostat, the barostat and samples",
            F32,
            (0, 0, 10_000),
            glass,
        ),
        case(
            "polymer-8k",
            "The example of a polymer, with its thermostat and samples",
            F32,
            (0, 0, 30_000),
            chains,
        ),
        case("melt-1m", "Lennard-Jones melt, 1,048,576 atoms, f32", F32, (64, 12, 1000), melt),
        case("melt-1m-f64", "The same in f64", F64, (64, 12, 1000), melt),
        case("melt-1m-rdf", "The melt with its default g(r), f32", F32, (64, 12, 1000), with_structure),
        case(
            "melt-1m-formula",
            "The melt with its potential as a formula, f32",
            F32,
            (64, 12, 1000),
            as_formula,
        ),
        case("melt-1m-long", "The melt with a cutoff of 4, f32", F32, (64, 14, 1000), with_long_cutoff),
        case("melt-1m-longer", "The melt with a cutoff of 5, f32", F32, (64, 12, 200), with_longer_cutoff),
        case(
            "melt-1m-rare",
            "The melt with a cutoff of 7.5 between 1% of the atoms, f32",
            F32,
            (64, 12, 1000),
            with_far_reaching_type,
        ),
        case(
            "mixture-1m",
            "Kob–Andersen mixture, 1,000,188 atoms, Langevin, f32",
            F32,
            (63, 12, 1000),
            kob_andersen,
        ),
        case(
            "polymer-1m",
            "Kremer–Grest melt, 10,000 chains of 100 beads, Langevin, f32",
            F32,
            (100, 20, 1000),
            polymer,
        ),
        case(
            "droplet-1m",
            "A droplet of 1,048,576 atoms in 15 times its volume, Langevin, f32",
            F32,
            (64, 12, 1000),
            droplet,
        ),
    ]
}
