//! The step of every integrator, written once for every back end.
//!
//! A stored velocity still lacks the kick that closes the step before. A step gives this pending kick, applies a
//! thermostat's factor, gives the kick that opens the new step, and drifts. Velocity Verlet, kick-then-drift, BAOAB and
//! FIRE differ only in the numbers.

use pentad_core::number::{Real, elementary};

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

/// Three normal deviates from the values of four random words, by the Box–Muller method.
#[inline(always)]
pub fn normals<R: Real>([a, b, c, d]: [R; 4]) -> [R; 3] {
    let (first, second) = (radius(a), radius(c));
    let turn = a.lit(std::f64::consts::TAU / WORDS);
    let ((sine, cosine), (third, _)) = (elementary::sin_cos(b * turn), elementary::sin_cos(d * turn));
    [first * cosine, first * sine, second * third]
}

/// The number of different words.
const WORDS: f64 = 4_294_967_296.0;

#[inline(always)]
fn radius<R: Real>(word: R) -> R {
    (elementary::ln((word + word.lit(0.5)) * word.lit(1.0 / WORDS)) * word.lit(-2.0)).sqrt()
}

/// The counter of the draw for a particle or another subject at a step.
pub fn counter(subject: u32, step: u64) -> [u32; 4] {
    [subject, step as u32, (step >> 32) as u32, 0]
}
