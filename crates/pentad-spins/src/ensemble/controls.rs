//! The temperatures and the field, which may vary from sweep to sweep.

use crate::settings::{Control, Range, Temperatures};
use pentad_core::expression::Expression;
use pentad_core::number::elementary::pow;
use pentad_core::{Error, Result};
use std::ops::RangeInclusive;

/// The temperatures that the random counters can tell apart.
const MOST_TEMPERATURES: usize = 1 << 16;

/// The strongest field, far beyond any that leaves a spin a choice.
const STRONGEST_FIELD: f64 = 1e9;

/// The most sweeps at which formulas are tried before a run. The others are checked as they come.
const MOST_TRIED: u64 = 1 << 16;

/// The number of sweeps at which a formula is evaluated, to tell whether it has become constant.
const PROBES: u64 = 1024;

/// How one temperature and the field behave while measurements are taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Regime {
    /// They stay, at a temperature above 0.
    Equilibrium,
    /// The temperature changes or is 0, as in an anneal or a quench.
    Cooling,
    /// The field changes.
    Driven,
}

/// A temperature or the field as a function of the sweep.
#[derive(Clone, Debug)]
enum Schedule {
    Fixed(f64),
    Varying(Expression),
}

impl Schedule {
    fn new(control: &Control, key: &str) -> Result<Self> {
        Ok(match control {
            Control::Number(number) => Self::Fixed(*number),
            Control::Expression(text) => {
                let expression =
                    Expression::parse(text, &["t"]).map_err(|error| error.at(format!("spins.{key}")))?;
                expression.constant().map_or(Self::Varying(expression), Self::Fixed)
            }
        })
    }

    fn at(&self, sweep: u64) -> f64 {
        match self {
            Self::Fixed(value) => *value,
            Self::Varying(expression) => expression.evaluate(&[sweep as f64]),
        }
    }

    fn varies(&self) -> bool {
        matches!(self, Self::Varying(_))
    }

    fn stays(&self, sweeps: &RangeInclusive<u64>) -> bool {
        let (last, stride) = (self.at(*sweeps.end()), ((sweeps.end() - sweeps.start()) / PROBES) | 1);
        !self.varies()
            || sweeps.start() < sweeps.end()
                && sweeps.clone().step_by(stride as usize).all(|sweep| self.at(sweep) == last)
    }

    fn describe(&self, sweep: u64) -> String {
        let value = self.at(sweep);
        if self.varies() { format!("{value:?}, at t = {sweep},") } else { format!("{value:?}") }
    }
}

/// The schedules of the temperatures and of the field.
#[derive(Clone, Debug)]
pub struct Controls {
    temperatures: Vec<Schedule>,
    field: Schedule,
}

/// The error of a key of the spins' table.
pub fn refuse<T>(key: &str, message: impl Into<String>, remedy: impl Into<String>) -> Result<T> {
    Err(Error::input(message).at(format!("spins.{key}")).with_remedy(remedy))
}

fn spread(range: &Range) -> Result<Vec<Schedule>> {
    let Range { from, to, count, geometric } = *range;
    if !(2..=MOST_TEMPERATURES).contains(&(count as usize)) {
        return refuse(
            "temperatures.count",
            format!("{count} is not from 2 to {MOST_TEMPERATURES}"),
            "for one temperature, give a list",
        );
    }
    for (key, end) in [("temperatures.from", from), ("temperatures.to", to)] {
        if !end.is_finite() || end < 0.0 || geometric && end == 0.0 {
            let remedy = if geometric {
                "give a finite temperature above 0"
            } else {
                "give a finite temperature from 0 up"
            };
            return refuse(key, format!("{end:?} cannot end this range"), remedy);
        }
    }
    let at = |index: u32| {
        let share = f64::from(index) / f64::from(count - 1);
        let exact = if geometric { from * pow(to / from, share) } else { from + (to - from) * share };
        // Rounding makes 2.3 of 2.3000000000000003, as a user would have typed it.
        Schedule::Fixed(match index {
            0 => from,
            _ if index + 1 == count => to,
            _ => format!("{exact:.13e}").parse().unwrap_or(exact),
        })
    };
    Ok((0..count).map(at).collect())
}

impl Controls {
    /// Reads the settings, and tries them on a run of so many sweeps.
    pub fn new(temperatures: &Temperatures, field: &Control, sweeps: u64) -> Result<Self> {
        let temperatures: Vec<_> = match temperatures {
            Temperatures::Range(range) => spread(range)?,
            Temperatures::List(list) => {
                list.iter().map(|entry| Schedule::new(entry, "temperatures")).collect::<Result<_>>()?
            }
        };
        if !(1..=MOST_TEMPERATURES).contains(&temperatures.len()) {
            let message = format!("there are {} temperatures", temperatures.len());
            return refuse("temperatures", message, format!("give from 1 to {MOST_TEMPERATURES}"));
        }
        let controls = Self { temperatures, field: Schedule::new(field, "field")? };
        let last = if controls.vary() { sweeps.max(1) } else { 1 };
        let stride = (last * controls.temperature_count() as u64 / MOST_TRIED).max(1);
        (1..=last).step_by(stride as usize).chain([last]).try_for_each(|sweep| controls.check(sweep))?;
        Ok(controls)
    }

    /// Fails unless the values of this sweep can be simulated.
    pub fn check(&self, sweep: u64) -> Result<()> {
        let is_faulty = |schedule: &&Schedule| !(0.0..f64::INFINITY).contains(&schedule.at(sweep));
        if let Some(schedule) = self.temperatures.iter().find(is_faulty) {
            let fault = if schedule.at(sweep) < 0.0 { "negative" } else { "not finite" };
            let message = format!("the temperature {} is {fault}", schedule.describe(sweep));
            return refuse(
                "temperatures",
                message,
                "give finite temperatures from 0 up; max(0, …) ends a ramp",
            );
        }
        if !(0.0..=STRONGEST_FIELD).contains(&self.field(sweep).abs()) {
            let message = format!("{} is not within ±{STRONGEST_FIELD:e}", self.field.describe(sweep));
            return refuse("field", message, "give a finite field, in units of J");
        }
        Ok(())
    }

    /// Fails unless neighbours in the list can swap.
    pub fn check_tempering(&self) -> Result<()> {
        let values = Vec::from_iter((0..self.temperature_count()).map(|index| self.temperature(index, 0)));
        let (message, remedy) = if self.vary() {
            (
                "tempering needs temperatures and a field that do not vary".into(),
                "give numbers, or leave it out",
            )
        } else if values.len() < 2 {
            ("tempering needs at least 2 temperatures, and there is 1".into(), "add more, or leave it out")
        } else if let Some(value) = values.iter().find(|value| !value.is_normal()) {
            (format!("nothing can swap with the temperature {value:?}"), "give temperatures above 0")
        } else if !values.is_sorted() && !values.iter().rev().is_sorted() {
            (
                "tempering swaps neighbours in the list of temperatures, which is not in order".into(),
                "sort it",
            )
        } else {
            return Ok(());
        };
        refuse("tempering_every", message, remedy)
    }

    /// The number of temperatures.
    pub fn temperature_count(&self) -> usize {
        self.temperatures.len()
    }

    /// 1/T for each temperature, in the first sweep. It stays finite at T = 0.
    pub fn betas(&self) -> Vec<f64> {
        (0..self.temperature_count()).map(|index| (1.0 / self.temperature(index, 1)).min(1e100)).collect()
    }

    /// The value of one temperature in a sweep. Sweeps count from 1.
    pub fn temperature(&self, temperature_index: usize, sweep: u64) -> f64 {
        // The sum turns -0 into 0, by which the thresholds can divide.
        self.temperatures[temperature_index].at(sweep) + 0.0
    }

    /// The field in a sweep.
    pub fn field(&self, sweep: u64) -> f64 {
        self.field.at(sweep)
    }

    /// Whether the field is ever other than zero.
    pub fn has_field(&self) -> bool {
        self.field.varies() || self.field(0) != 0.0
    }

    /// Whether any value is a formula in time.
    pub fn vary(&self) -> bool {
        self.field.varies() || self.temperatures_vary()
    }

    /// Whether any temperature is.
    pub fn temperatures_vary(&self) -> bool {
        self.temperatures.iter().any(Schedule::varies)
    }

    /// Whether a temperature varies while the field, and so the energy of each state, stays.
    pub fn anneal(&self) -> bool {
        self.temperatures_vary() && !self.field.varies()
    }

    /// Whether every temperature is 0 throughout.
    pub fn are_zero(&self) -> bool {
        self.temperatures.iter().all(|schedule| matches!(schedule, Schedule::Fixed(0.0)))
    }

    /// How one temperature and the field behave in these sweeps.
    pub fn regime(&self, temperature_index: usize, sweeps: RangeInclusive<u64>) -> Regime {
        match [&self.temperatures[temperature_index], &self.field].map(|schedule| schedule.stays(&sweeps)) {
            [true, false] => Regime::Driven,
            [true, true] if self.temperature(temperature_index, *sweeps.end()) > 0.0 => Regime::Equilibrium,
            _ => Regime::Cooling,
        }
    }

    /// Whether the systems at this temperature index tend to an equilibrium above T = 0.
    pub fn is_thermal(&self, temperature_index: usize) -> bool {
        !self.field.varies()
            && !self.temperatures[temperature_index].varies()
            && self.temperature(temperature_index, 0) > 0.0
    }
}
