//! The observables of one lattice at one temperature, as functions of the means of its moments.

use super::{Ensemble, MOMENTS, Model, Moments, Order, Systems, moment};
use pentad_core::statistics::{Block, Estimate, jackknife};

/// The names of the observables.
pub fn names(order: Order) -> Vec<&'static str> {
    let extra: &[_] = match order {
        Order::Uniform => &[],
        Order::Staggered => &["abs_ms", "ms2", "ms4"],
        Order::Overlap => &["abs_q", "q2", "q4"],
    };
    [&["e", "c", "m", "abs_m", "m2", "m4", "chi", "binder", "accept", "xi"], extra].concat()
}

/// Places among the observables.
pub const E: usize = 0;
pub const C: usize = 1;
pub const M: usize = 2;
pub const ABS_M: usize = 3;
pub const CHI: usize = 6;
pub const BINDER: usize = 7;
pub const XI: usize = 9;

/// One lattice at one temperature.
pub struct Observables<'a> {
    pub ensemble: &'a Ensemble,
    pub model: &'a Model,
    pub systems: &'a Systems,
    pub temperature_index: usize,
    /// The temperature, or NaN if there is no equilibrium to respond.
    pub temperature: f64,
}

impl Observables<'_> {
    /// The place of |q|.
    pub fn order(&self) -> usize {
        if self.model.order == Order::Uniform { ABS_M } else { XI + 1 }
    }

    /// Whether an observable is made of the order parameter.
    pub fn is_of_order(&self, index: usize) -> bool {
        index == BINDER
            || index >= XI
            || self.model.order == Order::Uniform && (ABS_M..BINDER).contains(&index)
    }

    /// Whether ⟨m⟩ is 0, as a state and its reverse are equally likely.
    fn is_symmetric(&self) -> bool {
        !self.ensemble.controls.has_field() && !self.temperature.is_nan()
    }

    /// The sums of each `size` consecutive replicas, from those of each slot over so many measurements.
    pub fn units(&self, sums: impl Fn(usize) -> Moments, measurements: u64, size: usize) -> Vec<Block> {
        let unit = |first: usize| {
            let mut totals = vec![0.0; MOMENTS];
            for replica in first..first + size {
                let own = sums(self.systems.slot(replica, self.temperature_index));
                totals.iter_mut().zip(own).for_each(|(total, sum)| *total += sum);
            }
            Block { count: measurements as f64 * size as f64, sums: totals }
        };
        (0..self.systems.total_replicas()).step_by(size).map(unit).collect()
    }

    /// The thermal variances of e, of m and of |q|, from one sample's means.
    pub fn variances(&self, means: &[f64]) -> [f64; 3] {
        let m = match (self.is_symmetric(), self.model.is_ferromagnet) {
            // A finite ferromagnet in zero field turns over as a whole, which is no response to a field.
            (true, true) => means[moment::ABS_M],
            (true, false) => 0.0,
            (false, _) => means[moment::M],
        };
        let around = |square: usize, mean: f64| (means[square] - mean * mean).max(0.0);
        [
            around(moment::E + 1, means[moment::E]),
            around(moment::ABS_M + 1, m),
            around(moment::ABS_Q + 1, means[moment::ABS_Q]),
        ]
    }

    /// The observables, from the means and the thermal variances. The correlation length is squared, since
    /// noise can make that negative.
    fn with_variances(&self, means: &[f64], variances: &[f64]) -> Vec<f64> {
        let response = self.model.sites() as f64 / self.temperature;
        let (m, q) = (&means[moment::ABS_M..], &means[moment::ABS_Q..]);
        let half_wave_number = std::f64::consts::PI / self.model.sides[0] as f64;
        let mut values = vec![
            means[moment::E],
            response / self.temperature * variances[0],
            if self.is_symmetric() { 0.0 } else { means[moment::M] },
            m[0],
            m[1],
            m[2],
            response * variances[1],
            1.0 - q[2] / (3.0 * q[1] * q[1]),
            means[moment::ACCEPT] / f64::from(self.model.updates),
            (q[1] / means[moment::WAVE] - 1.0) / (2.0 * half_wave_number.sin()).powi(2),
        ];
        if self.model.order != Order::Uniform {
            values.extend(&q[..3]);
        }
        values
    }

    /// The observables of one sample.
    pub fn of(&self, means: &[f64]) -> Vec<f64> {
        self.with_variances(means, &self.variances(means))
    }

    /// Each sample's sums, with its thermal variances after the moments.
    pub fn samples(&self, sums: impl Fn(usize) -> Moments, measurements: u64) -> Vec<Block> {
        let mut samples = self.units(sums, measurements, self.systems.replicas);
        for sample in &mut samples {
            let variances = self.variances(&sample.means());
            sample.sums.extend(variances.map(|variance| variance * sample.count));
        }
        samples
    }

    /// The observables with errors from the scatter of the samples, or else of the replicas.
    pub fn over_units(&self, sums: impl Fn(usize) -> Moments, measurements: u64) -> Vec<Estimate> {
        if self.systems.samples > 1 {
            let samples = self.samples(sums, measurements);
            return jackknife(&samples, |means| self.with_variances(means, &means[MOMENTS..]));
        }
        // The replicas of an overlap group are independent in everything but the overlap.
        let [own, shared] = [1, self.systems.overlap_group_size]
            .map(|size| jackknife(&self.units(&sums, measurements, size), |means| self.of(means)));
        (0..own.len()).map(|index| if self.is_of_order(index) { shared[index] } else { own[index] }).collect()
    }

    /// How far each observable would move if one of `count` measurements had one more spin flipped against its
    /// neighbours. A run in the cold may see no such flip, and is then as uncertain as this.
    pub fn resolution(&self, means: &[f64], count: f64) -> Vec<f64> {
        let flip = 2.0 / self.model.sites() as f64;
        let cost = flip * (self.model.neighbours + self.ensemble.controls.field(1).abs());
        let mut moved = means[..MOMENTS].to_vec();
        let mut shift = |first: usize, change: f64, powers: &[i32]| {
            for (moved, &power) in moved[first..].iter_mut().zip(powers) {
                *moved += ((means[first] + change).powi(power) - means[first].powi(power)) / count;
            }
        };
        shift(moment::E, cost, &[1, 2]);
        shift(moment::M, -flip.copysign(means[moment::M]), &[1]);
        shift(moment::ABS_M, -flip, &[1, 2, 4]);
        shift(moment::ACCEPT, flip, &[1]);
        shift(moment::ABS_Q, -flip, &[1, 2, 4]);
        shift(moment::WAVE, flip * flip, &[1]);
        self.of(means).into_iter().zip(self.of(&moved)).map(|(value, moved)| (moved - value).abs()).collect()
    }
}

/// The correlation length from its square. Its error stays finite where the square is lost in its noise.
pub fn root(square: Estimate) -> Estimate {
    if !square.value.is_finite() {
        return Estimate { value: f64::NAN, error: f64::NAN };
    }
    let positive = square.value.max(0.0);
    Estimate { value: positive.sqrt(), error: (positive + square.error).sqrt() - positive.sqrt() }
}
