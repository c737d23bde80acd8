//! The parts of an entry of `pair` beside the closed forms.

use super::settings::Pair;
use crate::parameters::{TypeName, parameters};
use pentad_io::value::{ArrayName, ArraySource};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

parameters! {
    /// Cubics through tabulated energies. Particles that come closer than the first distance stop the run.
    Table in Pair.table {
        /// Rows of the distance, the energy and optionally the force, as text, a LAMMPS table or an array.
        file: ArraySource,
        ;
        /// The distance from which it is zero. The default is the last.
        cutoff: f64,
        /// The keyword of one section of a LAMMPS table. It is needed if the file has several.
        section: String,
        /// Whether to take the rows of a LAMMPS table as they stand, whatever its `R`, `RSQ` and `UNITS:` say. The default is false.
        as_written: bool,
        /// Which of the arrays in an `.npz` file holds the rows.
        #[serde(skip_serializing_if = "Option::is_none")]
        array: ArrayName,
    }
}

parameters! {
    /// A potential whose force is found by differentiating it.
    Formula in Pair.expression {
        /// The energy, in `r`.
        energy: String,
        /// The distance from which it is zero.
        cutoff: f64,
    }
}

/// What is made to vanish at the cutoff.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Shift {
    /// Nothing: the potential is simply cut.
    #[default]
    None,
    /// The energy: U(r) − U(c).
    Energy,
    /// The force too: U(r) − U(c) − (r − c) U′(c).
    Force,
}

/// A mixing rule. The cutoff mixes as σ does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mixing {
    /// The geometric mean of ε, and the arithmetic mean of σ.
    LorentzBerthelot,
    /// The geometric mean of both.
    Geometric,
}

impl Pair {
    /// No interaction.
    pub fn ideal() -> Self {
        Self { ideal: Some(true), ..Self::default() }
    }

    /// Makes the entry hold for these types alone.
    #[must_use]
    pub fn between(self, first: impl Into<TypeName>, second: impl Into<TypeName>) -> Self {
        Self { types: Some([first.into(), second.into()]), ..self }
    }

    /// Sets [`shift`](field@Self::shift).
    #[must_use]
    pub fn shift(self, shift: Shift) -> Self {
        Self { shift, ..self }
    }

    /// Asks for the [`tail_correction`](field@Self::tail_correction).
    #[must_use]
    pub fn with_tail_correction(self) -> Self {
        Self { tail_correction: true, ..self }
    }
}
