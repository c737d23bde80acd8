//! The particles that a thermostat acts on.

use super::flow::Flow;
use super::start::Start;
use crate::checks::{refusal, type_index};
use crate::settings::{self, Thermostat};
use pentad_core::Result;

/// Some of the particles, but not all.
#[derive(Clone, Debug)]
pub struct Group {
    /// Whether each type belongs to it.
    pub has_type: Vec<bool>,
    /// The axes along which its velocities count from that of its own centre of mass.
    pub streams: [bool; 3],
    pub degrees_of_freedom: f64,
}

impl Group {
    /// That of a thermostat, unless it acts on all particles.
    pub fn of(thermostat: Option<&Thermostat>, start: &Start, flow: &Flow) -> Result<Option<Self>> {
        let (key, settings::Group::Types(types)) = match thermostat {
            Some(Thermostat::Langevin { group: Some(group), .. }) => ("thermostat.langevin.group", group),
            Some(Thermostat::Bussi { group: Some(group), .. }) => ("thermostat.bussi.group", group),
            _ => return Ok(None),
        };
        let mut has_type = vec![false; start.type_names.len()];
        for name in types {
            has_type[type_index(format_args!("{key}.types"), name, &start.type_names)?] = true;
        }
        let count: u64 =
            start.populations.iter().zip(&has_type).map(|(&of_type, &has)| of_type * u64::from(has)).sum();
        if count == 0 {
            return Err(refusal(
                key,
                "the group has no particles",
                "name a type that the start has particles of",
            ));
        }
        let streams = flow.uniform.map(|uniform| uniform && count > 1);
        let thermal_axes = (0..start.dimensions).filter(|&axis| !flow.stirred[axis]);
        let degrees_of_freedom = thermal_axes.map(|axis| count as f64 - f64::from(streams[axis])).sum();
        Ok((count < start.count.into()).then_some(Self { has_type, streams, degrees_of_freedom }))
    }
}
