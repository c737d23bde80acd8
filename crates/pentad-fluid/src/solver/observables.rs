//! The numbers that describe the flow at one step, in the case's units.

use crate::case::Case;
use crate::case::bodies::Body;
use crate::case::quantity::scattered;
use crate::engine::{Measurement, Problem};
use crate::lattice::{C, directions};
use pentad_core::grid::AXIS_NAMES;
use pentad_core::shape::{cross, dot};
use std::ops::Range;

/// The most cells whose velocities stand for the whole flow in the test for a steady state.
const WATCHED: u64 = 4096;

/// The most cells whose densities stand for the whole flow.
const DENSITIES: u64 = 128;

/// A named scalar or vector among the observables.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The group and the name of the body or probe that it belongs to.
    pub owner: Option<(&'static str, String)>,
    /// What it is.
    pub name: &'static str,
    /// Its places among the values.
    pub places: Range<usize>,
}

impl Entry {
    /// The names of its columns in the series.
    pub fn columns(&self) -> Vec<String> {
        let stem =
            self.owner.as_ref().map_or(self.name.into(), |(_, owner)| format!("{owner}.{}", self.name));
        match self.places.len() {
            1 => vec![stem],
            components => AXIS_NAMES[..components].iter().map(|axis| format!("{stem}_{axis}")).collect(),
        }
    }
}

/// The observables of a case, in the order of [`Observables::update`].
pub fn entries(case: &Case) -> Vec<Entry> {
    let (vector, mut entries) = (case.frame.lattice.dimensions(), Vec::<Entry>::new());
    let mut add = |owner: Option<(&'static str, &String)>, kinds: &[(&'static str, usize)]| {
        for &(name, components) in kinds {
            let first = entries.last().map_or(0, |entry| entry.places.end);
            entries.push(Entry {
                owner: owner.map(|(group, name)| (group, name.clone())),
                name,
                places: first..first + components,
            });
        }
    };
    add(None, &[("mass", 1), ("kinetic_energy", 1), ("max_speed", 1), ("mean_velocity", vector)]);
    for body in &case.bodies {
        add(
            Some(("bodies", &body.name)),
            &[("cd", 1), ("cl", 1), ("force", vector), ("torque", if vector == 2 { 1 } else { 3 })],
        );
    }
    case.probes
        .iter()
        .for_each(|probe| add(Some(("probes", &probe.name)), &[("pressure", 1), ("velocity", vector)]));
    entries
}

/// The names of the columns of the series.
pub fn names(case: &Case) -> Vec<String> {
    entries(case).iter().flat_map(Entry::columns).collect()
}

/// The cells that every measurement looks at: those of the probes, those whose density is watched, and those
/// watched for a steady state.
pub fn sampled_cells(case: &Case) -> Vec<[usize; 3]> {
    let probes = case.probes.iter().flat_map(|probe| probe.cells.iter().map(|(cell, _)| *cell));
    let (count, [nx, ny, _]) = (case.frame.count(), case.frame.cells.map(|side| side as u64));
    let cells = |most: u64| {
        let indices = (0..count.min(most)).map(move |share| scattered(count, count.min(most), share));
        indices.map(move |index| [index % nx, index / nx % ny, index / nx / ny].map(|index| index as usize))
    };
    probes
        .chain(cells(DENSITIES))
        .chain(cells(if case.until_steady.is_some() { WATCHED } else { 0 }))
        .collect()
}

/// The force and the moment of the hydrostatic pressure on each body's links of this rank, as a [`Measurement`] has them.
pub fn buoyancy(problem: &Problem, unit: f64) -> Vec<[f64; 6]> {
    let (case, mut sums) = (&*problem.case, vec![[0.0; 6]; problem.case.bodies.len()]);
    if case.rest_pressure.gradient == [0.0; 3] {
        return sums;
    }
    let pressure =
        |position| case.rest_pressure.hydrostatic(&case.frame, position) * unit / case.units.pressure();
    for contact in &problem.geometry.contact_line {
        contact.add(
            pressure([0, 1, 2].map(|axis| problem.block.to_global(axis, contact.cell[axis]) as f64)),
            &mut sums,
        );
    }
    for (sum, contacts) in sums.iter_mut().zip(&problem.geometry.contacts) {
        for (contact, q) in
            contacts.iter().flat_map(|contact| directions(contact.links).map(move |q| (contact, q)))
        {
            let cell =
                [0, 1, 2].map(|axis| problem.block.to_global(axis, contact.cell[axis] as usize) as f64);
            let pressure = pressure([0, 1, 2].map(|axis| cell[axis] - f64::from(C[q][axis]) / 2.0));
            // A link carries twice its population, whose excess is 3 w p.
            let force = C[q].map(|c| -6.0 * case.frame.lattice.weight(q) * pressure * f64::from(c));
            let moment = cross(contact.arm.map(f64::from), force);
            sum.iter_mut().zip(force.into_iter().chain(moment)).for_each(|(sum, part)| *sum += part);
        }
    }
    sums
}

/// The force on a body in the case's units, from the sums over its links, and the values of its force and torque.
fn load(
    case: &Case,
    body: &Body,
    sums: &[f64; 6],
    unit: f64,
) -> ([f64; 3], impl Iterator<Item = f64> + use<>) {
    let (units, lattice) = (&case.units, case.frame.lattice);
    let [force, moment] = [0, 3].map(|first| [0, 1, 2].map(|a| sums[first + a] / unit * units.force()));
    let shift = cross(body.pivot.map(|index| index.round() - index), force);
    let torque = [0, 1, 2].map(|a| (moment[a] + shift[a]) * units.length);
    // In 2D the case's x and y are the solver's axes 0 and 2, so its z is against axis 1.
    let (torque, count) = if lattice.dimensions() == 2 { ([-torque[1], 0.0, 0.0], 1) } else { (torque, 3) };
    (force, lattice.project(force).chain(torque.into_iter().take(count)))
}

/// The coefficients of drag and lift, or zeros without a speed.
pub fn coefficients(case: &Case, body: &Body, force: [f64; 3], speed: f64) -> [f64; 2] {
    let dynamic = case.units.density * speed.powi(2) / 2.0 * body.area * case.units.area();
    [body.drag, body.lift].map(|along| if dynamic.is_normal() { dot(force, along) / dynamic } else { 0.0 })
}

/// The observables at the last measurement.
pub struct Observables {
    /// The values, in the order of [`entries`].
    pub values: Vec<f64>,
    /// The part of each that the pressure at rest makes.
    pub at_rest: Vec<f64>,
    /// The flow at each of [`sampled_cells`], in lattice units.
    pub samples: Vec<[f64; 4]>,
    /// The samples whose density is watched.
    density_samples: Range<usize>,
    /// The velocities of the cells that are watched for a steady state.
    pub watched: Vec<f64>,
    /// The place of each body's cd, which its cl follows.
    pub coefficients: Vec<usize>,
    /// The speed in the force coefficients.
    pub speed: f64,
    /// The fluid cells of all ranks.
    pub fluid_cells: f64,
    unit: f64,
}

impl Observables {
    /// Room for a case's observables, with populations whose unit of density is `unit`, and the [`buoyancy`] of all ranks.
    pub fn new(case: &Case, unit: f64, fluid_cells: f64, samples: usize, buoyancy: &[[f64; 6]]) -> Self {
        let probed: usize = case.probes.iter().map(|probe| probe.cells.len()).sum();
        let density_samples = probed..probed + case.frame.count().min(DENSITIES) as usize;
        let dimensions = case.frame.lattice.dimensions();
        let mut at_rest = vec![0.0; 3 + dimensions];
        for (body, sums) in case.bodies.iter().zip(buoyancy) {
            at_rest.extend([0.0; 2].into_iter().chain(load(case, body, sums, unit).1));
        }
        for probe in &case.probes {
            at_rest.push(case.rest_pressure.at(&case.frame, probe.position));
            at_rest.extend(std::iter::repeat_n(0.0, dimensions));
        }
        Self {
            values: vec![0.0; at_rest.len()],
            at_rest,
            samples: vec![[0.0; 4]; samples],
            watched: vec![0.0; (samples - density_samples.end) * dimensions],
            density_samples,
            coefficients: entries(case)
                .iter()
                .filter(|entry| entry.name == "cd")
                .map(|entry| entry.places.start)
                .collect(),
            speed: 0.0,
            fluid_cells,
            unit,
        }
    }

    /// Works out the values from the measurement of all ranks, whose samples must be in place.
    pub fn update(&mut self, case: &Case, measurement: &Measurement) {
        let (units, lattice, values) = (&case.units, case.frame.lattice, &mut self.values);
        let [excess, u, v, w, twice_energy, .., fastest] = measurement.totals;
        let mean = [u, v, w].map(|sum| sum / case.frame.count() as f64 * units.velocity());
        values.clear();
        values.push((self.fluid_cells + excess) * units.mass());
        values.push(twice_energy / 2.0 * units.mass() * units.velocity().powi(2));
        values.push(fastest.sqrt() * units.velocity());
        values.extend(lattice.project(mean));

        self.speed = case.reference_velocity.unwrap_or(dot(mean, mean).sqrt());
        for (body, sums) in case.bodies.iter().zip(&measurement.bodies) {
            let (force, components) = load(case, body, sums, self.unit);
            values.extend(coefficients(case, body, force, self.speed));
            values.extend(components);
        }

        let mut samples = self.samples.iter();
        for probe in &case.probes {
            let terms = probe.cells.iter().zip(&mut samples);
            let [excess, u, v, w] = terms
                .fold([0.0; 4], |sum, ((_, weight), flow)| [0, 1, 2, 3].map(|i| sum[i] + weight * flow[i]));
            values.push(excess / 3.0 * units.pressure());
            values.extend(lattice.project([u, v, w]).map(|component| component * units.velocity()));
        }
        values.iter_mut().zip(&self.at_rest).for_each(|(value, at_rest)| *value += at_rest);
        let watched = self.samples[self.density_samples.end..].iter();
        self.watched.clear();
        self.watched.extend(watched.flat_map(|&[_, u, v, w]| lattice.project([u, v, w])));
    }

    /// The values, less what they are at rest.
    pub fn flowing(&self) -> impl Iterator<Item = f64> {
        self.values.iter().zip(&self.at_rest).map(|(value, at_rest)| value - at_rest)
    }

    /// The density's relative excess in some cells all over the domain.
    pub fn densities(&self) -> impl ExactSizeIterator<Item = f64> {
        self.samples[self.density_samples.clone()].iter().map(|flow| flow[0])
    }

    /// The mass of the fluid.
    pub fn mass(&self) -> f64 {
        self.values[0]
    }

    /// The share of all cells that it fills.
    pub fn porosity(&self, case: &Case) -> f64 {
        self.fluid_cells / case.frame.count() as f64
    }

    /// Its highest speed.
    pub fn max_speed(&self) -> f64 {
        self.values[2]
    }

    /// Its mean velocity over the whole box, on the solver's axes.
    pub fn mean_velocity(&self, case: &Case) -> [f64; 3] {
        case.frame.lattice.embed(&self.values[3..3 + case.frame.lattice.dimensions()], 0.0)
    }
}
