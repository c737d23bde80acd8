//! Settings that vary in space or time: a number, an expression, or an array.

use crate::array::Array;
use crate::choice::refuse_name;
use crate::scan::Voxel;
use crate::volume::Volume;
use pentad_core::{Error, Result};
use schemars::JsonSchema;
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::cell::RefCell;
use std::fmt;
use std::path::{Path, PathBuf};

/// Where an array comes from.
#[derive(Clone, Debug, PartialEq, JsonSchema)]
#[schemars(untagged, deny_unknown_fields)]
#[non_exhaustive]
pub enum ArraySource {
    /// A file.
    Path(PathBuf),
    /// One of the arrays in a file, whose name is the key `array`.
    Named {
        /// The file.
        file: PathBuf,
        /// The array's name.
        #[schemars(with = "ArrayName")]
        array: String,
    },
    /// An array in memory. A saved case shows only its shape and checksum.
    #[schemars(skip)]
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
    /// One number for each cell. In a file of several arrays, the key `array` names one.
    #[serde(serialize_with = "FileTable::write")]
    #[schemars(with = "FileTable")]
    Array {
        /// The array.
        file: ArraySource,
    },
}

/// A vector that may vary in space and time.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Vector {
    /// One value for each axis.
    Components(Vec<Value>),
    /// One vector for each cell, with the components last. In a file of several arrays, the key `array` names one.
    #[serde(serialize_with = "FileTable::write")]
    #[schemars(with = "FileTable")]
    Array {
        /// The array.
        file: ArraySource,
    },
}

/// The name of one of a file's arrays.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected an array's name in quotes, or an orbital's number")]
pub enum ArrayName {
    /// Its name in a VTK or `.npz` file.
    Name(String),
    /// The number of an orbital in a cube file, or else of a value at each of its points, from 1.
    Number(i64),
}

impl<S: Into<String>> From<S> for ArrayName {
    fn from(name: S) -> Self {
        Self::Name(name.into())
    }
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
    /// The array of this name in an `.npz`, VTK or cube file.
    pub fn named(file: impl Into<PathBuf>, array: impl Into<String>) -> Self {
        Self::Named { file: file.into(), array: array.into() }
    }

    /// The source that the keys `file` and `array` of a table stand for.
    pub fn with_name(self, name: Option<ArrayName>) -> Result<Self> {
        let refusal = |cause| Err(Error::input(cause).with_remedy("leave out `array`"));
        match (self, name) {
            (source, None) => Ok(source),
            (Self::Path(file), Some(ArrayName::Name(name))) => Ok(Self::named(file, name)),
            (Self::Path(file), Some(ArrayName::Number(number))) => Ok(Self::named(file, number.to_string())),
            (Self::Named { .. }, Some(_)) => refusal("the array is named twice"),
            (Self::Array(_), Some(_)) => refusal("an array in memory has no name"),
        }
    }

    /// The opposite of [`with_name`](Self::with_name).
    pub fn keys(&self) -> (Self, Option<ArrayName>) {
        match self {
            Self::Named { file, array } => (Self::Path(file.clone()), Some(array.into())),
            _ => (self.clone(), None),
        }
    }

    /// The array itself, from memory, from NumPy's files or from a picture. A relative path starts from `folder`.
    pub fn open(&self, folder: &Path) -> Result<Array> {
        self.open_with(folder, |path, name| Array::open_with(path, name, false))
    }

    /// The same for an array that may be [complex](Array::open_complex).
    pub fn open_complex(&self, folder: &Path) -> Result<Array> {
        self.open_with(folder, |path, name| Array::open_with(path, name, true))
    }

    /// The same for values on a grid, which may be in [any of its formats](Volume::open).
    pub fn open_grid(&self, folder: &Path) -> Result<Volume> {
        self.open_with(folder, Volume::open_array)
    }

    /// The same for the triangles of a [mesh](crate::mesh::open).
    pub fn open_mesh(&self, folder: &Path) -> Result<Array> {
        self.open_with(folder, |path, name| match name {
            Some(_) => Array::open_with(path, name, false),
            None => crate::mesh::open(path),
        })
    }

    /// The same for the stored values of [images](crate::scan::open).
    pub fn open_images(&self, folder: &Path) -> Result<Array> {
        self.open_with(folder, |path, name| refuse_name(name).and_then(|()| crate::scan::open(path)))
    }

    /// The same for [raw voxels](crate::scan::open_raw) of this shape.
    pub fn open_raw(&self, folder: &Path, voxel: Voxel, shape: &[usize]) -> Result<Array> {
        self.open_with(folder, |path, name| {
            refuse_name(name).and_then(|()| crate::scan::open_raw(path, voxel, shape))
        })
    }

    fn open_with<T: From<Array>>(
        &self,
        folder: &Path,
        open: impl FnOnce(&Path, Option<&str>) -> Result<T>,
    ) -> Result<T> {
        match self {
            Self::Array(array) => Ok(array.clone().into()),
            Self::Path(path) if stands_for_memory(path) => Err(Error::input(format!(
                "{} stands for an array that a program passed in memory",
                path.display()
            ))
            .with_remedy("pass the array again, or save it as a .npy file and name that")),
            Self::Path(path) => open(&folder.join(path), None),
            Self::Named { file, array } => open(&folder.join(file), Some(array)),
        }
    }

    /// Whether this is an array and no text, for settings that take either. The path must be absolute.
    pub fn is_array(&self) -> bool {
        let Self::Path(path) = self else { return true };
        stands_for_memory(path) || Array::is_numpy(&crate::input::head(path))
    }

    /// Turns a path that is relative to `folder` into one that holds from any working directory.
    pub fn make_absolute(&mut self, folder: &Path) {
        if let Self::Path(path) | Self::Named { file: path, .. } = self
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
    /// The arrays that this value names.
    pub fn sources_mut(&mut self) -> Vec<&mut ArraySource> {
        match self {
            Self::Array { file } => vec![file],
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
        file: ArraySource => Self::Array { file },
    }
    Vector {
        file: ArraySource => Self::Array { file },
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
            Self::Named { .. } => FileTable::write(self, serializer),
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

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct FileTable {
    /// The array, or the file that holds it.
    file: ArraySource,
    /// Which of the file's arrays to read.
    #[serde(skip_serializing_if = "Option::is_none")]
    array: Option<ArrayName>,
}

impl FileTable {
    fn read<'de, M: MapAccess<'de>>(map: M) -> Result<ArraySource, M::Error> {
        let Self { file, array } = Self::deserialize(de::value::MapAccessDeserializer::new(map))?;
        file.with_name(array).map_err(de::Error::custom)
    }

    fn write<S: Serializer>(source: &ArraySource, serializer: S) -> Result<S::Ok, S::Error> {
        let (file, array) = source.keys();
        Self { file, array }.serialize(serializer)
    }
}

struct SourceVisitor;

impl<'de> Visitor<'de> for SourceVisitor {
    type Value = ArraySource;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the path of a file in quotes, or { file = \"…\", array = \"…\" }")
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

    fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<ArraySource, M::Error> {
        FileTable::read(map)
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
        FileTable::read(map).map(Value::from)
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
        FileTable::read(map).map(Vector::from)
    }
}
