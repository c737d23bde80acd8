//! The cases that `pentad new` writes.

use pentad_core::catalog::Example;
use pentad_core::example;

/// The examples of lattice QCD.
pub const ALL: &[Example] = &[
    example!("pion", "Pions and the chiral condensate, averaged over gauge configurations"),
    example!(
        "gradient-flow",
        "The Wilson flow of gauge configurations, with t0, w0 and the topological charge"
    ),
    example!("fermion-force", "An update of the momenta by the asqtad fermion force"),
];
