//! Between a particle and the cells around it, written once for every back end. All is in lattice units.
//!
//! The flow at a particle is interpolated linearly, with weights w, and its impulse is spread with the same weights.
//! Particles that share a cell all act on it in the same step. So each takes a share of the cell's mass, in proportion
//! to its weight among their sum n. Sharing makes the fluid seem lighter than it is to their relative motion. Noise of
//! the covariance kT (n w_i δ_ij − w_i w_j)/ρ in the velocities that they see makes up for that exactly, so the
//! temperature holds however dense they are. It vanishes for a particle that has its cells to itself.

use pentad_core::number::Real;

/// The corners of the cube of cells around a particle. Bit `axis` of a corner is set for the further cell.
pub const CORNERS: usize = 8;

/// Sums over particles are whole numbers, so that their order does not matter. These many stand for a weight of 1,
/// and for a momentum of 1.
pub const WEIGHT_UNIT: f64 = (1_u64 << 40) as f64;
pub const MOMENTUM_UNIT: f64 = (1_u64 << 58) as f64;

/// The draws of Philox that give a byte for each corner and axis.
pub const BYTE_DRAWS: usize = 2;

/// A byte as a random number of mean 0 and variance 1.
#[inline(always)]
pub fn standardised<R: Real>(byte: R) -> R {
    (byte - byte.lit(127.5)) * byte.lit((12.0_f64 / (256.0 * 256.0 - 1.0)).sqrt())
}

/// The weights of the corners, from the particle's distances to the centre of its own cell.
///
/// A corner that is `blocked`, by 1 in place of 0, lies behind a wall and has the wall's velocity. Its weight is doubled
/// at the cost of the others, so that the fluid's share falls to 0 at the wall, half-way to that corner.
#[inline(always)]
pub fn weights<R: Real>(distances: [R; 3], blocked: &[R; CORNERS]) -> [R; CORNERS] {
    let (one, half) = (distances[0].lit(1.0), distances[0].lit(0.5));
    let (mut weights, mut behind) = ([one; CORNERS], one.lit(0.0));
    for (corner, weight) in weights.iter_mut().enumerate() {
        for (axis, &distance) in distances.iter().enumerate() {
            *weight = *weight * if corner >> axis & 1 == 1 { distance } else { one - distance };
        }
        behind = blocked[corner].mul_add(*weight, behind);
    }
    let is_in_fluid = behind.less(half);
    let inverse = one / R::select(is_in_fluid, one - behind, behind);
    let of_fluid = R::select(is_in_fluid, (one - behind - behind) * inverse, one.lit(0.0));
    let of_wall = R::select(is_in_fluid, one.lit(2.0), inverse);
    for (weight, &blocked) in weights.iter_mut().zip(blocked) {
        *weight = *weight * R::select(half.less(blocked), of_wall, of_fluid);
    }
    weights
}

/// What a particle adds to a cell's sums, given its weight and three random numbers of the two.
#[inline(always)]
pub fn deposit<R: Real>(weight: R, [x, y, z]: [R; 3]) -> [R; 4] {
    let root = weight.sqrt() * weight.lit(WEIGHT_UNIT);
    [weight * weight.lit(WEIGHT_UNIT), root * x, root * y, root * z]
}

/// What particles see of a cell with those sums and this density and velocity: n/ρ, and the velocity with the part of
/// the noise that they all share.
#[inline(always)]
pub fn share<R: Real>(sums: [R; 4], [density, u, v, w]: [R; 4], temperature: R) -> [R; 4] {
    let (per_unit, zero) = (density.lit(1.0 / WEIGHT_UNIT), density.lit(0.0));
    let weight = sums[0] * per_unit;
    let factor = R::select(zero.less(weight), -(temperature / (weight * density)).sqrt() * per_unit, zero);
    [weight / density, factor.mul_add(sums[1], u), factor.mul_add(sums[2], v), factor.mul_add(sums[3], w)]
}

/// Adds a cell's [`share`] to a particle's sums, which become the fluid's inverse mass and its velocity. The random
/// numbers are those of the [`deposit`].
#[inline(always)]
pub fn gather<R: Real>(sums: &mut [R; 4], weight: R, cell: [R; 4], random: [R; 3], temperature: R) {
    let inverse_mass = weight * cell[0];
    let deviation = (temperature * inverse_mass).sqrt();
    sums[0] = sums[0] + inverse_mass;
    for axis in 0..3 {
        sums[1 + axis] = weight.mul_add(cell[1 + axis], deviation.mul_add(random[axis], sums[1 + axis]));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weights_sum_to_one_and_reach_a_wall_linearly() {
        for mask in 0..256 {
            let blocked = std::array::from_fn(|corner| f64::from(mask >> corner & 1));
            let found = weights([0.1, 0.45, 0.3], &blocked);
            assert!(
                found.iter().all(|&weight| weight >= 0.0) && (found.iter().sum::<f64>() - 1.0).abs() < 1e-15
            );
        }
        let beyond_y = [0.0, 0.0, 1.0, 1.0, 0.0, 0.0, 1.0, 1.0];
        for distance in [0.0, 0.2, 0.5] {
            let found = weights([0.1, distance, 0.3], &beyond_y);
            let of_wall: f64 = found.iter().zip(beyond_y).map(|(weight, blocked)| weight * blocked).sum();
            assert!((of_wall - 2.0 * distance).abs() < 1e-15);
        }
    }

    /// The noise is linear in its numbers, so its covariance is a sum over their unit vectors.
    #[test]
    fn the_noise_of_a_shared_cell_has_the_missing_covariance() {
        let (weights, density, temperature) = ([0.7, 0.2, 0.4], 1.02, 1e-4);
        let responses = [0, 1, 2].map(|drawn| {
            let random = |particle: usize| [f64::from(particle == drawn); 3];
            let sums = [0, 1, 2, 3].map(|part| (0..3).map(|i| deposit(weights[i], random(i))[part]).sum());
            let cell = share(sums, [density, 0.0, 0.0, 0.0], temperature);
            [0, 1, 2].map(|particle| {
                let mut seen = [0.0; 4];
                gather(&mut seen, weights[particle], cell, random(particle), temperature);
                seen[1]
            })
        });
        for (i, j) in (0..3).flat_map(|i| (0..3).map(move |j| (i, j))) {
            let expected = temperature * weights[i] * (1.3 * f64::from(i == j) - weights[j]) / density;
            let found: f64 = responses.iter().map(|response| response[i] * response[j]).sum();
            assert!((found - expected).abs() < 1e-19, "{i} {j}: {found} {expected}");
        }
    }
}
