//! Fourier transforms of as many lines at once as a vector has lanes.

use crate::complex::{Complex, root, times};
use crate::modes::is_smooth;
use crate::stages::{LARGEST_PRIME, Stage, Stages};
use fearless_simd::{Simd, SimdFloat};
use pentad_core::backend::baseline_simd;
use pentad_core::number::{Float, Lanes, Real};
use std::ops::{Add, Sub};

/// The most lanes of a vector.
pub const WIDEST: usize = 16;

/// One entry of each of several complex lines.
#[derive(Clone, Copy)]
pub struct Entry<T: Float, S: Simd> {
    /// The real parts.
    pub re: Lanes<T, S>,
    /// The imaginary parts.
    pub im: Lanes<T, S>,
}

impl<T: Float, S: Simd> Add for Entry<T, S> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl<T: Float, S: Simd> Sub for Entry<T, S> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { re: self.re - other.re, im: self.im - other.im }
    }
}

impl<T: Float, S: Simd> Entry<T, S> {
    /// The same number in every line.
    #[inline(always)]
    pub fn splat(simd: S, [re, im]: [T; 2]) -> Self {
        Self { re: Lanes::splat(simd, re), im: Lanes::splat(simd, im) }
    }

    /// The complex product, which is fused only where the processor does that quickly.
    #[inline(always)]
    pub fn times(self, simd: S, factor: [T; 2]) -> Self {
        let Self { re, im } = Self::splat(simd, factor);
        Self {
            re: Lanes(self.re.0.mul_sub(re.0, (self.im * im).0)),
            im: Lanes(self.re.0.mul_add(im.0, (self.im * re).0)),
        }
    }

    /// The product with a real number.
    #[inline(always)]
    pub fn scaled(self, factor: Lanes<T, S>) -> Self {
        Self { re: self.re * factor, im: self.im * factor }
    }

    /// `self − i other` and `self + i other`.
    #[inline(always)]
    pub fn with_turned(self, other: Self) -> [Self; 2] {
        [
            Self { re: self.re + other.im, im: self.im - other.re },
            Self { re: self.re - other.im, im: self.im + other.re },
        ]
    }
}

#[inline(always)]
fn four<T: Float, S: Simd>([a, b, c, d]: [Entry<T, S>; 4]) -> [Entry<T, S>; 4] {
    let [first, third] = (a - c).with_turned(b - d);
    [(a + c) + (b + d), first, (a + c) - (b + d), third]
}

/// The transform of `R` entries. `roots` are those of `R`, which odd butterflies need.
#[inline(always)]
fn butterfly<T: Float, S: Simd, const R: usize>(simd: S, v: &mut [Entry<T, S>; R], roots: &[[T; 2]; R]) {
    let v = v.as_mut_slice();
    if R == 2 {
        (v[0], v[1]) = (v[0] + v[1], v[0] - v[1]);
    } else if R == 4 {
        [v[0], v[1], v[2], v[3]] = four([v[0], v[1], v[2], v[3]]);
    } else if R == 8 {
        let (even, odd) = (four([v[0], v[2], v[4], v[6]]), four([v[1], v[3], v[5], v[7]]));
        let half = v[0].re.lit(std::f64::consts::FRAC_1_SQRT_2);
        let (first, third) =
            (odd[1].with_turned(odd[1])[0].scaled(half), odd[3].with_turned(odd[3])[0].scaled(half));
        (v[0], v[4], v[1], v[5]) = (even[0] + odd[0], even[0] - odd[0], even[1] + first, even[1] - first);
        [v[2], v[6]] = even[2].with_turned(odd[2]);
        [v[3], v[7]] = even[3].with_turned(third);
    } else {
        let (centre, mut sums, mut differences) = (v[0], [v[0]; R], [v[0]; R]);
        for j in 1..=R / 2 {
            (sums[j], differences[j]) = (v[j] + v[R - j], v[j] - v[R - j]);
            v[0] = v[0] + sums[j];
        }
        for k in 1..=R / 2 {
            let root = Entry::splat(simd, roots[k]);
            let (mut even, mut odd) = (centre + sums[1].scaled(root.re), differences[1].scaled(root.im));
            for j in 2..=R / 2 {
                let root = Entry::splat(simd, roots[j * k % R]);
                (even, odd) = (even + sums[j].scaled(root.re), odd + differences[j].scaled(root.im));
            }
            [v[R - k], v[k]] = even.with_turned(odd);
        }
    }
}

/// Turns the Fourier terms of two opposite wave numbers into Hartley's. It is its own transpose, and leaves a term
/// that is its own opposite as it is.
#[inline(always)]
pub fn hartley<T: Float, S: Simd>([a, b]: [Entry<T, S>; 2]) -> [Entry<T, S>; 2] {
    let half = a.re.lit(0.5);
    let (a, b) = (a.scaled(half), b.scaled(half));
    (a + b).with_turned(b - a)
}

/// The butterflies of a stage, with their twiddle factors.
pub struct Butterflies<'a, T, const R: usize> {
    own: [[T; 2]; R],
    roots: &'a [[T; 2]],
    reach: usize,
    pace: usize,
}

impl<'a, T: Float, const R: usize> Butterflies<'a, T, R> {
    /// Those of a stage with this reach, in a transform with these roots.
    #[inline(always)]
    pub fn new(reach: usize, roots: &'a [[T; 2]]) -> Self {
        let own = std::array::from_fn(|q| roots[q * (roots.len() / R)]);
        Self { own, roots, reach, pace: roots.len() / (R * reach) }
    }

    /// Applies butterfly `j` of a block, or its transpose.
    #[inline(always)]
    pub fn apply<S: Simd, const TRANSPOSED: bool>(&self, simd: S, j: usize, v: &mut [Entry<T, S>; R]) {
        assert!(j < self.reach);
        if !TRANSPOSED {
            butterfly(simd, v, &self.own);
        }
        if j > 0 {
            for (q, v) in v.iter_mut().enumerate().skip(1) {
                // SAFETY: j q pace < reach R pace, which is at most the number of roots.
                *v = v.times(simd, unsafe { *self.roots.get_unchecked(j * q * self.pace) });
            }
        }
        if TRANSPOSED {
            butterfly(simd, v, &self.own);
        }
    }
}

/// The instance of a function for a radix, which is its third parameter.
macro_rules! of_radix {
    ($radix:expr, $function:ident::<$t:ty, $s:ty, _, $transposed:tt>) => {
        match $radix {
            2 => $function::<$t, $s, 2, $transposed>,
            3 => $function::<$t, $s, 3, $transposed>,
            4 => $function::<$t, $s, 4, $transposed>,
            5 => $function::<$t, $s, 5, $transposed>,
            7 => $function::<$t, $s, 7, $transposed>,
            _ => $function::<$t, $s, 8, $transposed>,
        }
    };
}
pub(crate) use of_radix;

/// One stage, or its transpose.
#[inline(never)]
fn sweep<T: Float, S: Simd, const R: usize, const TRANSPOSED: bool>(
    simd: S,
    slots: &mut [Entry<T, S>],
    reach: usize,
    roots: &[[T; 2]],
) {
    simd.vectorize(
        #[inline(always)]
        || {
            let butterflies = Butterflies::<T, R>::new(reach, roots);
            for block in slots.chunks_exact_mut(R * reach) {
                for j in 0..reach {
                    // SAFETY: j + q reach < R reach, the block's length.
                    unsafe {
                        let mut v = [*block.get_unchecked(j); R];
                        for (q, v) in v.iter_mut().enumerate().skip(1) {
                            *v = *block.get_unchecked(j + q * reach);
                        }
                        butterflies.apply::<S, TRANSPOSED>(simd, j, &mut v);
                        for (q, v) in v.iter().enumerate() {
                            *block.get_unchecked_mut(j + q * reach) = *v;
                        }
                    }
                }
            }
        },
    );
}

/// The forward transform in place: into digit-reversed order, or if `TRANSPOSED` out of it. It leaves out so many of
/// the plan's first stages.
pub fn transform<T: Float, S: Simd, const TRANSPOSED: bool>(
    simd: S,
    plan: &Stages<T>,
    skipped: usize,
    slots: &mut [Entry<T, S>],
) {
    assert_eq!(slots.len(), plan.roots.len());
    let stages = &plan.stages[skipped..];
    for index in 0..stages.len() {
        let Stage { radix, reach } = stages[if TRANSPOSED { stages.len() - 1 - index } else { index }];
        of_radix!(radix, sweep::<T, S, _, TRANSPOSED>)(simd, slots, reach, &plan.roots);
    }
}

/// The transform of one line whose length has only small prime factors, for making tables.
pub fn spectrum(values: &[Complex]) -> Vec<Complex> {
    let (simd, plan) = (baseline_simd(), Stages::<f64>::new(values.len()));
    let mut slots: Vec<_> = values.iter().map(|&value| Entry::splat(simd, value)).collect();
    transform::<_, _, false>(simd, &plan, 0, &mut slots);
    let first_lane = |lanes: Lanes<f64, _>| {
        let mut numbers = [0.0; WIDEST];
        lanes.store(&mut numbers);
        numbers[0]
    };
    (0..values.len())
        .map(|term| slots[plan.slot_of(term)])
        .map(|entry| [entry.re, entry.im].map(first_lane))
        .collect()
}

/// The Fourier transform of a complex grid of these sides, x fastest, for output that shows a spectrum.
pub fn dft(values: &mut [Complex], sides: [usize; 3]) {
    let mut stride = 1;
    for side in sides {
        let roots: Vec<Complex> = (0..side).map(|index| root(index as i128, side)).collect();
        for start in (0..values.len() / side).map(|line| line / stride * stride * side + line % stride) {
            let line: Vec<Complex> = (0..side).map(|index| values[start + index * stride]).collect();
            let term = |k: usize| {
                let products =
                    line.iter().enumerate().map(|(index, &value)| times(value, roots[index * k % side]));
                products.fold([0.0; 2], |[a, b], [c, d]| [a + c, b + d])
            };
            let terms =
                if is_smooth(side, LARGEST_PRIME) { spectrum(&line) } else { (0..side).map(term).collect() };
            terms.into_iter().enumerate().for_each(|(k, term)| values[start + k * stride] = term);
        }
        stride *= side;
    }
}
