//! The SIMD loops over one row. They are the only code that is compiled for each model and level.

use super::layout::{PAD, Row};
use crate::collision::{
    CONSTANTS, Forced, Operator, Packed, Site, TOTALS, flow, is_defined, sheared, tally, unit, with_operator,
};
use crate::engine::merge_totals;
use crate::geometry::Pattern;
use crate::heat::scheme::{Eddies, eddy_diffusivity};
use crate::lattice::{MOST, for_pairs, opposite};
use crate::noise::{AMPLITUDES, Amplitudes, BYTE_MEAN, BYTES_PER_DRAW, counter, fluctuate};
use crate::settings::{Collision, Lattice};
use fearless_simd::{Level, Simd};
use pentad_core::number::{Float, LaneMask, Lanes, Real, Storage, Words};
use pentad_core::random::Key;
use pentad_core::with_simd;
use std::ops::Range;

/// Consecutive vectors of a row: any number that are all fluid, or one with some fluid lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    start: u32,
    end: u32,
    /// The fluid lanes, or 0 for all.
    lanes: u32,
}

impl Span {
    #[inline(always)]
    fn mask<T: Float, V: Simd>(&self, simd: V) -> LaneMask<T, V> {
        LaneMask::from_bits(
            simd,
            if self.lanes == 0 { u64::MAX >> (64 - Lanes::<T, V>::LEN) } else { self.lanes.into() },
        )
    }
}

/// The fluid cells of a row within `range`, as vectors of `width` cells.
pub fn spans(pattern: &Pattern, range: Range<usize>, width: usize) -> Vec<Span> {
    let mut spans: Vec<Span> = Vec::new();
    for run in pattern.fluid_in(range) {
        let mut x = run.start;
        while x < run.end {
            let (start, whole) = (x / width * width, (run.end - x) / width * width);
            let end = if x == start && whole > 0 { x + whole } else { run.end.min(start + width) };
            let lanes = if end - x >= width { 0 } else { ((1 << (end - x)) - 1) << (x - start) };
            match spans.last_mut() {
                Some(last) if last.start as usize == start => last.lanes |= lanes,
                _ => spans.push(Span { start: start as u32, end: end as u32, lanes }),
            }
            x = end;
        }
    }
    spans
}

/// The force on a row's cells.
#[derive(Clone, Copy)]
pub enum Force<'a, T> {
    /// The same in every cell.
    Uniform([T; 3]),
    /// The padded row of each component, or [`PAD`] copies of one that is the same all along it.
    Field([&'a [T]; 3]),
}

impl<T: Float> Force<'_, T> {
    /// The widest vector of a component's row that starts at `x`.
    #[inline(always)]
    fn vector(row: &[T], x: usize) -> &[T] {
        &row[x.min(row.len() - PAD)..][..PAD]
    }

    /// The force on the cell at `x`.
    pub fn at(&self, x: usize) -> [T; 3] {
        match self {
            Self::Uniform(force) => *force,
            Self::Field(rows) => rows.map(|row| Self::vector(row, x)[0]),
        }
    }

    #[inline(always)]
    fn lanes<V: Simd>(&self, simd: V, x: usize) -> [Lanes<T, V>; 3] {
        match *self {
            Self::Uniform([x, y, z]) => [Lanes::splat(simd, x), Lanes::splat(simd, y), Lanes::splat(simd, z)],
            Self::Field([along_x, along_y, along_z]) => [
                Lanes::load(simd, Self::vector(along_x, x)),
                Lanes::load(simd, Self::vector(along_y, x)),
                Lanes::load(simd, Self::vector(along_z, x)),
            ],
        }
    }
}

/// What a kernel needs to know of a row.
pub struct Task<'a, S: Storage> {
    /// Its addresses.
    pub row: Row<'a, S>,
    /// Its cells.
    pub spans: &'a [Span],
    /// The force on them.
    pub force: Force<'a, S::Float>,
}

/// What the noise of a row is drawn from.
pub struct RowNoise<'a, T> {
    /// The key of the random numbers.
    pub key: &'a Key,
    /// The factors on them.
    pub amplitudes: &'a Amplitudes<T>,
    /// The global x of each cell, and a vector's worth more.
    pub xs: &'a [u32],
    /// The global y and z.
    pub row: [u32; 2],
    /// The two parts of the step's number.
    pub step: [u32; 2],
}

/// Where each population of a row's first cell is read. A kernel works them out once.
#[inline(always)]
fn starts<S>(lattice: Lattice, row: Row<'_, S>) -> [*mut S; MOST] {
    let mut starts = [row.address(0, 0); MOST];
    for_pairs!(q in lattice {
        (starts[q], starts[q + 1]) = (row.address(q, 0), row.address(q + 1, 0));
    });
    starts
}

/// A vector of cells in memory. If `MASKED`, the lanes outside `mask` keep what they hold. If `AFTER`,
/// `get` reads the populations that the row's collision has left, and not those that arrive.
struct Cursor<'a, S: Storage, V: Simd, const MASKED: bool, const AFTER: bool> {
    simd: V,
    starts: &'a [*mut S; MOST],
    x: usize,
    mask: LaneMask<S::Float, V>,
    /// What was read, where there are registers to hold it.
    held: [Lanes<S::Float, V>; MOST],
}

impl<'a, S: Storage, V: Simd, const MASKED: bool, const AFTER: bool> Cursor<'a, S, V, MASKED, AFTER> {
    /// AVX-512 has twice the registers. With fewer, reading twice is cheaper than spilling.
    const HOLDS: bool = Lanes::<S::Float, V>::LEN * size_of::<S::Float>() >= 64;

    #[inline(always)]
    fn new(
        simd: V,
        lattice: Lattice,
        starts: &'a [*mut S; MOST],
        x: usize,
        mask: LaneMask<S::Float, V>,
    ) -> Self {
        let mut cursor =
            Self { simd, starts, x, mask, held: [Lanes::splat(simd, S::Float::default()); MOST] };
        if Self::HOLDS {
            cursor.held[0] = cursor.load(0);
            for_pairs!(q in lattice {
                (cursor.held[q], cursor.held[q + 1]) = (cursor.load(q), cursor.load(q + 1));
            });
        }
        cursor
    }

    #[inline(always)]
    fn load(&self, q: usize) -> Lanes<S::Float, V> {
        let address = self.starts[if AFTER { opposite(q) } else { q }].wrapping_add(self.x);
        // SAFETY: the kernel's caller vouches for the row, whose padding holds its last vector.
        S::widen_lanes(self.simd, unsafe { std::slice::from_raw_parts(address, Lanes::<S::Float, V>::LEN) })
    }
}

impl<S: Storage, V: Simd, const MASKED: bool, const AFTER: bool> Site<Lanes<S::Float, V>>
    for Cursor<'_, S, V, MASKED, AFTER>
{
    #[inline(always)]
    fn get(&self, q: usize) -> Lanes<S::Float, V> {
        if Self::HOLDS { self.held[q] } else { self.load(q) }
    }

    #[inline(always)]
    fn put(&mut self, q: usize, value: Lanes<S::Float, V>) {
        let value = if MASKED {
            Real::select(self.mask, value, self.get(if AFTER { q } else { opposite(q) }))
        } else {
            value
        };
        let address = self.starts[opposite(q)].wrapping_add(self.x);
        // SAFETY: as in `load`, and no other thread uses the row.
        S::narrow_lanes(value, unsafe { std::slice::from_raw_parts_mut(address, Lanes::<S::Float, V>::LEN) });
    }
}

#[inline(always)]
fn collide_spans<S: Storage, V: Simd, O: Operator, const FORCED: bool>(
    simd: V,
    lattice: Lattice,
    task: &Task<'_, S>,
    scalars: &[S::Float; CONSTANTS],
) {
    // Left to itself, the compiler works every address out again in each round.
    let starts = std::hint::black_box(starts(lattice, task.row));
    let mut numbers = [Lanes::splat(simd, S::Float::default()); CONSTANTS];
    for (lanes, &scalar) in numbers.iter_mut().zip(scalars) {
        *lanes = Lanes::splat(simd, scalar);
    }
    let constants = Packed::unpack(&mut &numbers[..]);
    // A closure this large would not be inlined, and would lose the instruction set.
    macro_rules! collide_at {
        ($x:expr, $mask:expr, $masked:literal) => {{
            let force = if FORCED { Some(task.force.lanes(simd, $x)) } else { None };
            let mut cursor = Cursor::<S, V, $masked, false>::new(simd, lattice, &starts, $x, $mask);
            O::collide(lattice, unit::<S>(), &constants, force, &mut cursor);
        }};
    }
    for span in task.spans {
        let (mut x, mask) = (span.start as usize, LaneMask::from_bits(simd, span.lanes.into()));
        if span.lanes != 0 {
            collide_at!(x, mask, true);
            continue;
        }
        while x < span.end as usize {
            collide_at!(x, mask, false);
            x += Lanes::<S::Float, V>::LEN;
        }
    }
}

/// Operators that share their [`Forced`] form share its instance of this function.
fn collide_row<S: Storage, const Q: usize, O: Operator, const FORCED: bool>(
    level: Level,
    task: &Task<'_, S>,
    constants: &[S::Float; CONSTANTS],
) {
    if const { is_defined::<O>(Q) } {
        with_simd!(level, simd => collide_spans::<S, _, O, FORCED>(simd, Lattice::with_velocities(Q), task, constants));
    } else {
        unreachable!("the case has a collision that suits its lattice");
    }
}

/// The table of a [`sheared`] collision, for vectors.
struct Gathered<'a, T, V>(V, &'a [T]);

impl<T: Float, V: Simd> sheared::Table<Lanes<T, V>> for Gathered<'_, T, V> {
    #[inline(always)]
    fn pair(&self, index: Lanes<T, V>) -> [Lanes<T, V>; 2] {
        let (Self(simd, table), [mut low, mut high]) = (self, [[T::default(); PAD]; 2]);
        index.store(&mut low);
        for lane in 0..Lanes::<T, V>::LEN {
            let place = low[lane].to_f64() as i32 as usize;
            (low[lane], high[lane]) = (table[place], table[place + 1]);
        }
        [Lanes::load(*simd, &low), Lanes::load(*simd, &high)]
    }
}

#[inline(always)]
fn shear_spans<S: Storage, V: Simd>(
    simd: V,
    lattice: Lattice,
    task: &Task<'_, S>,
    magic: S::Float,
    table: &[S::Float],
) {
    let (starts, magic) = (std::hint::black_box(starts(lattice, task.row)), Lanes::splat(simd, magic));
    for span in task.spans {
        let mask = span.mask(simd);
        for x in (span.start as usize..span.end as usize).step_by(Lanes::<S::Float, V>::LEN) {
            let mut cursor = Cursor::<S, V, true, false>::new(simd, lattice, &starts, x, mask);
            sheared::collide(
                lattice,
                unit::<S>(),
                magic,
                &Gathered(simd, table),
                task.force.lanes(simd, x),
                &mut cursor,
            );
        }
    }
}

fn shear_row<S: Storage, const Q: usize>(
    level: Level,
    task: &Task<'_, S>,
    magic: S::Float,
    table: &[S::Float],
) {
    if const { size_of::<S>() > 2 } {
        with_simd!(level, simd => shear_spans(simd, Lattice::with_velocities(Q), task, magic, table));
    } else {
        unreachable!("a case with an apparent viscosity has no 16-bit storage");
    }
}

/// Each lane's byte at this place in its word, as a random number.
#[inline(always)]
fn byte_lanes<T: Float, V: Simd>(simd: V, words: &[u32; PAD], byte: usize) -> Lanes<T, V> {
    let mut numbers = [T::default(); PAD];
    for lane in 0..Lanes::<T, V>::LEN {
        numbers[lane] = T::from_f64(f64::from((words[lane] >> (8 * byte)) as u8));
    }
    Lanes::load(simd, &numbers) - Lanes::splat(simd, T::from_f64(BYTE_MEAN))
}

#[inline(always)]
fn fluctuate_spans<S: Storage, V: Simd>(
    simd: V,
    lattice: Lattice,
    task: &Task<'_, S>,
    noise: &RowNoise<'_, S::Float>,
) {
    let (width, zero) = (Lanes::<S::Float, V>::LEN, Lanes::splat(simd, S::Float::default()));
    let (starts, mut amplitudes) = (std::hint::black_box(starts(lattice, task.row)), [zero; AMPLITUDES]);
    for (lanes, &amplitude) in amplitudes.iter_mut().zip(noise.amplitudes) {
        *lanes = Lanes::splat(simd, amplitude);
    }
    for span in task.spans {
        let mask = span.mask(simd);
        for x in (span.start as usize..span.end as usize).step_by(width) {
            let (xs, mut words) = (Words::load(simd, &noise.xs[x..]), [[0; PAD]; 8]);
            for draw in 0..lattice.velocities().div_ceil(BYTES_PER_DRAW) {
                let drawn = noise.key.draw(counter(xs, noise.row, noise.step, draw as u32));
                for (index, word) in drawn.into_iter().enumerate() {
                    word.store(&mut words[4 * draw + index]);
                }
            }
            let mut random = [byte_lanes(simd, &words[0], 0); MOST];
            for_pairs!(q in lattice {
                random[q] = byte_lanes(simd, &words[q / 4], q % 4);
                random[q + 1] = byte_lanes(simd, &words[(q + 1) / 4], (q + 1) % 4);
            });
            // Masked stores are slow on some processors.
            if span.lanes == 0 {
                let mut cursor = Cursor::<S, V, false, true>::new(simd, lattice, &starts, x, mask);
                fluctuate(lattice, unit::<S>(), &amplitudes, &random, &mut cursor);
            } else {
                let mut cursor = Cursor::<S, V, true, true>::new(simd, lattice, &starts, x, mask);
                fluctuate(lattice, unit::<S>(), &amplitudes, &random, &mut cursor);
            }
        }
    }
}

#[inline(always)]
fn tally_spans<S: Storage, V: Simd>(simd: V, lattice: Lattice, task: &Task<'_, S>) -> [f64; TOTALS] {
    let (width, zero) = (Lanes::<S::Float, V>::LEN, Lanes::splat(simd, S::Float::default()));
    let (starts, mut sums) = (starts(lattice, task.row), [zero; TOTALS]);
    for span in task.spans {
        let mask = span.mask(simd);
        for x in (span.start as usize..span.end as usize).step_by(width) {
            let cursor = Cursor::<S, V, true, true>::new(simd, lattice, &starts, x, mask);
            let mut state = flow(lattice, unit::<S>(), task.force.lanes(simd, x), &cursor);
            for value in &mut state {
                *value = Real::select(mask, *value, zero);
            }
            tally(&mut sums, state);
        }
    }
    let (mut lanes, mut totals) = ([[S::Float::default(); PAD]; TOTALS], [0.0; TOTALS]);
    for (sum, lanes) in sums.into_iter().zip(&mut lanes) {
        sum.store(lanes);
    }
    (0..width).for_each(|lane| merge_totals(&mut totals, lanes.each_ref().map(|sum| sum[lane].to_f64())));
    totals
}

#[inline(always)]
fn eddy_spans<S: Storage, V: Simd>(
    simd: V,
    lattice: Lattice,
    task: &Task<'_, S>,
    eddies: &Eddies,
    out: &mut [S::Float],
) {
    let (starts, width, mut lanes) =
        (starts(lattice, task.row), Lanes::<S::Float, V>::LEN, [S::Float::default(); PAD]);
    for span in task.spans {
        let mask = span.mask(simd);
        for x in (span.start as usize..span.end as usize).step_by(width) {
            let cursor = Cursor::<S, V, true, true>::new(simd, lattice, &starts, x, mask);
            let found = eddy_diffusivity(lattice, unit::<S>(), eddies, task.force.lanes(simd, x), &cursor);
            let found = Real::select(mask, found, found.lit(0.0));
            if x + width <= out.len() {
                found.store(&mut out[x..]);
            } else {
                found.store(&mut lanes);
                out[x..].iter_mut().zip(lanes).for_each(|(out, lane)| *out = lane);
            }
        }
    }
}

/// Works out the eddy diffusivity of a row that has collided.
type EddyKernel<S> = unsafe fn(Level, &Task<'_, S>, &Eddies, &mut [<S as Storage>::Float]);

/// Collides a row at the viscosities of a table, with a magic parameter.
type ShearKernel<S> = unsafe fn(Level, &Task<'_, S>, <S as Storage>::Float, &[<S as Storage>::Float]);

/// The kernels of one model.
pub struct Kernels<S: Storage> {
    /// The cells in a vector.
    pub width: usize,
    /// Collides a row in place. No other thread may be using the row or its neighbours.
    pub collide: unsafe fn(Level, &Task<'_, S>, &[S::Float; CONSTANTS]),
    /// The same for a viscosity that depends on the shear rate.
    pub collide_sheared: ShearKernel<S>,
    /// Adds noise to a row that has just collided, on the same terms.
    pub fluctuate: unsafe fn(Level, &Task<'_, S>, &RowNoise<'_, S::Float>),
    /// The totals of a row that has collided. No thread may be stepping it or its neighbours.
    pub tally: unsafe fn(Level, &Task<'_, S>) -> [f64; TOTALS],
    /// Its eddy diffusivity, on the same terms.
    pub read_eddies: EddyKernel<S>,
}

impl<S: Storage> Kernels<S> {
    /// The kernels for a lattice and a collision, with or without a body force, at a SIMD level.
    pub fn new(lattice: Lattice, collision: Collision, is_forced: bool, level: Level) -> Self {
        match lattice {
            Lattice::D2Q9 => Self::with_velocities::<9>(collision, is_forced, level),
            Lattice::D3Q19 => Self::with_velocities::<19>(collision, is_forced, level),
            Lattice::D3Q27 => Self::with_velocities::<27>(collision, is_forced, level),
        }
    }

    fn with_velocities<const Q: usize>(collision: Collision, is_forced: bool, level: Level) -> Self {
        fn width<T: Float, V: Simd>(_: V) -> usize {
            Lanes::<T, V>::LEN
        }
        Self {
            width: with_simd!(level, simd => width::<S::Float, _>(simd)),
            collide: with_operator!(collision, O => {
                if is_forced { collide_row::<S, Q, Forced<O>, true> } else { collide_row::<S, Q, O, false> }
            }),
            collide_sheared: shear_row::<S, Q>,
            fluctuate: |level, task, noise| with_simd!(level, simd => fluctuate_spans(simd, Lattice::with_velocities(Q), task, noise)),
            read_eddies: |level, task, eddies, out| with_simd!(level, simd => eddy_spans(simd, Lattice::with_velocities(Q), task, eddies, out)),
            tally: |level, task| with_simd!(level, simd => tally_spans(simd, Lattice::with_velocities(Q), task)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_cover_the_fluid_once() {
        let pattern = Pattern { fluid: vec![1..3, 4..30, 31..32, 40..48], edges: Vec::new() };
        let listed: Vec<_> = spans(&pattern, 2..47, 8).iter().map(|span| (span.start, span.lanes)).collect();
        assert_eq!(listed, [(0, 0b1111_0100), (8, 0), (24, 0b1011_1111), (40, 0b0111_1111)]);
    }
}
