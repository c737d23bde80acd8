//! What the results ask of a potential and its source, on whichever device they lie.

use crate::case::charges::Footprint;
use pentad_core::Result;
use std::array::from_fn;

/// The sums of ρφ and of the squares of the residual, its right-hand side and φ. Then the largest φ and −φ.
pub type Totals = [f64; 6];

/// The totals of no points.
pub const NO_TOTALS: Totals = [0.0, 0.0, 0.0, 0.0, f64::NEG_INFINITY, f64::NEG_INFINITY];

/// Combines two of the [`Totals`] that have this index.
#[inline]
pub fn combine(index: usize, a: f64, b: f64) -> f64 {
    if index < 4 { a + b } else { a.max(b) }
}

/// The totals of two sets of points together.
#[inline]
pub fn merge(a: Totals, b: Totals) -> Totals {
    from_fn(|index| combine(index, a[index], b[index]))
}

/// By axis and side, a wall's charge, and half the integral of its density times its potential.
pub type WallTotals = [[[f64; 2]; 2]; 3];

/// The sum of parts of one wall's totals, in their order.
pub fn sum_on_wall(parts: impl IntoIterator<Item = [f64; 2]>) -> [f64; 2] {
    parts.into_iter().fold([0.0; 2], |sum, part| [sum[0] + part[0], sum[1] + part[1]])
}

/// A quantity that has a value at a point.
#[derive(Clone, Copy, Debug)]
pub enum Observable {
    Potential,
    Source,
    /// The magnitude of the field by differences.
    FieldStrength,
    /// The seven-point residual, or NaN where there is none.
    Residual,
}

/// A rank's slab of a potential and its source.
pub trait Solution {
    /// The totals of the slab, in a fixed order.
    fn totals(&self) -> Result<Totals>;

    /// Those of the walls that the slab touches, in a fixed order. Any other face's are zero.
    fn wall_totals(&self) -> Result<WallTotals>;

    /// An observable at the points with these indices in the slab's array.
    fn sample(&self, observable: Observable, indices: &[usize]) -> Result<Vec<f64>>;

    /// The weighted sum of the potential over each footprint.
    fn interpolate(&self, footprints: &[Footprint]) -> Result<Vec<f64>>;
}
