//! The lattice Boltzmann fluid.
//!
//! This crate is internal and its API may change in any release. Use the `pentad` crate.

pub mod settings;

use pentad_core::catalog::Catalog;
use pentad_core::solver::{Context, Plan};
use pentad_core::{Error, Result};

/// The fluid's examples, checks and benchmarks.
pub const CATALOG: Catalog =
    Catalog { name: "fluid", examples: &[], checks: &[], benchmarks: |_| Vec::new() };

/// Checks the settings.
pub fn plan(_settings: &settings::Fluid, _context: &Context) -> Result<Box<dyn Plan>> {
    Err(Error::failure("the fluid solver is not built yet"))
}
