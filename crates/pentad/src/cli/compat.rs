//! `pentad compat`: the programs that Pentad replaces, with their own arguments and output.

use super::{DeviceArguments, Exit, parse_device};
use pentad_compat::{fermion_force, ising2d, lbm_stress, particles, poisson};
use pentad_core::Result;

/// A program's own arguments, and those that choose the device.
#[derive(clap::Args)]
pub struct OnDevice<A: clap::Args> {
    #[command(flatten)]
    own: A,
    #[command(flatten)]
    device: DeviceArguments,
}

#[derive(clap::Subcommand)]
pub enum Program {
    /// The asqtad fermion force, in place of QUDA's fermion_force_test
    FermionForce(fermion_force::Arguments),
    /// Metropolis for the 2D Ising model, in place of ising2d
    Ising2d(OnDevice<ising2d::Arguments>),
    /// A lattice Boltzmann stress test, in place of gpu_stress_test
    LbmStress(OnDevice<lbm_stress::Arguments>),
    /// A gas of repelling particles, in place of the program of Berkeley's CS267
    Particles(OnDevice<particles::Arguments>),
    /// The potential of a charged sphere in a periodic box, in place of gpu_poisson_solver
    Poisson(OnDevice<poisson::Arguments>),
}

pub(super) fn run(program: &Program) -> Result<Exit> {
    let passes = match program {
        Program::FermionForce(own) => {
            fermion_force::run(own, &|| parse_device(&std::env::var("PENTAD_DEVICE").unwrap_or_default()))?
        }
        Program::Ising2d(OnDevice { own, device }) => ising2d::run(own, &|| device.open()).map(|()| true)?,
        Program::LbmStress(OnDevice { own, device }) => lbm_stress::run(own, &|| device.open())?,
        Program::Particles(OnDevice { own, device }) => {
            particles::run(own, &|| device.open()).map(|()| true)?
        }
        Program::Poisson(OnDevice { own, device }) => poisson::run(own, &|| device.open()).map(|()| true)?,
    };
    Ok(if passes { Exit::Done } else { Exit::Failed })
}
