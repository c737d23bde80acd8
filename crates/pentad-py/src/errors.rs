//! Errors as the exceptions of `pentad._errors`.

use pentad::{Case, Error, ErrorKind};
use pyo3::prelude::*;

pyo3::import_exception!(pentad._errors, InputError);
pyo3::import_exception!(pentad._errors, SimulationError);

/// The exception for an error, with the lines of the case's file that it blames.
pub fn exception(error: &Error, case: Option<&Case>) -> PyErr {
    let origin = case.zip(error.key()).and_then(|(case, key)| pentad::binding::origin(case, key));
    let text = origin.map_or_else(|| error.to_string(), |origin| format!("{error}\n{origin}"));
    let arguments = (text, error.key().map(String::from));
    if error.kind() == ErrorKind::Input {
        InputError::new_err(arguments)
    } else {
        SimulationError::new_err(arguments)
    }
}

/// Turns an error into its exception.
pub trait OrRaise<T> {
    /// The value, or the exception.
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for pentad::Result<T> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| exception(&error, None))
    }
}
