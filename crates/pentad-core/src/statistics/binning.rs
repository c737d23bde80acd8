//! The mean of a correlated series and its standard error, by logarithmic binning.

use super::is_moderate;
use serde::{Deserialize, Serialize};

/// The fewest bins whose scatter is used at all, and the fewest that make an error reliable.
const FEWEST_BINS: u64 = 4;
const ENOUGH_BINS: u64 = 16;

/// The mean of a series, with an error that allows for correlation between its samples.
///
/// Level l averages the series in bins of 2ˡ samples. Bins much longer than the correlation time are
/// independent, so their scatter gives the error. After a sample that is not finite there are no results.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Binning {
    count: u64,
    /// The first sample. It is taken off all of them, so that a large mean costs no digits.
    origin: f64,
    spoilt: bool,
    levels: [Level; 32],
}

/// Welford's running mean and sum of squared deviations for the bins of one length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Level {
    mean: f64,
    squares: f64,
    /// The latest bin, which waits for its partner when the number of bins is odd.
    latest: f64,
}

impl Binning {
    /// An empty series.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the next sample.
    pub fn push(&mut self, sample: f64) {
        self.count += 1;
        self.spoilt |= !is_moderate(sample);
        if self.spoilt {
            return;
        }
        if self.count == 1 {
            self.origin = sample;
        }
        let mut bin = sample - self.origin;
        for (l, level) in self.levels.iter_mut().enumerate() {
            let (bins, deviation) = (self.count >> l, bin - level.mean);
            level.mean += deviation / bins as f64;
            level.squares += deviation * (bin - level.mean);
            let previous = std::mem::replace(&mut level.latest, bin);
            if bins % 2 == 1 {
                break;
            }
            bin = bin.midpoint(previous);
        }
    }

    /// The number of samples.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The mean of all samples.
    pub fn mean(&self) -> Option<f64> {
        (self.count > 0 && !self.spoilt).then(|| self.origin + self.levels[0].mean)
    }

    /// The standard error of the mean, from two samples on. It may be too small unless it
    /// [is reliable](Self::is_reliable).
    pub fn error(&self) -> Option<f64> {
        (self.count > 1 && !self.spoilt).then(|| {
            let largest =
                || self.levels_with(FEWEST_BINS).map(|l| self.variance(l)).fold(self.variance(0), f64::max);
            self.plateau().map_or_else(largest, |l| self.variance(l)).sqrt()
        })
    }

    /// The integrated autocorrelation time τ = ½ + Σₜ ρ(t) in samples, so that error² = 2τσ²/N.
    /// Independent samples have τ = ½, and a constant series has none.
    pub fn autocorrelation_time(&self) -> Option<f64> {
        let error = self.error()?;
        (self.variance(0) > 0.0).then(|| 0.5 * error * error / self.variance(0))
    }

    /// Whether the series is so much longer than its correlations that the error is good to about 20%.
    pub fn is_reliable(&self) -> bool {
        !self.spoilt && self.plateau().is_some_and(|l| self.count >> l >= ENOUGH_BINS)
    }

    fn levels_with(&self, bins: u64) -> impl Iterator<Item = usize> {
        (0..self.levels.len()).take_while(move |&l| self.count >> l >= bins)
    }

    /// The variance of the mean of all samples, if the bins of level `l` are independent.
    fn variance(&self, l: usize) -> f64 {
        self.levels[l].squares / ((self.count >> l) - 1) as f64 * (1u64 << l) as f64 / self.count as f64
    }

    /// The first level whose bins can be taken as independent.
    ///
    /// Bins of length B leave a bias of about τ/B in the variance and a noise of √(2B/N). The bias is the
    /// smaller once B³ > 2N(2τ)². A weak slow mode escapes that test, so no longer bins may give a
    /// significantly larger variance either.
    fn plateau(&self) -> Option<usize> {
        self.levels_with(FEWEST_BINS).find(|&l| {
            let two_tau = if self.variance(0) > 0.0 { self.variance(l) / self.variance(0) } else { 1.0 };
            let long_enough = ((1u64 << l) as f64).powi(3) > 2.0 * self.count as f64 * two_tau * two_tau;
            long_enough
                && self.levels_with(FEWEST_BINS).skip(l + 1).all(|higher| {
                    let noise = (2.0 / ((self.count >> higher) - 1) as f64).sqrt();
                    self.variance(higher) <= self.variance(l) * (1.0 + 3.0 * noise)
                })
        })
    }
}
