//! A GPU that has no room for two sets of populations.

use crate::{assert_all_pass, cpu, run, scene};
use pentad_core::communicator::Communicator;
use pentad_core::solver::Context;
use pentad_fluid::FluidPlan;
use pentad_fluid::settings::{Boundary, Face, Fluid, Lattice};
use pentad_fluid::validation::{Trial, kernels, ranks};

#[pentad_emulator::test]
fn it_streams_in_place_only_when_two_sets_do_not_fit() {
    let lid = Boundary::new().all(Face::WALL).y_max(Face::moving_wall([0.05, 0.0, 0.02]));
    let (fluid, backend) =
        (Fluid::new(Lattice::D3Q19, [32, 16, 60]).omega(1.5).boundary(lid), pentad_emulator::backend());
    let plans = [fluid.clone(), fluid.clone().in_place(false)]
        .map(|fluid| pentad_fluid::plan(&fluid, &Context::default()).unwrap());
    let [least, usual] = plans.each_ref().map(|plan| plan.memory(true, 1).gpu);
    assert_eq!(usual - least, 32 * 16 * 51 * 76);

    let start = || Trial::start(&backend, &fluid, &Context::default(), Communicator::default()).unwrap();
    assert!(start().result("/in_place").is_err());
    let gpu = backend.gpu.as_ref().unwrap();
    let rest = gpu.zeroed::<u8>((gpu.free_bytes().unwrap() - least) as usize).unwrap();
    assert_eq!(
        plans.map(|plan| plan.require_memory(&backend, &Communicator::default()).is_ok()),
        [true, false]
    );
    let mut trial = start();
    trial.solver.advance(5).unwrap();
    drop(rest);
    assert_eq!(trial.solver.report().unwrap().results["in_place"], true);
    assert!(trial.array("populations").unwrap() == run(&fluid, 5).array("populations").unwrap());
}

#[pentad_emulator::test]
fn three_ranks_in_place_equal_one() {
    assert_all_pass(
        ranks::compare(&pentad_emulator::backend(), "", &scene("D3Q19 porous, in place f32"), 3).unwrap(),
    );
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_the_kernels_in_place() {
    for name in ["D3Q19 porous, in place f32", "D3Q27 open, in place f16"] {
        assert_all_pass(
            kernels::scene(&pentad_emulator::backend_with_nvrtc(), name, &scene(name), 2).unwrap(),
        );
    }
}

#[test]
fn the_setting_is_no_physics_and_is_refused_where_it_cannot_hold() {
    let (context, fluid) = (Context::default(), scene("D3Q19 porous f64"));
    let physics = |fluid: &Fluid| pentad_fluid::plan(fluid, &context).unwrap().physics().unwrap();
    assert_eq!(physics(&fluid), physics(&fluid.clone().in_place(true)));
    let flat =
        Trial::start(&cpu(), &scene("D2Q9 porous f64").in_place(true), &context, Communicator::default());
    let immersed = FluidPlan::immersing(&scene("D3Q27 thin periodic f32").in_place(true), &context, false);
    for error in [flat.err(), immersed.err()] {
        assert_eq!(error.unwrap().key(), Some("fluid.in_place"));
    }
}
