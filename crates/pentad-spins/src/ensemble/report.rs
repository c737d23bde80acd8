//! The spins' part of the report.

use super::Array;
use super::analysis::{Analysis, Point};
use super::observables::BINDER;
use super::results::Results;
use super::solver::{SERIES, SpinsSolver};
use pentad_core::Result;
use pentad_core::report::{Curve, Item, Picture, Plot, Section, Table, significant};
use pentad_core::statistics::Estimate;

/// The most sites along a side of a picture.
const WINDOW: usize = 256;

/// The most temperatures that get a picture, or a curve in a plot of the series.
const MOST_SHOWN: usize = 4;

/// The most rows of the table of results. `results.csv` has all.
const MOST_ROWS: usize = 200;

fn title(name: &str) -> &str {
    match name {
        "e" => "Energy per spin",
        "c" => "Specific heat",
        "m" => "Magnetisation",
        "abs_m" => "Absolute magnetisation",
        "m2" => "Second moment of the magnetisation",
        "m4" => "Fourth moment of the magnetisation",
        "chi" => "Susceptibility",
        "binder" => "Binder ratio",
        "accept" => "Flips per spin and update",
        "xi" => "Correlation length along x",
        "abs_ms" => "Absolute staggered magnetisation",
        "ms2" => "Second moment of the staggered magnetisation",
        "ms4" => "Fourth moment of the staggered magnetisation",
        "abs_q" => "Absolute overlap",
        "q2" => "Second moment of the overlap",
        "q4" => "Fourth moment of the overlap",
        other => other,
    }
}

/// A curve for each lattice, of the points that `estimate` gives a value for.
fn against_temperature(
    lattices: &[Analysis],
    title: &str,
    y_label: &str,
    estimate: impl Fn(&Point) -> Option<Estimate>,
) -> Item {
    let curve = |lattice: &Analysis| {
        let mut known: Vec<_> =
            lattice.points.iter().filter_map(|point| Some((point.temperature, estimate(point)?))).collect();
        known.retain(|(_, estimate)| estimate.value.is_finite());
        known.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (points, errors) =
            known.into_iter().map(|(temperature, y)| ((temperature, y.value), y.error)).unzip();
        (Curve { label: lattice.label.clone(), points }, errors)
    };
    let (curves, errors) = lattices.iter().map(curve).unzip();
    Item::ErrorPlot {
        plot: Plot { title: title.into(), x_label: "temperature".into(), y_label: y_label.into(), curves },
        errors,
    }
}

fn critical(results: &Results) -> Section {
    let mut items = Vec::new();
    if let Some(last) = results.crossings.last() {
        let temperatures = || {
            results.lattices[0].points.iter().map(|point| (point.temperature - last.temperature.value).abs())
        };
        let mut distances: Vec<_> = temperatures().collect();
        distances.sort_by(f64::total_cmp);
        let reach = distances[distances.len().min(4) - 1];
        let near = |point: &Point| {
            ((point.temperature - last.temperature.value).abs() <= reach).then_some(point.estimates[BINDER])
        };
        let title = format!("Binder ratio near the crossing at T = {}", last.temperature);
        let rows = results.crossings.iter().map(|crossing| {
            vec![
                crossing.lattices.join(" and "),
                crossing.temperature.to_string(),
                significant(crossing.binder, 4),
            ]
        });
        let header = ["lattices", "temperature", "Binder ratio"].map(Into::into).into();
        items = vec![
            against_temperature(&results.lattices, &title, "binder", near),
            Item::Table(Table { title: "Crossings of the Binder ratio".into(), header, rows: rows.collect() }),
            Item::Text("The errors are those of the statistics and of the interpolation. Crossings move towards T_c as the lattices grow, so the trend from row to row shows what is left of the finite size.".into()),
        ];
    }
    Section { title: "Critical temperature".into(), items }
}

fn table(results: &Results) -> Item {
    let names = results.names();
    let shown: Vec<_> = (0..names.len())
        .filter(|&index| ["e", "c", "abs_m", "chi", "binder", "q2"].contains(&names[index]))
        .collect();
    let header = ["sites", "T"].into_iter().chain(shown.iter().map(|&index| names[index])).chain(["τ"]);
    let rows = results.lattices.iter().flat_map(|lattice| {
        lattice.points.iter().map(|point| {
            let place = [lattice.label.clone(), significant(point.temperature, 6)];
            let time = point.times[0].max(point.times[1]);
            let time = if time.is_nan() { "–".into() } else { significant(time, 2) };
            place
                .into_iter()
                .chain(shown.iter().map(|&index| point.estimates[index].to_string()))
                .chain([time])
                .collect()
        })
    });
    let title = "Means with one standard error; results.csv has every row and column".into();
    Item::Table(Table {
        title,
        header: header.map(Into::into).collect(),
        rows: rows.take(MOST_ROWS).collect(),
    })
}

/// The crossings, each observable against temperature, and the table.
pub fn averages(results: &Results) -> Vec<Section> {
    if results.measurements == 0 || results.ensemble.controls.vary() {
        return Vec::new();
    }
    let (lattices, mut plots) = (&results.lattices, Vec::new());
    let plain = |value| Some(Estimate { value, error: f64::NAN });
    if results.ensemble.controls.temperature_count() > 1 {
        for (index, name) in results.names().into_iter().enumerate() {
            plots
                .push(against_temperature(lattices, title(name), name, |point| Some(point.estimates[index])));
        }
        let slowest = |point: &Point| plain(point.times[0].max(point.times[1]));
        plots.push(against_temperature(lattices, "Integrated autocorrelation time", "sweeps", slowest));
    }
    let mut tempering = Vec::new();
    if results.is_tempered() {
        let round_trips = lattices
            .iter()
            .map(|lattice| format!("{} on {}", significant(lattice.round_trips, 3), lattice.label));
        tempering = vec![
            against_temperature(lattices, "Swaps with the next temperature", "accepted share", |point| {
                plain(point.swap_rate)
            }),
            Item::Text(format!(
                "Round trips for each replica: {}.",
                round_trips.collect::<Vec<_>>().join(", ")
            )),
        ];
    }
    let section = |title: &str, items| Section { title: title.into(), items };
    vec![
        critical(results),
        section("Observables", plots),
        section("Tempering", tempering),
        section("Means", vec![table(results)]),
    ]
}

/// A few temperature indices from the first to the last, and the batch of the largest lattice.
fn shown(solver: &SpinsSolver) -> (Vec<usize>, usize) {
    let temperature_count = solver.ensemble.controls.temperature_count();
    let count = temperature_count.min(MOST_SHOWN);
    let largest = (0..solver.batches.len()).max_by_key(|&index| solver.batches[index].model.sites());
    let indices = (0..count).map(|index| index * (temperature_count - 1) / (count - 1).max(1));
    (indices.collect(), largest.unwrap_or(0))
}

/// The replicas' means against time.
pub fn series(solver: &SpinsSolver) -> Section {
    let ((temperature_indices, largest), mut items) = (shown(solver), Vec::new());
    let mut plot = |title: &str, name: &str, columns| {
        items.push(Item::SeriesPlot { title: title.into(), y_label: name.into(), columns })
    };
    let columns = |name, batch| {
        Vec::from_iter(temperature_indices.iter().map(|&index| solver.column(name, batch, index)))
    };
    for (name, _) in SERIES {
        plot(title(name), name, columns(name, Some(&solver.batches[largest])));
    }
    if solver.ensemble.controls.vary() {
        let controls = [columns("temperature", None), vec!["field".into()]].concat();
        plot("Temperature and field", "in units of J", controls);
    }
    Section { title: "Course of the run".into(), items }
}

/// The first replica of the largest lattice: a corner of it, at z = 0.
pub fn pictures(solver: &mut SpinsSolver) -> Result<Section> {
    let (temperature_indices, largest) = shown(solver);
    let batch = &mut solver.batches[largest];
    let (stored, label) = (batch.fetch::<u32>(Array::StorageIndices)?, batch.model.label.clone());
    let pixels = [0, 1].map(|axis| batch.model.sides[axis].min(WINDOW));
    let mut items = Vec::new();
    for index in temperature_indices {
        let mut values = match batch.local.slot(0, index) {
            Some(slot) => batch.engine.picture(stored[slot] as usize, pixels)?,
            None => vec![0.0; pixels[0] * pixels[1]],
        };
        batch.ranks.reduce(&mut values, |_, a, b| a + b)?;
        let temperature =
            significant(solver.ensemble.controls.temperature(index, solver.clock.step.max(1)), 5);
        let (title, axes) = (format!("Spins of {label} at T = {temperature}"), ["x".into(), "y".into()]);
        let (extent, corner) = (pixels.map(|side| side as f64), [0.0; 2]);
        items.push(Item::Picture(Picture { title, pixels, values, axes, extent, corner, signed: true }));
    }
    Ok(Section { title: "Spins".into(), items })
}
