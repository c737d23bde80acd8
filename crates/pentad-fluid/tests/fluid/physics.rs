//! The experiments of `pentad validate fluid`, and what their numbers do not reach.

use crate::{assert_all_pass, assert_near, cpu, run, scene};
use pentad_core::backend::{Backend, Device};
use pentad_core::communicator::{Communicator, on_thread_ranks};
use pentad_core::solver::{Context, Length};
use pentad_fluid::settings::Lattice::{D2Q9, D3Q19};
use pentad_fluid::settings::{Boundary, Collision, Face, Fluid, Initial, Shape, Storage};
use pentad_fluid::validation::{Trial, published, ranks};
use pentad_io::array::Array;

#[test]
fn the_vortex_street_has_the_published_frequency_and_forces() {
    assert_all_pass(published::vortex_street(&cpu()).unwrap());
}

#[test]
fn blocks_with_corners_equal_one_rank() {
    for (name, count) in [
        ("D3Q19 channel f32", 12),
        ("D3Q19 porous f64", 8),
        ("D2Q9 force field f16", 2),
        ("D2Q9 timed force field f32", 5),
    ] {
        assert_all_pass(ranks::compare(&cpu(), name, &scene(name), count).unwrap());
    }
}

#[test]
fn thick_blocks_that_leave_their_outer_rows_behind_equal_one_rank() {
    let backend = Backend::open(Device::Cpu, Some(1)).unwrap();
    // The cuts pass through the sphere, and a timed field of force takes several passes to use up a halo.
    for (name, split, depths) in [
        ("D3Q19 channel f32", &[1, 2, 2][..], 1..=3),
        ("D3Q19 porous f64", &[1, 2, 2], 1..=2),
        ("D2Q9 channel f32", &[1, 2], 6..=8),
        ("D2Q9 timed force field f32", &[1, 3], 2..=5),
    ] {
        let outcome = |depth, ranks| {
            let mut context = Context::default();
            (context.tuning.split, context.tuning.steps_per_pass) = (Some(split.into()), Some(depth));
            let mut trial = Trial::start(&backend, &scene(name), &context, ranks).unwrap();
            trial.solver.advance(31).unwrap();
            trial.array("populations").unwrap()
        };
        let alone = outcome(1, Communicator::default());
        for depth in depths {
            let shared = on_thread_ranks(split.iter().product(), |ranks| outcome(depth, ranks));
            assert!(shared[0] == alone, "{name} at a depth of {depth}");
        }
    }
}

#[test]
fn threads_change_nothing() {
    let mut wide = scene("D3Q19 porous f64");
    wide.cells = vec![33, 75, 41];
    let outcome = |threads| {
        let backend = Backend::open(Device::Cpu, Some(threads)).unwrap();
        let mut trial = Trial::run(&backend, &wide, Length::Steps(37), None).unwrap();
        (trial.array("populations").unwrap(), trial.solver.observe().unwrap())
    };
    let alone = outcome(1);
    assert!([2, 3, 8].into_iter().all(|threads| outcome(threads) == alone));
}

#[test]
fn a_uniform_stream_stays_uniform_between_inlets_and_an_outlet() {
    let stream = [0.04, 0.01, -0.02];
    let faces = Boundary::new().all(Face::velocity(stream)).x_max(Face::pressure(0.0));
    let fluid = Fluid::new(D3Q19, [9, 8, 7]).viscosity(0.05).storage(Storage::F64).boundary(faces);
    let velocity = run(&fluid.initial(Initial::new().velocity(stream)), 200).array("velocity").unwrap();
    assert!(velocity.iter().zip(stream.iter().cycle()).all(|(u, stream)| (u - stream).abs() < 1e-14));
}

#[test]
fn couette_flow_is_linear_up_to_the_walls_and_16_bits_come_close() {
    let plates = Boundary::new().y(Face::WALL).y_max(Face::moving_wall([2.0, 0.0]));
    let fluid = Fluid::new(D2Q9, [4, 10]).size([0.4, 1.0]).viscosity(0.4).boundary(plates);
    let fluid = fluid.probe("inside", [0.13, 0.37]).probe("lid", [0.2, 1.0]);
    for (storage, tolerance) in [(Storage::F64, 1e-9), (Storage::F32, 1e-4), (Storage::F16, 2e-2)] {
        let mut trial = run(&fluid.clone().storage(storage), 3000);
        assert_near(trial.result("/probes/inside/velocity/0").unwrap(), 0.74, tolerance);
        assert_near(trial.result("/probes/lid/velocity/0").unwrap(), 2.0, tolerance.max(1e-4));
    }
}

#[test]
fn arrays_stand_for_expressions() {
    let (nx, ny) = (7, 5);
    let cells = || (0..nx * ny).map(|cell| ((cell % nx) as f64, (cell / nx) as f64));
    let start = Array::new([ny, nx, 2], cells().flat_map(|(i, j)| [i / 256.0, j / 128.0]).collect()).unwrap();
    let push = Array::new([ny, nx], cells().map(|(i, j)| (i - j) / 65536.0).collect()).unwrap();
    let lid = Array::new([nx], vec![0.0625; nx]).unwrap();
    let base = Fluid::new(D2Q9, [nx, ny]).omega(1.2).storage(Storage::F64);
    let walls = Boundary::new().y(Face::WALL);
    let by_arrays = base
        .clone()
        .initial(Initial::new().velocity(start))
        .force([push.into(), pentad_io::value::Value::from(0.0)]);
    let by_arrays = by_arrays
        .boundary(walls.clone().y_max(Face::moving_wall([lid.into(), pentad_io::value::Value::from(0.0)])));
    let by_formulas = base.initial(Initial::new().velocity(["i/256", "j/128"])).force(["(i - j)/65536", "0"]);
    let by_formulas = by_formulas.boundary(walls.y_max(Face::moving_wall([0.0625, 0.0])));
    assert_eq!(
        run(&by_arrays, 20).array("velocity").unwrap(),
        run(&by_formulas, 20).array("velocity").unwrap()
    );
}

#[test]
fn physical_units_scale_every_result() {
    // The same flow with cells of 0.5 m, steps of 0.125 s and a density of 3.
    let body = |scale: f64| Shape::sphere([6.2 * scale, 5.9 * scale, 6.0 * scale], 3.1 * scale);
    let base = Fluid::new(D3Q19, [12; 3]).omega(1.25).storage(Storage::F64);
    let lattice = base.clone().force([1e-5, 0.0, 0.0]).body("b", body(1.0)).probe("p", [1.0, 2.0, 3.0]);
    let physical = base.size([6.0; 3]).viscosity(0.2).density(3.0).force([96e-5, 0.0, 0.0]);
    let physical = physical.body("b", body(0.5)).probe("p", [0.5, 1.0, 1.5]);
    let (mut lattice, mut physical) = (run(&lattice, 1000), run(&physical, 1000));
    for (path, unit) in [
        ("/time_step", 0.125),
        ("/mass", 0.375),
        ("/kinetic_energy", 6.0),
        ("/mean_velocity/0", 4.0),
        ("/permeability", 0.25),
        ("/reynolds", 1.0),
        ("/bodies/b/cd", 1.0),
        ("/bodies/b/force/0", 12.0),
        ("/bodies/b/torque/2", 6.0),
        ("/probes/p/pressure", 48.0),
    ] {
        assert_near(physical.result(path).unwrap(), unit * lattice.result(path).unwrap(), 1e-7);
    }
}

#[test]
fn the_steady_state_is_as_near_as_asked() {
    let slit = Fluid::new(D2Q9, [1, 64]).viscosity(0.05).storage(Storage::F64).force([1e-7, 0.0]);
    let slit = slit.boundary(Boundary::new().y(Face::WALL));
    for tolerance in [1e-2, 1e-4] {
        let mut trial = Trial::run(&cpu(), &slit, Length::Steps(1_000_000), Some(tolerance)).unwrap();
        let distance = 1.0 - trial.result("/permeability").unwrap() / (4096.5 / 12.0);
        assert!(trial.solver.is_steady() && (0.3..1.2).contains(&(distance / tolerance)), "{distance}");
    }
}

#[test]
fn inlets_and_outlets_survive_a_sudden_start_at_a_low_viscosity() {
    let faces = Boundary::new().y(Face::WALL).x_min(Face::velocity([0.08, 0.0])).x_max(Face::pressure(0.0));
    let channel = Fluid::new(D2Q9, [200, 80]).boundary(faces).body("b", Shape::circle([50.0, 39.0], 8.0));
    for (collision, omega) in [(Collision::Bgk, 1.9), (Collision::Trt, 1.9), (Collision::Trt, 1.93)] {
        // The grid is too coarse for the results to have a Strouhal number, so the cycles of the lift are counted.
        let mut trial = run(&channel.clone().collision(collision).omega(omega), 10_000);
        let column = trial.solver.columns().iter().position(|name| name == "b.cl").unwrap();
        let lift = |_| trial.solver.advance(100).and_then(|()| trial.solver.observe()).unwrap()[column];
        let lifts = Vec::from_iter((0..100).map(lift));
        let cycles = lifts.windows(2).filter(|pair| pair[0] * pair[1] < 0.0).count() as f64 / 2.0;
        assert!((0.2..0.3).contains(&(cycles / 10_000.0 * 16.0 / 0.08)), "{collision:?} {omega}: {cycles}");
    }
}
