//! What the entries of all potentials share.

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
