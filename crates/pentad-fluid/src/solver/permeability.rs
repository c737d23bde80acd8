//! Darcy's permeability of a sample, k = μU/G, for a mean velocity U along the pressure gradient or force G.

use super::observables::Observables;
use crate::case::Case;
use crate::case::faces::Condition;
use crate::case::resistance::cell_in_layer;
use pentad_core::Warning;
use pentad_core::grid::AXIS_NAMES;
use pentad_core::report::significant;
use pentad_core::shape::dot;
use pentad_core::statistics::{Block, History};

/// The pores' Reynolds number up to which inertia lowers k by under 1%. It takes the highest speed, and √(k/porosity).
const SLOW: f64 = 2.0;

/// The share by which the flow may still be from its steady state.
const SETTLED: f64 = 0.01;

/// A permeability below this, in square cells, is that of a sample without a way through.
const IMPERMEABLE: f64 = 1e-4;

/// Periodic faces match if their pores overlap by this share of what those of two neighbouring layers do.
const MATCHED: f64 = 0.75;

/// G, if a constant force or two opposite faces at constant pressures are all that move a fluid past walls.
pub fn gradient(case: &Case) -> Option<[f64; 3]> {
    let mut gradient = [0.0; 3];
    for (axis, gradient) in gradient.iter_mut().enumerate() {
        let pressure = |side: usize| match &case.faces[2 * axis + side] {
            Condition::Pressure(pressure) => pressure.number(),
            other => other.is_open().then_some(0.0),
        };
        *gradient = case.force[axis].number()?;
        match (&case.faces[2 * axis..2 * axis + 2], pressure(0).zip(pressure(1))) {
            // A sample that is sealed along a periodic axis is impermeable, and not a vessel.
            ([Condition::Periodic, _], _) => *gradient += case.rest_pressure.gradient[axis],
            ([Condition::Wall | Condition::Slip, Condition::Wall | Condition::Slip], _) => *gradient = 0.0,
            (_, Some((low, high))) => {
                *gradient += (low - high) / (case.frame.cells[axis] as f64 * case.frame.spacing)
            }
            _ => return None,
        }
    }
    let obeys_darcy = !case.is_buoyant() && case.rheology.is_none() && case.sponge.is_none();
    let has_walls = !case.bodies.is_empty() || case.faces.iter().any(|face| matches!(face, Condition::Wall));
    (has_walls
        && gradient != [0.0; 3]
        && case.noise.is_none()
        && obeys_darcy
        && case.motions().next().is_none())
    .then_some(gradient)
}

/// Why there is no permeability, if the pores of a mask percolate along no axis that the fluid is driven along.
pub fn sealed(case: &Case) -> Option<Warning> {
    let (pores, gradient, frame) = (case.connectivity?, gradient(case)?, &case.frame);
    let driven = || frame.lattice.axes().iter().zip(AXIS_NAMES).filter(|&(&axis, _)| gradient[axis] != 0.0);
    if driven().any(|(&axis, _)| pores.percolates()[axis]) {
        return None;
    }
    let body = case.bodies.iter().find(|body| body.solid.as_mask().is_some())?;
    let advice = match driven().find(|&(&axis, _)| pores.spans[axis]) {
        Some((_, name)) => format!(
            "they cross the sample, but do not meet across its periodic faces; give mirror = [\"{name}\"] and twice the cells along {name}"
        ),
        None => "check which value is the solid's, or drive the fluid along another axis".into(),
    };
    let axes = Vec::from_iter(driven().map(|(_, name)| name)).join(" or ");
    Some(Warning::new(
        format!("fluid.bodies.{}.shape", body.name),
        format!("no permeability, since no pores percolate along {axes}: {advice}"),
    ))
}

/// A warning if the fluid is driven through periodic faces at which the pores of a mask meet far worse than inside it.
pub fn throttled(case: &Case) -> Option<Warning> {
    let (frame, gradient) = (&case.frame, gradient(case)?);
    let body = case.bodies.iter().find(|body| body.solid.as_mask().is_some())?;
    // The share of the tighter layer's pores that face a pore of the other.
    let overlap = |axis: usize, layers: [usize; 2]| {
        let (mut pores, mut shared) = ([0; 2], 0);
        for number in 0..frame.count() as usize / frame.cells[axis] {
            let cells = layers.map(|layer| cell_in_layer(frame, axis, layer, number));
            let [a, b] = cells.map(|cell| u64::from(!body.solid.contains(cell.map(|index| index as f64))));
            (pores, shared) = ([pores[0] + a, pores[1] + b], shared + a * b);
        }
        shared as f64 / pores[0].min(pores[1]) as f64
    };
    let mut axes = frame.lattice.axes().iter().zip(AXIS_NAMES);
    let (_, name) = axes.find(|&(&axis, _)| {
        let last = frame.cells[axis] - 1;
        let is_driven = frame.periodic[axis] && gradient[axis] != 0.0 && last > 0;
        is_driven && overlap(axis, [last, 0]) < MATCHED * overlap(axis, [0, 1])
    })?;
    Some(Warning::new(
        format!("fluid.bodies.{}.shape", body.name),
        format!(
            "its pores do not match across the periodic faces along {name}, which lowers the permeability; \
             give mirror = [\"{name}\"] and twice the cells along {name}"
        ),
    ))
}

/// k for the flow as it is now.
pub fn now(case: &Case, observables: &Observables, gradient: [f64; 3]) -> f64 {
    let density = observables.mass() / (observables.fluid_cells * case.units.mass()) * case.units.density;
    case.viscosity() * density * dot(observables.mean_velocity(case), gradient) / dot(gradient, gradient)
}

/// Why bodies have no coefficients, if they would be taken with the mean velocity through a sample of permeability k
/// that lets nothing through.
pub fn no_speed(case: &Case, permeability: f64) -> Option<Warning> {
    let is_sealed = permeability.abs() < IMPERMEABLE * case.frame.spacing.powi(2);
    (is_sealed && case.reference_velocity.is_none() && !case.bodies.is_empty()).then(|| {
        Warning::new(
            "fluid.reference_velocity",
            "no force coefficients, since no fluid passes; give a speed for them",
        )
    })
}

/// k, or why the flow gives none. `history` holds the samples of [`now`].
pub fn judged(
    case: &Case,
    observables: &Observables,
    gradient: [f64; 3],
    history: &History,
    is_steady: bool,
) -> Result<f64, Warning> {
    let permeability = now(case, observables, gradient);
    let porosity = observables.porosity(case);
    let reynolds = observables.max_speed() * (permeability.abs() / porosity).sqrt() / case.viscosity();
    // Along a straight channel without ends, inertia has no part at any speed.
    let has_inertia = !case.bodies.is_empty() || case.faces.iter().any(Condition::is_open);
    if has_inertia && reynolds > SLOW {
        let key = if case.faces.iter().any(Condition::is_open) { "fluid.boundary" } else { "fluid.force" };
        let reynolds = significant(reynolds, 3);
        return Err(Warning::new(
            key,
            format!(
                "no permeability, since this flow is not slow: the pores' Reynolds number is {reynolds}, and inertia \
                 counts above {SLOW}; drive it more weakly"
            ),
        ));
    }
    let tolerance = SETTLED * permeability.abs() + IMPERMEABLE * case.frame.spacing.powi(2);
    if !is_steady && !still_to_go(&history.blocks(), permeability).is_some_and(|change| change <= tolerance) {
        let message = "no permeability, since the flow has not reached its steady state; run longer, or until it is steady";
        return Err(Warning::new("run.until_steady", message));
    }
    Ok(permeability)
}

/// The change that is left after the value `now`, if the later half of a series is the end of an exponential.
fn still_to_go(blocks: &[Block], now: f64) -> Option<f64> {
    let (last, gap) = (blocks.len().checked_sub(1)?, Some(blocks.len() / 4).filter(|&gap| gap > 0)?);
    let [first, second, third] = [2, 1, 0].map(|back| blocks[last - back * gap].means()[0]);
    let (step, ratio) = (third - second, (third - second) / (second - first));
    // Aitken's extrapolation, with the ratio of a slow drift or of noise held to 0.95.
    let ratio = if ratio > 0.0 { ratio.min(0.95) } else { 0.5 };
    Some((third + step * ratio / (1.0 - ratio) - now).abs().max(0.2 * step.abs()))
}
