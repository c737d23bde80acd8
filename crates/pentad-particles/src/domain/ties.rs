//! Keeps links with their particles while those change homes and ranks.
//!
//! Most links join two particles that stay, and only get their new homes from a table. The rest name ids for a
//! while, so the maps from ids to homes hold no more than a block's surface and stay in the cache.

use crate::case::Topology;
use crate::store::{Link, Links, Store};
use bytemuck::{Pod, Zeroable};
use rustc_hash::FxHashMap;
use std::ops::Range;

const NOWHERE: u32 = u32::MAX;

/// A link that names ids, with the particle that has it. Those of one particle follow each other.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Tie {
    id: u32,
    link: Link,
}

/// The ties of these particles.
pub fn ties(topology: &Topology, ids: Range<u32>) -> impl Iterator<Item = Tie> {
    let (mut ids, mut links, mut id) = (ids, Vec::new(), 0);
    std::iter::from_fn(move || {
        while links.is_empty() {
            id = ids.next()?;
            topology.add_links(id, &mut links);
            links.reverse();
        }
        links.pop().map(|link| Tie { id, link })
    })
}

/// Appends the links of some particles, whose ties come in the same order. They still name ids.
pub fn append(links: &mut Links, ids: impl Iterator<Item = u32>, ties: impl Iterator<Item = Tie>) {
    let mut ties = ties.peekable();
    if links.starts.is_empty() {
        links.starts.push(0);
    }
    for id in ids {
        links.links.extend(std::iter::from_fn(|| ties.next_if(|tie| tie.id == id)).map(|tie| tie.link));
        links.starts.push(links.links.len() as u32);
    }
}

/// A rank's links before its particles are shared out, and what becomes of each.
pub struct Moving {
    links: Links,
    /// The id at each home that the links name.
    ids: Vec<u32>,
    /// The old homes of those that stay.
    staying: Vec<u32>,
}

impl Moving {
    /// Takes a store's links.
    pub fn out_of(store: &mut Store) -> Self {
        let mut ids = vec![0; store.len()];
        store.home.iter().zip(&store.id).for_each(|(&home, &id)| ids[home as usize] = id);
        Self { links: std::mem::take(&mut store.links), ids, staying: Vec::with_capacity(store.owned) }
    }

    /// Takes the ties of particles whose homes follow their ids.
    pub fn first(share: Range<u32>, ties: impl Iterator<Item = Tie>) -> Self {
        let (mut links, mut ids) = (Links::default(), Vec::from_iter(share.clone()));
        append(&mut links, share.clone(), ties);
        for other in links.links.iter_mut().flat_map(|link| &mut link.others) {
            if share.contains(other) {
                *other -= share.start;
            } else {
                ids.push(*other);
                *other = ids.len() as u32 - 1;
            }
        }
        Self { links, ids, staying: Vec::new() }
    }

    /// Notes that the particle of this home gets the next one.
    pub fn stay(&mut self, home: u32) {
        self.staying.push(home);
    }

    /// What the particle of this home takes along.
    pub fn ties_of(&self, home: u32) -> impl Iterator<Item = Tie> {
        let id = |home: u32| self.ids[home as usize];
        let tie =
            move |link: &Link| Tie { id: id(home), link: Link { others: link.others.map(id), ..*link } };
        self.links.of(home).iter().map(tie)
    }

    /// The links of those that stay, and then of the store's other particles, which have brought these ties.
    pub fn settle(self, store: &Store, brought: &[&[Tie]]) -> Loose {
        let mut moved = vec![NOWHERE; self.ids.len()];
        (0..).zip(&self.staying).for_each(|(new, &old)| moved[old as usize] = new);
        let kept: usize = self.staying.iter().map(|&home| self.links.of(home).len()).sum();
        let mut links = Links {
            starts: Vec::with_capacity(store.capacity() + 1),
            links: Vec::with_capacity(kept + brought.iter().map(|ties| ties.len()).sum::<usize>()),
        };
        let mut ends = Vec::new();
        links.starts.push(0);
        for &home in &self.staying {
            for &(mut link) in self.links.of(home) {
                for (which, other) in link.others.iter_mut().enumerate() {
                    let old = std::mem::replace(other, moved[*other as usize]);
                    if *other == NOWHERE {
                        *other = self.ids[old as usize];
                        ends.push(2 * links.links.len() + which);
                    }
                }
                links.links.push(link);
            }
            links.starts.push(links.links.len() as u32);
        }
        let arrivals = store.id[self.staying.len()..].iter().copied();
        drop(self);
        append(&mut links, arrivals, brought.iter().copied().flatten().copied());
        ends.extend(2 * kept..2 * links.links.len());
        let mut homes = Homes::wanted(ends.iter().map(|end| links.links[end / 2].others[end % 2]));
        homes.search(store, 0);
        Loose { links, ends, homes }
    }
}

/// The homes of some ids, as far as they have been found.
pub struct Homes(FxHashMap<u32, u32>);

impl Homes {
    pub fn wanted(ids: impl Iterator<Item = u32>) -> Self {
        let mut homes = FxHashMap::default();
        // One by one, since room for every repetition would be far too much.
        ids.for_each(|id| _ = homes.insert(id, NOWHERE));
        Self(homes)
    }

    /// Looks from this home on, in a store that is in the order of its homes.
    pub fn search(&mut self, store: &Store, first: usize) {
        if self.0.is_empty() {
            return;
        }
        for (home, id) in (first as u32..).zip(&store.id[first..]) {
            self.0.get_mut(id).into_iter().for_each(|found| *found = home);
        }
    }

    pub fn get(&self, id: u32) -> Option<u32> {
        self.0.get(&id).copied().filter(|&home| home != NOWHERE)
    }
}

/// A rank's new links, some of whose ends still name ids.
pub struct Loose {
    links: Links,
    /// Those ends, counted two to a link.
    ends: Vec<usize>,
    homes: Homes,
}

impl Loose {
    /// The partners that are neither the rank's own nor among these ghosts, in ascending order.
    pub fn lacking(&self, ghosts: impl Iterator<Item = u32>) -> Vec<u32> {
        let mut lacking = self.homes.0.clone();
        ghosts.for_each(|id| _ = lacking.remove(&id));
        let mut ids =
            Vec::from_iter(lacking.into_iter().filter(|&(_, home)| home == NOWHERE).map(|(id, _)| id));
        ids.sort_unstable();
        ids
    }

    /// Gives the links to the store, which now has a ghost of every partner that it does not own.
    pub fn fasten(mut self, store: &mut Store) {
        self.homes.search(store, store.owned);
        for end in self.ends {
            let other = &mut self.links.links[end / 2].others[end % 2];
            *other = self.homes.get(*other).expect("every partner's owner has sent a ghost");
        }
        self.links.starts.resize(store.len() + 1, self.links.links.len() as u32);
        store.links = self.links;
    }
}
