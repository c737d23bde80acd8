//! A gauge field, and the loops that are measured on it.

use crate::algebra::group::{GENERATOR, REUNITARISED, TRACE};
use crate::engine::{Engine, Pass, along, turned};
use crate::field::{Field, Format, Links, MATRIX};
use crate::lattice::{TIME, volume};
use crate::paths::{path, whole};
use crate::program::{Axes, HERE, Program};
use pentad_core::Result;
use pentad_core::solver::Precision;
use std::f64::consts::PI;

/// Means over the lattice of plaquettes and of the clover F = TA(the four plaquettes round a site) / 4.
/// Each pair is of the three planes in space, and of the three that include time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Loops {
    /// Re tr / 3.
    pub plaquette: [f64; 2],
    /// −Σ tr F² over the planes.
    pub energy: [f64; 2],
    /// The topological charge −Σ tr(F_xy F_zt − F_xz F_yt + F_xt F_yz) / 4π², which is a sum and no mean.
    pub charge: f64,
}

/// The orders of the axes whose planes (0, 1) and (2, 3) are all six. Cyclic orders of x, y and z all count
/// positive in the charge.
const PLANES: [Axes; 3] = [[0, 1, 2, TIME], [1, 2, 0, TIME], [2, 0, 1, TIME]];

/// The passes that measure a gauge field or tidy it.
pub struct Gauge {
    engine: Engine,
    precision: Precision,
    reunitarise: Pass,
    plaquettes: Pass,
    /// The pairs of links along time, and their product with a line that is built so far.
    polyakov: [Pass; 2],
}

impl Gauge {
    /// For links in this precision.
    pub fn new(engine: &Engine, precision: Precision) -> Self {
        let matrices = Format::whole(MATRIX, precision);
        let reunitarise = Program::new("reunitarise", precision);
        let [links] = reunitarise.outputs(matrices);
        links.store(&[REUNITARISED.of([links.here()])]);
        Self {
            engine: engine.clone(),
            precision,
            reunitarise: engine.pass(reunitarise),
            plaquettes: engine.pass(plaquettes(precision)),
            polyakov: [engine.pass(line(precision, 1)), engine.pass(line(precision, 2))],
        }
    }

    /// Puts each link exactly into SU(3).
    pub fn reunitarise(&self, links: &mut Links) -> Result<()> {
        links.iter_mut().try_for_each(|field| self.reunitarise.over(along(0)).write([field]).go())
    }

    /// The plaquettes of [`Loops`], of links whose margins are filled.
    pub fn plaquettes(&self, links: &Links) -> Result<[f64; 2]> {
        let sites = volume(self.engine.lattice.global) as f64;
        PLANES.into_iter().try_fold([0.0; 2], |means, axes| {
            let sums = self.plaquettes.over(axes).read(turned(links, axes)).sums()?;
            Ok([0, 1].map(|kind| means[kind] + sums[kind] / (9.0 * sites)))
        })
    }

    /// The mean of tr / 3 of the lines that wind once round time, as its real and imaginary part.
    pub fn polyakov_loop(&self, links: &Links) -> Result<[f64; 2]> {
        let (engine, time) = (&self.engine, &links[TIME]);
        let mut fields = engine.fields(3, Format::whole(MATRIX, self.precision))?;
        let [pairs, line, next] = &mut fields[..] else { unreachable!("there are three") };
        let extend = |pass: &Pass, first: &Field, rest: &Field, to: &mut Field| -> Result<Vec<f64>> {
            let trace = pass.over(along(TIME)).read([first, rest]).write([&mut *to]).sums()?;
            engine.exchange(std::slice::from_mut(to), None)?;
            Ok(trace)
        };
        let mut trace = extend(&self.polyakov[0], time, time, pairs)?;
        for round in 1..engine.lattice.global[TIME] / 2 {
            trace = extend(&self.polyakov[1], pairs, if round == 1 { pairs } else { line }, next)?;
            std::mem::swap(line, next);
        }
        Ok([0, 1].map(|part| trace[part] / (3 * volume(engine.lattice.global)) as f64))
    }
}

/// The pass that measures all [`Loops`].
pub struct Clovers {
    engine: Engine,
    pass: Pass,
}

impl Clovers {
    /// For links in this precision.
    pub fn new(engine: &Engine, precision: Precision) -> Self {
        Self { engine: engine.clone(), pass: engine.pass(clovers(precision)) }
    }

    /// The plaquettes, energies and charge of links whose margins are filled.
    pub fn loops(&self, links: &Links) -> Result<Loops> {
        let (mut loops, sites) = (Loops::default(), volume(self.engine.lattice.global) as f64);
        for axes in PLANES {
            let sums = self.pass.over(axes).read(turned(links, axes)).sums()?;
            for kind in 0..2 {
                loops.plaquette[kind] += sums[2 * kind] / (9.0 * sites);
                loops.energy[kind] += sums[2 * kind + 1] / (16.0 * sites);
            }
            loops.charge += sums[4] / (16.0 * 4.0 * PI * PI);
        }
        Ok(loops)
    }
}

/// The steps round a plaquette in the plane of two axes, from one of its four corners.
fn round((a, b): (usize, usize), start: usize) -> [(usize, i8); 4] {
    [0, 1, 2, 3].map(|step| [(a, 1), (b, 1), (a, -1), (b, -1)][(start + step) % 4])
}

/// The sums of the plaquettes in the planes (0, 1) and (2, 3).
fn plaquettes(precision: Precision) -> Program {
    let program = Program::new("plaquettes", precision);
    let links = program.inputs(Format::whole(MATRIX, precision));
    for plane in [(0, 1), (2, 3)] {
        program.sum(TRACE.of([path(&whole(links), &round(plane, 0))]).part(0, 1));
    }
    program
}

/// For the planes (0, 1) and (2, 3): the sums of the plaquettes and of the squares of four times the
/// clovers, and then that of the two clovers' product.
fn clovers(precision: Precision) -> Program {
    let program = Program::new("clovers", precision);
    let links = program.inputs(Format::whole(MATRIX, precision));
    let clovers = [(0, 1), (2, 3)].map(|plane| {
        let leaf = |start| path(&whole(links), &round(plane, start));
        let plaquette = leaf(0);
        program.sum(TRACE.of([plaquette]).part(0, 1));
        let clover = GENERATOR.of([(1..4).fold(plaquette, |sum, start| sum + leaf(start))]);
        program.sum(clover.dot(clover));
        clover
    });
    program.sum(clovers[0].dot(clovers[1]));
    program
}

/// One matrix times another that lies so many steps along axis 0, with the sum of the trace.
fn line(precision: Precision, steps: i8) -> Program {
    let (program, matrices) = (Program::new("line", precision), Format::whole(MATRIX, precision));
    let ([first, rest], [line]) = (program.inputs(matrices), program.outputs(matrices));
    let product = first.here() * rest.at(HERE.by(0, steps));
    line.store(&[product]);
    let trace = TRACE.of([product]);
    (0..2).for_each(|part| program.sum(trace.part(part, 1)));
    program
}
