//! Fast physics simulations on a laptop, a GPU or a cluster.
//!
//! ```
#![doc = include_str!("../examples/first.rs")]
//! ```
//!
//! The names are those of the case file. A [`Simulation`] is stepped and read by its owner, and
//! [`run()`] does all that the command `pentad run` does. Both take one solver's settings, such as a
//! [`Fluid`], or a tuple of a [`Fluid`], its [`Particles`] and their [`Coupling`], or a whole [`Case`].

#![allow(clippy::needless_doctest_main, reason = "the first example is also a program of its own")]

#[doc(hidden)]
pub mod binding;
mod case;
#[doc(hidden)]
pub mod cli;
mod field;
mod inputs;
mod job;
mod ranks;
mod register;
mod report;
mod restart;
mod run;
mod saved;
mod simulation;
#[doc(hidden)]
pub mod solvers;
mod suggest;
mod sweep;

pub use case::Case;
pub use coupling::Coupling;
pub use field::{Field, FieldData};
pub use fluid::{Fluid, Lattice};
pub use particles::Particles;
pub use pentad_core::backend::Device;
pub use pentad_core::solver::Length;
pub use pentad_core::{Assumption, Error, ErrorKind, Result, Warning};
pub use pentad_io::array::Array;
pub use pentad_io::value::{ArrayName, ArraySource, Value, Vector};
pub use poisson::Poisson;
pub use qcd::Qcd;
pub use run::{Existing, Outcome, RunOptions, Status, run};
pub use serde_json::Value as Json;
pub use simulation::Simulation;
pub use spins::Spins;

/// The settings of the lattice Boltzmann fluid: the `[fluid]` table.
pub mod fluid {
    pub use pentad_fluid::settings::{
        AngularVelocity, Average, Axis, Body, Boundary, Collision, DerivedField, Extract, Face, Fluid, Heat,
        HeatBoundary, HeatCondition, InflowTurbulence, Initial, Lattice, Mesh, Motion, Plane, Scan, Shape,
        Sponge, Storage, Voxel,
    };
}

/// The settings of Ising models and spin glasses: the `[spins]` table.
pub mod spins {
    pub use pentad_spins::settings::{Bonds, Control, Range, Sites, Spins, Start, Temperatures, Update};
}

/// The settings of molecular dynamics: the `[particles]` table.
pub mod particles {
    pub use pentad_particles::settings::*;
}

/// The settings of particles in a fluid: the `[coupling]` table.
pub mod coupling {
    pub use pentad_coupling::settings::{Coupling, PerType};

    #[cfg(doctest)]
    #[doc = include_str!("../../../docs/coupling.md")]
    struct Manual;
}

/// The Poisson solver: the `[poisson]` table, and a [`Plan`](poisson::Plan) that solves many times.
pub mod poisson {
    pub use pentad_core::device_array::DeviceArray;
    pub use pentad_poisson::Plan;
    pub use pentad_poisson::settings::{
        Boundary, Centering, Charges, Face, Format, Kernel, LengthUnit, Poisson, Spacing,
    };

    #[cfg(doctest)]
    #[doc = include_str!("../../../docs/poisson.md")]
    struct Manual;
}

/// The settings of lattice QCD: the `[qcd]` table.
pub mod qcd {
    pub use pentad_qcd::settings::{
        Condensate, Files, Flow, FlowAction, Force, Generated, Mass, Masses, Operator, Pion, PionSource,
        Propagator, Qcd, QuarkAction, Quarks, Solver, Storage,
    };
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Manual;

const VERSION: &str = env!("CARGO_PKG_VERSION");
