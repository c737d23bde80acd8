//! What a minimiser holds against its tolerance.

use super::Observable;

pub const OBSERVABLES: &[Observable] =
    &[Observable::instantaneous("largest_force", |now| now.sums.largest[0].sqrt())
        .when(|case| case.dynamics.tolerance.is_some())];
