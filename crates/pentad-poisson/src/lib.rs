//! The Poisson solver.
//!
//! This crate is internal and its API may change in any release. Use the `pentad` crate.
//!
//! `case` checks the settings and gives a `problem`. `transform` convolves with its Green's function through
//! `pentad-fft`; `reusable` adds the walls' values, and `solver` turns the potential into results.
//! `coulomb` sums the energy of point charges, and `fit` tells whether a source suits the spectral kernel.

mod balance;
mod benchmarks;
mod case;
mod coulomb;
mod cuda;
mod examples;
mod fit;
mod plan;
mod problem;
mod reusable;
pub mod settings;
mod solution;
mod solver;
mod surroundings;
mod transform;
pub mod validation;

pub use reusable::Plan;

use pentad_core::Result;
use pentad_core::catalog::Catalog;
use pentad_core::solver::{self as runtime, Context};

/// The Poisson solver's examples, checks and benchmarks.
pub const CATALOG: Catalog = Catalog {
    name: "poisson",
    examples: examples::ALL,
    checks: validation::ALL,
    benchmarks: benchmarks::all,
};

/// Checks the settings.
pub fn plan(settings: &settings::Poisson, context: &Context) -> Result<Box<dyn runtime::Plan>> {
    Ok(Box::new(plan::PoissonPlan::new(settings, context)?))
}
