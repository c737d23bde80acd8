//! Numbers of twice the working precision, as unevaluated sums (Dekker's double-word arithmetic).

use crate::number::{Float, Real};

/// `high + low`, where `low` is at most a few units in the last place of `high`.
#[derive(Clone, Copy)]
pub(super) struct Wide<R> {
    pub high: R,
    pub low: R,
}

impl<R: Real> Wide<R> {
    /// The constant whose two `f64` parts are given, split anew for the precision of `like`.
    #[inline(always)]
    pub fn constant(like: R, [high, low]: [f64; 2]) -> Self {
        let rounded = R::Scalar::from_f64(high).to_f64();
        Self { high: like.lit(rounded), low: like.lit(high - rounded + low) }
    }

    /// `a + b` exactly.
    #[inline(always)]
    pub fn sum(a: R, b: R) -> Self {
        let high = a + b;
        let from_b = high - a;
        Self { high, low: (a - (high - from_b)) + (b - from_b) }
    }

    /// `a + b` exactly, if `a` is zero or not smaller than `b`.
    #[inline(always)]
    pub fn ordered_sum(a: R, b: R) -> Self {
        let high = a + b;
        Self { high, low: b - (high - a) }
    }

    /// `a * b` exactly.
    #[inline(always)]
    pub fn product(a: R, b: R) -> Self {
        let high = a * b;
        Self { high, low: a.mul_add(b, -high) }
    }

    /// The sum with a number that is not larger, unless `self` is zero.
    #[inline(always)]
    pub fn plus_smaller(self, other: Self) -> Self {
        let sum = Self::ordered_sum(self.high, other.high);
        Self { high: sum.high, low: sum.low + (self.low + other.low) }
    }

    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        let Self { high, low } = Self::product(self.high, other.high);
        Self { high, low: self.high.mul_add(other.low, self.low.mul_add(other.high, low)) }
    }

    #[inline(always)]
    pub fn times_narrow(self, factor: R) -> Self {
        let Self { high, low } = Self::product(self.high, factor);
        Self { high, low: self.low.mul_add(factor, low) }
    }

    #[inline(always)]
    pub fn rounded(self) -> R {
        self.high + self.low
    }
}
