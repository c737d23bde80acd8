//! The step of every integrator, written once for every back end.
//!
//! A stored velocity still lacks the kick that closes the step before. A step gives this pending kick, applies a
//! thermostat's factor, gives the kick that opens the new step, and drifts. Velocity Verlet, kick-then-drift, BAOAB and
//! FIRE differ only in the numbers.

use pentad_core::number::Real;

/// The velocity after the two kicks, whose lengths in time have been divided by the mass.
#[inline(always)]
pub fn kick<R: Real>(velocity: R, force: R, closing: R, rescale: R, opening: R) -> R {
    rescale * (velocity + closing * force) + opening * force
}

/// The Langevin (O) step of BAOAB. Returns the velocity after friction and noise, and the mean of the two drifts'
/// velocities.
#[inline(always)]
pub fn langevin_step<R: Real>(velocity: R, damping: R, noise: R) -> [R; 2] {
    let after = damping.mul_add(velocity, noise);
    [after, (velocity + after) * velocity.lit(0.5)]
}
