//! A solve without a driver, for experiments.

use crate::case::quantity::Quantity;
use crate::case::{Case, files::Files, sample};
use crate::settings::Poisson;
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::{Comparison, largest};
use pentad_core::communicator::Communicator;
use pentad_core::domain::Domain;
use pentad_core::grid::Region;
use pentad_core::report::{Report, Section};
use pentad_core::solver::{Component, Context, Precision};
use rayon::prelude::*;

/// Sources that hold every wave, in one to three dimensions.
pub const NOISE: [&str; 3] = [
    "mod(0.6180339 * (i + 1)^2, 1) - 0.47",
    "mod(0.6180339 * (i + 1)^2 + 0.4142135 * j^2 * (i + 2), 1) - 0.47",
    "mod(0.6180339 * (i + 1)^2 + 0.4142135 * j^2 * (i + 2) + 0.7320508 * k^2 * (i + j + 3), 1) - 0.47",
];

/// A solver, with easy access to whole arrays and to single results.
pub struct Trial {
    solver: Box<dyn Component>,
    settings: Poisson,
    domain: Domain,
}

impl Trial {
    /// A solve in `f64` on one rank.
    pub fn new(backend: &Backend, settings: &Poisson) -> Result<Self> {
        Self::with(backend, settings, Precision::F64, Communicator::default())
    }

    /// A solve on one of several ranks. It has a stream of its own, so that many can run at once.
    pub fn with(
        backend: &Backend,
        settings: &Poisson,
        precision: Precision,
        ranks: Communicator,
    ) -> Result<Self> {
        Self::in_context(
            backend,
            settings,
            &Context { precision: Some(precision), ..Context::default() },
            ranks,
        )
    }

    /// The same with any precision and tuning.
    pub fn in_context(
        backend: &Backend,
        settings: &Poisson,
        context: &Context,
        ranks: Communicator,
    ) -> Result<Self> {
        let plan = crate::plan(settings, context)?;
        let domain = plan.domain(backend, ranks)?;
        Ok(Self { solver: plan.build(&domain)?, settings: settings.clone(), domain })
    }

    /// The whole of a field.
    pub fn array(&mut self, name: &str) -> Result<Vec<f64>> {
        let mut values = self.solver.values(name)?;
        self.domain.ranks.sum(&mut values).map(|()| values)
    }

    /// A number of the summary, or NaN if there is none at that path of keys with `/` between them.
    pub fn result(&mut self, name: &str) -> Result<f64> {
        let results = serde_json::Value::Object(self.solver.report()?.results);
        Ok(results.pointer(&format!("/{name}")).and_then(|value| value.as_f64()).unwrap_or(f64::NAN))
    }

    /// The report's pictures.
    pub fn sections(&mut self) -> Result<Vec<Section>> {
        self.solver.sections(&Report::default())
    }

    /// The potential, or the field along an axis, and beside it a formula's values.
    pub fn beside(&mut self, component: Option<usize>, formula: &str) -> Result<[Vec<f64>; 2]> {
        let Case { problem, placement, .. } = Case::new(&self.settings, "".as_ref())?;
        let files = Files::open(&mut Poisson::default())?;
        let formula = Quantity::new("formula".into(), &formula.into(), None, (&problem, &placement), &files)?;
        let mut exact = vec![0.0; problem.count()];
        sample(&self.domain.backend.cpu, &formula, Region::whole(problem.points()), &mut exact);
        let found = match component {
            None => self.array("potential")?,
            Some(axis) => self.array("field")?.into_iter().skip(axis).step_by(problem.dimensions).collect(),
        };
        Ok([found, exact])
    }
}

/// The largest difference between two arrays, over the largest value of the second.
pub fn distance([found, exact]: [&[f64]; 2]) -> f64 {
    largest(found.iter().zip(exact).map(|(a, b)| a - b)) / largest(exact.iter().copied())
}

/// Holds the residual of `fd2` to what rounding the potential by four last places would make it.
pub fn rounding(
    backend: &Backend,
    name: &str,
    settings: &Poisson,
    precision: Precision,
) -> Result<Comparison> {
    let error =
        Trial::with(backend, settings, precision, Communicator::default())?.result("backward_error")?;
    let last_place = if precision == Precision::F32 { f32::EPSILON.into() } else { f64::EPSILON };
    Ok(Comparison::absolute(format!("{name}: backward error"), error, 0.0, 4.0 * last_place))
}

/// Runs experiments side by side, since on a GPU most of their time goes into compiling.
pub fn side_by_side<E: Sync>(
    backend: &Backend,
    experiments: &[E],
    run: impl Fn(&E) -> Result<Vec<Comparison>> + Sync + Send,
) -> Result<Vec<Comparison>> {
    let outcomes: Result<Vec<_>> =
        backend.cpu.pool.install(|| experiments.par_iter().with_max_len(1).map(run).collect());
    Ok(outcomes?.concat())
}
