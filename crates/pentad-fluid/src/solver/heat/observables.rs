//! The numbers that describe the temperature at one step, in the case's units.

use super::super::FluidSolver;
use super::{HeatSolver, heat_of};
use crate::case::Case;
use crate::case::heat::{Heat, Kind, Place};
use crate::engine::Problem;
use crate::heat::scheme::gain;
use crate::heat::walls::Walls;
use crate::heat::{Reading, join_total};
use pentad_core::number::{Float, Storage};
use pentad_core::report::significant;
use pentad_core::{Error, Result};

/// The observables of the whole fluid, and those of each surface, which follow them. The probes' come last.
pub const OF_FLUID: [&str; 3] = ["mean_temperature", "min_temperature", "max_temperature"];
pub const OF_SURFACE: [&str; 3] = ["flux", "rate", "temperature"];

/// The weight of a link in the mean temperature of an open face, beside that of its mass flux. It counts where nothing flows.
const STILL: f64 = 1e-12;

/// The path of each observable under `fluid` in the summary.
pub fn paths(case: &Case, heat: &Heat) -> Vec<Vec<String>> {
    let mut paths = Vec::from(OF_FLUID.map(|name| vec!["heat", name]));
    for surface in &heat.surfaces {
        paths.extend(OF_SURFACE.map(|name| match surface.place {
            Place::Face(_) => vec!["heat", name, &surface.name],
            Place::Body(_) => vec!["heat", "bodies", &surface.name, name],
        }));
    }
    paths.extend(case.probes.iter().map(|probe| vec!["probes", &probe.name, "temperature"]));
    paths.into_iter().map(|path| path.into_iter().map(String::from).collect()).collect()
}

/// The observables at the last measurement.
pub struct HeatObservables<T> {
    /// The values, in the order of [`paths`].
    pub values: Vec<f64>,
    /// The temperature at each of the flow's sampled cells, less the reference.
    pub samples: Vec<f64>,
    readings: Vec<Reading<T>>,
    /// For each surface: the heat that enters, the area, and the sums of a weighted temperature and of its weights.
    sums: Vec<[f64; 4]>,
}

impl<T: Float> HeatObservables<T> {
    pub fn new(problem: &Problem, walls: &Walls<T>, samples: usize) -> Self {
        let heat = heat_of(problem);
        Self {
            values: vec![0.0; paths(&problem.case, heat).len()],
            samples: vec![0.0; samples],
            readings: vec![Default::default(); walls.gauged.len()],
            sums: vec![[0.0; 4]; heat.surfaces.len()],
        }
    }
}

impl<T: Float> HeatSolver<T> {
    /// The names of its columns in the series.
    pub fn columns(&self) -> Vec<String> {
        let paths = paths(&self.problem.case, heat_of(&self.problem));
        paths.iter().map(|path| path[usize::from(path[0] == "probes")..].join(".")).collect()
    }

    /// Their values.
    pub fn values(&self) -> &[f64] {
        &self.observables.values
    }

    /// Sums this rank's links from the readings of their cells.
    fn sum_surfaces(&mut self) {
        let (walls, heat) = (&*self.walls, heat_of(&self.problem));
        let (HeatObservables { readings, sums, .. }, [diffusivity, _]) =
            (&mut self.observables, self.problem.case.diffusivities(heat));
        sums.fill([0.0; 4]);
        for (cell, reading) in walls.cells.iter().zip(&*readings) {
            let ([own, withheld, flow @ ..], places) = (reading.map(Float::to_f64), Walls::links_of(cell));
            let conductance: f64 =
                walls.links[places.clone()].iter().map(|link| link.numbers[0].to_f64()).sum();
            for (link, crossing) in walls.links[places.clone()].iter().zip(&walls.crossings[places]) {
                let (surface, numbers) = (&heat.surfaces[crossing.surface], link.numbers.map(Float::to_f64));
                let (value, flow) =
                    (self.wall_values[link.slot as usize][1].to_f64(), flow[link.component as usize]);
                let mut rate = gain(numbers, value, own, flow);
                if conductance > 0.0 {
                    rate -= withheld * numbers[0] / conductance;
                }
                let (temperature, weight) = match surface.kind {
                    _ if surface.is_permeable => {
                        rate += crossing.inward * flow * own;
                        (if numbers[2] * flow > 0.0 { value } else { own }, flow.abs() + STILL)
                    }
                    Kind::Flux(_) => {
                        (own + value * crossing.area * crossing.distance / diffusivity, crossing.area)
                    }
                    _ => (value, crossing.area),
                };
                let terms = [rate, crossing.area, weight * temperature, weight];
                sums[crossing.surface].iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
            }
        }
    }
}

impl<S: Storage> FluidSolver<S> {
    /// Brings any temperature's observables up to date, after those of the flow. Fails if it has diverged.
    pub(in super::super) fn measure_heat(&mut self) -> Result<()> {
        // Only the samples count, so that no result depends on when the flow is looked at.
        let is_sample = self.step > 0 && self.step.is_multiple_of(self.case().measure_every);
        if let Some(solver) = self.heat.as_mut().filter(|_| is_sample) {
            solver.speed =
                solver.speed.max(self.observables.max_speed() / self.problem.case.units.velocity());
        }
        self.look_ahead()?;
        let Some(solver) = &mut self.heat else { return Ok(()) };
        let (case, heat, units) = (&self.problem.case, heat_of(&self.problem), &self.problem.case.units);
        self.engine.read_transport(&mut solver.arrays.transport)?;
        solver.prepare([self.step; 2])?;
        let stage = solver.stage(
            [self.step; 2],
            0.0,
            heat.step_every as f64 / solver.substeps(heat.step_every) as f64,
        );
        let mut totals = solver.engine.measure(&solver.arrays, stage, &mut solver.observables.readings)?;
        solver.sum_surfaces();

        let HeatObservables { values, samples, readings, sums } = &mut solver.observables;
        samples.fill(0.0);
        for (&place, reading) in self.sample_places.iter().zip(&readings[solver.walls.cells.len()..]) {
            samples[place] = reading[0].to_f64();
        }
        self.ranks.reduce(&mut totals, join_total)?;
        self.ranks.sum(sums.as_flattened_mut())?;
        self.ranks.sum(samples)?;
        if !totals.iter().chain(sums.as_flattened()).all(|total| total.is_finite()) {
            let time = significant(case.time(self.step), 6);
            return Err(Error::failure(format!("the temperature is not finite at step {} (t = {time})", self.step))
                .at("fluid.heat")
                .with_remedy("look for a value or a source that is not finite; if the flow has suddenly sped up, give its speed as fluid.reference_velocity"));
        }

        values.clear();
        values.extend(
            [totals[0] / self.observables.fluid_cells, totals[1], totals[2]]
                .map(|value| heat.reference + value),
        );
        for &[rate, area, weighted, weights] in &*sums {
            // A surface that bodies cover has no area.
            let mean = |sum: f64, weights: f64| if weights > 0.0 { sum / weights } else { 0.0 };
            let rate = rate * heat.capacity * units.velocity();
            values.extend([mean(rate, area), rate * units.area(), heat.reference + mean(weighted, weights)]);
        }
        let mut samples = samples.iter();
        for probe in &case.probes {
            values.push(
                heat.reference
                    + probe
                        .cells
                        .iter()
                        .zip(&mut samples)
                        .map(|((_, weight), value)| weight * value)
                        .sum::<f64>(),
            );
        }
        Ok(())
    }
}
