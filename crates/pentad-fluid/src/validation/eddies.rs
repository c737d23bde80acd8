//! Turbulence whose eddies the grid resolves.

use super::{Trial, largest};
use crate::settings::Lattice::D3Q27;
use crate::settings::{Boundary, Face, Fluid, Initial};
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::Comparison;
use pentad_core::solver::Length::{Steps, Time};
use std::f64::consts::TAU;

/// The mean kinetic energy of the spectral solution at t = 1, 2 and so on.
const ENERGIES: [f64; 10] = [
    0.124_515, 0.123_917, 0.123_024, 0.121_508, 0.118_436, 0.113_581, 0.107_025, 0.098_290, 0.086_404,
    0.074_479,
];

/// The Taylor–Green vortex at a Reynolds number of 1600, on 256³ cells.
pub fn taylor_green(backend: &Backend) -> Result<Vec<Comparison>> {
    const SAMPLES_PER_TIME: usize = 8;
    let start = Initial::new()
        .velocity(["sin(x)*cos(y)*cos(z)", "-cos(x)*sin(y)*cos(z)", "0"])
        .pressure("(cos(2*x)+cos(2*y))*(cos(2*z)+2)/16");
    let fluid = Fluid::new(D3Q27, [256; 3]).size([TAU; 3]).viscosity(1.0 / 1600.0).initial(start);
    let mut trial = Trial::run(backend, &fluid, Steps(0), None)?;
    let (time_step, mut curve) = (trial.result("/time_step")?, Vec::new());
    for sample in 0..=12 * SAMPLES_PER_TIME {
        let step = Time(sample as f64 / SAMPLES_PER_TIME as f64).steps(time_step);
        trial.solver.advance(step - trial.solver.step())?;
        curve.push([step as f64 * time_step, trial.result("/kinetic_energy")? / TAU.powi(3)]);
    }
    let misses = (1..).zip(ENERGIES).map(|(time, energy)| curve[time * SAMPLES_PER_TIME][1] / energy - 1.0);
    let rates = curve.windows(3).map(|at| [at[1][0], (at[0][1] - at[2][1]) / (at[2][0] - at[0][0])]);
    let [time, peak] = rates.max_by(|a, b| a[1].total_cmp(&b[1])).unwrap_or_default();
    Ok(vec![
        Comparison::absolute("relative error of the energy up to t = 10", largest(misses), 0.0, 0.01),
        Comparison::relative("peak of the dissipation", peak, 0.012_857_5, 0.03),
        Comparison::absolute("time of that peak", time, 8.97, 0.3),
    ])
}

/// A channel at a friction Reynolds number of 180, whose cells are 3.75 wall units wide. Wavy streaks and rolls make it turbulent.
pub fn channel(backend: &Backend) -> Result<Vec<Comparison>> {
    const HALF: usize = 48;
    const SAMPLES: usize = 24;
    let (h, friction_velocity) = (HALF as f64, 0.004);
    let (wall_unit, turnover) = (h / 180.0, (h / friction_velocity) as u64);
    let (x, y, z) = (format!("pi*x/{h}/2"), format!("(y/{h}-1)"), format!("pi*z/{h}"));
    let start = [
        format!("17.6*(1-{y}^8) + 4*(1-{y}^2)*cos(3*{z})"),
        format!("3*(1-{y}^2)^2*(cos(3*{z}+sin(2*{x})) + 0.5*sin(5*{x}+2*{z}))"),
        format!("(1-{y}^2)*(2*sin(2*{x}) + sin(5*{x}+1) + 1.3*{y}*sin(3*{z}+sin(2*{x})))"),
    ]
    .map(|in_wall_units| format!("{friction_velocity}*({in_wall_units})"));
    let fluid = Fluid::new(D3Q27, [4 * HALF, 2 * HALF, 2 * HALF])
        .viscosity(friction_velocity * wall_unit)
        .force([friction_velocity.powi(2) / h, 0.0, 0.0])
        .boundary(Boundary::new().y(Face::WALL))
        .initial(Initial::new().velocity(start.each_ref().map(String::as_str)));
    let (mut trial, mut profile) = (Trial::run(backend, &fluid, Steps(6 * turnover), None)?, [0.0; HALF]);
    for _ in 0..SAMPLES {
        trial.solver.advance(turnover / 3)?;
        for (row, velocities) in trial.array("velocity")?.chunks(3 * 4 * HALF).enumerate() {
            let y = row % (2 * HALF);
            profile[y.min(2 * HALF - 1 - y)] += velocities.iter().step_by(3).sum::<f64>();
        }
    }
    let in_wall_units = |row: usize| {
        (
            (row as f64 + 0.5) / wall_unit,
            profile[row] / (16 * HALF * HALF * SAMPLES) as f64 / friction_velocity,
        )
    };
    let logarithmic = (0..HALF).map(in_wall_units).filter(|(y, _)| (30.0..150.0).contains(y));
    let miss = largest(logarithmic.map(|(y, u)| u / (2.5 * y.ln() + 5.5) - 1.0));
    let (y, u) = in_wall_units(0);
    Ok(vec![
        Comparison::relative("u+ in the first cell", u, y, 0.1),
        Comparison::absolute("relative miss of u+ = 2.5 ln y+ + 5.5", miss, 0.0, 0.1),
    ])
}
