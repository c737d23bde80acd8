//! The bonded topology (bonds, angles and exclusions), and its potentials.

use super::start::Start;
use crate::bonded::{BondRow, Bonded, FAMILIES, Family, slot};
use crate::checks::{numbered, refusal, type_index};
use crate::settings::{Particles, TypeName};
use crate::store::{BondedTerm, BondedTerms};
use pentad_core::Result;
use pentad_core::communicator::Communicator;
use pentad_core::particles::{Configuration, Groups};
use serde::{Deserialize, Serialize};

/// The bonded terms of every particle, by id.
#[derive(Clone, Debug)]
pub enum Topology {
    /// Only rank 0 has the terms, and every rank their number and their [`most`](Self::most).
    Given {
        all: BondedTerms,
        total: usize,
        most: [usize; FAMILIES + 1],
    },
    Chains {
        length: u32,
        families: Vec<Family>,
        depth: u32,
    },
}

/// Each member of some groups, with its part in the term.
fn parts_in<const N: usize>(family: Family, groups: &Groups<N>) -> impl Iterator<Item = (u32, BondedTerm)> {
    groups.members.iter().zip(&groups.types).flat_map(move |(members, &kind)| {
        (0..N).map(move |place| (members[place], BondedTerm::new(family, place, |at| members[at], kind)))
    })
}

impl Topology {
    /// `depth` is the number of bonds over which pairs are excluded. Chains have bonds, and every family with coefficients.
    pub fn new(start: &Start, bonded: &Bonded, depth: u32, ranks: &Communicator) -> Result<Self> {
        if let Some(length) = start.chain_length() {
            let is_used = |&family: &Family| family == Family::Bond || !bonded.0[family as usize].is_empty();
            return Ok(Self::Chains {
                length,
                families: Family::ALL.iter().copied().filter(is_used).collect(),
                depth,
            });
        }
        let all = start.given().map(|given| Self::terms(given, depth)).unwrap_or_default();
        let (total, most) = ranks.broadcast_with(|| Ok((all.entries.len(), all.most())))?;
        Ok(Self::Given { all, total, most })
    }

    fn terms(given: &Configuration, depth: u32) -> BondedTerms {
        let mut terms = Vec::from_iter(parts_in(Family::Bond, &given.bonds));
        let bonds = BondedTerms::new(given.len(), terms.clone());
        let mut near = Vec::new();
        for id in (0..given.len() as u32).filter(|&id| !bonds.of(id).is_empty()) {
            near.clear();
            near.push(id);
            for _ in 0..depth {
                for index in 0..near.len() {
                    near.extend(bonds.of(near[index]).iter().map(|bond| bond.others[0]));
                }
                near.sort_unstable();
                near.dedup();
            }
            terms.extend(
                near.iter().filter(|&&other| other != id).map(|&other| (id, BondedTerm::exclusion(other))),
            );
        }
        terms.extend(parts_in(Family::Angle, &given.angles));
        BondedTerms::new(given.len(), terms)
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Given { total: 0, .. })
    }

    /// Appends a particle's bonded terms.
    pub fn add_bonded_terms(&self, id: u32, terms: &mut Vec<BondedTerm>) {
        let (length, families, depth) = match self {
            Self::Given { all, .. } => return terms.extend(all.of(id)),
            Self::Chains { length, families, depth } => (*length as usize, families, *depth as usize),
        };
        let bead = id as usize % length;
        for &family in families {
            // This order of the places fixes that of the sums: from the ends inwards, and the later place first.
            let last = family.members() - 1;
            let places = (0..=last).map(|turn| if turn % 2 == 0 { last - turn / 2 } else { turn / 2 });
            for place in places.filter(|&place| place <= bead && bead - place + last < length) {
                terms.push(BondedTerm::new(family, place, |at| id - place as u32 + at as u32, 0));
            }
        }
        for apart in 1..=depth {
            terms.extend((apart <= bead).then(|| BondedTerm::exclusion(id - apart as u32)));
            terms.extend((bead + apart < length).then(|| BondedTerm::exclusion(id + apart as u32)));
        }
    }

    /// The most terms of each family that one particle has, and the most exclusions.
    pub fn most(&self) -> [usize; FAMILIES + 1] {
        match self {
            Self::Given { most, .. } => *most,
            Self::Chains { families, depth, .. } => {
                let mut most = [0; _];
                families.iter().for_each(|&family| most[family as usize] = family.members());
                most[FAMILIES] = 2 * *depth as usize;
                most
            }
        }
    }

    /// The bonded terms of a particle, on average or at most.
    pub fn terms_per_particle(&self, count: u32) -> f64 {
        match self {
            Self::Given { total, .. } => *total as f64 / f64::from(count),
            Self::Chains { .. } => self.most().iter().sum::<usize>() as f64,
        }
    }
}

/// The bonds or angles along chains.
pub fn along_chains<const N: usize>(count: u32, length: u32) -> Groups<N> {
    let firsts = (0..count).filter(|id| id % length + N as u32 <= length);
    let members: Vec<[u32; N]> =
        firsts.map(|first| std::array::from_fn(|place| first + place as u32)).collect();
    Groups { type_names: vec!["1".into()], types: vec![0; members.len()], members }
}

/// The types of particle, bond or angle, and how many there are of each.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Kinds {
    pub names: Vec<String>,
    pub populations: Vec<u64>,
}

impl Kinds {
    pub fn count(names: &[String], types: &[u32]) -> Self {
        let mut populations = vec![0; names.len()];
        types.iter().for_each(|&kind| populations[kind as usize] += 1);
        Self { names: names.into(), populations }
    }

    /// Those of a lattice's chains, which have so many groups of one type, or none.
    pub fn single(population: u32) -> Self {
        let types = usize::from(population > 0);
        Self { names: numbered(types), populations: vec![population.into(); types] }
    }

    pub fn total(&self) -> u64 {
        self.populations.iter().sum()
    }

    /// The coefficients of each type, from the entry that names it or else from the one that names none.
    fn assign<const N: usize>(
        &self,
        key: &str,
        entries: Vec<(&Option<TypeName>, [f64; N])>,
    ) -> Result<Vec<f64>> {
        if self.total() == 0 {
            let remedy = "leave the entries out, or start from a file with them or from chains";
            return if entries.is_empty() {
                Ok(Vec::new())
            } else {
                Err(refusal(key, format!("the start has no {key}s"), remedy))
            };
        }
        let (mut named, mut general) = (vec![None; self.names.len()], None);
        for (index, (name, coefficients)) in entries.into_iter().enumerate() {
            let place = match name {
                Some(name) => &mut named[type_index(format_args!("{key}.{index}.type"), name, &self.names)?],
                None => &mut general,
            };
            if place.replace(coefficients).is_some() {
                let message = format!("an earlier entry is for the same {key}s");
                return Err(refusal(
                    format_args!("{key}.{index}"),
                    message,
                    "give each its `type`, or join the two",
                ));
            }
        }
        let spare = named.iter().flatten().next().copied();
        let coefficients = |(kind, named): (usize, &Option<[f64; N]>)| match named.or(general) {
            None if self.populations[kind] > 0 => {
                let message = format!("{key}s of type {} have no potential", self.names[kind]);
                Err(refusal(key, message, format!("add an entry [[particles.{key}]] for them")))
            }
            found => Ok(found.or(spare).unwrap_or([0.0; N])),
        };
        named.iter().enumerate().map(coefficients).collect::<Result<_>>().map(Vec::into_flattened)
    }
}

/// The coefficients of each type of bond. One without a longest length has an infinite one.
pub fn bonds(settings: &Particles, kinds: &Kinds) -> Result<Vec<f64>> {
    let entries = settings.bond.iter().enumerate().map(|(index, bond)| {
        let mut c: BondRow = [0.0; _];
        let [rest, longest] = bond.fill(&format!("bond.{index}"), &mut c, "the entry has no spring")?;
        (c[slot::LENGTH], c[slot::LONGEST_SQUARED]) = (rest, longest.powi(2));
        Ok((&bond.r#type, c))
    });
    kinds.assign("bond", entries.collect::<Result<_>>()?)
}

/// The coefficients of each type of angle.
pub fn angles(settings: &Particles, kinds: &Kinds) -> Result<Vec<f64>> {
    let entries = settings.angle.iter().enumerate().map(|(index, angle)| {
        let mut c = [0.0; Family::Angle.row()];
        angle.fill(&format!("angle.{index}"), &mut c, "the entry has no potential")?;
        Ok((&angle.r#type, c))
    });
    kinds.assign("angle", entries.collect::<Result<_>>()?)
}
