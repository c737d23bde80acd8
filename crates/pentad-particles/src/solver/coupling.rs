//! What needs sums over all particles before a step: Bussi's thermostat and FIRE.

use crate::case::{Case, Coupling};
use crate::engine::Sums;
use pentad_core::number::elementary::{cos, exp, ln};
use pentad_core::random::{self, Key, Purpose};
use serde::{Deserialize, Serialize};

/// The random numbers of one step, one after another.
pub struct Draws {
    key: Key,
    step: u64,
    taken: u32,
}

impl Draws {
    pub fn new(seed: u64, purpose: Purpose, step: u64) -> Self {
        Self { key: Key::new(seed, purpose, [0; 3]), step, taken: 0 }
    }

    /// A number between 0 and 1.
    pub fn uniform(&mut self) -> f64 {
        self.taken += 1;
        let [high, low, ..] = self.key.draw(random::counter(self.taken, self.step));
        ((u64::from(high) << 20 | u64::from(low >> 12)) as f64 + 0.5) / (1_u64 << 52) as f64
    }

    pub fn normal(&mut self) -> f64 {
        (-2.0 * ln(self.uniform())).sqrt() * cos(std::f64::consts::TAU * self.uniform())
    }

    /// The sum of the squares of so many normal deviates, from Marsaglia and Tsang's gamma deviates.
    fn chi_squared(&mut self, terms: f64) -> f64 {
        if terms < 2.0 {
            return terms * self.normal().powi(2);
        }
        let d = terms / 2.0 - 1.0 / 3.0;
        loop {
            let x = self.normal();
            let v = (1.0 + x / (9.0 * d).sqrt()).powi(3);
            if v > 0.0 && ln(self.uniform()) < 0.5 * x * x + d * (1.0 - v + ln(v)) {
                return 2.0 * d * v;
            }
        }
    }
}

/// The factor on all velocities that takes the kinetic energy along its exact stochastic path over one interval:
/// Bussi, Donadio and Parrinello, J. Chem. Phys. 126 (2007) 014101.
pub fn bussi(case: &Case, coupling: &Coupling, kinetic: f64, thermal: f64, counter: u64) -> f64 {
    if kinetic <= 0.0 {
        return 1.0;
    }
    let mut draws = Draws::new(case.seed, Purpose::Bussi, counter);
    let kept = exp(-(coupling.every as f64) * case.dynamics.time_step / coupling.time);
    let fresh = (1.0 - kept) * thermal / (2.0 * kinetic);
    let along = kept.sqrt() + draws.normal() * fresh.sqrt();
    (along * along + fresh * draws.chi_squared(case.dynamics.degrees_of_freedom - 1.0)).sqrt()
}

/// The state of FIRE (Bitzek et al., Phys. Rev. Lett. 97 (2006) 170201), in mass-weighted coordinates.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Fire {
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

impl Fire {
    const ALPHA_START: f64 = 0.1;
    /// The steps downhill before the time step grows: N_min in the paper.
    const DELAY: u32 = 5;

    /// The factor on velocities, the length of the kick and the length of the drift of the next step.
    pub fn step(&mut self, case: &Case, sums: &Sums) -> [f64; 3] {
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
