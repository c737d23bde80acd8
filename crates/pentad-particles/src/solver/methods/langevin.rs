//! Langevin dynamics. The engines apply the friction and the noise, and the host gives their strengths.

use super::{Method, ParticleSolver, Stretch};
use crate::case::Relaxation;
use crate::engine::StepParameters;
use pentad_core::Result;
use pentad_core::number::elementary::exp;

pub struct Langevin(pub Relaxation);

impl Method for Langevin {
    fn next_due(&self, _: u64) -> u64 {
        if self.0.target.varies() { StepParameters::LONGEST_RAMP as u64 } else { u64::MAX }
    }

    fn apply(&self, solver: &mut ParticleSolver, stretch: &mut Stretch) -> Result<()> {
        let damping = exp(-solver.case.dynamics.time_step / self.0.time);
        stretch.parameters.damping = damping;
        stretch.noise.clear();
        for ahead in 0..if self.0.target.varies() { stretch.steps } else { 1 } {
            stretch.noise.push(((1.0 - damping * damping) * solver.thermal(solver.step + ahead)?).sqrt());
        }
        Ok(())
    }
}
