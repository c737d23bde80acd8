//! Friction with the local flow, after Ahlrichs and Dünweg, J. Chem. Phys. 111 (1999) 8225.
//!
//! In a step the particle gets the momentum J = γΔt (u − v) + √(2 kT γΔt) ξ, and the fluid −J. Both velocities are
//! the means of those before and after, so that the temperature and the mobility 1/γ hold at any time step.

use super::{Encounter, Method, Response, Scales};
use crate::per_type::PerType;
use pentad_core::number::Real;
use pentad_core::report::significant;
use pentad_core::{Error, Result};

pub struct Friction;

impl Method for Friction {
    type Setting = PerType;
    const HAS_INERTIA: bool = true;
    const ACTS_ON_FLUID: bool = true;

    /// γΔt in masses of a cell. Beyond twice the reduced mass, each step would reverse the relative velocity.
    fn coefficients(setting: &PerType, scales: &Scales) -> Result<Vec<f64>> {
        let frictions = scales.positive(setting)?;
        // The squares of a stencil's weights sum to 1/2 along each axis.
        let fluid_mass = scales.cell_mass * f64::from(1 << scales.dimensions);
        let limits =
            scales.masses.iter().map(|mass| 2.0 / (1.0 / mass + 1.0 / fluid_mass) / scales.time_step);
        let worst = frictions.iter().zip(limits).max_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1)));
        if let Some((friction, limit)) = worst.filter(|&(&friction, limit)| friction > limit * (1.0 + 1e-12))
        {
            let digit = 10f64.powf(limit.log10().floor() - 2.0);
            let most = significant((limit / digit * (1.0 + 1e-13)).floor() * digit, 3);
            let step = scales.time_step / (friction / limit).ceil();
            return Err(Error::input(format!(
                "{} is unstable: each step would reverse the velocity of a particle against the fluid, of which \
                 fluid.density puts a mass of {} in a cell",
                significant(*friction, 9),
                significant(scales.cell_mass, 3)
            ))
            .at(&scales.key)
            .with_remedy(format!("give at most {most}, or particles.time_step = {}", significant(step, 9))));
        }
        Ok(frictions.iter().map(|friction| friction * scales.time_step / scales.cell_mass).collect())
    }

    #[inline(always)]
    fn respond<R: Real>(friction: R, at: &Encounter<R>) -> Response<R> {
        let inverse_mass = at.inverse_mass + at.fluid_inverse_mass;
        let factor = friction / (friction * friction.lit(0.5)).mul_add(inverse_mass, friction.lit(1.0));
        let deviation = (friction.lit(2.0) / friction).sqrt();
        let (mut velocity, mut impulse) = (at.velocity, at.velocity);
        for axis in 0..3 {
            let gain = factor * deviation.mul_add(at.noise[axis], at.flow[axis] - at.velocity[axis]);
            (velocity[axis], impulse[axis]) = (gain.mul_add(at.inverse_mass, at.velocity[axis]), -gain);
        }
        Response { velocity, drift: velocity, impulse }
    }
}
