//! When something recurs during a run.

use pentad_core::report::significant;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, Deserialize, Deserializer, MapAccess, Visitor, value::MapAccessDeserializer};
use serde::{Serialize, Serializer};
use std::borrow::Cow;
use std::fmt;
use std::num::{NonZeroU32, NonZeroU64};
use std::time::Duration;

/// The value of a key that ends in `_every`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Schedule {
    Never,
    /// At the multiples of this number of steps.
    Steps(NonZeroU64),
    /// At the steps nearest to the multiples of a time in the case's units. The time step is 1 until
    /// [`with_time_step`](Self::with_time_step) gives it.
    Time {
        time: f64,
        time_step: f64,
    },
    /// At the steps nearest to 10^(k/N), for this N.
    Log(NonZeroU32),
    /// After this much time on the clock.
    Clock(Duration),
}

#[derive(serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
enum Table {
    Log(u32),
    Time(f64),
}

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    log: Option<u32>,
    time: Option<f64>,
}

impl Schedule {
    /// The schedule for steps of this length.
    pub fn with_time_step(self, time_step: f64) -> Self {
        if let Self::Time { time, .. } = self { Self::Time { time, time_step } } else { self }
    }

    /// The first step after `step` that is on the schedule, if steps are what it counts.
    pub fn next_after(self, step: u64) -> Option<u64> {
        match self {
            Self::Never | Self::Clock(_) => None,
            Self::Steps(every) => (step + 1).checked_next_multiple_of(every.get()),
            Self::Time { time, time_step } => {
                let stride = (time / time_step).max(1.0);
                let steps = ((step as f64 / stride) as u64..).map(|k| (k as f64 * stride).round() as u64);
                steps.take_while(|&next| next < u64::MAX).find(|&next| next > step)
            }
            Self::Log(per_decade) => {
                let n = f64::from(per_decade.get());
                let below = (n * (step as f64 + 0.5).log10()) as u64;
                let steps = (below.saturating_sub(1)..).map(|k| 10f64.powf(k as f64 / n).round() as u64);
                steps.take_while(|&next| next < u64::MAX).find(|&next| next > step)
            }
        }
    }

    /// Whether this step is on the schedule. Step 0 is on every one that counts steps.
    pub fn includes(self, step: u64) -> bool {
        match step.checked_sub(1) {
            Some(before) => self.next_after(before) == Some(step),
            None => self.next_after(0).is_some(),
        }
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Never => f.write_str("never"),
            Self::Steps(NonZeroU64::MIN) => f.write_str("every step"),
            Self::Steps(steps) => write!(f, "every {steps} steps"),
            Self::Time { time, time_step } => {
                write!(f, "every {time} in time, or {} steps", significant(time / time_step, 4))
            }
            Self::Log(per_decade) => write!(f, "{per_decade} times a decade"),
            Self::Clock(time) => write!(f, "every {}", duration_text(time)),
        }
    }
}

/// A time as `humantime` reads it, with minutes spelt so that nobody takes them for months.
fn duration_text(time: Duration) -> String {
    let text = humantime::format_duration(time).to_string();
    let parts =
        text.split(' ').map(|part| if part.ends_with('m') { format!("{part}in") } else { part.into() });
    parts.collect::<Vec<_>>().join(" ")
}

impl Serialize for Schedule {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Never => "never".serialize(serializer),
            Self::Steps(steps) => steps.serialize(serializer),
            Self::Time { time, .. } => Table::Time(time).serialize(serializer),
            Self::Log(per_decade) => Table::Log(per_decade.get()).serialize(serializer),
            Self::Clock(time) => duration_text(time).serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Schedule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ScheduleVisitor)
    }
}

struct ScheduleVisitor;

impl<'de> Visitor<'de> for ScheduleVisitor {
    type Value = Schedule;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            "a whole number of steps from 1, { time = T }, { log = N }, \"never\", or for checkpoints a time such as \"10min\"",
        )
    }

    fn visit_i64<E: de::Error>(self, steps: i64) -> Result<Schedule, E> {
        let every = u64::try_from(steps).ok().and_then(NonZeroU64::new);
        every.map(Schedule::Steps).ok_or_else(|| E::invalid_value(de::Unexpected::Signed(steps), &self))
    }

    fn visit_f64<E: de::Error>(self, steps: f64) -> Result<Schedule, E> {
        match super::lenient::whole(steps) {
            Some(steps) => self.visit_i64(steps),
            None => Err(E::invalid_value(de::Unexpected::Float(steps), &self)),
        }
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Schedule, E> {
        // In lower case, since `humantime` would read "10M" as months.
        match text.trim().to_lowercase().as_str() {
            "never" => Ok(Schedule::Never),
            time => match humantime::parse_duration(time) {
                Ok(time) if !time.is_zero() => Ok(Schedule::Clock(time)),
                _ => Err(E::invalid_value(de::Unexpected::Str(text), &self)),
            },
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Schedule, A::Error> {
        let zero = || de::Error::custom("log is 0, but it counts times a decade and must be at least 1");
        match Keys::deserialize(MapAccessDeserializer::new(table))? {
            Keys { log: Some(log), time: None } => NonZeroU32::new(log).map(Schedule::Log).ok_or_else(zero),
            Keys { log: None, time: Some(time) } => Ok(Schedule::Time { time, time_step: 1.0 }),
            _ => Err(de::Error::custom("give one of { time = T } and { log = N }")),
        }
    }
}

impl JsonSchema for Schedule {
    fn schema_name() -> Cow<'static, str> {
        "Schedule".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "When something recurs. Steps count from the start of the run, burn-in included.",
            "anyOf": [
                { "type": "integer", "minimum": 1, "description": "At the multiples of this many steps." },
                {
                    "type": "object",
                    "description": "At the steps nearest to the multiples of this time, in the case's units.",
                    "properties": { "time": { "type": "number", "exclusiveMinimum": 0 } },
                    "required": ["time"],
                    "additionalProperties": false,
                },
                {
                    "type": "object",
                    "description": "This many times in each decade of steps: 1, 3, 10, 32, 100 and so on for 2.",
                    "properties": { "log": { "type": "integer", "minimum": 1 } },
                    "required": ["log"],
                    "additionalProperties": false,
                },
                { "const": "never", "description": "Not at all." },
                {
                    "type": "string",
                    "description": "For checkpoints only: a time on the clock, such as `\"90s\"` or `\"1h 30min\"`.",
                },
            ],
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps_of(schedule: Schedule, last: u64) -> Vec<u64> {
        (0..=last).filter(|&step| schedule.includes(step)).collect()
    }

    #[test]
    fn schedules_name_their_steps() {
        let log = |n| Schedule::Log(NonZeroU32::new(n).unwrap());
        assert_eq!(steps_of(Schedule::Steps(NonZeroU64::new(4).unwrap()), 13), [0, 4, 8, 12]);
        let timed = |time| Schedule::Time { time, time_step: 0.03 };
        assert_eq!(steps_of(timed(0.1), 20), [0, 3, 7, 10, 13, 17, 20]);
        assert_eq!(timed(0.1).next_after(2_999_999_999), Some(3_000_000_000));
        assert_eq!(steps_of(timed(0.02), 3), [0, 1, 2, 3]);
        assert_eq!(steps_of(log(1), 1000), [0, 1, 10, 100, 1000]);
        assert_eq!(steps_of(log(3), 100), [0, 1, 2, 5, 10, 22, 46, 100]);
        assert_eq!(steps_of(log(u32::MAX), 4), [0, 1, 2, 3, 4]);
        assert_eq!(log(2).next_after(10u64.pow(15) - 1), Some(10u64.pow(15)));
        assert_eq!(steps_of(Schedule::Never, 9), [0; 0]);
    }
}
