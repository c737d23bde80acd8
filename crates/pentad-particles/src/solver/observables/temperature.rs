//! The kinetic temperature, of the motion about any mean flow.

use super::{Measurement, Observable};
use crate::thermal::Thermal;

pub const OBSERVABLES: &[Observable] = &[
    Observable::averaged("temperature", temperature),
    Observable::averaged("group_temperature", of_group).when(|case| case.dynamics.group.is_some()),
];

fn temperature(&Measurement { case, sums, heating, .. }: &Measurement<'_>) -> f64 {
    let heat = heating * Thermal::new(case, sums).energy;
    2.0 * heat / (case.dynamics.degrees_of_freedom * case.constants.boltzmann)
}

/// That of the particles that the thermostat acts on.
fn of_group(&Measurement { case, sums, .. }: &Measurement<'_>) -> f64 {
    let both = Thermal::of_group(case, sums.group).zip(case.dynamics.group.as_ref());
    both.map_or(f64::NAN, |(heat, group)| {
        2.0 * heat.energy / (group.degrees_of_freedom * case.constants.boltzmann)
    })
}
