//! The harmonic angle.

use super::{Angle, BondedPotential, Keys, Real, Result, Sample};
use crate::bonded::Arms;
use crate::parameters::parameters;
use pentad_core::number::elementary;

parameters! {
    /// A spring on the angle at the vertex.
    HarmonicAngle in Angle.harmonic {
        /// k for angles in radians, which is twice LAMMPS's K.
        stiffness: f64,
        /// θ₀, in degrees.
        degrees: f64,
    }
}

impl BondedPotential<Angle> for HarmonicAngle {
    fn coefficients(&self, keys: &Keys) -> Result<[f64; 4]> {
        if !(0.0..=180.0).contains(&self.degrees) {
            let message = format!("{} is no angle at a vertex", self.degrees);
            return Err(keys.refusal("degrees", message, "give from 0 to 180"));
        }
        Ok([keys.not_negative("stiffness", self.stiffness)?, self.degrees.to_radians(), 0.0, 0.0])
    }

    #[inline(always)]
    fn evaluate<R: Real>(arms: &Arms<R>, [k, rest, ..]: [R; 4]) -> [R; 2] {
        let sine = arms.sine();
        let bend = elementary::atan2(sine, arms.cosine) - rest;
        // Straight arms have no plane to bend in. Their force vanishes with the sine, down to its rounding.
        [-(k * bend * elementary::max(sine, k.lit(1e-6)).reciprocal()), k * bend * bend * k.lit(0.5)]
    }

    fn sample() -> Sample<Angle> {
        let energy = |theta: f64| 4.0 * (theta - 90_f64.to_radians()).powi(2);
        Sample { name: "harmonic angle", entry: Self::new(8, 90).into(), energy }
    }
}
