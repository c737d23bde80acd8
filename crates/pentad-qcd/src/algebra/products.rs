//! Sums and products of matrices, vectors and forces. In the names, N marks a matrix that is taken as it
//! is, and A one whose adjoint is taken.

use super::complex::Complex;
use super::{ANY, Operands, formulas};
use crate::field::{FORCE, MATRIX, VECTOR};
use pentad_core::number::Real;

formulas! {
    /// k x.
    SCALED: [1, ANY] -> ANY = scaled;
    /// y + k x, of (y, k, x).
    PLUS_SCALED: [ANY, 1, ANY] -> ANY = plus_scaled;
    /// Σ xₖ yₖ over the real numbers, which for matrices is Re tr(x† y).
    DOT: [ANY, ANY] -> 1 = dot;

    /// a b.
    PRODUCT_NN: [MATRIX, MATRIX] -> MATRIX = product::<R, false, false, false>;
    /// a b†.
    PRODUCT_NA: [MATRIX, MATRIX] -> MATRIX = product::<R, false, true, false>;
    /// a† b.
    PRODUCT_AN: [MATRIX, MATRIX] -> MATRIX = product::<R, true, false, false>;
    /// c + a b, of (c, a, b).
    PLUS_PRODUCT_NN: [MATRIX, MATRIX, MATRIX] -> MATRIX = product::<R, false, false, true>;
    /// c + a b†.
    PLUS_PRODUCT_NA: [MATRIX, MATRIX, MATRIX] -> MATRIX = product::<R, false, true, true>;

    /// y + a x, of (y, a, x).
    PLUS_MOVED: [VECTOR, MATRIX, VECTOR] -> VECTOR = plus_moved::<R, false>;
    /// y − a† x.
    MINUS_MOVED_BACK: [VECTOR, MATRIX, VECTOR] -> VECTOR = plus_moved::<R, true>;
    /// c + x y†, of (c, x, y).
    PLUS_OUTER: [MATRIX, VECTOR, VECTOR] -> MATRIX = plus_outer;

    /// f plus the force of a b, of (f, a, b).
    PLUS_FORCE_NN: [FORCE, MATRIX, MATRIX] -> FORCE = plus_force::<R, false, false>;
    /// f plus the force of a b†.
    PLUS_FORCE_NA: [FORCE, MATRIX, MATRIX] -> FORCE = plus_force::<R, false, true>;
    /// f plus the force of a† b.
    PLUS_FORCE_AN: [FORCE, MATRIX, MATRIX] -> FORCE = plus_force::<R, true, false>;
    /// f + u g u†, of (f, u, g), for a unitary u.
    PLUS_CARRIED_N: [FORCE, MATRIX, FORCE] -> FORCE = plus_carried::<R, false>;
    /// f + u† g u.
    PLUS_CARRIED_A: [FORCE, MATRIX, FORCE] -> FORCE = plus_carried::<R, true>;
}

/// The entries above the diagonal, in the order in which forces and momenta hold them.
pub const UPPER: [(usize, usize); 3] = [(0, 1), (0, 2), (1, 2)];

#[inline(always)]
fn scaled<R: Real>(io: &mut impl Operands<R>) {
    let factor = io.get(0, 0);
    for index in 0..io.width() {
        io.put(index, factor * io.get(1, index));
    }
}

#[inline(always)]
fn plus_scaled<R: Real>(io: &mut impl Operands<R>) {
    let factor = io.get(1, 0);
    for index in 0..io.width() {
        io.put(index, factor.mul_add(io.get(2, index), io.get(0, index)));
    }
}

#[inline(always)]
fn dot<R: Real>(io: &mut impl Operands<R>) {
    let mut sum = io.get(0, 0) * io.get(1, 0);
    for index in 1..io.width() {
        sum = io.get(0, index).mul_add(io.get(1, index), sum);
    }
    io.put(0, sum);
}

#[inline(always)]
fn product<R: Real, const LEFT: bool, const RIGHT: bool, const ADDS: bool>(io: &mut impl Operands<R>) {
    let (a, b) = (usize::from(ADDS), usize::from(ADDS) + 1);
    for i in 0..3 {
        let first = io.entry(a, LEFT, i, 0);
        let mut row = [first; 3];
        for (j, sum) in row.iter_mut().enumerate() {
            let right = io.entry(b, RIGHT, 0, j);
            *sum = if ADDS { io.entry(0, false, i, j).plus_product(first, right) } else { first * right };
        }
        for k in 1..3 {
            let left = io.entry(a, LEFT, i, k);
            for (j, sum) in row.iter_mut().enumerate() {
                *sum = sum.plus_product(left, io.entry(b, RIGHT, k, j));
            }
        }
        io.put_row(i, row);
    }
}

#[inline(always)]
fn plus_moved<R: Real, const BACK: bool>(io: &mut impl Operands<R>) {
    let mut sums = io.row(0, 0);
    for k in 0..3 {
        let x = if BACK { -io.complex(2, k) } else { io.complex(2, k) };
        for (i, sum) in sums.iter_mut().enumerate() {
            *sum = sum.plus_product(io.entry(1, BACK, i, k), x);
        }
    }
    io.put_row(0, sums);
}

#[inline(always)]
fn plus_outer<R: Real>(io: &mut impl Operands<R>) {
    for i in 0..3 {
        for j in 0..3 {
            let sum = io.entry(0, false, i, j).plus_product(io.complex(1, i), io.complex(2, j).conj());
            io.put_complex(3 * i + j, sum);
        }
    }
}

/// A force that takes a product a b, one column of a and one row of b at a time: 90 multiply-adds, since
/// the real parts of the diagonal are never formed.
struct ForceSum<R> {
    upper: [Complex<R>; 3],
    diagonal: [R; 3],
}

impl<R: Real> ForceSum<R> {
    /// Starts from operand 0.
    #[inline(always)]
    fn new(io: &impl Operands<R>) -> Self {
        let first = io.get(0, 6);
        Self { upper: io.row(0, 0), diagonal: [first, io.get(0, 7), first.lit(0.0)] }
    }

    #[inline(always)]
    fn add(&mut self, column: [Complex<R>; 3], row: [Complex<R>; 3]) {
        for (index, (i, j)) in UPPER.into_iter().enumerate() {
            self.upper[index] = (self.upper[index].plus_product(column[i], row[j]))
                .plus_product(-column[j].conj(), row[i].conj());
            let (a, b) = (column[index], row[index]);
            self.diagonal[index] = a.im.mul_add(b.re, a.re.mul_add(b.im, self.diagonal[index]));
        }
    }

    #[inline(always)]
    fn put(self, io: &mut impl Operands<R>) {
        io.put_row(0, self.upper);
        io.put(6, self.diagonal[0] - self.diagonal[2]);
        io.put(7, self.diagonal[1] - self.diagonal[2]);
    }
}

#[inline(always)]
fn plus_force<R: Real, const LEFT: bool, const RIGHT: bool>(io: &mut impl Operands<R>) {
    let mut sum = ForceSum::new(io);
    for k in 0..3 {
        sum.add(
            [io.entry(1, LEFT, 0, k), io.entry(1, LEFT, 1, k), io.entry(1, LEFT, 2, k)],
            [io.entry(2, RIGHT, k, 0), io.entry(2, RIGHT, k, 1), io.entry(2, RIGHT, k, 2)],
        );
    }
    sum.put(io);
}

/// g is the force of the upper triangular matrix m that has g's numbers as its entries and m₂₂ = 0, so
/// u g u† is the force of (u m) u†.
#[inline(always)]
fn plus_carried<R: Real, const BACK: bool>(io: &mut impl Operands<R>) {
    let mut sum = ForceSum::new(io);
    for k in 0..3 {
        let mut column = [io.complex(2, 0); 3];
        for (i, entry) in column.iter_mut().enumerate() {
            let (u0, u1) = (io.entry(1, BACK, i, 0), io.entry(1, BACK, i, 1));
            *entry = match k {
                0 => Complex { re: -u0.im, im: u0.re }.scaled(io.get(2, 6)),
                1 => {
                    Complex { re: -u1.im, im: u1.re }.scaled(io.get(2, 7)).plus_product(u0, io.complex(2, 0))
                }
                _ => (u0 * io.complex(2, 1)).plus_product(u1, io.complex(2, 2)),
            };
        }
        sum.add(column, [io.entry(1, !BACK, k, 0), io.entry(1, !BACK, k, 1), io.entry(1, !BACK, k, 2)]);
    }
    sum.put(io);
}
