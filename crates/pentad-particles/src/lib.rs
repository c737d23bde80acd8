//! Molecular dynamics of particles with short-range forces.
//!
//! This crate is internal and its API may change in any release. Use the `pentad` crate.
//!
//! The formulas are in `potential`, `bonded`, `motion` and `methods`. `case` checks the settings, `force` lists the
//! force terms, `cpu` and `cuda` search and step, `exchange` distributes the particles among ranks, and `solver`
//! integrates and observes.

mod batch;
mod benchmarks;
mod bonded;
mod case;
mod cell_list;
mod checks;
mod columns;
pub mod coupled;
mod cpu;
mod cuda;
mod engine;
mod examples;
mod exchange;
mod force;
mod methods;
mod model;
mod motion;
mod parameters;
mod plan;
mod potential;
mod property;
pub mod settings;
mod solver;
mod space;
mod step;
mod store;
mod sums;
mod thermal;
pub mod validation;

pub use case::MOST_PARTICLES;
pub use plan::ParticlePlan;

use pentad_core::Result;
use pentad_core::catalog::Catalog;
use pentad_core::solver::{Context, Plan};

/// The particles' examples, checks and benchmarks.
pub const CATALOG: Catalog = Catalog {
    name: "particles",
    examples: examples::ALL,
    checks: validation::ALL,
    benchmarks: benchmarks::all,
};

/// Checks the settings.
pub fn plan(settings: &settings::Particles, context: &Context) -> Result<Box<dyn Plan>> {
    Ok(Box::new(plan::ParticlePlan::new(settings, context)?))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_manual_shows_the_worked_examples_as_they_are_compiled() {
        let manual = include_str!("../../../docs/extending.md");
        for file in [
            include_str!("potential/morse.rs"),
            include_str!("force/trap.rs"),
            include_str!("solver/observables/drift_speed.rs"),
        ] {
            let (code, _) = file.split_once("\n#[cfg(test)]").unwrap();
            assert!(manual.contains(&format!("```rust\n{code}```\n")), "docs/extending.md lacks:\n{code}");
        }
    }
}
