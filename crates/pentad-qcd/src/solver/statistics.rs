//! The means over an ensemble: which configurations are thermalised, and errors that allow for their correlation.

use super::analysis::Derivation;
use super::sample::{Quantity, Sample};
use pentad_core::statistics::{Averaging, Block, Doubt, Estimate, FEWEST_BLOCKS, Mean, average, jackknife};

/// The means of an ensemble, and what follows from them.
#[derive(Default)]
pub struct Means {
    pub quantities: Vec<Quantity<Mean>>,
    /// Whether each configuration is in them.
    pub is_kept: Vec<bool>,
}

/// Quantities like `pattern`, with other values.
fn reshaped<T: Copy>(pattern: &[Quantity], values: &[T]) -> Vec<Quantity<T>> {
    let mut values = values.iter().copied();
    let like = |Quantity { name, mass, values: own }: &Quantity| Quantity {
        name: name.clone(),
        mass: *mass,
        values: values.by_ref().take(own.len()).collect(),
    };
    pattern.iter().map(like).collect()
}

fn flattened(quantities: &[Quantity]) -> Vec<f64> {
    quantities.iter().flat_map(|quantity| quantity.values.iter().copied()).collect()
}

/// Bins of so many configurations. The last takes any remainder.
fn binned(single: &[Block], bin: usize) -> Vec<Block> {
    let bins = (single.len() / bin).max(1);
    let end = |index: usize| if index + 1 == bins { single.len() } else { (index + 1) * bin };
    (0..bins).map(|index| Block::merged(&single[index * bin..end(index)])).collect()
}

/// The means of some samples in order.
///
/// `streams` has the length of each Markov chain among them, and is empty if they are independent. With `bin`, the
/// errors are those of a jackknife over such bins.
pub fn means(samples: &[&Sample], streams: &[usize], bin: Option<usize>, derivation: &Derivation) -> Means {
    let Some(pattern) = samples.first().map(|first| &first.quantities) else { return Means::default() };
    let derive = |means: &[f64]| flattened(&derivation.with_derived(&reshaped(pattern, means)));
    let block = |index: &usize| Block { count: 1.0, sums: flattened(&samples[*index].quantities) };
    let blocks = |indices: &[usize]| Vec::from_iter(indices.iter().map(block));
    let rules = Averaging { has_burn_in: bin.is_some(), negligible: &[] };

    // Each chain has a start of its own.
    let (mut kept, mut first) = (Vec::from_iter(0..samples.len()), 0);
    for &length in streams.iter().filter(|_| streams.len() > 1) {
        if length >= FEWEST_BLOCKS {
            let skipped =
                average(&blocks(&Vec::from_iter(first..first + length)), rules, derive).skipped_blocks;
            kept.retain(|index| !(first..first + skipped).contains(index));
        }
        first += length;
    }

    let plain = |kept: &[usize]| jackknife(&binned(&blocks(kept), bin.unwrap_or(1)), derive);
    let mut means: Vec<_>;
    if streams.is_empty() || samples.len() < FEWEST_BLOCKS {
        means = plain(&kept).into_iter().map(|estimate| Mean { estimate, doubt: None }).collect();
    } else {
        let found = average(&blocks(&kept), rules, derive);
        kept.drain(..found.skipped_blocks);
        means = found.means;
        let given = bin.map(|_| plain(&kept)).unwrap_or_default();
        for (mean, estimate) in
            means.iter_mut().zip(given).filter(|(mean, _)| mean.estimate.value.is_finite())
        {
            *mean = Mean { estimate, doubt: None };
        }
        // The plaquette comes first. While it drifts nothing is thermalised, however well noise may hide that.
        if means[0].doubt == Some(Doubt::Drifting) {
            let unknown = Mean { estimate: Estimate { value: f64::NAN, error: f64::NAN }, ..means[0] };
            means.fill(unknown);
        }
    }
    let mut is_kept = vec![false; samples.len()];
    kept.into_iter().for_each(|index| is_kept[index] = true);
    Means { quantities: reshaped(&derivation.with_derived(pattern), &means), is_kept }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bins_hide_the_scatter_inside_them() {
        let sample =
            |value| Sample { quantities: vec![Quantity::new("x", None, [value])], ..Sample::default() };
        let samples = [1.0, 1.0, 3.0, 3.0].map(sample);
        let error = |bin| {
            means(&samples.each_ref(), &[4], Some(bin), &Derivation::default()).quantities[0].values[0]
                .estimate
                .error
        };
        assert!(
            (error(1) - (1.0_f64 / 3.0).sqrt()).abs() < 1e-15
                && (error(2) - 1.0).abs() < 1e-15
                && error(3).is_nan()
        );
    }
}
