//! `pentad compat`: the programs that Pentad replaces, with their own arguments and output.

mod lbm_stress;

use super::Exit;
use pentad_core::Result;

#[derive(clap::Subcommand)]
pub enum Program {
    /// A lattice Boltzmann stress test, in place of gpu_stress_test
    LbmStress(lbm_stress::Arguments),
}

pub(super) fn run(program: &Program) -> Result<Exit> {
    match program {
        Program::LbmStress(arguments) => lbm_stress::run(arguments),
    }
}
