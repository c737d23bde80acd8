//! The fluid's part of the summary.

use super::observables::{Observables, entries};
use super::observers::Observers;
use crate::case::shapes::dot;
use crate::case::units::lattice_viscosity;
use crate::case::{Case, Forcing};
use pentad_core::report::{Fact, significant};
use pentad_core::statistics::Binning;
use serde_json::{Map, Value as Json, json};

/// The most bodies that get headlines.
const HEADLINED: usize = 3;

/// A number for a scalar, and a list for a vector.
fn shaped(mut components: Vec<Json>) -> Json {
    if components.len() == 1 { components.remove(0) } else { components.into() }
}

/// Darcy's k = μ U / G of a sample that a constant force G drives, where U is the mean velocity along it.
fn permeability(case: &Case, mean_velocity: &[f64]) -> Option<f64> {
    let force = case.force.each_ref().map(|component| component.at([0.0; 3], 0.0));
    let viscosity = lattice_viscosity(case.rates[0]) * case.units.viscosity() * case.units.density;
    let has_walls = !case.bodies.is_empty() || case.frame.periodic != [true; 3];
    let along = dot(case.frame.lattice.embed(mean_velocity, 0.0), force);
    (case.forcing() == Forcing::Constant && has_walls).then(|| viscosity * along / dot(force, force))
}

/// The results under `fluid` in the summary.
pub fn summary(
    case: &Case,
    observables: &Observables,
    observers: &Observers,
    depth: usize,
) -> Map<String, Json> {
    let (units, mut results) = (&case.units, json!({}));
    let viscosity = lattice_viscosity(case.rates[0]) * units.viscosity();
    for entry in entries(case) {
        let values = &observables.values[entry.places.clone()];
        let Some((group, owner)) = &entry.owner else {
            results[entry.name] = shaped(values.iter().map(|&value| json!(value)).collect());
            if let Some(permeability) =
                (entry.name == "mean_velocity").then(|| permeability(case, values)).flatten()
            {
                results["permeability"] = json!(permeability);
            }
            continue;
        };
        let (table, means) = (&mut results[group][owner], &observers.means[entry.places]);
        table[entry.name] = shaped(values.iter().map(|&value| json!(value)).collect());
        for (suffix, statistic) in
            [("mean", Binning::mean as fn(&Binning) -> Option<f64>), ("mean_err", Binning::error)]
        {
            table[format!("{}_{suffix}", entry.name)] =
                shaped(means.iter().map(|mean| json!(statistic(mean))).collect());
        }
    }
    for (body, shedding) in case.bodies.iter().zip(&observers.shedding) {
        let (table, cycle) = (&mut results["bodies"][&body.name], shedding.analyse(1));
        let period = cycle.as_ref().map(|cycle| cycle.period * case.time(case.measure_every));
        table["strouhal"] =
            json!(period.map(|period| body.length * units.length / period / observables.speed));
        table["cd_max"] = json!(cycle.as_ref().map(|cycle| cycle.maxima[0]));
        table["cl_max"] = json!(cycle.as_ref().map(|cycle| cycle.maxima[1]));
        table["reference_area"] = json!(body.area * units.area());
        table["reference_length"] = json!(body.length * units.length);
        table["torque_center"] = json!(case.frame.point(body.pivot));
    }
    results["porosity"] = json!(observables.fluid_cells / case.frame.count() as f64);
    results["reference_velocity"] = json!(observables.speed);
    results["reynolds"] = json!(observables.speed * case.reference_length / viscosity);
    results["mach"] = json!(units.mach(observables.speed));
    results["viscosity"] = json!(viscosity);
    results["omega"] = json!(case.rates[0]);
    results["time_step"] = json!(units.time);
    results["steps_per_pass"] = json!(depth);
    if case.until_steady.is_some() {
        results["distance_to_steady"] = json!(observers.distance);
    }
    match results {
        Json::Object(results) => results,
        _ => Map::new(),
    }
}

/// A result for people: a number, a vector, or a dash for none.
pub fn show(value: &Json, digits: usize) -> String {
    match value {
        Json::Array(components) => {
            format!("({})", components.iter().map(|c| show(c, digits)).collect::<Vec<_>>().join(", "))
        }
        _ => value.as_f64().map_or("–".into(), |number| significant(number, digits)),
    }
}

/// The few results that a user reads first.
pub fn headlines(results: &Map<String, Json>) -> Vec<Fact> {
    let mut facts = Vec::new();
    if let Some(permeability) = results.get("permeability") {
        facts.push(Fact::new("permeability", show(permeability, 5)));
        facts.push(Fact::new("porosity", show(&results["porosity"], 5)));
    }
    let bodies = results.get("bodies").and_then(Json::as_object).filter(|_| facts.is_empty());
    for (name, body) in bodies.into_iter().flatten().take(HEADLINED) {
        let steady = [("drag coefficient cd", "cd"), ("lift coefficient cl", "cl")];
        let shedding = [("highest cd", "cd_max"), ("highest cl", "cl_max"), ("Strouhal number", "strouhal")];
        for (label, key) in if body["strouhal"].is_null() { &steady[..] } else { &shedding } {
            facts.push(Fact::new(format!("{label} of {name}"), show(&body[key], 5)));
        }
    }
    if facts.is_empty() {
        facts.push(Fact::new("kinetic energy", show(&results["kinetic_energy"], 5)));
    }
    facts.push(Fact::new("highest speed", show(&results["max_speed"], 5)));
    facts
}
