//! The defaults of a resumed run, which are those that it began with.

use crate::settings::{Collision, Fluid};
use pentad_core::solver::{Length, Stored};
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

fn fill<T: DeserializeOwned>(setting: &mut Option<T>, table: &Json, key: &str) {
    if setting.is_none() {
        *setting = T::deserialize(&table[key]).ok();
    }
}

/// The settings with the stored value of each key that they leave out and whose default is derived.
pub fn with_stored(fluid: &Fluid, stored: &Stored) -> Fluid {
    let (mut fluid, mut table) = (fluid.clone(), stored.physics["fluid"].clone());
    migrate(stored.format, &mut table);
    if fluid.size.is_some() && fluid.mach.is_none() && fluid.omega.is_none() {
        fill(&mut fluid.mach, &table, "mach");
        fill(&mut fluid.omega, &table, "omega");
    }
    fill(&mut fluid.collision, &table, "collision");
    fill(&mut fluid.smagorinsky, &table, "smagorinsky");
    if fluid.collision.is_none_or(Collision::has_magic) {
        fill(&mut fluid.magic, &table, "magic");
    }
    fill(&mut fluid.reference_velocity, &table, "reference_velocity");
    fill(&mut fluid.reference_pressure, &table, "reference_pressure");
    fill(&mut fluid.hydrostatic, &table, "hydrostatic");
    fill(&mut fluid.measure_every, &table, "measure_every");
    // Any other burn-in was given by the case, and is part of the run's length.
    if table["burn_in"] == 0 {
        fluid.burn_in.get_or_insert(Length::Steps(0));
    }
    if let Some(heat) = &mut fluid.heat {
        fill(&mut heat.reference, &table["heat"], "reference");
        fill(&mut heat.initial, &table["heat"], "initial");
        fill(&mut heat.step_every, &table["heat"], "step_every");
    }
    for (name, body) in &mut fluid.bodies {
        let table = &table["bodies"][name];
        fill(&mut body.drag_direction, table, "drag_direction");
        fill(&mut body.reference_area, table, "reference_area");
        fill(&mut body.reference_length, table, "reference_length");
    }
    fluid
}

/// Adds the keys that format 1 lacks. It put every pressure and force on the lattice as they were given.
pub fn migrate(format: u32, table: &mut Json) {
    if format == 1 && table.is_object() {
        (table["reference_pressure"], table["hydrostatic"]) = (json!(0.0), json!(false));
    }
}
