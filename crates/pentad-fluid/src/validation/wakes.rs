//! Bodies in an open stream, with the collision that Pentad chooses for them.

use super::Trial;
use crate::settings::Lattice::{D3Q19, D3Q27};
use crate::settings::{Boundary, Face, Fluid, Initial, Lattice, Shape};
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::Comparison;
use pentad_core::solver::Length::{self, Steps};

const SPEED: f64 = 0.05;

/// A stream along x between these sides, in a box of so many diameters of a body.
fn stream(lattice: Lattice, diameter: f64, size: [f64; 3], reynolds: f64, sides: Face) -> Fluid {
    let faces =
        Boundary::new().all(sides).x_min(Face::velocity([SPEED, 0.0, 0.0])).x_max(Face::pressure(0.0));
    Fluid::new(lattice, size.map(|side| (side * diameter) as usize))
        .viscosity(SPEED * diameter / reynolds)
        .boundary(faces)
        .initial(Initial::new().velocity([SPEED, 0.0, 0.0]))
}

/// The time in which the stream goes so many cells.
fn passing(cells: f64) -> Length {
    Steps((cells / SPEED) as u64)
}

/// The steady wake at a Reynolds number of 100. A quarter of it lies between two planes of symmetry.
pub fn sphere(backend: &Backend) -> Result<Vec<Comparison>> {
    const D: f64 = 24.0;
    let fluid = stream(D3Q19, D, [16.0, 6.0, 6.0], 100.0, Face::Slip)
        .body("ball", Shape::sphere([6.0 * D, 0.0, 0.0], D / 2.0));
    let mut trial = Trial::run(backend, &fluid, passing(48.0 * D), None)?;
    Ok(vec![Comparison::relative("cd", trial.result("/bodies/ball/cd")?, 1.087, 0.03)])
}

/// At a Reynolds number of 10⁶, the stream passes through the box 20 times. No cell is then faster than a vortex could make it.
pub fn fast_sphere(backend: &Backend) -> Result<Vec<Comparison>> {
    const D: f64 = 12.0;
    let ball = Shape::sphere([2.0 * D, 2.0 * D + 0.2, 2.0 * D + 0.1], D / 2.0);
    let on = |lattice| {
        let fluid = stream(lattice, D, [8.0, 4.0, 4.0], 1e6, Face::Slip).body("ball", ball.clone());
        let highest = Trial::run(backend, &fluid, passing(20.0 * 8.0 * D), None)?.result("/max_speed")?;
        Ok(Comparison::absolute(
            format!("{lattice:?}: highest speed over the stream's"),
            highest / SPEED,
            1.5,
            0.5,
        ))
    };
    [D3Q19, D3Q27].into_iter().map(on).collect()
}

/// The turbulent wake at a Reynolds number of 22,000. A gust behind the body starts the shedding.
pub fn square_cylinder(backend: &Backend) -> Result<Vec<Comparison>> {
    const D: f64 = 20.0;
    let gust = format!(
        "0.3*{SPEED}*exp(-((x/{D}-10)^2+(y/{D}-14)^2)/2)*(1+0.5*sin(2*pi*z/{D}/3)+0.3*sin(2*pi*z/{D}+1))"
    );
    let square =
        Shape::Box { min: vec![8.0 * D, 13.5 * D, -1.0], max: vec![9.0 * D, 14.5 * D, 3.0 * D + 1.0] };
    let fluid = stream(D3Q27, D, [24.0, 28.0, 3.0], 22_000.0, Face::Periodic)
        .initial(Initial::new().velocity([&SPEED.to_string(), &gust, "0"]))
        .body("square", square);
    let mut trial = Trial::run(backend, &fluid, passing(130.0 * D), None)?;
    Ok(vec![
        Comparison::relative("mean cd", trial.result("/bodies/square/cd_mean")?, 2.1, 0.1),
        Comparison::relative("Strouhal number", trial.result("/bodies/square/strouhal")?, 0.132, 0.1),
    ])
}
