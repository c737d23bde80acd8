//! The harmonic bond.

use super::{Bond, BondedPotential, Keys, Real, Result, Sample};
use crate::parameters::parameters;

parameters! {
    /// A spring.
    HarmonicBond in Bond.harmonic {
        /// k, which is twice LAMMPS's K.
        stiffness: f64,
        /// The length r₀ at rest.
        length: f64,
    }
}

impl BondedPotential<Bond> for HarmonicBond {
    fn coefficients(&self, keys: &Keys) -> Result<[f64; 4]> {
        Ok([
            keys.not_negative("stiffness", self.stiffness)?,
            keys.not_negative("length", self.length)?,
            0.0,
            0.0,
        ])
    }

    fn lengths(&self) -> [f64; 2] {
        [self.length, f64::INFINITY]
    }

    #[inline(always)]
    fn evaluate<R: Real>(r2: &R, [k, length, ..]: [R; 4]) -> [R; 2] {
        let (r, zero) = (r2.sqrt(), k.lit(0.0));
        let stretch = r - length;
        [R::select(zero.less(r), -(k * stretch * r.reciprocal()), zero), k.lit(0.5) * k * stretch * stretch]
    }

    fn sample() -> Sample<Bond> {
        Sample { name: "harmonic bond", entry: Self::new(50, 1).into(), energy: |r| 25.0 * (r - 1.0).powi(2) }
    }
}
