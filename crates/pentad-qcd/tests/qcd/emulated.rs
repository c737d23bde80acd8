//! The CUDA kernels and their launch code, run on the host's emulator.

use crate::assert_all_pass;
use pentad_core::backend::Backend;
use pentad_core::communicator::Communicator;
use pentad_core::solver::Context;
use pentad_emulator::{backend, backend_with_log, backend_with_nvrtc};
use pentad_qcd::settings::{Condensate, Force, Pion, QuarkAction};
use pentad_qcd::validation::Scene;
use pentad_qcd::validation::kernels::{self, VARIANTS};
use std::collections::HashSet;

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

#[pentad_emulator::test]
fn a_case_compiles_only_its_own_kernels_once_and_in_parallel() {
    let qcd = Scene::new([2, 2, 2, 4], Some(0.4), 1).settings().unwrap().quarks(QuarkAction::Naive);
    let qcd = qcd.pion(Pion::new(2.0)).condensate(Condensate::new(2.0).vectors(3));
    let (backend, log) = backend_with_log();
    let backend = Backend { gpu: backend.gpu, ..crate::cpu(3) };
    let plan = pentad_qcd::plan(&qcd, &Context::default()).unwrap();
    let mut solver = plan.start(&backend, Communicator::default()).unwrap();
    let at_start = log.lock().unwrap().modules.clone();
    solver.advance(1).unwrap();
    assert_eq!(log.lock().unwrap().modules, at_start);

    let count = |name: &str| at_start.iter().filter(|module| module.0.contains(name)).count();
    assert_eq!(["smear", "clovers", "search_update", "staggered_normal"].map(count), [0, 0, 1, 1]);
    let passes = at_start.iter().filter(|module| module.0 != "qcd-common");
    assert!(passes.map(|module| module.1).collect::<HashSet<_>>().len() > 1);
}

#[pentad_emulator::test]
fn the_fused_force_is_compiled_with_the_other_kernels() {
    let qcd = Scene::new([2, 2, 2, 4], Some(0.4), 1).settings().unwrap().force(Force::new(0.02));
    let (backend, log) = backend_with_log();
    let plan = pentad_qcd::plan(&qcd, &Context::default()).unwrap();
    plan.start(&backend, Communicator::default()).unwrap();
    let modules = log.lock().unwrap().modules.clone();
    let [common, staples] =
        ["qcd-common", "qcd-staples"].map(|name| modules.iter().find(|module| module.0 == name).unwrap().1);
    assert!(common == std::thread::current().id() && staples != common);
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_the_kernels_for_old_and_new_cards() {
    assert_all_pass(kernels::force_in(&backend_with_nvrtc(), &[VARIANTS[6]]));
    assert_all_pass(kernels::solves_in(&backend_with_nvrtc(), &[VARIANTS[6]]));
}
