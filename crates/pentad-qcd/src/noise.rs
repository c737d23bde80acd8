//! Random links and vectors. A number's address is its purpose, subject, global site and place at the site.

use crate::algebra::complex::{Complex, orthonormalised};
use crate::field::MATRIX;
use pentad_core::random::Key;
use std::f64::consts::{FRAC_1_SQRT_2, TAU};

fn words(key: &Key, site: usize, index: usize) -> [u32; 4] {
    key.draw([site as u32, (site as u64 >> 32) as u32, index as u32, 0])
}

/// Fills `numbers`, of which there is an even count, with complex Gaussian noise whose mean square is 1.
pub fn gaussian(key: &Key, site: usize, numbers: &mut [f64]) {
    for (index, four) in numbers.chunks_mut(4).enumerate() {
        let uniform = words(key, site, index).map(|word| (f64::from(word) + 0.5) / 2f64.powi(32));
        for (pair, uniform) in four.chunks_mut(2).zip(uniform.chunks(2)) {
            let (radius, (sin, cos)) = ((-uniform[0].ln()).sqrt(), (TAU * uniform[1]).sin_cos());
            pair.copy_from_slice(&[radius * cos, radius * sin]);
        }
    }
}

/// Fills a colour vector with (±1 ± i) / √2. `index` tells the vectors of one site apart.
pub fn phases(key: &Key, site: usize, index: usize, vector: &mut [f64]) {
    let [bits, ..] = words(key, site, index);
    for (place, number) in vector.iter_mut().enumerate() {
        *number = if bits >> place & 1 == 1 { -FRAC_1_SQRT_2 } else { FRAC_1_SQRT_2 };
    }
}

/// Fills `matrices` with elements of SU(3): unit matrices with so much noise, or else uniform on the group.
pub fn special_unitary(key: &Key, site: usize, spread: Option<f64>, matrices: &mut [f64]) {
    gaussian(key, site, matrices);
    let (unit, spread) = spread.map_or((0.0, 1.0), |spread| (1.0, spread));
    for matrix in matrices.chunks_mut(MATRIX) {
        let entry = |i: usize, j: usize| Complex {
            re: spread * matrix[6 * i + 2 * j] + if i == j { unit } else { 0.0 },
            im: spread * matrix[6 * i + 2 * j + 1],
        };
        let [first, second] = [0, 1].map(|i| [0, 1, 2].map(|j| entry(i, j)));
        for (pair, entry) in matrix.chunks_mut(2).zip(orthonormalised(first, second).as_flattened()) {
            pair.copy_from_slice(&[entry.re, entry.im]);
        }
    }
}
