//! The variance of the mean of a stationary series whose terms are correlated.

/// The mean and the fluctuations of a series, by Geyer's initial monotone sequence (Statist. Sci. 7, 473).
#[derive(Clone, Copy, Debug)]
pub struct Fluctuations {
    pub terms: f64,
    pub mean: f64,
    /// The variance of one term.
    pub variance: f64,
    /// The autocovariance summed over all lags, which is the variance of the mean times the number of terms.
    pub power: f64,
    /// The share of the series that the summed lags span, up to a half. `power` is less certain by its root.
    pub window: f64,
}

impl Fluctuations {
    /// Analyses two or more terms.
    pub fn of(series: &[f64]) -> Self {
        let terms = series.len() as f64;
        let mean = series.iter().sum::<f64>() / terms;
        let covariance = |lag: usize| {
            series.iter().zip(&series[lag..]).map(|(a, b)| (a - mean) * (b - mean)).sum::<f64>() / terms
        };
        // For a reversible chain the sums of lags 2k and 2k + 1 are positive and fall. Once they do not, it is noise.
        let (variance, mut lags, mut sum, mut previous) = (covariance(0), 0, 0.0, f64::INFINITY);
        while lags + 1 < series.len() {
            previous = (covariance(lags) + covariance(lags + 1)).min(previous);
            if previous <= 0.0 && lags > 0 {
                break;
            }
            (lags, sum) = (lags + 2, sum + previous);
        }
        let window = ((2 * lags - 1) as f64 / terms).min(0.5);
        // Each covariance is short by the variance of the mean, since the series' own mean was taken off.
        let power = (2.0 * sum - variance).max(0.5 * variance) / (1.0 - window);
        Self { terms, mean, variance: variance + power / terms, power, window }
    }

    /// The standard error of the mean.
    pub fn error(&self) -> f64 {
        (self.power / self.terms).sqrt()
    }

    /// The number of terms that are worth one independent one: twice the integrated autocorrelation time.
    pub fn inefficiency(&self) -> f64 {
        if self.variance > 0.0 { self.power / self.variance } else { 1.0 }
    }
}
