//! The magnetisation's moments and the acceptance alone, run by run.

use crate::case::Case;
use crate::ensemble::{Array, Batch, Clock, MOST_SWEEPS};
use crate::ising::moments::{Moments, moment};
use crate::settings::Spins;
use pentad_core::backend::Backend;
use pentad_core::domain::Domain;
use pentad_core::solver::Context;
use pentad_core::{Error, Result};

/// The means of one system over one run of sweeps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Means {
    /// Flips per spin and sweep.
    pub accept: f64,
    /// ⟨m²⟩.
    pub m2: f64,
    /// ⟨m⁴⟩.
    pub m4: f64,
}

/// The systems of the first lattice of some settings, measured after every sweep.
pub struct Scan {
    batch: Batch,
    step: u64,
}

impl Scan {
    /// Checks the settings, and puts the systems in their first state. They must name a local update and a start.
    pub fn new(settings: &Spins, seed: u64, backend: &Backend) -> Result<Self> {
        let settings = Spins { tempering_every: None, ..settings.clone().measure_every(1).burn_in(0) };
        let mut case = Case::new(&settings, &Context { seed, ..Context::default() })?;
        crate::plan::memory(&case, backend.gpu.is_some(), 1)
            .require(backend.free_memory()?, "the spins need")
            .map_err(|error| error.with_remedy("choose a smaller lattice, or fewer temperatures"))?;
        assert!(!case.designs[0].reverses, "a brief measurement has no counts to reverse by");
        case.designs[0].brief = !case.designs[0].is_cluster();
        Ok(Self { batch: crate::plan::batch(&case, 0, &Domain::alone(backend)?)?, step: 0 })
    }

    /// Takes so many more sweeps, and returns their means for each system.
    pub fn run(&mut self, sweeps: u64) -> Result<Vec<Means>> {
        if sweeps > MOST_SWEEPS - self.step {
            return Err(Error::input("the sweeps pass the limit of 2^40").with_remedy("take fewer"));
        }
        self.batch.sweep(Clock { step: self.step, offset: 0 }, sweeps)?;
        self.step += sweeps;
        let sums: Vec<f64> = self.batch.of_all_slots(Array::Sums)?;
        self.batch.put(Array::Sums, &vec![0.0; sums.len()])?;
        let means = |sums: &Moments| {
            let [accept, m2, m4] = [moment::ACCEPT, moment::ABS_M + 1, moment::ABS_M + 2]
                .map(|index| sums[index] / sweeps as f64);
            Means { accept, m2, m4 }
        };
        Ok(sums.as_chunks().0.iter().map(means).collect())
    }
}
