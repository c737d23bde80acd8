//! The minimiser FIRE (Bitzek et al., Phys. Rev. Lett. 97 (2006) 170201), in mass-weighted coordinates.

use super::{Formula, Inputs, Measured, Method, Variables, at_least, at_most};
use crate::case::Case;
use pentad_core::Result;
use pentad_core::number::Real;
use serde::{Deserialize, Serialize};

const ALPHA_START: f64 = 0.1;

/// The steps downhill before the time step grows: N_min in the paper.
const DELAY: f64 = 5.0;

/// It holds the largest force that may be left.
pub struct Fire(pub f64);

impl Method for Fire {
    fn every(&self) -> u64 {
        1
    }

    fn prepare(&self, _: &Case, _: u64, _: u64) -> Result<Inputs> {
        Ok(Inputs::default())
    }
}

impl<R: Real> Formula<R> for Fire {
    /// Sets the factor on velocities, the length of the kick and the length of the drift. The host is needed at the minimum.
    fn act(&self, now: &Measured<'_, R>, _: Inputs<R>, variables: &mut Variables<R>) -> R::Mask {
        let (&Measured { case, constant, kinetic, power, .. }, [factor, alpha, downhill]) =
            (now, variables.fire);
        let lit = |number| power.lit(number);
        let (zero, one) = (lit(0.0), lit(1.0));
        let goes_on = zero.less(downhill) & zero.less(power);
        let speeds_up = lit(DELAY).less(downhill);
        let faster = R::select(speeds_up, at_most(lit(1.1) * factor, lit(10.0)), factor);
        let slower = at_least(R::select(zero.less(downhill), lit(0.5), one) * factor, lit(1e-3));
        let factor = R::select(goes_on, faster, R::select(zero.less(factor), slower, one));
        let alpha = R::select(goes_on, R::select(speeds_up, lit(0.99) * alpha, alpha), lit(ALPHA_START));
        let speed_per_force = ((kinetic[0] + kinetic[1] + kinetic[2]) / now.force_squared).sqrt();
        let [rescale, mixing, downhill] =
            [one - alpha, alpha * speed_per_force, downhill].map(|number| R::select(goes_on, number, zero));
        // Overlaps make forces of any size, so no particle may go further than this.
        let longest = constant(
            0.04 * case.model.longest_move.min(case.density.powf(-1.0 / case.start.dimensions as f64)),
        );
        let (wanted, [force, speed, acceleration]) =
            (factor * constant(case.dynamics.time_step), now.largest.map(R::sqrt));
        let time_step = at_most(wanted, (longest / acceleration).sqrt());
        let kick = mixing + time_step;
        variables.fire = [factor, alpha, R::select(time_step.less(wanted), zero, downhill + one)];
        (variables.rescale, variables.opening) = ([rescale; 3], kick);
        variables.time_step = at_most(time_step, longest / (rescale * speed + kick * acceleration));
        !constant(self.0).less(force)
    }
}

/// What FIRE remembers. It is part of the checkpoint format.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct FireState {
    /// The time step, as a multiple of the case's.
    #[serde(rename = "pace")]
    time_step_factor: f64,
    /// The mixing parameter α: how far velocities are turned towards the force.
    #[serde(rename = "steering")]
    alpha: f64,
    /// The steps since the motion last went uphill, or 0 if it must start from rest.
    downhill: u32,
    pub has_converged: bool,
}

impl FireState {
    pub fn numbers(&self) -> [f64; 3] {
        [self.time_step_factor, self.alpha, self.downhill.into()]
    }

    pub fn set_numbers(&mut self, [time_step_factor, alpha, downhill]: [f64; 3]) {
        *self = Self { time_step_factor, alpha, downhill: downhill as u32, ..*self };
    }
}
