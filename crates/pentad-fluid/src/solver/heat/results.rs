//! What is accumulated of the temperature over a run, and its part of the summary and of the report.

use super::super::results::show;
use super::super::{FluidSolver, HistoryLengths};
use super::observables::{HeatObservables, OF_FLUID, OF_SURFACE, paths};
use super::{HeatSolver, heat_of};
use crate::case::Case;
use crate::case::heat::{Kind, Place, Surface};
use pentad_core::boundary::face_key;
use pentad_core::grid::AXIS_NAMES;
use pentad_core::number::{Float, Storage};
use pentad_core::report::{Fact, Item, Picture, Report, Section, Table, significant};
use pentad_core::statistics::{Averaging, Estimate, History, RecentVariance, Steadiness, average};
use pentad_core::{Result, Warning};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

/// A mean has settled if it changes by less than this share of its scale, plus this share of the fluctuations within a bin.
const NEGLIGIBLE: [f64; 2] = [2e-3, 0.2];

/// The fewest cells of a thermal boundary layer that give the flux of a face, and that of a body, to about 5%.
const THINNEST: [f64; 2] = [2.0, 3.0];

/// The same at a moving wall, per Péclet number of one cell.
const THINNEST_PER_PECLET: f64 = 3.0;

/// The Péclet number below which a fluid that only its buoyancy could move is at rest.
const AT_REST: f64 = 1e-3;

/// The most surfaces that get headlines, and curves in a plot.
const SHOWN: usize = 6;

/// The most pixels along a side of the picture.
const PIXELS: usize = 1024;

/// The accumulators of a run.
#[derive(Serialize, Deserialize)]
pub struct HeatObservers {
    history: History,
    variance: RecentVariance,
    steadiness: Option<Steadiness>,
}

impl HeatObservers {
    /// Empty accumulators.
    pub fn new<T>(case: &Case, observables: &HeatObservables<T>) -> Self {
        Self {
            history: History::with_bins(observables.values.len(), HistoryLengths::new(case).bins),
            variance: RecentVariance::new(observables.values.len()),
            steadiness: case.until_steady.map(|_| Steadiness::new(observables.samples.len())),
        }
    }

    /// The stored ones in place of these, if they fit. A resumed run may start or stop watching for a steady state.
    pub fn resumed(self, stored: &Json) -> Option<Self> {
        let stored = Self::deserialize(stored)
            .ok()
            .filter(|it| it.history.quantities() == self.history.quantities())?;
        Some(Self { steadiness: self.steadiness.map(|fresh| stored.steadiness.unwrap_or(fresh)), ..stored })
    }
}

/// The place of a surface's first observable.
fn first_of(surface: usize) -> usize {
    OF_FLUID.len() + OF_SURFACE.len() * surface
}

impl<T: Float> HeatSolver<T> {
    /// The size that a change of each observable is held against.
    fn scales(&self) -> Vec<f64> {
        let (values, surfaces) = (self.values(), heat_of(&self.problem).surfaces.len());
        let largest = |part: usize| {
            (0..surfaces).map(|surface| values[first_of(surface) + part].abs()).fold(0.0, f64::max)
        };
        let range = (values[2] - values[1]).max((values[0] - heat_of(&self.problem).reference).abs());
        let mut scales =
            [vec![f64::INFINITY; OF_FLUID.len()], [largest(0), largest(1), range].repeat(surfaces)].concat();
        scales.resize(values.len(), range);
        scales
    }

    /// The observable of a wall that the grid is too coarse for, with the reason.
    ///
    /// The layer's thickness is that over which the wall's mean gradient would span the fluid's temperatures.
    fn unresolved(&self, number: usize, surface: &Surface) -> Option<(std::ops::Range<usize>, Warning)> {
        let (case, heat, values, first) =
            (&self.problem.case, heat_of(&self.problem), self.values(), first_of(number));
        let difference = (values[first + 2] - values[1]).abs().max((values[first + 2] - values[2]).abs());
        let cells = difference * heat.diffusivity * heat.capacity / values[first].abs() / case.frame.spacing;
        // A finer grid also lowers the Péclet number.
        let (needed, finer) = match surface.place {
            Place::Face(_) => (THINNEST[0], THINNEST[0] / cells),
            Place::Body(body) => {
                let moving = THINNEST_PER_PECLET * heat.wall_peclet[body];
                (THINNEST[1].max(moving), (THINNEST[1] / cells).max((moving / cells).sqrt()))
            }
        };
        (!surface.is_permeable && difference > 0.0 && cells < needed).then(|| {
            let (places, lack) = if surface.kind == Kind::Value { (first..first + 2, "heat flux") } else { (first + 2..first + 3, "temperature") };
            let message = format!(
                "no {lack} of {}: its thermal boundary layer is at most {} cells thick, and needs {}; use at least {} times the cells \
                 along each axis, or run longer if the layer is still growing",
                surface.name,
                significant(cells, 2),
                significant(needed, 2),
                significant(finer.max(1.2), 2),
            );
            (places, Warning::new("fluid.cells", message))
        })
    }

    /// Adds its results to the fluid's. A state within the relative `distance` of the steady one has its present values for means.
    pub fn add_results(&self, report: &mut Report, distance: Option<f64>) {
        let (case, heat, columns) = (&self.problem.case, heat_of(&self.problem), self.columns());
        let (mut values, scales) = (self.values().to_vec(), self.scales());
        for (places, warning) in
            heat.surfaces.iter().enumerate().filter_map(|(number, it)| self.unresolved(number, it))
        {
            values[places].fill(f64::NAN);
            report.notices.warnings.push(warning);
        }
        let has_mean = |place: usize| place >= OF_FLUID.len() && values[place].is_finite();
        let means: Vec<_> = match distance {
            Some(distance) => values
                .iter()
                .zip(&scales)
                .map(|(&value, scale)| Estimate { value, error: distance * scale })
                .collect(),
            None => {
                let negligible = |(place, scale): (usize, &f64)| match has_mean(place) {
                    true => NEGLIGIBLE[0] * scale + NEGLIGIBLE[1] * self.observers.variance.of(place).sqrt(),
                    false => f64::INFINITY,
                };
                let negligible = Vec::from_iter(scales.iter().enumerate().map(negligible));
                let rules = Averaging { has_burn_in: case.burn_in.is_some(), negligible: &negligible };
                let average = average(&self.observers.history.blocks(), rules, <[f64]>::to_vec);
                report.notices.warnings.extend(
                    average.warnings("fluid.burn_in", |place| has_mean(place).then(|| &columns[place])),
                );
                let assumed = average.assumption("fluid.heat", case.burn_in, case.measure_every);
                report.notices.assumptions.extend(assumed.filter(|_| (0..values.len()).any(has_mean)));
                average.means.iter().map(|mean| mean.estimate).collect()
            }
        };

        let mut results = Json::Object(std::mem::take(&mut report.results));
        for (index, &axis) in
            case.frame.lattice.axes().iter().enumerate().filter(|(_, axis)| !case.frame.periodic[**axis])
        {
            for side in
                (0..2).filter(|side| heat.surfaces.iter().all(|it| it.place != Place::Face(2 * axis + side)))
            {
                OF_SURFACE[..2]
                    .iter()
                    .for_each(|name| results["heat"][name][face_key(index, side)] = json!(0.0));
            }
        }
        for (place, path) in paths(case, heat).iter().enumerate() {
            let Some((name, tables)) = path.split_last() else { continue };
            let table = tables.iter().fold(&mut results, |table, key| &mut table[key]);
            table[name] = json!(values[place]);
            if place >= OF_FLUID.len() {
                let mean = means.get(place).filter(|_| has_mean(place));
                table[format!("{name}_mean")] = json!(mean.map(|mean| mean.value));
                table[format!("{name}_mean_err")] = json!(mean.map(|mean| mean.error));
            }
        }
        results["heat"]["reference"] = json!(heat.reference);
        results["heat"]["step_every"] = json!(heat.step_every);
        report.results = results.as_object_mut().map(std::mem::take).unwrap_or_default();

        let shown = |value: f64| show(&json!(value), 5);
        for (number, surface) in heat.surfaces.iter().enumerate().take(SHOWN) {
            let [flux, _, temperature] = [0, 1, 2].map(|part| shown(values[first_of(number) + part]));
            report.headlines.push(Fact::new(
                format!("last heat flux from {}", surface.name),
                format!("{flux} (temperature {temperature})"),
            ));
        }
        let [mean, lowest, highest] = [0, 1, 2].map(|place| shown(values[place]));
        report.headlines.push(Fact::new("mean temperature", format!("{mean} (from {lowest} to {highest})")));
    }
}

impl<S: Storage> FluidSolver<S> {
    /// Takes in any temperature's observables after the flow's. The run is as far from its steady state as the further of the two.
    pub(in super::super) fn record_heat(&mut self) {
        let Some(HeatSolver { observables, observers, .. }) = &mut self.heat else { return };
        let (case, heat) = (&self.problem.case, heat_of(&self.problem));
        if self.step > case.burn_in.unwrap_or(0) {
            observers.history.push(&observables.values);
            observers.variance.push(&observables.values, observers.history.bin_length());
        }
        if let Some(steadiness) = &mut observers.steadiness {
            steadiness.push(if self.step > case.last_change { &observables.samples } else { &[f64::NAN] });
            // Stratified fluid at rest has only the velocities of rounding, which never settle.
            let is_at_rest = !case.is_driven()
                && self.observables.max_speed() * case.reference_length < AT_REST * heat.diffusivity;
            let (own, flow) =
                (steadiness.distance(), if is_at_rest { Some(0.0) } else { self.observers.distance });
            self.observers.distance =
                own.filter(|own| own.is_finite()).zip(flow).map(|(own, flow)| own.max(flow));
        }
    }

    /// The temperature in the plane of x and y, through the first body's centre or else the middle.
    fn temperature_picture(&self, solver: &HeatSolver<S::Float>) -> Result<Item> {
        let (frame, block) = (&self.case().frame, &self.problem.block);
        let up = frame.lattice.axes()[1];
        let (across, stride) = (3 - up, frame.cells[0].max(frame.cells[up]).div_ceil(PIXELS));
        let centre = self.case().bodies.first().and_then(|body| body.solid.center());
        let depth = centre
            .map_or(frame.cells[across] / 2, |centre| centre[across].round() as usize)
            .min(frame.cells[across] - 1);
        let pixels = [0, up].map(|axis| frame.cells[axis].div_ceil(stride));
        let (mut values, reference) = (vec![0.0; pixels[0] * pixels[1]], heat_of(&self.problem).reference);
        for (line, values) in values.chunks_mut(pixels[0]).enumerate() {
            let mut first = block.owned.start;
            (first[up], first[across]) = (line * stride, depth);
            let Some(start) = block.to_local(first) else { continue };
            let row = solver
                .read_piece(0, pentad_core::grid::Region { start, size: [block.owned.size[0], 1, 1] })?;
            for (x, value) in block.owned.range(0).zip(row).filter(|(x, _)| x.is_multiple_of(stride)) {
                values[x / stride] = value.map_or(f64::NAN, |value| reference + value.to_f64());
            }
        }
        self.ranks.sum(&mut values)?;
        let place = format!(" at z = {}", significant((depth as f64 + 0.5) * frame.spacing, 4));
        Ok(Item::Picture(Picture {
            title: format!("Temperature{}", if frame.lattice.dimensions() == 3 { &place } else { "" }),
            pixels,
            values: values.into_iter().map(|value| value as f32).collect(),
            axes: [0, 1].map(|axis| AXIS_NAMES[axis].into()),
            extent: [0, up].map(|axis| frame.cells[axis] as f64 * frame.spacing),
            corner: [0.0; 2],
            signed: false,
        }))
    }

    /// The section of the report about any temperature.
    pub(in super::super) fn heat_section(&mut self, report: &Report) -> Result<Option<Section>> {
        self.look_ahead()?;
        let Some(solver) = &self.heat else { return Ok(None) };
        let (paths, columns) = (paths(self.case(), heat_of(&self.problem)), solver.columns());
        let row = |(path, column): (&Vec<String>, &String)| {
            let (name, tables) = path.split_last()?;
            let table = tables[1..].iter().fold(report.results.get(&tables[0])?, |table, key| &table[key]);
            let numbers = [("", 5), ("_mean", 5), ("_mean_err", 2)]
                .map(|(suffix, digits)| show(&table[format!("{name}{suffix}")], digits));
            Some([column.clone()].into_iter().chain(numbers).collect())
        };
        let table = Table {
            title: "Temperatures, and the heat that enters the fluid; means leave out the transient".into(),
            header: ["quantity", "last value", "mean", "error of the mean"].map(String::from).into(),
            rows: paths.iter().zip(&columns).filter_map(row).collect(),
        };
        let plot = |title: &str, y_label: &str, columns: Vec<String>| Item::SeriesPlot {
            title: title.into(),
            y_label: y_label.into(),
            columns,
        };
        let mut items = vec![self.temperature_picture(solver)?, Item::Table(table)];
        items.push(plot("Temperature of the fluid", "temperature", columns[..OF_FLUID.len()].into()));
        let fluxes = Vec::from_iter(
            (0..heat_of(&self.problem).surfaces.len().min(SHOWN))
                .map(|number| columns[first_of(number)].clone()),
        );
        items.extend((!fluxes.is_empty()).then(|| plot("Heat flux into the fluid", "flux", fluxes)));
        Ok(Some(Section { title: "Heat".into(), items }))
    }
}
