//! The parts of the potential energy, where pairs are not the only one.

use super::{Observable, energy};
use crate::case::Case;

pub const OBSERVABLES: &[Observable] = &[
    Observable::averaged("pair_energy", energy::of_pairs).when(is_bonded),
    Observable::averaged("bond_energy", |now| now.sums.energy[1]).when(is_bonded),
    Observable::averaged("angle_energy", |now| now.sums.energy[2]).when(is_bonded),
];

fn is_bonded(case: &Case) -> bool {
    case.model.bonded_term_capacity() > 0
}
