//! The Lennard-Jones potential.

use super::settings::{Pair, Shift};
use super::{ClosedForm, Sample};
use crate::checks::Keys;
use crate::parameters::parameters;
use pentad_core::Result;
use pentad_core::number::Real;

parameters! {
    /// The Lennard-Jones potential.
    LennardJones in Pair.lennard_jones {
        /// The depth ε.
        epsilon: f64,
        /// The diameter σ.
        sigma: f64,
        /// The distance from which it is zero.
        cutoff: f64,
    }
}

/// −U′/r = a r⁻⁸ (r⁻⁶ − b), with a = 48εσ¹² and b = 1/(2σ⁶). U = c r⁻⁶ (r⁻⁶ − 2b), with c = 4εσ¹².
#[inline(always)]
pub fn lennard_jones<R: Real>(r2: R, a: R, b: R, c: R) -> [R; 2] {
    let i2 = r2.reciprocal();
    let i4 = i2 * i2;
    let excess = i4.mul_add(i2, -b);
    [i4 * i4 * excess * a, i4 * i2 * (excess - b) * c]
}

impl LennardJones {
    /// The cutoff and the coefficients of parameters that need no check, such as mixed ones.
    pub(crate) fn unchecked_coefficients(&self) -> (f64, [f64; 4]) {
        let strength = 4.0 * self.epsilon * self.sigma.powi(12);
        (self.cutoff, [12.0 * strength, 0.5 / self.sigma.powi(6), strength, 0.0])
    }
}

impl ClosedForm for LennardJones {
    fn coefficients(&mut self, keys: &Keys) -> Result<(f64, [f64; 4])> {
        keys.not_negative("epsilon", self.epsilon)?;
        keys.positive("sigma", self.sigma)?;
        keys.positive("cutoff", self.cutoff)?;
        Ok(self.unchecked_coefficients())
    }

    #[inline(always)]
    fn evaluate<R: Real>(r2: R, [a, b, c, _]: [R; 4]) -> [R; 2] {
        lennard_jones(r2, a, b, c)
    }

    fn samples() -> Vec<Sample> {
        fn energy(r: f64) -> f64 {
            4.0 * 0.7 * ((0.95 / r).powi(12) - (0.95 / r).powi(6))
        }
        fn slope(r: f64) -> f64 {
            4.0 * 0.7 * (6.0 * (0.95 / r).powi(6) - 12.0 * (0.95 / r).powi(12)) / r
        }
        let pair = |shift| Pair::from(Self::new(0.7, 0.95, 1.5)).shift(shift);
        vec![
            Sample::new("Lennard-Jones", pair(Shift::None), energy),
            Sample::new("shifted", pair(Shift::Energy), |r| energy(r) - energy(1.5)),
            Sample::new("force-shifted", pair(Shift::Force), |r| {
                energy(r) - energy(1.5) - (r - 1.5) * slope(1.5)
            }),
        ]
    }

    fn as_lennard_jones(&self) -> Option<LennardJones> {
        Some(self.clone())
    }
}
