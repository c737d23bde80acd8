//! The five programs that Pentad stands in for, with their arguments, their random numbers and their output.
//!
//! This crate is internal and its API may change in any release. Use the command `pentad compat`.

pub mod fermion_force;
pub mod ising2d;
pub mod lbm_stress;
pub mod particles;
pub mod poisson;
mod printf;

use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::Check;
use pentad_core::communicator::Communicator;
use pentad_core::solver::{Component, Plan};
use pentad_io::console::note;

/// The checks of `pentad validate` that need one of the programs, each with the name of the solver that it tries.
pub const CHECKS: &[(&str, Check)] = &[(
    "particles",
    Check::quick("cs267", "all pairs in the course's order, bit for bit", particles::check::all),
)];

/// Opens the device that the command line asks for. A program calls it once its input is known to be good.
pub type Open<'a> = &'a dyn Fn() -> Result<Backend>;

/// The device, which the user is told of.
fn announced(open: Open<'_>) -> Result<Backend> {
    open().inspect(|backend| note(format_args!("Device: {}", backend.describe_choice())))
}

/// The solver of a plan on a lone rank, if it fits in memory.
fn build(plan: &(dyn Plan + 'static), backend: &Backend) -> Result<Box<dyn Component>> {
    plan.require_memory(backend, &Communicator::default())?;
    plan.start(backend, Communicator::default())
}
