//! The part of the particles' motion that is heat and not flow, and the pressure that follows from it.

use crate::case::Case;
use crate::space::axes;
use crate::sums::{Sums, TENSOR};
use pentad_core::number::Real;
use std::ops::Add;

/// The multiple of kT that twice the kinetic energy of the centre of mass exceeds by chance in one state of 65,000.
const THERMAL_DRIFT: f64 = 25.0;

/// Turns a number of the case into one of a formula. A GPU fetches these, so that they need no kernel of their own.
pub type Constant<'a, R> = &'a dyn Fn(f64) -> R;

/// Velocities about the mean flow.
#[derive(Clone, Copy)]
pub struct Thermal<R = f64> {
    /// The velocity that they count from.
    pub flow: [R; 3],
    /// Σ m v ⊗ v. A stirred axis has the mean of the others on the diagonal.
    pub tensor: [R; 6],
    /// The kinetic energy of the case's degrees of freedom.
    pub energy: R,
}

impl Thermal {
    pub fn new(case: &Case, sums: &Sums) -> Self {
        Self::of(case, &|number| number, sums.kinetic, sums.momentum)
    }
}

impl<R: Real> Thermal<R> {
    /// From Σ m v ⊗ v and Σ m v.
    pub fn of(case: &Case, constant: Constant<'_, R>, kinetic: [R; 6], momentum: [R; 3]) -> Self {
        let (dynamics, mass) = (&case.dynamics, constant(case.total_mass));
        let [about_drift, usual] = [dynamics.conserved, dynamics.flow.uniform]
            .map(|streams| Self::about(case, mass, kinetic, momentum, streams));
        // Without a force, a drift that is no more than a thermal one stays in the temperature, as in LAMMPS.
        let [x, y, z] = about_drift.flow;
        let by_chance =
            mass.lit(THERMAL_DRIFT * 2.0) * about_drift.energy / constant(dynamics.degrees_of_freedom);
        let drifts = by_chance.less(mass * (x * x + y * y + z * z));
        Self {
            flow: axes(|axis| R::select(drifts, about_drift.flow[axis], usual.flow[axis])),
            tensor: std::array::from_fn(|k| R::select(drifts, about_drift.tensor[k], usual.tensor[k])),
            energy: R::select(drifts, about_drift.energy, usual.energy),
        }
    }

    /// That of the thermostat's group, from [its sums](Sums::group), if it has one. Only the diagonal of its tensor is right.
    pub fn of_group(case: &Case, [xx, yy, zz, x, y, z, mass]: [R; 7]) -> Option<Self> {
        let (streams, zero) = (case.dynamics.group.as_ref()?.streams, mass.lit(0.0));
        Some(Self::about(case, mass, [xx, yy, zz, zero, zero, zero], [x, y, z], streams))
    }

    fn about(case: &Case, mass: R, kinetic: [R; 6], momentum: [R; 3], streams: [bool; 3]) -> Self {
        let (stirred, zero) = (case.dynamics.flow.stirred, mass.lit(0.0));
        let flow = axes(|axis| if streams[axis] { momentum[axis] / mass } else { zero });
        let mut tensor = std::array::from_fn(|k| {
            let (i, j) = TENSOR[k];
            kinetic[k] - (flow[i] * momentum[j] + momentum[i] * flow[j] - mass * flow[i] * flow[j])
        });
        let calm = (0..case.start.dimensions).filter(|&axis| !stirred[axis]);
        let doubled = calm.clone().map(|axis| tensor[axis]).fold(zero, Add::add);
        let doubled = R::select(zero.less(doubled), doubled, zero);
        let each = doubled / mass.lit(calm.count() as f64);
        (0..3).filter(|&axis| stirred[axis]).for_each(|axis| tensor[axis] = each);
        Self { flow, tensor, energy: mass.lit(0.5) * doubled }
    }

    /// The pressure tensor in the case's units, with the kinetic part times `heating`.
    pub fn stress(
        &self,
        case: &Case,
        constant: Constant<'_, R>,
        virial: [R; 6],
        volume: R,
        heating: R,
    ) -> [R; 6] {
        let (tail, unit) = (constant(case.tail.pressure) / volume, constant(case.constants.pressure));
        std::array::from_fn(|k| {
            let tail = if k < case.start.dimensions { tail } else { tail.lit(0.0) };
            (heating * self.tensor[k] + virial[k] + tail) / volume * unit
        })
    }
}

/// The mean of the diagonal of a tensor, such as the pressure's.
pub fn mean_diagonal<R: Real>(case: &Case, [xx, yy, zz, ..]: [R; 6]) -> R {
    (xx + yy + zz) / xx.lit(case.start.dimensions as f64)
}
