//! The size of a box that a barostat changes.

use super::Observable;
use crate::case::Case;

pub const OBSERVABLES: &[Observable] = &[
    Observable::averaged("volume", |now| now.volume).when(has_barostat),
    Observable::averaged("density", |now| now.count / now.volume).when(has_barostat),
];

fn has_barostat(case: &Case) -> bool {
    case.dynamics.barostat.is_some()
}
