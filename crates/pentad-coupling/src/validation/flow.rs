//! Particles in flows whose solution is known.

use super::Scene;
use crate::interpolation::GRID_FACTOR;
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::{Comparison, largest};
use pentad_core::solver::Precision;
use std::f64::consts::{PI, TAU};

/// Heavy particles come to rest in a fluid that moves and fluctuates, and take up a quarter of its momentum.
pub fn momentum(backend: &Backend) -> Result<Vec<Comparison>> {
    let scene = Scene::new(
        r#"
        coupling.friction = 1
        fluid = { lattice = "D3Q19", cells = [6, 6, 6], viscosity = 0.1, temperature = 1e-4, initial.velocity = [0.04, 0, 0] }
        [particles]
        lattice.cubic = { cells = [3, 3, 3], density = 0.125 }
        masses = [2.6666666666666667]
        time_step = 0.5
        pair = [{ wca = { epsilon = 1e-4, sigma = 1.5 } }]"#,
    )?;
    let mut comparisons = Vec::new();
    for (precision, rounding) in [(Precision::F32, 2e-6), (Precision::F64, 1e-13)] {
        let mut trial = scene.clone().with(precision).run(backend, 1000)?;
        let total = [0, 1, 2].map(|axis| trial.result("coupling", &format!("/momentum/{axis}")));
        let [x, y, z] = total.map(|total| total.map_or(f64::NAN, |total| total / (216.0 * 0.04)));
        let name = format!("change of the total momentum, {precision:?}");
        comparisons.push(Comparison::absolute(name, largest([x - 1.0, y, z]), 0.0, rounding));
        let speed = trial.result("particles", "/mean_displacement_x")? / 1000.0;
        comparisons.push(Comparison::relative(format!("the common speed, {precision:?}"), speed, 0.03, 0.01));
    }
    Ok(comparisons)
}

/// A place in a cell at which the mobility is of no special kind.
const PLACE: [f64; 3] = [3.0, 3.2, 2.9];

/// The speed per force of a particle against the mean of a periodic fluid, which takes the opposite force: from its
/// displacement, and from its velocity.
fn mobilities(backend: &Backend, side: usize, settings: [f64; 3], place: [f64; 3]) -> Result<[f64; 2]> {
    const FORCE: f64 = 1e-7;
    let ([friction, mass, time_step], cells) = (settings, side.pow(3) as f64);
    let text = format!(
        r#"
        coupling.friction = {friction}
        fluid = {{ lattice = "D3Q19", cells = [{side}, {side}, {side}], viscosity = 0.2, force = [{}, 0, 0] }}
        particles = {{ masses = [{mass}], time_step = {time_step}, force = [{FORCE}, 0, 0], pair = [{{ ideal = true }}] }}"#,
        -FORCE / cells
    );
    let mut trial =
        Scene::new(&text)?.at(&[place])?.with(Precision::F64).run(backend, 2 * side.pow(2) as u64)?;
    let before = trial.array("particles.position")?[0];
    trial.solver.advance(20)?;
    // Without substeps the field is that after the particle's impulse, of which half belongs to the next step.
    let early = if time_step == 1.0 { 0.5 * FORCE / cells } else { 0.0 };
    let flow = trial.result("fluid", "/mean_velocity/0")? - early;
    let speeds =
        [(trial.array("particles.position")?[0] - before) / 20.0, trial.array("particles.velocity")?[0]];
    Ok(speeds.map(|speed| (speed - flow) / FORCE))
}

fn mobility_in(backend: &Backend, side: usize, settings: [f64; 3]) -> Result<f64> {
    mobilities(backend, side, settings, PLACE).map(|[mobility, _]| mobility)
}

/// The flow that a particle drags along is nearly the same all over a cell, and its velocity is that of its path.
pub fn even_mobility(backend: &Backend) -> Result<Vec<Comparison>> {
    let hasimoto = (2.837_297 / 16.0) / (6.0 * PI);
    let factor = |place| {
        mobilities(backend, 16, [1.0, 2.0, 1.0], place)
            .map(|[mobility, _]| 1.0 / (0.2 * (mobility - 1.0) + hasimoto))
    };
    let places =
        [("centre", [3.5; 3]), ("face", [3.0, 3.5, 3.5]), ("edge", [3.5, 3.0, 3.0]), ("corner", [3.0; 3])];
    let mut comparisons = Vec::new();
    for (name, place) in places {
        comparisons.push(Comparison::relative(
            format!("g at a cell's {name}"),
            factor(place)?,
            GRID_FACTOR,
            0.035,
        ));
    }
    let [of_path, of_velocity] = mobilities(backend, 8, [4.0, 0.2, 0.05], PLACE)?;
    comparisons.push(Comparison::relative(
        "a light particle's velocity, 20 substeps",
        of_velocity,
        of_path,
        0.02,
    ));
    Ok(comparisons)
}

/// 6πη μ = a constant − 2.837297/L + b/L³, and the friction adds 1/γ to μ, whatever the mass.
pub fn mobility(backend: &Backend) -> Result<Vec<Comparison>> {
    let [small, medium, large] = [10, 14, 20].map(|side| mobility_in(backend, side, [1.0, 2.0, 1.0]));
    let (small, medium) = (small?, medium?);
    let differences = |power: i32| {
        [14.0_f64.powi(-power) - 10.0_f64.powi(-power), 20.0_f64.powi(-power) - 14.0_f64.powi(-power)]
    };
    let ([a, b], [c, d]) = (differences(1), differences(3));
    let slope = 6.0 * PI * 0.2 * ((medium - small) * d - (large? - medium) * c) / (a * d - b * c);
    let bare = |settings| mobility_in(backend, 10, settings).map(|mobility| mobility - small + 1.0);
    // Between its steps the fluid does not flow away, which adds γ (Σ w²)² (1 − 1/n²)/12 with n steps of the particle.
    let held = 4.0 * 0.125_f64.powi(2) * (1.0 - 1.0 / 16.0) / 12.0;
    Ok(vec![
        Comparison::relative("the coefficient of 1/L", -slope, 2.837_297, 0.01),
        Comparison::relative("1/γ of a light particle", bare([0.25, 0.3, 1.0])?, 4.0, 1e-3),
        Comparison::relative(
            "1/γ with four steps to the fluid's",
            bare([4.0, 5.0, 0.25])?,
            0.25 + held,
            1e-3,
        ),
    ])
}

/// Tracers on the faces of a Couette cell and a rounding error from them. One wall slides, and the other is a body.
pub fn faces(backend: &Backend) -> Result<Vec<Comparison>> {
    const STEPS: u64 = 200;
    let near = |face: f64| [face.next_down(), face, face.next_up(), face - 1e-17, face - 1e-9];
    let heights = [&near(2.0)[..], &[2.2, 2.5, 4.0, 7.7], &near(8.0)].concat();
    let places = [near(0.0), near(4.0)].concat();
    let positions = Vec::from_iter(heights.iter().flat_map(|&y| places.iter().map(move |&x| [x, y, x])));
    let scene = Scene::new(
        r#"
        coupling.tracers = true
        particles = {}
        [fluid]
        lattice = "D3Q19"
        cells = [4, 8, 4]
        viscosity = 0.2
        boundary = { y_min.wall = {}, y_max.wall.velocity = [0.03, 0, -0.015] }
        bodies.floor.shape.box = { min = [-9, -9, -9], max = [9, 2, 9] }"#,
    )?;
    let in_precision = |(precision, tolerance): (Precision, f64)| {
        let mut trial = scene.clone().at(&positions)?.with(precision).run(backend, 600)?;
        let before = trial.array("particles.position")?;
        trial.solver.advance(STEPS)?;
        let after = trial.array("particles.position")?;
        let misses =
            before.chunks(3).zip(after.chunks(3)).zip(&positions).flat_map(|((before, after), start)| {
                let speed = 0.03 * (before[1] - 2.0) / 6.0;
                let rate = |axis: usize| (after[axis] - before[axis]) / STEPS as f64;
                // The start's sound has moved them a little, but no further.
                [
                    rate(0) - speed,
                    rate(1),
                    rate(2) + speed / 2.0,
                    ((before[1] - start[1]).abs() - 1e-3).max(0.0),
                ]
            });
        Ok(Comparison::absolute(
            format!("miss of the speeds, {precision:?}"),
            largest(misses) / 0.03,
            0.0,
            tolerance,
        ))
    };
    [(Precision::F32, 1e-4), (Precision::F64, 1e-10)].into_iter().map(in_precision).collect()
}

/// Tracers keep to their streamlines for two turns of a vortex. Euler's method would spiral outwards by 3%.
pub fn vortex(backend: &Backend) -> Result<Vec<Comparison>> {
    let scene = Scene::new(
        r#"
        coupling.tracers = true
        particles = {}
        [fluid]
        lattice = "D2Q9"
        cells = [64, 64]
        viscosity = 0.002
        magic = 0.01
        initial.velocity = ["0.05*sin(pi*x/32)*cos(pi*y/32)", "-0.05*cos(pi*x/32)*sin(pi*y/32)"]"#,
    )?;
    let radii = [2.0, 4.0, 6.0, 8.0];
    let mut trial = scene.at(&radii.map(|radius| [16.0 + radius, 16.0]))?.run(backend, 2560)?;
    let (positions, wave) = (trial.array("particles.position")?, TAU / 64.0);
    let radius = |at: &[f64]| ((wave * at[0]).sin() * (wave * at[1]).sin()).acos() / wave;
    let growth = positions.chunks(2).zip(radii).map(|(at, start)| radius(at) / start - 1.0);
    // The innermost turns almost at the centre's rate, which decays with the vortex.
    let decay = 2.0 * 0.002 * wave * wave;
    let angle = 0.05 * wave * (1.0 - (2.0 * wave).powi(2) / 4.0) * (1.0 - (-decay * 2560.0).exp()) / decay;
    let turned = 2.0 * TAU + (positions[1] - 16.0).atan2(positions[0] - 16.0);
    Ok(vec![
        Comparison::absolute("growth of a streamline's radius", largest(growth), 0.0, 0.002),
        Comparison::relative("the angle turned near the centre", turned, angle, 0.01),
    ])
}
