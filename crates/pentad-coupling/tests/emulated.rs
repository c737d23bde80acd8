//! The CUDA kernels and their launch code, run on the host's emulator.

use pentad_core::Result;
use pentad_core::catalog::Comparison;
use pentad_core::solver::Precision;
use pentad_coupling::validation::engines::{SCENES, against_one_thread, on_ranks, resumed};
use pentad_coupling::validation::{Scene, walls};

fn assert_passes(comparison: Result<Comparison>) {
    let comparison = comparison.unwrap();
    assert!(comparison.passes(), "{comparison:?}");
}

#[pentad_emulator::test]
fn every_scene_equals_the_cpu_in_double_precision() {
    let backend = pentad_emulator::backend();
    SCENES.into_iter().for_each(|scene| assert_passes(against_one_thread(&backend, scene, Precision::F64)));
}

#[pentad_emulator::test]
fn chains_equal_the_cpu_and_resume_in_single_precision() {
    let backend = pentad_emulator::backend();
    assert_passes(against_one_thread(&backend, SCENES[0], Precision::F32));
    assert_passes(resumed(&backend, SCENES[0]));
}

#[pentad_emulator::test]
fn tracers_follow_a_fluid_in_16_bits_under_a_force_that_varies() {
    let (name, text) = SCENES[2];
    let text =
        text.replace("[particles]", "storage = 'f16'\nforce = ['1e-4*sin(y/3 - t/5)', 0]\n[particles]");
    assert_passes(against_one_thread(&pentad_emulator::backend(), (name, &text), Precision::F32));
}

#[pentad_emulator::test]
fn three_ranks_equal_one() {
    assert_passes(on_ranks(&pentad_emulator::backend(), SCENES[1], 3));
}

#[pentad_emulator::test]
fn the_face_fluxes_conserve_mass() {
    let comparisons = walls::face_fluxes(&pentad_emulator::backend()).unwrap();
    assert!(comparisons.len() == 3 && comparisons.iter().all(Comparison::passes), "{comparisons:?}");
}

#[pentad_emulator::test]
fn slow_tracers_are_not_held_by_the_rounding_of_their_positions() {
    let case = r#"
        coupling.tracers = true
        fluid = { lattice = "D2Q9", cells = [4, 4], viscosity = 0.1, initial.velocity = [1e-8, 0] }
        particles = {}"#;
    let mut trial =
        Scene::new(case).unwrap().at(&[[1.0, 1.0]]).unwrap().run(&pentad_emulator::backend(), 400).unwrap();
    let moved = trial.array("particles.position").unwrap()[0] - 1.0;
    assert!((moved / 4e-6 - 1.0).abs() < 0.05, "{moved}");
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_the_kernels_for_old_and_new_cards() {
    let backend = pentad_emulator::backend_with_nvrtc();
    for (_, text) in SCENES[..3].iter().chain(&SCENES[6..]) {
        Scene::new(text).unwrap().run(&backend, 1).unwrap();
    }
}
