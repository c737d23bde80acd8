//! Each quick check of `pentad validate` as a test of its own, on the CPU. `pentad validate --full` adds the long ones.

use libtest_mimic::{Arguments, Failed, Trial};
use pentad::solvers::{CATALOGS, checks};
use pentad_core::backend::{Backend, Device};
use pentad_core::catalog::Check;

fn run(check: &Check) -> Result<(), Failed> {
    let comparisons = (check.run)(&Backend::open(Device::Cpu, Some(2))?)?;
    let failed = Vec::from_iter(comparisons.iter().filter(|comparison| !comparison.passes()));
    match (comparisons.is_empty(), failed.is_empty()) {
        (true, _) => Err("it compares nothing".into()),
        (_, false) => Err(format!("{failed:#?}").into()),
        _ => Ok(()),
    }
}

fn main() {
    let quick = Vec::from_iter(checks(CATALOGS).into_iter().filter(|(_, check)| !check.long));
    assert!(CATALOGS.iter().all(|catalog| quick.iter().any(|(solver, _)| *solver == catalog.name)));
    let trial = |(solver, check): (&str, &'static Check)| {
        Trial::test(format!("{solver}::{}", check.name), || run(check))
    };
    libtest_mimic::run(&Arguments::from_args(), quick.into_iter().map(trial).collect()).exit();
}
