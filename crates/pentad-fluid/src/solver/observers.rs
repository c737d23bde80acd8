//! What is accumulated over a run, and stored in its checkpoints beside the populations.

use super::compressibility::CompressibilityMonitor;
use super::observables::{Observables, entries};
use super::permeability;
use crate::case::Case;
use pentad_core::statistics::{History, Oscillation, RecentVariance, Steadiness};
use pentad_core::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

/// The histories of all bodies and probes take about as much room as the populations, or as those of this many cells.
/// A body among very many is small, so its cycles are short.
const FEWEST_CELLS: u64 = 1 << 16;

/// The fewest and the most samples of a body's cd and cl that are kept, and the number for each cell of its share.
const SHEDDING: [usize; 2] = [256, 4096];
const SAMPLES_PER_CELL: usize = 4;

/// The fewest and the most bins of an observable.
const BINS: [usize; 2] = [32, 128];

/// The length of the histories.
pub struct HistoryLengths {
    /// The samples of each body's cd and cl.
    samples: usize,
    /// The bins of each observable.
    pub bins: usize,
}

impl HistoryLengths {
    /// What a case's share of cells for each body and probe allows.
    pub fn new(case: &Case) -> Self {
        let share = |owners: usize| (case.frame.count().max(FEWEST_CELLS) / owners.max(1) as u64) as usize;
        Self {
            samples: (SAMPLES_PER_CELL * share(case.bodies.len())).clamp(SHEDDING[0], SHEDDING[1]),
            bins: 1 << (share(case.bodies.len() + case.probes.len()) / 2).clamp(BINS[0], BINS[1]).ilog2(),
        }
    }

    /// The bytes of all histories.
    pub fn bytes(&self, case: &Case) -> u64 {
        let observables = entries(case).last().map_or(0, |entry| entry.places.end);
        (size_of::<[f32; 2]>() * self.samples * case.bodies.len()
            + size_of::<f64>() * self.bins * observables) as u64
    }
}

/// The accumulators of a run.
#[derive(Serialize, Deserialize)]
pub struct Observers {
    /// A cell a step, in the case's units. It gives the stored populations their meaning.
    lattice_speed: f64,
    /// Each observable since the burn-in, less its value at rest.
    pub history: History,
    /// How those scatter within a bin.
    pub variance: RecentVariance,
    /// The permeability that each sample would give, where the case has one.
    pub permeability: History,
    /// The recent cd and cl of each body.
    pub shedding: Vec<Oscillation>,
    pub watch: CompressibilityMonitor,
    steadiness: Option<Steadiness>,
    /// The estimated relative distance to the steady state.
    pub distance: Option<f64>,
    #[serde(skip)]
    sample: Vec<f64>,
}

impl Observers {
    /// Empty accumulators.
    pub fn new(case: &Case, observables: &Observables) -> Self {
        let HistoryLengths { samples, bins } = HistoryLengths::new(case);
        Self {
            lattice_speed: case.units.velocity(),
            history: History::with_bins(observables.values.len(), bins),
            variance: RecentVariance::new(observables.values.len()),
            permeability: History::new(1),
            shedding: case.bodies.iter().map(|_| Oscillation::new(2, samples)).collect(),
            watch: CompressibilityMonitor::new(observables),
            steadiness: case.until_steady.map(|_| Steadiness::new(observables.watched.len())),
            distance: None,
            sample: observables.values.clone(),
        }
    }

    /// Takes in the observables of a step. Fails if the [`CompressibilityMonitor`] does.
    pub fn record(&mut self, case: &Case, step: u64, observables: &Observables) -> Result<()> {
        if step > case.burn_in.unwrap_or(0) {
            self.sample.clear();
            self.sample.extend(observables.flowing());
            self.history.push(&self.sample);
            self.variance.push(&self.sample, self.history.bin_length());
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
            stored.history.quantities() == self.sample.len()
                && (stored.permeability.quantities(), stored.shedding.len()) == (1, self.shedding.len())
                && stored.watch.fits(observables)
        };
        let stored = self.read(stored);
        let stored = stored.filter(fits).ok_or_else(|| {
            Error::input("the checkpoint's averages do not belong to this case")
                .with_remedy("start a new run from its state with run.from")
        })?;
        Ok(match (&self.steadiness, &stored.steadiness) {
            (Some(_), Some(_)) => Self { sample: self.sample, ..stored },
            _ => Self { steadiness: self.steadiness, distance: None, sample: self.sample, ..stored },
        })
    }

    /// What an earlier format lacks starts empty. Format 1 has `means` in place of the history.
    fn read(&self, stored: &Json) -> Option<Self> {
        let mut migrated = json!(self);
        for (key, value) in migrated.as_object_mut()? {
            stored.get(key).into_iter().for_each(|stored| value.clone_from(stored));
        }
        if let Some(means) = stored.get("means") {
            migrated["history"] = json!(History::from_format_1(means)?);
        }
        Self::deserialize(migrated).ok()
    }

    /// The factor by which a stored state's velocities in lattice units must grow to keep their meaning here.
    pub fn speedup_from(&self, stored: &Json) -> f64 {
        stored["lattice_speed"].as_f64().map_or(1.0, |stored| stored / self.lattice_speed)
    }
}
