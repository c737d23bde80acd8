//! What the fluid asks of a shape besides its points.

use super::frame::Frame;
use super::mask::Mask;
use super::shapes::OVERLAP;
use crate::mesh::Mesh;
use pentad_core::shape::{Ball, Cuboid, Cylinder, Implicit, Shape, Space, dot};
use std::f64::consts::PI;

/// The points of a link that are tried for the inside of a thin wall.
const TRIALS: usize = 256;

/// The shape of a body, in positions on the grid. The defaults serve any smooth shape, by sampling it.
pub trait BodyShape: Shape {
    /// Whether its walls lie between the cells and need interpolation.
    fn is_smooth(&self) -> bool {
        true
    }

    /// Itself, if it is a box, which may have to be centred on its cells.
    fn as_box(&self) -> Option<Cuboid> {
        None
    }

    /// Itself, if it is a mask.
    fn as_mask(&self) -> Option<&Mask> {
        None
    }

    /// Itself, if it is a mesh.
    fn as_mesh(&self) -> Option<&Mesh> {
        None
    }

    /// A share of the `way` from a position outside at which it has just been entered, if it is.
    fn first_inside(&self, space: &Space, from: [f64; 3], way: [f64; 3]) -> Option<f64> {
        let to_centre = space.separation(from, self.bounds().map_or([0.0; 3], |bounds| bounds.center));
        let level = (0..3).map(|a| to_centre[a] / way[a]).filter(|share| (0.0..1.0).contains(share));
        let is_inside = |share: &f64| self.contains(space, [0, 1, 2].map(|a| from[a] + share * way[a]));
        evenly_spaced(TRIALS).chain(level).find(is_inside)
    }

    /// Its shadow's area along a direction of length 1, where a formula gives it. In 2D that is a width.
    fn shadow(&self, _frame: &Frame, _along: [f64; 3]) -> Option<f64> {
        None
    }

    /// Its width along a direction of length 1, where a formula gives it. A cylinder's is its diameter.
    fn width(&self, _frame: &Frame, _along: [f64; 3]) -> Option<f64> {
        None
    }

    /// The shares of the way between two cells along an axis at which it may lie though it holds neither: so
    /// many evenly spaced ones, and that of its centre if it is flat.
    fn between_cells(&self, _axis: usize, count: usize) -> Vec<f64> {
        evenly_spaced(count).collect()
    }
}

/// The middles of so many equal parts of the way from 0 to 1.
fn evenly_spaced(count: usize) -> impl Iterator<Item = f64> {
    (0..count).map(move |point| (point as f64 + 0.5) / count as f64)
}

/// Whether a closed face takes off a part of a shape's round side.
fn is_cut(frame: &Frame, bounds: Cuboid, is_round: impl Fn(usize) -> bool) -> bool {
    frame.lattice.axes().iter().any(|&a| {
        let [low, high] = bounds.span(a).map(|end| end + 0.5);
        is_round(a) && !frame.periodic[a] && (low < -OVERLAP || high > frame.cells[a] as f64 + OVERLAP)
    })
}

/// The length inside the domain of a line that reaches `half` both ways from `center`. It passes the faces of the
/// axes with `images`.
fn length_inside(frame: &Frame, center: [f64; 3], along: [f64; 3], half: f64, images: [bool; 3]) -> f64 {
    let (mut from, mut to) = (-half, half);
    for axis in (0..3).filter(|&axis| along[axis] != 0.0 && !images[axis]) {
        let side = frame.cells[axis] as f64;
        let start = if frame.periodic[axis] { -side / 2.0 } else { -0.5 - center[axis] };
        let [a, b] = [start, start + side].map(|end| end / along[axis]);
        (from, to) = (from.max(a.min(b)), to.min(a.max(b)));
    }
    (to - from).max(0.0)
}

/// The length inside the domain of each of a box's sides.
fn sides_inside(frame: &Frame, Cuboid { center, half }: Cuboid) -> [f64; 3] {
    let directions = [0, 1, 2].map(|axis| [0, 1, 2].map(|a| f64::from(a == axis)));
    directions.map(|along| length_inside(frame, center, along, dot(half, along), [false; 3]))
}

impl BodyShape for Ball {
    fn shadow(&self, frame: &Frame, along: [f64; 3]) -> Option<f64> {
        let width = self.width(frame, along)?;
        Some(if frame.lattice.dimensions() == 2 { width } else { PI * self.radius * self.radius })
    }

    fn width(&self, frame: &Frame, _: [f64; 3]) -> Option<f64> {
        (!is_cut(frame, self.bounds()?, |_| true)).then_some(2.0 * self.radius)
    }
}

impl BodyShape for Cuboid {
    fn as_box(&self) -> Option<Cuboid> {
        Some(*self)
    }

    fn shadow(&self, frame: &Frame, along: [f64; 3]) -> Option<f64> {
        let sides = sides_inside(frame, *self);
        Some((0..3).map(|a| along[a].abs() * sides[(a + 1) % 3] * sides[(a + 2) % 3]).sum())
    }

    fn width(&self, frame: &Frame, along: [f64; 3]) -> Option<f64> {
        Some(dot(along.map(f64::abs), sides_inside(frame, *self)))
    }

    fn between_cells(&self, axis: usize, _: usize) -> Vec<f64> {
        Vec::from_iter((self.half[axis] <= 0.5).then_some(self.center[axis].rem_euclid(1.0)))
    }
}

impl BodyShape for Cylinder {
    fn shadow(&self, frame: &Frame, along: [f64; 3]) -> Option<f64> {
        let Self { center, axis, radius, half, images } = *self;
        let (length, cosine) =
            (length_inside(frame, center, axis, half, images), dot(axis, along).abs().min(1.0));
        Some(
            self.width(frame, along)? * length * (1.0 - cosine * cosine).sqrt()
                + PI * radius * radius * cosine,
        )
    }

    fn width(&self, frame: &Frame, _: [f64; 3]) -> Option<f64> {
        (!is_cut(frame, self.bounds()?, |a| self.axis[a] == 0.0)).then_some(2.0 * self.radius)
    }

    fn between_cells(&self, axis: usize, count: usize) -> Vec<f64> {
        evenly_spaced(count).chain((self.half <= 0.5).then_some(self.center[axis].rem_euclid(1.0))).collect()
    }
}

impl BodyShape for Implicit<Frame> {}

impl BodyShape for Mesh {
    fn as_mesh(&self) -> Option<&Mesh> {
        Some(self)
    }

    fn first_inside(&self, _: &Space, from: [f64; 3], way: [f64; 3]) -> Option<f64> {
        self.first_wall(from, way).map(|share| share + 1e-9)
    }

    fn shadow(&self, _: &Frame, along: [f64; 3]) -> Option<f64> {
        Some(self.shadow(along))
    }

    fn width(&self, _: &Frame, along: [f64; 3]) -> Option<f64> {
        Some(self.width(along))
    }

    fn between_cells(&self, _: usize, _: usize) -> Vec<f64> {
        vec![0.5]
    }
}
