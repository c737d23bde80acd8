//! What walls and faces conserve, deliver and let through.

use crate::{assert_near, cpu, run};
use pentad_core::communicator::{Communicator, on_thread_ranks};
use pentad_core::solver::Context;
use pentad_fluid::settings::Lattice::{D2Q9, D3Q19, D3Q27};
use pentad_fluid::settings::{Boundary, Collision, Face, Fluid, Initial, Lattice, Shape, Storage};
use pentad_fluid::validation::Trial;
use pentad_io::array::Array;
use pentad_io::value::{Value, Vector};
use std::f64::consts::PI;

fn fluid(lattice: Lattice, cells: &[usize], viscosity: f64) -> Fluid {
    Fluid::new(lattice, &cells[..lattice.dimensions()]).viscosity(viscosity).storage(Storage::F64)
}

fn vector(lattice: Lattice, components: [&str; 3]) -> Vector {
    Vector::Components(components[..lattice.dimensions()].iter().map(|&text| Value::from(text)).collect())
}

fn formula(text: &str) -> Shape {
    Shape::Expression(text.into())
}

fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().map(f64::abs).max_by(f64::total_cmp).unwrap()
}

/// A result at every `every`th of the next steps.
fn record(trial: &mut Trial, column: &str, samples: usize, every: u64) -> Vec<f64> {
    let place = trial.solver.columns().iter().position(|name| name == column).unwrap();
    let mut sample = || {
        trial.solver.advance(every).unwrap();
        trial.solver.observe().unwrap()[place]
    };
    (0..samples).map(|_| sample()).collect()
}

#[test]
fn no_wall_makes_or_loses_mass() {
    for lattice in [D2Q9, D3Q19, D3Q27] {
        let lid = Face::moving_wall(vector(lattice, ["0.08*sin(x/5 + t/40)", "0", "0.03*cos(x/3)"]));
        let side = Face::moving_wall(vector(lattice, ["0", "0.004*y", "0.02"]));
        let cavity = fluid(lattice, &[17, 14, 7], 0.03)
            .boundary(Boundary::new().all(Face::WALL).y_max(lid).x_max(side))
            .body("at_the_lid", formula("hypot(x - 4.2, y - 13) < 3.1"))
            .body("beside_it", formula("hypot(x - 7.3, y - 8.4) < 2.6"))
            .body("sheet", formula("abs(x - 0.4*y - 8.1) < 0.15 and y > 6"));
        assert_near(
            run(&cavity, 600).result("/mass").unwrap(),
            run(&cavity, 0).result("/mass").unwrap(),
            1e-13,
        );
    }
}

#[test]
fn thin_and_diagonal_walls_do_not_leak() {
    let diagonal: Vec<bool> = (0..16 * 16).map(|cell| cell % 16 == cell / 16).collect();
    let walls = [
        (D2Q9, Shape::Mask { file: Array::new([16, 16], diagonal).unwrap().into(), invert: false }),
        (D2Q9, formula("abs((x - y + 8.5) % 16 - 8) < 0.05")),
        (D2Q9, Shape::Box { min: vec![5.01, -1.0], max: vec![5.011, 17.0] }),
        (D3Q19, formula("abs(x - 8 - 3*sin(pi*y/8) - cos(pi*z/2)) < 0.1")),
        (D3Q27, formula("(i + j + 4*k) % 16 < 0.3")),
    ];
    for (number, (lattice, wall)) in walls.into_iter().enumerate() {
        let across =
            [["1e-6", "-1e-6", "0"], ["1e-6", "0", "0"], ["1e-6", "1e-6", "4e-6"]][[0, 0, 1, 1, 2][number]];
        let pushed = fluid(lattice, &[16, 16, 4], 0.3).force(vector(lattice, across)).body("wall", wall);
        let mut trial = run(&pushed, 3000);
        let [through, cd] = ["/max_speed", "/bodies/wall/cd"].map(|path| trial.result(path).unwrap());
        assert!(cd.is_nan(), "a drag coefficient of {cd} without a flow");
        assert!(through < 1e-10, "wall {number} lets {through} through");
    }
}

#[test]
fn a_probe_beside_a_thin_wall_reads_its_own_side() {
    let plate = Shape::Box { min: vec![7.95, -1.0], max: vec![8.05, 5.0] };
    let halves = fluid(D2Q9, &[16, 4], 0.1).initial(Initial::new().pressure("1e-3*(x < 8)"));
    let halves = halves.boundary(Boundary::new().x(Face::WALL)).body("plate", plate).probe("p", [7.9, 2.0]);
    assert_near(run(&halves, 100).result("/probes/p/pressure").unwrap(), 1e-3, 1e-9);
}

/// The mass that an inlet brings into a duct in its first step.
fn delivered(lattice: Lattice, inlet: [&str; 3], body: Option<&str>) -> f64 {
    let faces = Boundary::new()
        .all(Face::WALL)
        .x_min(Face::velocity(vector(lattice, inlet)))
        .x_max(Face::pressure(0.0));
    let duct = fluid(lattice, &[14, 10, 9], 0.1).boundary(faces);
    let duct = body.into_iter().fold(duct, |duct, body| duct.body("wall", formula(body)));
    run(&duct, 1).result("/mass").unwrap() - run(&duct, 0).result("/mass").unwrap()
}

#[test]
fn a_velocity_face_delivers_the_integral_of_its_value() {
    for (lattice, depth) in [(D2Q9, 1.0), (D3Q19, 9.0), (D3Q27, 9.0)] {
        for (inlet, body, integral, tolerance) in [
            (["0.01", "0.02*sin(y)", "0.01"], None, 0.1, 1e-10),
            (["0.01*sin(pi*y/10)", "0", "0"], None, 0.2 / PI, 1e-8),
            (["0.01*(3 < y < 6.37)", "0", "0"], None, 0.0337, 1e-6),
            (["0.02*min(t, 10)*(3 < y < 6.37)", "0", "0"], None, 0.0337, 1e-6),
            (["0.02*min(t, 10)", "0.01", "0"], Some("y < 2.8"), 0.072, 1e-4),
        ] {
            assert_near(delivered(lattice, inlet, body), integral * depth, tolerance);
        }
    }
    let pipe = Some("hypot(y - 5, z - 4.6) > 3.7");
    assert_near(delivered(D3Q19, ["0.01", "0", "0"], pipe), 0.01 * PI * 3.7 * 3.7, 1e-3);
}

#[test]
fn velocity_faces_that_balance_keep_the_mass_where_they_meet() {
    let faces = Boundary::new()
        .all(Face::WALL)
        .x_min(Face::velocity(["0.03*sin(t/50)", "0.01"]))
        .y_max(Face::velocity(["0.01*cos(t/30)", "0.003*x*sin(t/50)"]));
    assert_near(
        run(&fluid(D2Q9, &[20, 20], 0.05).boundary(faces), 333).result("/mass").unwrap(),
        400.0,
        1e-12,
    );
}

fn between_pressures(inlet: impl Into<Value>) -> Boundary {
    Boundary::new().y(Face::WALL).x_min(Face::pressure(inlet)).x_max(Face::pressure(0.0))
}

#[test]
fn a_short_channel_has_poiseuilles_flow() {
    for (lattice, viscosity, peak) in [(D2Q9, 0.2, 1e-4), (D2Q9, 0.004, 0.012), (D3Q27, 0.02, 0.01)] {
        let channel = fluid(lattice, &[12, 16, 2], viscosity);
        let channel = channel.boundary(between_pressures(8.0 * viscosity * peak * 12.0 / 256.0));
        let velocity = run(&channel, (250.0 / viscosity) as u64).array("velocity").unwrap();
        let misses = velocity.chunks(lattice.dimensions()).enumerate().flat_map(|(cell, u)| {
            let y = (cell / 12 % 16) as f64 + 0.5;
            [u[0] / peak - y * (16.0 - y) / 64.0, u[1] / peak]
        });
        assert!(largest(misses) < 5e-3, "{lattice:?} at a viscosity of {viscosity}");
    }
}

#[test]
fn a_short_pipe_flows_as_an_endless_one() {
    let pipe = fluid(D3Q19, &[5, 14, 14], 0.1).body("wall", formula("hypot(y - 7, z - 7.1) > 5.7"));
    let speed = |pipe: Fluid| run(&pipe, 1500).result("/mean_velocity/0").unwrap();
    assert_near(
        speed(pipe.clone().boundary(between_pressures(5e-6))),
        speed(pipe.force([1e-6, 0.0, 0.0])),
        1e-4,
    );
}

#[test]
fn a_pulsing_pressure_gives_womersleys_amplitude() {
    // The layers at the walls are thin, so the middle moves as a plug, at a cell's Reynolds number of 12.
    let (rate, peak) = (2.0 * PI / 4000.0, 0.03);
    let drive = format!("{}*min(t/8000, 1)^2*sin({rate}*t)", peak * rate * 24.0);
    let channel = fluid(D2Q9, &[24, 32], 0.0025).boundary(between_pressures(drive.as_str()));
    let speeds = record(&mut run(&channel.probe("p", [12.0, 16.0]), 12_000), "p.velocity_x", 100, 40);
    assert_near((speeds[49] - speeds[99]) / 2.0, peak, 0.01);
}

#[test]
fn an_outflow_returns_under_two_percent_of_a_pulse() {
    for (lattice, axis, side) in [(D2Q9, 0, 1.0), (D2Q9, 1, -1.0), (D3Q19, 2, 1.0)] {
        let (mut cells, mut probe) = ([2; 3], [1.0; 3]);
        (cells[axis], probe[axis]) = (240, 120.0 + side * 70.0);
        let faces = [Boundary::x, Boundary::y, Boundary::z][axis](Boundary::new(), Face::Outflow);
        let pulse = format!("1 + 1e-3*exp(-(({} - 120)/10)^2)", ["x", "y", "z"][axis]);
        let tube =
            fluid(lattice, &cells, 0.01).boundary(faces).initial(Initial::new().density(pulse.as_str()));
        let tube = tube.storage(Storage::F32).probe("p", &probe[..lattice.dimensions()]);
        let pressures = record(&mut run(&tube, 0), "p.pressure", 420, 1);
        let (leaving, returning) = pressures.split_at(200);
        assert!(largest(returning.iter().copied()) < 0.02 * largest(leaving.iter().copied()));
    }
}

#[test]
fn a_vortex_leaves_by_an_outflow() {
    let bell = "0.025*exp(0.5 - ((x - 40)^2 + (y - 24)^2)/50)";
    let [u, v] = [format!("0.05 - (y - 24)/5*{bell}"), format!("(x - 40)/5*{bell}")];
    let start = Initial::new().velocity([u.as_str(), v.as_str()]).pressure(format!("-({bell})^2/2").as_str());
    let faces = Boundary::new().x_min(Face::velocity([0.05, 0.0])).x_max(Face::Outflow);
    let velocity = run(&fluid(D2Q9, &[80, 48], 0.005).boundary(faces).initial(start), 1600).array("velocity");
    let left = largest(velocity.unwrap().chunks(2).map(|u| (u[0] - 0.05).hypot(u[1])));
    assert!(left < 0.02 * 0.025, "{left}");
}

#[test]
fn an_outflow_holds_a_mean_pressure_of_zero() {
    for (storage, tolerance) in [(Storage::F32, 0.01), (Storage::F16, 0.2)] {
        let inlet = Face::velocity(["0.05*y*(16 - y)/64", "0"]);
        let faces = Boundary::new().y(Face::WALL).x_min(inlet).x_max(Face::Outflow);
        let channel = fluid(D2Q9, &[48, 16], 0.03).storage(storage).boundary(faces).force([2e-5, 0.0]);
        let pressure =
            run(&channel.probe("end", [48.0, 8.0]), 12_000).result("/probes/end/pressure").unwrap();
        assert!(pressure.abs() < tolerance * 0.05 * 0.05, "{storage:?}: {pressure}");
    }
}

#[test]
fn sound_does_not_ring_between_an_inlet_and_a_pressure_face_past_a_body() {
    for inflow in ["0.03", "0.03*min(t/50, 1)"] {
        let faces = Boundary::new().x_min(Face::velocity([inflow, "0"])).x_max(Face::pressure(0.0));
        let stream =
            fluid(D2Q9, &[120, 40], 0.01).boundary(faces).body("b", Shape::circle([30.0, 20.0], 3.0));
        let mut trial = run(&stream.probe("end", [120.0, 5.0]), 14_000);
        let drags = record(&mut trial, "b.cd", 40, 21);
        assert!(largest(drags.iter().map(|drag| drag / drags[0] - 1.0)) < 2e-3, "{inflow}: {drags:?}");
        assert!(trial.result("/probes/end/pressure").unwrap().abs() < 0.02 * 0.03 * 0.03);
    }
}

#[test]
fn sound_does_not_ring_between_two_pressures_past_a_bluff_body() {
    let faces = Boundary::new().y(Face::WALL).x_min(Face::pressure(0.28)).x_max(Face::pressure(0.0));
    let channel =
        Fluid::new(D2Q9, [192, 64]).size([12.0, 4.0]).viscosity(0.008).reference_velocity(1.0).mach(0.1);
    let channel = channel.boundary(faces).initial(Initial::new().velocity([1.0, 0.0]));
    let drags = record(&mut run(&channel.body("b", Shape::circle([4.0, 2.1], 0.5)), 40_000), "b.cd", 100, 24);
    // The shedding alone swings it by 1.5%, and ringing sound by 7%.
    assert!(largest(drags.iter().map(|drag| drag / drags[0] - 1.0)) < 0.025, "{drags:?}");
}

#[test]
fn a_pressure_face_holds_its_value_while_the_inflow_changes() {
    let faces =
        Boundary::new().x_min(Face::velocity(["0.03*min(t/3000, 1)^2", "0"])).x_max(Face::pressure(0.0));
    let stream = fluid(D2Q9, &[60, 20], 0.03).boundary(faces).body("b", Shape::circle([15.0, 10.0], 2.0));
    let pressure = run(&stream.probe("end", [60.0, 5.0]), 2500).result("/probes/end/pressure").unwrap();
    assert!(pressure.abs() < 0.02 * 0.03 * 0.03, "{pressure}");
}

#[test]
fn no_checkerboard_survives_on_any_number_of_ranks() {
    let noise =
        ["0.03*sin(999*sin(3*i + 7*j))", "0.03*sin(999*sin(5*i + 2*j))", "0.03*sin(999*sin(i + j + 9*k))"];
    let rough = |lattice, cells: &[usize]| {
        fluid(lattice, cells, 0.05).initial(Initial::new().velocity(vector(lattice, noise)))
    };
    let walls = || Boundary::new().all(Face::WALL);
    for case in [
        rough(D2Q9, &[16, 15]).boundary(walls()).collision(Collision::Bgk),
        rough(D2Q9, &[16, 18]).body("b", Shape::circle([7.2, 8.3], 3.4)),
        rough(D3Q19, &[7, 8, 15]).boundary(walls().y(Face::Periodic)),
    ] {
        let end = |steps, ranks| {
            let mut trial = Trial::start(&cpu(), &case, &Context::default(), ranks).unwrap();
            trial.solver.advance(steps).unwrap();
            trial.array("velocity").unwrap()
        };
        let left = largest(end(20_000, Communicator::default()));
        assert!(left < 1e-9, "{left}");
        assert!(on_thread_ranks(3, |ranks| end(1030, ranks))[0] == end(1030, Communicator::default()));
    }
}

#[test]
fn an_inlets_parabola_does_not_overshoot_at_any_viscosity() {
    for reynolds in [1.0, 1.5, 3.0, 6.0, 9.9, 10.1] {
        let inlet = Face::velocity(["0.04*y*(20 - y)/100", "0"]);
        let faces = Boundary::new().y(Face::WALL).x_min(inlet).x_max(Face::Outflow);
        let mut trial = run(&fluid(D2Q9, &[30, 20], 0.04 / reynolds).boundary(faces), 12_000);
        assert_near(trial.result("/max_speed").unwrap(), 0.04 * 9.5 * 10.5 / 100.0, 5e-3);
    }
}

#[test]
fn a_free_box_feels_the_same_force_wherever_it_lies_in_its_cells() {
    let force = |[x, y]: [f64; 2]| {
        let square = Shape::Box { min: vec![x, y], max: vec![x + 6.0, y + 6.0] };
        let mut trial = run(&fluid(D2Q9, &[32, 32], 0.02).force([1e-5, 0.0]).body("b", square), 1000);
        ["force/0", "force/1", "torque"].map(|name| trial.result(&format!("/bodies/b/{name}")).unwrap())
    };
    let [drag, ..] = force([12.0, 12.0]);
    for corner in [[12.0, 12.26], [12.4, 12.5], [11.7, 12.6]] {
        let [shifted, lift, torque] = force(corner);
        assert_near(shifted, drag, 1e-6);
        assert!(largest([lift, torque]) < 1e-6 * drag);
    }
}
