//! Spins and bonds as plain arrays, in the order of the sites, and the way back.

use super::Batch;
use super::history::History;
use crate::ising::engine::{Coupling, Design, Store};
use crate::ising::moments::{MOMENTS, SwapStatistics};
use pentad_core::array::{ArrayInfo, ElementType, Elements, Sink, Source};
use pentad_core::{Error, Result};

/// The bytes that go to a sink at once, unless a line has more.
const PIECE: usize = 1 << 20;

/// The arrays of a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// 1 for up and 0 for down, by replica, temperature and site.
    Spins,
    /// The same for the first replica at one temperature index.
    Snapshot(usize),
    /// 1 where J = −1, by sample, axis and site.
    NegativeBonds,
    /// The spins with eight of a line in a byte, the first in the highest bit.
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

impl Kind {
    /// Whether a batch has the array.
    pub fn suits(self, design: &Design) -> bool {
        match self {
            Self::NegativeBonds => design.coupling == Coupling::Glass,
            Self::Lowest | Self::LowestPacked | Self::LowestEnergies => design.anneals,
            Self::Earlier(cuts) => cuts > 0,
            _ => true,
        }
    }

    /// The name and shape. A lone lattice's fields go without its label, and without axes of one entry.
    pub fn info(self, design: &Design, is_lone: bool) -> ArrayInfo {
        let (layout, [total_replicas, temperature_count]) =
            (&design.layout, [design.total_replicas(), design.temperature_count]);
        let field = |name: String, outer: &[usize]| {
            let outer = outer.iter().filter(|&&extent| extent > 1);
            let name = if is_lone { name } else { format!("{name}_{}", layout.label()) };
            ArrayInfo {
                name,
                shape: outer.chain(layout.sides.iter().rev()).copied().collect(),
                element: ElementType::U8,
            }
        };
        let state = |name: &str, shape: &[usize], element| ArrayInfo {
            name: format!("{name}_{}", layout.label()),
            shape: shape.into(),
            element,
        };
        match self {
            Self::Spins => field("spins".into(), &[total_replicas, temperature_count]),
            Self::Snapshot(temperature_index) => field(format!("spins_{temperature_index}"), &[]),
            Self::NegativeBonds => field("negative_bonds".into(), &[design.samples, design.rule.dimensions]),
            Self::Lowest => field("lowest_spins".into(), &[design.samples]),
            Self::LowestEnergies => state("lowest_energies", &[design.slots()], ElementType::F64),
            Self::Earlier(cuts) => state("earlier_sums", &[cuts, design.slots(), MOMENTS], ElementType::F64),
            Self::Packed | Self::LowestPacked => state(
                if self == Self::Packed { "packed" } else { "lowest_packed" },
                &[total_replicas, temperature_count, layout.lines(), layout.sides[0].div_ceil(8)],
                ElementType::U8,
            ),
            Self::Sums => state("sums", &[design.slots(), MOMENTS], ElementType::F64),
            Self::SwapStatistics => state("ledgers", &[design.slots(), 3], ElementType::F64),
        }
    }
}

impl Batch {
    /// The first `sites` bits of a line of the lattice that starts at word `first`, if this rank has it.
    pub fn line(&mut self, store: Store, first: usize, line: usize, sites: usize) -> Result<Option<Vec<u8>>> {
        let layout = &self.local.design.layout;
        let (row, bit) = layout.line(line);
        if !layout.layers.contains(&row[1]) {
            return Ok(None);
        }
        let [even, odd] =
            [0, 1].map(|x| self.engine.fetch::<u32>(store, first + layout.word(x, row), sites.div_ceil(2)));
        Ok(Some(interleave([&even?, &odd?], bit, sites)))
    }

    /// Sends some lattices, each given by its number in the array and its first word.
    fn send_lattices(
        &mut self,
        store: Store,
        lattices: impl Iterator<Item = (usize, usize)>,
        packed: bool,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        let layout = self.local.design.layout.clone();
        let side = layout.sides[0];
        let line_bytes = if packed { side.div_ceil(8) } else { side };
        let (mut piece, mut offset) = (Vec::new(), 0);
        for (lattice, first) in lattices {
            // A GPU's lattice is fetched whole. The host's is read in place, line by line.
            let copy = if self.engine.is_remote() {
                self.engine.fetch::<u32>(store, first, layout.words())?
            } else {
                Vec::new()
            };
            for line in (0..layout.lines()).filter(|&line| layout.layers.contains(&layout.line(line).0[1])) {
                let place = ((lattice * layout.lines() + line) * line_bytes) as u64;
                if place != offset + piece.len() as u64 || piece.len() >= PIECE {
                    flush(&mut piece, std::mem::replace(&mut offset, place), sink)?;
                }
                let (row, bit) = layout.line(line);
                let bits = if copy.is_empty() {
                    self.line(store, first, line, side)?.unwrap_or_default()
                } else {
                    interleave([0, 1].map(|x| &copy[layout.word(x, row)..][..side.div_ceil(2)]), bit, side)
                };
                if packed {
                    piece.extend(bits.chunks(8).map(|bits| {
                        (0..8).rev().zip(bits).fold(0, |byte, (place, bit)| byte | bit << place)
                    }));
                } else {
                    piece.extend(bits);
                }
            }
        }
        flush(&mut piece, offset, sink)
    }

    /// The first word of the spins of each of the rank's slots.
    pub fn spin_offsets(&mut self) -> Result<Vec<usize>> {
        let storage_indices =
            self.engine.fetch::<u32>(Store::StorageIndices, 0, self.local.design.slots())?;
        Ok(storage_indices
            .into_iter()
            .map(|storage_index| storage_index as usize * self.local.design.layout.words())
            .collect())
    }

    /// Hands this rank's part of an array to `sink`.
    pub fn read(&mut self, kind: Kind, history: &History, sink: &mut Sink<'_>) -> Result<()> {
        let (offsets, local, Design { temperature_count, replicas, rule, .. }) =
            (self.spin_offsets()?, self.local.clone(), self.design.clone());
        let spin_offset = |replica: usize, temperature_index: usize| {
            local.slot(replica, temperature_index).map(|slot| offsets[slot])
        };
        let numbers = match kind {
            Kind::Spins | Kind::Packed | Kind::LowestPacked => {
                let systems = local.replica_range.start * temperature_count
                    ..local.replica_range.end * temperature_count;
                let own = systems.filter_map(|system| {
                    Some((system, spin_offset(system / temperature_count, system % temperature_count)?))
                });
                let store = if kind == Kind::LowestPacked { Store::LowestSpins } else { Store::Spins };
                return self.send_lattices(store, own, kind != Kind::Spins, sink);
            }
            Kind::Lowest => {
                let (energies, whole) = (self.lowest_energies()?, self.design.clone());
                let energy = |system: usize| {
                    energies[whole.slot(system / temperature_count, system % temperature_count)]
                };
                let own = (0..whole.samples).filter_map(|sample| {
                    let systems =
                        sample * replicas * temperature_count..(sample + 1) * replicas * temperature_count;
                    let lowest = systems.min_by(|&a, &b| energy(a).total_cmp(&energy(b)))?;
                    Some((sample, spin_offset(lowest / temperature_count, lowest % temperature_count)?))
                });
                return self.send_lattices(Store::LowestSpins, own, false, sink);
            }
            Kind::LowestEnergies => self.lowest_energies()?,
            Kind::Earlier(_) => history.earlier.concat().into_flattened(),
            Kind::Snapshot(temperature_index) => {
                return self.send_lattices(
                    Store::Spins,
                    (0..).zip(spin_offset(0, temperature_index)),
                    false,
                    sink,
                );
            }
            Kind::NegativeBonds => {
                // Of the ranks that hold a sample's bonds, the one with its first system writes them.
                let writes_bonds =
                    local.temperature_range.start == 0 && local.replica_range.start.is_multiple_of(replicas);
                let count = usize::from(writes_bonds) * local.design.samples * rule.dimensions;
                let firsts = (0..count).map(|lattice| lattice * local.design.layout.words());
                let own = (local.replica_range.start / replicas * rule.dimensions..).zip(firsts);
                return self.send_lattices(Store::Bonds, own, false, sink);
            }
            Kind::Sums => self.sums()?.into_flattened(),
            Kind::SwapStatistics => {
                let numbers = |statistics: SwapStatistics| {
                    [statistics.swaps as f64, statistics.round_trips.into(), statistics.direction.into()]
                };
                self.swap_statistics()?.into_iter().flat_map(numbers).collect()
            }
        };
        if self.ranks.is_root() { sink(0, Elements::F64(&numbers)) } else { Ok(()) }
    }

    /// Restores stored spins. Each replica takes those of its entry in `sources`, or else the stored replicas
    /// are used in turn. A single stored temperature is repeated.
    pub fn restore_spins(&mut self, arrays: &mut dyn Source, sources: Option<&[usize]>) -> Result<()> {
        let (design, layout) = (&self.design, &self.design.layout);
        let ArrayInfo { name, shape, .. } = Kind::Packed.info(design, false);
        let (total_replicas, temperature_count) = match arrays.info(&name).map(|info| info.shape).as_deref() {
            Some(&[total_replicas @ (1..), temperature_count, lines, bytes])
                if [lines, bytes] == shape[2..] =>
            {
                (total_replicas, temperature_count)
            }
            _ => {
                let error = Error::input(format!("the checkpoint has no spins on {}", layout.label()));
                return Err(error.with_remedy("start from a run with this lattice"));
            }
        };
        if temperature_count != 1 && temperature_count != design.temperature_count {
            let error = Error::input(format!(
                "the checkpoint has {temperature_count} temperatures, and the case {}",
                design.temperature_count
            ));
            return Err(error.with_remedy("start from a run with equally many, or with one"));
        }
        self.unpack(Store::Spins, arrays, &name, |replica, temperature_index| {
            sources.map_or(replica, |sources| sources[replica]) % total_replicas * temperature_count
                + temperature_index % temperature_count
        })
    }

    /// Takes over the lowest states of an anneal. A checkpoint without any has only its own state to offer.
    pub fn restore_lowest(&mut self, arrays: &mut dyn Source) -> Result<()> {
        let [spins, energies] =
            [Kind::LowestPacked, Kind::LowestEnergies].map(|kind| kind.info(&self.design, false));
        if arrays.info(&spins.name).is_none() {
            return self.reset_lowest();
        }
        let (temperature_count, mut all) = (self.design.temperature_count, vec![0.0; self.design.slots()]);
        self.unpack(Store::LowestSpins, arrays, &spins.name, |replica, temperature_index| {
            replica * temperature_count + temperature_index
        })?;
        arrays.read(&energies.name, 0, &mut all)?;
        let systems = (0..self.local.design.slots()).map(|slot| self.local.system(slot));
        let own: Vec<_> = systems
            .map(|(replica, temperature_index)| all[self.design.slot(replica, temperature_index)])
            .collect();
        self.engine.put(Store::LowestEnergies, 0, &own)
    }

    /// Fills a store from a packed array. `place` gives the index in it of each replica at each temperature.
    fn unpack(
        &mut self,
        store: Store,
        arrays: &mut dyn Source,
        name: &str,
        place: impl Fn(usize, usize) -> usize,
    ) -> Result<()> {
        let layout = &self.design.layout;
        let (mut bytes, lines) = (vec![0.0; layout.sides[0].div_ceil(8)], layout.lines());
        self.put_spins(store, |(replica, temperature_index), line, sites| {
            arrays.read(
                name,
                ((place(replica, temperature_index) * lines + line) * bytes.len()) as u64,
                &mut bytes,
            )?;
            sites.iter_mut().enumerate().for_each(|(x, site)| *site = bytes[x / 8] as u8 >> (7 - x % 8) & 1);
            Ok(())
        })
    }

    /// Replaces the spins from an array with a byte for each, ordered by replica, temperature and site.
    pub fn write_spins(&mut self, values: &[u8]) -> Result<()> {
        let (temperature_count, lines) = (self.design.temperature_count, self.design.layout.lines());
        self.put_spins(Store::Spins, |(replica, temperature_index), line, sites| {
            sites.copy_from_slice(
                &values[((replica * temperature_count + temperature_index) * lines + line) * sites.len()..]
                    [..sites.len()],
            );
            Ok(())
        })
    }

    /// Replaces the spins by those that `fetch` gives for each line of each replica at each temperature.
    fn put_spins(
        &mut self,
        store: Store,
        mut fetch: impl FnMut((usize, usize), usize, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let (design, layout) = (&self.local.design, &self.local.design.layout);
        let (mut sites, mut words) = (vec![0; layout.sides[0]], vec![0_u32; 2 * layout.layer_words()]);
        let [inner, outer] = layout.folds;
        for slot in 0..design.slots() {
            for layer in layout.layers.clone().chain(layout.ghosts.iter().copied()) {
                words.fill(0);
                for line in (layer..outer.side)
                    .step_by(outer.length)
                    .flat_map(|plane| plane * inner.side..(plane + 1) * inner.side)
                {
                    fetch(self.local.system(slot), line, &mut sites)?;
                    let ([place, _], bit) = layout.line(line);
                    for (x, &site) in sites.iter().enumerate() {
                        let word =
                            (x + place + layer) % 2 * layout.layer_words() + place * layout.width + x / 2;
                        words[word] |= u32::from(site) << bit;
                    }
                }
                for (parity, words) in words.chunks(layout.layer_words()).enumerate() {
                    self.engine.put(
                        store,
                        slot * layout.words() + layout.start(parity, [0, layer]),
                        words,
                    )?;
                }
            }
        }
        self.reset_storage_indices()
    }

    /// Restores the stored sums and swap statistics, or sets them to zero.
    pub fn restore_counts(&mut self, arrays: Option<&mut dyn Source>) -> Result<()> {
        let infos = [Kind::Sums, Kind::SwapStatistics].map(|kind| kind.info(&self.design, false));
        let mut values = [0, 1].map(|index| vec![0.0; infos[index].elements() as usize]);
        if let Some(arrays) = arrays {
            infos
                .iter()
                .zip(&mut values)
                .try_for_each(|(info, values)| arrays.read(&info.name, 0, values))?;
        }
        let statistics = |numbers: &[f64]| SwapStatistics {
            swaps: numbers[0] as u64,
            round_trips: numbers[1] as u32,
            direction: numbers[2] as u32,
        };
        let systems = (0..self.local.design.slots()).map(|slot| self.local.system(slot));
        let own = systems.map(|(replica, temperature_index)| self.design.slot(replica, temperature_index));
        let (sums, swap_statistics): (Vec<_>, Vec<_>) = own
            .map(|slot| (values[0].as_chunks::<MOMENTS>().0[slot], statistics(&values[1][3 * slot..])))
            .unzip();
        self.engine.put(Store::Sums, 0, &sums)?;
        self.engine.put(Store::SwapStatistics, 0, &swap_statistics)
    }
}

/// One bit of the words of the even and of the odd x, for the first so many sites.
fn interleave([even, odd]: [&[u32]; 2], bit: u32, sites: usize) -> Vec<u8> {
    let pairs = even.iter().zip(odd).map(|(even, odd)| [(even >> bit & 1) as u8, (odd >> bit & 1) as u8]);
    let mut bits = pairs.collect::<Vec<_>>().into_flattened();
    bits.truncate(sites);
    bits
}

fn flush(piece: &mut Vec<u8>, offset: u64, sink: &mut Sink<'_>) -> Result<()> {
    if !piece.is_empty() {
        sink(offset, Elements::U8(piece))?;
    }
    piece.clear();
    Ok(())
}
