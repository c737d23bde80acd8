//! The Lennard-Jones potential, cut and shifted at its minimum.

use super::settings::{LennardJones, Shift};
use super::{ClosedForm, Sample};
use crate::checks::Keys;
use crate::parameters::parameters;
use pentad_core::Result;
use pentad_core::number::Real;

parameters! {
    /// The Weeks–Chandler–Andersen potential.
    Wca in Pair.wca {
        /// The energy ε.
        epsilon: f64,
        /// The diameter σ.
        sigma: f64,
    }
}

impl Wca {
    fn unshifted(&self) -> LennardJones {
        LennardJones::new(self.epsilon, self.sigma, 2f64.powf(1.0 / 6.0) * self.sigma)
    }
}

impl ClosedForm for Wca {
    const SHIFT: Option<Shift> = Some(Shift::Energy);

    fn coefficients(&mut self, keys: &Keys) -> Result<(f64, [f64; 4])> {
        self.unshifted().coefficients(keys)
    }

    #[inline(always)]
    fn evaluate<R: Real>(r2: R, coefficients: [R; 4]) -> [R; 2] {
        LennardJones::evaluate(r2, coefficients)
    }

    fn samples() -> Vec<Sample> {
        let energy = |r: f64| match 0.95 / r {
            ratio if ratio.powi(6) > 0.5 => 4.0 * 0.7 * (ratio.powi(12) - ratio.powi(6)) + 0.7,
            _ => 0.0,
        };
        vec![Sample::new("WCA", Self::new(0.7, 0.95), energy)]
    }

    fn as_lennard_jones(&self) -> Option<LennardJones> {
        Some(self.unshifted())
    }
}
