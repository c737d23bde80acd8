//! The numbers that describe the flow at one step, in the case's units.

use crate::case::Case;
use crate::case::shapes::{cross, dot};
use crate::engine::Measurement;
use pentad_core::grid::AXIS_NAMES;
use std::ops::Range;

/// The most cells whose velocities stand for the whole flow in the test for a steady state.
const WATCHED: u64 = 4096;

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

/// The cells that every measurement looks at: those of the probes, then those watched for a steady state.
pub fn sampled_cells(case: &Case) -> Vec<[usize; 3]> {
    let probes = case.probes.iter().flat_map(|probe| probe.cells.iter().map(|(cell, _)| *cell));
    let (count, [nx, ny, _]) = (case.frame.count(), case.frame.cells.map(|side| side as u64));
    let watched = if case.until_steady.is_some() { count.min(WATCHED) } else { 0 };
    // One cell from each equal share of the grid, shifted by the golden ratio so that they do not line up.
    let cell = |share: u64| {
        let [start, end] =
            [share, share + 1].map(|n| (u128::from(count) * u128::from(n) / u128::from(watched)) as u64);
        let index = start + ((share as f64 * 0.618_033_988_749_895).fract() * (end - start) as f64) as u64;
        [index % nx, index / nx % ny, index / nx / ny].map(|index| index as usize)
    };
    probes.chain((0..watched).map(cell)).collect()
}

/// The observables at the last measurement.
pub struct Observables {
    /// The values, in the order of [`entries`].
    pub values: Vec<f64>,
    /// The flow at each of [`sampled_cells`], in lattice units.
    pub samples: Vec<[f64; 4]>,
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
    /// Room for a case's observables, with populations whose unit of density is `unit`.
    pub fn new(case: &Case, unit: f64, fluid_cells: f64, samples: usize) -> Self {
        let probed: usize = case.probes.iter().map(|probe| probe.cells.len()).sum();
        Self {
            values: vec![0.0; names(case).len()],
            samples: vec![[0.0; 4]; samples],
            watched: vec![0.0; (samples - probed) * case.frame.lattice.dimensions()],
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
        let [excess, u, v, w, twice_energy, fastest] = measurement.totals;
        let mean = [u, v, w].map(|sum| sum / case.frame.count() as f64 * units.velocity());
        values.clear();
        values.push((self.fluid_cells + excess) * units.mass());
        values.push(twice_energy / 2.0 * units.mass() * units.velocity().powi(2));
        values.push(fastest.sqrt() * units.velocity());
        values.extend(lattice.project(mean));

        self.speed = case.reference_velocity.unwrap_or(dot(mean, mean).sqrt());
        for (body, sums) in case.bodies.iter().zip(&measurement.bodies) {
            let [force, moment] =
                [0, 3].map(|first| [0, 1, 2].map(|a| sums[first + a] / self.unit * units.force()));
            let shift = cross(body.pivot.map(|index| index.round() - index), force);
            let torque = [0, 1, 2].map(|a| (moment[a] + shift[a]) * units.length);
            let dynamic = units.density * self.speed.powi(2) / 2.0 * body.area * units.area();
            values.extend(
                [body.drag, body.lift]
                    .map(|along| if dynamic.is_normal() { dot(force, along) / dynamic } else { 0.0 }),
            );
            values.extend(lattice.project(force));
            // In 2D the case's x and y are the solver's axes 0 and 2, so its z is against axis 1.
            if lattice.dimensions() == 2 { values.push(-torque[1]) } else { values.extend(torque) }
        }

        let mut samples = self.samples.iter();
        for probe in &case.probes {
            let terms = probe.cells.iter().zip(&mut samples);
            let [excess, u, v, w] = terms
                .fold([0.0; 4], |sum, ((_, weight), flow)| [0, 1, 2, 3].map(|i| sum[i] + weight * flow[i]));
            values.push(excess / 3.0 * units.pressure());
            values.extend(lattice.project([u, v, w]).map(|component| component * units.velocity()));
        }
        self.watched.clear();
        self.watched.extend(samples.flat_map(|&[_, u, v, w]| lattice.project([u, v, w])));
    }
}
