//! The `[fluid]` table, for case files and for Rust alike.

mod far_field;
mod heat;
mod outputs;

pub use crate::collision::Collision;
pub use crate::lattice::Lattice;
pub use far_field::{InflowTurbulence, Sponge};
pub use heat::{Heat, HeatBoundary, HeatCondition};
pub use outputs::{Average, DerivedField, Extract, Plane};
pub use pentad_io::scan::Voxel;

use pentad_core::setters;
use pentad_core::solver::Length;
use pentad_io::value::{ArrayName, ArraySource, Value, Vector};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use std::collections::BTreeMap;

/// A weakly compressible fluid on a uniform grid, solved by the lattice Boltzmann method.
///
/// Without `size` all values are in lattice units, where a cell's side and a time step are 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Fluid {
    /// The set of velocities, which also fixes the number of dimensions.
    pub lattice: Lattice,
    /// The number of cells along each axis, x first.
    pub cells: Vec<usize>,
    /// The length of the domain along each axis. It selects physical units; cells must be square.
    pub size: Option<Vec<f64>>,
    /// The collision operator. The default is TRT, or one for fast flows where the Reynolds number of a cell is above 20.
    pub collision: Option<Collision>,
    /// The constant of Smagorinsky's eddy viscosity, which stands for the eddies that are smaller than a cell. The default is 0.1
    /// where the Reynolds number of a cell is above 100, and else 0.
    pub smagorinsky: Option<f64>,
    /// TRT's magic parameter. The default, 3/16, puts straight walls exactly half-way between cells.
    /// With a flow through a face, the default falls smoothly towards equal rates as a cell's Reynolds number grows.
    pub magic: Option<f64>,
    /// How the populations rest in memory. The default is the run's precision.
    pub storage: Option<Storage>,
    /// Whether a GPU streams a 3D grid in place, which is slower and takes 1.15 sets of populations for 2. By default it does
    /// where two do not fit. The results are the same.
    pub in_place: Option<bool>,
    /// The kinematic viscosity. In lattice units, give this or `omega`.
    pub viscosity: Option<f64>,
    /// The kinematic viscosity as a formula in `shear_rate`. `viscosity` is then its typical value, from which the time step follows.
    pub apparent_viscosity: Option<String>,
    /// The relaxation rate, between 0 and 2. In physical units it fixes the time step, in place of `mach`.
    pub omega: Option<f64>,
    /// The Mach number of `reference_velocity`. It fixes the time step in physical units. The default is 0.1
    /// or less, so that compressibility costs under 1%.
    pub mach: Option<f64>,
    /// The reference density, which the fluid has at `reference_pressure`. The default is 1.
    pub density: Option<f64>,
    /// kT, as an energy in the case's units. It gives the fluid thermal fluctuations.
    pub temperature: Option<f64>,
    /// The pressure of the fluid at rest, in the middle of the domain. The default follows from the outlet's
    /// pressure, or else the initial one, or is 0.
    pub reference_pressure: Option<f64>,
    /// The speed in the Mach, Reynolds and Strouhal numbers and in the force coefficients. The default
    /// is the inflow's highest speed, or else a wall's. A flow that a force or a pressure drives takes its mean
    /// velocity, and any other the highest speed at the start.
    pub reference_velocity: Option<f64>,
    /// The length in the Reynolds number, and the first body's `reference_length` unless that is given. The default
    /// is the first body's, or the domain's shortest side.
    pub reference_length: Option<f64>,
    /// A force per unit volume of fluid.
    pub force: Option<Vector>,
    /// Whether a constant force towards a wall, such as gravity, changes only the pressure, as in a liquid. That is
    /// the default. With `false` it compresses the lattice's gas.
    pub hydrostatic: Option<bool>,
    /// A temperature or a concentration that the flow carries, and its buoyancy.
    pub heat: Option<Heat>,
    /// Layers that absorb sound and vortices.
    pub sponge: Option<Sponge>,
    /// Turbulence at the face with the largest inflow.
    pub inflow_turbulence: Option<InflowTurbulence>,
    /// A time that comes before that of `[run]` and is left out of the means. By default none is added, and the
    /// means leave out the transient that the samples show.
    pub burn_in: Option<Length>,
    /// The time between the samples that serve the means, the test for a steady state and the test for
    /// divergence. The default follows from the sizes of the grid and the bodies.
    pub measure_every: Option<Length>,
    /// The state at the start. The default is rest, at the reference density.
    #[serde(default)]
    pub initial: Initial,
    /// The faces of the domain.
    #[serde(default)]
    pub boundary: Boundary,
    /// Solid bodies, by name.
    #[serde(default)]
    pub bodies: BTreeMap<String, Body>,
    /// Points at which the pressure and the velocity are recorded, as `name = [x, y]`.
    #[serde(default)]
    pub probes: BTreeMap<String, Vec<f64>>,
    /// Gathers time averages and Reynolds stresses in every cell.
    pub average: Option<Average>,
    /// More fields for `final/`, the snapshots and `field`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub derived_fields: Vec<DerivedField>,
    /// Slices, lines and coarser copies of the fields, by name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub extracts: BTreeMap<String, Extract>,
    /// Planes through which the flux is measured, by name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub planes: BTreeMap<String, Plane>,
    /// The names of the bodies whose surfaces go to `final/`, with the pressure and the shear stress on them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub surfaces: Vec<String>,
}

/// The type in which populations rest in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Storage {
    /// 16 bits, with 32-bit arithmetic: half the memory, and about three digits.
    F16,
    /// 32 bits.
    F32,
    /// 64 bits.
    F64,
}

/// The state at the start, which is put in equilibrium.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Initial {
    /// The density.
    pub density: Option<Value>,
    /// The pressure, in place of the density. Without either, eddies in a closed domain start with the pressure that
    /// balances them.
    pub pressure: Option<Value>,
    /// The velocity.
    pub velocity: Option<Vector>,
}

pentad_core::boundary_table!(Face, "Boundary");

/// What happens at a face of the domain.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Face {
    /// The fluid leaves here and enters at the opposite face.
    Periodic,
    /// A wall without slip. Plain `"wall"` is at rest.
    Wall {
        /// The wall's velocity, which must lie along it.
        velocity: Option<Vector>,
    },
    /// A wall without shear, which is also a plane of symmetry.
    Slip,
    /// An inlet or outlet with this velocity, at the reference density.
    Velocity(Vector),
    /// An outlet or inlet at this pressure.
    Pressure(Value),
    /// An open end that lets sound and vortices leave, at a mean pressure of 0.
    Outflow,
}

/// A solid body.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Body {
    /// Its shape.
    pub shape: Shape,
    /// The area in cd and cl, which is a length in 2D. The default is the frontal area, but in 2D a
    /// reference length that is given, such as an aerofoil's chord.
    pub reference_area: Option<f64>,
    /// The length in the Strouhal number. The default is the body's width along the lift.
    pub reference_length: Option<f64>,
    /// The direction of the drag. The default is that of the inflow, or of whatever else drives the flow.
    pub drag_direction: Option<Vec<f64>>,
    /// The direction of the lift. The default is a quarter turn about z from the drag.
    pub lift_direction: Option<Vec<f64>>,
    /// The point that the torque is taken about. The default is the `center` of its motion, or else the body's centre.
    pub torque_center: Option<Vec<f64>>,
    /// How it turns or slides within its own outline. By default it is at rest.
    pub motion: Option<Motion>,
}

/// The motion of a rigid body whose outline stays in place, such as a wheel, a shaft or a belt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Motion {
    /// The velocity at which it slides along itself. Each component is a number or a formula in `t`.
    pub velocity: Option<Vec<Value>>,
    /// Its rate of turning, in radians per unit of time, as numbers or formulas in `t`.
    pub angular_velocity: Option<AngularVelocity>,
    /// A point on the axis that it turns about. The default is the centre of its shape, which a formula, a mask and a vessel lack.
    pub center: Option<Vec<f64>>,
}

/// A rate of turning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a number or a formula in t, or in 3D a list of three")]
#[non_exhaustive]
pub enum AngularVelocity {
    /// In 3D, a vector along the axis, by the right-hand rule.
    Components(Vec<Value>),
    /// In 2D, one value, which is positive anticlockwise.
    Planar(Value),
}

impl Motion {
    /// Rest.
    pub fn new() -> Self {
        Self::default()
    }

    setters!(angular_velocity: impl Into<AngularVelocity>, center: impl Into<Vec<f64>>);

    /// Sets the velocity at which the body slides along itself.
    #[must_use]
    pub fn velocity(self, components: impl IntoIterator<Item: Into<Value>>) -> Self {
        Self { velocity: Some(components.into_iter().map(Into::into).collect()), ..self }
    }
}

impl From<f64> for AngularVelocity {
    fn from(rate: f64) -> Self {
        Self::Planar(rate.into())
    }
}

impl From<&str> for AngularVelocity {
    fn from(formula: &str) -> Self {
        Self::Planar(formula.into())
    }
}

impl<V: Into<Value>> From<[V; 3]> for AngularVelocity {
    fn from(components: [V; 3]) -> Self {
        Self::Components(components.map(Into::into).into())
    }
}

/// The shape of a body. All but a mask and a scan get interpolated walls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Shape {
    /// A disc, in 2D.
    Circle {
        /// Its centre.
        center: Vec<f64>,
        /// Its radius.
        radius: f64,
    },
    /// A ball, in 3D.
    Sphere {
        /// Its centre.
        center: Vec<f64>,
        /// Its radius.
        radius: f64,
    },
    /// A box or a rectangle, with its sides along the axes.
    Box {
        /// Its lowest corner.
        min: Vec<f64>,
        /// Its highest corner.
        max: Vec<f64>,
    },
    /// A round cylinder, in 3D.
    Cylinder {
        /// The middle of its axis.
        center: Vec<f64>,
        /// The direction of its axis.
        axis: Vec<f64>,
        /// Its radius.
        radius: f64,
        /// Its length. Without one it crosses the whole domain.
        length: Option<f64>,
    },
    /// The points where a condition in `x y z` holds, or where a formula is negative.
    Expression(String),
    /// Whole cells: those that are not zero in an array, or the dark pixels of a PNG in 2D.
    #[serde(serialize_with = "MaskTable::write", deserialize_with = "MaskTable::read")]
    #[schemars(with = "MaskTable")]
    Mask {
        /// The array or picture, with one value for each cell.
        file: ArraySource,
        /// Whether the other cells are the solid ones.
        invert: bool,
    },
    /// Whole cells, from a scan of a porous sample.
    Scan(Scan),
    /// A surface of triangles, in 3D.
    Mesh(Mesh),
}

/// A surface of triangles. Its points are scaled, then rotated, and then moved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Mesh {
    /// An STL or OBJ file, or an array of the shape (triangles, 3, 3).
    pub file: ArraySource,
    /// The factor from the file's units to the case's, such as 0.001 from millimetres to metres. The default is 1.
    pub scale: Option<f64>,
    /// In place of `scale`, the length that the longest side of its bounding box is to have before it is rotated.
    pub length: Option<f64>,
    /// The degrees by which it is turned about the x axis, then about y, and then about z.
    pub rotate: Option<Vec<f64>>,
    /// The vector by which it is moved.
    pub translate: Option<Vec<f64>>,
    /// In place of `translate`, where the middle of its bounding box is to lie. With a `length`, the default is the middle of the domain.
    pub center: Option<Vec<f64>>,
    /// Whether it is a vessel: the fluid is inside it, and all else is solid.
    #[serde(default)]
    pub invert: bool,
    /// Whether its triangles are walls without a thickness, and enclose nothing. By default that is so for the parts that are wide open.
    pub sheet: Option<bool>,
}

/// A scan of a porous sample, with one voxel for each cell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Scan {
    /// One value for each cell: an array, a PNG, a TIFF of one or many pages, a folder or a pattern of numbered slices, or raw voxels.
    pub file: ArraySource,
    /// Which of the file's arrays to read.
    pub array: Option<ArrayName>,
    /// The type of the numbers in a file without a header, in which x runs fastest.
    pub raw: Option<Voxel>,
    /// The least stored value of the solid.
    pub threshold: Option<f64>,
    /// In place of `threshold`, the solid's one value. Without either, the solid is what is not zero in an array, what is dark in a single PNG, and the higher of a scan's two values.
    pub label: Option<f64>,
    /// Whether the other cells are the solid ones.
    #[serde(default)]
    pub invert: bool,
    /// The axes along which the sample is followed by its mirror image, so that it is periodic. It fills half of the cells along those.
    #[serde(default)]
    pub mirror: Vec<Axis>,
}

/// An axis of the domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Axis {
    /// Along an image's rows.
    X,
    /// From an image's bottom row to its top.
    Y,
    /// From the first slice to the last.
    Z,
}

impl Scan {
    /// The solid cells of a file or an array.
    pub fn new(file: impl Into<ArraySource>) -> Self {
        let (file, array) = file.into().keys();
        Self { file, array, raw: None, threshold: None, label: None, invert: false, mirror: Vec::new() }
    }

    setters!(raw: Voxel, threshold: f64, label: f64);

    /// Sets whether the other cells are the solid ones.
    #[must_use]
    pub fn invert(self, invert: bool) -> Self {
        Self { invert, ..self }
    }

    /// Sets the axes along which the sample is mirrored.
    #[must_use]
    pub fn mirror(self, axes: impl Into<Vec<Axis>>) -> Self {
        Self { mirror: axes.into(), ..self }
    }
}

impl From<Scan> for Body {
    fn from(scan: Scan) -> Self {
        Self::new(Shape::Scan(scan))
    }
}

// A mask as a case file has it, with the name of its array beside the file.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct MaskTable {
    /// The array or picture, with one value for each cell.
    file: ArraySource,
    /// Which of the file's arrays to read.
    #[serde(skip_serializing_if = "Option::is_none")]
    array: Option<ArrayName>,
    /// Whether the other cells are the solid ones.
    #[serde(default)]
    invert: bool,
}

impl MaskTable {
    fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<(ArraySource, bool), D::Error> {
        let Self { file, array, invert } = Self::deserialize(deserializer)?;
        Ok((file.with_name(array).map_err(de::Error::custom)?, invert))
    }

    fn write<S: Serializer>(source: &ArraySource, invert: &bool, serializer: S) -> Result<S::Ok, S::Error> {
        let (file, array) = source.keys();
        Self { file, array, invert: *invert }.serialize(serializer)
    }
}

impl Fluid {
    /// A periodic box of fluid at rest. It still needs a viscosity.
    pub fn new(lattice: Lattice, cells: impl Into<Vec<usize>>) -> Self {
        Self {
            lattice,
            cells: cells.into(),
            size: None,
            collision: None,
            smagorinsky: None,
            magic: None,
            storage: None,
            in_place: None,
            viscosity: None,
            omega: None,
            mach: None,
            density: None,
            temperature: None,
            reference_pressure: None,
            reference_velocity: None,
            reference_length: None,
            force: None,
            hydrostatic: None,
            heat: None,
            apparent_viscosity: None,
            sponge: None,
            inflow_turbulence: None,
            burn_in: None,
            measure_every: None,
            initial: Initial::default(),
            boundary: Boundary::default(),
            bodies: BTreeMap::new(),
            probes: BTreeMap::new(),
            average: None,
            derived_fields: Vec::new(),
            extracts: BTreeMap::new(),
            planes: BTreeMap::new(),
            surfaces: Vec::new(),
        }
    }

    setters!(
        collision: Collision, smagorinsky: f64, size: impl Into<Vec<f64>>, magic: f64,
        storage: Storage, in_place: bool, viscosity: f64, omega: f64, mach: f64,
        density: f64, temperature: f64, reference_velocity: f64, reference_length: f64, force: impl Into<Vector>,
        reference_pressure: f64, hydrostatic: bool, heat: Heat,
        apparent_viscosity: impl Into<String>, sponge: Sponge, inflow_turbulence: InflowTurbulence,
        burn_in: impl Into<Length>, measure_every: impl Into<Length>
    );

    /// Sets the state at the start.
    #[must_use]
    pub fn initial(self, initial: Initial) -> Self {
        Self { initial, ..self }
    }

    /// Sets the faces of the domain.
    #[must_use]
    pub fn boundary(self, boundary: impl Into<Boundary>) -> Self {
        Self { boundary: boundary.into(), ..self }
    }

    /// Adds a body.
    #[must_use]
    pub fn body(mut self, name: impl Into<String>, body: impl Into<Body>) -> Self {
        self.bodies.insert(name.into(), body.into());
        self
    }

    /// Adds a probe.
    #[must_use]
    pub fn probe(mut self, name: impl Into<String>, position: impl Into<Vec<f64>>) -> Self {
        self.probes.insert(name.into(), position.into());
        self
    }
}

impl Storage {
    /// The size of one stored number.
    pub fn bytes(self) -> usize {
        match self {
            Self::F16 => 2,
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }
}

impl Initial {
    /// Rest, at the reference density.
    pub fn new() -> Self {
        Self::default()
    }

    setters!(density: impl Into<Value>, pressure: impl Into<Value>, velocity: impl Into<Vector>);
}

impl Face {
    /// A wall at rest.
    pub const WALL: Self = Self::Wall { velocity: None };

    /// A wall that slides along itself.
    pub fn moving_wall(velocity: impl Into<Vector>) -> Self {
        Self::Wall { velocity: Some(velocity.into()) }
    }

    /// An inlet or outlet with this velocity.
    pub fn velocity(velocity: impl Into<Vector>) -> Self {
        Self::Velocity(velocity.into())
    }

    /// An outlet or inlet at this pressure.
    pub fn pressure(pressure: impl Into<Value>) -> Self {
        Self::Pressure(pressure.into())
    }
}

impl Body {
    /// A body of this shape, with the default references.
    pub fn new(shape: Shape) -> Self {
        Self {
            shape,
            reference_area: None,
            reference_length: None,
            drag_direction: None,
            lift_direction: None,
            torque_center: None,
            motion: None,
        }
    }

    setters!(
        reference_area: f64, reference_length: f64, drag_direction: impl Into<Vec<f64>>,
        lift_direction: impl Into<Vec<f64>>, torque_center: impl Into<Vec<f64>>, motion: Motion
    );
}

impl Mesh {
    /// The triangles of a file or an array, as they lie there.
    pub fn new(file: impl Into<ArraySource>) -> Self {
        Self {
            file: file.into(),
            scale: None,
            length: None,
            rotate: None,
            translate: None,
            center: None,
            invert: false,
            sheet: None,
        }
    }

    setters!(
        scale: f64, length: f64, rotate: impl Into<Vec<f64>>, translate: impl Into<Vec<f64>>, center: impl Into<Vec<f64>>,
        sheet: bool
    );

    /// Sets whether it is a vessel.
    #[must_use]
    pub fn invert(self, invert: bool) -> Self {
        Self { invert, ..self }
    }
}

impl From<Mesh> for Body {
    fn from(mesh: Mesh) -> Self {
        Self::new(Shape::Mesh(mesh))
    }
}

impl From<Shape> for Body {
    fn from(shape: Shape) -> Self {
        Self::new(shape)
    }
}

impl Shape {
    /// A disc, in 2D.
    pub fn circle(center: [f64; 2], radius: f64) -> Self {
        Self::Circle { center: center.into(), radius }
    }

    /// A ball, in 3D.
    pub fn sphere(center: [f64; 3], radius: f64) -> Self {
        Self::Sphere { center: center.into(), radius }
    }
}
