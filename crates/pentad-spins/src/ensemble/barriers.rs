//! States that have weight in equilibrium, but that single flips reach so seldom that no series may show them.

use crate::ising::engine::{Coupling, Design};
use crate::ising::moments::{Moments, moment};
use crate::settings::Update;

/// A glass has equilibrated if it has turned over so often that each system's ⟨m⟩² is below this share of ⟨m²⟩.
const TURNED_OVER: f64 = 0.1;

/// With fewer measurements, the mean of m says nothing of that.
const FEWEST_MEASUREMENTS: u64 = 100;

/// A lattice is a strip or a bar if it is so many times as long as it is wide.
const SLENDER: usize = 3;

/// Its errors hold from so many reversed domains on, and from so many times the sweeps in which a wall crosses one.
/// Both come from the coverage of exact results on strips of width 6 and 8.
const DOMAINS: f64 = 30_000.0;
const CROSSINGS: f64 = 1500.0;

/// Whether systems in zero field keep the sign of m, from each one's sums over so many measurements.
///
/// No barrier between the valleys of a glass is higher than that to the reverse state.
pub fn keep_their_sign(sums: impl Iterator<Item = Moments>, measurements: u64) -> bool {
    let (mut squared_means, mut squares) = (0.0, 0.0);
    for sums in sums {
        squared_means += sums[moment::M].powi(2) / measurements as f64;
        squares += sums[moment::ABS_M + 1];
    }
    measurements >= FEWEST_MEASUREMENTS && squared_means > TURNED_OVER * squares
}

/// The sweeps, summed over replicas, that sample the reversed domains of an ordered strip or bar. It is 0 where
/// they do not matter.
pub fn sweeps_for_domains(design: &Design, temperature: f64, field: f64) -> f64 {
    let (sides, sites) = (&design.layout.sides, design.layout.sites() as f64);
    let [length, width] = [sides.iter().max(), sides.iter().min()].map(|side| side.map_or(1, |&side| side));
    // A wall's free energy over T for each site: Onsager's, and in 3D the scaling law up to its limit in the cold.
    let tension = match sides.len() {
        2 => 2.0 / temperature + temperature.recip().tanh().ln(),
        _ => (1.55 * (4.5115 / temperature - 1.0).max(0.0).powf(1.26)).min(2.0 / temperature),
    };
    let is_local = !matches!(design.update, Update::Wolff | Update::SwendsenWang);
    if design.coupling == Coupling::Glass || !is_local || length < SLENDER * width || tension <= 0.0 {
        return 0.0;
    }
    let (length, section) = (length as f64, sites / length as f64);
    let wall = (-tension * section).exp();
    // A domain ends at the lattice's end, at the next wall, or where the field has cost it T.
    let field = if design.coupling == Coupling::Ferro { field.abs() } else { 0.0 };
    let domain = length.min(wall.recip()).min(temperature / (2.0 * field * section)).max(1.0);
    // The variances of M from such domains, and from single spins.
    let of_domains = length * domain * wall * wall * (2.0 * domain * section).powi(2);
    let of_spins = 4.0 * sites * (-4.0 * sides.len() as f64 / temperature).exp();
    if of_domains < 0.01 * of_spins {
        return 0.0;
    }
    (CROSSINGS * section * domain * domain).max(DOMAINS * domain / (length * wall * wall))
}
