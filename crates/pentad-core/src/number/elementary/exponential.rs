//! Exponentials, logarithms, powers and the hyperbolic functions.

use super::wide::Wide;
use super::{by_precision, factorial, limit, polynomial, series};
use crate::number::{Float, Real};
use std::f64::consts;

const LN_2: [f64; 2] = [consts::LN_2, 2.3190468138462996e-17];
const LOG2_E: [f64; 2] = [consts::LOG2_E, 2.0355273740931033e-17];
const LOG10_E: [f64; 2] = [consts::LOG10_E, 1.098319650216765e-17];
const TWO_THIRDS: [f64; 2] = [2.0 / 3.0, 3.700743415417188e-17];
const THIRD: [f64; 2] = [TWO_THIRDS[0] / 2.0, TWO_THIRDS[1] / 2.0];

/// (eʳ − 1 − r)/r² in powers of r.
const EXP: [f64; 12] = series!(n < 12 => 1.0 / factorial(n + 2));

/// (2 artanh s − 2s − 2s³/3)/s⁵ in powers of s².
const ARTANH: [f64; 11] = series!(n < 11 => 2.0 / (2 * n + 5) as f64);

/// The number 2ⁿ (1 + r + tail), where |r| ≤ ln(2)/2.
struct Exponential<R> {
    n: R,
    r: R,
    tail: R,
}

impl<R: Real> Exponential<R> {
    /// Past this argument the result is zero or infinite.
    #[inline(always)]
    fn reach() -> f64 {
        by_precision::<R, _>(120.0, 800.0)
    }

    #[inline(always)]
    fn of(x: R) -> Self {
        Self::of_sum(limit(x, Self::reach()), x.lit(0.0))
    }

    #[inline(always)]
    fn of_wide(Wide { high, low }: Wide<R>) -> Self {
        let within = high.abs().less(high.lit(Self::reach()));
        Self::of_sum(limit(high, Self::reach()), R::select(within, low, low.lit(0.0)))
    }

    #[inline(always)]
    fn of_sum(x: R, low: R) -> Self {
        let ln_2 = Wide::constant(x, LN_2);
        let n = (x * x.lit(consts::LOG2_E)).round_even();
        let r = (-n).mul_add(ln_2.high, x);
        let low = (-n).mul_add(ln_2.low, low);
        let s = r + low;
        Self { n, r, tail: (s * s).mul_add(polynomial(s, &EXP[..by_precision::<R, _>(6, 12)]), low) }
    }

    #[inline(always)]
    fn value(self) -> R {
        let Wide { high, low } = Wide::ordered_sum(self.r.lit(1.0), self.r);
        // Two factors, since 2ⁿ alone may lie outside the normal range.
        let half = (self.n * self.n.lit(0.5)).floor();
        (high + (low + self.tail)) * half.power_of_two() * (self.n - half).power_of_two()
    }

    #[inline(always)]
    fn halved(self) -> R {
        Self { n: self.n - self.n.lit(1.0), ..self }.value()
    }

    /// The value less one, without cancellation, if 2ⁿ is a normal number.
    #[inline(always)]
    fn less_one(&self) -> R {
        let scale = self.n.power_of_two();
        scale.mul_add(self.tail, scale.mul_add(self.r, scale - scale.lit(1.0)))
    }
}

/// eˣ.
#[inline(always)]
pub fn exp<R: Real>(x: R) -> R {
    Exponential::of(x).value()
}

/// ln x for a positive finite x, with about ten more bits than `R` has.
///
/// With x = 2ᵉ m and m between √½ and √2, ln x = e ln 2 + 2 artanh s, where s = (m − 1)/(m + 1).
#[inline(always)]
fn wide_ln<R: Real>(x: R) -> Wide<R> {
    let (one, two) = (x.lit(1.0), x.lit(2.0));
    let subnormal = x.less(x.lit(by_precision::<R, _>(f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE)));
    let x = R::select(subnormal, x * x.lit((1u64 << R::Scalar::FRACTION_BITS) as f64), x);
    let e = x.exponent();
    let twice = x * (one - e).power_of_two();
    let above = x.lit(2.0 * consts::SQRT_2).less(twice);
    let e = R::select(subnormal, e - x.lit(R::Scalar::FRACTION_BITS.into()), e);
    let e = R::select(above, e + one, e);
    let numerator = twice * R::select(above, x.lit(0.25), x.lit(0.5)) - one;

    let denominator = Wide::ordered_sum(two, numerator);
    let inverse = one / denominator.high;
    let high = numerator * inverse;
    let low = (-high).mul_add(denominator.low, (-high).mul_add(denominator.high, numerator)) * inverse;
    let s = Wide { high, low };

    let s2 = s.times(s);
    let two_thirds = Wide::constant(x, TWO_THIRDS);
    let higher = s2.high.mul_add(polynomial(s2.high, &ARTANH[..by_precision::<R, _>(5, 11)]), two_thirds.low);
    let cubic = s2.times(s).times(Wide::ordered_sum(two_thirds.high, higher));
    let ln_m = Wide { high: two * high, low: two * low }.plus_smaller(cubic);
    Wide::constant(x, LN_2).times_narrow(e).plus_smaller(ln_m)
}

/// `usual` where x is positive and finite, and elsewhere what every logarithm gives.
#[inline(always)]
fn logarithm_or_limit<R: Real>(x: R, usual: R) -> R {
    let (zero, infinity) = (x.lit(0.0), x.lit(f64::INFINITY));
    let special = R::select(x.equal(zero), -infinity, R::select(x.less(zero), x.lit(f64::NAN), x));
    R::select(zero.less(x) & x.less(infinity), usual, special)
}

/// The natural logarithm.
#[inline(always)]
pub fn ln<R: Real>(x: R) -> R {
    logarithm_or_limit(x, wide_ln(x).rounded())
}

/// The logarithm to base 2.
#[inline(always)]
pub fn log2<R: Real>(x: R) -> R {
    logarithm_or_limit(x, wide_ln(x).times(Wide::constant(x, LOG2_E)).rounded())
}

/// The logarithm to base 10.
#[inline(always)]
pub fn log10<R: Real>(x: R) -> R {
    logarithm_or_limit(x, wide_ln(x).times(Wide::constant(x, LOG10_E)).rounded())
}

/// xʸ. A negative base needs a whole exponent.
#[inline(always)]
pub fn pow<R: Real>(x: R, y: R) -> R {
    let (zero, one, size) = (x.lit(0.0), x.lit(1.0), x.abs());
    let Wide { high, low } = wide_ln(size);
    let power =
        Exponential::of_wide(Wide { high: logarithm_or_limit(size, high), low }.times_narrow(y)).value();
    let power = R::select(size.equal(one) | y.equal(zero), one, power);
    let whole = y.floor().equal(y);
    let half = y * x.lit(0.5);
    let odd = whole & !half.floor().equal(half);
    let complex = x.less(zero) & size.less(x.lit(f64::INFINITY)) & !whole;
    R::select(complex, x.lit(f64::NAN), R::select(odd, power.copysign(x), power))
}

/// The real cube root.
#[inline(always)]
pub fn cbrt<R: Real>(x: R) -> R {
    let size = x.abs();
    let root = Exponential::of_wide(wide_ln(size).times(Wide::constant(x, THIRD))).value();
    R::select(x.lit(0.0).less(size) & size.less(x.lit(f64::INFINITY)), root.copysign(x), x)
}

/// Past this argument e⁻ˣ is lost beside eˣ.
const ONE_SIDED: f64 = 20.0;

/// The hyperbolic sine.
#[inline(always)]
pub fn sinh<R: Real>(x: R) -> R {
    let exponential = Exponential::of(x.abs());
    let t = exponential.less_one();
    let near = x.lit(0.5) * (t + t / (t + x.lit(1.0)));
    R::select(x.abs().less(x.lit(ONE_SIDED)), near, exponential.halved()).copysign(x)
}

/// The hyperbolic cosine.
#[inline(always)]
pub fn cosh<R: Real>(x: R) -> R {
    let half = Exponential::of(x.abs()).halved();
    half + x.lit(0.25) / half
}

/// The hyperbolic tangent.
#[inline(always)]
pub fn tanh<R: Real>(x: R) -> R {
    let two = x.lit(2.0);
    let t = Exponential::of(two * limit(x.abs(), ONE_SIDED)).less_one();
    (t / (t + two)).copysign(x)
}
