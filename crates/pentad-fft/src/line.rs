//! The transform of a line as tables, which every back end follows.
//!
//! Two real lines make one complex line. On the way out its points *enter* the slots of a complex
//! Fourier transform, and each mode is *analysed* from two terms of the result. The way back is the
//! transpose: slots are *synthesised* from two modes each, transformed forwards again, and *leave*.
//!
//! Between walls, cells are folded as Makhoul does (IEEE Trans. ASSP 28, 27, 1980), so the transform
//! is no longer than the line. A period with a large prime factor becomes Bluestein's convolution:
//! two longer transforms with a filter between them, and chirps that are folded into the tables.

use crate::axis::{Ends, Wall};
use crate::complex::{Complex, conjugate, narrowed, root, times};
use crate::fourier::spectrum;
use crate::modes::{Modes, is_smooth, next_smooth};
use crate::stages::{LARGEST_PRIME, Stages};
use pentad_core::number::Float;
use std::f64::consts::FRAC_1_SQRT_2;

/// Makes each entry of one complex line from two entries of another.
#[derive(Clone, Debug)]
pub struct Mix<T> {
    /// The two entries.
    pub from: Vec<[u32; 2]>,
    /// Their complex weights.
    pub weights: Vec<[[T; 2]; 2]>,
}

impl<T: Float> Mix<T> {
    fn empty(len: usize) -> Self {
        Self { from: vec![[0; 2]; len], weights: vec![[[T::default(); 2]; 2]; len] }
    }

    fn set(&mut self, entry: usize, term: usize, from: usize, weight: Complex) {
        (self.from[entry][term], self.weights[entry][term]) = (from as u32, weight.map(T::from_f64));
    }
}

/// The site of a slot that no point enters.
pub const NO_SITE: u32 = u32::MAX;

/// The tables of one axis.
#[derive(Clone, Debug)]
pub struct Line<T> {
    /// What they stand for.
    pub modes: Modes,
    /// The number of slots.
    pub length: usize,
    /// For each slot, its point.
    pub sites: Vec<u32>,
    /// For each slot, the factor on its point on the way out.
    pub enter: Vec<[T; 2]>,
    /// For each slot, the factor on its point on the way back.
    pub leave: Vec<[T; 2]>,
    /// Modes from slots.
    pub analyse: Mix<T>,
    /// Slots from modes. There and back multiplies by the period.
    pub synthesise: Mix<T>,
    /// Bluestein's filter, or nothing.
    pub filter: Vec<[T; 2]>,
}

/// The slots of a transform whose radices reach up to the prime `largest`.
pub fn slots(modes: &Modes, largest: usize) -> usize {
    if is_smooth(modes.period, largest) { modes.period } else { next_smooth(2 * modes.period - 1) }
}

impl<T: Float> Line<T> {
    /// The tables for a transform whose radices reach up to the prime `largest`.
    pub fn new(modes: Modes, largest: usize) -> Self {
        let (period, length) = (modes.period, slots(&modes, largest));
        let zeros = vec![[T::default(); 2]; length];
        let mut line = Self {
            modes,
            length,
            sites: vec![NO_SITE; length],
            enter: zeros.clone(),
            leave: zeros,
            analyse: Mix::empty(modes.places()),
            synthesise: Mix::empty(length),
            filter: Vec::new(),
        };
        (0..modes.axis.points).for_each(|site| line.add_site(site));
        (0..modes.places()).for_each(|place| line.add_mode(place));
        if length > period {
            let tap = |slot: usize| match slot.min(length - slot) {
                distance if distance < period => {
                    conjugate(line.chirp(distance)).map(|part| part / length as f64)
                }
                _ => [0.0; 2],
            };
            line.filter = narrowed(spectrum(&(0..length).map(tap).collect::<Vec<_>>()));
        }
        line
    }

    /// The stages of an axis, and its tables in the order that they need.
    pub fn with_stages(modes: Modes) -> (Stages<T>, Self) {
        let mut line = Self::new(modes, LARGEST_PRIME);
        let stages = Stages::new(line.length);
        if line.filter.is_empty() {
            let terms = line.analyse.from.as_flattened_mut();
            terms.iter_mut().for_each(|term| *term = stages.slot_of(*term as usize) as u32);
            line.synthesise.from = stages.shuffled(&line.synthesise.from);
            line.synthesise.weights = stages.shuffled(&line.synthesise.weights);
        } else {
            line.filter = stages.shuffled(&line.filter);
        }
        (stages, line)
    }

    /// Whether the tables are those of the plain Hartley transform, which needs none.
    pub fn is_plain(&self) -> bool {
        self.modes.is_fourier() && !self.modes.differentiates && self.filter.is_empty()
    }

    /// The kind of both walls, if the tables are those of the plain sine or cosine transform of cells.
    /// These need nothing but [`shifts`](Self::shifts).
    pub fn like_walls(&self) -> Option<Wall> {
        let is_bare = self.modes.is_folded() && !self.modes.differentiates && self.filter.is_empty();
        self.modes.axis.wall(0).filter(|_| is_bare && self.half_wave() == 0)
    }

    /// Between like walls, the weight t of Fourier term k in mode k. That of term −k is its conjugate, and
    /// on the way back term k is t times (mode k ± i mode −k). Both ways share the factor of a half.
    pub fn shifts(&self) -> Vec<[T; 2]> {
        let (Some(wall), period) = (self.like_walls(), self.length) else { return Vec::new() };
        let quarter = |k: usize| if wall == Wall::Value && k > 0 { period as i128 } else { 0 };
        let shift = |k: usize| root(k as i128 - quarter(k), 4 * period).map(|part| part * FRAC_1_SQRT_2);
        narrowed((0..period).map(shift))
    }

    /// 1 if every mode ends in half a wave, and otherwise 0.
    fn half_wave(&self) -> i128 {
        matches!(self.modes.axis.ends, Ends::Walls([lower, upper]) if lower != upper).into()
    }

    fn chirp(&self, index: usize) -> Complex {
        if self.length == self.modes.period {
            [1.0, 0.0]
        } else {
            root((index as i128).pow(2), 2 * self.modes.period)
        }
    }

    fn add_site(&mut self, site: usize) {
        let Modes { axis, centering, period, differentiates, .. } = self.modes;
        let (mut slot, mut signs) = (site, [1.0; 2]);
        if self.modes.is_folded() {
            slot = site / 2;
            if site % 2 == 1 {
                // Odd cells run back from the upper wall, as their own mirror images.
                let parity = if axis.wall(1) == Some(Wall::Value) { -1.0 } else { 1.0 };
                (slot, signs) = (period - 1 - slot, [parity, if differentiates { -parity } else { parity }]);
            }
        }
        if axis.wall_at(centering, site) == Some(Wall::Value) {
            signs = [0.0, f64::from(differentiates)];
        }
        signs[0] *= axis.weight(centering, site);
        let turn = times(root(self.half_wave() * slot as i128, 2 * period), self.chirp(slot));
        self.sites[slot] = site as u32;
        [self.enter[slot], self.leave[slot]] = signs.map(|sign| turn.map(|part| T::from_f64(sign * part)));
    }

    fn add_mode(&mut self, place: usize) {
        let modes = self.modes;
        let (waves, highest) = (modes.waves(place), modes.axis.intervals(modes.centering) as f64);
        let (halves, period) = ((2.0 * waves) as i128, modes.period);
        // The mode is twice the real part of `amplitude` times exp(−2πi waves slot / period).
        let (amplitude, squares) = match modes.axis.wall(0) {
            None => ([0.5, 0.5], period as f64),
            Some(Wall::Value) if !self.modes.is_folded() && waves >= highest => return,
            Some(Wall::Gradient) if waves > highest => return,
            Some(wall) => {
                let amplitude = if wall == Wall::Value { [0.0, 0.5] } else { [0.5, 0.0] };
                let shift = if self.modes.is_folded() { root(halves, 8 * period) } else { [1.0, 0.0] };
                (
                    times(amplitude, shift),
                    if waves == 0.0 || waves == highest { highest } else { highest / 2.0 },
                )
            }
        };
        let slope = match modes.axis.ends {
            _ if !modes.differentiates => [1.0, 0.0],
            Ends::Periodic | Ends::Open if halves == period as i128 => [0.0; 2],
            // The multiplier's table holds the magnitude.
            Ends::Open => [0.0, halves.signum() as f64 / modes.axis.spacing],
            _ => [0.0, modes.angle(waves) / modes.axis.spacing],
        };
        let back = times(amplitude, slope).map(|part| part * period as f64 / squares);
        for (term, direction) in [1, -1].into_iter().enumerate() {
            let index = ((direction * halves - self.half_wave()) / 2).rem_euclid(period as i128) as usize;
            // Bluestein's two forward transforms leave the terms mirrored.
            let slot = if self.length > period { (self.length - index) % self.length } else { index };
            let weights = [amplitude, back].map(|weight| if term == 0 { weight } else { conjugate(weight) });
            let [out, back] = weights.map(|weight| times(weight, self.chirp(index)));
            self.analyse.set(place, term, slot, out);
            self.synthesise.set(slot, term, place, back);
        }
    }
}
