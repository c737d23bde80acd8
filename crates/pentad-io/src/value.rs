//! Settings that vary in space or time: a number, an expression, or an array.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// Where an array comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum ArraySource {
    /// A file.
    Path(PathBuf),
}

/// A scalar that may vary in space and time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Value {
    /// The same everywhere and always.
    Number(f64),
    /// A formula in `x y z`, `i j k` and `t`.
    Expression(String),
    /// One number for each cell.
    Array {
        /// The array.
        file: ArraySource,
    },
}

/// A vector that may vary in space and time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Vector {
    /// One value for each axis.
    Components(Vec<Value>),
    /// One vector for each cell, with the components last.
    Array {
        /// The array.
        file: ArraySource,
    },
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<&str> for Value {
    fn from(expression: &str) -> Self {
        Self::Expression(expression.into())
    }
}

impl<V: Into<Value>, const N: usize> From<[V; N]> for Vector {
    fn from(components: [V; N]) -> Self {
        Self::Components(components.into_iter().map(Into::into).collect())
    }
}

impl From<&str> for ArraySource {
    fn from(path: &str) -> Self {
        Self::Path(path.into())
    }
}
