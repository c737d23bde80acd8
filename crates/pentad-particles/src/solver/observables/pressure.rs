//! The pressure and its tensor.

use super::Observable;
use crate::case::Case;
use crate::thermal::mean_diagonal;

pub const OBSERVABLES: &[Observable] = &[
    Observable::averaged("pressure", |now| mean_diagonal(now.case, now.stress)),
    Observable::averaged("pressure_xx", |now| now.stress[0]),
    Observable::averaged("pressure_yy", |now| now.stress[1]),
    Observable::averaged("pressure_zz", |now| now.stress[2]).when(has_z),
    Observable::averaged("pressure_xy", |now| now.stress[3]),
    Observable::averaged("pressure_xz", |now| now.stress[4]).when(has_z),
    Observable::averaged("pressure_yz", |now| now.stress[5]).when(has_z),
];

fn has_z(case: &Case) -> bool {
    case.start.dimensions == 3
}
