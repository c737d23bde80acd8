//! What follows from measured quantities: effective masses, and the scales of the flow.

use super::sample::{FLOW, Quantity, find};
use crate::settings::PionSource;

/// The value of t² E that defines t0, and of t d(t² E)/dt that defines w0² (arXiv:1006.4518, 1203.4469).
const SCALE_LEVEL: f64 = 0.3;

/// The factor by which a propagator must exceed its numerical error to give a mass.
const MARGIN: f64 = 100.0;

/// The point between `low` and `high` at which a rising function reaches zero.
fn root(mut low: f64, mut high: f64, function: impl Fn(f64) -> f64) -> f64 {
    for _ in 0..100 {
        let middle = low.midpoint(high);
        if function(middle) < 0.0 { low = middle } else { high = middle }
    }
    low
}

/// For t = 0 to T/2 − 1, the m for which cosh m(T/2 − t) falls from t to t + 1 as a folded correlator
/// does. It is NaN where the correlator does not fall.
fn effective_masses(folded: &[f64]) -> Vec<f64> {
    let half = folded.len() - 1;
    let mass = |t: usize| {
        let (fall, distance) = ((folded[t] / folded[t + 1]).ln(), (half - t) as f64);
        let tail = |mass: f64, distance: f64| (-2.0 * mass * distance).exp().ln_1p();
        let excess = |mass| mass + tail(mass, distance) - tail(mass, distance - 1.0) - fall;
        if fall > 0.0 && fall.is_finite() { root(0.0, fall + 1.0, excess) } else { f64::NAN }
    };
    (0..half).map(mass).collect()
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

/// What it takes to derive quantities from the measured ones.
#[derive(Default)]
pub struct Derivation {
    pub flow_step: f64,
    /// For each mass of the pion, its correlator's noise.
    pub noise: Vec<Noise>,
}

/// Where a correlator is no more than numerical noise.
#[derive(Clone, Copy)]
pub struct Noise {
    /// Below this value, which the residual of the solves leaves.
    floor: f64,
    /// Below this share of the slice next to it, which rounded links leave where paths should cancel.
    leak: f64,
}

impl Noise {
    /// That of solves for a quark mass, with this relative residual.
    pub fn new(mass: f64, residual: f64, source: PionSource) -> Self {
        // The even system's eigenvalues are 4m² or more. Its right-hand side is 2m b_even − D b_odd, with |b|² = 3.
        let right = if source == PionSource::Point { 2.0 * mass } else { 2.0 * mass.hypot(1.0) };
        let bound = residual.max(f64::EPSILON) * right * 3f64.sqrt() / (4.0 * mass * mass);
        // The lighter the quark, the fewer modes come near that bound.
        let margin = (MARGIN * mass.sqrt()).clamp(1.0, MARGIN);
        Self {
            floor: (margin * bound).powi(2),
            leak: (MARGIN * f64::from(f32::EPSILON) / mass).min(0.01).powi(2),
        }
    }
}

impl Derivation {
    /// A pion's correlator for t = 0 to T/2, folded about T/2. It is NaN where it is noise.
    pub fn resolved(&self, mass: usize, correlator: &[f64]) -> Vec<f64> {
        let (length, Noise { floor, leak }) = (correlator.len(), self.noise[mass]);
        let folded = |t: usize| correlator[t].midpoint(correlator[(length - t) % length]);
        let is_signal = |t: usize| folded(t) > floor.max(leak * folded(t.saturating_sub(1)));
        (0..=length / 2).map(|t| if is_signal(t) { folded(t) } else { f64::NAN }).collect()
    }

    /// Some measured quantities with those that follow from them.
    pub fn with_derived(&self, measured: &[Quantity]) -> Vec<Quantity> {
        let mut all = measured.to_vec();
        all.extend((0..self.noise.len()).map(|mass| {
            let folded = self.resolved(mass, find(measured, "pion", Some(mass)));
            Quantity::new("effective_mass", Some(mass), effective_masses(&folded))
        }));
        let energies = find(measured, FLOW[0], None).iter().zip(find(measured, FLOW[1], None)).enumerate();
        let curve: Vec<_> = energies
            .map(|(step, (temporal, spatial))| (step as f64 * self.flow_step).powi(2) * (temporal + spatial))
            .collect();
        if !curve.is_empty() {
            let [t0, w0] = scales(&curve, self.flow_step);
            all.extend([
                Quantity::new("t0", None, [t0]),
                Quantity::new("w0", None, [w0]),
                Quantity::new("t2E", None, curve),
            ]);
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_state_has_its_mass_at_every_time() {
        let correlator: Vec<_> = (0..=6).map(|t| 3.0 * (0.4 * (f64::from(t) - 6.0)).cosh()).collect();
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
}
