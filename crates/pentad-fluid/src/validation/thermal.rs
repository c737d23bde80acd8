//! A fluid with a temperature, against equipartition.

use super::{Trial, largest};
use crate::settings::Lattice::{D2Q9, D3Q19};
use crate::settings::{Boundary, Face, Fluid, Shape};
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::Comparison;
use pentad_core::solver::Length;
use std::f64::consts::TAU;

const TEMPERATURE: f64 = 1e-4;
const SIDE: usize = 12;

/// The samples of each experiment, and the steps between them, in which the slowest mode nearly forgets itself.
const SAMPLES: usize = 1500;
const EVERY: u64 = 15;

/// The means of what `measure` makes of the densities and the velocities.
fn means(backend: &Backend, fluid: Fluid, measure: impl Fn(&[f64], &[f64]) -> Vec<f64>) -> Result<Vec<f64>> {
    let fluid = fluid.viscosity(0.2).temperature(TEMPERATURE);
    let (mut trial, mut sums) = (Trial::run(backend, &fluid, Length::Steps(400), None)?, Vec::new());
    for _ in 0..SAMPLES {
        trial.solver.advance(EVERY)?;
        let values = measure(&trial.array("density")?, &trial.array("velocity")?);
        sums.resize(values.len(), 0.0);
        sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value / SAMPLES as f64);
    }
    Ok(sums)
}

/// The mean power of a 3D field of velocities at 1, 2, … waves along x, up to half the `side`. In equilibrium each is kT.
pub fn spectrum(velocities: &[f64], side: usize) -> Vec<f64> {
    let power = |waves: usize| {
        let phases = Vec::from_iter((0..side).map(|x| (TAU * (waves * x) as f64 / side as f64).sin_cos()));
        let of = |line: &[f64], part: usize| {
            let terms = phases.iter().zip(line[part..].iter().step_by(3));
            let (im, re) = terms.fold((0.0, 0.0), |(im, re), ((sin, cos), u)| (im + sin * u, re + cos * u));
            re * re + im * im
        };
        let powers = velocities.chunks(3 * side).flat_map(|line| [0, 1, 2].map(|part| of(line, part)));
        powers.sum::<f64>() / velocities.len() as f64
    };
    (1..=side / 2).map(power).collect()
}

/// The temperature, the spectrum and the momentum in a periodic box, and the temperature beside walls.
pub fn equipartition(backend: &Backend) -> Result<Vec<Comparison>> {
    let cells = SIDE.pow(3) as f64;
    let periodic = means(backend, Fluid::new(D3Q19, [SIDE; 3]), |densities, velocities| {
        let momenta = || densities.iter().zip(velocities.chunks(3));
        let energy = momenta().map(|(rho, u)| rho * u.iter().map(|u| u * u).sum::<f64>()).sum::<f64>();
        let variance = densities.iter().map(|rho| (rho - 1.0).powi(2)).sum::<f64>();
        let momentum = largest((0..3).map(|part| momenta().map(|(rho, u)| rho * u[part]).sum::<f64>()));
        let totals = [energy, variance].map(|sum| sum / (3.0 * TEMPERATURE * (cells - 1.0)));
        totals
            .into_iter()
            .chain([momentum])
            .chain(spectrum(velocities, SIDE).into_iter().map(|power| power / TEMPERATURE))
            .collect()
    })?;
    let disc = Fluid::new(D2Q9, [17, 15]).boundary(Boundary::new().y(Face::WALL));
    let cells_beside =
        means(backend, disc.body("disc", Shape::circle([8.2, 7.4], 3.3)), |densities, velocities| {
            let energy = |(rho, u): (&f64, &[f64])| rho * (u[0] * u[0] + u[1] * u[1]) / (2.0 * TEMPERATURE);
            densities.iter().zip(velocities.chunks(2)).map(energy).collect()
        })?;
    let is_near = |cell: usize| f64::hypot((cell % 17) as f64 - 7.7, (cell / 17) as f64 - 6.9) < 4.5;
    let mean_of = |is_in: &dyn Fn(usize) -> bool| {
        let fluid = (0..).zip(&cells_beside).filter(|&(cell, &energy)| energy > 0.0 && is_in(cell));
        fluid.clone().map(|(_, energy)| energy).sum::<f64>() / fluid.count() as f64
    };
    Ok(vec![
        Comparison::relative("kinetic temperature over kT", periodic[0], 1.0, 0.005),
        Comparison::relative("variance of the density over 3 kT", periodic[1], 1.0, 0.005),
        // A single cell's momentum is about 0.01.
        Comparison::absolute("total momentum", periodic[2], 0.0, 1e-4),
        Comparison::absolute(
            "spectrum's distance from flat",
            largest(periodic[3..].iter().map(|power| power - 1.0)),
            0.0,
            0.01,
        ),
        // These have 40,000 samples or more, so a standard error of 0.5%.
        Comparison::relative(
            "temperature at the walls over kT",
            mean_of(&|cell| [0, 14].contains(&(cell / 17))),
            1.0,
            0.02,
        ),
        Comparison::relative("temperature at a disc over kT", mean_of(&is_near), 1.0, 0.02),
    ])
}
