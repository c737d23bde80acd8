//! The `[poisson]` table, for case files and for Rust alike.

pub use pentad_fft::axis::Centering;
use pentad_io::value::{ArrayName, ArraySource, Value};
pub use pentad_io::volume::LengthUnit;
use schemars::JsonSchema;
use serde::de::{self, Deserializer, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};

/// The potential of a charge density on a uniform grid: −permittivity · Laplacian(potential) = source.
///
/// The grid follows from `cells` with `size` or `spacing`, or from the source's file. The case needs no `[run]`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Poisson {
    /// The number of values along each of one to three axes, x first: of cells, or of nodes with node
    /// centering. The default is the source file's.
    pub cells: Option<Vec<usize>>,
    /// The length of the domain along each axis, from face to face.
    pub size: Option<Vec<f64>>,
    /// The distance between values, in place of `size`. The default is the source file's, or with `cells` 1.
    pub spacing: Option<Spacing>,
    /// The position of the domain's lowest corner, in the coordinates that expressions, point charges and
    /// grid files share. The default is that of the files or of `charges.padding`, or 0.
    pub origin: Option<Vec<f64>>,
    /// The unit of the case's lengths. Files in another one are converted, and keep their charge.
    /// The default is that of the files, which must then agree.
    pub length_unit: Option<LengthUnit>,
    /// Where the values lie. The default is `"cell"`. It must be given if a file's points carry charge up to a wall.
    pub centering: Option<Centering>,
    /// The discrete Laplacian.
    pub kernel: Kernel,
    /// The permittivity. The default is 1, which makes a point charge's potential q / 4πr.
    pub permittivity: Option<f64>,
    /// The Debye length, which adds permittivity · potential / screening_length² to the left side.
    pub screening_length: Option<f64>,
    /// The charge density. Its file may be `.npy`, `.npz`, Gaussian cube, OpenDX or VTK.
    pub source: Option<Value>,
    /// Point charges, which are spread on the grid and added to the source.
    pub charges: Option<Charges>,
    /// The faces of the domain. Those left out are open where the `pbc` of the charges' file says so.
    pub boundary: Boundary,
    /// The formats in which `final/` gets the potential and the field, besides `.npy`.
    pub formats: Vec<Format>,
}

/// The distance between values.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Spacing {
    /// The same along every axis.
    Same(f64),
    /// One for each axis.
    Each(Vec<f64>),
}

/// A discrete Laplacian.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "PoissonKernel")]
#[non_exhaustive]
pub enum Kernel {
    /// Second differences, on seven points in 3D. In open space its inverse is the lattice Green's function.
    #[default]
    Fd2,
    /// The exact Laplacian of the waves that the grid can hold, for smooth sources. One that does not fit the
    /// walls is solved by `fd2`.
    Spectral,
}

/// Point charges, from a file or from a list.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Charges {
    /// A PQR file, an extended XYZ file, or a CSV file with the columns `x`, `y`, `z` and `charge`. Or an
    /// array with such a row for each charge.
    pub file: Option<ArraySource>,
    /// Which of the arrays in an `.npz` file holds those rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub array: Option<ArrayName>,
    /// The name of the file's column of charges. The default is `charge`, `charges`, `q` or `partial_charge`,
    /// or else `initial_charges`.
    pub column: Option<String>,
    /// Charges written out, each as its coordinates and then its charge.
    pub points: Option<Vec<Vec<f64>>>,
    /// The number of points along each axis over which a B-spline spreads a charge, from 1 to 12. The
    /// default, 4, is the cubic spline.
    pub order: Option<usize>,
    /// Makes the domain the box around the charges with this much room on each side, or a little more. A
    /// periodic axis of the file's lattice keeps its length.
    pub padding: Option<f64>,
}

pentad_core::boundary_table!(Face, "PoissonBoundary");

/// What holds at a face. A file of values has the face's shape, or the grid's, whose outermost layer is taken.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[schemars(rename = "PoissonFace")]
#[non_exhaustive]
pub enum Face {
    /// The domain repeats. The opposite face must be periodic too.
    Periodic,
    /// Space goes on, without charge. The opposite face must be open too, and the others open or periodic.
    Open,
    /// This potential (Dirichlet).
    Value(Value),
    /// This derivative of the potential along the outward normal (Neumann).
    Gradient(Value),
}

/// A format of grid files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "GridFormat")]
#[non_exhaustive]
pub enum Format {
    /// VTK's XML image, `.vti`, for ParaView.
    Vtk,
    /// Gaussian cube, in bohr, with a file for each component of the field.
    Cube,
    /// OpenDX, in ångström, with a file for each component of the field.
    Dx,
}

impl Poisson {
    /// A periodic grid of these cells at unit spacing, without a source.
    pub fn new(cells: impl Into<Vec<usize>>) -> Self {
        Self { cells: Some(cells.into()), ..Self::default() }
    }

    pentad_core::setters!(
        size: impl Into<Vec<f64>>, spacing: impl Into<Spacing>, origin: impl Into<Vec<f64>>,
        length_unit: LengthUnit, permittivity: f64, screening_length: f64, source: impl Into<Value>,
        charges: Charges
    );

    /// Sets where the values lie.
    #[must_use]
    pub fn centering(self, centering: Centering) -> Self {
        Self { centering: Some(centering), ..self }
    }

    /// Sets the discrete Laplacian.
    #[must_use]
    pub fn kernel(self, kernel: Kernel) -> Self {
        Self { kernel, ..self }
    }

    /// Sets the faces of the domain, or with one [`Face`] all of them.
    #[must_use]
    pub fn boundary(self, boundary: impl Into<Boundary>) -> Self {
        Self { boundary: boundary.into(), ..self }
    }
}

impl Charges {
    /// No charges yet.
    pub fn new() -> Self {
        Self::default()
    }

    pentad_core::setters!(
        file: impl Into<ArraySource>, column: impl Into<String>, points: impl Into<Vec<Vec<f64>>>, order: usize,
        padding: f64, array: impl Into<ArrayName>
    );
}

impl Face {
    /// A wall at this potential.
    pub fn value(value: impl Into<Value>) -> Self {
        Self::Value(value.into())
    }

    /// A wall with this outward derivative.
    pub fn gradient(gradient: impl Into<Value>) -> Self {
        Self::Gradient(gradient.into())
    }
}

impl From<f64> for Spacing {
    fn from(spacing: f64) -> Self {
        Self::Same(spacing)
    }
}

impl<const N: usize> From<[f64; N]> for Spacing {
    fn from(spacing: [f64; N]) -> Self {
        Self::Each(spacing.into())
    }
}

impl<'de> Deserialize<'de> for Spacing {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(SpacingVisitor)
    }
}

struct SpacingVisitor;

impl<'de> Visitor<'de> for SpacingVisitor {
    type Value = Spacing;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a number, or a list with one for each axis")
    }

    fn visit_f64<E: de::Error>(self, spacing: f64) -> Result<Spacing, E> {
        Ok(spacing.into())
    }

    fn visit_i64<E: de::Error>(self, spacing: i64) -> Result<Spacing, E> {
        self.visit_f64(spacing as f64)
    }

    fn visit_seq<S: SeqAccess<'de>>(self, each: S) -> Result<Spacing, S::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(each)).map(Spacing::Each)
    }
}
