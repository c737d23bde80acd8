//! The TRT collision of a generalised Newtonian fluid, whose viscosity depends on the shear rate.
//!
//! A cell's stress is proportional to its shear rate times its relaxation time, which depends on that rate again. The host solves
//! this once for every stress, so a cell only interpolates its viscosity in a table, and keeps no state.

use super::cell::{Site, along, lead, moments};
use super::hermite::squared_stress;
use crate::lattice::{Lattice, for_pairs, shell};
use pentad_core::number::Real;

/// The table covers the squared stresses from 2 to the power −`OCTAVES` up to 1, with so many equal segments in each octave.
const OCTAVES: i32 = 90;
const SEGMENTS: i32 = 64;

/// The product of the shear rate and the relaxation time at each entry of the table.
pub fn nodes() -> impl ExactSizeIterator<Item = f64> {
    (0..OCTAVES * SEGMENTS + 1).map(|node| {
        let square =
            2f64.powi(node / SEGMENTS - OCTAVES) * (1.0 + f64::from(node % SEGMENTS) / f64::from(SEGMENTS));
        // The stress over the density is −2/3 τ S, and the shear rate is √(2 S:S).
        1.5 * (2.0 * square).sqrt()
    })
}

/// A table of τ − 1/2 at the [`nodes`].
pub trait Table<R> {
    /// The entry with this whole number, and the next.
    fn pair(&self, index: R) -> [R; 2];
}

impl<T: pentad_core::number::Float> Table<T> for [T] {
    fn pair(&self, index: T) -> [T; 2] {
        [0, 1].map(|next| self[index.to_f64() as usize + next])
    }
}

/// τ − 1/2 at a squared stress. Any number, and what is none, gives an index within the table.
#[inline(always)]
fn interpolate<R: Real>(square: R, table: &(impl Table<R> + ?Sized)) -> R {
    let (lowest, highest, segments) =
        (square.lit(2f64.powi(-OCTAVES)), square.lit(0.5), square.lit(SEGMENTS.into()));
    let square = R::select(lowest.less(square), square, lowest);
    let square = R::select(square.less(highest), square, highest);
    let octave = square.exponent();
    let position = (square * (-octave).power_of_two() - square.lit(1.0)) * segments;
    let [low, high] = table.pair((octave + square.lit(OCTAVES.into())) * segments + position.floor());
    (position - position.floor()).mul_add(high - low, low)
}

/// Collides a cell with Guo's force, at the rates that its stress and the `magic` parameter give.
#[inline(always)]
pub fn collide<R: Real>(
    lattice: Lattice,
    unit: f64,
    magic: R,
    table: &(impl Table<R> + ?Sized),
    force: [R; 3],
    f: &mut impl Site<R>,
) {
    let (excess, j) = moments(lattice, f);
    let (half, one, (shares, denominator)) = (excess.lit(0.5), excess.lit(1.0), lattice.shares());
    let (j, inverse) = (lead(j, half, force), (excess.lit(unit) + excess).reciprocal());
    let u = [j[0] * inverse, j[1] * inverse, j[2] * inverse];
    let even_time = interpolate(squared_stress(lattice, inverse, u, force, f), table);
    let (even_rate, odd_rate) = ((half + even_time).reciprocal(), even_time / half.mul_add(even_time, magic));

    // The force leads the momentum as in `Equilibrium`. Dividing by the weights' denominator rounds without a bias, so momentum does not drift.
    let (j_even, j_odd, third) = (
        lead(j, even_time + even_time, force),
        lead(j, magic / even_time, force),
        one.lit(denominator / 3.0),
    );
    let j_odd = [j_odd[0] / third, j_odd[1] / third, j_odd[2] / third];
    let level =
        one.lit(-1.5).mul_add(u[0].mul_add(j_even[0], u[1].mul_add(j_even[1], u[2] * j_even[2])), excess);
    let mut rest = excess;
    for_pairs!(q in lattice {
        let (even, odd) = (half * (f.get(q) + f.get(q + 1)), half * (f.get(q) - f.get(q + 1)));
        let settled = one.lit(lattice.weight(q)) * (one.lit(4.5) * along(q, u)).mul_add(along(q, j_even), level);
        let even = even_rate.mul_add(settled - even, even);
        let odd = odd_rate.mul_add(one.lit(shares[shell(q)]) * along(q, j_odd) - odd, odd);
        f.put(q, even + odd);
        f.put(q + 1, even - odd);
        rest = rest - (even + even);
    });
    f.put(0, rest);
}

#[test]
fn at_one_viscosity_it_is_trt() {
    use crate::lattice::MOST;
    for lattice in [Lattice::D2Q9, Lattice::D3Q19, Lattice::D3Q27] {
        let (force, table) = (lattice.embed(&[2e-3, -1e-3, 3e-3], 0.0), vec![0.3; nodes().len()]);
        let mut f: [f64; MOST] = std::array::from_fn(|q| 0.01 * (q as f64 * 2.4).sin());
        let (mut expected, trt) = (f, super::Collision::Trt);
        trt.collide(
            lattice,
            1.0,
            &trt.constants(lattice, [1.0 / 0.8, 1.0 / 1.1], 0.0, true),
            Some(force),
            &mut expected,
        );
        collide(lattice, 1.0, 0.18, &table[..], force, &mut f);
        assert!(f.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-15), "{lattice:?}");
    }
}
