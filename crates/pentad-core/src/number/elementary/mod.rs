//! The elementary functions, written once over [`Real`] so that every back end gives the same bits.
//!
//! They are accurate to about two units in the last place, in `f32` and `f64`, for arguments of any
//! size. Zeros, infinities and NaN behave as in C, except that [`min`] and [`max`] pass a NaN on.
//! The sign and payload of a NaN are the one thing that may differ between back ends.

mod circular;
mod error_function;
mod exponential;
mod wide;

pub use circular::{acos, asin, atan, atan2, cos, sin, sin_cos, tan};
pub use error_function::erf;
pub use exponential::{cbrt, cosh, exp, ln, log2, log10, pow, sinh, tanh};

use super::{Float, Real};

/// The smaller of two numbers, or NaN if either is.
#[inline(always)]
pub fn min<R: Real>(a: R, b: R) -> R {
    R::select(b.less(a) | !b.equal(b), b, a)
}

/// The larger of two numbers, or NaN if either is.
#[inline(always)]
pub fn max<R: Real>(a: R, b: R) -> R {
    R::select(a.less(b) | !b.equal(b), b, a)
}

/// −1 for a negative number, 1 for a positive one, and otherwise the number itself.
#[inline(always)]
pub fn sign<R: Real>(x: R) -> R {
    R::select(x.lit(0.0).less(x.abs()), x.lit(1.0).copysign(x), x)
}

/// The smallest whole number that is not below `x`.
#[inline(always)]
pub fn ceil<R: Real>(x: R) -> R {
    -(-x).floor()
}

/// The nearest whole number, with ties away from zero.
#[inline(always)]
pub fn round<R: Real>(x: R) -> R {
    let below = x.abs().floor();
    R::select((x.abs() - below).less(x.lit(0.5)), below, below + x.lit(1.0)).copysign(x)
}

/// a − b⌊a/b⌋, which has the sign of `b`. The quotient must be below 2²⁴ in `f32` and 2⁵³ in `f64`.
#[inline(always)]
pub fn modulo<R: Real>(a: R, b: R) -> R {
    let rest = (-(a / b).floor()).mul_add(b, a);
    // The quotient may have been rounded up to a whole number.
    R::select((rest * sign(b)).less(a.lit(0.0)), rest + b, rest)
}

/// xⁿ by repeated squaring, with an error of up to |n| roundings.
#[inline(always)]
pub fn powi<R: Real>(x: R, n: i32) -> R {
    let Some(leading) = n.unsigned_abs().checked_ilog2() else {
        return x.lit(1.0);
    };
    let mut power = x;
    for bit in (0..leading).rev() {
        power = power * power;
        if (n.unsigned_abs() >> bit) & 1 == 1 {
            power = power * x;
        }
    }
    if n < 0 { x.lit(1.0) / power } else { power }
}

/// √(a² + b²), without overflow or underflow on the way.
#[inline(always)]
pub fn hypot<R: Real>(a: R, b: R) -> R {
    let (a, b, infinity) = (a.abs(), b.abs(), a.lit(f64::INFINITY));
    let (large, small) = (max(a, b), min(a, b));
    let shift = limit(large.exponent(), f64::from(R::Scalar::MAX_EXPONENT - 1));
    let (large, small) = (large * (-shift).power_of_two(), small * (-shift).power_of_two());
    let length = large.mul_add(large, small * small).sqrt() * shift.power_of_two();
    R::select(a.equal(infinity) | b.equal(infinity), infinity, length)
}

/// `x` brought within ±`bound`. NaN stays NaN.
#[inline(always)]
fn limit<R: Real>(x: R, bound: f64) -> R {
    R::select(x.lit(bound).less(x.abs()), x.lit(bound).copysign(x), x)
}

/// The one of two choices that suits the precision of `R`.
#[inline(always)]
fn by_precision<R: Real, T>(single: T, double: T) -> T {
    if R::Scalar::FRACTION_BITS < 32 { single } else { double }
}

/// Σ cₙ xⁿ by Horner's rule.
#[inline(always)]
fn polynomial<R: Real>(x: R, coefficients: &[f64]) -> R {
    let last = coefficients.len() - 1;
    let mut sum = x.lit(coefficients[last]);
    for n in (0..last).rev() {
        sum = sum.mul_add(x, x.lit(coefficients[n]));
    }
    sum
}

/// A constant array of `f64` whose entry `n` is given by a formula.
macro_rules! series {
    ($n:ident < $terms:literal => $term:expr) => {{
        let mut terms = [0.0; $terms];
        let mut $n = 0;
        while $n < $terms {
            terms[$n] = $term;
            $n += 1;
        }
        terms
    }};
}

use series;

/// n!, which is exact up to 22!.
const fn factorial(n: usize) -> f64 {
    if n == 0 { 1.0 } else { n as f64 * factorial(n - 1) }
}

/// (−1)ⁿ.
const fn alternating(n: usize) -> f64 {
    if n.is_multiple_of(2) { 1.0 } else { -1.0 }
}
