//! The derivative of an expression, as another expression.

use super::Expression;
use super::operation::Instruction::{self, Apply, Constant, Link, Variable};
use super::operation::Operation::{self, *};
use crate::{Error, Result};
use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, LN_10};

/// The most instructions that are written on the way to a derivative. That of a product grows as the square
/// of its factors.
const MOST_WRITTEN: usize = 1 << 22;

type Code = Vec<Instruction>;

/// A value on the stack.
struct Dual {
    /// Where its code starts. It ends where that of the next value starts.
    start: usize,
    /// The code of its slope, unless that is zero everywhere.
    slope: Option<Code>,
}

impl Expression {
    /// The derivative by the variable at this position, unless it is too long. Steps, such as comparisons
    /// and `floor`, count as flat, and a choice has the slope of what it chooses.
    pub fn derivative(&self, variable: usize) -> Result<Self> {
        let (mut stack, mut written) = (Vec::<Dual>::new(), 0);
        for (place, &instruction) in self.code.iter().enumerate() {
            let operands = stack.split_off(stack.len() - instruction.stack_effect().0);
            let start = operands.first().map_or(place, |first| first.start);
            match instruction {
                Constant(_) | Variable(_) => {
                    let slope = (instruction == Variable(variable)).then(|| number(1.0));
                    stack.push(Dual { start, slope });
                }
                // Both go into comparisons, which are flat whatever their operands.
                Link(_) => stack.extend([start, place].map(|start| Dual { start, slope: None })),
                Apply(operation) => {
                    let end = |index: usize| operands.get(index + 1).map_or(place, |next| next.start);
                    let value = |index: usize| &self.code[operands[index].start..end(index)];
                    let values: Vec<_> = (0..operands.len()).map(value).collect();
                    let slopes = operands.into_iter().map(|operand| operand.slope).collect();
                    let slope =
                        differentiate(operation, &values, &self.code[start..=place], slopes, &mut written);
                    stack.push(Dual { start, slope });
                }
            }
            if written > MOST_WRITTEN {
                let message = format!("its derivative passes the limit of {MOST_WRITTEN} operations");
                return Err(Error::input(message).with_remedy("shorten the formula, or give a table"));
            }
        }
        Ok(Self::of(stack.pop().and_then(|top| top.slope).unwrap_or_else(|| number(0.0)), false))
    }
}

fn number(value: f64) -> Code {
    vec![Constant(value)]
}

fn apply(operation: Operation, operands: &[&[Instruction]]) -> Code {
    [&operands.concat()[..], &[Apply(operation)]].concat()
}

/// The slope of `value`, which is an operation on `values`. `written` counts the new instructions.
fn differentiate(
    operation: Operation,
    values: &[&[Instruction]],
    value: &[Instruction],
    mut slopes: Vec<Option<Code>>,
    written: &mut usize,
) -> Option<Code> {
    if slopes.iter().all(Option::is_none) {
        return None;
    }
    let mut slope_of = |index: usize| slopes[index].take().unwrap_or_else(|| number(0.0));
    let either = |condition: &[Instruction], yes: Code, no: Code| apply(If, &[condition, &yes, &no]);
    let chosen = match operation {
        If => either(values[0], slope_of(1), slope_of(2)),
        Min => either(&apply(Less, values), slope_of(0), slope_of(1)),
        Max => either(&apply(Greater, values), slope_of(0), slope_of(1)),
        Clamp => {
            let raised = either(&apply(Less, &values[..2]), slope_of(1), slope_of(0));
            either(&apply(Greater, &[values[0], values[2]]), slope_of(2), raised)
        }
        _ => {
            // The first slope grows in place, so that a long sum takes no more than linear time.
            let terms = slopes.into_iter().enumerate().filter_map(|(index, inner)| {
                let (mut term, outer) = (inner?, partial(operation, index, values, value)?);
                *written += outer.len() + 2;
                term.extend(outer.into_iter().chain([Apply(Multiply)]));
                Some(term)
            });
            return terms.reduce(|mut sum, term| {
                sum.extend(term.into_iter().chain([Apply(Add)]));
                sum
            });
        }
    };
    *written += chosen.len();
    Some(chosen)
}

/// The derivative of an operation by one of its operands, if that is not zero.
fn partial(
    operation: Operation,
    by: usize,
    operands: &[&[Instruction]],
    value: &[Instruction],
) -> Option<Code> {
    let (a, b, one) = (operands[0], operands[operands.len() - 1], &number(1.0)[..]);
    let of = |operation, x: &[Instruction]| apply(operation, &[x]);
    let times = |x: &[Instruction], y: &[Instruction]| apply(Multiply, &[x, y]);
    let over = |x: &[Instruction], y: &[Instruction]| apply(Divide, &[x, y]);
    let square = |x: &[Instruction]| of(WholePower(2), x);
    let cosine_of_asin = || of(Sqrt, &apply(Subtract, &[one, &square(a)]));
    let radius_squared = || apply(Add, &[&square(a), &square(b)]);
    Some(match (operation, by) {
        (Add, _) | (Subtract | Modulo, 0) => number(1.0),
        (Subtract | Negate, _) => number(-1.0),
        (Multiply, _) => operands[1 - by].to_vec(),
        (Divide, 0) => over(one, b),
        (Divide, _) => of(Negate, &over(value, b)),
        (Modulo, _) => of(Negate, &of(Floor, &over(a, b))),
        (Power, 0) => times(b, &apply(Power, &[a, &apply(Subtract, &[b, one])])),
        (Power, _) => times(value, &of(Ln, a)),
        (WholePower(0), _) => return None,
        (WholePower(n), _) => times(&number(n.into()), &of(WholePower(n.saturating_sub(1)), a)),
        (Sin, _) => of(Cos, a),
        (Cos, _) => of(Negate, &of(Sin, a)),
        (Tan, _) => apply(Add, &[one, &square(value)]),
        (Asin, _) => over(one, &cosine_of_asin()),
        (Acos, _) => over(&number(-1.0), &cosine_of_asin()),
        (Atan, _) => over(one, &apply(Add, &[one, &square(a)])),
        (Atan2, 0) => over(b, &radius_squared()),
        (Atan2, _) => of(Negate, &over(a, &radius_squared())),
        (Sinh, _) => of(Cosh, a),
        (Cosh, _) => of(Sinh, a),
        (Tanh, _) => of(WholePower(-2), &of(Cosh, a)),
        (Exp, _) => value.to_vec(),
        (Ln, _) => over(one, a),
        (Log2, _) => over(&number(1.0 / LN_2), a),
        (Log10, _) => over(&number(1.0 / LN_10), a),
        (Sqrt, _) => over(&number(0.5), value),
        (Cbrt, _) => over(&number(1.0 / 3.0), &square(value)),
        (Hypot, _) => over(operands[by], value),
        (Erf, _) => times(&number(FRAC_2_SQRT_PI), &of(Exp, &of(Negate, &square(a)))),
        (Abs, _) => of(Sign, a),
        (Less | LessOrEqual | Greater | GreaterOrEqual | Equal | NotEqual | And | Or | Not, _)
        | (Sign | Floor | Ceil | Round | If | Min | Max | Clamp, _) => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::super::operation::FUNCTIONS;
    use super::Expression;

    #[test]
    fn a_long_formula_has_its_slope_at_once_or_is_refused() {
        let parsed = |text: &str| Expression::parse(text, &["x"]).unwrap();
        let slope = |text: &str| parsed(text).derivative(0).map(|slope| slope.evaluate(&[1.0]));
        let chains = (0..60).fold("x".to_owned(), |inner, _| format!("(0 < {inner} < 2)"));
        assert_eq!(slope(&format!("x^2 * {chains}")), Ok(2.0));
        assert_eq!(slope(&["x"; 100_000].join("+")), Ok(1e5));
        assert_eq!(slope(&["x"; 1000].join("*")), Ok(1e3));
        for text in [["x"; 100_000].join("*"), format!("min({})", ["x"; 100_000].join(","))] {
            assert!(slope(&text).unwrap_err().message().contains("limit"));
        }
    }

    #[test]
    fn every_function_and_operator_has_the_slope_of_its_finite_difference() {
        let operands = ["0.9*x", "x^2 + 0.1", "0.3 + x/4"];
        let calls = FUNCTIONS
            .iter()
            .map(|(name, _, operation)| format!("{name}({})", operands[..operation.arity()].join(", ")));
        let others = ["-x^-3 + y*x", "(1 - x)/(2 + x)", "2^x * x^0", "x * (0.1 < x < 0.5)", "y", "x^2.5"];
        for text in calls.chain(others.map(String::from)) {
            let expression = Expression::parse(&text, &["y", "x"]).unwrap();
            for x in [0.21, 0.43, 0.97] {
                let at = |x: f64| expression.evaluate(&[1.5, x]);
                let expected = (at(x + 1e-6) - at(x - 1e-6)) / 2e-6;
                let slope = expression.derivative(1).unwrap().evaluate(&[1.5, x]);
                assert!((slope - expected).abs() < 1e-7 * (1.0 + expected.abs()), "{text} at {x}: {slope}");
            }
        }
    }
}
