//! States that have weight in equilibrium, but that single flips reach so seldom that no series may show them.

use super::Ising;
use super::engine::{Coupling, Design};
use crate::ensemble::Barriers;
use crate::settings::{Start, Update};

/// An odd side gives an antiferromagnet a wall. Moving that round the lattice reverses the staggered magnetisation,
/// so its mean modulus is no more than this, which a side of 3 reaches.
const MOST_WITH_WALL: f64 = 5.0 / 9.0;

/// A lattice is a strip or a bar if it is so many times as long as it is wide.
const SLENDER: usize = 3;

/// Its errors hold from so many reversed domains on, and from so many times the sweeps in which a wall crosses one.
/// Both come from the coverage of exact results on strips of width 6 and 8.
const DOMAINS: f64 = 30_000.0;
const CROSSINGS: f64 = 1500.0;

/// Those at a temperature index, in a sweep.
pub fn find(Ising { case, design, starts, .. }: &Ising, index: usize, sweep: u64) -> Barriers {
    let (controls, is_auto) = (&case.ensemble.controls, case.settings.start == Start::Auto);
    let starts_lowest = is_auto && starts[index] != Start::Random && case.disorder.is_none();
    let is_odd = design.layout.sides.iter().any(|side| side % 2 == 1);
    let (temperature, field) = (controls.temperature(index, sweep), controls.field(sweep));
    Barriers {
        ground_energy: if starts_lowest { f64::INFINITY } else { -(design.rule.dimensions as f64) },
        may_keep_sign: design.coupling == Coupling::Ferro && !is_auto,
        most_order: (design.coupling == Coupling::Antiferro && is_odd).then_some(MOST_WITH_WALL),
        is_glassy: design.coupling == Coupling::Glass && case.is_glassy(),
        sweeps_for_domains: sweeps_for_domains(design, temperature, field),
    }
}

/// The sweeps, summed over replicas, that sample the reversed domains of an ordered strip or bar. It is 0 where
/// they do not matter.
fn sweeps_for_domains(design: &Design, temperature: f64, field: f64) -> f64 {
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
