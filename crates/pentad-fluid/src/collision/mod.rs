//! The collision of one cell, written once for every back end.
//!
//! A collision is an [`Operator`] in a file of its own, and a line of the list below. `docs/extending.md` has an example.

mod cell;
mod constants;
mod hermite;
mod rates;
pub mod sheared;

pub use cell::{
    Site, TOTALS, add_momentum, add_signed, along, equilibrium, flow, moments, pushed, shift_equilibrium,
    summable_momentum, tally, unit, velocity_sum,
};
pub use constants::Packed;
pub use hermite::eddy_viscosity;

use crate::lattice::Lattice;
use pentad_core::number::{Float, Real};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A collision operator. The type's name is that of its variant of [`Collision`], and in lower case the case file's.
pub trait Operator {
    /// Its sentence in the manual.
    const DESCRIPTION: &str;

    /// The lattices on which it is defined.
    const LATTICES: &[Lattice] = &[Lattice::D2Q9, Lattice::D3Q19, Lattice::D3Q27];

    /// Whether `fluid.smagorinsky` gives it an eddy viscosity.
    const HAS_EDDY_VISCOSITY: bool = false;

    /// Whether `fluid.magic` sets the rate of its odd modes. Otherwise it is given two equal rates.
    const HAS_MAGIC: bool = false;

    /// Whether all even modes relax at the first rate and all odd ones at the second, as thermal noise assumes.
    const ALLOWS_NOISE: bool = false;

    /// The operator that runs when there is a body force: `Self`, or a more general one whose kernels it shares.
    type Forced: Operator;

    /// The numbers that its formula needs, declared by `constants!`.
    type Constants<R: Copy>: Packed<R>;

    /// Those numbers at the rates ω⁺, which sets the viscosity, and ω⁻, and with Smagorinsky's constant.
    fn constants<T: Float>(lattice: Lattice, rates: [f64; 2], smagorinsky: f64) -> Self::Constants<T>;

    /// Collides a cell whose reference density is `unit`. Each kernel is compiled either with a force or without.
    fn collide<R: Real>(
        lattice: Lattice,
        unit: f64,
        constants: &Self::Constants<R>,
        force: Option<[R; 3]>,
        f: &mut impl Site<R>,
    );
}

/// The operator that stands for `O` under a body force.
pub type Forced<O> = <O as Operator>::Forced;

/// Whether `O` is defined on the lattice with so many velocities. No kernel is compiled for the others.
pub const fn is_defined<O: Operator>(velocities: usize) -> bool {
    let mut index = 0;
    while index < O::LATTICES.len() && O::LATTICES[index].velocities() != velocities {
        index += 1;
    }
    index < O::LATTICES.len()
}

/// Declares the operators' modules, the setting that chooses among them, and the way from a setting to its type.
macro_rules! operators {
    ($($(#[cfg($condition:meta)])? $module:ident::$name:ident,)*) => {
        $($(#[cfg($condition)])? pub mod $module;)*

        /// A collision operator.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "lowercase")]
        #[non_exhaustive]
        pub enum Collision {$(
            $(#[cfg($condition)])?
            #[doc = concat!("The operator `", stringify!($module), "` of the case file's reference.")]
            #[schemars(description = $module::$name::DESCRIPTION)]
            $name,
        )*}

        impl Collision {
            /// Every operator.
            pub(crate) const ALL: &[Self] = &[$($(#[cfg($condition)])? Self::$name,)*];
        }

        /// The most constants of any operator.
        pub const CONSTANTS: usize = {
            let mut most = 0;
            $($(#[cfg($condition)])? {
                let len = <<$module::$name as Operator>::Constants<f64> as Packed<f64>>::LEN;
                most = if len > most { len } else { most };
            })*
            most
        };

        /// Evaluates `body` with `O` as the operator that a setting names.
        macro_rules! with_operator {
            ($collision:expr, $O:ident => $body:expr) => {
                match $collision {$(
                    $(#[cfg($condition)])?
                    crate::collision::Collision::$name => {
                        type $O = crate::collision::$module::$name;
                        $body
                    }
                )*}
            };
        }
        pub(crate) use with_operator;
    };
}

operators! {
    bgk::Bgk,
    trt::Trt,
    regularized::Regularized,
    cumulant::Cumulant,
    #[cfg(test)] projected::Projected,
}

#[expect(clippy::derivable_impls, reason = "the list of operators knows no default")]
impl Default for Collision {
    fn default() -> Self {
        Self::Trt
    }
}

impl Collision {
    /// Its name in a case file.
    pub(crate) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// Whether it is defined on a lattice.
    pub(crate) fn suits(self, lattice: Lattice) -> bool {
        with_operator!(self, O => O::LATTICES.contains(&lattice))
    }

    /// [`Operator::HAS_EDDY_VISCOSITY`].
    pub(crate) fn has_eddy_viscosity(self) -> bool {
        with_operator!(self, O => O::HAS_EDDY_VISCOSITY)
    }

    /// [`Operator::HAS_MAGIC`].
    pub(crate) fn has_magic(self) -> bool {
        with_operator!(self, O => O::HAS_MAGIC)
    }

    /// [`Operator::ALLOWS_NOISE`].
    pub(crate) fn allows_noise(self) -> bool {
        with_operator!(self, O => O::ALLOWS_NOISE)
    }

    /// [`Operator::constants`] as the kernels take them, padded with zeros.
    pub(crate) fn constants<T: Float>(
        self,
        lattice: Lattice,
        rates: [f64; 2],
        smagorinsky: f64,
        is_forced: bool,
    ) -> [T; CONSTANTS] {
        let mut numbers = Vec::new();
        with_operator!(self, O => if is_forced {
            Forced::<O>::constants::<T>(lattice, rates, smagorinsky).pack(&mut numbers);
        } else {
            O::constants::<T>(lattice, rates, smagorinsky).pack(&mut numbers);
        });
        std::array::from_fn(|index| numbers.get(index).copied().unwrap_or_default())
    }

    /// [`Operator::collide`] for the scalar reference and for tracing. SIMD kernels choose their operator only once.
    pub(crate) fn collide<R: Real>(
        self,
        lattice: Lattice,
        unit: f64,
        constants: &[R; CONSTANTS],
        force: Option<[R; 3]>,
        f: &mut impl Site<R>,
    ) {
        let numbers = &mut &constants[..];
        with_operator!(self, O => match force {
            Some(_) => Forced::<O>::collide(lattice, unit, &Packed::<R>::unpack(numbers), force, f),
            None => O::collide(lattice, unit, &Packed::<R>::unpack(numbers), None, f),
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lattice::{C, MOST};

    /// The collision as textbooks write it, on whole populations.
    fn textbook(lattice: Lattice, [even, odd]: [f64; 2], force: [f64; 3], f: &[f64]) -> Vec<f64> {
        let dot = |q: usize, v: [f64; 3]| (0..3).map(|a| f64::from(C[q][a]) * v[a]).sum::<f64>();
        let rho: f64 = f.iter().sum();
        let momentum = |a: usize| f.iter().zip(C).map(|(f, c)| f * f64::from(c[a])).sum::<f64>();
        let u = [0, 1, 2].map(|a| (momentum(a) + force[a] / 2.0) / rho);
        let [uu, uf] = [u, force].map(|v| (0..3).map(|a| u[a] * v[a]).sum::<f64>());
        let relax = |q: usize| {
            let (w, cu, cf, back) =
                (lattice.weight(q), dot(q, u), dot(q, force), f[crate::lattice::opposite(q)]);
            f[q] - even * ((f[q] + back) / 2.0 - w * rho * (1.0 + 4.5 * cu * cu - 1.5 * uu))
                - odd * ((f[q] - back) / 2.0 - 3.0 * w * rho * cu)
                + (1.0 - even / 2.0) * w * (9.0 * cu * cf - 3.0 * uf)
                + (1.0 - odd / 2.0) * w * 3.0 * cf
        };
        (0..f.len()).map(relax).collect()
    }

    #[test]
    fn collisions_equal_the_textbook_form() {
        for lattice in [Lattice::D2Q9, Lattice::D3Q19, Lattice::D3Q27] {
            for force in [None, Some(lattice.embed(&[2e-3, -1e-3, 3e-3], 0.0))] {
                for (collision, rates) in [(Collision::Bgk, [1.7, 1.7]), (Collision::Trt, [1.7, 0.6])] {
                    let mut f: [f64; MOST] = std::array::from_fn(|q| 0.01 * (q as f64 * 2.4).sin());
                    let whole: Vec<_> = (0..lattice.velocities()).map(|q| f[q] + lattice.weight(q)).collect();
                    let expected = textbook(lattice, rates, force.unwrap_or_default(), &whole);
                    let constants = collision.constants(lattice, rates, 0.0, force.is_some());
                    collision.collide(lattice, 1.0, &constants, force, &mut f);
                    for (q, expected) in expected.into_iter().enumerate() {
                        let error = f[q] + lattice.weight(q) - expected;
                        assert!(error.abs() < 1e-15, "{lattice:?} {collision:?} {force:?} {q}");
                    }
                }
            }
        }
    }

    #[test]
    fn the_schema_has_each_operator_with_its_sentence() {
        let entry = |collision: &Collision| {
            let description = with_operator!(collision, O => O::DESCRIPTION);
            serde_json::json!({ "type": "string", "const": collision.name(), "description": description })
        };
        let entries = serde_json::Value::from_iter(Collision::ALL.iter().map(entry));
        assert_eq!(schemars::schema_for!(Collision).get("oneOf"), Some(&entries));
    }
}
