//! The fluid solver through the interface that the driver uses. One program, as each link takes time.

mod bad_input;
mod bodies;
mod boundaries;
mod boundary_layer;
mod defaults;
mod emulated;
mod far_field;
mod flux;
mod heat;
mod in_place;
mod initial;
mod motion;
mod physics;
mod restart;
mod results;
mod rheology;

use pentad_core::backend::{Backend, Device};
use pentad_core::catalog::Comparison;
use pentad_core::solver::{Context, Length};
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

/// Asserts that each case is refused at its key under `fluid`, with these words and with a remedy.
#[track_caller]
fn assert_refused<const N: usize>(cases: [(Fluid, &str, &str); N]) {
    for (fluid, key, words) in cases {
        let context = Context { length: Some(Length::Steps(1000)), ..Context::default() };
        let error = pentad_fluid::plan(&fluid, &context).err().unwrap_or_else(|| panic!("{key} is allowed"));
        assert_eq!(error.key(), Some(&*format!("fluid.{key}")), "{error}");
        assert!(error.to_string().contains(words) && error.remedy().is_some(), "{error}");
    }
}

#[track_caller]
fn assert_near(value: f64, expected: f64, fraction: f64) {
    assert!((value - expected).abs() <= fraction * expected.abs(), "{value} is not {expected}");
}
