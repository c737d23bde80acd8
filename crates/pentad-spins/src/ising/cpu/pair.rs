//! Kinds of word that make the generator faster on a CPU.
//!
//! Each round of the generator waits for the one before. Several calls in step keep the multipliers busy.

use pentad_core::backend::simd::prelude::*;
use pentad_core::number::{Word, Words};
use std::ops::{BitAnd, BitOr, BitXor, Not};

/// Two words as one.
#[derive(Clone, Copy)]
pub struct Pair<W>(pub W, pub W);

impl<W: Word> Word for Pair<W> {
    #[inline(always)]
    fn word(self, value: u32) -> Self {
        Self(self.0.word(value), self.1.word(value))
    }

    #[inline(always)]
    fn mul_wide(self, factor: u32) -> [Self; 2] {
        let (first, second) = (self.0.mul_wide(factor), self.1.mul_wide(factor));
        [Self(first[0], second[0]), Self(first[1], second[1])]
    }

    #[inline(always)]
    fn lowest_bit(self) -> Self {
        Self(self.0.lowest_bit(), self.1.lowest_bit())
    }

    #[inline(always)]
    fn if_any(self, yes: Self, no: Self) -> Self {
        Self(self.0.if_any(yes.0, no.0), self.1.if_any(yes.1, no.1))
    }

    #[inline(always)]
    fn if_below(self, other: Self, value: Self) -> Self {
        Self(self.0.if_below(other.0, value.0), self.1.if_below(other.1, value.1))
    }
}

/// A vector of which only the even lanes count. Processors multiply just those to 64 bits, so the halves
/// of the products need no sorting.
#[derive(Clone, Copy)]
pub struct Even<S: Simd>(pub Words<S>);

impl<S: Simd> Pair<Even<S>> {
    /// The first's lanes as the even ones, and the second's as the odd ones.
    #[inline(always)]
    pub fn interleaved(self) -> Words<S> {
        let (even, odd): (S::u64s, S::u64s) = (self.0.0.0.bitcast(), self.1.0.0.bitcast());
        Words((even & u64::from(u32::MAX) | odd << 32).bitcast())
    }
}

impl<S: Simd> Word for Even<S> {
    #[inline(always)]
    fn word(self, value: u32) -> Self {
        Self(self.0.word(value))
    }

    #[inline(always)]
    fn mul_wide(self, factor: u32) -> [Self; 2] {
        let pairs: S::u64s = self.0.0.bitcast();
        let product = (pairs & u64::from(u32::MAX)) * u64::from(factor);
        [Self(Words((product >> 32).bitcast())), Self(Words(product.bitcast()))]
    }

    #[inline(always)]
    fn lowest_bit(self) -> Self {
        Self(self.0.lowest_bit())
    }

    #[inline(always)]
    fn if_any(self, yes: Self, no: Self) -> Self {
        Self(self.0.if_any(yes.0, no.0))
    }

    #[inline(always)]
    fn if_below(self, other: Self, value: Self) -> Self {
        Self(self.0.if_below(other.0, value.0))
    }
}

impl<S: Simd> Not for Even<S> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self(!self.0)
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident),*) => {$(
        impl<W: Word> $operator for Pair<W> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0), self.1.$method(other.1))
            }
        }

        impl<S: Simd> $operator for Even<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0))
            }
        }
    )*};
}

operators!(BitAnd bitand, BitOr bitor, BitXor bitxor);

impl<W: Word> Not for Pair<W> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self(!self.0, !self.1)
    }
}
