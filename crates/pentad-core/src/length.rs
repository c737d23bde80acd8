//! A length of time, as a case gives it: in steps, or in the case's units.

use crate::report::significant;
use crate::{Error, Result};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, MapAccess, Unexpected, Visitor, value::MapAccessDeserializer};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::borrow::Cow;
use std::fmt;

/// A length of time. A whole number converts to [`Steps`](Self::Steps).
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Length {
    /// A number of steps.
    Steps(u64),
    /// A time in the case's units.
    Time(f64),
}

impl Length {
    /// The number of steps, the nearest where it is given as a time.
    pub fn steps(self, time_step: f64) -> u64 {
        match self {
            Self::Steps(steps) => steps,
            Self::Time(time) => (time / time_step).round() as u64,
        }
    }

    /// The same for the setting with this dotted key, which must not be a negative time.
    pub fn checked_steps(self, time_step: f64, key: &str) -> Result<u64> {
        match self {
            Self::Time(time) if !(time >= 0.0 && time.is_finite()) => {
                Err(Error::input(format!("{time:?} is no length of time"))
                    .at(key)
                    .with_remedy("give 0 or more"))
            }
            _ => Ok(self.steps(time_step)),
        }
    }

    /// The same for the interval of something that recurs, which must be a step or more.
    pub fn interval(self, time_step: f64, key: &str) -> Result<u64> {
        let error = match (self.checked_steps(time_step, key)?, self) {
            (steps @ 1.., _) => return Ok(steps),
            (_, Self::Steps(_)) => {
                Error::input("an interval cannot be 0 steps").with_remedy("give 1 or more")
            }
            (_, Self::Time(time)) => {
                Error::input(format!("{time:?} is less than half a step of {}", significant(time_step, 4)))
                    .with_remedy("give a longer time, or 1 for every step")
            }
        };
        Err(error.at(key))
    }
}

impl From<u64> for Length {
    fn from(steps: u64) -> Self {
        Self::Steps(steps)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct TimeTable {
    time: f64,
}

impl Serialize for Length {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Steps(steps) => steps.serialize(serializer),
            Self::Time(time) => TimeTable { time }.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Length {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(LengthVisitor)
    }
}

struct LengthVisitor;

impl<'de> Visitor<'de> for LengthVisitor {
    type Value = Length;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a whole number of steps from 0, or { time = … } in the case's units")
    }

    fn visit_u64<E: de::Error>(self, steps: u64) -> Result<Length, E> {
        Ok(Length::Steps(steps))
    }

    fn visit_i64<E: de::Error>(self, steps: i64) -> Result<Length, E> {
        u64::try_from(steps)
            .map(Length::Steps)
            .map_err(|_| E::invalid_value(Unexpected::Signed(steps), &self))
    }

    fn visit_f64<E: de::Error>(self, steps: f64) -> Result<Length, E> {
        if steps.fract() == 0.0 && (0.0..=2f64.powi(53)).contains(&steps) {
            Ok(Length::Steps(steps as u64))
        } else {
            Err(E::invalid_value(Unexpected::Float(steps), &self))
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Length, A::Error> {
        TimeTable::deserialize(MapAccessDeserializer::new(table)).map(|table| Length::Time(table.time))
    }
}

impl JsonSchema for Length {
    fn schema_name() -> Cow<'static, str> {
        "Length".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A length of time.",
            "anyOf": [
                { "type": "integer", "minimum": 0, "description": "This many steps." },
                {
                    "type": "object",
                    "description": "A time in the case's units, which is rounded to whole steps.",
                    "properties": { "time": { "type": "number", "minimum": 0 } },
                    "required": ["time"],
                    "additionalProperties": false,
                },
            ],
        })
    }
}
