//! Stochastic velocity rescaling (Bussi, Donadio and Parrinello, J. Chem. Phys. 126 (2007) 014101).

use super::{Method, ParticleSolver, Stretch};
use crate::case::{Case, Relaxation};
use crate::solver::{Draws, Thermal};
use pentad_core::Result;
use pentad_core::number::elementary::exp;
use pentad_core::random::Purpose;

pub struct Bussi(pub Relaxation);

impl Method for Bussi {
    fn next_due(&self, step: u64) -> u64 {
        self.0.next_due(step)
    }

    fn apply(&self, solver: &mut ParticleSolver, stretch: &mut Stretch) -> Result<()> {
        // A temperature that has left its range stops the run, also between rescalings.
        let target = solver.thermal(solver.step)?;
        if solver.step.is_multiple_of(self.0.every) {
            let (sums, case) = (solver.sums()?, &solver.case);
            let Thermal { flow, energy, .. } = Thermal::new(case, &sums);
            stretch.set_thermal_factor(case, flow, self.factor(case, energy, target, solver.state.counter));
        }
        Ok(())
    }
}

impl Bussi {
    /// The factor on all velocities that takes the kinetic energy along its exact stochastic path over one interval.
    fn factor(&self, case: &Case, kinetic: f64, thermal: f64, counter: u64) -> f64 {
        if kinetic <= 0.0 {
            return 1.0;
        }
        let mut draws = Draws::new(case.seed, Purpose::Bussi, counter);
        let kept = exp(-(self.0.every as f64) * case.dynamics.time_step / self.0.time);
        let fresh = (1.0 - kept) * thermal / (2.0 * kinetic);
        let along = kept.sqrt() + draws.normal() * fresh.sqrt();
        (along * along + fresh * draws.chi_squared(case.dynamics.degrees_of_freedom - 1.0)).sqrt()
    }
}
