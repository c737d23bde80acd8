//! Sums of vectors, for the steps of a solver that are too rare to need a fused pass.

use crate::engine::{Engine, Pass};
use crate::field::{Element, Field, Format, VECTOR};
use crate::lattice::Parity;
use crate::program::{Access, Program};
use pentad_core::Result;
use pentad_core::solver::Precision;
use std::collections::HashMap;

/// The types of a result, if there is one, and of its terms, and whether the result is among them.
type Signature = (Option<Element>, Vec<Element>, bool);

/// Works in `f64` on the vectors of a solve: its solutions and true residuals, and those of its iterations.
pub struct Vectors {
    passes: HashMap<Signature, Pass>,
}

/// A weighted sum, or without a result the inner product.
fn program((result, terms, keeps): &Signature) -> Program {
    let program = Program::new("combine", Precision::F64);
    let field = |element: Element, access| program.field(Format::half(VECTOR, element), access);
    let mut terms: Vec<_> = terms.iter().map(|&element| field(element, Access::Input).here()).collect();
    if let Some(result) = result.map(|element| field(element, Access::Output)) {
        terms.extend(keeps.then(|| result.here()));
        let sum = terms
            .into_iter()
            .fold(program.zeros(VECTOR), |sum, term| sum.plus(program.constants::<1>()[0], term));
        result.store(&[sum]);
    } else {
        program.sum(terms[0].dot(terms[1]));
    }
    program
}

impl Vectors {
    /// The kinds of sum that a solve takes, if it iterates on vectors of the type `sloppy`.
    pub fn new(engine: &Engine, sloppy: Element) -> Self {
        let exact = Element::F64;
        let signatures = [
            (None, vec![exact, exact], false),
            (None, vec![sloppy, sloppy], false),
            (Some(exact), vec![exact], true),
            (Some(exact), vec![exact, exact], true),
            (Some(exact), vec![sloppy], true),
            (Some(sloppy), vec![exact], false),
            (Some(sloppy), vec![sloppy], true),
        ];
        let entry = |signature| {
            let pass = engine.pass(program(&signature));
            (signature, pass)
        };
        Self { passes: signatures.map(entry).into() }
    }

    /// Sets `result` to `keep` times itself plus a weighted sum. With `keep` = 0 it is not read.
    pub fn combine(
        &self,
        parity: Parity,
        (keep, result): (f64, &mut Field),
        terms: &[(f64, &Field)],
    ) -> Result<()> {
        let elements = terms.iter().map(|(_, term)| term.format.element).collect();
        (self.passes[&(Some(result.format.element), elements, keep != 0.0)].on(parity))
            .read(terms.iter().map(|&(_, term)| term))
            .write([result])
            .with(terms.iter().map(|&(weight, _)| weight).chain((keep != 0.0).then_some(keep)))
            .go()
    }

    /// Re(a† b) over all ranks.
    pub fn dot(&self, parity: Parity, a: &Field, b: &Field) -> Result<f64> {
        Ok(self.passes[&(None, vec![a.format.element, b.format.element], false)]
            .on(parity)
            .read([a, b])
            .sums()?[0])
    }
}
