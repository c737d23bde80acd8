//! Between a particle and the cells around it, written once for every back end. All is in lattice units.
//!
//! The flow at a particle is interpolated from the cells of its stencil, with weights w, and its impulse is spread with
//! the same weights. Along each axis the stencil has the particle's own cell, the nearer neighbour and the
//! further one. These are its points 0, 1 and 2.
//!
//! Particles that share a cell all act on it in the same step. So each takes a share of the cell's mass, in proportion
//! to its weight among their sum n. Sharing makes the fluid seem lighter than it is to their relative motion. Noise of
//! the covariance kT (n w_i δ_ij − w_i w_j)/ρ in the velocities that they see makes up for that exactly, so the
//! temperature holds however dense they are. It vanishes for a particle that has its cells to itself.

use pentad_core::number::Real;

/// The points of a stencil along each axis, and the most cells that it has.
pub const POINTS: usize = 3;
pub const STENCIL: usize = POINTS.pow(3);

/// The g of a particle's mobility 1/γ + 1/(g η) in an endless 3D fluid with the magic parameter 3/16. It is the mean over a
/// cell.
pub const GRID_FACTOR: f64 = 19.4;

/// Sums over particles are whole numbers, so that their order does not matter. This many stand for a weight of 1.
pub const WEIGHT_UNIT: f64 = (1_u64 << 40) as f64;

/// The point along each axis of a stencil's cell.
#[inline(always)]
pub fn points_of(cell: usize) -> [usize; 3] {
    [cell % POINTS, cell / POINTS % POINTS, cell / (POINTS * POINTS)]
}

/// The weights of the points along an axis, from the particle's distance to the centre of its cell.
///
/// They are those of Roma, Peskin and Berger (J. Comput. Phys. 153 (1999) 509),
/// whose squares always sum to 1/2. So the flow that a particle drags along hardly depends on its place in the cell.
///
/// `open` and `walls` are 1 for a neighbour that lies beyond an open face or behind a wall, and else 0. Beside a wall,
/// weight moves from the own cell to the other neighbour, which leaves a linear profile exact after [`wall_factors`].
#[inline(always)]
pub fn axis_weights<R: Real>(distance: R, open: [R; 2], walls: [R; 2]) -> [R; 3] {
    let (zero, one, half) = (distance.lit(0.0), distance.lit(1.0), distance.lit(0.5));
    let outer =
        (one + one - (one - distance.lit(3.0) * distance * distance).sqrt()) * distance.lit(1.0 / 3.0);
    let (near, far) =
        (half * (outer + distance) * (one - open[0]), half * (outer - distance) * (one - open[1]));
    let far = R::select(zero.less(far), far, zero);
    let behind = near.mul_add(walls[0], far * walls[1]);
    let share = one - behind - behind;
    let gain = R::select(distance.lit(1e-9).less(share), behind / share, zero);
    let (near, far) =
        ((near * gain).mul_add(one - walls[0], near), (far * gain).mul_add(one - walls[1], far));
    [one - near - far, near, far]
}

/// The factors of the weights of the fluid's cells and of the others, given the weight that lies behind walls.
///
/// A cell behind a wall has the wall's velocity. Its weight is doubled at the cost of the others, so that the fluid's
/// share falls to 0 at the wall, half-way to that cell.
#[inline(always)]
pub fn wall_factors<R: Real>(behind: R) -> [R; 2] {
    let (one, is_in_fluid) = (behind.lit(1.0), behind.less(behind.lit(0.5)));
    let inverse = one / R::select(is_in_fluid, one - behind, behind);
    [
        R::select(is_in_fluid, (one - behind - behind) * inverse, one.lit(0.0)),
        R::select(is_in_fluid, one.lit(2.0), inverse),
    ]
}

/// What a particle adds to a cell's sums, given its weight and three random signs of the two.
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
/// signs are those of the [`deposit`].
#[inline(always)]
pub fn gather<R: Real>(sums: &mut [R; 4], weight: R, cell: [R; 4], random: [R; 3], temperature: R) {
    let inverse_mass = weight * cell[0];
    let deviation = (temperature * inverse_mass).sqrt();
    sums[0] = sums[0] + inverse_mass;
    for axis in 0..3 {
        sums[1 + axis] = weight.mul_add(cell[1 + axis], deviation.mul_add(random[axis], sums[1 + axis]));
    }
}

/// What [`gather`] comes to for a cell with this density and velocity that no other particle touches.
#[inline(always)]
pub fn gather_unshared<R: Real>(sums: &mut [R; 4], weight: R, [density, velocity @ ..]: [R; 4]) {
    sums[0] = sums[0] + weight * weight / density;
    for axis in 0..3 {
        sums[1 + axis] = weight.mul_add(velocity[axis], sums[1 + axis]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn distances() -> impl Iterator<Item = f64> {
        (0..=20).map(|step| f64::from(step) / 40.0).chain([0.5 - 1e-12, 0.5 - 1e-7])
    }

    #[test]
    fn weights_have_their_centre_at_the_particle() {
        for distance in distances() {
            let [own, near, far] = axis_weights(distance, [0.0; 2], [0.0; 2]);
            assert!(far >= 0.0 && (own + near + far - 1.0).abs() < 1e-15);
            assert!((near - far - distance).abs() < 1e-15);
            assert!((own * own + near * near + far * far - 0.5).abs() < 1e-15);
        }
    }

    #[test]
    fn a_linear_profile_is_exact_up_to_a_wall() {
        for distance in distances() {
            for (side, height) in [(0, 0.5 - distance), (1, 0.5 + distance)] {
                let weights = axis_weights(distance, [0.0; 2], [0, 1].map(|of| f64::from(of == side)));
                let (behind, other) = (weights[1 + side], weights[2 - side]);
                let [of_fluid, of_wall] = wall_factors(behind);
                assert!(weights.iter().all(|&weight| weight >= 0.0));
                assert!((of_fluid * (weights[0] + other) + of_wall * behind - 1.0).abs() < 1e-15);
                assert!((of_fluid * (0.5 * weights[0] + 1.5 * other) - height).abs() < 1e-14);
            }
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
