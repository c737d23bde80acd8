//! Ends a run whose particles collect on walls by the error of the interpolation.
//!
//! Beside a wall the interpolated flow is not free of divergence. Where it converges, it draws particles ever closer to the wall,
//! until they stop. In the true flow, as many tracers lie in the thin layer on a wall as in the next. Thermal motion takes particles
//! off the wall again, and a force may rightly press them on it, so neither case is counted.

use crate::case::Case;
use pentad_core::communicator::Communicator;
use pentad_core::{Error, Result};
use pentad_fluid::coupled::FaceKind;
use pentad_particles::coupled::CoupledParticles;

/// The steps between two counts.
const EVERY: u64 = 1000;

/// The thickness of a layer, in cells.
const LAYER: f64 = 0.003;

/// The excess of the first layer that ends the run, if it is also beyond chance.
const LARGEST_SHARE: f64 = 0.005;
const BY_CHANCE: f64 = 5.0;

/// The layer in which a position in cells lies, from 0 on the nearest wall, if it is one of the first two.
fn layer_of(case: &Case, position: &[f64]) -> Option<usize> {
    let (medium, cells) = (&case.medium, case.medium.cells());
    let index = |axis: usize, shift: f64| {
        let (index, cells) =
            (position.get(axis).map_or(0.0, |x| (x + shift).floor()) as i64, cells[axis] as i64);
        (if case.wraps[axis] { index.rem_euclid(cells) } else { index.clamp(0, cells - 1) }) as usize
    };
    let meets_wall = |face: usize, depth: f64| {
        let (axis, shift) = (face / 2, if face % 2 == 1 { depth } else { -depth });
        if !(0.0..cells[axis] as f64).contains(&(position[axis] + shift)) && !case.wraps[axis] {
            return medium.face(face) == FaceKind::Wall;
        }
        let beyond = [0, 1, 2].map(|along| index(along, if along == axis { shift } else { 0.0 }));
        beyond[axis] != index(axis, 0.0) && medium.body_at(beyond).is_some()
    };
    (0..2)
        .find(|&layer| (0..2 * medium.dimensions()).any(|face| meets_wall(face, LAYER * (1 + layer) as f64)))
}

/// Fails if a count is due, and finds too many particles on walls. All ranks must call it.
pub fn check(case: &Case, particles: &mut dyn CoupledParticles, ranks: &Communicator) -> Result<()> {
    let (medium, step) = (&case.medium, particles.step());
    let has_walls = || medium.has_bodies() || (0..6).any(|face| medium.face(face) == FaceKind::Wall);
    let diffuses = case.method.acts_on_fluid() && medium.temperature() > 0.0;
    if diffuses || case.is_stirred || !step.is_multiple_of(EVERY) || !has_walls() {
        return Ok(());
    }
    let ([spacing, ..], mut counts) = (medium.units(), [0.0; 2]);
    particles.for_positions(&mut |position| {
        if let Some(layer) = layer_of(case, &position.map(|x| x / spacing)[..medium.dimensions()]) {
            counts[layer] += 1.0;
        }
    })?;
    ranks.sum(&mut counts)?;
    let (stuck, all) = (counts[0] - counts[1], case.solute.count);
    if stuck <= BY_CHANCE.max(LARGEST_SHARE * all as f64) {
        return Ok(());
    }
    Err(Error::failure(format!(
        "by step {step}, about {stuck} of the {all} particles have stuck to walls; that is no sound result, as the flow \
         which they feel there is not free of divergence"
    ))
    .with_remedy("shorten the run and start none on a cell of a wall, or give the fluid a temperature and them a friction"))
}
