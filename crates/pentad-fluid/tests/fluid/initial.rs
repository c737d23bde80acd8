//! The pressure that a start gets if the case gives only its velocity.

use crate::run;
use pentad_core::solver::Context;
use pentad_fluid::settings::Lattice::{D2Q9, D3Q19};
use pentad_fluid::settings::{Boundary, Collision, Face, Fluid, Initial, Shape};
use pentad_fluid::validation::largest;
use std::f64::consts::PI;

fn starting(fluid: Fluid, velocity: [&str; 2]) -> Fluid {
    fluid.viscosity(0.002).initial(Initial::new().velocity(velocity))
}

fn is_balanced(fluid: &Fluid) -> bool {
    let plan = pentad_fluid::plan(fluid, &Context::default()).unwrap();
    plan.notices().assumptions.iter().any(|assumption| assumption.key == "fluid.initial.pressure")
}

#[test]
fn a_vortex_between_walls_keeps_the_pressure_of_its_swirl() {
    // A swirl of U (r / R) exp(−r² / 2R²) has the pressure −U² exp(−r² / R²) / 2.
    let bell = "0.08/8 * exp(-((x - 40)^2 + (y - 36)^2)/128)";
    let velocity = [format!("-(y - 36) * {bell}"), format!("(x - 40) * {bell}")];
    let closed = Fluid::new(D2Q9, [80, 72]).boundary(Boundary::new().all(Face::WALL));
    let vortex = starting(closed, [&velocity[0], &velocity[1]]);
    let depth = 0.08f64.powi(2) / 2.0;
    for steps in [0, 17, 60] {
        let pressure = run(&vortex, steps).array("pressure").unwrap();
        let errors = pressure.iter().enumerate().map(|(cell, found)| {
            let radius = ((cell % 80) as f64 - 39.5).hypot((cell / 80) as f64 - 35.5);
            found - depth * (PI * 64.0 / (80.0 * 72.0) - (-radius * radius / 64.0).exp())
        });
        let error = largest(errors) / depth;
        assert!(error < 0.04, "{error} after {steps} steps");
    }
}

#[test]
fn taylor_and_greens_vortex_in_3d_starts_with_their_pressure() {
    let velocity = ["sin(x)*cos(y)*cos(z)", "-cos(x)*sin(y)*cos(z)", "0"];
    let fluid = Fluid::new(D3Q19, [32; 3]).size([2.0 * PI; 3]).viscosity(1.0 / 400.0);
    for mach in [0.1, 0.05] {
        let start = fluid.clone().mach(mach).initial(Initial::new().velocity(velocity));
        let errors =
            run(&start, 0).array("pressure").unwrap().into_iter().enumerate().map(|(cell, found)| {
                let [x, y, z] =
                    [1, 32, 1024].map(|stride| (PI * ((cell / stride % 32) as f64 + 0.5) / 8.0).cos());
                found - (x + y) * (z + 2.0) / 16.0
            });
        // The eddies carry their pressure along while sound settles it, which costs in proportion to the Mach number.
        let error = largest(errors) / 0.375;
        assert!(error < mach, "{error}");
    }
}

#[test]
fn only_incompressible_eddies_are_balanced() {
    let (square, eddies) = (Fluid::new(D2Q9, [32, 32]), ["0.05*sin(pi*y/16)", "0.05*sin(pi*x/16)"]);
    assert!(is_balanced(&starting(square.clone(), eddies)));
    let given = Initial::new().velocity(eddies).pressure(0.0);
    for (name, fluid) in [
        ("a wave of sound", starting(square.clone(), ["0.05*sin(pi*x/16)", "0"])),
        ("a parallel flow", starting(square.clone(), [eddies[0], "0"])),
        ("a flow through a wall", starting(square.clone().boundary(Boundary::new().y(Face::WALL)), eddies)),
        (
            "a flow through a body",
            starting(square.clone().body("post", Shape::circle([8.0, 8.0], 4.0)), eddies),
        ),
        ("the textbook's scheme", starting(square.clone().collision(Collision::Bgk), eddies)),
        ("a pressure that is given", square.viscosity(0.002).initial(given)),
    ] {
        assert!(!is_balanced(&fluid), "{name}");
    }
}

/// The pressure at a point of water in a box of 20 × 10 mm, every 7 steps from `first` on.
fn pressures(keys: &str, first: u64) -> Vec<f64> {
    let common = "lattice = 'D2Q9'\ncells = [60, 30]\nsize = [0.02, 0.01]\nviscosity = 1e-6\ndensity = 1000";
    let fluid = toml::from_str(&format!("{common}\nprobes.p = [0.005, 0.005]\n{keys}")).unwrap();
    let mut trial = crate::run(&fluid, first);
    let sample = |_| trial.solver.advance(7).and_then(|()| trial.result("/probes/p/pressure")).unwrap();
    (0..60).map(sample).collect()
}

/// The largest distance from the parabola through the first, the middle and the last value, over the largest value.
fn ringing(values: &[f64]) -> f64 {
    let [a, b, c] = [0, 29, 58].map(|index| values[index]);
    let smooth = |x: f64| b + x * (c - a) / 2.0 + x * x * ((a + c) / 2.0 - b);
    let misses = (0..).zip(values).map(|(index, value)| value - smooth(f64::from(index - 29) / 29.0));
    let largest = |largest: f64, value: f64| largest.max(value.abs());
    misses.fold(0.0, largest) / values.iter().copied().fold(0.0, largest)
}

#[test]
fn a_slit_between_two_pressures_has_their_gradient_from_the_first_step() {
    for start in ["", "initial.velocity = ['50 * y * (0.01 - y)', 0]"] {
        let faces = "boundary = { y.wall = {}, x_min.pressure = 0.02, x_max.pressure = 0 }";
        pressures(&format!("{faces}\n{start}"), 0)
            .into_iter()
            .for_each(|found| crate::assert_near(found, 0.015, 0.01));
    }
}

/// Some sound remains, since the viscous drag grows fastest at the start.
#[test]
fn a_force_on_a_body_makes_far_less_sound_than_at_a_uniform_pressure() {
    let pushed = "force = [0.1, 0]\nbodies.b.shape.circle = { center = [0.01, 0.005], radius = 0.002 }";
    let [balanced, uniform] =
        ["", "initial.pressure = 0"].map(|start| ringing(&pressures(&format!("{pushed}\n{start}"), 200)));
    assert!(balanced < uniform / 3.0, "{balanced} {uniform}");
}

#[test]
fn the_sound_of_a_sudden_inflow_leaves_an_empty_channel() {
    let inflow = "boundary = { y.wall = {}, x_min.velocity = [0.005, 0], x_max.pressure = 0 }";
    let found = ringing(&pressures(inflow, 2500));
    assert!(found < 0.02, "{found}");
}
