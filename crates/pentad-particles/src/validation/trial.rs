//! A simulation without a driver, for experiments.

use crate::case::Case;
use crate::settings::Particles;
use crate::solver::ParticleSolver;
use pentad_core::array::{ArrayInfo, Source};
use pentad_core::backend::Backend;
use pentad_core::communicator::Communicator;
use pentad_core::domain::Domain;
use pentad_core::particles::Configuration;
use pentad_core::solver::{Context, Precision, Reporter, Restart, State, Stepper};
use pentad_core::statistics::Estimate;
use pentad_core::{Error, Result};
use std::sync::Arc;

/// A solver, with easy access to whole arrays and to single results.
pub struct Trial {
    pub(crate) solver: ParticleSolver,
    pub(super) case: Arc<Case>,
    ranks: Communicator,
}

/// A checkpoint's arrays in memory.
struct StoredArrays(Vec<(ArrayInfo, Vec<f64>)>);

impl Source for StoredArrays {
    fn info(&self, name: &str) -> Option<ArrayInfo> {
        self.0.iter().map(|(info, _)| info).find(|info| info.name == name).cloned()
    }

    fn read(&mut self, name: &str, offset: u64, values: &mut [f64]) -> Result<()> {
        let (_, stored) = self.0.iter().find(|(info, _)| info.name == name).ok_or_else(|| missing(name))?;
        values.copy_from_slice(&stored[offset as usize..][..values.len()]);
        Ok(())
    }
}

fn missing(name: &str) -> Error {
    Error::failure(format!("the particles have no {name}"))
}

impl Trial {
    /// The first state, on one of several ranks.
    pub fn on_rank(
        backend: &Backend,
        settings: &Particles,
        precision: Precision,
        ranks: Communicator,
    ) -> Result<Self> {
        Self::of(backend, Self::case(settings, precision, &ranks)?, ranks)
    }

    /// The first state of a single rank, with the lists that a GPU keeps for a far larger case.
    pub fn as_if_large(backend: &Backend, settings: &Particles, precision: Precision) -> Result<Self> {
        let mut case = Self::case(settings, precision, &Communicator::default())?;
        case.model.is_large = true;
        Self::of(backend, case, Communicator::default())
    }

    pub(crate) fn case(settings: &Particles, precision: Precision, ranks: &Communicator) -> Result<Case> {
        Case::new(
            settings,
            &Context { precision: Some(precision), seed: 1, ranks: ranks.clone(), ..Context::default() },
        )
    }

    pub(crate) fn of(backend: &Backend, case: Case, ranks: Communicator) -> Result<Self> {
        let case = Arc::new(case);
        let parts = crate::exchange::parts(&case.tuning, &case.space(case.start.lengths)?, ranks.size())?;
        let domain = Domain::new(backend, ranks.clone(), &parts)?;
        Ok(Self { solver: ParticleSolver::new(case.clone(), &domain)?, case, ranks })
    }

    /// The state after the burn-in and so many steps.
    pub fn run(backend: &Backend, settings: &Particles, precision: Precision, steps: u64) -> Result<Self> {
        let mut trial = Self::on_rank(backend, settings, precision, Communicator::default())?;
        trial.advance(trial.case.dynamics.burn_in + steps).map(|()| trial)
    }

    /// Takes steps.
    pub fn advance(&mut self, steps: u64) -> Result<()> {
        self.solver.advance(steps)
    }

    /// The whole of a field or of an array of the state.
    pub fn array(&mut self, name: &str) -> Result<Vec<f64>> {
        let mut values = self.solver.values(name)?;
        self.ranks.sum(&mut values).map(|()| values)
    }

    /// An observable now.
    pub fn value(&mut self, name: &str) -> Result<f64> {
        let column =
            self.solver.columns().iter().position(|column| column == name).ok_or_else(|| missing(name))?;
        Ok(self.solver.observe()?[column])
    }

    /// An observable's mean. It is NaN if the run could not tell.
    pub fn mean(&mut self, name: &str) -> Result<Estimate> {
        let results = serde_json::Value::from(self.solver.report()?.results);
        let [value, error] = ["", "_err"]
            .map(|suffix| results["averages"][format!("{name}{suffix}")].as_f64().unwrap_or(f64::NAN));
        Ok(Estimate { value, error })
    }

    /// The particles of a single rank, in the box.
    pub fn configuration(&mut self) -> Result<Configuration> {
        self.solver.configuration()?.ok_or_else(|| missing("configuration on this rank"))
    }

    /// The traversal in use on a GPU, and the lists built so far.
    pub fn traversal_and_builds(&mut self) -> (Option<u32>, u64) {
        (self.solver.engine().traversal(), self.solver.engine().builds())
    }

    /// Fails if a GPU has another traversal than this, since a scene would then pass in vain.
    pub(super) fn expect_traversal(&mut self, name: &str, meant: u32) -> Result<()> {
        match self.solver.engine().traversal() {
            Some(found) if found != meant => {
                Err(Error::failure(format!("{name} has the traversal {found}, not {meant}")))
            }
            _ => Ok(()),
        }
    }

    /// Takes up another's state as if through a checkpoint: to go on, or to start a new run.
    pub fn take_over(&mut self, other: &mut Self, resumes: bool) -> Result<()> {
        let infos = other.solver.contents().checkpoint.into_iter();
        let mut stored = StoredArrays(
            infos.map(|info| other.array(&info.name).map(|values| (info, values))).collect::<Result<_>>()?,
        );
        let (observers, step) = (&other.solver.observers(), other.solver.step());
        self.solver.restore(
            &mut stored,
            if resumes {
                Restart::Resume { step, observers }
            } else {
                Restart::Anew { observers, physics: &serde_json::Value::Null }
            },
        )
    }
}

/// The largest difference of two arrays. It is NaN if any is.
pub fn largest_difference(a: &[f64], b: &[f64]) -> f64 {
    let worse = |worst: f64, difference: f64| {
        if difference > worst || difference.is_nan() { difference } else { worst }
    };
    if a.len() == b.len() { a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, worse) } else { f64::NAN }
}
