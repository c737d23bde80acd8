//! A simulation without a driver, for experiments.

use crate::settings::Spins;
use pentad_core::array::Elements;
use pentad_core::backend::Backend;
use pentad_core::communicator::Communicator;
use pentad_core::domain::Domain;
use pentad_core::solver::{Component, Context};
use pentad_core::statistics::Estimate;
use pentad_core::{Error, Result};
use serde_json::Value as Json;

/// A solver after a run, with easy access to whole arrays and to single results.
pub struct Trial {
    /// The solver.
    pub solver: Box<dyn Component>,
    /// The spins' part of the summary.
    pub summary: Json,
    ranks: Communicator,
}

impl Trial {
    /// Runs the burn-in and so many steps on one of several ranks, even if they are more than the case can use.
    pub fn on_rank(
        backend: &Backend,
        spins: &Spins,
        context: &Context,
        steps: u64,
        ranks: Communicator,
    ) -> Result<Self> {
        let plan = crate::plan(spins, context)?;
        let mut solver = plan.build(&Domain::new(backend, ranks.clone(), &[ranks.size()])?)?;
        solver.advance(plan.outline().burn_in + steps)?;
        Ok(Self { summary: solver.report()?.results.into(), solver, ranks })
    }

    /// Runs the burn-in and so many steps.
    pub fn run(backend: &Backend, spins: &Spins, seed: u64, steps: u64) -> Result<Self> {
        Self::on_rank(backend, spins, &Context { seed, ..Context::default() }, steps, Communicator::default())
    }

    /// The whole of the first array of bytes whose name starts so.
    pub fn bytes(&mut self, name: &str) -> Result<Vec<u8>> {
        let contents = self.solver.contents();
        let info =
            contents.fields.into_iter().chain(contents.checkpoint).find(|info| info.name.starts_with(name));
        let info = info.ok_or_else(|| Error::failure(format!("the spins have no array {name}")))?;
        let mut bytes = vec![0; info.bytes() as usize];
        self.solver.read(&info.name, &mut |offset, piece: Elements<'_>| {
            bytes[offset as usize * info.element.bytes()..][..piece.bytes().len()]
                .copy_from_slice(piece.bytes());
            Ok(())
        })?;
        self.ranks.reduce(&mut bytes, |_, a, b| a | b)?;
        Ok(bytes)
    }

    /// An observable in a row of the results. It is NaN if the run could not tell.
    pub fn estimate(&self, row: usize, name: &str) -> Estimate {
        let number = |name: &str| self.summary["results"][row][name].as_f64().unwrap_or(f64::NAN);
        Estimate { value: number(name), error: number(&format!("{name}_err")) }
    }
}
