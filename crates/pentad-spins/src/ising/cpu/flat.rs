//! Small lattices as flat arrays, so that the work of finding neighbours does not grow with the number of rows.
//!
//! In any direction, a word's neighbours come from at most three other words: at the same distances in memory for the
//! whole of one parity, and rotated by the same numbers of bits. Masks choose among those for each spin.

use super::rows::System;
use super::tile::{Run, TILE, Tile, lanes};
use crate::ensemble::address;
use crate::ising::engine::Coupling;
use crate::ising::layout::{GROUP, Layout, Phase};
use crate::ising::moments::{Order, Tally, count};
use pentad_core::backend::simd::prelude::*;
use pentad_core::number::Words;
use pentad_core::with_simd;

/// The most words of a lattice, whose tables take 22 times as many. Its sums then fit in 32 bits.
const MOST_WORDS: usize = 1 << 13;

/// Rows of so many words are gathered faster one by one.
const LONG_ROW: usize = 128;

/// The words of a block, which fill the widest vector.
const LANES: usize = 16;

/// A value for each word of a block.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
struct Lanes([u32; LANES]);

/// What is known of a block of consecutive words. Directions are backward and forward along each axis.
#[derive(Clone, Default)]
struct Block {
    groups: Lanes,
    /// The bits that are spins, and the cosine and sine of x.
    bits: Lanes,
    wave: [Lanes; 2],
    /// For each direction, the spins whose neighbours come from each source.
    masks: [[Lanes; 3]; 6],
}

/// Where the first word of a parity finds neighbours in a [`Padded`] copy, and the shifts to the right and
/// to the left that rotate them.
#[derive(Clone, Copy, Default, PartialEq)]
struct Source {
    first: usize,
    shifts: [u32; 2],
}

/// The words of one parity.
struct Half {
    /// Where they lie in a [`Padded`] copy.
    first: usize,
    sources: Vec<[Source; 3]>,
    blocks: Vec<Block>,
}

/// The tables of one layout.
pub struct Flat {
    halves: [Half; 2],
    /// For each phase, the blocks that it visits, with the spins that it updates.
    visits: Vec<(Phase, Vec<(usize, Lanes)>)>,
}

/// A copy of a lattice with as many words before and after it, so that masked words may come from anywhere. Its size
/// is fixed, which spares loads their checks.
struct Padded([u32; Self::PLACES + LANES]);

/// A thread's copies of a system.
#[derive(Default)]
pub struct Workspace {
    own: Box<Padded>,
    partner: Box<Padded>,
    /// For each parity, block and direction, the bonds that cost energy between equal spins.
    signs: [Vec<[Lanes; 6]>; 2],
}

impl Lanes {
    #[inline(always)]
    fn at<S: Simd>(&self, simd: S, lane: usize) -> S::u32s {
        Words::load(simd, &self.0[lane..]).0
    }
}

impl Default for Padded {
    fn default() -> Self {
        Self([0; _])
    }
}

impl Padded {
    const PLACES: usize = 4 * MOST_WORDS;

    #[inline(always)]
    fn fill(&mut self, words: &[u32]) -> &Self {
        self.0[words.len()..][..words.len()].copy_from_slice(words);
        self
    }

    #[inline(always)]
    fn at<S: Simd>(&self, simd: S, place: usize) -> S::u32s {
        Words::load(simd, &self.0[place % Self::PLACES..]).0
    }

    /// The neighbours in one direction of a parity's words from `at` on.
    #[inline(always)]
    fn neighbours<S: Simd>(&self, simd: S, at: usize, sources: &[Source; 3], masks: &[Lanes; 3]) -> S::u32s {
        let mut found = Words::splat(simd, 0).0;
        for (&Source { first, shifts: [right, left] }, masks) in sources.iter().zip(masks) {
            let words = self.at(simd, first + at);
            found ^= (words >> right | words << left) & masks.at(simd, at % LANES);
        }
        found
    }
}

/// The first lane of each vector in a block.
#[inline(always)]
fn vectors<S: Simd>(_: S) -> impl Iterator<Item = usize> {
    (0..LANES / Words::<S>::LEN).map(|vector| vector * Words::<S>::LEN)
}

/// Each word of a parity: its block and lane, its row, and its place there.
fn words(layout: &Layout) -> impl Iterator<Item = ([usize; 2], [usize; 2], usize)> {
    let places =
        layout.own_rows(0..layout.rows()).flat_map(|row| (0..layout.width).map(move |place| (row, place)));
    places.enumerate().map(|(word, (row, place))| ([word / LANES, word % LANES], row, place))
}

impl Half {
    fn new(layout: &Layout, parity: usize, wave: &[i32]) -> Self {
        let mut blocks = vec![Block::default(); layout.half().div_ceil(LANES)];
        for ([block, lane], row, place) in words(layout) {
            let (block, odd) = (&mut blocks[block], (parity + row[0] + row[1]) % 2);
            block.groups.0[lane] = layout.first_group(parity, row) + (place / GROUP) as u32;
            block.bits.0[lane] = if place < layout.filled(parity, row) { layout.row_bits(row) } else { 0 };
            for (part, lanes) in block.wave.iter_mut().enumerate() {
                lanes.0[lane] = wave[(2 * odd + part) * layout.width + place].cast_unsigned();
            }
        }
        let sources =
            (0..2 * layout.sides.len()).map(|direction| trace(layout, parity, direction, &mut blocks));
        Self { first: layout.words() + parity * layout.half(), sources: sources.collect(), blocks }
    }

    /// Fills an empty tile with some blocks.
    #[inline(always)]
    fn gather<S: Simd>(
        &self,
        simd: S,
        padded: &Padded,
        signs: &[[Lanes; 6]],
        visits: &[(usize, Lanes)],
        tile: &mut Tile,
    ) {
        for (place, &(index, ref active)) in (0..TILE).step_by(LANES).zip(visits) {
            let (block, signs) = (&self.blocks[index], &signs[index]);
            for lane in vectors(simd) {
                let (at, to) = (index * LANES + lane, place + lane);
                let spins = padded.at(simd, self.first + at);
                Words::<S>(spins).store(&mut tile.spins[to..]);
                Words::<S>(active.at(simd, lane)).store(&mut tile.active[to..]);
                Words::<S>(block.groups.at(simd, lane)).store(&mut tile.groups[to..]);
                for (((sources, masks), signs), broken) in
                    self.sources.iter().zip(&block.masks).zip(signs).zip(&mut tile.broken)
                {
                    let bonds = spins ^ signs.at(simd, lane) ^ padded.neighbours(simd, at, sources, masks);
                    Words::<S>(bonds).store(&mut broken[to..]);
                }
            }
        }
    }
}

/// Finds the sources of a direction, and fills in its masks, by looking up each spin's neighbour.
fn trace(layout: &Layout, parity: usize, direction: usize, blocks: &mut [Block]) -> [Source; 3] {
    let (axis, mut sources) = (direction / 2, Vec::new());
    let (side, stride) = (layout.sides[axis], if axis == 2 { layout.sides[1] } else { 1 });
    let beside = |place: usize| (place + if direction % 2 == 1 { 1 } else { side - 1 }) % side;
    for line in 0..layout.lines() {
        let place = line / stride % side;
        let other = if axis == 0 { line } else { line - place * stride + beside(place) * stride };
        let ((row, bit), (other_row, other_bit)) = (layout.line(line), layout.line(other));
        for x in ((parity + row[0] + row[1]) % 2..layout.sides[0]).step_by(2) {
            let word = layout.word(x, row) - parity * layout.half();
            let from = layout.word(if axis == 0 { beside(x) } else { x }, other_row);
            let shifts = [32 + other_bit - bit, 32 + bit - other_bit].map(|shift| shift % 32);
            let source = Source { first: layout.words() + from - word, shifts };
            let index = sources.iter().position(|&known| known == source).unwrap_or_else(|| {
                sources.push(source);
                sources.len() - 1
            });
            blocks[word / LANES].masks[direction][index].0[word % LANES] |= 1 << bit;
        }
    }
    std::array::from_fn(|index| sources.get(index).copied().unwrap_or_default())
}

/// The blocks that a phase visits, with the spins that it updates.
fn visit(layout: &Layout, phase: Phase) -> Vec<(usize, Lanes)> {
    let mut active = vec![Lanes::default(); layout.half().div_ceil(LANES)];
    for ([block, lane], row, _) in
        words(layout).filter(|(_, row, place)| layout.active_words(phase, *row).contains(place))
    {
        active[block].0[lane] = layout.active_bits(row, phase.seam);
    }
    active.into_iter().enumerate().filter(|(_, active)| active.0 != [0; LANES]).collect()
}

impl Flat {
    /// The tables, if the lattice is small and wholly on this rank. `wave` is as in `Scales::wave_table`.
    pub fn new(layout: &Layout, wave: &[i32]) -> Option<Self> {
        let is_whole = layout.own_row_count() == layout.rows();
        (is_whole && layout.words() <= MOST_WORDS && layout.width < LONG_ROW).then(|| Self {
            halves: [0, 1].map(|parity| Half::new(layout, parity, wave)),
            visits: layout.phases().into_iter().map(|phase| (phase, visit(layout, phase))).collect(),
        })
    }

    /// Takes up a system's bonds, for the calls below on any system that has the same.
    pub fn take_bonds(&self, system: &System<'_>, Workspace { own, signs, .. }: &mut Workspace) {
        let design = &system.constants.design;
        let sign = Lanes([if design.coupling == Coupling::Antiferro { u32::MAX } else { 0 }; LANES]);
        signs.iter_mut().for_each(|signs| signs.resize(self.halves[0].blocks.len(), [sign; 6]));
        with_simd!(system.constants.cpu.level, simd => for (axis, bonds) in system.bonds.chunks(design.layout.words()).enumerate() {
            let (bonds, backward) = (own.fill(bonds), 2 * axis);
            for (half, signs) in self.halves.iter().zip(&mut *signs) {
                for (index, (block, signs)) in half.blocks.iter().zip(signs).enumerate() {
                    let at = index * LANES;
                    for lane in vectors(simd) {
                        let before = bonds.neighbours(simd, at + lane, &half.sources[backward], &block.masks[backward]);
                        before.store_slice(&mut signs[backward].0[lane..][..lanes(simd)]);
                    }
                    signs[backward + 1].0.copy_from_slice(&bonds.0[half.first + at..][..LANES]);
                }
            }
        })
    }

    /// Takes a system through all phases, and counts the flips.
    ///
    /// # Safety
    /// No other thread touches its spins.
    pub unsafe fn sweep(
        &self,
        system: &System<'_>,
        sweep: u64,
        table: &[u32],
        workspace: &mut Workspace,
        tile: &mut Tile,
    ) -> i64 {
        let (constants, words) = (system.constants, system.constants.design.layout.half());
        let (address, mut flips) = (address(sweep, system.temperature_index, system.replica_id), 0);
        for (phase, visits) in &self.visits {
            // SAFETY: the caller's promise.
            let padded = workspace.own.fill(unsafe { system.spins.read(0, 2 * words) });
            let (half, signs) = (&self.halves[phase.parity], &workspace.signs[phase.parity]);
            for visits in visits.chunks(TILE / LANES) {
                with_simd!(constants.cpu.level, simd => half.gather(simd, padded, signs, visits, tile));
                for start in visits.iter().map(|(index, _)| index * LANES) {
                    tile.push(Run { start: phase.parity * words + start, len: LANES.min(words - start) });
                }
                tile.decide(constants, address, phase.seam, table);
                // SAFETY: the caller's promise.
                flips += unsafe { tile.apply(constants, system.spins) };
            }
        }
        flips
    }

    /// A system's counts.
    ///
    /// # Safety
    /// Nothing writes it or its partner meanwhile.
    pub unsafe fn tally(
        &self,
        system: &System<'_>,
        Workspace { own, partner, signs }: &mut Workspace,
    ) -> Tally {
        let design = &system.constants.design;
        // SAFETY: the caller's promise.
        let [spins, others] =
            [system.spins, system.partner].map(|lattice| unsafe { lattice.read(0, design.layout.words()) });
        let (padded, others) =
            (own.fill(spins), (design.order == Order::Overlap).then(|| partner.fill(others)));
        with_simd!(system.constants.cpu.level, simd => {
            let [mut up, mut broken, mut ordered, mut cos, mut sin] = [Words::splat(simd, 0).0; 5];
            for (parity, (half, signs)) in self.halves.iter().zip(&*signs).enumerate() {
                for (index, (block, signs)) in half.blocks.iter().zip(signs).enumerate() {
                    for lane in vectors(simd) {
                        let (at, bits) = (index * LANES + lane, block.bits.at(simd, lane));
                        let spins = padded.at(simd, half.first + at);
                        up += (spins & bits).count_ones();
                        if design.brief {
                            continue;
                        }
                        for forward in (1..half.sources.len()).step_by(2) {
                            let next = padded.neighbours(simd, at, &half.sources[forward], &block.masks[forward]);
                            broken += ((spins ^ next ^ signs[forward].at(simd, lane)) & bits).count_ones();
                        }
                        let order = match others {
                            Some(others) => !(spins ^ others.at(simd, half.first + at)),
                            None if design.order == Order::Staggered && parity == 1 => !spins,
                            None => spins,
                        };
                        let ones = (order & bits).count_ones();
                        ordered += ones;
                        cos += ones * block.wave[0].at(simd, lane);
                        sin += ones * block.wave[1].at(simd, lane);
                    }
                }
            }
            let mut counts = Tally::default();
            (counts[count::UP], counts[count::BROKEN]) = (total(simd, up), total(simd, broken));
            counts[count::ORDERED..].copy_from_slice(&[total(simd, ordered), total(simd, cos), total(simd, sin)]);
            counts
        })
    }
}

/// The sum of signed lanes.
#[inline(always)]
fn total<S: Simd>(_: S, lanes: S::u32s) -> i64 {
    lanes.reduce_sum().cast_signed().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn three_sources_give_every_spin_one_neighbour() {
        let flat = (2..140).flat_map(|ny| (2..6).map(move |nx| vec![nx, ny]));
        let solid = (2..36).flat_map(|ny| (2..36).map(move |nz| vec![2 + (ny + nz) % 9, ny, nz]));
        for layout in flat.chain(solid).map(|sides| Layout::new(&sides)) {
            let halves = Flat::new(&layout, &vec![0; 4 * layout.width]).unwrap().halves;
            for block in halves.iter().flat_map(|half| &half.blocks) {
                for [a, b, c] in &block.masks[..2 * layout.sides.len()] {
                    let covered = (0..LANES).map(|lane| a.0[lane] ^ b.0[lane] ^ c.0[lane]);
                    assert!(covered.eq(block.bits.0), "{:?}", layout.sides);
                }
            }
        }
    }
}
