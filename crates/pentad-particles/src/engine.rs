//! What the solver asks of a device.

use crate::batch::{Batch, Room};
use crate::case::Radial;
use crate::coupled::Kinematics;
use crate::exchange::ParticleExchange;
use crate::space::Space;
use crate::store::{Particle, Store};
use bytemuck::{Pod, Zeroable};
use pentad_core::device_array::DeviceArray;
use pentad_core::{Error, Result};

/// What takes some particles, and the force on each.
pub type PieceVisitor<'a> = dyn FnMut(&[Particle], &[[f64; 3]]) + 'a;

/// The integrator's parameters for the steps from now on. See [`motion`](crate::motion).
#[derive(Clone, Copy, Debug)]
pub struct StepParameters<'a> {
    /// The number of the first step, which gives the time.
    pub step: u64,
    /// The number that its noise is drawn for.
    pub counter: u64,
    /// The length in time of the closing kick that the stored velocities have not had yet.
    pub pending_kick: f64,
    /// The factor on each component of the velocities in the first step. They differ only with an external force.
    pub rescale: [f64; 3],
    /// What is then added with such a force, so that the mean flow keeps its speed.
    pub shift: [f64; 3],
    /// What the thermostat's group has in place of those two.
    pub group_rescale: [f64; 3],
    pub group_shift: [f64; 3],
    pub opening: f64,
    pub closing: f64,
    pub time_step: f64,
    /// The length of a unit of the coordinates.
    pub scale: f64,
    /// The factor by which Langevin friction scales a velocity in one step.
    pub damping: f64,
    /// The standard deviation of the Langevin noise for a unit mass, at each step. The last one holds for all later
    /// steps.
    pub noise: &'a [f64],
}

impl StepParameters<'_> {
    /// The most entries of [`noise`](Self::noise).
    pub const LONGEST_RAMP: usize = 4096;

    /// Returns the parameters that apply after so many steps.
    #[must_use]
    pub fn after(self, steps: u64) -> Self {
        if steps == 0 {
            return self;
        }
        let noise = &self.noise[(steps as usize).min(self.noise.len() - 1)..];
        let (step, counter) = (self.step + steps, self.counter + steps);
        let ([rescale, group_rescale], [shift, group_shift]) = ([[1.0; 3]; 2], [[0.0; 3]; 2]);
        Self {
            step,
            counter,
            pending_kick: self.closing,
            rescale,
            shift,
            group_rescale,
            group_shift,
            noise,
            ..self
        }
    }
}

/// The components of a symmetric tensor: xx, yy, zz, xy, xz, yz.
pub const TENSOR: [(usize, usize); 6] = [(0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)];

/// Places among the parts of the potential energy.
pub mod energy {
    use crate::bonded::{FAMILIES, Family};

    pub const PAIRS: usize = 0;
    /// That of the force terms that are neither pairs nor bonded.
    pub const OTHER: usize = 1 + FAMILIES;
    pub const PARTS: usize = OTHER + 1;

    pub const fn of(family: Family) -> usize {
        1 + family as usize
    }
}

/// Sums and maxima over particles, with velocities that have had their kick. `tally.cu` takes it as an array.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Sums {
    pub energy: [f64; energy::PARTS],
    /// Σ r ⊗ F, without external forces.
    pub virial: [f64; 6],
    /// Σ m v ⊗ v.
    pub kinetic: [f64; 6],
    pub momentum: [f64; 3],
    pub displacement: [f64; 3],
    /// Σ m × displacement.
    pub mass_displacement: [f64; 3],
    pub displacement_squared: f64,
    /// Σ F·v.
    pub power: f64,
    /// Σ F²/m.
    pub force_squared: f64,
    /// Over the thermostat's group, if it has one: Σ m v² along each axis, Σ m v and Σ m.
    pub group: [f64; 7],
    /// The largest F², v² and (F/m)².
    pub largest: [f64; 3],
    /// One more than the largest id whose force is not finite, or 0.
    pub fault: f64,
}

impl Sums {
    /// The numbers that add up. The rest are maxima.
    const ADDING: usize = std::mem::offset_of!(Self, largest) / size_of::<f64>();

    /// Joins two values of the number with this index.
    pub fn join(index: usize, a: f64, b: f64) -> f64 {
        if index < Self::ADDING { a + b } else { a.max(b) }
    }

    pub fn numbers(&mut self) -> &mut [f64] {
        bytemuck::cast_slice_mut(std::slice::from_mut(self))
    }

    #[inline(always)]
    pub fn absorb(&mut self, mut other: Self) {
        // Without a choice in it, the first loop is vectorised.
        let ((sums, maxima), parts) = (self.numbers().split_at_mut(Self::ADDING), other.numbers());
        sums.iter_mut().zip(&*parts).for_each(|(sum, part)| *sum += part);
        maxima.iter_mut().zip(&parts[Self::ADDING..]).for_each(|(most, &part)| *most = most.max(part));
    }
}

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
