//! Bonds and angles, written once for every back end.

mod list;
pub mod settings;

use crate::potential::lennard_jones;
use pentad_core::number::{Real, elementary};

/// The places of a bond's coefficients. Its energy is the sum of three parts, any of which may be absent.
pub mod slot {
    /// k and r₀ of ½k(r − r₀)².
    pub const STIFFNESS: usize = 0;
    pub const LENGTH: usize = 1;
    /// K and R² of −½KR² ln(1 − r²/R²). Any bond fails at the length R.
    pub const FENE_STIFFNESS: usize = 2;
    pub const LONGEST_SQUARED: usize = 3;
    /// The a and b of a Lennard-Jones core, the square of its range, and its ε.
    pub const CORE: usize = 4;
}

/// The coefficients of each type of bond and of angle.
#[derive(Clone, Debug, Default)]
pub struct Bonded {
    pub bonds: Vec<[f64; 8]>,
    /// k and θ₀ of ½k(θ − θ₀)², and K of K(1 + cos θ).
    pub angles: Vec<[f64; 3]>,
}

/// The parts of the formulas that some type has.
#[derive(Clone, Copy, Debug)]
pub struct Parts {
    spring: bool,
    fene: bool,
    interior: bool,
    harmonic_angle: bool,
}

impl Bonded {
    pub fn parts(&self) -> Parts {
        let has = |slot: usize| self.bonds.iter().any(|c| c[slot] != 0.0);
        Parts {
            spring: has(slot::STIFFNESS),
            fene: has(slot::FENE_STIFFNESS),
            interior: has(slot::CORE),
            harmonic_angle: self.angles.iter().any(|c| c[0] != 0.0),
        }
    }
}

#[inline(always)]
pub fn dot<R: Real>(a: [R; 3], b: [R; 3]) -> R {
    a[2].mul_add(b[2], a[1].mul_add(b[1], a[0] * b[0]))
}

/// Returns a bond's force over r, −U′/r, and its energy. The force of a bond that is too long is NaN.
#[inline(always)]
pub fn bond<R: Real>(r2: R, c: &[R; 8], parts: Parts) -> [R; 2] {
    let (zero, half, longest) = (r2.lit(0.0), r2.lit(0.5), c[slot::LONGEST_SQUARED]);
    let (mut force_over_r, mut energy) = (zero, zero);
    if parts.spring {
        let (r, k) = (r2.sqrt(), c[slot::STIFFNESS]);
        let stretch = r - c[slot::LENGTH];
        force_over_r = R::select(zero.less(r), -(k * stretch * r.reciprocal()), zero);
        energy = half * k * stretch * stretch;
    }
    if parts.fene {
        let (slack, k) = ((longest - r2) * longest.reciprocal(), c[slot::FENE_STIFFNESS]);
        force_over_r = force_over_r - k * slack.reciprocal();
        energy = energy - half * k * longest * elementary::ln(slack);
    }
    if parts.interior {
        let (a, inside) = (c[slot::CORE], r2.less(c[slot::CORE + 2]));
        let interior = lennard_jones(r2, a, c[slot::CORE + 1], a * r2.lit(1.0 / 12.0));
        force_over_r = force_over_r + R::select(inside, interior[0], zero);
        energy = energy + R::select(inside, interior[1] + c[slot::CORE + 3], zero);
    }
    [R::select(r2.less(longest), force_over_r, r2.lit(f64::NAN)), energy]
}

/// The forces on the ends of the arms `a` and `b` of an angle, and its energy. The vertex takes the opposite
/// of their sum.
#[inline(always)]
pub fn angle<R: Real>(a: [R; 3], b: [R; 3], c: &[R; 3], parts: Parts) -> ([R; 3], [R; 3], R) {
    let (a2, b2, ab) = (dot(a, a), dot(b, b), dot(a, b));
    let per_lengths = (a2 * b2).sqrt().reciprocal();
    let cosine = ab * per_lengths;
    // dU/d cos θ.
    let mut slope = c[2];
    let mut energy = c[2].mul_add(cosine, c[2]);
    if parts.harmonic_angle {
        let normal = [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
        let sine = dot(normal, normal).sqrt() * per_lengths;
        let bend = elementary::atan2(sine, cosine) - c[1];
        // Straight arms have no plane to bend in. Their force vanishes with the sine, down to its rounding.
        slope = slope - c[0] * bend * elementary::max(sine, sine.lit(1e-6)).reciprocal();
        energy = (c[0] * bend * bend).mul_add(bend.lit(0.5), energy);
    }
    let across = slope * per_lengths;
    let (along_a, along_b) = (slope * cosine * a2.reciprocal(), slope * cosine * b2.reciprocal());
    let (mut on_a, mut on_b) = (a, b);
    for axis in 0..3 {
        on_a[axis] = along_a * a[axis] - across * b[axis];
        on_b[axis] = along_b * b[axis] - across * a[axis];
    }
    (on_a, on_b, energy)
}
