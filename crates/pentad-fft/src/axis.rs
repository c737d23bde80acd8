//! One axis of a grid, and how it ends.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Where the values of a grid lie.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Centering {
    /// In the middle of cells, so that the faces are half a spacing beyond the outermost values.
    #[default]
    Cell,
    /// On nodes, of which the outermost lie on the faces. A periodic axis has the lower face's alone.
    Node,
}

impl Centering {
    /// The distance of the first value from the lower face, in spacings.
    #[doc(hidden)]
    pub fn offset(self) -> f64 {
        if self == Self::Cell { 0.5 } else { 0.0 }
    }
}

/// What a wall prescribes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wall {
    /// The value (Dirichlet).
    Value,
    /// The derivative along the outward normal (Neumann).
    Gradient,
}

impl Wall {
    /// Its key in a case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Value => "value",
            Self::Gradient => "gradient",
        }
    }

    /// The sign of a point's mirror image in it.
    pub fn parity(self) -> f64 {
        if self == Self::Value { -1.0 } else { 1.0 }
    }
}

/// How an axis ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ends {
    /// It wraps.
    Periodic,
    /// Space goes on, and the input is zero there.
    Open,
    /// At a lower and an upper wall.
    Walls([Wall; 2]),
}

/// One axis of the grid.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axis {
    /// The number of values along it.
    pub points: usize,
    /// The distance between them.
    pub spacing: f64,
    /// How it ends.
    pub ends: Ends,
}

impl Axis {
    /// An axis that a grid of fewer dimensions lacks.
    pub const ABSENT: Self = Self { points: 1, spacing: 1.0, ends: Ends::Periodic };

    /// Whether nothing can vary along it, so that it needs no transform.
    pub fn is_trivial(&self) -> bool {
        self.points == 1 && self.ends == Ends::Periodic
    }

    /// The wall on its lower (0) or upper (1) side.
    pub fn wall(&self, side: usize) -> Option<Wall> {
        match self.ends {
            Ends::Walls(walls) => Some(walls[side]),
            Ends::Periodic | Ends::Open => None,
        }
    }

    /// The spacings between its two faces.
    pub fn intervals(&self, centering: Centering) -> usize {
        self.points - usize::from(centering == Centering::Node && self.ends != Ends::Periodic)
    }

    /// The wall that a point lies on.
    pub fn wall_at(&self, centering: Centering, index: usize) -> Option<Wall> {
        let side = [0, self.points - 1].iter().position(|&end| end == index)?;
        self.wall(side).filter(|_| centering == Centering::Node)
    }

    /// The distance between its two faces.
    pub fn length(&self, centering: Centering) -> f64 {
        self.intervals(centering) as f64 * self.spacing
    }

    /// The point of which any index is an image, and the image's sign: a wall with a value mirrors it with
    /// the opposite one. Beyond an open face it is the outermost point.
    pub fn fold(&self, centering: Centering, index: i64) -> (usize, f64) {
        let (points, gap) = (self.points as i64, i64::from(centering == Centering::Cell));
        match self.ends {
            _ if (0..points).contains(&index) => (index as usize, 1.0),
            Ends::Periodic => (index.rem_euclid(points) as usize, 1.0),
            Ends::Open => (index.clamp(0, points - 1) as usize, 1.0),
            Ends::Walls([lower, upper]) => {
                let period = 2 * self.intervals(centering) as i64;
                let (turns, rest) = (index.div_euclid(period), index.rem_euclid(period));
                let sign = if turns % 2 == 0 { 1.0 } else { lower.parity() * upper.parity() };
                if rest < points {
                    (rest as usize, sign)
                } else {
                    ((period - gap - rest) as usize, sign * upper.parity())
                }
            }
        }
    }

    /// The part of a cell that a point stands for: half of one on a wall.
    pub fn weight(&self, centering: Centering, index: usize) -> f64 {
        self.wall_at(centering, index).map_or(1.0, |_| 0.5)
    }
}
