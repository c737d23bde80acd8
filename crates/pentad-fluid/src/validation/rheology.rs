//! Channels of fluids whose viscosity depends on the shear rate, against their exact profiles.

use super::{Trial, largest};
use crate::settings::Lattice::{D2Q9, D3Q19, D3Q27};
use crate::settings::{Boundary, Face, Fluid, Lattice};
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::Comparison;
use pentad_core::solver::Length::Time;
use pentad_io::value::Vector;

const CELLS: usize = 32;

/// The largest error of a channel's velocity, as a share of its peak. The gap is 2, and the force and the density are 1.
fn error(
    backend: &Backend,
    lattice: Lattice,
    (formula, viscosity): (&str, f64),
    exact: impl Fn(f64) -> f64,
) -> Result<f64> {
    let (dimensions, cell) = (lattice.dimensions(), 2.0 / CELLS as f64);
    let fluid = Fluid::new(lattice, &[1, CELLS, 1][..dimensions])
        .size(&[cell, 2.0, cell][..dimensions])
        .viscosity(viscosity)
        .apparent_viscosity(formula)
        .force(Vector::Components([1.0, 0.0, 0.0].into_iter().take(dimensions).map(Into::into).collect()))
        .boundary(Boundary::new().y(Face::WALL));
    let velocity = Trial::run(backend, &fluid, Time(12.0 / viscosity), None)?.array("velocity")?;
    let miss = |(index, speed): (usize, &f64)| {
        (speed - exact(((index as f64 + 0.5) * cell - 1.0).abs())) / exact(0.0)
    };
    Ok(largest(velocity.iter().step_by(dimensions).enumerate().map(miss)))
}

/// A shear-thinning and a shear-thickening power law, and Bingham's plastic.
pub fn channels(backend: &Backend) -> Result<Vec<Comparison>> {
    let mut comparisons = Vec::new();
    for (lattice, power) in [(D2Q9, 0.5), (D3Q19, 0.7), (D3Q27, 1.5)] {
        let exact = |y: f64| power / (power + 1.0) * (1.0 - y.powf(1.0 + 1.0 / power));
        let error = error(backend, lattice, (&format!("shear_rate^({power} - 1)"), 1.0), exact)?;
        comparisons.push(Comparison::absolute(
            format!("{lattice:?}: profile with the power {power}"),
            error,
            0.0,
            0.005,
        ));
    }
    let plastic = |y: f64| (0.75_f64.powi(2) - (y - 0.25).max(0.0).powi(2)) / 2.0;
    let error = error(backend, D2Q9, ("1 + 0.25/shear_rate", 1.0), plastic)?;
    comparisons.push(Comparison::absolute("profile with a yield stress", error, 0.0, 0.005));
    Ok(comparisons)
}
