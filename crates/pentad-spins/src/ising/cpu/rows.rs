//! A system's rows and their neighbours: gathering them for an update, and counting them.

use super::Constants;
use super::shared::SharedSlice;
use super::tile::{Run, TILE, Tile, ones};
use crate::ensemble::address;
use crate::ising::engine::Coupling;
use crate::ising::layout::{GROUP, Layout, Phase};
use crate::ising::moments::{Order, Tally, count};
use pentad_core::with_simd;
use std::ops::Range;

/// One replica at one temperature.
pub struct System<'a> {
    pub(super) constants: &'a Constants,
    pub spins: SharedSlice<'a>,
    /// The spins that its overlap is taken with.
    pub partner: SharedSlice<'a>,
    pub bonds: &'a [u32],
    pub temperature_index: usize,
    pub replica_id: u32,
}

/// Some words of one row.
#[derive(Clone, Copy)]
struct Span<'a> {
    layout: &'a Layout,
    parity: usize,
    row: [usize; 2],
    first: usize,
    len: usize,
}

/// Spins or bonds that can be read by their place in a lattice.
trait Source: Copy {
    fn get(&self, start: usize, len: usize) -> &[u32];
}

impl Source for &[u32] {
    #[inline(always)]
    fn get(&self, start: usize, len: usize) -> &[u32] {
        &self[start..start + len]
    }
}

/// Spins of which nothing writes the rows that are read. Only [`System`]'s unsafe methods make one.
#[derive(Clone, Copy)]
struct ReadOnly<'a>(SharedSlice<'a>);

impl Source for ReadOnly<'_> {
    #[inline(always)]
    fn get(&self, start: usize, len: usize) -> &[u32] {
        // SAFETY: the invariant of the type.
        unsafe { self.0.read(start, len) }
    }
}

/// Combines each word of `out` with the one of `words` at its place.
#[inline(always)]
fn merge(out: &mut [u32], words: &[u32], combine: impl Fn(u32, u32) -> u32) {
    // Whole groups make even the shortest rows run as vectors.
    let ((groups, rest), (other_groups, others)) = (out.as_chunks_mut::<GROUP>(), words.as_chunks::<GROUP>());
    debug_assert!(rest.is_empty() && others.is_empty());
    for (out, words) in groups.iter_mut().zip(other_groups) {
        *out = std::array::from_fn(|index| combine(out[index], words[index]));
    }
}

impl Span<'_> {
    #[inline(always)]
    fn at<'s>(&self, source: &'s impl Source, parity: usize, row: [usize; 2]) -> &'s [u32] {
        source.get(self.layout.start(parity, row) + self.first, self.len)
    }

    /// 1 if the span's x are odd.
    #[inline(always)]
    fn odd(&self) -> usize {
        (self.parity + self.row[0] + self.row[1]) % 2
    }

    /// Takes the exclusive or of `out` with the words of the next or the previous sites along an axis.
    #[inline(always)]
    fn xor_neighbours(&self, source: impl Source, axis: usize, forward: bool, out: &mut [u32]) {
        let Self { layout, parity, row, first, len } = *self;
        if axis == 0 {
            let (side, odd) = (layout.sides[0], self.odd());
            let others = source.get(layout.start(1 - parity, row), layout.width);
            // Only the word at an end of the row has its neighbour elsewhere than beside it.
            let (end, across) = if forward { (side - 1, 0) } else { (0, side - 1) };
            let end = (end % 2 == odd)
                .then_some(end / 2)
                .and_then(|end| end.checked_sub(first))
                .filter(|&end| end < len);
            let kept = end.map(|end| out[end]);
            let skipped = usize::from(!forward && first + odd == 0);
            let from = first + odd + skipped - usize::from(!forward);
            out[skipped..].iter_mut().zip(&others[from..]).for_each(|(out, word)| *out ^= word);
            if let Some((end, kept)) = end.zip(kept) {
                out[end] = kept ^ source.get(layout.word(across, row), 1)[0];
            }
            return;
        }
        let axis = axis + 2 - layout.sides.len();
        let (fold, place) = (&layout.folds[axis], row[axis]);
        let moved = |place: usize| if axis == 0 { [place, row[1]] } else { [row[0], place] };
        let (wrapped, joined) = if forward {
            (place + 1 == fold.length, place + 1 == fold.last)
        } else {
            (place == 0, place == 0)
        };
        let beside = match (forward, wrapped) {
            (true, _) => {
                if wrapped {
                    0
                } else {
                    place + 1
                }
            }
            (false, _) => {
                if wrapped {
                    fold.length - 1
                } else {
                    place - 1
                }
            }
        };
        let (beside, shift) =
            (self.at(&source, 1 - parity, moved(beside)), if wrapped { fold.stride } else { 0 });
        // The last strip's end joins the first strip's start. On an odd side they have equal parity.
        let far_parity = (parity + fold.last + 1) % 2;
        match (forward, joined) {
            (true, false) => merge(out, beside, |out, word| out ^ word >> shift),
            (false, false) => merge(out, beside, |out, word| out ^ word),
            (true, true) => {
                let bits = fold.last_bits();
                merge(out, beside, |out, word| out ^ (word >> shift & !bits));
                merge(out, self.at(&source, far_parity, moved(0)), |out, word| {
                    out ^ (word << fold.span & bits)
                });
            }
            (false, true) => {
                let bits = fold.first_bits;
                merge(out, beside, |out, word| out ^ (word << shift & !bits));
                merge(out, self.at(&source, far_parity, moved(fold.last - 1)), |out, word| {
                    out ^ (word >> fold.span & bits)
                });
            }
        }
    }
}

impl System<'_> {
    /// The span's bonds in one direction, set where they cost energy.
    #[inline(always)]
    fn broken(&self, spins: ReadOnly<'_>, span: Span<'_>, axis: usize, forward: bool, out: &mut [u32]) {
        let coupling = self.constants.design.coupling;
        let sign = if coupling == Coupling::Antiferro { u32::MAX } else { 0 };
        merge(out, span.at(&spins, span.parity, span.row), |_, word| word ^ sign);
        span.xor_neighbours(spins, axis, forward, out);
        if coupling == Coupling::Glass {
            let bonds = &self.bonds[axis * span.layout.words()..];
            if forward {
                merge(out, span.at(&bonds, span.parity, span.row), |out, word| out ^ word);
            } else {
                span.xor_neighbours(bonds, axis, false, out);
            }
        }
    }

    /// Updates the phase's words in these rows, and counts the flips.
    ///
    /// # Safety
    /// Other threads touch this system only by the same call, for the same phase and other rows.
    pub unsafe fn update(
        &self,
        phase: Phase,
        rows: Range<usize>,
        sweep: u64,
        table: &[u32],
        tile: &mut Tile,
    ) -> Tally {
        let (constants, layout) = (self.constants, &self.constants.design.layout);
        // The words of a phase have their neighbours in their own row, or in rows outside the phase.
        let spins = ReadOnly(self.spins);
        let (address, mut counts) =
            (address(sweep, self.temperature_index, self.replica_id), Tally::default());
        let mut flush = |tile: &mut Tile| {
            tile.decide(constants, address, phase.seam, table);
            // SAFETY: the runs lie in this call's rows, which nobody else reads in this phase.
            counts[count::FLIPS] += unsafe { tile.apply(constants, self.spins) };
        };
        with_simd!(constants.cpu.level, _ => for row in layout.own_rows(rows) {
            let (parity, bits) = (phase.parity, layout.active_bits(row, phase.seam));
            let mut span = Span { layout, parity, row, first: 0, len: 0 };
            let active = layout.active_words(phase, row);
            if bits == 0 || active.is_empty() {
                continue;
            }
            span.first = active.start - active.start % GROUP;
            while span.first < active.end {
                span.len = (active.end.next_multiple_of(GROUP) - span.first).min(TILE - tile.len);
                let places = tile.len..tile.len + span.len;
                merge(&mut tile.spins[places.clone()], span.at(&spins, parity, row), |_, word| word);
                let first_group = layout.first_group(parity, row);
                let (ends, first) = ([active.start as u32, active.end as u32], span.first as u32);
                for (index, (group, mask)) in tile.groups[places.clone()].iter_mut().zip(&mut tile.active[places.clone()]).enumerate() {
                    let word = first + index as u32;
                    *group = first_group + word / GROUP as u32;
                    *mask = if (word >= ends[0]) & (word < ends[1]) { bits } else { 0 };
                }
                for axis in 0..layout.sides.len() {
                    self.broken(spins, span, axis, false, &mut tile.broken[2 * axis][places.clone()]);
                    self.broken(spins, span, axis, true, &mut tile.broken[2 * axis + 1][places.clone()]);
                }
                tile.push(Run { start: layout.start(parity, row) + span.first, len: span.len });
                if tile.len == TILE {
                    flush(tile);
                }
                span.first += span.len;
            }
        });
        flush(tile);
        counts
    }

    /// The counts of these rows.
    ///
    /// # Safety
    /// Nothing writes this system or its partner meanwhile.
    pub unsafe fn tally(&self, rows: Range<usize>) -> Tally {
        let (design, layout) = (&self.constants.design, &self.constants.design.layout);
        let (spins, partner) = (ReadOnly(self.spins), ReadOnly(self.partner));
        let (mut counts, mut buffer) = (Tally::default(), [0; 128]);
        with_simd!(self.constants.cpu.level, _ => for row in layout.own_rows(rows) {
            let bits = layout.row_bits(row);
            for parity in 0..2 {
                let filled = layout.filled(parity, row);
                for first in (0..filled).step_by(buffer.len()) {
                    let real = (filled - first).min(buffer.len());
                    let span = Span { layout, parity, row, first, len: real.next_multiple_of(GROUP) };
                    let (own, buffer) = (span.at(&spins, parity, row), &mut buffer[..span.len]);
                    counts[count::UP] += ones(&own[..real], bits);
                    if design.brief {
                        continue;
                    }
                    for axis in 0..layout.sides.len() {
                        self.broken(spins, span, axis, true, buffer);
                        counts[count::BROKEN] += ones(&buffer[..real], bits);
                    }
                    let sign = if design.order == Order::Staggered && parity == 1 { u32::MAX } else { 0 };
                    merge(buffer, own, |_, word| word ^ sign);
                    if design.order == Order::Overlap {
                        merge(buffer, span.at(&partner, parity, row), |own, other| !(own ^ other));
                    }
                    let wave = &self.constants.wave[2 * span.odd() * layout.width + first..];
                    // Sums of one span fit in 32 bits: the scale is small wherever a span can be full.
                    let [mut ordered, mut cos, mut sin] = [0_i32; 3];
                    for ((word, cosine), sine) in buffer[..real].iter().zip(wave).zip(&wave[layout.width..]) {
                        let ones = (word & bits).count_ones() as i32;
                        [ordered, cos, sin] = [ordered + ones, cos + ones * cosine, sin + ones * sine];
                    }
                    for (count, sum) in counts[count::ORDERED..].iter_mut().zip([ordered, cos, sin]) {
                        *count += i64::from(sum);
                    }
                }
            }
        });
        counts
    }
}
