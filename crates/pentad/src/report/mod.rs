//! `report.html`: one page that needs no script, no network and no other file.

mod axis;
mod chart;
mod film;
mod html;
mod picture;
mod plot;
mod series;
#[cfg(test)]
mod tests;

pub use film::Film;
use html::escape;
use pentad_core::report::{Fact, Item, Section, significant};
use pentad_core::{Result, Warning};
use serde_json::Value as Json;
use series::Series;
use std::path::Path;

/// What a report shows.
pub struct Page<'a> {
    /// The name of the run.
    pub title: &'a str,
    /// The content of `summary.json`.
    pub summary: &'a Json,
    /// The case as TOML, with every default filled in.
    pub case: &'a str,
    /// The results to read first.
    pub headlines: &'a [Fact],
    /// The derived numbers.
    pub facts: &'a [Fact],
    /// What was allowed but unwise.
    pub warnings: &'a [Warning],
    /// The films, which come first.
    pub films: &'a [Film],
    /// The solver's tables, plots and pictures.
    pub sections: &'a [Section],
    /// The run's `series.csv`, if it has one.
    pub series: Option<&'a Path>,
}

/// The page as HTML. Fails if the series cannot be read.
pub fn render(page: &Page) -> Result<String> {
    let series = match page.series {
        Some(path) => Series::read(path, &plotted_columns(page.sections))?,
        None => Series::default(),
    };
    let run = &page.summary["run"];
    let title = escape(page.title);
    let mut body = header(&title, run);
    body += &html::facts("headlines", page.headlines);
    body += &html::section("Warnings", &warnings(page.warnings));
    body += &html::section("Films", &page.films.iter().map(picture::film).collect::<Result<String>>()?);
    for section in page.sections {
        let items: String = section.items.iter().map(|item| draw(item, &series)).collect::<Result<_>>()?;
        body += &html::section(&section.title, &items);
    }
    body += &html::section("Assumptions", &assumptions(run));
    body += &html::section("Derived numbers", &html::facts("facts", page.facts));
    body += &html::section("Run", &html::facts("facts", &run_details(run)));
    body += &html::section("Time on the clock", &html::facts("facts", &timing(run)));
    body += &html::section("Case", &listing(page.case));
    Ok(format!(
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title} · Pentad</title>
<style>
{style}</style>
</head>
<body>
{body}</body>
</html>
"#,
        style = include_str!("style.css"),
    ))
}

/// The results to read first and the first picture, or else the first plot, for a place in another page.
pub fn card(title: &str, headlines: &[Fact], sections: &[Section]) -> Result<String> {
    let items = || sections.iter().flat_map(|section| &section.items);
    let shown = items()
        .find(|item| matches!(item, Item::Picture(_)))
        .or_else(|| items().find(|item| matches!(item, Item::Plot(_) | Item::ErrorPlot { .. })));
    let figure = shown.map(|item| draw(item, &Series::default())).transpose()?.unwrap_or_default();
    // Nested in the card's own rule, the style sheet leaves the rest of the page alone.
    let style = include_str!("style.css").split("@page").next().unwrap_or_default();
    Ok(format!(
        "<style>.pentad {{\n{}& {{ max-width: 44rem; margin: 0; padding: 1rem 1.5rem; }}\n\
         .headlines {{ margin: .5rem 0 1.5rem; }}\nfigcaption b::before {{ content: none; }}\n}}</style>\n\
         <div class=\"pentad\"><p class=\"status\">{}</p>\n{}{figure}</div>\n",
        style.replace(":root {", "& {").replace("body {", "& {"),
        escape(title),
        html::facts("headlines", headlines),
    ))
}

fn plotted_columns(sections: &[Section]) -> Vec<&str> {
    let items = sections.iter().flat_map(|section| &section.items);
    let columns = items.flat_map(|item| match item {
        Item::SeriesPlot { columns, .. } => columns.as_slice(),
        _ => &[],
    });
    columns.map(String::as_str).collect()
}

fn draw(item: &Item, series: &Series) -> Result<String> {
    Ok(match item {
        Item::Text(text) => format!("<p>{}</p>\n", escape(text)),
        Item::Table(table) => html::table(table),
        Item::Plot(plot) => plot::whole(plot),
        Item::ErrorPlot { plot, errors } => plot::with_errors(plot, errors),
        Item::SeriesPlot { title, y_label, columns } => plot::history(&series.plot(title, y_label, columns)),
        Item::Picture(picture) => picture::figure(picture)?,
    })
}

fn header(title: &str, run: &Json) -> String {
    let (class, status) = match run["status"].as_str() {
        Some("finished") if run["steady"] == true => ("finished", "Reached a steady state"),
        Some("finished") => ("finished", "Finished"),
        Some("stopped") => ("stopped", "Stopped early"),
        Some("failed") => ("failed", "Failed"),
        _ => ("unknown", "Ended"),
    };
    let mut circumstances = String::new();
    if let Some(steps) = run["steps"].as_u64().filter(|&steps| steps > 0) {
        circumstances += &format!(" after {} step{}", grouped(steps), if steps == 1 { "" } else { "s" });
    }
    if let Some(device) = run["device"].as_str() {
        circumstances += &format!(" on {}", escape(device));
    }
    let notice = if !run["error"].is_null() {
        format!("<p class=\"notice failed\">{}</p>\n", escape(&plain(&run["error"])))
    } else if class == "stopped" {
        "<p class=\"notice\">These results are partial. Run the case again with <code>--resume</code> to go on.</p>\n".into()
    } else if run["steady"] == false {
        "<p class=\"notice\">The run ended before it reached the steady state that the case asks for.</p>\n"
            .into()
    } else {
        String::new()
    };
    format!(
        "<header>\n<p class=\"brand\">Pentad report</p>\n<h1>{title}</h1>\n\
         <p class=\"status\"><strong class=\"{class}\">{status}</strong>{circumstances}</p>\n{notice}</header>\n"
    )
}

fn warnings(warnings: &[Warning]) -> String {
    let notice = |warning: &Warning| {
        format!(
            "<p class=\"notice\"><code>{}</code>: {}</p>\n",
            escape(&warning.key),
            escape(&warning.message)
        )
    };
    warnings.iter().map(notice).collect()
}

fn assumptions(run: &Json) -> String {
    let line = |assumption: &Json| {
        let [key, message] = ["key", "message"].map(|part| escape(&plain(&assumption[part])));
        format!("<p><code>{key}</code>: {message}</p>\n")
    };
    run["assumptions"].as_array().into_iter().flatten().map(line).collect()
}

fn run_details(run: &Json) -> Vec<Fact> {
    let entries = run.as_object().into_iter().flatten();
    let shown = entries.filter(|(key, value)| match key.as_str() {
        "error" | "rate_unit" | "warnings" | "assumptions" | "timing" => false,
        "time" if value.as_f64() == run["steps"].as_f64() => false,
        _ => !value.is_null(),
    });
    shown
        .map(|(key, value)| match (key.as_str(), value.as_u64(), value.as_f64()) {
            ("steps", Some(steps), _) => Fact::new("steps", grouped(steps)),
            ("time", ..) => Fact::new("simulated time", plain(value)),
            ("rate", _, Some(rate)) => {
                Fact::new(run["rate_unit"].as_str().unwrap_or(key), html::number(rate))
            }
            ("seconds", _, Some(seconds)) => Fact::new("time spent stepping", duration(seconds)),
            _ => Fact::new(key.replace('_', " "), plain(value)),
        })
        .collect()
}

/// The activities of the run, the longest first.
fn timing(run: &Json) -> Vec<Fact> {
    let entries = run["timing"].as_object().into_iter().flatten();
    let mut times = Vec::from_iter(entries.filter_map(|(name, seconds)| Some((name, seconds.as_f64()?))));
    times.sort_by(|a, b| b.1.total_cmp(&a.1));
    let whole: f64 = times.iter().map(|(_, seconds)| seconds).sum();
    let fact = |(name, seconds): (&String, f64)| {
        let name = match name.as_str() {
            "start_up" => "start-up".into(),
            "stepping" if run["timing"]["neighbour_lists"].is_number() => "other stepping".into(),
            other => other.replace('_', " "),
        };
        Fact::new(name, format!("{} ({:.0}%)", duration(seconds), 100.0 * seconds / whole))
    };
    times.into_iter().map(fact).collect()
}

/// The case, with the names of its tables in bold.
fn listing(case: &str) -> String {
    let line = |line: &str| {
        let text = escape(line);
        if line.starts_with('[') { format!("<b>{text}</b>\n") } else { text + "\n" }
    };
    let lines: String = case.trim().lines().map(line).collect();
    if lines.is_empty() { lines } else { format!("<pre>{lines}</pre>\n") }
}

fn plain(value: &Json) -> String {
    match (value, value.as_f64()) {
        (Json::String(text), _) => text.clone(),
        (Json::Bool(answer), _) => if *answer { "yes" } else { "no" }.into(),
        (_, Some(number)) if value.is_f64() => significant(number, 6),
        _ => value.to_string(),
    }
}

fn grouped(count: u64) -> String {
    if count < 1000 { count.to_string() } else { format!("{},{:03}", grouped(count / 1000), count % 1000) }
}

fn duration(seconds: f64) -> String {
    let (amount, unit) = match seconds {
        ..120.0 => (seconds, "s"),
        ..7200.0 => (seconds / 60.0, "min"),
        _ => (seconds / 3600.0, "h"),
    };
    format!("{} {unit}", significant(amount, 3))
}
