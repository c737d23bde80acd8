//! The collision with two relaxation times.

use super::rates::{Equilibrium, Rates};
use super::{Operator, Site};
use crate::lattice::{Lattice, for_pairs, shell};
use pentad_core::number::{Float, Real};

/// f ← f − ω⁺ (f − f_eq)⁺ − ω⁻ (f − f_eq)⁻, for the even and the odd parts of opposite pairs.
pub struct Trt;

impl Operator for Trt {
    const DESCRIPTION: &str =
        "Two relaxation rates, so that the position of a wall does not depend on the viscosity.";
    const HAS_MAGIC: bool = true;
    const ALLOWS_NOISE: bool = true;

    type Forced = Self;
    type Constants<R: Copy> = Rates<R>;

    fn constants<T: Float>(lattice: Lattice, rates: [f64; 2], _: f64) -> Rates<T> {
        Rates::new(lattice, rates)
    }

    #[inline(always)]
    fn collide<R: Real>(
        lattice: Lattice,
        unit: f64,
        rates: &Rates<R>,
        force: Option<[R; 3]>,
        f: &mut impl Site<R>,
    ) {
        let equilibrium = Equilibrium::new(lattice, unit, rates, force, f);
        f.put(0, rates.keep.mul_add(f.get(0), equilibrium.rest(rates)));
        for_pairs!(q in lattice {
            let (a, b, odd_rate) = (f.get(q), f.get(q + 1), rates.odd[shell(q)]);
            let (even, flux) = (equilibrium.even(rates, q), equilibrium.flux(q));
            let even = rates.half_keep_even.mul_add(a + b, even);
            let odd = rates.half_keep_odd.mul_add(a - b, odd_rate * flux);
            f.put(q, even + odd);
            f.put(q + 1, even - odd);
        });
    }
}
