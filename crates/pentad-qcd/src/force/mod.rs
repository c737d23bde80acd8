//! The asqtad fermion force.
//!
//! With quark vectors Xₖ held fixed, S = Σₖ wₖ Re(Xₖ on even sites)† D (Xₖ on odd sites). Its derivative G
//! with respect to the links updates the momenta as P ← TA(P) + 2 ε G, where TA is the traceless
//! anti-Hermitian part.
//!
//! The links have no phases here. The fat links' part of S is Σ Re tr(O† F), so the vectors and the phases
//! enter it only through the outer products O(x) = ± Σₖ wₖ Xₖ(x) Xₖ(x + μ)†. This module makes those and
//! the forces of the straight paths, and [`staples`] does the rest, whatever the number of vectors.

mod staples;

use crate::algebra::products::{MINUS_MOVED_BACK, PLUS_MOVED, PLUS_OUTER};
use crate::cuda::staples::{self as fused, FusedStaples};
use crate::engine::{Engine, Pass, along};
use crate::field::{FORCE, Field, Format, Links, MATRIX, MOMENTUM, VECTOR};
use crate::lattice::{Parity, Site, moved, phase, volume};
use crate::paths::Coefficients;
use crate::program::{Access, HERE, Program};
use crate::settings::Storage;
use crate::storage::Group;
use pentad_core::Result;
use pentad_core::solver::Precision;
use staples::StaplePasses;

/// The operations for a site with two vectors, as the factorised form is usually counted: 556 products of
/// matrices, and the sums between them.
pub const FLOPS_PER_SITE: f64 = 0.13e6;

/// The most vectors in one pass.
const VECTORS_PER_PASS: usize = 4;

/// The signs of a link: of its own term of S, and of the three Naik terms that start 0, 1 and 2 sites back.
const SIGNS: usize = 4;

enum Staples {
    Passes(Box<StaplePasses>),
    Fused(Box<FusedStaples>),
}

/// The force's kernels and all its memory.
pub struct FermionForce {
    precision: Precision,
    links: Links,
    signs: Links,
    outer: Links,
    straight: Links,
    store_links: Pass,
    /// For each group of vectors.
    sources: Vec<Pass>,
    staples: Staples,
}

/// The numbers of scratch for a box with these extents, which is all but the links, vectors and momenta.
pub fn scratch(extents: Site, on_gpu: bool) -> usize {
    let staples =
        if on_gpu { fused::scratch(extents).iter().sum() } else { staples::SCRATCH * volume(extents) };
    4 * (SIGNS + MATRIX + FORCE) * volume(extents) + staples
}

/// The storage that is fastest: a CPU would rebuild a row at each of a link's many uses.
pub fn default_storage(on_gpu: bool) -> Storage {
    if on_gpu { Storage::TwoRows } else { Storage::Whole }
}

impl FermionForce {
    /// For so many quark vectors.
    pub fn new(engine: &Engine, precision: Precision, storage: Storage, vectors: usize) -> Result<Self> {
        let stored = Format::whole(storage.width(Group::Special), storage.element(precision));
        let program = Program::new("store_links", precision);
        let ([from], [to]) = (program.inputs(Format::whole(MATRIX, precision)), program.outputs(stored));
        to.store(&storage.encode(from.here(), Group::Special));

        let sources = (0..vectors).step_by(VECTORS_PER_PASS).map(|first| {
            engine.pass(sources(precision, storage, VECTORS_PER_PASS.min(vectors - first), first > 0))
        });
        let fused = match engine.domain.gpu() {
            Some(gpu) => FusedStaples::new(gpu, engine.lattice.local, stored, precision)?,
            None => None,
        };
        Ok(Self {
            precision,
            links: engine.links(stored)?,
            signs: signs(engine, precision)?,
            outer: engine.links(Format::whole(MATRIX, precision))?,
            straight: engine.links(Format::whole(FORCE, precision))?,
            store_links: engine.pass(program),
            sources: sources.collect(),
            staples: match fused {
                Some(fused) => Staples::Fused(Box::new(fused)),
                None => Staples::Passes(Box::new(StaplePasses::new(engine, precision, storage)?)),
            },
        })
    }

    /// Takes SU(3) links without phases, whose margins are filled.
    pub fn set_links(&mut self, links: &Links) -> Result<()> {
        let mut pairs = links.iter().zip(&mut self.links);
        pairs.try_for_each(|(from, to)| self.store_links.over(along(0)).read([from]).write([to]).go())
    }

    /// Updates the momenta of the owned sites. The vectors' margins must be filled.
    pub fn kick(
        &mut self,
        momenta: &mut Links,
        (vectors, weights): (&[Field], &[f64]),
        coefficients: Coefficients,
        step: f64,
    ) -> Result<()> {
        let groups = vectors.chunks(VECTORS_PER_PASS).zip(weights.chunks(VECTORS_PER_PASS));
        for (pass, (vectors, weights)) in self.sources.iter().zip(groups) {
            for mu in 0..4 {
                pass.over(along(mu))
                    .read([&self.links[mu], &self.signs[mu]].into_iter().chain(vectors))
                    .write([&mut self.outer[mu], &mut self.straight[mu]])
                    .with(
                        [coefficients.net_one_link(), coefficients.naik]
                            .into_iter()
                            .chain(weights.iter().copied()),
                    )
                    .go()?;
            }
        }
        // The phases round a plaquette multiply to −1, and these two kinds of path enclose an odd number.
        let Coefficients { three, five, seven, lepage, .. } = coefficients;
        let numbers = [-three, five, -seven, lepage, step];
        assert!(momenta.iter().all(|field| field.format == Format::whole(MOMENTUM, self.precision)));
        match &mut self.staples {
            Staples::Passes(passes) => {
                passes.kick([&self.links, &self.outer, &self.straight], momenta, numbers)
            }
            // SAFETY: `new` made the inputs in these formats, and the momenta's was just checked.
            Staples::Fused(fused) => unsafe {
                fused.kick([&self.links, &self.outer, &self.straight], momenta, numbers)
            },
        }
    }
}

fn signs(engine: &Engine, precision: Precision) -> Result<Links> {
    let (mut signs, extents) = (engine.links(Format::whole(SIGNS, precision))?, engine.lattice.global);
    let of_link = |site: Site, mu: usize| {
        let eta = [-2, -1, 0, 1, 2].map(|steps| phase(moved(site, mu, steps, extents), mu, extents));
        let (parity, long) =
            (Parity::of(site).sign(), |first: usize| eta[first..first + 3].iter().product::<f64>());
        [parity * eta[2], parity * long(2), -parity * long(1), parity * long(0)]
    };
    engine.fill(&mut signs, None, |site, numbers| {
        (0..4).for_each(|mu| numbers[SIGNS * mu..][..SIGNS].copy_from_slice(&of_link(site, mu)));
    })?;
    Ok(signs)
}

/// The outer products of some vectors along axis 0, and their forces through the one-link and Naik paths.
fn sources(precision: Precision, storage: Storage, count: usize, adds: bool) -> Program {
    let program = Program::new("sources", precision);
    let [links] = program.inputs(Format::whole(storage.width(Group::Special), storage.element(precision)));
    let [signs] = program.inputs(Format::whole(SIGNS, precision));
    let vectors = program.fields(count, Format::whole(VECTOR, precision), Access::Input);
    let ([outer], [straight]) =
        (program.outputs(Format::whole(MATRIX, precision)), program.outputs(Format::whole(FORCE, precision)));
    let ([one_link, naik], signs, zero) = (program.constants(), signs.here(), program.zeros(VECTOR));
    let link = [-2, -1, 0, 1, 2].map(|steps| storage.decode(links.at(HERE.by(0, steps)), Group::Special));
    let forward = |place: usize, x| PLUS_MOVED.of([zero, link[place], x]);
    let negated_back = |place: usize, x| MINUS_MOVED_BACK.of([zero, link[place], x]);

    // `rest` sums the paths through this link, cut open at it and without it.
    let (mut products, mut rest) =
        (if adds { outer.here() } else { program.zeros(MATRIX) }, program.zeros(MATRIX));
    for vector in vectors {
        let ([weight], x) = (program.constants(), |steps| vector.at(HERE.by(0, steps)));
        let (own, next, long) = (x(0), x(1), weight * naik);
        let signed = weight * signs.part(0, 1);
        products = PLUS_OUTER.of([products, signed * own, next]);
        let ahead = (signed * one_link * next).plus(long * signs.part(1, 1), forward(3, forward(4, x(3))));
        rest = PLUS_OUTER.of([rest, ahead, own]);
        let factor = program.literal(-1.0) * long * signs.part(2, 1);
        rest = PLUS_OUTER.of([rest, factor * forward(3, x(2)), negated_back(1, x(-1))]);
        rest = PLUS_OUTER.of([rest, long * signs.part(3, 1) * next, negated_back(1, negated_back(0, x(-2)))]);
    }
    let before = if adds { straight.here() } else { program.zeros(FORCE) };
    outer.store(&[products]);
    straight.store(&[before.plus_force(link[2], rest)]);
    program
}
