//! `pentad compat`: the programs that Pentad replaces, with their own arguments and output.

mod ising2d;
mod lbm_stress;
mod poisson;

use super::Exit;
use pentad_core::Result;

#[derive(clap::Subcommand)]
pub enum Program {
    /// Metropolis for the 2D Ising model, in place of ising2d
    Ising2d(ising2d::Arguments),
    /// A lattice Boltzmann stress test, in place of gpu_stress_test
    LbmStress(lbm_stress::Arguments),
    /// The potential of a charged sphere in a periodic box, in place of gpu_poisson_solver
    Poisson(poisson::Arguments),
}

pub(super) fn run(program: &Program) -> Result<Exit> {
    match program {
        Program::Ising2d(arguments) => ising2d::run(arguments),
        Program::LbmStress(arguments) => lbm_stress::run(arguments),
        Program::Poisson(arguments) => poisson::run(arguments),
    }
}
