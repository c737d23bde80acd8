//! The populations of one cell, and their moments.
//!
//! A population is held as its excess over its rest value, `(f - w) * unit`, which keeps the digits
//! that carry the flow. `unit` is the reference density in the units of storage.

use crate::lattice::{C, Lattice, for_pairs};
use pentad_core::number::{Real, Storage};

/// The reference density as `S` holds it. The large unit keeps 16-bit numbers out of their subnormals.
#[inline(always)]
pub const fn unit<S: Storage>() -> f64 {
    if size_of::<S>() == 2 { 16384.0 } else { 1.0 }
}

/// The populations of a cell, or of a vector of cells. A formula reads each twice and writes it as
/// soon as it can, which spills fewer registers than passing arrays.
pub trait Site<R> {
    /// Population `q`.
    fn get(&self, q: usize) -> R;

    /// Sets population `q`. This may destroy the input of `q` and of its opposite.
    fn put(&mut self, q: usize, value: R);
}

impl<R: Copy, const N: usize> Site<R> for [R; N] {
    #[inline(always)]
    fn get(&self, q: usize) -> R {
        self[q]
    }

    #[inline(always)]
    fn put(&mut self, q: usize, value: R) {
        self[q] = value;
    }
}

/// `sum + c * x` for `c` in −1, 0, 1, where `None` is an empty sum. No compiler may fold `0.0 * x`.
#[inline(always)]
pub fn add_signed<R: Real>(sum: Option<R>, c: i32, x: R) -> Option<R> {
    match (sum, c) {
        (_, 0) => sum,
        (None, 1) => Some(x),
        (None, _) => Some(-x),
        (Some(sum), 1) => Some(sum + x),
        (Some(sum), _) => Some(sum - x),
    }
}

/// The product of velocity `q` with a vector.
#[inline(always)]
pub fn along<R: Real>(q: usize, vector: [R; 3]) -> R {
    let sum = add_signed(add_signed(None, C[q][0], vector[0]), C[q][1], vector[1]);
    add_signed(sum, C[q][2], vector[2]).unwrap_or(vector[0].lit(0.0))
}

/// The density's excess over `unit`, and the momentum.
#[inline(always)]
pub fn moments<R: Real>(lattice: Lattice, f: &impl Site<R>) -> (R, [R; 3]) {
    // Two partial sums halve the chain of dependent additions.
    let (mut sums, mut j) = ([None, Some(f.get(0))], [None; 3]);
    for_pairs!(q in lattice {
        let (a, b) = (f.get(q), f.get(q + 1));
        let difference = a - b;
        sums[q / 2 % 2] = add_signed(sums[q / 2 % 2], 1, a + b);
        j[0] = add_signed(j[0], C[q][0], difference);
        j[1] = add_signed(j[1], C[q][1], difference);
        j[2] = add_signed(j[2], C[q][2], difference);
    });
    let zero = f.get(0).lit(0.0);
    let excess = sums[0].unwrap_or(zero) + sums[1].unwrap_or(zero);
    (excess, [j[0].unwrap_or(zero), j[1].unwrap_or(zero), j[2].unwrap_or(zero)])
}

/// `vector + factor * force`.
#[inline(always)]
pub(super) fn lead<R: Real>(vector: [R; 3], factor: R, force: [R; 3]) -> [R; 3] {
    [
        factor.mul_add(force[0], vector[0]),
        factor.mul_add(force[1], vector[1]),
        factor.mul_add(force[2], vector[2]),
    ]
}

/// The density's relative excess and the velocity of a cell that has just collided under `force`.
#[inline(always)]
pub fn flow<R: Real>(lattice: Lattice, unit: f64, force: [R; 3], f: &impl Site<R>) -> [R; 4] {
    let (excess, j) = moments(lattice, f);
    let (inverse, half) = ((excess.lit(unit) + excess).reciprocal(), excess.lit(0.5));
    [
        excess * excess.lit(1.0 / unit),
        (j[0] - half * force[0]) * inverse,
        (j[1] - half * force[1]) * inverse,
        (j[2] - half * force[2]) * inverse,
    ]
}

/// The populations in equilibrium for which [`flow`] returns `state`.
#[inline(always)]
pub fn equilibrium<R: Real>(lattice: Lattice, unit: f64, force: [R; 3], state: [R; 4], f: &mut impl Site<R>) {
    let k = |value: f64| state[0].lit(value);
    let (excess, u) = (state[0] * k(unit), [state[1], state[2], state[3]]);
    let density = k(unit) + excess;
    let level = excess - k(1.5) * density * (u[0] * u[0] + u[1] * u[1] + u[2] * u[2]);
    f.put(0, k(lattice.weight(0)) * level);
    for_pairs!(q in lattice {
        let speed = along(q, u);
        let even = level + k(4.5) * density * speed * speed;
        let odd = k(3.0) * density * speed + k(1.5) * along(q, force);
        f.put(q, k(lattice.weight(q)) * (even + odd));
        f.put(q + 1, k(lattice.weight(q)) * (even - odd));
    });
}

/// A cell's momentum along an axis, from its [`flow`], as a coarse and a fine part. Each is a whole multiple of a
/// power of two, so their sums are exact and do not depend on the order.
#[inline(always)]
pub fn summable_momentum<R: Real>(excess: R, velocity: R) -> [R; 2] {
    let on_grid =
        |value: R, bits: i32| (value * value.lit(2f64.powi(bits))).round_even() * value.lit(2f64.powi(-bits));
    let momentum = (excess.lit(1.0) + excess) * velocity;
    let coarse = on_grid(momentum, 22);
    [coarse, on_grid(momentum - coarse, 48)]
}

/// Population `q` of a cell that is given more momentum, whose product with velocity `q` is `along`.
#[inline(always)]
pub fn pushed<R: Real>(lattice: Lattice, q: usize, population: R, along: R) -> R {
    population + population.lit(3.0 * lattice.weight(q)) * along
}

/// Gives a cell more momentum, by the change of its equilibrium. Its density and its viscous stress stay.
#[inline(always)]
pub fn add_momentum<R: Real>(lattice: Lattice, unit: f64, more: [R; 3], f: &mut impl Site<R>) {
    shift_equilibrium(lattice, more, velocity_sum(unit, moments(lattice, f), more), f);
}

/// The sum of the velocities before and after a cell with these [`moments`] gets more momentum.
#[inline(always)]
pub fn velocity_sum<R: Real>(unit: f64, (excess, j): (R, [R; 3]), more: [R; 3]) -> [R; 3] {
    let (inverse, both) = ((excess.lit(unit) + excess).reciprocal(), lead(more, excess.lit(2.0), j));
    [both[0] * inverse, both[1] * inverse, both[2] * inverse]
}

/// [`add_momentum`] with a known [`velocity_sum`]. Each population changes independently of the others.
#[inline(always)]
pub fn shift_equilibrium<R: Real>(lattice: Lattice, more: [R; 3], both: [R; 3], f: &mut impl Site<R>) {
    let k = |value: f64| more[0].lit(value);
    let level = k(-1.5) * (more[0] * both[0] + more[1] * both[1] + more[2] * both[2]);
    f.put(0, k(lattice.weight(0)).mul_add(level, f.get(0)));
    for_pairs!(q in lattice {
        let (a, b, weight) = (f.get(q), f.get(q + 1), k(lattice.weight(q)));
        let (even, odd) = ((k(4.5) * along(q, more)).mul_add(along(q, both), level), k(3.0) * along(q, more));
        f.put(q, weight.mul_add(even + odd, a));
        f.put(q + 1, weight.mul_add(even - odd, b));
    });
}

/// The sums that describe a whole flow, and after them the highest squared speed.
pub const TOTALS: usize = 9;

/// Adds a cell's [`flow`] to the totals: the density's excess, the velocity, ρu² and ρu. A cell whose
/// density is not positive counts as infinitely fast.
#[inline(always)]
pub fn tally<R: Real>(totals: &mut [R; TOTALS], [excess, u, v, w]: [R; 4]) {
    let (density, square) = (excess.lit(1.0) + excess, u * u + v * v + w * w);
    let speed = R::select(density.lit(0.0).less(density), square, square.lit(f64::INFINITY));
    let [mass, x, y, z, energy, jx, jy, jz, fastest] = *totals;
    let fastest = R::select(fastest.less(speed), speed, fastest);
    let [jx, jy, jz] = [density.mul_add(u, jx), density.mul_add(v, jy), density.mul_add(w, jz)];
    *totals = [mass + excess, x + u, y + v, z + w, energy + density * square, jx, jy, jz, fastest];
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lattice::MOST;

    const LATTICES: [Lattice; 3] = [Lattice::D2Q9, Lattice::D3Q19, Lattice::D3Q27];

    #[test]
    fn more_momentum_takes_one_equilibrium_to_another() {
        for lattice in LATTICES {
            let [[u, v, w], more] =
                [[0.03, -0.02, 0.05], [0.01, 0.04, -0.02]].map(|u| lattice.embed(&u, 0.0));
            let (mut f, mut expected) = ([0.0; MOST], [0.0; MOST]);
            equilibrium(lattice, 1.0, [0.0; 3], [0.02, u, v, w], &mut f);
            add_momentum(lattice, 1.0, more.map(|speed| 1.02 * speed), &mut f);
            equilibrium(lattice, 1.0, [0.0; 3], [0.02, u + more[0], v + more[1], w + more[2]], &mut expected);
            assert!(f.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-16), "{lattice:?}");
        }
    }

    #[test]
    fn equilibrium_has_the_flow_that_it_was_made_from() {
        for lattice in LATTICES {
            let ([u, v, w], force) =
                (lattice.embed(&[0.03, -0.02, 0.05], 0.0), lattice.embed(&[3.0, 1.0, 2.0], 0.0));
            let (state, mut f) = ([0.02, u, v, w], [0.0; MOST]);
            equilibrium(lattice, 16384.0, force, state, &mut f);
            assert!(flow(lattice, 16384.0, force, &f).iter().zip(state).all(|(a, b)| (a - b).abs() < 1e-15));
        }
    }
}
