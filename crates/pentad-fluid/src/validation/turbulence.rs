//! The collisions for fast flows, and the eddy viscosity.

use super::{Trial, largest};
use crate::case::collision_choice::for_fast_flows;
use crate::settings::Lattice::{D2Q9, D3Q19, D3Q27};
use crate::settings::{Boundary, Face, Fluid, Initial, Lattice, Storage};
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::Comparison;
use pentad_core::solver::Length::Steps;
use std::f64::consts::TAU;

fn fluid(lattice: Lattice, side: usize) -> Fluid {
    Fluid::new(lattice, &[1, side, 1][..lattice.dimensions()])
        .collision(for_fast_flows(lattice))
        .storage(Storage::F64)
}

/// The viscosity at which a shear wave decays, while a flow carries it along. It is too gentle for an eddy viscosity.
fn wave(backend: &Backend, lattice: Lattice) -> Result<Comparison> {
    const STEPS: u64 = 20_000;
    let (viscosity, wave) = (2e-3, TAU / 64.0);
    let start =
        Initial::new().velocity(["0.01*sin(2*pi*y/64)", "0.05", "0"][..lattice.dimensions()].to_vec());
    let mut trial = Trial::run(
        backend,
        &fluid(lattice, 64).viscosity(viscosity).smagorinsky(0.1).initial(start),
        Steps(STEPS),
        None,
    )?;
    let mut energy = |steps| {
        trial.solver.advance(steps)?;
        trial
            .array("velocity")
            .map(|velocity| velocity.chunks(lattice.dimensions()).map(|u| u[0] * u[0]).sum::<f64>())
    };
    let found = (energy(0)? / energy(STEPS)?).ln() / (2.0 * wave * wave * STEPS as f64);
    Ok(Comparison::relative(format!("{lattice:?}: viscosity of a moving wave"), found, viscosity, 0.005))
}

/// Between two walls, the shear rate g at a distance y from the middle obeys ν g = F y near it, and C² g² = F y further out.
fn channel(backend: &Backend, lattice: Lattice) -> Result<Comparison> {
    const SIDE: usize = 32;
    let (viscosity, constant, force) = (6e-3, 0.9, 8e-6);
    let fluid = fluid(lattice, SIDE)
        .viscosity(viscosity)
        .smagorinsky(constant)
        .force([force, 0.0, 0.0][..lattice.dimensions()].to_vec());
    let mut trial =
        Trial::run(backend, &fluid.boundary(Boundary::new().y(Face::WALL)), Steps(400_000), Some(1e-5))?;
    let switch = (viscosity / constant).powi(2) / force;
    let fall = |y: f64| {
        let outer = 2.0 / 3.0 * force.sqrt() / constant * (y.max(switch).powf(1.5) - switch.powf(1.5));
        force * y.min(switch).powi(2) / (2.0 * viscosity) + outer
    };
    let (half, velocity) = (SIDE as f64 / 2.0, trial.array("velocity")?);
    let exact = |row: usize| fall(half) - fall((row as f64 + 0.5 - half).abs());
    let miss =
        largest((0..SIDE).map(|row| velocity[row * lattice.dimensions()] - exact(row))) / exact(SIDE / 2);
    Ok(Comparison::absolute(format!("{lattice:?}: miss of Smagorinsky's channel"), miss, 0.0, 0.005))
}

/// Both on every lattice.
pub fn viscosities(backend: &Backend) -> Result<Vec<Comparison>> {
    [D2Q9, D3Q19, D3Q27]
        .into_iter()
        .flat_map(|lattice| [wave(backend, lattice), channel(backend, lattice)])
        .collect()
}
