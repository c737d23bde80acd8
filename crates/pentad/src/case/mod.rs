//! A case: the settings of one simulation, from a file, from text or from Rust.

mod edit;
mod lenient;
mod moved;
#[cfg(test)]
mod reference;
mod schedule;
mod schema;
mod settings;
mod source;
#[cfg(test)]
mod tests;
mod write;

pub(crate) use schedule::Schedule;
pub(crate) use schema::schema;
pub(crate) use settings::{Settings, TrajectoryFormat};
pub(crate) use write::to_toml;

use crate::register::Entries;
use pentad_core::{Error, Result};
use pentad_coupling::settings::Coupling;
use pentad_fluid::settings::Fluid;
use pentad_io::array::Array;
use pentad_io::value;
use pentad_particles::settings::Particles;
use pentad_poisson::settings::Poisson;
use pentad_qcd::settings::Qcd;
use pentad_spins::settings::Spins;
use source::Source;
use std::path::{Path, PathBuf};

/// The first line of `case.toml`, which tells it from a user's own file of that name.
pub const CASE_HEADING: &str = "# Written by Pentad: the case of this run, with every default filled in.\n";

/// The largest case file. Large data belong in arrays.
const SIZE_LIMIT: u64 = 16 << 20;

/// The settings of one simulation: what a case file holds.
///
/// Reading a case checks its syntax. Its keys and values are checked when a simulation is made of it,
/// so that [`set`](Self::set) may pass through states that are not valid.
#[derive(Clone, Debug)]
pub struct Case {
    tables: toml::Value,
    /// A solver's settings from Rust. They stay out of the tables, which cannot hold their arrays.
    solver: Option<Box<Settings>>,
    /// The arrays that the tables name in place of files.
    pub(crate) arrays: Vec<Array>,
    source: Option<Source>,
    /// The keys that were changed, with the text given to `set`, which the source does not show.
    changes: Vec<(String, Option<String>)>,
    /// Where relative paths start.
    pub(crate) folder: PathBuf,
    /// What the report calls it.
    pub(crate) name: String,
}

impl Case {
    /// Reads a case file. Paths in it are relative to its folder.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let text = pentad_io::text::read(path, SIZE_LIMIT)?;
        let mut case = Self {
            folder: path.parent().unwrap_or(path).into(),
            name: path.file_stem().unwrap_or_default().to_string_lossy().into(),
            ..Self::from_source(Source::new(path.display().to_string(), &text))?
        };
        if text.starts_with(CASE_HEADING.trim_end())
            && let Some(old) = Entries::of(&case.folder).origin.and_then(|origin| origin.folder)
            && let Ok(new) = std::path::absolute(Path::new(".").join(&case.folder))
        {
            moved::follow(&mut case.tables, &old, &new);
        }
        Ok(case)
    }

    /// Reads the text of a case file. Paths in it are relative to the current folder.
    pub fn from_toml(text: &str) -> Result<Self> {
        Self::from_source(Source::new("the case".into(), text))
    }

    fn from_source(source: Source) -> Result<Self> {
        Ok(Self { tables: source.parse()?, source: Some(source), ..Self::empty() })
    }

    pub(crate) fn empty() -> Self {
        Self {
            tables: toml::Table::new().into(),
            solver: None,
            arrays: Vec::new(),
            source: None,
            changes: Vec::new(),
            folder: PathBuf::new(),
            name: "case".into(),
        }
    }

    /// Changes one setting, as `--set KEY=VALUE` does.
    ///
    /// The key is dotted, with a number for a list's entry. The value is TOML, or a bare word for a
    /// string; a table replaces the whole table, and an empty value removes the key. Setting one of
    /// `run.steps` and `run.time` removes the other.
    pub fn set(&mut self, key: &str, value: impl ToString) -> Result<&mut Self> {
        let (key, value) = (key.trim(), value.to_string());
        if self.solver.is_some() && !matches!(key.split('.').next(), Some("run" | "output" | "tuning")) {
            self.tables = toml::Value::try_from(self.settings()?)
                .map_err(|cause| Error::input(format!("these settings cannot be changed by key: {cause}")))?;
            self.solver = None;
        }
        edit::set(&mut self.tables, key, value.trim())?;
        self.changes.push((key.into(), Some(value)));
        Ok(self)
    }

    /// Sets a dotted key of the tables to a value, or removes it.
    pub(crate) fn put(&mut self, key: &str, value: Option<toml::Value>) -> Result<()> {
        self.changes.push((key.into(), None));
        edit::replace(&mut self.tables, key, value)
    }

    /// The settings, with every key known and every value of its type.
    pub(crate) fn settings(&self) -> Result<Settings> {
        let read: Settings =
            value::lending(&self.arrays, || lenient::read(&self.tables)).map_err(settings::point_home)?;
        Ok(match self.solver.clone() {
            Some(solver) => Settings { run: read.run, output: read.output, tuning: read.tuning, ..*solver },
            None => read,
        })
    }

    /// Shows where a dotted key got its value: lines of the file, or a `--set`.
    pub(crate) fn origin(&self, key: &str) -> Option<String> {
        let within = |inner: &str, outer: &str| format!("{inner}.").starts_with(&format!("{outer}."));
        let last = |test: &dyn Fn(&str) -> bool| {
            let (changed, value) = self.changes.iter().rfind(|(changed, _)| test(changed))?;
            Some(value.as_ref().map(|value| format!(" --> --set {changed}={value}")))
        };
        last(&|changed| within(key, changed))
            .or_else(|| self.source.as_ref()?.excerpt_at(key).map(Some))
            .or_else(|| last(&|changed| within(changed, key)))?
    }
}

impl Settings {
    fn into_case(self) -> Case {
        Case { solver: Some(Box::new(self)), ..Case::empty() }
    }
}

impl From<Fluid> for Case {
    fn from(fluid: Fluid) -> Self {
        Settings { fluid: Some(fluid), ..Settings::default() }.into_case()
    }
}

impl From<Spins> for Case {
    fn from(spins: Spins) -> Self {
        Settings { spins: Some(spins), ..Settings::default() }.into_case()
    }
}

impl From<Particles> for Case {
    fn from(particles: Particles) -> Self {
        Settings { particles: Some(particles), ..Settings::default() }.into_case()
    }
}

impl From<Poisson> for Case {
    fn from(poisson: Poisson) -> Self {
        Settings { poisson: Some(poisson), ..Settings::default() }.into_case()
    }
}

impl From<Qcd> for Case {
    fn from(qcd: Qcd) -> Self {
        Settings { qcd: Some(qcd), ..Settings::default() }.into_case()
    }
}

impl From<(Fluid, Particles, Coupling)> for Case {
    fn from((fluid, particles, coupling): (Fluid, Particles, Coupling)) -> Self {
        let (fluid, particles, coupling) = (Some(fluid), Some(particles), Some(coupling));
        Settings { fluid, particles, coupling, ..Settings::default() }.into_case()
    }
}

impl From<&Case> for Case {
    fn from(case: &Case) -> Self {
        case.clone()
    }
}
