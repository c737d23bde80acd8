//! What the Python module needs beyond the API. It is public only for that module's sake.

mod session;
mod table;
#[cfg(test)]
mod tests;

pub use session::{Entry, Session};

use crate::case::{Case, Settings};
use crate::job::Job;
use crate::{Array, Device, Error, Poisson, Result, Warning};
use pentad_core::backend::Backend;

/// The JSON schema of a case file.
pub fn schema() -> String {
    schemars::schema_for!(Settings).to_value().to_string()
}

/// A case without any setting.
pub fn empty_case() -> Case {
    Case::empty()
}

/// Keeps an array with a case, and gives the text that stands for it in place of a file's name.
pub fn lend(case: &mut Case, array: Array) -> String {
    case.arrays.push(array);
    pentad_io::value::lent_name(case.arrays.len() - 1)
}

/// Sets a dotted key to a value, or removes it.
pub fn put(case: &mut Case, key: &str, value: Option<toml::Value>) -> Result<()> {
    case.put(key, value)
}

/// Fails unless every key of the case is known and every value is of its type.
pub fn check(case: &Case) -> Result<()> {
    case.settings().map(drop)
}

/// The lines of a case's file that set a dotted key.
pub fn origin(case: &Case, key: &str) -> Option<String> {
    case.origin(key)
}

/// The Poisson table of a case.
pub fn poisson(case: &Case) -> Result<Poisson> {
    case.settings()?.poisson.ok_or_else(|| Error::input("the case has no table `poisson`"))
}

/// The warnings of a case, after the checks that pass over its whole input.
pub fn warnings(case: &Case, backend: &Backend) -> Result<Vec<Warning>> {
    let job = Job::new(case)?;
    job.plan.scan(backend).map(|()| job.plan.notices().warnings)
}

/// Opens a device by its name, with so many threads on the host.
pub fn backend(device: &str, threads: Option<usize>) -> Result<Backend> {
    Backend::open(device.parse::<Device>()?, threads)
}
