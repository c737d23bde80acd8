//! The `[fluid.sponge]` and `[fluid.inflow_turbulence]` tables.

use pentad_core::setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Layers along some faces in which the flow relaxes to a uniform stream at the reference pressure. They absorb sound and vortices.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Sponge {
    /// The faces, by their keys in `boundary`, such as `"x_max"` or `"y"`. They may be periodic.
    pub faces: Vec<String>,
    /// The thickness of each layer.
    pub thickness: f64,
    /// The velocity of the stream. The default is the inflow's mean, or 0 if nothing else sets the fluid in motion.
    pub velocity: Option<Vec<f64>>,
}

/// Random eddies that the inflow brings with it. They follow from `run.seed`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct InflowTurbulence {
    /// The root mean square of a component of the fluctuations, as a share of the local velocity across the face. It is at most 0.3.
    pub intensity: f64,
    /// The eddies' integral length. The default is a tenth of the face's longest side, or 4 cells if that is more.
    pub length: Option<f64>,
}

impl Sponge {
    /// Layers of this thickness along these faces.
    pub fn new(faces: impl IntoIterator<Item: Into<String>>, thickness: f64) -> Self {
        Self { faces: faces.into_iter().map(Into::into).collect(), thickness, velocity: None }
    }

    setters!(velocity: impl Into<Vec<f64>>);
}

impl InflowTurbulence {
    /// Eddies of this intensity.
    pub fn new(intensity: f64) -> Self {
        Self { intensity, length: None }
    }

    setters!(length: f64);
}
