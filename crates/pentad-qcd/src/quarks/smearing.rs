//! The fat links of naive, asqtad and HISQ quarks, with the staggered phases in them.
//!
//! The paths nest as twelve staples for each direction, in the way that `force::staples` spells out.

use crate::algebra::group::{POLAR_STEP, POLAR_STEPS};
use crate::engine::{Engine, Pass, along, turned};
use crate::field::{Field, Format, Links, MATRIX};
use crate::lattice::phase;
use crate::paths::{Coefficients, other_axes, staple, whole};
use crate::program::Program;
use pentad_core::Result;
use pentad_core::solver::Precision;

/// The numbers at a site that a [`Smearing`] holds.
pub const NUMBERS: usize = 14 * MATRIX + 8;

/// How links become those of the quarks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Action {
    /// A first smearing, after which the links are projected onto U(3).
    pub projected: Option<Coefficients>,
    /// The paths of the operator.
    pub paths: Coefficients,
}

/// The passes, and the links that they make.
pub struct Smearing {
    engine: Engine,
    add_phases: Pass,
    nest: Option<[Pass; 3]>,
    project: Option<Pass>,
    pub action: Action,
    phases: Links,
    /// The staples along each axis across a link, and then the nests of them.
    scratch: Vec<Field>,
    /// The unitary links that the operator's paths are made of.
    pub unitary: Links,
    /// The sum of all those paths but the Naik term. It is right up to two sites into the margins.
    /// Naive quarks have no use for it, and leave it zero.
    pub fat: Links,
}

impl Smearing {
    /// For links in this precision.
    pub fn new(engine: &Engine, precision: Precision, action: Action) -> Result<Self> {
        let (matrices, signs) = (Format::whole(MATRIX, precision), Format::whole(2, precision));
        let add_phases = Program::new("add_phases", precision);
        let ([sign], [from], [to]) =
            (add_phases.inputs(signs), add_phases.inputs(matrices), add_phases.outputs(matrices));
        to.store(&[sign.here().part(0, 1) * from.here()]);

        let project = Program::new("project_links", precision);
        let ([from], [to]) = (project.inputs(matrices), project.outputs(matrices));
        to.store(&[(0..POLAR_STEPS).fold(from.here(), |link, _| POLAR_STEP.of([link]))]);

        let (mut phases, extents) = (engine.links(signs)?, engine.lattice.global);
        engine.fill(&mut phases, None, |site, numbers| {
            (0..4).for_each(|mu| numbers[2 * mu] = phase(site, mu, extents))
        })?;
        let has_staples = action.projected.is_some() || action.paths != Coefficients::NAIVE;
        Ok(Self {
            engine: engine.clone(),
            add_phases: engine.pass(add_phases),
            nest: has_staples.then(|| nest(precision).map(|program| engine.pass(program))),
            project: action.projected.map(|_| engine.pass(project)),
            action,
            phases,
            scratch: engine.fields(6, matrices)?,
            unitary: engine.links(matrices)?,
            fat: engine.links(matrices)?,
        })
    }

    /// Smears SU(3) links without phases, whose margins are filled.
    pub fn smear(&mut self, links: &Links) -> Result<()> {
        for (mu, unitary) in self.unitary.iter_mut().enumerate() {
            self.add_phases.over(along(0)).read([&self.phases[mu], &links[mu]]).write([unitary]).go()?;
        }
        if let Some(first) = self.action.projected {
            self.fatten(first)?;
        }
        if let Some(project) = &self.project {
            for (fat, unitary) in self.fat.iter().zip(&mut self.unitary) {
                project.over(along(0)).read([fat]).write([unitary]).go()?;
            }
            self.engine.exchange(&mut self.unitary, None)?;
        }
        self.fatten(self.action.paths)
    }

    fn fatten(&mut self, paths: Coefficients) -> Result<()> {
        let Some([first, second, third]) = &self.nest else { return Ok(()) };
        let (staples, nests) = self.scratch.split_at_mut(3);
        for (mu, fat) in self.fat.iter_mut().enumerate() {
            let (axes, links) = (along(mu), turned(&self.unitary, along(mu)));
            first.over(axes).read(links).write(&mut *staples).go()?;
            let weights = [paths.three, paths.five, paths.seven, paths.lepage];
            second.over(axes).read(links).read(&*staples).write(&mut *nests).with(weights).go()?;
            third.over(axes).read(links).read(&*nests).write([fat]).with([paths.net_one_link()]).go()?;
        }
        Ok(())
    }
}

/// The three levels of the nest for the links along axis 0.
fn nest(precision: Precision) -> [Program; 3] {
    let programs = ["smear_first", "smear_second", "smear_third"].map(|name| Program::new(name, precision));
    let ([first, second, third], matrices) = (&programs, Format::whole(MATRIX, precision));

    let (links, staples) = (first.inputs(matrices), first.outputs::<3>(matrices));
    (1..4).for_each(|n| staples[n - 1].store(&[staple(&whole(links), n, |at| links[0].at(at))]));

    let (links, staples, nests) =
        (second.inputs(matrices), second.inputs::<3>(matrices), second.outputs::<3>(matrices));
    let [c2, c3, c4, c5] = second.constants();
    for n in 1..4 {
        let ([r, s], own) = (other_axes(n), |axis: usize| staples[axis - 1].here());
        let nested = |outer, inner: usize| staple(&whole(links), outer, |at| staples[inner - 1].at(at));
        let sum = (c4 * (nested(r, s) + nested(s, r))).plus(c2, links[0].here());
        nests[n - 1].store(&[sum.plus(c5, own(n)).plus(c3, own(r) + own(s))]);
    }

    let (links, nests, [fat]) =
        (third.inputs(matrices), third.inputs::<3>(matrices), third.outputs(matrices));
    let [one_link] = third.constants();
    let add = |sum, n: usize| sum + staple(&whole(links), n, |at| nests[n - 1].at(at));
    fat.store(&[(1..4).fold(one_link * links[0].here(), add)]);
    programs
}
