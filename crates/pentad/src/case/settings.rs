//! The tables of a case file. Their comments are the manual's reference, `docs/case-file.md`.

use super::Schedule;
use super::lenient::UNKNOWN_KEY;
use pentad_core::Error;
use pentad_core::solver::{Precision, Tuning};
use pentad_coupling::settings::Coupling;
use pentad_fluid::settings::Fluid;
use pentad_particles::settings::Particles;
use pentad_poisson::settings::Poisson;
use pentad_qcd::settings::Qcd;
use pentad_spins::settings::Spins;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// A case file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub run: Run,
    pub output: Output,
    pub tuning: Tuning,
    pub fluid: Option<Fluid>,
    pub spins: Option<Spins>,
    pub poisson: Option<Poisson>,
    pub particles: Option<Particles>,
    pub qcd: Option<Qcd>,
    pub coupling: Option<Coupling>,
}

/// How long the run is and how it starts. A solver that steps needs `steps`, `time` or `until_steady`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Run {
    /// The number of steps, after the solver's `burn_in`.
    pub steps: Option<u64>,
    /// The length of the run in the case's units, in place of `steps`. It is rounded to whole steps.
    pub time: Option<f64>,
    /// Stop once the estimated relative distance to the steady state is below this. Without `steps` or
    /// `time`, the run goes on until then.
    pub until_steady: Option<f64>,
    /// The output folder of a run whose checkpoint is the start. Time and averages begin again.
    pub from: Option<PathBuf>,
    /// The type of the arithmetic. The default is the solver's: `f32` for the fluid and particles, `f64` for
    /// Poisson and QCD. Spins ignore it.
    pub precision: Option<Precision>,
    /// The seed of all random numbers. The default is 0.
    pub seed: u64,
}

/// What goes into the output folder, and how often.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Output {
    /// When `series.csv` gets a row. The default is the solver's, and `pentad check` prints it.
    pub series_every: Option<Schedule>,
    /// When `fields/` gets a snapshot. The default is `"never"`.
    pub fields_every: Schedule,
    /// The format of the snapshots of particles, which go to one file in `fields/`. The default is `"gsd"`.
    pub trajectory_format: Option<TrajectoryFormat>,
    /// When the checkpoint is renewed. It also takes a time on the clock; the default is `"10min"`.
    pub checkpoint_every: Option<Schedule>,
    /// Whether to write the last state to `final/`. The default is `true`.
    pub r#final: bool,
    /// Whether to write `report.html`. The default is `true`.
    pub report: bool,
}

/// A format of trajectories.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TrajectoryFormat {
    /// HOOMD-blue's binary format, in single precision. It is the smallest and fastest, and has the bonds.
    #[default]
    Gsd,
    /// LAMMPS's text dump, with every digit.
    Dump,
    /// Extended XYZ, with every digit.
    Xyz,
}

impl Default for Output {
    fn default() -> Self {
        Self {
            series_every: None,
            fields_every: Schedule::Never,
            trajectory_format: None,
            checkpoint_every: None,
            r#final: true,
            report: true,
        }
    }
}

/// If an unknown key is one of another table, says so. It happens whenever a header is forgotten.
pub fn point_home(error: Error) -> Error {
    let Some(key) = error.key().filter(|_| error.message() == UNKNOWN_KEY) else { return error };
    let name = key.rsplit('.').next().unwrap_or(key);
    let schema = schemars::schema_for!(Settings).to_value();
    let has_key = |table: &serde_json::Value| {
        let reference = table["$ref"].as_str().or(table["anyOf"][0]["$ref"].as_str())?;
        schema.pointer(reference.strip_prefix('#')?)?["properties"].get(name)
    };
    let mut tables = schema["properties"].as_object().into_iter().flatten();
    let Some((home, _)) = tables.find(|(_, table)| has_key(table).is_some()) else { return error };
    // Deeper in a table, it is as likely to be another program's word for one of the keys there.
    let remedy = match error.remedy().filter(|_| key.split('.').count() > 2) {
        Some(own) => format!("{own} (`{name}` belongs under [{home}])"),
        None => format!("it belongs under [{home}]"),
    };
    error.with_remedy(remedy)
}
