//! Where each spin lies in memory, and in which order the spins are updated.
//!
//! The layout is multi-spin coding, with 32 spins of one lattice in a word, in a checkerboard decomposition.
//! The axes other than x are cut into strips of one even length, at most 32 in all, and the strips are
//! laid on top of each other. A word holds the same place of every strip, so its neighbours are whole
//! words, and only at the ends of a strip do bits have to shift. The words with one y and z are a row.
//! Those with an even x + y + z come first, row by row, and then the odd ones.
//!
//! This layout follows from the sides alone. Random numbers are addressed by it, so it never changes.

use std::ops::Range;

/// The words of a row that share the calls of the generator for their ties.
pub const GROUP: usize = 4;

/// Below so many spins, a system's sums and bins outweigh any bits that its words leave empty.
const SMALL: usize = 1 << 12;

/// One axis, cut into strips.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fold {
    /// The side of the lattice.
    pub side: usize,
    /// The length of a strip.
    pub length: usize,
    /// The length of the last strip, which may be shorter.
    pub last: usize,
    /// The number of strips.
    pub strips: usize,
    /// The bits from one strip to the next, or 0 if there is only one.
    pub stride: u32,
    /// The bits from the first strip to the last.
    pub span: u32,
    /// The bits of a word that belong to the first strip.
    pub first_bits: u32,
}

impl Fold {
    /// The shortest strips of which `most` cover the side, with or without leave to end in a stub.
    fn strip_length(side: usize, most: usize, stubs: bool) -> usize {
        let shortest = side.div_ceil(most).next_multiple_of(2);
        let suits = |length: &usize| side > 1 && (stubs || side % length != 1);
        (shortest..=side + 1).step_by(2).find(suits).unwrap_or(1)
    }

    fn new(side: usize, length: usize, stride: usize, first_bits: u32) -> Self {
        let strips = side.div_ceil(length);
        let stride = if strips > 1 { stride as u32 } else { 0 };
        let last = side - (strips - 1) * length;
        Self { side, length, last, strips, stride, span: stride * (strips as u32 - 1), first_bits }
    }

    /// The bits of a word that belong to the last strip.
    #[inline(always)]
    pub fn last_bits(&self) -> u32 {
        self.first_bits << self.span
    }

    /// Whether the last site and the first have equal parity.
    #[inline(always)]
    pub fn is_odd(&self) -> bool {
        self.side % 2 == 1 && self.side > 1
    }

    /// Whether the last strip has one place, so that the last site and the first share a word.
    pub fn has_stub(&self) -> bool {
        self.is_odd() && self.last == 1
    }

    /// The bits that wait for the seam's phases, in the words that hold the last sites of an odd side.
    #[inline(always)]
    pub fn seam_bits(&self) -> u32 {
        match (self.is_odd(), self.last) {
            (false, _) => 0,
            (true, 1) => self.last_bits(),
            (true, _) => u32::MAX,
        }
    }
}

/// A colour of the checkerboard decomposition: a set of spins of which no two are neighbours.
///
/// An odd side joins two sites of equal parity, so the words at its end wait for a later phase.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Phase {
    /// Whether these are the words at the end of an odd x side.
    pub column: bool,
    /// Whether these are the spins that lie on the seam of exactly one other axis.
    pub seam: bool,
    /// The parity of x + y + z.
    pub parity: usize,
}

/// The words of one lattice, and the part of them that one rank holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The sides, x first.
    pub sides: Vec<usize>,
    /// y and z. In 2D the first is a dummy with a side of 1, and the second is y.
    pub folds: [Fold; 2],
    /// The words of one parity in a row: whole groups.
    pub width: usize,
    /// The bits of a word that some strip uses.
    pub used_bits: u32,
    /// The places along the last axis that this rank updates.
    pub layers: Range<usize>,
    /// The layers of other ranks that it reads. They are stored after its own.
    pub ghosts: Vec<usize>,
}

impl Layout {
    /// The layout of two or three sides from 2 up, on one rank.
    pub fn new(sides: &[usize]) -> Self {
        let (inner, outer) = (if sides.len() == 3 { sides[1] } else { 1 }, sides[sides.len() - 1]);
        let low_bits = |count: usize| u32::MAX >> (32 - count);
        let folds = |most: usize, stubs: bool| {
            let short = Fold::strip_length(inner, most, stubs);
            let across = inner.div_ceil(short);
            let long = Fold::strip_length(outer, 32 / across, stubs);
            let every_across = (0..outer.div_ceil(long)).fold(0, |bits, strip| bits | 1 << (strip * across));
            [Fold::new(inner, short, 1, every_across), Fold::new(outer, long, across, low_bits(across))]
        };
        // A stub's rows are written in two phases, so a seam between two rows would be read meanwhile.
        let is_sound = |[a, b]: &[Fold; 2]| !a.is_odd() || !b.is_odd() || a.has_stub() == b.has_stub();
        let choices =
            [false, true].into_iter().flat_map(|stubs| (1..=32).rev().map(move |most| folds(most, stubs)));
        // Of equal choices the first wins. Its layers are the smallest, which suits caches and ranks.
        let folds =
            choices.filter(is_sound).min_by_key(|[a, b]| a.length * b.length).unwrap_or(folds(1, false));
        Self {
            sides: sides.into(),
            folds,
            width: sides[0].div_ceil(2).next_multiple_of(GROUP),
            used_bits: low_bits(folds[0].strips * folds[1].strips),
            layers: 0..folds[1].length,
            ghosts: Vec::new(),
        }
    }

    /// The part that one of several ranks holds. With more ranks than layers, some hold nothing.
    pub fn part(&self, rank: usize, ranks: usize) -> Self {
        let Fold { length, last, .. } = self.folds[1];
        let layers = rank * length / ranks..(rank + 1) * length / ranks;
        let mut ghosts = vec![(layers.start + length - 1) % length, layers.end % length];
        ghosts.extend(layers.contains(&0).then_some(last - 1));
        ghosts.extend(layers.contains(&(last - 1)).then_some(0));
        ghosts.retain(|layer| !layers.contains(layer) && !layers.is_empty());
        ghosts.sort_unstable();
        ghosts.dedup();
        Self { layers, ghosts, ..self.clone() }
    }

    /// The sides as in "16x16".
    pub fn label(&self) -> String {
        self.sides.iter().map(usize::to_string).collect::<Vec<_>>().join("x")
    }

    /// The number of spins.
    pub fn sites(&self) -> usize {
        self.sides.iter().product()
    }

    /// The bits of memory for each spin, on one rank.
    pub fn bits_per_spin(&self) -> f64 {
        32.0 * self.words() as f64 / self.sites() as f64
    }

    /// The same lattice with another side first, if that saves a third of the words.
    pub fn better_turned(&self) -> Option<Self> {
        let turned =
            (1..self.sides.len()).map(|turn| Self::new(&[&self.sides[turn..], &self.sides[..turn]].concat()));
        let best = turned.min_by_key(Self::words)?;
        (self.sites() >= SMALL && 3 * best.words() <= 2 * self.words()).then_some(best)
    }

    /// The rows of the whole lattice.
    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.folds[0].length * self.folds[1].length
    }

    /// The words of one parity in a layer.
    #[inline(always)]
    pub fn layer_words(&self) -> usize {
        self.folds[0].length * self.width
    }

    /// The stored words of one parity.
    #[inline(always)]
    pub fn half(&self) -> usize {
        (self.layers.len() + self.ghosts.len()) * self.layer_words()
    }

    /// The stored words of a lattice.
    #[inline(always)]
    pub fn words(&self) -> usize {
        2 * self.half()
    }

    /// The places of some of this rank's own rows.
    #[inline(always)]
    pub fn own_rows(&self, rows: Range<usize>) -> impl Iterator<Item = [usize; 2]> {
        let inner = self.folds[0].length;
        let mut next = [rows.start % inner, self.layers.start + rows.start / inner];
        rows.map(move |_| {
            let row = next;
            next = if row[0] + 1 < inner { [row[0] + 1, row[1]] } else { [0, row[1] + 1] };
            row
        })
    }

    /// The number of this rank's own rows.
    #[inline(always)]
    pub fn own_row_count(&self) -> usize {
        self.layers.len() * self.folds[0].length
    }

    /// The first word of a stored row.
    #[inline(always)]
    pub fn start(&self, parity: usize, [place, layer]: [usize; 2]) -> usize {
        let stored = if self.layers.contains(&layer) {
            layer - self.layers.start
        } else {
            self.layers.len() + self.ghosts.iter().take_while(|&&ghost| ghost != layer).count()
        };
        parity * self.half() + stored * self.layer_words() + place * self.width
    }

    /// The word of a row that holds this x.
    #[inline(always)]
    pub fn word(&self, x: usize, row: [usize; 2]) -> usize {
        self.start((x + row[0] + row[1]) % 2, row) + x / 2
    }

    /// The number of a row's first group in the whole lattice, which addresses its random numbers.
    #[inline(always)]
    pub fn first_group(&self, parity: usize, row: [usize; 2]) -> u32 {
        ((parity * self.rows() + row[1] * self.folds[0].length + row[0]) * (self.width / GROUP)) as u32
    }

    /// The bits of a row's words that are spins.
    #[inline(always)]
    pub fn row_bits(&self, row: [usize; 2]) -> u32 {
        let absent =
            |axis: usize| if row[axis] < self.folds[axis].last { 0 } else { self.folds[axis].last_bits() };
        self.used_bits & !absent(0) & !absent(1)
    }

    /// The words of one parity in a row that hold spins.
    #[inline(always)]
    pub fn filled(&self, parity: usize, row: [usize; 2]) -> usize {
        (self.sides[0] + 1 - (parity + row[0] + row[1]) % 2) / 2
    }

    /// The row and the bit of the line of sites number y + (side along y) z.
    pub fn line(&self, line: usize) -> ([usize; 2], u32) {
        let [inner, outer] = self.folds;
        let (a, b) = (line % inner.side, line / inner.side);
        ([a % inner.length, b % outer.length], (a / inner.length + inner.strips * (b / outer.length)) as u32)
    }

    /// The number of lines of sites along x.
    pub fn lines(&self) -> usize {
        self.folds[0].side * self.folds[1].side
    }

    /// The spins of a row's words that are updated with the seams, or those that are not.
    #[inline(always)]
    pub fn active_bits(&self, row: [usize; 2], seam: bool) -> u32 {
        let along = |axis: usize| {
            if row[axis] + 1 == self.folds[axis].last { self.folds[axis].seam_bits() } else { 0 }
        };
        self.row_bits(row) & (along(0) ^ along(1) ^ if seam { 0 } else { u32::MAX })
    }

    /// The words of a row that a phase may update.
    #[inline(always)]
    pub fn active_words(&self, phase: Phase, row: [usize; 2]) -> Range<usize> {
        let filled = self.filled(phase.parity, row);
        let bulk = filled - (self.sides[0] % 2) * (1 - (phase.parity + row[0] + row[1]) % 2);
        if phase.column { bulk..filled } else { 0..bulk }
    }

    /// The phases of a sweep, in order: a checkerboard's two if every side is even.
    pub fn phases(&self) -> Vec<Phase> {
        let odd = |side: &usize| side % 2 == 1;
        let all = (0..8).map(|bits| Phase { column: bits & 4 != 0, seam: bits & 2 != 0, parity: bits & 1 });
        all.filter(|phase| {
            (!phase.column || odd(&self.sides[0])) && (!phase.seam || self.sides[1..].iter().any(odd))
        })
        .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;

    #[test]
    fn every_site_has_its_own_bit_and_no_neighbour_in_its_phase() {
        let flat = (2..70).flat_map(|ny| [vec![2, ny], vec![5, ny]]);
        let solid = (2..14).flat_map(|ny| (2..14).map(move |nz| vec![3, ny, nz]));
        for sides in flat.chain(solid) {
            let (layout, mut seen) = (Layout::new(&sides), HashSet::new());
            let phase = |x: usize, line: usize| {
                let (row, bit) = layout.line(line);
                Phase {
                    column: x.is_multiple_of(2) && x + 1 == sides[0],
                    seam: layout.active_bits(row, true) >> bit & 1 == 1,
                    parity: (x + row[0] + row[1]) % 2,
                }
            };
            for (x, line) in (0..sides[0]).flat_map(|x| (0..layout.lines()).map(move |line| (x, line))) {
                let (row, bit) = layout.line(line);
                assert!(layout.row_bits(row) >> bit & 1 == 1 && seen.insert((layout.word(x, row), bit)));
                let (own, ny) = (phase(x, line), sides[1]);
                assert!(layout.phases().contains(&own));
                assert_ne!(own, phase((x + 1) % sides[0], line), "{sides:?}");
                assert_ne!(own, phase(x, line - line % ny + (line + 1) % ny), "{sides:?}");
                assert!(sides.len() == 2 || own != phase(x, (line + ny) % layout.lines()), "{sides:?}");
            }
        }
    }

    #[test]
    fn large_lattices_take_little_more_than_a_bit_a_spin() {
        for sides in [&[1000, 1000][..], &[1025, 1025], &[65_537, 65_537], &[16; 3], &[100; 3], &[257; 3]] {
            let layout = Layout::new(sides);
            assert!(layout.bits_per_spin() <= 1.2 && layout.better_turned().is_none(), "{sides:?}");
        }
        let squares = (132..3000).map(|side| vec![side; 2]);
        for sides in squares.chain((50..300).map(|side| vec![side; 3])) {
            assert!(Layout::new(&sides).bits_per_spin() <= 1.5, "{sides:?}");
        }
    }

    #[test]
    fn a_thin_lattice_is_better_with_its_length_folded() {
        for (sides, best) in [(&[100_000, 8][..], &[8, 100_000][..]), (&[2, 512, 512], &[512, 512, 2])] {
            let turned = Layout::new(sides).better_turned().unwrap();
            assert!(turned.sides == best && turned.bits_per_spin() < 1.01, "{sides:?}");
        }
    }
}
