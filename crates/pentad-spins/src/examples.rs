//! The cases that `pentad new` writes.

use pentad_core::catalog::Example;
use pentad_core::example;

/// The spins' examples.
pub const ALL: &[Example] = &[
    example!("ising", "The critical temperature of the 2D Ising model, from Binder crossings"),
    example!("spin-glass", "The ±J spin glass in 3D: many samples, with parallel tempering"),
    example!("hysteresis", "An Ising magnet in an oscillating field"),
    example!("quench", "Domains that coarsen after a quench, and a slow cooling beside it"),
];
