//! The units, the integrator, the thermostat and the barostat.

use super::flow::Flow;
use super::group::Group;
use super::start::Start;
use crate::checks::{blame, interval, not_negative, positive, refusal, warning};
use crate::coupled::Solvent;
use crate::force;
use crate::settings::{Integrator, Particles, Thermostat, Units};
use pentad_core::expression::Expression;
use pentad_core::solver::Context;
use pentad_core::{Result, Warning};
use pentad_io::value::Value;

/// What turns the case's units into the engines', in which mass × velocity² and pressure × volume are energies.
/// The values are LAMMPS's, so that the two agree to rounding.
#[derive(Clone, Copy, Debug)]
pub struct Constants {
    pub boltzmann: f64,
    /// The energy of a unit mass times a unit velocity squared.
    pub mass: f64,
    /// The pressure of a unit energy in a unit volume.
    pub pressure: f64,
}

impl Constants {
    pub fn of(units: Units) -> Self {
        match units {
            Units::Reduced => Self { boltzmann: 1.0, mass: 1.0, pressure: 1.0 },
            Units::Real => {
                Self { boltzmann: 0.001_987_206_7, mass: 48.888_212_91 * 48.888_212_91, pressure: 68_568.415 }
            }
            Units::Metal => Self { boltzmann: 8.617_343e-5, mass: 1.036_426_9e-4, pressure: 1.602_176_5e6 },
        }
    }
}

/// A temperature or a pressure, which may change in time.
#[derive(Clone, Debug)]
pub struct Ramp {
    key: String,
    expression: Expression,
    least: f64,
}

pub fn expression(key: &str, value: &Value, variables: &[&str]) -> Result<Expression> {
    match value {
        Value::Number(number) => Expression::parse(&format!("{number:e}"), variables).map_err(blame(key)),
        Value::Expression(text) => Expression::parse(text, variables).map_err(blame(key)),
        _ => Err(refusal(
            key,
            "an array has no meaning here",
            format!("give a number or a formula in {}", variables.join(", ")),
        )),
    }
}

impl Ramp {
    /// `end` is the time at which the run will last use it.
    fn new(key: &str, value: &Value, least: f64, end: f64) -> Result<Self> {
        let ramp = Self { key: key.into(), expression: expression(key, value, &["t"])?, least };
        (0..=1024).try_for_each(|part| ramp.at(end * f64::from(part) / 1024.0).map(drop)).map(|()| ramp)
    }

    pub fn at(&self, time: f64) -> Result<f64> {
        match self.expression.evaluate(&[time]) {
            value if value.is_finite() && value >= self.least => Ok(value),
            value => {
                let remedy = if self.least == 0.0 {
                    "keep it finite and from 0 up, as with max(0, …)"
                } else {
                    "keep it finite"
                };
                Err(refusal(&self.key, format!("this is {value} at t = {time}"), remedy))
            }
        }
    }

    pub fn varies(&self) -> bool {
        self.expression.uses(0)
    }
}

/// How a thermostat or the barostat relaxes its quantity towards a target.
#[derive(Clone, Debug)]
pub struct Relaxation {
    pub target: Ramp,
    pub time: f64,
    /// The steps between its actions.
    pub every: u64,
}

#[derive(Clone, Debug)]
pub struct Dynamics {
    pub time_step: f64,
    /// The time steps in a step of the run, which in a solvent is the solvent's.
    pub substeps: u64,
    /// Whether friction and noise come between a kick and its drift.
    pub has_bath: bool,
    /// The lengths of the kicks before and after a drift.
    pub kicks: [f64; 2],
    /// The largest force that is left by a minimiser, if this is one.
    pub tolerance: Option<f64>,
    pub langevin: Option<Relaxation>,
    pub bussi: Option<Relaxation>,
    /// The particles of the thermostat, unless they are all.
    pub group: Option<Group>,
    pub barostat: Option<Relaxation>,
    /// The barostat's, unless it is to be measured.
    pub compressibility: Option<f64>,
    pub burn_in: u64,
    pub flow: Flow,
    /// The axes along which momentum is conserved.
    pub conserved: [bool; 3],
    pub degrees_of_freedom: f64,
}

impl Dynamics {
    /// The length of a step of the run.
    pub fn step_length(&self) -> f64 {
        self.substeps as f64 * self.time_step
    }

    pub fn new(
        settings: &mut Particles,
        start: &Start,
        external: Option<&[Expression]>,
        solvent: Option<&Solvent>,
        context: &Context,
        warnings: &mut Vec<Warning>,
    ) -> Result<Self> {
        let tolerance = match &mut settings.integrator {
            Integrator::Fire { tolerance } => {
                Some(positive("integrator.fire.tolerance", *tolerance.get_or_insert(1e-3))?)
            }
            _ => None,
        };
        if tolerance.is_some() {
            settings.time_step.get_or_insert(match start.units {
                Units::Reduced => 0.005,
                Units::Real => 1.0,
                Units::Metal => 0.001,
            });
        }
        let missing = || {
            refusal("time_step", "this key is missing", "add it, such as 0.005 for a liquid in reduced units")
        };
        let time_step = positive("time_step", settings.time_step.ok_or_else(missing)?)?;
        settings
            .initial_temperature
            .map(|temperature| not_negative("initial_temperature", temperature))
            .transpose()?;
        let substeps = solvent.map_or(1, |solvent| solvent.substeps);
        let step_length = substeps as f64 * time_step;
        let burn_in = settings
            .burn_in
            .map_or(Ok(0), |length| length.checked_steps(step_length, "particles.burn_in"))?;
        let steps = context.length.map_or(0, |length| length.steps(step_length)).saturating_add(burn_in);
        let end = steps.saturating_sub(1) as f64 * time_step;
        let relaxation =
            |key: &str, (name, value, least), time: &mut Option<f64>, usual: f64, every: u64| -> Result<_> {
                let time =
                    positive(format_args!("{key}.coupling_time"), *time.get_or_insert(usual * time_step))?;
                Ok(Some(Relaxation {
                    target: Ramp::new(&format!("{key}.{name}"), value, least, end)?,
                    time,
                    every,
                }))
            };

        let (mut langevin, mut bussi, mut barostat, mut compressibility) = (None, None, None, None);
        let has_thermostat = settings.thermostat.is_some();
        match &mut settings.thermostat {
            Some(_) if settings.integrator != Integrator::VelocityVerlet => {
                let remedy = "leave out this or particles.integrator";
                return Err(refusal("thermostat", "only velocity Verlet takes a thermostat", remedy));
            }
            Some(Thermostat::Langevin { temperature, coupling_time, .. }) => {
                langevin = relaxation(
                    "thermostat.langevin",
                    ("temperature", &*temperature, 0.0),
                    coupling_time,
                    200.0,
                    1,
                )?;
            }
            Some(Thermostat::Bussi { temperature, coupling_time, every, .. }) => {
                let every = interval("thermostat.bussi.every", every, 10, time_step)?;
                bussi = relaxation(
                    "thermostat.bussi",
                    ("temperature", &*temperature, 0.0),
                    coupling_time,
                    100.0,
                    every,
                )?;
            }
            None => {}
        }
        if let Some(given) = &mut settings.barostat {
            if !has_thermostat {
                return Err(refusal(
                    "barostat",
                    "the barostat takes its temperature from a thermostat",
                    "add particles.thermostat",
                ));
            }
            if start.periodic[..start.dimensions].contains(&false) {
                return Err(refusal(
                    "barostat",
                    "the barostat cannot move walls",
                    "make every axis periodic",
                ));
            }
            let every = interval("barostat.every", &mut given.every, 10, time_step)?;
            // A measured stiffness is safe at a higher rate than a guessed one, and the means settle sooner.
            let usual = if given.compressibility.is_some() { 1000.0 } else { 30.0 * every.max(10) as f64 };
            barostat = relaxation(
                "barostat",
                ("pressure", &given.pressure, f64::MIN),
                &mut given.coupling_time,
                usual,
                every,
            )?;
            compressibility =
                given.compressibility.map(|value| positive("barostat.compressibility", value)).transpose()?;
            if given.coupling_time.is_some_and(|time| time < 10.0 * every as f64 * time_step) {
                let message = "it is under ten rescalings long, which inflates the volume's fluctuations";
                warnings.push(warning("barostat.coupling_time", message));
            }
        }

        let flow = if external.is_some() || solvent.is_some() {
            Flow::new(external.unwrap_or_default(), solvent, start)
        } else {
            Flow::default()
        };
        let group = Group::of(settings.thermostat.as_ref(), start, &flow)?;
        let has_bath = langevin.is_some() || solvent.is_some_and(|solvent| solvent.is_thermal);
        let is_pushed = settings.force.is_some()
            || force::keyed(settings).iter().any(|(_, term)| !term.conserves_momentum());
        let is_closed = !has_bath && solvent.is_none() && !is_pushed && group.is_none() && start.count > 1;
        let conserved = start.periodic.map(|periodic| periodic && is_closed);
        if flow.hides_temperature && bussi.is_some() {
            let message =
                "particles.force stirs along every axis, so Bussi's thermostat cannot tell heat from flow";
            return Err(refusal("thermostat", message, "choose langevin"));
        }
        let thermal_axes = (0..start.dimensions).filter(|&axis| !flow.stirred[axis]);
        // A lone particle shares the momentum's constraint with its solvent.
        let solvent_mass = solvent.and_then(|solvent| solvent.free_mass).filter(|_| start.count == 1);
        let shared = solvent_mass.map_or(0.0, |mass| start.total_mass() / (start.total_mass() + mass));
        let degrees_of_freedom = thermal_axes
            .map(|axis| f64::from(start.count) - f64::from(conserved[axis] || flow.uniform[axis]) - shared)
            .sum();
        let kicks = if settings.integrator == Integrator::VelocityVerlet {
            [time_step / 2.0; 2]
        } else {
            [time_step, 0.0]
        };
        Ok(Self {
            time_step,
            substeps,
            has_bath,
            kicks,
            tolerance,
            langevin,
            bussi,
            group,
            barostat,
            compressibility,
            burn_in,
            flow,
            conserved,
            degrees_of_freedom,
        })
    }
}
