//! Yukawa's potential.

use super::{ClosedForm, Sample};
use crate::checks::Keys;
use crate::parameters::parameters;
use pentad_core::Result;
use pentad_core::number::{Real, elementary};

parameters! {
    /// The screened Coulomb potential.
    Yukawa in Pair.yukawa {
        /// A, an energy times a length.
        strength: f64,
        /// The inverse screening length κ.
        kappa: f64,
        /// The distance from which it is zero.
        cutoff: f64,
    }
}

impl ClosedForm for Yukawa {
    fn coefficients(&mut self, keys: &Keys) -> Result<(f64, [f64; 4])> {
        let kappa = keys.not_negative("kappa", self.kappa)?;
        Ok((keys.positive("cutoff", self.cutoff)?, [self.strength, kappa, 0.0, 0.0]))
    }

    #[inline(always)]
    fn evaluate<R: Real>(r2: R, [strength, kappa, ..]: [R; 4]) -> [R; 2] {
        yukawa(r2, strength, kappa)
    }

    fn samples() -> Vec<Sample> {
        vec![Sample::new("Yukawa", Self::new(2, 0.6, 1.5), |r| 2.0 * (-0.6 * r).exp() / r)]
    }
}

/// U = a e^(−br)/r.
#[inline(always)]
fn yukawa<R: Real>(r2: R, a: R, b: R) -> [R; 2] {
    let r = r2.sqrt();
    let inverse = r.reciprocal();
    let energy = a * elementary::exp(-(b * r)) * inverse;
    [energy * (b + inverse) * inverse, energy]
}
