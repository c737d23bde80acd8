//! Whether the grid resolves the boundary layer of a body. If it does not, the forces on the body are wrong.

use super::Case;
use super::bodies::Body;
use pentad_core::Warning;
use pentad_core::report::significant;
use pentad_core::shape::{cross, dot};

/// The fewest cells in the laminar thickness √(νL/U). The manual has the errors of the drag on both sides of it.
const THICKNESS: f64 = 1.5;

/// The y+ at which the first cell leaves the viscous sublayer.
const SUBLAYER: f64 = 5.0;

/// The Reynolds number of one cell up to which a body is as well resolved as in a creeping flow, however short it is.
const CREEPING: f64 = 2.0;

/// The longest body, over its least width, that the flow does not close up on behind sharp edges.
const BLUFF: f64 = 3.0;

/// The rays along each side of a body's shadow.
const RAYS: usize = 24;

/// A front is flat if this share of the rays that meet it do so within this share of its width of each other.
const FLAT: [f64; 2] = [0.9, 0.02];

/// The mean skin friction of a flat plate: Blasius's if that is larger, and else the turbulent one of White's *Fluid Mechanics*.
fn skin_friction(reynolds: f64) -> f64 {
    (1.328 / reynolds.sqrt()).max(0.031 / reynolds.powf(1.0 / 7.0))
}

/// The boundary layer of a body, as that of a flat plate of its length.
#[derive(Clone, Copy, Debug)]
pub struct BoundaryLayer {
    /// The Reynolds number of one cell.
    per_cell: f64,
    /// The body's length along the drag, in cells.
    length: f64,
}

impl BoundaryLayer {
    /// √(νL/U), in cells.
    pub fn thickness(&self) -> f64 {
        (self.length / self.per_cell).sqrt()
    }

    /// The distance of half a cell from the wall, in wall units.
    pub fn y_plus(&self) -> f64 {
        0.5 * self.per_cell * (skin_friction(self.per_cell * self.length) / 2.0).sqrt()
    }

    /// The factor by which each side of the grid must grow to resolve it, unless it is resolved.
    pub fn refinement(&self) -> Option<f64> {
        let factor =
            (THICKNESS / self.thickness()).min(self.per_cell / CREEPING).max(self.y_plus() / SUBLAYER);
        (factor > 1.0 + 1e-9).then_some(factor)
    }
}

impl Body {
    /// The width of its extent along a direction of length 1.
    fn span(&self, along: [f64; 3]) -> f64 {
        2.0 * dot(along.map(f64::abs), self.extent.half)
    }

    /// Whether the flow leaves it at sharp edges, wherever the boundary layer would have: if it is short, and a box or flat in front.
    pub fn has_fixed_separation(&self, dimensions: usize) -> bool {
        let sideways = [0, 1, 2].map(|a| self.lift[a] - dot(self.lift, self.drag) * self.drag[a]);
        let sideways = sideways.map(|part| part / dot(sideways, sideways).sqrt());
        let (across, length) = ([sideways, cross(self.drag, sideways)], self.span(self.drag));
        let width =
            across[..dimensions - 1].iter().map(|&along| self.span(along)).fold(f64::INFINITY, f64::min);
        if !width.is_finite() || length > BLUFF * width {
            return false;
        }
        let way = self.drag.map(|part| part * (length + 2.0));
        let depth = |ray: usize| {
            let offsets = [ray % RAYS, ray / RAYS].map(|index| (index as f64 + 0.5) / RAYS as f64 - 0.5);
            let from = across
                .iter()
                .zip(offsets)
                .take(dimensions - 1)
                .fold([0, 1, 2].map(|a| self.extent.center[a] - way[a] / 2.0), |from, (&along, offset)| {
                    [0, 1, 2].map(|a| from[a] + offset * self.span(along) * along[a])
                });
            // A body that goes on beyond the domain, such as a duct, has no front.
            let share =
                if self.solid.contains(from) { f64::NAN } else { self.solid.first_inside(from, way)? };
            Some(share * (length + 2.0))
        };
        let is_flat = || {
            let mut depths = Vec::from_iter((0..RAYS.pow(dimensions as u32 - 1)).filter_map(depth));
            depths.sort_by(f64::total_cmp);
            let count = (FLAT[0] * depths.len() as f64).ceil() as usize;
            count > 0
                && !depths.iter().any(|depth| depth.is_nan())
                && depths[count - 1] - depths[0] <= FLAT[1] * width
        };
        self.solid.is_box() || is_flat()
    }
}

impl Case {
    /// The boundary layer of a body in a flow of this speed.
    pub fn boundary_layer(&self, body: &Body, speed: f64) -> BoundaryLayer {
        BoundaryLayer {
            per_cell: speed * self.frame.spacing / self.viscosity(),
            length: body.solid.width(body.drag).unwrap_or_else(|| body.span(body.drag)).max(1.0),
        }
    }

    /// The cells of a grid that is finer by a factor, in words.
    pub(super) fn refined_grid(&self, factor: f64) -> String {
        let sides = self.frame.lattice.project(self.frame.cells);
        Vec::from_iter(sides.map(|side| significant((side as f64 * factor * (1.0 - 1e-12)).ceil(), 9)))
            .join(" × ")
    }

    /// Whether each body has no forces in a flow of this speed, and the reason if any has none.
    pub fn unresolved_bodies(&self, speed: f64) -> (Vec<bool>, Option<Warning>) {
        let refinement = |body: &Body| {
            let factor = self.boundary_layer(body, speed).refinement();
            factor.filter(|_| !body.has_fixed_separation(self.frame.lattice.dimensions()))
        };
        let factors = Vec::from_iter(self.bodies.iter().map(refinement));
        let unresolved =
            || self.bodies.iter().zip(&factors).filter_map(|(body, factor)| Some((body, (*factor)?)));
        let warning = unresolved().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(body, factor)| {
            let layer = self.boundary_layer(body, speed);
            let others = match unresolved().count() - 1 {
                0 => String::new(),
                count => format!(" and {count} more"),
            };
            let message = format!(
                "no forces or coefficients for {}{others}, since the grid does not resolve the boundary layer: it is {} cells thick \
                 and y+ is about {}, where it takes {THICKNESS} cells and a y+ of at most {SUBLAYER}; {} cells would resolve it",
                body.name,
                significant(layer.thickness(), 2),
                significant(layer.y_plus(), 2),
                self.refined_grid(factor)
            );
            Warning::new("fluid.cells", message)
        });
        (factors.iter().map(Option::is_some).collect(), warning)
    }
}
