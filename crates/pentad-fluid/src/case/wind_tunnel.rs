//! How well a grid suits a body in a stream.

use super::Case;
use super::bodies::{AreaKind, Body};
use super::faces::has_inlet;
use pentad_core::Warning;
use pentad_core::report::{Fact, significant};
use pentad_core::shape::dot;

/// The y+ at which the first cell leaves the viscous sublayer.
const SUBLAYER: f64 = 5.0;

/// The mean skin friction of a flat plate: Blasius's if that is larger, and else the turbulent one of White's *Fluid Mechanics*.
fn skin_friction(reynolds: f64) -> f64 {
    (1.328 / reynolds.sqrt()).max(0.031 / reynolds.powf(1.0 / 7.0))
}

impl Case {
    /// The first body that stands in an inflow, and an estimate of y+ half a cell from its wall.
    fn body_in_stream(&self) -> Option<(&Body, f64)> {
        let body = self.bodies.iter().find(|body| body.solid.center().is_some() && has_inlet(&self.faces))?;
        let per_cell = self.reference_velocity? * self.frame.spacing / self.viscosity();
        let length = body.solid.width(body.drag).unwrap_or(0.0).max(body.length);
        Some((body, 0.5 * per_cell * (skin_friction(per_cell * length) / 2.0).sqrt()))
    }

    /// The grid on which that would be 1.
    fn resolving_grid(&self, y_plus: f64) -> String {
        let sides = self
            .frame
            .lattice
            .project(self.frame.cells)
            .map(|side| significant((side as f64 * y_plus).ceil(), 7));
        sides.collect::<Vec<_>>().join(" × ")
    }

    /// The blockage, and the resolution at the wall.
    pub fn wind_tunnel_facts(&self) -> Vec<Fact> {
        let Some((body, y_plus)) = self.body_in_stream() else { return Vec::new() };
        let [nx, ny, nz] = self.frame.cells.map(|side| side as f64);
        let share = body.area / dot(body.drag.map(f64::abs), [ny * nz, nx * nz, nx * ny]);
        let blockage = Fact::new(
            "blockage",
            format!("{}% of the cross-section, by {}", significant(100.0 * share, 3), body.name),
        );
        let verdict = match y_plus {
            ..=1.0 => "which resolves the boundary layer".into(),
            _ => format!("and 1 would take {} cells", self.resolving_grid(y_plus)),
        };
        let resolution =
            Fact::new("wall resolution", format!("y+ is about {}, {verdict}", significant(y_plus, 2)));
        (body.area_kind == AreaKind::Frontal).then_some(blockage).into_iter().chain([resolution]).collect()
    }

    /// A warning if the first cell lies beyond the viscous sublayer.
    pub(super) fn unresolved_wall(&self) -> Option<Warning> {
        let (body, y_plus) = self.body_in_stream().filter(|&(_, y_plus)| y_plus > SUBLAYER)?;
        let message = format!(
            "the grid does not resolve the boundary layer of {} (y+ is about {}), so its forces are right only if the flow \
             separates at sharp edges; {} cells would resolve it",
            body.name,
            significant(y_plus, 2),
            self.resolving_grid(y_plus)
        );
        Some(Warning::new("fluid.cells", message))
    }
}
