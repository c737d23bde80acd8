//! Maps onto the group and its algebra.

use super::complex::{Complex, inner, norm, orthonormalised, third_row};
use super::products::UPPER;
use super::{Operands, formulas};
use crate::field::{FORCE, MATRIX, MOMENTUM};
use pentad_core::number::Real;

formulas! {
    /// The real and the imaginary part of the trace.
    TRACE: [MATRIX] -> 2 = trace;
    /// The traceless anti-Hermitian part.
    GENERATOR: [MATRIX] -> MATRIX = generator;
    /// exp(x), of (x, x²), for a traceless anti-Hermitian x whose eigenvalues are below 4 in magnitude.
    EXPONENTIAL: [MATRIX, MATRIX] -> MATRIX = exponential;
    /// The matrix of SU(3) that Gram and Schmidt make of the first two rows.
    REUNITARISED: [MATRIX] -> MATRIX = reunitarised;
    /// One step towards the unitary factor v (v† v)^(−1/2) of v.
    POLAR_STEP: [MATRIX] -> MATRIX = polar_step;
    /// The traceless part of p + 2 ε g, of the momentum p, the step ε and the force g.
    KICKED: [MOMENTUM, 1, FORCE] -> MOMENTUM = kicked;
}

/// The [`POLAR_STEP`]s that reach rounding for any condition number up to 10¹⁶ (Higham, Functions of
/// Matrices, section 8.6).
pub const POLAR_STEPS: usize = 10;

/// The terms of the exponential's series. The first one left out is below 4³³ / 33! = 10⁻¹⁷.
const TERMS: usize = 32;

#[inline(always)]
fn trace<R: Real>(io: &mut impl Operands<R>) {
    io.put_complex(0, io.complex(0, 0) + io.complex(0, 4) + io.complex(0, 8));
}

#[inline(always)]
fn generator<R: Real>(io: &mut impl Operands<R>) {
    let diagonal = [io.get(0, 1), io.get(0, 9), io.get(0, 17)];
    let mean = (diagonal[0] + diagonal[1] + diagonal[2]) * diagonal[0].lit(1.0 / 3.0);
    for (index, (i, j)) in UPPER.into_iter().enumerate() {
        let entry = (io.entry(0, false, i, j) - io.entry(0, true, i, j)).scaled(mean.lit(0.5));
        io.put_complex(3 * i + j, entry);
        io.put_complex(3 * j + i, -entry.conj());
        io.put_complex(4 * index, Complex { re: mean.lit(0.0), im: diagonal[index] - mean });
    }
}

/// By Cayley and Hamilton x³ = ½ tr(x²) x + det x, so Horner's rule for the series needs only the three
/// coefficients of f₀ + f₁ x + f₂ x². It has no special cases at equal eigenvalues.
#[inline(always)]
fn exponential<R: Real>(io: &mut impl Operands<R>) {
    let half_trace = (io.get(1, 0) + io.get(1, 8) + io.get(1, 16)) * io.get(0, 0).lit(0.5);
    let determinant = inner(third_row(io.row(0, 0), io.row(0, 1)), io.row(0, 2));
    let (zero, one) = (Complex::real(half_trace.lit(0.0)), Complex::real(half_trace.lit(1.0)));
    let mut f = [one, zero, zero];
    for term in (1..TERMS + 1).rev() {
        let share = half_trace.lit(1.0 / term as f64);
        let highest = f[2].scaled(share);
        f = [
            one.plus_product(determinant, highest),
            f[0].scaled(share) + highest.scaled(half_trace),
            f[1].scaled(share),
        ];
    }
    for index in 0..9 {
        let entry = (f[1] * io.complex(0, index)).plus_product(f[2], io.complex(1, index));
        io.put_complex(index, if index % 4 == 0 { entry + f[0] } else { entry });
    }
}

#[inline(always)]
fn reunitarised<R: Real>(io: &mut impl Operands<R>) {
    let rows = orthonormalised(io.row(0, 0), io.row(0, 1));
    for (i, row) in rows.into_iter().enumerate() {
        io.put_row(i, row);
    }
}

/// Newton's step ½ (γ v + v^(−†) / γ), with γ chosen to make the two terms equally large.
#[inline(always)]
fn polar_step<R: Real>(io: &mut impl Operands<R>) {
    let rows = [io.row(0, 0), io.row(0, 1), io.row(0, 2)];
    // v^(−†) is these rows over the conjugate of the determinant.
    let minors = [third_row(rows[1], rows[2]), third_row(rows[2], rows[0]), third_row(rows[0], rows[1])];
    let determinant = inner(minors[0], rows[0]);
    let own = norm(rows[0]) + norm(rows[1]) + norm(rows[2]);
    let inverse = (norm(minors[0]) + norm(minors[1]) + norm(minors[2])) / determinant.norm();
    let (gamma, half) = ((inverse / own).sqrt().sqrt(), own.lit(0.5));
    let weight = determinant.scaled(half / (gamma * determinant.norm()));
    for i in 0..3 {
        for j in 0..3 {
            io.put_complex(3 * i + j, rows[i][j].scaled(half * gamma).plus_product(weight, minors[i][j]));
        }
    }
}

#[inline(always)]
fn kicked<R: Real>(io: &mut impl Operands<R>) {
    let step = io.get(1, 0);
    // Off the diagonal, a force holds twice the anti-Hermitian part.
    for index in 0..6 {
        io.put(index, step.mul_add(io.get(2, index), io.get(0, index)));
    }
    let twice = step + step;
    let diagonal =
        [twice.mul_add(io.get(2, 6), io.get(0, 6)), twice.mul_add(io.get(2, 7), io.get(0, 7)), io.get(0, 8)];
    let mean = (diagonal[0] + diagonal[1] + diagonal[2]) * step.lit(1.0 / 3.0);
    for (index, entry) in diagonal.into_iter().enumerate() {
        io.put(6 + index, entry - mean);
    }
    io.put(9, step.lit(0.0));
}
