//! The finished runs of an earlier sweep over the same keys, which a resumed one keeps in its table.

use super::{Axis, Point};
use crate::case::Case;
use crate::run::{RunOptions, summary_if_finished};
use pentad_core::Result;
use pentad_io::console::note;
use serde_json::Value as Json;
use std::collections::HashSet;

/// The text that a folder's name spells out.
fn unescaped(name: &str) -> Option<String> {
    let mut parts = name.split('%');
    let mut bytes = Vec::from(parts.next()?);
    for part in parts {
        bytes.push(u8::from_str_radix(part.get(..2)?, 16).ok()?);
        bytes.extend(part[2..].bytes());
    }
    String::from_utf8(bytes).ok()
}

/// The point that has a folder of this name.
fn named(case: &Case, axes: &[Axis], name: &str) -> Option<Point> {
    let text = format!(",{}", unescaped(name)?);
    let (mut rest, mut values) = (text.as_str(), Vec::new());
    for axis in axes.iter().rev() {
        let (before, value) = rest.rsplit_once(&format!(",{}=", axis.key))?;
        rest = before;
        values.insert(0, value.into());
    }
    Point::new(case, axes, values).ok().filter(|point| point.name == name)
}

/// The runs in the sweep's folder that are not among its `points` but come from the same case, with their summaries.
pub fn runs(
    case: &Case,
    axes: &[Axis],
    points: &[Point],
    options: &RunOptions,
) -> Result<Vec<(Point, Json)>> {
    let (own, mut names): (HashSet<_>, _) =
        (points.iter().map(|point| &point.name).collect(), pentad_io::atomic::names_in(&options.out)?);
    names.sort();
    let run = |name: &String| {
        let point = named(case, axes, name)?;
        let own = RunOptions { out: options.out.join(name), ..options.clone() };
        let summary = summary_if_finished(&point.case, &own);
        if summary.is_none() {
            note(format_args!("warning: the table leaves out {name}, which is no finished run of this case"));
        }
        Some((point, summary?))
    };
    Ok(names.iter().filter(|name| !own.contains(name)).filter_map(run).collect())
}
