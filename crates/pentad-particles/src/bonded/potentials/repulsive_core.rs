//! The Weeks–Chandler–Andersen potential as the core of a bond.

pub use crate::potential::settings::Wca;

use super::{Bond, BondedPotential, Fene, Keys, Real, Result, Sample};
use crate::potential::lennard_jones;
use pentad_core::setters;

impl Bond {
    setters!(wca: Wca);
}

impl BondedPotential<Bond> for Wca {
    const SUFFICES: bool = false;

    /// The a and b of a Lennard-Jones potential, the square of its range, and its ε.
    fn coefficients(&self, keys: &Keys) -> Result<[f64; 4]> {
        let (epsilon, sigma) =
            (keys.not_negative("epsilon", self.epsilon)?, keys.positive("sigma", self.sigma)?);
        Ok([48.0 * epsilon * sigma.powi(12), 0.5 / sigma.powi(6), 2f64.cbrt() * sigma * sigma, epsilon])
    }

    #[inline(always)]
    fn evaluate<R: Real>(&r2: &R, [a, b, range_squared, epsilon]: [R; 4]) -> [R; 2] {
        let (inside, zero) = (r2.less(range_squared), r2.lit(0.0));
        let [force_over_r, energy] = lennard_jones(r2, a, b, a * r2.lit(1.0 / 12.0));
        [R::select(inside, force_over_r, zero), R::select(inside, energy + epsilon, zero)]
    }

    fn sample() -> Sample<Bond> {
        let energy = |r: f64| {
            let power = (0.95 / r).powi(6);
            let core = if power > 0.5 { 4.0 * 0.7 * (power * power - power) + 0.7 } else { 0.0 };
            (Fene::sample().energy)(r) + core
        };
        Sample {
            name: "FENE bond with a core",
            entry: Fene::sample().entry.wca(Self::new(0.7, 0.95)),
            energy,
        }
    }
}
