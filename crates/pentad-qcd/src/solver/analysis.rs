//! What follows from measured quantities, and their means over configurations with jackknife errors.

use super::sample::{FLOW, Quantity, Sample, find};
use pentad_core::statistics::{Block, Estimate, jackknife};

/// The value of t² E that defines t0, and of t d(t² E)/dt that defines w0² (arXiv:1006.4518, 1203.4469).
const SCALE_LEVEL: f64 = 0.3;

/// The point between `low` and `high` at which a rising function reaches zero.
fn root(mut low: f64, mut high: f64, function: impl Fn(f64) -> f64) -> f64 {
    for _ in 0..100 {
        let middle = low.midpoint(high);
        if function(middle) < 0.0 { low = middle } else { high = middle }
    }
    low
}

/// For t = 0 to T/2 − 1, the m for which cosh m(T/2 − t) falls from t to t + 1 as the correlator does,
/// once that is folded about T/2. It is NaN where the correlator does not fall.
fn effective_masses(correlator: &[f64]) -> Vec<f64> {
    let length = correlator.len();
    let folded = |t: usize| correlator[t] + correlator[(length - t) % length];
    let mass = |t: usize| {
        let (fall, distance) = ((folded(t) / folded(t + 1)).ln(), (length / 2 - t) as f64);
        let tail = |mass: f64, distance: f64| (-2.0 * mass * distance).exp().ln_1p();
        let excess = |mass| mass + tail(mass, distance) - tail(mass, distance - 1.0) - fall;
        if fall > 0.0 && fall.is_finite() { root(0.0, fall + 1.0, excess) } else { f64::NAN }
    };
    (0..length / 2).map(mass).collect()
}

/// The value and the slope at `x`, counted in steps, of the cubic through the nearest four of some values.
fn interpolated(values: &[f64], interval: usize, x: f64) -> (f64, f64) {
    let first = interval.saturating_sub(1).min(values.len().saturating_sub(4));
    let points = first..values.len().min(first + 4);
    points.clone().fold((0.0, 0.0), |(value, slope), own| {
        let (mut basis, mut rise) = (1.0, 0.0);
        for other in points.clone().filter(|&other| other != own) {
            let gap = own as f64 - other as f64;
            (basis, rise) = (basis * (x - other as f64) / gap, (rise * (x - other as f64) + basis) / gap);
        }
        (value + values[own] * basis, slope + values[own] * rise)
    })
}

/// t0 and w0 from t² E at equal steps. Each is NaN if the flow ends before it.
fn scales(curve: &[f64], step: f64) -> [f64; 2] {
    let first_time = |level: &dyn Fn(f64, (f64, f64)) -> f64| {
        let excess = |interval: usize, x: f64| level(x, interpolated(curve, interval, x)) - SCALE_LEVEL;
        let interval = (0..curve.len() - 1).find(|&interval| excess(interval, (interval + 1) as f64) >= 0.0);
        interval.map_or(f64::NAN, |at| step * root(at as f64, (at + 1) as f64, |x| excess(at, x)))
    };
    [first_time(&|_, (value, _)| value), first_time(&|x, (_, slope)| x * slope).sqrt()]
}

/// Some measured quantities with those that follow from them, given the step of the flow.
pub fn with_derived(measured: &[Quantity], flow_step: f64) -> Vec<Quantity> {
    let mut all = measured.to_vec();
    let pions = measured.iter().filter(|quantity| quantity.name == "pion");
    all.extend(pions.map(|pion| Quantity::new("effective_mass", pion.mass, effective_masses(&pion.values))));
    let energies = find(measured, FLOW[0], None).iter().zip(find(measured, FLOW[1], None)).enumerate();
    let curve: Vec<_> = energies
        .map(|(step, (temporal, spatial))| (step as f64 * flow_step).powi(2) * (temporal + spatial))
        .collect();
    if !curve.is_empty() {
        let [t0, w0] = scales(&curve, flow_step);
        all.extend([
            Quantity::new("t0", None, [t0]),
            Quantity::new("w0", None, [w0]),
            Quantity::new("t2E", None, curve),
        ]);
    }
    all
}

/// Quantities like `pattern`, with other values.
fn reshaped<T: Copy>(pattern: &[Quantity], values: &[T]) -> Vec<Quantity<T>> {
    let mut values = values.iter().copied();
    let like = |Quantity { name, mass, values: own }: &Quantity| Quantity {
        name: name.clone(),
        mass: *mass,
        values: values.by_ref().take(own.len()).collect(),
    };
    pattern.iter().map(like).collect()
}

fn flattened(quantities: &[Quantity]) -> Vec<f64> {
    quantities.iter().flat_map(|quantity| quantity.values.iter().copied()).collect()
}

/// The means of some samples in order, and what follows from the means. The last bin takes any remainder.
pub fn means(samples: &[&Sample], bin: usize, flow_step: f64) -> Vec<Quantity<Estimate>> {
    let Some(pattern) = samples.first().map(|first| &first.quantities) else { return Vec::new() };
    let single: Vec<_> =
        samples.iter().map(|sample| Block { count: 1.0, sums: flattened(&sample.quantities) }).collect();
    let bins = (samples.len() / bin).max(1);
    let end = |index: usize| if index + 1 == bins { samples.len() } else { (index + 1) * bin };
    let blocks: Vec<_> = (0..bins).map(|index| Block::merged(&single[index * bin..end(index)])).collect();
    let estimates =
        jackknife(&blocks, |means| flattened(&with_derived(&reshaped(pattern, means), flow_step)));
    reshaped(&with_derived(pattern, flow_step), &estimates)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_state_has_its_mass_at_every_time() {
        let correlator: Vec<_> = (0..12).map(|t| 3.0 * (0.4 * (f64::from(t) - 6.0)).cosh()).collect();
        let masses = effective_masses(&correlator);
        assert!(masses.len() == 6 && masses.iter().all(|mass| (mass - 0.4).abs() < 1e-12), "{masses:?}");
        assert!(effective_masses(&[1.0, 2.0])[0].is_nan());
    }

    #[test]
    fn the_scales_of_a_cubic_are_exact() {
        let curve: Vec<_> = (0..20).map(|step| 0.1 * (0.1 * f64::from(step)).powi(3)).collect();
        let [t0, w0] = scales(&curve, 0.1);
        assert!((t0 - 3f64.cbrt()).abs() < 1e-12 && (w0 - 1.0).abs() < 1e-12, "{t0} {w0}");
        assert!(scales(&curve[..8], 0.1).iter().chain(&scales(&[0.0], 0.1)).all(|scale| scale.is_nan()));
    }

    #[test]
    fn bins_hide_the_scatter_inside_them() {
        let sample =
            |value| Sample { quantities: vec![Quantity::new("x", None, [value])], ..Sample::default() };
        let samples = [1.0, 1.0, 3.0, 3.0].map(sample);
        let error = |bin| means(&samples.each_ref(), bin, 0.0)[0].values[0].error;
        assert!(
            (error(1) - (1.0_f64 / 3.0).sqrt()).abs() < 1e-15
                && (error(2) - 1.0).abs() < 1e-15
                && error(3).is_nan()
        );
    }
}
