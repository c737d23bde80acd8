//! Spins and bonds as plain arrays, in the order of the sites, and the way back.

use super::Batch;
use super::history::History;
use crate::engine::{Coupling, Design, Store};
use crate::moments::{Ledger, MOMENTS};
use pentad_core::array::{ArrayInfo, ElementType, Elements, Sink, Source};
use pentad_core::{Error, Result};

/// The bytes that go to a sink at once, unless a line has more.
const PIECE: usize = 1 << 20;

/// The arrays of a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// 1 for up and 0 for down, by ladder, rung and site.
    Spins,
    /// The same of the first ladder at one rung.
    Snapshot(usize),
    /// 1 where J = −1, by sample, axis and site.
    NegativeBonds,
    /// The spins with eight of a line in a byte, the first in the highest bit.
    Packed,
    /// The sums of the moments, by slot.
    Sums,
    /// The swaps, round trips and heading of each slot.
    Ledgers,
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
        let (layout, [ladders, rungs]) = (&design.layout, [design.ladders(), design.rungs]);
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
            Self::Spins => field("spins".into(), &[ladders, rungs]),
            Self::Snapshot(rung) => field(format!("spins_{rung}"), &[]),
            Self::NegativeBonds => field("negative_bonds".into(), &[design.samples, design.rule.dimensions]),
            Self::Lowest => field("lowest_spins".into(), &[design.samples]),
            Self::LowestEnergies => state("lowest_energies", &[design.slots()], ElementType::F64),
            Self::Earlier(cuts) => state("earlier_sums", &[cuts, design.slots(), MOMENTS], ElementType::F64),
            Self::Packed | Self::LowestPacked => state(
                if self == Self::Packed { "packed" } else { "lowest_packed" },
                &[ladders, rungs, layout.lines(), layout.sides[0].div_ceil(8)],
                ElementType::U8,
            ),
            Self::Sums => state("sums", &[design.slots(), MOMENTS], ElementType::F64),
            Self::Ledgers => state("ledgers", &[design.slots(), 3], ElementType::F64),
        }
    }
}

impl Batch {
    /// The first `sites` bits of a line of the lattice that starts at word `first`, if this rank has it.
    pub fn line(&mut self, store: Store, first: usize, line: usize, sites: usize) -> Result<Option<Vec<u8>>> {
        let layout = &self.hand.design.layout;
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
        let layout = self.hand.design.layout.clone();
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
    pub fn seats(&mut self) -> Result<Vec<usize>> {
        let seats = self.engine.fetch::<u32>(Store::Seats, 0, self.hand.design.slots())?;
        Ok(seats.into_iter().map(|seat| seat as usize * self.hand.design.layout.words()).collect())
    }

    /// Hands this rank's part of an array to `sink`.
    pub fn read(&mut self, kind: Kind, history: &History, sink: &mut Sink<'_>) -> Result<()> {
        let (seats, hand, Design { rungs, replicas, rule, .. }) =
            (self.seats()?, self.hand.clone(), self.design.clone());
        let seat = |ladder: usize, rung: usize| hand.slot(ladder, rung).map(|slot| seats[slot]);
        let numbers = match kind {
            Kind::Spins | Kind::Packed | Kind::LowestPacked => {
                let systems = hand.ladders.start * rungs..hand.ladders.end * rungs;
                let own = systems.filter_map(|system| Some((system, seat(system / rungs, system % rungs)?)));
                let store = if kind == Kind::LowestPacked { Store::LowestSpins } else { Store::Spins };
                return self.send_lattices(store, own, kind != Kind::Spins, sink);
            }
            Kind::Lowest => {
                let (energies, whole) = (self.lowest_energies()?, self.design.clone());
                let energy = |system: usize| energies[whole.slot(system / rungs, system % rungs)];
                let own = (0..whole.samples).filter_map(|sample| {
                    let systems = sample * replicas * rungs..(sample + 1) * replicas * rungs;
                    let lowest = systems.min_by(|&a, &b| energy(a).total_cmp(&energy(b)))?;
                    Some((sample, seat(lowest / rungs, lowest % rungs)?))
                });
                return self.send_lattices(Store::LowestSpins, own, false, sink);
            }
            Kind::LowestEnergies => self.lowest_energies()?,
            Kind::Earlier(_) => history.earlier.concat().into_flattened(),
            Kind::Snapshot(rung) => {
                return self.send_lattices(Store::Spins, (0..).zip(seat(0, rung)), false, sink);
            }
            Kind::NegativeBonds => {
                // The rank with a sample's first system speaks for all that hold its bonds.
                let speaks = hand.rungs.start == 0 && hand.ladders.start.is_multiple_of(replicas);
                let count = usize::from(speaks) * hand.design.samples * rule.dimensions;
                let firsts = (0..count).map(|lattice| lattice * hand.design.layout.words());
                let own = (hand.ladders.start / replicas * rule.dimensions..).zip(firsts);
                return self.send_lattices(Store::Bonds, own, false, sink);
            }
            Kind::Sums => self.sums()?.into_flattened(),
            Kind::Ledgers => {
                let numbers =
                    |ledger: Ledger| [ledger.swaps as f64, ledger.trips.into(), ledger.heading.into()];
                self.ledgers()?.into_iter().flat_map(numbers).collect()
            }
        };
        if self.ranks.is_first() { sink(0, Elements::F64(&numbers)) } else { Ok(()) }
    }

    /// Takes over stored spins: for each ladder those of its source, or else of the stored ladders in turn. A single
    /// temperature is repeated.
    pub fn restore_spins(&mut self, arrays: &mut dyn Source, sources: Option<&[usize]>) -> Result<()> {
        let (design, layout) = (&self.design, &self.design.layout);
        let ArrayInfo { name, shape, .. } = Kind::Packed.info(design, false);
        let (ladders, rungs) = match arrays.info(&name).map(|info| info.shape).as_deref() {
            Some(&[ladders @ (1..), rungs, lines, bytes]) if [lines, bytes] == shape[2..] => (ladders, rungs),
            _ => {
                let error = Error::input(format!("the checkpoint has no spins on {}", layout.label()));
                return Err(error.with_remedy("start from a run with this lattice"));
            }
        };
        if rungs != 1 && rungs != design.rungs {
            let error = Error::input(format!(
                "the checkpoint has {rungs} temperatures, and the case {}",
                design.rungs
            ));
            return Err(error.with_remedy("start from a run with equally many, or with one"));
        }
        self.unpack(Store::Spins, arrays, &name, |ladder, rung| {
            sources.map_or(ladder, |sources| sources[ladder]) % ladders * rungs + rung % rungs
        })
    }

    /// Takes over the lowest states of an anneal. A checkpoint without any has only its own state to offer.
    pub fn restore_lowest(&mut self, arrays: &mut dyn Source) -> Result<()> {
        let [spins, energies] =
            [Kind::LowestPacked, Kind::LowestEnergies].map(|kind| kind.info(&self.design, false));
        if arrays.info(&spins.name).is_none() {
            return self.reset_lowest();
        }
        let (rungs, mut all) = (self.design.rungs, vec![0.0; self.design.slots()]);
        self.unpack(Store::LowestSpins, arrays, &spins.name, |ladder, rung| ladder * rungs + rung)?;
        arrays.read(&energies.name, 0, &mut all)?;
        let systems = (0..self.hand.design.slots()).map(|slot| self.hand.system(slot));
        let own: Vec<_> = systems.map(|(ladder, rung)| all[self.design.slot(ladder, rung)]).collect();
        self.engine.put(Store::LowestEnergies, 0, &own)
    }

    /// Fills a store from a packed array, given the place in it of each ladder and rung.
    fn unpack(
        &mut self,
        store: Store,
        arrays: &mut dyn Source,
        name: &str,
        place: impl Fn(usize, usize) -> usize,
    ) -> Result<()> {
        let layout = &self.design.layout;
        let (mut bytes, lines) = (vec![0.0; layout.sides[0].div_ceil(8)], layout.lines());
        self.put_spins(store, |(ladder, rung), line, sites| {
            arrays.read(name, ((place(ladder, rung) * lines + line) * bytes.len()) as u64, &mut bytes)?;
            sites.iter_mut().enumerate().for_each(|(x, site)| *site = bytes[x / 8] as u8 >> (7 - x % 8) & 1);
            Ok(())
        })
    }

    /// Replaces the spins by a byte for each, by ladder, rung and site.
    pub fn write_spins(&mut self, values: &[u8]) -> Result<()> {
        let (rungs, lines) = (self.design.rungs, self.design.layout.lines());
        self.put_spins(Store::Spins, |(ladder, rung), line, sites| {
            sites.copy_from_slice(
                &values[((ladder * rungs + rung) * lines + line) * sites.len()..][..sites.len()],
            );
            Ok(())
        })
    }

    /// Replaces the spins by those that `fetch` gives for each line of each ladder and rung.
    fn put_spins(
        &mut self,
        store: Store,
        mut fetch: impl FnMut((usize, usize), usize, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let (design, layout) = (&self.hand.design, &self.hand.design.layout);
        let (mut sites, mut words) = (vec![0; layout.sides[0]], vec![0_u32; 2 * layout.layer_words()]);
        let [inner, outer] = layout.folds;
        for slot in 0..design.slots() {
            for layer in layout.layers.clone().chain(layout.ghosts.iter().copied()) {
                words.fill(0);
                for line in (layer..outer.side)
                    .step_by(outer.length)
                    .flat_map(|plane| plane * inner.side..(plane + 1) * inner.side)
                {
                    fetch(self.hand.system(slot), line, &mut sites)?;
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
        self.reseat()
    }

    /// Takes over the stored sums and ledgers, or starts them anew.
    pub fn restore_counts(&mut self, arrays: Option<&mut dyn Source>) -> Result<()> {
        let infos = [Kind::Sums, Kind::Ledgers].map(|kind| kind.info(&self.design, false));
        let mut values = [0, 1].map(|index| vec![0.0; infos[index].elements() as usize]);
        if let Some(arrays) = arrays {
            infos
                .iter()
                .zip(&mut values)
                .try_for_each(|(info, values)| arrays.read(&info.name, 0, values))?;
        }
        let ledger = |numbers: &[f64]| Ledger {
            swaps: numbers[0] as u64,
            trips: numbers[1] as u32,
            heading: numbers[2] as u32,
        };
        let systems = (0..self.hand.design.slots()).map(|slot| self.hand.system(slot));
        let own = systems.map(|(ladder, rung)| self.design.slot(ladder, rung));
        let (sums, ledgers): (Vec<_>, Vec<_>) = own
            .map(|slot| (values[0].as_chunks::<MOMENTS>().0[slot], ledger(&values[1][3 * slot..])))
            .unzip();
        self.engine.put(Store::Sums, 0, &sums)?;
        self.engine.put(Store::Ledgers, 0, &ledgers)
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
