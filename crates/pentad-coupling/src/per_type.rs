//! A setting that each type of particle has.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A number that may differ between the types of particles.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a number, or a list with one for each type")]
#[non_exhaustive]
pub enum PerType {
    /// The same for all types.
    All(f64),
    /// One for each type.
    Each(Vec<f64>),
}

impl From<f64> for PerType {
    fn from(number: f64) -> Self {
        Self::All(number)
    }
}

impl From<Vec<f64>> for PerType {
    fn from(numbers: Vec<f64>) -> Self {
        Self::Each(numbers)
    }
}

impl<const N: usize> From<[f64; N]> for PerType {
    fn from(numbers: [f64; N]) -> Self {
        Self::Each(numbers.into())
    }
}
