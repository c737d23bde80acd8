//! What a potential of bonds or of angles provides, and what the lists of potentials and of families generate.

use crate::checks::Keys;
use pentad_core::Result;
use pentad_core::number::Real;

/// An entry of the case for some bonded particles: a [`Bond`](crate::settings::Bond) or an [`Angle`](crate::settings::Angle).
pub trait BondedEntry {
    /// What its potentials are functions of.
    type Geometry<R: Real>;
}

/// One of the potentials that add up in an entry. Its settings implement this.
pub trait BondedPotential<Entry: BondedEntry> {
    /// Whether an entry may have this potential and no other.
    const SUFFICES: bool = true;

    /// The coefficients of a type that lacks it, with which it adds nothing.
    const ABSENT: [f64; 4] = [0.0; 4];

    /// Checks the parameters, and gives the coefficients. The first is a factor of the whole energy.
    fn coefficients(&self, keys: &Keys) -> Result<[f64; 4]>;

    /// The length that it gives a bond at rest, and that at which the bond fails.
    fn lengths(&self) -> [f64; 2] {
        [0.0, f64::INFINITY]
    }

    /// Returns −U′(r)/r for a bond, or dU/d cos θ for an angle, and the energy U.
    fn evaluate<R: Real>(at: &Entry::Geometry<R>, coefficients: [R; 4]) -> [R; 2];

    /// Its case in the check `potentials`.
    fn sample() -> Sample<Entry>;
}

/// An entry, and the energy that it gives at a length or at an angle in radians, worked out apart from the kernels' formula.
pub struct Sample<Entry> {
    pub name: &'static str,
    pub entry: Entry,
    pub energy: fn(f64) -> f64,
}

/// Defines an entry from lines of `key: file::Settings = "the key's sentence in the manual";`, and declares their files.
macro_rules! bonded_potentials {
    ($(#[$comment:meta])* $entry:ident, $part:ident {
        type = $about_type:literal;
        $($key:ident: $file:ident::$name:ident = $about:literal;)*
    }) => {
        $(mod $file; pub use $file::$name;)*

        $(#[$comment])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct $entry {
            #[doc = $about_type]
            pub r#type: Option<TypeName>,
            $(#[doc = $about] pub $key: Option<$name>,)*
        }

        /// The potentials, in the order of their coefficients and of their sum.
        pub(crate) enum $part {
            $($name,)*
        }

        impl $entry {
            /// The number of coefficients that the potentials have together.
            pub(crate) const COEFFICIENTS: usize = 4 * [$($part::$name),*].len();

            /// Makes the entry hold for this type alone.
            #[must_use]
            pub fn of_type(self, name: impl Into<TypeName>) -> Self {
                Self { r#type: Some(name.into()), ..self }
            }

            /// The keys of the potentials that it has.
            pub(crate) fn given(&self) -> Vec<&'static str> {
                [$(self.$key.as_ref().map(|_| stringify!($key))),*].into_iter().flatten().collect()
            }

            /// Checks the entry at a key, and writes its coefficients. Returns the [`lengths`](BondedPotential::lengths)
            /// of all together. `lack` is the message if no potential suffices.
            pub(crate) fn fill(&self, key: &str, c: &mut [f64], lack: &str) -> Result<[f64; 2]> {
                let (mut rest, mut longest) = (0.0_f64, f64::INFINITY);
                $(
                    let own = &mut c.as_chunks_mut().0[$part::$name as usize];
                    *own = <$name as BondedPotential<Self>>::ABSENT;
                    if let Some(part) = &self.$key {
                        *own = BondedPotential::<Self>::coefficients(part, &Keys(format!("{key}.{}", stringify!($key))))?;
                        let lengths = BondedPotential::<Self>::lengths(part);
                        (rest, longest) = (rest.max(lengths[0]), longest.min(lengths[1]));
                    }
                )*
                let sufficient = [$(<$name as BondedPotential<Self>>::SUFFICES.then_some(stringify!($key))),*];
                let sufficient = Vec::from_iter(sufficient.into_iter().flatten());
                if self.given().iter().any(|key| sufficient.contains(key)) {
                    return Ok([rest, longest]);
                }
                Err(refusal(key, lack, format!("add {}", sufficient.join(" or "))))
            }

            /// The sum over the potentials that have their bit in `parts`.
            #[inline(always)]
            pub(crate) fn evaluate<R: Real>(at: &<Self as BondedEntry>::Geometry<R>, c: &[R], parts: u32) -> [R; 2] {
                let mut sum = [c[0].lit(0.0); 2];
                $(if parts >> $part::$name as usize & 1 == 1 {
                    let own = c.as_chunks().0[$part::$name as usize];
                    let [force, energy] = <$name as BondedPotential<Self>>::evaluate(at, own);
                    sum = [sum[0] + force, sum[1] + energy];
                })*
                sum
            }

            pub(crate) fn samples() -> Vec<Sample<Self>> {
                vec![$(<$name as BondedPotential<Self>>::sample()),*]
            }
        }
    };
}

/// Takes lines of `Variant = Formula;`, each with a [`FamilyFormula`](super::FamilyFormula).
macro_rules! families {
    ($($(#[$condition:meta])* $name:ident = $formula:ty;)*) => {
        /// The bonded terms that have one number of members and one formula, in the order in which they are added.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Family {
            $($(#[$condition])* $name,)*
        }

        impl Family {
            pub const ALL: &[Self] = &[$($(#[$condition])* Self::$name),*];

            #[inline(always)]
            pub const fn members(self) -> usize {
                match self { $($(#[$condition])* Self::$name => <$formula>::MEMBERS,)* }
            }

            #[inline(always)]
            pub const fn row(self) -> usize {
                match self { $($(#[$condition])* Self::$name => <$formula>::ROW,)* }
            }

            #[inline(always)]
            pub fn forces<R: Real>(self, arms: &OfArms<R>, c: &[R], parts: u32) -> Forces<R> {
                match self { $($(#[$condition])* Self::$name => <$formula>::forces(arms, c, parts),)* }
            }

            /// Calls `work` with the family of this number, if there is one. It is inlined once for each, as a constant.
            #[inline(always)]
            pub fn with(number: usize, mut work: impl FnMut(Self)) {
                $($(#[$condition])* if number == Self::$name as usize {
                    return work(Self::$name);
                })*
            }
        }
    };
}

pub(super) use {bonded_potentials, families};
