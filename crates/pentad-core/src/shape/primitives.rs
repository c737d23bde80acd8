//! Shapes with a closed form.

use super::{Shape, Space, cross, dot};

/// A ball, or in a plane through its centre a disc.
#[derive(Clone, Copy, Debug)]
pub struct Ball {
    /// Its centre.
    pub center: [f64; 3],
    /// Its radius.
    pub radius: f64,
}

impl Shape for Ball {
    fn contains(&self, space: &Space, point: [f64; 3]) -> bool {
        let offset = space.separation(self.center, point);
        dot(offset, offset) < self.radius * self.radius
    }

    fn bounds(&self) -> Option<Cuboid> {
        Some(Cuboid { center: self.center, half: [self.radius; 3] })
    }
}

/// A box with its sides along the axes.
#[derive(Clone, Copy, Debug)]
pub struct Cuboid {
    /// Its centre.
    pub center: [f64; 3],
    /// Half its length along each axis, which may be infinite.
    pub half: [f64; 3],
}

impl Cuboid {
    /// Its lowest and its highest coordinate along an axis.
    pub fn span(&self, axis: usize) -> [f64; 2] {
        [self.center[axis] - self.half[axis], self.center[axis] + self.half[axis]]
    }
}

impl Shape for Cuboid {
    fn contains(&self, space: &Space, point: [f64; 3]) -> bool {
        space.separation(self.center, point).iter().zip(self.half).all(|(offset, half)| offset.abs() < half)
    }

    fn bounds(&self) -> Option<Cuboid> {
        Some(*self)
    }
}

/// A round cylinder with flat ends.
#[derive(Clone, Copy, Debug)]
pub struct Cylinder {
    /// The middle of its axis.
    pub center: [f64; 3],
    /// The direction of its axis, of length 1.
    pub axis: [f64; 3],
    /// Its radius.
    pub radius: f64,
    /// Half its length, which may be infinite.
    pub half: f64,
    /// The periodic axes along which the two images beside a point's nearest are tried too. A cylinder needs them
    /// where it crosses a face at a slant.
    pub images: [bool; 3],
}

impl Shape for Cylinder {
    fn contains(&self, space: &Space, point: [f64; 3]) -> bool {
        let near = space.separation(self.center, point);
        let holds = |shift: [f64; 3]| {
            let offset = [0, 1, 2].map(|a| near[a] + shift[a] * space.size[a]);
            let across = cross(offset, self.axis);
            dot(offset, self.axis).abs() < self.half && dot(across, across) < self.radius * self.radius
        };
        let shifts = |a: usize| [0.0, -1.0, 1.0].into_iter().take(if self.images[a] { 3 } else { 1 });
        shifts(2).any(|z| shifts(1).any(|y| shifts(0).any(|x| holds([x, y, z]))))
    }

    fn bounds(&self) -> Option<Cuboid> {
        let Self { center, radius, half, .. } = *self;
        let reach =
            |c: f64| if c == 0.0 { radius } else { half * c.abs() + radius * (1.0 - c * c).max(0.0).sqrt() };
        Some(Cuboid { center, half: self.axis.map(reach) })
    }
}
