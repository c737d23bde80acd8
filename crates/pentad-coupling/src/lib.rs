//! Point particles in a lattice Boltzmann fluid.
//!
//! This crate is internal and its API may change in any release. Use the `pentad` crate.
//!
//! The formulas are in `methods`, `interpolation` and `reconstruction`. `case` checks the settings, `cpu` and `cuda` go over the
//! particles and their cells, and `solver` puts the steps of both components in order.

mod benchmarks;
mod case;
mod cpu;
mod cuda;
mod engine;
mod fluids;
mod grid;
mod interpolation;
mod methods;
mod outlets;
mod per_type;
mod plan;
mod reconstruction;
pub mod settings;
mod solver;
pub mod validation;
mod wall_correction;

use pentad_core::catalog::Catalog;
use pentad_core::solver::{Context, Plan};
use pentad_core::{Result, example};
use pentad_fluid::settings::Fluid;
use pentad_particles::settings::Particles;

/// The coupling's examples, checks and benchmarks.
pub const CATALOG: Catalog = Catalog {
    name: "coupling",
    examples: &[
        example!("tumbling", "A polymer that stretches and tumbles in shear flow"),
        example!("tracers", "Tracers that show how a lid stirs a cavity"),
    ],
    checks: validation::ALL,
    benchmarks: benchmarks::all,
};

/// Checks the settings.
pub fn plan(
    fluid: &Fluid,
    particles: &Particles,
    coupling: &settings::Coupling,
    context: &Context,
) -> Result<Box<dyn Plan>> {
    Ok(Box::new(plan::CouplingPlan::new(fluid, particles, coupling, context)?))
}
