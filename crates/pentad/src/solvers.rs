//! The list of solvers. A new one takes a table in [`Settings`], a catalog, and a line in [`plan`].

use crate::case::Settings;
use pentad_core::catalog::Catalog;
use pentad_core::solver::{Context, Plan};
use pentad_core::{Error, Result};

/// The solvers of this version.
pub const CATALOGS: &[Catalog] = &[pentad_fluid::CATALOG, pentad_spins::CATALOG, pentad_poisson::CATALOG];

/// Names that are kept for solvers to come.
const RESERVED: &[&str] = &["particles", "qcd"];

/// Checks the case's solver table.
pub fn plan(settings: &Settings, context: &Context) -> Result<Box<dyn Plan>> {
    match settings {
        Settings { poisson: Some(_), fluid, spins, .. } if fluid.is_some() || spins.is_some() => {
            Err(Error::input("cannot be coupled to another solver")
                .at("poisson")
                .with_remedy("give each a case of its own"))
        }
        Settings { poisson: Some(poisson), .. } => pentad_poisson::plan(poisson, context),
        Settings { fluid: Some(fluid), .. } => pentad_fluid::plan(fluid, context),
        Settings { spins: Some(spins), .. } => pentad_spins::plan(spins, context),
        _ => Err(Error::input("the case has no solver's table")
            .with_remedy(format!("add one ({}), or start from an example of `pentad new`", names()))),
    }
}

/// The solver with this name, or all of them.
pub fn select(name: Option<&str>) -> Result<Vec<Catalog>> {
    let Some(name) = name else { return Ok(CATALOGS.into()) };
    refuse_reserved(name)?;
    match CATALOGS.iter().find(|catalog| catalog.name.eq_ignore_ascii_case(name)) {
        Some(&catalog) => Ok(vec![catalog]),
        None => Err(Error::input(format!("there is no solver `{name}`"))
            .with_remedy(format!("the solvers are: {}", names()))),
    }
}

/// Fails if this is the name of a solver that this version lacks.
pub fn refuse_reserved(name: &str) -> Result<()> {
    if !RESERVED.contains(&name) {
        return Ok(());
    }
    Err(Error::input(format!("Pentad {} has no {name} solver yet", crate::VERSION))
        .with_remedy(format!("its solvers are: {}", names())))
}

fn names() -> String {
    CATALOGS.iter().map(|catalog| catalog.name).collect::<Vec<_>>().join(", ")
}
