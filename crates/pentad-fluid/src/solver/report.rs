//! The fluid's pictures, tables and plots.

use super::FluidSolver;
use super::observables::entries;
use super::results::show;
use crate::case::Case;
use pentad_core::Result;
use pentad_core::grid::{AXIS_NAMES, Region};
use pentad_core::number::{Float, Storage};
use pentad_core::report::{Curve, Item, Picture, Plot, Section, Table, significant};
use serde_json::{Map, Value as Json};

/// The most pixels along a side of a picture.
const PIXELS: usize = 1024;

/// The most bodies or probes in one plot.
const CURVES: usize = 6;

/// The flow on a plane of cells, thinned to at most [`PIXELS`] a side.
struct Plane<'a> {
    case: &'a Case,
    /// The case's axes that run to the right and upwards.
    axes: [usize; 2],
    pixels: [usize; 2],
    /// The distance between pixels.
    spacing: f64,
    /// The pressure and the velocity's components in the case's order and units. NaN in solids.
    values: Vec<[f64; 4]>,
    /// Where the plane lies, for titles.
    place: String,
}

impl Plane<'_> {
    fn picture(&self, name: &str, signed: bool, value: impl Fn(usize) -> f64) -> Item {
        Item::Picture(Picture {
            title: format!("{name}{}", self.place),
            pixels: self.pixels,
            values: (0..self.values.len()).map(|pixel| value(pixel) as f32).collect(),
            axes: self.axes.map(|axis| AXIS_NAMES[axis].into()),
            extent: self.axes.map(|axis| self.case.settings.cells[axis] as f64 * self.case.frame.spacing),
            corner: [0.0; 2],
            signed,
        })
    }

    /// The derivative of a component along the plane's first or second axis, one-sided at walls.
    fn slope(&self, pixel: usize, along: usize, component: usize) -> f64 {
        let (stride, index) = [(1, pixel % self.pixels[0]), (self.pixels[0], pixel / self.pixels[0])][along];
        let is_fluid = |other: &usize| !self.values[*other][0].is_nan();
        let below = (index > 0).then(|| pixel - stride).filter(is_fluid).unwrap_or(pixel);
        let above =
            (index + 1 < self.pixels[along]).then_some(pixel + stride).filter(is_fluid).unwrap_or(pixel);
        let change = self.values[above][1 + component] - self.values[below][1 + component];
        change / (((above - below) / stride).max(1) as f64 * self.spacing)
    }

    fn pictures(&self) -> [Item; 3] {
        let [right, up] = self.axes;
        let pressure =
            if self.case.rest_pressure.is_zero() { "Pressure" } else { "Pressure, less that at rest" };
        [
            self.picture("Speed", false, |pixel| {
                self.values[pixel][1..].iter().map(|u| u * u).sum::<f64>().sqrt()
            }),
            self.picture("Vorticity", true, |pixel| {
                self.values[pixel][0] * 0.0 + self.slope(pixel, 0, up) - self.slope(pixel, 1, right)
            }),
            self.picture(pressure, true, |pixel| self.values[pixel][0]),
        ]
    }

    /// The velocity along the line through the middle of the plane that runs to the right (0) or upwards (1).
    fn profile(&self, along: usize) -> Item {
        let [width, height] = self.pixels;
        let pixel =
            |index: usize| if along == 0 { height / 2 * width + index } else { index * width + width / 2 };
        let curve = |component: usize| {
            let point = |index: usize| {
                (
                    index as f64 * self.spacing + self.case.frame.spacing / 2.0,
                    self.values[pixel(index)][1 + component],
                )
            };
            let points =
                (0..self.pixels[along]).map(point).map(|(x, u)| (x, if u.is_nan() { 0.0 } else { u }));
            Curve { label: format!("{} component", AXIS_NAMES[component]), points: points.collect() }
        };
        let name = AXIS_NAMES[self.axes[along]];
        Item::Plot(Plot {
            title: format!("Velocity along {name}, through the middle{}", self.place),
            x_label: name.into(),
            y_label: "velocity".into(),
            curves: (0..self.case.frame.lattice.dimensions()).map(curve).collect(),
        })
    }
}

/// A row for each result that `names` lists, for each body or probe.
fn table(title: &str, owners: &Map<String, Json>, names: &[&str]) -> Item {
    let row = |(owner, results): (&String, &Json), name: &&str| {
        let [last, mean, error] = [("", 5), ("_mean", 5), ("_mean_err", 2)]
            .map(|(suffix, digits)| show(&results[format!("{name}{suffix}")], digits));
        (!results[name].is_null()).then(|| vec![owner.clone(), name.replace('_', " "), last, mean, error])
    };
    Item::Table(Table {
        title: title.into(),
        header: ["name", "quantity", "last value", "mean", "error of the mean"].map(String::from).into(),
        rows: owners.iter().flat_map(|owner| names.iter().filter_map(move |name| row(owner, name))).collect(),
    })
}

fn history(case: &Case, title: &str, name: &str) -> Item {
    let entries = entries(case);
    let columns =
        entries.iter().filter(|entry| entry.name == name).flat_map(|entry| entry.columns()).take(CURVES);
    Item::SeriesPlot { title: title.into(), y_label: name.replace('_', " "), columns: columns.collect() }
}

impl<S: Storage> FluidSolver<S> {
    /// The plane of two of the case's axes, through the first body's centre or else the middle.
    fn plane<'a>(&mut self, case: &'a Case, axes: [usize; 2]) -> Result<Plane<'a>> {
        let (problem, frame) = (std::sync::Arc::clone(&self.problem), &case.frame);
        let [right, up] = axes.map(|axis| frame.lattice.axes()[axis]);
        let across = 3 - right - up;
        let centre = case.bodies.first().and_then(|body| body.solid.center());
        let depth = centre
            .map_or(frame.cells[across] / 2, |centre| centre[across].round() as usize)
            .min(frame.cells[across] - 1);
        let stride = frame.cells[right].max(frame.cells[up]).div_ceil(PIXELS);
        let pixels = [right, up].map(|axis| frame.cells[axis].div_ceil(stride));

        let (block, mut values) = (&problem.block, vec![[0.0; 4]; pixels[0] * pixels[1]]);
        for (line, values) in values.chunks_mut(pixels[0]).enumerate() {
            let mut first = block.owned.start;
            (first[up], first[across]) = (line * stride, depth);
            let Some(start) = block.to_local(first) else { continue };
            let region = Region { start, size: [1; 3] }.with_range(right, block.interior().range(right));
            let mut cells = region.range(right);
            self.for_flow(region, |_, flow| {
                for (flow, local) in flow
                    .iter()
                    .zip(&mut cells)
                    .filter(|(_, local)| block.to_global(right, *local).is_multiple_of(stride))
                {
                    let (mut cell, [excess, u, v, w]) = (start, flow.map(Float::to_f64));
                    cell[right] = local;
                    let mut value = [excess / 3.0 * case.units.pressure(), 0.0, 0.0, 0.0];
                    value[1..]
                        .iter_mut()
                        .zip(frame.lattice.project([u, v, w]))
                        .for_each(|(out, u)| *out = u * case.units.velocity());
                    let is_fluid = problem.geometry.pattern([cell[1], cell[2]]).is_fluid(cell[0]);
                    values[block.to_global(right, local) / stride] =
                        if is_fluid { value } else { [f64::NAN; 4] };
                }
                Ok(())
            })?;
        }
        self.ranks.sum(values.as_flattened_mut())?;
        let place = match frame.lattice.dimensions() {
            2 => String::new(),
            _ => format!(
                " at {} = {}",
                AXIS_NAMES[across],
                significant((depth as f64 + 0.5) * frame.spacing, 4)
            ),
        };
        Ok(Plane { case, axes, pixels, spacing: stride as f64 * frame.spacing, values, place })
    }

    pub(super) fn illustrate(&mut self, results: &Map<String, Json>) -> Result<Vec<Section>> {
        let case = std::sync::Arc::clone(&self.problem.case);
        let section = |title: &str, items: Vec<Item>| Section { title: title.into(), items };
        let plane = self.plane(&case, [0, 1])?;
        let mut pictures = Vec::from(plane.pictures());
        if case.frame.lattice.dimensions() == 3 {
            pictures.extend(self.plane(&case, [0, 2])?.pictures());
        }
        let mut sections = vec![section("The flow at the end", pictures)];
        if let Some(Json::Object(bodies)) = results.get("bodies") {
            let names = [
                "cd",
                "cl",
                "force",
                "torque",
                "strouhal",
                "cd_max",
                "cl_max",
                "reference_area",
                "reference_length",
                "drag_direction",
            ];
            let forces = table("Forces on the bodies; means leave out the transient", bodies, &names);
            sections.push(section(
                "Bodies",
                vec![
                    forces,
                    history(&case, "Drag coefficient", "cd"),
                    history(&case, "Lift coefficient", "cl"),
                ],
            ));
        }
        if let Some(Json::Object(probes)) = results.get("probes") {
            let values = table(
                "The flow at the probes; means leave out the transient",
                probes,
                &["pressure", "velocity"],
            );
            let plots = [
                history(&case, "Pressure at the probes", "pressure"),
                history(&case, "Velocity at the probes", "velocity"),
            ];
            sections.push(section("Probes", [values].into_iter().chain(plots).collect()));
        }
        sections.push(section("Profiles", vec![plane.profile(1), plane.profile(0)]));
        let histories = vec![
            history(&case, "Kinetic energy", "kinetic_energy"),
            history(&case, "Mean velocity", "mean_velocity"),
        ];
        sections.push(section("History", histories));
        Ok(sections)
    }
}
