//! What operators share that relax towards the second-order equilibrium: their rates, and Guo's forcing.

use super::cell::{Site, along, lead, moments};
use super::constants::constants;
use crate::lattice::{Lattice, shell};
use pentad_core::number::{Float, Real};

constants! {
    /// The constants of a relaxation at the rates ω⁺ (even) and ω⁻ (odd).
    pub struct Rates<R> {
        /// 1 − ω⁺.
        pub keep: R,
        /// (1 − ω⁺)/2.
        pub half_keep_even: R,
        /// (1 − ω⁻)/2.
        pub half_keep_odd: R,
        /// ω⁺ w for each shell.
        pub even: [R; 4],
        /// 3 ω⁻ w for each shell.
        pub odd: [R; 4],
        /// 2/ω⁺ − 1: how far the force leads the momentum in the even parts.
        pub lead_even: R,
        /// 1/ω⁻ − 1/2: the same in the odd parts.
        pub lead_odd: R,
    }
}

impl<T: Float> Rates<T> {
    /// The constants for the nearest rates at which they are all exact in `T`.
    ///
    /// Rounded constants would not sum to one, and mass and momentum would drift at a steady rate.
    /// In `f32` this moves a rate by at most 2·10⁻⁶.
    pub fn new(lattice: Lattice, rates: [f64; 2]) -> Self {
        let (shares, denominator) = lattice.shares();
        let epsilon = if size_of::<T>() == 4 { f32::EPSILON.into() } else { f64::EPSILON };
        let grain = epsilon / f64::from(1 << (denominator as u32).trailing_zeros());
        let most = (2.0 / denominator / grain).ceil() - 1.0;
        let [even, odd] = rates.map(|rate| (rate / denominator / grain).round().clamp(1.0, most) * grain);
        Self {
            keep: T::from_f64(1.0 - even * denominator),
            half_keep_even: T::from_f64((1.0 - even * denominator) / 2.0),
            half_keep_odd: T::from_f64((1.0 - odd * denominator) / 2.0),
            even: shares.map(|share| T::from_f64(even * share)),
            odd: shares.map(|share| T::from_f64(3.0 * odd * share)),
            lead_even: T::from_f64(2.0 / (even * denominator) - 1.0),
            lead_odd: T::from_f64(1.0 / (odd * denominator) - 0.5),
        }
    }
}

/// What a cell relaxes towards: f_eq = w (ρ + 3 c·j + 9 (c·j)²/2ρ − 3 j²/2ρ).
///
/// A force enters as in Guo, Zheng and Shi, Phys. Rev. E 65 (2002) 046308, with j = Σ c f + F/2. Its
/// source term folds into the equilibrium: the odd part takes j + (1/ω⁻ − 1/2) F for j, and the
/// even part takes j + (2/ω⁺ − 1) F for one factor of each square.
pub struct Equilibrium<R> {
    j: [R; 3],
    j_even: [R; 3],
    j_odd: [R; 3],
    /// The density's excess, less 3 j²/2ρ.
    level: R,
    /// 9/2ρ.
    curve: R,
}

impl<R: Real> Equilibrium<R> {
    /// That of a cell which is about to collide.
    #[inline(always)]
    pub fn new(
        lattice: Lattice,
        unit: f64,
        rates: &Rates<R>,
        force: Option<[R; 3]>,
        f: &impl Site<R>,
    ) -> Self {
        let (excess, mut j) = moments(lattice, f);
        let (mut j_even, mut j_odd) = (j, j);
        if let Some(force) = force {
            j = lead(j, excess.lit(0.5), force);
            (j_even, j_odd) = (lead(j, rates.lead_even, force), lead(j, rates.lead_odd, force));
        }
        let inverse = (excess.lit(unit) + excess).reciprocal();
        let mut square = j[0].mul_add(j_even[0], j[2] * j_even[2]);
        if lattice.dimensions() == 3 {
            square = j[1].mul_add(j_even[1], square);
        }
        let level = (inverse.lit(-1.5) * square).mul_add(inverse, excess);
        Self { j, j_even, j_odd, level, curve: inverse.lit(4.5) * inverse }
    }

    /// ω⁺ times the population at rest.
    #[inline(always)]
    pub fn rest(&self, rates: &Rates<R>) -> R {
        rates.even[0] * self.level
    }

    /// ω⁺ times the even part of population `q`.
    #[inline(always)]
    pub fn even(&self, rates: &Rates<R>, q: usize) -> R {
        let rate = rates.even[shell(q)];
        (rate * self.curve).mul_add(along(q, self.j) * along(q, self.j_even), rate * self.level)
    }

    /// c·j. Its product with [`Rates::odd`] is ω⁻ times the odd part of population `q`.
    #[inline(always)]
    pub fn flux(&self, q: usize) -> R {
        along(q, self.j_odd)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lattice::C;

    #[test]
    fn single_precision_constants_conserve_exactly() {
        for lattice in [Lattice::D2Q9, Lattice::D3Q19, Lattice::D3Q27] {
            for rate in [1e-9, 0.3, 1.85, 1.999_999_9] {
                let (rates, all) = (Rates::<f32>::new(lattice, [rate, rate]), || 0..lattice.velocities());
                let mass: f64 = all().map(|q| f64::from(rates.even[shell(q)])).sum();
                let momentum: f64 =
                    all().map(|q| f64::from(rates.odd[shell(q)]) * f64::from(C[q][0].pow(2))).sum();
                let [keep, half_keep] = [rates.keep, rates.half_keep_odd].map(f64::from);
                assert_eq!([keep + mass, 2.0 * half_keep + momentum], [1.0; 2]);
                assert!(mass > 0.0 && mass < 2.0 && (mass - rate).abs() < 4e-6);
            }
        }
    }
}
