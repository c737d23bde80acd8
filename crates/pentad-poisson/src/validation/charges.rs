//! The energy of point charges, on grids far too coarse to tell them apart.

use super::trial::{Trial, side_by_side};
use crate::settings::{Boundary, Centering, Charges, Face, Kernel, Poisson};
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::Comparison;
use pentad_core::number::elementary::erf;
use std::f64::consts::{LN_2, PI};

/// Madelung's constants, for the distance of nearest neighbours.
pub const ROCK_SALT: f64 = 1.747_564_594_633;
const CAESIUM_CHLORIDE: f64 = 1.762_674_773_071;
const SQUARE: f64 = 1.615_542_626_713;

/// The same for a simple cubic lattice of like charges in a background.
const WIGNER: f64 = 2.837_297_479_481;

/// Charges in a box of these sides, with the permittivity that makes a charge's potential q/r in space.
pub fn in_box<const N: usize>(size: &[f64], points: &[[f64; N]], faces: impl Into<Boundary>) -> Poisson {
    let charges = Charges::new().points(Vec::from_iter(points.iter().map(Vec::from)));
    Poisson::new(&[7, 6, 9][..size.len()]).size(size).permittivity(0.25 / PI).charges(charges).boundary(faces)
}

/// Each case, with either centering and kernel, against its closed form.
pub fn energies(backend: &Backend) -> Result<Vec<Comparison>> {
    let (cube, grounded, pair) = ([1.0; 3], Face::value(0), [[0.5, 0.5, 0.5, 1.0], [0.53, 0.5, 0.54, -2.0]]);
    let (chain, salt) =
        ([[0.2, 0.5, 0.5, 1.0], [0.7, 0.5, 0.5, -1.0]], [[0.2, 0.1, 0.3, 1.0], [-0.3, 0.6, 1.8, -1.0]]);
    let tube = Boundary::new().x(grounded.clone()).y(grounded.clone());
    let cases = [
        ("a pair", in_box(&cube, &pair, Face::Open), -40.0),
        ("a screened pair", in_box(&cube, &pair, Face::Open).screening_length(0.1), -40.0 * (-0.5f64).exp()),
        (
            "a screened pair in a box",
            in_box(&cube, &pair, Face::Periodic).screening_length(0.04),
            -40.0 * (-1.25f64).exp(),
        ),
        ("caesium chloride", in_box(&cube, &salt, Face::Periodic), -CAESIUM_CHLORIDE / 0.75f64.sqrt()),
        ("a charge in a background", in_box(&cube, &pair[..1], Face::Periodic), -WIGNER / 2.0),
        ("a charge in an insulating cube", in_box(&cube, &pair[..1], Face::gradient(0)), -WIGNER / 2.0),
        ("a charge in a grounded cube", in_box(&cube, &pair[..1], grounded.clone()), -ROCK_SALT / 2.0),
        ("a charge in a grounded tube", in_box(&[1.0, 1.0, 9.0], &pair[..1], tube), -SQUARE / 2.0),
        ("a chain", in_box(&cube, &chain, Boundary::from(Face::Open).x(Face::Periodic)), -4.0 * LN_2),
        (
            "a square lattice",
            in_box(&cube, &[[0.2, 0.2, 0.5, 1.0], [0.7, 0.7, 0.5, -1.0]], Boundary::new().z(Face::Open)),
            -SQUARE * 2f64.sqrt(),
        ),
        (
            "two lines",
            in_box(&[1.0; 2], &[[0.5, 0.5, 1.0], [0.53, 0.54, -2.0]], Face::Open),
            4.0 * 0.05f64.ln(),
        ),
        (
            "a line between plates",
            in_box(&[1.0, 9.0], &[[0.3, 1.0, 1.0]], Boundary::new().x(grounded.clone())),
            (2.0 / PI * (0.3 * PI).sin()).ln(),
        ),
        ("a sheet between plates", in_box(&[1.0], &[[0.3, 1.0]], grounded), 2.0 * PI * 0.3 * 0.7),
    ];
    let mut comparisons = side_by_side(backend, &cases, |(name, case, exact)| {
        let other = case.clone().centering(Centering::Node).kernel(Kernel::Spectral);
        let compare = |(grid, case): (&str, &Poisson)| {
            Ok(Comparison::relative(
                format!("{name}, {grid}"),
                Trial::new(backend, case)?.result("energy")?,
                *exact,
                1e-6,
            ))
        };
        [("fd2 on cells", case), ("spectral on nodes", &other)].into_iter().map(compare).collect()
    })?;

    let cloud = "exp(-((x-0.5)^2 + (y-0.5)^2 + (z-0.5)^2)/0.0128) / (pi*0.0128)^1.5";
    let mut case =
        in_box(&cube, &[[0.56, 0.5, 0.58, -1.0]], Face::Open).source(cloud).kernel(Kernel::Spectral);
    case.cells = Some(vec![48; 3]);
    let exact = 0.5 / (PI.sqrt() * 0.08) - erf(0.1 / 0.0128f64.sqrt()) / 0.1;
    comparisons.push(Comparison::relative(
        "a charge in a Gaussian cloud",
        Trial::new(backend, &case)?.result("energy")?,
        exact,
        1e-5,
    ));
    Ok(comparisons)
}
