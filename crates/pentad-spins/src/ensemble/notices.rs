//! Why results are missing or doubtful, and what the means cover.

use super::analysis::{Analysis, ENOUGH_UNITS, Point, Reason};
use super::controls::Regime;
use super::observables::M;
use super::results::Results;
use pentad_core::report::significant;
use pentad_core::statistics::{Average, Doubt, Mean};
use pentad_core::{Assumption, Warning};

/// A pair of temperatures that swaps more rarely than this is a bottleneck that replicas hardly cross.
const LOW_SWAP_RATE: f64 = 0.05;

/// The places that a warning names before it only counts them.
const MOST_NAMED: usize = 3;

impl Reason {
    /// The key that can cure it, and the end of a sentence.
    fn explained(self) -> (&'static str, &'static str) {
        match self {
            Self::Series(doubt) => ("run.steps", doubt.reason()),
            Self::Stuck => (
                "run.steps",
                "the spins have not equilibrated, and each replica stays in states of its own; run longer, or try \
                 tempering_every, another start or another update",
            ),
            Self::Glassy => (
                "spins.tempering_every",
                "the glass has not turned over, so it may not have found its other valleys; give tempering_every and \
                 temperatures up to 2 or so, or run far longer",
            ),
            Self::FewDomains => (
                "run.steps",
                "so long a lattice has reversed domains, which single flips make too seldom for this run; run far \
                 longer, or in zero field choose update = \"swendsen_wang\"",
            ),
            Self::AgainstField => (
                "spins.start",
                "the spins have not equilibrated, and stay against the field; leave the start out",
            ),
            Self::PinnedWall => (
                "spins.sites",
                "an odd side forces a wall, which has not moved round the lattice; give even sides",
            ),
            Self::Uniform => {
                ("spins.temperatures", "the order never varied along x, so the length is infinite")
            }
        }
    }
}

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
        let reasons =
            [Reason::Stuck, Reason::Glassy, Reason::FewDomains, Reason::AgainstField, Reason::PinnedWall]
                .into_iter()
                .chain(doubts)
                .chain([Reason::Uniform]);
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
        let errors = "; errors take several replicas or samples, and c and chi take an equilibrium";
        let keeps_sign = |point: &Point| {
            !self.ensemble.controls.has_field()
                && point.transient.is_some()
                && point.estimates[M].value.abs() > 0.0
        };
        let others = [
            ("spins.temperatures", self.places(|point| point.regime == Regime::Cooling).map(|places| {
                format!("the results on {places} are those of the last state{errors}")
            })),
            ("spins.field", self.places(|point| point.regime == Regime::Driven).map(|places| {
                format!("the results on {places} are means over the whole course of the field{errors}")
            })),
            ("spins.start", self.places(keeps_sign).map(|places| {
                format!("the spins never turned over on {places}, so m is that of their own sign, and not 0")
            })),
            ("spins.sites", (self.crossings.len() == 1).then(|| {
                "T_c is where two lattices cross; a third would add the drift with their size to its error".into()
            })),
        ];
        let others = others.into_iter().filter_map(|(key, message)| Some(Assumption::new(key, message?)));
        self.burn_in().into_iter().chain(others).collect()
    }
}
