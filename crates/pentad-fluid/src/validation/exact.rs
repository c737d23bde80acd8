//! Flows with a closed form, and laws of conservation.

use super::Trial;
use super::trial::largest;
use crate::settings::Lattice::{D2Q9, D3Q19, D3Q27};
use crate::settings::{Body, Boundary, Collision, Face, Fluid, Initial, Shape, Storage};
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::Comparison;
use pentad_core::solver::Length::{Steps, Time};
use std::f64::consts::PI;

/// A hundred BGK steps from a mix of waves. The reference was computed with NumPy, and agrees with lbmpy 2.0.
pub fn periodic(backend: &Backend) -> Result<Vec<Comparison>> {
    let start = Initial::new().density("1 + 0.01*cos(2*pi*(i/32 + 2*j/24))").velocity([
        "0.02 + 0.05*sin(2*pi*i/32)*cos(2*pi*j/24)",
        "-0.01 - 0.04*cos(2*pi*i/32)*sin(2*pi*j/24) + 0.01*sin(4*pi*i/32)",
    ]);
    let fluid =
        Fluid::new(D2Q9, [32, 24]).collision(Collision::Bgk).omega(1.85).storage(Storage::F64).initial(start);
    let (mut trial, cell) = (Trial::run(backend, &fluid, Steps(100), None)?, 5 * 32 + 7);
    let (density, velocity) = (trial.array("density")?, trial.array("velocity")?);
    Ok(vec![
        Comparison::absolute("density in cell (7, 5)", density[cell], 0.994_009_272_055_212_7, 1e-12),
        Comparison::absolute("x velocity there", velocity[2 * cell], 0.017_951_085_083_370_24, 1e-12),
        Comparison::absolute("y velocity there", velocity[2 * cell + 1], -0.023_461_638_074_624_95, 1e-12),
    ])
}

/// Flow between plates. With TRT the parabola is exact at every omega, and its mean over the
/// centres of H cells makes the permeability (H² + 1/2)/12.
pub fn poiseuille(backend: &Backend) -> Result<Vec<Comparison>> {
    let (gap, force, mut found) = (12.0, 1e-7, Vec::new());
    for (lattice, omega) in [(D2Q9, 0.3), (D2Q9, 1.0), (D2Q9, 1.95), (D3Q19, 1.6), (D3Q27, 0.8)] {
        let (dimensions, viscosity) = (lattice.dimensions(), (1.0 / omega - 0.5) / 3.0);
        let fluid = Fluid::new(lattice, &[2, 12, 3][..dimensions])
            .omega(omega)
            .storage(Storage::F64)
            .boundary(Boundary::new().y(Face::WALL));
        let fluid = fluid.force([force, 0.0, 0.0][..dimensions].to_vec());
        let mut trial =
            Trial::run(backend, &fluid, Steps(3000 + (3.0 * gap * gap / viscosity) as u64), None)?;
        let velocity = trial.array("velocity")?;
        let error = |row: usize| {
            velocity[row * 2 * dimensions] * 2.0 * viscosity
                / force
                / ((row as f64 + 0.5) * (gap - row as f64 - 0.5))
                - 1.0
        };
        found.push(Comparison::absolute(
            format!("{lattice:?}, omega {omega}: error of the profile"),
            largest((0..12).map(error)),
            0.0,
            1e-8,
        ));
        let name = format!("{lattice:?}, omega {omega}: permeability");
        found.push(Comparison::relative(
            name,
            trial.result("/permeability")?,
            (gap * gap + 0.5) / 12.0,
            1e-8,
        ));
    }

    // The pressure is low, so that it compresses the lattice's water by less than the tolerance.
    let ends = Boundary::new().y(Face::WALL).x_min(Face::pressure(0.04)).x_max(Face::pressure(0.0));
    let water = Fluid::new(D2Q9, [128, 16])
        .size([8e-3, 1e-3])
        .density(1000.0)
        .viscosity(1e-6)
        .omega(1.6)
        .boundary(ends);
    let water = water
        .probe("before", [3e-3, 5e-4])
        .probe("middle", [4e-3, 7.5e-3 / 16.0])
        .probe("after", [5e-3, 5e-4]);
    let mut trial = Trial::run(backend, &water, Time(5.0), Some(1e-5))?;
    let gradient =
        (trial.result("/probes/before/pressure")? - trial.result("/probes/after/pressure")?) / 2e-3;
    let speed = gradient / 2e-3 * 7.5 * 8.5 * (1e-3 / 16.0f64).powi(2);
    found.push(Comparison::relative("water between pressures: gradient", gradient, 0.04 / 8e-3, 2e-3));
    found.push(Comparison::relative(
        "water between pressures: speed",
        trial.result("/probes/middle/velocity/0")?,
        speed,
        2e-3,
    ));
    Ok(found)
}

/// The error of the 2D vortex at a fixed omega falls with the square of the cell size.
pub fn taylor_green(backend: &Backend) -> Result<Vec<Comparison>> {
    let error = |side: usize, collision: Collision| -> Result<f64> {
        let start =
            Initial::new().velocity(["sin(x)*cos(y)", "-cos(x)*sin(y)"]).pressure("(cos(2*x) + cos(2*y))/4");
        let fluid =
            Fluid::new(D2Q9, [side; 2]).size([2.0 * PI; 2]).viscosity(0.2).omega(1.6).collision(collision);
        let mut trial = Trial::run(
            backend,
            &fluid.storage(Storage::F64).initial(start),
            Steps((side * side / 4) as u64),
            None,
        )?;
        let decay = (-0.4 * trial.result("/time_step")? * trial.solver.step() as f64).exp();
        let miss = |(cell, velocity): (usize, &[f64])| {
            let [x, y] =
                [cell % side, cell / side].map(|index| (index as f64 + 0.5) * 2.0 * PI / side as f64);
            (velocity[0] / decay - x.sin() * y.cos()).powi(2)
                + (velocity[1] / decay + x.cos() * y.sin()).powi(2)
        };
        Ok((2.0 * trial.array("velocity")?.chunks(2).enumerate().map(miss).sum::<f64>()).sqrt() / side as f64)
    };
    let order = |&collision: &Collision| {
        let order = (error(64, collision)? / error(128, collision)?).log2();
        Ok(Comparison::absolute(
            format!("order of convergence, {}", collision.name().to_uppercase()),
            order,
            2.0,
            0.1,
        ))
    };
    let start = Initial::new().velocity(["sin(x)*cos(y)", "-cos(x)*sin(y)"]);
    let unbalanced = Fluid::new(D2Q9, [64; 2]).size([2.0 * PI; 2]).viscosity(0.01).mach(0.1).initial(start);
    let pressure = Trial::run(backend, &unbalanced, Steps(0), None)?.array("pressure")?;
    let wave = |index: usize| (PI * (index as f64 + 0.5) / 16.0).cos() / 4.0;
    let misses = pressure.iter().enumerate().map(|(cell, found)| found - wave(cell % 64) - wave(cell / 64));
    // It is of the order of the Mach number.
    let found = Comparison::absolute(
        "error of the pressure from the velocity alone",
        largest(misses) / 0.5,
        0.0,
        0.1,
    );
    Collision::ALL.iter().filter(|collision| collision.suits(D2Q9)).map(order).chain([Ok(found)]).collect()
}

/// Walls and forces that change in space and time. The errors are of second order in the wave number.
pub fn driven(backend: &Backend) -> Result<Vec<Comparison>> {
    let (viscosity, rate) = (0.1, 2.0 * PI / 4000.0);
    let still = Fluid::new(D2Q9, [1, 128]).viscosity(viscosity).storage(Storage::F64);
    let profile_error = |fluid: Fluid, steps: u64, exact: &dyn Fn(f64) -> f64| -> Result<f64> {
        let velocity = Trial::run(backend, &fluid, Steps(steps), None)?.array("velocity")?;
        Ok(largest(
            velocity
                .chunks(2)
                .enumerate()
                .map(|(row, velocity)| velocity[0] / 0.01 - exact(row as f64 + 0.5)),
        ))
    };

    let depth = (2.0 * viscosity / rate).sqrt();
    let layer = |y: f64, t: f64| (-y / depth).exp() * (rate * t - y / depth).cos();
    let wall = Boundary::new().y(Face::WALL).y_min(Face::moving_wall(["0.01*cos(2*pi*t/4000)", "0"]));
    let start = Initial::new().velocity([format!("0.01*exp(-y/{depth})*cos(y/{depth})").as_str(), "0"]);
    let stokes = profile_error(still.clone().boundary(wall).initial(start), 5000, &|y| layer(y, 5000.0))?;

    let wave = 2.0 * PI / 128.0;
    let damping = viscosity * wave * wave;
    let steady = still.clone().force([format!("{}*sin({wave}*y)", 0.01 * damping).as_str(), "0"]);
    let kolmogorov = profile_error(steady, 6000, &|y| (wave * y).sin() * (1.0 - (-damping * 6000.0).exp()))?;
    let pulse = format!("0.01*sin({wave}*y)*({rate}*cos({rate}*t) + {damping}*sin({rate}*t))");
    let pulsing = profile_error(still.clone().force([pulse.as_str(), "0"]), 700, &|y| {
        (wave * y).sin() * (rate * 700.0).sin()
    })?;
    let ramp = profile_error(still.force(["2e-8*t", "0"]), 1000, &|_| 1.0)?;
    Ok(vec![
        Comparison::absolute(
            "error of the layer over an oscillating wall",
            stokes,
            0.0,
            0.25 / (depth * depth),
        ),
        Comparison::absolute("error of Kolmogorov flow", kolmogorov, 0.0, wave * wave),
        Comparison::absolute("error of pulsing Kolmogorov flow", pulsing, 0.0, wave * wave),
        Comparison::absolute("error under a growing uniform force", ramp, 0.0, 1e-10),
    ])
}

/// In a steady periodic flow the body takes all of the driving force. A cylinder in a slow shear of
/// rate γ feels the torque −2πμγa², if the walls are far away.
pub fn balances(backend: &Backend) -> Result<Vec<Comparison>> {
    let straddling = Body::new(Shape::circle([1.0, 31.0], 7.3)).torque_center([1.0, 21.0]);
    let array = Fluid::new(D2Q9, [32, 32])
        .viscosity(0.5)
        .storage(Storage::F64)
        .force([1e-8, 0.0])
        .body("disc", straddling);
    let mut trial = Trial::run(backend, &array, Steps(6000), None)?;
    let push = 1e-8 * 1024.0 * trial.result("/porosity")?;

    let plates = Boundary::new().y_min(Face::moving_wall([-1e-3, 0.0])).y_max(Face::moving_wall([1e-3, 0.0]));
    let shear = Fluid::new(D2Q9, [192, 192])
        .viscosity(1.0)
        .boundary(plates)
        .body("disc", Shape::circle([96.0, 96.0], 8.0));
    let shear = shear.initial(Initial::new().velocity(["1e-3*(y/96 - 1)", "0"]));
    let torque = Trial::run(backend, &shear, Steps(12_000), None)?.result("/bodies/disc/torque")?;

    let faces = Boundary::new().y(Face::WALL).x_min(Face::pressure(1e-5)).x_max(Face::pressure(0.0));
    let slit = Fluid::new(D2Q9, [12, 10]).viscosity(0.2).storage(Storage::F64).boundary(faces);
    let mut slit = Trial::run(
        backend,
        &slit.body("banks", Shape::Expression("abs(y - 5) > 4".into())),
        Steps(2000),
        None,
    )?;
    Ok(vec![
        Comparison::relative(
            "force on a slit between two pressures",
            slit.result("/bodies/banks/force/0")?,
            8e-5,
            1e-4,
        ),
        Comparison::relative(
            "force on a disc across a periodic corner",
            trial.result("/bodies/disc/force/0")?,
            push,
            1e-6,
        ),
        Comparison::relative(
            "its torque about a point 10 cells below",
            trial.result("/bodies/disc/torque")?,
            -10.0 * push,
            1e-6,
        ),
        Comparison::relative("torque on a cylinder in a shear", torque, -2.0 * PI * 1e-3 / 96.0 * 64.0, 0.03),
    ])
}

/// Rounding alone must not pile up: a drift of one part in 10¹¹ a step would show.
pub fn mass(backend: &Backend) -> Result<Vec<Comparison>> {
    let waves = Initial::new()
        .density("1 + 0.02*cos(pi*x/16)")
        .velocity(["0.05 + 0.04*sin(pi*y/8)", "0.03*cos(pi*x/16)"]);
    let box_of_waves = Fluid::new(D2Q9, [32, 16]).collision(Collision::Bgk).omega(1.85).initial(waves);
    let lid = Boundary::new().all(Face::WALL).y_max(Face::moving_wall([0.1, 0.0]));
    let cavity = Fluid::new(D2Q9, [32, 32]).viscosity(0.02).boundary(lid);
    let drift = |(name, fluid): (&str, Fluid)| {
        let density =
            Trial::run(backend, &fluid.measure_every(4800), Steps(1_000_000), None)?.array("density")?;
        Ok(Comparison::absolute(
            format!("mean density {name}"),
            density.iter().sum::<f64>() / density.len() as f64,
            1.0,
            1e-5,
        ))
    };
    [("of periodic waves", box_of_waves), ("in a driven cavity", cavity)].into_iter().map(drift).collect()
}
