//! The CUDA kernels and their launch code, run on the host's emulator.

use pentad_core::catalog::Comparison;
use pentad_fluid::validation::{kernels, ranks, scenes};

fn assert_all_pass(comparisons: Vec<Comparison>) {
    assert!(!comparisons.is_empty());
    let failed: Vec<_> = comparisons.iter().filter(|comparison| !comparison.passes()).collect();
    assert!(failed.is_empty(), "{failed:#?}");
}

fn compare_scenes(lattice: &str, backend: &pentad_core::backend::Backend, variants: usize) {
    for (name, fluid) in scenes::all().into_iter().filter(|(name, _)| name.contains(lattice)) {
        assert_all_pass(kernels::scene(backend, name, &fluid, variants).unwrap());
    }
}

#[test]
fn strips_equal_the_reference() {
    compare_scenes("D2Q9", &pentad_emulator::backend(), 2);
}

#[test]
fn tiles_equal_the_reference() {
    compare_scenes("D3Q", &pentad_emulator::backend(), 2);
}

#[test]
fn three_ranks_equal_one() {
    let (name, fluid) =
        scenes::all().into_iter().find(|(name, _)| name.contains("timed force, f64")).unwrap();
    assert_all_pass(ranks::compare(&pentad_emulator::backend(), name, &fluid, 3).unwrap());
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_the_kernels_for_old_and_new_cards() {
    compare_scenes("channel TRT f32", &pentad_emulator::backend_with_nvrtc(), 1);
    compare_scenes("force field", &pentad_emulator::backend_with_nvrtc(), 1);
}
