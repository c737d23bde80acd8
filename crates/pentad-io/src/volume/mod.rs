//! Values on a uniform grid, in the files of chemistry and of visualisation.

mod choice;
mod cube;
mod dx;
mod image;
mod legacy;
mod write;

pub use choice::Choice;
pub use write::Part;

use crate::array::{Array, element_count};
use crate::text::{self, Line, Text};
use crate::{input, npy, picture};
use pentad_core::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::path::Path;

/// A unit of length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum LengthUnit {
    /// The unit of DX, PQR and XYZ files.
    Angstrom,
    /// The unit of cube files.
    Bohr,
    /// Ten ångström.
    Nanometer,
}

impl LengthUnit {
    /// One of this unit in another.
    pub fn in_units_of(self, other: Self) -> f64 {
        let angstroms = |unit| match unit {
            Self::Angstrom => 1.0,
            // CODATA 2018.
            Self::Bohr => 0.529_177_210_903,
            Self::Nanometer => 10.0,
        };
        angstroms(self) / angstroms(other)
    }
}

impl fmt::Display for LengthUnit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A format that a [`Volume`] is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// NumPy's, which holds the values alone.
    Npy,
    /// VTK's XML image.
    Vti,
    /// VTK's legacy text.
    Vtk,
    /// Gaussian's.
    Cube,
    /// OpenDX, as APBS writes it.
    Dx,
}

impl Format {
    /// The format that an extension in lower case stands for.
    pub fn named(extension: &str) -> Option<Self> {
        match extension {
            "npy" => Some(Self::Npy),
            "vti" => Some(Self::Vti),
            "vtk" => Some(Self::Vtk),
            "cube" | "cub" => Some(Self::Cube),
            "dx" => Some(Self::Dx),
            _ => None,
        }
    }

    /// The unit of its lengths, if it has one.
    pub fn unit(self) -> Option<LengthUnit> {
        match self {
            Self::Cube => Some(LengthUnit::Bohr),
            Self::Dx => Some(LengthUnit::Angstrom),
            Self::Npy | Self::Vti | Self::Vtk => None,
        }
    }
}

/// Where the points of a grid lie.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    /// The first point.
    pub first: [f64; 3],
    /// The step from a point to the next along each of the grid's axes.
    pub steps: [[f64; 3]; 3],
    /// The unit of these, if it is known.
    pub unit: Option<LengthUnit>,
}

impl Placement {
    /// A grid along x, y and z.
    pub fn upright(first: [f64; 3], spacing: [f64; 3], unit: Option<LengthUnit>) -> Self {
        let step = |axis: usize| [0, 1, 2].map(|along| if along == axis { spacing[axis] } else { 0.0 });
        Self { first, steps: [0, 1, 2].map(step), unit }
    }

    /// The spacing of an upright grid.
    pub fn spacing(&self) -> [f64; 3] {
        [0, 1, 2].map(|axis| self.steps[axis][axis])
    }

    /// The same points in another unit, if both are known.
    #[must_use]
    pub fn converted(self, unit: Option<LengthUnit>) -> Self {
        let Some((old, new)) = self.unit.zip(unit) else { return self };
        let scale = |vector: [f64; 3]| vector.map(|length| length * old.in_units_of(new));
        Self { first: scale(self.first), steps: self.steps.map(scale), unit }
    }
}

/// Fails unless three vectors point along x, y and z. `what` is their owner, as in "its grid".
pub(crate) fn require_upright(vectors: &[[f64; 3]; 3], what: &str) -> Result<()> {
    for (axis, vector) in vectors.iter().enumerate() {
        let across =
            (0..3).filter(|&along| along != axis).map(|along| vector[along].abs()).fold(0.0, f64::max);
        if vector[axis] <= 0.0 || across > 1e-9 * vector[axis] {
            let fault = if across > 0.0 { "is skewed or rotated" } else { "has no positive length" };
            return Err(Error::input(format!("{what} {fault}: axis {} is {vector:?}", axis + 1))
                .with_remedy("resample a grid on axes that point along x, y and z, or give a crystal its orthogonal cell"));
        }
    }
    Ok(())
}

/// An atom, as a cube file lists it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Atom {
    /// The atomic number.
    pub number: i64,
    /// The charge of its nucleus.
    pub charge: f64,
    /// Its position, in the grid's unit.
    pub position: [f64; 3],
}

/// Values on a grid.
#[derive(Clone, Debug)]
pub struct Volume {
    /// Of shape `(nz, ny, nx)`, `(ny, nx)`, `(nx)` or `(nz, ny, nx, components)`.
    pub values: Array,
    /// Where they lie, if the file says.
    pub placement: Option<Placement>,
    /// Whether the file says that they belong to cells, as VTK can.
    pub is_on_cells: bool,
    /// The atoms of a cube file.
    pub atoms: Vec<Atom>,
    /// Which array this is, if the file has several and none was asked for.
    pub choice: Option<Choice>,
}

impl From<Array> for Volume {
    fn from(values: Array) -> Self {
        Self { values, placement: None, is_on_cells: false, atoms: Vec::new(), choice: None }
    }
}

impl Volume {
    /// Reads a `.npy`, PNG, VTK, cube or DX file, whatever its name. Its grid must be upright.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_array(path, None)
    }

    /// [`open`](Self::open) for the array of this name in a VTK file. Without a name it is the active one.
    pub fn open_array(path: &Path, name: Option<&str>) -> Result<Self> {
        let volume = Self::read(path, name)?;
        if let Some(placement) = &volume.placement {
            require_upright(&placement.steps, &format!("the grid of {}", path.display()))?;
        }
        Ok(volume)
    }

    /// [`open`](Self::open) for a grid with any axes.
    pub fn open_any(path: &Path) -> Result<Self> {
        Self::read(path, None)
    }

    fn read(path: &Path, name: Option<&str>) -> Result<Self> {
        let head = input::head(path);
        if !path.is_file()
            || [npy::read::MAGIC, picture::MAGIC, b"PK\x03"].iter().any(|magic| head.starts_with(magic))
        {
            return Array::open(path).and_then(|array| choice::refuse_name(name).map(|()| array.into()));
        }
        if encoding_rs::UTF_8.decode(&head).0.contains("<VTKFile") {
            let bytes = input::contents(path).map_err(|cause| Error::input(cause.to_string()));
            return bytes.and_then(|bytes| image::read((*bytes).as_ref(), name)).map_err(|error| {
                Error::input(format!("cannot read {}: {}", path.display(), error.message()))
                    .with_remedy(error.remedy().unwrap_or("the file is cut short or damaged: write it again"))
            });
        }
        // Binary values under a header of text are left to their format's reader, which knows the cure.
        Self::parse_array(&Text::new(path.display(), text::read(path, text::DATA_LIMIT)?), name)
    }

    /// Reads the text of a cube, DX or legacy VTK file.
    pub fn parse(text: &Text) -> Result<Self> {
        Self::parse_array(text, None)
    }

    fn parse_array(text: &Text, name: Option<&str>) -> Result<Self> {
        let has = |word: &str| text.lines().take(8).any(|line| line.text.to_lowercase().contains(word));
        if has("gridpositions") {
            choice::refuse_name(name).and_then(|()| dx::read(text))
        } else if text.lines().take(8).any(|line| legacy::is_dataset(&line)) {
            legacy::read(text, name)
        } else {
            choice::refuse_name(name).and_then(|()| cube::read(text))
        }
    }

    /// The points along x, y and z, and the numbers at each.
    pub fn extents(&self) -> Result<([usize; 3], usize)> {
        match *self.values.shape() {
            _ if self.values.is_empty() => {
                Err(Error::input("the array is empty").with_remedy("check the file"))
            }
            [nx] => Ok(([nx, 1, 1], 1)),
            [ny, nx] => Ok(([nx, ny, 1], 1)),
            [nz, ny, nx] => Ok(([nx, ny, nz], 1)),
            [nz, ny, nx, components] => Ok(([nx, ny, nz], components)),
            ref shape => Err(Error::input(format!("an array of shape {shape:?} is not a grid"))
                .with_remedy("give one to three axes, and at most one more for components")),
        }
    }
}

/// The index in C order of the value that is the `count`th when z runs fastest.
fn z_fastest([nx, ny, nz]: [usize; 3], count: usize) -> usize {
    (count % nz * ny + count / nz % ny) * nx + count / (nz * ny)
}

/// The three numbers that follow the first `skip` words of a line.
fn vector(line: Line<'_>, skip: usize, what: &str) -> Result<[f64; 3]> {
    let number = |axis| line.real(line.columns().nth(skip + axis).unwrap_or_default(), what);
    Ok([number(0)?, number(1)?, number(2)?])
}

/// A count of points, from 1.
fn count(line: Line<'_>, value: f64) -> Result<usize> {
    if value < 1.0 || value.fract() != 0.0 {
        return Err(line
            .error(format_args!("an axis has {value} points"))
            .with_remedy("give a whole number from 1"));
    }
    Ok(value as usize)
}

/// Reads as many numbers as `extents` promise, into C order. In the file x runs fastest, or z if
/// it goes `by_columns`.
fn values<'a>(
    text: &Text,
    lines: impl Iterator<Item = Line<'a>>,
    extents: &[usize],
    by_columns: bool,
) -> Result<Vec<f64>> {
    let mismatch = |found: &str| {
        text.error(format_args!("its header promises {extents:?} values, but {found}"))
            .with_remedy("the file is truncated or damaged: write it again")
    };
    let total = element_count(extents).filter(|&total| total <= text.bytes() / 2 + 1);
    let total = total.ok_or_else(|| mismatch("it is far too short for them"))?;
    let (mut values, mut found) = (vec![0.0; total], 0);
    for line in lines {
        for word in line.columns() {
            let place = match *extents {
                _ if found == total => return Err(mismatch(&format!("more follow on line {}", line.number))),
                [nx, ny, nz] if by_columns => z_fastest([nx, ny, nz], found),
                _ => found,
            };
            values[place] = line.real(word, "a value")?;
            found += 1;
        }
    }
    if found < total {
        return Err(mismatch(&format!("it ends after {found}")));
    }
    if text.ends_in_a_line() && last_number_is_short(text) {
        return Err(mismatch("the last has fewer digits than those before it, and no line ending"));
    }
    Ok(values)
}

/// Whether a text ends in a number that is shorter than the fixed width of those before it, as `1.5E-1` is
/// after `1.5E-12`.
fn last_number_is_short(text: &Text) -> bool {
    const COMPARED: usize = 8;
    let lines = text.lines().skip(text.lines().count().saturating_sub(COMPARED + 1));
    let words: Vec<_> = lines.flat_map(Line::columns).collect();
    let Some([before @ .., last]) = words.last_chunk::<{ COMPARED + 1 }>() else { return false };
    let width = |word: &str| word.trim_start_matches('-').len();
    let is_fixed = |word: &&str| word.contains(['e', 'E', 'd', 'D']) && width(word) == width(before[0]);
    text::number(last).is_some() && before.iter().all(is_fixed) && width(last) < width(before[0])
}

/// Whether a line starts with a word that is no number, which ends a run of values.
fn is_keyword(line: &Line<'_>) -> bool {
    line.words()
        .next()
        .is_some_and(|word| word.starts_with(char::is_alphabetic) && text::number(word).is_none())
}

/// The shape of an array of these points and components.
fn shape([nx, ny, nz]: [usize; 3], components: usize) -> Vec<usize> {
    if components == 1 { vec![nz, ny, nx] } else { vec![nz, ny, nx, components] }
}
