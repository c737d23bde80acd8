//! The kinetic temperature, of the motion about any mean flow.

use super::{Measurement, Observable};
use crate::thermal::Thermal;

pub const OBSERVABLES: &[Observable] = &[Observable::averaged("temperature", temperature)];

fn temperature(&Measurement { case, sums, heating, .. }: &Measurement<'_>) -> f64 {
    let heat = heating * Thermal::new(case, sums).energy;
    2.0 * heat / (case.dynamics.degrees_of_freedom * case.constants.boltzmann)
}
