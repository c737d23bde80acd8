//! The part of the particles' motion that is heat, and not flow.

use crate::case::Case;
use crate::engine::{Sums, TENSOR};
use crate::space::axes;

/// The multiple of kT that twice the kinetic energy of the centre of mass exceeds by chance in one state of 65,000.
const THERMAL_DRIFT: f64 = 25.0;

/// Velocities about the mean flow.
pub struct Thermal {
    /// The velocity that they count from.
    pub flow: [f64; 3],
    /// Σ m v ⊗ v. A stirred axis has the mean of the others on the diagonal.
    pub tensor: [f64; 6],
    /// The kinetic energy of the case's degrees of freedom.
    pub energy: f64,
}

impl Thermal {
    pub fn new(case: &Case, sums: &Sums) -> Self {
        let dynamics = &case.dynamics;
        // Without a force, a drift that is no more than a thermal one stays in the temperature, as in LAMMPS.
        let about_drift = Self::about(case, sums, dynamics.conserved);
        let drift = case.total_mass * about_drift.flow.iter().map(|speed| speed * speed).sum::<f64>();
        if drift > THERMAL_DRIFT * 2.0 * about_drift.energy / dynamics.degrees_of_freedom {
            return about_drift;
        }
        Self::about(case, sums, dynamics.flow.uniform)
    }

    fn about(case: &Case, sums: &Sums, streams: [bool; 3]) -> Self {
        let (mass, momentum, stirred) = (case.total_mass, sums.momentum, case.dynamics.flow.stirred);
        let flow = axes(|axis| if streams[axis] { momentum[axis] / mass } else { 0.0 });
        let mut tensor = std::array::from_fn(|k| {
            let (i, j) = TENSOR[k];
            sums.kinetic[k] - (flow[i] * momentum[j] + momentum[i] * flow[j] - mass * flow[i] * flow[j])
        });
        let calm = (0..case.start.dimensions).filter(|&axis| !stirred[axis]);
        let doubled = calm.clone().map(|axis| tensor[axis]).sum::<f64>().max(0.0);
        let each = doubled / calm.count() as f64;
        (0..3).filter(|&axis| stirred[axis]).for_each(|axis| tensor[axis] = each);
        Self { flow, tensor, energy: 0.5 * doubled }
    }
}
