//! States that have weight in equilibrium, but that single flips reach so seldom that no series may show them.

use super::engine::{Coupling, Design};
use super::moments::moment;
use super::moments::observable::M;
use crate::ensemble::{Basis, Ensemble, Evidence, Obstacle};

/// An odd side gives an antiferromagnet a wall. Moving that round the lattice reverses the staggered magnetisation,
/// so its mean modulus is no more than this, which a side of 3 reaches.
const MOST_WITH_WALL: f64 = 5.0 / 9.0;

/// A lattice is a strip or a bar if it is so many times as long as it is wide.
const SLENDER: usize = 3;

/// Its errors hold from so many reversed domains on, and from so many times the sweeps in which a wall crosses one.
/// Both come from the coverage of exact results on strips of width 6 and 8.
const DOMAINS: f64 = 30_000.0;
const CROSSINGS: f64 = 1500.0;

/// A glass has equilibrated if it has turned over so often that each system's ⟨m⟩² is below this share of ⟨m²⟩.
const TURNED_OVER: f64 = 0.1;

/// With fewer measurements, the mean of m says nothing of that.
const FEWEST_MEASUREMENTS: u64 = 100;

/// The obstacles, in the order of their warnings.
pub static ALL: [Obstacle; 4] = [
    Obstacle {
        key: "spins.tempering_every",
        explanation: "the glass has not turned over, so it may not have found its other valleys; give tempering_every and \
                      temperatures up to 2 or so, or run far longer",
        is_certain: false,
    },
    Obstacle {
        key: "run.steps",
        explanation: "so long a lattice has reversed domains, which single flips make too seldom for this run; run far \
                      longer, or in zero field choose update = \"swendsen_wang\"",
        is_certain: false,
    },
    Obstacle {
        key: "spins.start",
        explanation: "the spins have not equilibrated, and stay against the field; leave the start out",
        is_certain: true,
    },
    Obstacle {
        key: "spins.sites",
        explanation: "an odd side forces a wall, which has not moved round the lattice; give even sides",
        is_certain: true,
    },
];

/// The obstacle to each observable. `is_glassy` tells whether the bonds leave no magnetic order.
pub fn find(
    ensemble: &Ensemble,
    design: &Design,
    is_glassy: bool,
    evidence: &Evidence<'_>,
) -> Vec<Option<&'static Obstacle>> {
    let [glassy, few_domains, against_field, pinned_wall] = &ALL;
    let Ensemble { controls, quantities, systems, .. } = ensemble;
    let Evidence { temperature_index, sweep, estimates, measurements, .. } = *evidence;
    let (temperature, field) = (controls.temperature(temperature_index, sweep), controls.field(sweep));
    let (m, order) = (estimates[M], estimates[quantities.order.observable]);

    let is_against =
        design.coupling == Coupling::Ferro && field != 0.0 && m.value * field.signum() < -5.0 * m.error;
    let is_pinned = design.coupling == Coupling::Antiferro
        && design.layout.sides.iter().any(|side| side % 2 == 1)
        && order.value > MOST_WITH_WALL + 3.0 * order.error.min(0.02);
    let is_glassy = is_glassy
        && !controls.has_field()
        && ensemble.tempering_every.is_none()
        && keep_their_sign(evidence, systems.total_replicas());
    let sweeps = measurements as f64 * systems.total_replicas() as f64 * ensemble.measure_every as f64;
    let lacks_domains = sweeps < sweeps_for_domains(design, temperature, field);
    let obstacle = |index: usize| match quantities.observables[index].basis {
        _ if is_against => Some(against_field),
        Basis::Order if is_pinned => Some(pinned_wall),
        _ if is_glassy && index != M => Some(glassy),
        basis if lacks_domains && (basis == Basis::Order || index == M && field != 0.0) => Some(few_domains),
        _ => None,
    };
    (0..estimates.len()).map(obstacle).collect()
}

/// Whether so many systems in zero field keep the sign of m.
///
/// No barrier between the valleys of a glass is higher than that to the reverse state.
fn keep_their_sign(&Evidence { sum, measurements, .. }: &Evidence<'_>, replicas: usize) -> bool {
    let (mut squared_means, mut squares) = (0.0, 0.0);
    for replica in 0..replicas {
        squared_means += sum(replica, moment::M).powi(2) / measurements as f64;
        squares += sum(replica, moment::ABS_M + 1);
    }
    measurements >= FEWEST_MEASUREMENTS && squared_means > TURNED_OVER * squares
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
    if design.coupling == Coupling::Glass || design.is_cluster() || length < SLENDER * width || tension <= 0.0
    {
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
