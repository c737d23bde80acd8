//! The cumulant collision of Geier, Schönherr, Pasquali and Krafczyk, Comput. Math. Appl. 70 (2015) 507.

use super::hermite::{Relaxation, Relaxed, along_axis, direction};
use super::{Operator, Site};
use crate::lattice::Lattice;
use pentad_core::number::{Float, Real};

/// All cumulants above the second relax to 0, so the moments after the collision are those of a Gaussian.
pub struct Cumulant;

/// Repeats a block for each of some whole numbers. LLVM does not unroll loops this large.
macro_rules! for_each {
    ($name:ident in [$($value:literal),*] $body:block) => {$({
        let $name: usize = $value;
        $body
    })*};
}

/// The Gaussian's moment of these orders, from those of lower ones: ⟨x_a g⟩ = u_a ⟨g⟩ + Σ s_ab ⟨∂_b g⟩.
#[inline(always)]
fn raised<R: Real>(cell: &Relaxed<R>, known: &[[[R; 3]; 3]; 3], mut orders: [usize; 3]) -> R {
    let axis = if orders[0] > 0 { 0 } else { 2 - usize::from(orders[1] > 0) };
    orders[axis] -= 1;
    let mut moment = cell.velocity[axis] * known[orders[0]][orders[1]][orders[2]];
    for_each!(other in [0, 1, 2] {
        if orders[other] > 0 {
            let mut lower = orders;
            lower[other] -= 1;
            let (stress, lower) = (cell.stress[axis][other], known[lower[0]][lower[1]][lower[2]]);
            moment = (if orders[other] == 2 { stress + stress } else { stress }).mul_add(lower, moment);
        }
    });
    moment
}

impl Operator for Cumulant {
    const DESCRIPTION: &str = "For fast flows on D3Q27. All cumulants above the second relax at once.";
    const LATTICES: &[Lattice] = &[Lattice::D3Q27];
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
        // The Hermite moments, by their orders along x, y and z.
        let mut h = [[[cell.density; 3]; 3]; 3];
        for_each!(x in [0, 1, 2] { for_each!(y in [0, 1, 2] { for_each!(z in [0, 1, 2] {
            if x + y + z > 0 {
                h[x][y][z] = raised(&cell, &h, [x, y, z]);
            }
        }); }); });
        let [[xx, xy, xz], [_, yy, yz], [_, _, zz]] = cell.second;
        [h[0][0][0], h[1][0][0], h[0][1][0], h[0][0][1]] =
            [cell.excess, cell.first[0], cell.first[1], cell.first[2]];
        [h[2][0][0], h[0][2][0], h[0][0][2], h[1][1][0], h[1][0][1], h[0][1][1]] = [xx, yy, zz, xy, xz, yz];

        // Each axis in turn goes from orders to speeds.
        for_each!(x in [0, 1, 2] {
            for_each!(y in [0, 1, 2] {
                h[x][y] = along_axis(h[x][y][0], h[x][y][1], h[x][y][2]);
            });
            for_each!(z in [0, 1, 2] {
                [h[x][0][z], h[x][1][z], h[x][2][z]] = along_axis(h[x][0][z], h[x][1][z], h[x][2][z]);
            });
        });
        for_each!(y in [0, 1, 2] { for_each!(z in [0, 1, 2] {
            let line = along_axis(h[0][y][z], h[1][y][z], h[2][y][z]);
            for_each!(x in [0, 1, 2] {
                f.put(direction([x as i32 - 1, y as i32 - 1, z as i32 - 1]), line[x]);
            });
        }); });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lattice::{C, MOST};

    /// The joint cumulant of the velocity's components along some axes, by the recursion over the subsets that hold the first.
    fn cumulant(f: &[f64; MOST], axes: &[usize]) -> f64 {
        let moment = |axes: &[usize]| {
            let product = |q: usize| axes.iter().map(|&a| f64::from(C[q][a])).product::<f64>();
            (0..MOST).map(|q| f[q] * product(q)).sum::<f64>() / f.iter().sum::<f64>()
        };
        let part = |subset: usize, side: usize| {
            Vec::from_iter((0..axes.len()).filter(|at| subset >> at & 1 == side).map(|at| axes[at]))
        };
        let proper = (1..(1 << axes.len()) - 1).step_by(2);
        moment(axes)
            - proper.map(|subset| cumulant(f, &part(subset, 1)) * moment(&part(subset, 0))).sum::<f64>()
    }

    #[test]
    fn the_shear_stress_relaxes_and_no_higher_cumulant_is_left() {
        let (lattice, omega) = (Lattice::D3Q27, 1.9);
        let whole = |f: &[f64; MOST]| std::array::from_fn(|q| f[q] + lattice.weight(q));
        let mut f: [f64; MOST] = std::array::from_fn(|q| 0.2 * lattice.weight(q) * (q as f64 * 2.4).sin());
        let before = whole(&f);
        Cumulant::collide(lattice, 1.0, &Cumulant::constants(lattice, [omega; 2], 0.0), None, &mut f);
        let trace = (0..3).map(|a| cumulant(&before, &[a, a])).sum::<f64>() / 3.0;
        assert!((whole(&f).iter().sum::<f64>() - before.iter().sum::<f64>()).abs() < 1e-15);
        for orders in 1..27 {
            let axes = [(0, orders % 3), (1, orders / 3 % 3), (2, orders / 9)]
                .map(|(axis, order)| vec![axis; order])
                .concat();
            let expected = match axes[..] {
                [_] => cumulant(&before, &axes),
                [a, b] => {
                    f64::from(a == b) / 3.0
                        + (1.0 - omega) * (cumulant(&before, &axes) - f64::from(a == b) * trace)
                }
                _ => 0.0,
            };
            assert!((cumulant(&whole(&f), &axes) - expected).abs() < 1e-14, "{axes:?}");
        }
    }
}
