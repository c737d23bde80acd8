//! Copies lines between an array and a thread's panel, in which each lane of a vector is one line.
//!
//! A group is twice as many lines as a vector has lanes: the real parts, then the imaginary parts.

use super::WIDEST;
use super::fourier::Entry;
use fearless_simd::{Simd, SimdBase};
use pentad_core::backend::prefetch;
use pentad_core::number::{Float, Lanes};
use std::slice;

/// Neighbouring lines of an array.
#[derive(Clone, Copy)]
pub struct Lines<T> {
    /// The first value of the first.
    pub first: *mut T,
    /// The distance between the values of a column, or between rows.
    pub stride: usize,
    /// How many there are.
    pub count: usize,
}

/// Up to a vector of values. Lanes beyond `count` are zero.
///
/// # Safety
///
/// So many values at `from` are readable.
#[inline(always)]
unsafe fn load<T: Float, S: Simd>(simd: S, from: *const T, count: usize) -> Lanes<T, S> {
    // SAFETY: the caller vouches for `count` values, and no more are read.
    unsafe {
        if count >= Lanes::<T, S>::LEN {
            return Lanes::load(simd, slice::from_raw_parts(from, Lanes::<T, S>::LEN));
        }
        let mut padded = [T::default(); WIDEST];
        if count > 0 {
            padded.as_mut_ptr().copy_from_nonoverlapping(from, count);
        }
        Lanes::load(simd, &padded)
    }
}

/// The reverse of [`load`].
///
/// # Safety
///
/// So many values at `to` are this thread's to write.
#[inline(always)]
unsafe fn store<T: Float, S: Simd>(lanes: Lanes<T, S>, to: *mut T, count: usize) {
    // SAFETY: the caller vouches for `count` values, and no more are written.
    unsafe {
        if count >= Lanes::<T, S>::LEN {
            lanes.store(slice::from_raw_parts_mut(to, Lanes::<T, S>::LEN));
        } else if count > 0 {
            let mut padded = [T::default(); WIDEST];
            lanes.store(&mut padded);
            to.copy_from_nonoverlapping(padded.as_ptr(), count);
        }
    }
}

/// One perfect shuffle of a square of vectors. As many of them as a lane's number has bits transpose it.
#[inline(always)]
fn shuffle<T: Float, S: Simd>(square: [Lanes<T, S>; WIDEST]) -> [Lanes<T, S>; WIDEST] {
    let (mut next, half) = (square, Lanes::<T, S>::LEN / 2);
    for row in 0..half {
        (next[2 * row].0, next[2 * row + 1].0) = square[row].0.interleave(square[row + half].0);
    }
    next
}

#[inline(always)]
fn transposed<T: Float, S: Simd>(mut square: [Lanes<T, S>; WIDEST]) -> [Lanes<T, S>; WIDEST] {
    let lanes = Lanes::<T, S>::LEN;
    square = shuffle(square);
    square = if lanes > 2 { shuffle(square) } else { square };
    square = if lanes > 4 { shuffle(square) } else { square };
    if lanes > 8 { shuffle(square) } else { square }
}

#[inline(always)]
fn part<T: Float, S: Simd>(entry: &mut Entry<T, S>, which: usize) -> &mut Lanes<T, S> {
    if which == 0 { &mut entry.re } else { &mut entry.im }
}

/// Moves the square of `rows` by `values` that starts at `first`, into the group or `OUT` of it.
#[inline(always)]
unsafe fn move_square<T: Float, S: Simd, const OUT: bool>(
    simd: S,
    Lines { first, stride, count: rows }: Lines<T>,
    entries: &[u32],
    group: &mut [Entry<T, S>],
    which: usize,
) {
    let (lanes, mut square) = (Lanes::<T, S>::LEN, [Lanes::splat(simd, T::default()); WIDEST]);
    for n in 0..lanes {
        if OUT && n < entries.len() {
            square[n] = *part(&mut group[entries[n] as usize], which);
        } else if !OUT && n < rows {
            // SAFETY: the caller vouches for a value of each row for each entry.
            square[n] = unsafe { load(simd, first.add(n * stride), entries.len()) };
        }
    }
    square = transposed(square);
    for n in 0..lanes {
        if OUT && n < rows {
            // SAFETY: as above.
            unsafe { store(square[n], first.add(n * stride), entries.len()) };
        } else if !OUT && n < entries.len() {
            *part(&mut group[entries[n] as usize], which) = square[n];
        }
    }
}

/// Copies one group of rows into the `entries` of a panel, or `OUT` of them.
///
/// # Safety
///
/// Each row has a value for each entry, which no other thread writes, or if `OUT` uses at all.
#[inline(always)]
pub unsafe fn move_rows<T: Float, S: Simd, const OUT: bool>(
    simd: S,
    rows: Lines<T>,
    entries: &[u32],
    group: &mut [Entry<T, S>],
) {
    let lanes = Lanes::<T, S>::LEN;
    for which in 0..2 {
        let count = rows.count.saturating_sub(which * lanes);
        for (index, entries) in entries.chunks(lanes).enumerate() {
            let first = rows.first.wrapping_add(which * lanes * rows.stride + index * lanes);
            // SAFETY: the square lies within the caller's rows. The first call has sizes that are constants.
            unsafe {
                if count >= lanes && entries.len() == lanes {
                    move_square::<T, S, OUT>(
                        simd,
                        Lines { first, count: lanes, ..rows },
                        &entries[..lanes],
                        group,
                        which,
                    );
                } else {
                    move_square::<T, S, OUT>(simd, Lines { first, count, ..rows }, entries, group, which);
                }
            }
        }
    }
}

/// How many values ahead columns are fetched, since the processor does not follow their stride.
const AHEAD: usize = 6;

const CACHE_LINE: usize = 64;

/// Moves one value of each of `count` columns into an entry, or `OUT` of it.
#[inline(always)]
unsafe fn move_entry<T: Float, S: Simd, const OUT: bool>(
    simd: S,
    first: *mut T,
    count: usize,
    stride: usize,
    entry: &mut Entry<T, S>,
) {
    for which in 0..2 {
        let start = which * Lanes::<T, S>::LEN;
        let (at, count) = (first.wrapping_add(start), count.saturating_sub(start));
        if (start * size_of::<T>()).is_multiple_of(CACHE_LINE) {
            prefetch(at.wrapping_add(AHEAD * stride));
        }
        // SAFETY: the caller vouches for the values, and at most `count` are touched.
        unsafe {
            if OUT {
                store(*part(entry, which), at, count)
            } else {
                *part(entry, which) = load(simd, at, count)
            }
        }
    }
}

/// Copies columns into the `entries` of groups that lie `pitch` apart in a panel, or `OUT` of them.
///
/// # Safety
///
/// As for [`move_rows`].
#[inline(always)]
pub unsafe fn move_columns<T: Float, S: Simd, const OUT: bool>(
    simd: S,
    columns: Lines<T>,
    entries: &[u32],
    panel: &mut [Entry<T, S>],
    pitch: usize,
) {
    let width = 2 * Lanes::<T, S>::LEN;
    let (whole, rest) = (columns.count / width, columns.count % width);
    for (index, &entry) in entries.iter().enumerate() {
        let (row, entry) = (columns.first.wrapping_add(index * columns.stride), entry as usize);
        // SAFETY: the values lie within the caller's columns. The first call has a count that is a constant.
        unsafe {
            for group in 0..whole {
                let at = row.add(group * width);
                move_entry::<T, S, OUT>(simd, at, width, columns.stride, &mut panel[group * pitch + entry]);
            }
            if rest > 0 {
                let at = row.add(whole * width);
                move_entry::<T, S, OUT>(simd, at, rest, columns.stride, &mut panel[whole * pitch + entry]);
            }
        }
    }
}
