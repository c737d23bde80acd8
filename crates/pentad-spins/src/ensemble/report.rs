//! The spins' part of the report.

use super::analysis::Analysis;
use super::point::Point;
use super::results::Results;
use super::{Array, Batch, Ensemble, Observable};
use pentad_core::Result;
use pentad_core::report::{Curve, Item, Picture, Plot, Section, Table, significant};
use pentad_core::statistics::Estimate;

/// The most sites along a side of a picture.
const WINDOW: usize = 256;

/// The most temperatures that get a picture, or a curve in a plot of the series.
const MOST_SHOWN: usize = 4;

/// The most rows of the table of results. `results.csv` has all.
const MOST_ROWS: usize = 200;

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
    if let Some((last, (binder, _))) = results.crossings.last().zip(results.ensemble.quantities.binder) {
        let temperatures = || {
            results.lattices[0].points.iter().map(|point| (point.temperature - last.temperature.value).abs())
        };
        let mut distances: Vec<_> = temperatures().collect();
        distances.sort_by(f64::total_cmp);
        let reach = distances[distances.len().min(4) - 1];
        let near = |point: &Point| {
            ((point.temperature - last.temperature.value).abs() <= reach).then_some(point.estimates[binder])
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
            against_temperature(&results.lattices, &title, results.names()[binder], near),
            Item::Table(Table { title: "Crossings of the Binder ratio".into(), header, rows: rows.collect() }),
            Item::Text("The errors are those of the statistics and of the interpolation. Crossings move towards T_c as the lattices grow, so the trend from row to row shows what is left of the finite size.".into()),
        ];
    }
    Section { title: "Critical temperature".into(), items }
}

fn table(results: &Results) -> Item {
    let (names, shown) = (results.names(), &results.ensemble.quantities.tabulated);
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
        for (index, Observable { name, title, .. }) in
            results.ensemble.quantities.observables.iter().enumerate()
        {
            plots.push(against_temperature(lattices, title, name, |point| Some(point.estimates[index])));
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

/// The index of the largest lattice.
pub fn largest(ensemble: &Ensemble) -> usize {
    (0..ensemble.models.len()).max_by_key(|&index| ensemble.models[index].sites()).unwrap_or(0)
}

/// The replicas' means against time.
pub fn series(ensemble: &Ensemble) -> Section {
    let mut items = Vec::new();
    let mut plot = |title: &str, name: &str, columns| {
        items.push(Item::SeriesPlot { title: title.into(), y_label: name.into(), columns })
    };
    let columns = |name, model| {
        Vec::from_iter(
            ensemble.some_temperatures(MOST_SHOWN).map(|index| ensemble.column(name, model, index)),
        )
    };
    for Observable { name, title, .. } in ensemble.series() {
        plot(title, name, columns(name, Some(&ensemble.models[largest(ensemble)])));
    }
    if ensemble.controls.vary() {
        let controls = [columns("temperature", None), vec!["field".into()]].concat();
        plot("Temperature and field", "in units of J", controls);
    }
    Section { title: "Course of the run".into(), items }
}

/// The first replica of a batch after so many steps: a corner of it, at z = 0.
pub fn pictures(batch: &mut Batch, step: u64) -> Result<Section> {
    let (stored, label) = (batch.fetch::<u32>(Array::StorageIndices)?, batch.model.label.clone());
    let pixels = [0, 1].map(|axis| batch.model.sides[axis].min(WINDOW));
    let mut items = Vec::new();
    for index in batch.ensemble.some_temperatures(MOST_SHOWN) {
        let mut values = match batch.local.slot(0, index) {
            Some(slot) => batch.engine.picture(stored[slot] as usize, pixels)?,
            None => vec![0.0; pixels[0] * pixels[1]],
        };
        batch.ranks.reduce(&mut values, |_, a, b| a + b)?;
        let temperature = significant(batch.ensemble.controls.temperature(index, step.max(1)), 5);
        let (title, axes) = (format!("Spins of {label} at T = {temperature}"), ["x".into(), "y".into()]);
        let (extent, corner) = (pixels.map(|side| side as f64), [0.0; 2]);
        items.push(Item::Picture(Picture { title, pixels, values, axes, extent, corner, signed: true }));
    }
    Ok(Section { title: "Spins".into(), items })
}
