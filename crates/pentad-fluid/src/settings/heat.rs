//! The `[fluid.heat]` table.

use pentad_core::boundary::KEYS;
use pentad_core::setters;
use pentad_io::value::{ArraySource, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A temperature, or any other scalar such as a concentration, that the flow carries and that diffuses.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Heat {
    /// The thermal diffusivity: the conductivity over the density and the specific heat. It may be 0.
    pub diffusivity: f64,
    /// The specific heat, with which fluxes and sources are energies. By default they are divided by it and by the density.
    pub specific_heat: Option<f64>,
    /// The acceleration per unit of temperature above `reference`: gravity times the coefficient of expansion, pointing up. By
    /// default the scalar is passive.
    pub buoyancy: Option<Vec<f64>>,
    /// The temperature at which the fluid has no buoyancy and carries no heat. The default is the mean of the initial one.
    pub reference: Option<f64>,
    /// The temperature at the start. The default is `reference`, or else 0.
    pub initial: Option<Value>,
    /// The heat that a unit of volume gains in a unit of time.
    pub source: Option<Value>,
    /// The ratio of the eddy viscosity to the eddy diffusivity. The default is 0.85.
    pub turbulent_prandtl: Option<f64>,
    /// The steps of the flow that make one of the temperature, from 1 to 12. The default follows from the speeds and the diffusivities.
    pub step_every: Option<u64>,
    /// The conditions at the faces.
    #[serde(default)]
    pub boundary: HeatBoundary,
    /// The conditions on bodies, by their names. The others are insulated.
    #[serde(default)]
    pub bodies: BTreeMap<String, HeatCondition>,
}

/// What holds for the temperature on a face or a body.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum HeatCondition {
    /// This temperature, which any fluid that enters there has too.
    Value(Value),
    /// This heat is conducted into the fluid, per unit of area and time.
    Flux(Value),
    /// This derivative of the temperature along the normal that points out of the fluid.
    Gradient(Value),
}

/// The temperature's conditions at the faces that are not periodic. The more specific key wins. By default no heat is conducted
/// through a face, and fluid that enters has the initial temperature.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct HeatBoundary {
    /// Every face.
    pub all: Option<HeatCondition>,
    /// Both faces across x.
    pub x: Option<HeatCondition>,
    /// Both faces across y.
    pub y: Option<HeatCondition>,
    /// Both faces across z.
    pub z: Option<HeatCondition>,
    /// The lower face across x.
    pub x_min: Option<HeatCondition>,
    /// The upper face across x.
    pub x_max: Option<HeatCondition>,
    /// The lower face across y.
    pub y_min: Option<HeatCondition>,
    /// The upper face across y.
    pub y_max: Option<HeatCondition>,
    /// The lower face across z.
    pub z_min: Option<HeatCondition>,
    /// The upper face across z.
    pub z_max: Option<HeatCondition>,
}

impl Heat {
    /// A passive scalar with this diffusivity.
    pub fn new(diffusivity: f64) -> Self {
        Self {
            diffusivity,
            specific_heat: None,
            buoyancy: None,
            reference: None,
            initial: None,
            source: None,
            turbulent_prandtl: None,
            step_every: None,
            boundary: HeatBoundary::default(),
            bodies: BTreeMap::new(),
        }
    }

    setters!(
        specific_heat: f64, buoyancy: impl Into<Vec<f64>>, reference: f64, initial: impl Into<Value>,
        source: impl Into<Value>, turbulent_prandtl: f64, step_every: u64
    );

    /// Sets the conditions at the faces.
    #[must_use]
    pub fn boundary(self, boundary: HeatBoundary) -> Self {
        Self { boundary, ..self }
    }

    /// Sets the condition on a body.
    #[must_use]
    pub fn body(mut self, name: impl Into<String>, condition: HeatCondition) -> Self {
        self.bodies.insert(name.into(), condition);
        self
    }

    /// Every array that it names.
    pub(crate) fn sources_mut(&mut self) -> impl Iterator<Item = &mut ArraySource> {
        let HeatBoundary { all, x, y, z, x_min, x_max, y_min, y_max, z_min, z_max } = &mut self.boundary;
        let faces = [all, x, y, z, x_min, x_max, y_min, y_max, z_min, z_max].into_iter().flatten();
        let conditions = faces.chain(self.bodies.values_mut()).map(|condition| match condition {
            HeatCondition::Value(value) | HeatCondition::Flux(value) | HeatCondition::Gradient(value) => {
                value
            }
        });
        conditions.chain(&mut self.initial).chain(&mut self.source).flat_map(Value::sources_mut)
    }
}

impl HeatCondition {
    /// This temperature.
    pub fn value(value: impl Into<Value>) -> Self {
        Self::Value(value.into())
    }

    /// This flux of heat into the fluid.
    pub fn flux(flux: impl Into<Value>) -> Self {
        Self::Flux(flux.into())
    }

    /// This derivative along the normal that points out of the fluid.
    pub fn gradient(gradient: impl Into<Value>) -> Self {
        Self::Gradient(gradient.into())
    }
}

impl HeatBoundary {
    /// The default at every face.
    pub fn new() -> Self {
        Self::default()
    }

    setters!(
        all: HeatCondition, x: HeatCondition, y: HeatCondition, z: HeatCondition, x_min: HeatCondition,
        x_max: HeatCondition, y_min: HeatCondition, y_max: HeatCondition, z_min: HeatCondition, z_max: HeatCondition
    );

    /// The most specific entry that is given for a face, and its key.
    pub(crate) fn given(&self, axis: usize, side: usize) -> Option<(&'static str, &HeatCondition)> {
        let Self { all, x, y, z, x_min, x_max, y_min, y_max, z_min, z_max } = self;
        let entries = [all, x, y, z, x_min, x_max, y_min, y_max, z_min, z_max];
        [4 + 2 * axis + side, 1 + axis, 0]
            .into_iter()
            .find_map(|index| Some((KEYS[index], entries[index].as_ref()?)))
    }
}
