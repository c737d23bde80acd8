//! The list of solvers. A new one takes a table in [`Settings`], a catalog, and a line in [`plan`].

use crate::case::Settings;
use pentad_core::catalog::Catalog;
use pentad_core::solver::{Context, Plan};
use pentad_core::{Error, Result};

/// The solvers of this version.
pub const CATALOGS: &[Catalog] = &[
    pentad_fluid::CATALOG,
    pentad_spins::CATALOG,
    pentad_poisson::CATALOG,
    pentad_particles::CATALOG,
    pentad_qcd::CATALOG,
];

/// Checks the case's solver table.
pub fn plan(settings: &Settings, context: &Context) -> Result<Box<dyn Plan>> {
    let Settings { fluid, spins, poisson, particles, qcd, .. } = settings;
    let present = [fluid.is_some(), spins.is_some(), poisson.is_some(), particles.is_some(), qcd.is_some()];
    if let Some((second, _)) = CATALOGS.iter().zip(present).filter(|&(_, is_present)| is_present).nth(1) {
        return Err(Error::input("cannot be coupled to another solver")
            .at(second.name)
            .with_remedy("give each a case of its own"));
    }
    match settings {
        Settings { fluid: Some(fluid), .. } => pentad_fluid::plan(fluid, context),
        Settings { spins: Some(spins), .. } => pentad_spins::plan(spins, context),
        Settings { poisson: Some(poisson), .. } => pentad_poisson::plan(poisson, context),
        Settings { particles: Some(particles), .. } => pentad_particles::plan(particles, context),
        Settings { qcd: Some(qcd), .. } => pentad_qcd::plan(qcd, context),
        _ => Err(Error::input("the case has no solver's table")
            .with_remedy(format!("add one ({}), or start from an example of `pentad new`", names()))),
    }
}

/// The solver with this name, or all of them.
pub fn select(name: Option<&str>) -> Result<Vec<Catalog>> {
    let Some(name) = name else { return Ok(CATALOGS.into()) };

    match CATALOGS.iter().find(|catalog| catalog.name.eq_ignore_ascii_case(name)) {
        Some(&catalog) => Ok(vec![catalog]),
        None => Err(Error::input(format!("there is no solver `{name}`"))
            .with_remedy(format!("the solvers are: {}", names()))),
    }
}

fn names() -> String {
    CATALOGS.iter().map(|catalog| catalog.name).collect::<Vec<_>>().join(", ")
}
