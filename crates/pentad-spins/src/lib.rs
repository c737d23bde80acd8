//! Monte Carlo for Ising models and ±J spin glasses.
//!
//! This crate is internal and its API may change in any release. Use the `pentad` crate.
//!
//! `case` checks the settings. `ensemble` has all that does not depend on the model, and `ising` is the model's
//! engine. `plan` joins the two.

mod benchmarks;
mod case;
mod ensemble;
mod examples;
mod ising;
mod plan;
#[cfg(test)]
mod potts;
pub mod scan;
pub mod settings;
pub mod validation;

use pentad_core::Result;
use pentad_core::catalog::Catalog;
use pentad_core::solver::{Context, Plan};

/// The spins' examples, checks and benchmarks.
pub const CATALOG: Catalog =
    Catalog { name: "spins", examples: examples::ALL, checks: validation::ALL, benchmarks: benchmarks::all };

/// Checks the settings.
pub fn plan(settings: &settings::Spins, context: &Context) -> Result<Box<dyn Plan>> {
    Ok(Box::new(plan::SpinsPlan::new(settings, context)?))
}
