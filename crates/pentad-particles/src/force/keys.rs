//! What the list of the terms with a key of their own generates.

/// Takes lines of `key: Settings = "the key's sentence in the manual";`, and declares a module for each key.
macro_rules! keyed_terms {
    ($($(#[$condition:meta])* $key:ident: $name:ident = $about:literal;)*) => {
        $($(#[$condition])* mod $key;)*

        /// What [`crate::settings`] exports of the terms.
        pub mod settings {
            $($(#[$condition])* pub use super::$key::$name;)*
        }

        /// Defines the struct in a block, with a further field for each key.
        macro_rules! with_keys {
            ($block:tt) => {
                $crate::force::append_fields! {
                    $block $($(#[$condition])* #[doc = $about] pub $key: Option<$name>,)*
                }
            };
        }

        pub(crate) use with_keys;

        /// The keys that the settings have, with their values.
        pub fn keyed(settings: &crate::settings::Particles) -> Vec<(&'static str, &dyn TermSettings)> {
            type Find = fn(&crate::settings::Particles) -> Option<(&'static str, &dyn TermSettings)>;
            const ALL: &[Find] = &[$($(#[$condition])* |all| Some((stringify!($key), all.$key.as_ref()?))),*];
            ALL.iter().filter_map(|find| find(settings)).collect()
        }
    };
}

macro_rules! append_fields {
    ({ $(#[$attribute:meta])* pub struct $name:ident { $($fields:tt)* } } $($more:tt)*) => {
        $(#[$attribute])* pub struct $name { $($fields)* $($more)* }
    };
}

pub(crate) use {append_fields, keyed_terms};
