//! Words from any rows, side by side, so that short rows fill the vectors as well as long ones.

use super::Kit;
use super::rows::{Lattice, ones};
use crate::layout::GROUP;
use crate::rule::{Classes, FIRST_TIE_CALL, Rule, Table};
use pentad_core::backend::simd::Simd;
use pentad_core::number::{Word, Words};
use pentad_core::random::Key;
use pentad_core::with_simd;

/// The words of a full tile, which stays in the first-level cache.
pub const TILE: usize = 512;

/// A tile's words and a vector more, so that the arrays are no multiple of 4 KiB apart.
const ROOM: usize = TILE + 16;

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
    pub spins: [u32; ROOM],
    /// The spins to update, and after the decision those that flip.
    pub due: [u32; ROOM],
    /// The number of each word's group.
    pub groups: [u32; ROOM],
    /// For each direction, the bonds that cost energy.
    pub broken: [[u32; ROOM]; 6],
    pub len: usize,
    runs: Vec<Run>,
}

impl Default for Tile {
    fn default() -> Self {
        let runs = Vec::with_capacity(TILE / GROUP);
        Self { spins: [0; ROOM], due: [0; ROOM], groups: [0; ROOM], broken: [[0; ROOM]; 6], len: 0, runs }
    }
}

struct Splat<'a, S>(S, &'a [u32]);

impl<S: Simd> Table<Words<S>> for Splat<'_, S> {
    #[inline(always)]
    fn at(&self, index: usize) -> Words<S> {
        Words::splat(self.0, self.1[index])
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
    pub(super) fn decide(&mut self, kit: &Kit, address: [u32; 3], table: &[u32]) {
        self.due[self.len..][..16].fill(0);
        macro_rules! specialised {
            ($($dimensions:literal $classes:ident),*) => {
                match kit.design.rule {
                    $(Rule { dimensions: $dimensions, classes: Classes::$classes } => {
                        const RULE: Rule = Rule { dimensions: $dimensions, classes: Classes::$classes };
                        with_simd!(kit.cpu.level, simd => self.vectors(simd, RULE, &kit.key, address, table))
                    })*
                    other => unreachable!("a lattice has 2 or 3 sides, not {}", other.dimensions),
                }
            };
        }
        specialised!(2 Uphill, 2 Bonds, 2 Field, 3 Uphill, 3 Bonds, 3 Field)
    }

    #[inline(always)]
    fn vectors<S: Simd>(&mut self, simd: S, rule: Rule, key: &Key, address: [u32; 3], table: &[u32]) {
        let table = Splat(simd, &table[..rule.table_words()]);
        let place = Words::load(simd, &PLACES);
        let (call, sweep, ladder) = (place.word(address[0]), place.word(address[1]), place.word(address[2]));
        let (odd, upper) = (place & place.word(1), place & place.word(2));
        for at in (0..self.len.min(TILE)).step_by(Words::<S>::LEN) {
            let group = Words::load(simd, &self.groups[at..]);
            let [r0, r1, r2, r3] = key.draw([group, call | place, sweep, ladder]);
            let [r4, r5, r6, r7] = key.draw([group, call | place | place.word(GROUP as u32), sweep, ladder]);
            let mut broken = [group; 6];
            for (broken, words) in broken.iter_mut().zip(&self.broken) {
                *broken = Words::load(simd, &words[at..]);
            }
            let (spins, due) = (Words::load(simd, &self.spins[at..]), Words::load(simd, &self.due[at..]));
            let mut verdict = rule.compare(spins, broken, due, [r0, r1, r2, r3, r4, r5, r6, r7], &table);
            let mut tie_call = address[0] + FIRST_TIE_CALL;
            while verdict.ties.any() {
                let [a, b, c, d] = key.draw([group, place.word(tie_call), sweep, ladder]);
                verdict = rule.settle(verdict, upper.if_any(odd.if_any(d, c), odd.if_any(b, a)), &table);
                tie_call += 1;
            }
            verdict.flips.store(&mut self.due[at..]);
        }
    }

    /// Flips the spins, empties the tile, and returns the number of flips.
    ///
    /// # Safety
    /// Nothing else touches the words of the runs.
    #[inline(never)]
    pub(super) unsafe fn apply(&mut self, kit: &Kit, spins: Lattice<'_>) -> i64 {
        let mut flips = &self.due[..std::mem::take(&mut self.len)];
        with_simd!(kit.cpu.level, _ => {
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
