//! Simplifies a formula in a distance r, for kernels that know r².
//!
//! Constants and whole powers of r are collected, so that `4*((1.1/r)^12 - (1.1/r)^6)` needs one reciprocal and no square
//! root. Products of sums are never multiplied out, since their terms could cancel. The operands of comparisons and of
//! functions with a limited domain stay as typed: `(1 - r/3)^2.5` must meet an exact zero at r = 3.

use super::Expression;
use super::operation::Instruction::{self, Apply, Constant, Link, Variable};
use super::operation::Operation::{self, *};
use crate::Result;
use crate::number::{Real, elementary};

/// Longer code stays as it is, because collecting it can take a time that grows as its square.
const LONGEST_CODE: usize = 1 << 13;

/// The highest power that is multiplied out. Its roundings are then of the size that the rounding of r causes.
const HIGHEST_POWER: i32 = 64;

/// Coefficients are collected only within this factor of 1, so that `f32` has the range for the powers beside them.
const LARGEST_COEFFICIENT: f64 = 1e18;

type Code = Vec<Instruction>;

/// The variables of a simplified formula: r, r² and 1/r².
#[inline(always)]
pub fn powers_of_distance<R: Real>(r2: R) -> [R; 3] {
    [r2.sqrt(), r2, r2.reciprocal()]
}

impl Expression {
    /// For a potential U whose only variable is the distance r, gives −U′/r and U, simplified. Their variables are the
    /// [`powers_of_distance`].
    pub fn central_force(&self) -> Result<[Self; 2]> {
        let mut force_over_r = self.derivative(0)?.code;
        force_over_r.extend([Apply(Negate), Variable(0), Apply(Divide)]);
        Ok([force_over_r, self.code.clone()].map(|code| Self::of(simplified(code), false)))
    }
}

/// A coefficient times a power of r times any other factor.
#[derive(Clone)]
struct Term {
    coefficient: f64,
    power: i32,
    /// Empty for 1.
    factor: Code,
}

impl Term {
    fn of(factor: Code) -> Self {
        Self { coefficient: 1.0, power: 0, factor }
    }

    fn within_range(self) -> Option<Self> {
        let is_moderate = (1.0 / LARGEST_COEFFICIENT..=LARGEST_COEFFICIENT).contains(&self.coefficient.abs());
        (is_moderate && self.power.abs() <= HIGHEST_POWER).then_some(self)
    }

    fn times(&self, other: &Self) -> Option<Self> {
        let (coefficient, power) = (self.coefficient * other.coefficient, self.power + other.power);
        Self { coefficient, power, factor: product([self.factor.clone(), other.factor.clone()]) }
            .within_range()
    }

    fn over(&self, other: &Self) -> Option<Self> {
        let factor = match (&self.factor[..], &other.factor[..]) {
            (above, []) => above.to_vec(),
            ([], below) => [below, &[Apply(WholePower(-1))]].concat(),
            (above, below) => [above, below, &[Apply(Divide)]].concat(),
        };
        Self { coefficient: self.coefficient / other.coefficient, power: self.power - other.power, factor }
            .within_range()
    }

    fn raised_to(&self, n: i32) -> Option<Self> {
        let (coefficient, factor) = (elementary::powi(self.coefficient, n), raised(self.factor.clone(), n));
        Self { coefficient, power: self.power.checked_mul(n)?, factor }.within_range()
    }
}

/// The product of some factors, of which the empty ones are 1.
fn product<const N: usize>(factors: [Code; N]) -> Code {
    let factors = factors.into_iter().filter(|factor| !factor.is_empty());
    factors.reduce(|a, b| [a, b, vec![Apply(Multiply)]].concat()).unwrap_or_default()
}

fn raised(mut base: Code, n: i32) -> Code {
    if n == 0 {
        base.clear();
    } else if n != 1 && !base.is_empty() {
        base.push(Apply(WholePower(n)));
    }
    base
}

/// rⁿ from the [`powers_of_distance`].
fn power_of_r(n: i32) -> Code {
    let even = raised(vec![Variable(if n < 0 { 2 } else { 1 })], n.div_euclid(2).abs());
    product([raised(vec![Variable(0)], n.rem_euclid(2)), even])
}

/// The code of a sum, with the power that all its terms share outside the bracket.
fn code_of(terms: &[Term]) -> Code {
    let powers = || terms.iter().map(|term| term.power);
    let shared = 0.clamp(powers().min().unwrap_or(0), powers().max().unwrap_or(0));
    let inner = terms.iter().map(|Term { coefficient, power, factor }| {
        let constant = Vec::from_iter((*coefficient != 1.0).then_some(Constant(*coefficient)));
        product([constant, power_of_r(power - shared), factor.clone()])
    });
    let or_one = |code: Code| if code.is_empty() { vec![Constant(1.0)] } else { code };
    let sum = inner.reduce(|a, b| [or_one(a), or_one(b), vec![Apply(Add)]].concat());
    or_one(product([sum.unwrap_or_default(), power_of_r(shared)]))
}

fn as_one_term(terms: &[Term]) -> Term {
    if let [term] = terms { term.clone() } else { Term::of(code_of(terms)) }
}

fn sum(first: &[Term], second: &[Term], sign: f64) -> Vec<Term> {
    let mut terms = first.to_vec();
    for term in second {
        match terms.iter_mut().find(|like| like.power == term.power && like.factor == term.factor) {
            Some(like) => like.coefficient += sign * term.coefficient,
            None => terms.push(Term { coefficient: sign * term.coefficient, ..term.clone() }),
        }
    }
    terms
}

/// Multiplies or divides. Only a constant times a power of r goes into the terms of a sum.
fn scaled(terms: &[Term], by: &[Term], apply: fn(&Term, &Term) -> Option<Term>) -> Option<Vec<Term>> {
    match by {
        [by] if by.factor.is_empty() => terms.iter().map(|term| apply(term, by)).collect(),
        _ => Some(vec![apply(&as_one_term(terms), &as_one_term(by))?]),
    }
}

/// The terms of an operation's result, if a rule gives them.
fn collected(operation: Operation, operands: &[&[Term]]) -> Option<Vec<Term>> {
    let raise = |base: &[Term], n: i32| Some(vec![as_one_term(base).raised_to(n)?]);
    match (operation, operands) {
        (Add, [a, b]) => Some(sum(a, b, 1.0)),
        (Subtract, [a, b]) => Some(sum(a, b, -1.0)),
        (Negate, [a]) => Some(sum(&[], a, -1.0)),
        (Multiply, [a, b]) if a.len() < b.len() => scaled(b, a, Term::times),
        (Multiply, [a, b]) => scaled(a, b, Term::times),
        (Divide, [a, b]) => scaled(a, b, Term::over),
        (WholePower(n), [base]) => raise(base, n),
        (Power, [base, [Term { coefficient: n, power: 0, factor }]])
            if factor.is_empty() && n.fract() == 0.0 && n.abs() <= HIGHEST_POWER.into() =>
        {
            raise(base, *n as i32)
        }
        _ => None,
    }
}

/// Whether an operation is continuous in an operand wherever it is finite, so that a rounding of it does no harm.
fn tolerates_rounding(operation: Operation, operand: usize) -> bool {
    matches!(operation, Multiply | Divide | WholePower(_) | Exp | Sin | Cos | Sinh | Cosh | Tanh | Erf)
        || (operation == If && operand > 0)
}

fn simplified(code: Code) -> Code {
    if code.len() > LONGEST_CODE {
        return code;
    }
    // For each value, where its code starts, and its terms.
    let mut stack = Vec::<(usize, Vec<Term>)>::new();
    for (place, &instruction) in code.iter().enumerate() {
        let operands = stack.split_off(stack.len() - instruction.stack_effect().0);
        let start = operands.first().map_or(place, |first| first.0);
        let terms = match instruction {
            Constant(coefficient) => vec![Term { coefficient, ..Term::of(Vec::new()) }],
            Variable(_) => vec![Term { power: 1, ..Term::of(Vec::new()) }],
            // Both go into comparisons, which take their operands as typed.
            Link(_) => {
                stack.extend([start, place].map(|start| (start, Vec::new())));
                continue;
            }
            Apply(operation) => {
                let terms = Vec::from_iter(operands.iter().map(|(_, terms)| &terms[..]));
                let operand = |index: usize| match tolerates_rounding(operation, index) {
                    true => code_of(terms[index]),
                    false => {
                        code[operands[index].0..operands.get(index + 1).map_or(place, |next| next.0)].to_vec()
                    }
                };
                collected(operation, &terms).unwrap_or_else(|| {
                    vec![Term::of((0..terms.len()).flat_map(operand).chain([instruction]).collect())]
                })
            }
        };
        stack.push((start, terms));
    }
    stack.pop().map_or(code, |(_, terms)| code_of(&terms))
}

#[cfg(test)]
mod tests {
    use super::super::operation::FUNCTIONS;
    use super::*;

    fn both(text: &str) -> (Expression, [Expression; 2]) {
        let typed = Expression::parse(text, &["r"]).unwrap();
        (typed.clone(), typed.central_force().unwrap())
    }

    #[test]
    fn even_powers_need_no_root_and_no_division_however_they_are_typed() {
        for text in ["4*(r^-12 - r^-6)", "2.8*((1.1/r)^12 - (1.1/r)^6)", "4/r^12 - 4/(r*r)^3 + 1", "(1/r)^50"]
        {
            for Expression { code, .. } in both(text).1 {
                let is_cheap = |instruction: &Instruction| {
                    matches!(instruction, Constant(_) | Variable(2) | Apply(Add | Multiply | WholePower(2..)))
                };
                assert!(code.iter().all(is_cheap) && code.len() <= 11, "{text}: {code:?}");
            }
        }
    }

    #[test]
    fn simplified_formulas_have_the_values_of_the_typed_ones() {
        let operands = ["0.9*r", "r^2 + 0.1", "0.3 + r/4"];
        let calls = FUNCTIONS.iter().map(|(name, _, operation)| {
            format!("2 * {name}({}) / r^3 - r", operands[..operation.arity()].join(", "))
        });
        let others = [
            "3",
            "r - r + r^0",
            "0 * r + 1e-30 * r^-60 * 1e25",
            "(1 - r)^7 * (2 + r) / (3 * r * (1 + r^2))",
            "r^2 * (0.1 < r/2 < 0.3 < 1) + if(0.3 < r < 0.5, 1/r^5, -r)",
            "-(2*exp(-r)/r)^-3 + 2^r + (r + 1)^20 / 1e5 + 1/(2*sin(r))",
            &["r"; 5000].join("+"),
        ];
        for text in calls.chain(others.map(String::from)) {
            let (typed, simplified) = both(&text);
            for r in [0.21_f64, 0.43, 0.97] {
                let wanted = [-typed.derivative(0).unwrap().evaluate(&[r]) / r, typed.evaluate(&[r])];
                for (expression, wanted) in simplified.iter().zip(wanted) {
                    let found = expression.evaluate(&powers_of_distance(r * r));
                    assert!((found - wanted).abs() < 1e-13 * (1.0 + wanted.abs()), "{text} at {r}: {found}");
                }
            }
        }
    }

    #[test]
    fn the_edge_of_a_domain_and_the_range_of_f32_are_kept() {
        for tenths in 1..100 {
            let edge = f64::from(tenths) / 10.0;
            for expression in both(&format!("(1 - r/{edge})^2.5")).1 {
                assert_eq!(expression.evaluate(&powers_of_distance(edge * edge)), 0.0);
            }
        }
        let [_, energy] = both("(1e-4/r)^12").1;
        assert!((energy.evaluate(&powers_of_distance(1e-8_f32)) - 1.0).abs() < 1e-5);
    }
}
