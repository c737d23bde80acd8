//! Shapes, and the references of the forces on them.

use crate::{assert_near, cpu, run};
use pentad_core::solver::Length;
use pentad_fluid::settings::Lattice::{D2Q9, D3Q19};
use pentad_fluid::settings::{Body, Boundary, Face, Fluid, Initial, Shape, Storage};
use pentad_fluid::validation::Trial;
use pentad_io::array::Array;
use std::f64::consts::PI;

fn driven(cells: &[usize]) -> Fluid {
    let lattice = if cells.len() == 2 { D2Q9 } else { D3Q19 };
    Fluid::new(lattice, cells)
        .viscosity(0.3)
        .storage(Storage::F64)
        .force([1e-6, 0.0, 0.0][..cells.len()].to_vec())
}

fn result(cells: &[usize], body: impl Into<Body>, steps: u64, name: &str) -> f64 {
    run(&driven(cells).body("b", body), steps).result(&format!("/bodies/b/{name}")).unwrap()
}

fn formula(text: &str) -> Shape {
    Shape::Expression(text.into())
}

#[test]
fn a_formula_a_condition_and_a_cylinder_equal_the_circle() {
    let drag = result(&[24, 20], Shape::circle([11.3, 9.6], 4.4), 300, "force/0");
    assert_near(result(&[24, 20], formula("hypot(x - 11.3, y - 9.6) - 4.4"), 300, "force/0"), drag, 1e-9);
    assert_near(result(&[24, 20], formula("(x - 11.3)^2 + (y - 9.6)^2 < 4.4^2"), 300, "force/0"), drag, 1e-9);
    let rod = Shape::Cylinder {
        center: vec![11.3, 9.6, 1.0],
        axis: vec![0.0, 0.0, 2.0],
        radius: 4.4,
        length: None,
    };
    assert_near(result(&[24, 20, 3], rod, 300, "force/0"), 3.0 * drag, 1e-9);
}

#[test]
fn a_mask_equals_the_box_whose_walls_are_half_way() {
    let cells: Vec<bool> =
        (0..20 * 24).map(|cell| (5..9).contains(&(cell % 24)) && (3..10).contains(&(cell / 24))).collect();
    let mask = |invert: bool| {
        let array =
            Array::new([20, 24], cells.iter().map(|&solid| solid != invert).collect::<Vec<_>>()).unwrap();
        Shape::Mask { file: array.into(), invert }
    };
    let block = Shape::Box { min: vec![5.0, 3.0], max: vec![9.0, 10.0] };
    for name in ["cd", "reference_area", "reference_length", "torque_center/0", "torque_center/1"] {
        let expected = result(&[24, 20], block.clone(), 50, name);
        assert_eq!(
            [false, true].map(|invert| result(&[24, 20], mask(invert), 50, name)),
            [expected; 2],
            "{name}"
        );
    }
    let solid = run(&driven(&[24, 20]).body("b", mask(false)), 0).array("solid").unwrap();
    assert!(solid.iter().zip(&cells).all(|(&flag, &solid)| flag == f64::from(solid)));
}

#[test]
fn a_picture_is_upright_and_dark_where_solid() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mask.png");
    let mut writer = png::Encoder::new(std::fs::File::create(&path).unwrap(), 4, 3).write_header().unwrap();
    writer.write_image_data(&[0, 90, 200, 255, 255, 255, 255, 255, 255, 255, 255, 255]).unwrap();
    writer.finish().unwrap();
    let mask = Shape::Mask { file: path.into(), invert: false };
    let solid = run(&driven(&[4, 3]).body("b", mask), 0).array("solid").unwrap();
    assert_eq!(solid, [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 0.0]);
}

#[test]
fn interpolated_walls_stand_where_the_shape_says() {
    // A slit of 13.4 cells. Whole cells would make it 14, and 14% more permeable.
    let slab = Shape::Box { min: vec![-1.0, 15.7], max: vec![3.0, 22.3] };
    let permeability = |omega| {
        let mut fluid = driven(&[2, 20]).omega(omega).body("slab", slab.clone());
        fluid.viscosity = None;
        run(&fluid, 20_000).result("/permeability").unwrap()
    };
    assert_near(permeability(0.6), 13.4f64.powi(3) / 12.0 / 20.0, 0.01);
    assert_near(permeability(1.7), permeability(0.6), 1e-8);
}

#[test]
fn the_default_area_is_the_shadow_along_the_drag() {
    let area = |shape: Shape, drag: [f64; 3]| {
        result(&[24; 3], Body::new(shape).drag_direction(drag), 0, "reference_area")
    };
    let rod =
        |length| Shape::Cylinder { center: vec![12.0; 3], axis: vec![0.0, 1.0, 0.0], radius: 3.0, length };
    assert_near(area(Shape::sphere([12.0; 3], 5.0), [1.0, 0.0, 0.0]), 25.0 * PI, 1e-12);
    assert_near(area(rod(None), [1.0, 0.0, 0.0]), 6.0 * 24.0, 1e-12);
    assert_near(area(rod(Some(10.0)), [0.0, -3.0, 0.0]), 9.0 * PI, 1e-12);
    let brick = Shape::Box { min: vec![8.0, 9.0, 10.0], max: vec![12.0, 15.0, 13.0] };
    assert_near(area(brick, [1.0, 1.0, 0.0]), (18.0 + 12.0) / 2f64.sqrt(), 1e-12);
    for drag in [[1.0, 0.0, 0.0], [1.0, 2.0, 3.0]] {
        assert_near(area(formula("hypot(x - 12.2, hypot(y - 12, z - 11.7)) - 5"), drag), 25.0 * PI, 0.02);
    }
}

#[test]
fn drag_and_lift_turn_with_their_direction() {
    let tilted = Body::new(Shape::circle([12.0, 10.0], 4.0)).drag_direction([3.0, 4.0]).reference_area(2.0);
    let mut trial = run(&driven(&[24, 20]).reference_velocity(0.01).body("b", tilted), 100);
    let unit = trial.result("/bodies/b/force/0").unwrap() / 1e-4;
    assert_near(trial.result("/bodies/b/cd").unwrap(), 0.6 * unit, 1e-9);
    assert_near(trial.result("/bodies/b/cl").unwrap(), -0.8 * unit, 1e-9);
}

#[test]
fn torque_in_3d_is_right_handed() {
    let ball = Body::new(Shape::sphere([8.0; 3], 3.0)).torque_center([8.0, 6.0, 3.0]);
    let mut trial = run(&driven(&[16; 3]).body("b", ball), 60);
    let drag = trial.result("/bodies/b/force/0").unwrap();
    assert_near(trial.result("/bodies/b/torque/1").unwrap(), 5.0 * drag, 1e-9);
    assert_near(trial.result("/bodies/b/torque/2").unwrap(), -2.0 * drag, 1e-9);
}

#[test]
fn means_leave_out_the_burn_in() {
    let inlet = Boundary::new().x_min(Face::velocity([0.002, 0.0])).x_max(Face::pressure(0.0)).y(Face::WALL);
    let fluid =
        Fluid::new(D2Q9, [30, 12]).viscosity(0.3).boundary(inlet).body("b", Shape::circle([10.0, 6.0], 2.5));
    let mut settled = run(&fluid.burn_in(6000), 2400);
    let [cd, mean, error] =
        ["cd", "cd_mean", "cd_mean_err"].map(|name| settled.result(&format!("/bodies/b/{name}")).unwrap());
    assert_near(mean, cd, 1e-5);
    assert!(error < 1e-5 * cd);
}

#[test]
fn a_formula_is_one_piece_like_a_circle_wherever_it_and_its_pivot_lie() {
    let across_the_face = formula("hypot(x - 16, min(abs(y - 1), 33 - y)) < 5");
    for (y, shape) in [(16.0, formula("hypot(x - 16, y - 16) < 5")), (1.0, across_the_face)] {
        let both = [shape, Shape::circle([16.0, y], 5.0)].map(Body::new);
        for (name, tolerance) in [("torque_center/1", 1e-9), ("reference_length", 0.01)] {
            let [found, expected] = both.clone().map(|body| result(&[32, 32], body, 0, name));
            assert_near(found, expected, tolerance);
        }
        let [found, expected] =
            both.map(|body| result(&[32, 32], body.torque_center([16.0, 0.0]), 200, "torque"));
        assert_near(found, expected, 1e-9);
    }
}

#[test]
fn a_shape_as_long_as_a_periodic_side_has_no_seam() {
    let slab = |end: f64| Shape::Box { min: vec![-end, 0.0], max: vec![8.0 + end, 4.4] };
    assert_eq!(result(&[8, 16], slab(0.0), 300, "force/0"), result(&[8, 16], slab(1.0), 300, "force/0"));
    let rod = |length| Shape::Cylinder {
        center: vec![2.0, 5.0, 5.0],
        axis: vec![1.0, 0.0, 0.0],
        radius: 3.2,
        length,
    };
    let [short, endless] = [Some(4.0), None].map(|length| result(&[4, 10, 10], rod(length), 100, "force/0"));
    assert_eq!(short, endless);
}

#[test]
fn a_slanted_cylinder_continues_across_periodic_faces_or_is_refused() {
    let rod =
        |y| Shape::Cylinder { center: vec![12.0; 3], axis: vec![1.0, y, 0.0], radius: 5.0, length: None };
    let solid = run(&driven(&[24; 3]).body("b", rod(1.0)), 0).array("solid").unwrap();
    let plane = |x| solid.iter().skip(x).step_by(24).sum::<f64>();
    assert!(
        (0..24).all(|x| plane(x) == plane(12)) && (plane(12) / (25.0 * PI * 2f64.sqrt()) - 1.0).abs() < 0.1
    );
    let endless = Trial::run(&cpu(), &driven(&[24; 3]).body("b", rod(0.37)), Length::Steps(0), None);
    assert!(endless.is_err_and(|error| error.message().contains("at a slant")));
}

#[test]
fn default_references_follow_the_lift_and_leave_out_what_a_wall_cuts_off() {
    let bar = Body::new(Shape::Box { min: vec![4.0; 3], max: vec![8.0, 20.0, 9.0] });
    assert_near(result(&[24; 3], bar.lift_direction([0.0, 0.0, 1.0]), 0, "reference_length"), 5.0, 1e-12);
    let bump =
        driven(&[32, 16]).boundary(Boundary::new().y(Face::WALL)).body("b", Shape::circle([16.0, 0.0], 5.0));
    assert_near(run(&bump, 0).result("/bodies/b/reference_area").unwrap(), 5.0, 0.01);
}

#[test]
fn a_body_that_meets_a_face_takes_the_pressure_on_its_wetted_area() {
    for sides in [Face::WALL, Face::pressure(1e-3)] {
        // A ledge of 5 by 6 cells lies along the floor, and ends at two faces.
        let faces = Boundary::new().all(Face::WALL).x(sides);
        let vessel = Fluid::new(D3Q19, [5, 10, 8]).viscosity(0.1).boundary(faces).reference_pressure(0.0);
        let ledge = Body::new(Shape::Expression("y < 6 and z < 3".into())).torque_center([0.0; 3]);
        let mut trial = run(&vessel.initial(Initial::new().pressure(1e-3)).body("ledge", ledge), 10);
        let expected = [("force", [0.0, -15.0, -30.0]), ("torque", [-90.0 + 22.5, 75.0, -37.5])];
        for (name, axis, part) in
            expected.iter().flat_map(|(name, parts)| (0..3).map(move |axis| (name, axis, parts[axis])))
        {
            let found = trial.result(&format!("/bodies/ledge/{name}/{axis}")).unwrap();
            assert!((found / 1e-3 - part).abs() < 1e-3, "{name} {axis}: {found}");
        }
    }
}
