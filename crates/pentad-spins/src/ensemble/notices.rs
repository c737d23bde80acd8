//! Why results are missing or doubtful, and what the means cover.

use super::analysis::Analysis;
use super::controls::Regime;
use super::point::{ENOUGH_UNITS, Point};
use super::reasons::Reason;
use super::results::Results;
use pentad_core::report::significant;
use pentad_core::statistics::{Average, Doubt, Mean};
use pentad_core::{Assumption, Warning};

/// A pair of temperatures that swaps more rarely than this is a bottleneck that replicas hardly cross.
const LOW_SWAP_RATE: f64 = 0.05;

/// The places that a warning names before it only counts them.
const MOST_NAMED: usize = 3;

impl Results {
    /// The lattices and temperatures at which something holds, if there are any.
    fn places(&self, test: impl Fn(&Point) -> bool) -> Option<String> {
        let place = |(lattice, point): (&Analysis, &Point)| {
            format!("{} at T = {}", lattice.label, significant(point.temperature, 5))
        };
        let places: Vec<_> = self.points().filter(|(_, point)| test(point)).map(place).collect();
        match places.len() {
            0 => None,
            1..=MOST_NAMED => Some(places.join(", ")),
            all => Some(format!("{} and {} more", places[..MOST_NAMED].join(", "), all - MOST_NAMED)),
        }
    }

    /// The warning about the means, or only the errors, that are missing for one reason.
    fn missing(&self, (reason, has_value): (Reason, bool)) -> Option<Warning> {
        let lacks = |point: &Point, index: usize| {
            point.reasons[index] == Some(reason) && point.estimates[index].value.is_finite() == has_value
        };
        let (names, (key, why)) = (self.names(), reason.explained());
        let places = self.places(|point| (0..names.len()).any(|index| lacks(point, index)))?;
        let named = (0..names.len()).filter(|&index| self.points().any(|(_, point)| lacks(point, index)));
        let named = named.map(|index| names[index]).collect::<Vec<_>>().join(", ");
        let lack = if has_value { "error for the mean" } else { "mean" };
        Some(Warning::new(key, format!("no {lack} of {named} on {places}: {why}")))
    }

    pub fn warnings(&self) -> Vec<Warning> {
        let doubts =
            [Doubt::Drifting, Doubt::Correlated, Doubt::TooFew, Doubt::Undefined].map(Reason::Series);
        let obstacles = self.ensemble.quantities.obstacles.iter().map(Reason::Model);
        let reasons = [Reason::Stuck].into_iter().chain(obstacles).chain(doubts).chain([Reason::Uniform]);
        let missing = reasons
            .flat_map(|reason| [(reason, false), (reason, true)])
            .filter_map(|kind| self.missing(kind));

        let samples = self.ensemble.systems.samples;
        let stalled = self.lattices.iter().find(|lattice| self.is_tempered() && lattice.round_trips < 1.0);
        let others = [
            (
                "spins.samples",
                (2..ENOUGH_UNITS)
                    .contains(&samples)
                    .then(|| format!("errors from {samples} samples are rough; give {ENOUGH_UNITS} or more")),
            ),
            (
                "spins.temperatures",
                self.places(|point| point.swap_rate < LOW_SWAP_RATE).map(|places| {
                    format!(
                        "under {}% of the swaps succeed on {places}; put the temperatures closer together",
                        100.0 * LOW_SWAP_RATE
                    )
                }),
            ),
            (
                "run.steps",
                stalled.map(|lattice| {
                    format!(
                        "on {}, the replicas have made less than one round trip each through the temperatures; lengthen the run",
                        lattice.label
                    )
                }),
            ),
        ];
        missing
            .chain(others.into_iter().filter_map(|(key, message)| Some(Warning::new(key, message?))))
            .collect()
    }

    /// The longest transient that was left out.
    fn burn_in(&self) -> Option<Assumption> {
        let known = self.points().filter_map(|(_, point)| {
            Some((point.transient?, *point.estimates.iter().find(|estimate| estimate.error > 0.0)?))
        });
        let (skipped, estimate) = known.max_by_key(|&(transient, _)| transient)?;
        let longest = Average { skipped, means: vec![Mean { estimate, doubt: None }], ..Average::default() };
        let given = self.ensemble.has_burn_in.then_some(self.ensemble.burn_in);
        let mut assumption = longest.assumption("spins.burn_in", given, self.ensemble.measure_every)?;
        if skipped > 0 && self.points().count() > 1 {
            assumption.message += "; that is the most, and each row of the results has its own burn_in";
        }
        Some(assumption)
    }

    pub fn assumptions(&self) -> Vec<Assumption> {
        let (names, responses) = (self.names(), &self.ensemble.quantities.responses);
        let responses = Vec::from_iter(responses.iter().map(|&index| names[index]));
        let errors = "; errors take several replicas or samples";
        let errors = match responses[..] {
            [] => errors.into(),
            [response] => format!("{errors}, and {response} takes an equilibrium"),
            _ => format!("{errors}, and {} take an equilibrium", responses.join(" and ")),
        };
        let schedules = [
            (
                "spins.temperatures",
                self.places(|point| point.regime == Regime::Cooling)
                    .map(|places| format!("the results on {places} are those of the last state{errors}")),
            ),
            (
                "spins.field",
                self.places(|point| point.regime == Regime::Driven).map(|places| {
                    format!("the results on {places} are means over the whole course of the field{errors}")
                }),
            ),
        ];
        let mut remarks = Vec::from_iter(self.points().filter_map(|(_, point)| point.remark));
        remarks.sort();
        remarks.dedup();
        let remarks = remarks.into_iter().map(|remark| {
            let places = self.places(|point| point.remark == Some(remark));
            (remark.key, places.map(|places| remark.message.replace("{places}", &places)))
        });
        let two_lattices = (self.crossings.len() == 1).then(|| {
            "T_c is where two lattices cross; a third would add the drift with their size to its error".into()
        });
        let others = schedules.into_iter().chain(remarks).chain([("spins.sites", two_lattices)]);
        let others = others.filter_map(|(key, message)| Some(Assumption::new(key, message?)));
        self.burn_in().into_iter().chain(others).collect()
    }
}
