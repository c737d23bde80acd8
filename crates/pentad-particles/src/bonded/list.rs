//! What a potential of bonds or of angles provides, and what a list of them generates.

use crate::case::checks::Keys;
use pentad_core::Result;

/// One part of a bonded term whose types have `N` coefficients. Its settings implement this.
pub trait BondedPotential<const N: usize> {
    /// Whether an entry may have this part and no other.
    const SUFFICES: bool = true;

    /// Checks the parameters, and writes its own coefficients.
    fn fill(&self, keys: &Keys, c: &mut [f64; N]) -> Result<()>;
}

/// Defines an entry of the case from lines of `key: Settings = "the key's sentence in the manual";`.
macro_rules! bonded_potentials {
    ($(#[$comment:meta])* $entry:ident[$len:literal] {
        type = $about_type:literal;
        $($key:ident: $name:ident = $about:literal;)*
    }) => {
        $(#[$comment])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct $entry {
            #[doc = $about_type]
            pub r#type: Option<TypeName>,
            $(#[doc = $about] pub $key: Option<$name>,)*
        }

        impl $entry {
            /// Makes the entry hold for this type alone.
            #[must_use]
            pub fn of_type(self, name: impl Into<TypeName>) -> Self {
                Self { r#type: Some(name.into()), ..self }
            }

            /// Checks the entry at a key, and writes its parts over `c`. `lack` is the message if none suffices.
            pub(crate) fn coefficients(&self, key: &str, mut c: [f64; $len], lack: &str) -> Result<[f64; $len]> {
                $(if let Some(part) = &self.$key {
                    part.fill(&Keys(format!("{key}.{}", stringify!($key))), &mut c)?;
                })*
                if $(($name::SUFFICES && self.$key.is_some()))||* {
                    return Ok(c);
                }
                let keys = [$($name::SUFFICES.then_some(stringify!($key))),*].into_iter().flatten();
                Err(refusal(key, lack, format!("add {}", Vec::from_iter(keys).join(" or "))))
            }
        }
    };
}

pub(super) use bonded_potentials;
