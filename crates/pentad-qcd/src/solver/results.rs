//! The summary and the tables of a run.

use super::analysis::{Derivation, Noise};
use super::sample::{FLOW, Quantity, Sample, Solved, find};
use super::statistics::{Means, means};
use crate::case::{Case, Solves};
use crate::quarks::inverse::Outcome;
use pentad_core::report::{Cell, Notices, RESULTS, Report, SAMPLES, Sheet};
use pentad_core::statistics::{Estimate, Mean};
use serde_json::{Map, Value as Json, json};

/// The quantities that are one number, in the order of the tables.
pub const SCALARS: [&str; 10] = [
    "plaquette",
    "plaquette_spatial",
    "plaquette_temporal",
    "polyakov_real",
    "polyakov_imaginary",
    "polyakov_modulus",
    "t0",
    "w0",
    "topological_charge",
    "charge_squared",
];

/// The samples of a run in the order of their files, and their means.
pub struct Results<'a> {
    pub case: &'a Case,
    pub samples: Vec<&'a Sample>,
    /// Each sample's quantities, with those that follow from them.
    pub each: Vec<Vec<Quantity>>,
    pub means: Vec<Quantity<Mean>>,
    /// Whether each sample is in the means.
    pub is_kept: Vec<bool>,
    pub bin: usize,
    pub derivation: Derivation,
}

fn sheet<S: ToString>(
    header: impl IntoIterator<Item = S>,
    rows: impl IntoIterator<Item = Vec<Cell>>,
) -> Sheet {
    Sheet {
        header: header.into_iter().map(|name| name.to_string()).collect(),
        rows: rows.into_iter().collect(),
    }
}

fn reals(values: impl IntoIterator<Item = f64>) -> impl Iterator<Item = Cell> {
    values.into_iter().map(Cell::Real)
}

impl<'a> Results<'a> {
    pub fn new(case: &'a Case, samples: &'a [Sample]) -> Self {
        let mut samples: Vec<_> = samples.iter().collect();
        samples.sort_by_key(|sample| sample.place);
        let noise = |(index, &(mass, _)): (usize, &(f64, f64))| {
            let solves = samples.iter().flat_map(|sample| &sample.solves);
            let own = solves.filter(|solved| solved.name == "pion" && solved.mass == index);
            let residual = own.map(|solved| solved.residual).fold(0.0, f64::max);
            Some(Noise::new(mass, residual, case.settings.pion.as_ref()?.source))
        };
        let derivation = Derivation {
            flow_step: case.flow.as_ref().map_or(0.0, |flow| flow.step),
            noise: case.pion.iter().flat_map(|pion| &pion.masses).enumerate().filter_map(noise).collect(),
        };
        let stream = |sample: &Sample| case.ensemble.configurations[sample.place].stream();
        let streams =
            samples.chunk_by(|a, b| stream(a) == stream(b)).filter(|_| case.settings.links.is_none());
        let streams: Vec<_> = streams.map(<[_]>::len).collect();
        let Means { quantities: mut means, is_kept } =
            means(&samples, &streams, case.settings.bin, &derivation);
        // One configuration has no scatter, but its noise vectors do.
        if let [only] = samples[..] {
            for solved in &only.solves {
                let own = means
                    .iter_mut()
                    .filter(|mean| mean.name == solved.name && mean.mass == Some(solved.mass));
                own.zip(solved.noise).for_each(|(mean, noise)| mean.values[0].estimate.error = noise);
            }
        }
        let each = samples.iter().map(|sample| derivation.with_derived(&sample.quantities)).collect();
        Self { case, samples, each, means, is_kept, bin: case.settings.bin.unwrap_or(1), derivation }
    }

    /// The number of configurations in the means.
    pub fn kept(&self) -> usize {
        self.is_kept.iter().filter(|&&is_kept| is_kept).count()
    }

    /// The means of a quantity.
    pub fn mean(&self, name: &str, mass: Option<usize>) -> Vec<Estimate> {
        find(&self.means, name, mass).iter().map(|mean| mean.estimate).collect()
    }

    /// The masses and Naik corrections of a measurement, if any configuration has been measured.
    pub fn masses(&self, solves: Option<&'a Solves>) -> &'a [(f64, f64)] {
        solves.filter(|_| !self.samples.is_empty()).map_or(&[], |solves| &solves.masses)
    }

    /// The most iterations and the largest residual of each measurement and mass, with the mass.
    pub fn solves(&self) -> Vec<(Solved, f64)> {
        let mut worst = self.samples.first().map_or(Vec::new(), |first| first.solves.clone());
        for sample in &self.samples {
            for (worst, &Solved { iterations, residual, .. }) in worst.iter_mut().zip(&sample.solves) {
                worst.include(Outcome { iterations, residual });
            }
        }
        let table = |name: &str| match name {
            "pion" => self.case.pion.as_ref(),
            "condensate" => self.case.condensate.as_ref(),
            _ => self.case.propagator.as_ref().map(|(_, solves)| solves),
        };
        worst
            .into_iter()
            .filter_map(|solved| Some((solved.clone(), table(&solved.name)?.masses[solved.mass].0)))
            .collect()
    }

    /// Adds a quantity to a table of the summary, as `NAME` and `NAME_err`. What is not known is null.
    fn enter(&self, table: &mut Map<String, Json>, name: &str, mass: Option<usize>, is_list: bool) {
        let estimates = self.mean(name, mass);
        for (key, is_error) in [(name.to_owned(), false), (format!("{name}_err"), true)] {
            let mut numbers = estimates
                .iter()
                .map(|estimate| json!(if is_error { estimate.error } else { estimate.value }));
            let entry = if is_list { Some(numbers.collect()) } else { numbers.next() };
            table.extend(entry.map(|entry| (key, entry)));
        }
    }

    /// The results under `qcd` in the summary.
    pub fn summary(&self) -> Map<String, Json> {
        let mut summary = Map::new();
        summary.insert("extents".into(), json!(self.case.ensemble.extents));
        summary.insert("configurations".into(), self.kept().into());
        summary.insert("unthermalised".into(), self.left_out().into());
        summary.insert("duplicates".into(), self.case.ensemble.duplicates().map(|(copy, _)| copy).collect());
        summary.insert("bin".into(), self.bin.into());
        SCALARS.iter().for_each(|name| self.enter(&mut summary, name, None, false));
        let measurements = [
            (&self.case.pion, &["pion", "effective_mass"][..], true),
            (&self.case.condensate, &["condensate"], false),
        ];
        for (solves, names, is_list) in measurements {
            let mut tables = Vec::new();
            for (index, &(mass, naik)) in self.masses(solves.as_ref()).iter().enumerate() {
                let mut table = Map::from_iter([("mass".into(), mass.into()), ("naik".into(), naik.into())]);
                for name in names {
                    self.enter(&mut table, name, Some(index), is_list);
                    if index == 0 {
                        self.enter(&mut summary, name, Some(0), is_list);
                    }
                }
                tables.push(table);
            }
            summary.extend((!tables.is_empty()).then(|| (format!("{}s", names[0]), tables.into())));
        }
        let solves = self.solves();
        if let Some(residual) = solves.iter().map(|(solved, _)| solved.residual).reduce(f64::max) {
            let entry = |(Solved { name, iterations, residual, .. }, mass): &(Solved, f64)| json!({ "measurement": name, "mass": mass, "iterations": iterations, "true_residual": residual });
            summary.insert("true_residual".into(), residual.into());
            summary.insert("solves".into(), solves.iter().map(entry).collect());
        }
        summary
    }

    /// The single numbers that were measured: a column's name, and the quantity's name and mass.
    pub fn scalars(&self) -> Vec<(String, &'static str, Option<usize>)> {
        let plain = SCALARS
            .iter()
            .filter(|name| !self.mean(name, None).is_empty())
            .map(|&name| (name.into(), name, None));
        let count = self.masses(self.case.condensate.as_ref()).len();
        let column = |index| if index == 0 { "condensate".into() } else { format!("condensate_{index}") };
        plain.chain((0..count).map(|index| (column(index), "condensate", Some(index)))).collect()
    }

    fn name(&self, sample: &Sample) -> Cell {
        Cell::Text(self.case.ensemble.configurations[sample.place].name.clone())
    }

    fn scalar_sheets(&self) -> [Sheet; 2] {
        let scalars = self.scalars();
        let header = scalars.iter().flat_map(|(column, ..)| [column.clone(), format!("{column}_err")]);
        let means = scalars
            .iter()
            .map(|(_, name, mass)| self.mean(name, *mass)[0])
            .flat_map(|mean| [mean.value, mean.error]);
        let row = [Cell::Whole(self.kept() as u64)].into_iter().chain(reals(means)).collect();
        let results = sheet(["configurations".into()].into_iter().chain(header), [row]);

        let has_solves = !self.samples[0].solves.is_empty();
        let last = ["iterations", "true_residual"].into_iter().filter(|_| has_solves);
        let header = ["configuration"]
            .into_iter()
            .chain(scalars.iter().map(|(column, ..)| column.as_str()))
            .chain(last)
            .chain(["thermalised"]);
        let rows = self.samples.iter().zip(&self.each).zip(&self.is_kept).map(|((sample, own), &is_kept)| {
            let mut row = vec![self.name(sample)];
            row.extend(reals(scalars.iter().map(|(_, name, mass)| find(own, name, *mass)[0])));
            row.extend(sample.solves.iter().map(|solved| solved.iterations).max().map(Cell::Whole));
            row.extend(reals(sample.solves.iter().map(|solved| solved.residual).reduce(f64::max)));
            row.push(Cell::Whole(is_kept.into()));
            row
        });
        [results, sheet(header, rows)]
    }

    /// A table of means and one of each configuration's values. Each row has some leading cells and then
    /// the quantities with these names, of one mass and at one index.
    fn curves(
        &self,
        leading: &[&str],
        names: &[&str],
        rows: &[(Vec<Cell>, Option<usize>, usize)],
        has_errors: bool,
    ) -> [Sheet; 2] {
        let errors = names.iter().filter(|_| has_errors).map(|name| format!("{name}_err"));
        let header = leading.iter().chain(names).map(ToString::to_string);
        let means = rows.iter().map(|(cells, mass, index)| {
            let unknown = Estimate { value: f64::NAN, error: f64::NAN };
            let own = names
                .iter()
                .map(|name| find(&self.means, name, *mass).get(*index).map_or(unknown, |mean| mean.estimate));
            let errors = own.clone().filter(|_| has_errors).map(|mean| mean.error);
            cells.iter().cloned().chain(reals(own.map(|mean| mean.value).chain(errors))).collect()
        });
        let each = self.samples.iter().zip(&self.each).flat_map(|(sample, own)| {
            rows.iter().map(move |(cells, mass, index)| {
                let values =
                    names.iter().map(|name| find(own, name, *mass).get(*index).copied().unwrap_or(f64::NAN));
                [self.name(sample)].into_iter().chain(cells.iter().cloned()).chain(reals(values)).collect()
            })
        });
        [
            sheet(header.clone().chain(errors), means),
            sheet(["configuration".into()].into_iter().chain(header), each),
        ]
    }

    /// The results, their tables, and the reasons to doubt them.
    pub fn report(&self) -> Report {
        let mut report = Report { results: self.summary(), headlines: self.headlines(), ..Report::default() };
        if !self.samples.is_empty() {
            report.tables =
                [RESULTS, SAMPLES].into_iter().zip(self.scalar_sheets()).chain(self.tables()).collect();
            report.notices = Notices { warnings: self.warnings(), assumptions: self.assumptions() };
        }
        report
    }

    /// The tables of the correlators and of the flow.
    fn tables(&self) -> Vec<(&'static str, Sheet)> {
        let (mut tables, is_ensemble) = (Vec::new(), self.case.ensemble.configurations.len() > 1);
        if let Some(pion) = &self.case.pion {
            let row = |index: usize, t: usize| {
                let (mass, naik) = pion.masses[index];
                (vec![Cell::Real(mass), Cell::Real(naik), Cell::Whole(t as u64)], Some(index), t)
            };
            let times = self.mean("pion", Some(0)).len();
            let rows: Vec<_> = (0..pion.masses.len() * times).map(|at| row(at / times, at % times)).collect();
            let sheets = self.curves(&["mass", "naik", "t"], &["pion", "effective_mass"], &rows, is_ensemble);
            tables.extend(
                ["pion.csv", "pion_samples.csv"].into_iter().zip(sheets).take(1 + usize::from(is_ensemble)),
            );
        }
        if let Some(flow) = &self.case.flow {
            let rows: Vec<_> = (0..=flow.steps)
                .map(|step| (vec![Cell::Real(step as f64 * flow.step)], None, step))
                .collect();
            let sheets = self.curves(&["t"], &FLOW, &rows, is_ensemble);
            tables.extend(
                ["flow.csv", "flow_samples.csv"].into_iter().zip(sheets).take(1 + usize::from(is_ensemble)),
            );
        }
        tables
    }
}
