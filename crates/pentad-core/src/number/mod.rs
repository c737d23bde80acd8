//! The number trait, which lets one formula run as scalars, as SIMD vectors and as CUDA.
//!
//! Every operation is correctly rounded and nothing is fused unless the formula says
//! [`mul_add`](Real::mul_add), so all three give the same bits. Formulas must be
//! `#[inline(always)]`: a call that leaves a SIMD kernel loses its instruction set.

pub mod elementary;
mod gather;
mod lanes;
mod precision;
mod trace;
mod word;

pub use lanes::{LaneMask, Lanes, Storage};
pub use precision::Precision;
pub use trace::{Sym, Tape};
pub use word::{WORD_PRELUDE, Word, WordSym, WordTape, Words};

use crate::array::{ElementType, Elements};
use std::fmt::Debug;
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

/// A real number, a vector of them, or the CUDA expression for one.
pub trait Real:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> + Neg<Output = Self>
{
    /// The type of one number.
    type Scalar: Float;

    /// The outcome of a comparison.
    type Mask: Copy + BitAnd<Output = Self::Mask> + BitOr<Output = Self::Mask> + Not<Output = Self::Mask>;

    /// A constant of the same kind as `self`, which only lends its SIMD token or its tape.
    fn lit(self, value: f64) -> Self;

    /// `self * a + b`, rounded once.
    fn mul_add(self, a: Self, b: Self) -> Self;

    /// `1 / self`, for magnitudes between 2⁻¹⁰⁰ and 2¹⁰⁰. A GPU then needs no branch.
    #[inline(always)]
    fn reciprocal(self) -> Self {
        self.lit(1.0) / self
    }

    /// The square root.
    fn sqrt(self) -> Self;

    /// The magnitude.
    fn abs(self) -> Self;

    /// The largest whole number that is not above `self`.
    fn floor(self) -> Self;

    /// The nearest whole number, with ties to even.
    fn round_even(self) -> Self;

    /// The magnitude of `self` with the sign of `sign`.
    fn copysign(self, sign: Self) -> Self;

    /// 2 to the power `self`, which must be whole and the exponent of a normal number.
    fn power_of_two(self) -> Self;

    /// ⌊log₂ `self`⌋, for a positive normal number.
    fn exponent(self) -> Self;

    /// Whether `self < other`.
    fn less(self, other: Self) -> Self::Mask;

    /// Whether `self == other`.
    fn equal(self, other: Self) -> Self::Mask;

    /// `yes` where the mask is set, and `no` elsewhere.
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self;

    /// [`select`](Self::select) for a costly `rare`, which is not run unless the mask is set somewhere.
    fn select_rare<const N: usize>(
        mask: Self::Mask,
        rare: impl FnOnce() -> [Self; N],
        usual: [Self; N],
    ) -> [Self; N];
}

/// `f32` or `f64`.
pub trait Float:
    Real<Scalar = Self, Mask = bool>
    + Storage<Float = Self>
    + fearless_simd::SimdFloatElement
    + PartialOrd
    + Debug
{
    /// The type as an array's element.
    const ELEMENT: ElementType;

    /// The stored bits of the significand, which has one more.
    const FRACTION_BITS: u32;

    /// The exponent of the largest finite number, which is also the bias of the stored exponent.
    const MAX_EXPONENT: u32;

    /// The number whose stored fraction is the stored exponent of 1. Adding a small whole number
    /// gives the stored exponent of that power of two.
    const EXPONENT_CARRIER: f64 = ((1u64 << Self::FRACTION_BITS) + Self::MAX_EXPONENT as u64) as f64;

    /// The nearest number of this type.
    fn from_f64(value: f64) -> Self;

    /// The same number as an `f64`.
    fn to_f64(self) -> f64;

    /// These numbers as a piece of an array.
    fn elements(values: &[Self]) -> Elements<'_>;
}

#[cold]
#[inline(never)]
fn out_of_line<T>(work: impl FnOnce() -> T) -> T {
    work()
}

macro_rules! scalar {
    ($float:ty, $variant:ident) => {
        impl Real for $float {
            type Scalar = Self;
            type Mask = bool;

            #[inline(always)]
            fn lit(self, value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn mul_add(self, a: Self, b: Self) -> Self {
                <$float>::mul_add(self, a, b)
            }

            #[inline(always)]
            fn sqrt(self) -> Self {
                <$float>::sqrt(self)
            }

            #[inline(always)]
            fn abs(self) -> Self {
                <$float>::abs(self)
            }

            #[inline(always)]
            fn floor(self) -> Self {
                <$float>::floor(self)
            }

            #[inline(always)]
            fn round_even(self) -> Self {
                self.round_ties_even()
            }

            #[inline(always)]
            fn copysign(self, sign: Self) -> Self {
                <$float>::copysign(self, sign)
            }

            #[inline(always)]
            fn power_of_two(self) -> Self {
                Self::from_bits((self + Self::EXPONENT_CARRIER as Self).to_bits() << Self::FRACTION_BITS)
            }

            #[inline(always)]
            fn exponent(self) -> Self {
                (self.to_bits() >> Self::FRACTION_BITS) as Self - Self::MAX_EXPONENT as Self
            }

            #[inline(always)]
            fn less(self, other: Self) -> bool {
                self < other
            }

            #[inline(always)]
            fn equal(self, other: Self) -> bool {
                self == other
            }

            #[inline(always)]
            fn select(mask: bool, yes: Self, no: Self) -> Self {
                if mask { yes } else { no }
            }

            #[inline(always)]
            fn select_rare<const N: usize>(
                mask: bool,
                rare: impl FnOnce() -> [Self; N],
                usual: [Self; N],
            ) -> [Self; N] {
                if mask { out_of_line(rare) } else { usual }
            }
        }

        impl Float for $float {
            const ELEMENT: ElementType = ElementType::$variant;
            const FRACTION_BITS: u32 = <$float>::MANTISSA_DIGITS - 1;
            const MAX_EXPONENT: u32 = <$float>::MAX_EXP as u32 - 1;

            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn to_f64(self) -> f64 {
                self.into()
            }

            fn elements(values: &[Self]) -> Elements<'_> {
                Elements::$variant(values)
            }
        }
    };
}

scalar!(f32, F32);
scalar!(f64, F64);
