//! The period of a signal that swings irregularly, such as the lift of a body with a turbulent wake.

use std::f64::consts::{PI, TAU};

/// The fewest cycles that give a period, and the fewest samples in one.
const FEWEST_CYCLES: usize = 8;
const SHORTEST_PERIOD: usize = 5;

/// The frequencies that are tried for each that the samples can tell apart.
const OVERSAMPLING: usize = 4;

/// A peak must hold half of the power within this share of its frequency, or within the window's own width.
const BAND: f64 = 0.15;

/// The parts in which the signal's strength is compared. By chance, they would fall or rise in order once in 360 times.
const PARTS: usize = 6;

/// The power at a frequency in cycles a sample, by Goertzel's recurrence.
fn power(samples: &[f64], frequency: f64) -> f64 {
    let factor = 2.0 * (TAU * frequency).cos();
    let (last, before) =
        samples.iter().fold((0.0, 0.0), |(last, before), x| (x + factor * last - before, last));
    last * last + before * before - factor * last * before
}

/// The period, in samples, of the peak that holds most of a signal's power. There is none if the signal grows, dies out, or swings by
/// no more than `floor`.
pub fn dominant_period(signal: &[f64], floor: f64) -> Option<f64> {
    let len = signal.len();
    if len < FEWEST_CYCLES * SHORTEST_PERIOD {
        return None;
    }
    let mean = signal.iter().sum::<f64>() / len as f64;
    let heights = Vec::from_iter(signal.rchunks_exact(len / PARTS).take(PARTS).map(|part| {
        let (low, high) =
            part.iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &x| (low.min(x), high.max(x)));
        high - low
    }));
    let highest = heights.iter().copied().fold(0.0, f64::max);
    let has_trend = heights.is_sorted() || heights.iter().rev().is_sorted();
    if has_trend || heights.iter().any(|&height| height <= floor.max(0.25 * highest)) {
        return None;
    }

    let hann = |n: usize| (PI * (n as f64 + 0.5) / len as f64).sin().powi(2);
    let windowed = Vec::from_iter(signal.iter().enumerate().map(|(n, x)| (x - mean) * hann(n)));
    let lines = OVERSAMPLING * len;
    let powers = Vec::from_iter((0..=lines / 2).map(|line| power(&windowed, line as f64 / lines as f64)));
    let peak = (0..powers.len()).max_by(|&a, &b| powers[a].total_cmp(&powers[b]))?;
    if !(FEWEST_CYCLES * OVERSAMPLING..=lines / SHORTEST_PERIOD).contains(&peak) {
        return None;
    }
    let reach = ((BAND * peak as f64) as usize).max(2 * OVERSAMPLING);
    let band = peak - reach..=peak + reach;
    let held = powers[band.clone()].iter().sum::<f64>();
    let centre = band.map(|line| line as f64 * powers[line]).sum::<f64>() / held;
    (2.0 * held > powers.iter().sum()).then(|| lines as f64 / centre)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Numbers from −1 to 1 without a pattern.
    fn noise(n: f64) -> f64 {
        ((n * n * 0.731).sin() * 1e4).rem_euclid(2.0) - 1.0
    }

    fn period_of(signal: impl Fn(f64) -> f64) -> Option<f64> {
        dominant_period(&Vec::from_iter((0..900).map(|n| signal(f64::from(n)))), 1e-3)
    }

    #[test]
    fn it_finds_the_period_amid_noise_and_modulation() {
        let height = |n: f64| 1.0 + 0.4 * (n / 61.0).sin();
        let found =
            period_of(|n| 3.0 + height(n) * (TAU * n / 37.3 + 0.3 * (n / 23.0).cos()).sin() + 0.5 * noise(n));
        assert!((found.unwrap() / 37.3 - 1.0).abs() < 0.015, "{found:?}");
    }

    #[test]
    fn other_signals_have_none() {
        let wave = |n: f64| (TAU * n / 37.3).sin();
        assert_eq!(period_of(noise), None);
        assert_eq!(period_of(|n| wave(n) * (-n / 5000.0).exp()), None);
        assert_eq!(period_of(|n| wave(n) * (n / 5000.0).exp()), None);
        assert_eq!(period_of(|n| wave(n) * (-((n - 450.0) / 150.0).powi(2)).exp()), None);
        assert_eq!(period_of(|n| wave(n / 4.0) + 0.1 * noise(n)), None);
        assert_eq!(period_of(|n| 1e-4 * (wave(n) + noise(n))), None);
    }
}
