//! The error function.

use super::{alternating, by_precision, exp, factorial, limit, polynomial, series};
use crate::number::Real;
use std::f64::consts::FRAC_2_SQRT_PI;

/// erf(x)/x − 1 in powers of x².
const NEAR: [f64; 19] = series!(n < 19 => match n {
    0 => FRAC_2_SQRT_PI - 1.0 + 1.533545961316588e-17,
    _ => FRAC_2_SQRT_PI * alternating(n) / (factorial(n) * (2 * n + 1) as f64),
});

/// exp(x²) erfc(x) in powers of (x − 3)/(x + 3): the Chebyshev interpolant for 1 ≤ x ≤ 4, good to 1e-8.
const FAR_SINGLE: [f64; 7] = [
    0.17900114450585103,
    -0.32623367423291655,
    0.24560599224302346,
    -0.15009834297159,
    0.07160350390773605,
    -0.02507963778089453,
    0.002742749070858971,
];

/// The same for 1 ≤ x ≤ 6, good to 1e-17.
const FAR_DOUBLE: [f64; 15] = [
    0.17900115118138996,
    -0.32623356004303716,
    0.24560380171233195,
    -0.15011593650078744,
    0.07166583719774874,
    -0.024392499318273194,
    0.004269136347508256,
    0.0007077464443901538,
    -0.0005970623517093284,
    4.525472635483354e-05,
    6.406182073530546e-05,
    -1.284889451252353e-05,
    -8.008021319412685e-06,
    2.023603179641757e-06,
    1.2801900862962662e-06,
];

/// erf x = 2/√π ∫₀ˣ exp(−t²) dt.
#[inline(always)]
pub fn erf<R: Real>(x: R) -> R {
    // At this bound the result has rounded to 1.
    let size = limit(x.abs(), by_precision::<R, _>(4.0, 6.0));
    let (square, one, three) = (size * size, x.lit(1.0), x.lit(3.0));
    let near = size.mul_add(polynomial(square, &NEAR[..by_precision::<R, _>(11, 19)]), size);
    let scaled =
        polynomial((size - three) / (size + three), by_precision::<R, &[f64]>(&FAR_SINGLE, &FAR_DOUBLE));
    let far = (-exp(-square)).mul_add(scaled, one);
    R::select(size.less(one), near, far).copysign(x)
}
