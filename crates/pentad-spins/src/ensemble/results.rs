//! The analysed measurements as tables, and as the summary.

use super::Ensemble;
use super::analysis::{Analysis, over_samples};
use super::controls::Regime;
use super::crossings::{self, Crossing};
use super::point::Point;
use pentad_core::Warning;
use pentad_core::report::{Cell, Fact, Notices, RESULTS, Report, SAMPLES, Sheet, significant};
use pentad_core::statistics::Estimate;
use pentad_io::console;
use serde_json::{Map, Value as Json, json};
use std::iter::repeat;
use std::sync::Arc;

/// The most rows of the table among the headlines, unless that leaves a lattice fewer than two.
const MOST_PRINTED: usize = 16;

/// The results of all lattices.
pub struct Results {
    pub ensemble: Arc<Ensemble>,
    pub measurements: u64,
    pub lattices: Vec<Analysis>,
    /// From the smallest pair of lattices to the largest.
    pub crossings: Vec<Crossing>,
}

impl Results {
    /// The results after so many steps.
    pub fn new(ensemble: Arc<Ensemble>, step: u64, lattices: Vec<Analysis>) -> Self {
        let correlated = ensemble.tempering_every.is_some() || ensemble.systems.samples > 1;
        let binder = ensemble.quantities.binder.filter(|_| !ensemble.controls.vary());
        let crossings = binder.map_or_else(Vec::new, |binder| crossings::find(&lattices, binder, correlated));
        Self { measurements: ensemble.measurements(step), ensemble, lattices, crossings }
    }

    /// The names of the observables.
    pub fn names(&self) -> Vec<&'static str> {
        self.ensemble.quantities.observables.iter().map(|observable| observable.name).collect()
    }

    /// Whether temperatures are swapped.
    pub fn is_tempered(&self) -> bool {
        self.ensemble.tempering_every.is_some()
    }

    /// The results of every lattice at every temperature.
    pub fn points(&self) -> impl Iterator<Item = (&Analysis, &Point)> {
        self.lattices.iter().flat_map(|lattice| lattice.points.iter().map(move |point| (lattice, point)))
    }

    /// These columns, if the run is an anneal.
    fn lowest_names(&self, names: &[&str]) -> Vec<String> {
        names.iter().filter(|_| self.ensemble.systems.anneals).map(|&name| name.into()).collect()
    }

    fn sheet(&self) -> Sheet {
        let mut header = vec!["sites".into(), "temperature".into()];
        header.extend(self.names().into_iter().flat_map(|name| [name.into(), format!("{name}_err")]));
        let extra =
            &["tau_e", "tau_order", "swap_rate", "round_trips"][..if self.is_tempered() { 4 } else { 2 }];
        header.extend(extra.iter().map(|&name| name.into()));
        header.push("burn_in".into());
        header.extend(self.lowest_names(&["lowest_energy", "lowest_e", "lowest_e_err"]));
        let row = |(lattice, point): (&Analysis, &Point)| {
            let mut row = vec![Cell::Text(lattice.label.clone()), Cell::Real(point.temperature)];
            row.extend(
                point.estimates.iter().flat_map(|estimate| [estimate.value, estimate.error]).map(Cell::Real),
            );
            let values = [point.times[0], point.times[1], point.swap_rate, lattice.round_trips];
            row.extend(values.into_iter().take(extra.len()).map(Cell::Real));
            let transient = point.transient.unwrap_or(0) * self.ensemble.measure_every;
            row.push(Cell::Whole(self.ensemble.burn_in + transient));
            if let Some(Estimate { value, error }) = over_samples(&point.lowest) {
                row.extend(
                    [value, value / lattice.sites as f64, error / lattice.sites as f64].map(Cell::Real),
                );
            }
            row
        };
        Sheet { header, rows: self.points().map(row).collect() }
    }

    fn samples(&self) -> Sheet {
        let header = ["sites", "sample", "temperature"].into_iter().chain(self.names()).map(String::from);
        let header = header.chain(self.lowest_names(&["lowest_energy"])).collect();
        let (systems, mut rows) = (&self.ensemble.systems, Vec::new());
        for lattice in &self.lattices {
            for (sample, point) in (0..systems.samples).flat_map(|sample| repeat(sample).zip(&lattice.points))
            {
                let id = Cell::Whole(u64::from(systems.first_sample) + sample as u64);
                let place = [Cell::Text(lattice.label.clone()), id, Cell::Real(point.temperature)];
                let values = point.samples[sample].iter().chain(point.lowest.get(sample));
                rows.push(place.into_iter().chain(values.copied().map(Cell::Real)).collect());
            }
        }
        Sheet { header, rows }
    }

    /// The results, their tables, and the reasons to doubt them.
    pub fn report(&self) -> Report {
        let mut report = Report { results: self.summary(), headlines: self.headlines(), ..Report::default() };
        if self.measurements > 0 {
            report.tables.push((RESULTS, self.sheet()));
            report.tables.extend(self.ensemble.draws_disorder.then(|| (SAMPLES, self.samples())));
            report.notices = Notices { warnings: self.warnings(), assumptions: self.assumptions() };
        }
        report
    }

    /// The summary's table.
    fn summary(&self) -> Map<String, Json> {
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
        if let [lattice] = &self.lattices[..] {
            summary.extend(lattice.lowest().map(|lowest| ("lowest_energy".into(), lowest.value.into())));
        }
        if let Some(temperature) = crossings::critical(&self.crossings) {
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

    /// The places and names of the model's main observables, but for those that have no value anywhere.
    fn main_observables(&self) -> impl Iterator<Item = (usize, &'static str)> {
        let quantities = &self.ensemble.quantities;
        let is_known =
            |&&index: &&usize| self.points().any(|(_, point)| point.estimates[index].value.is_finite());
        quantities.headlines.iter().filter(is_known).map(|&index| (index, quantities.observables[index].name))
    }

    /// The main observables of each lattice, at all its temperatures or at some from the first to the last.
    fn main_table(&self) -> Fact {
        let main = Vec::from_iter(self.main_observables());
        let header = ["sites", "T"].into_iter().chain(main.iter().map(|&(_, name)| name));
        let mut rows = vec![Vec::from_iter(header.map(String::from))];
        for lattice in &self.lattices {
            for index in self.ensemble.some_temperatures((MOST_PRINTED / self.lattices.len()).max(2)) {
                let point = &lattice.points[index];
                let place = [lattice.label.clone(), significant(point.temperature, 6)];
                let values = main.iter().map(|&(index, _)| point.estimates[index].to_string());
                rows.push(place.into_iter().chain(values).collect());
            }
        }
        let name = match (rows.len() - 1, self.points().count()) {
            (shown, all) if shown < all => format!("results, {shown} of the {all} rows of {RESULTS}"),
            _ => "results".into(),
        };
        Fact::new(name, console::columns(&rows))
    }

    /// The critical temperature, the lowest energies, and the main results.
    fn headlines(&self) -> Vec<Fact> {
        let mut facts = Vec::new();
        let critical = self.crossings.last().zip(crossings::critical(&self.crossings));
        if let Some((Crossing { lattices: [small, large], .. }, temperature)) = critical {
            facts.push(Fact::new(format!("T_c, from {small} and {large}"), temperature.to_string()));
        } else if self.lattices.len() > 1
            && !self.ensemble.controls.vary()
            && self.ensemble.quantities.binder.is_some()
        {
            facts.push(Fact::new("T_c", "no clear crossing among these temperatures"));
        }
        for (lattice, lowest) in self.lattices.iter().filter_map(|lattice| Some((lattice, lattice.lowest()?)))
        {
            let sites = lattice.sites as f64;
            let each = Estimate { value: lowest.value / sites, error: lowest.error / sites };
            let text = format!("{}, or {each} a spin", significant(lowest.value, 12));
            facts.push(Fact::new(format!("lowest energy on {}", lattice.label), text));
        }
        if let [(_, point)] = self.points().collect::<Vec<_>>()[..] {
            let when = if point.regime == Regime::Cooling { "last " } else { "" };
            let fact = |(index, name)| {
                Fact::new(format!("{when}{name}"), Estimate::to_string(&point.estimates[index]))
            };
            facts.extend(self.main_observables().map(fact));
        }
        facts.push(Fact::new("measurements", format!("{} of each system", self.measurements)));
        facts.extend((self.measurements > 0 && self.points().count() > 1).then(|| self.main_table()));
        facts
    }
}
