//! What is accumulated over a run, and stored in its checkpoints beside the populations.

use super::observables::Observables;
use super::permeability;
use super::watch::Watch;
use crate::case::Case;
use pentad_core::statistics::{History, Oscillation, Steadiness};
use pentad_core::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

/// The accumulators of a run.
#[derive(Serialize, Deserialize)]
pub struct Observers {
    /// A cell a step, in the case's units. It gives the stored populations their meaning.
    lattice_speed: f64,
    /// Each observable since the burn-in, less its value at rest, and the squares of those.
    pub history: History,
    pub squares: History,
    /// The permeability that each sample would give, where the case has one.
    pub permeability: History,
    /// The recent cd and cl of each body.
    pub shedding: Vec<Oscillation>,
    pub watch: Watch,
    steadiness: Option<Steadiness>,
    /// The estimated relative distance to the steady state.
    pub distance: Option<f64>,
    #[serde(skip)]
    sample: Vec<f64>,
}

impl Observers {
    /// Empty accumulators.
    pub fn new(case: &Case, observables: &Observables) -> Self {
        Self {
            lattice_speed: case.units.velocity(),
            history: History::new(observables.values.len()),
            squares: History::new(observables.values.len()),
            permeability: History::new(1),
            shedding: case.bodies.iter().map(|_| Oscillation::new(2)).collect(),
            watch: Watch::new(observables),
            steadiness: case.until_steady.map(|_| Steadiness::new(observables.watched.len())),
            distance: None,
            sample: observables.values.clone(),
        }
    }

    /// Takes in the observables of a step. Fails if the [`Watch`] does.
    pub fn record(&mut self, case: &Case, step: u64, observables: &Observables) -> Result<()> {
        if step > case.burn_in.unwrap_or(0) {
            self.sample.clear();
            self.sample.extend(observables.flowing());
            self.history.push(&self.sample);
            self.sample.iter_mut().for_each(|value| *value *= *value);
            self.squares.push(&self.sample);
        }
        if let Some(gradient) = permeability::gradient(case) {
            self.permeability.push(&[permeability::now(case, observables, gradient)]);
        }
        for (shedding, &place) in self.shedding.iter_mut().zip(&observables.coefficients) {
            shedding.push(&observables.values[place..place + 2]);
        }
        if let Some(steadiness) = &mut self.steadiness {
            // What came before a prescribed change says nothing of the state after it, and NaN clears the history.
            steadiness.push(if step > case.last_change { &observables.watched } else { &[f64::NAN] });
            self.distance = steadiness.distance().filter(|distance| distance.is_finite());
        }
        self.watch.record(case, step, observables)
    }

    /// The stored accumulators in place of these empty ones. A resumed run may start or stop watching
    /// for a steady state.
    pub fn resumed(self, stored: &Json, observables: &Observables) -> Result<Self> {
        let fits = |stored: &Self| {
            [&stored.history, &stored.squares].iter().all(|history| history.quantities() == self.sample.len())
                && (stored.permeability.quantities(), stored.shedding.len()) == (1, self.shedding.len())
                && stored.watch.fits(observables)
        };
        let stored = self.read_format_1(stored).or_else(|| Self::deserialize(stored).ok());
        let stored = stored.filter(fits).ok_or_else(|| {
            Error::input("the checkpoint's averages do not belong to this case")
                .with_remedy("start a new run from its state with run.from")
        })?;
        Ok(match (&self.steadiness, &stored.steadiness) {
            (Some(_), Some(_)) => Self { sample: self.sample, ..stored },
            _ => Self { steadiness: self.steadiness, distance: None, sample: self.sample, ..stored },
        })
    }

    /// Format 1 has `means` in place of the history. What it lacks starts empty.
    fn read_format_1(&self, stored: &Json) -> Option<Self> {
        let (history, mut migrated) = (History::from_format_1(stored.get("means")?)?, json!(self));
        migrated["history"] = json!(history);
        for key in ["lattice_speed", "shedding", "steadiness", "distance"] {
            migrated[key] = stored[key].clone();
        }
        Self::deserialize(migrated).ok()
    }

    /// The factor by which a stored state's velocities in lattice units must grow to keep their meaning here.
    pub fn speedup_from(&self, stored: &Json) -> f64 {
        stored["lattice_speed"].as_f64().map_or(1.0, |stored| stored / self.lattice_speed)
    }
}
