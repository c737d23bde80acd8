//! The observables of one lattice at one temperature, from the sums of its replicas.

use super::{Basis, Ensemble, Model, ModelAnalysis};
use pentad_core::statistics::{Block, Estimate, jackknife};

/// Gives a replica's sum of a moment.
pub trait Sum: Fn(usize, usize) -> f64 + Copy {}

impl<F: Fn(usize, usize) -> f64 + Copy> Sum for F {}

/// One lattice at one temperature.
pub struct Observables<'a> {
    pub ensemble: &'a Ensemble,
    pub model: &'a Model,
    pub analysis: &'a dyn ModelAnalysis,
    pub temperature_index: usize,
    /// The temperature, or NaN if there is no equilibrium to respond.
    pub temperature: f64,
}

impl Observables<'_> {
    /// The sums at this temperature, among those of all slots.
    pub fn by_replica(&self, sums: &[f64]) -> impl Sum {
        let Ensemble { systems, quantities, .. } = self.ensemble;
        move |replica, moment| {
            sums[systems.slot(replica, self.temperature_index) * quantities.moments + moment]
        }
    }

    /// The sums of each `size` consecutive replicas, over so many measurements.
    pub fn units(&self, sum: impl Sum, measurements: u64, size: usize) -> Vec<Block> {
        let unit = |first: usize| {
            let total =
                |moment| (first..first + size).fold(0.0, |total, replica| total + sum(replica, moment));
            let sums = (0..self.ensemble.quantities.moments).map(total).collect();
            Block { count: measurements as f64 * size as f64, sums }
        };
        (0..self.ensemble.systems.total_replicas()).step_by(size).map(unit).collect()
    }

    /// The thermal variances of e, of |q| and of any others, from one sample's means.
    pub fn variances(&self, means: &[f64]) -> Vec<f64> {
        self.analysis.variances(means, self.temperature)
    }

    /// The observables of one sample.
    pub fn of(&self, means: &[f64]) -> Vec<f64> {
        self.analysis.observables(means, &self.variances(means), self.temperature)
    }

    /// Each sample's sums, with its thermal variances after the moments.
    pub fn samples(&self, sum: impl Sum, measurements: u64) -> Vec<Block> {
        let mut samples = self.units(sum, measurements, self.ensemble.systems.replicas);
        for sample in &mut samples {
            let variances = self.variances(&sample.means());
            sample.sums.extend(variances.iter().map(|variance| variance * sample.count));
        }
        samples
    }

    /// The observables with errors from the scatter of the samples, or else of the replicas.
    pub fn over_units(&self, sum: impl Sum, measurements: u64) -> Vec<Estimate> {
        let Ensemble { systems, quantities, .. } = self.ensemble;
        if systems.samples > 1 {
            return jackknife(&self.samples(sum, measurements), |means| {
                let (means, variances) = means.split_at(quantities.moments);
                self.analysis.observables(means, variances, self.temperature)
            });
        }
        // The replicas of an overlap group are independent in everything but the overlap.
        let [own, shared] = [1, systems.overlap_group_size]
            .map(|size| jackknife(&self.units(sum, measurements, size), |means| self.of(means)));
        let is_of_order = |index: usize| quantities.observables[index].basis == Basis::Order;
        (0..own.len()).map(|index| if is_of_order(index) { shared[index] } else { own[index] }).collect()
    }

    /// How far each observable would move if one of `count` measurements had one more excitation. A run in the cold
    /// may see none, and is then as uncertain as this.
    pub fn resolution(&self, means: &[f64], count: f64) -> Vec<f64> {
        let moved = self.analysis.excited(&means[..self.ensemble.quantities.moments], count);
        self.of(means).into_iter().zip(self.of(&moved)).map(|(value, moved)| (moved - value).abs()).collect()
    }
}
