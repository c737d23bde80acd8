//! Words from any rows, side by side, so that short rows fill the vectors as well as long ones.

use super::Constants;
use super::pair::{Even, Pair};
use super::shared::SharedSlice;
use crate::ising::layout::GROUP;
use crate::ising::rule::{Classes, FlipDecision, MOST_TABLE_WORDS, PLANES, Rule, Table, first_tie_call};
use pentad_core::backend::simd::prelude::*;
use pentad_core::number::{Word, Words};
use pentad_core::random::Key;
use pentad_core::with_simd;

/// The words of a full tile, which stays in the first-level cache.
pub const TILE: usize = 512;

/// A tile's words and a vector more.
const CAPACITY: usize = TILE + 16;

/// So few calls are done sooner one by one than in a vector.
const FEW: usize = 3;

/// The place of each lane's word in its group.
const PLACES: [u32; 16] = [0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3];

/// Consecutive words of a lattice.
#[derive(Clone, Copy, Default)]
pub struct Run {
    pub start: usize,
    pub len: usize,
}

/// Whole groups of words that wait for their update.
#[repr(C, align(64))]
pub struct Tile {
    pub spins: [u32; CAPACITY],
    /// The spins to update, and after the decision those that flip.
    pub active: [u32; CAPACITY],
    /// The number of each word's group.
    pub groups: [u32; CAPACITY],
    /// For each direction, the bonds that cost energy.
    pub broken: [[u32; CAPACITY]; 6],
    /// The upper bits of the random numbers.
    random: [[u32; CAPACITY]; PLANES],
    pub len: usize,
    runs: Vec<Run>,
}

impl Default for Tile {
    fn default() -> Self {
        let runs = Vec::with_capacity(TILE / GROUP);
        Self {
            spins: [0; CAPACITY],
            active: [0; CAPACITY],
            groups: [0; CAPACITY],
            broken: [[0; CAPACITY]; 6],
            random: [[0; CAPACITY]; PLANES],
            len: 0,
            runs,
        }
    }
}

struct Splat<'a, S>(S, &'a [u32]);

impl<S: Simd> Table<Words<S>> for Splat<'_, S> {
    #[inline(always)]
    fn at(&self, index: usize) -> Words<S> {
        Words::splat(self.0, self.1[index])
    }
}

impl Table<u32> for &[u32] {
    #[inline(always)]
    fn at(&self, index: usize) -> u32 {
        self[index]
    }
}

impl Tile {
    /// Takes note of where the words just gathered belong.
    #[inline(always)]
    pub fn push(&mut self, run: Run) {
        self.len += run.len;
        match self.runs.last_mut() {
            Some(last) if last.start + last.len == run.start => last.len += run.len,
            _ => self.runs.push(run),
        }
    }

    /// Decides which spins flip.
    #[inline(never)]
    pub(super) fn decide(&mut self, constants: &Constants, address: [u32; 3], seam: bool, table: &[u32]) {
        self.active[self.len..][..16].fill(0);
        let tie_address = [address[0] + first_tie_call(seam), address[1], address[2]];
        with_simd!(constants.cpu.level, simd => self.draw(simd, constants.key, address));
        macro_rules! specialised {
            ($($dimensions:literal $classes:ident),*) => {
                match constants.design.rule {
                    $(Rule { dimensions: $dimensions, classes: Classes::$classes } => {
                        const RULE: Rule = Rule { dimensions: $dimensions, classes: Classes::$classes };
                        let tied = with_simd!(constants.cpu.level, simd => self.compare(simd, RULE, table));
                        self.resolve_ties(constants, RULE, tie_address, table, tied);
                    })*
                    other => unreachable!("a lattice has 2 or 3 sides, not {}", other.dimensions),
                }
            };
        }
        specialised!(2 Uphill, 2 Bonds, 2 Field, 3 Uphill, 3 Bonds, 3 Field)
    }

    /// Draws the upper bits of every spin's number.
    #[inline(always)]
    fn draw<S: Simd>(&mut self, simd: S, key: Key, address: [u32; 3]) {
        let even = Even(Words::load(simd, &PLACES) | Words::splat(simd, address[0]));
        let lower = Pair(even, even | even.word(1));
        let calls = Pair(lower, lower | lower.word(GROUP as u32));
        for at in (0..self.len.min(TILE)).step_by(Words::<S>::LEN) {
            // An odd lane's group is that of the even lane before it.
            let group = Even(Words::load(simd, &self.groups[at..]));
            if Words::<S>::LEN < 16 {
                // Narrower levels have too few registers for both calls at once.
                let [sweep, replica_id] = [lower.word(address[1]), lower.word(address[2])];
                self.keep(0, at, key.draw([Pair(group, group), calls.0, sweep, replica_id]));
                self.keep(4, at, key.draw([Pair(group, group), calls.1, sweep, replica_id]));
                continue;
            }
            let groups = Pair(Pair(group, group), Pair(group, group));
            let [a, b, c, d] = key.draw([groups, calls, calls.word(address[1]), calls.word(address[2])]);
            self.keep(0, at, [a.0, b.0, c.0, d.0]);
            self.keep(4, at, [a.1, b.1, c.1, d.1]);
        }
    }

    /// Stores a call's words as four planes from `first` on.
    #[inline(always)]
    fn keep<S: Simd>(&mut self, first: usize, at: usize, drawn: [Pair<Even<S>>; 4]) {
        for (words, drawn) in self.random[first..].iter_mut().zip(drawn) {
            drawn.interleaved().store(&mut words[at..]);
        }
    }

    /// Decides all but the ties. The words of the bonds give way to the class's digits, the ties, and a list
    /// of the words that have any, whose length is returned.
    #[inline(always)]
    fn compare<S: Simd>(&mut self, simd: S, rule: Rule, table: &[u32]) -> usize {
        // No store can reach a local copy, so its vectors are made once, ahead of the loop.
        let mut copy = [0; MOST_TABLE_WORDS];
        copy[..rule.table_words()].copy_from_slice(&table[..rule.table_words()]);
        let table = Splat(simd, &copy);
        let (numbers, mut count) = (S::u32s::from_fn(simd, |lane| lane as u32), 0);
        for at in (0..self.len.min(TILE)).step_by(Words::<S>::LEN) {
            let (spins, active) =
                (Words::load(simd, &self.spins[at..]), Words::load(simd, &self.active[at..]));
            let (mut broken, mut random) = ([spins; 6], [spins; PLANES]);
            for (broken, words) in broken.iter_mut().zip(&self.broken) {
                *broken = Words::load(simd, &words[at..]);
            }
            for (random, words) in random.iter_mut().zip(&self.random) {
                *random = Words::load(simd, &words[at..]);
            }
            let FlipDecision { class: [ones, twos, fours, _], flips, ties } =
                rule.compare(spins, broken, active, random, &table);
            flips.store(&mut self.active[at..]);
            for (word, words) in [ones, twos, fours, ties].into_iter().zip(&mut self.broken) {
                word.store(&mut words[at..]);
            }
            let tied = !ties.0.simd_eq(ties.word(0).0);
            Words::<S>((numbers + at as u32).compress(tied)).store(&mut self.broken[4][count..]);
            count += tied.to_bitmask().count_ones() as usize;
        }
        count
    }

    /// Decides the ties. About one word in ten has any, so the listed words are drawn for together.
    #[inline(always)]
    fn resolve_ties(
        &mut self,
        constants: &Constants,
        rule: Rule,
        address: [u32; 3],
        table: &[u32],
        mut count: usize,
    ) {
        let [ones, twos, fours, ties, listed, groups] = &mut self.broken;
        let mut call = address[0];
        while count > 0 {
            groups
                .iter_mut()
                .zip(&listed[..count])
                .for_each(|(group, &at)| *group = self.groups[at as usize % TILE]);
            draw_listed(constants, &groups[..], count, [call, address[1], address[2]], &mut self.random);
            for entry in 0..std::mem::take(&mut count) {
                let at = listed[entry] as usize % TILE;
                let before = FlipDecision {
                    class: [ones[at], twos[at], fours[at], self.spins[at]],
                    flips: self.active[at],
                    ties: ties[at],
                };
                let after = rule.resolve_tie(before, self.random[at % GROUP][entry], &table);
                (self.active[at], ties[at], listed[count % TILE]) = (after.flips, after.ties, at as u32);
                count += usize::from(after.ties != 0);
            }
            call += 1;
        }
    }

    /// Flips the spins, empties the tile, and returns the number of flips.
    ///
    /// # Safety
    /// Nothing else touches the words of the runs.
    #[inline(never)]
    pub(super) unsafe fn apply(&mut self, constants: &Constants, spins: SharedSlice<'_>) -> i64 {
        let mut flips = &self.active[..std::mem::take(&mut self.len)];
        with_simd!(constants.cpu.level, _ => {
            let count = ones(flips, u32::MAX);
            for run in self.runs.drain(..) {
                // SAFETY: the caller's promise.
                let words = unsafe { spins.write(run.start, run.len) };
                words.iter_mut().zip(flips).for_each(|(word, flips)| *word ^= flips);
                flips = &flips[run.len..];
            }
            count
        })
    }
}

/// One call's four words for each of the first so many groups.
#[inline(never)]
fn draw_listed(
    constants: &Constants,
    groups: &[u32],
    count: usize,
    address: [u32; 3],
    random: &mut [[u32; CAPACITY]; PLANES],
) {
    let [call, sweep, replica_id] = address;
    if count <= FEW {
        for (entry, &group) in groups[..count].iter().enumerate() {
            random
                .iter_mut()
                .zip(constants.key.draw([group, call, sweep, replica_id]))
                .for_each(|(words, word)| words[entry] = word);
        }
        return;
    }
    with_simd!(constants.cpu.level, simd => for at in (0..count).step_by(2 * lanes(simd)) {
        let next = at + lanes(simd);
        let groups = Pair(Words::load(simd, &groups[at..]), Words::load(simd, &groups[next..]));
        let drawn = constants.key.draw([groups, groups.word(call), groups.word(sweep), groups.word(replica_id)]);
        for (words, Pair(first, second)) in random.iter_mut().zip(drawn) {
            first.store(&mut words[at..]);
            second.store(&mut words[next..]);
        }
    });
}

/// The words of a vector at a SIMD level.
#[inline(always)]
pub fn lanes<S: Simd>(_: S) -> usize {
    Words::<S>::LEN
}

/// The set bits among `bits` of at most a tile of words.
#[inline(always)]
pub fn ones(words: &[u32], bits: u32) -> i64 {
    words.iter().map(|word| (word & bits).count_ones()).sum::<u32>().into()
}
