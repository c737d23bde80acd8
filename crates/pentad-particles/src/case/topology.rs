//! The bonded topology (bonds, angles and exclusions), and its potentials.

use super::checks::{numbered, refusal, type_index};
use super::start::Start;
use crate::bonded::{AngleRow, BondRow, slot};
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
        most: [usize; 3],
    },
    Chains {
        length: u32,
        has_angles: bool,
        depth: u32,
    },
}

fn term(role: u32, others: [u32; 2], kind: u32) -> BondedTerm {
    BondedTerm { role, others, kind }
}

impl Topology {
    /// `depth` is the number of bonds over which pairs are excluded.
    pub fn new(start: &Start, has_angles: bool, depth: u32, ranks: &Communicator) -> Result<Self> {
        if let Some(length) = start.chain_length() {
            return Ok(Self::Chains { length, has_angles, depth });
        }
        let all = start.given().map(|given| Self::terms(given, depth)).unwrap_or_default();
        let roles =
            [&[BondedTerm::BOND][..], &[BondedTerm::END, BondedTerm::VERTEX], &[BondedTerm::EXCLUSION]];
        let (total, most) =
            ranks.broadcast_with(|| Ok((all.entries.len(), roles.map(|roles| all.most(roles)))))?;
        Ok(Self::Given { all, total, most })
    }

    fn terms(given: &Configuration, depth: u32) -> BondedTerms {
        let mut terms = Vec::new();
        for (&[a, b], &kind) in given.bonds.members.iter().zip(&given.bonds.types) {
            terms.extend([
                (a, term(BondedTerm::BOND, [b; 2], kind)),
                (b, term(BondedTerm::BOND, [a; 2], kind)),
            ]);
        }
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
                near.iter()
                    .filter(|&&other| other != id)
                    .map(|&other| (id, term(BondedTerm::EXCLUSION, [other; 2], 0))),
            );
        }
        for (&[a, vertex, b], &kind) in given.angles.members.iter().zip(&given.angles.types) {
            terms.extend([
                (a, term(BondedTerm::END, [vertex, b], kind)),
                (b, term(BondedTerm::END, [vertex, a], kind)),
            ]);
            terms.push((vertex, term(BondedTerm::VERTEX, [a, b], kind)));
        }
        BondedTerms::new(given.len(), terms)
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Given { total: 0, .. })
    }

    /// Appends a particle's bonded terms.
    pub fn add_bonded_terms(&self, id: u32, terms: &mut Vec<BondedTerm>) {
        let (length, has_angles, depth) = match *self {
            Self::Given { ref all, .. } => return terms.extend(all.of(id)),
            Self::Chains { length, has_angles, depth } => (length, has_angles, depth),
        };
        let bead = id % length;
        let at = |offset: i32| {
            bead.checked_add_signed(offset).filter(|&other| other < length).map(|other| id - bead + other)
        };
        let mut add =
            |role, near, far| terms.extend(at(near).zip(at(far)).map(|others| term(role, others.into(), 0)));
        [-1, 1].into_iter().for_each(|side| add(BondedTerm::BOND, side, side));
        if has_angles {
            [-1, 1].into_iter().for_each(|side| add(BondedTerm::END, side, 2 * side));
            add(BondedTerm::VERTEX, -1, 1);
        }
        (1..=depth as i32)
            .flat_map(|apart| [-apart, apart])
            .for_each(|offset| add(BondedTerm::EXCLUSION, offset, offset));
    }

    /// The most bonds, angles and exclusions of one particle.
    pub fn most(&self) -> [usize; 3] {
        match *self {
            Self::Given { most, .. } => most,
            Self::Chains { has_angles, depth, .. } => [2, 3 * usize::from(has_angles), 2 * depth as usize],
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
    ) -> Result<Vec<[f64; N]>> {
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
        named.iter().enumerate().map(coefficients).collect()
    }
}

/// The coefficients of each type of bond. One without a longest length has an infinite one.
pub fn bonds(settings: &Particles, kinds: &Kinds) -> Result<Vec<BondRow>> {
    let entries = settings.bond.iter().enumerate().map(|(index, bond)| {
        let mut c: BondRow = [0.0; _];
        let [rest, longest] = bond.fill(&format!("bond.{index}"), &mut c, "the entry has no spring")?;
        (c[slot::LENGTH], c[slot::LONGEST_SQUARED]) = (rest, longest.powi(2));
        Ok((&bond.r#type, c))
    });
    kinds.assign("bond", entries.collect::<Result<_>>()?)
}

/// The coefficients of each type of angle.
pub fn angles(settings: &Particles, kinds: &Kinds) -> Result<Vec<AngleRow>> {
    let entries = settings.angle.iter().enumerate().map(|(index, angle)| {
        let mut c: AngleRow = [0.0; _];
        angle.fill(&format!("angle.{index}"), &mut c, "the entry has no potential")?;
        Ok((&angle.r#type, c))
    });
    kinds.assign("angle", entries.collect::<Result<_>>()?)
}
