//! Values on a uniform grid, in the files of chemistry and of visualisation.

mod axes;
mod cube;
mod dx;
mod element;
mod grid;
mod image;
mod legacy;
mod numbers;
mod write;

pub use crate::choice::Choice;
pub use image::start_image;
pub use write::Part;

use crate::array::Array;
use crate::input::{self, unreadable};
use crate::picture;
use crate::text::{self, Text};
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
    /// Reads a `.npy`, `.npz`, PNG, VTK, cube or DX file, whatever its name. The axes of its grid must lie
    /// along x, y and z. Any that come in another order or point downwards are turned, with their values.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_array(path, None)
    }

    /// [`open`](Self::open) for the array of this name, in a file of several.
    pub fn open_array(path: &Path, name: Option<&str>) -> Result<Self> {
        let volume = axes::straightened(Self::read(path, name)?)?;
        if let Some(Placement { first, steps, .. }) = &volume.placement {
            if !steps.as_flattened().iter().chain(first).all(|length| length.is_finite()) {
                return Err(unreadable(path, &Error::input("the places of its points are not finite")));
            }
            require_upright(steps, &format!("the grid of {}", path.display()))?;
        }
        Ok(volume)
    }

    /// [`open`](Self::open) for a grid with any axes, which stay as they are.
    pub fn open_any(path: &Path) -> Result<Self> {
        Self::read(path, None)
    }

    /// Whether a file begins as NumPy's, a picture or VTK's do, even if it is damaged further on.
    pub fn recognises(path: &Path) -> bool {
        !matches!(Family::of(path), Family::Text)
    }

    fn read(path: &Path, name: Option<&str>) -> Result<Self> {
        match Family::of(path) {
            Family::Array => Array::open_with(path, name, false).map(Self::from),
            Family::Image => {
                image::read((*input::named(path)?).as_ref(), name).map_err(|error| unreadable(path, &error))
            }
            Family::Legacy(head) => legacy::read(path, &head, name),
            Family::Text => {
                // Binary values under a header of text are left to their format's reader, which knows the cure.
                let text = Text::new(path.display(), text::read(path, text::DATA_LIMIT)?);
                if text.lines().next().is_none() {
                    return Err(text
                        .error("it is empty")
                        .with_remedy("check that it is the right file, and whole"));
                }
                if dx::recognises(&text) { dx::read(&text, name) } else { cube::read(&text, name) }
            }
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

/// The formats that a file's first bytes leave open.
enum Family {
    /// NumPy's or PNG.
    Array,
    /// VTK's XML.
    Image,
    /// VTK's legacy format, with those bytes as text.
    Legacy(Text),
    /// Cube or DX.
    Text,
}

impl Family {
    fn of(path: &Path) -> Self {
        let head = input::head(path);
        // The reader of arrays tells what is wrong with a path that leads to no file.
        if !path.is_file() || Array::is_numpy(&head) || head.starts_with(picture::MAGIC) {
            return Self::Array;
        }
        let head = encoding_rs::UTF_8.decode(&head).0;
        if head.contains("<VTKFile") {
            return Self::Image;
        }
        let head = Text::new(path.display(), head);
        if legacy::recognises(&head) { Self::Legacy(head) } else { Self::Text }
    }
}

/// An error about what a text holds, with its name.
fn within(text: &Text, error: &Error) -> Error {
    text.error(error.message()).with_remedy(error.remedy().unwrap_or_default())
}

/// The shape of an array of these points and components.
fn shape([nx, ny, nz]: [usize; 3], components: usize) -> Vec<usize> {
    if components == 1 { vec![nz, ny, nx] } else { vec![nz, ny, nx, components] }
}
