//! The staggered operator,
//!
//! ```text
//! D v(x) = Σ_μ F_μ(x) v(x + μ) − F_μ(x − μ)† v(x − μ) + L_μ(x) v(x + 3μ) − L_μ(x − 3μ)† v(x − 3μ).
//! ```
//!
//! Each site keeps all sixteen of its links. That doubles their memory and not their traffic, and makes
//! them one stream. The two copies of a link have the same bits, so D is anti-Hermitian in every storage.

use super::smearing::Smearing;
use crate::algebra::products::{MINUS_MOVED_BACK, PLUS_MOVED};
use crate::engine::{Engine, Pass, Run, along};
use crate::field::{Field, Format, Links, MATRIX, VECTOR};
use crate::lattice::Parity;
use crate::program::{Access, FieldBinding, HERE, Program, Value};
use crate::settings::Storage;
use crate::storage::Group;
use pentad_core::Result;
use pentad_core::solver::Precision;

/// The most vectors that the operator takes in one pass over its links.
pub const LARGEST_BATCH: usize = 8;

/// What an operator is made for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    /// Of the arithmetic and the vectors.
    pub precision: Precision,
    /// Of the unitary links. Fat links are not unitary, and have 18 numbers of the same type.
    pub storage: Storage,
    /// The vectors of one pass.
    pub batch: usize,
    /// Whether the one link is the only path, so that there are no fat and no long links.
    pub is_naive: bool,
}

impl Shape {
    /// The format of a vector.
    pub fn vector(self) -> Format {
        Format::half(VECTOR, self.precision)
    }

    /// The hops of the unitary links, which are naive quarks' only ones.
    fn unitary_steps(self) -> i8 {
        if self.is_naive { 1 } else { 3 }
    }

    /// The formats that hold a site's two links along one axis: the unitary ones, and any fat ones.
    pub fn formats(self) -> Vec<Format> {
        let widths =
            [self.storage.width(Group::Unitary), MATRIX].into_iter().take(if self.is_naive { 1 } else { 2 });
        widths.map(|width| Format::whole(2 * width, self.storage.element(self.precision))).collect()
    }

    /// Copies the links along axis 0 from fields in the precision `source`.
    fn pack(self, source: Precision) -> Program {
        let program = Program::new("pack_links", self.precision);
        let ([unitary, fat], [share, correction]) =
            (program.inputs(Format::whole(MATRIX, source)), program.constants());
        let packed: Vec<_> =
            self.formats().into_iter().map(|format| program.field(format, Access::Output)).collect();
        let steps = self.unitary_steps();
        let line = |start: i8| {
            let links = (start..start + steps).map(|step| unitary.at(HERE.by(0, step)));
            self.storage.encode(links.reduce(|a, b| a * b).expect("a hop has a step"), Group::Unitary)
        };
        packed[0].store(&[line(0), line(-steps)].concat());
        if let Some(packed) = packed.get(1) {
            let link = |at| share * fat.at(at).plus(correction, unitary.at(at));
            packed.store(&[link(HERE), link(HERE.by(0, -1))]);
        }
        program
    }

    /// Declares the links, a batch of vectors and two constants, as [`Operator::start`] gives them, and
    /// returns D of each vector.
    pub fn hops(self, program: &Program) -> Vec<Value<'_>> {
        let links: Vec<_> =
            self.formats().into_iter().map(|format| program.fields(4, format, Access::Stream)).collect();
        let (vectors, factors) =
            (program.fields(self.batch, self.vector(), Access::Input), program.constants::<2>());
        let mut sums = vec![program.zeros(VECTOR); self.batch];
        // Links are stored no larger than 1, and one factor after each kind of hop restores their sizes.
        for (kind, links) in links.iter().enumerate() {
            let (storage, steps) =
                if kind == 0 { (self.storage, self.unitary_steps()) } else { (Storage::Whole, 1) };
            let width = storage.width(Group::Unitary);
            for (axis, both) in links.iter().map(|links: &FieldBinding<'_>| links.here()).enumerate() {
                for (offset, formula, steps) in [(0, &PLUS_MOVED, steps), (width, &MINUS_MOVED_BACK, -steps)]
                {
                    let link = storage.decode(both.part(offset, width), Group::Unitary);
                    for (sum, vector) in sums.iter_mut().zip(&vectors) {
                        *sum = formula.of([*sum, link, vector.at(HERE.by(axis, steps))]);
                    }
                }
            }
            sums.iter_mut().for_each(|sum| *sum = factors[kind] * *sum);
        }
        sums
    }
}

/// D, with its own copy of the links.
pub struct Operator {
    pub shape: Shape,
    pack: Pass,
    plain: Pass,
    /// The unitary links, and any fat ones.
    links: Vec<Links>,
    factors: [f64; 2],
}

impl Operator {
    /// An operator that takes its links from a smearing in the precision `source`.
    pub fn new(engine: &Engine, shape: Shape, source: Precision) -> Result<Self> {
        let plain = Program::new("staggered", shape.precision);
        let images = shape.hops(&plain);
        let outputs = plain.fields(shape.batch, shape.vector(), Access::Output);
        outputs.into_iter().zip(images).for_each(|(output, image)| output.store(&[image]));
        Ok(Self {
            shape,
            pack: engine.pass(shape.pack(source)),
            plain: engine.pass(plain),
            links: shape.formats().into_iter().map(|format| engine.links(format)).collect::<Result<_>>()?,
            factors: [0.0; 2],
        })
    }

    /// Takes the links of a smearing, with a correction to the Naik term.
    pub fn set_links(&mut self, smearing: &Smearing, naik_correction: f64) -> Result<()> {
        let (plain, paths) =
            (smearing.action.paths, smearing.action.paths.with_naik_correction(naik_correction));
        let bound = if paths.bound() > 0.0 { paths.bound() } else { 1.0 };
        self.factors = if self.shape.is_naive { [paths.one_link, 0.0] } else { [paths.naik / bound, bound] };
        (0..4).try_for_each(|mu| {
            (self.pack.over(along(mu)).read([&smearing.unitary[mu], &smearing.fat[mu]]))
                .write(self.links.iter_mut().map(|links| &mut links[mu]))
                .with([1.0 / bound, paths.one_link - plain.one_link])
                .go()
        })
    }

    /// Starts a pass on the sites of `parity` whose program begins with [`Shape::hops`]. The vectors lie on
    /// the other sites.
    pub fn start<'a>(&'a self, pass: &'a Pass, parity: Parity, vectors: &'a mut [Field]) -> Run<'a> {
        let run = pass.on(parity).read(self.links.iter().flatten());
        run.read_with_margins(vectors, Parity::BOTH[1 - parity as usize]).with(self.factors)
    }

    /// Sets a batch of images on the sites of `parity` to D of a batch of vectors on the other sites.
    pub fn apply(&self, parity: Parity, vectors: &mut [Field], images: &mut [Field]) -> Result<()> {
        self.start(&self.plain, parity, vectors).write(images).go()
    }
}
