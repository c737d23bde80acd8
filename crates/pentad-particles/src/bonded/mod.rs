//! Bonds and angles, written once for every back end.

mod list;
pub mod potentials;

use pentad_core::number::Real;
use potentials::{Angle, Bond};

/// The coefficients of a type of bond: four for each potential, and then its lengths.
pub type BondRow<R = f64> = [R; Bond::COEFFICIENTS + 4];

/// Those of a type of angle.
pub type AngleRow<R = f64> = [R; Angle::COEFFICIENTS];

/// Places in a [`BondRow`].
pub mod slot {
    use super::potentials::{Bond, BondPart};

    /// The length at rest, and the square of that at which the bond fails.
    pub const LENGTH: usize = Bond::COEFFICIENTS;
    pub const LONGEST_SQUARED: usize = LENGTH + 1;
    /// The first coefficients of the harmonic spring, of the FENE spring and of the core.
    pub const STIFFNESS: usize = 4 * BondPart::HarmonicBond as usize;
    pub const FENE_STIFFNESS: usize = 4 * BondPart::Fene as usize;
    pub const CORE: usize = 4 * BondPart::Wca as usize;
}

/// The coefficients of each type of bond and of angle.
#[derive(Clone, Debug, Default)]
pub struct Bonded {
    pub bonds: Vec<BondRow>,
    pub angles: Vec<AngleRow>,
}

/// A bit for each potential that some type has.
#[derive(Clone, Copy, Debug)]
pub struct Parts {
    bonds: u32,
    angles: u32,
}

fn parts_of<const N: usize>(rows: &[[f64; N]]) -> u32 {
    (0..N / 4).map(|part| u32::from(rows.iter().any(|c| c[4 * part] != 0.0)) << part).sum()
}

impl Bonded {
    pub fn parts(&self) -> Parts {
        Parts { bonds: parts_of(&self.bonds), angles: parts_of(&self.angles) }
    }
}

#[inline(always)]
pub fn dot<R: Real>(a: [R; 3], b: [R; 3]) -> R {
    a[2].mul_add(b[2], a[1].mul_add(b[1], a[0] * b[0]))
}

/// Returns a bond's force over r, −U′/r, and its energy. The force of a bond that is too long is NaN.
#[inline(always)]
pub fn bond<R: Real>(r2: R, c: &BondRow<R>, parts: Parts) -> [R; 2] {
    let [force_over_r, energy] = Bond::evaluate(&r2, c, parts.bonds);
    [R::select(r2.less(c[slot::LONGEST_SQUARED]), force_over_r, r2.lit(f64::NAN)), energy]
}

/// The two arms of an angle, from its vertex.
pub struct Arms<R> {
    a: [R; 3],
    b: [R; 3],
    /// One over the product of their lengths.
    per_lengths: R,
    pub cosine: R,
}

impl<R: Real> Arms<R> {
    #[inline(always)]
    fn new(a: [R; 3], b: [R; 3]) -> Self {
        let per_lengths = (dot(a, a) * dot(b, b)).sqrt().reciprocal();
        Self { a, b, per_lengths, cosine: dot(a, b) * per_lengths }
    }

    #[inline(always)]
    pub fn sine(&self) -> R {
        let Self { a, b, per_lengths, .. } = *self;
        let normal = [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
        dot(normal, normal).sqrt() * per_lengths
    }
}

/// The forces on the ends of the arms `a` and `b` of an angle, and its energy. The vertex takes the opposite
/// of their sum.
#[inline(always)]
pub fn angle<R: Real>(a: [R; 3], b: [R; 3], c: &AngleRow<R>, parts: Parts) -> ([R; 3], [R; 3], R) {
    let arms = Arms::new(a, b);
    let [slope, energy] = Angle::evaluate(&arms, c, parts.angles);
    let (across, along) = (slope * arms.per_lengths, slope * arms.cosine);
    let (along_a, along_b) = (along * dot(a, a).reciprocal(), along * dot(b, b).reciprocal());
    let (mut on_a, mut on_b) = (a, b);
    for axis in 0..3 {
        on_a[axis] = along_a * a[axis] - across * b[axis];
        on_b[axis] = along_b * b[axis] - across * a[axis];
    }
    (on_a, on_b, energy)
}
