//! The instructions of the stack machine, and what each computes.

use crate::number::{Real, elementary};

/// One step of postfix code.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Instruction {
    Constant(f64),
    Variable(usize),
    /// Replaces the operands by the result.
    Apply(Operation),
    /// A comparison inside a chain. Replaces the left operand by the result, and keeps the right one
    /// for the next comparison.
    Link(Operation),
}

impl Instruction {
    /// How many values it takes from the stack, and how many it leaves in their place.
    #[inline(always)]
    pub fn stack_effect(self) -> (usize, usize) {
        match self {
            Self::Constant(_) | Self::Variable(_) => (0, 1),
            Self::Apply(operation) => (operation.arity(), 1),
            Self::Link(_) => (2, 2),
        }
    }
}

/// Carries out the last instruction of `code` if its operands are constants, and returns the new length.
pub(super) fn fold_last(code: &mut [Instruction]) -> usize {
    let [.., last @ (Instruction::Apply(operation) | Instruction::Link(operation))] = *code else {
        return code.len();
    };
    let (taken, left) = last.stack_effect();
    let first = code.len() - 1 - taken;
    let mut operands = [0.0; 3];
    for (operand, instruction) in operands.iter_mut().zip(&code[first..first + taken]) {
        let Instruction::Constant(value) = *instruction else {
            return code.len();
        };
        *operand = value;
    }
    code[first] = Instruction::Constant(operation.apply_to(&operands[..taken]));
    first + left
}

/// An operator or a function.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    Negate,
    Power,
    WholePower(i32),
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    And,
    Or,
    Not,
    If,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Atan2,
    Sinh,
    Cosh,
    Tanh,
    Exp,
    Ln,
    Log2,
    Log10,
    Sqrt,
    Cbrt,
    Hypot,
    Erf,
    Abs,
    Sign,
    Floor,
    Ceil,
    Round,
    Min,
    Max,
    Clamp,
}

use Operation::*;

/// The name of each function, its parameters as an error message shows them, and its operation.
pub(super) const FUNCTIONS: [(&str, &str, Operation); 31] = [
    ("sin", "x", Sin),
    ("cos", "x", Cos),
    ("tan", "x", Tan),
    ("asin", "x", Asin),
    ("acos", "x", Acos),
    ("atan", "x", Atan),
    ("atan2", "y, x", Atan2),
    ("sinh", "x", Sinh),
    ("cosh", "x", Cosh),
    ("tanh", "x", Tanh),
    ("exp", "x", Exp),
    ("ln", "x", Ln),
    ("log", "x", Ln),
    ("log2", "x", Log2),
    ("log10", "x", Log10),
    ("sqrt", "x", Sqrt),
    ("cbrt", "x", Cbrt),
    ("pow", "x, y", Power),
    ("hypot", "x, y", Hypot),
    ("erf", "x", Erf),
    ("abs", "x", Abs),
    ("sign", "x", Sign),
    ("floor", "x", Floor),
    ("ceil", "x", Ceil),
    ("round", "x", Round),
    ("mod", "a, b", Modulo),
    ("min", "a, b, …", Min),
    ("max", "a, b, …", Max),
    ("clamp", "x, low, high", Clamp),
    ("if", "condition, a, b", If),
    ("where", "condition, a, b", If),
];

/// The names of the functions that an expression may call.
pub fn function_names() -> impl Iterator<Item = &'static str> {
    FUNCTIONS.iter().map(|&(name, ..)| name)
}

impl Operation {
    #[inline(always)]
    pub fn arity(self) -> usize {
        match self {
            If | Clamp => 3,
            Add | Subtract | Multiply | Divide | Modulo | Power | Atan2 | Hypot | Min | Max => 2,
            Less | LessOrEqual | Greater | GreaterOrEqual | Equal | NotEqual | And | Or => 2,
            _ => 1,
        }
    }

    /// The result for exactly [`arity`](Self::arity) operands.
    pub fn apply_to<R: Real>(self, operands: &[R]) -> R {
        self.apply(operands[0], operands[operands.len() / 2], operands[operands.len() - 1])
    }

    /// The result, which ignores the operands beyond the arity.
    #[inline(always)]
    pub fn apply<R: Real>(self, a: R, b: R, c: R) -> R {
        match self {
            Add => a + b,
            Subtract => a - b,
            Multiply => a * b,
            Divide => a / b,
            Modulo => elementary::modulo(a, b),
            Negate => -a,
            Power => elementary::pow(a, b),
            WholePower(n) => elementary::powi(a, n),
            Less => truth(a, a.less(b)),
            LessOrEqual => truth(a, a.less(b) | a.equal(b)),
            Greater => truth(a, b.less(a)),
            GreaterOrEqual => truth(a, b.less(a) | a.equal(b)),
            Equal => truth(a, a.equal(b)),
            NotEqual => truth(a, !a.equal(b)),
            And => truth(a, !(is_zero(a) | is_zero(b))),
            Or => truth(a, !(is_zero(a) & is_zero(b))),
            Not => truth(a, is_zero(a)),
            If => R::select(is_zero(a), c, b),
            Sin => elementary::sin(a),
            Cos => elementary::cos(a),
            Tan => elementary::tan(a),
            Asin => elementary::asin(a),
            Acos => elementary::acos(a),
            Atan => elementary::atan(a),
            Atan2 => elementary::atan2(a, b),
            Sinh => elementary::sinh(a),
            Cosh => elementary::cosh(a),
            Tanh => elementary::tanh(a),
            Exp => elementary::exp(a),
            Ln => elementary::ln(a),
            Log2 => elementary::log2(a),
            Log10 => elementary::log10(a),
            Sqrt => a.sqrt(),
            Cbrt => elementary::cbrt(a),
            Hypot => elementary::hypot(a, b),
            Erf => elementary::erf(a),
            Abs => a.abs(),
            Sign => elementary::sign(a),
            Floor => a.floor(),
            Ceil => elementary::ceil(a),
            Round => elementary::round(a),
            Min => elementary::min(a, b),
            Max => elementary::max(a, b),
            Clamp => elementary::min(elementary::max(a, b), c),
        }
    }
}

#[inline(always)]
fn truth<R: Real>(like: R, mask: R::Mask) -> R {
    R::select(mask, like.lit(1.0), like.lit(0.0))
}

#[inline(always)]
fn is_zero<R: Real>(x: R) -> R::Mask {
    x.equal(x.lit(0.0))
}
