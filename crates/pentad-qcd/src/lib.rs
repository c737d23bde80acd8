//! Lattice QCD with staggered quarks.
//!
//! This crate is internal and its API may change in any release. Use the `pentad` crate.
//!
//! `algebra` has the formulas at one site, and a `program` strings them into a pass, which the `engine` runs
//! on `cpu` or `cuda`. `gauge`, `flow`, `force` and `quarks` are the physics, written as programs. `case`
//! checks the settings, and `solver` measures one configuration after another.

mod algebra;
mod benchmarks;
mod case;
mod cpu;
mod cuda;
mod engine;
mod examples;
mod field;
mod flow;
mod force;
mod gauge;
mod halo;
mod interruption;
mod lattice;
mod noise;
mod paths;
mod plan;
mod program;
mod quarks;
pub mod settings;
mod solver;
mod storage;
pub mod validation;

/// What a program needs to make links, momenta and vectors of its own.
pub mod sites {
    pub use crate::algebra::complex::{Complex, Row, orthonormalised};
    pub use crate::case::ensemble::Ensemble;
    pub use crate::field::{MATRIX, MOMENTUM, VECTOR};
    pub use crate::lattice::{Parity, Site, phase, site_at, volume};
}

use pentad_core::Result;
use pentad_core::catalog::Catalog;
use pentad_core::solver::{Context, Plan};

/// The examples, checks and benchmarks of lattice QCD.
pub const CATALOG: Catalog =
    Catalog { name: "qcd", examples: examples::ALL, checks: validation::ALL, benchmarks: benchmarks::all };

/// Checks the settings.
pub fn plan(settings: &settings::Qcd, context: &Context) -> Result<Box<dyn Plan>> {
    Ok(Box::new(plan::QcdPlan::new(settings, context)?))
}
