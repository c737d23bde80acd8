//! The results of one lattice at one temperature.

use super::Quantities;
use super::controls::Regime;
use super::reasons::{Reason, Remark};
use pentad_core::statistics::Estimate;

/// The independent replicas or samples whose scatter makes a good error.
pub const ENOUGH_UNITS: usize = 16;

/// A row of the results.
#[derive(Clone, Debug)]
pub struct Point {
    pub temperature: f64,
    pub regime: Regime,
    pub estimates: Vec<Estimate>,
    pub reasons: Vec<Option<Reason>>,
    pub remark: Option<Remark>,
    /// The observables of each sample.
    pub samples: Vec<Vec<f64>>,
    /// The measurements that were left out, in equilibrium.
    pub transient: Option<u64>,
    /// The integrated autocorrelation times of e and |q|, in sweeps.
    pub times: [f64; 2],
    /// The share of the swaps with the next temperature that were accepted.
    pub swap_rate: f64,
    /// In an anneal, the lowest H of each sample.
    pub lowest: Vec<f64>,
}

impl Point {
    /// Takes the observables with the correlation length still squared.
    pub fn new(
        quantities: &Quantities,
        temperature: f64,
        mut estimates: Vec<Estimate>,
        mut samples: Vec<Vec<f64>>,
        reasons: Vec<Option<Reason>>,
    ) -> Self {
        if let Some(xi) = quantities.length.map(|length| length.observable) {
            estimates[xi] = root(estimates[xi]);
            samples.iter_mut().for_each(|own| own[xi] = root(Estimate { value: own[xi], error: 0.0 }).value);
        }
        Self {
            temperature,
            regime: Regime::Equilibrium,
            estimates,
            reasons,
            remark: None,
            samples,
            transient: None,
            times: [f64::NAN; 2],
            swap_rate: f64::NAN,
            lowest: Vec::new(),
        }
    }
}

/// The correlation length from its square. Its error stays finite where the square is lost in its noise.
fn root(square: Estimate) -> Estimate {
    if !square.value.is_finite() {
        return Estimate { value: f64::NAN, error: f64::NAN };
    }
    let positive = square.value.max(0.0);
    Estimate { value: positive.sqrt(), error: (positive + square.error).sqrt() - positive.sqrt() }
}
