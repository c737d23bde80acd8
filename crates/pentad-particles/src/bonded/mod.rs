//! Bonded terms over any number of particles, written once for every back end.

mod angle;
mod bond;
mod list;
pub mod potentials;
#[cfg(test)]
mod torsion;

pub use angle::Arms;
pub use bond::{BondRow, bond, slot};

use list::families;
use pentad_core::number::Real;
use potentials::{Angle, Bond};

families! {
    Bond = Bond;
    Angle = Angle;
    #[cfg(test)]
    Torsion = torsion::Torsion;
}

/// The number of families.
pub const FAMILIES: usize = Family::ALL.len();

/// The most partners that a particle has in one term.
pub const PARTNERS: usize = {
    let (mut most, mut index) = (0, 0);
    while index < FAMILIES {
        let partners = Family::ALL[index].members() - 1;
        (most, index) = (if partners > most { partners } else { most }, index + 1);
    }
    most
};

/// A vector for each arm of a term. The arms lead from its second member to the others, in their order.
pub type OfArms<R> = [[R; 3]; PARTNERS];

/// The formula of a family. It must not change if the members are listed in reverse.
pub trait FamilyFormula {
    const MEMBERS: usize;

    /// The number of a type's coefficients, which come in fours.
    const ROW: usize;

    /// `parts` has a bit for each four of the coefficients whose first is not zero in some type.
    fn forces<R: Real>(arms: &OfArms<R>, coefficients: &[R], parts: u32) -> Forces<R>;
}

/// The energy of a term, and `factor` times `on_arms` as the force on the end of each arm. The second member takes the
/// opposite of their sum.
pub struct Forces<R> {
    pub factor: R,
    pub on_arms: OfArms<R>,
    pub energy: R,
}

/// The coefficients of each family, a type after another.
#[derive(Clone, Debug, Default)]
pub struct Bonded(pub [Vec<f64>; FAMILIES]);

impl Bonded {
    pub fn bonds(&self) -> &[BondRow] {
        self.0[Family::Bond as usize].as_chunks().0
    }

    #[inline(always)]
    pub fn row(&self, family: Family, kind: u32) -> &[f64] {
        &self.0[family as usize][kind as usize * family.row()..][..family.row()]
    }

    /// A bit for each potential that some type has.
    pub fn parts(&self, family: Family) -> u32 {
        let is_used = |part: usize| self.0[family as usize].chunks(family.row()).any(|c| c[4 * part] != 0.0);
        (0..family.row() / 4).map(|part| u32::from(is_used(part)) << part).sum()
    }

    /// The forces of a term of this type, in plain `f64`.
    pub fn forces(&self, family: Family, kind: u32, arms: &[[f64; 3]]) -> Forces<f64> {
        let arms = std::array::from_fn(|arm| arms.get(arm).copied().unwrap_or_default());
        family.forces(&arms, self.row(family, kind), self.parts(family))
    }
}

#[inline(always)]
pub fn dot<R: Real>(a: [R; 3], b: [R; 3]) -> R {
    a[2].mul_add(b[2], a[1].mul_add(b[1], a[0] * b[0]))
}

#[inline(always)]
fn cross<R: Real>(a: [R; 3], b: [R; 3]) -> [R; 3] {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}
