//! The minimiser FIRE (Bitzek et al., Phys. Rev. Lett. 97 (2006) 170201), in mass-weighted coordinates.

use super::{Method, ParticleSolver, Stretch};
use crate::case::Case;
use crate::engine::{StepParameters, Sums};
use pentad_core::Result;
use serde::{Deserialize, Serialize};

pub struct Fire;

impl Method for Fire {
    fn next_due(&self, _: u64) -> u64 {
        1
    }

    fn apply(&self, solver: &mut ParticleSolver, stretch: &mut Stretch) -> Result<()> {
        let sums = solver.sums()?;
        let [rescale, opening, time_step] = solver.state.fire.step(&solver.case, &sums);
        stretch.parameters =
            StepParameters { rescale: [rescale; 3], opening, time_step, ..stretch.parameters };
        Ok(())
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
    const ALPHA_START: f64 = 0.1;
    /// The steps downhill before the time step grows: N_min in the paper.
    const DELAY: u32 = 5;

    /// The factor on velocities, the length of the kick and the length of the drift of the next step.
    fn step(&mut self, case: &Case, sums: &Sums) -> [f64; 3] {
        let (mut rescale, mut mixing) = (0.0, 0.0);
        if self.downhill > 0 && sums.power > 0.0 {
            if self.downhill > Self::DELAY {
                (self.time_step_factor, self.alpha) =
                    ((1.1 * self.time_step_factor).min(10.0), 0.99 * self.alpha);
            }
            let speed_per_force = (sums.kinetic[..3].iter().sum::<f64>() / sums.force_squared).sqrt();
            (rescale, mixing) = (1.0 - self.alpha, self.alpha * speed_per_force);
        } else {
            let slower = if self.downhill > 0 { 0.5 } else { 1.0 };
            self.time_step_factor =
                if self.time_step_factor > 0.0 { (slower * self.time_step_factor).max(1e-3) } else { 1.0 };
            (self.alpha, self.downhill) = (Self::ALPHA_START, 0);
        }
        // Overlaps make forces of any size, so no particle may go further than this.
        let longest =
            0.04 * case.model.longest_move.min(case.density.powf(-1.0 / case.start.dimensions as f64));
        let (wanted, [_, speed, acceleration]) =
            (self.time_step_factor * case.dynamics.time_step, sums.largest.map(f64::sqrt));
        let time_step = wanted.min((longest / acceleration).sqrt());
        self.downhill = if time_step < wanted { 0 } else { self.downhill + 1 };
        let kick = mixing + time_step;
        [rescale, kick, time_step.min(longest / (rescale * speed + kick * acceleration))]
    }
}
