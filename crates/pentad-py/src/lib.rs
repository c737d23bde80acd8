//! `pentad._native`, the compiled part of the Python package in `python/pentad`, which alone is public.

mod case;
mod device;
mod errors;
mod exclusive;
mod host;
mod interrupt;
mod plan;
mod session;

use pyo3::prelude::*;
use std::ffi::OsString;
use std::path::PathBuf;

/// The JSON schema of a case file.
#[pyfunction]
fn schema() -> String {
    pentad::binding::schema()
}

/// Runs the command with these words, and gives its exit status.
#[pyfunction]
fn command(py: Python<'_>, words: Vec<OsString>) -> u8 {
    py.detach(|| pentad::cli::main(words))
}

#[pymodule(name = "_native")]
fn native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let path = module.py().import("sys")?.getattr("path")?;
    let folders = path.try_iter()?.filter_map(|folder| folder.ok()?.extract::<PathBuf>().ok());
    pentad_core::gpu::set_python_path(folders.filter(|folder| folder.is_absolute()).collect());
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(schema, module)?)?;
    module.add_function(wrap_pyfunction!(command, module)?)?;
    module.add_class::<case::Case>()?;
    module.add_class::<device::DeviceArray>()?;
    module.add_class::<device::Lent>()?;
    module.add_class::<plan::Plan>()?;
    module.add_class::<session::Session>()
}
