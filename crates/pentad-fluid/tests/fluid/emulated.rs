//! The CUDA kernels and their launch code, run on the host's emulator.

use crate::{assert_all_pass, scene};
use pentad_core::backend::Backend;
use pentad_core::communicator::Communicator;
use pentad_core::solver::Context;
use pentad_fluid::validation::{Trial, heat_kernels, kernels, ranks, scenes};

fn compare_scenes(part_of_name: &str, backend: &Backend, variants: usize) {
    let scenes: Vec<_> = scenes::all().into_iter().filter(|(name, _)| name.contains(part_of_name)).collect();
    assert!(!scenes.is_empty());
    for (name, fluid) in scenes {
        assert_all_pass(kernels::scene(backend, &name, &fluid, variants).unwrap());
    }
}

#[pentad_emulator::test]
fn strips_equal_the_reference() {
    compare_scenes("D2Q9", &pentad_emulator::backend(), 3);
}

#[pentad_emulator::test]
fn tiles_equal_the_reference() {
    compare_scenes("D3Q", &pentad_emulator::backend(), 3);
}

#[pentad_emulator::test]
fn three_ranks_equal_one() {
    assert_all_pass(ranks::compare(&pentad_emulator::backend(), "", &scene("D2Q9 porous f64"), 3).unwrap());
}

#[pentad_emulator::test]
fn a_temperature_equals_the_cpu_s() {
    assert_all_pass(heat_kernels::all_scenes(&pentad_emulator::backend()).unwrap());
}

#[pentad_emulator::test]
fn a_turbulent_inflow_equals_the_reference() {
    assert_all_pass(kernels::scene(&pentad_emulator::backend(), "", &scenes::turbulent_inflow(), 0).unwrap());
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_a_temperature_s_kernels() {
    for (_, fluid) in heat_kernels::scenes()
        .into_iter()
        .filter(|(name, _)| name.contains("channel") || name.contains("regularized"))
    {
        Trial::start(
            &pentad_emulator::backend_with_nvrtc(),
            &fluid,
            &Context::default(),
            Communicator::default(),
        )
        .unwrap();
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_a_turbulent_inflow() {
    let backend = pentad_emulator::backend_with_nvrtc();
    assert_all_pass(kernels::scene(&backend, "", &scenes::turbulent_inflow(), 0).unwrap());
}

#[pentad_emulator::test]
fn both_devices_start_alike_and_take_the_asked_depth() {
    let start = |backend: &Backend, depth| {
        let mut context = Context::default();
        context.tuning.steps_per_pass = Some(depth);
        Trial::start(backend, &scene("D3Q19 porous f64"), &context, Communicator::default())
    };
    let [mut host, mut gpu] =
        [crate::cpu(), pentad_emulator::backend()].map(|backend| start(&backend, 3).unwrap());
    for trial in [&mut host, &mut gpu] {
        trial.solver.advance(7).unwrap();
        assert_eq!(trial.result("/steps_per_pass").unwrap(), 3.0);
    }
    assert!(host.array("populations").unwrap() == gpu.array("populations").unwrap());
    assert_eq!(crate::flux::fluxes(&mut host), crate::flux::fluxes(&mut gpu));
    let refusal = start(&pentad_emulator::backend(), 12).err().unwrap();
    assert_eq!(refusal.key(), Some("tuning.steps_per_pass"));
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_the_kernels_for_old_and_new_cards() {
    for part_of_name in [
        "channel f32",
        "timed force field",
        "cavity f16",
        "D2Q9 porous f64",
        "open",
        "ramped",
        "slip",
        "moving",
        "D3Q19 sheared",
        "sponge",
    ] {
        compare_scenes(part_of_name, &pentad_emulator::backend_with_nvrtc(), 1);
    }
}
