//! Checks the settings of sponge layers.

use super::Case;
use super::faces::Condition;
use super::frame::positive;
use super::limits::MACH_LIMIT;
use super::quantity::Quantity;
use super::scan::Finding;
use crate::sponge::Sponge;
use pentad_core::boundary::{KEYS, face_key};
use pentad_core::report::significant;
use pentad_core::shape::dot;
use pentad_core::{Assumption, Error, Result, Warning};

/// The fewest cells of a layer, and its largest share of the domain.
const THINNEST: f64 = 8.0;
const THICKEST: f64 = 0.4;

fn refusal<T>(key: &str, message: String, remedy: String) -> Result<T> {
    Err(Error::input(message).at(format!("fluid.sponge{key}")).with_remedy(remedy))
}

impl Case {
    /// Which of the solver's faces some keys stand for.
    fn named_faces(&self, names: &[String]) -> Result<[bool; 6]> {
        let (mut faces, axes) = ([false; 6], self.frame.lattice.axes());
        for name in names {
            let is_named = |&(index, side): &(usize, usize)| {
                [KEYS[0], KEYS[1 + index], face_key(index, side)].contains(&name.as_str())
            };
            let named =
                Vec::from_iter((0..axes.len()).flat_map(|index| [(index, 0), (index, 1)]).filter(is_named));
            if named.is_empty() {
                return refusal(
                    ".faces",
                    format!("has {name:?}, which is no face of this domain"),
                    "give keys such as \"x_max\", \"y\" or \"all\"".into(),
                );
            }
            named.into_iter().for_each(|(index, side)| faces[2 * axes[index] + side] = true);
        }
        if names.is_empty() {
            refusal(".faces", "is empty".into(), "name a face, such as \"x_max\"".into())
        } else {
            Ok(faces)
        }
    }

    /// Checks any sponge layers. `inflow` is the mean velocity of any inlet.
    pub(super) fn choose_sponge(&mut self, inflow: Option<[f64; 3]>) -> Result<()> {
        let (Some(given), frame) = (&self.settings.sponge, &self.frame) else { return Ok(()) };
        if self.noise.is_some() {
            return refusal(
                "",
                "would cool a fluid with thermal fluctuations".into(),
                "remove it, or fluid.temperature".into(),
            );
        }
        let (faces, thickness) = (
            self.named_faces(&given.faces)?,
            positive("fluid.sponge.thickness", given.thickness)? / frame.spacing,
        );
        let layered = || (0..6).filter(|&face| faces[face]);
        let most =
            layered().map(|face| THICKEST * frame.cells[face / 2] as f64).fold(f64::INFINITY, f64::min);
        if !(THINNEST * (1.0 - 1e-9)..=most).contains(&thickness) {
            let message = format!(
                "is {} cells, but must be at least {THINNEST} cells and at most {THICKEST} of the domain",
                significant(thickness, 3)
            );
            return refusal(".thickness", message, "change it, or use more cells".into());
        }
        let is_still = !self.is_driven() && self.initial_velocity.iter().all(Quantity::is_zero);
        if given.velocity.is_none() && inflow.is_none() && !is_still {
            return refusal(
                ".velocity",
                "is missing, and there is no inflow to take it from".into(),
                "give that of the stream, or zeros for fluid at rest".into(),
            );
        }
        let inflow = inflow.unwrap_or_default();
        let velocity = given
            .velocity
            .as_ref()
            .map_or(Ok(inflow), |velocity| frame.vector("fluid.sponge.velocity", velocity))?;
        let speed = dot(velocity, velocity).sqrt();
        if self.units.mach(speed) > MACH_LIMIT {
            return Err(self.too_fast(&Finding {
                key: "fluid.sponge.velocity".into(),
                value: speed,
                place: String::new(),
            }));
        }
        let disagrees = |face: usize| match &self.faces[face] {
            Condition::Pressure(pressure) => (!pressure.is_zero()).then_some(pressure),
            Condition::Velocity(parts) => (0..3)
                .find(|&axis| {
                    parts[axis].number().is_none_or(|part| (part - velocity[axis]).abs() > 1e-9 * speed)
                })
                .map(|axis| &parts[axis]),
            _ => None,
        };
        if let Some(value) = layered().find_map(disagrees) {
            let message = format!(
                "has a layer that would work against {}, which is not that of its uniform stream",
                value.key
            );
            return refusal(".faces", message, "leave that face out".into());
        }
        let sponge = Sponge {
            cells: frame.cells,
            faces,
            thickness,
            velocity: velocity.map(|part| part / self.units.velocity()),
        };
        for body in &self.bodies {
            if (0..3).any(|axis| body.extent.span(axis).into_iter().any(|end| sponge.share(axis, end) > 0.0))
            {
                let message = format!(
                    "{} reaches into a layer, which changes the flow around it and its force",
                    body.name
                );
                self.warnings.push(Warning::new("fluid.sponge.thickness", message));
                break;
            }
        }
        let assumed = format!("the sponge layers hold a velocity of {}", self.show_vector(velocity));
        self.assumptions
            .extend(given.velocity.is_none().then(|| Assumption::new("fluid.sponge.velocity", assumed)));
        self.sponge = Some(sponge);
        Ok(())
    }
}
