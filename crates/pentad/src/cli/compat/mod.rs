//! `pentad compat`: the programs that Pentad replaces, with their own arguments and output.

mod fermion_force;
mod ising2d;
mod lbm_stress;
mod particles;
mod poisson;

use super::Exit;
use pentad_core::Result;

#[derive(clap::Subcommand)]
pub enum Program {
    /// The asqtad fermion force, in place of QUDA's fermion_force_test
    FermionForce(fermion_force::Arguments),
    /// Metropolis for the 2D Ising model, in place of ising2d
    Ising2d(ising2d::Arguments),
    /// A lattice Boltzmann stress test, in place of gpu_stress_test
    LbmStress(lbm_stress::Arguments),
    /// A gas of repelling particles, in place of the program of Berkeley's CS267
    Particles(particles::Arguments),
    /// The potential of a charged sphere in a periodic box, in place of gpu_poisson_solver
    Poisson(poisson::Arguments),
}

pub(super) fn run(program: &Program) -> Result<Exit> {
    match program {
        Program::FermionForce(arguments) => fermion_force::run(arguments),
        Program::Ising2d(arguments) => ising2d::run(arguments),
        Program::LbmStress(arguments) => lbm_stress::run(arguments),
        Program::Particles(arguments) => particles::run(arguments),
        Program::Poisson(arguments) => poisson::run(arguments),
    }
}
