//! The arrays of a batch that users see and checkpoints hold, and the way back.

use super::history::History;
use super::{Array, Batch, Form, Model, SwapStatistics, Systems};
use pentad_core::array::{ArrayInfo, ElementType, Elements, Sink, Source};
use pentad_core::{Error, Result};

/// The arrays of a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The spins, by replica, temperature and site.
    Spins,
    /// The same for the first replica at one temperature index.
    Snapshot(usize),
    /// The bonds, by sample.
    Bonds,
    /// The spins in the form for checkpoints.
    Packed,
    /// The sums of the moments, by slot.
    Sums,
    /// The swaps, round trips and direction label of each slot. Checkpoints name the array "ledgers".
    SwapStatistics,
    /// The sums at so many cuts, which the history holds.
    Earlier(usize),
    /// In an anneal, the lowest state of any replica under any schedule, by sample and site.
    Lowest,
    /// The lowest state of every system, like [`Packed`](Self::Packed), and the energies of those by slot.
    LowestPacked,
    LowestEnergies,
}

impl Batch {
    /// Whether the batch has an array.
    pub(super) fn has(&self, kind: Kind) -> bool {
        match kind {
            Kind::Bonds => self.model.bonds.is_some(),
            Kind::Lowest | Kind::LowestPacked | Kind::LowestEnergies => self.ensemble.systems.anneals,
            Kind::Earlier(cuts) => cuts > 0,
            _ => true,
        }
    }

    /// The name and shape. A lone lattice's fields go without its label, and without axes of one entry.
    pub(super) fn info(&self, kind: Kind) -> ArrayInfo {
        let (Model { label, spins: (spins, _), packed, bonds, .. }, whole) =
            (&self.model, self.ensemble.systems);
        let (systems, slots) = ([whole.total_replicas(), whole.temperature_count], whole.slots());
        let moments = self.ensemble.quantities.moments;
        let field = |name: String, outer: &[usize], each: &ArrayInfo| {
            let shape = outer.iter().filter(|&&extent| extent > 1).chain(&each.shape).copied().collect();
            let name = if self.ensemble.models.len() == 1 { name } else { format!("{name}_{label}") };
            ArrayInfo { name, shape, element: each.element }
        };
        let state =
            |name: &str, shape, element| ArrayInfo { name: format!("{name}_{label}"), shape, element };
        let lattices = |name: &str| state(name, [&systems[..], &packed.shape].concat(), packed.element);
        match kind {
            Kind::Spins => field(spins.name.clone(), &systems, spins),
            Kind::Snapshot(index) => field(format!("{}_{index}", spins.name), &[], spins),
            Kind::Bonds => {
                let bonds = bonds.as_ref().expect("the batch has bonds");
                field(bonds.name.clone(), &[whole.samples], bonds)
            }
            Kind::Lowest => field(format!("lowest_{}", spins.name), &[whole.samples], spins),
            Kind::Packed => lattices(&packed.name),
            Kind::LowestPacked => lattices(&format!("lowest_{}", packed.name)),
            Kind::LowestEnergies => state("lowest_energies", vec![slots], ElementType::F64),
            Kind::Earlier(cuts) => state("earlier_sums", vec![cuts, slots, moments], ElementType::F64),
            Kind::Sums => state("sums", vec![slots, moments], ElementType::F64),
            Kind::SwapStatistics => state("ledgers", vec![slots, 3], ElementType::F64),
        }
    }

    /// Exports the rank's own among some systems, which are numbered by replica and then by temperature.
    fn export(
        &mut self,
        form: Form,
        systems: impl Iterator<Item = usize>,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        let (stored, count) =
            (self.fetch::<u32>(Array::StorageIndices)?, self.ensemble.systems.temperature_count);
        let index = |system: usize| Some(stored[self.local.slot(system / count, system % count)?] as usize);
        let own = systems.enumerate().filter_map(|(place, system)| Some((place, index(system)?)));
        self.engine.export(form, &Vec::from_iter(own), sink)
    }

    /// Hands this rank's part of an array to `sink`.
    pub(super) fn read(&mut self, kind: Kind, history: &History, sink: &mut Sink<'_>) -> Result<()> {
        let whole @ Systems { temperature_count: count, replicas, .. } = self.ensemble.systems;
        let numbers = match kind {
            Kind::Spins => return self.export(Form::Plain(Array::Spins), 0..whole.slots(), sink),
            Kind::Snapshot(index) => return self.export(Form::Plain(Array::Spins), index..=index, sink),
            Kind::Packed => return self.export(Form::Packed(Array::Spins), 0..whole.slots(), sink),
            Kind::LowestPacked => {
                return self.export(Form::Packed(Array::LowestSpins), 0..whole.slots(), sink);
            }
            Kind::Lowest => {
                let (energies, each) = (self.lowest_energies()?, replicas * count);
                let energy = |system: usize| energies[whole.slot(system / count, system % count)];
                let lowest = (0..whole.samples).filter_map(|sample| {
                    (sample * each..(sample + 1) * each).min_by(|&a, &b| energy(a).total_cmp(&energy(b)))
                });
                return self.export(Form::Plain(Array::LowestSpins), lowest, sink);
            }
            Kind::Bonds => {
                // Of the ranks that hold a sample's bonds, the one with its first system writes them.
                let (own, first) = (self.local.systems, self.local.replica_range.start);
                let writes = own.temperature_offset == 0 && first.is_multiple_of(replicas);
                let samples = (first / replicas..).zip(0..usize::from(writes) * own.samples);
                return self.engine.export(Form::Plain(Array::Bonds), &Vec::from_iter(samples), sink);
            }
            Kind::LowestEnergies => self.lowest_energies()?,
            Kind::Earlier(_) => history.earlier.concat(),
            Kind::Sums => self.of_all_slots(Array::Sums)?,
            Kind::SwapStatistics => {
                let numbers =
                    |own: SwapStatistics| [own.swaps as f64, own.round_trips.into(), own.direction.into()];
                self.of_all_slots(Array::SwapStatistics)?.into_iter().flat_map(numbers).collect()
            }
        };
        if self.ranks.is_root() { sink(0, Elements::F64(&numbers)) } else { Ok(()) }
    }

    /// Restores stored spins. Each replica takes those of its entry in `sources`, or else the stored replicas
    /// are used in turn. A single stored temperature is repeated.
    pub(super) fn restore_spins(&mut self, arrays: &mut dyn Source, sources: Option<&[usize]>) -> Result<()> {
        let (name, own) = (self.info(Kind::Packed).name, self.ensemble.systems.temperature_count);
        let (replicas, count) = match arrays.info(&name).map(|info| info.shape).as_deref() {
            Some(&[replicas @ (1..), count, ref each @ ..]) if each == self.model.packed.shape => {
                (replicas, count)
            }
            _ => {
                let error = Error::input(format!("the checkpoint has no spins on {}", self.model.label));
                return Err(error.with_remedy("start from a run with this lattice"));
            }
        };
        if count != 1 && count != own {
            let error = Error::input(format!("the checkpoint has {count} temperatures, and the case {own}"));
            return Err(error.with_remedy("start from a run with equally many, or with one"));
        }
        self.unpack(Array::Spins, arrays, &name, |(replica, index)| {
            let replica = sources.map_or(replica, |sources| sources[replica]);
            replica % replicas * count + index % count
        })
    }

    /// Takes over the lowest states of an anneal. A checkpoint without any has only its own state to offer.
    pub(super) fn restore_lowest(&mut self, arrays: &mut dyn Source) -> Result<()> {
        let (name, count) = (self.info(Kind::LowestPacked).name, self.ensemble.systems.temperature_count);
        if arrays.info(&name).is_none() {
            return self.reset_lowest();
        }
        self.unpack(Array::LowestSpins, arrays, &name, |(replica, index)| replica * count + index)?;
        self.put(Array::LowestEnergies, &self.stored(arrays, Kind::LowestEnergies, 1)?)
    }

    /// Fills an array from a packed one. `place` gives the index in that of each replica at each temperature.
    fn unpack(
        &mut self,
        array: Array,
        arrays: &mut dyn Source,
        name: &str,
        place: impl Fn((usize, usize)) -> usize,
    ) -> Result<()> {
        let (each, mut numbers) = (self.model.packed.bytes(), Vec::new());
        self.engine.import(Form::Packed(array), &mut |slot, offset, bytes| {
            numbers.resize(bytes.len(), 0.0);
            arrays.read(name, place(self.local.system(slot)) as u64 * each + offset as u64, &mut numbers)?;
            bytes.iter_mut().zip(&numbers).for_each(|(byte, &number)| *byte = number as u8);
            Ok(())
        })?;
        self.reset_storage_indices()
    }

    /// Replaces the spins from the bytes of [`Kind::Spins`].
    pub(super) fn write_spins(&mut self, values: &[u8]) -> Result<()> {
        let (count, each) = (self.ensemble.systems.temperature_count, self.model.spins.0.bytes() as usize);
        self.engine.import(Form::Plain(Array::Spins), &mut |slot, offset, bytes| {
            let (replica, index) = self.local.system(slot);
            bytes.copy_from_slice(&values[(replica * count + index) * each + offset..][..bytes.len()]);
            Ok(())
        })?;
        self.reset_storage_indices()
    }

    /// The rank's entries of a stored array with so many numbers for `each` slot.
    fn stored(&self, arrays: &mut dyn Source, kind: Kind, each: usize) -> Result<Vec<f64>> {
        let mut all = vec![0.0; self.ensemble.systems.slots() * each];
        arrays.read(&self.info(kind).name, 0, &mut all)?;
        Ok(self.places().into_iter().flat_map(|place| &all[place * each..][..each]).copied().collect())
    }

    /// Restores the stored sums and swap statistics.
    pub(super) fn restore_counts(&mut self, arrays: &mut dyn Source) -> Result<()> {
        self.put(Array::Sums, &self.stored(arrays, Kind::Sums, self.ensemble.quantities.moments)?)?;
        let numbers = self.stored(arrays, Kind::SwapStatistics, 3)?;
        let statistics = numbers.as_chunks().0.iter().map(|&[swaps, trips, label]| SwapStatistics {
            swaps: swaps as u64,
            round_trips: trips as u32,
            direction: label as u32,
        });
        self.put(Array::SwapStatistics, &Vec::from_iter(statistics))
    }

    /// Forgets all measurements and swaps.
    pub(super) fn reset_counts(&mut self) -> Result<()> {
        self.put(Array::Sums, &vec![0.0; self.local.systems.slots() * self.ensemble.quantities.moments])?;
        self.put(Array::SwapStatistics, &vec![SwapStatistics::default(); self.local.systems.slots()])?;
        self.reset_lowest()
    }
}
