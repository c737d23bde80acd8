//! A run that resumes keeps the values that it began with, whatever the defaults are today.

use super::Case;
use crate::settings::Particles;
use pentad_core::solver::Context;
use serde_json::Value as Json;

/// Gives the stored values to the keys that the case leaves out and whose defaults are derived.
pub fn inherit(settings: &mut Particles, context: &Context) {
    let Some(stored) = &context.stored else { return };
    settings.units = settings.units.or(stored.value("particles.units"));
    settings.dimensions = settings.dimensions.or(stored.value("particles.dimensions"));
    if settings.file.is_some() {
        settings.masses = settings.masses.take().or(stored.value("particles.masses"));
    }
    if let Some(barostat) = &mut settings.barostat {
        barostat.compressibility =
            barostat.compressibility.or(stored.value("particles.barostat.compressibility"));
    }
    for (index, pair) in settings.pair.iter_mut().enumerate() {
        let as_written = stored.value(&format!("particles.pair.{index}.table.as_written"));
        if let Some(table) = &mut pair.table {
            table.as_written = table.as_written.or(as_written).or((stored.format == 1).then_some(true));
        }
    }
    if settings.exclusion_depth.is_none() {
        settings.exclude_bonded = settings.exclude_bonded.or(stored.value("particles.exclude_bonded"));
        // Format 1 left a depth of 1 out.
        let depth = stored.value("particles.exclusion_depth").or((stored.format == 1).then_some(1));
        settings.exclusion_depth = depth.filter(|_| settings.exclude_bonded == Some(true));
    }
}

/// Rewrites the physics of format 1. `today` is the case's own.
pub fn migrate(case: &Case, today: &Json, physics: &mut Json) {
    for pair in physics.get_mut("pair").and_then(Json::as_array_mut).into_iter().flatten() {
        if let Some(table) = pair.get_mut("table").and_then(Json::as_object_mut) {
            table.insert("as_written".into(), true.into());
        }
    }
    let Some(physics) = physics.as_object_mut() else { return };
    let mut fill = |key: &str, implied: bool| {
        if implied && physics.get(key).is_none_or(Json::is_null) {
            physics.insert(key.into(), today[key].clone());
        }
    };
    let unstated = case.start.census().map(|census| census.unstated).unwrap_or_default();
    fill("exclusion_depth", case.settings.exclusion_depth == Some(1));
    fill("masses", unstated.masses && case.start.common_mass() == Some(1.0));
    // The checksum was one of velocities in other units. A resumed run has no use for those of its start.
    if unstated.units_of_momenta {
        physics.insert("file".into(), today["file"].clone());
    }
}
