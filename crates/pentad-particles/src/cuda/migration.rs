//! Migration between GPUs. Kernels select, pack and unpack the particles, and the host sees only counts and the local
//! indices of those that leave.
//!
//! Those that stay keep their entries in the sorted arrays. An arriving particle takes the entry that its local index
//! had, or the next at the end. Entries whose local indices lie beyond the new count are dead, and the next sort drops
//! them.

use super::kernels::{Listed, Transfer};
use super::world::{Array, Ghost};
use super::{CudaEngine, traversal};
use crate::exchange::{ParticleExchange, Traffic};
use crate::store::{BondedTerm, Particle};
use pentad_core::Result;
use pentad_core::communicator::MessageBuffer;
use pentad_core::gpu::Buffer;

/// The bytes of a new ghost in a message.
pub const GHOST_BYTES: usize = size_of::<Ghost>();

/// The arrays that hold the particles between two lists, each with its number of halves.
const KEPT: [(Array, usize); 7] = [
    (Array::Sites, 2),
    (Array::Motions, 2),
    (Array::Labels, 2),
    (Array::UnwrappedPaths, 1),
    (Array::Properties, 1),
    (Array::SortedIndex, 1),
    (Array::BondedTerms, 1),
];

impl CudaEngine {
    /// Exchanges particles and ghosts with the other ranks, and builds the list.
    pub(super) fn exchange_particles(&mut self, exchange: &mut ParticleExchange) -> Result<()> {
        let ranks = exchange.ranks.clone();
        self.locate()?;
        ranks.packing(|| {
            self.exchange_migrants(exchange)?;
            self.exchange_ghosts(exchange, &[])?;
            self.exchange_partners(exchange)
        })?;
        // A share that has grown or shrunk may need another grid, and with it another traversal.
        let count = self.world.count as usize;
        if traversal::grid(&self.model, &self.space, count, self.bricks.is_some()) != self.world.grid {
            self.prepare(self.choose(count), count, self.world.owned as usize)?;
        }
        self.control.progress.stale = 1;
        self.run_rounds(0, &[])
    }

    /// Lists in `shared` the particles within some width of each other rank's block, each list followed by the local
    /// indices in `more`, and exchanges the counts. With a width of 0, they are those in the block.
    pub(super) fn list_for_ranks(
        &mut self,
        exchange: &ParticleExchange,
        width: f64,
        more: &[Vec<u32>],
    ) -> Result<Traffic> {
        let (blocks, mut counts) = (exchange.blocks(&self.space), vec![0; exchange.ranks.size()]);
        let counters = self.scratch(&counts)?;
        // SAFETY: there is a counter for each rank, and no list is asked for.
        unsafe { self.launcher()?.list_for_ranks(&blocks, width, counters, 0)? };
        self.scratch.read(0, &mut counts)?;
        counts.iter_mut().zip(more).for_each(|(count, more)| *count += more.len() as u32);
        let starts = counts.iter().scan(0, |end, &count| Some(std::mem::replace(end, *end + count)));
        let (starts, total) = (Vec::from_iter(starts), counts.iter().sum::<u32>() as usize);
        if self.shared.len() < total {
            self.shared = self.gpu.zeroed(total + total / 8)?;
        }
        for (rank, more) in more.iter().enumerate() {
            self.shared.write((starts[rank] + counts[rank]) as usize - more.len(), more)?;
        }
        let counters = self.scratch(&starts)?;
        // SAFETY: each list has room for the particles that were counted, and they have not changed.
        unsafe { self.launcher()?.list_for_ranks(&blocks, width, counters, self.shared.address())? };
        exchange.exchange_counts(&counts)
    }

    /// Sends off the particles that have left the rank's block, and inserts those that arrive. The ghosts are dropped.
    fn exchange_migrants(&mut self, exchange: &ParticleExchange) -> Result<()> {
        let traffic = self.list_for_ranks(exchange, 0.0, &[])?;
        let (leaving, arriving) = (traffic.sent, traffic.received);
        let (before, owned) = (self.world.owned, self.world.owned - leaving as u32 + arriving as u32);
        self.grow_capacity(owned as usize)?;
        let terms = self.model.bonded_term_capacity() * size_of::<BondedTerm>();
        let bytes = size_of::<Particle>() + terms.next_multiple_of(8);
        self.pack(&traffic, Listed::PackMigrants, bytes)?;

        let mut local_indices = vec![0; leaving];
        self.shared.read(0, &mut local_indices)?;
        local_indices.sort_unstable();
        // If more have left than arrived, the particles with the last local indices move into the gaps.
        let last = Vec::from_iter(
            (owned..before).filter(|local_index| local_indices.binary_search(local_index).is_err()),
        );
        local_indices.retain(|&local_index| local_index < owned);
        local_indices.extend(before..owned);
        local_indices.extend(&last);
        let listed = self.scratch(&local_indices)?;
        let from = |place: usize| listed + 4 * place as u64;
        let launcher = self.launcher()?;
        // SAFETY: the list has a local index for each arrival, then one for each of the last, and then their present
        // ones. The arrays have room for all, and those that exist have been located.
        unsafe {
            launcher.transfer_listed(
                Listed::Reindex,
                from(arriving),
                from(arriving + last.len()),
                last.len(),
            )?
        };
        traffic.messages.finish::<u8>(bytes, |received, message| {
            // SAFETY: as above, and the message has a record for each.
            unsafe {
                launcher.transfer_listed(
                    Listed::UnpackMigrants,
                    message.address(),
                    from(received.start),
                    received.len(),
                )
            }
        })?;
        self.world.set_counts(owned as usize, owned as usize);
        Ok(())
    }

    /// Replaces the ghosts. Each rank is sent the particles near its block, and those at some more local indices.
    fn exchange_ghosts(&mut self, exchange: &mut ParticleExchange, more: &[Vec<u32>]) -> Result<()> {
        exchange.ghosts = self.list_for_ranks(exchange, self.space.list_cutoff, more)?;
        let (owned, ghosts) = (self.world.owned as usize, &exchange.ghosts);
        self.grow_capacity(owned + ghosts.received)?;
        self.pack(ghosts, Listed::PackGhosts, GHOST_BYTES)?;
        // SAFETY: the arrays have just been given room for them.
        unsafe { self.unpack_ghosts(ghosts, Transfer::UnpackGhosts, GHOST_BYTES)? };
        self.world.set_counts(owned + ghosts.received, owned);
        if self.model.bonded_term_capacity() > 0 { self.fill_id_table() } else { Ok(()) }
    }

    /// A bond may be of any length, so each rank asks for the partners that it still lacks.
    fn exchange_partners(&mut self, exchange: &mut ParticleExchange) -> Result<()> {
        if self.model.bonded_term_capacity() == 0 {
            return Ok(());
        }
        let requested = exchange.request_ids(self.missing_partners()?)?;
        let requested = Vec::from_iter(requested.iter().map(MessageBuffer::values::<u32>));
        if requested.iter().all(|ids| ids.is_empty()) {
            return Ok(());
        }
        let more =
            requested.into_iter().map(|ids| self.owned_local_indices(ids)).collect::<Result<Vec<_>>>()?;
        self.exchange_ghosts(exchange, &more)
    }

    /// Makes room for so many particles, and keeps those that there are.
    fn grow_capacity(&mut self, count: usize) -> Result<()> {
        let (before, capacity) = (self.world.capacity as usize, traversal::capacity(count, true));
        if count <= before {
            return Ok(());
        }
        let [old, new] = [before, capacity].map(|capacity| self.sizes(capacity));
        for ((array, old), (_, new)) in old.zip(new) {
            let Some(&(_, halves)) = KEPT.iter().find(|(kept, _)| *kept == array) else { continue };
            let larger: Buffer<u8> = self.gpu.zeroed(new)?;
            for half in 0..halves {
                // SAFETY: both arrays have these bytes. An array of two halves has elements of 16 bytes or more.
                let [from, mut to] =
                    [(&self.arrays[array as usize], old), (&larger, new)].map(|(buffer, bytes)| unsafe {
                        self.gpu.borrow::<u8>(buffer.address() + (half * bytes / halves) as u64, old / halves)
                    });
                to.copy_from(&from)?;
            }
            self.arrays[array as usize] = larger;
        }
        self.world.capacity = capacity as u32;
        self.resize_arrays()
    }
}
