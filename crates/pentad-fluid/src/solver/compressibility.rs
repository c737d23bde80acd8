//! Whether the flow stays where the method is valid: slow beside sound, and near the reference density.

use super::observables::Observables;
use crate::case::Case;
use crate::case::limits::{DENSITY_WARNING, MACH_WARNING};
use pentad_core::report::significant;
use pentad_core::{Error, Result, Warning};
use serde::{Deserialize, Serialize};

/// The Mach number anywhere in the flow beyond which no coefficient is given.
const FASTEST: f64 = 0.4;

/// The lasting change of density that is worth a warning, and the one that a default time step must not reach.
const NOTABLE: f64 = 0.02;
const BEYOND_DEFAULT: f64 = 0.04;

/// The share of the fluid that may exceed those, such as the singular corners of a lid.
const EXEMPT: f64 = 0.1;

/// The standard deviations of the thermal density that nine tenths of the cells stay within.
const THERMAL_DEVIATIONS: f64 = 1.645;

/// The times that sound crosses the domain before the waves of a sudden start average out.
const CROSSINGS: f64 = 8.0;

/// The relative change of mass at which velocity faces count as unbalanced.
const MASS_DRIFT: f64 = 0.01;

/// The samples between two powers of two.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Window {
    count: u64,
    /// For each watched cell, the sum of the density's relative excess.
    excess: Vec<f64>,
    top_speed: f64,
}

/// The density and the speed over the later part of a run, which leaves out the sound of its start.
#[derive(Default, Serialize, Deserialize)]
pub struct CompressibilityMonitor {
    count: u64,
    /// The last whole window, and the one that is being filled.
    windows: [Window; 2],
    /// The mass at the first sample.
    mass: Option<f64>,
}

/// How far a flow is from an incompressible one.
pub struct Compressibility {
    /// The highest Mach number.
    pub mach: f64,
    /// The lasting relative change of density.
    pub density: f64,
}

impl CompressibilityMonitor {
    /// A monitor without samples.
    pub fn new(observables: &Observables) -> Self {
        let window = Window { excess: vec![0.0; observables.densities().len()], ..Window::default() };
        Self { windows: [window.clone(), window], ..Self::default() }
    }

    /// Whether it was stored for these observables.
    pub fn fits(&self, observables: &Observables) -> bool {
        self.windows.iter().all(|window| window.excess.len() == observables.densities().len())
    }

    /// Takes note that the mass has been changed on purpose.
    pub fn forget_mass(&mut self) {
        self.mass = None;
    }

    /// Takes in a sample. Fails if the mass drifts, or if the default time step has turned out too long.
    pub fn record(&mut self, case: &Case, step: u64, observables: &Observables) -> Result<()> {
        let window = &mut self.windows[1];
        window.excess.iter_mut().zip(observables.densities()).for_each(|(sum, excess)| *sum += excess);
        (window.count, window.top_speed) = (window.count + 1, window.top_speed.max(observables.max_speed()));
        self.count += 1;

        let drift = observables.mass() / *self.mass.get_or_insert(observables.mass()) - 1.0;
        if drift.abs() > MASS_DRIFT && case.needs_balance() {
            let percent = significant(100.0 * drift, 3);
            return Err(Error::failure(format!(
                "the mass has changed by {percent}% by step {step}, so the velocity faces do not balance"
            ))
            .at("fluid.boundary")
            .with_remedy("make one face { pressure = 0 }, or give equal fluxes"));
        }
        if !self.count.is_power_of_two() {
            return Ok(());
        }
        self.windows.swap(0, 1);
        let [whole, next] = &mut self.windows;
        (next.count, next.top_speed) = (0, 0.0);
        next.excess.fill(0.0);
        let longest = case.frame.cells.into_iter().max().unwrap_or(1) as f64;
        let is_late = (whole.count * case.measure_every) as f64 > CROSSINGS * longest * 3f64.sqrt();
        if is_late && case.has_default_step {
            let found = self.compressibility(case, observables);
            if found.density > BEYOND_DEFAULT {
                let (cause, remedy) = (found.describe(), found.remedy(case));
                return Err(Error::failure(format!(
                    "the default time step is too long for this flow: {cause}"
                ))
                .at("fluid.mach")
                .with_remedy(remedy));
            }
        }
        Ok(())
    }

    /// The state of the later part of the run, or the present one if there is no sample.
    pub fn compressibility(&self, case: &Case, observables: &Observables) -> Compressibility {
        let [earlier, later] = &self.windows;
        let count = (earlier.count + later.count) as f64;
        let mean = |cell: usize, now: f64| {
            if count > 0.0 { (earlier.excess[cell] + later.excess[cell]) / count } else { now }
        };
        // Solid cells hold exactly 0, and are left out.
        let excesses = || observables.densities().enumerate().map(|(cell, now)| mean(cell, now).abs());
        let exempt = (EXEMPT * excesses().filter(|&excess| excess > 0.0).count() as f64) as usize;
        let is_exceeded_by_few = |&excess: &f64| excesses().filter(|&other| other > excess).count() <= exempt;
        let thermal = case.noise.map_or(0.0, |noise| (3.0 * noise.temperature / count.max(1.0)).sqrt());
        let lasting = excesses().filter(is_exceeded_by_few).fold(f64::INFINITY, f64::min);
        Compressibility {
            mach: case.units.mach(earlier.top_speed.max(later.top_speed).max(observables.max_speed())),
            density: (lasting - THERMAL_DEVIATIONS * thermal).max(0.0),
        }
    }
}

impl Compressibility {
    /// Whether coefficients can be derived from the flow.
    pub fn is_in_range(&self, case: &Case) -> bool {
        self.mach <= FASTEST
            && self.density <= if case.has_default_step { BEYOND_DEFAULT } else { DENSITY_WARNING }
    }

    /// What the user should know of it.
    pub fn warning(&self, case: &Case) -> Option<Warning> {
        let outcome = if !self.is_in_range(case) {
            "the flow has left the method's range, so it has no coefficients and no permeability"
        } else if self.mach > MACH_WARNING * 1.001 || self.density > NOTABLE {
            "compressibility costs more than 1%"
        } else {
            return None;
        };
        let key = if case.settings.size.is_some() { "fluid.mach" } else { "fluid.viscosity" };
        Some(Warning::new(key, format!("{outcome}: {}; {}", self.describe(), self.remedy(case))))
    }

    fn describe(&self) -> String {
        let [mach, density] = [self.mach, 100.0 * self.density].map(|value| significant(value, 2));
        format!("its Mach number reaches {mach}, and its density is off by {density}%")
    }

    /// The Mach number falls with the time step, and the change of density with its square.
    fn remedy(&self, case: &Case) -> String {
        let factor = (0.007 / self.density).sqrt().min(0.15 / self.mach);
        match (case.settings.size.is_some(), case.settings.mach) {
            (true, Some(mach)) => format!("give fluid.mach = {}", significant(mach * factor, 2)),
            (true, None) => {
                let omega = 1.0 / (0.5 + (1.0 / case.rates[0] - 0.5) * factor);
                format!("give fluid.omega = {}", significant(omega, 5))
            }
            (false, _) => format!(
                "multiply the velocities and the viscosity by {}, and forces and pressures by its square",
                significant(factor, 2)
            ),
        }
    }
}
