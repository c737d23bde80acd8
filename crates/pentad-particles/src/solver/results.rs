//! The last values of the observables and their averages, and what there is to say of those.

use super::ParticleSolver;
use pentad_core::report::{Cell, Fact, Notices, Sheet, significant};
use pentad_core::statistics::{Average, Averaging, Block, Estimate, Mean, average};
use pentad_core::{Assumption, Result, Warning};
use serde_json::{Map, Value as Json};

/// The share of the kinetic energy by which an integrator's own errors may move the total energy.
const ENERGY_DRIFT: f64 = 2e-3;

impl ParticleSolver {
    /// Whether an observable holds flow that cannot be told from heat, so that the results leave it out.
    fn is_withheld(&self, name: &str) -> bool {
        let dynamics = &self.case.dynamics;
        dynamics.flow.hides_temperature
            && !self.case.has_tracers()
            && dynamics.tolerance.is_none()
            && (name.ends_with("temperature") || name.starts_with("pressure"))
    }

    /// The names of the averaged observables and their means, once there is a sample.
    pub(super) fn average(&self) -> Option<(Vec<&'static str>, Average)> {
        let names: Vec<_> = self.averaged().map(|observable| observable.name).collect();
        let blocks = self.state.averages.as_ref()?.blocks();
        let kinetic =
            Block::merged(&blocks).means()[names.iter().position(|&name| name == "kinetic_energy")?];
        let negligible: Vec<_> = names
            .iter()
            .map(|&name| if name == "total_energy" { ENERGY_DRIFT * kinetic } else { 0.0 })
            .collect();
        let rules = Averaging { has_burn_in: self.case.settings.burn_in.is_some(), negligible: &negligible };
        let mut average = average(&blocks, rules, <[f64]>::to_vec);
        for (mean, _) in average.means.iter_mut().zip(&names).filter(|(_, name)| self.is_withheld(name)) {
            (mean.estimate, mean.doubt) = (Estimate { value: f64::NAN, error: f64::NAN }, None);
        }
        Some((names, average))
    }

    pub(super) fn summary(&mut self) -> Result<Map<String, Json>> {
        let mut results = Map::new();
        results.insert("count".into(), self.case.start.count.into());
        if self.failure.is_none() {
            let sums = self.sums()?;
            let entry =
                |(name, value): (&str, f64)| (name.into(), (!self.is_withheld(name)).then_some(value).into());
            results.extend(self.named(&sums).into_iter().map(entry));
        }
        results.insert("box".into(), self.lengths()[..self.space.dimensions].into());
        let degrees = self.case.dynamics.degrees_of_freedom;
        if !self.case.has_tracers() {
            results.insert(
                "degrees_of_freedom".into(),
                if degrees.fract() == 0.0 { (degrees as u64).into() } else { degrees.into() },
            );
        }
        if self.case.dynamics.tolerance.is_some() {
            results.insert("converged".into(), self.state.fire.has_converged.into());
        }
        if let Some((names, average)) = self.average() {
            results.insert("samples".into(), average.kept.into());
            results.insert("averages".into(), columns(&names, &average).collect());
        }
        Ok(results)
    }

    /// The table of means, if there are samples, and what there is to say of the run.
    pub(super) fn means(&self) -> (Option<Sheet>, Notices) {
        let (case, mut notices) =
            (&self.case, Notices { assumptions: self.stage_assumptions(), ..Notices::default() });
        let warnings = &mut notices.warnings;
        let mut warn = |key: &str, message: &str| warnings.push(Warning::new(key, message));
        if case.dynamics.tolerance.is_some() && !self.state.fire.has_converged && self.failure.is_none() {
            let message =
                "the minimiser has not reached its tolerance; raise run.steps, or for a tight one choose f64";
            warn("particles.integrator", message);
        }
        if self.is_withheld("temperature") && case.model.is_immersed {
            let message = "no temperature or pressure is given: the flow may go any way, so heat cannot be told from it";
            notices.assumptions.push(Assumption::new("particles", message));
        } else if self.is_withheld("temperature") {
            let message = "no temperature or pressure: the force stirs along every axis, so heat cannot be told \
                from flow, and the series counts both";
            warn("particles.force", message);
        }
        if self.state.stiffness.has_overruled {
            let message = "it is so large that the volume would oscillate, so the measured one set the pace; leave it out";
            warn("particles.barostat.compressibility", message);
        }
        if let Some(curves) = self.curves() {
            notices.warnings.extend(curves.warning);
            notices.assumptions.extend(curves.assumption);
        }
        let Some((names, average)) = self.average() else { return (None, notices) };
        let (mut header, mut row) = (vec!["samples".to_owned()], vec![Cell::Whole(average.kept)]);
        for (name, value) in columns(&names, &average) {
            header.push(name);
            row.push(Cell::Real(value));
        }
        notices.warnings.extend(average.warnings("run.steps", |index| names.get(index)));
        let burn_in = case.settings.burn_in.map(|_| case.dynamics.burn_in);
        // Shear stresses stay about 0 while all else drifts, so they alone do not show that a run has settled.
        let has_settled = |(name, mean): (&&str, &Mean)| {
            ["potential_energy", "temperature", "pressure"].contains(name) && mean.estimate.value.is_finite()
        };
        if average.skipped > 0 || names.iter().zip(&average.means).any(has_settled) {
            notices.assumptions.extend(average.assumption("particles.burn_in", burn_in, case.measure_every));
        }
        (Some(Sheet { header, rows: vec![row] }), notices)
    }

    pub(super) fn headlines(&mut self) -> Result<Vec<Fact>> {
        if self.failure.is_some() {
            return Ok(Vec::new());
        }
        let (sums, (names, average)) = (self.sums()?, self.average().unwrap_or_default());
        let shown = ["potential_energy_per_particle", "temperature", "pressure", "density", "largest_force"];
        let fact = |(name, value): (&str, f64)| {
            let mean = names
                .iter()
                .position(|&averaged| averaged == name)
                .map(|index| average.means[index].estimate);
            let words = name.replace('_', " ");
            match mean.filter(|mean| mean.value.is_finite()) {
                Some(mean) => Fact::new(format!("mean {words}"), mean.to_string()),
                None if mean.is_some() => Fact::new(format!("last {words}"), significant(value, 6)),
                None => Fact::new(&words, significant(value, 6)),
            }
        };
        let all = self.named(&sums).into_iter();
        let mut facts: Vec<_> =
            all.filter(|(name, _)| shown.contains(name) && !self.is_withheld(name)).map(fact).collect();
        let converged = if self.state.fire.has_converged { "yes" } else { "no" };
        facts.extend(self.case.dynamics.tolerance.map(|_| Fact::new("converged", converged)));
        Ok(facts)
    }
}

/// The means and their errors, under their names in the summary and in `results.csv`.
fn columns<'a>(names: &'a [&str], average: &'a Average) -> impl Iterator<Item = (String, f64)> + 'a {
    let means = names.iter().zip(&average.means);
    means.flat_map(|(&name, mean)| {
        [(name.into(), mean.estimate.value), (format!("{name}_err"), mean.estimate.error)]
    })
}
