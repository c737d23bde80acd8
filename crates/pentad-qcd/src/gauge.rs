//! A gauge field, and the loops that are measured on it.

use crate::algebra::group::{GENERATOR, REUNITARISED, TRACE};
use crate::engine::{Engine, Pass, along, turned};
use crate::field::{Field, Format, Links, MATRIX};
use crate::lattice::{TIME, volume};
use crate::paths::{path, whole};
use crate::program::{HERE, Program};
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

/// The passes that measure a gauge field or tidy it.
pub struct Gauge {
    engine: Engine,
    precision: Precision,
    reunitarise: Pass,
    clovers: Pass,
    /// The pairs of links along time, and their product with a line that is built so far.
    polyakov: [Pass; 2],
}

impl Gauge {
    /// For links in this precision.
    pub fn new(engine: &Engine, precision: Precision) -> Result<Self> {
        let matrices = Format::whole(MATRIX, precision);
        let reunitarise = Program::new("reunitarise", precision);
        let [links] = reunitarise.outputs(matrices);
        links.store(&[REUNITARISED.of([links.here()])]);
        Ok(Self {
            engine: engine.clone(),
            precision,
            reunitarise: engine.compile(reunitarise)?,
            clovers: engine.compile(clovers(precision))?,
            polyakov: [engine.compile(line(precision, 1))?, engine.compile(line(precision, 2))?],
        })
    }

    /// Puts each link exactly into SU(3).
    pub fn reunitarise(&self, links: &mut Links) -> Result<()> {
        links.iter_mut().try_for_each(|field| self.reunitarise.over(along(0)).write([field]).go())
    }

    /// The plaquettes, energies and charge of links whose margins are filled.
    pub fn loops(&self, links: &Links) -> Result<Loops> {
        let (mut loops, sites) = (Loops::default(), volume(self.engine.lattice.global) as f64);
        // Cyclic orders of x, y and z all count positive in the charge.
        for axes in [[0, 1, 2, TIME], [1, 2, 0, TIME], [2, 0, 1, TIME]] {
            let sums = self.clovers.over(axes).read(turned(links, axes)).sums()?;
            for kind in 0..2 {
                loops.plaquette[kind] += sums[2 * kind] / (9.0 * sites);
                loops.energy[kind] += sums[2 * kind + 1] / (16.0 * sites);
            }
            loops.charge += sums[4] / (16.0 * 4.0 * PI * PI);
        }
        Ok(loops)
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

/// For the planes (0, 1) and (2, 3): the sums of the plaquettes and of the squares of four times the
/// clovers, and then that of the two clovers' product.
fn clovers(precision: Precision) -> Program {
    let program = Program::new("clovers", precision);
    let links = program.inputs(Format::whole(MATRIX, precision));
    let clovers = [(0, 1), (2, 3)].map(|(a, b)| {
        let round = [(a, 1), (b, 1), (a, -1), (b, -1)];
        let leaf = |start: usize| path(&whole(links), &[0, 1, 2, 3].map(|step| round[(start + step) % 4]));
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
