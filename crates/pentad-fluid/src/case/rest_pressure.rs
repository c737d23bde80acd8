//! The pressure of the fluid at rest: a constant level, and what bears a constant force between walls.
//!
//! Neither moves an incompressible fluid, but on the lattice both would compress it. So they are taken off the
//! prescribed pressures and the force, and added to the results.

use super::faces::{Condition, Faces};
use super::frame::Frame;
use super::quantity::Quantity;
use super::resistance::is_closed;
use super::scan::Scan;
use super::shapes::Solid;
use crate::settings::Fluid;
use pentad_core::Result;
use pentad_core::shape::dot;

/// p = `level` + `gradient` · (x − the middle of the domain), in the case's units.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RestPressure {
    /// The pressure in the middle of the domain.
    pub level: f64,
    /// The part of the force that the pressure bears.
    pub gradient: [f64; 3],
}

/// The pressure of an open face at the start, half-way between its extremes.
fn on_face(frame: &Frame, faces: &Faces, face: usize) -> Result<Option<f64>> {
    let scan = Scan { frame: *frame, face: Some((face / 2, face % 2)), until: 0.0 };
    Ok(match &faces[face] {
        Condition::Pressure(pressure) => {
            let [low, high] = scan.range(pressure)?;
            Some(low.value.midpoint(high.value))
        }
        other => other.is_open().then_some(0.0),
    })
}

impl RestPressure {
    /// Finds it, and takes it off the faces' pressures, the force and any initial pressure.
    pub fn separate(
        fluid: &Fluid,
        frame: &Frame,
        solids: &[&Solid],
        faces: &mut Faces,
        force: &mut [Quantity; 3],
        initial: Option<&mut Quantity>,
    ) -> Result<Self> {
        let mut rest = Self::default();
        for axis in (0..3).filter(|_| fluid.hydrostatic != Some(false)) {
            let Some(weight) = force[axis].number().filter(|&weight| weight != 0.0) else { continue };
            // Between two open faces the force drives the flow, unless their pressures are there to bear it.
            let is_borne = match [on_face(frame, faces, 2 * axis)?, on_face(frame, faces, 2 * axis + 1)?] {
                [Some(low), Some(high)] => {
                    (high - low - weight * frame.cells[axis] as f64 * frame.spacing).abs()
                        < (high - low).abs()
                }
                _ => is_closed(frame, solids, axis),
            };
            if is_borne {
                rest.gradient[axis] = weight;
                force[axis] = Quantity::constant(&force[axis].key, *frame, 0.0);
            }
        }

        // The level is that of a face without a value, or else of the lowest face, by preference a constant one.
        let mut levels = Vec::new();
        for face in 0..faces.len() {
            let Some(pressure) = on_face(frame, faces, face)? else { continue };
            let rank = faces[face].values().first().map_or(0, |value| 1 + u8::from(value.timed().is_some()));
            levels.push((rank, pressure - rest.at_face(frame, face)));
        }
        let of_faces = levels.into_iter().min_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        rest.level = match (fluid.reference_pressure, of_faces, &initial) {
            (Some(level), ..) | (_, Some((_, level)), _) => level,
            (None, None, Some(initial)) => {
                let scan = Scan { frame: *frame, face: None, until: 0.0 };
                let [low, high] = scan.range(&rest.taken_off(frame, initial, None)?)?;
                0.0_f64.clamp(low.value, high.value)
            }
            (None, None, None) => 0.0,
        };

        for (face, condition) in faces.iter_mut().enumerate() {
            if let Condition::Pressure(pressure) = condition {
                *pressure = rest.taken_off(frame, pressure, Some(face))?;
            }
        }
        if let Some(initial) = initial {
            *initial = rest.taken_off(frame, initial, None)?;
        }
        Ok(rest)
    }

    /// Whether there is none.
    pub fn is_zero(&self) -> bool {
        *self == Self::default()
    }

    /// The hydrostatic part at a position.
    pub fn hydrostatic(&self, frame: &Frame, position: [f64; 3]) -> f64 {
        dot(
            self.gradient,
            [0, 1, 2].map(|a| (position[a] + 0.5 - frame.cells[a] as f64 / 2.0) * frame.spacing),
        )
    }

    /// The whole of it at a position.
    pub fn at(&self, frame: &Frame, position: [f64; 3]) -> f64 {
        self.level + self.hydrostatic(frame, position)
    }

    /// The whole of it in the middle of a face.
    fn at_face(&self, frame: &Frame, face: usize) -> f64 {
        let distance = ((face % 2) as f64 - 0.5) * frame.cells[face / 2] as f64 * frame.spacing;
        self.level + self.gradient[face / 2] * distance
    }

    /// A prescribed pressure less this one. A value that is the same at every height is that of half the height.
    fn taken_off(&self, frame: &Frame, pressure: &Quantity, face: Option<usize>) -> Result<Quantity> {
        let varies = |axis: usize| face.is_none_or(|face| face / 2 != axis) && pressure.varies_along(axis);
        let gradient = [0, 1, 2].map(|axis| if varies(axis) { self.gradient[axis] } else { 0.0 });
        let middle = face.map_or(self.level, |face| self.at_face(frame, face));
        pressure.less(middle + Self { level: 0.0, gradient }.hydrostatic(frame, [-0.5; 3]), gradient)
    }
}
