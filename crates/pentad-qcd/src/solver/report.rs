//! The headlines of a run, and its part of the report.

use super::results::Results;
use super::sample::find;
use pentad_core::report::{Curve, Fact, Item, Plot, Section, Table, significant};
use pentad_core::statistics::Estimate;

fn shown(estimate: Estimate) -> String {
    if estimate.value.is_nan() { "not known".into() } else { estimate.to_string() }
}

/// A plot of labelled curves, whose points lie at `x` of their indices.
fn plot(
    [title, x_label, y_label]: [&str; 3],
    x: impl Fn(usize) -> f64,
    curves: Vec<(String, Vec<Estimate>)>,
) -> Item {
    let has_errors = curves.iter().flat_map(|(_, points)| points).any(|point| point.error > 0.0);
    let (curves, errors) = (curves.into_iter())
        .map(|(label, estimates)| {
            let known = estimates.into_iter().enumerate().filter(|(_, estimate)| estimate.value.is_finite());
            let (points, errors) =
                known.map(|(index, Estimate { value, error })| ((x(index), value), error)).unzip();
            (Curve { label, points }, errors)
        })
        .unzip();
    let plot = Plot { title: title.into(), x_label: x_label.into(), y_label: y_label.into(), curves };
    if has_errors { Item::ErrorPlot { plot, errors } } else { Item::Plot(plot) }
}

fn table(title: &str, header: &[&str], rows: Vec<Vec<String>>) -> Item {
    Item::Table(Table { title: title.into(), header: header.iter().map(ToString::to_string).collect(), rows })
}

fn mass_label((mass, naik): (f64, f64)) -> String {
    if naik == 0.0 { format!("m = {mass}") } else { format!("m = {mass}, ε = {naik}") }
}

impl Results<'_> {
    /// The few results that a user wants to read first.
    pub fn headlines(&self) -> Vec<Fact> {
        let named = [
            ("plaquette", "plaquette"),
            ("|Polyakov loop|", "polyakov_modulus"),
            ("t0", "t0"),
            ("w0", "w0"),
            ("topological charge", "topological_charge"),
        ];
        let scalars = named
            .into_iter()
            .filter_map(|(label, name)| Some(Fact::new(label, shown(*self.mean(name, None).first()?))));
        let mut facts: Vec<_> = scalars.collect();
        for (index, &mass) in self.masses(self.case.pion.as_ref()).iter().enumerate() {
            let masses = self.mean("effective_mass", Some(index));
            let middle = Some(masses[masses.len() / 2]).filter(|mass| mass.value.is_finite());
            facts.extend(middle.map(|at| {
                Fact::new(format!("pion mass at t = {} ({})", masses.len() / 2, mass_label(mass)), shown(at))
            }));
        }
        for (index, &mass) in self.masses(self.case.condensate.as_ref()).iter().enumerate() {
            facts.push(Fact::new(
                format!("condensate ({})", mass_label(mass)),
                shown(self.mean("condensate", Some(index))[0]),
            ));
        }
        let residual = self.solves().iter().map(|(solved, _)| solved.residual).reduce(f64::max);
        facts.extend(residual.map(|residual| Fact::new("largest true residual", significant(residual, 2))));
        facts
    }

    /// A quantity on each configuration, if there are several.
    fn history(&self, title: &str, name: &str) -> Option<Item> {
        let points =
            self.each.iter().map(|own| Estimate { value: find(own, name, None)[0], error: f64::NAN });
        let curves = vec![(name.replace('_', " "), points.collect())];
        (self.each.len() > 1).then(|| {
            plot([title, "configuration", &name.replace('_', " ")], |index| (index + 1) as f64, curves)
        })
    }

    fn gauge(&self) -> Section {
        let row = |(column, name, mass): (String, &str, Option<usize>)| {
            vec![column.replace('_', " "), shown(self.mean(name, mass)[0])]
        };
        let title = match self.samples.len() {
            1 => "On one configuration".into(),
            count => format!("Means over {} of {count} configurations", self.kept()),
        };
        let means = table(&title, &["quantity", "value"], self.scalars().into_iter().map(row).collect());
        let items = [means].into_iter().chain(self.history("Plaquette of each configuration", "plaquette"));
        Section { title: "Measurements".into(), items: items.collect() }
    }

    fn pion(&self) -> Option<Section> {
        let masses = &self.case.pion.as_ref()?.masses;
        let curves = |name: &str, map: fn(Estimate) -> Estimate| {
            let curve = |(index, &mass)| {
                (mass_label(mass), self.mean(name, Some(index)).into_iter().map(map).collect())
            };
            masses.iter().enumerate().map(curve).collect()
        };
        let logarithm = |at: Estimate| Estimate {
            value: at.value.log10(),
            error: at.error / at.value / std::f64::consts::LN_10,
        };
        let items = vec![
            plot(["Correlator", "t", "log₁₀ C(t)"], |t| t as f64, curves("pion", logarithm)),
            plot(["Effective mass", "t + ½", "mass"], |t| t as f64 + 0.5, curves("effective_mass", |at| at)),
        ];
        Some(Section { title: "Pion".into(), items })
    }

    fn flow(&self) -> Option<Section> {
        self.case.flow.as_ref()?;
        let against_time = |title: &str, label: &str, name: &str| {
            plot(
                [title, "flow time t", label],
                |step| step as f64 * self.derivation.flow_step,
                vec![(label.into(), self.mean(name, None))],
            )
        };
        let mut items = vec![
            against_time("Energy density, which is 0.3 / t² at t0", "t² E", "t2E"),
            against_time("Topological charge", "Q", "Q"),
        ];
        items.extend(self.history("Charge of each configuration", "topological_charge"));
        Some(Section { title: "Gradient flow".into(), items })
    }

    fn solver(&self) -> Option<Section> {
        let rows: Vec<_> = (self.solves().into_iter())
            .map(|(solved, mass)| {
                vec![
                    solved.name,
                    mass.to_string(),
                    solved.iterations.to_string(),
                    significant(solved.residual, 2),
                ]
            })
            .collect();
        let header = ["measurement", "mass", "iterations", "true residual"];
        (!rows.is_empty()).then(|| Section {
            title: "Solves".into(),
            items: vec![table("The worst of each kind", &header, rows)],
        })
    }

    /// The sections of the report.
    pub fn sections(&self) -> Vec<Section> {
        if self.samples.is_empty() {
            return Vec::new();
        }
        [Some(self.gauge()), self.pion(), self.flow(), self.solver()].into_iter().flatten().collect()
    }
}
