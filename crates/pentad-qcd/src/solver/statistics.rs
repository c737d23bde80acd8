//! The means over an ensemble: which configurations are thermalised, and errors that allow for their correlation.

use super::analysis::Derivation;
use super::sample::{Quantity, Sample};
use pentad_core::statistics::{Averaging, Block, Doubt, Estimate, FEWEST_BLOCKS, Mean, average, jackknife};

/// The quantities whose transient is the ensemble's. The charge and the phase of the Polyakov loop jump at any
/// time, and among many more series chance would pass for a transient.
const LEADING: [&str; 5] = ["plaquette", "polyakov_modulus", "pion", "condensate", "t2E"];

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

/// The place of the value that speaks for a whole quantity: a correlator's at T/4, and a flow's last.
fn representative(quantity: &Quantity) -> usize {
    match quantity.name.as_str() {
        "pion" => quantity.values.len() / 4,
        "effective_mass" => quantity.values.len() / 2,
        _ => quantity.values.len() - 1,
    }
}

/// The means of some samples in order.
///
/// `streams` has the length of each Markov chain among them, and is empty if they are independent. With `bin`, the
/// errors are those of a jackknife over such bins.
pub fn means(samples: &[&Sample], streams: &[usize], bin: Option<usize>, derivation: &Derivation) -> Means {
    let Some(pattern) = samples.first().map(|first| &first.quantities) else { return Means::default() };
    let derived = |means: &[f64]| derivation.with_derived(&reshaped(pattern, means));
    let block = |index: &usize| Block { count: 1.0, sums: flattened(&samples[*index].quantities) };
    let blocks = |indices: &[usize]| Vec::from_iter(indices.iter().map(block));
    let plain = |blocks: &[Block]| {
        let estimates =
            jackknife(&Block::binned(blocks, bin.unwrap_or(1)), |means| flattened(&derived(means)));
        Vec::from_iter(estimates.into_iter().map(|estimate| Mean { estimate, doubt: None }))
    };
    let (all, mut kept) = (derivation.with_derived(pattern), Vec::from_iter(0..samples.len()));
    if streams.is_empty() || samples.len() < FEWEST_BLOCKS {
        return Means {
            quantities: reshaped(&all, &plain(&blocks(&kept))),
            is_kept: vec![true; samples.len()],
        };
    }

    let test = |blocks: &[Block], places: &[usize]| {
        average(blocks, Averaging::default(), |means| {
            let all = derived(means);
            places.iter().map(|&place| all[place].values[representative(&all[place])]).collect()
        })
    };
    let leading = Vec::from_iter((0..all.len()).filter(|&place| LEADING.contains(&all[place].name.as_str())));
    // Each chain has a start of its own.
    let mut first = 0;
    for &length in streams.iter().filter(|_| streams.len() > 1) {
        let skipped = test(&blocks(&Vec::from_iter(first..first + length)), &leading).skipped_blocks;
        kept.retain(|index| !(first..first + skipped).contains(index));
        first += length;
    }
    let found = test(&blocks(&kept), &leading);
    kept.drain(..found.skipped_blocks);

    let (blocks, untested) = (blocks(&kept), vec![f64::INFINITY; flattened(&all).len()]);
    let rules = Averaging { has_burn_in: true, negligible: &untested };
    let means = if bin.is_some() {
        plain(&blocks)
    } else {
        average(&blocks, rules, |means| flattened(&derived(means))).means
    };
    let mut quantities = reshaped(&all, &means);
    for (place, quantity) in quantities.iter_mut().enumerate() {
        let own = match leading.iter().position(|&other| other == place) {
            Some(index) => found.means[index].doubt,
            None => test(&blocks, &[place]).means[0].doubt.filter(|&doubt| doubt != Doubt::TooFew),
        };
        // The plaquette comes first. While it drifts nothing is thermalised, however well noise may hide that.
        let doubt = found.means[0].doubt.filter(|&doubt| doubt == Doubt::Drifting).or(own);
        if doubt == Some(Doubt::Drifting) || doubt == Some(Doubt::Correlated) && bin.is_none() {
            quantity.values.fill(Mean { estimate: Estimate { value: f64::NAN, error: f64::NAN }, doubt });
        }
    }
    let mut is_kept = vec![false; samples.len()];
    kept.into_iter().for_each(|index| is_kept[index] = true);
    Means { quantities, is_kept }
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
