//! Complex numbers on the host, for making tables.

use pentad_core::number::Float;
use std::f64::consts::PI;

/// A complex number.
pub type Complex = [f64; 2];

/// The product of two complex numbers.
pub fn times([a, b]: Complex, [c, d]: Complex) -> Complex {
    [a * c - b * d, a * d + b * c]
}

/// The complex conjugate.
pub fn conjugate([re, im]: Complex) -> Complex {
    [re, -im]
}

/// exp(−2πi · numerator / denominator), with the angle reduced exactly.
pub fn root(numerator: i128, denominator: usize) -> Complex {
    let (denominator, quarters) = (denominator as i128, 4 * numerator.rem_euclid(denominator as i128));
    let quadrant = (quarters + denominator / 2) / denominator;
    let (sin, cos) = (PI / 2.0 * (quarters - quadrant * denominator) as f64 / denominator as f64).sin_cos();
    [[cos, -sin], [-sin, -cos], [-cos, sin], [sin, cos]][quadrant as usize % 4]
}

/// Complex numbers in the precision of the work.
pub fn narrowed<T: Float>(values: impl IntoIterator<Item = Complex>) -> Vec<[T; 2]> {
    values.into_iter().map(|value| value.map(T::from_f64)).collect()
}
