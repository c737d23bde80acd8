//! Conduction and convection against closed forms and published numbers.

use super::{Trial, largest};
use crate::settings::Lattice::{D2Q9, D3Q19};
use crate::settings::{Boundary, Face, Fluid, Heat, HeatBoundary, HeatCondition, Initial, Shape};
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::Comparison;
use pentad_core::solver::Length::{Steps, Time};
use std::f64::consts::{PI, TAU};

/// A source between two cold walls in SI units, and a wall whose temperature oscillates.
fn slabs(backend: &Backend) -> Result<Vec<Comparison>> {
    let (width, conductivity, source, cold) =
        (0.01, 0.6, 1e5, HeatBoundary::new().y(HeatCondition::value(293.15)));
    let heat = Heat::new(conductivity / (1000.0 * 4180.0))
        .specific_heat(4180.0)
        .initial(293.15)
        .source(source)
        .boundary(cold);
    let slab = |cells: usize| Fluid::new(D2Q9, [1, cells]).boundary(Boundary::new().y(Face::WALL));
    let water = slab(32).size([width / 32.0, width]).viscosity(1e-6).density(1000.0).heat(heat);
    let mut trial = Trial::run(backend, &water, Time(1000.0), None)?;
    let (rise, flux) = (trial.result("/heat/max_temperature")? - 293.15, trial.result("/heat/flux/y_min")?);

    // The flux leads the wall's temperature by an eighth of a period.
    let (diffusivity, rate) = (0.1, TAU / 2400.0);
    let wall = HeatBoundary::new().y_min(HeatCondition::value("sin(2*pi*t/2400)"));
    let mut trial = Trial::run(
        backend,
        &slab(64).viscosity(0.02).heat(Heat::new(diffusivity).boundary(wall)),
        Steps(24_307),
        None,
    )?;
    let expected = (diffusivity * rate).sqrt() * (rate * 24_307.0 + PI / 4.0).sin();
    Ok(vec![
        Comparison::relative(
            "water with a source: rise in the middle",
            rise,
            source * width * width / (8.0 * conductivity),
            1e-4,
        ),
        Comparison::relative("its flux in W/m²", flux, -source * width / 2.0, 1e-4),
        Comparison::relative(
            "flux from a wall that oscillates",
            trial.result("/heat/flux/y_min")?,
            expected,
            0.005,
        ),
    ])
}

/// The steady state between two circles or spheres, of which the inner has a given temperature or a given flux.
fn shells(backend: &Backend, dimensions: usize, [inner, outer]: [f64; 2]) -> Result<Vec<Comparison>> {
    let (side, diffusivity) = (2 * outer as usize + 3, 0.5);
    let center = [outer + 1.21, outer + 1.37, outer + 1.44];
    let squares = Vec::from_iter(
        ["x", "y", "z"].iter().zip(center).take(dimensions).map(|(x, at)| format!("({x} - {at})^2")),
    );
    let (lattice, ball, area, resistance) = match dimensions {
        2 => (D2Q9, Shape::circle([center[0], center[1]], inner), TAU * inner, (outer / inner).ln() / TAU),
        _ => (
            D3Q19,
            Shape::sphere(center, inner),
            4.0 * PI * inner * inner,
            (1.0 / inner - 1.0 / outer) / (4.0 * PI),
        ),
    };
    let run = |condition| {
        let heat = Heat::new(diffusivity)
            .body("inner", condition)
            .body("outer", HeatCondition::value(0.0))
            .step_every(12);
        let vessel = Shape::Expression(format!("{} > {outer}^2", squares.join(" + ")));
        let fluid = Fluid::new(lattice, vec![side; dimensions])
            .viscosity(0.1)
            .body("inner", ball.clone())
            .body("outer", vessel);
        Trial::run(backend, &fluid.heat(heat), Steps((8.0 * (outer - inner).powi(2)) as u64), None)
    };
    let (mut held, mut heated) = (run(HeatCondition::value(1.0))?, run(HeatCondition::flux(0.01))?);
    let (name, rate) = (if dimensions == 2 { "circles" } else { "spheres" }, diffusivity / resistance);
    Ok(vec![
        Comparison::relative(
            format!("{name}: heat from the inner"),
            held.result("/heat/bodies/inner/rate")?,
            rate,
            0.005,
        ),
        Comparison::relative(
            format!("{name}: its mean flux"),
            held.result("/heat/bodies/inner/flux")?,
            rate / area,
            0.01,
        ),
        Comparison::relative(
            format!("{name}: a given flux reaches the outer"),
            heated.result("/heat/bodies/outer/rate")?,
            -0.01 * area,
            0.01,
        ),
        Comparison::relative(
            format!("{name}: the temperature that it takes"),
            heated.result("/heat/bodies/inner/temperature")?,
            0.01 * area / rate,
            0.02,
        ),
    ])
}

/// The heat that crosses Couette's flow, whose eddy viscosity is C² times its shear rate. At the walls only the fluid conducts.
fn eddies(backend: &Backend) -> Result<Comparison> {
    let (viscosity, diffusivity, constant, shear) = (0.002, 0.004, 0.8_f64, 0.01);
    let walls = HeatBoundary::new().y_min(HeatCondition::value(1.0)).y_max(HeatCondition::value(0.0));
    let fluid = Fluid::new(D2Q9, [1, 8])
        .viscosity(viscosity)
        .smagorinsky(constant)
        .boundary(Boundary::new().y_min(Face::WALL).y_max(Face::moving_wall([8.0 * shear, 0.0])))
        .initial(Initial::new().velocity(["0.01*y", "0"]))
        .heat(Heat::new(diffusivity).initial("1 - y/8").boundary(walls));
    let turbulent = diffusivity + (constant.powi(2) * shear - viscosity) / 0.85;
    let flux = Trial::run(backend, &fluid, Steps(12_000), None)?.result("/heat/flux/y_min")?;
    Ok(Comparison::relative(
        "flux across a shear with an eddy viscosity",
        flux,
        1.0 / (7.0 / turbulent + 1.0 / diffusivity),
        0.005,
    ))
}

/// Conduction in slabs and shells, and by eddies.
pub fn conduction(backend: &Backend) -> Result<Vec<Comparison>> {
    Ok([
        slabs(backend)?,
        shells(backend, 2, [8.3, 20.0])?,
        shells(backend, 3, [6.2, 13.0])?,
        vec![eddies(backend)?],
    ]
    .concat())
}

/// A uniform stream across a periodic square, with an initial temperature, after a time that ends between two of its steps.
fn carried(backend: &Backend, side: usize, diffusivity: f64, initial: &str) -> Result<(Trial, f64)> {
    let (steps, stream) = (20 * side as u64 + 5, Initial::new().velocity([0.05, -0.03]));
    let fluid = Fluid::new(D2Q9, [side; 2])
        .viscosity(0.02)
        .initial(stream)
        .heat(Heat::new(diffusivity).initial(initial));
    Ok((Trial::run(backend, &fluid, Steps(steps), None)?, steps as f64))
}

/// The root mean square error of a wave that has crossed the square, at a Péclet number of 2000.
fn wave_error(backend: &Backend, side: usize) -> Result<f64> {
    let (wave, diffusivity) = (TAU / side as f64, 0.05 * side as f64 / 2000.0);
    let (mut trial, time) = carried(backend, side, diffusivity, &format!("sin({wave}*(i - j))"))?;
    let exact = |cell: usize| {
        (wave * ((cell % side) as f64 - (cell / side) as f64 - 0.08 * time)).sin()
            * (-2.0 * diffusivity * wave * wave * time).exp()
    };
    let squares: f64 = trial
        .array("temperature")?
        .iter()
        .enumerate()
        .map(|(cell, value)| (value - exact(cell)).powi(2))
        .sum();
    Ok(squares.sqrt() / side as f64)
}

/// Poiseuille's flow from an inlet to an outlet between hot walls, at the Péclet number `peclet` on the mean velocity and the gap.
fn graetz(backend: &Backend, peclet: f64, steps: u64) -> Result<Trial> {
    let (profile, walls) = ("0.06*y*(32 - y)/256", HeatBoundary::new().y(HeatCondition::value(1.0)));
    let faces =
        Boundary::new().y(Face::WALL).x_min(Face::velocity([profile, "0"])).x_max(Face::pressure(0.0));
    let fluid = Fluid::new(D2Q9, [96, 32])
        .viscosity(0.02)
        .boundary(faces)
        .initial(Initial::new().velocity([profile, "0"]));
    Trial::run(backend, &fluid.heat(Heat::new(0.04 * 32.0 / peclet).boundary(walls)), Steps(steps), None)
}

/// The heat that leaves a channel over that which a cylinder in it gives, whose thermal boundary layer is under a cell thick.
fn behind_cylinder(backend: &Backend) -> Result<f64> {
    let faces = Boundary::new().y(Face::Slip).x_min(Face::velocity([0.06, 0.0])).x_max(Face::pressure(0.0));
    let fluid = Fluid::new(D2Q9, [56, 28])
        .viscosity(0.1)
        .boundary(faces)
        .body("rod", Shape::circle([20.3, 13.6], 5.2));
    let mut trial = Trial::run(
        backend,
        &fluid.heat(Heat::new(4e-4).body("rod", HeatCondition::value(1.0))),
        Steps(24_000),
        None,
    )?;
    let series = Vec::from_iter(trial.solver.columns().into_iter().zip(trial.solver.observe()?));
    let last =
        |name: &str| series.iter().find(|(column, _)| column == name).map_or(f64::NAN, |(_, value)| *value);
    Ok(-last("heat.rate.x_max") / last("heat.bodies.rod.rate"))
}

/// A wave and a front in a stream, the entrance of a heated channel, and the balance of heat at a curved wall.
pub fn advection(backend: &Backend) -> Result<Vec<Comparison>> {
    let [coarse, fine] = [wave_error(backend, 32)?, wave_error(backend, 64)?];
    let (mut front, _) = carried(backend, 40, 0.0, "(abs(x - 20) < 10)*(abs(y - 20) < 10)")?;
    let beyond = largest(front.array("temperature")?.iter().map(|value| value - value.clamp(0.0, 1.0)));

    // Shah and London's mean Nusselt number between plates, 1.849 x^(−1/3) for x = L / (Dh Pe) up to 0.0005, with Dh twice the gap.
    let (peclet, mut channel) = (1500.0, graetz(backend, 1500.0, 24_000)?);
    let (entrance, gained) = (96.0 / (64.0 * 2.0 * peclet), channel.result("/heat/temperature/x_max")?);
    let [wall, inlet, outlet] =
        ["y_min", "x_min", "x_max"].map(|face| channel.result(&format!("/heat/rate/{face}")));
    Ok(vec![
        Comparison::absolute("error of a wave of 64 cells at Péclet 2000", fine, 0.0, 0.005),
        Comparison::absolute("its order of convergence", (coarse / fine).log2(), 2.3, 0.5),
        Comparison::absolute("overshoot of a front without diffusion", beyond, 0.0, 1e-6),
        Comparison::relative("its mean", front.result("/heat/mean_temperature")?, 0.25, 1e-5),
        Comparison::relative(
            "Nusselt number of a channel's entrance",
            -(1.0 - gained).ln() / (4.0 * entrance),
            1.849 / entrance.cbrt(),
            0.03,
        ),
        Comparison::relative(
            "the heat that leaves it, over that from its walls",
            -(inlet? + outlet?) / (2.0 * wall?),
            1.0,
            1e-4,
        ),
        Comparison::relative("the same for a cylinder at Péclet 1600", behind_cylinder(backend)?, 1.0, 1e-4),
    ])
}

/// De Vahl Davis's cavity of air at a Rayleigh number, against his hot wall's Nusselt number and highest velocities.
fn cavity(
    backend: &Backend,
    side: usize,
    rayleigh: f64,
    [nusselt, u_max, v_max]: [f64; 3],
) -> Result<Vec<Comparison>> {
    let walls = HeatBoundary::new().x_min(HeatCondition::value(0.5)).x_max(HeatCondition::value(-0.5));
    let heat = Heat::new(1.0).buoyancy([0.0, 0.71 * rayleigh]).boundary(walls);
    let fluid = Fluid::new(D2Q9, [side; 2]).size([1.0; 2]).viscosity(0.71).boundary(Face::WALL).heat(heat);
    let mut trial = Trial::run(backend, &fluid, Time(2.0), Some(1e-3))?;
    let velocity = trial.array("velocity")?;
    // The centre lines lie between two rows of cells, and the peak is that of a parabola through three points.
    let peak = |component: usize| {
        let (along, across) = [(side, 1), (1, side)][component];
        let at = |index: usize, line: usize| velocity[2 * (index * along + line * across) + component];
        let line =
            Vec::from_iter((0..side).map(|index| at(index, side / 2 - 1).midpoint(at(index, side / 2))));
        let peaks = line.array_windows().filter(|[a, b, c]| b > a && b >= c);
        peaks.map(|[a, b, c]| b + (a - c).powi(2) / (8.0 * (2.0 * b - a - c))).fold(0.0, f64::max)
    };
    let [hot, cold] = ["x_min", "x_max"].map(|face| trial.result(&format!("/heat/flux/{face}")));
    Ok(vec![
        Comparison::relative("Nusselt number of the hot wall", hot?, nusselt, 0.01),
        Comparison::relative("that of the cold wall", -cold?, nusselt, 0.01),
        Comparison::relative("highest velocity on the upright centre line", peak(0), u_max, 0.015),
        Comparison::relative("highest velocity on the level one", peak(1), v_max, 0.015),
    ])
}

/// That cavity at a Rayleigh number of 10³.
pub fn slow_cavity(backend: &Backend) -> Result<Vec<Comparison>> {
    cavity(backend, 32, 1e3, [1.117, 3.649, 3.697])
}

/// The same at 10⁵.
pub fn fast_cavity(backend: &Backend) -> Result<Vec<Comparison>> {
    cavity(backend, 128, 1e5, [4.509, 34.73, 68.59])
}
