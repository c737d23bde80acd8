//! The lattice Boltzmann fluid.
//!
//! This crate is internal and its API may change in any release. Use the `pentad` crate.
//!
//! The formulas are in `collision` and `rules`. `case` checks the settings, `geometry` finds the cut
//! links, `cpu` and `cuda` step the populations, and `solver` turns them into results.

mod arrival;
mod averages;
mod benchmarks;
mod case;
mod collision;
pub mod coupled;
mod cpu;
mod cuda;
mod engine;
mod examples;
mod face_flux;
mod force_field;
mod geometry;
mod gradient;
mod heat;
mod lattice;
pub mod medium;
mod mesh;
mod noise;
mod plan;
mod rules;
mod selection;
pub mod settings;
mod slabs;
mod solver;
mod sponge;
mod surface;
pub mod validation;
mod walls;

pub use case::extract::Extract;
pub use plan::FluidPlan;

use pentad_core::Result;
use pentad_core::catalog::Catalog;
use pentad_core::solver::{Context, Plan};

/// The fluid's examples, checks and benchmarks.
pub const CATALOG: Catalog =
    Catalog { name: "fluid", examples: examples::ALL, checks: validation::ALL, benchmarks: benchmarks::all };

/// Checks the settings.
pub fn plan(settings: &settings::Fluid, context: &Context) -> Result<Box<dyn Plan>> {
    Ok(Box::new(plan::FluidPlan::new(settings, context)?))
}
