//! The word trait, which lets one piece of bit logic run as scalars, as SIMD vectors and as CUDA.

use fearless_simd::prelude::*;
use std::cell::RefCell;
use std::fmt::{self, Display};
use std::ops::{BitAnd, BitOr, BitXor, Not};

/// 32 bits, a vector of such words, or the CUDA expression for one.
pub trait Word:
    Copy + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self> + Not<Output = Self>
{
    /// A constant of the same kind as `self`, which only lends its SIMD token or its tape.
    fn word(self, value: u32) -> Self;

    /// The high and the low half of the product with `factor`.
    fn mul_wide(self, factor: u32) -> [Self; 2];

    /// The lowest bit that is set, or zero.
    fn lowest_bit(self) -> Self;

    /// `yes` if any bit of `self` is set, and `no` otherwise.
    fn if_any(self, yes: Self, no: Self) -> Self;

    /// `value` if `self < other` as unsigned numbers, and zero otherwise.
    fn if_below(self, other: Self, value: Self) -> Self;

    /// Bit by bit, `yes` where `self` is set and `no` elsewhere.
    #[inline(always)]
    fn choose(self, yes: Self, no: Self) -> Self {
        no ^ (self & (yes ^ no))
    }

    /// Bit by bit, the value that at least two of the three have.
    #[inline(always)]
    fn majority(self, a: Self, b: Self) -> Self {
        (self ^ a).choose(b, a)
    }

    /// Bit by bit, the borrow out of `a - b - self`.
    #[inline(always)]
    fn borrow_through(self, a: Self, b: Self) -> Self {
        (a ^ b).choose(b, self)
    }

    /// The bits of `self` at which `a` and `b` agree.
    #[inline(always)]
    fn where_equal(self, a: Self, b: Self) -> Self {
        self & !(a ^ b)
    }
}

impl Word for u32 {
    #[inline(always)]
    fn word(self, value: u32) -> Self {
        value
    }

    #[inline(always)]
    fn mul_wide(self, factor: u32) -> [Self; 2] {
        let product = u64::from(self) * u64::from(factor);
        [(product >> 32) as u32, product as u32]
    }

    #[inline(always)]
    fn lowest_bit(self) -> Self {
        self & self.wrapping_neg()
    }

    #[inline(always)]
    fn if_any(self, yes: Self, no: Self) -> Self {
        if self != 0 { yes } else { no }
    }

    #[inline(always)]
    fn if_below(self, other: Self, value: Self) -> Self {
        if self < other { value } else { 0 }
    }
}

/// The widest vector of words at the SIMD level `S`.
#[derive(Clone, Copy)]
pub struct Words<S: Simd>(pub S::u32s);

impl<S: Simd> Words<S> {
    /// The words in a vector.
    pub const LEN: usize = <S::u32s as SimdBase<S>>::LEN;

    /// `value` in every lane.
    #[inline(always)]
    pub fn splat(simd: S, value: u32) -> Self {
        Self(SimdBase::splat(simd, value))
    }

    /// The first [`LEN`](Self::LEN) of `values`.
    #[inline(always)]
    pub fn load(simd: S, values: &[u32]) -> Self {
        Self(SimdBase::from_slice(simd, &values[..Self::LEN]))
    }

    /// Overwrites the first [`LEN`](Self::LEN) of `values`.
    #[inline(always)]
    pub fn store(self, values: &mut [u32]) {
        self.0.store_slice(&mut values[..Self::LEN]);
    }

    /// Whether any bit of any lane is set.
    #[inline(always)]
    pub fn any(self) -> bool {
        self.0.simd_eq(self.word(0).0).any_false()
    }
}

impl<S: Simd> Word for Words<S> {
    #[inline(always)]
    fn word(self, value: u32) -> Self {
        Self::splat(self.0.token(), value)
    }

    #[inline(always)]
    fn mul_wide(self, factor: u32) -> [Self; 2] {
        // Processors multiply every other word to 64 bits, so the even and the odd lanes go apart.
        let simd = self.0.token();
        let pairs: S::u64s = self.0.bitcast();
        let low_half: S::u64s = SimdBase::splat(simd, u64::from(u32::MAX));
        let factor: S::u64s = SimdBase::splat(simd, u64::from(factor));
        let (even, odd) = ((pairs & low_half) * factor, (pairs >> 32) * factor);
        let (high, low) = ((even >> 32) | (odd & !low_half), (even & low_half) | (odd << 32));
        [Self(high.bitcast()), Self(low.bitcast())]
    }

    #[inline(always)]
    fn lowest_bit(self) -> Self {
        Self(self.0 & (self.word(0).0 - self.0))
    }

    #[inline(always)]
    fn if_any(self, yes: Self, no: Self) -> Self {
        Self(self.0.simd_eq(self.word(0).0).select(no.0, yes.0))
    }

    #[inline(always)]
    fn if_below(self, other: Self, value: Self) -> Self {
        Self(self.0.simd_lt(other.0).select(value.0, self.word(0).0))
    }
}

/// What the functions of a [`WordTape`] need before them in a CUDA source.
pub const WORD_PRELUDE: &str = include_str!("word.cuh");

/// The body of a CUDA function on words, in the order in which a formula ran.
#[derive(Default)]
pub struct WordTape(RefCell<Vec<String>>);

/// A variable on a [`WordTape`].
#[derive(Clone, Copy)]
pub struct WordSym<'t> {
    tape: &'t WordTape,
    line: usize,
}

impl Display for WordSym<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "w{}", self.line)
    }
}

impl WordTape {
    fn define(&self, kind: &str, expression: impl Display) -> WordSym<'_> {
        let variable = WordSym { tape: self, line: self.0.borrow().len() };
        self.statement(format_args!("const {kind} {variable} = {expression}"));
        variable
    }

    /// The value of a CUDA expression, such as an argument.
    pub fn value(&self, expression: impl Display) -> WordSym<'_> {
        self.define("unsigned", expression)
    }

    /// Adds a statement, such as the assignment of a result.
    pub fn statement(&self, statement: impl Display) {
        self.0.borrow_mut().push(format!("  {statement};\n"));
    }

    /// The statements so far as an inlined device function with this `signature`.
    pub fn function(&self, signature: &str) -> String {
        format!("__device__ __forceinline__ {signature} {{\n{}}}\n", self.0.borrow().concat())
    }
}

impl WordSym<'_> {
    /// Any function of three bits is one instruction, which takes the function's truth table.
    fn by_table(self, a: Self, b: Self, function: fn(u32, u32, u32) -> u32) -> Self {
        let table = function(0xf0, 0xcc, 0xaa) & 0xff;
        self.tape.value(format_args!("by_table<{table:#x}>({self}, {a}, {b})"))
    }
}

impl Word for WordSym<'_> {
    fn word(self, value: u32) -> Self {
        self.tape.value(format_args!("{value:#x}u"))
    }

    fn mul_wide(self, factor: u32) -> [Self; 2] {
        let product = self.tape.define("unsigned long long", format_args!("{factor:#x}ull * {self}"));
        [self.tape.value(format_args!("{product} >> 32")), self.tape.value(product)]
    }

    fn lowest_bit(self) -> Self {
        self.tape.value(format_args!("{self} & (0u - {self})"))
    }

    fn if_any(self, yes: Self, no: Self) -> Self {
        self.tape.value(format_args!("{self} ? {yes} : {no}"))
    }

    fn if_below(self, other: Self, value: Self) -> Self {
        self.tape.value(format_args!("{self} < {other} ? {value} : 0u"))
    }

    fn choose(self, yes: Self, no: Self) -> Self {
        self.by_table(yes, no, u32::choose)
    }

    fn majority(self, a: Self, b: Self) -> Self {
        self.by_table(a, b, u32::majority)
    }

    fn borrow_through(self, a: Self, b: Self) -> Self {
        self.by_table(a, b, u32::borrow_through)
    }

    fn where_equal(self, a: Self, b: Self) -> Self {
        self.by_table(a, b, u32::where_equal)
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $sign:tt),*) => {$(
        impl<S: Simd> $operator for Words<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0 $sign other.0)
            }
        }

        impl $operator for WordSym<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.tape.value(format_args!("{self} {} {other}", stringify!($sign)))
            }
        }
    )*};
}

operators!(BitAnd bitand &, BitOr bitor |, BitXor bitxor ^);

impl<S: Simd> Not for Words<S> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self(!self.0)
    }
}

impl Not for WordSym<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.tape.value(format_args!("~{self}"))
    }
}
