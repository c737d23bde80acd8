//! Droplets that feel Stokes's drag, and are too few to change the flow.

use super::{Encounter, Method, Response, Scales};
use crate::per_type::PerType;
use pentad_core::Result;
use pentad_core::number::Real;

pub struct Drag;

impl Method for Drag {
    type Setting = PerType;
    const HAS_INERTIA: bool = true;
    const ACTS_ON_FLUID: bool = false;

    /// The share of the slip that is left after a step.
    fn coefficients(times: &PerType, scales: &Scales) -> Result<Vec<f64>> {
        Ok(scales.positive(times)?.iter().map(|time| (-scales.time_step / time).exp()).collect())
    }

    #[inline(always)]
    fn respond<R: Real>(kept: R, at: &Encounter<R>) -> Response<R> {
        let mut velocity = at.velocity;
        for (velocity, &flow) in velocity.iter_mut().zip(&at.flow) {
            *velocity = kept.mul_add(*velocity - flow, flow);
        }
        Response { velocity, drift: velocity, impulse: [kept.lit(0.0); 3] }
    }
}

#[cfg(test)]
mod tests {
    use crate::validation::Scene;
    use pentad_core::backend::{Backend, Device};

    #[test]
    fn a_droplet_takes_up_the_speed_of_a_uniform_flow() {
        let case = r#"
            fluid = { lattice = "D2Q9", cells = [8, 8], viscosity = 0.1, initial = { velocity = [0.05, 0] } }
            particles = { lattice = { square = { cells = [1, 1], density = 0.015625 } }, pair = [{ ideal = true }] }
            coupling = { response_time = 20 }"#;
        let mut trial =
            Scene::new(case).unwrap().run(&Backend::open(Device::Cpu, Some(1)).unwrap(), 30).unwrap();
        let speed = trial.array("particles.velocity").unwrap()[0];
        assert!((speed - 0.05 * (1.0 - (-1.5_f64).exp())).abs() < 1e-8, "{speed}");
    }

    #[test]
    fn the_manual_shows_this_file() {
        let example = include_str!("response_time.rs").split("\n#[cfg(test)]").next().unwrap();
        assert!(include_str!("../../../../docs/extending.md").contains(example));
    }
}
