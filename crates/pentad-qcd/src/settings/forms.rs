//! The settings that can be written in several forms. Unlike untagged enums, these keep the key of an error.

use super::{Files, Mass, Masses, Storage};
use pentad_io::value::ArraySource;
use schemars::{Schema, json_schema};
use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserializer, IntoDeserializer, MapAccess, SeqAccess, Unexpected, Visitor};
use serde_json::json;
use std::fmt;
use std::marker::PhantomData;

impl Mass {
    /// The mass, and the correction to the Naik term.
    pub(crate) fn parts(self) -> (f64, f64) {
        match self {
            Self::Plain(mass) => (mass, 0.0),
            Self::Corrected { mass, naik } => (mass, naik),
        }
    }
}

impl<S: Into<ArraySource>> From<S> for Files {
    fn from(source: S) -> Self {
        Self(vec![source.into()])
    }
}

impl<S: Into<ArraySource>> FromIterator<S> for Files {
    fn from_iter<I: IntoIterator<Item = S>>(sources: I) -> Self {
        Self(sources.into_iter().map(Into::into).collect())
    }
}

impl From<f64> for Mass {
    fn from(mass: f64) -> Self {
        Self::Plain(mass)
    }
}

impl From<f64> for Masses {
    fn from(mass: f64) -> Self {
        Self(vec![mass.into()])
    }
}

impl<M: Into<Mass>, const N: usize> From<[M; N]> for Masses {
    fn from(masses: [M; N]) -> Self {
        Self(masses.into_iter().map(Into::into).collect())
    }
}

impl<M: Into<Mass>> From<Vec<M>> for Masses {
    fn from(masses: Vec<M>) -> Self {
        Self(masses.into_iter().map(Into::into).collect())
    }
}

/// Lets the schema of a list take one entry too.
pub(super) fn or_single(schema: &mut Schema) {
    let [description, entry] = ["description", "items"].map(|key| schema.remove(key));
    let list = json!({ "type": "array", "items": entry, "description": "Any number." });
    let mut entry = entry.unwrap_or_default();
    entry["description"] = "One.".into();
    *schema = json_schema!({ "description": description, "anyOf": [list, entry] });
}

/// Lets the schema of a storage take its count of numbers without quotes.
pub(super) fn or_number(schema: &mut Schema) {
    if let Some(choices) = schema.get_mut("oneOf").and_then(|choices| choices.as_array_mut()) {
        choices
            .push(json!({ "type": "integer", "enum": [18, 12, 8], "description": "18, 12 or 8, as above." }));
    }
}

/// Reads a list, or one entry without brackets.
struct OneOrMore<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for OneOrMore<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("one entry or a list")
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Vec<T>, E> {
        Ok(vec![T::deserialize(number.into_deserializer())?])
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Vec<T>, E> {
        Ok(vec![T::deserialize(number.into_deserializer())?])
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Vec<T>, E> {
        Ok(vec![T::deserialize(number.into_deserializer())?])
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Vec<T>, E> {
        Ok(vec![T::deserialize(text.into_deserializer())?])
    }

    fn visit_map<M: MapAccess<'de>>(self, keys: M) -> Result<Vec<T>, M::Error> {
        Ok(vec![T::deserialize(MapAccessDeserializer::new(keys))?])
    }

    fn visit_seq<S: SeqAccess<'de>>(self, entries: S) -> Result<Vec<T>, S::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(entries))
    }
}

impl<'de> Deserialize<'de> for Files {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(OneOrMore(PhantomData)).map(Self)
    }
}

impl<'de> Deserialize<'de> for Masses {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(OneOrMore(PhantomData)).map(Self)
    }
}

struct MassVisitor;

impl<'de> Visitor<'de> for MassVisitor {
    type Value = Mass;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number, or { mass = …, naik = … }")
    }

    fn visit_f64<E: de::Error>(self, mass: f64) -> Result<Mass, E> {
        Ok(Mass::Plain(mass))
    }

    fn visit_i64<E: de::Error>(self, mass: i64) -> Result<Mass, E> {
        self.visit_f64(mass as f64)
    }

    fn visit_u64<E: de::Error>(self, mass: u64) -> Result<Mass, E> {
        self.visit_f64(mass as f64)
    }

    fn visit_map<M: MapAccess<'de>>(self, keys: M) -> Result<Mass, M::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Table {
            mass: f64,
            #[serde(default)]
            naik: f64,
        }
        let Table { mass, naik } = Table::deserialize(MapAccessDeserializer::new(keys))?;
        Ok(Mass::Corrected { mass, naik })
    }
}

impl<'de> Deserialize<'de> for Mass {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(MassVisitor)
    }
}

impl Storage {
    /// Its name in a case file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Whole => "18",
            Self::TwoRows => "12",
            Self::Eight => "8",
            Self::SixteenBits => "16-bit",
        }
    }
}

struct StorageVisitor;

impl Visitor<'_> for StorageVisitor {
    type Value = Storage;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("18, 12, 8 or \"16-bit\"")
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<Storage, E> {
        let found = Storage::ALL.into_iter().find(|storage| storage.name().eq_ignore_ascii_case(name));
        found.ok_or_else(|| E::invalid_value(Unexpected::Str(name), &self))
    }

    fn visit_f64<E: de::Error>(self, numbers: f64) -> Result<Storage, E> {
        self.visit_str(&numbers.to_string())
    }

    fn visit_i64<E: de::Error>(self, numbers: i64) -> Result<Storage, E> {
        self.visit_str(&numbers.to_string())
    }

    fn visit_u64<E: de::Error>(self, numbers: u64) -> Result<Storage, E> {
        self.visit_str(&numbers.to_string())
    }
}

impl<'de> Deserialize<'de> for Storage {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(StorageVisitor)
    }
}
