//! Counts the particles that have left through an outlet. They stay on its face, at rest.

use crate::case::{Case, MARGIN};
use pentad_core::communicator::Communicator;
use pentad_core::{Error, Result};
use pentad_particles::coupled::CoupledParticles;

/// The steps between two counts of particles that act on each other.
const EVERY: u64 = 50;

/// The particles that have left. All ranks must call it.
pub fn count(case: &Case, particles: &mut dyn CoupledParticles, ranks: &Communicator) -> Result<f64> {
    let ([spacing, ..], cells, mut count) = (case.medium.units(), case.medium.cells(), [0.0]);
    // Those that start on an inlet are at rest too.
    let faces = Vec::from_iter((0..6).filter(|&face| case.is_passable(face) && particles.step() > 0));
    particles.for_each(&mut |position, velocity| {
        let is_on = |face: &usize| {
            (position[face / 2] / spacing - (face % 2 * cells[face / 2]) as f64).abs() < MARGIN
        };
        count[0] += f64::from(velocity == [0.0; 3] && faces.iter().any(is_on));
    })?;
    ranks.sum(&mut count).map(|()| count[0])
}

/// Fails if a count is due, and one has left that still acts on the others from there. All ranks must call it.
pub fn check(case: &Case, particles: &mut dyn CoupledParticles, ranks: &Communicator) -> Result<()> {
    let step = particles.step();
    if !(case.solute.interacts && case.has_outlets() && step.is_multiple_of(EVERY))
        || count(case, particles, ranks)? == 0.0
    {
        return Ok(());
    }
    Err(Error::failure(format!("by step {step} a particle has reached an outlet, through which particles that act on each other cannot leave"))
        .with_remedy("end the run sooner, or make that axis periodic and drive the flow by fluid.force"))
}
