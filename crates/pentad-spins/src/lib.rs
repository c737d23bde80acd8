//! Monte Carlo for Ising models and ±J spin glasses.
//!
//! This crate is internal and its API may change in any release. Use the `pentad` crate.
//!
//! The formulas are in `rule` and `moments`, and `layout` has the multi-spin coding and the checkerboard
//! decomposition. `case` checks the settings, `cpu` and `cuda` sweep, and `solver` turns their counts into
//! results. `tempering` is parallel tempering, and `decomposition` splits the work over the ranks.

mod benchmarks;
mod case;
mod ensemble;
mod examples;
mod ising;
mod plan;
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
