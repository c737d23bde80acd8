//! Domain decomposition: distributes the particles among the ranks' blocks, on the host.

mod blocks;
pub mod bonded_terms;

pub use blocks::{Blocks, Interior};

use crate::case::Topology;
use crate::space::{Space, axes};
use crate::store::{Particle, Store};
use bonded_terms::{LocalIndexMap, MigratingTerms};
use bytemuck::Pod;
use pentad_core::Result;
use pentad_core::communicator::{Communicator, MessageBuffer};
use pentad_core::domain::Domain;
use pentad_core::grid::Subdomain;
use pentad_core::halo::{HaloExchange, Message};
use pentad_core::solver::Tuning;
use std::ops::Range;

/// The bytes that a ghost is sent in each step.
pub const POSITION_BYTES: usize = size_of::<[f64; 3]>();

/// The ranks along each axis: as the case asks, or so that the blocks have the least surface.
pub fn parts(tuning: &Tuning, space: &Space, ranks: usize) -> Result<[usize; 3]> {
    if let Some(given) = tuning.parts(space.dimensions, ranks)? {
        return Ok(axes(|axis| given.get(axis).copied().unwrap_or(1)));
    }
    let extent = |axis: usize| {
        if axis < space.dimensions { 1e3 * space.lengths[axis] / space.list_cutoff } else { 0.0 }
    };
    Ok(Subdomain::best_parts(axes(|axis| (extent(axis) as usize).max(1)), ranks))
}

/// Migration and ghosts between equal blocks, which keep their share of the box under a barostat.
pub struct ParticleExchange {
    pub ranks: Communicator,
    domain: Domain,
    /// The shared particles and the ghosts, whose positions pass in each step.
    pub ghosts: Traffic,
}

/// The particles that pass between this rank and the others.
pub struct Traffic {
    /// A message's part is its particles' places among all that this rank sends, or among all that it receives.
    pub messages: HaloExchange<Range<usize>>,
    pub sent: usize,
    pub received: usize,
}

impl Traffic {
    /// From the numbers sent to each rank and received from it. Ranks with neither are left out.
    fn new(domain: &Domain, counts: impl IntoIterator<Item = [usize; 2]>) -> Self {
        let (mut outgoing, mut incoming, mut sent, mut received) = (Vec::new(), Vec::new(), 0, 0);
        for (rank, [out, back]) in counts.into_iter().enumerate().filter(|&(_, counts)| counts != [0; 2]) {
            outgoing.push(Message { rank, len: out, part: sent..sent + out });
            incoming.push(Message { rank, len: back, part: received..received + back });
            (sent, received) = (sent + out, received + back);
        }
        Self { messages: HaloExchange::new(domain, outgoing, incoming), sent, received }
    }
}

impl ParticleExchange {
    pub fn new(domain: &Domain) -> Self {
        Self { ranks: domain.ranks.clone(), domain: domain.clone(), ghosts: Traffic::new(domain, []) }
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

    /// The bonded terms of this rank's share. Those of chains are computed, and any others come from rank 0.
    pub fn initial_bonded_terms(&self, topology: &Topology, count: u32) -> Result<Option<MigratingTerms>> {
        let global_terms_of = |rank| bonded_terms::global_terms(topology, self.share_of(rank, count));
        Ok(match topology {
            _ if topology.is_empty() => None,
            Topology::Chains { .. } => {
                Some(MigratingTerms::first(self.share(count), global_terms_of(self.ranks.rank())))
            }
            Topology::Given { .. } => {
                let scattered = self.ranks.scatter(|rank| global_terms_of(rank).collect())?;
                Some(MigratingTerms::first(self.share(count), scattered.into_iter()))
            }
        })
    }

    pub fn blocks(&self, space: &Space) -> Blocks {
        Blocks::new(space, self.domain.decomposition(), self.ranks.rank())
    }

    /// Sends each rank its list, and gives those of all ranks to this one.
    fn exchange_lists<T: Pod>(&self, lists: Vec<Vec<T>>) -> Result<Vec<MessageBuffer>> {
        self.ranks.all_to_all(lists.into_iter().map(|list| MessageBuffer::of(&list)))
    }

    /// Exchanges with each rank the numbers of particles to be sent and received.
    pub fn exchange_counts(&self, counts: &[u32]) -> Result<Traffic> {
        let received = self.ranks.all_to_all(counts.iter().map(|&count| MessageBuffer::of(&[count])))?;
        let both = counts.iter().zip(&received).map(|(&sent, received)| [sent, received.values()[0]]);
        Ok(Traffic::new(&self.domain, both.map(|counts| counts.map(|count| count as usize))))
    }

    /// Asks all ranks for some ids, and gives those that each has asked for.
    pub fn request_ids(&self, ids: Vec<u32>) -> Result<Vec<MessageBuffer>> {
        self.exchange_lists(vec![ids; self.ranks.size()])
    }

    fn buffers<T>(&self) -> Vec<Vec<T>> {
        (0..self.ranks.size()).map(|_| Vec::new()).collect()
    }

    /// Sends each item to the rank that owns its position.
    pub fn migrate<T: Pod>(
        &self,
        space: &Space,
        items: impl Iterator<Item = T>,
        position: fn(&T) -> [f64; 3],
    ) -> Result<Vec<T>> {
        let (mut buffers, blocks) = (self.buffers(), self.blocks(space));
        items.for_each(|item| buffers[blocks.owner(position(&item))].push(item));
        let mut own = std::mem::take(&mut buffers[self.ranks.rank()]);
        self.exchange_lists(buffers)?.iter().for_each(|buffer| own.extend_from_slice(buffer.values()));
        Ok(own)
    }

    /// Copies of the other ranks' items that lie within `width` of this rank's block.
    pub fn halo<T: Pod>(
        &self,
        space: &Space,
        own: &[T],
        position: fn(&T) -> [f64; 3],
        width: f64,
    ) -> Result<Vec<T>> {
        let (mut buffers, blocks) = (self.buffers(), self.blocks(space));
        own.iter().for_each(|item| blocks.near(position(item), width, |rank| buffers[rank].push(*item)));
        Ok(self.exchange_lists(buffers)?.iter().flat_map(MessageBuffer::values).copied().collect())
    }

    /// Changes each of the store's own particles, and sends it with its bonded `terms` to the rank that owns its
    /// reference position. The store then gets new ghosts and bonded terms. Returns the local indices of the shared
    /// particles.
    pub fn distribute(
        &mut self,
        space: &Space,
        store: &mut Store,
        terms: Option<MigratingTerms>,
        change: impl Fn(&mut Particle),
    ) -> Result<Vec<u32>> {
        self.ranks.clone().packing(|| self.exchange(space, store, terms, change))
    }

    fn exchange(
        &mut self,
        space: &Space,
        store: &mut Store,
        mut terms: Option<MigratingTerms>,
        change: impl Fn(&mut Particle),
    ) -> Result<Vec<u32>> {
        let (blocks, mut shared) = (self.blocks(space), self.buffers());
        let (mut leaving, mut outgoing_terms) = (self.buffers(), self.buffers());
        let mut note_if_shared = |particle: &Particle, local_index: usize| {
            blocks.near(particle.reference_position, space.list_cutoff, |rank| {
                shared[rank].push(local_index as u32)
            });
        };
        store.retain_owned(|particle, former, local_index| {
            change(particle);
            let owner = blocks.owner(particle.reference_position);
            let stays = owner == blocks.own as usize;
            if stays {
                note_if_shared(particle, local_index);
                terms.iter_mut().for_each(|terms| terms.keep(former));
            } else {
                leaving[owner].push(*particle);
                terms.iter().for_each(|terms| outgoing_terms[owner].extend(terms.global_terms_of(former)));
            }
            stays
        });
        for buffer in self.exchange_lists(leaving)? {
            let arrivals: &[Particle] = buffer.values();
            store.reserve_with_slack(arrivals.len());
            for particle in arrivals {
                note_if_shared(particle, store.len());
                store.push(*particle);
            }
        }
        store.owned = store.len();

        let mut rounds = vec![self.exchange_copies(store, &shared)?];
        let mut unresolved = None;
        if let Some(terms) = terms {
            let incoming_terms = self.exchange_lists(outgoing_terms)?;
            let unresolved = unresolved.insert(
                terms.reindex(store, &Vec::from_iter(incoming_terms.iter().map(MessageBuffer::values))),
            );
            // A bond may be of any length, so each rank asks for the partners that it still lacks.
            let near = rounds[0].iter().flat_map(MessageBuffer::values::<Particle>).map(|ghost| ghost.id);
            let far = self.requested_particles(store, unresolved.missing_partners(near))?;
            rounds.push(self.exchange_copies(store, &far)?);
            shared.iter_mut().zip(far).for_each(|(shared, far)| shared.extend(far));
        }
        let counts = shared.iter().enumerate().map(|(rank, sent)| {
            let before = store.len();
            for ghosts in rounds.iter().map(|buffers| buffers[rank].values::<Particle>()) {
                store.reserve_with_slack(ghosts.len());
                ghosts.iter().for_each(|&particle| store.push(particle));
            }
            [sent.len(), store.len() - before]
        });
        self.ghosts = Traffic::new(&self.domain, counts);
        unresolved.into_iter().for_each(|unresolved| unresolved.resolve(store));
        Ok(shared.concat())
    }

    /// Sends each rank copies of the particles at some local indices, and gives those of all ranks to this one.
    fn exchange_copies(&self, store: &Store, local_indices: &[Vec<u32>]) -> Result<Vec<MessageBuffer>> {
        self.ranks.all_to_all(local_indices.iter().map(|local_indices| {
            let mut buffer = MessageBuffer::with_room::<Particle>(local_indices.len());
            let copies = buffer.values_mut().iter_mut();
            copies
                .zip(local_indices)
                .for_each(|(copy, &local_index)| *copy = store.get(local_index as usize));
            buffer
        }))
    }

    /// Asks all ranks for some ids, and gives the local indices of the store's particles that each has asked for.
    fn requested_particles(&self, store: &Store, ids: Vec<u32>) -> Result<Vec<Vec<u32>>> {
        let requested = self.request_ids(ids)?;
        let mut local_indices =
            LocalIndexMap::wanted(requested.iter().flat_map(MessageBuffer::values).copied());
        local_indices.search(store, 0);
        Ok(requested
            .iter()
            .map(|ids| ids.values().iter().filter_map(|&id| local_indices.get(id)).collect())
            .collect())
    }
}
