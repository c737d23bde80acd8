//! Stochastic velocity rescaling (Bussi, Donadio and Parrinello, J. Chem. Phys. 126 (2007) 014101).

use super::{Draws, Formula, Inputs, Measured, Method, Variables, thermal_energy};
use crate::case::{Case, Dynamics, Relaxation};
use pentad_core::Result;
use pentad_core::number::Real;
use pentad_core::number::elementary::exp;
use pentad_core::random::Purpose;

pub struct Bussi(pub Relaxation);

impl Method for Bussi {
    fn every(&self) -> u64 {
        self.0.every
    }

    fn prepare(&self, case: &Case, step: u64, counter: u64) -> Result<Inputs> {
        let mut draws = Draws::new(case.seed, Purpose::Bussi, counter);
        let Dynamics { group, degrees_of_freedom, .. } = &case.dynamics;
        let degrees = group.as_ref().map_or(*degrees_of_freedom, |group| group.degrees_of_freedom);
        Ok([thermal_energy(case, step)?, draws.normal(), draws.chi_squared(degrees - 1.0)])
    }
}

impl<R: Real> Formula<R> for Bussi {
    /// The factor on the velocities takes the kinetic energy along its exact stochastic path over one interval.
    fn act(&self, now: &Measured<'_, R>, inputs: Inputs<R>, variables: &mut Variables<R>) -> R::Mask {
        let ([thermal, normal, chi_squared], kinetic) = (inputs, now.group.unwrap_or(now.thermal).energy);
        let [zero, one, two] = [0.0, 1.0, 2.0].map(|number| kinetic.lit(number));
        let kept = (now.constant)(exp(-(self.0.every as f64) * now.case.dynamics.time_step / self.0.time));
        let fresh = (one - kept) * thermal / (two * kinetic);
        let along = kept.sqrt() + normal * fresh.sqrt();
        let factor = (along * along + fresh * chi_squared).sqrt();
        let factor = R::select(zero.less(kinetic), factor, one);
        let [of_all, of_group] = if now.group.is_some() { [one, factor] } else { [factor, one] };
        variables.group_factor = of_group;
        variables.set_thermal_factor(now, of_all);
        one.less(zero)
    }
}
