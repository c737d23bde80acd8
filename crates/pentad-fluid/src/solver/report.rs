//! The fluid's pictures, tables and plots.

use super::FluidSolver;
use super::observables::entries;
use super::results::show;
use super::selected::Kind;
use crate::averages::pairs;
use crate::case::Case;
use crate::case::extract::Extract;
use crate::selection::Selection;
use pentad_core::Result;
use pentad_core::grid::{AXIS_NAMES, Region};
use pentad_core::number::Storage;
use pentad_core::report::{Curve, Item, Picture, Plot, Section, Table, significant};
use serde_json::{Map, Value as Json};

/// The most pixels along a side of a picture.
const PIXELS: usize = 1024;

/// The most bodies or probes in one plot, and the most lines that get plots.
const CURVES: usize = 6;

/// A layer of cells, thinned to at most [`PIXELS`] a side.
struct Plane<'a> {
    case: &'a Case,
    /// The case's axes that run to the right and upwards.
    axes: [usize; 2],
    selection: Selection,
    pixels: [usize; 2],
    /// For each pixel, 1 in a solid and else 0.
    solid: Vec<f64>,
    /// Where the plane lies, for titles.
    place: String,
}

fn length(vector: &[f64]) -> f64 {
    vector.iter().map(|part| part * part).sum::<f64>().sqrt()
}

impl Plane<'_> {
    /// The picture of what `shown` makes of each pixel's components of a field.
    fn picture(&self, name: &str, signed: bool, field: &[f64], shown: impl Fn(&[f64]) -> f64) -> Item {
        let pixels = field.chunks(field.len() / self.solid.len()).zip(&self.solid);
        Item::Picture(Picture {
            title: format!("{name}{}", self.place),
            pixels: self.pixels,
            values: pixels
                .map(|(values, &solid)| if solid == 0.0 { shown(values) as f32 } else { f32::NAN })
                .collect(),
            axes: self.axes.map(|axis| AXIS_NAMES[axis].into()),
            extent: self.axes.map(|axis| self.case.settings.cells[axis] as f64 * self.case.frame.spacing),
            corner: [0.0; 2],
            signed,
        })
    }

    fn pressure(&self, name: &str, field: &[f64]) -> Item {
        let remark = if self.case.rest_pressure.is_zero() { "" } else { ", less that at rest" };
        self.picture(&format!("{name}{remark}"), true, field, |values| values[0])
    }

    /// The vorticity about the axis that points out of the picture.
    fn vorticity(&self, field: &[f64]) -> Item {
        self.picture("Vorticity", true, field, |values| match (values, self.axes) {
            (&[_, y, _], [0, 2]) => -y,
            _ => values[values.len() - 1],
        })
    }

    /// The velocity along the line through the middle of the plane that runs to the right (0) or upwards (1).
    fn profile(&self, along: usize, velocity: &[f64]) -> Item {
        let ([width, height], frame) = (self.pixels, &self.case.frame);
        let pixel =
            |index: usize| if along == 0 { height / 2 * width + index } else { index * width + width / 2 };
        let first = frame.point(self.selection.first.map(|index| index as f64))[self.axes[along]];
        let curve = |component: usize| {
            let point = |index: usize| {
                let speed = velocity[pixel(index) * frame.lattice.dimensions() + component];
                (first + (index * self.selection.stride) as f64 * frame.spacing, speed)
            };
            let points = (0..self.pixels[along]).map(point).collect();
            Curve { label: format!("{} component", AXIS_NAMES[component]), points }
        };
        let name = AXIS_NAMES[self.axes[along]];
        Item::Plot(Plot {
            title: format!("Velocity along {name}, through the middle{}", self.place),
            x_label: name.into(),
            y_label: "velocity".into(),
            curves: (0..frame.lattice.dimensions()).map(curve).collect(),
        })
    }
}

/// The plot of a field's components along an extract that is a line.
fn line_plot(case: &Case, extract: &Extract, field: &str, values: &[f64]) -> Item {
    let (axis, each) = (extract.axes[0], values.len() / extract.selection.cells());
    let (first, spacing) = (extract.first()[axis], extract.mesh.spacing[axis]);
    let curve = |component: usize| Curve {
        label: match field {
            "reynolds_stress" => pairs(case.frame.lattice)[component].map(|axis| AXIS_NAMES[axis]).concat(),
            _ if each > 1 => format!("{} component", AXIS_NAMES[component]),
            _ => field.into(),
        },
        points: (0..)
            .zip(values.chunks(each))
            .map(|(n, cell)| (first + f64::from(n) * spacing, cell[component]))
            .collect(),
    };
    let is_relative = field.starts_with("pressure") && !case.rest_pressure.is_zero();
    Item::Plot(Plot {
        title: format!(
            "{field} along {}{}",
            extract.name,
            if is_relative { ", less that at rest" } else { "" }
        ),
        x_label: AXIS_NAMES[axis].into(),
        y_label: field.into(),
        curves: (0..each).map(curve).collect(),
    })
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
        let frame = &case.frame;
        let [right, up] = axes.map(|axis| frame.lattice.axes()[axis]);
        let across = 3 - right - up;
        let centre = case.bodies.first().and_then(|body| body.solid.center());
        let depth = centre
            .map_or(frame.cells[across] / 2, |centre| centre[across].round() as usize)
            .min(frame.cells[across] - 1);
        let stride = frame.cells[right].max(frame.cells[up]).div_ceil(PIXELS);
        let selection =
            Selection::new(Region::whole(frame.cells).with_range(across, depth..depth + 1), stride);
        let place = match frame.lattice.dimensions() {
            2 => String::new(),
            _ => format!(
                " at {} = {}",
                AXIS_NAMES[across],
                significant((depth as f64 + 0.5) * frame.spacing, 4)
            ),
        };
        let (pixels, solid) =
            ([right, up].map(|axis| selection.count[axis]), self.gather_selected(Kind::Solid, selection)?);
        Ok(Plane { case, axes, selection, pixels, solid, place })
    }

    /// A field on a plane. A pressure is without the one at rest.
    fn on_plane(&mut self, plane: &Plane<'_>, name: &str) -> Result<Vec<f64>> {
        let kind = Kind::named(plane.case, name).expect("the report shows fields that the fluid has");
        self.gather_selected(kind, plane.selection)
    }

    /// The pictures of the time averages on a plane.
    fn mean_pictures(&mut self, plane: &Plane<'_>) -> Result<[Item; 3]> {
        let energy =
            |stress: &[f64]| stress[..plane.case.frame.lattice.dimensions()].iter().sum::<f64>() / 2.0;
        Ok([
            plane.picture("Speed of the mean flow", false, &self.on_plane(plane, "velocity_mean")?, length),
            plane.pressure("Mean pressure", &self.on_plane(plane, "pressure_mean")?),
            plane.picture(
                "Turbulent kinetic energy",
                false,
                &self.on_plane(plane, "reynolds_stress")?,
                energy,
            ),
        ])
    }

    /// A plot for each field of each extract that is a line.
    fn line_plots(&mut self, case: &Case) -> Result<Vec<Item>> {
        let mut plots = Vec::new();
        for extract in case.outputs.extracts.iter().filter(|extract| extract.axes.len() == 1).take(CURVES) {
            for field in extract.fields.iter().filter(|&field| field != "solid") {
                let Some(kind) = Kind::named(case, field) else { continue };
                plots.push(line_plot(case, extract, field, &self.gather_selected(kind, extract.selection)?));
            }
        }
        Ok(plots)
    }

    pub(super) fn illustrate(&mut self, results: &Map<String, Json>) -> Result<Vec<Section>> {
        let case = std::sync::Arc::clone(&self.problem.case);
        let section = |title: &str, items: Vec<Item>| Section { title: title.into(), items };
        let [mut pictures, mut means, mut profiles] = [const { Vec::new() }; 3];
        for up in 1..case.frame.lattice.dimensions() {
            let plane = self.plane(&case, [0, up])?;
            let velocity = self.on_plane(&plane, "velocity")?;
            pictures.push(plane.picture("Speed", false, &velocity, length));
            if up == 1 {
                profiles.extend([1, 0].map(|along| plane.profile(along, &velocity)));
            }
            drop(velocity);
            pictures.push(plane.vorticity(&self.on_plane(&plane, "vorticity")?));
            pictures.push(plane.pressure("Pressure", &self.on_plane(&plane, "pressure")?));
            if up == 1 && self.samples() > 0 {
                means.extend(self.mean_pictures(&plane)?);
            }
        }
        profiles.extend(self.line_plots(&case)?);
        let mut sections = vec![section("The flow at the end", pictures)];
        if !means.is_empty() {
            sections.push(section(&format!("The mean flow, from {} samples", self.samples()), means));
        }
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
        sections.push(section("Profiles", profiles));
        let histories = vec![
            history(&case, "Kinetic energy", "kinetic_energy"),
            history(&case, "Mean velocity", "mean_velocity"),
        ];
        sections.push(section("History", histories));
        Ok(sections)
    }
}
