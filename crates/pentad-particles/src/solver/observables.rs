//! From an engine's sums to what users read, and the averages of that.

use super::ParticleSolver;
use crate::engine::{Sums, TENSOR};
use crate::space::axes;
use pentad_core::report::{Averages, Cell, Fact, Sheet, significant};
use pentad_core::statistics::{Binning, Estimate};
use pentad_core::{Result, Warning};
use serde_json::{Map, Value as Json};

const PRESSURES: [&str; 6] =
    ["pressure_xx", "pressure_yy", "pressure_zz", "pressure_xy", "pressure_xz", "pressure_yz"];
const DRIFTS: [&str; 3] = ["mean_displacement_x", "mean_displacement_y", "mean_displacement_z"];

/// The observables whose errors are worth a warning.
const LEADING: [&str; 3] = ["potential_energy", "pressure", "volume"];

impl ParticleSolver {
    /// The present sides of the box.
    pub(super) fn lengths(&self) -> [f64; 3] {
        axes(|axis| {
            self.space.lengths[axis] * if axis < self.space.dimensions { self.state.scale } else { 1.0 }
        })
    }

    pub(super) fn volume(&self) -> f64 {
        self.lengths()[..self.space.dimensions].iter().product()
    }

    /// The pressure tensor in the case's units, with the kinetic part times a factor.
    pub(super) fn stress(&self, sums: &Sums, heating: f64) -> [f64; 6] {
        let (volume, case) = (self.volume(), &self.case);
        let tail = |component: usize| {
            if component < self.space.dimensions { case.tail.pressure / volume } else { 0.0 }
        };
        std::array::from_fn(|k| {
            (heating * sums.kinetic[k] + sums.virial[k] + tail(k)) / volume * case.constants.pressure
        })
    }

    pub(super) fn pressure(&self, stress: [f64; 6]) -> f64 {
        stress[..3].iter().sum::<f64>() / self.space.dimensions as f64
    }

    /// The observables by name. The first of the two lists is averaged.
    pub(super) fn named(&self, sums: &Sums) -> [Vec<(&'static str, f64)>; 2] {
        let (case, dimensions) = (&self.case, self.space.dimensions);
        let (count, is_minimiser) = (f64::from(case.start.count), case.dynamics.tolerance.is_some());
        // A minimiser's velocities mean nothing.
        let heating = f64::from(!is_minimiser);
        let (kinetic, stress) =
            (0.5 * heating * sums.kinetic[..3].iter().sum::<f64>(), self.stress(sums, heating));
        let pair = sums.energy[0] + case.tail.energy / self.volume();
        let potential = pair + sums.energy[1] + sums.energy[2];
        let mut averaged = vec![
            ("potential_energy", potential),
            ("kinetic_energy", kinetic),
            ("total_energy", potential + kinetic),
            ("potential_energy_per_particle", potential / count),
            ("temperature", 2.0 * kinetic / (case.dynamics.degrees_of_freedom * case.constants.boltzmann)),
            ("pressure", self.pressure(stress)),
        ];
        averaged.extend((0..6).filter(|&k| TENSOR[k].1 < dimensions).map(|k| (PRESSURES[k], stress[k])));
        if case.model.link_room() > 0 {
            averaged.extend([
                ("pair_energy", pair),
                ("bond_energy", sums.energy[1]),
                ("angle_energy", sums.energy[2]),
            ]);
        }
        if case.dynamics.barostat.is_some() {
            averaged.extend([("volume", self.volume()), ("density", count / self.volume())]);
        }
        let mut others = vec![("mean_squared_displacement", sums.displacement_squared / count)];
        if case.model.external.is_some() {
            others.extend((0..dimensions).map(|axis| (DRIFTS[axis], sums.displacement[axis] / count)));
        }
        others.extend(is_minimiser.then(|| ("largest_force", sums.largest[0].sqrt())));
        [averaged, others]
    }

    /// The averages that have samples.
    pub(super) fn means(&self) -> Vec<(&'static str, &Binning)> {
        let [averaged, _] = self.named(&Sums::default());
        let all = averaged.into_iter().map(|(name, _)| name).zip(&self.state.averages);
        all.filter(|(_, series)| series.mean().is_some()).collect()
    }

    pub(super) fn summary(&mut self) -> Result<Map<String, Json>> {
        let mut results = Map::new();
        results.insert("count".into(), self.case.start.count.into());
        if self.failure.is_none() {
            let sums = self.sums()?;
            results.extend(
                self.named(&sums).concat().into_iter().map(|(name, value)| (name.into(), value.into())),
            );
        }
        results.insert("box".into(), self.lengths()[..self.space.dimensions].into());
        results.insert("degrees_of_freedom".into(), (self.case.dynamics.degrees_of_freedom as u64).into());
        if self.case.dynamics.tolerance.is_some() {
            results.insert("converged".into(), self.state.fire.has_converged.into());
        }
        if let means @ [(_, first), ..] = &self.means()[..] {
            results.insert("samples".into(), first.count().into());
            let entries = means.iter().flat_map(|(name, series)| columns(name, series));
            results.insert("averages".into(), entries.collect());
        }
        Ok(results)
    }

    pub(super) fn sheet(&self) -> Averages {
        let (means, mut averages) = (self.means(), Averages::default());
        if self.case.dynamics.tolerance.is_some() && !self.state.fire.has_converged && self.failure.is_none()
        {
            let message =
                "the minimiser has not reached its tolerance; raise run.steps, or for a tight one choose f64";
            averages.warnings.push(Warning::new("particles.integrator", message));
        }
        let Some(samples) = means.first().map(|(_, series)| series.count()) else { return averages };
        let (mut header, mut row) = (vec!["samples".to_owned()], vec![Cell::Whole(samples)]);
        for (name, value) in means.iter().flat_map(|(name, series)| columns(name, series)) {
            header.push(name);
            row.push(Cell::Real(value.unwrap_or(f64::NAN)));
        }
        averages.results = Some(Sheet { header, rows: vec![row] });
        let doubtful = means.iter().filter(|(name, series)| LEADING.contains(name) && !series.is_reliable());
        let doubtful = doubtful.map(|(name, _)| *name).collect::<Vec<_>>().join(" and ");
        // Without a burn-in, averages are hardly what the run is for.
        if !doubtful.is_empty() && self.case.settings.burn_in > 0 {
            let message = format!(
                "the errors of {doubtful} may be too small: {samples} samples are too few for their correlations"
            );
            averages.warnings.push(Warning::new("run.steps", message));
        }
        averages
    }

    pub(super) fn leading_facts(&mut self) -> Result<Vec<Fact>> {
        if self.failure.is_some() {
            return Ok(Vec::new());
        }
        let sums = self.sums()?;
        let means = if self.case.settings.burn_in > 0 { self.means() } else { Vec::new() };
        let shown = ["potential_energy_per_particle", "temperature", "pressure", "density", "largest_force"];
        let fact = |(name, value): (&str, f64)| {
            let mean = means
                .iter()
                .find(|(averaged, _)| *averaged == name)
                .and_then(|(_, series)| with_error(series));
            let words = name.replace('_', " ");
            mean.map_or_else(
                || Fact::new(&words, significant(value, 6)),
                |text| Fact::new(format!("mean {words}"), text),
            )
        };
        Ok(self
            .named(&sums)
            .concat()
            .into_iter()
            .filter(|(name, _)| shown.contains(name))
            .map(fact)
            .collect())
    }
}

/// A mean to the second digit of its error.
pub fn with_error(series: &Binning) -> Option<String> {
    Some(Estimate { value: series.mean()?, error: series.error()? }.to_string())
}

/// A mean and its error, under their names in the summary and in `results.csv`.
fn columns(name: &str, series: &Binning) -> [(String, Option<f64>); 2] {
    [(name.into(), series.mean()), (format!("{name}_err"), series.error())]
}
