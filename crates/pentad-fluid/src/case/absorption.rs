//! Which open faces yield to sound, how much, and from when.

use super::Case;
use super::faces::{Condition, has_inlet};
use super::quantity::{Quantity, Resolver};
use super::survey::{last_change, points};
use crate::lattice::SOUND;
use crate::rules::Absorber;
use crate::settings::Storage;
use pentad_core::Result;
use pentad_io::value::Value;

/// An outflow's rate of relaxation, in crossings of the domain by sound. It returns half of this times the share of
/// the domain that a pulse fills, and from 0.28 on the mean pressure would overshoot.
const OUTFLOW_RELAXATION: f64 = 0.2;

/// The least rate of relaxation with 16-bit storage, which rounds a slower change away.
const COARSE_RELAXATION: f64 = 0.01;

/// The lattice speed at which vortices reach an outflow if the case has no reference, and the highest that is stable.
const CONVECTION: [f64; 2] = [0.02, 0.1];

/// A pressure face's impedance and relaxation. It returns half of a wave, which ends any resonance, and hardly
/// slows a vortex.
const PRESSURE_IMPEDANCE: f64 = 0.3;
const PRESSURE_RELAXATION: f64 = 1.0;

/// A prescribed value has settled when it stays within this share of its last. That is sought at so many points, and
/// at times that grow by this factor up to this many steps, whatever the length of the run.
const SETTLED: f64 = 1e-3;
const POINTS: usize = 64;
const GROWTH: f64 = 1.01;
const HORIZON: f64 = 1e9;

/// The faces that absorb sound.
#[derive(Debug, Default)]
pub struct Absorption {
    /// The rule of each face that does.
    pub faces: [Option<Absorber>; 6],
    /// A value that turns from 0 to 1 when they begin, unless they absorb from the start.
    pub switch: Option<Quantity>,
}

impl Case {
    /// The time from which the faces and the force no longer change, if there is one.
    pub fn settling_time(&self) -> Option<f64> {
        let steps = std::iter::successors(Some(0.0), |step| (*step < HORIZON).then_some(step * GROWTH + 1.0));
        let times: Vec<_> = steps.map(|step| step * self.units.time).collect();
        let changes = self.timed_values().filter_map(|(face, value)| {
            let points = points(&self.frame, face, |axis| value.varies_along(axis), POINTS);
            Some(last_change(value, &points, &times, SETTLED)? * GROWTH + self.units.time)
        });
        Some(changes.fold(0.0, f64::max)).filter(|&time| time < HORIZON / 10.0 * self.units.time)
    }

    /// Chooses the faces that absorb sound. Outflows always do.
    ///
    /// Without one, sound would ring between an inlet and the pressure faces, and shake all pressures. A face that
    /// absorbs adds inertia to the fluid behind it, which costs nothing once the inlet holds the flux constant. If
    /// pressures drive a `wake`, its outlet begins to absorb once the flow has got going. A flow that
    /// `is_eddying` has no flux to slow, and starts with sound unless its pressure happens to balance it.
    pub(super) fn choose_absorption(
        &self,
        resolver: Resolver<'_>,
        wake: Option<(usize, f64)>,
        is_eddying: bool,
    ) -> Result<Absorption> {
        let crossings = |face: usize| SOUND / self.frame.cells[face / 2] as f64;
        let is_coarse = self.storage == Storage::F16;
        let outflow = |face: usize| {
            let speed = self.reference_velocity.map_or(CONVECTION[0], |speed| speed / self.units.velocity());
            let relaxation =
                (OUTFLOW_RELAXATION * crossings(face)).max(f64::from(is_coarse) * COARSE_RELAXATION);
            let absorber =
                Absorber { face, impedance: 1.0, relaxation, convection: speed.min(CONVECTION[1]) };
            matches!(self.faces[face], Condition::Outflow).then_some(absorber)
        };
        let outflows = Absorption { faces: std::array::from_fn(outflow), switch: None };
        let rings = (has_inlet(&self.faces) || wake.is_some() || is_eddying)
            && self.faces.iter().any(Condition::is_open)
            && outflows.faces.iter().all(Option::is_none);
        if !rings || is_coarse {
            return Ok(outflows);
        }
        let Some(time) = self.settling_time() else { return Ok(outflows) };
        let time = time + wake.map_or(0.0, |(_, start)| start);
        let pressure = |face: usize| {
            let relaxation = PRESSURE_RELAXATION * crossings(face);
            let absorber = Absorber { face, impedance: PRESSURE_IMPEDANCE, relaxation, convection: 0.0 };
            wake.map_or(self.faces[face].is_open(), |(outlet, _)| face == outlet).then_some(absorber)
        };
        let switch = || resolver.scalar("fluid.boundary", &Value::Expression(format!("t > {time:e}")));
        Ok(Absorption {
            faces: std::array::from_fn(pressure),
            switch: (time > 0.0).then(switch).transpose()?,
        })
    }
}
