//! The job of a pass on a group of lines that lies in the cache.

use super::factors::Factors;
use crate::fourier::{Entry, hartley, transform};
use crate::line::{Line, Mix, NO_SITE};
use crate::modes::Modes;
use crate::stages::Stages;
use fearless_simd::Simd;
use pentad_core::number::{Float, Real};

/// The transform along one axis.
pub struct Along<T> {
    /// Its Fourier transform.
    pub stages: Stages<T>,
    /// Its tables.
    pub line: Line<T>,
    /// The entry of a group at which each point lies.
    pub points: Vec<u32>,
    /// The entry of a group at which the mode of each place lies.
    pub places: Vec<u32>,
    /// The point at each entry, or [`NO_SITE`].
    pub sites: Vec<u32>,
    /// The entries of opposite waves that a plain transform turns into Hartley's. Those that lie side by side in a row
    /// are left to its copy.
    pairs: Vec<[u32; 2]>,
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
        let (stages, line) = Line::with_stages(modes);
        let place =
            |(place, terms): (usize, &[u32; 2])| if line.is_plain() { terms[0] } else { place as u32 };
        let places = line.analyse.from.iter().enumerate().map(place).collect();
        let point =
            |at: usize| (at % interleaved * (modes.axis.points / interleaved) + at / interleaved) as u32;
        let points: Vec<_> = (0..modes.axis.points).map(point).collect();
        let mut sites = vec![NO_SITE; modes.places()];
        points.iter().zip(0..).for_each(|(&entry, site)| sites[entry as usize] = site);
        let in_rows = 2..if modes.paired { modes.places() / 2 * 2 } else { 0 };
        let pairs = line.analyse.from.iter().enumerate();
        let pairs = pairs.filter(|(place, [first, second])| first < second && !in_rows.contains(place));
        Self { stages, points, places, sites, pairs: pairs.map(|(_, &pair)| pair).collect(), line }
    }

    #[inline(always)]
    fn hartley<S: Simd>(&self, group: &mut [Entry<T, S>]) {
        for &[first, second] in &self.pairs {
            let (first, second) = (first as usize, second as usize);
            [group[first], group[second]] = hartley([group[first], group[second]]);
        }
    }

    /// The Fourier transform of the period.
    #[inline(always)]
    fn fourier<S: Simd, const TRANSPOSED: bool>(&self, simd: S, slots: &mut [Entry<T, S>]) {
        if self.line.filter.is_empty() {
            return transform::<T, S, TRANSPOSED>(simd, &self.stages, 0, slots);
        }
        transform::<T, S, false>(simd, &self.stages, 0, slots);
        for (slot, &factor) in slots.iter_mut().zip(&self.line.filter) {
            *slot = slot.times(simd, factor);
        }
        transform::<T, S, true>(simd, &self.stages, 0, slots);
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

    /// Replaces a group's points by their convolution.
    #[inline(always)]
    pub fn convolve<S: Simd>(
        &self,
        simd: S,
        factors: &Factors<'_, T, S>,
        group: &mut [Entry<T, S>],
        slots: &mut [Entry<T, S>],
    ) {
        if self.line.is_plain() {
            group[self.points.len()..].fill(Entry::splat(simd, [T::default(); 2]));
            self.fourier::<S, false>(simd, group);
            self.multiply_terms(factors, group);
            return self.fourier::<S, true>(simd, group);
        }
        self.forward(simd, group, slots);
        for (place, mode) in group.iter_mut().enumerate() {
            let [re, im] = factors.at(place);
            *mode = Entry { re: mode.re * re, im: mode.im * im };
        }
        self.backward(simd, group, slots);
    }

    /// Multiplies the Fourier terms of a plain transform, and mirrors them for the way back.
    ///
    /// Two opposite terms give the real lines' spectrum by their even part, and the imaginary lines' by their odd part.
    #[inline(always)]
    pub fn multiply_terms<S: Simd>(&self, factors: &Factors<'_, T, S>, group: &mut [Entry<T, S>]) {
        let half = group[0].re.lit(0.5);
        for (place, &[first, second]) in self.line.analyse.from[..=group.len() / 2].iter().enumerate() {
            let (first, second, [re, im]) = (first as usize, second as usize, factors.at(place));
            let (sum, gap) = (group[first] + group[second], group[first] - group[second]);
            let even = Entry { re: sum.re, im: gap.im }.scaled(re * half);
            let odd = Entry { re: gap.re, im: sum.im }.scaled(im * half);
            (group[second], group[first]) =
                (even + odd, Entry { re: even.re - odd.re, im: odd.im - even.im });
        }
    }
}
