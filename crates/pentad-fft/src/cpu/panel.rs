//! Copies lines between an array and a thread's panel, in which each lane of a vector is one line.
//!
//! A group is twice as many lines as a vector has lanes: the real parts, then the imaginary parts.

use crate::fourier::{Entry, WIDEST, hartley};
use fearless_simd::{Simd, SimdBase};
use pentad_core::backend::prefetch;
use pentad_core::number::{Float, Lanes};
use std::ops::Range;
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

/// Moves the two squares of a group's rows that start at `first`, into the group or `OUT` of it. The pairs of values
/// from `turned` on go through Hartley's step.
#[inline(always)]
unsafe fn move_squares<T: Float, S: Simd, const OUT: bool>(
    simd: S,
    Lines { first, stride, count: rows }: Lines<T>,
    entries: &[u32],
    turned: usize,
    group: &mut [Entry<T, S>],
) {
    let (lanes, zero) = (Lanes::<T, S>::LEN, Entry::splat(simd, [T::default(); 2]));
    let mut values = [zero; WIDEST];
    if OUT {
        for n in 0..lanes.min(entries.len()) {
            values[n] = group[entries[n] as usize];
        }
        turn(&mut values, turned..entries.len());
    }
    for which in 0..2 {
        let (first, rows) = (first.wrapping_add(which * lanes * stride), rows.saturating_sub(which * lanes));
        let mut square = [zero.re; WIDEST];
        for n in 0..lanes {
            if OUT {
                square[n] = *part(&mut values[n], which);
            } else if n < rows {
                // SAFETY: the caller vouches for a value of each row for each entry.
                square[n] = unsafe { load(simd, first.add(n * stride), entries.len()) };
            }
        }
        square = transposed(square);
        for n in 0..lanes {
            if !OUT {
                *part(&mut values[n], which) = square[n];
            } else if n < rows {
                // SAFETY: as above.
                unsafe { store(square[n], first.add(n * stride), entries.len()) };
            }
        }
    }
    if !OUT {
        turn(&mut values, turned..entries.len());
        for n in 0..lanes.min(entries.len()) {
            group[entries[n] as usize] = values[n];
        }
    }
}

/// Takes the whole pairs in a range through Hartley's step.
#[inline(always)]
fn turn<T: Float, S: Simd>(values: &mut [Entry<T, S>; WIDEST], range: Range<usize>) {
    for pair in 0..Lanes::<T, S>::LEN / 2 {
        if 2 * pair >= range.start && 2 * pair + 1 < range.end {
            [values[2 * pair], values[2 * pair + 1]] = hartley([values[2 * pair], values[2 * pair + 1]]);
        }
    }
}

/// Copies one group of rows into the `entries` of a panel, or `OUT` of them. If it `turns`, each pair of values but
/// the first goes through Hartley's step.
///
/// # Safety
///
/// Each row has a value for each entry, which no other thread writes, or if `OUT` uses at all.
#[inline(always)]
pub unsafe fn move_rows<T: Float, S: Simd, const OUT: bool>(
    simd: S,
    rows: Lines<T>,
    entries: &[u32],
    turns: bool,
    group: &mut [Entry<T, S>],
) {
    let lanes = Lanes::<T, S>::LEN;
    for (index, entries) in entries.chunks(lanes).enumerate() {
        let first = rows.first.wrapping_add(index * lanes);
        // Rows are too short for the processor to follow, so those of the next group are fetched, in their order.
        let next = rows.first.wrapping_add(2 * lanes * (rows.stride + index * lanes));
        for line in (0..2 * lanes * lanes).step_by(CACHE_LINE / size_of::<T>()) {
            prefetch(next.wrapping_add(line));
        }
        let turned = if turns { 2 * usize::from(index == 0) } else { lanes };
        // SAFETY: the squares lie within the caller's rows. The first call has sizes that are constants.
        unsafe {
            if rows.count == 2 * lanes && entries.len() == lanes {
                let rows = Lines { first, count: 2 * lanes, ..rows };
                move_squares::<T, S, OUT>(simd, rows, &entries[..lanes], turned, group);
            } else {
                move_squares::<T, S, OUT>(simd, Lines { first, ..rows }, entries, turned, group);
            }
        }
    }
}

/// How many values ahead columns are fetched, since the processor does not follow their stride.
const AHEAD: usize = 6;

const CACHE_LINE: usize = 64;

/// Moves one value of each of `count` columns into an entry, or `OUT` of it, and fetches those that lie `ahead`.
///
/// # Safety
///
/// No other thread writes the values, or if `OUT` uses them at all.
#[inline(always)]
pub unsafe fn move_entry<T: Float, S: Simd, const OUT: bool>(
    simd: S,
    first: *mut T,
    count: usize,
    ahead: usize,
    entry: &mut Entry<T, S>,
) {
    for which in 0..2 {
        let start = which * Lanes::<T, S>::LEN;
        let (at, count) = (first.wrapping_add(start), count.saturating_sub(start));
        if (start * size_of::<T>()).is_multiple_of(CACHE_LINE) {
            prefetch(at.wrapping_add(ahead));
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
    let (width, ahead) = (2 * Lanes::<T, S>::LEN, AHEAD * columns.stride);
    let (whole, rest) = (columns.count / width, columns.count % width);
    for (index, &entry) in entries.iter().enumerate() {
        let (row, entry) = (columns.first.wrapping_add(index * columns.stride), entry as usize);
        // SAFETY: the values lie within the caller's columns. The first call has a count that is a constant.
        unsafe {
            for group in 0..whole {
                let at = row.add(group * width);
                move_entry::<T, S, OUT>(simd, at, width, ahead, &mut panel[group * pitch + entry]);
            }
            if rest > 0 {
                let at = row.add(whole * width);
                move_entry::<T, S, OUT>(simd, at, rest, ahead, &mut panel[whole * pitch + entry]);
            }
        }
    }
}
