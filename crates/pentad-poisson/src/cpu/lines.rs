//! The job of a pass on a group of lines that lies in the cache.

use super::WIDEST;
use super::fourier::{Entry, transform};
use crate::transform::green::Green;
use crate::transform::line::{Line, Mix};
use crate::transform::modes::Modes;
use crate::transform::stages::Stages;
use fearless_simd::Simd;
use pentad_core::number::{Float, Lanes, Real};

/// The transform along one axis.
pub struct Along<T> {
    stages: Stages<T>,
    /// Its tables.
    pub line: Line<T>,
    /// The entry of a group at which each point lies.
    pub points: Vec<u32>,
    /// The entry of a group at which the mode of each place lies.
    pub places: Vec<u32>,
}

#[inline(always)]
fn mix<T: Float, S: Simd>(simd: S, table: &Mix<T>, from: &[Entry<T, S>], to: &mut [Entry<T, S>]) {
    for ((to, &[first, second]), &[a, b]) in to.iter_mut().zip(&table.from).zip(&table.weights) {
        *to = from[first as usize].times(simd, a) + from[second as usize].times(simd, b);
    }
}

impl<T: Float> Along<T> {
    /// The transform for these modes, of lines that hold a point of each of so many equal stretches in turn.
    pub fn new(modes: Modes, interleaved: usize) -> Self {
        let (stages, line) = Stages::with_line(modes);
        let place =
            |(place, terms): (usize, &[u32; 2])| if line.is_plain() { terms[0] } else { place as u32 };
        let places = line.analyse.from.iter().enumerate().map(place).collect();
        let point =
            |at: usize| (at % interleaved * (modes.axis.points / interleaved) + at / interleaved) as u32;
        Self { stages, points: (0..modes.axis.points).map(point).collect(), places, line }
    }

    /// Turns a Fourier transform into Hartley's, in place. It is its own transpose.
    #[inline(always)]
    fn hartley<S: Simd>(&self, group: &mut [Entry<T, S>]) {
        let half = group[0].re.lit(0.5);
        for &[first, second] in &self.line.analyse.from {
            if first < second {
                let (a, b) = (group[first as usize].scaled(half), group[second as usize].scaled(half));
                [group[second as usize], group[first as usize]] = (a + b).with_turned(a - b);
            }
        }
    }

    /// The Fourier transform of the period.
    #[inline(always)]
    fn fourier<S: Simd, const TRANSPOSED: bool>(&self, simd: S, slots: &mut [Entry<T, S>]) {
        if self.line.filter.is_empty() {
            return transform::<T, S, TRANSPOSED>(simd, &self.stages, slots);
        }
        transform::<T, S, false>(simd, &self.stages, slots);
        for (slot, &factor) in slots.iter_mut().zip(&self.line.filter) {
            *slot = slot.times(simd, factor);
        }
        transform::<T, S, true>(simd, &self.stages, slots);
    }

    /// Replaces a group's points by its modes.
    #[inline(always)]
    pub fn forward<S: Simd>(&self, simd: S, group: &mut [Entry<T, S>], slots: &mut [Entry<T, S>]) {
        let (line, zero) = (&self.line, Entry::splat(simd, [T::default(); 2]));
        if line.is_plain() {
            group[self.points.len()..].fill(zero);
            self.fourier::<S, false>(simd, group);
            return self.hartley(group);
        }
        for ((slot, &site), &factor) in slots.iter_mut().zip(&line.sites).zip(&line.enter) {
            *slot = group.get(site as usize).unwrap_or(&zero).times(simd, factor);
        }
        self.fourier::<S, false>(simd, slots);
        mix(simd, &line.analyse, slots, group);
    }

    /// Replaces a group's modes by its points.
    #[inline(always)]
    pub fn backward<S: Simd>(&self, simd: S, group: &mut [Entry<T, S>], slots: &mut [Entry<T, S>]) {
        let line = &self.line;
        if line.is_plain() {
            self.hartley(group);
            return self.fourier::<S, true>(simd, group);
        }
        mix(simd, &line.synthesise, group, slots);
        self.fourier::<S, true>(simd, slots);
        for ((slot, &site), &factor) in slots.iter().zip(&line.sites).zip(&line.leave) {
            if let Some(point) = group.get_mut(site as usize) {
                *point = slot.times(simd, factor);
            }
        }
    }

    /// Multiplies the modes along z of the group that starts at these places along x and y.
    #[inline(always)]
    pub fn multiply<S: Simd>(
        &self,
        simd: S,
        green: &Green<T>,
        [x, y]: [usize; 2],
        group: &mut [Entry<T, S>],
    ) {
        let (lanes, mut numbers) = (Lanes::<T, S>::LEN, [T::default(); 2 * WIDEST]);
        match green {
            Green::Inverse { levels, scale } => {
                numbers[..2 * lanes]
                    .iter_mut()
                    .zip(&levels[0][x..])
                    .for_each(|(sum, &level)| *sum = level + levels[1][y]);
                let across = [Lanes::load(simd, &numbers), Lanes::load(simd, &numbers[lanes..])];
                let (scale, zero) = (Lanes::splat(simd, *scale), Lanes::splat(simd, T::default()));
                for (&entry, &level) in self.places.iter().zip(&levels[2]) {
                    let (entry, level) = (&mut group[entry as usize], Lanes::splat(simd, level));
                    for (part, sum) in
                        [(&mut entry.re, across[0] + level), (&mut entry.im, across[1] + level)]
                    {
                        *part = *part * Lanes::select(zero.less(sum), scale / sum, zero);
                    }
                }
            }
            Green::Table { offsets, values } => {
                for (&entry, &offset) in self.places.iter().zip(&offsets[2]) {
                    let (entry, row) =
                        (&mut group[entry as usize], &values[(offset + offsets[1][y]) as usize..]);
                    numbers[..2 * lanes]
                        .iter_mut()
                        .zip(&offsets[0][x..])
                        .for_each(|(factor, &x)| *factor = row[x as usize]);
                    entry.re = entry.re * Lanes::load(simd, &numbers);
                    entry.im = entry.im * Lanes::load(simd, &numbers[lanes..]);
                }
            }
        }
    }
}
