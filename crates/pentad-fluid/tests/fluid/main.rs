//! The fluid solver through the interface that the driver uses. One program, as each link takes time.

mod bad_input;
mod bodies;
mod boundaries;
mod boundary_layer;
mod defaults;
mod emulated;
mod flux;
mod initial;
mod motion;
mod physics;
mod restart;
mod results;

use pentad_core::backend::{Backend, Device};
use pentad_core::catalog::Comparison;
use pentad_core::solver::Length;
use pentad_fluid::settings::Fluid;
use pentad_fluid::validation::{Trial, scenes};

fn cpu() -> Backend {
    Backend::open(Device::Cpu, None).unwrap()
}

fn run(fluid: &Fluid, steps: u64) -> Trial {
    Trial::run(&cpu(), fluid, Length::Steps(steps), None).unwrap()
}

fn scene(name: &str) -> Fluid {
    scenes::all().into_iter().find(|scene| scene.0 == name).unwrap().1
}

fn assert_all_pass(comparisons: Vec<Comparison>) {
    assert!(!comparisons.is_empty());
    let failed: Vec<_> = comparisons.iter().filter(|comparison| !comparison.passes()).collect();
    assert!(failed.is_empty(), "{failed:#?}");
}

#[track_caller]
fn assert_near(value: f64, expected: f64, fraction: f64) {
    assert!((value - expected).abs() <= fraction * expected.abs(), "{value} is not {expected}");
}
