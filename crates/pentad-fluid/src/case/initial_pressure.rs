//! Whether the start needs a pressure that the case does not give.

use super::Case;
use super::bodies::Body;
use super::faces::{Condition, has_inlet};
use super::quantity::Quantity;
use super::resistance::is_solid;
use super::survey::points;
use super::units::lattice_viscosity;
use crate::lattice::SOUND;
use pentad_core::shape::dot;

/// The points at which the domain, and each face, are looked at.
const POINTS: [usize; 2] = [1 << 12, 1 << 8];

/// The share of the typical speed at which the start may pass through a face or a body.
const LEAK: f64 = 0.1;

/// The Reynolds number of one cell above which a checkerboard at a body fades more slowly than the flow settles.
const LASTING: f64 = 1.0;

/// The golden ratio less 1. Multiples of it move the points off any period of the flow.
const GOLDEN: f64 = 0.618_033_988_749_895;

impl Case {
    /// The initial velocity at a point, in cells a step.
    fn start_at(&self, point: [f64; 3]) -> [f64; 3] {
        self.initial_velocity.each_ref().map(|part| part.at(point, 0.0) / self.units.velocity())
    }

    /// Its derivative along each axis at the centre of a cell.
    fn start_gradient(&self, cell: [f64; 3]) -> [[f64; 3]; 3] {
        [0, 1, 2].map(|axis| {
            let [mut low, mut high] = [cell; 2];
            low[axis] = (cell[axis] - 1.0).max(0.0);
            high[axis] = (cell[axis] + 1.0).min(self.frame.cells[axis] as f64 - 1.0);
            let (before, after) = (self.start_at(low), self.start_at(high));
            [0, 1, 2].map(|part| (after[part] - before[part]) / (high[axis] - low[axis]).max(1.0))
        })
    }

    /// The highest speed at which it passes a closed face, beyond what that face prescribes.
    fn start_through(&self, face: usize) -> f64 {
        let (axis, last) = (face / 2, self.frame.cells[face / 2] as f64 - 1.0);
        let excess = |point: [f64; 3]| {
            let [near, far] = [0.5, 1.5].map(|depth| {
                let mut inner = point;
                inner[axis] = (point[axis] + depth * [1.0, -1.0][face % 2]).clamp(0.0, last);
                self.start_at(inner)[axis]
            });
            let given = self.faces[face].values().get(axis).map_or(0.0, |value| value.at(point, 0.0));
            (1.5 * near - 0.5 * far - given / self.units.velocity()).abs()
        };
        points(&self.frame, Some(face), |_| true, POINTS[1]).into_iter().map(excess).fold(0.0, f64::max)
    }

    /// Whether a face's pressure or the force pushes the fluid from the start in a way that a uniform pressure does
    /// not carry. Sound leaves by itself if there is an outflow, or an inlet and an open face.
    fn starts_pushed(&self) -> bool {
        let acts = |face: Option<usize>, value: &Quantity| {
            let points = points(&self.frame, face, |axis| value.varies_along(axis), POINTS[1]);
            points.into_iter().any(|point| value.at(point, 0.0) != 0.0)
        };
        let presses = |(face, condition): (usize, &Condition)| matches!(condition, Condition::Pressure(pressure) if acts(Some(face), pressure));
        let is_resisted = |(axis, part): (usize, &Quantity)| {
            (!self.bodies.is_empty() || !self.frame.periodic[axis] || part.varies_along(axis))
                && acts(None, part)
        };
        let is_lifted = self.heat.as_ref().is_some_and(|heat| heat.is_buoyant() && !heat.initial.is_zero());
        !has_inlet(&self.faces)
            && !self.faces.iter().any(|face| matches!(face, Condition::Outflow))
            && (is_lifted
                || self.faces.iter().enumerate().any(presses)
                || self.settings.hydrostatic != Some(false) && self.force.iter().enumerate().any(is_resisted))
    }

    /// Whether a body's wall begins with another velocity than the fluid, and so would leave a checkerboard.
    pub fn starts_with_jolt(&self) -> bool {
        self.motions().any(|(_, motion)| motion.speed(0.0) > 0.0) || self.starts_through_body()
    }

    /// Whether the start streams through a body, so fast that the checkerboard of its sudden stop would outlive the transient.
    fn starts_through_body(&self) -> bool {
        let is_struck = |body: &Body| {
            let middle = body.solid.wrapped(body.extent.center);
            let velocity = self.start_at(middle);
            (body.solid.center().is_some() || body.solid.contains(middle))
                && dot(velocity, velocity).sqrt() > LASTING * lattice_viscosity(self.rates[0])
        };
        self.noise.is_none() && self.bodies.iter().any(is_struck)
    }

    /// Whether a start at a uniform pressure would set off sound that rings on: if the fluid is
    /// [pushed](Self::starts_pushed), or has eddies in a closed domain.
    ///
    /// The eddies' pressure has the source ∂ᵢuⱼ ∂ⱼuᵢ. A start whose divergence makes more sound than that, or that
    /// passes through a wall, is no incompressible flow and has no such pressure.
    pub(super) fn starts_unbalanced(&self) -> bool {
        let (initial, is_pushed) = (&self.settings.initial, self.starts_pushed());
        if initial.density.is_some() || initial.pressure.is_some() || self.is_textbook() {
            return false;
        }
        if self.initial_velocity.iter().all(Quantity::is_zero) {
            return is_pushed;
        }
        if !is_pushed && self.faces.iter().any(Condition::is_open) {
            return false;
        }
        let solids: Vec<_> = self.bodies.iter().map(|body| &body.solid).collect();
        let (points, mut sums, mut in_bodies) =
            (points(&self.frame, None, |_| true, POINTS[0]), [0.0; 4], 0.0);
        for (number, point) in points.iter().enumerate() {
            let cell = [0, 1, 2].map(|axis| {
                let side = self.frame.cells[axis] as f64;
                (point[axis] + side * GOLDEN.powi(1 + axis as i32) * number as f64).floor().rem_euclid(side)
            });
            let (velocity, gradient) = (self.start_at(cell), self.start_gradient(cell));
            if is_solid(&solids, cell) {
                in_bodies = dot(velocity, velocity).sqrt().max(in_bodies);
                continue;
            }
            let source: f64 = (0..3).map(|i| dot(gradient[i], gradient.map(|row| row[i]))).sum();
            let divergence: f64 = (0..3).map(|i| gradient[i][i]).sum();
            let shear: f64 = gradient.iter().map(|&row| dot(row, row)).sum();
            let squares = [source * source, divergence * divergence, shear, dot(velocity, velocity)];
            sums.iter_mut().zip(squares).for_each(|(sum, square)| *sum += square);
        }
        let [source, divergence, shear, speed] = sums.map(|sum| (sum / points.len() as f64).sqrt());
        let closed = (0..6).filter(|&face| !self.frame.periodic[face / 2] && !self.faces[face].is_open());
        let leak = closed.map(|face| self.start_through(face)).fold(in_bodies, f64::max);
        (source * speed / SOUND > divergence * shear || is_pushed && divergence == 0.0) && leak < LEAK * speed
    }
}
