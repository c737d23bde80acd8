//! The cases that `pentad new` writes.

use pentad_core::catalog::Example;

/// The spins' examples.
pub const ALL: &[Example] = &[
    Example {
        name: "ising",
        summary: "The critical temperature of the 2D Ising model, from Binder crossings",
        text: include_str!("../cases/ising.toml"),
    },
    Example {
        name: "spin-glass",
        summary: "The ±J spin glass in 3D: many samples, with parallel tempering",
        text: include_str!("../cases/spin-glass.toml"),
    },
    Example {
        name: "hysteresis",
        summary: "An Ising magnet in an oscillating field",
        text: include_str!("../cases/hysteresis.toml"),
    },
    Example {
        name: "quench",
        summary: "Domains that coarsen after a quench, and a slow cooling beside it",
        text: include_str!("../cases/quench.toml"),
    },
];
