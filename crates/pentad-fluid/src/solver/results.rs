//! The fluid's part of the summary.

use super::observables::{Observables, entries, names};
use super::observers::Observers;
use super::{means, permeability};
use crate::case::{Case, Forcing};
use pentad_core::Warning;
use pentad_core::report::{Fact, Notices, Report, significant};
use pentad_core::statistics::Estimate;
use serde_json::{Map, Value as Json, json};

/// The most bodies, and probes, that get headlines.
const HEADLINED: usize = 3;

/// A body's results that are relative to the reference velocity.
const COEFFICIENTS: [&str; 9] =
    ["cd", "cl", "cd_mean", "cl_mean", "cd_mean_err", "cl_mean_err", "cd_max", "cl_max", "strouhal"];

/// Those that take the speed of single steps.
const OF_SINGLE_STEPS: [&str; 5] = ["cd", "cl", "cd_max", "cl_max", "strouhal"];

/// The errors by which a speed that is measured amid thermal noise must differ from 0. Its square then gives a bias below 3%.
const LEAST_SIGNIFICANCE: f64 = 10.0;

/// Its other results that follow from the stress on its wall.
const LOADS: [&str; 6] =
    ["force", "torque", "force_mean", "torque_mean", "force_mean_err", "torque_mean_err"];

/// A number for a scalar, and a list for a vector.
fn shaped(components: impl Iterator<Item = f64>) -> Json {
    let mut components: Vec<_> = components.map(|value| json!(value)).collect();
    if components.len() == 1 { components.remove(0) } else { components.into() }
}

/// The results under `fluid` in the summary, and the warnings and assumptions that go with them.
pub fn report(
    case: &Case,
    observables: &Observables,
    observers: &Observers,
    is_steady: bool,
    depth: usize,
) -> Report {
    let (units, mut results) = (&case.units, json!({}));
    let (first, average) =
        means::means(case, observables, observers, observers.distance.filter(|_| is_steady));
    let compressibility = observers.watch.compressibility(case, observables);
    let (is_in_range, columns) = (compressibility.is_in_range(case), names(case));
    let mut notices = Notices::default();
    notices.warnings.extend(compressibility.warning(case));
    // The mean velocity of a pulsing flow is no scale: it may pass through 0.
    let pulses = case.reference_velocity.is_none() && case.settling_time().is_none();
    // The mean velocity of thermal noise is no scale of a flow.
    let is_calm = case.noise.is_some()
        && case.reference_velocity.is_none()
        && case.top_speed == 0.0
        && case.forcing() == Forcing::None;
    let (flow, is_noisy) = (means::velocity(case, observers), means::has_noisy_scale(case));
    let flow = Vec::from_iter(flow.iter().flat_map(|flow| &flow.means).map(|mean| mean.estimate));
    let mean_speed = flow.last().filter(|speed| speed.value > LEAST_SIGNIFICANCE * speed.error);
    let has_no_scale = pulses || is_calm || (is_noisy && mean_speed.is_none());
    let speed = match mean_speed.filter(|_| is_noisy) {
        _ if has_no_scale => f64::NAN,
        Some(speed) => speed.value,
        None => observables.speed,
    };
    if pulses || (has_no_scale && !case.bodies.is_empty()) {
        let reason = match (pulses, is_calm) {
            (true, _) => "the drive never stops changing",
            (_, true) => "the case prescribes no flow",
            _ => "the run is too short to tell the mean velocity from the thermal noise",
        };
        let message =
            format!("no Reynolds number or force coefficients, since {reason}; give a speed for them");
        notices.warnings.push(Warning::new("fluid.reference_velocity", message));
    }
    // A flow that a force or a pressure drives may have turned out faster than any speed that the plan knew.
    let (unresolved, reason) = case.unresolved_bodies(case.top_speed.max(observables.speed));
    notices.warnings.extend(reason.filter(|reason| !case.warnings.contains(reason)));
    let of_body =
        2 + case.frame.lattice.dimensions() + if case.frame.lattice.dimensions() == 2 { 1 } else { 3 };
    let is_withheld = |place: usize| {
        let withheld =
            |is_unresolved: bool| if is_unresolved { of_body } else { 2 * usize::from(has_no_scale) };
        observables
            .coefficients
            .iter()
            .zip(&unresolved)
            .any(|(&cd, &is)| (cd..cd + withheld(is)).contains(&place))
    };
    let name = |index: usize| (!is_withheld(first + index)).then(|| &columns[first + index]);
    notices.warnings.extend(average.warnings("fluid.burn_in", name));
    notices
        .assumptions
        .extend(average.assumption("fluid.burn_in", case.burn_in, case.measure_every).filter(|_| !is_steady));

    for entry in entries(case) {
        let values = shaped(observables.values[entry.places.clone()].iter().copied());
        let Some((group, owner)) = &entry.owner else {
            results[entry.name] = values;
            continue;
        };
        let (table, means) = (&mut results[group][owner], || {
            entry.places.clone().map(|at| average.means[at - first].estimate)
        });
        table[entry.name] = values;
        table[format!("{}_mean", entry.name)] = shaped(means().map(|mean| mean.value));
        table[format!("{}_mean_err", entry.name)] = shaped(means().map(|mean| mean.error));
    }
    if let Some((_, components)) = flow.split_last() {
        results["mean_velocity_mean"] = shaped(components.iter().map(|mean| mean.value));
        results["mean_velocity_mean_err"] = shaped(components.iter().map(|mean| mean.error));
    }
    if let Some(thermal) = means::temperature(case, observables, observers) {
        let Estimate { value, error } = thermal.means[0].estimate;
        (results["temperature"], results["temperature_err"]) = (json!(value), json!(error));
        notices.warnings.extend(thermal.warnings("run.steps", |_| Some("the fluid's temperature")));
    }
    let mut no_speed = None;
    if permeability::sealed(case).is_some() {
        // The plan has given the reason.
        (results["permeability"], no_speed) = (Json::Null, permeability::no_speed(case, 0.0));
        notices.warnings.extend(no_speed.clone());
    } else if let Some(gradient) = permeability::gradient(case) {
        let found = permeability::judged(case, observables, gradient, &observers.permeability, is_steady);
        results["permeability"] = json!(found.as_ref().ok().filter(|_| is_in_range));
        no_speed = found.as_ref().ok().and_then(|&found| permeability::no_speed(case, found));
        notices.warnings.extend(found.err().or(no_speed.clone()));
    }
    for ((body, shedding), &is_unresolved) in case.bodies.iter().zip(&observers.shedding).zip(&unresolved) {
        let (table, cycle) = (&mut results["bodies"][&body.name], shedding.analyse(1));
        let samples = cycle.as_ref().map(|cycle| cycle.period).or_else(|| shedding.dominant_period(1));
        let period = samples.map(|samples| samples * case.time(case.measure_every));
        table["strouhal"] =
            json!(period.map(|period| body.length * units.length / period / observables.speed));
        table["cd_max"] = json!(cycle.as_ref().map(|cycle| cycle.maxima[0]));
        table["cl_max"] = json!(cycle.as_ref().map(|cycle| cycle.maxima[1]));
        if !is_in_range || has_no_scale || no_speed.is_some() || is_unresolved {
            COEFFICIENTS.into_iter().for_each(|name| table[name] = Json::Null);
        }
        if is_noisy {
            OF_SINGLE_STEPS.into_iter().for_each(|name| table[name] = Json::Null);
        }
        if is_unresolved {
            LOADS.into_iter().for_each(|name| table[name] = Json::Null);
        }
        table["reference_area"] = json!(body.area * units.area());
        table["reference_length"] = json!(body.length * units.length);
        table["drag_direction"] = case.frame.lattice.project(body.drag).collect();
        table["lift_direction"] = case.frame.lattice.project(body.lift).collect();
        table["torque_center"] =
            json!(case.frame.point([0, 1, 2].map(|a| body.pivot[a] - body.solid.shift[a])));
    }
    results["porosity"] = json!(observables.porosity(case));
    if let Some(pores) = &case.connectivity {
        results["percolates"] = case.frame.lattice.project(pores.percolates()).collect();
        results["connected_porosity"] = case.frame.lattice.project(pores.connected_porosity).collect();
    }
    results["reference_velocity"] = json!(speed);
    results["reference_length"] = json!(case.reference_length);
    results["reynolds"] = json!(speed * case.reference_length / case.viscosity());
    results["mach"] = json!(units.mach(speed));
    results["max_mach"] = json!(compressibility.mach);
    results["density_change"] = json!(compressibility.density);
    results["viscosity"] = json!(case.viscosity());
    results["omega"] = json!(case.rates[0]);
    results["time_step"] = json!(units.time);
    results["steps_per_pass"] = json!(depth);
    if case.until_steady.is_some() {
        results["distance_to_steady"] = json!(observers.distance);
    }
    let results = results.as_object_mut().map(std::mem::take).unwrap_or_default();
    Report { headlines: headlines(&results, is_steady, is_calm), results, notices, ..Report::default() }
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
fn headlines(results: &Map<String, Json>, is_steady: bool, is_calm: bool) -> Vec<Fact> {
    let (mut facts, speed) = (Vec::new(), show(&results["reference_velocity"], 5));
    if let Some(permeability) = results.get("permeability").filter(|value| !value.is_null()) {
        facts.push(Fact::new("permeability", show(permeability, 5)));
        facts.push(Fact::new("porosity", show(&results["porosity"], 5)));
        facts.extend(
            results.get("connected_porosity").map(|shares| Fact::new("connected porosity", show(shares, 5))),
        );
    }
    let bodies = results.get("bodies").and_then(Json::as_object).filter(|_| facts.is_empty());
    for (name, body) in bodies.into_iter().flatten().take(HEADLINED) {
        let mut add = |label: &str, value: String| facts.push(Fact::new(format!("{label} of {name}"), value));
        for (label, key) in [("drag coefficient cd", "cd"), ("lift coefficient cl", "cl")] {
            let [value, error] = ["mean", "mean_err"].map(|part| body[format!("{key}_{part}")].as_f64());
            let shown = match value {
                _ if is_steady || value.is_none() && body[key].is_null() => show(&body[key], 5),
                Some(value) => format!("{} (mean)", Estimate { value, error: error.unwrap_or(f64::NAN) }),
                None => format!("{} (at the last step)", show(&body[key], 5)),
            };
            add(label, shown);
        }
        add("last force", show(&body["force"], 5));
        let shedding = [("highest cd", "cd_max"), ("highest cl", "cl_max"), ("Strouhal number", "strouhal")];
        for (label, key) in shedding.into_iter().filter(|&(_, key)| !body[key].is_null()) {
            add(label, show(&body[key], 5));
        }
        let [area, length, drag] =
            ["reference_area", "reference_length", "drag_direction"].map(|key| show(&body[key], 5));
        add("scales", format!("velocity {speed}, area {area}, length {length}, drag along {drag}"));
    }
    if facts.is_empty() {
        facts.push(Fact::new("kinetic energy", show(&results["kinetic_energy"], 5)));
    }
    if let Some(value) = results.get("temperature").and_then(Json::as_f64) {
        let error = results["temperature_err"].as_f64().unwrap_or(f64::NAN);
        facts.push(Fact::new("mean temperature", Estimate { value, error }.to_string()));
    }
    for (name, probe) in results.get("probes").and_then(Json::as_object).into_iter().flatten().take(HEADLINED)
    {
        let [pressure, velocity] = ["pressure", "velocity"].map(|key| show(&probe[key], 7));
        facts.push(Fact::new(
            format!("last values at {name}"),
            format!("pressure {pressure}, velocity {velocity}"),
        ));
    }
    let [reynolds, length] = ["reynolds", "reference_length"].map(|key| show(&results[key], 5));
    facts
        .extend((!is_calm).then(|| {
            Fact::new("Reynolds number", format!("{reynolds} (velocity {speed}, length {length})"))
        }));
    facts.push(Fact::new("highest speed", show(&results["max_speed"], 5)));
    facts
}
