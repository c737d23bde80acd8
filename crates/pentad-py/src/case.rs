//! A case that Python puts together.

use crate::errors::{OrRaise, exception};
use crate::host::Host;
use pentad::{Array, binding};
use pentad_core::array::Elements;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList};
use std::path::PathBuf;

/// Settings, and the arrays that they name.
#[pyclass(module = "pentad._native")]
pub struct Case(pub pentad::Case);

/// A value of the kinds that TOML has.
fn toml_value(value: &Bound<'_, PyAny>) -> PyResult<toml::Value> {
    Ok(if let Ok(table) = value.cast::<PyDict>() {
        let entries = table.iter().map(|(key, value)| Ok((key.extract()?, toml_value(&value)?)));
        toml::Value::Table(entries.collect::<PyResult<_>>()?)
    } else if let Ok(list) = value.cast::<PyList>() {
        toml::Value::Array(list.iter().map(|value| toml_value(&value)).collect::<PyResult<_>>()?)
    } else if value.is_instance_of::<PyBool>() {
        toml::Value::Boolean(value.extract()?)
    } else if let Some(whole) = value.is_instance_of::<PyInt>().then(|| value.extract().ok()).flatten() {
        toml::Value::Integer(whole)
    } else if value.is_instance_of::<PyFloat>() || value.is_instance_of::<PyInt>() {
        toml::Value::Float(value.extract()?)
    } else {
        toml::Value::String(value.extract()?)
    })
}

#[pymethods]
impl Case {
    #[new]
    #[pyo3(signature = (path=None))]
    fn new(path: Option<PathBuf>) -> PyResult<Self> {
        path.map_or(Ok(binding::empty_case()), pentad::Case::from_file).map(Self).or_raise()
    }

    /// Keeps a copy of an array, and gives the text that stands for it in place of a file's name.
    fn lend(&mut self, array: Host<'_>) -> PyResult<String> {
        let array = match array.elements()? {
            Elements::U8(values) => Array::new(array.shape(), values.to_vec()),
            Elements::F32(values) => Array::new(array.shape(), values.to_vec()),
            Elements::F64(values) => Array::new(array.shape(), values.to_vec()),
        };
        Ok(binding::lend(&mut self.0, array.or_raise()?))
    }

    /// Sets a dotted key, or removes it.
    fn put(&mut self, key: &str, value: Option<&Bound<'_, PyAny>>) -> PyResult<()> {
        binding::put(&mut self.0, key, value.map(toml_value).transpose()?).or_raise()
    }

    /// Raises unless every key is known and every value is of its type.
    fn check(&self) -> PyResult<()> {
        binding::check(&self.0).map_err(|error| exception(&error, Some(&self.0)))
    }

    /// The warnings, after the checks that pass over the whole input.
    #[pyo3(signature = (threads=None))]
    fn warnings(&self, py: Python<'_>, threads: Option<usize>) -> PyResult<Vec<String>> {
        let warnings = py.detach(|| binding::warnings(&self.0, &binding::backend("cpu", threads)?));
        Ok(warnings.or_raise()?.iter().map(ToString::to_string).collect())
    }
}
