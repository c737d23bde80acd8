//! The finitely extensible nonlinear elastic bond.

use super::{Bond, BondedPotential, Keys, Real, Result, Sample};
use crate::parameters::parameters;
use pentad_core::number::elementary;

parameters! {
    /// A finitely extensible spring.
    Fene in Bond.fene {
        /// k.
        stiffness: f64,
        /// The length R that it cannot reach.
        max_length: f64,
    }
}

impl BondedPotential<Bond> for Fene {
    const ABSENT: [f64; 4] = [0.0, 1e35, 0.0, 0.0];

    fn coefficients(&self, keys: &Keys) -> Result<[f64; 4]> {
        let stiffness = keys.positive("stiffness", self.stiffness)?;
        Ok([stiffness, keys.positive("max_length", self.max_length)?.powi(2), 0.0, 0.0])
    }

    fn lengths(&self) -> [f64; 2] {
        [0.0, self.max_length]
    }

    #[inline(always)]
    fn evaluate<R: Real>(&r2: &R, [k, longest_squared, ..]: [R; 4]) -> [R; 2] {
        let slack = (longest_squared - r2) * longest_squared.reciprocal();
        [-(k * slack.reciprocal()), -(k.lit(0.5) * k * longest_squared * elementary::ln(slack))]
    }

    fn sample() -> Sample<Bond> {
        let energy = |r: f64| -33.75 * (1.0 - r * r / 2.25).ln();
        Sample { name: "FENE bond", entry: Self::new(30, 1.5).into(), energy }
    }
}
