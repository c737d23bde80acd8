//! The bending energy of Kratky and Porod.

use super::{Angle, BondedPotential, Keys, Real, Result, Sample};
use crate::bonded::Arms;
use crate::parameters::parameters;

parameters! {
    /// The bending energy of a worm-like chain.
    Cosine in Angle.cosine {
        /// k.
        stiffness: f64,
    }
}

impl BondedPotential<Angle> for Cosine {
    fn coefficients(&self, keys: &Keys) -> Result<[f64; 4]> {
        Ok([keys.not_negative("stiffness", self.stiffness)?, 0.0, 0.0, 0.0])
    }

    #[inline(always)]
    fn evaluate<R: Real>(arms: &Arms<R>, [k, ..]: [R; 4]) -> [R; 2] {
        [k, k.mul_add(arms.cosine, k)]
    }

    fn sample() -> Sample<Angle> {
        Sample { name: "cosine angle", entry: Self::new(3).into(), energy: |theta| 3.0 * (1.0 + theta.cos()) }
    }
}
