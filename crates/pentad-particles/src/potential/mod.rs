//! Pair potentials, written once for every back end.
//!
//! Each returns `[force_over_r, energy]` from r². `force_over_r` is −U′(r)/r (`fpair` in LAMMPS), so the force on a
//! particle is that times its position minus the other's.

mod closed_form;
mod entry;
mod rare;

pub use closed_form::{ClosedForm, Sample};
pub use lennard_jones::lennard_jones;
pub use rare::SplitPairs;

use crate::checks::Keys;
use closed_form::closed_forms;
use pentad_core::Result;
use pentad_core::expression::{Expression, powers_of_distance};
use pentad_core::number::Real;
use settings::{LennardJones, Pair, Shift};

closed_forms! {
    lennard_jones: LennardJones = "4ε((σ/r)¹² − (σ/r)⁶).";
    wca: Wca = "Its repulsive part, raised by ε and cut at 2^(1/6) σ.";
    yukawa: Yukawa = "A e^(−κr)/r.";
    repulsion: Repulsion = "The repulsion of Berkeley's CS267, with the force (c/r − 1)/(r × compliance) inside the cutoff c.";
    #[cfg(test)]
    morse: Morse = "D (e^(−2α(r − r₀)) − 2e^(−α(r − r₀))).";
}

/// The numbers of one term for one pair of types: the square of the cutoff, which is 0 where the term does
/// not act, three that its [`Form`] explains, the two shifts, and a fourth of the form.
pub type Coefficients<R> = [R; 8];

pub const CUTOFF_SQUARED: usize = 0;
/// What is taken off the energy.
pub const ENERGY_SHIFT: usize = 4;
/// What is taken off the force.
pub const FORCE_SHIFT: usize = 5;

/// Lays out a cutoff and the four numbers of a form, without shifts.
pub fn coefficients((cutoff, [a, b, c, d]): (f64, [f64; 4])) -> Coefficients<f64> {
    [cutoff * cutoff, a, b, c, 0.0, 0.0, d, 0.0]
}

/// A line of the list of closed forms.
pub struct Listed {
    /// Its key in an entry.
    pub key: &'static str,
    /// Checks it, if the entry has it.
    pub check: fn(&mut Pair, &Keys) -> Option<Result<Checked>>,
    pub samples: fn() -> Vec<Sample>,
}

/// A closed form whose parameters have passed their check.
pub struct Checked {
    pub form: Form,
    pub coefficients: Coefficients<f64>,
    /// See [`ClosedForm::SHIFT`].
    pub shift: Option<Shift>,
    /// See [`ClosedForm::as_lennard_jones`].
    pub lennard_jones: Option<LennardJones>,
}

impl Checked {
    fn new<P: ClosedForm>(potential: &mut P, form: Form, keys: &Keys) -> Result<Self> {
        let coefficients = coefficients(potential.coefficients(keys)?);
        let lennard_jones = potential.as_lennard_jones();
        let form = if lennard_jones.is_some() { Form::LennardJones } else { form };
        Ok(Self { form, coefficients, shift: P::SHIFT, lennard_jones })
    }
}

/// One form, for the pairs of types that have it.
#[derive(Clone, Debug)]
pub struct Term {
    pub form: Form,
    /// At `own type × types + other type`.
    pub coefficients: Vec<Coefficients<f64>>,
}

/// All pair potentials of a case.
#[derive(Clone, Debug, Default)]
pub struct Pairs {
    pub types: usize,
    pub terms: Vec<Term>,
    /// The tables' cubics in the fraction of their interval, from the constant up.
    pub knots: Vec<[f64; 4]>,
}

/// What the formulas need and each back end fetches in its own way.
pub trait Lookup<R: Real> {
    /// The knots at a whole number.
    fn knots(&self, index: R) -> [R; 4];

    /// The values of two expressions in the powers of the distance.
    #[inline(always)]
    fn values(&self, expressions: &[Expression; 2], r2: R) -> [R; 2] {
        let powers = powers_of_distance(r2);
        expressions.each_ref().map(|expression| expression.evaluate(&powers))
    }
}

/// Below the first distance a table knows nothing, so the result is not a number.
#[inline(always)]
fn table<R: Real>(r2: R, c: &Coefficients<R>, lookup: &impl Lookup<R>) -> [R; 2] {
    let (r, zero, last) = (r2.sqrt(), r2.lit(0.0), c[6]);
    let place = (r - c[1]) * c[2];
    let interval = R::select(zero.less(place), R::select(place.less(last), place.floor(), last), zero);
    let t = R::select(place.less(zero), r.lit(f64::NAN), place - interval);
    let [k0, k1, k2, k3] = lookup.knots(interval + c[3]);
    let slope = (k3 * r.lit(3.0)).mul_add(t, k2 + k2).mul_add(t, k1);
    [-(slope * c[2] * r.reciprocal()), k3.mul_add(t, k2).mul_add(t, k1).mul_add(t, k0)]
}

/// Applies the shifts to a force over r and an energy.
#[inline(always)]
pub fn shift<R: Real>(
    [force_over_r, energy]: [R; 2],
    r2: R,
    c: &Coefficients<R>,
    shifts_force: bool,
) -> [R; 2] {
    let energy = energy - c[ENERGY_SHIFT];
    if !shifts_force {
        return [force_over_r, energy];
    }
    let r = r2.sqrt();
    [force_over_r - c[FORCE_SHIFT] * r.reciprocal(), c[FORCE_SHIFT].mul_add(r, energy)]
}

impl Term {
    pub fn shifts_force(&self) -> bool {
        self.coefficients.iter().any(|c| c[FORCE_SHIFT] != 0.0)
    }

    /// A coefficient, if all pairs of types share it.
    pub fn shared(&self, slot: usize) -> Option<f64> {
        let first = self.coefficients[0][slot];
        self.coefficients.iter().all(|c| c[slot] == first).then_some(first)
    }
}

impl Pairs {
    /// The longest cutoff.
    pub fn cutoff(&self) -> f64 {
        let squares = self.terms.iter().flat_map(|term| &term.coefficients).map(|c| c[CUTOFF_SQUARED]);
        squares.fold(0.0, f64::max).sqrt()
    }

    /// Whether the potential depends on the types.
    pub fn has_types(&self) -> bool {
        self.terms.iter().any(|term| term.coefficients.iter().any(|c| *c != term.coefficients[0]))
    }

    /// The term, if Lennard-Jones without a force shift is all there is.
    pub fn plain_lennard_jones(&self) -> Option<&Term> {
        match &self.terms[..] {
            [term] if matches!(term.form, Form::LennardJones) && !term.shifts_force() => Some(term),
            _ => None,
        }
    }

    /// Returns the force over r and the energy between two types, in plain `f64`.
    pub fn between(&self, own: u32, other: u32, r2: f64) -> [f64; 2] {
        let mut sum = [0.0; 2];
        for term in &self.terms {
            let c = &term.coefficients[own as usize * self.types + other as usize];
            if r2 < c[CUTOFF_SQUARED] {
                let [force_over_r, energy] =
                    shift(term.form.evaluate(r2, c, self), r2, c, c[FORCE_SHIFT] != 0.0);
                sum = [sum[0] + force_over_r, sum[1] + energy];
            }
        }
        sum
    }
}

impl Lookup<f64> for Pairs {
    fn knots(&self, index: f64) -> [f64; 4] {
        self.knots[index as usize]
    }
}
