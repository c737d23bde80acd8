//! Shapes that a user's expression describes.

use super::{BATCH, Cuboid, Shape, Space, point_at};
use crate::expression::{Column, Expression};
use std::fmt::Debug;

/// A solver's way from a point to the variables of its expressions.
pub trait Coordinates: Debug + Send + Sync {
    /// An expression at a point.
    fn evaluate(&self, expression: &Expression, point: [f64; 3]) -> f64;

    /// [`evaluate`](Self::evaluate) at up to [`BATCH`] points, with the same bits.
    fn evaluate_many(&self, expression: &Expression, points: [Column<'_>; 3], values: &mut [f64]);
}

/// The points where a condition holds, or where a formula is negative.
#[derive(Clone, Debug)]
pub struct Implicit<C> {
    /// The condition or the formula.
    pub expression: Expression,
    /// What its variables mean.
    pub coordinates: C,
}

impl<C> Implicit<C> {
    fn holds(&self, value: f64) -> bool {
        if self.expression.is_condition() { value > 0.0 } else { value < 0.0 }
    }
}

impl<C: Coordinates> Shape for Implicit<C> {
    fn contains(&self, space: &Space, point: [f64; 3]) -> bool {
        self.holds(self.coordinates.evaluate(&self.expression, space.wrapped(point)))
    }

    fn bounds(&self) -> Option<Cuboid> {
        None
    }

    fn contains_many(&self, _: &Space, points: [Column<'_>; 3], inside: &mut [bool]) -> Option<[f64; 3]> {
        let values = &mut [0.0; BATCH][..inside.len()];
        self.coordinates.evaluate_many(&self.expression, points, values);
        inside.iter_mut().zip(&*values).for_each(|(inside, &value)| *inside = self.holds(value));
        values.iter().position(|value| value.is_nan()).map(|index| point_at(points, index))
    }
}
