//! What the solver asks of a device.

use crate::batch::{Batch, Room};
use crate::case::Radial;
use crate::coupled::Kinematics;
use crate::exchange::ParticleExchange;
use crate::space::Space;
use crate::step::StepParameters;
use crate::store::{Particle, Store};
use crate::sums::Sums;
use pentad_core::device_array::DeviceArray;
use pentad_core::{Error, Result};

/// What takes some particles, and the force on each.
pub type PieceVisitor<'a> = dyn FnMut(&[Particle], &[[f64; 3]]) + 'a;

/// A step that could not be taken, because a particle's move was too long or not a number.
#[derive(Clone, Copy, Debug)]
pub struct Fault {
    /// The steps of the stretch that came before it.
    pub after: u64,
    /// The largest id of such a particle.
    pub id: u32,
}

/// Steps and measures one rank's particles. It rebuilds its neighbour list whenever it finds it stale.
pub trait Engine: Send {
    /// Loads particles whose reference positions lie in the box, and builds the neighbour list at those positions.
    /// `shared` holds the local indices of the particles that other ranks have ghosts of.
    fn load(&mut self, space: &Space, store: Store, shared: &[u32]) -> Result<()>;

    /// The particles as they are now. After a fault, those at fault are where they were before it.
    fn store(&mut self) -> Result<&mut Store>;

    /// Takes steps.
    fn run(&mut self, parameters: &StepParameters<'_>, steps: u64) -> Result<Option<Fault>>;

    /// How much a batch may hold, if the engine can measure and apply methods on its way.
    fn room_in_batch(&self) -> Option<Room> {
        None
    }

    /// Takes the steps of a batch, or those up to a stop that needs the host, and fills in what came of them.
    fn run_batch(&mut self, _: &StepParameters<'_>, _: &mut Batch) -> Result<Option<Fault>> {
        Err(Error::failure("this engine takes no batches"))
    }

    /// Whether a particle has moved more than half the skin since the list was built. Ranks must then
    /// [`migrate`](Self::migrate).
    fn is_stale(&self) -> bool;

    /// Works out the forces, and changes nothing but the list.
    fn measure(&mut self, parameters: &StepParameters<'_>) -> Result<Sums>;

    /// The force on each particle of the [`store`](Self::store).
    fn forces(&mut self, parameters: &StepParameters<'_>) -> Result<Vec<[f64; 3]>>;

    /// Passes all particles with their forces, a piece at a time and in any order, if that is quicker than filling the store.
    /// Returns whether it has.
    fn pass_pieces(
        &mut self,
        _parameters: &StepParameters<'_>,
        _visit: &mut PieceVisitor<'_>,
    ) -> Result<bool> {
        Ok(false)
    }

    /// Counts pairs in the bins of g(r), once for each of their particles that the rank owns, for each ordered pair of
    /// classes. Gives nothing if the host must count them. All ranks must call it.
    fn count_pairs(
        &mut self,
        _: &StepParameters<'_>,
        _: Radial,
        _: &ParticleExchange,
    ) -> Result<Option<Vec<u64>>> {
        Ok(None)
    }

    /// Takes one step on a fresh list. The shared particles go first, and their new positions travel while the rest
    /// are done. Then the ghosts move.
    fn step_among_ranks(
        &mut self,
        parameters: &StepParameters<'_>,
        exchange: &ParticleExchange,
    ) -> Result<Option<Fault>>;

    /// The particles of the rank, with its ghosts.
    fn count(&self) -> usize;

    /// Begins a step whose drift is a coupling's: fills a record for each of [`count`](Self::count), with the velocity
    /// after the kicks.
    fn kick(&mut self, parameters: &StepParameters<'_>, records: &mut DeviceArray<Kinematics>) -> Result<()>;

    /// Ends it, with the displacements and the velocities that the records now hold. Then any ghosts move.
    fn drift(
        &mut self,
        parameters: &StepParameters<'_>,
        records: &DeviceArray<Kinematics>,
        exchange: &ParticleExchange,
    ) -> Result<Option<Fault>>;

    /// After a step among ranks, gives the particles that have left the rank's block to their new owners, takes new ghosts,
    /// and builds the list.
    fn migrate(&mut self, exchange: &mut ParticleExchange) -> Result<()>;

    /// The lists built so far.
    fn builds(&self) -> u64;

    /// The traversal in use, where the engine has several. They add forces in different orders, so it is part
    /// of a checkpoint.
    fn traversal(&self) -> Option<u32> {
        None
    }

    /// Sets the traversal of the next [`load`](Self::load), or leaves the choice to it.
    fn set_traversal(&mut self, _traversal: Option<u32>) {}
}
