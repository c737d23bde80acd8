//! What was measured on one configuration.

use crate::quarks::inverse::Outcome;
use serde::{Deserialize, Serialize};

/// The names of what the flow measures at each time, which are the columns of `flow.csv`.
pub const FLOW: [&str; 5] = ["E_temporal", "E_spatial", "plaq_temporal_x3", "plaq_spatial_x3", "Q"];

/// A number, or one for each time slice or flow time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quantity<T = f64> {
    pub name: String,
    /// The place of its quark mass in the list of its measurement.
    pub mass: Option<usize>,
    pub values: Vec<T>,
}

impl Quantity {
    pub fn new(name: &str, mass: Option<usize>, values: impl Into<Vec<f64>>) -> Self {
        Self { name: name.into(), mass, values: values.into() }
    }
}

/// The values of the quantity with this name and mass. There are none if it was not measured.
pub fn find<'a, T>(quantities: &'a [Quantity<T>], name: &str, mass: Option<usize>) -> &'a [T] {
    let found = quantities.iter().find(|quantity| quantity.name == name && quantity.mass == mass);
    found.map_or(&[], |quantity| &quantity.values)
}

/// The solves of one measurement and mass.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Solved {
    /// The measurement's table.
    pub name: String,
    pub mass: usize,
    /// The most iterations of a batch.
    pub iterations: u64,
    /// The largest true residual.
    pub residual: f64,
    /// The standard error that the noise vectors leave, if there are several.
    pub noise: Option<f64>,
}

impl Solved {
    pub fn new(name: &str, mass: usize) -> Self {
        Self { name: name.into(), mass, iterations: 0, residual: 0.0, noise: None }
    }

    /// Takes in one more solve.
    pub fn include(&mut self, outcome: Outcome) {
        self.iterations = self.iterations.max(outcome.iterations);
        self.residual = self.residual.max(outcome.residual);
    }
}

/// One configuration's results. It is part of the checkpoint format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    /// See [`Configuration::stamp`](crate::case::ensemble::Configuration::stamp).
    pub stamp: String,
    /// The digest of all its links. Checkpoints of format 1 have none.
    pub digest: Option<String>,
    /// The configuration's place in the list, which files that are added later can change.
    #[serde(skip)]
    pub place: usize,
    pub quantities: Vec<Quantity>,
    pub solves: Vec<Solved>,
}
