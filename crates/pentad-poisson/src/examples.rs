//! The cases that `pentad new` writes.

use pentad_core::catalog::Example;
use pentad_core::example;

/// The Poisson solver's examples.
pub const ALL: &[Example] = &[
    example!("charges", "The potential and the field around point charges in open space"),
    example!("electrodes", "A cloud of charge between a patterned electrode and a grounded plate, in 2D"),
    example!("slab", "A screened double layer that is periodic along a surface and open across it"),
];
