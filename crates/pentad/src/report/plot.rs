//! Curves on common axes.

use super::axis::{Axis, Range};
use super::chart::{self, Chart};
use super::html::{self, escape, number};
use pentad_core::report::{Curve, Plot};

/// Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLOURS: [&str; 6] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"];
/// The dashes of each round through the colours.
const DASHES: [&str; 3] = ["none", "7 4", "1 4"];
/// Whole units along each side of the plot, enough to resolve a tenth of a pixel.
const UNITS: f64 = 10_000.0;
/// A curve of this many points or fewer shows them.
const MOST_MARKERS: usize = 24;
/// The first part of a run, whose values may be left off the axis.
const START_UP: f64 = 0.1;

/// A figure that shows every point.
pub fn whole(plot: &Plot) -> String {
    figure(plot, None, &[])
}

/// A figure with a bar of one standard error above and below each point.
pub fn with_errors(plot: &Plot, errors: &[Vec<f64>]) -> String {
    figure(plot, None, errors)
}

/// The error bars of one curve: where each stands, and its two ends.
fn bars<'a>(curve: &'a Curve, errors: &'a [f64]) -> impl Iterator<Item = (f64, [f64; 2])> + 'a {
    let known =
        curve.points.iter().zip(errors).filter(|(point, error)| is_finite(point) && error.is_finite());
    known.map(|(&(x, y), error)| (x, [y - error, y + error]))
}

fn bar_path(curve: &Curve, errors: &[f64], x: &Axis, y: &Axis) -> String {
    let bar = |(at, ends): (f64, [f64; 2])| {
        let [low, high] = ends.map(|end| (UNITS * (1.0 - y.position(end))).round());
        let middle = (UNITS * x.position(at)).round();
        format!("M{middle} {low}m-50 0h100m-50 0V{high}m-50 0h100")
    };
    bars(curve, errors).map(bar).collect()
}

/// A figure of curves against time, on which a start-up transient does not flatten the rest.
pub fn history(plot: &Plot) -> String {
    figure(plot, settled_range(plot), &[])
}

fn finite_points(plot: &Plot) -> impl Iterator<Item = (f64, f64)> {
    plot.curves.iter().flat_map(|curve| curve.points.iter().copied()).filter(is_finite)
}

fn is_finite((x, y): &(f64, f64)) -> bool {
    x.is_finite() && y.is_finite()
}

fn bounds(plot: &Plot) -> Option<(Range, Range)> {
    Range::of(finite_points(plot).map(|(x, _)| x)).zip(Range::of(finite_points(plot).map(|(_, y)| y)))
}

/// The values after the start-up, with some room, if the start-up dwarfs them.
fn settled_range(plot: &Plot) -> Option<Range> {
    let (times, values) = bounds(plot)?;
    let start = times.low + START_UP * times.width();
    let late = Range::of(finite_points(plot).filter(|&(time, _)| time >= start).map(|(_, value)| value))?;
    // The share of the magnitude keeps a converged curve from being enlarged to its round-off.
    let room = late.widened((0.25 * late.width()).max(0.05 * late.magnitude()));
    (room.width() > 0.0 && values.width() > 3.0 * room.width()).then(|| room.within(values))
}

fn figure(plot: &Plot, settled: Option<Range>, errors: &[Vec<f64>]) -> String {
    let Some((x_range, values)) = bounds(plot) else {
        return html::figure(&plot.title, "There are no values to plot.", true, "");
    };
    let ends = plot.curves.iter().zip(errors).flat_map(|(curve, errors)| bars(curve, errors));
    let with_bars = Range::of(ends.flat_map(|(_, ends)| ends).chain([values.low, values.high]));
    let shown = settled.or(with_bars).unwrap_or(values);
    let x = Axis::new(&plot.x_label, x_range, 6);
    let y = Axis::new(&plot.y_label, shown.widened(0.05 * shown.width()), 7);
    let (mut lines, mut markers) = (String::new(), String::new());
    for (index, curve) in plot.curves.iter().enumerate() {
        lines += &format!("<path {} d=\"{}\"/>\n", stroke(index), path(curve, &x, &y));
        if let Some(errors) = errors.get(index) {
            let (colour, bars) = (COLOURS[index % COLOURS.len()], bar_path(curve, errors, &x, &y));
            lines += &format!("<path class=\"bars\" stroke=\"{colour}\" d=\"{bars}\"/>\n");
        }
        markers += &dots(curve, COLOURS[index % COLOURS.len()], &x, &y);
    }
    let data = format!(
        "<svg class=\"curves\" viewBox=\"0 0 {UNITS} {UNITS}\" preserveAspectRatio=\"none\">\n{lines}</svg>{markers}"
    );
    let chart = Chart { class: "plot", description: &plot.title, x: &x, y: Some(&y), grid: true };
    let content = format!(
        "<div style=\"margin-left:{}px\">\n{}{}</div>\n",
        chart::margin(&y),
        chart.around(&data),
        legend(plot)
    );
    let remark = match settled {
        Some(_) => format!(
            "The axis leaves out part of the start-up; the whole run ranges from {} to {}.",
            number(values.low),
            number(values.high),
        ),
        None => String::new(),
    };
    html::figure(&plot.title, &remark, false, &content)
}

fn stroke(index: usize) -> String {
    let (colour, dashes) = (COLOURS[index % COLOURS.len()], DASHES[index / COLOURS.len() % DASHES.len()]);
    format!("stroke=\"{colour}\" stroke-dasharray=\"{dashes}\"")
}

/// The stretches of a curve between its points that are not finite.
fn stretches(curve: &Curve) -> impl Iterator<Item = &[(f64, f64)]> {
    curve.points.split(|point| !is_finite(point))
}

fn path(curve: &Curve, x: &Axis, y: &Axis) -> String {
    // Browsers drop paths with huge coordinates. Thirty heights away a line is as good as vertical.
    let units = |position: f64| (UNITS * position.clamp(-30.0, 30.0)).round() as i32;
    let mut path = String::new();
    for stretch in stretches(curve).filter(|stretch| stretch.len() > 1) {
        for (index, point) in stretch.iter().enumerate() {
            let command = if index == 0 { 'M' } else { 'L' };
            path += &format!("{command}{} {}", units(x.position(point.0)), units(1.0 - y.position(point.1)));
        }
    }
    path
}

/// LastOutput the points of a short curve, and any point that no line reaches.
fn dots(curve: &Curve, colour: &str, x: &Axis, y: &Axis) -> String {
    stretches(curve)
        .filter(|stretch| stretch.len() == 1 || curve.points.len() <= MOST_MARKERS)
        .flatten()
        .map(|point| (100.0 * x.position(point.0), 100.0 * (1.0 - y.position(point.1))))
        .filter(|(left, top)| (0.0..=100.0).contains(left) && (0.0..=100.0).contains(top))
        .map(|(left, top)| format!(r#"<circle cx="{left:.2}%" cy="{top:.2}%" r="2.5" fill="{colour}"/>"#))
        .collect()
}

fn legend(plot: &Plot) -> String {
    let said_by_axis = |label: &str| plot.y_label.replace('_', " ").starts_with(&label.replace('_', " "));
    if matches!(plot.curves.as_slice(), [only] if said_by_axis(&only.label)) {
        return String::new();
    }
    let entries = plot.curves.iter().enumerate().map(|(index, curve)| {
        format!("<li><svg><path {} d=\"M0 5h20\"/></svg>{}</li>", stroke(index), escape(&curve.label))
    });
    format!("<ul class=\"legend\">{}</ul>\n", entries.collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sampled(value: impl Fn(f64) -> f64) -> Plot {
        let points = (0..=1000).map(|row| f64::from(row) / 1000.0).map(|time| (time, value(time))).collect();
        let curves = vec![Curve { label: "cd".into(), points }];
        Plot { title: "Drag".into(), x_label: "time".into(), y_label: "cd".into(), curves }
    }

    #[test]
    fn a_start_up_spike_is_left_out_and_the_caption_says_so() {
        let plot = sampled(|time| if time == 0.0 { 400.0 } else { 3.2 + 0.1 * (60.0 * time).sin() });
        let range = settled_range(&plot).unwrap();
        assert!(range.low < 3.101 && (3.3..3.6).contains(&range.high), "{range:?}");
        assert!(history(&plot).contains("ranges from 3.1 to 400."));
        assert!(!whole(&plot).contains("start-up"));
    }

    #[test]
    fn decays_constants_and_late_events_are_shown_whole() {
        assert_eq!(settled_range(&sampled(|time| (-8.0 * time).exp())), None);
        assert_eq!(settled_range(&sampled(|_| 2.0)), None);
        assert_eq!(settled_range(&sampled(|time| if time == 0.0 { 1.0 } else { 0.0 })), None);
        assert_eq!(settled_range(&sampled(|time| if time > 0.99 { 1e9 } else { 1.0 })), None);
    }

    #[test]
    fn a_gap_breaks_the_line_and_a_lone_point_is_marked() {
        let values = [0.0, 1.0, f64::NAN, 0.5, f64::INFINITY, 1.0].into_iter().chain([1.0; MOST_MARKERS]);
        let points = values.enumerate().map(|(index, value)| (index as f64, value)).collect();
        let curve = Curve { label: String::new(), points };
        let x = Axis::new("x", Range { low: 0.0, high: 100.0 }, 6);
        let y = Axis::new("y", Range { low: 0.0, high: 1.0 }, 6);
        assert!(path(&curve, &x, &y).starts_with("M0 10000L100 0M500 0L600 0"));
        assert_eq!(dots(&curve, "red", &x, &y), r#"<circle cx="3.00%" cy="50.00%" r="2.5" fill="red"/>"#);
    }
}
