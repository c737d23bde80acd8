//! Bodies that turn or slide within their outlines.

use crate::{assert_near, cpu, run};
use pentad_core::ErrorKind;
use pentad_core::solver::{Context, Length};
use pentad_fluid::settings::Lattice::{D2Q9, D3Q19};
use pentad_fluid::settings::{Body, Boundary, Face, Fluid, Initial, Mesh, Motion, Shape, Storage};
use pentad_fluid::validation::Trial;
use pentad_fluid::validation::meshes::{tessellate, tube};
use pentad_io::array::Array;
use pentad_io::mesh::Triangle;

fn plane(shape: Shape, motion: Motion) -> Fluid {
    Fluid::new(D2Q9, [40, 30]).viscosity(0.1).body("b", Body::new(shape).motion(motion))
}

fn space(shape: Shape, motion: Motion) -> Fluid {
    Fluid::new(D3Q19, [4, 24, 24]).viscosity(0.1).body("b", Body::new(shape).motion(motion))
}

fn mesh(triangles: Vec<Triangle>) -> Shape {
    let array = Array::new([triangles.len(), 3, 3], triangles.into_flattened().into_flattened()).unwrap();
    Shape::Mesh(Mesh::new(array).center([2.0, 12.2, 11.9]))
}

fn turning(rate: f64) -> Motion {
    Motion::new().angular_velocity(rate)
}

#[test]
fn a_motion_that_cannot_run_names_its_key_and_its_cure() {
    let disc = || Shape::circle([20.2, 15.1], 6.0);
    let formula = |text: &str| Shape::Expression(text.into());
    let about_x = || Motion::new().angular_velocity([1e-3, 0.0, 0.0]);
    let walled = |fluid: Fluid| fluid.boundary(Boundary::new().all(Face::WALL));
    for (fluid, key, words) in [
        (plane(disc(), Motion::new().velocity([1e-9, 0.0])), ".velocity", "hold a travelling body at rest"),
        (plane(disc(), Motion::new().velocity(["0", "0.01*(t > 500)"])), ".velocity", "outline"),
        (plane(formula("abs(y - 9) < 2"), Motion::new().velocity([0.01, 1e-3])), ".velocity", "outline"),
        (
            plane(Shape::Box { min: vec![15.0, 10.0], max: vec![25.0, 20.0] }, turning(1e-3)),
            ".angular_velocity",
            "revolution",
        ),
        (plane(disc(), turning(1e-3).center([20.5, 15.1])), ".angular_velocity", "on its axis"),
        (
            space(mesh(tessellate([2, 2], |u, v| [4.0 * u, 9.0 * v, 0.0])), about_x()),
            ".angular_velocity",
            "outline",
        ),
        (plane(formula("hypot(x - 20, y - 15) < 6"), turning(1e-3)), "", "needs a center"),
        (plane(disc(), turning(0.1)), "", "speed of 0.6 at the body's wall, which is Mach 1.04"),
        (
            plane(disc(), Motion::new().angular_velocity("1e-4*t")).reference_velocity(0.1),
            "",
            "when t = 1000",
        ),
        (plane(disc(), turning(f64::NAN)), ".angular_velocity", "finite"),
        (plane(disc(), Motion::new().angular_velocity("1e-4*x")), ".angular_velocity", "rigid"),
        (plane(disc(), about_x()), ".angular_velocity", "anticlockwise"),
        (space(Shape::sphere([2.0, 12.0, 12.0], 5.0), turning(1e-3)), ".angular_velocity", "names no axis"),
        (plane(disc(), Motion::new().velocity([0.0; 3])), ".velocity", "2 dimensions"),
        (walled(plane(Shape::circle([20.3, 4.2], 6.0), turning(1e-3))), "", "leave a gap"),
    ] {
        let context = Context { length: Some(Length::Steps(1000)), ..Context::default() };
        let Err(error) = Trial::start(&cpu(), &fluid, &context, Default::default()) else {
            panic!("{key}: {words}")
        };
        assert_eq!(
            (error.kind(), error.key()),
            (ErrorKind::Input, Some(&*format!("fluid.bodies.b.motion{key}"))),
            "{error}"
        );
        assert!(error.remedy().is_some() && error.to_string().contains(words), "{error}");
    }
}

#[test]
fn a_meshed_shaft_turns_and_slides_like_a_cylinder() {
    let motion = || Motion::new().angular_velocity([2e-3, 0.0, 0.0]).velocity([0.01, 0.0, 0.0]);
    let cylinder = Shape::Cylinder {
        center: vec![2.0, 12.2, 11.9],
        axis: vec![1.0, 0.0, 0.0],
        radius: 5.0,
        length: None,
    };
    let [mut meshed, mut exact] =
        [mesh(tube(5.0, 4.0)), cylinder].map(|shape| run(&space(shape, motion()), 200));
    for path in ["/bodies/b/torque/0", "/bodies/b/force/0"] {
        assert!(exact.result(path).unwrap() < 0.0);
        assert_near(meshed.result(path).unwrap(), exact.result(path).unwrap(), 3e-3);
    }
    assert_near(exact.result("/reference_velocity").unwrap(), 0.01 * 2f64.sqrt(), 1e-6);
}

#[test]
fn the_force_on_a_turning_disc_is_the_momentum_that_the_fluid_loses() {
    let motion = Motion::new().angular_velocity("5e-3*sin(t/20)");
    let fluid = plane(Shape::circle([1.2, 15.1], 6.0), motion)
        .storage(Storage::F64)
        .initial(Initial::new().velocity([0.03, 0.0]));
    let mut trial = run(&fluid, 45);
    let momentum = |trial: &mut Trial| {
        let (density, velocity) = (trial.array("density").unwrap(), trial.array("velocity").unwrap());
        [0, 1].map(|axis| {
            density.iter().zip(velocity.chunks(2)).map(|(density, u)| density * u[axis]).sum::<f64>()
        })
    };
    let (before, force) =
        (momentum(&mut trial), [0, 1].map(|axis| trial.result(&format!("/bodies/b/force/{axis}")).unwrap()));
    trial.solver.advance(1).unwrap();
    let after = momentum(&mut trial);
    (0..2).for_each(|axis| assert_near(force[axis], before[axis] - after[axis], 1e-9));
    // Magnus's force on a disc that turns anticlockwise in a stream along x points down.
    assert!(force[1] < 0.0);
}

#[test]
fn a_steady_state_waits_for_the_last_change_of_a_motion() {
    let fluid =
        plane(Shape::circle([20.2, 15.1], 6.0), Motion::new().angular_velocity("1e-3*(1 + (t > 9000))"));
    let trial = Trial::run(&cpu(), &fluid, Length::Steps(50_000), Some(1e-3)).unwrap();
    assert!((9000..50_000).contains(&trial.solver.step()), "{}", trial.solver.step());
}
