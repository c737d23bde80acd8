//! Integration methods: what the host does between stretches, to make thermostats, the barostat and the minimiser
//! out of the engines' one step.

mod barostat;
mod bussi;
mod fire;
mod langevin;

pub use barostat::Stiffness;
pub use fire::FireState;

use super::ParticleSolver;
use crate::case::{Case, Dynamics};
use crate::engine::StepParameters;
use crate::space::axes;
use pentad_core::Result;
use std::sync::Arc;

/// One part of the integrator. What it remembers belongs in the solver's [`State`](super::State), for checkpoints.
pub trait Method: Send + Sync {
    /// The steps from this one until it must act again, at least 1.
    fn next_due(&self, step: u64) -> u64;

    /// Changes the stretch that begins at the solver's step. Others end stretches too, so it may not be due.
    fn apply(&self, solver: &mut ParticleSolver, stretch: &mut Stretch) -> Result<()>;
}

/// The methods of a case, in the order in which they act. Without any, the energy is constant.
pub fn list(dynamics: &Dynamics) -> Arc<[Box<dyn Method>]> {
    fn boxed(method: impl Method + 'static) -> Box<dyn Method> {
        Box::new(method)
    }
    let all = [
        dynamics.bussi.clone().map(bussi::Bussi).map(boxed),
        dynamics.barostat.clone().map(barostat::Barostat).map(boxed),
        dynamics.tolerance.map(|_| fire::Fire).map(boxed),
        dynamics.langevin.clone().map(langevin::Langevin).map(boxed),
    ];
    all.into_iter().flatten().collect()
}

/// The steps that the engine is about to take.
pub struct Stretch {
    pub steps: u64,
    /// All but their noise, which is the next field.
    pub parameters: StepParameters<'static>,
    pub noise: Vec<f64>,
    /// The factor on the thermal velocities that the methods so far have asked for.
    thermal_factor: f64,
}

impl Stretch {
    /// Steps that no method has changed. `noise` is only room.
    pub fn new(steps: u64, parameters: StepParameters<'static>, mut noise: Vec<f64>) -> Self {
        noise.clear();
        noise.extend(parameters.noise);
        Self { steps, parameters, noise, thermal_factor: 1.0 }
    }

    /// Sets the factor on the velocities about a mean flow in the first step. Stirred axes are left alone.
    fn set_thermal_factor(&mut self, case: &Case, flow: [f64; 3], factor: f64) {
        self.thermal_factor = factor;
        self.parameters.rescale =
            case.dynamics.flow.stirred.map(|stirred| if stirred { 1.0 } else { factor });
        self.parameters.shift = axes(|axis| (1.0 - factor) * flow[axis]);
    }
}
