//! The force terms: all that acts on particles beside the potentials of the main neighbour list.
//!
//! The main list's sums begin the force buffer, each term adds its force, energy and virial in the order of the [`list`],
//! and the step or the measurement consumes the result. On the CPU the buffer is a task's, and stays in its cache. On a
//! GPU it lies in the halves of the arrays that are not in use, and without a term that has a pass it stays in registers.

mod bonded;
mod external;
mod keys;
pub mod rare;

pub(crate) use keys::append_fields;

use crate::case::{Case, Start};
use crate::checks::Keys;
use crate::cpu::{ForceBuffer, Job};
use crate::cuda::{Queue, Tables};
use crate::space::{Space, axes};
use crate::step::StepParameters;
use crate::store::Store;
use pentad_core::Result;
use pentad_core::domain::Domain;
use std::sync::Arc;

keys::keyed_terms! {
    #[cfg(test)]
    trap: Trap = "Pulls every particle towards a point, with the energy ½k|x − c|².";
}

/// One part of the force. It holds nothing that the particles and the case do not fix, so checkpoints leave it out.
pub trait ForceTerm: Send + Sync {
    /// On the CPU, follows each sort. Reference positions and indices then hold until the next.
    fn rebuild(&mut self, _: &Store) {}

    /// On the CPU, a pass over all particles before each step or measurement, with the ghosts in place. All ranks call it.
    fn pass(&mut self, _: &Store, _: &StepParameters<'_>) -> Result<()> {
        Ok(())
    }

    /// On the CPU, adds what acts on the particles of one task. Energies and the virial count only if the job measures.
    fn add(&self, job: &Job<'_>, buffer: &mut ForceBuffer);

    /// Its part of a GPU's module. It may add coefficients to the tables.
    fn cuda(&self, tables: &mut Tables) -> Source;

    /// On a GPU, queues its kernels for a stage of a round. A graph may record them, so it must not wait for the device.
    fn queue(&self, _: &Queue<'_>) -> Result<()> {
        Ok(())
    }
}

/// A term's CUDA source, which defines the function template `add_NAME`. `forces.cuh` has its two forms.
#[derive(Default)]
pub struct Source {
    pub name: &'static str,
    pub text: String,
    /// If it has a pass of its own, the condition on `kind` under which that adds to a particle. Without one it is fused
    /// into the step.
    pub pass: Option<&'static str>,
    /// Its further kernels, for [`Queue::launch`].
    pub kernels: &'static [&'static str],
}

/// The settings of a term that has a key in `[particles]`.
pub trait TermSettings {
    fn check(&self, keys: &Keys, start: &Start) -> Result<()>;

    /// Whether its forces sum to zero, which takes degrees of freedom from the temperature.
    fn conserves_momentum(&self) -> bool;

    fn term(&self, setup: &Setup) -> Result<Box<dyn ForceTerm>>;
}

/// What terms are made for. An engine makes them anew when a barostat has it rewrite the coordinates.
#[derive(Clone)]
pub struct Setup {
    pub case: Arc<Case>,
    pub space: Space,
    pub domain: Domain,
}

impl Setup {
    /// A position wrapped into the box, as users count it. `scale` is the length of a unit of the coordinates.
    #[inline(always)]
    pub fn in_box(&self, mut position: [f64; 3], scale: f64) -> [f64; 3] {
        (0..3).for_each(|axis| _ = self.space.wrap(axis, &mut position[axis]));
        axes(|axis| self.case.model.origin[axis] + scale * position[axis])
    }
}

/// The terms of a case, in the order of their sum. A GPU adds those with a pass before the fused ones.
pub fn list(setup: &Setup) -> Result<Vec<Box<dyn ForceTerm>>> {
    let built_in = [rare::term(setup), bonded::term(setup), external::term(setup)].into_iter().flatten();
    let keyed = keyed(&setup.case.settings).into_iter().map(|(_, settings)| settings.term(setup));
    built_in.map(Ok).chain(keyed).collect()
}
