//! What the entries of potentials share, and the pair potentials that have no closed form.

use super::Pair;
use pentad_io::value::{ArrayName, ArraySource};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fmt;

/// A type of particle, bond or angle.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a type's number from 1, or its name in quotes")]
#[non_exhaustive]
pub enum TypeName {
    /// Its number, from 1.
    Number(u32),
    /// Its name in the file.
    Name(String),
}

/// Defines a potential's settings, with a constructor from those that are required, and makes an entry of it.
macro_rules! parameters {
    ($(#[$comment:meta])* $name:ident in $entry:ident.$key:ident {
        $($(#[$about:meta])* $field:ident: $kind:ty,)*
        $(; $($(#[$about_optional:meta])* $optional:ident: $optional_kind:ty,)*)?
    }) => {
        $(#[$comment])*
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(deny_unknown_fields)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$about])* pub $field: $kind,)*
            $($($(#[$about_optional])* pub $optional: Option<$optional_kind>,)*)?
        }

        impl $name {
            /// The potential with the settings that it needs.
            pub fn new($($field: impl Into<$kind>),*) -> Self {
                Self { $($field: $field.into(),)* $($($optional: None,)*)? }
            }

            $(pentad_core::setters!($($optional: $optional_kind),*);)?
        }

        impl From<$name> for $crate::settings::$entry {
            fn from(potential: $name) -> Self {
                Self { $key: Some(potential), ..Self::default() }
            }
        }
    };
}

pub(crate) use parameters;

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

impl From<u32> for TypeName {
    fn from(number: u32) -> Self {
        Self::Number(number)
    }
}

impl From<&str> for TypeName {
    fn from(name: &str) -> Self {
        Self::Name(name.into())
    }
}

impl fmt::Display for TypeName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Name(name) => name.fmt(f),
        }
    }
}
