//! Reads settings from TOML values as people write them, and names the key of whatever is wrong.
//!
//! A whole number may be written `1e6` and a real one `1`, the name of a choice may be in any letter
//! case, and a choice whose parameters are all optional may be a bare string.

use pentad_core::{Error, Result};
use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Expected, Unexpected, Visitor};
use std::fmt;
use toml::{Table, Value};

/// The message for a key that its table does not have.
pub const UNKNOWN_KEY: &str = "unknown key";

/// Reads `T` from a value. An error carries the dotted key at which it arose.
pub fn read<T: DeserializeOwned>(value: &Value) -> Result<T> {
    T::deserialize(Lenient(value)).map_err(|fault| fault.0)
}

/// The whole number that a float stands for, if it is sure to be that and not a neighbour.
pub fn whole(number: f64) -> Option<i64> {
    (number.fract() == 0.0 && number.abs() <= 2f64.powi(53)).then_some(number as i64)
}

/// The nearest of the known names. The search takes time for each letter, and no name is that long.
fn suggestion(written: &str, known: &[&str]) -> String {
    crate::suggest::suggestion(&format!("{written:.100}"), known)
}

/// An error whose key grows as it travels outwards.
#[derive(Debug)]
struct Fault(Error);

impl Fault {
    fn new(message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self(Error::input(message).with_remedy(remedy))
    }

    fn inside(self, outer: impl fmt::Display) -> Self {
        let key = self.0.key().map_or_else(|| outer.to_string(), |inner| format!("{outer}.{inner}"));
        Self(self.0.at(key))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Fault {}

impl de::Error for Fault {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(Error::input(message.to_string()))
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::invalid_value(found, expected)
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Bool(value) => value.to_string(),
            Unexpected::Signed(value) => value.to_string(),
            Unexpected::Unsigned(value) => value.to_string(),
            Unexpected::Float(value) => format!("{value:?}"),
            Unexpected::Str(text) => format!("{text:?}"),
            Unexpected::Seq => "a list".into(),
            Unexpected::Map => "a table".into(),
            other => other.to_string(),
        };
        Self::custom(format!("expected {expected}, found {found}"))
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        Self::new(UNKNOWN_KEY, suggestion(key, known))
    }

    fn missing_field(key: &'static str) -> Self {
        Self::new("this key is missing", "add it").inside(key)
    }
}

#[derive(Clone, Copy)]
struct Lenient<'a>(&'a Value);

impl Lenient<'_> {
    fn mismatch(self, expected: &str) -> Fault {
        let found = match self.0 {
            Value::String(text) => Unexpected::Str(text),
            Value::Integer(value) => Unexpected::Signed(*value),
            Value::Float(value) => Unexpected::Float(*value),
            Value::Boolean(value) => Unexpected::Bool(*value),
            Value::Datetime(_) => Unexpected::Other("a date or a time of day"),
            Value::Array(_) => Unexpected::Seq,
            Value::Table(_) => Unexpected::Map,
        };
        de::Error::invalid_type(found, &expected)
    }

    /// The same for a value that is written without quotes, which is the usual slip.
    fn mismatch_unquoted(self, expected: &str) -> Fault {
        let fault = self.mismatch(expected);
        match self.0.as_str().map(str::parse::<Value>) {
            Some(Ok(_)) => Fault(fault.0.with_remedy("leave out the quotes")),
            _ => fault,
        }
    }

    fn integer(self, range: std::ops::RangeInclusive<i64>) -> Result<i64, Fault> {
        let number = match *self.0 {
            Value::Integer(number) => Some(number),
            Value::Float(number) => whole(number),
            _ => return Err(self.mismatch_unquoted("a whole number")),
        };
        number.filter(|number| range.contains(number)).ok_or_else(|| match *range.end() {
            i64::MAX if number.is_some() => self.mismatch(&format!("a whole number from {}", range.start())),
            i64::MAX if self.0.as_float().is_some_and(|number| number.fract() == 0.0) => {
                self.mismatch("a whole number, in all its digits if above 9e15")
            }
            i64::MAX => self.mismatch("a whole number"),
            end => self.mismatch(&format!("a whole number from {} to {end}", range.start())),
        })
    }
}

macro_rules! integers {
    ($($method:ident $integer:ty),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
            let most = i64::try_from(<$integer>::MAX).unwrap_or(i64::MAX);
            visitor.visit_i64(self.integer(<$integer>::MIN as i64..=most)?)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Lenient<'_> {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.0 {
            Value::String(text) => visitor.visit_str(text),
            Value::Integer(number) => visitor.visit_i64(*number),
            Value::Float(number) if number.is_finite() => visitor.visit_f64(*number),
            Value::Float(_) => Err(self.mismatch("a finite number")),
            Value::Boolean(value) => visitor.visit_bool(*value),
            Value::Datetime(_) => Err(self.mismatch("a number or a string")),
            Value::Array(list) => visitor.visit_seq(Entries(list.iter().enumerate())),
            Value::Table(table) => visitor.visit_map(Keys::of(table)),
        }
    }

    integers!(deserialize_u8 u8, deserialize_u16 u16, deserialize_u32 u32, deserialize_u64 u64);
    integers!(deserialize_i8 i8, deserialize_i16 i16, deserialize_i32 i32, deserialize_i64 i64);

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.0 {
            Value::Integer(_) | Value::Float(_) => self.deserialize_any(visitor),
            _ => Err(self.mismatch_unquoted("a number")),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_bool(self.0.as_bool().ok_or_else(|| self.mismatch_unquoted("true or false"))?)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_str(self.0.as_str().ok_or_else(|| self.mismatch("a string in quotes"))?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.0 {
            Value::Array(_) => self.deserialize_any(visitor),
            _ => Err(self.mismatch_unquoted("a list in square brackets")),
        }
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value, Fault> {
        match self.0.as_array().map(Vec::len) {
            Some(found) if found != length => {
                Err(de::Error::custom(format!("expected a list of {length} entries, found {found}")))
            }
            _ => self.deserialize_seq(visitor),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_map(Keys::of(self.0.as_table().ok_or_else(|| self.mismatch("a table"))?))
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Fault> {
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        kinds: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        let one_of = || format!("one of {}", kinds.join(", "));
        let (written, parameters) = match self.0 {
            Value::String(kind) => (kind.as_str(), None),
            Value::Table(table) => match (table.iter().next(), table.len()) {
                (Some((kind, parameters)), 1) => (kind.as_str(), Some(parameters)),
                // The name of an array belongs to its file.
                (_, 2) if table.contains_key("file") && table.contains_key("array") => ("file", Some(self.0)),
                (_, keys) => {
                    let message = format!("a choice is a table with one key, its kind, but this has {keys}");
                    return Err(Fault::new(message, format!("write {{ KIND = … }} with {}", one_of())));
                }
            },
            _ => return Err(self.mismatch(&one_of())),
        };
        match kinds.iter().find(|kind| kind.eq_ignore_ascii_case(written)) {
            Some(kind) => visitor.visit_enum(Choice { kind, parameters }),
            None => Err(Fault::new(format!("unknown choice {written:?}"), suggestion(written, kinds))),
        }
    }

    serde::forward_to_deserialize_any! {
        f32 char str bytes byte_buf unit unit_struct tuple_struct identifier ignored_any
    }
}

struct Entries<'a>(std::iter::Enumerate<std::slice::Iter<'a, Value>>);

impl<'de> de::SeqAccess<'de> for Entries<'_> {
    type Error = Fault;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Fault> {
        let Some((index, value)) = self.0.next() else { return Ok(None) };
        seed.deserialize(Lenient(value)).map(Some).map_err(|fault| fault.inside(index))
    }
}

struct Keys<'a>(std::iter::Peekable<toml::map::Iter<'a, String, Value>>);

impl<'a> Keys<'a> {
    fn of(table: &'a Table) -> Self {
        Self(table.iter().peekable())
    }
}

impl<'de> de::MapAccess<'de> for Keys<'_> {
    type Error = Fault;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Fault> {
        let Some((key, _)) = self.0.peek() else { return Ok(None) };
        seed.deserialize(StrDeserializer::<Fault>::new(key)).map(Some).map_err(|fault| fault.inside(key))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        let (key, value) = self.0.next().expect("serde asks for a value only after its key");
        seed.deserialize(Lenient(value)).map_err(|fault| fault.inside(key))
    }
}

struct Choice<'a> {
    kind: &'static str,
    parameters: Option<&'a Value>,
}

impl<'a> Choice<'a> {
    fn with_parameters<T>(self, read: impl FnOnce(Lenient<'a>) -> Result<T, Fault>) -> Result<T, Fault> {
        let kind = self.kind;
        let bare = || Fault::new(format!("{kind:?} needs a value"), format!("write {{ {kind} = … }}"));
        read(Lenient(self.parameters.ok_or_else(bare)?)).map_err(|fault| fault.inside(kind))
    }
}

impl<'de> de::EnumAccess<'de> for Choice<'_> {
    type Error = Fault;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Fault> {
        Ok((seed.deserialize(StrDeserializer::<Fault>::new(self.kind))?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Choice<'_> {
    type Error = Fault;

    fn unit_variant(self) -> Result<(), Fault> {
        match self.parameters {
            Some(parameters) if !parameters.as_table().is_some_and(Table::is_empty) => Err(Fault::new(
                format!("{} takes no parameters", self.kind),
                format!("write {:?}", self.kind),
            )),
            _ => Ok(()),
        }
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Fault> {
        self.with_parameters(|value| seed.deserialize(value))
    }

    fn tuple_variant<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value, Fault> {
        self.with_parameters(|value| de::Deserializer::deserialize_tuple(value, length, visitor))
    }

    fn struct_variant<V: Visitor<'de>>(self, _: &[&str], visitor: V) -> Result<V::Value, Fault> {
        let none = Value::Table(Table::new());
        let choice = Choice { kind: self.kind, parameters: self.parameters.or(Some(&none)) };
        choice.with_parameters(|value| de::Deserializer::deserialize_map(value, visitor))
    }
}
