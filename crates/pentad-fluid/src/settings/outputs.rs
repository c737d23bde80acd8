//! The parts of the `[fluid]` table that ask for results. None of them changes the flow.

use super::Fluid;
use pentad_core::setters;
use pentad_core::solver::Length;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Time averages in every cell: the fields `velocity_mean`, `pressure_mean` and `reynolds_stress`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Average {
    /// The time after which the samples begin. The default is the end of `burn_in`, or else the start of the run.
    pub start: Option<Length>,
    /// The time between samples. The default is `measure_every`.
    pub every: Option<Length>,
}

/// A field that follows from the gradient of the velocity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DerivedField {
    /// The curl of the velocity. In 2D it is a number, positive anticlockwise.
    Vorticity,
    /// Half the excess of the squared rate of rotation over the squared rate of strain. It is positive in vortices.
    QCriterion,
}

/// A slice, a line, a box or a coarser copy of some fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Extract {
    /// Takes only the layer of cells that holds this x.
    pub x: Option<f64>,
    /// Takes only the layer of cells that holds this y.
    pub y: Option<f64>,
    /// Takes only the layer of cells that holds this z.
    pub z: Option<f64>,
    /// The lowest corner of the box in which the cells' centres lie. The default is the domain's.
    pub min: Option<Vec<f64>>,
    /// The highest corner of that box. The default is the domain's.
    pub max: Option<Vec<f64>>,
    /// Takes one cell in so many along each axis. The default is 1.
    pub stride: Option<usize>,
    /// The names of its fields. The default is `pressure` and `velocity`.
    pub fields: Option<Vec<String>>,
    /// The time between its snapshots. By default it has one, of the last step.
    pub every: Option<Length>,
    /// For a slice with `every`: the name of a field that the report shows as a film.
    pub film: Option<String>,
}

/// A plane or a disc through which the flux is measured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Plane {
    /// A point on it.
    pub center: Vec<f64>,
    /// The direction across it in which a flux is positive.
    pub normal: Vec<f64>,
    /// How far it reaches from its centre. By default it crosses the whole domain.
    pub radius: Option<f64>,
}

impl DerivedField {
    /// The name of the field.
    pub fn name(self) -> &'static str {
        match self {
            Self::Vorticity => "vorticity",
            Self::QCriterion => "q_criterion",
        }
    }
}

impl Average {
    /// Averages over the whole run after any burn-in.
    pub fn new() -> Self {
        Self::default()
    }

    setters!(start: impl Into<Length>, every: impl Into<Length>);
}

impl Extract {
    /// The pressure and the velocity in all cells.
    pub fn new() -> Self {
        Self::default()
    }

    setters!(
        x: f64, y: f64, z: f64, min: impl Into<Vec<f64>>, max: impl Into<Vec<f64>>, stride: usize,
        every: impl Into<Length>, film: impl Into<String>
    );

    /// Sets the names of its fields.
    #[must_use]
    pub fn fields(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { fields: Some(names.into_iter().map(Into::into).collect()), ..self }
    }
}

impl Plane {
    /// The plane through a point, across the whole domain.
    pub fn new(center: impl Into<Vec<f64>>, normal: impl Into<Vec<f64>>) -> Self {
        Self { center: center.into(), normal: normal.into(), radius: None }
    }

    setters!(radius: f64);
}

impl Fluid {
    setters!(average: Average);

    /// Sets the fields that join the density, the pressure and the velocity.
    #[must_use]
    pub fn derived_fields(self, fields: impl Into<Vec<DerivedField>>) -> Self {
        Self { derived_fields: fields.into(), ..self }
    }

    /// Sets the names of the bodies whose surfaces are written.
    #[must_use]
    pub fn surfaces(self, bodies: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { surfaces: bodies.into_iter().map(Into::into).collect(), ..self }
    }

    /// Adds an extract.
    #[must_use]
    pub fn extract(mut self, name: impl Into<String>, extract: Extract) -> Self {
        self.extracts.insert(name.into(), extract);
        self
    }

    /// Adds a plane.
    #[must_use]
    pub fn plane(mut self, name: impl Into<String>, plane: Plane) -> Self {
        self.planes.insert(name.into(), plane);
        self
    }

    /// The same settings without those that ask for results, which a resumed run may change.
    pub(crate) fn without_outputs(self) -> Self {
        Self {
            average: None,
            derived_fields: Vec::new(),
            surfaces: Vec::new(),
            extracts: Default::default(),
            planes: Default::default(),
            ..self
        }
    }
}
