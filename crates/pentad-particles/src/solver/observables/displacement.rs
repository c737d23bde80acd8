//! How far the particles have come since the burn-in.

use super::{Measurement, Observable};
use crate::case::Case;

pub const OBSERVABLES: &[Observable] = &[
    Observable::instantaneous("mean_squared_displacement", mean_squared),
    Observable::instantaneous("mean_displacement_x", mean::<0>).when(may_drift::<0>),
    Observable::instantaneous("mean_displacement_y", mean::<1>).when(may_drift::<1>),
    Observable::instantaneous("mean_displacement_z", mean::<2>).when(may_drift::<2>),
];

/// About the centre of mass, whose motion is no diffusion. A lone particle has only its own.
fn mean_squared(&Measurement { case, sums, count, .. }: &Measurement<'_>) -> f64 {
    let drift = |axis: usize| {
        let centre = if count > 1.0 { sums.mass_displacement[axis] / case.total_mass } else { 0.0 };
        centre * (2.0 * sums.displacement[axis] / count - centre)
    };
    (sums.displacement_squared / count - (0..3).map(drift).sum::<f64>()).max(0.0)
}

fn mean<const AXIS: usize>(now: &Measurement<'_>) -> f64 {
    now.sums.displacement[AXIS] / now.count
}

fn may_drift<const AXIS: usize>(case: &Case) -> bool {
    AXIS < case.start.dimensions && (case.model.external.is_some() || case.model.is_immersed)
}
