//! How ranks share one lattice's batch: by samples or teams, by temperatures, and in slabs.
//!
//! Ladders need nothing of each other. Temperatures trade lattices when they swap, and slabs trade layers
//! after every phase, so the ways are preferred in that order.

use crate::case::Case;
use crate::engine::Design;
use pentad_core::grid::share;
use pentad_core::{Error, Result};
use std::ops::Range;

/// A message's delay, as the words that could have been updated in it.
const LATENCY: f64 = 2e3;

/// The ranks that share the ladders, the rungs and each lattice. Any further ranks rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Deal(pub [usize; 3]);

/// What one rank is dealt.
#[derive(Clone, Debug)]
pub struct Hand {
    /// Its systems as a batch of their own. A rank that rests has one without layers.
    pub design: Design,
    /// Which of the whole batch's they are.
    pub ladders: Range<usize>,
    pub rungs: Range<usize>,
    /// Its place in the [`Deal`], unless it rests.
    pub place: Option<[usize; 3]>,
}

/// The most parts that each way allows.
fn most(design: &Design) -> [usize; 3] {
    let units = if design.samples > 1 { design.samples } else { design.replicas / design.team };
    [units, design.rungs, if design.is_cluster() { 1 } else { design.layout.layers.len() }]
}

impl Deal {
    /// The deal that the case asks for, or else the one that should be fastest.
    pub fn new(case: &Case, design: &Design, ranks: usize) -> Result<Self> {
        let most = most(design);
        if let Some(&[ladders, rungs, slabs]) = case.tuning.parts(3, ranks)? {
            // Beside a large lattice, a small one may leave slabs empty.
            let layers = case.designs.iter().map(|design| self::most(design)[2]).max().unwrap_or(1);
            if ladders > most[0] || rungs > most[1] || slabs > layers {
                let message =
                    format!("the case has no more than {:?} parts to share", [most[0], most[1], layers]);
                return Err(Error::input(message)
                    .at("tuning.split")
                    .with_remedy("lower it, or leave it out"));
            }
            return Ok(Self([ladders, rungs, slabs]));
        }
        let cost = |&Self(parts): &Self| {
            let [units, rungs, layers] = [0, 1, 2].map(|way| most[way].div_ceil(parts[way]) as f64);
            let systems = units * rungs * (design.ladders() / most[0]) as f64;
            let layer = (design.layout.words() / most[2]) as f64;
            let slabs = f64::from(parts[2] > 1) * (systems * layer * (2.0 + 0.05 * layers) + 4.0 * LATENCY);
            let swaps = case.tempering_every.filter(|_| parts[1] > 1);
            let swaps =
                swaps.map_or(0.0, |every| (systems / rungs * layer * layers + 4.0 * LATENCY) / every as f64);
            systems * layer * layers + slabs + swaps
        };
        let pairs =
            (1..=most[0].min(ranks)).rev().flat_map(|a| (1..=most[1].min(ranks / a)).map(move |b| (a, b)));
        let deals = pairs.flat_map(|(a, b)| [1, most[2].min(ranks / a / b)].map(|slabs| Self([a, b, slabs])));
        Ok(deals.min_by(|a, b| cost(a).total_cmp(&cost(b))).unwrap_or(Self([1; 3])))
    }

    /// Fails if no lattice has work for so many ranks.
    pub fn require_work(case: &Case, ranks: usize) -> Result<()> {
        let pieces = |design| most(design).into_iter().fold(1, usize::saturating_mul);
        match case.designs.iter().map(pieces).max().unwrap_or(1) {
            pieces if pieces < ranks => {
                Err(Error::input(format!("{ranks} ranks are more than the {pieces} that the case can use"))
                    .at("spins.sites")
                    .with_remedy("use fewer ranks, or more samples or replicas"))
            }
            _ => Ok(()),
        }
    }

    /// The rank at a place.
    pub fn rank(self, [ladders, rungs, slab]: [usize; 3]) -> usize {
        (ladders * self.0[1] + rungs) * self.0[2] + slab
    }

    /// The ranks that differ from a place in one way alone.
    pub fn line(self, mut place: [usize; 3], way: usize) -> impl Iterator<Item = usize> {
        (0..self.0[way]).map(move |index| {
            place[way] = index;
            self.rank(place)
        })
    }

    /// A rank's part of a batch.
    pub fn hand(self, whole: &Design, rank: usize) -> Hand {
        let ([a, b, c], units) = (self.0, most(whole)[0]);
        let place = (rank < a * b * c).then_some([rank / c / b, rank / c % b, rank % c]);
        let [unit, rung, slab] = place.unwrap_or_default();
        let (own, rungs, each) =
            (share(units, a, unit), share(whole.rungs, b, rung), whole.ladders() / units);
        let ladders = own.start * each..own.end * each;
        let mut design = Design {
            layout: whole.layout.part(slab, if place.is_some() { c } else { whole.layout.layers.len() + 1 }),
            first_identity: whole.identity(ladders.start),
            first_rung: rungs.start,
            rungs: rungs.len(),
            ..whole.clone()
        };
        if whole.samples > 1 {
            (design.first_sample, design.samples) = (whole.first_sample + own.start as u32, own.len());
        } else {
            design.replicas = ladders.len();
        }
        Hand { design, ladders, rungs, place }
    }

    /// The largest part, which is the last.
    pub fn largest(self, whole: &Design) -> Design {
        self.hand(whole, self.0.iter().product::<usize>() - 1).design
    }

    /// The deal in a few words.
    pub fn describe(self, whole: &Design) -> String {
        let names = [if whole.samples > 1 { "samples" } else { "replicas" }, "temperatures", "slabs"];
        let ways = self.0.iter().zip(names).filter(|&(&parts, _)| parts > 1);
        let ways: Vec<_> = ways.map(|(parts, name)| format!("{parts} by {name}")).collect();
        let ways = if ways.is_empty() { "on one rank".into() } else { ways.join(" × ") };
        format!("{}: {ways}", whole.layout.label())
    }
}

impl Hand {
    /// The ladder and the rung, in the whole batch, of one of the rank's slots.
    pub fn system(&self, slot: usize) -> (usize, usize) {
        let (ladder, rung) = self.design.place(slot);
        (self.ladders.start + ladder, self.rungs.start + rung)
    }

    /// The rank's slot for a ladder and a rung of the whole batch, if it has that system.
    pub fn slot(&self, ladder: usize, rung: usize) -> Option<usize> {
        (self.ladders.contains(&ladder) && self.rungs.contains(&rung))
            .then(|| self.design.slot(ladder - self.ladders.start, rung - self.rungs.start))
    }
}
