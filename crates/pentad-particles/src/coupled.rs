//! What the particles offer to a coupling, which takes the place of their drift and of their thermostat.

use pentad_core::device_array::DeviceArray;
use pentad_core::solver::Component;
use pentad_core::{Result, cuda_struct};
use std::fmt;
use std::sync::Arc;

/// The move of one step, in the solvent's cells, from which a particle is too fast.
pub const LONGEST_MOVE: f64 = 0.5;

cuda_struct! {
    /// A particle between its kick and its drift.
    pub struct Kinematics {
        /// Its position from the box's corner, which may lie half a skin outside the rank's block. A [`Drift`] replaces
        /// it by the displacement, or by NaN if the particle is too fast to be moved.
        pub position: [f64; 3],
        /// Its velocity, which a [`Drift`] may change.
        pub velocity: [f64; 3],
        /// Its mass.
        pub mass: f64,
        /// Its place in the order of the ids, or [`GHOST`](Self::GHOST).
        pub id: u32,
        /// Its type, from 0.
        pub kind: u32,
    }
}

impl Kinematics {
    /// The id of an entry that another rank moves.
    pub const GHOST: u32 = u32::MAX;
}

/// The part of a step that follows the kick of the particles' own forces.
pub trait Drift {
    /// Queues the work on the first `len` entries. `counter` is the number that noise is to be drawn for.
    fn drift(&mut self, particles: &mut DeviceArray<Kinematics>, len: usize, counter: u64) -> Result<()>;
}

/// Particles whose drift is another's.
pub trait CoupledParticles: Component {
    /// Takes one step of the run, which is [`Solvent::substeps`] of their own.
    fn step_with(&mut self, drift: &mut dyn Drift) -> Result<()>;

    /// Gives `visit` the position and the velocity of each of the rank's own particles, as a [`Drift`] has left them.
    fn for_each(&mut self, visit: &mut dyn FnMut([f64; 3], [f64; 3])) -> Result<()>;

    /// The momentum of all particles.
    fn momentum(&mut self) -> Result<[f64; 3]>;
}

/// Gives the name of the body in which a position lies, if it does. Positions count from the box's corner.
#[derive(Clone)]
pub struct Obstacles(pub Arc<BodyAt>);

type BodyAt = dyn Fn([f64; 3]) -> Option<String> + Send + Sync;

impl fmt::Debug for Obstacles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Obstacles")
    }
}

/// What surrounds the particles.
#[derive(Clone, Debug)]
pub struct Solvent {
    /// The sides of its domain, which is their box.
    pub sides: Vec<f64>,
    /// Whether particles that leave along an axis come back on the other side.
    pub periodic: [bool; 3],
    /// The side of one of its cells.
    pub spacing: f64,
    /// The particles' steps in one of the run.
    pub substeps: u64,
    /// The bodies in it.
    pub obstacles: Option<Obstacles>,
    /// The axes along which it may flow unevenly, so that velocities are no measure of the temperature.
    pub stirred: [bool; 3],
    /// Its mass, if it keeps all the momentum that it is given.
    pub free_mass: Option<f64>,
    /// Whether it has a temperature.
    pub is_thermal: bool,
    /// Whether the particles only follow it.
    pub has_tracers: bool,
}

/// What a coupling needs to know of checked particles.
#[derive(Clone, Copy, Debug)]
pub struct Solute {
    /// Their number.
    pub count: usize,
    /// The number of their types.
    pub types: usize,
    /// How far a particle may lie outside its rank's block.
    pub half_skin: f64,
    /// Whether they act on each other, other than through the solvent.
    pub interacts: bool,
}
