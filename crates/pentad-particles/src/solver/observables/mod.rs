//! From an engine's sums to what users read: the columns of the series, and the results.

use super::ParticleSolver;
use crate::case::Case;
use crate::space::axes;
use crate::sums::Sums;
use crate::thermal::Thermal;

/// Declares a module for each name, and lists the `OBSERVABLES` of all.
macro_rules! observables {
    ($($(#[$condition:meta])* $module:ident,)*) => {
        $($(#[$condition])* mod $module;)*

        const ALL: &[&[Observable]] = &[$($(#[$condition])* $module::OBSERVABLES),*];
    };
}

// This is the order of the columns, and of the averages in a checkpoint.
observables! {
    energy,
    temperature,
    pressure,
    energy_parts,
    volume,
    displacement,
    largest_force,
    #[cfg(test)]
    drift_speed,
}

/// A number that describes the present state.
#[derive(Clone, Copy)]
pub struct Observable {
    pub name: &'static str,
    is_averaged: bool,
    applies: fn(&Case) -> bool,
    value: fn(&Measurement<'_>) -> f64,
}

impl Observable {
    /// One that is in the series, and whose mean and error are in the results.
    const fn averaged(name: &'static str, value: fn(&Measurement<'_>) -> f64) -> Self {
        Self { name, is_averaged: true, applies: |_| true, value }
    }

    /// One that is in the series, and whose last value is in the results.
    const fn instantaneous(name: &'static str, value: fn(&Measurement<'_>) -> f64) -> Self {
        Self { is_averaged: false, ..Self::averaged(name, value) }
    }

    /// Leaves it out of all other cases.
    const fn when(self, applies: fn(&Case) -> bool) -> Self {
        Self { applies, ..self }
    }

    /// Those of a case. Tracers have no averaged ones.
    pub fn list(case: &Case) -> Vec<Self> {
        let applies = |this: &Self| (this.applies)(case) && !(this.is_averaged && case.has_tracers());
        ALL.concat().into_iter().filter(applies).collect()
    }
}

/// What observables are worked out from.
struct Measurement<'a> {
    case: &'a Case,
    /// Over all ranks.
    sums: &'a Sums,
    /// The number of particles.
    count: f64,
    volume: f64,
    /// The factor on kinetic terms: 1, or 0 in a minimiser, whose velocities mean nothing.
    heating: f64,
    /// The pressure tensor, in the order of [`TENSOR`](crate::engine::TENSOR).
    stress: [f64; 6],
}

impl ParticleSolver {
    /// The present sides of the box.
    pub(crate) fn lengths(&self) -> [f64; 3] {
        axes(|axis| {
            self.space.lengths[axis] * if axis < self.space.dimensions { self.state.scale } else { 1.0 }
        })
    }

    pub(super) fn volume(&self) -> f64 {
        self.lengths()[..self.space.dimensions].iter().product()
    }

    /// The volume that the particles can be in.
    fn free_volume(&self) -> f64 {
        self.porosity * self.volume()
    }

    /// The observables by name.
    pub(super) fn named(&self, sums: &Sums) -> Vec<(&'static str, f64)> {
        let now = self.measurement(sums);
        self.observables.iter().map(|observable| (observable.name, (observable.value)(&now))).collect()
    }

    /// The observables that are averaged.
    pub(super) fn averaged(&self) -> impl Iterator<Item = &Observable> {
        self.observables.iter().filter(|observable| observable.is_averaged)
    }

    /// Their values.
    pub(super) fn sample_of(&self, sums: &Sums) -> Vec<f64> {
        let now = self.measurement(sums);
        self.averaged().map(|observable| (observable.value)(&now)).collect()
    }

    fn measurement<'a>(&'a self, sums: &'a Sums) -> Measurement<'a> {
        let (case, heating) = (&*self.case, f64::from(self.case.dynamics.tolerance.is_none()));
        let (count, volume) = (case.start.count.into(), self.free_volume());
        let stress = Thermal::new(case, sums).stress(case, &|number| number, sums.virial, volume, heating);
        Measurement { case, sums, count, volume, heating, stress }
    }
}
