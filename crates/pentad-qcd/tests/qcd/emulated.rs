//! The CUDA kernels and their launch code, run on the host's emulator.

use crate::assert_all_pass;
use pentad_emulator::{backend, backend_with_nvrtc};
use pentad_qcd::validation::kernels::{self, VARIANTS};

#[pentad_emulator::test]
fn the_fused_force_equals_the_sum_over_paths() {
    assert_all_pass(kernels::force_in(&backend(), &[VARIANTS[6], VARIANTS[5]]));
    assert_all_pass(kernels::force_cases(&backend()));
}

#[pentad_emulator::test]
fn the_operator_and_its_inverse_equal_the_sums_over_paths() {
    assert_all_pass(kernels::operator_in(&backend(), &[VARIANTS[1]]));
    assert_all_pass(kernels::solves_in(&backend(), &[VARIANTS[6]]));
}

#[pentad_emulator::test]
fn every_measurement_is_the_same_on_three_ranks() {
    assert_all_pass(kernels::ranks(&backend(), [2, 2, 2, 22], 3));
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_the_kernels_for_old_and_new_cards() {
    assert_all_pass(kernels::force_in(&backend_with_nvrtc(), &[VARIANTS[6]]));
    assert_all_pass(kernels::solves_in(&backend_with_nvrtc(), &[VARIANTS[6]]));
}
