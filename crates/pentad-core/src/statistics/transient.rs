//! Where the start of a series ends, and whether the rest is stationary.

use super::autocorrelation::Fluctuations;

/// The largest share of a series that can be a transient. Beyond it, too little is left to show that it has ended.
const LONGEST: f64 = 0.6;

/// The fewest terms whose scatter is taken for the noise. That of fewer is too often tiny by chance.
const FEWEST_KEPT: usize = 6;

/// The standard errors by which the start must differ from the rest, and by which a slope must differ from 0.
const START_ERRORS: f64 = 3.0;
const SLOPE_ERRORS: f64 = 3.5;

/// The number of leading terms to leave out, or none if the series does not settle. `tests` is the number of
/// series that share the answer, so that not one of many is cut by chance.
///
/// White's marginal standard error rule (Simulation 69, 323) takes the cut that minimises the naive error of the
/// rest. It also trims chance excursions, which would make the error too small, so it may take at most twice
/// the part that differs significantly. It stops where the transient sinks into the noise, so the cut is then doubled.
pub fn length(series: &[f64], tests: usize) -> Option<usize> {
    // A short series that only rises or only falls has no noise to hold its start against.
    if series.is_sorted_by(|a, b| a < b) || series.is_sorted_by(|a, b| a > b) {
        return None;
    }
    let (n, last) = (series.len(), series[series.len() - 1]);
    let (mut sum, mut squares, mut best) = (0.0, 0.0, (f64::INFINITY, 0));
    for (cut, value) in series.iter().enumerate().rev() {
        let (kept, value) = ((n - cut) as f64, value - last);
        (sum, squares) = (sum + value, squares + value * value);
        let variance_of_mean = (squares - sum * sum / kept) / (kept * kept);
        if cut <= (n * 3 / 4).min(n - FEWEST_KEPT) && variance_of_mean <= best.0 {
            best = (variance_of_mean, cut);
        }
    }
    let cut = best.1;
    let rest = Fluctuations::of(&series[(2 * cut).min((n + cut) / 2).max(n / 4).min(n - FEWEST_KEPT)..]);
    let limit = (START_ERRORS.powi(2) + 2.0 * (tests as f64).ln()).sqrt()
        * (1.0 + 3.0 * rest.inefficiency() / rest.terms);
    let differs = |from: usize| {
        let mut excess = 0.0;
        series[from..cut].iter().enumerate().any(|(index, value)| {
            let (terms, inefficiency) = (index as f64 + 1.0, rest.inefficiency());
            excess += value - rest.mean;
            let share = 1.0 / (terms + (inefficiency - 1.0).max(0.0)) + 1.0 / rest.terms;
            (excess / terms).abs() > limit * (rest.power.max(rest.variance) * share).sqrt()
        })
    };
    let significant = (0..cut).find(|&from| !differs(from)).unwrap_or(cut);
    let cut = cut.min(2 * significant);
    (cut as f64 <= LONGEST * n as f64).then(|| (2 * cut).min(cut + (n - cut) / 3))
}

/// Whether a straight line through the series has a slope that its correlated noise does not explain.
pub fn has_trend(series: &[f64]) -> bool {
    let middle = (series.len() - 1) as f64 / 2.0;
    let points =
        || series.iter().enumerate().map(|(index, value)| (index as f64 - middle, value - series[0]));
    let spread: f64 = points().map(|(time, _)| time * time).sum();
    let slope = points().map(|(time, value)| time * value).sum::<f64>() / spread;
    let noise = Fluctuations::of(&points().map(|(time, value)| value - slope * time).collect::<Vec<_>>());
    slope.abs() > SLOPE_ERRORS * (1.0 + 2.0 * noise.window) * (noise.power / spread).sqrt()
}

/// The first index from which all terms lie within `range` of each other.
pub fn flat_from(series: &[f64], range: f64) -> usize {
    let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
    let leaves = series.iter().rposition(|&value| {
        (low, high) = (low.min(value), high.max(value));
        high - low > range
    });
    leaves.map_or(0, |index| index + 1)
}
