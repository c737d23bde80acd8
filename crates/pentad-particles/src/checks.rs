//! The small checks that many keys share. Keys are given without `particles.`.

use crate::parameters::TypeName;
use pentad_core::solver::Length;
use pentad_core::{Error, Result, Warning};
use std::fmt::Display;

pub fn refusal(key: impl Display, message: impl Into<String>, remedy: impl Into<String>) -> Error {
    Error::input(message).at(format!("particles.{key}")).with_remedy(remedy)
}

pub fn warning(key: &str, message: impl Into<String>) -> Warning {
    Warning::new(format!("particles.{key}"), message)
}

/// Blames a key for an error that has none.
pub fn blame(key: impl Display) -> impl Fn(Error) -> Error {
    move |error| if error.key().is_some() { error } else { error.at(format!("particles.{key}")) }
}

pub fn positive(key: impl Display, value: f64) -> Result<f64> {
    if value > 0.0 && value.is_finite() {
        return Ok(value);
    }
    Err(refusal(key, format!("{value:?} is not a positive number"), "give one above 0"))
}

pub fn not_negative(key: impl Display, value: f64) -> Result<f64> {
    if value >= 0.0 && value.is_finite() {
        return Ok(value);
    }
    Err(refusal(key, format!("{value:?} is not a number from 0 up"), "give 0 or more"))
}

/// The checks of the keys in one table, such as `pair.0.yukawa`.
pub struct Keys(pub String);

impl Keys {
    pub fn refusal(&self, key: &str, message: impl Into<String>, remedy: impl Into<String>) -> Error {
        refusal(format_args!("{}.{key}", self.0), message, remedy)
    }

    pub fn positive(&self, key: &str, value: f64) -> Result<f64> {
        positive(format_args!("{}.{key}", self.0), value)
    }

    pub fn not_negative(&self, key: &str, value: f64) -> Result<f64> {
        not_negative(format_args!("{}.{key}", self.0), value)
    }
}

/// A number of steps between events, with its default filled in.
pub fn interval(key: &str, length: &mut Option<Length>, usual: u64, time_step: f64) -> Result<u64> {
    let steps = length.unwrap_or(usual.into()).interval(time_step, &format!("particles.{key}"))?;
    *length = Some(steps.into());
    Ok(steps)
}

/// The index of a type. A number is a name if some type is so called, and else counts from 1.
pub fn type_index(key: impl Display, name: &TypeName, names: &[String]) -> Result<usize> {
    let counted = match *name {
        TypeName::Number(number) => (number as usize).checked_sub(1).filter(|&index| index < names.len()),
        TypeName::Name(_) => None,
    };
    let text = name.to_string();
    names.iter().position(|known| *known == text).or(counted).ok_or_else(|| {
        let known = if names.is_empty() { "none".into() } else { names[..names.len().min(20)].join(", ") };
        refusal(key, format!("there is no type {name}"), format!("the start has: {known}"))
    })
}

/// The names `1`, `2` and so on.
pub fn numbered(count: usize) -> Vec<String> {
    (1..=count).map(|number| number.to_string()).collect()
}
