//! The CUDA kernels and their launch code, run on the host's emulator.

use pentad_core::backend::Backend;
use pentad_spins::validation::kernels;

fn compare_scenarios(backend: &Backend, part: &str, arrangements: usize) {
    let scenarios: Vec<_> =
        kernels::scenarios().into_iter().filter(|(name, _)| name.contains(part)).collect();
    assert!(!scenarios.is_empty());
    for (name, spins) in scenarios {
        for comparison in kernels::scenario(backend, name, &spins, arrangements).unwrap() {
            assert!(comparison.passes(), "{comparison:?}");
        }
    }
}

#[pentad_emulator::test]
fn every_scenario_equals_the_plain_program_in_shared_and_in_global_memory() {
    compare_scenarios(&pentad_emulator::backend(), "", 2);
}

#[pentad_emulator::test]
fn every_arrangement_in_shared_memory_equals_it() {
    compare_scenarios(&pentad_emulator::backend(), "in a field", usize::MAX);
}

#[pentad_emulator::test]
fn brief_measurements_equal_full_ones() {
    for sides in [[33, 33], [601, 450]] {
        let comparison = kernels::brief(&pentad_emulator::backend(), sides).unwrap();
        assert!(comparison.passes(), "{comparison:?}");
    }
}

#[pentad_emulator::test]
fn three_ranks_equal_one() {
    let comparisons = kernels::three_ranks(&pentad_emulator::backend()).unwrap();
    assert!(
        comparisons.len() == 12 && comparisons.iter().all(|comparison| comparison.passes()),
        "{comparisons:?}"
    );
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_the_kernels_for_old_and_new_cards() {
    compare_scenarios(&pentad_emulator::backend_with_nvrtc(), "9x7x11", 2);
    for part in ["45x33", "11x71", "13x71", "1027x259"] {
        compare_scenarios(&pentad_emulator::backend_with_nvrtc(), part, 1);
    }
}
