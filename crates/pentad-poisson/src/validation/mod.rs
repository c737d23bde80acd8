//! The experiments of `pentad validate poisson`.

pub mod charges;
pub mod discrete;
pub mod exact;
pub mod results;
mod trial;
pub mod walls;

pub use trial::{NOISE, Trial, distance, rounding};

use pentad_core::catalog::Check;

const SOURCE: &str = "the second differences of the answer return the source";

/// The Poisson solver's checks.
pub const ALL: &[Check] = &[
    Check::quick("faces", SOURCE, discrete::faces),
    Check::quick("sizes", SOURCE, discrete::sizes),
    Check::quick("large-grids", SOURCE, discrete::large),
    Check::quick("three-ranks", "one rank", discrete::ranks),
    Check::quick("results", "the host's formulas, point by point", results::pointwise),
    Check::quick(
        "lattice-green",
        "Watson, Q. J. Math. 10 (1939) 266, and closed forms",
        exact::lattice_green,
    ),
    Check::quick("orders", "second order, on a known potential", exact::orders),
    Check::quick("spectral", "Gaussians and waves, in closed form", exact::spectral),
    Check::quick("point-charges", "Coulomb's law, image charges and Madelung's constants", charges::energies),
    Check::quick("walls", "capacitors, in closed form", walls::capacitors),
    Check::quick("spectral-walls", "the error of second differences", walls::spectral),
];
