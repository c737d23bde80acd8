//! Settings that vary in space or time: a number, an expression, or an array.

use crate::array::Array;
use pentad_core::Result;
use schemars::JsonSchema;
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::cell::RefCell;
use std::fmt;
use std::path::{Path, PathBuf};

/// Where an array comes from.
#[derive(Clone, Debug, PartialEq, JsonSchema)]
#[schemars(with = "PathBuf")]
#[non_exhaustive]
pub enum ArraySource {
    /// A `.npy` file or a PNG picture.
    Path(PathBuf),
    /// An array in memory. A saved case shows only its shape and checksum.
    Array(Array),
}

/// A scalar that may vary in space and time.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Value {
    /// The same everywhere and always.
    Number(f64),
    /// A formula in `x y z`, `i j k` and `t`.
    Expression(String),
    /// One number for each cell.
    // The schema has one table for this and the next, in which `array` may be left out.
    #[schemars(skip)]
    Array {
        /// The array.
        file: ArraySource,
    },
    /// One number for each cell.
    NamedArray {
        /// The array, or the file that holds it.
        file: ArraySource,
        /// For the Poisson solver, which of a VTK file's arrays to read. The default is the active one.
        #[schemars(with = "Option<String>")]
        array: String,
    },
}

/// A vector that may vary in space and time.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Vector {
    /// One value for each axis.
    Components(Vec<Value>),
    /// One vector for each cell, with the components last.
    Array {
        /// The array.
        file: ArraySource,
    },
}

/// How the text that stands for an array in memory begins.
const IN_MEMORY: &str = "<array ";

thread_local! {
    /// The arrays that [`lending`] offers to the settings that are being read.
    static LENT: RefCell<Vec<Array>> = const { RefCell::new(Vec::new()) };
}

/// The name that stands for the array with this index among those of [`lending`].
pub fn lent_name(index: usize) -> String {
    format!("{IN_MEMORY}#{index}>")
}

/// Reads settings in which a [`lent_name`] stands for one of these arrays. Serde can carry only text.
pub fn lending<T>(arrays: &[Array], read: impl FnOnce() -> T) -> T {
    let outer = LENT.replace(arrays.into());
    let settings = read();
    LENT.set(outer);
    settings
}

impl ArraySource {
    /// The array itself. A relative path starts from `folder`.
    pub fn open(&self, folder: &Path) -> Result<Array> {
        self.open_with(folder, Array::open)
    }

    /// The same for an array that may be [complex](Array::open_complex).
    pub fn open_complex(&self, folder: &Path) -> Result<Array> {
        self.open_with(folder, Array::open_complex)
    }

    fn open_with(&self, folder: &Path, open: fn(&Path) -> Result<Array>) -> Result<Array> {
        match self {
            Self::Array(array) => Ok(array.clone()),
            Self::Path(path) if stands_for_memory(path) => Err(pentad_core::Error::input(format!(
                "{} stands for an array that a program passed in memory",
                path.display()
            ))
            .with_remedy("pass the array again, or save it as a .npy file and name that")),
            Self::Path(path) => open(&folder.join(path)),
        }
    }

    /// Whether this is an array and no text, for settings that take either. The path must be absolute.
    pub fn is_array(&self) -> bool {
        let Self::Path(path) = self else { return true };
        stands_for_memory(path) || crate::input::head(path).starts_with(crate::npy::read::MAGIC)
    }

    /// Turns a path that is relative to `folder` into one that holds from any working directory.
    pub fn make_absolute(&mut self, folder: &Path) {
        if let Self::Path(path) = self
            && !stands_for_memory(path)
        {
            *path = crate::absolute(folder, path);
        }
    }
}

fn stands_for_memory(path: &Path) -> bool {
    path.to_str().is_some_and(|text| text.starts_with(IN_MEMORY) && text.ends_with('>'))
}

impl Value {
    /// The array of this name in a VTK file.
    pub fn named_array(file: impl Into<PathBuf>, array: impl Into<String>) -> Self {
        Self::NamedArray { file: ArraySource::Path(file.into()), array: array.into() }
    }

    /// The arrays that this value names.
    pub fn sources_mut(&mut self) -> Vec<&mut ArraySource> {
        match self {
            Self::Array { file } | Self::NamedArray { file, .. } => vec![file],
            Self::Number(_) | Self::Expression(_) => Vec::new(),
        }
    }
}

impl Vector {
    /// The arrays that this vector or its components name.
    pub fn sources_mut(&mut self) -> Vec<&mut ArraySource> {
        match self {
            Self::Array { file } => vec![file],
            Self::Components(components) => components.iter_mut().flat_map(Value::sources_mut).collect(),
        }
    }
}

macro_rules! conversions {
    ($($target:ty { $($name:ident: $source:ty => $converted:expr),* $(,)? })*) => {$($(
        impl From<$source> for $target {
            fn from($name: $source) -> Self {
                $converted
            }
        }
    )*)*};
}

conversions! {
    ArraySource {
        path: &str => Self::Path(path.into()),
        path: String => Self::Path(path.into()),
        path: &Path => Self::Path(path.into()),
        path: PathBuf => Self::Path(path),
        array: Array => Self::Array(array),
    }
    Value {
        number: f64 => Self::Number(number),
        number: i32 => Self::Number(number.into()),
        expression: &str => Self::Expression(expression.into()),
        expression: String => Self::Expression(expression),
        path: &Path => Self::Array { file: path.into() },
        path: PathBuf => Self::Array { file: path.into() },
        array: Array => Self::Array { file: array.into() },
    }
    Vector {
        path: &Path => Self::Array { file: path.into() },
        path: PathBuf => Self::Array { file: path.into() },
        array: Array => Self::Array { file: array.into() },
    }
}

impl<V: Into<Value>, const N: usize> From<[V; N]> for Vector {
    fn from(components: [V; N]) -> Self {
        Self::Components(components.into_iter().map(Into::into).collect())
    }
}

impl<V: Into<Value>> From<Vec<V>> for Vector {
    fn from(components: Vec<V>) -> Self {
        Self::Components(components.into_iter().map(Into::into).collect())
    }
}

impl Serialize for ArraySource {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Path(path) => path.serialize(serializer),
            Self::Array(array) => {
                let extents: Vec<String> = array.shape().iter().map(usize::to_string).collect();
                serializer.serialize_str(&format!("{IN_MEMORY}{} {}>", extents.join("x"), array.checksum()))
            }
        }
    }
}

impl<'de> Deserialize<'de> for ArraySource {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(SourceVisitor)
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ValueVisitor)
    }
}

impl<'de> Deserialize<'de> for Vector {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(VectorVisitor)
    }
}

/// The table `{ file = "…" }`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FileTable {
    file: ArraySource,
}

/// The same, which may name one of the file's arrays.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ArrayTable {
    file: ArraySource,
    array: Option<String>,
}

fn file_entry<'de, M: MapAccess<'de>>(map: M) -> Result<ArraySource, M::Error> {
    FileTable::deserialize(de::value::MapAccessDeserializer::new(map)).map(|table| table.file)
}

struct SourceVisitor;

impl Visitor<'_> for SourceVisitor {
    type Value = ArraySource;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the path of a .npy or PNG file, in quotes")
    }

    fn visit_str<E: de::Error>(self, path: &str) -> Result<ArraySource, E> {
        if path.is_empty() {
            return Err(E::invalid_value(de::Unexpected::Str(path), &self));
        }
        let index = path
            .strip_prefix(IN_MEMORY)
            .and_then(|rest| rest.strip_prefix('#')?.strip_suffix('>')?.parse().ok());
        let lent = LENT.with_borrow(|arrays| arrays.get::<usize>(index?).cloned());
        Ok(lent.map_or_else(|| path.into(), ArraySource::Array))
    }
}

struct ValueVisitor;

impl<'de> Visitor<'de> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number, an expression in quotes, or { file = \"…\" }")
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Value, E> {
        Ok(Value::Number(number))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Value, E> {
        Ok(Value::Number(number as f64))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Value, E> {
        Ok(Value::Number(number as f64))
    }

    fn visit_str<E: de::Error>(self, expression: &str) -> Result<Value, E> {
        Ok(expression.into())
    }

    fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<Value, M::Error> {
        Ok(match ArrayTable::deserialize(de::value::MapAccessDeserializer::new(map))? {
            ArrayTable { file, array: None } => Value::Array { file },
            ArrayTable { file, array: Some(array) } => Value::NamedArray { file, array },
        })
    }
}

struct VectorVisitor;

impl<'de> Visitor<'de> for VectorVisitor {
    type Value = Vector;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            "a list with a number or an expression for each axis, such as [0.1, 0], or { file = \"…\" }",
        )
    }

    fn visit_seq<S: SeqAccess<'de>>(self, components: S) -> Result<Vector, S::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(components)).map(Vector::Components)
    }

    fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<Vector, M::Error> {
        file_entry(map).map(|file| Vector::Array { file })
    }
}
