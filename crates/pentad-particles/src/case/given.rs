//! Particles from a file or from arrays. Rank 0 alone reads and keeps them, and the others learn their census.

use super::crystal::MOST_PARTICLES;
use super::topology::Kinds;
use crate::checks::{blame, refusal, warning};
use crate::settings::{Particles, Units};
use pentad_core::particles::{Bounds, Configuration};
use pentad_core::solver::Context;
use pentad_core::{Result, Warning};
use pentad_io::particles::{ASE_VELOCITY, Coefficients, Frame, Unstated};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::path::Path;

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
    /// The sum of the masses, or 0 if there are none.
    pub total_mass: f64,
    /// The units that a file states, if Pentad has them.
    pub units: Option<Units>,
    pub unstated: Unstated,
    /// A data file's coefficient sections, and the comments that complete them.
    pub coefficients: Vec<Coefficients>,
    pub notes: Vec<String>,
    /// See [`first_counter`].
    pub first_counter: u64,
}

#[derive(Clone, Debug)]
pub struct Given {
    pub census: Census,
    /// Empty but on rank 0.
    pub all: Configuration,
    /// Image counts in place of the start's, where those would leave molecules torn.
    pub whole_images: Vec<[i32; 3]>,
}

/// The step for which the run's first random numbers are drawn. It follows from the state, so a job that starts
/// where another ended has noise of its own, whatever format took the particles there.
fn first_counter(all: &Configuration) -> u64 {
    let numbers = all.positions.iter().take(4096).chain(all.velocities.iter().take(4096)).flatten();
    let digest = numbers.fold(Sha256::new(), |digest, number| digest.chain_update(number.to_le_bytes()));
    digest.finalize()[..6].iter().fold(0, |counter, &byte| counter << 8 | u64::from(byte))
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
        let census = context.ranks.broadcast_with(|| {
            let (mut unstated, mut coefficients, mut notes) = Default::default();
            if let Some(file) = &settings.file {
                Frame { configuration: all, unstated, coefficients, notes, .. } =
                    open(file, settings, context, warnings)?;
            } else if let Some(arrays) = &settings.arrays {
                all = super::arrays::configuration(arrays)?;
                unstated = Unstated { boundary: true, masses: all.masses.is_empty(), ..unstated };
            }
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
                total_mass: all.masses.iter().sum(),
                units: all.units.as_deref().and_then(Units::from_lammps),
                unstated,
                coefficients,
                notes,
                first_counter: first_counter(&all),
            })
        })?;
        Ok(Self { census, all, whole_images: Vec::new() })
    }
}

/// The file's last frame, with what it leaves open settled by the case.
fn open(file: &Path, settings: &Particles, context: &Context, warnings: &mut Vec<Warning>) -> Result<Frame> {
    let (mut frame, name) = (pentad_io::particles::open(file).map_err(blame("file"))?, file.display());
    warnings.extend(frame.warnings.iter().map(|text| warning("file", format!("{name}: {text}"))));
    // A run that resumes has made its choice.
    if let (Err(error), None) = (frame.require_atom_style(), &context.stored) {
        return Err(refusal(
            "file",
            format!("{name}, {}", error.message()),
            error.remedy().unwrap_or_default(),
        ));
    }
    if let (Some(line), None) = (frame.first_fixed, &context.stored) {
        let message =
            format!("{name}, line {line}: move_mask holds this particle fixed, which Pentad cannot do");
        return Err(refusal(
            "file",
            message,
            "to let all move, write the file after atoms.set_constraint() in ASE",
        ));
    }
    let moves = || frame.configuration.velocities.iter().any(|&velocity| velocity != [0.0; 3]);
    if frame.unstated.units_of_velocities && settings.units.is_none() && moves() {
        let message = format!("ASE wrote {name}, and does not note the units of its velocities");
        return Err(refusal("units", message, "give \"metal\", which is ASE's default, or \"real\""));
    }
    if settings.dimensions.is_none() {
        let ambiguous = |error: pentad_core::Error| {
            refusal("dimensions", format!("{name}: {}", error.message()), "give 2 or 3")
        };
        frame.infer_dimensions().map_err(ambiguous)?;
    }
    let all = &mut frame.configuration;
    match (all.units.as_deref(), settings.units) {
        (_, Some(units @ (Units::Reduced | Units::Real))) if frame.unstated.units_of_momenta => {
            // ASE's own units are consistent, as reduced ones are.
            let unit = if units == Units::Real { 1000.0 } else { ASE_VELOCITY };
            all.velocities.as_flattened_mut().iter_mut().for_each(|velocity| *velocity /= unit);
        }
        (Some(stated), Some(units)) if stated != units.in_lammps() => {
            let message =
                format!("{name} says that its units are {stated}, but it is read as {}", units.in_lammps());
            warnings.push(warning("units", message));
        }
        (Some(stated), None) if Units::from_lammps(stated).is_none() => {
            let remedy = "convert the file to real or metal units; or give \"reduced\" if its units are \
                consistent, and temperatures as energies";
            return Err(refusal(
                "units",
                format!("{name} is in the units {stated:.40}, which Pentad lacks"),
                remedy,
            ));
        }
        _ => {}
    }
    Ok(frame)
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
            let held = [case.start.given().unwrap().len(), all.entries.len()].map(|count| count > 0);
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
