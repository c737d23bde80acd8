//! What the collisions share that keep only a cell's density, velocity and stress. All higher moments follow from those ten.
//!
//! The populations are rebuilt from their Hermite moments, which are 0 at rest. Each sum takes its last term as what the others
//! leave, so rounded constants do not make mass or momentum drift.

use super::cell::{Site, add_signed, flow, lead, moments};
use super::constants::constants;
use crate::lattice::{C, Lattice, for_pairs};
use pentad_core::number::{Float, Real};

const EDDY: f64 = 18.0 * std::f64::consts::SQRT_2;

constants! {
    /// The constants of a relaxation with Smagorinsky's eddy viscosity, (C Δx)² |S|, wherever that exceeds the fluid's own.
    pub struct Relaxation<R> {
        /// Twice the relaxation time without it.
        twice_time: R,
        /// 18 √2 C².
        eddy: R,
    }
}

impl<T: Float> Relaxation<T> {
    pub fn new(omega: f64, smagorinsky: f64) -> Self {
        Self { twice_time: T::from_f64(2.0 / omega), eddy: T::from_f64(EDDY * smagorinsky * smagorinsky) }
    }
}

/// A cell whose stress has relaxed.
pub struct Relaxed<R> {
    /// The density's excess, and the density.
    pub excess: R,
    pub density: R,
    /// The velocity, with half a step of the force.
    pub velocity: [R; 3],
    /// The second cumulants of the velocities, less those at rest.
    pub stress: [[R; 3]; 3],
    /// The first and the second Hermite moments, with the whole force.
    pub first: [R; 3],
    pub second: [[R; 3]; 3],
}

/// Σ c_a c_b f.
#[inline(always)]
fn second_moment<R: Real>(lattice: Lattice, a: usize, b: usize, f: &impl Site<R>) -> R {
    let mut sum = None;
    for_pairs!(q in lattice {
        sum = add_signed(sum, C[q][a] * C[q][b], f.get(q) + f.get(q + 1));
    });
    sum.unwrap_or(f.get(0).lit(0.0))
}

/// A symmetric tensor from an expression in its two indices. It is 0 on the axis that 2D lacks.
macro_rules! symmetric {
    ($lattice:ident, $zero:ident, |$a:ident, $b:ident| $value:expr) => {{
        macro_rules! part {
            ($first:literal, $second:literal) => {{
                let ($a, $b): (usize, usize) = ($first, $second);
                if $lattice.dimensions() == 3 || ($a != 1 && $b != 1) { $value } else { $zero }
            }};
        }
        let (xy, xz, yz) = (part!(0, 1), part!(0, 2), part!(1, 2));
        [[part!(0, 0), xy, xz], [xy, part!(1, 1), yz], [xz, yz, part!(2, 2)]]
    }};
}

/// A symmetric tensor without its trace.
#[inline(always)]
fn traceless<R: Real>(lattice: Lattice, raw: &[[R; 3]; 3]) -> [[R; 3]; 3] {
    let zero = raw[0][0].lit(0.0);
    let mean = (raw[0][0] + raw[1][1] + raw[2][2]) * zero.lit(1.0 / lattice.dimensions() as f64);
    symmetric!(lattice, zero, |a, b| if a == b { raw[a][b] - mean } else { raw[a][b] })
}

/// The sum of the squares of its parts.
#[inline(always)]
fn squared<R: Real>(s: &[[R; 3]; 3]) -> R {
    let shear = s[0][1].mul_add(s[0][1], s[0][2].mul_add(s[0][2], s[1][2] * s[1][2]));
    s[0][0].mul_add(s[0][0], s[1][1].mul_add(s[1][1], s[2][2].mul_add(s[2][2], shear + shear)))
}

impl<R: Real> Relaxed<R> {
    /// Relaxes the shear stress at the viscosity's rate, and the trace at once, which damps sound on the scale of the cells.
    #[inline(always)]
    pub fn new(
        lattice: Lattice,
        unit: f64,
        rates: &Relaxation<R>,
        force: Option<[R; 3]>,
        f: &impl Site<R>,
    ) -> Self {
        let (excess, j) = moments(lattice, f);
        let (zero, half, one) = (excess.lit(0.0), excess.lit(0.5), excess.lit(1.0));
        let (density, middle) = (excess.lit(unit) + excess, force.map_or(j, |force| lead(j, half, force)));
        let inverse = density.reciprocal();
        let u = [middle[0] * inverse, middle[1] * inverse, middle[2] * inverse];
        let pushed = symmetric!(lattice, zero, |a, b| match force {
            Some(force) => half * u[a].mul_add(force[b], u[b] * force[a]),
            None => zero,
        });
        let raw = symmetric!(lattice, zero, |a, b| {
            let sum = second_moment(lattice, a, b, f);
            let sum = if force.is_some() { sum + pushed[a][b] } else { sum };
            sum.mul_add(inverse, -(u[a] * u[b]))
        });
        let s = traceless(lattice, &raw);

        // The stress is proportional to the strain rate and to the relaxation time, which thus solves a quadratic equation.
        let twice = half + rates.eddy.mul_add(squared(&s).sqrt(), excess.lit(0.25)).sqrt();
        let twice = R::select(twice.less(rates.twice_time), rates.twice_time, twice);
        let keep = excess.lit(-2.0).mul_add(twice.reciprocal(), one);
        let stress = symmetric!(lattice, zero, |a, b| keep * s[a][b]);
        let second = symmetric!(lattice, zero, |a, b| {
            let moment = density * u[a].mul_add(u[b], stress[a][b]);
            if force.is_some() { moment + pushed[a][b] } else { moment }
        });
        let first = force.map_or(j, |force| lead(j, one, force));
        Self { excess, density, velocity: u, stress, first, second }
    }
}

/// The sum of the squares of the shear stress over the density, in a cell that is about to collide under `force` at the velocity `u`.
#[inline(always)]
pub fn squared_stress<R: Real>(
    lattice: Lattice,
    inverse_density: R,
    u: [R; 3],
    force: [R; 3],
    f: &impl Site<R>,
) -> R {
    let zero = inverse_density.lit(0.0);
    let raw = symmetric!(lattice, zero, |a, b| {
        let sum =
            zero.lit(0.5).mul_add(u[a].mul_add(force[b], u[b] * force[a]), second_moment(lattice, a, b, f));
        sum.mul_add(inverse_density, -(u[a] * u[b]))
    });
    squared(&traceless(lattice, &raw))
}

/// The eddy viscosity of a cell that has just collided under `force`. Where the fluid's own viscosity was the larger, this is less
/// than that.
///
/// The stress that a collision leaves is proportional to 6ν (1 − 6ν), of which this takes the lower root.
#[inline(always)]
pub fn eddy_viscosity<R: Real>(
    lattice: Lattice,
    unit: f64,
    smagorinsky: f64,
    force: [R; 3],
    f: &impl Site<R>,
) -> R {
    let [excess, u @ ..] = flow(lattice, unit, force, f);
    let (zero, one) = (excess.lit(0.0), excess.lit(1.0));
    let inverse = (excess.lit(unit) * (one + excess)).reciprocal();
    let raw = symmetric!(lattice, zero, |a, b| second_moment(lattice, a, b, f) * inverse - u[a] * u[b]);
    let demand = excess.lit(EDDY * smagorinsky * smagorinsky) * squared(&traceless(lattice, &raw)).sqrt();
    let room = one - excess.lit(4.0) * demand;
    demand / (excess.lit(3.0) * (one + R::select(room.less(zero), zero, room).sqrt()))
}

/// The direction of a velocity.
#[inline(always)]
pub const fn direction([x, y, z]: [i32; 3]) -> usize {
    const TABLE: [usize; 27] = {
        let (mut table, mut q) = ([0; 27], 0);
        while q < 27 {
            table[(13 + C[q][0] + 3 * C[q][1] + 9 * C[q][2]) as usize] = q;
            q += 1;
        }
        table
    };
    TABLE[(13 + x + 3 * y + 9 * z) as usize]
}

/// The populations with the speeds −1, 0 and 1 along an axis, from their Hermite moments of the orders 0, 1 and 2.
#[inline(always)]
pub fn along_axis<R: Real>(zeroth: R, first: R, second: R) -> [R; 3] {
    let half = zeroth.lit(0.5);
    let even = zeroth.mul_add(zeroth.lit(1.0 / 6.0), half * second);
    [(-half).mul_add(first, even), zeroth - (even + even), half.mul_add(first, even)]
}
