//! Sums of vectors, for the steps of a solver that are too rare to need a fused pass.

use crate::engine::{Engine, Pass};
use crate::field::{Element, Field, Format, VECTOR};
use crate::lattice::Parity;
use crate::program::{Access, Program};
use pentad_core::Result;
use pentad_core::solver::Precision;
use std::collections::HashMap;
use std::collections::hash_map::Entry;

/// The types of a result, if there is one, and of its terms, and whether the result is among them.
type Signature = (Option<Element>, Vec<Element>, bool);

/// Works in `f64` on vectors of any precision, and compiles each kind of sum when it is first needed.
pub struct Vectors {
    engine: Engine,
    passes: HashMap<Signature, Pass>,
}

impl Vectors {
    pub fn new(engine: &Engine) -> Self {
        Self { engine: engine.clone(), passes: HashMap::new() }
    }

    fn pass(&mut self, signature: Signature) -> Result<&Pass> {
        let entry = match self.passes.entry(signature) {
            Entry::Occupied(entry) => return Ok(entry.into_mut()),
            Entry::Vacant(entry) => entry,
        };
        let ((result, terms, keeps), program) = (entry.key(), Program::new("combine", Precision::F64));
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
        Ok(entry.insert(self.engine.compile(program)?))
    }

    /// Sets `result` to `keep` times itself plus a weighted sum. With `keep` = 0 it is not read.
    pub fn combine(
        &mut self,
        parity: Parity,
        (keep, result): (f64, &mut Field),
        terms: &[(f64, &Field)],
    ) -> Result<()> {
        let elements = terms.iter().map(|(_, term)| term.format.element).collect();
        (self.pass((Some(result.format.element), elements, keep != 0.0))?.on(parity))
            .read(terms.iter().map(|&(_, term)| term))
            .write([result])
            .with(terms.iter().map(|&(weight, _)| weight).chain((keep != 0.0).then_some(keep)))
            .go()
    }

    /// Re(a† b) over all ranks.
    pub fn dot(&mut self, parity: Parity, a: &Field, b: &Field) -> Result<f64> {
        Ok(self
            .pass((None, vec![a.format.element, b.format.element], false))?
            .on(parity)
            .read([a, b])
            .sums()?[0])
    }
}
