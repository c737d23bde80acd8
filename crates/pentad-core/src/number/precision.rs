//! The choice between `f32` and `f64` at run time.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The floating-point type of a solver's arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Precision {
    /// 32 bits.
    F32,
    /// 64 bits.
    F64,
}
