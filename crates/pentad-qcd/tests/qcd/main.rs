//! Lattice QCD without the front end.

mod emulated;
mod reference;

use pentad_core::Result;
use pentad_core::backend::{Backend, Device};
use pentad_core::catalog::Comparison;
use pentad_core::communicator::on_thread_ranks;
use pentad_core::solver::{Context, Interrupt, Monitor, Precision};
use pentad_qcd::settings::{Flow, FlowAction, Pion, QuarkAction};
use pentad_qcd::validation::{Scene, Trial, kernels};
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

fn cpu(threads: usize) -> Backend {
    Backend::open(Device::Cpu, Some(threads)).unwrap()
}

#[track_caller]
fn assert_all_pass(comparisons: Result<Vec<Comparison>>) {
    let comparisons = comparisons.unwrap();
    let failed: Vec<_> = comparisons.iter().filter(|comparison| !comparison.passes()).collect();
    assert!(!comparisons.is_empty() && failed.is_empty(), "{failed:#?}");
}

#[test]
fn ranks_that_split_two_axes_equal_one() {
    assert_all_pass(kernels::ranks(&cpu(1), [2, 4, 2, 6], 6));
}

#[test]
fn ranks_with_an_interior_between_their_boundaries_equal_one() {
    assert_all_pass(kernels::ranks(&cpu(2), [4, 4, 4, 48], 2));
}

#[test]
fn no_bit_depends_on_the_threads_or_the_simd_level() {
    let scene = Scene::new([8, 4, 8, 8], Some(0.4), 1);
    let qcd = scene.settings().unwrap().quarks(QuarkAction::Asqtad).pion(Pion::new(2.0).tolerance(1e-4));
    let qcd = qcd.flow(Flow::new(FlowAction::Wilson, 0.02)).force(scene.force(&[1.0], [0.1; 6]).unwrap());
    let outcome = |backend: Backend| {
        let mut trial = Trial::run(&backend, &qcd, Precision::F32).unwrap();
        (trial.field("momenta").unwrap(), trial.summary)
    };
    let alone = outcome(cpu(1));
    for cpu in cpu(3).cpu.levels() {
        let name = cpu.level_name();
        assert!(outcome(Backend { cpu, gpu: None, reason: String::new() }) == alone, "{name}");
    }
}

#[test]
fn one_rank_interrupts_all_and_the_step_then_gives_the_same() {
    let scene = Scene::new([4, 4, 4, 8], Some(0.4), 1);
    let qcd = scene.settings().unwrap().quarks(QuarkAction::Asqtad).pion(Pion::new(1.0));
    let qcd = qcd.flow(Flow::new(FlowAction::Wilson, 0.1));
    for (count, looks) in [(1, 3), (1, 100), (2, 2), (2, 20)] {
        on_thread_ranks(count, |ranks| {
            let left = AtomicI32::new(if ranks.rank() == count - 1 { looks } else { i32::MAX });
            let interrupt: Interrupt = Arc::new(move || left.fetch_sub(1, Ordering::Relaxed) <= 0);
            let context = Context { precision: Some(Precision::F64), ..Context::default() };
            let mut solver = pentad_qcd::plan(&qcd, &context).unwrap().start(&cpu(1), ranks.clone()).unwrap();
            solver.queue(1, &mut Monitor { interrupt: Some(interrupt), ..Monitor::default() }).unwrap();
            assert_eq!(solver.step(), 0);
            solver.advance(1).unwrap();
            let whole = Trial::on_rank(&cpu(1), &qcd, Precision::F64, ranks).unwrap();
            assert_eq!(whole.summary.as_object(), Some(&solver.report().unwrap().results));
        });
    }
}
