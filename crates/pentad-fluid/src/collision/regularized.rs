//! The recursive regularised collision, after Malaspinas (arXiv:1505.06900).

use super::hermite::{Relaxation, Relaxed, direction};
use super::{Operator, Site};
use crate::lattice::Lattice;
use pentad_core::number::{Float, Real};

/// The Hermite moments above the second are those of the equilibrium, with the part that is linear in the stress.
pub struct Regularized;

/// Sets the four diagonal populations in the plane of two axes. Returns their sum, and their momentum along each axis.
#[inline(always)]
fn diagonals<R: Real>(cell: &Relaxed<R>, a: usize, b: usize, f: &mut impl Site<R>) -> [R; 3] {
    let k = |value: f64| cell.excess.lit(value);
    let (u, v, s) = (cell.velocity[a], cell.velocity[b], &cell.stress);
    let (uu, vv, uv, twice) = (u * u, v * v, u * v, s[a][b] + s[a][b]);
    let [aab, abb] = [(uu + s[a][a]).mul_add(v, u * twice), (vv + s[b][b]).mul_add(u, v * twice)];
    let aabb = (uu + s[a][a]).mul_add(vv, uu.mul_add(s[b][b], (uv + uv) * twice));
    // From Hermite moments to plain ones.
    let along_a = cell.density.mul_add(abb, k(1.0 / 3.0) * cell.first[a]);
    let along_b = cell.density.mul_add(aab, k(1.0 / 3.0) * cell.first[b]);
    let level = k(1.0 / 3.0).mul_add(cell.excess, cell.second[a][a] + cell.second[b][b]);
    let sum = cell.density.mul_add(aabb, k(1.0 / 3.0) * level);

    let at = |along_a: i32, along_b: i32| {
        let mut velocity = [0; 3];
        (velocity[a], velocity[b]) = (along_a, along_b);
        direction(velocity)
    };
    let (rising, falling) = (k(0.25) * (sum + cell.second[a][b]), k(0.25) * (sum - cell.second[a][b]));
    f.put(at(1, 1), k(0.25).mul_add(along_a + along_b, rising));
    f.put(at(-1, -1), k(-0.25).mul_add(along_a + along_b, rising));
    f.put(at(1, -1), k(0.25).mul_add(along_a - along_b, falling));
    f.put(at(-1, 1), k(-0.25).mul_add(along_a - along_b, falling));
    [sum, along_a, along_b]
}

/// Sets the two populations along an axis, given the sum and the momentum of the diagonal ones that move along it. Returns their sum.
#[inline(always)]
fn straight<R: Real>(cell: &Relaxed<R>, axis: usize, [sum, momentum]: [R; 2], f: &mut impl Site<R>) -> R {
    let (half, mut velocity) = (sum.lit(0.5), [0; 3]);
    let (both, odd) =
        (sum.lit(1.0 / 3.0).mul_add(cell.excess, cell.second[axis][axis]) - sum, cell.first[axis] - momentum);
    velocity[axis] = 1;
    f.put(direction(velocity), half * (both + odd));
    velocity[axis] = -1;
    f.put(direction(velocity), half * (both - odd));
    both
}

impl Operator for Regularized {
    const DESCRIPTION: &str =
        "For fast flows on D2Q9 and D3Q19. All moments above the second follow from the stress.";
    const LATTICES: &[Lattice] = &[Lattice::D2Q9, Lattice::D3Q19];
    const HAS_EDDY_VISCOSITY: bool = true;

    type Forced = Self;
    type Constants<R: Copy> = Relaxation<R>;

    fn constants<T: Float>(_: Lattice, [omega, _]: [f64; 2], smagorinsky: f64) -> Relaxation<T> {
        Relaxation::new(omega, smagorinsky)
    }

    #[inline(always)]
    fn collide<R: Real>(
        lattice: Lattice,
        unit: f64,
        rates: &Relaxation<R>,
        force: Option<[R; 3]>,
        f: &mut impl Site<R>,
    ) {
        let cell = Relaxed::new(lattice, unit, rates, force, f);
        let xz = diagonals(&cell, 0, 2, f);
        let moving = if lattice.dimensions() == 2 {
            xz[0] + straight(&cell, 0, [xz[0], xz[1]], f) + straight(&cell, 2, [xz[0], xz[2]], f)
        } else {
            let (xy, yz) = (diagonals(&cell, 0, 1, f), diagonals(&cell, 1, 2, f));
            let x = straight(&cell, 0, [xy[0] + xz[0], xy[1] + xz[1]], f);
            let y = straight(&cell, 1, [xy[0] + yz[0], xy[2] + yz[1]], f);
            let z = straight(&cell, 2, [xz[0] + yz[0], xz[2] + yz[2]], f);
            (xy[0] + xz[0] + yz[0]) + (x + y + z)
        };
        f.put(0, cell.excess - moving);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lattice::{C, MOST};

    /// With Guo's force in the first two moments, and Malaspinas's recursion in the others.
    #[test]
    fn it_leaves_the_hermite_moments_of_the_paper() {
        for lattice in [Lattice::D2Q9, Lattice::D3Q19] {
            let (omega, force, axes) = (1.7, lattice.embed(&[2e-3, -1e-3, 3e-3], 0.0), lattice.axes());
            let moment = |f: &[f64; MOST], of: &[usize]| {
                let factor = |q: usize, a: usize| {
                    [1.0, f64::from(C[q][a]), f64::from(C[q][a].pow(2)) - 1.0 / 3.0]
                        [of.iter().filter(|&&b| b == a).count()]
                };
                (0..lattice.velocities())
                    .map(|q| (f[q] + lattice.weight(q)) * factor(q, 0) * factor(q, 1) * factor(q, 2))
                    .sum::<f64>()
            };
            let before: [f64; MOST] = std::array::from_fn(|q| 0.004 * (q as f64 * 2.4).sin());
            let mut after = before;
            Regularized::collide(
                lattice,
                1.0,
                &Regularized::constants(lattice, [omega; 2], 0.0),
                Some(force),
                &mut after,
            );
            let rho = moment(&before, &[]);
            let u = [0, 1, 2].map(|a| (moment(&before, &[a]) + force[a] / 2.0) / rho);
            let pushed = |a: usize, b: usize| (u[a] * force[b] + u[b] * force[a]) / 2.0;
            let off = |a: usize, b: usize| moment(&before, &[a, b]) + pushed(a, b) - rho * u[a] * u[b];
            let mean = axes.iter().map(|&a| off(a, a)).sum::<f64>() / axes.len() as f64;
            let kept = |a: usize, b: usize| (1.0 - omega) * (off(a, b) - f64::from(a == b) * mean);
            let check = |of: &[usize], expected: f64| {
                assert!((moment(&after, of) - expected).abs() < 1e-15, "{lattice:?} {of:?}")
            };
            check(&[], rho);
            for (a, b) in axes.iter().flat_map(|&a| axes.iter().map(move |&b| (a, b))) {
                check(&[a], rho * u[a] + force[a] / 2.0);
                check(&[a, b], rho * u[a] * u[b] + kept(a, b) + pushed(a, b));
                if a != b {
                    let (uu, vv) = (u[a] * u[a], u[b] * u[b]);
                    check(&[a, a, b], rho * uu * u[b] + u[b] * kept(a, a) + 2.0 * u[a] * kept(a, b));
                    check(
                        &[a, a, b, b],
                        rho * uu * vv + vv * kept(a, a) + uu * kept(b, b) + 4.0 * u[a] * u[b] * kept(a, b),
                    );
                }
            }
        }
    }
}
