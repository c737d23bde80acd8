//! The regularised collision of Latt and Chopard.

use super::constants::constants;
use super::rates::{Equilibrium, Rates};
use super::{Operator, Site, add_signed, along, moments};
use crate::lattice::{C, Lattice, for_pairs, shell};
use pentad_core::number::{Float, Real};

/// f ← f_eq + (1 − ω) 9/2 w H : Σ H (f − f_eq), with H = c c − I/3.
///
/// The projection leaves f_eq as it is. So the even part becomes ω f_eq + (1 − ω) w (ρ + 9/2 H : Σ H f), and
/// the odd part that of f_eq.
pub struct Projected;

constants! {
    /// The constants of [`Projected`].
    pub struct Constants<R> {
        /// The rates ω and 1.
        rates: Rates<R>,
        /// (1 − ω) w for each shell.
        kept: [R; 4],
    }
}

impl Operator for Projected {
    const DESCRIPTION: &str = "One relaxation rate, and only the stress is kept out of equilibrium.";

    type Forced = Self;
    type Constants<R: Copy> = Constants<R>;

    fn constants<T: Float>(lattice: Lattice, [omega, _]: [f64; 2], _: f64) -> Constants<T> {
        let (rates, (shares, denominator)) = (Rates::<T>::new(lattice, [omega, 1.0]), lattice.shares());
        Constants { kept: shares.map(|share| rates.keep * T::from_f64(share / denominator)), rates }
    }

    #[inline(always)]
    fn collide<R: Real>(
        lattice: Lattice,
        unit: f64,
        Constants { rates, kept }: &Constants<R>,
        force: Option<[R; 3]>,
        f: &mut impl Site<R>,
    ) {
        let equilibrium = Equilibrium::new(lattice, unit, rates, force, f);
        let excess = moments(lattice, f).0;
        let [x, y, z] =
            [stress(lattice, 0, excess, f), stress(lattice, 1, excess, f), stress(lattice, 2, excess, f)];
        let level = excess.lit(-1.5).mul_add(x[0] + y[1] + z[2], excess);
        // The population at rest takes the mass that is left, so `kept` need not be exact.
        let mut rest = excess;
        for_pairs!(q in lattice {
            let projected = excess.lit(4.5).mul_add(along(q, [along(q, x), along(q, y), along(q, z)]), level);
            let even = kept[shell(q)].mul_add(projected, equilibrium.even(rates, q));
            // The exact rate nearest to 1 keeps a trace of the odd part.
            let odd = rates.half_keep_odd * (f.get(q) - f.get(q + 1));
            let odd = rates.odd[shell(q)].mul_add(equilibrium.flux(q), odd);
            f.put(q, even + odd);
            f.put(q + 1, even - odd);
            rest = rest - (even + even);
        });
        f.put(0, rest);
    }
}

/// A row of Σ H f. In 2D, that of axis 1 is zero.
#[inline(always)]
fn stress<R: Real>(lattice: Lattice, axis: usize, excess: R, f: &impl Site<R>) -> [R; 3] {
    let (mut row, zero) = ([None; 3], excess.lit(0.0));
    if lattice.dimensions() == 3 || axis != 1 {
        row[axis] = Some(excess.lit(-1.0 / 3.0) * excess);
    }
    for_pairs!(q in lattice {
        let sum = f.get(q) + f.get(q + 1);
        row[0] = add_signed(row[0], C[q][axis] * C[q][0], sum);
        row[1] = add_signed(row[1], C[q][axis] * C[q][1], sum);
        row[2] = add_signed(row[2], C[q][axis] * C[q][2], sum);
    });
    [row[0].unwrap_or(zero), row[1].unwrap_or(zero), row[2].unwrap_or(zero)]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::case::{Case, decomposition};
    use crate::cpu::CpuEngine;
    use crate::engine::{Engine, Problem};
    use crate::lattice::MOST;
    use crate::settings::{Collision, Fluid, Storage};
    use crate::validation::scenes;
    use pentad_core::backend::{Backend, Device};
    use pentad_core::grid::Region;
    use pentad_core::solver::Context;
    use std::f64::consts::TAU;
    use std::sync::Arc;

    const LATTICES: [Lattice; 3] = [Lattice::D2Q9, Lattice::D3Q19, Lattice::D3Q27];

    fn fluid(lattice: Lattice, side: usize) -> Fluid {
        Fluid::new(lattice, &[side, side, 2][..lattice.dimensions()])
            .collision(Collision::Projected)
            .omega(1.6)
            .storage(Storage::F64)
    }

    /// The relative error of the velocity once a vortex has decayed to 44%.
    fn vortex_error(lattice: Lattice, side: usize) -> f64 {
        let case = Arc::new(Case::new(&fluid(lattice, side), &Context::default()).unwrap());
        let (wave, steps, whole) = (TAU / side as f64, side * side / 4, Region::whole(case.frame.cells));
        let vortex = |speed: f64| {
            Vec::from_iter((0..whole.cells()).map(|cell| {
                let [x, y, _] = lattice.on_case_axes(whole.cell(cell), 0).map(|index| wave * index as f64);
                let [u, v, w] = lattice.embed(&[speed * x.sin() * y.cos(), -speed * x.cos() * y.sin()], 0.0);
                [0.75 * speed * speed * ((2.0 * x).cos() + (2.0 * y).cos()), u, v, w]
            }))
        };
        let start = 0.05 * wave;
        let end = start * (-2.0 * case.viscosity() * wave * wave * steps as f64).exp();

        let block = decomposition::block(&case, 0, [1; 3]).unwrap();
        let (problem, backend) = (Problem::new::<f64>(case, block), Backend::open(Device::Cpu, Some(1)));
        let mut engine = CpuEngine::<f64>::new(Arc::new(problem.unwrap()), backend.unwrap().cpu).unwrap();
        let mut flow = vortex(start);
        engine.write_flow(whole, &flow).unwrap();
        engine.advance(steps as u64).unwrap();
        engine.read_flow(whole, &mut flow).unwrap();
        let miss =
            |(a, b): (&[f64; 4], [f64; 4])| (1..4).map(|part| (a[part] - b[part]).powi(2)).sum::<f64>();
        (2.0 * flow.iter().zip(vortex(end)).map(miss).sum::<f64>() / whole.cells() as f64).sqrt() / end
    }

    #[test]
    fn a_taylor_green_vortex_decays_at_second_order() {
        for lattice in LATTICES {
            let [coarse, fine] = [32, 64].map(|side| vortex_error(lattice, side));
            // The error is of the order of the squared wave number, which is 0.01.
            assert!(
                fine < 0.01 && ((coarse / fine).log2() - 2.0).abs() < 0.1,
                "{lattice:?}: {coarse} {fine}"
            );
        }
    }

    /// On whole populations, with Guo's source term.
    #[test]
    fn it_equals_the_textbook_form() {
        for (lattice, push) in LATTICES.into_iter().flat_map(|l| [(l, 0.0), (l, 1e-3)]) {
            let (omega, force) = (1.7, lattice.embed(&[2.0 * push, -push, 3.0 * push], 0.0));
            let mut f: [f64; MOST] = std::array::from_fn(|q| 0.01 * (q as f64 * 2.4).sin());
            let (all, c) = (|| 0..lattice.velocities(), |q: usize, a: usize| f64::from(C[q][a]));
            let whole = Vec::from_iter(all().map(|q| f[q] + lattice.weight(q)));
            let moment = |of: &dyn Fn(usize) -> f64| all().map(|q| of(q) * whole[q]).sum::<f64>();
            let hermite = |q, a, b| c(q, a) * c(q, b) - f64::from(a == b) / 3.0;
            let rho = moment(&|_| 1.0);
            let u = [0, 1, 2].map(|a| (moment(&|q| c(q, a)) + force[a] / 2.0) / rho);
            let stress = |a: usize, b: usize| {
                let (now, settled) = (moment(&|q| hermite(q, a, b)), rho * u[a] * u[b]);
                settled
                    + (1.0 - omega) * (now - settled)
                    + (1.0 - omega / 2.0) * (u[a] * force[b] + u[b] * force[a])
            };
            let constants = Projected::constants(lattice, [omega; 2], 0.0);
            Projected::collide(lattice, 1.0, &constants, (push > 0.0).then_some(force), &mut f);
            for q in all() {
                let of_axis = |&a: &usize| {
                    let second = lattice.axes().iter().map(|&b| hermite(q, a, b) * stress(a, b)).sum::<f64>();
                    3.0 * c(q, a) * (rho * u[a] + force[a] / 2.0) + 4.5 * second
                };
                let expected =
                    lattice.weight(q) * (rho - 1.0 + lattice.axes().iter().map(of_axis).sum::<f64>());
                assert!((f[q] - expected).abs() < 2e-15, "{lattice:?} {push} {q}");
            }
        }
    }

    #[test]
    fn it_gets_scenes_and_refuses_what_it_lacks() {
        let case = |fluid: Fluid| Case::new(&fluid, &Context::default());
        let scenes =
            scenes::all().into_iter().filter(|(_, fluid)| fluid.collision == Some(Collision::Projected));
        let forced = Vec::from_iter(scenes.map(|(_, fluid)| case(fluid).unwrap().is_forced()));
        assert_eq!(forced, [false, true].repeat(3));
        let plain = || fluid(Lattice::D2Q9, 8);
        assert_eq!(case(plain().magic(0.25)).unwrap_err().key(), Some("fluid.magic"));
        assert_eq!(case(plain().temperature(1e-4)).unwrap_err().key(), Some("fluid.temperature"));
    }

    #[test]
    fn the_manual_shows_this_file() {
        let (code, _) = include_str!("projected.rs").split_once("\n#[cfg(test)]").unwrap();
        let manual = include_str!("../../../../docs/extending.md");
        assert!(manual.contains(&format!("```rust\n{code}```\n")), "copy it into docs/extending.md");
    }
}
