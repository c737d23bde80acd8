//! Sponge layers, which must absorb a pulse, and a turbulent inflow, which must have its intensity.

use super::{Trial, largest};
use crate::settings::Lattice::{D2Q9, D3Q19};
use crate::settings::{Boundary, Face, Fluid, InflowTurbulence, Initial, Sponge};
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::Comparison;
use pentad_core::solver::Length::Steps;

/// The highest speed that is left of a pulse of sound and a vortex in a stream, once they and the pulse's echo have reached the faces.
fn left_over(backend: &Backend, sponge: Option<Sponge>) -> Result<f64> {
    let bump = "exp(-((x - 48)^2 + (y - 48)^2)/32)";
    let velocity = [format!("0.1 - 0.001*(y - 48)*{bump}"), format!("0.001*(x - 48)*{bump}")];
    let start = Initial::new()
        .density(format!("1 + 0.02*{bump}").as_str())
        .velocity(velocity.each_ref().map(String::as_str));
    let mut fluid = Fluid::new(D2Q9, [96, 96]).viscosity(0.005).initial(start);
    fluid.sponge = sponge;
    let velocity = Trial::run(backend, &fluid, Steps(1000), None)?.array("velocity")?;
    Ok(largest(velocity.chunks(2).map(|cell| (cell[0] - 0.1).hypot(cell[1]))))
}

/// The intensity in the third layer of cells behind an inlet, and the mean velocity there.
fn behind_inlet(backend: &Backend) -> Result<[f64; 2]> {
    let (speed, cells, samples) = (0.08, [12, 20, 16], 60);
    let faces = Boundary::new().x_min(Face::velocity([speed, 0.0, 0.0])).x_max(Face::Outflow);
    let fluid = Fluid::new(D3Q19, cells)
        .viscosity(0.001)
        .boundary(faces)
        .initial(Initial::new().velocity([speed, 0.0, 0.0]));
    let mut trial = Trial::run(
        backend,
        &fluid.inflow_turbulence(InflowTurbulence::new(0.05).length(7.0)),
        Steps(150),
        None,
    )?;
    let (mut sums, count) = ([0.0; 2], (samples * cells[1] * cells[2]) as f64);
    for _ in 0..samples {
        trial.solver.advance(30)?;
        for cell in trial.array("velocity")?.chunks(3).skip(2).step_by(cells[0]) {
            sums = [
                sums[0] + (cell[0] - speed).powi(2) + cell[1] * cell[1] + cell[2] * cell[2],
                sums[1] + cell[0],
            ];
        }
    }
    Ok([(sums[0] / count / 3.0).sqrt() / speed, sums[1] / count / speed])
}

/// Both.
pub fn sponge_and_inflow(backend: &Backend) -> Result<Vec<Comparison>> {
    let absorbed = left_over(backend, Some(Sponge::new(["all"], 20.0).velocity([0.1, 0.0])))?
        / left_over(backend, None)?;
    let [intensity, mean] = behind_inlet(backend)?;
    Ok(vec![
        Comparison::absolute("sound and a vortex after a sponge, over those without", absorbed, 0.0, 0.01),
        Comparison::relative("intensity behind a turbulent inlet", intensity, 0.05, 0.1),
        Comparison::relative("the mean velocity there, over the inlet's", mean, 1.0, 0.005),
    ])
}
