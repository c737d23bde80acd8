//! A drift beneath a regular oscillation. The autocovariance takes the oscillation for noise, which would hide it.

use super::transient::flat_from;
use std::f64::consts::TAU;

/// The fewest terms in which an oscillation is sought, and the fewest cycles that it must have there.
const FEWEST_TERMS: usize = 16;
const FEWEST_CYCLES: usize = 3;

/// The frequencies that are tried between two that the series can tell apart.
const OVERSAMPLING: usize = 8;

/// The most stretches of whole cycles whose means are compared.
const STRETCHES: usize = 8;

/// The period in terms, if one wave makes up most of the changes from term to term. A drift adds little to those.
fn period(series: &[f64]) -> Option<f64> {
    let count = series.len() - 1;
    let slope = (series[count] - series[0]) / count as f64;
    let changes = Vec::from_iter(series.windows(2).map(|pair| pair[1] - pair[0] - slope));
    // Goertzel's recurrence gives one term of the periodogram.
    let power = |period: f64| {
        let factor = 2.0 * (TAU / period).cos();
        let (a, b) = changes.iter().fold((0.0, 0.0), |(a, b), change| (change + factor * a - b, a));
        a * a + b * b - factor * a * b
    };
    let periods = (FEWEST_CYCLES * OVERSAMPLING..=OVERSAMPLING * (count - 2) / 2)
        .map(|waves| (OVERSAMPLING * series.len()) as f64 / waves as f64);
    let (period, power) = periods.map(|period| (period, power(period))).max_by(|a, b| a.1.total_cmp(&b.1))?;
    let squares: f64 = changes.iter().map(|change| change * change).sum();
    (2.0 * power / count as f64 > 0.6 * squares).then_some(period)
}

/// The mean between two places, which may lie inside terms.
fn mean_between(series: &[f64], from: f64, to: f64) -> f64 {
    let share = |index: usize| (to.min(index as f64 + 1.0) - from.max(index as f64)).max(0.0);
    series.iter().enumerate().map(|(index, value)| share(index) * value).sum::<f64>() / (to - from)
}

/// The number of leading terms to leave out for the means over whole cycles to lie within `range` of each other,
/// or none if those still rise or fall. A series without a regular oscillation loses nothing.
pub fn transient(series: &[f64], range: f64) -> Option<usize> {
    let may_drift = series.len() >= FEWEST_TERMS && flat_from(series, range) > 0;
    let Some(period) = may_drift.then(|| period(series)).flatten() else { return Some(0) };
    let cycles = (series.len() as f64 / period) as usize;
    let each = cycles.div_ceil(STRETCHES);
    let (count, length) = (cycles / each, each as f64 * period);
    let start = |stretch: usize| series.len() as f64 - (count - stretch) as f64 * length;
    let means =
        Vec::from_iter((0..count).map(|stretch| mean_between(series, start(stretch), start(stretch + 1))));
    let flat = flat_from(&means, range);
    let approach = &means[..=flat];
    if flat == 0 || !(approach.is_sorted_by(|a, b| a < b) || approach.is_sorted_by(|a, b| a > b)) {
        return Some(0);
    }
    (count - flat >= count.div_ceil(3).max(2)).then(|| start(flat) as usize)
}
