//! The cases that `pentad new` writes.

use pentad_core::catalog::Example;
use pentad_core::example;

/// The particles' examples.
pub const ALL: &[Example] = &[
    example!("liquid", "A Lennard-Jones crystal melts, and gives NIST's energy and pressure, and g(r)"),
    example!("polymer", "A Kremer–Grest melt of bead-spring chains"),
    example!("glass", "The Kob–Andersen mixture, cooled into a glass at constant pressure"),
];
