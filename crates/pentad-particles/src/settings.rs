//! The `[particles]` table, for case files and for Rust alike.

pub use crate::bonded::potentials::*;
#[allow(unused_imports, reason = "the list may be empty")]
pub use crate::force::settings::*;
pub use crate::parameters::TypeName;
pub use crate::potential::settings::*;

use pentad_core::setters;
use pentad_core::solver::Length;
use pentad_io::value::{ArraySource, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

crate::force::with_keys!({
    /// Molecular dynamics with short-range forces. The start is one of `file`, `lattice` and `arrays`.
    #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
    #[serde(default, deny_unknown_fields)]
    #[non_exhaustive]
    pub struct Particles {
        /// A LAMMPS data or dump file, extended XYZ, GSD or CSV. The last frame is the start.
        pub file: Option<PathBuf>,
        /// A crystal to start from.
        pub lattice: Option<Lattice>,
        /// Arrays to start from. They need `box`.
        pub arrays: Option<Arrays>,
        /// 2 or 3. The default is that of the start.
        pub dimensions: Option<usize>,
        /// The sides of the box. The default is the file's, or the crystal's, which is centred in a larger box.
        pub r#box: Option<Vec<f64>>,
        /// What bounds each axis. The default is periodic, or what the file says.
        pub boundary: Boundary,
        /// The units of every number. The default is the file's, or reduced units.
        pub units: Option<Units>,
        /// The share of each type on a lattice, such as `[0.8, 0.2]`. Places are drawn from the seed.
        pub composition: Option<Vec<f64>>,
        /// Joins the sites of a simple cubic or square lattice into chains of so many beads.
        pub chain_length: Option<u32>,
        /// The mass of each type. The default is the file's, or in real and metal units that of each element that it
        /// names. Otherwise it is 1.
        pub masses: Option<Vec<f64>>,
        /// Draws velocities with exactly this temperature and no momentum. The default is the start's velocities, or
        /// rest. After `run.from` it applies if it differs from that run's, or if all particles are at rest.
        pub initial_temperature: Option<f64>,
        /// The length of a step. Only FIRE can do without.
        pub time_step: Option<f64>,
        /// How particles move.
        pub integrator: Integrator,
        /// What keeps the temperature. The default is constant energy.
        pub thermostat: Option<Thermostat>,
        /// Keeps the pressure, by stochastic cell rescaling. It needs a thermostat and a periodic box.
        pub barostat: Option<Barostat>,
        /// The pair potentials. Every pair of types needs one.
        pub pair: Vec<Pair>,
        /// How unlike types get a Lennard-Jones or WCA potential from the like ones. The default is not to mix, or
        /// geometric for a data file's coefficients.
        pub mixing: Option<Mixing>,
        /// The cutoff for a data file's pair coefficients, which LAMMPS keeps in the input script.
        pub cutoff: Option<f64>,
        /// The potentials of the bonds.
        pub bond: Vec<Bond>,
        /// The potentials of the angles.
        pub angle: Vec<Angle>,
        /// Whether pair potentials skip bonded particles. The default is `true`, unless all bonds are FENE bonds without
        /// a core.
        pub exclude_bonded: Option<bool>,
        /// How many bonds apart particles are still skipped, from 1 to 3. The default is 3 with harmonic bonds, as in
        /// LAMMPS, and 1 with FENE bonds.
        pub exclusion_depth: Option<u32>,
        /// A force on every particle: for each axis, a number or a formula in `x y z t`, `type` and `mass`.
        /// `type` is the place in the list of types, from 1.
        pub force: Option<Vec<Value>>,
        /// What neighbour lists take in beyond the cutoff. It changes the speed and the rounding, and no pair is ever
        /// missed. The default follows from the density.
        pub skin: Option<f64>,
        /// Steps that come before those of `[run]` and are not averaged. With or without them, averages leave out the
        /// transient that the samples show.
        pub burn_in: Option<Length>,
        /// Steps between the samples of averages. The default is 100, or 10 for up to 1,000 particles in a fluid that has
        /// a temperature.
        pub measure_every: Option<Length>,
        /// Asks for g(r).
        pub radial_distribution: Option<RadialDistribution>,
    }
});

/// A crystal that fills the box.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[schemars(rename = "ParticleLattice")]
#[non_exhaustive]
pub enum Lattice {
    /// Face-centred cubic, with 4 particles in a cell.
    Fcc(Cells),
    /// Body-centred cubic, with 2.
    Bcc(Cells),
    /// Simple cubic, with 1.
    Cubic(Cells),
    /// Square, in 2D, with 1.
    Square(Cells),
    /// Hexagonal, in 2D, with 2 in a cell that is √3 times as high as it is wide.
    Hexagonal(Cells),
}

/// The size of a crystal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Cells {
    /// Unit cells along each axis.
    pub cells: Vec<u32>,
    /// Particles in a unit of volume or area.
    pub density: f64,
}

/// A start from arrays, each a `.npy` file or an array in memory with a row for each particle, bond or angle.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ParticleArrays")]
#[non_exhaustive]
pub struct Arrays {
    /// The positions, `(n, 2)` or `(n, 3)`. The box starts at 0, and ids at 1.
    pub position: ArraySource,
    /// The velocities.
    pub velocity: Option<ArraySource>,
    /// The types, from 1.
    pub r#type: Option<ArraySource>,
    /// The masses.
    pub mass: Option<ArraySource>,
    /// The bonds: a type from 1, and two ids.
    pub bonds: Option<ArraySource>,
    /// The angles: a type from 1, and three ids with the vertex in the middle.
    pub angles: Option<ArraySource>,
}

/// The bounds of the box. The more specific key wins.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "ParticleBoundary")]
#[non_exhaustive]
pub struct Boundary {
    /// Every axis.
    pub all: Option<Bound>,
    /// Both faces across x.
    pub x: Option<Bound>,
    /// Both faces across y.
    pub y: Option<Bound>,
    /// Both faces across z.
    pub z: Option<Bound>,
}

/// What bounds an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Bound {
    /// What leaves on one side enters on the other.
    Periodic,
    /// Walls that reflect.
    Wall,
}

/// A system of units, as in LAMMPS.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Units {
    /// Any consistent ones in which Boltzmann's constant is 1.
    #[default]
    Reduced,
    /// Å, fs, g/mol, kcal/mol, K and atm.
    Real,
    /// Å, ps, g/mol, eV, K and bar.
    Metal,
}

impl Units {
    /// The units that LAMMPS calls so.
    pub(crate) fn from_lammps(name: &str) -> Option<Self> {
        [Self::Reduced, Self::Real, Self::Metal].into_iter().find(|units| units.in_lammps() == name)
    }

    pub(crate) fn in_lammps(self) -> &'static str {
        match self {
            Self::Reduced => "lj",
            Self::Real => "real",
            Self::Metal => "metal",
        }
    }
}

/// A way of moving particles.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Integrator {
    /// Half a kick, a drift, and half a kick.
    #[default]
    VelocityVerlet,
    /// A whole kick and then a drift: the symplectic Euler method.
    KickDrift,
    /// Minimises the energy with FIRE, for at most the run's steps.
    Fire {
        /// Stops once no force is larger. The default is 1e-3.
        tolerance: Option<f64>,
    },
}

/// A way of keeping the temperature. Both give the canonical distribution.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Thermostat {
    /// Friction and noise on each particle, in the BAOAB splitting.
    Langevin {
        /// A number or a formula in `t`.
        temperature: Value,
        /// The time in which friction takes a velocity to 1/e. The default is 200 steps.
        coupling_time: Option<f64>,
        /// The particles that it acts on. The default is all.
        #[serde(skip_serializing_if = "Option::is_none")]
        group: Option<Group>,
    },
    /// Bussi, Donadio and Parrinello's stochastic rescaling of the velocities.
    Bussi {
        /// A number or a formula in `t`.
        temperature: Value,
        /// The time in which the kinetic energy relaxes. The default is 100 steps.
        coupling_time: Option<f64>,
        /// Steps between rescalings. The default is 10.
        every: Option<Length>,
        /// The particles that it acts on. The default is all.
        #[serde(skip_serializing_if = "Option::is_none")]
        group: Option<Group>,
    },
}

/// Some of the particles.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[schemars(rename = "ParticleGroup")]
#[non_exhaustive]
pub enum Group {
    /// Those of these types.
    Types(Vec<TypeName>),
}

/// Bernetti and Bussi's stochastic rescaling of all sides by one factor.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Barostat {
    /// A number or a formula in `t`.
    pub pressure: Value,
    /// The time in which the volume relaxes. The default is 300 steps or 30 rescalings, whichever is longer, and
    /// 1000 steps with a given compressibility.
    pub coupling_time: Option<f64>,
    /// An estimate of −(∂V/∂p)/V, which sets only the pace. By default the barostat measures it as the run goes on.
    pub compressibility: Option<f64>,
    /// Steps between rescalings. The default is 10.
    pub every: Option<Length>,
}

/// The radial distribution function, averaged after the burn-in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RadialDistribution {
    /// The longest distance. The default is four mean spacings, or half the box if that is less.
    pub range: Option<f64>,
    /// The number of bins. The default is 200.
    pub bins: Option<u32>,
    /// Steps between samples. The default is `measure_every`.
    pub every: Option<Length>,
}

impl Particles {
    /// Particles from a file.
    pub fn from_file(file: impl Into<PathBuf>) -> Self {
        Self { file: Some(file.into()), ..Self::default() }
    }

    /// Particles on a lattice.
    pub fn on_lattice(lattice: Lattice) -> Self {
        Self { lattice: Some(lattice), ..Self::default() }
    }

    /// Particles from arrays, in a box with these sides.
    pub fn from_arrays(arrays: Arrays, sides: impl Into<Vec<f64>>) -> Self {
        Self { arrays: Some(arrays), ..Self::default() }.in_box(sides)
    }

    setters!(dimensions: usize, composition: impl Into<Vec<f64>>, chain_length: u32, masses: impl Into<Vec<f64>>);
    setters!(initial_temperature: f64, time_step: f64, thermostat: Thermostat, barostat: Barostat);
    setters!(mixing: Mixing, cutoff: f64, exclude_bonded: bool, exclusion_depth: u32, force: impl Into<Vec<Value>>);
    setters!(units: Units, burn_in: impl Into<Length>);
    setters!(skin: f64, measure_every: impl Into<Length>, radial_distribution: RadialDistribution);

    /// Sets the sides of the box.
    #[must_use]
    pub fn in_box(self, sides: impl Into<Vec<f64>>) -> Self {
        Self { r#box: Some(sides.into()), ..self }
    }

    /// Adds a pair potential.
    #[must_use]
    pub fn pair(mut self, pair: impl Into<Pair>) -> Self {
        self.pair.push(pair.into());
        self
    }

    /// Adds a bond potential.
    #[must_use]
    pub fn bond(mut self, bond: impl Into<Bond>) -> Self {
        self.bond.push(bond.into());
        self
    }

    /// Adds an angle potential.
    #[must_use]
    pub fn angle(mut self, angle: impl Into<Angle>) -> Self {
        self.angle.push(angle.into());
        self
    }

    /// Sets [`integrator`](field@Self::integrator).
    #[must_use]
    pub fn integrator(self, integrator: Integrator) -> Self {
        Self { integrator, ..self }
    }

    /// Sets [`boundary`](field@Self::boundary).
    #[must_use]
    pub fn boundary(self, boundary: Boundary) -> Self {
        Self { boundary, ..self }
    }
}

impl Cells {
    /// So many cells at this density.
    pub fn new(cells: impl Into<Vec<u32>>, density: f64) -> Self {
        Self { cells: cells.into(), density }
    }
}

impl Arrays {
    /// Particles of one type at these positions.
    pub fn new(position: impl Into<ArraySource>) -> Self {
        Self {
            position: position.into(),
            velocity: None,
            r#type: None,
            mass: None,
            bonds: None,
            angles: None,
        }
    }

    setters!(velocity: impl Into<ArraySource>, mass: impl Into<ArraySource>);
    setters!(bonds: impl Into<ArraySource>, angles: impl Into<ArraySource>);

    /// Sets the types.
    #[must_use]
    pub fn types(self, types: impl Into<ArraySource>) -> Self {
        Self { r#type: Some(types.into()), ..self }
    }
}

impl Boundary {
    setters!(all: Bound, x: Bound, y: Bound, z: Bound);
}

impl Thermostat {
    /// Langevin dynamics.
    pub fn langevin(temperature: impl Into<Value>, coupling_time: f64) -> Self {
        Self::Langevin { temperature: temperature.into(), coupling_time: Some(coupling_time), group: None }
    }

    /// Stochastic rescaling of the velocities.
    pub fn bussi(temperature: impl Into<Value>, coupling_time: f64) -> Self {
        Self::Bussi {
            temperature: temperature.into(),
            coupling_time: Some(coupling_time),
            every: None,
            group: None,
        }
    }

    /// Makes it act on these particles alone.
    #[must_use]
    pub fn group(mut self, particles: Group) -> Self {
        let (Self::Langevin { group, .. } | Self::Bussi { group, .. }) = &mut self;
        *group = Some(particles);
        self
    }
}

impl Group {
    /// The particles of these types.
    pub fn types(types: impl IntoIterator<Item = impl Into<TypeName>>) -> Self {
        Self::Types(types.into_iter().map(Into::into).collect())
    }
}

impl Barostat {
    /// A barostat at this pressure.
    pub fn new(pressure: impl Into<Value>) -> Self {
        Self { pressure: pressure.into(), coupling_time: None, compressibility: None, every: None }
    }

    setters!(coupling_time: f64, compressibility: f64, every: impl Into<Length>);
}

impl RadialDistribution {
    setters!(range: f64, bins: u32, every: impl Into<Length>);
}
