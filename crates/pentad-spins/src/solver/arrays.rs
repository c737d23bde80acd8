//! Spins and bonds as plain arrays, in the order of the sites, and the way back.

use super::Batch;
use crate::engine::{Design, Store};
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
}

impl Kind {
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
            Self::Packed => state(
                "packed",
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
        let layout = &self.design.layout;
        let (row, bit) = layout.line(line);
        if !layout.layers.contains(&row[1]) {
            return Ok(None);
        }
        let [even, odd] =
            [0, 1].map(|x| self.engine.fetch::<u32>(store, first + layout.word(x, row), sites.div_ceil(2)));
        Ok(Some(interleave([&even?, &odd?], bit, sites)))
    }

    /// Sends the lattices that start at these words, one after the other.
    fn send_lattices(
        &mut self,
        store: Store,
        firsts: &[usize],
        packed: bool,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        let layout = self.design.layout.clone();
        let side = layout.sides[0];
        let line_bytes = if packed { side.div_ceil(8) } else { side };
        let (mut piece, mut offset) = (Vec::new(), 0);
        for (lattice, &first) in firsts.iter().enumerate() {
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

    /// The first word of the spins of each slot.
    pub fn seats(&mut self) -> Result<Vec<usize>> {
        let seats = self.engine.fetch::<u32>(Store::Seats, 0, self.design.slots())?;
        Ok(seats.into_iter().map(|seat| seat as usize * self.design.layout.words()).collect())
    }

    /// Hands this rank's part of an array to `sink`.
    pub fn read(&mut self, kind: Kind, sink: &mut Sink<'_>) -> Result<()> {
        let (seats, design) = (self.seats()?, self.design.clone());
        let seat = |system: usize| seats[design.slot(system / design.rungs, system % design.rungs)];
        match kind {
            Kind::Spins | Kind::Packed => self.send_lattices(
                Store::Spins,
                &(0..design.slots()).map(seat).collect::<Vec<_>>(),
                kind == Kind::Packed,
                sink,
            ),
            Kind::Snapshot(rung) => self.send_lattices(Store::Spins, &[seat(rung)], false, sink),
            Kind::NegativeBonds => {
                let firsts = (0..design.samples * design.rule.dimensions)
                    .map(|lattice| lattice * design.layout.words());
                self.send_lattices(Store::Bonds, &firsts.collect::<Vec<_>>(), false, sink)
            }
            Kind::Sums | Kind::Ledgers if self.ranks.rank() > 0 => Ok(()),
            Kind::Sums => sink(0, Elements::F64(self.sums()?.as_flattened())),
            Kind::Ledgers => {
                let numbers =
                    |ledger: Ledger| [ledger.swaps as f64, ledger.trips.into(), ledger.heading.into()];
                sink(0, Elements::F64(&self.ledgers()?.into_iter().flat_map(numbers).collect::<Vec<_>>()))
            }
        }
    }

    /// Takes over stored spins. Ladders are repeated as needed, and so is a single temperature.
    pub fn restore_spins(&mut self, arrays: &mut dyn Source) -> Result<()> {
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
        let (mut bytes, mut words) = (vec![0.0; shape[3]], vec![0_u32; 2 * layout.layer_words()]);
        let [inner, outer] = layout.folds;
        for slot in 0..design.slots() {
            let (ladder, rung) = design.place(slot);
            let first_line = (ladder % ladders * rungs + rung % rungs) * layout.lines();
            for layer in layout.layers.clone().chain(layout.ghosts.iter().copied()) {
                words.fill(0);
                for line in (layer..outer.side)
                    .step_by(outer.length)
                    .flat_map(|plane| plane * inner.side..(plane + 1) * inner.side)
                {
                    arrays.read(&name, ((first_line + line) * bytes.len()) as u64, &mut bytes)?;
                    let ([place, _], bit) = layout.line(line);
                    for x in 0..layout.sides[0] {
                        let word =
                            (x + place + layer) % 2 * layout.layer_words() + place * layout.width + x / 2;
                        words[word] |= (bytes[x / 8] as u32 >> (7 - x % 8) & 1) << bit;
                    }
                }
                for (parity, words) in words.chunks(layout.layer_words()).enumerate() {
                    self.engine.put(
                        Store::Spins,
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
        self.engine.put(Store::Sums, 0, &values[0])?;
        self.engine.put(Store::Ledgers, 0, &values[1].chunks(3).map(ledger).collect::<Vec<_>>())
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
