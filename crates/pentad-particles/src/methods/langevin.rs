//! Langevin dynamics. The engines apply the friction and the noise, and the host gives their strengths, which depend on
//! no measurement.

use super::thermal_energy;
use crate::case::Case;
use crate::step::StepParameters;
use pentad_core::Result;
use pentad_core::number::elementary::exp;

/// The factor by which friction scales a velocity in one step.
pub fn damping(case: &Case) -> f64 {
    case.dynamics.langevin.as_ref().map_or(1.0, |langevin| exp(-case.dynamics.time_step / langevin.time))
}

/// Replaces `noise` by the [deviations](StepParameters::noise) from a step on. Gives the steps that they hold for, which
/// are at most so many.
pub fn noise(case: &Case, step: u64, most: u64, noise: &mut Vec<f64>) -> Result<u64> {
    let damping = damping(case);
    let deviation =
        |ahead| thermal_energy(case, step + ahead).map(|kt| ((1.0 - damping * damping) * kt).sqrt());
    noise.clear();
    // A temperature that has left its range stops the run here, whichever thermostat it belongs to.
    noise.push(deviation(0)?);
    if !case.dynamics.langevin.as_ref().is_some_and(|langevin| langevin.target.varies()) {
        return Ok(most);
    }
    noise.extend((1..most.min(StepParameters::LONGEST_RAMP as u64)).map_while(|ahead| deviation(ahead).ok()));
    let steps = noise.len();
    let level = noise.iter().rev().take_while(|&&deviation| deviation == noise[steps - 1]).count();
    noise.truncate(steps + 1 - level);
    Ok(steps as u64)
}
