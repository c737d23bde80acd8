//! A line's Fourier transform in place, stage by stage, without ever putting its terms in order.
//!
//! Decimation in frequency leaves the terms in digit-reversed order, and its transpose takes them so.

use crate::complex::{narrowed, root};
use pentad_core::number::Float;

/// The largest prime that is a radix.
pub const LARGEST_PRIME: usize = 7;

/// One sweep of butterflies over the slots.
#[derive(Clone, Copy, Debug)]
pub struct Stage {
    /// The size of a butterfly.
    pub radix: usize,
    /// The distance between its entries.
    pub reach: usize,
}

/// A transform in place.
#[derive(Clone, Debug)]
pub struct Stages<T> {
    /// The sweeps, in order.
    pub stages: Vec<Stage>,
    /// exp(−2πi n / length) for each slot n.
    pub roots: Vec<[T; 2]>,
}

impl<T: Float> Stages<T> {
    /// The stages of a length without a prime factor above [`LARGEST_PRIME`].
    pub fn new(length: usize) -> Self {
        let (mut reach, mut stages) = (length, Vec::new());
        // The last stage has no twiddle factors, so the widest butterflies come last.
        for radix in [8, 4, 2, 7, 5, 3] {
            while reach.is_multiple_of(radix) && (radix, reach & 31) != (8, 16) {
                stages.insert(0, Stage { radix, reach: length / reach });
                reach /= radix;
            }
        }
        Self { stages, roots: narrowed((0..length).map(|slot| root(slot as i128, length))) }
    }

    /// The slot in which a term ends.
    pub fn slot_of(&self, mut term: usize) -> usize {
        let digit = |stage: &Stage| {
            let slot = term % stage.radix * stage.reach;
            term /= stage.radix;
            slot
        };
        self.stages.iter().map(digit).sum()
    }

    /// The entries of all terms, each in the slot in which its term ends.
    pub fn shuffled<E: Copy>(&self, entries: &[E]) -> Vec<E> {
        let mut shuffled = entries.to_vec();
        entries.iter().enumerate().for_each(|(term, &entry)| shuffled[self.slot_of(term)] = entry);
        shuffled
    }
}
