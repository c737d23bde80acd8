//! Bodies that turn or slide within their outlines, against exact flows.

use super::{Trial, largest};
use crate::settings::Lattice::{D2Q9, D3Q19};
use crate::settings::{Body, Fluid, Initial, Motion, Shape, Storage};
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::Comparison;
use pentad_core::solver::Length::Steps;
use std::f64::consts::{PI, TAU};

const VISCOSITY: f64 = 0.2;

/// The rate at which bodies turn.
const RATE: f64 = 5e-4;

/// The torques on a cylinder that turns in one at rest, and on the outer one if that turns in its place, and the change of mass.
fn couette(backend: &Backend) -> Result<Vec<Comparison>> {
    let (center, [a, b]) = ([24.3, 23.9], [11.0, 22.0]);
    let exact = 4.0 * PI * VISCOSITY * RATE * (a * a * b * b) / (b * b - a * a);
    let (rotor, housing) = (
        Body::new(Shape::circle(center, a)),
        Body::new(Shape::Expression(format!("hypot(x - 24.3, y - 23.9) > {b}"))),
    );
    let run = |rotor: Body, housing: Body| {
        let fluid = Fluid::new(D2Q9, [48, 48]).viscosity(VISCOSITY).storage(Storage::F64);
        Trial::run(backend, &fluid.body("rotor", rotor).body("housing", housing), Steps(800), None)
    };
    let turning = Motion::new().angular_velocity(RATE);
    let mut inner = run(rotor.clone().motion(turning.clone()), housing.clone())?;
    let mut outer = run(rotor, housing.motion(turning.center(center)))?;
    let cells = inner.result("/porosity")? * 48.0 * 48.0;
    Ok(vec![
        Comparison::relative(
            "torque on a cylinder that turns",
            inner.result("/bodies/rotor/torque")?,
            -exact,
            0.01,
        ),
        Comparison::relative(
            "torque on a housing that turns",
            outer.result("/bodies/housing/torque")?,
            -exact,
            0.01,
        ),
        Comparison::relative("mass between them", inner.result("/mass")?, cells, 1e-12),
    ])
}

/// The torque on a sphere that turns about a slanted axis, in a sphere at rest: 8πμΩ a³b³ / (b³ − a³).
fn spheres(backend: &Backend) -> Result<Vec<Comparison>> {
    let (axis, [a, b]) = ([2.0 / 7.0, -3.0 / 7.0, 6.0 / 7.0], [8.0_f64, 15.0]);
    let ball = Body::new(Shape::sphere([16.2, 15.9, 16.1], a))
        .motion(Motion::new().angular_velocity(axis.map(|part| RATE * part)));
    let shell = Shape::Expression(format!("hypot(hypot(x - 16.2, y - 15.9), z - 16.1) > {b}"));
    let fluid = Fluid::new(D3Q19, [32; 3]).viscosity(VISCOSITY).body("ball", ball).body("shell", shell);
    let (mut trial, exact) = (
        Trial::run(backend, &fluid, Steps(300), None)?,
        8.0 * PI * VISCOSITY * RATE / (a.powi(-3) - b.powi(-3)),
    );
    let compare = |index: usize| {
        let torque = trial.result(&format!("/bodies/ball/torque/{index}"))?;
        Ok(Comparison::relative(
            format!("torque on a sphere, component {index}"),
            torque,
            -exact * axis[index],
            0.01,
        ))
    };
    (0..3).map(compare).collect()
}

/// How far a fluid that moves with a slanted belt changes, as a share of its speed.
fn carried(backend: &Backend) -> Result<f64> {
    let velocity = [0.04, 0.02];
    let belt = Body::new(Shape::Expression("sin(pi*(x - 2*y)/12) > 0.55".into()))
        .motion(Motion::new().velocity(velocity));
    let fluid = Fluid::new(D2Q9, [24, 12])
        .viscosity(0.02)
        .storage(Storage::F64)
        .initial(Initial::new().velocity(velocity));
    let mut trial = Trial::run(backend, &fluid.body("belt", belt), Steps(100), None)?;
    let (velocities, solid) = (trial.array("velocity")?, trial.array("solid")?);
    let errors = velocities.iter().enumerate().filter(|(index, _)| solid[index / 2] == 0.0);
    Ok(largest(errors.map(|(index, value)| value / velocity[index % 2] - 1.0)))
}

/// The friction on a plate that oscillates in its plane, which leads its velocity by an eighth of a period. The plate is as
/// thick as its cells, since the force would otherwise include the inertia of the fluid that makes up the difference.
fn stokes_layer(backend: &Backend) -> Result<Comparison> {
    let (speed, period, viscosity) = (0.01, 1600, 0.1);
    let frequency = TAU / period as f64;
    let motion = Motion::new().velocity([format!("{speed}*sin({frequency}*t)").as_str(), "0"]);
    let plate = Body::new(Shape::Expression("abs(y - 50.2) < 1.5".into())).motion(motion);
    let fluid = Fluid::new(D2Q9, [2, 100]).viscosity(viscosity).storage(Storage::F64).body("plate", plate);
    let force =
        Trial::run(backend, &fluid, Steps(6 * period + period / 8), None)?.result("/bodies/plate/force/0")?;
    Ok(Comparison::relative(
        "friction on a plate that oscillates",
        force,
        -4.0 * speed * (viscosity * frequency).sqrt(),
        0.01,
    ))
}

/// All of those.
pub fn within_outlines(backend: &Backend) -> Result<Vec<Comparison>> {
    let carried =
        Comparison::absolute("change of a fluid that moves with a belt", carried(backend)?, 0.0, 1e-12);
    Ok([couette(backend)?, spheres(backend)?, vec![carried, stokes_layer(backend)?]].concat())
}
