//! A viscosity that depends on the shear rate, as the table that its collision reads.

use super::Case;
use crate::collision::sheared::nodes;
use crate::settings::{Collision, Fluid, Storage};
use pentad_core::expression::Expression;
use pentad_core::number::Float;
use pentad_core::report::significant;
use pentad_core::{Assumption, Error, Result};
use rayon::prelude::*;

const KEY: &str = "fluid.apparent_viscosity";

/// The factor by which the viscosity may differ from the typical one. A yield stress and a power law have no limit of their own.
const RANGE: f64 = 1e4;

/// The highest shear rate that a lattice can hold, and the number of rates below it at which the formula is checked, each 2% lower.
const HIGHEST_RATE: f64 = 0.25;
const CHECKED: i32 = 1800;

/// The halvings that find a shear rate.
const HALVINGS: usize = 60;

/// τ − 1/2 at each of the collision's [`nodes`].
#[derive(Debug)]
pub struct Rheology(Vec<f64>);

impl Rheology {
    /// The table in the precision of a run.
    pub fn table<T: Float>(&self) -> Vec<T> {
        self.0.iter().map(|&time| T::from_f64(time)).collect()
    }
}

/// Refuses the settings that a fluid with an apparent viscosity cannot have.
pub fn check_settings(fluid: &Fluid) -> Result<()> {
    let clashes = [
        (
            "collision",
            fluid.collision.is_some_and(|collision| collision != Collision::Trt),
            "which needs the TRT collision",
        ),
        (
            "smagorinsky",
            fluid.smagorinsky.is_some_and(|constant| constant != 0.0),
            "whose collision has no eddy viscosity",
        ),
        (
            "temperature",
            fluid.temperature.is_some_and(|temperature| temperature != 0.0),
            "since the noise is that of one viscosity",
        ),
        ("storage", fluid.storage == Some(Storage::F16), "since 16 bits do not resolve the stress"),
    ];
    let clash = clashes.into_iter().find(|&(_, clashes, _)| clashes && fluid.apparent_viscosity.is_some());
    clash.map_or(Ok(()), |(key, _, reason)| {
        Err(Error::input(format!("cannot be used with {KEY}, {reason}"))
            .at(format!("fluid.{key}"))
            .with_remedy("leave it out"))
    })
}

impl Case {
    /// The magic parameter, if the viscosity depends on the shear rate.
    pub fn sheared_magic(&self) -> Option<f64> {
        self.rheology.as_ref().and(self.magic)
    }

    /// Checks any formula for the viscosity, and tabulates it.
    pub(super) fn choose_rheology(&mut self) -> Result<()> {
        let Some(text) = &self.settings.apparent_viscosity else { return Ok(()) };
        let formula = Expression::parse(text, &["shear_rate"]).map_err(|error| error.at(KEY))?;
        let (units, [least, most]) =
            (self.units, [1.0 / RANGE, RANGE].map(|factor| factor * self.viscosity()));
        let given = |rate: f64| formula.evaluate(&[rate / units.time]);
        let refusal = |rate: f64, fault: String, remedy: &str| {
            let message = format!("{fault} at a shear rate of {}", significant(rate / units.time, 3));
            Err(Error::input(message).at(KEY).with_remedy(remedy))
        };
        let mut above = f64::INFINITY;
        for rate in (0..CHECKED).map(|index| HIGHEST_RATE * 0.98_f64.powi(index)) {
            if given(rate).is_nan() || given(rate) < 0.0 {
                return refusal(
                    rate,
                    format!("is {}", significant(given(rate), 3)),
                    "keep it above 0 at every rate, for instance with max(…)",
                );
            }
            let stress = rate * given(rate).clamp(least, most);
            // The formula's own rounding may be large where it is a difference of nearly equal terms.
            if stress > 1.001 * above {
                return refusal(
                    rate,
                    "gives a stress that falls as the rate grows".into(),
                    "such a fluid forms bands, and has no one flow; let the viscosity fall no faster than 1/shear_rate",
                );
            }
            above = stress.min(above);
        }
        let time = |rate: f64| 3.0 * given(rate.min(HIGHEST_RATE)).max(least).min(most) / units.viscosity();
        let solve = |&product: &f64| {
            let mut bounds =
                [most, 0.0].map(|viscosity| product / (0.5 + 3.0 * viscosity / units.viscosity()));
            for _ in 0..HALVINGS {
                let middle = (bounds[0] * bounds[1]).sqrt();
                bounds[usize::from((0.5 + time(middle)) * middle > product)] = middle;
            }
            time(bounds[0])
        };
        self.rheology = Some(Rheology(Vec::from_iter(nodes()).par_iter().map(solve).collect()));
        let [least, most] = [least, most].map(|viscosity| significant(viscosity, 3));
        self.assumptions.push(Assumption::new(
            KEY,
            format!("the viscosity stays between {least} and {most}, around fluid.viscosity"),
        ));
        Ok(())
    }
}
