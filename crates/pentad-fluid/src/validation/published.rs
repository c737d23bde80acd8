//! Flows whose accepted values are in the literature.

use super::Trial;
use super::trial::largest;
use crate::settings::Lattice::{D2Q9, D3Q19};
use crate::settings::{Boundary, Face, Fluid, Shape, Storage};
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::Comparison;
use pentad_core::solver::Length::{Steps, Time};

/// Schäfer and Turek's channel, with so many cells across the cylinder and this mean inflow.
fn channel(cells: usize, inflow: f64, ramp: &str) -> Fluid {
    let inlet = format!("{ramp} * 6*{inflow}*y*(0.41 - y)/0.41^2");
    Fluid::new(D2Q9, [22 * cells, 41 * cells / 10])
        .size([2.2, 0.41])
        .viscosity(0.001)
        .reference_velocity(inflow)
        .mach(0.05)
        .boundary(
            Boundary::new()
                .y(Face::WALL)
                .x_min(Face::velocity([inlet.as_str(), "0"]))
                .x_max(Face::pressure(0.0)),
        )
        .body("cylinder", Shape::circle([0.2, 0.2], 0.05))
}

/// Case 2D-1: steady, at a Reynolds number of 20.
pub fn cylinder(backend: &Backend) -> Result<Vec<Comparison>> {
    let fluid = channel(20, 0.2, "min(t/2, 1)").probe("front", [0.15, 0.2]).probe("back", [0.25, 0.2]);
    let mut trial = Trial::run(backend, &fluid, Time(40.0), Some(1e-3))?;
    let drop = trial.result("/probes/front/pressure")? - trial.result("/probes/back/pressure")?;
    Ok(vec![
        Comparison::relative("cd", trial.result("/bodies/cylinder/cd")?, 5.579_535, 0.01),
        Comparison::relative("cl", trial.result("/bodies/cylinder/cl")?, 0.010_619, 0.1),
        Comparison::relative("pressure drop across the cylinder", drop, 0.117_52, 0.02),
    ])
}

/// Case 2D-2: periodic, at a Reynolds number of 100.
pub fn vortex_street(backend: &Backend) -> Result<Vec<Comparison>> {
    let mut trial = Trial::run(backend, &channel(40, 1.0, "sin(pi/2*min(t/2, 1))^2"), Time(12.0), None)?;
    Ok(vec![
        Comparison::relative("Strouhal number", trial.result("/bodies/cylinder/strouhal")?, 0.3018, 0.02),
        Comparison::relative("highest cd", trial.result("/bodies/cylinder/cd_max")?, 3.2274, 0.02),
        Comparison::relative("highest cl", trial.result("/bodies/cylinder/cl_max")?, 0.9866, 0.03),
    ])
}

/// Stokes flow through a simple cubic array of spheres whose radius is a quarter of the period. The
/// drag, with the mean pressure gradient's share, is K times that of a lone sphere. K does not depend on
/// the viscosity, but a high one reaches the steady state sooner.
pub fn sphere_array(backend: &Backend, viscosity: f64) -> Result<Vec<Comparison>> {
    let (side, force) = (48.0, 1e-7);
    let fluid =
        Fluid::new(D3Q19, [48; 3]).viscosity(viscosity).storage(Storage::F64).force([force, 0.0, 0.0]);
    let mut trial =
        Trial::run(backend, &fluid.body("ball", Shape::sphere([24.0; 3], 12.0)), Steps(40_000), Some(1e-5))?;
    let lone = 6.0 * std::f64::consts::PI * viscosity * side / 4.0 * trial.result("/mean_velocity/0")?;
    Ok(vec![Comparison::relative("K", force * side.powi(3) / lone, 2.84202, 0.01)])
}

/// Points on the vertical centre line, as 128 y, with the x velocity there.
const VERTICAL: [(f64, f64); 8] = [
    (7.0, -0.181_288_1),
    (13.0, -0.300_456_1),
    (22.0, -0.388_569_1),
    (36.0, -0.280_369_6),
    (64.0, -0.062_056_1),
    (94.0, 0.188_674_7),
    (122.0, 0.472_332_9),
    (125.0, 0.664_422_7),
];

/// Points on the horizontal centre line, as 128 x, with the y velocity there.
const HORIZONTAL: [(f64, f64); 8] = [
    (8.0, 0.280_705_6),
    (20.0, 0.376_918_9),
    (30.0, 0.325_359_2),
    (64.0, 0.025_799_5),
    (103.0, -0.320_213_7),
    (116.0, -0.526_439_2),
    (121.0, -0.410_375_4),
    (124.0, -0.227_922_5),
];

/// The lid-driven cavity at a Reynolds number of 1000.
pub fn cavity(backend: &Backend) -> Result<Vec<Comparison>> {
    let lid = Boundary::new().all(Face::WALL).y_max(Face::moving_wall([1.0, 0.0]));
    let fluid = Fluid::new(D2Q9, [256; 2]).size([1.0; 2]).viscosity(0.001).mach(0.1).boundary(lid);
    let velocity = Trial::run(backend, &fluid, Time(100.0), None)?.array("velocity")?;
    // Each point is a corner of four cells.
    let at = |[x, y]: [f64; 2], component: usize| {
        let corner = (2.0 * y) as usize * 256 + (2.0 * x) as usize;
        [0, 1, 256, 257].iter().map(|back| velocity[2 * (corner - back) + component]).sum::<f64>() / 4.0
    };
    Ok(vec![
        Comparison::absolute(
            "error of u on the vertical centre line",
            largest(VERTICAL.map(|(y, u)| at([64.0, y], 0) - u)),
            0.0,
            0.005,
        ),
        Comparison::absolute(
            "error of v on the horizontal centre line",
            largest(HORIZONTAL.map(|(x, v)| at([x, 64.0], 1) - v)),
            0.0,
            0.005,
        ),
    ])
}
