//! Particles that follow the flow, by the midpoint rule. The last velocity finds the middle of the step.

use super::{Encounter, Method, Response, Scales};
use pentad_core::number::Real;
use pentad_core::{Error, Result};

pub struct Tracers;

impl Method for Tracers {
    type Setting = bool;
    const HAS_INERTIA: bool = false;
    const ACTS_ON_FLUID: bool = false;

    fn coefficients(&are_tracers: &bool, scales: &Scales) -> Result<Vec<f64>> {
        if are_tracers {
            return Ok(vec![0.0; scales.masses.len()]);
        }
        Err(Error::input("particles that are no tracers need a friction")
            .at(&scales.key)
            .with_remedy("give coupling.friction in its place"))
    }

    #[inline(always)]
    fn respond<R: Real>(_: R, at: &Encounter<R>) -> Response<R> {
        let mut drift = at.flow;
        for (drift, &before) in drift.iter_mut().zip(&at.velocity) {
            *drift = *drift + (*drift - before);
        }
        Response { velocity: at.flow, drift, impulse: [at.inverse_mass.lit(0.0); 3] }
    }
}
