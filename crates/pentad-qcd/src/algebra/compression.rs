//! Unitary matrices in fewer than 18 numbers.
//!
//! Two rows and the determinant fix the third row. The two rows in turn take 8 numbers: the first is a
//! point of the sphere S⁵, and the second one of S³ in a frame at right angles to the first. Both spheres
//! are projected stereographically, which in floating point is as accurate at the pole as elsewhere. So
//! unlike the usual form with two phases, this one holds every matrix, the unit matrix included.

use super::complex::{Complex, Row, inner, third_row};
use super::{Operands, formulas};
use crate::field::MATRIX;
use pentad_core::number::Real;

/// The numbers of two rows.
pub const ROWS: usize = 12;
/// The numbers of two orthonormal rows in stereographic coordinates.
pub const CHART: usize = 8;

formulas! {
    /// The determinant.
    DETERMINANT: [MATRIX] -> 2 = determinant;
    /// The matrix of SU(3) with these rows.
    COMPLETED: [ROWS] -> MATRIX = completed::<R, false>;
    /// The matrix of U(3) with these rows and this determinant.
    COMPLETED_WITH_PHASE: [ROWS, 2] -> MATRIX = completed::<R, true>;
    /// The coordinates of two orthonormal rows. Store them unrounded, as the frame depends on their bits.
    CHARTED: [ROWS] -> CHART = charted;
    /// The rows with these coordinates.
    UNCHARTED: [CHART] -> ROWS = uncharted;
}

#[inline(always)]
fn determinant<R: Real>(io: &mut impl Operands<R>) {
    io.put_complex(0, inner(third_row(io.row(0, 0), io.row(0, 1)), io.row(0, 2)));
}

#[inline(always)]
fn completed<R: Real, const HAS_PHASE: bool>(io: &mut impl Operands<R>) {
    let (first, second) = (io.row(0, 0), io.row(0, 1));
    io.put_row(0, first);
    io.put_row(1, second);
    for (j, entry) in third_row(first, second).into_iter().enumerate() {
        io.put_complex(6 + j, if HAS_PHASE { entry * io.complex(1, 0) } else { entry });
    }
}

/// A distance that is lost in rounding beside 1, and whose square and inverse square are in range.
#[inline(always)]
fn negligible<R: Real>(like: R) -> R {
    like.lit(1e-17)
}

#[inline(always)]
fn squared_length<R: Real, const N: usize>(x: [R; N]) -> R {
    let mut sum = x[0] * x[0];
    for &number in &x[1..] {
        sum = number.mul_add(number, sum);
    }
    sum
}

/// The projection `rest` / (1 + `height`) of a point of a sphere, from the pole at height −1.
#[inline(always)]
fn projected<R: Real, const N: usize>(height: R, mut rest: [R; N]) -> [R; N] {
    let (one, tiny) = (height.lit(1.0), negligible(height));
    rest[0] = R::select(rest[0].abs().less(tiny), tiny, rest[0]);
    // Near the pole 1 + height cancels, and this form of it does not.
    let distance =
        R::select(height.less(height.lit(0.0)), squared_length(rest) / (one - height), one + height);
    for number in &mut rest {
        *number = *number / distance;
    }
    rest
}

/// The height and the rest of the point with this projection.
#[inline(always)]
fn lifted<R: Real, const N: usize>(mut x: [R; N]) -> (R, [R; N]) {
    let one = x[0].lit(1.0);
    let factor = x[0].lit(2.0) / (one + squared_length(x));
    for number in &mut x {
        *number = *number * factor;
    }
    (factor - one, x)
}

/// A first row a, with what the reflection needs that takes it to the first axis.
struct Frame<R> {
    row: Row<R>,
    /// a₀ / |a₀|, or 1 where a₀ vanishes.
    phase: Complex<R>,
    /// 1 / (1 + |a₀|).
    weight: R,
}

#[inline(always)]
fn frame<R: Real>(coordinates: [R; 5]) -> Frame<R> {
    let (height, x) = lifted(coordinates);
    let row =
        [Complex { re: height, im: x[0] }, Complex { re: x[1], im: x[2] }, Complex { re: x[3], im: x[4] }];
    let tiny = negligible(height);
    let lead = Complex { re: R::select(height.abs().less(tiny), tiny, height), im: x[0] };
    let (magnitude, one) = (lead.norm().sqrt(), height.lit(1.0));
    Frame { row, phase: lead.scaled(one / magnitude), weight: one / (one + magnitude) }
}

#[inline(always)]
fn charted<R: Real>(io: &mut impl Operands<R>) {
    let first =
        projected(io.get(0, 0), [io.get(0, 1), io.get(0, 2), io.get(0, 3), io.get(0, 4), io.get(0, 5)]);
    // The frame is that of the row as it will be read back, so its jumps do no harm.
    let Frame { row: a, phase, weight } = frame(first);
    let b = io.row(0, 1);
    let along =
        -(a[1].conj() * b[1]).plus_product(a[2].conj(), b[2]).scaled(weight).plus_product(phase.conj(), b[0]);
    let (p, q) = (b[1].plus_product(along, a[1]), b[2].plus_product(along, a[2]));
    for (index, number) in first.into_iter().enumerate() {
        io.put(index, number);
    }
    for (index, number) in projected(p.re, [p.im, q.re, q.im]).into_iter().enumerate() {
        io.put(5 + index, number);
    }
}

#[inline(always)]
fn uncharted<R: Real>(io: &mut impl Operands<R>) {
    let Frame { row: a, phase, weight } =
        frame([io.get(0, 0), io.get(0, 1), io.get(0, 2), io.get(0, 3), io.get(0, 4)]);
    let (height, x) = lifted([io.get(0, 5), io.get(0, 6), io.get(0, 7)]);
    let (p, q) = (Complex { re: height, im: x[0] }, Complex { re: x[1], im: x[2] });
    let overlap = -(p * a[1].conj()).plus_product(q, a[2].conj());
    let along = overlap.scaled(weight);
    io.put_row(0, a);
    io.put_row(1, [phase * overlap, p.plus_product(along, a[1]), q.plus_product(along, a[2])]);
}
