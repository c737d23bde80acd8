//! One lattice's systems: when they sweep, are measured and swap, on any device and any number of ranks.

use super::{
    Array, Ensemble, LocalPart, Model, ModelEngine, Round, Segment, Systems, TEMPERATURES, TemperingState,
};
use bytemuck::Pod;
use pentad_core::Result;
use pentad_core::communicator::{Communicator, MessageBuffer};
use pentad_core::grid::share;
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
    temperature_ranks: Communicator,
}

/// Gathers an array of `len` places on every rank, from the entries that each rank has: so many for `each` of its places.
fn all_gather<T: Pod>(
    ranks: &Communicator,
    len: usize,
    places: &[usize],
    each: usize,
    own: Vec<T>,
) -> Result<Vec<T>> {
    let mut all = vec![T::zeroed(); len * each];
    places
        .iter()
        .zip(own.chunks(each))
        .for_each(|(&place, own)| all[place * each..][..each].copy_from_slice(own));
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

    /// The entries that an array has for each slot.
    fn entries(&self, array: Array) -> usize {
        if array == Array::Sums { self.ensemble.quantities.moments } else { 1 }
    }

    /// An array's entries for the rank's slots.
    pub(super) fn fetch<T: Pod>(&mut self, array: Array) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); self.local.systems.slots() * self.entries(array)];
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

    /// Makes a round of swaps. All ranks with the same replicas make the same decisions, and a lattice that moves to
    /// another rank is stored in place of one that has left it.
    fn swap(&mut self, round: Round) -> Result<()> {
        if self.temperature_ranks.size() == 1 {
            return self.engine.swap(round);
        }
        let (own, ranks) = (self.local.systems, self.temperature_ranks.clone());
        let (betas, field) = (&self.ensemble.controls.betas(), self.ensemble.controls.field(1));
        let all = Systems { temperature_count: betas.len(), temperature_offset: 0, ..own };
        let place = |(replica, index)| all.slot(replica, own.temperature_offset + index);
        let places = Vec::from_iter((0..own.slots()).map(|slot| place(own.replica_and_temperature(slot))));
        let states = &mut all_gather(&ranks, all.slots(), &places, 1, self.engine.energies()?)?;
        let statistics =
            &mut all_gather(&ranks, all.slots(), &places, 1, self.fetch(Array::SwapStatistics)?)?;
        let mut origins = Vec::from_iter(0..all.slots() as u32);
        let state = TemperingState { betas, field, storage_indices: &mut origins, states, statistics };
        state.swap(&all, self.model.swap_key, round, |&energy| energy);
        self.put(Array::SwapStatistics, &Vec::from_iter(places.iter().map(|&place| statistics[place])))?;

        let replica = |place: usize| all.replica_and_temperature(place).0;
        let owner = |place: usize| {
            let ends = (0..ranks.size()).map(|rank| share(all.temperature_count, ranks.size(), rank).end);
            ends.take_while(|&end| end <= all.replica_and_temperature(place).1).count()
        };
        let (before, bytes) = (self.fetch::<u32>(Array::StorageIndices)?, self.engine.lattice_bytes());
        let stored = |place: usize| places.binary_search(&place).ok().map(|slot| before[slot] as usize);
        let (mut free, mut after) = (Vec::new(), Vec::with_capacity(own.slots()));
        for (place, &origin) in origins.iter().enumerate() {
            if let (Some(index), None) = (stored(origin as usize), stored(place)) {
                let mut buffer = MessageBuffer::with_room::<u8>(bytes);
                ranks.packing(|| self.engine.read(Array::Spins, index * bytes, buffer.values_mut()))?;
                ranks.send_buffer(owner(place), buffer)?;
                free.push((replica(place), index));
            }
        }
        for origin in places.iter().map(|&place| origins[place] as usize) {
            // A lattice takes storage of its own replica, so an engine with one temperature need not look it up.
            let index = stored(origin).unwrap_or_else(|| {
                let own = free.iter().rposition(|&(owner, _)| owner == replica(origin));
                free.swap_remove(own.expect("as many lattices leave as arrive")).1
            });
            if stored(origin).is_none() {
                let buffer = ranks.receive_buffer(owner(origin))?;
                ranks.packing(|| self.engine.write(Array::Spins, index * bytes, buffer.values()))?;
            }
            after.push(index as u32);
        }
        self.put(Array::StorageIndices, &after)
    }

    /// The number of each of the rank's slots in the whole batch.
    pub(super) fn places(&self) -> Vec<usize> {
        let systems = (0..self.local.systems.slots()).map(|slot| self.local.system(slot));
        systems.map(|(replica, index)| self.ensemble.systems.slot(replica, index)).collect()
    }

    /// The entries for the slots of the whole batch, on every rank, from those for each rank's own.
    fn gather<T: Pod>(&self, array: Array, own: Vec<T>) -> Result<Vec<T>> {
        if self.ranks.size() == 1 {
            return Ok(own);
        }
        let places = if let Some([0, _]) = self.local.slab() { self.places() } else { Vec::new() };
        all_gather(&self.ranks, self.ensemble.systems.slots(), &places, self.entries(array), own)
    }

    /// An array's entries for the slots of the whole batch.
    pub fn of_all_slots<T: Pod>(&mut self, array: Array) -> Result<Vec<T>> {
        self.fetch(array).and_then(|own| self.gather(array, own))
    }

    /// The moments of each slot's present state, in this field.
    pub(super) fn moments(&mut self, field: f64) -> Result<Vec<f64>> {
        self.engine.measure(field).and_then(|own| self.gather(Array::Sums, own))
    }

    /// The lowest H of each slot in an anneal, and otherwise nothing.
    pub(super) fn lowest_energies(&mut self) -> Result<Vec<f64>> {
        if self.local.systems.anneals { self.of_all_slots(Array::LowestEnergies) } else { Ok(Vec::new()) }
    }
}
