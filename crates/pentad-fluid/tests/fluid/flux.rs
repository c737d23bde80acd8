//! The flux through the faces of the domain.

use crate::{assert_near, cpu, run, scene};
use pentad_core::communicator::{Communicator, on_thread_ranks};
use pentad_core::solver::Context;
use pentad_fluid::settings::Lattice::{D2Q9, D3Q27};
use pentad_fluid::settings::{Boundary, Face, Fluid, Initial, Storage};
use pentad_fluid::validation::Trial;

pub fn fluxes(trial: &mut Trial) -> Vec<f64> {
    let results = trial.solver.report().unwrap().results;
    let faces = ["x_min", "x_max", "y_min", "y_max", "z_min", "z_max"];
    faces.iter().filter_map(|face| results["flux"][face].as_f64()).collect()
}

#[test]
fn the_fluxes_sum_to_the_mass_that_the_next_step_brings() {
    for name in [
        "D2Q9 channel f32",
        "D2Q9 open f32",
        "D3Q19 ramped f32",
        "D3Q19 slip f32",
        "D3Q27 open f32",
        "D3Q27 slip f32",
    ] {
        let mut trial = run(&scene(name).storage(Storage::F64), 14);
        let (before, total) = (trial.result("/mass").unwrap(), fluxes(&mut trial).iter().sum::<f64>());
        trial.solver.advance(1).unwrap();
        let gain = trial.result("/mass").unwrap() - before;
        assert!(gain.abs() > 1e-4 && (total - gain).abs() < 1e-10, "{name}: {total} is not {gain}");
    }
}

#[test]
fn a_slanted_stream_crosses_each_kind_of_face_with_its_own_component() {
    let velocity = [0.03, -0.02, 0.01];
    let faces = Boundary::new()
        .x_min(Face::velocity(velocity))
        .x_max(Face::Outflow)
        .y_max(Face::velocity(velocity))
        .y_min(Face::pressure(0.0));
    let fluid = Fluid::new(D3Q27, [7, 5, 4]).viscosity(0.1).storage(Storage::F64).boundary(faces);
    let found = fluxes(&mut run(&fluid.initial(Initial::new().velocity(velocity)), 0));
    assert_eq!(found.len(), 6);
    found
        .into_iter()
        .zip([0.6, -0.6, -0.56, 0.56, 0.35, -0.35])
        .for_each(|(found, exact)| assert_near(found, exact, 1e-12));
}

#[test]
fn a_channel_passes_its_inflow_in_the_case_s_units() {
    let faces = Boundary::new()
        .y_min(Face::WALL)
        .y_max(Face::Slip)
        .x_min(Face::velocity(["y*(1 - y)", "0"]))
        .x_max(Face::pressure(0.0));
    let fluid = Fluid::new(D2Q9, [20, 10]).size([1.0, 0.5]).density(800.0).viscosity(0.05).boundary(faces);
    let found = fluxes(&mut run(&fluid, 6000));
    assert_near(found[0], 1.0 / 12.0, 1e-6);
    assert_near(found[1], -1.0 / 12.0, 1e-4);
    assert_eq!(found[2..], [0.0; 2]);
}

#[test]
fn three_ranks_find_the_fluxes_of_one() {
    for name in ["D3Q19 ramped f32", "D3Q27 open f32", "D2Q9 porous f64"] {
        let on = |ranks: Communicator| {
            let mut trial = Trial::start(&cpu(), &scene(name), &Context::default(), ranks).unwrap();
            trial.solver.advance(9).unwrap();
            fluxes(&mut trial)
        };
        let (one, three) = (on(Communicator::default()), on_thread_ranks(3, on));
        one.into_iter().zip(&three[2]).for_each(|(one, &three)| assert_near(three, one, 1e-12));
    }
}
