//! The critical temperature, from where the Binder ratios of two lattices cross.

use super::analysis::Analysis;
use pentad_core::statistics::Estimate;

/// Where the ratios of two lattices are equal.
#[derive(Clone, Debug, PartialEq)]
pub struct Crossing {
    /// The smaller and the larger lattice.
    pub lattices: [String; 2],
    pub temperature: Estimate,
    /// The ratio there.
    pub binder: f64,
}

/// The weight of each node in the polynomial through all of them, at `x`.
fn weights(nodes: &[f64], x: f64) -> impl Iterator<Item = f64> {
    nodes.iter().map(move |&node| {
        nodes.iter().filter(|&&other| other != node).map(|other| (x - other) / (node - other)).product()
    })
}

fn interpolate(nodes: &[f64], values: &[f64], x: f64) -> f64 {
    weights(nodes, x).zip(values).map(|(weight, value)| weight * value).sum()
}

/// The zero of the polynomial through some nodes, between two at which it falls below zero.
fn zero(nodes: &[f64], values: &[f64], [mut low, mut high]: [f64; 2]) -> f64 {
    for _ in 0..60 {
        let middle = low.midpoint(high);
        *(if interpolate(nodes, values, middle) > 0.0 { &mut low } else { &mut high }) = middle;
    }
    low
}

/// ln(limit − U), which is nearly straight across a transition, where the ratio U itself bends sharply.
fn straightened(ratio: Estimate, limit: f64) -> f64 {
    (limit - ratio.value).max(1e-12).ln()
}

/// The temperature, and the ratio, at which the larger lattice's falls below the smaller's.
///
/// `points` holds the temperatures in rising order, each with both ratios. If `correlated`, as with
/// tempering or common samples, the errors at different temperatures are added as if they were one. The error
/// of the interpolation is how far a cubic through the plain ratios, or a line through two points, would move it.
fn cross(points: &[(f64, [Estimate; 2])], limit: f64, correlated: bool) -> Option<(Estimate, f64)> {
    let gaps: Vec<_> = points.iter().map(|(_, [small, large])| large.value - small.value).collect();
    let errors: Vec<_> = points.iter().map(|(_, [small, large])| small.error.hypot(large.error)).collect();
    // Far from the transition noise makes the ratios cross too. The true crossing parts the signs best.
    let lead = |index: usize| gaps[..=index].iter().sum::<f64>();
    let falls =
        (0..points.len().checked_sub(1)?).filter(|&index| gaps[index] > 0.0 && gaps[index + 1] <= 0.0);
    let before = falls.max_by(|&a, &b| lead(a).total_cmp(&lead(b)))?;
    let clear = |sign: f64, part: std::ops::Range<usize>| {
        part.into_iter().any(|index| sign * gaps[index] > 2.0 * errors[index])
    };
    if !clear(1.0, 0..before + 1) || !clear(-1.0, before + 1..points.len()) {
        return None;
    }

    let near = before.saturating_sub(1)..points.len().min(before + 3);
    let nodes: Vec<_> = points[near.clone()].iter().map(|point| point.0).collect();
    let [low, high] = [points[before].0, points[before + 1].0];
    // Between two noisy points the slope would be chance, so it is taken no steeper than across all four.
    let chord = (gaps[near.end - 1] - gaps[near.start]) / (nodes[nodes.len() - 1] - nodes[0]);
    let slope = ((gaps[before + 1] - gaps[before]) / (high - low)).abs().min(chord.abs());
    let straight: Vec<_> = points
        .iter()
        .map(|&(_, [small, large])| straightened(small, limit) - straightened(large, limit))
        .collect();
    let value = zero(&nodes, &straight[near.clone()], [low, high]);
    let plain = zero(&nodes, &gaps[near.clone()], [low, high]);
    let linear = zero(&[low, high], &straight[before..before + 2], [low, high]);
    let interpolation = (plain - value).abs().max((linear - value).abs());
    let shares =
        weights(&nodes, value).zip(&errors[near.clone()]).map(|(weight, error)| (weight * error).abs());
    let error = if correlated { shares.sum() } else { shares.fold(0.0, f64::hypot) };
    let ratios: Vec<_> = points[near].iter().map(|&(_, [small, _])| straightened(small, limit)).collect();
    let binder = limit - interpolate(&nodes, &ratios, value).exp();
    Some((Estimate { value, error: (error / slope).hypot(interpolation) }, binder))
}

/// T_c: the crossing of the largest pair, whose error takes in how far it is from that of the pair before.
pub fn critical(crossings: &[Crossing]) -> Option<Estimate> {
    let Estimate { value, error } = crossings.last()?.temperature;
    let drift = crossings.iter().nth_back(1).map_or(0.0, |smaller| smaller.temperature.value - value);
    Some(Estimate { value, error: error.hypot(drift) })
}

/// The crossings of each lattice with the next larger one, from the ratio's place and its limit in the ordered phase.
pub fn find(lattices: &[Analysis], (binder, limit): (usize, f64), correlated: bool) -> Vec<Crossing> {
    let mut lattices: Vec<_> = lattices.iter().collect();
    lattices.sort_by_key(|lattice| lattice.sites);
    let of_pair = |pair: &[&Analysis]| {
        let both = pair[0].points.iter().zip(&pair[1].points);
        let mut points: Vec<_> =
            both.map(|(a, b)| (a.temperature, [a.estimates[binder], b.estimates[binder]])).collect();
        points.retain(|(temperature, ratios)| {
            *temperature > 0.0 && ratios.iter().all(|ratio| ratio.error.is_finite())
        });
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        points.dedup_by_key(|point| point.0);
        let (temperature, binder) = cross(&points, limit, correlated)?;
        Some(Crossing { lattices: [pair[0].label.clone(), pair[1].label.clone()], temperature, binder })
    };
    lattices.windows(2).filter_map(of_pair).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sampled(gap: impl Fn(f64) -> f64) -> Vec<(f64, [Estimate; 2])> {
        let estimate = |value| Estimate { value, error: 1e-3 };
        (0..9)
            .map(|index| 1.0 + 0.25 * f64::from(index))
            .map(|t| (t, [estimate(0.5), estimate(0.5 + gap(t))]))
            .collect()
    }

    #[test]
    fn a_curved_crossing_is_found_among_noise() {
        let logarithm = |t: f64| if t < 1.3 { 1e-3 * (t - 1.1) } else { 0.2 * (t - 2.1) * t };
        let (temperature, binder) =
            cross(&sampled(|t| -logarithm(t).exp_m1() / 6.0), 2.0 / 3.0, false).unwrap();
        assert!((temperature.value - 2.1).abs() < 1e-9 && (binder - 0.5).abs() < 1e-9, "{temperature:?}");
        assert!((0.012..0.021).contains(&temperature.error), "{temperature:?}");
    }

    #[test]
    fn the_error_covers_a_bend_between_the_temperatures() {
        for critical in [1.8, 1.87, 1.95, 2.0, 2.2] {
            let ratio = |t: f64, size: f64| Estimate {
                value: 2.0 / 3.0 / (1.0 + 0.09 * (size * (t - critical)).exp()),
                error: 1e-9,
            };
            let points: Vec<_> =
                sampled(|_| 0.0).iter().map(|&(t, _)| (t, [ratio(t, 10.0), ratio(t, 20.0)])).collect();
            let (found, _) = cross(&points, 2.0 / 3.0, false).unwrap();
            assert!((found.value - critical).abs() <= found.error + 1e-9 && found.error < 0.25, "{found:?}");
        }
    }

    #[test]
    fn noise_alone_is_no_crossing() {
        assert_eq!(cross(&sampled(|t| 1e-3 * (9.0 * t).sin()), 2.0 / 3.0, false), None);
        assert_eq!(cross(&sampled(|t| 1e-3 - 0.1 * (t - 1.0)), 2.0 / 3.0, false), None);
    }
}
