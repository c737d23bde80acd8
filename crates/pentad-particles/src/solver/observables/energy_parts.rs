//! The parts of the potential energy, where pairs are not the only one.

use super::{Observable, energy};
use crate::bonded::Family;
use crate::case::Case;
use crate::sums::energy::of;

pub const OBSERVABLES: &[Observable] = &[
    Observable::averaged("pair_energy", energy::of_pairs).when(is_bonded),
    Observable::averaged("bond_energy", |now| now.sums.energy[of(Family::Bond)]).when(is_bonded),
    Observable::averaged("angle_energy", |now| now.sums.energy[of(Family::Angle)]).when(is_bonded),
];

fn is_bonded(case: &Case) -> bool {
    case.model.bonded_term_capacity() > 0
}
