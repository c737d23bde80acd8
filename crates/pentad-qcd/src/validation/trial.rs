//! Fields to experiment on, and a simulation without a driver.

use super::paths::{Matrix, Vector, adjoint, applied, product};
use crate::field::{MATRIX, MOMENTUM, VECTOR};
use crate::lattice::{Site, index_of, moved, phase, site_at, volume};
use crate::noise;
use crate::settings::{Force, Qcd};
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::largest;
use pentad_core::communicator::Communicator;
use pentad_core::random::{Key, Purpose};
use pentad_core::report::{Cell, Report, Sheet};
use pentad_core::solver::{Component, Context, Precision};
use pentad_io::array::Array;
use serde_json::Value as Json;

/// The largest difference, relative to the largest of the expected numbers.
pub fn distance(found: &[f64], expected: &[f64]) -> f64 {
    let difference = largest(found.iter().zip(expected).map(|(found, expected)| found - expected));
    if found.len() == expected.len() { difference / largest(expected.iter().copied()) } else { f64::NAN }
}

/// Links without phases, with vectors and momenta of noise.
#[derive(Clone)]
pub struct Scene {
    /// The sites along x, y, z and t.
    pub extents: Site,
    /// The links.
    pub links: Vec<f64>,
    /// The vectors.
    pub quarks: Vec<f64>,
    /// The momenta, which have a trace.
    pub momenta: Vec<f64>,
}

/// So many numbers for each site.
pub fn drawn(extents: Site, width: usize, subject: u32, draw: impl Fn(&Key, usize, &mut [f64])) -> Vec<f64> {
    let (key, mut values) =
        (Key::new(1, Purpose::GaugeLinks, [subject, 1, 0]), vec![0.0; volume(extents) * width]);
    values.chunks_mut(width).enumerate().for_each(|(site, numbers)| draw(&key, site, numbers));
    values
}

impl Scene {
    /// Links with this spread about the unit matrix, or else uniform on the group, and so many vectors.
    pub fn new(extents: Site, spread: Option<f64>, vectors: usize) -> Self {
        let links = drawn(extents, 4 * MATRIX, 0, |key, site, links| {
            noise::special_unitary(key, site, spread, links)
        });
        let [quarks, momenta] = [(vectors * VECTOR, 1), (4 * MOMENTUM, 2)]
            .map(|(width, subject)| drawn(extents, width, subject, noise::gaussian));
        Self { extents, links, quarks, momenta }
    }

    /// The number of vectors.
    pub fn vectors(&self) -> usize {
        self.quarks.len() / volume(self.extents) / VECTOR
    }

    /// A random element of SU(3) for each site.
    pub fn rotations(&self) -> Vec<Matrix> {
        let numbers = drawn(self.extents, MATRIX, 3, |key, site, matrix| {
            noise::special_unitary(key, site, None, matrix)
        });
        bytemuck::cast_slice(&numbers).into()
    }

    /// Some vectors for each site, turned by the [`rotations`](Self::rotations).
    pub fn rotated(&self, quarks: &[f64]) -> Vec<f64> {
        let (rotations, vectors) = (self.rotations(), bytemuck::cast_slice::<f64, Vector>(quarks));
        let each = vectors
            .iter()
            .enumerate()
            .map(|(at, v)| applied(&rotations[at * rotations.len() / vectors.len()], false, v));
        bytemuck::cast_vec(each.collect())
    }

    /// The links and the vectors after the gauge transformation by the [`rotations`](Self::rotations).
    #[must_use]
    pub fn transformed(&self) -> Self {
        let rotations = self.rotations();
        let links = bytemuck::cast_slice::<f64, Matrix>(&self.links).iter().enumerate().map(|(at, link)| {
            let end = index_of(moved(site_at(at / 4, self.extents), at % 4, 1, self.extents), self.extents);
            product(&product(&rotations[at / 4], link), &adjoint(&rotations[end]))
        });
        Self {
            links: bytemuck::cast_vec(links.collect()),
            quarks: self.rotated(&self.quarks),
            ..self.clone()
        }
    }

    /// The links with the staggered phases.
    pub fn phased(&self) -> Vec<f64> {
        let sign = |link: usize| phase(site_at(link / 4, self.extents), link % 4, self.extents);
        self.links.iter().enumerate().map(|(at, number)| number * sign(at / MATRIX)).collect()
    }

    fn array(&self, components: &[usize], values: &[f64]) -> Result<Array> {
        Array::new(self.extents.iter().rev().chain(components).copied().collect::<Vec<_>>(), values.to_vec())
    }

    /// The vectors as settings take them.
    pub fn quark_array(&self) -> Result<Array> {
        self.array(&[self.vectors(), 3, 2], &self.quarks)
    }

    /// Settings with these links.
    pub fn settings(&self) -> Result<Qcd> {
        self.array(&[4, 3, 3, 2], &self.links).map(Qcd::new)
    }

    /// An update of the momenta by these vectors, with a step of 1.
    pub fn force(&self, weights: &[f64], coefficients: [f64; 6]) -> Result<Force> {
        let force = Force::new(1.0).weights(weights).path_coefficients(coefficients);
        Ok(force.quarks(self.quark_array()?).momenta(self.array(&[4, MOMENTUM], &self.momenta)?))
    }
}

/// A solver after all its steps, with easy access to whole arrays and to single results.
pub struct Trial {
    /// The solver.
    pub solver: Box<dyn Component>,
    /// Its part of the summary.
    pub summary: Json,
    tables: Vec<(&'static str, Sheet)>,
    ranks: Communicator,
}

impl Trial {
    /// Runs a case on one of several ranks.
    pub fn on_rank(backend: &Backend, qcd: &Qcd, precision: Precision, ranks: Communicator) -> Result<Self> {
        let plan = crate::plan(qcd, &Context { precision: Some(precision), ..Context::default() })?;
        let mut solver = plan.start(backend, ranks.clone())?;
        solver.advance(plan.outline().progression.inputs().unwrap_or(1))?;
        let Report { results, tables, .. } = solver.report()?;
        Ok(Self { summary: results.into(), tables, solver, ranks })
    }

    /// Runs a case.
    pub fn run(backend: &Backend, qcd: &Qcd, precision: Precision) -> Result<Self> {
        Self::on_rank(backend, qcd, precision, Communicator::default())
    }

    /// The whole of a field.
    pub fn field(&mut self, name: &str) -> Result<Vec<f64>> {
        let mut values = self.solver.values(name)?;
        self.ranks.sum(&mut values)?;
        Ok(values)
    }

    /// The number at a JSON pointer into the summary, or NaN.
    pub fn number(&self, pointer: &str) -> f64 {
        self.summary.pointer(pointer).and_then(Json::as_f64).unwrap_or(f64::NAN)
    }

    /// The list of numbers there.
    pub fn numbers(&self, pointer: &str) -> Vec<f64> {
        let list = self.summary.pointer(pointer).and_then(Json::as_array);
        list.into_iter().flatten().map(|number| number.as_f64().unwrap_or(f64::NAN)).collect()
    }

    /// A column of `flow.csv`.
    pub fn flow(&mut self, column: usize) -> Result<Vec<f64>> {
        let tables = self.tables.iter().filter(|(name, _)| *name == "flow.csv");
        let cells = tables.flat_map(|(_, sheet)| &sheet.rows).map(|row| &row[column]);
        Ok(cells.map(|cell| if let Cell::Real(number) = *cell { number } else { f64::NAN }).collect())
    }
}
