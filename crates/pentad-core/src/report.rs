//! What a solver reports, as data. One renderer draws it all.

use crate::{Assumption, Warning};
use serde_json::{Map, Value as Json};

/// The table of means with their errors.
pub const RESULTS: &str = "results.csv";

/// The table of the means of each disorder sample or configuration.
pub const SAMPLES: &str = "samples.csv";

/// The files that a solver's tables can go to.
pub const TABLES: [&str; 6] =
    [RESULTS, SAMPLES, "pion.csv", "pion_samples.csv", "flow.csv", "flow_samples.csv"];

/// What a solver has found so far.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The results, as they stand under the solver's name in the summary.
    pub results: Map<String, Json>,
    /// In a coupled run, those of each component, with its name.
    pub components: Vec<(&'static str, Map<String, Json>)>,
    /// The few results that a user wants to read first.
    pub headlines: Vec<Fact>,
    /// Tables of results, each with one of the names in [`TABLES`].
    pub tables: Vec<(&'static str, Sheet)>,
    /// What the run has shown to be unwise, why results are missing, and what was chosen on the way.
    pub notices: Notices,
}

/// What a user should know of a case or of its results.
#[derive(Clone, Debug, Default)]
pub struct Notices {
    /// What is allowed but unwise.
    pub warnings: Vec<Warning>,
    /// What was chosen for want of a setting.
    pub assumptions: Vec<Assumption>,
}

impl Notices {
    /// These, followed by the others.
    #[must_use]
    pub fn and(mut self, others: Self) -> Self {
        self.warnings.extend(others.warnings);
        self.assumptions.extend(others.assumptions);
        self
    }
}

/// A titled part of the report.
#[derive(Clone, Debug)]
pub struct Section {
    /// The heading.
    pub title: String,
    /// What stands under it, in order.
    pub items: Vec<Item>,
}

/// One table, plot or picture.
#[derive(Clone, Debug)]
pub enum Item {
    /// A paragraph of plain text.
    Text(String),
    /// A table of text.
    Table(Table),
    /// Curves that the solver computed.
    Plot(Plot),
    /// Curves whose points have error bars.
    ErrorPlot {
        /// The curves.
        plot: Plot,
        /// For each curve, the standard error of each point's y.
        errors: Vec<Vec<f64>>,
    },
    /// Columns of the run's series against time. The solver does not keep the series.
    SeriesPlot {
        /// What the plot shows.
        title: String,
        /// The label of the vertical axis.
        y_label: String,
        /// The names of the columns.
        columns: Vec<String>,
    },
    /// A plane of values in false colour.
    Picture(Picture),
}

/// A table whose cells are already formatted.
#[derive(Clone, Debug)]
pub struct Table {
    /// What the table shows.
    pub title: String,
    /// The names of the columns.
    pub header: Vec<String>,
    /// The cells, row by row.
    pub rows: Vec<Vec<String>>,
}

/// Rows of results, which the driver writes as CSV.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sheet {
    /// The names of the columns.
    pub header: Vec<String>,
    /// The cells, row by row.
    pub rows: Vec<Vec<Cell>>,
}

/// One value of a [`Sheet`].
#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    /// A name.
    Text(String),
    /// A count or an identity.
    Whole(u64),
    /// A measured value, or NaN.
    Real(f64),
}

/// Curves on common axes.
#[derive(Clone, Debug)]
pub struct Plot {
    /// What the plot shows.
    pub title: String,
    /// The label of the horizontal axis.
    pub x_label: String,
    /// The label of the vertical axis.
    pub y_label: String,
    /// The curves.
    pub curves: Vec<Curve>,
}

/// A line through points.
#[derive(Clone, Debug)]
pub struct Curve {
    /// Its name in the legend.
    pub label: String,
    /// The points, as (x, y).
    pub points: Vec<(f64, f64)>,
}

/// A scalar on a plane.
#[derive(Clone, Debug)]
pub struct Picture {
    /// What the picture shows.
    pub title: String,
    /// The number of values along the horizontal and the vertical axis.
    pub pixels: [usize; 2],
    /// The values, from the bottom row up, left to right. NaN marks a place without one, such as a solid.
    pub values: Vec<f32>,
    /// The names of the horizontal and the vertical axis.
    pub axes: [String; 2],
    /// The lengths of the two axes in the case's units.
    pub extent: [f64; 2],
    /// Where they start.
    pub corner: [f64; 2],
    /// Whether the sign matters, so that the colours should diverge from zero.
    pub signed: bool,
}

/// A derived quantity, such as a Reynolds number, ready to be shown.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fact {
    /// What it is.
    pub name: String,
    /// Its value, with any unit.
    pub value: String,
}

impl Fact {
    /// A fact with this name and value.
    pub fn new(name: impl Into<String>, value: impl Into<String>) -> Self {
        Self { name: name.into(), value: value.into() }
    }
}

/// `value` to at most `digits` significant digits, with an exponent only where it helps.
pub fn significant(value: f64, digits: usize) -> String {
    let rounded: f64 = format!("{value:.*e}", digits.saturating_sub(1)).parse().unwrap_or(value);
    if rounded == 0.0 {
        "0".into()
    } else if (1e-3..1e7).contains(&rounded.abs()) {
        format!("{rounded}")
    } else {
        format!("{rounded:e}")
    }
}

/// A size in binary units, such as "1.5 GiB".
pub fn binary_size(bytes: u64) -> String {
    const UNITS: [&str; 7] = ["bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    let power = bytes.max(1).ilog2() / 10;
    let amount = bytes as f64 / 1024f64.powi(power as i32);
    format!("{} {}", significant(amount, 3), UNITS[power as usize])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_short() {
        assert_eq!(significant(5.579_535, 5), "5.5795");
        assert_eq!(significant(20.000_000_001, 6), "20");
        assert_eq!(significant(-1.234_56e-7, 3), "-1.23e-7");
        assert_eq!(significant(-0.0, 3), "0");
        assert_eq!(binary_size(0), "0 bytes");
        assert_eq!(binary_size(3 << 29), "1.5 GiB");
    }
}
