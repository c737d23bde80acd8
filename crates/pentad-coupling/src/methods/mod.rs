//! The ways in which a particle responds to the flow around it. Each is one file, and one line of the list below.

use crate::per_type::PerType;
use pentad_core::number::Real;
use pentad_core::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A particle and the flow at its position, in lattice units.
pub struct Encounter<R> {
    /// The particle's velocity.
    pub velocity: [R; 3],
    /// One over its mass.
    pub inverse_mass: R,
    /// The fluid's velocity.
    pub flow: [R; 3],
    /// If the method acts on the fluid, one over the mass of fluid that falls to this particle.
    pub fluid_inverse_mass: R,
    /// Three normal deviates, times the root of kT.
    pub noise: [R; 3],
}

/// What comes of an [`Encounter`].
pub struct Response<R> {
    /// The particle's new velocity.
    pub velocity: [R; 3],
    /// The velocity with which it moves in the second half of the step.
    pub drift: [R; 3],
    /// The momentum that the fluid gets.
    pub impulse: [R; 3],
}

/// What a method's setting is checked against, in the case's units.
pub struct Scales {
    /// The dotted key of the setting.
    pub key: String,
    /// The particles' time step.
    pub time_step: f64,
    /// The mass of the fluid in a cell.
    pub cell_mass: f64,
    /// 2 or 3.
    pub dimensions: usize,
    /// The smallest mass of each type.
    pub masses: Vec<f64>,
}

impl Scales {
    /// The value of each type, which must be above 0.
    pub fn positive(&self, setting: &PerType) -> Result<Vec<f64>> {
        let values = match setting {
            PerType::All(value) => vec![*value; self.masses.len()],
            PerType::Each(values) => values.clone(),
        };
        let error = if values.len() != self.masses.len() {
            Error::input(format!(
                "its length is {}, but the number of types is {}",
                values.len(),
                self.masses.len()
            ))
            .with_remedy("give one number, or one for each type")
        } else if let Some(value) = values.iter().find(|value| !(**value > 0.0 && value.is_finite())) {
            Error::input(format!("is {value}, but must be above 0")).with_remedy("give a positive number")
        } else {
            return Ok(values);
        };
        Err(error.at(&self.key))
    }
}

/// A way in which a particle responds to the flow.
pub trait Method {
    /// The value of its key in `[coupling]`.
    type Setting;

    /// Whether the particles have inertia. Otherwise they take no forces, and have no energy or temperature.
    const HAS_INERTIA: bool;

    /// Whether the fluid takes the [`Response::impulse`].
    const ACTS_ON_FLUID: bool;

    /// Checks the setting, and gives the formula's coefficient for each type.
    fn coefficients(setting: &Self::Setting, scales: &Scales) -> Result<Vec<f64>>;

    /// The formula of one step.
    fn respond<R: Real>(coefficient: R, encounter: &Encounter<R>) -> Response<R>;
}

/// Makes the settings and the dispatch from the list of methods.
macro_rules! methods {
    ($($(#[cfg($when:meta)])? $key:ident::$Name:ident: $Setting:ty = $manual:literal,)*) => {
        $($(#[cfg($when)])? mod $key;)*

        /// Puts the `[particles]` into the `[fluid]`. It takes one of these keys.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct Coupling {
            $($(#[cfg($when)])? #[doc = $manual] pub $key: Option<$Setting>,)*
        }

        impl Coupling {
            $(
                $(#[cfg($when)])?
                #[doc = concat!("The coupling with this [`", stringify!($key), "`](field@Self::", stringify!($key), ").")]
                pub fn $key(value: impl Into<$Setting>) -> Self {
                    Self { $key: Some(value.into()), ..Self::default() }
                }
            )*

            /// Every method with its key, and whether that is given.
            fn methods(&self) -> Vec<(Kind, &'static str, bool)> {
                vec![$($(#[cfg($when)])? (Kind::$Name, stringify!($key), self.$key.is_some())),*]
            }

            /// The coefficients of the method that is given.
            pub(crate) fn coefficients(&self, scales: &Scales) -> Result<Vec<f64>> {
                $($(#[cfg($when)])? if let Some(setting) = &self.$key {
                    return $key::$Name::coefficients(setting, scales);
                })*
                Ok(Vec::new())
            }
        }

        /// One of the methods.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind {
            $($(#[cfg($when)])? $Name,)*
        }

        impl Kind {
            pub fn has_inertia(self) -> bool {
                match self {
                    $($(#[cfg($when)])? Self::$Name => $key::$Name::HAS_INERTIA,)*
                }
            }

            pub fn acts_on_fluid(self) -> bool {
                match self {
                    $($(#[cfg($when)])? Self::$Name => $key::$Name::ACTS_ON_FLUID,)*
                }
            }

            #[inline(always)]
            pub fn respond<R: Real>(self, coefficient: R, encounter: &Encounter<R>) -> Response<R> {
                match self {
                    $($(#[cfg($when)])? Self::$Name => $key::$Name::respond(coefficient, encounter),)*
                }
            }
        }
    };
}

methods! {
    friction::Friction: PerType = "The friction between a particle and the fluid, as a force per velocity: a number, or one for each type. The fluid takes the opposite force.",
    tracers::Tracers: bool = "With `true`, the particles only follow the flow. They take no forces, and exert none.",
    #[cfg(test)]
    response_time::Drag: PerType = "The time in which a particle takes up the speed of the flow.",
}

impl Coupling {
    /// The one method that is given, and its dotted key.
    pub(crate) fn method(&self) -> Result<(Kind, String)> {
        let all = self.methods();
        let mut given = all.iter().filter(|&&(.., is_given)| is_given);
        match (given.next(), given.next()) {
            (Some(&(kind, key, _)), None) => Ok((kind, format!("coupling.{key}"))),
            (Some((_, first, _)), Some((_, second, _))) => {
                Err(Error::input(format!("cannot be given together with {first}"))
                    .at(format!("coupling.{second}"))
                    .with_remedy("remove one of them"))
            }
            (None, _) => Err(Error::input("nothing says how the particles and the fluid act on each other")
                .at("coupling")
                .with_remedy("give [coupling] a friction, or tracers = true")),
        }
    }
}
