//! Evaluation at many points: each instruction sweeps a block of them with SIMD vectors.

use super::operation::{Instruction, Operation, fold_last};
use super::{Expression, SHALLOW, with_room};
use crate::number::{Float, Lanes};
use fearless_simd::{Level, Simd, dispatch};

/// The values that one variable takes over a batch of points.
#[derive(Clone, Copy, Debug)]
pub enum Column<'a, T = f64> {
    /// One value for all points.
    Same(f64),
    /// A value for each point.
    Each(&'a [T]),
}

/// Points in a block: enough to hide the interpreter, while the whole stack stays in the first cache.
const BLOCK: usize = 128;

/// Code up to this length needs no heap.
const SHORT: usize = 512;

/// One level of the stack.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Block<T>([T; BLOCK]);

impl Expression {
    /// Fills `out` with the value at each point, exactly as [`evaluate`](Self::evaluate) gives it.
    ///
    /// # Panics
    /// If a variable that appears has no column, or one that is shorter than `out`.
    pub fn evaluate_many(&self, variables: &[Column<'_>], out: &mut [f64]) {
        self.evaluate_in(variables, out);
    }

    /// The same in `f32`. Like that it is not generic, so that it is compiled only once.
    pub fn evaluate_many_in_f32(&self, variables: &[Column<'_, f32>], out: &mut [f32]) {
        self.evaluate_in(variables, out);
    }

    fn evaluate_in<T: Float>(&self, variables: &[Column<'_, T>], out: &mut [T]) {
        with_room::<_, _, SHORT>(self.code.len(), Instruction::Constant(0.0), |room| {
            match *self.specialise(variables, room) {
                [Instruction::Constant(value)] => out.fill(T::from_f64(value)),
                ref code => with_room::<_, _, SHALLOW>(self.depth, Block([T::default(); BLOCK]), |stack| {
                    dispatch!(Level::new(), simd => run(simd, code, variables, stack, out));
                }),
            }
        });
    }

    /// Writes into `room` the code that is left once all that is the same for every point is computed.
    fn specialise<'r, T>(
        &self,
        variables: &[Column<'_, T>],
        room: &'r mut [Instruction],
    ) -> &'r [Instruction] {
        let mut len = 0;
        for &instruction in &self.code {
            room[len] = match instruction {
                Instruction::Variable(index) if let Column::Same(value) = variables[index] => {
                    Instruction::Constant(value)
                }
                other => other,
            };
            len = fold_last(&mut room[..=len]);
        }
        &room[..len]
    }
}

#[inline(always)]
fn run<T: Float, S: Simd>(
    simd: S,
    code: &[Instruction],
    variables: &[Column<'_, T>],
    stack: &mut [Block<T>],
    out: &mut [T],
) {
    for (number, out) in out.chunks_mut(BLOCK).enumerate() {
        let (points, mut height) = (out.len(), 0);
        for &instruction in code {
            let (taken, left) = instruction.stack_effect();
            let first = height - taken;
            match instruction {
                Instruction::Constant(value) => stack[first].0 = [T::from_f64(value); BLOCK],
                Instruction::Variable(index) => match variables[index] {
                    Column::Same(value) => stack[first].0 = [T::from_f64(value); BLOCK],
                    Column::Each(values) => {
                        stack[first].0[..points].copy_from_slice(&values[number * BLOCK..][..points]);
                    }
                },
                Instruction::Apply(operation) | Instruction::Link(operation) => {
                    let operands = &mut stack[first..height];
                    // Choosing the operation costs more than arithmetic does, so that has loops of its own.
                    match operation {
                        Operation::Add => arithmetic(operands, |a, b| a + b),
                        Operation::Subtract => arithmetic(operands, |a, b| a - b),
                        Operation::Multiply => arithmetic(operands, |a, b| a * b),
                        _ => sweep(simd, operation, operands, points),
                    }
                }
            }
            height = first + left;
        }
        out.copy_from_slice(&stack[0].0[..points]);
    }
}

#[inline(always)]
fn arithmetic<T: Float>(operands: &mut [Block<T>], apply: impl Fn(T, T) -> T) {
    if let [Block(a), Block(b)] = operands {
        for n in 0..BLOCK {
            a[n] = apply(a[n], b[n]);
        }
    }
}

/// Replaces the first `points` values of the first operand by the result.
#[inline(always)]
fn sweep<T: Float, S: Simd>(simd: S, operation: Operation, operands: &mut [Block<T>], points: usize) {
    for start in (0..points).step_by(Lanes::<T, S>::LEN) {
        let a = Lanes::load(simd, &operands[0].0[start..]);
        let b = Lanes::load(simd, &operands[operands.len() / 2].0[start..]);
        let c = Lanes::load(simd, &operands[operands.len() - 1].0[start..]);
        operation.apply(a, b, c).store(&mut operands[0].0[start..]);
    }
}
