//! Two words that go through a formula side by side.
//!
//! Each round of the generator waits for the one before. Several calls in step keep the multipliers busy.

use pentad_core::number::Word;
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

macro_rules! operators {
    ($($operator:ident $method:ident),*) => {$(
        impl<W: Word> $operator for Pair<W> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0), self.1.$method(other.1))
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
