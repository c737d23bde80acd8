//! The means of the bodies' and the probes' observables.

use super::observables::{Entry, Observables, coefficients, entries};
use super::observers::Observers;
use crate::case::Case;
use crate::case::faces::Condition;
use pentad_core::statistics::{Average, Averaging, Block, Estimate, Mean, Steadiness, average};

/// A mean has settled if it changes by less than this share of its scale, plus this share of the fluctuations
/// within a bin. Bins of about a whole number of periods beat slowly, by a few percent of the amplitude.
const NEGLIGIBLE: [f64; 2] = [2e-3, 0.2];

/// The size that a change of an entry's components is held against.
fn scale(case: &Case, observables: &Observables, entry: &Entry) -> f64 {
    let norm = |first: usize, count: usize| {
        (first..first + count)
            .map(|at| observables.values[at] - observables.at_rest[at])
            .fold(0.0, f64::hypot)
    };
    let (first, dimensions) = (entry.places.start, case.frame.lattice.dimensions());
    match entry.name {
        "cd" => norm(first, 2),
        "cl" => norm(first - 1, 2),
        "torque" => {
            norm(first, entry.places.len()) + norm(first - dimensions, dimensions) * case.reference_length
        }
        "pressure" => {
            let speed = observables.max_speed();
            norm(first, 1) + case.units.density * speed * (speed + case.viscosity() / case.reference_length)
        }
        "velocity" => observables.max_speed(),
        _ => norm(first, entry.places.len()),
    }
}

/// How far one observable still is from its steady value, or 0 if its history does not tell. A pressure that is a
/// small difference of fluxes is further than the velocity.
fn own_distance(blocks: &[Block], place: usize) -> f64 {
    let (mut steadiness, mean) = (Steadiness::new(1), |block: &Block| block.sums[place] / block.count);
    blocks.iter().for_each(|block| steadiness.push(&[mean(block)]));
    steadiness.distance().map_or(0.0, |distance| distance * mean(&blocks[blocks.len() - 1]).abs())
}

/// The mean kinetic temperature of a fluid that has noise, and in which nothing keeps up a flow. Velocities count from
/// that of the whole where its momentum is conserved.
pub fn temperature(case: &Case, observables: &Observables, observers: &Observers) -> Option<Average> {
    case.noise.filter(|_| !case.is_driven())?;
    let has_no_friction = case.bodies.is_empty()
        && case.faces.iter().all(|face| matches!(face, Condition::Periodic | Condition::Slip));
    let periodic = case.frame.lattice.project(case.frame.periodic).enumerate();
    let free = Vec::from_iter(periodic.filter(|&(_, wraps)| wraps && has_no_friction).map(|(axis, _)| axis));
    let degrees_of_freedom =
        case.frame.lattice.dimensions() as f64 * observables.fluid_cells - free.len() as f64;
    let rules = Averaging { has_burn_in: case.burn_in.is_some(), negligible: &[] };
    Some(average(&observers.history.blocks(), rules, |means| {
        let drift = means[0] * free.iter().map(|axis| means[3 + axis] * means[3 + axis]).sum::<f64>();
        vec![(2.0 * means[1] - drift) / degrees_of_freedom]
    }))
}

/// The length of the mean velocity, among the means of the observables.
fn speed(case: &Case, means: &[f64]) -> f64 {
    means[3..3 + case.frame.lattice.dimensions()].iter().copied().fold(0.0, f64::hypot)
}

/// The mean velocity of a fluid that has noise, and in which something keeps up a flow. Its length follows its components.
pub fn velocity(case: &Case, observers: &Observers) -> Option<Average> {
    case.noise.filter(|_| case.is_driven())?;
    let rules = Averaging { has_burn_in: case.burn_in.is_some(), negligible: &[] };
    Some(average(&observers.history.blocks(), rules, |means| {
        [&means[3..3 + case.frame.lattice.dimensions()], &[speed(case, means)]].concat()
    }))
}

/// Whether the speed in the force coefficients is measured amid thermal noise. The mean of their samples is then biased, so they
/// follow from the mean force and the mean velocity.
pub fn has_noisy_scale(case: &Case) -> bool {
    case.noise.is_some() && case.reference_velocity.is_none()
}

/// The means of all observables from the first of a body or a probe on, and that one's place.
///
/// A flow that is within the relative `distance` of its steady state has its present values for means.
pub fn means(
    case: &Case,
    observables: &Observables,
    observers: &Observers,
    distance: Option<f64>,
) -> (usize, Average) {
    let owned: Vec<_> = entries(case).into_iter().filter(|entry| entry.owner.is_some()).collect();
    let first = owned.first().map_or(observables.values.len(), |entry| entry.places.start);
    let scales = owned.iter().flat_map(|entry| {
        let scale = scale(case, observables, entry);
        entry.places.clone().map(move |place| (place, scale))
    });
    let blocks = observers.history.blocks();
    if let Some(distance) = distance {
        let mean = |(place, scale): (usize, f64)| Mean {
            estimate: Estimate {
                value: observables.values[place],
                error: own_distance(&blocks, place).max(distance * scale),
            },
            doubt: None,
        };
        return (first, Average { means: scales.map(mean).collect(), ..Average::default() });
    }

    let negligible = |(place, scale): (usize, f64)| {
        NEGLIGIBLE[0] * scale + NEGLIGIBLE[1] * observers.variance.of(place).sqrt()
    };
    let negligible: Vec<_> = scales.map(negligible).collect();
    let rules = Averaging { has_burn_in: case.burn_in.is_some(), negligible: &negligible };
    let mut average = average(&blocks, rules, |means| {
        let (mut owned, lattice) = (means[first..].to_vec(), case.frame.lattice);
        for (body, &cd) in case.bodies.iter().zip(&observables.coefficients).filter(|_| has_noisy_scale(case))
        {
            let force = lattice.embed(&means[cd + 2..][..lattice.dimensions()], 0.0);
            owned[cd - first..][..2].copy_from_slice(&coefficients(case, body, force, speed(case, means)));
        }
        owned
    });
    average
        .means
        .iter_mut()
        .zip(&observables.at_rest[first..])
        .for_each(|(mean, rest)| mean.estimate.value += rest);
    (first, average)
}
