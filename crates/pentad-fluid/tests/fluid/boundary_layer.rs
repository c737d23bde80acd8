//! A body has forces only if the grid resolves its boundary layer, or the flow leaves it at sharp edges.

use crate::{assert_near, run};
use pentad_fluid::settings::Lattice::{D2Q9, D3Q19};
use pentad_fluid::settings::{Boundary, Face, Fluid, Initial, Mesh, Shape};
use pentad_fluid::validation::meshes::{sphere, tessellate};
use pentad_io::array::Array;
use pentad_io::mesh::Triangle;

const SPEED: f64 = 0.08;

/// Half a cylinder of so many cells across, after 20 passages at a Reynolds number of 100: its last cd as it is measured and as it
/// is reported, and the warnings.
fn cylinder(diameter: usize) -> (f64, f64, String) {
    let (size, passage) = (diameter as f64, diameter as f64 / SPEED);
    let inlet = Face::velocity([format!("{SPEED}*min(t/{}, 1)", 2.0 * passage).as_str(), "0"]);
    let fluid = Fluid::new(D2Q9, [14 * diameter, 4 * diameter])
        .viscosity(SPEED * size / 100.0)
        .boundary(Boundary::new().y(Face::Slip).x_min(inlet).x_max(Face::Outflow))
        .body("b", Shape::circle([4.0 * size + 0.2, 0.0], size / 2.0));
    let mut trial = run(&fluid, (20.0 * passage) as u64);
    let column = trial.solver.columns().iter().position(|name| name == "b.cd").unwrap();
    let warnings = pentad_fluid::plan(&fluid, &Default::default()).unwrap().notices().warnings;
    (trial.solver.observe().unwrap()[column], trial.result("/bodies/b/cd").unwrap(), format!("{warnings:?}"))
}

#[test]
fn a_drag_is_given_from_the_grid_on_where_it_is_right() {
    let [coarse, least, fine] = [6, 15, 30].map(cylinder);
    assert!(coarse.0 > 1.08 * fine.1, "{coarse:?} {fine:?}");
    assert!(coarse.1.is_nan() && coarse.2.contains("210 × 60 cells would resolve it"), "{coarse:?}");
    assert_near(least.1, fine.1, 0.03);
    assert_eq!(least.2, "[]");
}

fn mesh(triangles: Vec<Triangle>) -> Shape {
    let array = Array::new([triangles.len(), 3, 3], triangles.into_flattened().into_flattened()).unwrap();
    Shape::Mesh(Mesh::new(array).center([12.2, 8.1, 8.3]))
}

#[test]
fn only_short_bodies_with_sharp_edges_need_no_boundary_layer() {
    let brick = |length: f64, height: f64| Shape::Box {
        min: vec![6.0, 5.0, 5.0],
        max: vec![6.0 + length, 5.0 + height, 11.0],
    };
    let cylinder = |axis: [f64; 3]| Shape::Cylinder {
        center: vec![12.2, 8.1, 8.3],
        axis: axis.into(),
        radius: 4.0,
        length: Some(5.0),
    };
    let formula = |text: &str| Shape::Expression(text.into());
    for (name, shape, has_forces) in [
        ("cube", brick(6.0, 6.0), true),
        ("disc", cylinder([1.0, 0.0, 0.0]), true),
        ("cube from a formula", formula("max(max(abs(x - 12), abs(y - 8)), abs(z - 8)) < 3.2"), true),
        ("plate across the stream", mesh(tessellate([2, 2], |u, v| [0.0, 6.0 * u, 6.0 * v])), true),
        ("plate along it", brick(12.0, 1.0), false),
        ("wheel", cylinder([0.0, 0.0, 1.0]), false),
        ("meshed sphere", mesh(sphere(4.0, 1.0)), false),
        ("sphere from a formula", formula("hypot(hypot(x - 12, y - 8), z - 8) < 4"), false),
    ] {
        let faces = Boundary::new().x_min(Face::velocity([SPEED, 0.0, 0.0])).x_max(Face::Outflow);
        let mut trial = run(
            &Fluid::new(D3Q19, [32, 16, 16])
                .viscosity(1e-5)
                .initial(Initial::new().velocity([SPEED, 0.0, 0.0]))
                .boundary(faces)
                .body("b", shape),
            48,
        );
        let body = &trial.solver.report().unwrap().results["bodies"]["b"];
        assert!(
            ["cd", "cl", "force", "torque"].iter().all(|key| body[key].is_null() != has_forces),
            "{name}: {body}"
        );
    }
}

#[test]
fn a_flow_that_a_force_has_made_too_fast_gives_the_reason_at_its_end() {
    let fluid = Fluid::new(D2Q9, [48, 48])
        .viscosity(1e-3)
        .force([2e-5, 0.0])
        .body("b", Shape::circle([20.2, 24.1], 3.0));
    let report = run(&fluid, 2400).solver.report().unwrap();
    assert!(report.results["bodies"]["b"]["cd"].is_null());
    assert!(format!("{:?}", report.notices.warnings).contains("does not resolve the boundary layer"));
}

#[test]
fn a_stream_that_starts_through_a_body_gives_it_no_alternating_force() {
    let faces = Boundary::new().x_min(Face::velocity([SPEED, 0.0])).x_max(Face::Outflow);
    let fluid = Fluid::new(D2Q9, [192, 96]).viscosity(SPEED * 16.0 / 100.0).boundary(faces);
    let fluid =
        fluid.initial(Initial::new().velocity([SPEED, 0.0])).body("b", Shape::circle([60.2, 48.3], 8.0));
    let mut trial = run(&fluid, 2000);
    let even = trial.result("/bodies/b/cd").unwrap();
    trial.solver.advance(1).unwrap();
    assert_near(trial.result("/bodies/b/cd").unwrap(), even, 0.01);
}
