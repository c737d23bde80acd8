//! The family of bonds.

use super::{Bond, FamilyFormula, Forces, OfArms, dot};
use pentad_core::number::Real;

/// The coefficients of a type of bond: four for each potential, and then its lengths.
pub type BondRow = [f64; Bond::ROW];

/// Places in a [`BondRow`].
pub mod slot {
    use crate::bonded::potentials::{Bond, BondPart};

    /// The length at rest, and the square of that at which the bond fails.
    pub const LENGTH: usize = Bond::COEFFICIENTS;
    pub const LONGEST_SQUARED: usize = LENGTH + 1;
    /// The first coefficients of the harmonic spring, of the FENE spring and of the core.
    pub const STIFFNESS: usize = 4 * BondPart::HarmonicBond as usize;
    pub const FENE_STIFFNESS: usize = 4 * BondPart::Fene as usize;
    pub const CORE: usize = 4 * BondPart::Wca as usize;
}

/// Returns a bond's force over r, −U′/r, and its energy. The force of a bond that is too long is NaN.
#[inline(always)]
pub fn bond<R: Real>(r2: R, c: &[R], parts: u32) -> [R; 2] {
    let [force_over_r, energy] = Bond::evaluate(&r2, c, parts);
    [R::select(r2.less(c[slot::LONGEST_SQUARED]), force_over_r, r2.lit(f64::NAN)), energy]
}

impl FamilyFormula for Bond {
    const MEMBERS: usize = 2;
    const ROW: usize = Self::COEFFICIENTS + 4;

    #[inline(always)]
    fn forces<R: Real>(arms: &OfArms<R>, c: &[R], parts: u32) -> Forces<R> {
        let [factor, energy] = bond(dot(arms[0], arms[0]), c, parts);
        Forces { factor, on_arms: *arms, energy }
    }
}
