//! The experiments of `pentad validate particles`.

pub mod batches;
mod ensembles;
mod exact;
pub mod kernels;
pub mod lists;
mod reference;
pub mod scenes;
mod trial;

pub use trial::{Trial, largest_difference};

use pentad_core::catalog::Check;

const NIST: &str = "NIST's Standard Reference Simulation Website";

/// The particles' checks.
pub const ALL: &[Check] = &[
    Check::quick("particle-kernels", "sums over all pairs and images", kernels::all_scenes),
    Check::quick("particle-ranks", "one rank", kernels::three_ranks),
    Check::quick("particle-batches", "single steps", batches::all_scenes),
    Check::quick("particle-lists", "lists that are renewed at half the skin", lists::all_scenes),
    Check::quick("crystal", "the lattice sum", exact::lattice),
    Check::quick("potentials", "closed forms, and finite differences", exact::potentials),
    Check::quick("energy-drift", "the conservation of energy", exact::conservation),
    Check::quick("minimum", "Wales and Doye, J. Phys. Chem. A 101 (1997) 5111", exact::minimum),
    Check::quick("brownian", "Ornstein and Uhlenbeck, and the barometric formula", exact::brownian),
    Check::quick("thermostats", "the canonical distribution of kinetic energy", ensembles::thermostats),
    Check::quick("barostat", "the ideal gas's distribution of volume", ensembles::barostat),
    Check::quick("thermal-motion", "equipartition", ensembles::thermal_motion),
    Check::quick("unwrapped-paths", "continuity", exact::paths),
    Check::quick("liquid", NIST, ensembles::liquid),
    Check::quick("kob-andersen", "a long run of LAMMPS", ensembles::mixture),
    Check::quick("equation-of-state", NIST, ensembles::equation_of_state).long(),
];
