//! Exact results, computed without any Monte Carlo.

use super::reference::Model;
use std::f64::consts::PI;

/// The thermal means of a model of at most about 20 spins, under the names of the results.
pub fn enumerate(model: &Model, temperature: f64, field: f64) -> Vec<(&'static str, f64)> {
    let sites = model.sites();
    let (n, mut sums, mut pairs) = (sites as f64, [0.0; 9], vec![0.0; sites * sites]);
    for state in 0..1_usize << sites {
        let spins: Vec<_> = (0..sites).map(|site| 2 * (state >> site & 1) as i32 - 1).collect();
        let (e, m) = (model.energy(&spins, field) / n, f64::from(spins.iter().sum::<i32>()) / n);
        let cost =
            |site: usize| 2.0 * f64::from(spins[site]) * (f64::from(model.local_field(&spins, site)) + field);
        let accept = (0..sites).map(|site| (-cost(site) / temperature).exp().min(1.0)).sum::<f64>() / n;
        let weight = (-n * e / temperature).exp();
        let values = [1.0, e, e * e, m, m.abs(), m * m, m.powi(4), accept, model.wave(&spins)];
        sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value);
        for (pairs, &spin) in pairs.chunks_mut(sites).zip(&spins) {
            pairs.iter_mut().zip(&spins).for_each(|(pair, other)| *pair += weight * f64::from(spin * other));
        }
    }
    let [_, e, e2, m, abs_m, m2, m4, accept, wave] = sums.map(|sum| sum / sums[0]);
    vec![
        ("e", e),
        ("c", n * (e2 - e * e) / temperature.powi(2)),
        ("m", m),
        ("abs_m", abs_m),
        ("m2", m2),
        ("m4", m4),
        ("accept", accept),
        ("xi", (m2 / wave - 1.0).sqrt() / (2.0 * (PI / model.sides[0] as f64).sin())),
        ("q2", pairs.iter().map(|pair| (pair / sums[0] / n).powi(2)).sum()),
    ]
}

/// ln Z per spin of the periodic L × L ferromagnet at K = 1/T, by Kaufman's four products.
fn free_energy(side: usize, coupling: f64) -> f64 {
    let (l, twice) = (side as f64, 2.0 * coupling);
    let gamma = |k: usize| match k {
        0 => twice + coupling.tanh().ln(),
        _ => (twice.cosh() / twice.tanh() - (PI * k as f64 / l).cos()).acosh(),
    };
    let halves = |first: usize| (first..2 * side).step_by(2).map(move |k| l * gamma(k) / 2.0);
    // Each factor is divided by e^|x|, and the sum of the |x| is kept apart, so that nothing overflows.
    let [even, odd] = [0, 1].map(|first| halves(first).map(f64::abs).sum::<f64>());
    let product = |first, sign: f64| {
        halves(first).map(|x| (x - x.abs()).exp() + sign * (-x - x.abs()).exp()).product::<f64>()
    };
    let sum = product(1, 1.0) + product(1, -1.0) + (even - odd).exp() * (product(0, 1.0) + product(0, -1.0));
    (2.0 * twice.sinh()).ln() / 2.0 + (odd + (sum / 2.0).ln()) / (l * l)
}

/// The energy per spin and the specific heat of the periodic L × L ferromagnet, to about 10⁻⁵.
pub fn kaufman(side: usize, temperature: f64) -> [f64; 2] {
    let (coupling, step) = (1.0 / temperature, 2e-5);
    let [below, at, above] = [-step, 0.0, step].map(|change| free_energy(side, coupling + change));
    [(below - above) / (2.0 * step), (below - 2.0 * at + above) * (coupling / step).powi(2)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_two_oracles_agree() {
        for (side, temperature) in [(3, 1.5), (4, 2.3), (4, 4.0)] {
            let sums =
                enumerate(&Model { sides: vec![side; 2], bonds: vec![1; 2 * side * side] }, temperature, 0.0);
            let [e, c] = kaufman(side, temperature);
            assert!((e - sums[0].1).abs() < 1e-7 && (c - sums[1].1).abs() < 1e-5, "{e} {c} {sums:?}");
        }
    }
}
