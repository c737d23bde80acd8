//! The period and the peaks of signals that have settled into a cycle.

use serde::{Deserialize, Serialize};
use std::ops::Range;

/// The most cycles that are averaged.
const MOST_CYCLES: usize = 8;

/// The relative difference in height or length within which two cycles agree.
const AGREEMENT: f64 = 0.04;

/// A signal that loses more than this part of its height in every cycle is dying out.
const DECAY: f64 = 1e-3;

/// Heights below this part of the largest channel are taken for the rounding of `f32`.
const ROUNDING: f64 = 1e-5;

/// An irregular signal must swing by this part of the largest channel. Sound may account for less.
const LEAST_SWING: f64 = 1e-2;

/// The fewest samples in a period, and the most by which a signal may differ from itself a period
/// earlier, as a root mean square relative to its height. Noise fails one or the other.
const SHORTEST_PERIOD: f64 = 5.0;
const MISMATCH: f64 = 0.05;

/// Samples under the interpolating polynomial. Eight give a sine to 1e-5 at 12 samples a period.
const STENCIL: usize = 8;

/// The latest samples of several signals, taken together at equal intervals.
///
/// The channels should be of comparable size, such as a drag and a lift, since rounding noise is judged
/// against the largest. A sample that is not finite clears the history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Oscillation {
    channels: usize,
    count: u64,
    /// Sample n of channel c is at `(n % capacity) * channels + c`.
    #[serde(with = "super::packed")]
    ring: Vec<f32>,
}

/// What the last few whole cycles of an [`Oscillation`] have in common.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cycle {
    /// The mean length of a cycle, in samples.
    pub period: f64,
    /// The largest value of each channel over the last 2 to 8 cycles, between samples too.
    pub maxima: Vec<f64>,
}

impl Oscillation {
    /// An empty history of this many signals, which keeps `capacity` samples. A period of up to a third of that is
    /// always found.
    pub fn new(channels: usize, capacity: usize) -> Self {
        Self { channels, count: 0, ring: vec![0.0; channels * capacity] }
    }

    /// Adds the next sample of every channel.
    ///
    /// # Panics
    /// If there is not one value for each channel.
    pub fn push(&mut self, sample: &[f64]) {
        assert_eq!(sample.len(), self.channels);
        if sample.iter().all(|&value| (value as f32).is_finite()) {
            let start = self.start_of(self.count);
            self.ring[start..].iter_mut().zip(sample).for_each(|(kept, &value)| *kept = value as f32);
            self.count += 1;
        } else {
            self.count = 0;
        }
    }

    /// The cycle that this channel is in, unless it is steady, dying out, irregular or too short.
    pub fn analyse(&self, channel: usize) -> Option<Cycle> {
        let signals: Vec<Signal> = (0..self.channels).map(|channel| self.signal(channel)).collect();
        let signal = signals.get(channel)?;
        // The level to be crossed comes from an ever shorter tail, until that is clear of the transient.
        let tails = std::iter::successors(Some(signal.0.len()), |tail| Some(tail * 2 / 3));
        let bounds = tails.take_while(|&tail| tail > STENCIL).find_map(|tail| signal.settled_cycles(tail))?;

        let (cycles, span) = (bounds.len() - 1, bounds[0]..bounds[bounds.len() - 1]);
        let extremes = |signal: &Signal| {
            let (low, high, _) = summary(signal.resampled(span.clone(), cycles));
            (low, high)
        };
        let (minima, maxima): (Vec<_>, Vec<_>) = signals.iter().map(extremes).unzip();
        let largest = minima.iter().chain(&maxima).fold(0.0, |largest, x| x.abs().max(largest));
        let period = (span.end - span.start) / cycles as f64;
        (maxima[channel] - minima[channel] > ROUNDING * largest).then_some(Cycle { period, maxima })
    }

    /// The period of the peak that holds most of the power in the later two thirds of a channel, which need not repeat itself.
    pub fn dominant_period(&self, channel: usize) -> Option<f64> {
        let later = |channel: usize| {
            let mut samples = self.signal(channel).0;
            samples.split_off(samples.len() / 3)
        };
        let largest = (0..self.channels).flat_map(later).fold(0.0, |largest, x| x.abs().max(largest));
        super::spectrum::dominant_period(&later(channel), LEAST_SWING * largest)
    }

    fn capacity(&self) -> u64 {
        (self.ring.len() / self.channels) as u64
    }

    fn start_of(&self, sample: u64) -> usize {
        (sample % self.capacity()) as usize * self.channels
    }

    fn signal(&self, channel: usize) -> Signal {
        let kept = self.count.saturating_sub(self.capacity())..self.count;
        Signal(kept.map(|sample| self.ring[self.start_of(sample) + channel].into()).collect())
    }
}

/// The minimum, the maximum and the mean.
fn summary(values: impl ExactSizeIterator<Item = f64>) -> (f64, f64, f64) {
    let count = values.len() as f64;
    let start = (f64::INFINITY, f64::NEG_INFINITY, 0.0);
    let (low, high, sum) = values.fold(start, |(low, high, sum), x| (low.min(x), high.max(x), sum + x));
    (low, high, sum / count)
}

/// One channel, oldest sample first. Time is the index.
struct Signal(Vec<f64>);

impl Signal {
    /// The Lagrange polynomial through the nearest samples.
    fn at(&self, time: f64) -> f64 {
        let first = (time as usize).saturating_sub(STENCIL / 2 - 1).min(self.0.len() - STENCIL);
        // Newton's form, since forward differences need no division.
        let mut differences: [f64; STENCIL] = std::array::from_fn(|n| self.0[first + n]);
        let (mut value, mut binomial) = (0.0, 1.0);
        for order in 0..STENCIL {
            value += binomial * differences[0];
            binomial *= (time - (first + order) as f64) / (order + 1) as f64;
            for n in 1..STENCIL - order {
                differences[n - 1] = differences[n] - differences[n - 1];
            }
        }
        value
    }

    /// Values at the middles of equal parts of `span`, so many that one lies within 2e-5 of a sine's peak.
    fn resampled(&self, span: Range<f64>, cycles: usize) -> impl ExactSizeIterator<Item = f64> {
        let parts = (512 * cycles).max((span.end - span.start) as usize);
        let step = (span.end - span.start) / parts as f64;
        (0..parts).map(move |part| self.at(span.start + (part as f64 + 0.5) * step))
    }

    /// The latest times at which the signal rises through `level`, having been below `trough`.
    fn rises(&self, level: f64, trough: f64) -> Vec<f64> {
        let (mut armed, mut before) = (false, Vec::new());
        for (n, &value) in self.0.iter().enumerate() {
            if armed && value >= level {
                before.push(n - 1);
            }
            armed = value < trough || (armed && value < level);
        }
        let bisect = |&n: &usize| {
            let halves = (1..=30).map(|halving| 1.0 / f64::from(1 << halving));
            halves.fold(n as f64, |time, half| if self.at(time + half) < level { time + half } else { time })
        };
        before[before.len().saturating_sub(MOST_CYCLES + 1)..].iter().map(bisect).collect()
    }

    /// The times that bound the latest cycles that agree, about the middle of the last `tail` samples.
    fn settled_cycles(&self, tail: usize) -> Option<Vec<f64>> {
        let (low, high, _) = summary(self.0[self.0.len() - tail..].iter().copied());
        let rises = self.rises(low.midpoint(high), low + 0.25 * (high - low));
        let measure = |bounds: &[f64]| {
            let (low, high, _) = summary(self.resampled(bounds[0]..bounds[1], 1));
            (bounds[1] - bounds[0], high - low)
        };
        let cycles: Vec<(f64, f64)> = rises.windows(2).map(measure).collect();
        let (&(period, height), &end) = (cycles.last()?, rises.last()?);
        let agrees = |a: f64, b: f64| (a - b).abs() <= AGREEMENT * b;
        let count = cycles
            .iter()
            .rev()
            .take_while(|cycle| agrees(cycle.0, period) && agrees(cycle.1, height))
            .count();

        let goes_on = (self.0.len() - 1) as f64 - end <= (1.0 + AGREEMENT) * period;
        let dies_out = cycles.windows(2).all(|pair| pair[1].1 < (1.0 - DECAY) * pair[0].1);
        let repeats = || {
            let times = (end - period).ceil() as usize..self.0.len();
            let (.., mean_square) = summary(times.map(|n| (self.0[n] - self.at(n as f64 - period)).powi(2)));
            mean_square.sqrt() <= MISMATCH * height
        };
        (count >= 2 && period >= SHORTEST_PERIOD && goes_on && !dies_out && repeats())
            .then(|| rises[rises.len() - 1 - count..].to_vec())
    }
}
