//! The number trait, which lets one formula run as scalars, as SIMD vectors and as CUDA.
//!
//! Every operation is correctly rounded and nothing is fused unless the formula says
//! [`mul_add`](Real::mul_add), so all three give the same bits. Formulas must be
//! `#[inline(always)]`: a call that leaves a SIMD kernel loses its instruction set.

mod lanes;
mod trace;

pub use lanes::{LaneMask, Lanes, Storage};
pub use trace::{Sym, Tape};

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

    /// Whether `self < other`.
    fn less(self, other: Self) -> Self::Mask;

    /// Whether `self == other`.
    fn equal(self, other: Self) -> Self::Mask;

    /// `yes` where the mask is set, and `no` elsewhere.
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self;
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

    /// The nearest number of this type.
    fn from_f64(value: f64) -> Self;

    /// The same number as an `f64`.
    fn to_f64(self) -> f64;

    /// These numbers as a piece of an array.
    fn elements(values: &[Self]) -> Elements<'_>;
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
        }

        impl Float for $float {
            const ELEMENT: ElementType = ElementType::$variant;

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
