//! Sets of points in a box that may be periodic: bodies, electrodes and regions of particles.

mod implicit;
mod primitives;

pub use implicit::{Coordinates, Implicit};
pub use primitives::{Ball, Cuboid, Cylinder};

use crate::expression::Column;
use std::fmt::Debug;

/// The most points or segments in one call.
pub const BATCH: usize = 256;

/// The halvings that find a surface on a segment, to a ten-billionth of its length.
const HALVINGS: usize = 33;

/// A set of points. Along a periodic axis of its [`Space`], it repeats.
pub trait Shape: Debug + Send + Sync {
    /// Whether a point is inside.
    fn contains(&self, space: &Space, point: [f64; 3]) -> bool;

    /// A box that holds it, without its periodic images, if one is known.
    fn bounds(&self) -> Option<Cuboid>;

    /// [`contains`](Self::contains) for up to [`BATCH`] points within the space. Returns the first at which the
    /// shape is not defined.
    fn contains_many(&self, space: &Space, points: [Column<'_>; 3], inside: &mut [bool]) -> Option<[f64; 3]> {
        for (index, inside) in inside.iter_mut().enumerate() {
            *inside = self.contains(space, point_at(points, index));
        }
        None
    }

    /// For up to [`BATCH`] segments, each a point outside and the way from it to one inside, the fraction of the way
    /// at which the surface lies. The default is bisection.
    fn intersect(&self, space: &Space, segments: &[[[f64; 3]; 2]], fractions: &mut [f64]) {
        let (mut points, mut inside, mut step) = ([[0.0; BATCH]; 3], [false; BATCH], 0.5);
        fractions.fill(step);
        for _ in 0..HALVINGS {
            for (index, ([from, way], fraction)) in segments.iter().zip(&*fractions).enumerate() {
                let point = space.wrapped([0, 1, 2].map(|a| from[a] + fraction * way[a]));
                (0..3).for_each(|a| points[a][index] = point[a]);
            }
            let columns = points.each_ref().map(|column| Column::Each(&column[..segments.len()]));
            self.contains_many(space, columns, &mut inside[..segments.len()]);
            step /= 2.0;
            for (fraction, inside) in fractions.iter_mut().zip(inside) {
                *fraction += if inside { -step } else { step };
            }
        }
    }
}

/// The box in which shapes lie.
#[derive(Clone, Copy, Debug)]
pub struct Space {
    /// Its middle.
    pub center: [f64; 3],
    /// Its length along each axis.
    pub size: [f64; 3],
    /// Whether each axis wraps.
    pub periodic: [bool; 3],
}

impl Space {
    /// The way from `from` to the nearest periodic image of `to`.
    #[inline]
    pub fn separation(&self, from: [f64; 3], to: [f64; 3]) -> [f64; 3] {
        [0, 1, 2].map(|axis| {
            let (gap, length) = (to[axis] - from[axis], self.size[axis]);
            if self.periodic[axis] && gap.abs() > length / 2.0 {
                gap - length * (gap / length).round()
            } else {
                gap
            }
        })
    }

    /// The image of a point that lies within the box.
    #[inline]
    pub fn wrapped(&self, point: [f64; 3]) -> [f64; 3] {
        let separation = self.separation(self.center, point);
        let is_beyond = |a: usize| (point[a] - self.center[a]).abs() > self.size[a] / 2.0;
        [0, 1, 2].map(|a| if is_beyond(a) { self.center[a] + separation[a] } else { point[a] })
    }
}

/// One of several points.
#[inline]
pub fn point_at(points: [Column<'_>; 3], index: usize) -> [f64; 3] {
    points.map(|column| match column {
        Column::Same(value) => value,
        Column::Each(values) => values[index],
    })
}

/// `a − b`.
#[inline]
pub fn difference(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2]]
}

/// The scalar product.
#[inline]
pub fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// The vector product.
#[inline]
pub fn cross(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    [0, 1, 2].map(|i| a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3])
}
