//! How far a state still is from its steady state, estimated from the way it has been changing.

use super::is_moderate;
use serde::{Deserialize, Serialize};
use std::f64::consts::SQRT_2;

/// The segments that are kept. The whole history has between this many and twice as many.
const KEPT: usize = 8;

/// The samples in a segment at first.
const FIRST_LENGTH: u64 = 4;

/// The largest decay ratio q from one segment to the next that is extrapolated: q/(1 − q) = 20.
const SLOWEST: f64 = 20.0 / 21.0;

/// A relative drift per segment below this may come from the rounding of `f32`.
const ROUNDING: f64 = 1e-6;

/// A state that has shrunk below this part of its largest size is measured against that part, so that
/// a flow that comes to rest becomes steady too.
const REST: f64 = 0.01;

/// The history of a state, as a vector of fixed length that is sampled at equal intervals.
///
/// The history is cut into equal segments, whose length doubles as it grows, and the later half of them
/// is used. The segments' means show the drift with waves and noise averaged out. The scatter about
/// those means shows the waves, whatever their phase at the ends of a segment. A sample that is not
/// finite clears the history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Steadiness {
    count: u64,
    /// The samples in a segment.
    length: u64,
    /// Segment n of the history is at `n % KEPT`.
    segments: [Segment; KEPT],
    latest: Vec<f64>,
    largest_norm: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Segment {
    mean: Vec<f64>,
    /// The sum of the samples' squared distances from the mean.
    squares: f64,
}

impl Steadiness {
    /// The number of samples before which there is no estimate.
    pub const SHORTEST_HISTORY: u64 = KEPT as u64 * FIRST_LENGTH;

    /// An empty history of a state of `len` numbers.
    pub fn new(len: usize) -> Self {
        Self {
            count: 0,
            length: FIRST_LENGTH,
            segments: std::array::from_fn(|_| Segment { mean: vec![0.0; len], squares: 0.0 }),
            latest: vec![0.0; len],
            largest_norm: 0.0,
        }
    }

    /// Adds the next sample.
    ///
    /// # Panics
    /// If its length is not the state's.
    pub fn push(&mut self, state: &[f64]) {
        if !state.iter().all(|&value| is_moderate(value)) {
            (self.count, self.length, self.largest_norm) = (0, FIRST_LENGTH, 0.0);
            return;
        }
        self.latest.copy_from_slice(state);
        self.largest_norm = self.largest_norm.max(norm(state.iter().copied()));
        self.segments[(self.count / self.length) as usize % KEPT].add(state, self.count % self.length);
        self.count += 1;
        if self.count == 2 * KEPT as u64 * self.length {
            // The ring holds the later half of the history in order. Its pairs become the later half again.
            for pair in (0..KEPT / 2).rev() {
                let (earlier, later) = self.segments.split_at_mut(2 * pair + 1);
                later[0].merge(&earlier[2 * pair], self.length);
                self.segments.swap(2 * pair + 1, KEPT / 2 + pair);
            }
            self.length *= 2;
        }
    }

    /// The distance of the latest sample from the steady state, in the L2 norm and relative to its size.
    ///
    /// A lasting oscillation or noise counts with its amplitude. There is no estimate while the history
    /// is short, or while the state moves smoothly in a way that does not show where it will end.
    pub fn distance(&self) -> Option<f64> {
        if self.count < Self::SHORTEST_HISTORY {
            return None;
        }
        if self.largest_norm == 0.0 {
            return Some(0.0);
        }
        let whole = (self.count / self.length) as usize;
        let recent: Vec<&Segment> = (whole - whole / 2..whole).map(|n| &self.segments[n % KEPT]).collect();
        let (before, last) = (recent[recent.len() - 2], recent[recent.len() - 1]);
        let steps: Vec<f64> = recent.windows(2).map(|pair| pair[0].distance(pair[1])).collect();
        let scatter: Vec<f64> =
            recent.iter().map(|segment| (segment.squares / self.length as f64).sqrt()).collect();
        let size = norm(self.latest.iter().copied()).max(REST * self.largest_norm);

        // Rounding moves the means a little, and so does the odd part of a period of a fast wave.
        let moves =
            steps.iter().zip(&scatter).any(|(&step, scatter)| step > (ROUNDING * size).max(0.05 * scatter));

        // Steps that shrink by q leave q/(1 − q) of the last one to go.
        let q = match decay_ratio(&recent, &steps) {
            Some(q) => q.max(1e-12),
            None if moves && is_smooth(&recent, &steps) => return None,
            None => SLOWEST,
        };
        let to_go = q / (1.0 - q);
        let limit = before.mean.iter().zip(&last.mean).map(|(before, last)| last + (last - before) * to_go);
        let from_limit = norm(self.latest.iter().zip(limit).map(|(latest, limit)| latest - limit));

        // The last step may be short by chance, so earlier ones count too.
        // An exponential ends a segment at −q ln q/(1 − q) of its mean over that segment.
        let since = (self.count % self.length) as f64 / self.length as f64;
        let drift = envelope(&steps, q) * to_go * (-q.ln() * to_go) * q.powf(since);

        let q = slowest_ratio(&scatter).min(1.0);
        let waves = SQRT_2 * envelope(&scatter, q) * q.powf(since + 0.5);
        Some(from_limit.max(drift).max(waves) / size)
    }
}

impl Segment {
    /// Welford's update, for a segment that has `earlier` samples.
    fn add(&mut self, state: &[f64], earlier: u64) {
        if earlier == 0 {
            self.mean.copy_from_slice(state);
            self.squares = 0.0;
        }
        let weight = 1.0 / (earlier + 1) as f64;
        for (mean, value) in self.mean.iter_mut().zip(state) {
            let deviation = value - *mean;
            *mean += weight * deviation;
            self.squares += deviation * (value - *mean);
        }
    }

    /// Takes in another segment. Both have `length` samples.
    fn merge(&mut self, other: &Self, length: u64) {
        self.squares += other.squares + 0.5 * length as f64 * self.distance(other).powi(2);
        self.mean.iter_mut().zip(&other.mean).for_each(|(mean, &other)| *mean = mean.midpoint(other));
    }

    fn distance(&self, other: &Self) -> f64 {
        norm(self.mean.iter().zip(&other.mean).map(|(a, b)| a - b))
    }
}

/// The ratio by which the `steps` between these segments shrink, if they look like a sum of decays.
///
/// Such a sum runs nearly straight and slows ever more gently. A wave before its crest brakes ever
/// harder: the steps that it has to go, 1/(1 − q), fall by one with each segment.
fn decay_ratio(segments: &[&Segment], steps: &[f64]) -> Option<f64> {
    let last = segments[segments.len() - 1];
    let (ratio, last_ratio) = (slowest_ratio(steps), slowest_ratio(&steps[steps.len() - 2..]));
    let is_straight = segments[0].distance(last) >= 0.9 * steps.iter().sum::<f64>();
    let brakes = last_ratio < 0.95 * ratio || 1.0 / (1.0 - last_ratio) + 0.5 < 1.0 / (1.0 - ratio);
    let has_stopped = last.squares == 0.0;
    (ratio <= SLOWEST && (has_stopped || (is_straight && !brakes))).then_some(ratio)
}

/// Whether the means lie near a parabola, as those of a ramp or a slow wave do and those of noise do not.
fn is_smooth(segments: &[&Segment], steps: &[f64]) -> bool {
    let longest = steps.iter().copied().fold(0.0, f64::max);
    segments.windows(4).all(|four| {
        let third_difference =
            |n: usize| four[3].mean[n] - four[0].mean[n] - 3.0 * (four[2].mean[n] - four[1].mean[n]);
        norm((0..four[0].mean.len()).map(third_difference)) < 0.3 * longest
    })
}

fn norm(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(0.0, |sum, x| sum + x * x).sqrt()
}

/// The largest ratio of a term to the one before it, where 0/0 is 0.
fn slowest_ratio(terms: &[f64]) -> f64 {
    terms.windows(2).filter(|pair| pair[1] > 0.0).map(|pair| pair[1] / pair[0]).fold(0.0, f64::max)
}

/// The last term of the lowest sequence with ratio `q` that lies above all `terms`.
fn envelope(terms: &[f64], q: f64) -> f64 {
    terms.iter().fold(0.0, |envelope, term| term.max(q * envelope))
}
