//! The analysed measurements as tables, as the summary, and as warnings.

use super::analysis::{Analysis, ENOUGH_UNITS, Point, names};
use super::crossings::{self, Crossing};
use crate::case::Case;
use crate::settings::Bonds;
use pentad_core::Warning;
use pentad_core::report::{Averages, Cell, Fact, Sheet, significant};
use serde_json::{Map, Value as Json, json};
use std::sync::Arc;

/// A pair of temperatures that swaps more rarely than this cuts the ladder in two.
const LOW_SWAP_RATE: f64 = 0.05;

/// The places that a warning names before it only counts them.
const MOST_NAMED: usize = 3;

/// The results of all lattices.
pub struct Results {
    pub case: Arc<Case>,
    pub measurements: u64,
    pub lattices: Vec<Analysis>,
    /// From the smallest pair of lattices to the largest.
    pub crossings: Vec<Crossing>,
}

impl Results {
    /// The results after so many steps.
    pub fn new(case: Arc<Case>, step: u64, lattices: Vec<Analysis>) -> Self {
        let correlated = case.settings.tempering_every.is_some() || case.designs[0].samples > 1;
        let crossings =
            if case.controls.vary() { Vec::new() } else { crossings::find(&lattices, correlated) };
        Self {
            measurements: step.saturating_sub(case.settings.burn_in) / case.measure_every,
            case,
            lattices,
            crossings,
        }
    }

    /// The names of the observables.
    pub fn names(&self) -> Vec<&'static str> {
        names(self.case.designs[0].order)
    }

    /// Whether temperatures are swapped.
    pub fn is_tempered(&self) -> bool {
        self.case.settings.tempering_every.is_some()
    }

    fn points(&self) -> impl Iterator<Item = (&Analysis, &Point)> {
        self.lattices.iter().flat_map(|lattice| lattice.points.iter().map(move |point| (lattice, point)))
    }

    fn sheet(&self) -> Sheet {
        let mut header = vec!["sites".into(), "temperature".into()];
        header.extend(self.names().into_iter().flat_map(|name| [name.into(), format!("{name}_err")]));
        let extra =
            &["tau_e", "tau_order", "swap_rate", "round_trips"][..if self.is_tempered() { 4 } else { 2 }];
        header.extend(extra.iter().map(|&name| name.into()));
        let row = |(lattice, point): (&Analysis, &Point)| {
            let mut row = vec![Cell::Text(lattice.label.clone()), Cell::Real(point.temperature)];
            row.extend(
                point.estimates.iter().flat_map(|estimate| [estimate.value, estimate.error]).map(Cell::Real),
            );
            let values = [point.times[0], point.times[1], point.swap_rate, lattice.round_trips];
            row.extend(values.into_iter().take(extra.len()).map(Cell::Real));
            row
        };
        Sheet { header, rows: self.points().map(row).collect() }
    }

    fn samples(&self) -> Sheet {
        let header =
            ["sites", "sample", "temperature"].into_iter().chain(self.names()).map(Into::into).collect();
        let (design, mut rows) = (&self.case.designs[0], Vec::new());
        for (lattice, sample) in
            self.lattices.iter().flat_map(|lattice| (0..design.samples).map(move |sample| (lattice, sample)))
        {
            for (point, samples) in lattice.points.iter().zip(&lattice.samples) {
                let identity = u64::from(design.first_sample) + sample as u64;
                let place =
                    [Cell::Text(lattice.label.clone()), Cell::Whole(identity), Cell::Real(point.temperature)];
                rows.push(place.into_iter().chain(samples[sample].iter().copied().map(Cell::Real)).collect());
            }
        }
        Sheet { header, rows }
    }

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

    fn warnings(&self) -> Vec<Warning> {
        let samples = self.case.designs[0].samples;
        let stalled = self.lattices.iter().find(|lattice| self.is_tempered() && lattice.round_trips < 1.0);
        let doubts = [
            ("run.steps", self.places(|point| point.too_short).map(|places| {
                format!("the run is too short for its errors on {places}; lengthen it to 100 autocorrelation times or more")
            })),
            ("spins.burn_in", self.places(|point| point.unsettled).map(|places| {
                format!("the spins have not equilibrated on {places}; raise it, or try another start, tempering or a cluster update")
            })),
            ("spins.samples", (2..ENOUGH_UNITS).contains(&samples).then(|| {
                format!("errors from {samples} samples are rough; give {ENOUGH_UNITS} or more")
            })),
            ("spins.temperatures", self.places(|point| point.swap_rate < LOW_SWAP_RATE).map(|places| {
                format!("under {}% of the swaps succeed on {places}; put the temperatures closer together", 100.0 * LOW_SWAP_RATE)
            })),
            ("run.steps", stalled.map(|lattice| {
                format!("on {}, the ladders have made less than one round trip each; lengthen the run", lattice.label)
            })),
        ];
        doubts.into_iter().filter_map(|(key, message)| Some(Warning::new(key, message?))).collect()
    }

    /// The tables for the output folder.
    pub fn averages(&self) -> Averages {
        if self.measurements == 0 {
            return Averages::default();
        }
        let samples = matches!(self.case.settings.bonds, Bonds::Random { .. }).then(|| self.samples());
        Averages { results: Some(self.sheet()), samples, warnings: self.warnings(), assumptions: Vec::new() }
    }

    /// The summary's table.
    pub fn summary(&self) -> Map<String, Json> {
        let sheet = self.sheet();
        let value = |cell: &Cell| match cell {
            Cell::Text(text) => json!(text),
            Cell::Whole(number) => json!(number),
            Cell::Real(number) => json!(number),
        };
        let row =
            |row: &Vec<Cell>| Json::Object(sheet.header.iter().cloned().zip(row.iter().map(value)).collect());
        let crossing = |Crossing { lattices, temperature, binder }: &Crossing| json!({ "sites": lattices, "t_c": temperature.value, "t_c_err": temperature.error, "binder": binder });
        let mut summary = Map::from_iter([("measurements".into(), self.measurements.into())]);
        if let Some(Crossing { temperature, .. }) = self.crossings.last() {
            summary.extend([
                ("t_c".into(), temperature.value.into()),
                ("t_c_err".into(), temperature.error.into()),
            ]);
            summary.insert("crossings".into(), self.crossings.iter().map(crossing).collect());
        }
        if self.measurements > 0 {
            summary.insert("warnings".into(), self.warnings().iter().map(Warning::to_string).collect());
            summary.insert("results".into(), sheet.rows.iter().map(row).collect());
        }
        summary
    }

    /// The critical temperature, or else a lone system's main results.
    pub fn headlines(&self) -> Vec<Fact> {
        let mut facts = Vec::new();
        if let Some(Crossing { lattices: [small, large], temperature, .. }) = self.crossings.last() {
            facts.push(Fact::new(format!("T_c, from {small} and {large}"), temperature.to_string()));
        } else if self.lattices.len() > 1 && !self.case.controls.vary() {
            facts.push(Fact::new("T_c", "no clear crossing among these temperatures"));
        }
        if let [(_, point)] = self.points().collect::<Vec<_>>()[..] {
            let named = self
                .names()
                .into_iter()
                .zip(&point.estimates)
                .filter(|(_, estimate)| estimate.value.is_finite());
            let main = named.filter(|(name, _)| ["e", "c", "abs_m", "binder"].contains(name));
            facts.extend(main.map(|(name, &estimate)| Fact::new(name, estimate.to_string())));
        }
        facts.push(Fact::new("measurements", format!("{} of each system", self.measurements)));
        facts
    }
}
