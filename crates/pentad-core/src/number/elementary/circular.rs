//! The circular functions and their inverses, in radians.

use super::wide::Wide;
use super::{alternating, by_precision, factorial, polynomial, series};
use crate::number::{Float, Real};
use std::f64::consts;

/// π/2 as the sum of three numbers of each precision.
const HALF_PI: [f64; 3] = [consts::FRAC_PI_2, 6.123233995736766e-17, -1.4973849048591698e-33];
const HALF_PI_SINGLE: [f64; 3] =
    [consts::FRAC_PI_2 as f32 as f64, -4.371138828673793e-8, -1.7151245100058819e-15];

const ATAN_HALF: [f64; 2] = [0.4636476090008061, 2.2698777452961687e-17];

/// The binary digits of 2/π after the point.
const TWO_OVER_PI: [u64; 20] = [
    0xa2f9836e4e441529,
    0xfc2757d1f534ddc0,
    0xdb6295993c439041,
    0xfe5163abdebbc561,
    0xb7246e3a424dd2e0,
    0x06492eea09d1921c,
    0xfe1deb1cb129a73e,
    0xe88235f52ebb4484,
    0xe99c7026b45f7e41,
    0x3991d639835339f4,
    0x9c845f8bbdf9283b,
    0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f,
    0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea,
    0x6bfb5fb11f8d5d08,
    0x56033046fc7b6bab,
    0xf0cfbc209af4361d,
];

/// (sin r − r)/r³, (cos r − 1)/r² and (arctan r − r)/r³ in powers of r².
const SIN: [f64; 8] = series!(n < 8 => -alternating(n) / factorial(2 * n + 3));
const COS: [f64; 8] = series!(n < 8 => -alternating(n) / factorial(2 * n + 2));
const ATAN: [f64; 14] = series!(n < 14 => -alternating(n) / (2 * n + 3) as f64);

/// `[n, r]` with x = n π/2 + r modulo 2π, n whole and |r| at most about π/4 (Cody and Waite).
#[inline(always)]
fn reduce<R: Real>(x: R) -> [R; 2] {
    let n = (x * x.lit(consts::FRAC_2_PI)).round_even();
    let mut r = x;
    for part in by_precision::<R, _>(HALF_PI_SINGLE, HALF_PI) {
        r = n.mul_add(x.lit(-part), r);
    }
    // Below this bound the rounding of x · 2/π moves r past π/4 by under 1%.
    let huge = x.lit(by_precision::<R, _>(5e4, 1e12)).less(x);
    R::select_rare(
        huge,
        #[inline(always)]
        || reduce_huge(x),
        [n, r],
    )
}

/// [`reduce`] for any size (after Payne and Hanek): x is multiplied exactly by one group of the digits
/// of 2/π after another, and the whole turns are dropped from each product.
#[inline(always)]
fn reduce_huge<R: Real>(x: R) -> [R; 2] {
    let digits = R::Scalar::FRACTION_BITS as usize + 1;
    // Enough for the exponent, for the result, and for the zeros that may lead it.
    let groups = (R::Scalar::MAX_EXPONENT as usize + 2 * digits + 16).div_ceil(digits);
    let (zero, shift) = (x.lit(0.0), x.lit(1.0 / (1u64 << digits) as f64));
    let (mut scaled, mut n, mut fraction) = (x, zero, Wide { high: zero, low: zero });
    for group in 0..groups {
        let (word, bit) = (group * digits / 64, group * digits % 64);
        let pair = (u128::from(TWO_OVER_PI[word]) << 64) | u128::from(TWO_OVER_PI[word + 1]);
        scaled = scaled * shift;
        let product = Wide::product(scaled, x.lit(((pair << bit) >> (128 - digits)) as u64 as f64));
        for part in [product.high, product.low] {
            let whole = part.round_even();
            let sum = Wide::sum(fraction.high, part - whole);
            let carry = sum.high.round_even();
            fraction = Wide::sum(sum.high - carry, sum.low + fraction.low);
            n = n + quadrant(whole) + carry;
        }
    }
    [n, fraction.times(Wide::constant(x, [HALF_PI[0], HALF_PI[1]])).rounded()]
}

/// A whole number modulo 4.
#[inline(always)]
fn quadrant<R: Real>(n: R) -> R {
    (n * n.lit(0.25)).floor().mul_add(n.lit(-4.0), n)
}

/// The sine and the cosine, for the price of one.
#[inline(always)]
pub fn sin_cos<R: Real>(x: R) -> (R, R) {
    let [n, r] = reduce(x.abs());
    let (n, r2, one, two) = (quadrant(n), r * r, x.lit(1.0), x.lit(2.0));
    let sin = (r * r2).mul_add(polynomial(r2, &SIN[..by_precision::<R, _>(4, 8)]), r);
    let cos = r2.mul_add(polynomial(r2, &COS[..by_precision::<R, _>(5, 8)]), one);
    let odd = n.equal(one) | two.less(n);
    let (sin, cos) = (R::select(odd, cos, sin), R::select(odd, -sin, cos));
    let half_turn = R::select(n.less(two), one, -one);
    (sin * half_turn * one.copysign(x), cos * half_turn)
}

/// The sine.
#[inline(always)]
pub fn sin<R: Real>(x: R) -> R {
    sin_cos(x).0
}

/// The cosine.
#[inline(always)]
pub fn cos<R: Real>(x: R) -> R {
    sin_cos(x).1
}

/// The tangent.
#[inline(always)]
pub fn tan<R: Real>(x: R) -> R {
    let (sin, cos) = sin_cos(x);
    sin / cos
}

/// The angle of the point (x, y) from the x axis, between −π and π.
#[inline(always)]
pub fn atan2<R: Real>(y: R, x: R) -> R {
    let (zero, one, infinity) = (x.lit(0.0), x.lit(1.0), x.lit(f64::INFINITY));
    let steep = x.abs().less(y.abs());
    let (small, large) = (R::select(steep, x.abs(), y.abs()), R::select(steep, y.abs(), x.abs()));
    let small = R::select(large.equal(infinity), R::select(small.equal(infinity), one, small * zero), small);
    let large = R::select(large.equal(infinity) | large.equal(zero), one, large);
    let angle = first_octant(small, large);
    let half_pi = Wide::constant(x, [HALF_PI[0], HALF_PI[1]]);
    let left = one.copysign(x).less(zero);
    let quarter_turns = R::select(steep, one, R::select(left, x.lit(2.0), zero));
    let angle = R::select((steep & !left) | (left & !steep), -angle, angle);
    quarter_turns.mul_add(half_pi.high, quarter_turns.mul_add(half_pi.low, angle)).copysign(y)
}

/// arctan(a/b) for 0 ≤ a ≤ b, as arctan c + arctan((a − cb)/(b + ca)) with c = 0, ½ or 1.
#[inline(always)]
fn first_octant<R: Real>(a: R, b: R) -> R {
    const FAR: f64 = (1u64 << 60) as f64;
    // Keeps b + ca clear of overflow and of the subnormal numbers.
    let scale = R::select(
        b.less(b.lit(1.0 / FAR)),
        b.lit(FAR),
        R::select(b.less(b.lit(FAR)), b.lit(1.0), b.lit(0.5)),
    );
    let (a, b, zero) = (a * scale, b * scale, a.lit(0.0));
    let (first, second) = (a.less(b * b.lit(0.3)), a.less(b * b.lit(0.72)));
    let (half, one) = (Wide::constant(a, ATAN_HALF), Wide::constant(a, [HALF_PI[0] / 2.0, HALF_PI[1] / 2.0]));
    let c = R::select(first, zero, R::select(second, a.lit(0.5), a.lit(1.0)));
    let high = R::select(first, zero, R::select(second, half.high, one.high));
    let low = R::select(first, zero, R::select(second, half.low, one.low));
    let t = (-c).mul_add(b, a) / c.mul_add(a, b);
    let t2 = t * t;
    high + (t + (t * t2).mul_add(polynomial(t2, &ATAN[..by_precision::<R, _>(6, 14)]), low))
}

/// The inverse tangent.
#[inline(always)]
pub fn atan<R: Real>(x: R) -> R {
    atan2(x, x.lit(1.0))
}

/// The inverse sine.
#[inline(always)]
pub fn asin<R: Real>(x: R) -> R {
    atan2(x, (-x).mul_add(x, x.lit(1.0)).sqrt())
}

/// The inverse cosine.
#[inline(always)]
pub fn acos<R: Real>(x: R) -> R {
    atan2((-x).mul_add(x, x.lit(1.0)).sqrt(), x)
}
