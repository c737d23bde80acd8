//! The energies of the whole system.

use super::{Measurement, Observable};
use crate::sums::energy::PAIRS;

pub const OBSERVABLES: &[Observable] = &[
    Observable::averaged("potential_energy", potential),
    Observable::averaged("kinetic_energy", kinetic),
    Observable::averaged("total_energy", |now| potential(now) + kinetic(now)),
    Observable::averaged("potential_energy_per_particle", |now| potential(now) / now.count),
];

/// With the tail correction.
pub fn of_pairs(now: &Measurement<'_>) -> f64 {
    now.sums.energy[PAIRS] + now.case.tail.energy / now.volume
}

fn potential(now: &Measurement<'_>) -> f64 {
    now.sums.energy[PAIRS + 1..].iter().fold(of_pairs(now), |sum, part| sum + part)
}

fn kinetic(now: &Measurement<'_>) -> f64 {
    0.5 * now.heating * now.sums.kinetic[..3].iter().sum::<f64>()
}
