//! Users' formulas, such as `0.1 * sin(2*pi*y/64)`, evaluated over any [`Real`].
//!
//! `docs/expressions.md` gives the syntax. An expression is kept as postfix code for a stack machine.

mod batch;
mod derivative;
mod lexer;
mod operation;
mod parser;
mod simplify;

pub use batch::Column;
pub use operation::function_names;
pub use parser::{DEEPEST_NESTING, LONGEST_TEXT};
pub use simplify::powers_of_distance;

use crate::Result;
use crate::number::Real;
use operation::Instruction;

/// Stacks up to this depth need no heap.
const SHALLOW: usize = 16;

/// A parsed formula in some named variables.
#[derive(Clone, Debug)]
pub struct Expression {
    code: Vec<Instruction>,
    /// The most values that the code ever has on its stack.
    depth: usize,
    is_condition: bool,
}

impl Expression {
    /// Reads `text`, in which the names in `variables` may appear. They are later given by position.
    pub fn parse(text: &str, variables: &[&str]) -> Result<Self> {
        let (code, is_condition) = parser::parse(text, variables)?;
        Ok(Self::of(code, is_condition))
    }

    fn of(code: Vec<Instruction>, is_condition: bool) -> Self {
        let (mut height, mut depth) = (0, 0);
        for instruction in &code {
            let (taken, left) = instruction.stack_effect();
            height = height - taken + left;
            depth = depth.max(height);
        }
        Self { code, depth, is_condition }
    }

    /// Whether the variable at this position appears.
    pub fn uses(&self, variable: usize) -> bool {
        self.code.contains(&Instruction::Variable(variable))
    }

    /// Whether the result is a truth value, 1 or 0: that of a comparison or a logical operator, or a
    /// product, `min`, `max` or choice of such.
    pub fn is_condition(&self) -> bool {
        self.is_condition
    }

    /// The value, if no variable appears.
    pub fn constant(&self) -> Option<f64> {
        match self.code[..] {
            [Instruction::Constant(value)] => Some(value),
            _ => None,
        }
    }

    /// The value for these values of the variables.
    ///
    /// # Panics
    /// If `variables` is empty, or too short for a variable that appears.
    pub fn evaluate<R: Real>(&self, variables: &[R]) -> R {
        let like = variables[0];
        with_room::<_, _, SHALLOW>(self.depth, like, |stack| {
            let mut height = 0;
            for &instruction in &self.code {
                let (taken, left) = instruction.stack_effect();
                let first = height - taken;
                stack[first] = match instruction {
                    Instruction::Constant(value) => like.lit(value),
                    Instruction::Variable(index) => variables[index],
                    Instruction::Apply(operation) | Instruction::Link(operation) => {
                        operation.apply_to(&stack[first..height])
                    }
                };
                height = first + left;
            }
            stack[0]
        })
    }
}

/// Lends `len` copies of `fill`, which lie on the call stack if there are at most `N`.
#[inline(always)]
fn with_room<T: Copy, U, const N: usize>(len: usize, fill: T, work: impl FnOnce(&mut [T]) -> U) -> U {
    let (mut few, mut many);
    work(if len <= N {
        few = [std::mem::MaybeUninit::uninit(); N];
        few[..len].fill(std::mem::MaybeUninit::new(fill));
        // SAFETY: these elements were just written. Filling all `N` would cost more than a short row.
        unsafe { few[..len].assume_init_mut() }
    } else {
        many = vec![fill; len];
        &mut many
    })
}
