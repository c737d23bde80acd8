//! The outer products of the vectors, and their forces through the straight paths, as programs.

use super::SIGNS;
use crate::algebra::products::{MINUS_MOVED_BACK, PLUS_MOVED, PLUS_OUTER};
use crate::engine::{Engine, Pass, along};
use crate::field::{FORCE, Field, Format, Links, MATRIX, VECTOR};
use crate::program::{Access, FieldBinding, HERE, Program, Shift, Value};
use crate::settings::Storage;
use crate::storage::Group;
use pentad_core::Result;
use pentad_core::solver::Precision;

/// The most vectors in one pass.
const VECTORS_PER_PASS: usize = 4;

/// The passes, and the fields that they make.
pub struct SourcePasses {
    /// For each group of vectors.
    passes: Vec<Pass>,
    pub outer: Links,
    pub straight: Links,
}

impl SourcePasses {
    /// For so many vectors.
    pub fn new(engine: &Engine, precision: Precision, storage: Storage, vectors: usize) -> Result<Self> {
        let pass = |first| {
            engine.pass(sources(precision, storage, VECTORS_PER_PASS.min(vectors - first), first > 0))
        };
        Ok(Self {
            passes: (0..vectors).step_by(VECTORS_PER_PASS).map(pass).collect(),
            outer: engine.links(Format::whole(MATRIX, precision))?,
            straight: engine.links(Format::whole(FORCE, precision))?,
        })
    }

    /// Sets the fields, given the coefficients of the link itself and of the Naik term.
    pub fn run(
        &mut self,
        [links, signs]: [&Links; 2],
        (vectors, weights): (&[Field], &[f64]),
        coefficients: [f64; 2],
    ) -> Result<()> {
        let groups = vectors.chunks(VECTORS_PER_PASS).zip(weights.chunks(VECTORS_PER_PASS));
        for (pass, (vectors, weights)) in self.passes.iter().zip(groups) {
            for mu in 0..4 {
                pass.over(along(mu))
                    .read([&links[mu], &signs[mu]].into_iter().chain(vectors))
                    .write([&mut self.outer[mu], &mut self.straight[mu]])
                    .with(coefficients.into_iter().chain(weights.iter().copied()))
                    .go()?;
            }
        }
        Ok(())
    }
}

/// The outer products of some vectors along axis 0, and their forces through the one-link and Naik paths.
fn sources(precision: Precision, storage: Storage, count: usize, adds: bool) -> Program {
    let program = Program::new("sources", precision);
    let [links] = program.inputs(Format::whole(storage.width(Group::Special), storage.element(precision)));
    let [signs] = program.inputs(Format::whole(SIGNS, precision));
    let vectors = program.fields(count, Format::whole(VECTOR, precision), Access::Input);
    let ([outer], [straight]) =
        (program.outputs(Format::whole(MATRIX, precision)), program.outputs(Format::whole(FORCE, precision)));
    let decoded = |shift| storage.decode(links.at(shift), Group::Special);
    let line = Line::new(decoded, signs);
    let start = [if adds { outer.here() } else { program.zeros(MATRIX) }, program.zeros(MATRIX)];
    let [products, rest] = vectors.into_iter().fold(start, |sums, vector| line.plus_terms(sums, vector));
    let before = if adds { straight.here() } else { program.zeros(FORCE) };
    outer.store(&[products]);
    straight.store(&[before.plus_force(line.links[2], rest)]);
    program
}

/// What one vector adds to the sums of [`Line::plus_terms`], for a GPU's fused kernels to call.
pub fn vector_terms(precision: Precision) -> Program {
    let program = Program::new("add_vector_terms", precision);
    let [links, signs, vector] =
        [MATRIX, SIGNS, VECTOR].map(|width| program.field(Format::whole(width, precision), Access::Input));
    let sums = program.outputs::<2>(Format::whole(MATRIX, precision));
    let new = Line::new(|shift| links.at(shift), signs).plus_terms(sums.map(FieldBinding::here), vector);
    sums.into_iter().zip(new).for_each(|(field, sum)| field.store(&[sum]));
    program
}

/// What the straight paths through a link along axis 0 share.
struct Line<'p> {
    /// The links from two steps back to two ahead.
    links: [Value<'p>; 5],
    signs: Value<'p>,
    /// The coefficients of the link itself and of the Naik term.
    coefficients: [Value<'p>; 2],
}

impl<'p> Line<'p> {
    /// The coefficients are the program's next constants.
    fn new(link: impl Fn(Shift) -> Value<'p>, signs: FieldBinding<'p>) -> Self {
        let (coefficients, signs) = (signs.program.constants(), signs.here());
        Self { links: [-2, -1, 0, 1, 2].map(|steps| link(HERE.by(0, steps))), signs, coefficients }
    }

    /// Adds a vector's outer product to the first sum. To the second it adds its paths through the link, cut open at it and
    /// without it. The vector's weight is the program's next constant.
    fn plus_terms(&self, [products, mut rest]: [Value<'p>; 2], vector: FieldBinding<'p>) -> [Value<'p>; 2] {
        let (&Self { links, signs, coefficients: [one_link, naik] }, program) = (self, vector.program);
        let ([weight], zero, x) =
            (program.constants(), program.zeros(VECTOR), |steps| vector.at(HERE.by(0, steps)));
        let forward = |place: usize, x| PLUS_MOVED.of([zero, links[place], x]);
        let negated_back = |place: usize, x| MINUS_MOVED_BACK.of([zero, links[place], x]);
        let (own, next, long) = (x(0), x(1), weight * naik);
        let signed = weight * signs.part(0, 1);
        let products = PLUS_OUTER.of([products, signed * own, next]);
        let ahead = (signed * one_link * next).plus(long * signs.part(1, 1), forward(3, forward(4, x(3))));
        rest = PLUS_OUTER.of([rest, ahead, own]);
        let factor = program.literal(-1.0) * long * signs.part(2, 1);
        rest = PLUS_OUTER.of([rest, factor * forward(3, x(2)), negated_back(1, x(-1))]);
        rest = PLUS_OUTER.of([rest, long * signs.part(3, 1) * next, negated_back(1, negated_back(0, x(-2)))]);
        [products, rest]
    }
}
