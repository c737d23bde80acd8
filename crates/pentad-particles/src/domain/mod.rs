//! Shares particles out among the ranks' blocks, on the host.

mod blocks;
pub mod ties;

pub use blocks::{Blocks, Core};

use crate::case::Topology;
use crate::space::{Space, axes};
use crate::store::{Particle, Store};
use bytemuck::Pod;
use pentad_core::Result;
use pentad_core::communicator::{Communicator, Parcel};
use pentad_core::grid::Subdomain;
use pentad_core::solver::Tuning;
use std::ops::Range;
use ties::{Homes, Moving};

/// The bytes that a ghost is sent in each step.
pub const POSITION_BYTES: usize = size_of::<[f64; 3]>();

/// The ranks along each axis: as the case asks, or so that the blocks have the least surface.
pub fn parts(tuning: &Tuning, space: &Space, ranks: usize) -> Result<[usize; 3]> {
    if let Some(given) = tuning.parts(space.dimensions, ranks)? {
        return Ok(axes(|axis| given.get(axis).copied().unwrap_or(1)));
    }
    let reaches =
        |axis: usize| if axis < space.dimensions { 1e3 * space.lengths[axis] / space.reach } else { 0.0 };
    Ok(Subdomain::best_parts(axes(|axis| (reaches(axis) as usize).max(1)), ranks))
}

/// Equal blocks, which keep their share of the box under a barostat.
pub struct Domain {
    pub ranks: Communicator,
    parts: [usize; 3],
    /// The shared particles and the ghosts, whose positions pass in each step.
    pub traffic: Vec<Traffic>,
}

/// The particles that pass between this rank and another, as places among all that it sends and receives.
pub struct Traffic {
    pub rank: usize,
    pub sent: Range<usize>,
    pub received: Range<usize>,
}

impl Traffic {
    /// From the numbers sent to each rank and received from it. Ranks with neither are left out.
    fn list(counts: impl Iterator<Item = [usize; 2]>) -> Vec<Self> {
        let mut list = Vec::new();
        for (rank, [sent, received]) in counts.enumerate().filter(|&(_, counts)| counts != [0; 2]) {
            let [out, back] = Self::totals(&list);
            list.push(Self { rank, sent: out..out + sent, received: back..back + received });
        }
        list
    }

    /// The numbers sent and received in all.
    pub fn totals(list: &[Self]) -> [usize; 2] {
        list.last().map_or([0; 2], |last| [last.sent.end, last.received.end])
    }
}

impl Domain {
    pub fn new(ranks: Communicator, parts: [usize; 3]) -> Self {
        Self { ranks, parts, traffic: Vec::new() }
    }

    pub fn is_alone(&self) -> bool {
        self.ranks.size() == 1
    }

    /// The ids that this rank brings to the first distribution.
    pub fn share(&self, count: u32) -> Range<u32> {
        self.share_of(self.ranks.rank(), count)
    }

    /// The same for any rank.
    pub fn share_of(&self, rank: usize, count: u32) -> Range<u32> {
        let bound = |rank: usize| (u64::from(count) * rank as u64 / self.ranks.size() as u64) as u32;
        bound(rank)..bound(rank + 1)
    }

    /// The links of this rank's share, from rank 0 if they are not a matter of arithmetic.
    pub fn first_links(&self, topology: &Topology, count: u32) -> Result<Option<Moving>> {
        let ties_of = |rank| ties::ties(topology, self.share_of(rank, count));
        Ok(match topology {
            _ if topology.is_empty() => None,
            Topology::Chains { .. } => Some(Moving::first(self.share(count), ties_of(self.ranks.rank()))),
            Topology::Given { .. } => {
                let dealt = self.ranks.dealt(|rank| ties_of(rank).collect())?;
                Some(Moving::first(self.share(count), dealt.into_iter()))
            }
        })
    }

    pub fn blocks(&self, space: &Space) -> Blocks {
        Blocks::new(space, self.parts, self.ranks.rank())
    }

    /// Sends each rank its list, and gives those of all ranks to this one.
    fn swap_lists<T: Pod>(&self, lists: Vec<Vec<T>>) -> Result<Vec<Parcel>> {
        self.ranks.swap(lists.into_iter().map(|list| Parcel::of(&list)))
    }

    /// Tells each rank how many particles it will be sent, and hears the same.
    pub fn agree(&self, counts: &[u32]) -> Result<Vec<Traffic>> {
        let heard = self.ranks.swap(counts.iter().map(|&count| Parcel::of(&[count])))?;
        let both = counts.iter().zip(&heard).map(|(&sent, heard)| [sent, heard.values()[0]]);
        Ok(Traffic::list(both.map(|counts| counts.map(|count| count as usize))))
    }

    /// Asks all ranks for some ids, and gives those that each has asked for.
    pub fn ask_all(&self, ids: Vec<u32>) -> Result<Vec<Parcel>> {
        self.swap_lists(vec![ids; self.ranks.size()])
    }

    fn parcels<T>(&self) -> Vec<Vec<T>> {
        (0..self.ranks.size()).map(|_| Vec::new()).collect()
    }

    /// Sends things to the ranks that own their places in the box.
    pub fn migrate<T: Pod>(
        &self,
        space: &Space,
        things: impl Iterator<Item = T>,
        place: fn(&T) -> [f64; 3],
    ) -> Result<Vec<T>> {
        let (mut parcels, blocks) = (self.parcels(), self.blocks(space));
        things.for_each(|thing| parcels[blocks.owner(place(&thing))].push(thing));
        let mut own = std::mem::take(&mut parcels[self.ranks.rank()]);
        self.swap_lists(parcels)?.iter().for_each(|parcel| own.extend_from_slice(parcel.values()));
        Ok(own)
    }

    /// Copies of the other ranks' things that lie within `width` of this rank's block.
    pub fn halo<T: Pod>(
        &self,
        space: &Space,
        own: &[T],
        place: fn(&T) -> [f64; 3],
        width: f64,
    ) -> Result<Vec<T>> {
        let (mut parcels, blocks) = (self.parcels(), self.blocks(space));
        own.iter().for_each(|thing| blocks.near(place(thing), width, |rank| parcels[rank].push(*thing)));
        Ok(self.swap_lists(parcels)?.iter().flat_map(Parcel::values).copied().collect())
    }

    /// Changes each of the store's own particles, and gives it with its `links` to the owner of its anchor. The
    /// store then gets new ghosts and links. Gives the homes of the shared particles.
    pub fn distribute(
        &mut self,
        space: &Space,
        store: &mut Store,
        links: Option<Moving>,
        change: impl Fn(&mut Particle),
    ) -> Result<Vec<u32>> {
        self.ranks.clone().packing(|| self.trade(space, store, links, change))
    }

    fn trade(
        &mut self,
        space: &Space,
        store: &mut Store,
        mut links: Option<Moving>,
        change: impl Fn(&mut Particle),
    ) -> Result<Vec<u32>> {
        let (blocks, mut shared) = (self.blocks(space), self.parcels());
        let (mut leaving, mut taken_along) = (self.parcels(), self.parcels());
        let mut offer = |particle: &Particle, home: usize| {
            blocks.near(particle.anchor, space.reach, |rank| shared[rank].push(home as u32));
        };
        store.sift(|particle, former, home| {
            change(particle);
            let owner = blocks.owner(particle.anchor);
            let stays = owner == blocks.own as usize;
            if stays {
                offer(particle, home);
                links.iter_mut().for_each(|links| links.stay(former));
            } else {
                leaving[owner].push(*particle);
                links.iter().for_each(|links| taken_along[owner].extend(links.ties_of(former)));
            }
            stays
        });
        for parcel in self.swap_lists(leaving)? {
            let arrivals: &[Particle] = parcel.values();
            store.make_room(arrivals.len());
            for particle in arrivals {
                offer(particle, store.len());
                store.push(*particle);
            }
        }
        store.owned = store.len();

        let mut rounds = vec![self.swap_copies(store, &shared)?];
        let mut loose = None;
        if let Some(links) = links {
            let brought = self.swap_lists(taken_along)?;
            let loose =
                loose.insert(links.settle(store, &Vec::from_iter(brought.iter().map(Parcel::values))));
            // A bond may be of any length, so each rank asks for the partners that it still lacks.
            let near = rounds[0].iter().flat_map(Parcel::values::<Particle>).map(|ghost| ghost.id);
            let far = self.asked_for(store, loose.lacking(near))?;
            rounds.push(self.swap_copies(store, &far)?);
            shared.iter_mut().zip(far).for_each(|(shared, far)| shared.extend(far));
        }
        self.traffic = Traffic::list(shared.iter().enumerate().map(|(rank, sent)| {
            let before = store.len();
            for ghosts in rounds.iter().map(|parcels| parcels[rank].values::<Particle>()) {
                store.make_room(ghosts.len());
                ghosts.iter().for_each(|&particle| store.push(particle));
            }
            [sent.len(), store.len() - before]
        }));
        loose.into_iter().for_each(|loose| loose.fasten(store));
        Ok(shared.concat())
    }

    /// Sends each rank copies of the particles at some homes, and gives those of all ranks to this one.
    fn swap_copies(&self, store: &Store, homes: &[Vec<u32>]) -> Result<Vec<Parcel>> {
        self.ranks.swap(homes.iter().map(|homes| {
            let mut parcel = Parcel::with_room::<Particle>(homes.len());
            let copies = parcel.values_mut().iter_mut();
            copies.zip(homes).for_each(|(copy, &home)| *copy = store.get(home as usize));
            parcel
        }))
    }

    /// Asks all ranks for some ids, and gives the homes of the store's particles that each has asked for.
    fn asked_for(&self, store: &Store, ids: Vec<u32>) -> Result<Vec<Vec<u32>>> {
        let asked = self.ask_all(ids)?;
        let mut homes = Homes::wanted(asked.iter().flat_map(Parcel::values).copied());
        homes.search(store, 0);
        Ok(asked.iter().map(|ids| ids.values().iter().filter_map(|&id| homes.get(id)).collect()).collect())
    }
}
