//! Particles from a file or from arrays. Rank 0 alone reads and keeps them, and the others learn their census.

use super::checks::{blame, refusal, warning};
use super::crystal::MOST_PARTICLES;
use super::topology::Kinds;
use crate::settings::Particles;
use pentad_core::particles::{Bounds, Configuration};
use pentad_core::solver::Context;
use pentad_core::{Result, Warning};
use pentad_io::particles::Coefficients;
use serde::{Deserialize, Serialize};

/// What every rank knows of the particles.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Census {
    pub dimensions: usize,
    pub bounds: Option<Bounds>,
    pub types: Kinds,
    pub bonds: Kinds,
    pub angles: Kinds,
    /// The mass, if all have the same.
    pub mass: Option<f64>,
    /// A data file's coefficient sections.
    pub coefficients: Vec<Coefficients>,
}

#[derive(Clone, Debug)]
pub struct Given {
    pub census: Census,
    /// Empty but on rank 0.
    pub all: Configuration,
}

/// The mass, if these are all the same. It is 1 where none is given.
pub fn common(masses: &[f64]) -> Option<f64> {
    masses.iter().all(|&mass| mass == masses[0]).then(|| masses.first().copied().unwrap_or(1.0))
}

impl Given {
    /// Reads `file`, or else `arrays`, and makes their paths absolute. `key` names the one. Only rank 0 is warned.
    pub fn read(
        key: &str,
        settings: &mut Particles,
        context: &Context,
        warnings: &mut Vec<Warning>,
    ) -> Result<Self> {
        if let Some(file) = &mut settings.file {
            *file = pentad_io::absolute(&context.folder, file);
        }
        settings.arrays.iter_mut().for_each(|arrays| super::arrays::make_absolute(arrays, &context.folder));
        let mut all = Configuration::default();
        let census = context.ranks.told(|| {
            let coefficients;
            (all, coefficients) = load(settings, warnings)?;
            if !(1..=MOST_PARTICLES).contains(&(all.len() as u64)) {
                let remedy = format!("give from 1 to {MOST_PARTICLES}");
                return Err(refusal(key, format!("there are {} particles", all.len()), remedy));
            }
            Ok(Census {
                dimensions: all.dimensions,
                bounds: all.bounds,
                types: Kinds::count(&all.type_names, &all.types),
                bonds: Kinds::count(&all.bonds.type_names, &all.bonds.types),
                angles: Kinds::count(&all.angles.type_names, &all.angles.types),
                mass: common(&all.masses),
                coefficients,
            })
        })?;
        Ok(Self { census, all })
    }
}

fn load(settings: &Particles, warnings: &mut Vec<Warning>) -> Result<(Configuration, Vec<Coefficients>)> {
    let Some(file) = &settings.file else {
        let arrays = settings.arrays.as_ref().map(super::arrays::configuration).transpose()?;
        return Ok((arrays.unwrap_or_default(), Vec::new()));
    };
    let frame = pentad_io::particles::open(file).map_err(blame("file"))?;
    warnings.extend(frame.warnings.iter().map(|text| warning("file", format!("{}: {text}", file.display()))));
    let own = settings.units.in_lammps();
    if let Some(units) = frame.configuration.units.as_ref().filter(|&units| units != own) {
        let message = format!("{} says that its units are {units}, but it is read as {own}", file.display());
        warnings.push(warning("units", message));
    }
    Ok((frame.configuration, frame.coefficients))
}

#[cfg(test)]
mod tests {
    use crate::case::{Case, Topology};
    use pentad_core::communicator::on_thread_ranks;
    use pentad_core::solver::Context;

    #[test]
    fn only_the_first_rank_holds_the_particles_and_all_plan_alike() {
        let settings = crate::validation::scenes::drift().unwrap().settings;
        let plan = |ranks| {
            let case = Case::new(&settings, &Context { ranks, ..Context::default() }).unwrap();
            let Topology::Given { all, .. } = &case.topology else { unreachable!() };
            let held = [case.start.given().unwrap().len(), all.links.len()].map(|count| count > 0);
            (
                held,
                format!(
                    "{:?}",
                    (case.model, case.range, case.density, case.start.populations, case.settings)
                ),
            )
        };
        let alone = plan(Default::default()).1;
        assert_eq!(on_thread_ranks(3, plan), [true, false, false].map(|held| ([held; 2], alone.clone())));
    }
}
