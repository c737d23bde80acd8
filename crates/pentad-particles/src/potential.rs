//! Pair potentials, written once for every back end.
//!
//! Each returns `[force_over_r, energy]` from r². `force_over_r` is −U′(r)/r (`fpair` in LAMMPS), so the force on a
//! particle is that times its position minus the other's.

use pentad_core::expression::Expression;
use pentad_core::number::{Real, elementary};

/// The numbers of one term for one pair of types: the square of the cutoff, which is 0 where the term does
/// not act, three that its [`Form`] explains, the two shifts, and a fourth of the form.
pub type Coefficients<R> = [R; 8];

pub const CUTOFF_SQUARED: usize = 0;
/// What is taken off the energy.
pub const ENERGY_SHIFT: usize = 4;
/// What is taken off the force.
pub const FORCE_SHIFT: usize = 5;

/// A kind of potential, with coefficients a, b, c and d.
#[derive(Clone, Debug)]
pub enum Form {
    /// −U′/r = a r⁻⁸ (r⁻⁶ − b), with a = 48εσ¹² and b = 1/(2σ⁶). U = c r⁻⁶ (r⁻⁶ − 2b), with c = 4εσ¹².
    LennardJones,
    /// U = a e^(−br)/r.
    Yukawa,
    /// −U′/r = (a/r − 1)/(r² c), which is held constant below r² = b.
    Repulsion,
    /// Cubics on d + 1 intervals from r = a, b to a unit of length, the first of which is knot c.
    Table,
    /// U(r) and U′(r).
    Expression(Box<[Expression; 2]>),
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
pub trait Lookup<R> {
    /// The knots at a whole number.
    fn knots(&self, index: R) -> [R; 4];

    /// The values of two expressions at the distance `r`.
    fn values(&self, expressions: &[Expression; 2], r: R) -> [R; 2];
}

#[inline(always)]
pub fn lennard_jones<R: Real>(r2: R, a: R, b: R, c: R) -> [R; 2] {
    let i2 = r2.reciprocal();
    let i4 = i2 * i2;
    let excess = i4.mul_add(i2, -b);
    [i4 * i4 * excess * a, i4 * i2 * (excess - b) * c]
}

#[inline(always)]
fn yukawa<R: Real>(r2: R, a: R, b: R) -> [R; 2] {
    let r = r2.sqrt();
    let inverse = r.reciprocal();
    let energy = a * elementary::exp(-(b * r)) * inverse;
    [energy * (b + inverse) * inverse, energy]
}

/// Stored runs go on bit for bit only while these operations keep their order.
#[inline(always)]
fn repulsion<R: Real>(r2: R, range: R, least_r2: R, compliance: R) -> [R; 2] {
    let (one, held) = (r2.lit(1.0), R::select(r2.less(least_r2), least_r2, r2));
    let ratio = range / held.sqrt();
    let force_over_r = (ratio - one) / held / compliance;
    [
        force_over_r,
        (ratio - one - elementary::ln(ratio)) / compliance + r2.lit(0.5) * force_over_r * (held - r2),
    ]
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

impl Form {
    /// Returns the force over r and the energy, without shifts or cutoff.
    #[inline(always)]
    pub fn evaluate<R: Real>(&self, r2: R, c: &Coefficients<R>, lookup: &impl Lookup<R>) -> [R; 2] {
        match self {
            Self::LennardJones => lennard_jones(r2, c[1], c[2], c[3]),
            Self::Yukawa => yukawa(r2, c[1], c[2]),
            Self::Repulsion => repulsion(r2, c[1], c[2], c[3]),
            Self::Table => table(r2, c, lookup),
            Self::Expression(expressions) => {
                let r = r2.sqrt();
                let [energy, slope] = lookup.values(expressions, r);
                [-(slope * r.reciprocal()), energy]
            }
        }
    }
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

    fn values(&self, expressions: &[Expression; 2], r: f64) -> [f64; 2] {
        expressions.each_ref().map(|expression| expression.evaluate(&[r]))
    }
}
