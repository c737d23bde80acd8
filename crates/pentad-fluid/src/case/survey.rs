//! What a prescribed value is like over its face, or over the domain, and over all time.

use super::frame::Frame;
use super::quantity::Quantity;
use super::scan::Scan;
use pentad_core::Result;
use pentad_core::shape::dot;
use rayon::prelude::*;
use std::f64::consts::PI;

/// Values that change in time are looked at from 10⁻⁹ to 10⁹, at this many times in each decade. So what
/// follows from them depends neither on the units nor on the length of the run.
const DECADES: i32 = 9;
const PER_DECADE: i32 = 230;

/// The most points of a value that is constant in time, and of one that is not.
const POINTS: [usize; 2] = [1 << 14, 64];

/// The times at which values are looked at, in order.
pub fn all_times() -> impl Iterator<Item = f64> {
    let powers = -DECADES * PER_DECADE..=DECADES * PER_DECADE;
    [0.0].into_iter().chain(powers.map(|power| 10f64.powf(f64::from(power) / f64::from(PER_DECADE))))
}

/// The middles of about `count` equal parts of a face, or of the domain. Only the axes that `varies` are divided.
pub fn points(
    frame: &Frame,
    face: Option<usize>,
    varies: impl Fn(usize) -> bool,
    count: usize,
) -> Vec<[f64; 3]> {
    let is_across = |axis: usize| face.is_some_and(|face| face / 2 == axis);
    let divided =
        [0, 1, 2].map(|axis| frame.lattice.axes().contains(&axis) && !is_across(axis) && varies(axis));
    let each =
        (count as f64).powf(1.0 / divided.iter().filter(|&&is| is).count().max(1) as f64).round() as usize;
    // Parts that end with the cells give an array's own mean.
    let whole = |cells: usize| if each >= cells { each / cells * cells } else { each };
    let parts = [0, 1, 2].map(|axis| if divided[axis] { whole(frame.cells[axis]) } else { 1 });
    let point = |number: usize| {
        let part = [number % parts[0], number / parts[0] % parts[1], number / parts[0] / parts[1]];
        [0, 1, 2].map(|axis| match face {
            Some(face) if is_across(axis) => (face % 2 * frame.cells[axis]) as f64 - 0.5,
            _ => (part[axis] as f64 + 0.5) * frame.cells[axis] as f64 / parts[axis] as f64 - 0.5,
        })
    };
    (0..parts.iter().product()).map(point).collect()
}

/// The main features of a prescribed vector or scalar.
#[derive(Clone, Copy, Debug, Default)]
pub struct ValueProfile {
    /// Its mean over the face or the domain, as it is in the long run, or else at its peak.
    pub mean: [f64; 3],
    /// Its greatest length.
    pub peak: f64,
    /// Its greatest part along the mean, which a small perturbation across the mean does not change.
    pub peak_along_mean: f64,
    /// The angular frequency of a lasting oscillation, or 0.
    pub frequency: f64,
    /// The amplitude of that oscillation.
    pub amplitude: f64,
    /// Whether it grows for ever. It is then surveyed up to the end of the run, if that is a known time.
    pub is_unbounded: bool,
}

impl ValueProfile {
    /// Surveys the components of a value on a face, or in the domain, for a run that ends at the time `end`.
    pub fn new(frame: &Frame, face: Option<usize>, parts: &[Quantity], end: Option<f64>) -> Result<Self> {
        Self::take(frame, face, parts, parts.iter().any(|part| part.timed().is_some()), end)
    }

    /// Surveys a value in the domain at t = 0, whatever its formula would give later.
    pub fn at_start(frame: &Frame, parts: &[Quantity]) -> Result<Self> {
        Self::take(frame, None, parts, false, None)
    }

    fn take(
        frame: &Frame,
        face: Option<usize>,
        parts: &[Quantity],
        is_timed: bool,
        end: Option<f64>,
    ) -> Result<Self> {
        let varies = |axis| parts.iter().any(|part| part.varies_along(axis));
        let points = points(frame, face, varies, POINTS[usize::from(is_timed)]);
        let times: Vec<_> = all_times().take(if is_timed { usize::MAX } else { 1 }).collect();
        let sample = |&time: &f64| {
            let (mut mean, mut longest) = ([0.0; 3], 0.0_f64);
            for &point in &points {
                let value = [0, 1, 2].map(|index| parts.get(index).map_or(0.0, |part| part.at(point, time)));
                (0..3).for_each(|index| mean[index] += value[index] / points.len() as f64);
                longest = longest.max(dot(value, value).sqrt());
            }
            (mean, longest)
        };
        let (mut means, mut lengths): (Vec<_>, Vec<_>) = times.par_iter().map(sample).unzip();

        let highest = |values: &[f64]| values.iter().copied().fold(0.0, f64::max);
        let (earlier, last_decade) = lengths.split_at(lengths.len().saturating_sub(PER_DECADE as usize));
        let is_unbounded =
            is_timed && !(highest(last_decade) / 1.05..f64::INFINITY).contains(&highest(earlier));
        if is_unbounded {
            lengths.truncate(times.partition_point(|&time| time <= end.unwrap_or(0.0)));
            means.truncate(lengths.len());
        }
        let top = highest(&lengths);
        let first_to_reach =
            |share: f64| lengths.iter().position(|&length| length >= share * top).unwrap_or(0);

        let late = &means[means.len().saturating_sub(PER_DECADE as usize)..];
        let [lasting, swing] = {
            let columns = [0, 1, 2].map(|index| median_and_swing(late.iter().map(|mean| mean[index])));
            [0, 1].map(|which| columns.map(|column| column[which]))
        };
        let mean = if lasting == [0.0; 3] { means[first_to_reach(0.99)] } else { lasting };
        let mean = mean.map(|part| if part.abs() > 1e-6 * top { part } else { 0.0 });
        let widest = (0..3).max_by(|&a, &b| swing[a].total_cmp(&swing[b])).unwrap_or(0);
        let frequency = frequency(times.iter().zip(&means).map(|(&time, mean)| (time, mean[widest])));

        // The points were few, so the peak is now sought in every cell.
        let scan = Scan { frame: *frame, face: face.map(|face| (face / 2, face % 2)), until: 0.0 };
        let (time, size) = (times[first_to_reach(1.0)], dot(mean, mean).sqrt());
        let peak = scan.highest_at(time, parts, |value| dot(value, value))?.sqrt();
        let along = mean.map(|part| part / size);
        let is_alone = parts.iter().filter(|part| !part.is_zero()).count() == 1;
        let peak_along_mean = if is_alone || size < 0.1 * peak {
            peak
        } else {
            scan.highest_at(time, parts, |value| dot(value, along).abs())?
        };
        Ok(Self { mean, peak, peak_along_mean, frequency, amplitude: swing[widest], is_unbounded })
    }
}

/// The median of some values, or 0 if they only swing about 0, and half their range.
fn median_and_swing(values: impl Iterator<Item = f64>) -> [f64; 2] {
    let mut values: Vec<_> = values.filter(|value| value.is_finite()).collect();
    values.sort_by(f64::total_cmp);
    let (Some(low), Some(high)) = (values.first(), values.last()) else { return [0.0; 2] };
    let (median, swing) = (values[values.len() / 2], (high - low) / 2.0);
    [if median.abs() > 0.5 * swing { median } else { 0.0 }, swing]
}

/// The angular frequency of a signal, from the time between its second and its fourth turn, or 0.
fn frequency(signal: impl Iterator<Item = (f64, f64)>) -> f64 {
    let (mut turns, mut last, mut slope) = (Vec::new(), None, 0.0);
    for (time, value) in signal {
        let change: f64 = last.replace(value).map_or(0.0, |last| value - last);
        if change.abs() > 1e-9 * value.abs() {
            turns.extend((change * slope < 0.0).then_some(time));
            slope = change;
        }
    }
    turns.get(3).map_or(0.0, |fourth| 2.0 * PI / (fourth - turns[1]))
}

/// The last of `times` at which a value differs from the one that it ends with, by more than a share of its peak.
pub fn last_change(value: &Quantity, points: &[[f64; 3]], times: &[f64], share: f64) -> Option<f64> {
    let size = |&point: &[f64; 3]| times.iter().map(|&time| value.at(point, time).abs()).fold(0.0, f64::max);
    let limit = share * points.par_iter().map(size).reduce(|| 0.0, f64::max);
    let last = |&point: &[f64; 3]| {
        let end = value.at(point, *times.last()?);
        times.iter().copied().rfind(|&time| (value.at(point, time) - end).abs() > limit)
    };
    points.par_iter().filter_map(last).max_by(f64::total_cmp)
}
