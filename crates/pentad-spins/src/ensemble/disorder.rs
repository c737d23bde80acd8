//! Which random bonds a run has, so that a later run gives each sample its own spins.

use super::{Ensemble, Systems};
use pentad_core::{Error, Result};
use serde::{Deserialize, Serialize};

/// The samples of a glass whose bonds are drawn from the seed.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Disorder {
    seed: u64,
    first_sample: usize,
    samples: usize,
    replicas: usize,
}

impl Disorder {
    pub fn of(ensemble: &Ensemble) -> Option<Self> {
        let Systems { seed, first_sample, samples, replicas, .. } = ensemble.systems;
        ensemble.draws_disorder.then_some(Self {
            seed,
            first_sample: first_sample as usize,
            samples,
            replicas,
        })
    }

    /// For each replica of this run, the index of a replica of the same sample in an earlier run.
    pub fn source_replicas_in(self, stored: Self) -> Result<Vec<usize>> {
        let [own, held] = [self, stored].map(|run| run.first_sample..run.first_sample + run.samples);
        if self.seed != stored.seed || own.start < held.start || own.end > held.end {
            let (seed, first, last) = (stored.seed, held.start, held.end - 1);
            let message = format!(
                "the checkpoint's spins belong to the bonds of samples {first} to {last} of seed {seed}"
            );
            return Err(Error::input(message).with_remedy("give that seed, and samples among those"));
        }
        let source = |sample: usize, replica: usize| {
            (sample - held.start) * stored.replicas + replica % stored.replicas
        };
        Ok(own.flat_map(|sample| (0..self.replicas).map(move |replica| source(sample, replica))).collect())
    }
}
