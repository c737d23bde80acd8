//! The potentials of rare types, which get a list of their own where they reach further or cost more than the others.

use super::{CUTOFF_SQUARED, Form, Pairs, Term};
use crate::space::{MARGIN, Space};

/// The time for an entry of the list of rare pairs, over that for one of the main list with Lennard-Jones alone.
const RARE_ENTRY: f64 = 7.0;

/// The same for an entry of the main list with other potentials, and what an expression adds to either.
const GENERAL_ENTRY: f64 = 3.0;
const EXPRESSION: f64 = 4.0;

/// The share of the time that a second list must save.
const LEAST_GAIN: f64 = 0.2;

/// The most types that may count as rare.
const MOST_RARE: usize = 8;

/// Pair potentials in two parts, whose sum is the whole.
#[derive(Clone, Debug)]
pub struct SplitPairs {
    /// Whether each type is rare.
    pub is_rare: Vec<bool>,
    /// The potentials between the other types, and any of the same kind that reach no further.
    pub common: Pairs,
    /// The rest, each of which has a rare type at one end or both.
    pub rare: Pairs,
}

impl SplitPairs {
    /// How far the rare list reaches for the pair of types with this number, or 0. `longest` is the longest cutoff of all
    /// potentials.
    pub fn list_cutoff(&self, space: &Space, longest: f64, pair: usize) -> f64 {
        match self.rare.cutoff_of(pair / self.rare.types, pair % self.rare.types) {
            0.0 => 0.0,
            cutoff => space.shortened(cutoff / longest).list_cutoff * (1.0 + MARGIN),
        }
    }

    /// Whether any of the rare potentials acts on a type that is not rare.
    pub fn acts_on_common_types(&self) -> bool {
        let types = 0..self.rare.types;
        let mut common = types.clone().filter(|&kind| !self.is_rare[kind]);
        common.any(|own| types.clone().any(|other| self.rare.cutoff_of(own, other) > 0.0))
    }
}

impl Pairs {
    /// The longest cutoff between two types.
    pub fn cutoff_of(&self, own: usize, other: usize) -> f64 {
        let squares =
            self.terms.iter().map(|term| term.coefficients[own * self.types + other][CUTOFF_SQUARED]);
        squares.fold(0.0, f64::max).sqrt()
    }

    /// The mean entries of a particle in a list that has each pair of types out to its own cutoff, given the share of
    /// each type and the neighbours within a cutoff.
    pub fn entries(&self, shares: &[f64], neighbours: impl Fn(f64) -> f64) -> f64 {
        let all = (0..self.types).flat_map(|a| (0..self.types).map(move |b| (a, b, self.cutoff_of(a, b))));
        all.filter(|&(.., cutoff)| cutoff > 0.0)
            .map(|(a, b, cutoff)| shares[a] * shares[b] * neighbours(cutoff))
            .sum()
    }

    /// The potentials for which `keeps` holds, given the number of a term and that of a pair of types.
    fn filtered(&self, keeps: impl Fn(usize, usize) -> bool) -> Self {
        let filtered = |(number, term): (usize, &Term)| {
            let all = || term.coefficients.iter().enumerate();
            let is_kept = |&(pair, c): &(usize, &[f64; 8])| keeps(number, pair) && c[CUTOFF_SQUARED] > 0.0;
            // The others differ from a kept pair only in the cutoff, so that kernels have fewer coefficients to choose.
            let mut idle = *all().find(is_kept)?.1;
            idle[CUTOFF_SQUARED] = 0.0;
            let coefficients = all().map(|entry| if is_kept(&entry) { *entry.1 } else { idle }).collect();
            Some(Term { form: term.form.clone(), coefficients })
        };
        let terms = Vec::from_iter(self.terms.iter().enumerate().filter_map(filtered));
        let has_tables = terms.iter().any(|term| matches!(term.form, Form::Table));
        Self { types: self.types, terms, knots: if has_tables { self.knots.clone() } else { Vec::new() } }
    }

    fn split_at(&self, rare_types: &[usize]) -> SplitPairs {
        let is_rare = Vec::from_iter((0..self.types).map(|kind| rare_types.contains(&kind)));
        let has_rare = |pair: usize| is_rare[pair / self.types] || is_rare[pair % self.types];
        let reach = |term: &Term| {
            let common = term.coefficients.iter().enumerate().filter(|&(pair, _)| !has_rare(pair));
            common.map(|(_, c)| c[CUTOFF_SQUARED]).fold(0.0, f64::max)
        };
        let reaches = Vec::from_iter(self.terms.iter().map(reach));
        let longest = reaches.iter().copied().fold(0.0, f64::max);
        let is_common = |term: usize, pair: usize| {
            reaches[term] > 0.0 && self.terms[term].coefficients[pair][CUTOFF_SQUARED] <= longest
        };
        let (common, rare) = (self.filtered(is_common), self.filtered(|term, pair| !is_common(term, pair)));
        SplitPairs { is_rare, common, rare }
    }

    fn expressions(&self) -> f64 {
        self.terms.iter().filter(|term| matches!(term.form, Form::Expression(_))).count() as f64
    }

    /// The split that should be the fastest, if any is worth its while. The arguments are those of [`entries`](Self::entries).
    pub fn split(&self, shares: &[f64], neighbours: impl Fn(f64) -> f64) -> Option<SplitPairs> {
        if !self.has_types() {
            return None;
        }
        let time_of_main = |pairs: &Self| {
            let entry = if pairs.plain_lennard_jones().is_some() { 1.0 } else { GENERAL_ENTRY };
            neighbours(pairs.cutoff()) * (entry + EXPRESSION * pairs.expressions())
        };
        let time = |SplitPairs { common, rare, .. }: &SplitPairs| {
            time_of_main(common)
                + rare.entries(shares, &neighbours) * (RARE_ENTRY + EXPRESSION * rare.expressions())
        };
        let reach =
            |kind: usize| (0..self.types).map(|other| self.cutoff_of(kind, other)).fold(0.0, f64::max);
        let (reaches, mut types) =
            (Vec::from_iter((0..self.types).map(reach)), Vec::from_iter(0..self.types));
        types.sort_by(|&a, &b| reaches[b].total_cmp(&reaches[a]).then(shares[a].total_cmp(&shares[b])));
        let splits = (1..self.types).take(MOST_RARE).map(|count| self.split_at(&types[..count]));
        let (least, best) = splits.map(|split| (time(&split), split)).min_by(|a, b| a.0.total_cmp(&b.0))?;
        (least < (1.0 - LEAST_GAIN) * time_of_main(self)).then_some(best)
    }
}
