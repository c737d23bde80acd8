//! The axes around a plot, a picture or a colour bar.
//!
//! Places along an axis are percentages and everything across it is in pixels, in an SVG without a
//! `viewBox`. So a chart takes the width of any screen or sheet while its lettering keeps its size.

use super::axis::{Axis, Tick};
use super::html::escape;

/// A generous width of a digit in the style sheet's 12-pixel lettering.
const DIGIT_WIDTH: usize = 7;

/// A rectangle of data with its axes.
pub struct Chart<'a> {
    /// The class that gives the chart its size in the style sheet.
    pub class: &'a str,
    /// What a screen reader says of it.
    pub description: &'a str,
    pub x: &'a Axis,
    pub y: Option<&'a Axis>,
    /// Whether lines run across the data at the ticks.
    pub grid: bool,
}

impl Chart<'_> {
    /// The chart around the SVG elements `data`, whose percentages refer to the rectangle.
    pub fn around(&self, data: &str) -> String {
        let mut grid = String::new();
        let mut below = String::new();
        for Tick { position, label } in &self.x.ticks {
            let x = format!("{:.2}%", 100.0 * position);
            grid += &format!(r#"<line x1="{x}" x2="{x}" y2="100%"/>"#);
            below += &format!(r#"<line x1="{x}" x2="{x}" y2="4"/><text x="{x}" y="18">{label}</text>"#);
        }
        below += &format!(r#"<text class="title" x="50%" y="36">{}</text>"#, escape(&self.x.title));

        let mut beside = String::new();
        if let Some(axis) = self.y {
            for Tick { position, label } in &axis.ticks {
                let y = format!("{:.2}%", 100.0 * (1.0 - position));
                grid += &format!(r#"<line y1="{y}" y2="{y}" x2="100%"/>"#);
                beside += &format!(
                    r#"<line y1="{y}" y2="{y}" x2="-4"/><text x="-7" y="{y}" dy="4">{label}</text>"#
                );
            }
            beside += &format!(
                r#"<svg y="50%"><text class="title" transform="rotate(-90)" y="-{}">{}</text></svg>"#,
                margin(axis) - 14,
                escape(&axis.title),
            );
        }
        format!(
            "<div class=\"chart {}\"><svg role=\"img\" aria-label=\"{}\">\n{}{data}\n\
             <rect class=\"frame\" width=\"100%\" height=\"100%\"/>\n\
             <svg class=\"below\" y=\"100%\">{below}</svg>\n<g class=\"beside\">{beside}</g>\n</svg></div>\n",
            self.class,
            escape(self.description),
            if self.grid { format!("<g class=\"grid\">{grid}</g>\n") } else { String::new() },
        )
    }
}

/// The pixels that a vertical axis needs on the left of its chart.
pub fn margin(axis: &Axis) -> usize {
    // The least width lines up the charts of a page, most of whose labels are short.
    let longest = axis.ticks.iter().map(|tick| tick.label.chars().count()).fold(4, usize::max);
    28 + DIGIT_WIDTH * longest
}
