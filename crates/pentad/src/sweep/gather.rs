//! The summaries of a sweep as one table, with a plot of each result that changes.

use super::{Axis, Point};
use crate::report::{Page, render};
use crate::run::{Folder, folder};
use pentad_core::Result;
use pentad_core::report::{Cell, Curve, Item, Plot, RESULTS, Section, Sheet, Table, significant};
use pentad_io::atomic;
use serde_json::{Map, Value as Json, json};
use std::collections::{HashMap, HashSet};
use std::hash::Hash;

/// The most results in the report's table and plots.
const MOST_SHOWN: usize = 12;

/// Enters every number under its dotted key.
fn flatten(key: String, value: &Json, numbers: &mut Map<String, Json>) {
    let inner = |name: &dyn std::fmt::Display| {
        if key.is_empty() { name.to_string() } else { format!("{key}.{name}") }
    };
    match value {
        Json::Number(_) => _ = numbers.insert(key, value.clone()),
        Json::Object(entries) => {
            entries.iter().for_each(|(name, value)| flatten(inner(name), value, numbers))
        }
        Json::Array(entries) => {
            entries.iter().enumerate().for_each(|(index, value)| flatten(inner(&index), value, numbers));
        }
        _ => {}
    }
}

/// A result over all runs. It is NaN where a run lacks it.
struct Column {
    name: String,
    values: Vec<f64>,
}

impl Column {
    /// The name of the column with its errors. Those of a list are in a list of their own.
    fn error_name(&self) -> String {
        let is_index = |part: &&str| part.parse::<usize>().is_ok();
        let indices = self.name.rsplit('.').take_while(is_index).map(|index| index.len() + 1).sum::<usize>();
        let (stem, indices) = self.name.split_at(self.name.len().saturating_sub(indices));
        format!("{stem}_err{indices}")
    }

    fn varies(&self) -> bool {
        let mut known = self.values.iter().filter(|value| value.is_finite());
        known.next().is_some_and(|first| known.any(|value| value != first))
    }
}

fn columns(summaries: &[&Json]) -> Vec<Column> {
    let of_run = |summary: &&Json| {
        let (mut numbers, tables) = (Map::new(), summary.as_object().into_iter().flatten());
        let solvers = Vec::from_iter(tables.filter(|(name, _)| *name != "run"));
        for &(name, results) in &solvers {
            flatten(if solvers.len() > 1 { name.clone() } else { String::new() }, results, &mut numbers);
        }
        flatten("run.steps".into(), &summary["run"]["steps"], &mut numbers);
        numbers
    };
    let runs: Vec<_> = summaries.iter().map(of_run).collect();
    let names: Map<_, _> = runs.iter().flat_map(Map::keys).map(|name| (name.clone(), Json::Null)).collect();
    let values = |name: &str| {
        runs.iter().map(|run| run.get(name).and_then(Json::as_f64).unwrap_or(f64::NAN)).collect()
    };
    names.keys().map(|name| Column { values: values(name), name: name.clone() }).collect()
}

/// For each value, its place among the distinct ones.
fn numbered<T: Eq + Hash>(values: impl Iterator<Item = T>) -> impl Iterator<Item = usize> {
    let mut places = HashMap::new();
    values.map(move |value| {
        let next = places.len();
        *places.entry(value).or_insert(next)
    })
}

/// A result against the first key, with a curve for each combination of the others.
fn plot(axes: &[Axis], points: &[&Point], column: &Column, errors: Option<&Column>) -> Item {
    let first = &axes[0];
    let numbers: Option<Vec<f64>> = points.iter().map(|point| point.values[0].parse().ok()).collect();
    let x_label = if numbers.is_some() {
        first.key.clone()
    } else {
        format!("{}, by its place in the list", first.key)
    };
    let xs = numbers.unwrap_or_else(|| {
        numbered(points.iter().map(|point| &point.values[0])).map(|place| place as f64 + 1.0).collect()
    });
    let curve_of = Vec::from_iter(numbered(points.iter().map(|point| &point.values[1..])));
    let mut runs = Vec::from_iter(0..points.len());
    runs.sort_by(|&a, &b| curve_of[a].cmp(&curve_of[b]).then(xs[a].total_cmp(&xs[b])));
    let curves = runs.chunk_by(|&a, &b| curve_of[a] == curve_of[b]);
    let curve = |runs: &[usize]| {
        let others = axes
            .iter()
            .zip(&points[runs[0]].values)
            .skip(1)
            .map(|(axis, value)| format!("{}={value}", axis.key));
        Curve {
            label: others.reduce(|a, b| format!("{a}, {b}")).unwrap_or(column.name.clone()),
            points: runs.iter().map(|&run| (xs[run], column.values[run])).collect(),
        }
    };
    let bars =
        |runs: &[usize]| runs.iter().map(|&run| errors.map_or(0.0, |errors| errors.values[run])).collect();
    let plot = Plot {
        title: column.name.clone(),
        x_label,
        y_label: column.name.clone(),
        curves: curves.clone().map(curve).collect(),
    };
    Item::ErrorPlot { plot, errors: curves.map(bars).collect() }
}

/// Writes `results.csv` and `report.html`. A run that has not begun has null for its summary.
pub fn write(top: &Folder, title: &str, axes: &[Axis], points: &[&Point], summaries: &[&Json]) -> Result<()> {
    let (columns, keys) =
        (columns(summaries), || axes.iter().map(|axis| axis.key.clone()).chain(["status".into()]));
    let status = |run: usize| summaries[run]["run"]["status"].as_str().unwrap_or("waiting").to_owned();
    let row = |(run, point): (usize, &&Point)| {
        let number = |value: &str| value.parse().map(Cell::Whole).or_else(|_| value.parse().map(Cell::Real));
        let given =
            point.values.iter().map(|value| number(value).unwrap_or_else(|_| Cell::Text(value.clone())));
        let results = columns.iter().map(|column| Cell::Real(column.values[run]));
        given.chain([status(run), point.name.clone()].map(Cell::Text)).chain(results).collect()
    };
    let header =
        keys().chain(["folder".into()]).chain(columns.iter().map(|column| column.name.clone())).collect();
    top.write_table(RESULTS, &Sheet { header, rows: points.iter().enumerate().map(row).collect() })?;

    let error_names: HashSet<_> = columns.iter().map(Column::error_name).collect();
    let is_error = |column: &Column| error_names.contains(&column.name);
    let by_name: HashMap<_, _> = columns.iter().map(|column| (&column.name, column)).collect();
    let errors = |column: &Column| by_name.get(&column.error_name()).copied();
    let mut shown: Vec<_> = columns.iter().filter(|column| column.varies() && !is_error(column)).collect();
    // Averages mean more than the values of the last step.
    shown.sort_by_cached_key(|column| errors(column).is_none());
    shown.truncate(MOST_SHOWN);
    let row = |(run, point): (usize, &&Point)| {
        let results = shown.iter().map(|column| significant(column.values[run], 6));
        point.values.iter().cloned().chain([status(run)]).chain(results).collect()
    };
    let table = Table {
        title: format!("Results that change. {} has all, and each run's folder has its report", RESULTS),
        header: keys().chain(shown.iter().map(|column| column.name.clone())).collect(),
        rows: points.iter().enumerate().map(row).collect(),
    };
    let plots = shown.iter().map(|column| plot(axes, points, column, errors(column))).collect();
    let sections = [("Runs", vec![Item::Table(table)]), ("Results", plots)]
        .map(|(title, items)| Section { title: title.into(), items });
    let has = |word: &str| (0..points.len()).any(|run| status(run) == word);
    let status = if has("stopped") || has("waiting") {
        "stopped"
    } else if has("failed") {
        "failed"
    } else {
        "finished"
    };
    let summary = json!({ "run": { "status": status, "runs": points.len(), "version": crate::VERSION } });
    let page = Page {
        title,
        summary: &summary,
        case: "",
        headlines: &[],
        facts: &[],
        warnings: &[],
        films: &[],
        sections: &sections,
        series: None,
    };
    atomic::write(&top.join(folder::REPORT), render(&page)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ten_thousand_points_are_gathered_in_seconds() {
        let values =
            |key: &str| format!("{key}={}", Vec::from_iter((1..=100).map(|n| n.to_string())).join(","));
        let axes: Vec<Axis> = ["run.seed", "run.steps"].map(|key| values(key).parse().unwrap()).into();
        let points =
            crate::sweep::points(&crate::Case::from(crate::Spins::new([8, 8], [2.0])), &axes).unwrap();
        let summary = |run: u32| {
            let list = Vec::from_iter((0..50).map(|entry| f64::from(run + entry).sqrt()));
            json!({ "run": { "status": "finished" }, "spins": { "e": list, "e_err": list } })
        };
        let (summaries, out) = (Vec::from_iter((0..10_000).map(summary)), tempfile::tempdir().unwrap());
        let (mut top, began) = (Folder::new(out.path()), std::time::Instant::now());
        top.claim().unwrap();
        write(&top, "sweep", &axes, &Vec::from_iter(&points), &Vec::from_iter(&summaries)).unwrap();
        assert!(began.elapsed().as_secs() < 10, "{:?}", began.elapsed());
        let table = std::fs::read_to_string(out.path().join(RESULTS)).unwrap();
        assert_eq!(table.lines().count(), 10_001);
    }

    #[test]
    fn every_result_finds_its_errors() {
        for (name, errors) in [
            ("t_c", "t_c_err"),
            ("averages.pressure", "averages.pressure_err"),
            ("bodies.post.force_mean.1", "bodies.post.force_mean_err.1"),
            ("crossings.0.t_c", "crossings.0.t_c_err"),
            ("pion.0.12", "pion_err.0.12"),
        ] {
            assert_eq!(Column { name: name.into(), values: Vec::new() }.error_name(), errors);
        }
    }
}
