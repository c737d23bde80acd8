//! The multi-spin coded Metropolis and heat-bath updates: 32 spins at once by bitwise logic, written once for
//! scalars, SIMD vectors and CUDA.
//!
//! A spin flips if its own 40-bit random number is below the threshold of its class. The upper 8 bits of
//! all 32 numbers come as 8 words, one for each bit. They decide unless they equal the threshold's, as
//! one spin in 256 finds, and only such a tie draws its lower 32 bits.

use crate::settings::Update;
use pentad_core::number::Word;
use pentad_core::number::elementary::exp;

/// The upper bits of a random number, which are drawn for every spin.
pub const PLANES: usize = 8;

/// A class's words in a table: each upper bit of its threshold spread over a word, then the lower bits.
pub const ENTRY: usize = PLANES + 1;

/// The words of the largest table, that of three dimensions in a field.
pub const MOST_TABLE_WORDS: usize = (14 * ENTRY).next_multiple_of(4);

/// The first call of the generator for a group's ties, which follow those for its upper bits. A word may be
/// updated off the seams and again on them, so each has calls for 32 ties.
pub fn first_tie_call(seam: bool) -> u32 {
    if seam { 40 } else { 8 }
}

/// The spins that share a threshold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Classes {
    /// Metropolis in zero field: by their broken bonds, unless half or more are broken and they always flip.
    Uphill,
    /// By their broken bonds.
    Bonds,
    /// By their broken bonds and their direction, those that point down first.
    Field,
}

/// The classes and the number of dimensions, which fix the logic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rule {
    /// 2 or 3.
    pub dimensions: usize,
    /// The spins that share a threshold.
    pub classes: Classes,
}

/// Which spins of a word flip, once the upper bits of their random numbers have been compared.
#[derive(Clone, Copy)]
pub struct FlipDecision<W> {
    /// The three binary digits of the number of broken bonds, lowest first, and the spins.
    pub class: [W; 4],
    /// The spins that flip, so far.
    pub flips: W,
    /// The spins that are still undecided.
    pub ties: W,
}

impl Rule {
    /// The numbers of broken bonds that have a threshold.
    #[inline(always)]
    fn levels(self) -> usize {
        if matches!(self.classes, Classes::Uphill) { self.dimensions } else { 2 * self.dimensions + 1 }
    }

    /// The number of thresholds.
    pub fn class_count(self) -> usize {
        self.levels() * if self.classes == Classes::Field { 2 } else { 1 }
    }

    /// The words of the table of one temperature, padded to 16 bytes.
    pub fn table_words(self) -> usize {
        (self.class_count() * ENTRY).next_multiple_of(4)
    }

    /// Fills the table of one temperature and field.
    pub fn fill_table(self, update: Update, temperature: f64, field: f64, table: &mut [u32]) {
        if matches!(update, Update::SwendsenWang | Update::Wolff) {
            table[0] = bond_threshold(temperature);
            return;
        }
        for (class, entry) in table.chunks_exact_mut(ENTRY).take(self.class_count()).enumerate() {
            let (broken, spin) = (class % self.levels(), if class < self.levels() { -1.0 } else { 1.0 });
            let cost = 4.0 * (self.dimensions as f64 - broken as f64) + 2.0 * field * spin;
            let threshold = flip_threshold(update, cost, temperature);
            for (plane, word) in entry[..PLANES].iter_mut().enumerate() {
                *word = if threshold >> (32 + plane) & 1 == 1 { u32::MAX } else { 0 };
            }
            entry[PLANES] = threshold as u32;
        }
    }

    /// Word `part` of the entry of each spin's class. `WHOLE` takes one entry for the whole word, by
    /// digits in which only one spin's bit is left.
    #[inline(always)]
    fn look_up<W: Word, const WHOLE: bool>(self, class: [W; 4], table: &impl Table<W>, part: usize) -> W {
        let down = self.by_bonds::<W, WHOLE>(class, table, part);
        match self.classes {
            Classes::Field => {
                let up = self.by_bonds::<W, WHOLE>(class, table, self.levels() * ENTRY + part);
                pick::<W, WHOLE>(class[3], up, down)
            }
            _ => down,
        }
    }

    #[inline(always)]
    fn by_bonds<W: Word, const WHOLE: bool>(self, class: [W; 4], table: &impl Table<W>, first: usize) -> W {
        let ([ones, twos, fours, _], pick) = (class, pick::<W, WHOLE>);
        let below_two = pick(ones, table.at(first + ENTRY), table.at(first));
        match self.levels() {
            2 => below_two,
            3 => pick(twos, table.at(first + 2 * ENTRY), below_two),
            levels => {
                let two_or_three = pick(ones, table.at(first + 3 * ENTRY), table.at(first + 2 * ENTRY));
                let mut from_four = table.at(first + 4 * ENTRY);
                if levels == 7 {
                    let four_or_five = pick(ones, table.at(first + 5 * ENTRY), from_four);
                    from_four = pick(twos, table.at(first + 6 * ENTRY), four_or_five);
                }
                pick(fours, from_four, pick(twos, two_or_three, below_two))
            }
        }
    }

    /// Compares the upper random bits, lowest first, for the `active` spins. `broken` has a word for each
    /// of the 2d bonds, set where the bond costs energy.
    #[inline(always)]
    pub fn compare<W: Word>(
        self,
        spins: W,
        broken: [W; 6],
        active: W,
        random: [W; PLANES],
        table: &impl Table<W>,
    ) -> FlipDecision<W> {
        let [a, b, c, d, e, f] = broken;
        let (sum, carry) = (a ^ b ^ c, a.majority(b, c));
        let [ones, twos, fours] = if self.dimensions == 2 {
            [sum ^ d, carry ^ (sum & d), carry & sum & d]
        } else {
            let (other_sum, other_carry) = (d ^ e ^ f, d.majority(e, f));
            let both = sum & other_sum;
            [sum ^ other_sum, carry ^ other_carry ^ both, carry.majority(other_carry, both)]
        };
        let certain = match (self.classes, self.dimensions) {
            (Classes::Uphill, 2) => carry | (sum & d),
            (Classes::Uphill, _) => fours | (twos & ones),
            _ => spins.word(0),
        };
        let class = [ones, twos, fours, spins];
        let (mut below, mut ties) = (spins.word(0), active & !certain);
        for (plane, random) in random.into_iter().enumerate() {
            let threshold = self.look_up::<W, false>(class, table, plane);
            below = below.borrow_through(random, threshold);
            ties = ties.where_equal(random, threshold);
        }
        FlipDecision { class, flips: (below | certain) & active, ties }
    }

    /// Decides the lowest tie, if there is one, by the lower 32 bits of its random number.
    #[inline(always)]
    pub fn resolve_tie<W: Word>(
        self,
        decision: FlipDecision<W>,
        random: W,
        table: &impl Table<W>,
    ) -> FlipDecision<W> {
        let FlipDecision { class, flips, ties } = decision;
        let spin = ties.lowest_bit();
        let own = [class[0] & spin, class[1] & spin, class[2] & spin, class[3] & spin];
        let threshold = self.look_up::<W, true>(own, table, PLANES);
        FlipDecision { class, flips: flips | random.if_below(threshold, spin), ties: ties ^ spin }
    }
}

/// The thresholds of one temperature, as words of the formula's kind.
pub trait Table<W> {
    /// The word at this index.
    fn at(&self, index: usize) -> W;
}

#[inline(always)]
fn pick<W: Word, const WHOLE: bool>(digit: W, yes: W, no: W) -> W {
    if WHOLE { digit.if_any(yes, no) } else { digit.choose(yes, no) }
}

/// The 40-bit threshold of a flip that costs this energy. A certain flip fails once in 2⁴⁰ tries.
pub fn flip_threshold(update: Update, cost: f64, temperature: f64) -> u64 {
    let ratio = if cost == 0.0 { 0.0 } else { (cost / temperature).clamp(-700.0, 700.0) };
    let probability = if update == Update::HeatBath { 1.0 / (1.0 + exp(ratio)) } else { exp(-ratio) };
    ((probability * (1u64 << 40) as f64).round() as u64).min((1 << 40) - 1)
}

/// The 32-bit threshold of a satisfied bond to join a cluster: 1 − exp(−2/T).
pub fn bond_threshold(temperature: f64) -> u32 {
    ((1.0 - exp(-(2.0 / temperature).min(700.0))) * (1u64 << 32) as f64).round() as u32
}
