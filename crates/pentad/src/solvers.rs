//! The list of solvers. A new one takes a table in `Settings`, a catalog, and a line at the same place
//! in [`plan`].

use crate::case::Settings;
use pentad_core::catalog::{Catalog, Check};
use pentad_core::solver::{Context, Plan};
use pentad_core::{Error, Result};
use pentad_fluid::Extract;

/// The solvers of this version.
pub const CATALOGS: &[Catalog] = &[
    pentad_fluid::CATALOG,
    pentad_spins::CATALOG,
    pentad_poisson::CATALOG,
    pentad_particles::CATALOG,
    pentad_qcd::CATALOG,
    pentad_coupling::CATALOG,
];

type Planner<'a> = Box<dyn Fn(&Context) -> Result<Box<dyn Plan>> + 'a>;

fn planner<T>(table: Option<&T>, plan: fn(&T, &Context) -> Result<Box<dyn Plan>>) -> Option<Planner<'_>> {
    table.map(|table| Box::new(move |context: &Context| plan(table, context)) as _)
}

/// Checks the case's solver table, or those of a coupled run.
pub fn plan(settings: &Settings, context: &Context) -> Result<Box<dyn Plan>> {
    let (fluid, particles) = (settings.fluid.as_ref(), settings.particles.as_ref());
    let coupled = match (fluid.zip(particles), &settings.coupling) {
        (None, Some(_)) => {
            let missing = if fluid.is_none() { "fluid" } else { "particles" };
            return Err(Error::input(format!("there is no [{missing}] to couple"))
                .at("coupling")
                .with_remedy("add that table, or remove this one"));
        }
        (both, coupling) => {
            both.map(|(fluid, particles)| (fluid, particles, coupling.clone().unwrap_or_default()))
        }
    };
    let planners: [_; CATALOGS.len()] = [
        planner(fluid.filter(|_| coupled.is_none()), pentad_fluid::plan),
        planner(settings.spins.as_ref(), pentad_spins::plan),
        planner(settings.poisson.as_ref(), pentad_poisson::plan),
        planner(particles.filter(|_| coupled.is_none()), pentad_particles::plan),
        planner(settings.qcd.as_ref(), pentad_qcd::plan),
        planner(coupled.as_ref(), |(fluid, particles, coupling), context| {
            pentad_coupling::plan(fluid, particles, coupling, context)
        }),
    ];
    let mut present = CATALOGS.iter().zip(planners).filter_map(|(catalog, plan)| Some((catalog.name, plan?)));
    match (present.next(), present.next()) {
        (Some((_, plan)), None) => plan(context),
        (first, Some((second, _))) => Err(Error::input("cannot be coupled to another solver")
            .at(first.filter(|_| second == pentad_coupling::CATALOG.name).map_or(second, |(first, _)| first))
            .with_remedy("give each a case of its own; only particles and a fluid go together")),
        (None, None) => Err(Error::input("the case has no solver's table")
            .with_remedy(format!("add one ({}), or start from an example of `pentad new`", names()))),
    }
}

/// The parts of its fields that a case writes on schedules of their own.
pub fn extracts(settings: &Settings) -> Result<Vec<Extract>> {
    settings.fluid.as_ref().map_or(Ok(Vec::new()), Extract::all)
}

/// The checks of `pentad validate` for these solvers, each with its solver's name.
pub fn checks(catalogs: &[Catalog]) -> Vec<(&'static str, &'static Check)> {
    let of = |&Catalog { name, checks, .. }: &Catalog| {
        let programs = pentad_compat::CHECKS.iter().filter(move |(solver, _)| *solver == name);
        checks.iter().chain(programs.map(|(_, check)| check)).map(move |check| (name, check))
    };
    catalogs.iter().flat_map(of).collect()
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
