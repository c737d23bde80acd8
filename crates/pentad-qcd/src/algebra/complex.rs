//! Complex numbers and colour vectors over [`Real`].

use pentad_core::number::Real;
use std::ops::{Add, Mul, Neg, Sub};

/// A complex number.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Complex<R> {
    /// The real part.
    pub re: R,
    /// The imaginary part.
    pub im: R,
}

/// A colour vector, or a row of a matrix.
pub type Row<R> = [Complex<R>; 3];

impl<R: Real> Complex<R> {
    /// A real number.
    #[inline(always)]
    pub fn real(re: R) -> Self {
        Self { re, im: re.lit(0.0) }
    }

    /// The conjugate.
    #[inline(always)]
    pub fn conj(self) -> Self {
        Self { re: self.re, im: -self.im }
    }

    /// The product with a real number.
    #[inline(always)]
    pub fn scaled(self, factor: R) -> Self {
        Self { re: self.re * factor, im: self.im * factor }
    }

    /// The squared magnitude.
    #[inline(always)]
    pub fn norm(self) -> R {
        self.re.mul_add(self.re, self.im * self.im)
    }

    /// `self + a * b` in four multiply-adds.
    #[inline(always)]
    pub fn plus_product(self, a: Self, b: Self) -> Self {
        Self {
            re: (-a.im).mul_add(b.im, a.re.mul_add(b.re, self.re)),
            im: a.im.mul_add(b.re, a.re.mul_add(b.im, self.im)),
        }
    }
}

impl<R: Real> Add for Complex<R> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl<R: Real> Sub for Complex<R> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { re: self.re - other.re, im: self.im - other.im }
    }
}

impl<R: Real> Neg for Complex<R> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self { re: -self.re, im: -self.im }
    }
}

impl<R: Real> Mul for Complex<R> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self {
            re: (-self.im).mul_add(other.im, self.re * other.re),
            im: self.im.mul_add(other.re, self.re * other.im),
        }
    }
}

/// Σ conj(aₖ) bₖ.
#[inline(always)]
pub fn inner<R: Real>(a: Row<R>, b: Row<R>) -> Complex<R> {
    (a[0].conj() * b[0]).plus_product(a[1].conj(), b[1]).plus_product(a[2].conj(), b[2])
}

/// The squared length.
#[inline(always)]
pub fn norm<R: Real>(a: Row<R>) -> R {
    a[0].norm() + a[1].norm() + a[2].norm()
}

/// The vector of length 1 along `a`.
#[inline(always)]
pub fn normalised<R: Real>(a: Row<R>) -> Row<R> {
    let factor = a[0].re.lit(1.0) / norm(a).sqrt();
    [a[0].scaled(factor), a[1].scaled(factor), a[2].scaled(factor)]
}

/// conj(a × b), which completes two orthonormal rows to a matrix of SU(3).
#[inline(always)]
pub fn third_row<R: Real>(a: Row<R>, b: Row<R>) -> Row<R> {
    [
        (a[1] * b[2]).plus_product(-a[2], b[1]).conj(),
        (a[2] * b[0]).plus_product(-a[0], b[2]).conj(),
        (a[0] * b[1]).plus_product(-a[1], b[0]).conj(),
    ]
}

/// The matrix of SU(3) whose first row lies along `a`, and whose second lies in the plane of `a` and `b`.
#[inline(always)]
pub fn orthonormalised<R: Real>(a: Row<R>, b: Row<R>) -> [Row<R>; 3] {
    let a = normalised(a);
    let overlap = -inner(a, b);
    let b = normalised([
        b[0].plus_product(overlap, a[0]),
        b[1].plus_product(overlap, a[1]),
        b[2].plus_product(overlap, a[2]),
    ]);
    [a, b, third_row(a, b)]
}
