//! A simulation without a driver, for experiments.

use crate::settings::Fluid;
use pentad_core::backend::Backend;
pub use pentad_core::catalog::largest;
use pentad_core::communicator::Communicator;
use pentad_core::solver::{Component, Context, Length, Plan};
use pentad_core::{Error, Result};
use serde_json::Value as Json;

/// A solver, with easy access to whole arrays and to single results.
pub struct Trial {
    /// The solver.
    pub solver: Box<dyn Component>,
    ranks: Communicator,
}

impl Trial {
    /// A solver at its start, on one of several ranks.
    pub fn start(backend: &Backend, fluid: &Fluid, context: &Context, ranks: Communicator) -> Result<Self> {
        Self::of(backend, &*crate::plan(fluid, context)?, ranks)
    }

    /// The same for a case that has been checked.
    pub fn of(backend: &Backend, plan: &(dyn Plan + 'static), ranks: Communicator) -> Result<Self> {
        Ok(Self { solver: plan.start(backend, ranks.clone())?, ranks })
    }

    /// A solver at the end of a run of this length, or at the steady state if that is asked for and comes first.
    pub fn run(backend: &Backend, fluid: &Fluid, length: Length, until_steady: Option<f64>) -> Result<Self> {
        let plan = crate::plan(fluid, &Context { length: Some(length), until_steady, ..Context::default() })?;
        let mut solver = plan.start(backend, Communicator::default())?;
        solver.advance(plan.outline().burn_in + length.steps(plan.outline().time_step))?;
        Ok(Self { solver, ranks: Communicator::default() })
    }

    /// The whole of a field or of the state.
    pub fn array(&mut self, name: &str) -> Result<Vec<f64>> {
        let mut values = self.solver.values(name)?;
        self.ranks.sum(&mut values)?;
        Ok(values)
    }

    /// The result at a path such as `/bodies/cylinder/cd`. It is NaN if the run could not tell.
    pub fn result(&mut self, path: &str) -> Result<f64> {
        let results = Json::Object(self.solver.report()?.results);
        let result =
            results.pointer(path).ok_or_else(|| Error::failure(format!("the results have no {path}")))?;
        Ok(result.as_f64().unwrap_or(f64::NAN))
    }
}
