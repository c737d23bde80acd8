//! Means over the settled part of a run, with errors that allow for autocorrelation. Every solver's come from here.

use super::autocorrelation::Fluctuations;
use super::history::MOST_BINS;
use super::{Block, Estimate, cycles, transient};
use crate::{Assumption, Warning};
use std::borrow::Cow;

/// The fewest blocks in which a transient or a correlation can be seen.
pub const FEWEST_BLOCKS: usize = 8;

/// The fewest independent samples that tell fluctuations from a drift, and give an error to a quarter of itself.
const FEWEST_INDEPENDENT: f64 = 10.0;

/// An oscillation has settled when its means over whole cycles agree to this share of the standard error.
const CYCLE_SPREAD: f64 = 0.25;

/// A relative change below this is the rounding of the sums.
const ROUNDING: f64 = 1e-11;

/// What a solver knows of its series beforehand.
#[derive(Clone, Copy, Debug, Default)]
pub struct Averaging<'a> {
    /// Whether the case has its own burn-in, which the series starts after. A series that is too short to show
    /// that it has settled then still has a mean, though no error.
    pub has_burn_in: bool,
    /// For each result, a change too small to matter, or empty for none. A series without noise never ends its
    /// approach: it counts as settled once it stays within this. Infinity exempts a result from every test.
    pub negligible: &'a [f64],
}

/// Why a mean, or only its error, cannot be told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// The quantity is not a finite number.
    Undefined,
    /// There are fewer than [`FEWEST_BLOCKS`] samples.
    TooFew,
    /// The run is not much longer than its correlations.
    Correlated,
    /// The quantity is still changing.
    Drifting,
}

impl Doubt {
    /// The reason and its cure, as the end of a sentence.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Undefined => "the samples are not all finite numbers",
            Self::TooFew => "the run has too few samples; run longer, or sample more often",
            Self::Correlated => "the run is too short to tell fluctuations from a drift; run longer",
            Self::Drifting => "the run has not settled, and the values still drift; run longer",
        }
    }
}

/// One result of [`average`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mean {
    /// The mean and its standard error. What cannot be told is NaN, which JSON writes as `null`.
    pub estimate: Estimate,
    /// Why the error is NaN, and maybe the mean too.
    pub doubt: Option<Doubt>,
}

/// The means of a run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Average {
    /// The number of leading blocks that are left out as the transient.
    pub skipped_blocks: usize,
    /// The number of samples in those.
    pub skipped: u64,
    /// The number of samples that are averaged.
    pub kept: u64,
    /// The results.
    pub means: Vec<Mean>,
}

impl Average {
    /// One warning for each reason to withhold results, with their names. Results without a name get none.
    pub fn warnings<S: AsRef<str>>(&self, key: &str, names: impl Fn(usize) -> Option<S>) -> Vec<Warning> {
        let doubts = [Doubt::Drifting, Doubt::Correlated, Doubt::TooFew, Doubt::Undefined];
        let warning = |(doubt, has_value): (Doubt, bool)| {
            let fits =
                |mean: &Mean| mean.doubt == Some(doubt) && mean.estimate.value.is_finite() == has_value;
            let named: Vec<S> =
                (0..self.means.len()).filter(|&index| fits(&self.means[index])).filter_map(&names).collect();
            let mut list = named.iter().take(6).map(S::as_ref).collect::<Vec<_>>().join(", ");
            if named.len() > 6 {
                list += &format!(" and {} more", named.len() - 6);
            }
            let lack = if has_value { "error for the mean" } else { "mean" };
            (!named.is_empty()).then(|| Warning::new(key, format!("no {lack} of {list}: {}", doubt.reason())))
        };
        doubts.into_iter().flat_map(|doubt| [(doubt, false), (doubt, true)]).filter_map(warning).collect()
    }

    /// The burn-in that was found, for samples every `every` steps after any burn-in that the case gives.
    pub fn assumption(&self, key: &str, burn_in: Option<u64>, every: u64) -> Option<Assumption> {
        self.means.iter().find(|mean| mean.estimate.value.is_finite())?;
        let steps = self.skipped * every;
        let message = match (burn_in, steps) {
            (None, 0) if self.means.iter().any(|mean| mean.doubt == Some(Doubt::Drifting)) => return None,
            (None, 0) => "the samples show no transient, so the means take in the whole run".into(),
            (None, _) => format!("the means leave out the first {steps} steps, as the transient"),
            (Some(_), 0) => return None,
            (Some(given), _) => {
                format!(
                    "the run had not settled after the burn-in of {given} steps, so the means leave out {steps} more"
                )
            }
        };
        Some(Assumption::new(key, message))
    }
}

/// The results that `derive` makes of the means of a run's quantities, over the part in which they have settled.
///
/// The blocks follow each other in time, and are about equally long. For plain means `derive` is `<[f64]>::to_vec`.
/// All results leave out the same transient, which is the longest that any of them has.
pub fn average(blocks: &[Block], rules: Averaging<'_>, derive: impl Fn(&[f64]) -> Vec<f64>) -> Average {
    if blocks.iter().all(|block| block.count == 0.0) {
        let none =
            Mean { estimate: Estimate { value: f64::NAN, error: f64::NAN }, doubt: Some(Doubt::TooFew) };
        let results = blocks.first().map_or(0, |block| derive(&block.means()).len());
        return Average { means: vec![none; results], ..Average::default() };
    }
    let joined = blocks.len().div_ceil(2 * MOST_BINS);
    let bins = if joined == 1 { Cow::Borrowed(blocks) } else { Cow::Owned(Block::binned(blocks, joined)) };
    let negligible = |index: usize, series: &[f64]| {
        rules
            .negligible
            .get(index)
            .map_or(0.0, |&change| change)
            .max(ROUNDING * series[series.len() - 1].abs())
    };

    // The later half is nearer to the settled state, so functions are best expanded about its means.
    let whole = linearised(&bins, &Block::merged(&bins[bins.len() / 2..]), &derive);
    let start = |(index, series): (usize, &Vec<f64>)| start(series, negligible(index, series), whole.len());
    let starts: Vec<_> = whole.iter().enumerate().map(start).collect();
    let first = starts.iter().flatten().copied().max().unwrap_or(0);

    let kept = Block::merged(&bins[first..]);
    let (values, settled) = (derive(&kept.means()), linearised(&bins[first..], &kept, &derive));
    let mean = |(index, series): (usize, &Vec<f64>)| {
        let error = match starts[index] {
            Err(doubt @ (Doubt::Drifting | Doubt::TooFew)) if values[index].is_finite() => Err(doubt),
            // A result that has settled is not doubted again for the shorter part that others leave it.
            Ok(own) => error(series, negligible(index, series)).or_else(|doubt| {
                let longer = &whole[index][own..];
                let error =
                    error(longer, negligible(index, longer)).ok().filter(|_| doubt != Doubt::Undefined);
                error.map(|error| error * (longer.len() as f64 / series.len() as f64).sqrt()).ok_or(doubt)
            }),
            Err(_) => error(series, negligible(index, series)),
        };
        let has_value = match error {
            Err(Doubt::TooFew | Doubt::Correlated) => rules.has_burn_in,
            other => other.is_ok(),
        };
        let value = if has_value { values[index] } else { f64::NAN };
        Mean { estimate: Estimate { value, error: error.unwrap_or(f64::NAN) }, doubt: error.err() }
    };
    Average {
        skipped_blocks: first * joined,
        skipped: bins[..first].iter().map(|bin| bin.count).sum::<f64>() as u64,
        kept: kept.count as u64,
        means: settled.iter().enumerate().map(mean).collect(),
    }
}

/// For each result, its value in each bin, to first order about the means of `centre`. A function of means has
/// the error of the plain mean of this series (Wolff, Comput. Phys. Commun. 156, 143).
fn linearised(bins: &[Block], centre: &Block, derive: &impl Fn(&[f64]) -> Vec<f64>) -> Vec<Vec<f64>> {
    let (means, step) = (centre.means(), 1.0 / bins.len().next_power_of_two() as f64);
    let values = derive(&means);
    let mut series = vec![Vec::with_capacity(bins.len()); values.len()];
    for bin in bins {
        let moved: Vec<_> =
            means.iter().zip(bin.means()).map(|(mean, own)| mean + step * (own - mean)).collect();
        for ((series, value), moved) in series.iter_mut().zip(&values).zip(derive(&moved)) {
            series.push(value + (moved - value) / step);
        }
    }
    series
}

/// The first settled term of a series, which is one of `tests`.
fn start(series: &[f64], negligible: f64, tests: usize) -> Result<usize, Doubt> {
    if !series.iter().all(|value| value.is_finite()) {
        return Err(Doubt::Undefined);
    }
    let (terms, flat) = (series.len(), transient::flat_from(series, negligible));
    if flat == 0 && terms > 1 {
        return Ok(0);
    }
    if terms < FEWEST_BLOCKS {
        return Err(Doubt::TooFew);
    }
    let by_noise = transient::length(series, tests).ok_or(Doubt::Drifting).and_then(|cut| {
        let range = negligible.max(CYCLE_SPREAD * error(&series[cut..], negligible)?);
        // A large transient hides the oscillation in the whole series, and a long cut leaves too few cycles in the rest.
        let [whole, rest] = [0, cut].map(|from| Some(from + cycles::transient(&series[from..], range)?));
        whole.zip(rest).map(|(whole, rest)| whole.max(rest)).ok_or(Doubt::Drifting)
    });
    by_noise.or_else(|doubt| if terms - flat >= (terms / 4).max(4) { Ok(flat) } else { Err(doubt) })
}

/// The standard error of the mean of a series that has no transient left.
fn error(series: &[f64], negligible: f64) -> Result<f64, Doubt> {
    if !series.iter().all(|value| value.is_finite()) {
        return Err(Doubt::Undefined);
    }
    if series.len() < 2 {
        return Err(Doubt::TooFew);
    }
    let noise = Fluctuations::of(series);
    let doubt = if series.len() < FEWEST_BLOCKS / 2 {
        Doubt::TooFew
    } else if transient::has_trend(series) {
        Doubt::Drifting
    } else if noise.terms / noise.inefficiency() < FEWEST_INDEPENDENT.min(noise.terms / 4.0) {
        Doubt::Correlated
    } else {
        return Ok(noise.error());
    };
    let from_last = (noise.mean - series[series.len() - 1]).abs();
    (transient::flat_from(series, negligible) == 0).then(|| noise.error().max(from_last)).ok_or(doubt)
}
