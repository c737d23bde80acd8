//! How well a grid suits a body in a stream.

use super::Case;
use super::bodies::AreaKind;
use super::faces::has_inlet;
use pentad_core::report::{Fact, significant};
use pentad_core::shape::dot;

/// The mean skin friction of a flat plate: Blasius's if that is larger, and else the turbulent one of White's *Fluid Mechanics*.
fn skin_friction(reynolds: f64) -> f64 {
    (1.328 / reynolds.sqrt()).max(0.031 / reynolds.powf(1.0 / 7.0))
}

impl Case {
    /// The blockage and the resolution at the wall of the first body that stands in an inflow.
    pub fn wind_tunnel_facts(&self) -> Vec<Fact> {
        let body = self.bodies.iter().find(|body| body.solid.center().is_some() && has_inlet(&self.faces));
        let Some((body, speed)) = body.zip(self.reference_velocity) else { return Vec::new() };
        let [nx, ny, nz] = self.frame.cells.map(|side| side as f64);
        let share = body.area / dot(body.drag.map(f64::abs), [ny * nz, nx * nz, nx * ny]);
        let blockage = Fact::new(
            "blockage",
            format!("{}% of the cross-section, by {}", significant(100.0 * share, 3), body.name),
        );

        // The first cell lies half a cell from the wall.
        let per_cell = speed * self.frame.spacing / self.viscosity();
        let length = body.solid.width(body.drag).unwrap_or(0.0).max(body.length);
        let y_plus = 0.5 * per_cell * (skin_friction(per_cell * length) / 2.0).sqrt();
        let finer = self
            .frame
            .lattice
            .project(self.frame.cells)
            .map(|side| significant((side as f64 * y_plus).ceil(), 7));
        let verdict = match y_plus {
            ..=1.0 => "which resolves the boundary layer".into(),
            _ => format!("and 1 would take {} cells", finer.collect::<Vec<_>>().join(" × ")),
        };
        let resolution =
            Fact::new("wall resolution", format!("y+ is about {}, {verdict}", significant(y_plus, 2)));
        (body.area_kind == AreaKind::Frontal).then_some(blockage).into_iter().chain([resolution]).collect()
    }
}
