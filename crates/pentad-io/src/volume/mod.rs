//! Values on a uniform grid, in the files of chemistry and of visualisation.

mod cube;
mod dx;
mod image;
mod legacy;

use crate::array::{Array, element_count};
use crate::atomic::Draft;
use crate::text::{Line, Text};
use crate::{npy, picture};
use pentad_core::array::{ArrayInfo, ElementType, Elements};
use pentad_core::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fmt::{self, Write};
use std::io::Read;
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
    /// The format that a file's name ends in.
    pub fn of(path: &Path) -> Result<Self> {
        match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "npy" => Ok(Self::Npy),
            "vti" => Ok(Self::Vti),
            "vtk" => Ok(Self::Vtk),
            "cube" | "cub" => Ok(Self::Cube),
            "dx" => Ok(Self::Dx),
            _ => {
                Err(Error::input(format!("the name {} does not tell which format to write", path.display()))
                    .with_remedy("end it in .npy, .vti, .vtk, .cube or .dx"))
            }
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
                .with_remedy("resample it on axes that point along x, y and z"));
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
    /// The atoms of a cube file.
    pub atoms: Vec<Atom>,
}

impl From<Array> for Volume {
    fn from(values: Array) -> Self {
        Self { values, placement: None, atoms: Vec::new() }
    }
}

impl Volume {
    /// Reads a `.npy`, PNG, VTK, cube or DX file, whatever its name. Its grid must be upright.
    pub fn open(path: &Path) -> Result<Self> {
        let volume = Self::open_any(path)?;
        if let Some(placement) = &volume.placement {
            require_upright(&placement.steps, &format!("the grid of {}", path.display()))?;
        }
        Ok(volume)
    }

    /// [`open`](Self::open) for a grid with any axes.
    pub fn open_any(path: &Path) -> Result<Self> {
        let mut head = Vec::new();
        let has_head = path.is_file()
            && std::fs::File::open(path).and_then(|file| file.take(256).read_to_end(&mut head)).is_ok();
        if !has_head
            || [npy::read::MAGIC, picture::MAGIC, b"PK\x03"].iter().any(|magic| head.starts_with(magic))
        {
            return Array::open(path).map(Self::from);
        }
        if String::from_utf8_lossy(&head).contains("<VTKFile") {
            let bytes = std::fs::read(path).map_err(|cause| Error::input(cause.to_string()));
            return bytes.and_then(|bytes| image::read(&bytes)).map_err(|error| {
                Error::input(format!("cannot read {}: {}", path.display(), error.message()))
                    .with_remedy(error.remedy().unwrap_or("the file is cut short or damaged: write it again"))
            });
        }
        Self::parse(&Text::open(path)?)
    }

    /// Reads the text of a cube, DX or legacy VTK file.
    pub fn parse(text: &Text) -> Result<Self> {
        let has = |word: &str| text.lines().take(8).any(|line| line.text.to_lowercase().contains(word));
        if has("gridpositions") {
            dx::read(text)
        } else if has("structured_points") {
            legacy::read(text)
        } else {
            cube::read(text)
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

    /// Writes the values under a name. Lengths are converted to the format's unit if both are known,
    /// and a grid without a placement gets unit spacing.
    pub fn save(&self, path: &Path, format: Format, name: &str) -> Result<()> {
        let (points, components) = self.extents()?;
        if components > 1 && format.unit().is_some() {
            return Err(Error::input(format!(
                "a {format:?} file holds one number a point, not {components}"
            ))
            .with_remedy("write .vti, or one file for each component"));
        }
        let placement = self.placement.unwrap_or(Placement::upright([0.0; 3], [1.0; 3], None));
        let scale = placement.unit.zip(format.unit()).map_or(1.0, |(old, new)| old.in_units_of(new));
        let grid = Grid {
            name,
            points,
            components,
            placement: placement.converted(format.unit()),
            values: &self.values,
        };
        match format {
            Format::Npy => {
                let mut writer = npy::Writer::create(path, &grid.info())?;
                grid.pieces(|offset, piece| writer.write(offset, piece))?;
                writer.finish()
            }
            Format::Vti => image::write(path, &grid),
            Format::Vtk => legacy::write(path, &grid),
            Format::Cube => cube::write(path, &grid, &self.atoms, scale),
            Format::Dx => dx::write(path, &grid),
        }
    }
}

/// A volume as the writers take it.
struct Grid<'a> {
    name: &'a str,
    points: [usize; 3],
    components: usize,
    placement: Placement,
    values: &'a Array,
}

impl Grid<'_> {
    fn info(&self) -> ArrayInfo {
        let element = if self.values.is_single_precision() { ElementType::F32 } else { ElementType::F64 };
        ArrayInfo { name: self.name.into(), shape: self.values.shape().into(), element }
    }

    /// Hands out the values in the type of [`info`](Self::info).
    fn pieces(&self, mut sink: impl FnMut(u64, Elements<'_>) -> Result<()>) -> Result<()> {
        const PIECE: usize = 3 << 12;
        (0..self.values.len()).step_by(PIECE).try_for_each(|offset| {
            let mut wide = vec![0.0; PIECE.min(self.values.len() - offset)];
            self.values.read(offset, &mut wide);
            if !self.values.is_single_precision() {
                return sink(offset as u64, Elements::F64(&wide));
            }
            sink(offset as u64, Elements::F32(&wide.iter().map(|&value| value as f32).collect::<Vec<_>>()))
        })
    }

    /// Writes a text file: the head, the values in the order of `index` with digits that read back
    /// exactly, and the tail. A line ends where `ends_line` says of the count so far.
    fn write_text(
        &self,
        path: &Path,
        [head, tail]: [&str; 2],
        index: impl Fn(usize) -> usize,
        ends_line: impl Fn(usize) -> bool,
    ) -> Result<()> {
        let (mut draft, mut position, mut text) = (Draft::create(path)?, 0, head.to_owned());
        for count in 1..=self.values.len() {
            let (value, is_last) = (self.values.get(index(count - 1)), count == self.values.len());
            let end = if is_last || ends_line(count) { '\n' } else { ' ' };
            let _ = match self.values.is_single_precision() {
                true => write!(text, "{:e}{end}", value as f32),
                false => write!(text, "{value:e}{end}"),
            };
            text += if is_last { tail } else { "" };
            if is_last || text.len() > 1 << 16 {
                draft.write_at(position, text.as_bytes())?;
                position += text.len() as u64;
                text.clear();
            }
        }
        draft.commit()
    }
}

/// The index in C order of the value that is the `count`th when z runs fastest.
fn z_fastest([nx, ny, nz]: [usize; 3], count: usize) -> usize {
    (count % nz * ny + count / nz % ny) * nx + count / (nz * ny)
}

/// Three numbers with blanks between them.
fn triple(vector: [f64; 3]) -> String {
    vector.map(|value| format!("{value:.15e}")).join(" ")
}

/// The three numbers that follow the first `skip` words of a line.
fn vector(line: Line<'_>, skip: usize, what: &str) -> Result<[f64; 3]> {
    let number = |axis| line.real(line.words().nth(skip + axis).unwrap_or_default(), what);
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
        for word in line.words() {
            let place = match *extents {
                _ if found == total => return Err(mismatch(&format!("more follow on line {}", line.number))),
                [nx, ny, nz] if by_columns => z_fastest([nx, ny, nz], found),
                _ => found,
            };
            values[place] = line.real(word, "a value")?;
            found += 1;
        }
    }
    if found < total { Err(mismatch(&format!("it ends after {found}"))) } else { Ok(values) }
}

/// Whether a line starts with a word that is no number, which ends a run of values.
fn is_keyword(line: &Line<'_>) -> bool {
    line.words()
        .next()
        .is_some_and(|word| word.starts_with(char::is_alphabetic) && crate::text::number(word).is_none())
}

/// The shape of an array of these points and components.
fn shape([nx, ny, nz]: [usize; 3], components: usize) -> Vec<usize> {
    if components == 1 { vec![nz, ny, nx] } else { vec![nz, ny, nx, components] }
}
