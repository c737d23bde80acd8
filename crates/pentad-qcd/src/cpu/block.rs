//! Conversions and swaps of one block. A value of a block is a line of sixteen lanes for each number.

use crate::algebra::lanes::LANES;
use crate::field::{Element, FIXED_ONE};
use fearless_simd::Level;
use pentad_core::with_simd;

/// A type in which a field's numbers rest.
pub trait Stored: bytemuck::Pod + Send + Sync {
    fn to_f64(self) -> f64;
    fn from_f64(value: f64) -> Self;
}

impl Stored for f64 {
    #[inline(always)]
    fn to_f64(self) -> f64 {
        self
    }

    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value
    }
}

impl Stored for f32 {
    #[inline(always)]
    fn to_f64(self) -> f64 {
        self.into()
    }

    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value as Self
    }
}

impl Stored for i16 {
    #[inline(always)]
    fn to_f64(self) -> f64 {
        (f32::from(self) * (1.0 / FIXED_ONE)).into()
    }

    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        (value as f32 * FIXED_ONE).round_ties_even().clamp(-FIXED_ONE, FIXED_ONE) as Self
    }
}

/// Copies so many lines from one address to another.
pub type Transfer = unsafe fn(Level, *const u8, *mut u8, usize);

unsafe fn convert<A: Stored, B: Stored>(level: Level, from: *const u8, to: *mut u8, lines: usize) {
    with_simd!(level, _ => for line in 0..lines {
        // SAFETY: the caller vouches for both values.
        let numbers = unsafe { from.cast::<[A; LANES]>().add(line).read() };
        let mut converted = [B::zeroed(); LANES];
        for lane in 0..LANES {
            converted[lane] = B::from_f64(numbers[lane].to_f64());
        }
        // SAFETY: as above.
        unsafe { to.cast::<[B; LANES]>().add(line).write(converted) };
    });
}

/// The copy from one type to another. One of them is that of the arithmetic.
pub fn conversion(from: Element, to: Element) -> Transfer {
    match (from, to) {
        (Element::F64, Element::F64) => convert::<f64, f64>,
        (Element::F64, Element::F32) => convert::<f64, f32>,
        (Element::F64, Element::Fixed) => convert::<f64, i16>,
        (Element::F32, Element::F64) => convert::<f32, f64>,
        (Element::F32, Element::F32) => convert::<f32, f32>,
        (Element::F32, Element::Fixed) => convert::<f32, i16>,
        (Element::Fixed, Element::F64) => convert::<i16, f64>,
        (Element::Fixed, _) => convert::<i16, f32>,
    }
}

unsafe fn swap<T: Copy, const BIT: usize>(level: Level, from: *const u8, to: *mut u8, lines: usize) {
    with_simd!(level, _ => for line in 0..lines {
        // SAFETY: the caller vouches for both values, which may be the same.
        let numbers = unsafe { from.cast::<[T; LANES]>().add(line).read() };
        let mut swapped = numbers;
        for lane in 0..LANES {
            swapped[lane] = numbers[lane ^ BIT];
        }
        // SAFETY: as above.
        unsafe { to.cast::<[T; LANES]>().add(line).write(swapped) };
        // Without this the compiler turns the loop over lines into gathers, and not each line into a shuffle.
        std::hint::black_box(());
    });
}

/// For each axis, the copy that swaps the lanes of its two halves.
pub fn swaps<T: Copy>() -> [Transfer; 4] {
    [swap::<T, 1>, swap::<T, 2>, swap::<T, 4>, swap::<T, 8>]
}
