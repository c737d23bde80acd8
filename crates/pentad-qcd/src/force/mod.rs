//! The asqtad fermion force.
//!
//! With quark vectors Xₖ held fixed, S = Σₖ wₖ Re(Xₖ on even sites)† D (Xₖ on odd sites). Its derivative G
//! with respect to the links updates the momenta as P ← TA(P) + 2 ε G, where TA is the traceless
//! anti-Hermitian part.
//!
//! The links have no phases here. The fat links' part of S is Σ Re tr(O† F), so the vectors and the phases
//! enter it only through the outer products O(x) = ± Σₖ wₖ Xₖ(x) Xₖ(x + μ)†. [`sources`] makes those and
//! the forces of the straight paths, and [`staples`] does the rest, whatever the number of vectors. A GPU does both
//! in fused kernels.

mod sources;
mod staples;

use crate::cuda::staples::{self as fused, FusedStaples};
use crate::engine::{Device, Engine, Pass, along};
use crate::field::{FORCE, Field, Format, Links, MATRIX, MOMENTUM, VECTOR};
use crate::lattice::{Parity, Site, moved, phase, volume};
use crate::paths::Coefficients;
use crate::program::Program;
use crate::settings::Storage;
use crate::storage::Group;
use pentad_core::Result;
use pentad_core::solver::Precision;
use sources::SourcePasses;
use staples::StaplePasses;

/// The operations for a site with two vectors, as the factorised form is usually counted: 556 products of
/// matrices, and the sums between them.
pub const FLOPS_PER_SITE: f64 = 0.13e6;

/// The signs of a link: of its own term of S, and of the three Naik terms that start 0, 1 and 2 sites back.
const SIGNS: usize = 4;

enum Kernels {
    Passes(Box<SourcePasses>, Box<StaplePasses>),
    Fused(Box<FusedStaples>),
}

/// The force's kernels and all its memory.
pub struct FermionForce {
    precision: Precision,
    links: Links,
    signs: Links,
    store_links: Pass,
    kernels: Kernels,
}

/// The numbers of scratch for a box with these extents, which is all but the links, vectors and momenta.
pub fn scratch(extents: Site, on_gpu: bool) -> usize {
    let (sites, in_passes) = (volume(extents), 4 * (MATRIX + FORCE) + staples::SCRATCH);
    4 * SIGNS * sites + if on_gpu { fused::scratch(extents).iter().sum() } else { in_passes * sites }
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

        let fused = match &engine.device {
            Device::Gpu(card) => FusedStaples::new(card, stored, &sources::vector_terms(precision), vectors)?,
            Device::Cpu(_) => None,
        };
        Ok(Self {
            precision,
            links: engine.links(stored)?,
            signs: signs(engine, precision)?,
            store_links: engine.pass(program),
            kernels: match fused {
                Some(fused) => Kernels::Fused(Box::new(fused)),
                None => Kernels::Passes(
                    Box::new(SourcePasses::new(engine, precision, storage, vectors)?),
                    Box::new(StaplePasses::new(engine, precision, storage)?),
                ),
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
        quarks: (&[Field], &[f64]),
        coefficients: Coefficients,
        step: f64,
    ) -> Result<()> {
        // The phases round a plaquette multiply to −1, and these two kinds of path enclose an odd number.
        let Coefficients { naik, three, five, seven, lepage, .. } = coefficients;
        let [c0, c1, c2, c3, c4, c5] = [coefficients.net_one_link(), naik, -three, five, -seven, lepage];
        let are = |fields: &[Field], width| {
            fields.iter().all(|field| field.format == Format::whole(width, self.precision))
        };
        assert!(are(momenta, MOMENTUM) && are(quarks.0, VECTOR));
        let inputs = [&self.links, &self.signs];
        match &mut self.kernels {
            Kernels::Passes(sources, staples) => {
                sources.run(inputs, quarks, [c0, c1])?;
                staples.kick(
                    [&self.links, &sources.outer, &sources.straight],
                    momenta,
                    [c2, c3, c4, c5, step],
                )
            }
            // SAFETY: `new` made the inputs in these formats, and the others' were just checked.
            Kernels::Fused(fused) => unsafe {
                fused.kick(inputs, quarks, momenta, [c0, c1, c2, c3, c4, c5, step])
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
