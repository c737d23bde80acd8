//! SIMD vectors as numbers, and the types that they are stored as.

use super::{Float, Real, out_of_line};
use fearless_simd::prelude::*;
use half::f16;
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

/// The widest vector of `T` at the SIMD level `S`.
#[derive(Clone, Copy)]
pub struct Lanes<T: Float, S: Simd>(pub T::Native<S>);

/// The outcome of comparing two [`Lanes`].
#[derive(Clone, Copy)]
pub struct LaneMask<T: Float, S: Simd>(<T::Native<S> as SimdBase<S>>::Mask);

impl<T: Float, S: Simd> Lanes<T, S> {
    /// The numbers in a vector.
    pub const LEN: usize = <T::Native<S> as SimdBase<S>>::LEN;

    /// `value` in every lane.
    #[inline(always)]
    pub fn splat(simd: S, value: T) -> Self {
        Self(SimdBase::splat(simd, value))
    }

    /// The first [`LEN`](Self::LEN) of `values`.
    #[inline(always)]
    pub fn load(simd: S, values: &[T]) -> Self {
        Self(SimdBase::from_slice(simd, &values[..Self::LEN]))
    }

    /// Overwrites the first [`LEN`](Self::LEN) of `values`.
    #[inline(always)]
    pub fn store(self, values: &mut [T]) {
        self.0.store_slice(&mut values[..Self::LEN]);
    }
}

impl<T: Float, S: Simd> LaneMask<T, S> {
    /// The mask whose lane `n` is bit `n`.
    #[inline(always)]
    pub fn from_bits(simd: S, bits: u64) -> Self {
        Self(SimdMask::from_bitmask(simd, bits))
    }

    /// Lane `n` as bit `n`.
    #[inline(always)]
    pub fn to_bits(self) -> u64 {
        self.0.to_bitmask()
    }
}

impl<T: Float, S: Simd> Real for Lanes<T, S> {
    type Scalar = T;
    type Mask = LaneMask<T, S>;

    #[inline(always)]
    fn lit(self, value: f64) -> Self {
        Self::splat(self.0.token(), T::from_f64(value))
    }

    #[inline(always)]
    fn mul_add(self, a: Self, b: Self) -> Self {
        // Below AVX2, x86 fuses in software. Inlining that into every formula takes minutes to compile.
        #[inline(never)]
        fn in_software<T: Float, S: Simd>(x: Lanes<T, S>, a: Lanes<T, S>, b: Lanes<T, S>) -> Lanes<T, S> {
            Lanes(x.0.mul_add_precise(a.0, b.0))
        }
        if cfg!(any(target_arch = "x86", target_arch = "x86_64")) && Self::LEN * size_of::<T>() <= 16 {
            return in_software(self, a, b);
        }
        Self(self.0.mul_add_precise(a.0, b.0))
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(self.0.sqrt())
    }

    #[inline(always)]
    fn abs(self) -> Self {
        Self(self.0.abs())
    }

    #[inline(always)]
    fn floor(self) -> Self {
        Self(self.0.floor())
    }

    #[inline(always)]
    fn round_even(self) -> Self {
        Self(self.0.round_ties_even())
    }

    #[inline(always)]
    fn copysign(self, sign: Self) -> Self {
        Self(self.0.copysign(sign.0))
    }

    #[inline(always)]
    fn power_of_two(self) -> Self {
        Self(SimdFloat::from_bits((self + self.lit(T::EXPONENT_CARRIER)).0.to_bits() << T::FRACTION_BITS))
    }

    #[inline(always)]
    fn exponent(self) -> Self {
        // The last place of this number is 1, so its fraction can hold the stored exponent as it is.
        let carrier = self.lit((1u64 << T::FRACTION_BITS) as f64).0.to_bits();
        Self(SimdFloat::from_bits(carrier | (self.0.to_bits() >> T::FRACTION_BITS)))
            - self.lit(T::EXPONENT_CARRIER)
    }

    #[inline(always)]
    fn less(self, other: Self) -> Self::Mask {
        LaneMask(self.0.simd_lt(other.0))
    }

    #[inline(always)]
    fn equal(self, other: Self) -> Self::Mask {
        LaneMask(self.0.simd_eq(other.0))
    }

    #[inline(always)]
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self {
        Self(mask.0.select(yes.0, no.0))
    }

    #[inline(always)]
    fn select_rare<const N: usize>(
        mask: Self::Mask,
        rare: impl FnOnce() -> [Self; N],
        mut usual: [Self; N],
    ) -> [Self; N] {
        if mask.0.any_true() {
            let simd = usual[0].0.token();
            let rare = out_of_line(|| simd.vectorize(rare));
            for n in 0..N {
                usual[n] = Self::select(mask, rare[n], usual[n]);
            }
        }
        usual
    }
}

macro_rules! forward {
    ($vector:ident: $($operator:ident $method:ident),*; $unary:ident $unary_method:ident) => {
        $(impl<T: Float, S: Simd> $operator for $vector<T, S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0))
            }
        })*

        impl<T: Float, S: Simd> $unary for $vector<T, S> {
            type Output = Self;

            #[inline(always)]
            fn $unary_method(self) -> Self {
                Self(self.0.$unary_method())
            }
        }
    };
}

forward!(Lanes: Add add, Sub sub, Mul mul, Div div; Neg neg);
forward!(LaneMask: BitAnd bitand, BitOr bitor; Not not);

/// A type in which numbers rest in memory: their own, or a narrower one.
pub trait Storage: bytemuck::Pod + Default + Send + Sync {
    /// The type of the arithmetic.
    type Float: Float;

    /// The type's name in Pentad's CUDA sources.
    const CUDA: &'static str;

    /// The same number in the type of the arithmetic.
    fn widen(self) -> Self::Float;

    /// The nearest stored number, with ties to even.
    fn narrow(value: Self::Float) -> Self;

    /// [`widen`](Self::widen) for the first vector of `values`.
    fn widen_lanes<S: Simd>(simd: S, values: &[Self]) -> Lanes<Self::Float, S>;

    /// [`narrow`](Self::narrow) into the first vector of `values`.
    fn narrow_lanes<S: Simd>(lanes: Lanes<Self::Float, S>, values: &mut [Self]);
}

macro_rules! stored_as_is {
    ($float:ty, $cuda:literal) => {
        impl Storage for $float {
            type Float = Self;
            const CUDA: &'static str = $cuda;

            #[inline(always)]
            fn widen(self) -> Self {
                self
            }

            #[inline(always)]
            fn narrow(value: Self) -> Self {
                value
            }

            #[inline(always)]
            fn widen_lanes<S: Simd>(simd: S, values: &[Self]) -> Lanes<Self, S> {
                Lanes::load(simd, values)
            }

            #[inline(always)]
            fn narrow_lanes<S: Simd>(lanes: Lanes<Self, S>, values: &mut [Self]) {
                lanes.store(values);
            }
        }
    };
}

stored_as_is!(f32, "float");
stored_as_is!(f64, "double");

/// The most `f32` lanes at any level.
pub(super) const WIDEST: usize = 16;

impl Storage for f16 {
    type Float = f32;
    const CUDA: &'static str = "f16";

    #[inline(always)]
    fn widen(self) -> f32 {
        self.to_f32()
    }

    #[inline(always)]
    fn narrow(value: f32) -> Self {
        Self::from_f32(value)
    }

    #[inline(always)]
    fn widen_lanes<S: Simd>(simd: S, values: &[Self]) -> Lanes<f32, S> {
        let values = &values[..Lanes::<f32, S>::LEN];
        let mut wide = [0.0; WIDEST];
        match values.len() {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: only AVX-512 has 16 lanes, which `simd` proves present. Both sides hold 16.
            16 => unsafe {
                use std::arch::x86_64::*;
                _mm512_storeu_ps(
                    wide.as_mut_ptr(),
                    _mm512_cvtph_ps(_mm256_loadu_si256(values.as_ptr().cast())),
                );
            },
            #[cfg(target_arch = "x86_64")]
            // SAFETY: only the AVX2 level, which includes F16C, has 8 lanes. Both sides hold 8.
            8 => unsafe {
                use std::arch::x86_64::*;
                _mm256_storeu_ps(wide.as_mut_ptr(), _mm256_cvtph_ps(_mm_loadu_si128(values.as_ptr().cast())));
            },
            lanes => half::slice::HalfFloatSliceExt::convert_to_f32_slice(values, &mut wide[..lanes]),
        }
        Lanes::load(simd, &wide)
    }

    #[inline(always)]
    fn narrow_lanes<S: Simd>(lanes: Lanes<f32, S>, values: &mut [Self]) {
        let values = &mut values[..Lanes::<f32, S>::LEN];
        let mut wide = [0.0; WIDEST];
        lanes.store(&mut wide);
        match values.len() {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: as in `widen_lanes`.
            16 => unsafe {
                use std::arch::x86_64::*;
                let narrow = _mm512_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(_mm512_loadu_ps(wide.as_ptr()));
                _mm256_storeu_si256(values.as_mut_ptr().cast(), narrow);
            },
            #[cfg(target_arch = "x86_64")]
            // SAFETY: as in `widen_lanes`.
            8 => unsafe {
                use std::arch::x86_64::*;
                let narrow = _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(_mm256_loadu_ps(wide.as_ptr()));
                _mm_storeu_si128(values.as_mut_ptr().cast(), narrow);
            },
            lanes => half::slice::HalfFloatSliceExt::convert_from_f32_slice(values, &wide[..lanes]),
        }
    }
}
