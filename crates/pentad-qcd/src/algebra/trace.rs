//! Prints a formula as a CUDA function.

use super::{Generic, Operands};
use pentad_core::number::{Float, Sym, Tape};

struct Traced<'t, T> {
    tape: &'t Tape<T>,
    width: usize,
}

impl<'t, T: Float> Operands<Sym<'t, T>> for Traced<'t, T> {
    fn width(&self) -> usize {
        self.width
    }

    fn get(&self, operand: usize, index: usize) -> Sym<'t, T> {
        self.tape.number(format_args!("x{operand}.v[{index}]"))
    }

    fn put(&mut self, index: usize, value: Sym<'t, T>) {
        self.tape.statement(format_args!("result.v[{index}] = {value}"));
    }
}

/// The statements of a formula whose last operand has this width, as a function with this signature.
pub fn trace<G: Generic, T: Float>(signature: &str, width: usize) -> String {
    let tape = Tape::<T>::default();
    let (result, _) = signature.split_once(' ').unwrap_or_default();
    tape.statement(format_args!("{result} result"));
    G::evaluate(&mut Traced { tape: &tape, width });
    tape.statement("return result");
    tape.function(signature)
}
