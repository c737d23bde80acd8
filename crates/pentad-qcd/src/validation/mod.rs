//! The experiments of `pentad validate qcd`.

pub mod exact;
pub mod kernels;
pub mod paths;
mod trial;

pub use trial::{Scene, Trial, distance};

use crate::paths::Coefficients;
use kernels::VARIANTS;
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::{Check, Comparison};

const PATHS: &str = "a plain sum over paths, in f64";
const FREE: &str = "free quarks in momentum space";

/// The checks of lattice QCD.
pub const ALL: &[Check] = &[
    Check::quick("force-kernels", PATHS, |backend| kernels::force_in(backend, &VARIANTS)),
    Check::quick("force-cases", PATHS, kernels::force_cases),
    Check::quick("force-derivative", "a finite difference of the action", kernels::finite_difference),
    Check::quick("operator-kernels", PATHS, |backend| kernels::operator_in(backend, &VARIANTS)),
    Check::quick("operator-cases", PATHS, kernels::operator_cases),
    Check::quick("quark-solves", PATHS, |backend| kernels::solves_in(backend, &VARIANTS[..7])),
    Check::quick("gauge-covariance", "the same field in another gauge", kernels::covariance),
    Check::quick("qcd-ranks", "one rank", |backend| kernels::ranks(backend, [2, 2, 2, 26], 3)),
    Check::quick("free-pions", FREE, exact::free_pions),
    Check::quick("free-noise", FREE, exact::free_noise),
    Check::quick("uniform-flux", "a constant abelian field", exact::uniform_flux),
    Check::quick("weak-wave", "the linearised flow", exact::weak_wave),
    Check::quick("qcd-many-ranks", "one rank", |backend| kernels::ranks(backend, [4, 6, 4, 4], 16)).long(),
    Check::quick("large-lattice", PATHS, large_lattice).long(),
];

/// Many tiles and marches along every axis.
fn large_lattice(backend: &Backend) -> Result<Vec<Comparison>> {
    let (scene, asqtad) = (Scene::new([18, 12, 20, 10], None, 1), Coefficients::asqtad(0.87).into());
    let mut all = kernels::force_on(backend, "18 × 12 × 20 × 10", &scene, asqtad, &VARIANTS[..2])?;
    all.extend(kernels::operator_on(backend, "18 × 12 × 20 × 10", &scene, asqtad, &VARIANTS[..2])?);
    Ok(all)
}
