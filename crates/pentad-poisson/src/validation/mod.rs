//! The experiments of `pentad validate poisson`.

pub mod discrete;
pub mod exact;
mod trial;

pub use trial::{NOISE, Trial, rounding};

use pentad_core::catalog::Check;

const SOURCE: &str = "the second differences of the answer return the source";

/// The Poisson solver's checks.
pub const ALL: &[Check] = &[
    Check { name: "faces", source: SOURCE, long: false, run: discrete::faces },
    Check { name: "sizes", source: SOURCE, long: false, run: discrete::sizes },
    Check { name: "large-grids", source: SOURCE, long: false, run: discrete::large },
    Check { name: "three-ranks", source: "one rank", long: false, run: discrete::ranks },
    Check {
        name: "lattice-green",
        source: "Watson, Q. J. Math. 10 (1939) 266, and closed forms",
        long: false,
        run: exact::lattice_green,
    },
    Check { name: "orders", source: "second order, on a known potential", long: false, run: exact::orders },
    Check {
        name: "spectral",
        source: "Gaussians and waves, in closed form",
        long: false,
        run: exact::spectral,
    },
    Check {
        name: "point-charges",
        source: "Coulomb's law, and Madelung's constant",
        long: false,
        run: exact::point_charges,
    },
];
