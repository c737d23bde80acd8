//! Times two ranks that are threads on one GPU beside one rank, for systems of about 8 and 2 million particles.
//!
//! Threads' kernels run side by side, where processes take turns. So this shows the work that sharing a case adds on a
//! GPU, without a second card. An argument picks the lines whose heads contain it.

use pentad_core::Result;
use pentad_core::backend::{Backend, Device};
use pentad_core::communicator::{Communicator, on_thread_ranks};
use pentad_core::solver::Precision::F32;
use pentad_particles::settings::{Particles, RadialDistribution};
use pentad_particles::validation::Trial;
use pentad_particles::validation::scenes::{kremer_grest, melt};
use std::time::Instant;

const STEPS: u64 = 400;

/// The seconds of some steps, after as many that melt the crystal, and the temperature at their end.
fn time(backend: &Backend, settings: &Particles, ranks: Communicator) -> Result<[f64; 2]> {
    let mut trial = Trial::on_rank(backend, settings, F32, ranks)?;
    trial.advance(STEPS)?;
    let start = Instant::now();
    trial.advance(STEPS)?;
    Ok([start.elapsed().as_secs_f64(), trial.value("temperature")?])
}

fn compare(backend: &Backend, name: &str, count: u32, settings: &Particles) -> Result<()> {
    if std::env::args().nth(1).is_some_and(|wanted| !format!("{name} of {count}").contains(&wanted)) {
        return Ok(());
    }
    let [two, shared] = on_thread_ranks(2, |ranks| time(backend, settings, ranks)).swap_remove(0)?;
    let [one, alone] = time(backend, settings, Communicator::default())?;
    println!(
        "{name} of {count}: one rank takes {:.0} million particle steps a second, and two reach {:.0}% of that; \
         the temperatures are {alone:.4} and {shared:.4}",
        f64::from(count) * STEPS as f64 / one / 1e6,
        100.0 * one / two,
    );
    Ok(())
}

fn main() -> Result<()> {
    let backend = Backend::open(Device::Cuda(0), None)?;
    for (cells, beads) in [(126, 200), (80, 126)] {
        let (atoms, liquid) = (4 * cells * cells * cells, melt([cells; 3]));
        compare(&backend, "melt", atoms, &liquid)?;
        compare(
            &backend,
            "melt with g(r)",
            atoms,
            &liquid.radial_distribution(RadialDistribution::default()),
        )?;
        compare(&backend, "polymer", beads * beads * beads, &kremer_grest([beads; 3], beads))?;
    }
    Ok(())
}
