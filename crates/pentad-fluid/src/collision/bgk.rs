//! The collision of Bhatnagar, Gross and Krook.

use super::rates::{Equilibrium, Rates};
use super::trt::Trt;
use super::{Operator, Site};
use crate::lattice::{Lattice, for_pairs, shell};
use pentad_core::number::{Float, Real};

/// f ← f − ω (f − f_eq).
pub struct Bgk;

impl Operator for Bgk {
    const DESCRIPTION: &str = "One relaxation rate.";
    const ALLOWS_NOISE: bool = true;

    /// At equal rates TRT is BGK, so one forced kernel serves both.
    type Forced = Trt;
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
            f.put(q, rates.keep.mul_add(a, odd_rate.mul_add(flux, even)));
            f.put(q + 1, rates.keep.mul_add(b, (-odd_rate).mul_add(flux, even)));
        });
    }
}
