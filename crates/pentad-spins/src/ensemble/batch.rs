//! One lattice's systems: when they sweep, are measured and swap, on any device and any number of ranks.

use super::{Array, Ensemble, LocalPart, Model, ModelEngine, Moments, Round, Segment, TEMPERATURES};
use bytemuck::Pod;
use pentad_core::Result;
use pentad_core::communicator::Communicator;
use std::sync::Arc;

/// The most sweeps of a segment, which keeps a kernel short.
const LONGEST_SEGMENT: u64 = 4096;

/// How far a run has come.
#[derive(Clone, Copy, Debug, Default)]
pub struct Clock {
    /// The sweeps that it has taken.
    pub step: u64,
    /// The sweeps of the runs that it started from, whose random numbers it leaves alone.
    pub offset: u64,
}

/// One lattice's systems, and this rank's part of them.
pub struct Batch {
    pub(super) ensemble: Arc<Ensemble>,
    pub(super) model: Model,
    pub(super) local: LocalPart,
    pub(super) engine: Box<dyn ModelEngine>,
    /// All ranks, and those with the same replicas at other temperatures.
    pub(super) ranks: Communicator,
    pub(super) temperature_ranks: Communicator,
}

/// Gathers an array on every rank, from the entries that each rank has for some places in it.
pub fn all_gather<T: Pod>(ranks: &Communicator, len: usize, places: &[usize], own: Vec<T>) -> Result<Vec<T>> {
    let mut all = vec![T::zeroed(); len];
    places.iter().zip(own).for_each(|(&place, entry)| all[place] = entry);
    ranks.reduce(bytemuck::cast_slice_mut::<T, u64>(&mut all), |_, a, b| a | b).map(|()| all)
}

impl Batch {
    /// The batch of one of the lattices. `build` makes the engine for this rank's part, in its first state.
    pub fn new<E: ModelEngine + 'static>(
        ensemble: Arc<Ensemble>,
        lattice: usize,
        ranks: Communicator,
        build: impl FnOnce(&LocalPart) -> Result<E>,
    ) -> Result<Self> {
        let model = ensemble.models[lattice].clone();
        let local = ensemble.local_part(&model, ensemble.decompose(&model, ranks.size())?, ranks.rank());
        let temperature_ranks = ranks.group(local.ranks_along(TEMPERATURES));
        let mut batch =
            Self { engine: Box::new(build(&local)?), ensemble, model, local, ranks, temperature_ranks };
        batch.reset_storage_indices()?;
        batch.reset_lowest().map(|()| batch)
    }

    /// An array's entries for the rank's slots.
    pub(super) fn fetch<T: Pod>(&mut self, array: Array) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); self.local.systems.slots()];
        self.engine.read(array, 0, bytemuck::cast_slice_mut(&mut values)).map(|()| values)
    }

    /// Overwrites them.
    pub fn put<T: Pod>(&mut self, array: Array, values: &[T]) -> Result<()> {
        self.engine.write(array, 0, bytemuck::cast_slice(values))
    }

    /// In an anneal, makes the present states the lowest so far.
    pub(super) fn reset_lowest(&mut self) -> Result<()> {
        if !self.local.systems.anneals || self.local.slab().is_none() {
            return Ok(());
        }
        self.put(Array::LowestEnergies, &vec![f64::MAX; self.local.systems.slots()])?;
        self.engine.keep_lowest()
    }

    /// Makes each slot's storage index its own number.
    pub(super) fn reset_storage_indices(&mut self) -> Result<()> {
        self.put(Array::StorageIndices, &Vec::from_iter(0..self.local.systems.slots() as u32))
    }

    /// Queues so many sweeps with their measurements and swaps.
    pub fn sweep(&mut self, Clock { mut step, offset }: Clock, sweeps: u64) -> Result<()> {
        let Ensemble { burn_in, measure_every: every, tempering_every, .. } = *self.ensemble;
        let (end, varying, is_idle) =
            (step + sweeps, self.ensemble.controls.vary(), self.local.slab().is_none());
        while step < end && !is_idle {
            let to_measurement = match step.checked_sub(burn_in) {
                Some(since) => every - since % every,
                None => (burn_in - step).saturating_add(every),
            };
            let to_swap = tempering_every.map_or(u64::MAX, |every| every - step % every);
            let [sweeps, first_measured, every] =
                [to_swap.min(end - step), to_measurement - 1, every].map(|n| n.min(LONGEST_SEGMENT) as u32);
            let segment = Segment { step, first: offset + step, sweeps, first_measured, every, varying };
            step += u64::from(self.engine.sweep(segment)?);
            if tempering_every.is_some_and(|every| step.is_multiple_of(every)) {
                self.swap(Round { sweep: offset + step - 1, counted: step > burn_in })?;
            }
            self.engine.global_move(offset + step - 1)?;
        }
        Ok(())
    }

    /// The number of each of the rank's slots in the whole batch.
    pub(super) fn places(&self) -> Vec<usize> {
        let systems = (0..self.local.systems.slots()).map(|slot| self.local.system(slot));
        systems.map(|(replica, index)| self.ensemble.systems.slot(replica, index)).collect()
    }

    /// The entries for the slots of the whole batch, on every rank, from those for each rank's own.
    fn gather<T: Pod>(&self, own: Vec<T>) -> Result<Vec<T>> {
        if self.ranks.size() == 1 {
            return Ok(own);
        }
        let places = if let Some([0, _]) = self.local.slab() { self.places() } else { Vec::new() };
        all_gather(&self.ranks, self.ensemble.systems.slots(), &places, own)
    }

    /// An array's entries for the slots of the whole batch.
    pub fn of_all_slots<T: Pod>(&mut self, array: Array) -> Result<Vec<T>> {
        self.fetch(array).and_then(|own| self.gather(own))
    }

    /// The moments of each slot's present state, in this field.
    pub(super) fn moments(&mut self, field: f64) -> Result<Vec<Moments>> {
        self.engine.measure(field).and_then(|own| self.gather(own))
    }

    /// The lowest H of each slot in an anneal, and otherwise nothing.
    pub(super) fn lowest_energies(&mut self) -> Result<Vec<f64>> {
        if self.local.systems.anneals { self.of_all_slots(Array::LowestEnergies) } else { Ok(Vec::new()) }
    }
}
