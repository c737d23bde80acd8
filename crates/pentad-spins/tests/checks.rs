//! The quick checks of `pentad validate spins`, on the CPU.

use pentad_core::backend::{Backend, Device};

#[test]
fn the_quick_checks_pass() {
    let backend = Backend::open(Device::Cpu, None).unwrap();
    for check in pentad_spins::CATALOG.checks.iter().filter(|check| !check.long) {
        let comparisons = (check.run)(&backend).unwrap();
        let failed: Vec<_> = comparisons.iter().filter(|comparison| !comparison.passes()).collect();
        assert!(!comparisons.is_empty() && failed.is_empty(), "{}: {failed:#?}", check.name);
    }
}
