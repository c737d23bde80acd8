//! The radial distribution function, from the counts of pairs over the settled part of a run.

use super::ParticleSolver;
use crate::case::{Radial, Start};
use crate::space::{axes, ball};
use pentad_core::number::elementary::sin_cos;
use pentad_core::statistics::{Averaging, Block, Doubt, average};
use pentad_core::{Assumption, Warning};
use serde::{Deserialize, Serialize};
use std::f64::consts::FRAC_PI_2;

/// The most blocks, and the most numbers in them all, unless two blocks have more.
const MOST_BLOCKS: usize = 64;
const MOST_NUMBERS: usize = 1 << 18;

/// The stretches of r whose means are watched for a transient, and the change of g that is too small to count as one.
const STRETCHES: usize = 8;
const NEGLIGIBLE: f64 = 0.01;

/// The pairs in each bin times the volume, summed over blocks of samples that double in length as the run grows.
/// It is part of the checkpoint format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Histogram {
    pub samples: u64,
    /// The samples of a full block. Format 1 has one block of them all.
    #[serde(default)]
    length: u64,
    /// Block by block, the bins of each ordered pair of classes.
    weighted: Vec<f64>,
}

impl Histogram {
    fn length(&self) -> u64 {
        if self.length > 0 { self.length } else { self.samples.max(1) }
    }

    pub fn push(&mut self, counts: &[u64], volume: f64) {
        let (width, most) = (counts.len(), (MOST_NUMBERS / counts.len()).clamp(2, MOST_BLOCKS) & !1);
        self.length = self.length();
        if self.samples == most as u64 * self.length {
            let joined =
                |pair: &[f64]| Vec::from_iter(pair.iter().zip(pair.iter().skip(width)).map(|(a, b)| a + b));
            self.weighted = self.weighted.chunks(2 * width).flat_map(joined).collect();
            self.length *= 2;
        }
        let first = (self.samples / self.length) as usize * width;
        self.weighted.resize(first + width, 0.0);
        self.weighted[first..].iter_mut().zip(counts).for_each(|(sum, &count)| *sum += count as f64 * volume);
        self.samples += 1;
    }

    /// The blocks in order of time. A partly filled one is joined to the one before it.
    fn blocks(&self, width: usize) -> Vec<Block> {
        Block::of_bins(self.weighted.chunks_exact(width).map(Vec::from), self.samples, self.length())
    }
}

/// Named curves at the middles of the bins: g of all particles, and then of each pair of types. They are NaN if the
/// structure has not settled.
pub struct Curves {
    pub distances: Vec<f64>,
    pub curves: Vec<(String, Vec<f64>)>,
    pub warning: Option<Warning>,
    pub assumption: Option<Assumption>,
}

/// The volume of each bin's shell that lies inside the box, on average over the places of its centre.
///
/// Between walls a separation d fits at the share Π(1 − |dᵢ|/Lᵢ) of all places. Along a ray that is a polynomial,
/// and the rays of an octant are summed with more of them near the axes, where a thin box changes fastest.
fn shell_volumes(start: &Start, radial: Radial) -> Vec<f64> {
    const RAYS: usize = 128;
    let (dimensions, width) = (start.dimensions, radial.range / radial.bins as f64);
    let edges = || (0..=radial.bins).map(|edge| edge as f64 * width);
    let mut within: Vec<_> = edges().map(|r| ball(dimensions, r)).collect();
    let inverse =
        axes(
            |axis| if start.periodic[axis] || axis >= dimensions { 0.0 } else { start.lengths[axis].recip() },
        );
    if inverse != [0.0; 3] {
        // The middles and widths of intervals of [0, 1].
        let node = |index: usize| {
            let at = |shift: f64| {
                let t = (index as f64 + shift) / RAYS as f64;
                t * t * (3.0 - 2.0 * t)
            };
            (at(0.0).midpoint(at(1.0)), at(1.0) - at(0.0))
        };
        let heights: Vec<_> = if dimensions == 3 { (0..RAYS).map(node).collect() } else { vec![(0.0, 1.0)] };
        let (d, mut shares) = (dimensions as f64, vec![0.0; within.len()]);
        for ((turn, across), &(z, along)) in
            (0..RAYS).map(node).flat_map(|turn| heights.iter().map(move |z| (turn, z)))
        {
            let ((sine, cosine), flat) = (sin_cos(FRAC_PI_2 * turn), (1.0 - z * z).sqrt());
            let [a, b, c] = [flat * cosine * inverse[0], flat * sine * inverse[1], z * inverse[2]];
            let (linear, square, cube) =
                ((a + b + c) / (d + 1.0), (a * b + b * c + c * a) / (d + 2.0), a * b * c / (d + 3.0));
            for (share, r) in shares.iter_mut().zip(edges()) {
                let r = r.min(a.max(b).max(c).recip());
                *share +=
                    across * along * ball(dimensions, r) * (1.0 - d * r * (linear - r * (square - r * cube)));
            }
        }
        within = shares;
    }
    within.windows(2).map(|edges| edges[1] - edges[0]).collect()
}

impl ParticleSolver {
    /// g(r) of all particles so far, or nothing.
    pub(crate) fn radial_distribution(&self) -> Vec<f64> {
        self.curves().map(|mut all| all.curves.swap_remove(0).1).unwrap_or_default()
    }

    pub(super) fn curves(&self) -> Option<Curves> {
        let (case, histogram) = (&*self.case, &self.state.histogram);
        let (radial, classes, start) = (case.radial?, case.radial_classes(), &case.start);
        let blocks = histogram.blocks(classes * classes * radial.bins);
        let (shells, count) = (shell_volumes(start, radial), f64::from(start.count));
        let (all, all_pairs) = (Vec::from_iter(0..classes * classes), count * (count - 1.0).max(1.0));
        // g of some pairs of classes, over some bins.
        let g = |means: &[f64], members: &[usize], pairs: f64, bins: std::ops::Range<usize>| {
            let found =
                members.iter().flat_map(|pair| &means[pair * radial.bins..][bins.clone()]).sum::<f64>();
            found / (pairs * shells[bins].iter().sum::<f64>())
        };

        // It leaves out the transient of the other means, and then any that it has of its own.
        let transient = self.average().map_or(0, |(_, average)| average.skipped * case.measure_every);
        let skipped = ((transient / radial.every).div_ceil(histogram.length()) as usize)
            .min(blocks.len().checked_sub(1)?);
        let stretch = radial.bins.div_ceil(STRETCHES);
        let stretches = |means: &[f64]| {
            let firsts = (0..radial.bins).step_by(stretch);
            firsts.map(|first| g(means, &all, all_pairs, first..radial.bins.min(first + stretch))).collect()
        };
        let own = average(
            &blocks[skipped..],
            Averaging { has_burn_in: true, negligible: &[NEGLIGIBLE; STRETCHES] },
            stretches,
        );
        let kept = Block::merged(&blocks[skipped + own.skipped_blocks..]);
        let drifts = own.means.iter().any(|mean| mean.doubt == Some(Doubt::Drifting));
        let means = if drifts { vec![f64::NAN; kept.sums.len()] } else { kept.means() };

        let curve = |members: &[usize], pairs: f64| {
            (0..radial.bins).map(|bin| g(&means, members, pairs, bin..bin + 1)).collect()
        };
        let mut curves = vec![("g".to_owned(), curve(&all, all_pairs))];
        for (a, b) in (0..classes).flat_map(|a| (a..classes).map(move |b| (a, b))).filter(|_| classes > 1) {
            let pairs = start.populations[a] as f64 * (start.populations[b] as f64 - f64::from(a == b));
            if pairs > 0.0 {
                let name = format!("g_{}_{}", start.type_names[a], start.type_names[b]);
                curves.push((name, curve(&[a * classes + b, b * classes + a], 2.0 * pairs)));
            }
        }
        let (left_out, width) = (histogram.samples - kept.count as u64, radial.range / radial.bins as f64);
        let warning = format!("no g(r): {}", Doubt::Drifting.reason());
        let assumption = format!("g(r) leaves out the first {left_out} of its {} samples", histogram.samples);
        Some(Curves {
            distances: (0..radial.bins).map(|bin| (bin as f64 + 0.5) * width).collect(),
            curves,
            warning: drifts.then(|| Warning::new("particles.radial_distribution", warning)),
            assumption: (left_out > 0 && !drifts).then(|| Assumption::new("particles.burn_in", assumption)),
        })
    }
}
