//! Keeps bonded terms with their particles while those change local indices and ranks.
//!
//! Most terms join particles that stay on the rank, and only get their new local indices from a table. The rest refer
//! to global ids for a while, so the maps from ids to local indices hold no more than a block's surface and stay in the
//! cache.

use crate::bonded::PARTNERS;
use crate::case::Topology;
use crate::store::{BondedTerm, BondedTerms, Store};
use bytemuck::{Pod, Zeroable};
use rustc_hash::FxHashMap;
use std::ops::Range;

const NOT_FOUND: u32 = u32::MAX;

/// A bonded term that refers to global ids, with the id of the particle that has it. The terms of one particle are
/// consecutive.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct GlobalTerm {
    id: u32,
    term: BondedTerm,
}

/// Returns the bonded terms of the particles with these ids.
pub fn global_terms(topology: &Topology, ids: Range<u32>) -> impl Iterator<Item = GlobalTerm> {
    let (mut ids, mut terms, mut id) = (ids, Vec::new(), 0);
    std::iter::from_fn(move || {
        while terms.is_empty() {
            id = ids.next()?;
            topology.add_bonded_terms(id, &mut terms);
            terms.reverse();
        }
        terms.pop().map(|term| GlobalTerm { id, term })
    })
}

/// Appends the bonded terms of some particles, which must come in the same order. They still refer to global ids.
pub fn append(
    terms: &mut BondedTerms,
    ids: impl Iterator<Item = u32>,
    global_terms: impl Iterator<Item = GlobalTerm>,
) {
    let mut global_terms = global_terms.peekable();
    if terms.starts.is_empty() {
        terms.starts.push(0);
    }
    for id in ids {
        terms.entries.extend(
            std::iter::from_fn(|| global_terms.next_if(|global| global.id == id)).map(|global| global.term),
        );
        terms.starts.push(terms.entries.len() as u32);
    }
}

/// A rank's bonded terms during a migration, and which particles stay.
pub struct MigratingTerms {
    terms: BondedTerms,
    /// The global id of each local index that the terms refer to.
    ids: Vec<u32>,
    /// The old local indices of those that stay.
    staying: Vec<u32>,
}

impl MigratingTerms {
    /// Takes a store's bonded terms.
    pub fn out_of(store: &mut Store) -> Self {
        let mut ids = vec![0; store.len()];
        store
            .local_index
            .iter()
            .zip(&store.id)
            .for_each(|(&local_index, &id)| ids[local_index as usize] = id);
        Self { terms: std::mem::take(&mut store.bonded_terms), ids, staying: Vec::with_capacity(store.owned) }
    }

    /// Takes the terms of particles whose local indices are in the order of their ids.
    pub fn first(share: Range<u32>, global_terms: impl Iterator<Item = GlobalTerm>) -> Self {
        let (mut terms, mut ids) = (BondedTerms::default(), Vec::from_iter(share.clone()));
        append(&mut terms, share.clone(), global_terms);
        for other in terms.entries.iter_mut().flat_map(|term| &mut term.others) {
            if share.contains(other) {
                *other -= share.start;
            } else {
                ids.push(*other);
                *other = ids.len() as u32 - 1;
            }
        }
        Self { terms, ids, staying: Vec::new() }
    }

    /// Notes that the particle with this local index stays, and gets the next new one.
    pub fn keep(&mut self, local_index: u32) {
        self.staying.push(local_index);
    }

    /// Returns the terms of the particle with this local index, in the form in which they migrate with it.
    pub fn global_terms_of(&self, local_index: u32) -> impl Iterator<Item = GlobalTerm> {
        let id = |local_index: u32| self.ids[local_index as usize];
        let global = move |term: &BondedTerm| GlobalTerm {
            id: id(local_index),
            term: BondedTerm { others: term.others.map(id), ..*term },
        };
        self.terms.of(local_index).iter().map(global)
    }

    /// Returns the reindexed terms of the particles that stay, followed by the incoming terms of those that have
    /// arrived.
    pub fn reindex(self, store: &Store, incoming_terms: &[&[GlobalTerm]]) -> UnresolvedTerms {
        let mut moved = vec![NOT_FOUND; self.ids.len()];
        (0..).zip(&self.staying).for_each(|(new, &old)| moved[old as usize] = new);
        let kept: usize = self.staying.iter().map(|&local_index| self.terms.of(local_index).len()).sum();
        let mut terms = BondedTerms {
            starts: Vec::with_capacity(store.capacity() + 1),
            entries: Vec::with_capacity(
                kept + incoming_terms.iter().map(|of_rank| of_rank.len()).sum::<usize>(),
            ),
        };
        let mut ends = Vec::new();
        terms.starts.push(0);
        for &local_index in &self.staying {
            for &(mut term) in self.terms.of(local_index) {
                for (which, other) in term.others.iter_mut().enumerate() {
                    let old = std::mem::replace(other, moved[*other as usize]);
                    if *other == NOT_FOUND {
                        *other = self.ids[old as usize];
                        ends.push(PARTNERS * terms.entries.len() + which);
                    }
                }
                terms.entries.push(term);
            }
            terms.starts.push(terms.entries.len() as u32);
        }
        let arrivals = store.id[self.staying.len()..].iter().copied();
        drop(self);
        append(&mut terms, arrivals, incoming_terms.iter().copied().flatten().copied());
        ends.extend(PARTNERS * kept..PARTNERS * terms.entries.len());
        let mut local_indices = LocalIndexMap::wanted(
            ends.iter().map(|end| terms.entries[end / PARTNERS].others[end % PARTNERS]),
        );
        local_indices.search(store, 0);
        UnresolvedTerms { terms, ends, local_indices }
    }
}

/// The local indices of some ids, as far as they have been found.
pub struct LocalIndexMap(FxHashMap<u32, u32>);

impl LocalIndexMap {
    pub fn wanted(ids: impl Iterator<Item = u32>) -> Self {
        let mut local_indices = FxHashMap::default();
        // One by one, since room for every repetition would be far too much.
        ids.for_each(|id| _ = local_indices.insert(id, NOT_FOUND));
        Self(local_indices)
    }

    /// Searches from this local index on, in a store that is in local order.
    pub fn search(&mut self, store: &Store, first: usize) {
        if self.0.is_empty() {
            return;
        }
        for (local_index, id) in (first as u32..).zip(&store.id[first..]) {
            self.0.get_mut(id).into_iter().for_each(|found| *found = local_index);
        }
    }

    pub fn get(&self, id: u32) -> Option<u32> {
        self.0.get(&id).copied().filter(|&local_index| local_index != NOT_FOUND)
    }
}

/// A rank's new bonded terms, some of whose partners are still global ids.
pub struct UnresolvedTerms {
    terms: BondedTerms,
    /// The places of those partners, counted [`PARTNERS`] to a term.
    ends: Vec<usize>,
    local_indices: LocalIndexMap,
}

impl UnresolvedTerms {
    /// The partners that are neither the rank's own nor among these ghosts, in ascending order.
    pub fn missing_partners(&self, ghosts: impl Iterator<Item = u32>) -> Vec<u32> {
        let mut missing = self.local_indices.0.clone();
        ghosts.for_each(|id| _ = missing.remove(&id));
        let mut ids = Vec::from_iter(
            missing.into_iter().filter(|&(_, local_index)| local_index == NOT_FOUND).map(|(id, _)| id),
        );
        ids.sort_unstable();
        ids
    }

    /// Turns the remaining ids into local indices, and moves the terms into the store, which now has a ghost of every
    /// partner that it does not own.
    pub fn resolve(mut self, store: &mut Store) {
        self.local_indices.search(store, store.owned);
        for end in self.ends {
            let other = &mut self.terms.entries[end / PARTNERS].others[end % PARTNERS];
            *other = self.local_indices.get(*other).expect("every partner's owner has sent a ghost");
        }
        self.terms.starts.resize(store.len() + 1, self.terms.entries.len() as u32);
        store.bonded_terms = self.terms;
    }
}
