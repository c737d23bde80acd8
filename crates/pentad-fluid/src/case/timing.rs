//! What prescribed values must satisfy over the run, and when they last change.

use super::Case;
use super::faces::Condition;
use super::heat::Heat;
use super::resistance::{in_layer, is_solid};
use super::survey::{last_change, points};
use pentad_core::report::significant;
use pentad_core::{Error, Result};
use rayon::prelude::*;

/// The share of the flux by which the faces of a closed domain may differ. The integrals are no better than this
/// where a profile has steps, and the run watches the mass for the rest.
const IMBALANCE: f64 = 2e-3;

/// The points of a face and the times at which a flux is integrated, if it is constant and if it is not.
const POINTS: [usize; 2] = [1 << 18, 1 << 14];
const TIMES: [usize; 2] = [1, 33];

/// A change is sought in every step up to this one, and then at times that grow by the same share.
const EVERY_STEP: f64 = 1e5;

/// The steps that are searched if the run has no length.
const HORIZON: f64 = 1e9;

impl Case {
    /// Whether velocity faces let fluid in or out, and no face is open.
    pub fn needs_balance(&self) -> bool {
        super::faces::has_inlet(&self.faces) && !self.faces.iter().any(Condition::is_open)
    }

    /// Refuses velocity faces that would fill or empty a closed domain, up to the time `until`.
    pub(super) fn check_balance(&self, until: f64) -> Result<()> {
        if !self.needs_balance() {
            return Ok(());
        }
        let is_timed = usize::from(self.is_timed());
        let solids: Vec<_> = self.bodies.iter().map(|body| &body.solid).collect();
        let mut fluxes = vec![[0.0; 2]; TIMES[is_timed]];
        // The roots spread the times over the run, and keep them out of step with any period.
        let time = |index: usize| until * (index as f64 / (TIMES[1] - 1) as f64).powf(1.5);
        for (face, condition) in self.faces.iter().enumerate() {
            let Condition::Velocity(velocity) = condition else { continue };
            let (axis, cells) = (face / 2, self.frame.cells[face / 2]);
            let (normal, solids) = (&velocity[axis], in_layer(&solids, axis, face % 2 * (cells - 1)));
            let varies = |along| !solids.is_empty() || normal.varies_along(along);
            let mut points = points(&self.frame, Some(face), varies, POINTS[is_timed]);
            let area = (self.frame.count() / cells as u64) as f64 * self.units.area() / points.len() as f64;
            points.retain(|&(mut point)| {
                point[axis] = (face % 2 * (cells - 1)) as f64;
                !is_solid(&solids, point)
            });
            fluxes.par_iter_mut().enumerate().for_each(|(index, flux)| {
                for &point in &points {
                    let inward = normal.at(point, time(index)) * if face % 2 == 0 { area } else { -area };
                    flux[usize::from(inward < 0.0)] += inward.abs();
                }
            });
        }
        let largest = fluxes.iter().flatten().copied().fold(0.0, f64::max);
        let Some(index) = fluxes.iter().position(|[into, out]| (into - out).abs() > IMBALANCE * largest)
        else {
            return Ok(());
        };
        let [into, out] = fluxes[index].map(|flux| significant(flux, 4));
        let when =
            if is_timed == 1 { format!(" when t = {}", significant(time(index), 4)) } else { String::new() };
        Err(Error::input(format!(
            "the velocity faces do not balance: a flux of {into} enters and {out} leaves{when}, and no face is open"
        ))
        .at("fluid.boundary")
        .with_remedy("make one face { pressure = 0 }, or give equal fluxes"))
    }

    /// The last step at which a face or the force changes by more than the share `tolerance` of itself, in a run
    /// that ends at step `last`. Fails if it has no end and they never stop changing.
    pub(super) fn find_last_change(&self, last: Option<u64>, tolerance: f64) -> Result<u64> {
        let end = last.map_or(HORIZON, |last| last as f64);
        let times = |growth: f64| -> Vec<f64> {
            let next = |&step: &f64| (step < end).then(|| (step + (step * growth).max(1.0)).min(end));
            std::iter::successors(Some(0.0), next).map(|step| step * self.units.time).collect()
        };
        let mut latest = 0.0_f64;
        for (face, value) in self.timed_values().chain(self.heat.iter().flat_map(Heat::timed_values)) {
            // A few points see changes that are brief, and many points those that are local.
            for (count, growth) in [(3, 1.0 / EVERY_STEP), (512, 0.01)] {
                let (points, times) =
                    (points(&self.frame, face, |axis| value.varies_along(axis), count), times(growth));
                let step =
                    last_change(value, &points, &times, tolerance).map_or(0.0, |time| time / self.units.time);
                if last.is_none() && step > HORIZON / 10.0 {
                    return Err(Error::input(format!(
                        "is never reached, since {} never stops changing",
                        value.key
                    ))
                    .at("run.until_steady")
                    .with_remedy("give run.time or run.steps"));
                }
                latest = latest.max(step);
            }
        }
        Ok(latest.ceil() as u64)
    }
}
