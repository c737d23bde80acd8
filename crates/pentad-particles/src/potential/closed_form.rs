//! What a pair potential with a closed form provides, and what the list of them generates.

use super::settings::{LennardJones, Pair, Shift};
use crate::checks::Keys;
use pentad_core::Result;
use pentad_core::number::Real;

/// A pair potential that is a formula in the distance and up to four coefficients. Its settings implement this.
pub trait ClosedForm {
    /// The shift that is part of the potential, and replaces the entry's.
    const SHIFT: Option<Shift> = None;

    /// Checks the parameters and fills in their defaults. Returns the cutoff and the coefficients.
    fn coefficients(&mut self, keys: &Keys) -> Result<(f64, [f64; 4])>;

    /// Returns −U′(r)/r and U(r), without shifts or cutoff.
    fn evaluate<R: Real>(r2: R, coefficients: [R; 4]) -> [R; 2];

    /// Its cases in the check `potentials`.
    fn samples() -> Vec<Sample>;

    /// The Lennard-Jones potential that this is, if it is one. It then mixes, takes the tuned kernels, and has a
    /// style in LAMMPS. Any other is exported as a table.
    fn as_lennard_jones(&self) -> Option<LennardJones> {
        None
    }
}

/// Some parameters, and the energy that they give at the distances 0.9 and 1.2, worked out apart from the kernels' formula.
pub struct Sample {
    pub name: &'static str,
    pub pair: Pair,
    pub energy: fn(f64) -> f64,
}

impl Sample {
    pub fn new(name: &'static str, pair: impl Into<Pair>, energy: fn(f64) -> f64) -> Self {
        Self { name, pair: pair.into(), energy }
    }
}

/// Takes lines of `key: Settings = "the key's sentence in the manual";`, and declares a module for each key.
macro_rules! closed_forms {
    ($($(#[$condition:meta])* $key:ident: $name:ident = $about:literal;)*) => {
        $($(#[$condition])* mod $key;)*

        /// What [`crate::settings`] exports of the pair potentials.
        pub mod settings {
            use crate::parameters::TypeName;

            pub use super::entry::{Formula, Mixing, Shift, Table};

            $($(#[$condition])* pub use super::$key::$name;)*

            /// Potentials between two types. An entry without `types` holds for the pairs that no other entry names.
            /// Potentials of different kinds for the same pair add up.
            #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
            #[serde(default, deny_unknown_fields)]
            #[non_exhaustive]
            pub struct Pair {
                /// The two types, in any order.
                pub types: Option<[TypeName; 2]>,
                $($(#[$condition])* #[doc = $about] pub $key: Option<$name>,)*
                /// Tabulated energies.
                pub table: Option<Table>,
                /// Any formula in `r`.
                pub expression: Option<Formula>,
                /// Says that the types do not interact.
                pub ideal: Option<bool>,
                /// What is made to vanish at the cutoff.
                pub shift: Shift,
                /// Adds to the energy and the pressure what an unshifted Lennard-Jones potential gives beyond the cutoff in a
                /// uniform fluid.
                pub tail_correction: bool,
            }
        }

        /// A kind of potential, with coefficients a, b, c and d.
        #[derive(Clone, Debug)]
        pub enum Form {
            $($(#[$condition])* $name,)*
            /// Cubics on d + 1 intervals from r = a, b to a unit of length, the first of which is knot c.
            Table,
            /// −U′/r and U, from [`Expression::central_force`].
            Expression(Box<[Expression; 2]>),
        }

        impl Form {
            /// Returns the force over r and the energy, without shifts or cutoff.
            #[inline(always)]
            pub fn evaluate<R: Real>(&self, r2: R, c: &Coefficients<R>, lookup: &impl Lookup<R>) -> [R; 2] {
                match self {
                    $($(#[$condition])* Self::$name => $key::$name::evaluate(r2, [c[1], c[2], c[3], c[6]]),)*
                    Self::Table => table(r2, c, lookup),
                    Self::Expression(expressions) => lookup.values(expressions, r2),
                }
            }
        }

        /// The closed forms, in the order in which their forces are added.
        pub const CLOSED_FORMS: &[Listed] = &[$(
            $(#[$condition])*
            Listed {
                key: stringify!($key),
                check: |pair, keys| pair.$key.as_mut().map(|given| Checked::new(given, Form::$name, keys)),
                samples: $key::$name::samples,
            },
        )*];
    };
}

pub(super) use closed_forms;
