//! A simulation without a driver, for experiments.

use crate::settings::Coupling;
use pentad_core::backend::Backend;
use pentad_core::communicator::Communicator;
use pentad_core::solver::{Component, Context, Precision};
use pentad_core::{Error, Result};
use pentad_fluid::settings::Fluid;
use pentad_io::array::Array;
use pentad_particles::settings::{Arrays, Particles};
use serde::Deserialize;
use serde_json::Value as Json;

/// The three tables of a case, and its precision.
#[derive(Clone, Deserialize)]
pub struct Scene {
    pub(super) fluid: Fluid,
    particles: Particles,
    coupling: Coupling,
    precision: Option<Precision>,
}

impl Scene {
    /// The tables in this TOML.
    pub fn new(text: &str) -> Result<Self> {
        toml::from_str(text).map_err(|cause| Error::input(cause.to_string()))
    }

    /// The same with particles at these positions.
    pub fn at<const N: usize>(mut self, positions: &[[f64; N]]) -> Result<Self> {
        let positions = Array::new([positions.len(), N], positions.as_flattened().to_vec())?;
        self.particles.arrays = Some(Arrays::new(positions));
        Ok(self)
    }

    /// The same in a precision.
    #[must_use]
    pub fn with(self, precision: Precision) -> Self {
        Self { precision: Some(precision), ..self }
    }

    /// The first state, on one of several ranks.
    pub fn start_on(&self, backend: &Backend, ranks: Communicator) -> Result<Trial> {
        let context =
            Context { precision: self.precision, seed: 1, ranks: ranks.clone(), ..Context::default() };
        let plan = crate::plan(&self.fluid, &self.particles, &self.coupling, &context)?;
        Ok(Trial { solver: plan.start(backend, ranks.clone())?, ranks })
    }

    /// The state of a lone rank after so many steps.
    pub fn run(&self, backend: &Backend, steps: u64) -> Result<Trial> {
        let mut trial = self.start_on(backend, Communicator::default())?;
        trial.solver.advance(steps).map(|()| trial)
    }
}

/// A solver, with easy access to whole arrays and to single results.
pub struct Trial {
    /// The solver.
    pub solver: Box<dyn Component>,
    ranks: Communicator,
}

impl Trial {
    /// The whole of a field or of an array of the state.
    pub fn array(&mut self, name: &str) -> Result<Vec<f64>> {
        let mut values = self.solver.values(name)?;
        self.ranks.sum(&mut values)?;
        Ok(values)
    }

    /// A component's result at a path such as `/averages/temperature`. It is NaN if the run could not tell.
    pub fn result(&mut self, component: &str, path: &str) -> Result<f64> {
        let report = self.solver.report()?;
        let of_component = report.components.into_iter().find(|&(name, _)| name == component);
        let results = Json::Object(of_component.map_or(report.results, |(_, results)| results));
        let result =
            results.pointer(path).ok_or_else(|| Error::failure(format!("the results have no {path}")))?;
        Ok(result.as_f64().unwrap_or(f64::NAN))
    }
}
