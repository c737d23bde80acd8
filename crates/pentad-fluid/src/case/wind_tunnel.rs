//! How well a grid suits a body in a stream.

use super::Case;
use super::bodies::AreaKind;
use super::faces::has_inlet;
use pentad_core::report::{Fact, significant};
use pentad_core::shape::dot;

impl Case {
    /// The blockage by the first body that stands in an inflow, and the resolution at its wall.
    pub fn wind_tunnel_facts(&self) -> Vec<Fact> {
        let body = self.bodies.iter().find(|body| body.solid.center().is_some());
        let Some(body) = body.filter(|_| has_inlet(&self.faces) && self.top_speed > 0.0) else {
            return Vec::new();
        };
        let [nx, ny, nz] = self.frame.cells.map(|side| side as f64);
        let share = body.area / dot(body.drag.map(f64::abs), [ny * nz, nx * nz, nx * ny]);
        let blockage = Fact::new(
            "blockage",
            format!("{}% of the cross-section, by {}", significant(100.0 * share, 3), body.name),
        );
        let layer = self.boundary_layer(body, self.top_speed);
        let verdict = match layer.refinement() {
            None => "which resolves it".into(),
            Some(_) if body.has_fixed_separation(self.frame.lattice.dimensions()) => {
                "but the flow separates at sharp edges".into()
            }
            Some(factor) => format!("so resolving it would take {} cells", self.refined_grid(factor)),
        };
        let [thickness, y_plus] = [layer.thickness(), layer.y_plus()].map(|value| significant(value, 2));
        let resolution = Fact::new(
            "wall resolution",
            format!("the boundary layer is {thickness} cells thick and y+ is about {y_plus}, {verdict}"),
        );
        (body.area_kind == AreaKind::Frontal).then_some(blockage).into_iter().chain([resolution]).collect()
    }
}
