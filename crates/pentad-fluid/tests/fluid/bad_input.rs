//! Settings that cannot run are refused at their key, with a remedy.

use crate::cpu;
use pentad_core::ErrorKind;
use pentad_core::solver::{Context, Length};
use pentad_fluid::settings::Lattice::{D2Q9, D3Q19};
use pentad_fluid::settings::{Body, Boundary, Collision, Face, Fluid, Initial, Shape};
use pentad_fluid::validation::Trial;
use pentad_io::array::Array;

fn base() -> Fluid {
    Fluid::new(D2Q9, [20, 10]).omega(1.5)
}

fn physical() -> Fluid {
    Fluid::new(D2Q9, [20, 10]).size([2.0, 1.0]).viscosity(0.01)
}

fn inlet(face: Face) -> Fluid {
    base().boundary(Boundary::new().all(Face::WALL).x_min(face))
}

fn context() -> Context {
    Context { length: Some(Length::Steps(1000)), ..Context::default() }
}

#[test]
fn bad_settings_name_their_key_and_their_cure() {
    let start = |initial: Initial| base().initial(initial);
    let formula = |text: &str| base().body("b", Shape::Expression(text.into()));
    let disc = || Body::new(Shape::circle([5.0, 5.0], 3.0));
    let sideways = Array::new([20, 10], vec![1.0; 200]).unwrap();
    for (fluid, key, words) in [
        (Fluid::new(D3Q19, [20, 10]).omega(1.0), "cells", "3 dimensions"),
        (Fluid::new(D3Q19, [1 << 24; 3]).omega(1.0), "cells", "more memory"),
        (Fluid::new(D2Q9, [20, 10]), "viscosity", "missing"),
        (base().omega(f64::NAN), "omega", "between 0 and 2"),
        (base().viscosity(0.1), "omega", "together with viscosity"),
        (base().mach(0.1), "mach", "lattice units"),
        (base().density(0.0), "density", "above 0"),
        (base().collision(Collision::Bgk).magic(0.25), "magic", "single rate"),
        (base().measure_every(0), "measure_every", "1 or more"),
        (physical(), "reference_velocity", "missing"),
        (physical().size([2.0, 2.0]), "size", "give [2, 1]"),
        (physical().mach(0.1).omega(1.0), "omega", "together with mach"),
        (physical().reference_velocity(1.0).mach(0.7), "mach", "Mach 0.7; the limit is 0.6"),
        (physical().reference_velocity(1.0).viscosity(1e-30), "viscosity", "omega = 2"),
        (base().force([1e-5, 0.0, 0.0]), "force", "3 entries"),
        (base().force([1.0, 0.0]), "force", "in one step"),
        (base().force(["0", "1e-9/(i - 4)"]), "force.1", "inf at (x, y) = (4.5, 0.5)"),
        (start(Initial::new().velocity(["0.5*(i == 7)*(j == 3)", "0"])), "initial.velocity", "(7.5, 3.5)"),
        (start(Initial::new().velocity(["z", "0"])), "initial.velocity.0", "z"),
        (start(Initial::new().density("1 - x/10")), "initial.density", "above 0"),
        (start(Initial::new().density(1.0).pressure(0.0)), "initial.pressure", "together"),
        (start(Initial::new().density(sideways)), "initial.density", "[20, 10], but the cells need [10, 20]"),
        (base().boundary(Boundary::new().y_max(Face::WALL)), "boundary.y_max", "y_min, is periodic"),
        (base().boundary(Boundary::new().z(Face::WALL)), "boundary.z", "no z axis"),
        (inlet(Face::moving_wall([0.1, 0.0])), "boundary.x_min.wall.velocity", "crosses the wall"),
        (inlet(Face::velocity(["t/1000", "0"])), "boundary.x_min.velocity", "when t = 1000"),
        (inlet(Face::velocity(["1e-3/(y - 4)", "0"])), "boundary.x_min.velocity.0", "finite"),
        (inlet(Face::pressure(-1.0)).reference_pressure(0.0), "boundary.x_min.pressure", "density -2"),
        (base().body("b", Shape::sphere([5.0; 3], 2.0)), "bodies.b.shape", "use a circle"),
        (base().body("b", Shape::circle([5.0, 25.0], 2.0)), "bodies.b.shape", "y from 0 to 10"),
        (base().body("b", Shape::circle([5.0, 5.0], 0.1)), "bodies.b.shape", "no cell"),
        (base().body("b", Shape::circle([5.0, 5.0], -1.0)), "bodies.b.shape.circle.radius", "above 0"),
        (
            base().body("b", Shape::Box { min: vec![3.0, 3.0], max: vec![5.0, 2.0] }),
            "bodies.b.shape.box.max",
            "above",
        ),
        (base().body("b", disc().drag_direction([0.0, 0.0])), "bodies.b.drag_direction", "no direction"),
        (formula("x > 100"), "bodies.b.shape", "no cell"),
        (formula("x - t"), "bodies.b.shape.expression", "stays in place"),
        (formula("sqrt(x - 3) - 1"), "bodies.b.shape", "NaN"),
        (formula("x > -1"), "bodies", "no fluid"),
        (base().probe("p", [21.0, 1.0]), "probes.p", "outside"),
        (base().body("b", disc()).probe("p", [5.0, 5.0]), "probes.p", "inside a body"),
    ] {
        let Err(error) = Trial::start(&cpu(), &fluid, &context(), Default::default()) else {
            panic!("{key}: {words}")
        };
        assert_eq!(
            (error.kind(), error.key()),
            (ErrorKind::Input, Some(&*format!("fluid.{key}"))),
            "{error}"
        );
        assert!(error.remedy().is_some() && error.to_string().contains(words), "{error}");
    }
}

#[test]
fn the_mach_number_warns_above_three_tenths_and_is_allowed_up_to_six() {
    let warnings = |mach| {
        pentad_fluid::plan(&physical().reference_velocity(1.0).mach(mach), &context())
            .unwrap()
            .notices()
            .warnings
    };
    assert_eq!([0.3, 0.31, 0.6].map(|mach| warnings(mach).len()), [0, 1, 1]);
}

#[test]
fn a_divergence_is_placed_in_time_and_space() {
    let spike = "0.33 * sin(2*i) * (hypot(x - 150, y - 40) < 6)";
    let fluid = Fluid::new(D2Q9, [200, 100]).collision(Collision::Bgk).omega(1.9999).measure_every(5);
    let fluid =
        fluid.initial(Initial::new().velocity([spike, "0"]).density("1 - 0.95*(hypot(x - 150, y - 40) < 3)"));
    let error = Trial::run(&cpu(), &fluid, Length::Steps(2000), None).err().unwrap();
    let (_, place) = error.message().split_once("around (x, y) = (").unwrap();
    let place: Vec<f64> =
        place.split([',', ')']).take(2).map(|number| number.trim().parse().unwrap()).collect();
    assert!((place[0] - 150.0).hypot(place[1] - 40.0) < 10.0, "{error}");
    assert!(
        error.kind() == ErrorKind::Failure && error.message().contains("by step") && error.remedy().is_some()
    );
}
