//! What is accumulated over a run, and stored in its checkpoints beside the populations.

use super::observables::Observables;
use crate::case::Case;
use pentad_core::statistics::{Binning, Oscillation, Steadiness};
use pentad_core::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

/// The accumulators of a run.
#[derive(Serialize, Deserialize)]
pub struct Observers {
    /// A cell a step, in the case's units. It gives the stored populations their meaning.
    lattice_speed: f64,
    /// The mean of each observable since the burn-in.
    pub means: Vec<Binning>,
    /// The recent cd and cl of each body.
    pub shedding: Vec<Oscillation>,
    steadiness: Option<Steadiness>,
    /// The estimated relative distance to the steady state.
    pub distance: Option<f64>,
}

impl Observers {
    /// Empty accumulators.
    pub fn new(case: &Case, observables: &Observables) -> Self {
        Self {
            lattice_speed: case.units.velocity(),
            means: observables.values.iter().map(|_| Binning::new()).collect(),
            shedding: case.bodies.iter().map(|_| Oscillation::new(2)).collect(),
            steadiness: case.until_steady.map(|_| Steadiness::new(observables.watched.len())),
            distance: None,
        }
    }

    /// Takes in the observables of a step.
    pub fn record(&mut self, case: &Case, step: u64, observables: &Observables) {
        if step > case.settings.burn_in {
            self.means.iter_mut().zip(&observables.values).for_each(|(mean, &value)| mean.push(value));
        }
        for (shedding, &place) in self.shedding.iter_mut().zip(&observables.coefficients) {
            shedding.push(&observables.values[place..place + 2]);
        }
        if let Some(steadiness) = &mut self.steadiness {
            steadiness.push(&observables.watched);
            let awaits_drive = case.is_timed() && observables.watched.iter().all(|&value| value == 0.0);
            self.distance = steadiness.distance().filter(|distance| distance.is_finite() && !awaits_drive);
        }
    }

    /// The stored accumulators in place of these empty ones. A resumed run may start or stop watching
    /// for a steady state.
    pub fn resumed(self, stored: &Json) -> Result<Self> {
        let fits = |stored: &Self| {
            (stored.means.len(), stored.shedding.len()) == (self.means.len(), self.shedding.len())
        };
        let stored = Self::deserialize(stored).ok().filter(fits).ok_or_else(|| {
            Error::input("the checkpoint's averages do not belong to this case")
                .with_remedy("start a new run from its state with run.from")
        })?;
        Ok(match (&self.steadiness, &stored.steadiness) {
            (Some(_), Some(_)) => stored,
            _ => Self { steadiness: self.steadiness, distance: None, ..stored },
        })
    }

    /// The factor by which a stored state's velocities in lattice units must grow to keep their meaning here.
    pub fn speedup_from(&self, stored: &Json) -> f64 {
        stored["lattice_speed"].as_f64().map_or(1.0, |stored| stored / self.lattice_speed)
    }
}
