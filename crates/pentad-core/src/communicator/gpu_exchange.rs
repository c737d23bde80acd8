//! Messages between GPUs.
//!
//! A kernel packs a message into a staging buffer, and another unpacks it from one. In between it is copied on a stream of its
//! own, so that kernels which were queued after the packing run meanwhile.
//!
//! A message goes through pinned memory on the host, unless the receiver has shown that it can read the sender's GPU.
//! It then gets a notice of the staging buffer, and copies from there. Its own notices tell when the staging buffer is free again.

use super::staging::{StagingBuffer, StagingPool};
use super::{Communicator, Distance, MessageBuffer, Tag};
use crate::gpu::driver::IpcHandle;
use crate::gpu::{Buffer, Event, Gpu, varied_words};
use crate::{Error, Result};
use bytemuck::{Pod, Zeroable};
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{MutexGuard, PoisonError};

/// The staging buffers that a rank on a GPU comes to have, for each message of an exchange.
pub const STAGING_BUFFERS_PER_MESSAGE: usize = 4;

/// The words that one rank must read correctly on another's GPU before it gets messages that way. Some machines
/// offer such copies, and garble them.
const PROOF_WORDS: usize = 1 << 10;

/// What comes before each message to a rank on the same machine.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Notice {
    /// The staging buffer with the message. If that comes through the host instead, the staging buffer with the proof, or zeros.
    ipc_handle: IpcHandle,
    address: u64,
    bytes: u64,
    is_staged: u32,
    /// Whether the sender can read the receiver's staging buffers, and how many it has emptied.
    can_read: u32,
    emptied: u64,
}

/// What a rank knows of another.
#[derive(Debug, Default)]
struct Peer {
    /// Whether this rank can read the other's staging buffers, once it has tried, and the reverse.
    can_read: Option<bool>,
    is_read: bool,
    /// The staging buffers that the other may yet read, and the number of those before them.
    lent: VecDeque<StagingBuffer>,
    returned: u64,
    emptied: u64,
    /// The addresses here of the other's staging buffers.
    opened: HashMap<u64, u64>,
}

/// One rank's messages of one tag on a GPU, for all its groups.
#[derive(Debug)]
pub(super) struct GpuExchange {
    pool: StagingPool,
    proof: Option<StagingBuffer>,
    /// The messages that have not left, each with its receiver and its bytes.
    packed: Vec<(usize, usize, StagingBuffer)>,
    /// By the ranks' numbers among all.
    contacts: HashMap<usize, Peer>,
}

impl Peer {
    /// The address here of the staging buffer in a notice.
    fn open(&mut self, notice: &Notice, distance: Distance, gpu: &Gpu) -> Option<u64> {
        if distance == Distance::Process {
            return Some(notice.address);
        }
        let address = self.opened.get(&notice.address).copied().or_else(|| gpu.import(&notice.ipc_handle))?;
        self.opened.insert(notice.address, address);
        Some(address)
    }
}

/// The IPC handle by which a rank at some distance opens a staging buffer.
fn ipc_handle(staging: &mut StagingBuffer, distance: Distance) -> Option<IpcHandle> {
    if distance == Distance::Process { Some(IpcHandle::zeroed()) } else { staging.export() }
}

fn garbled(from: usize) -> Error {
    Error::failure(format!("rank {from} has sent a message of an unexpected size"))
        .with_remedy("run the same build of Pentad on every rank")
}

impl GpuExchange {
    fn proof(&mut self, distance: Distance) -> Result<&mut StagingBuffer> {
        let staging = self.proof.take().map_or_else(
            || {
                let mut staging = self.pool.take(8 * PROOF_WORDS, distance == Distance::Machine)?;
                staging.buffer.write(0, bytemuck::cast_slice(&varied_words(PROOF_WORDS))).map(|()| staging)
            },
            Ok,
        )?;
        Ok(self.proof.insert(staging))
    }

    fn send(
        &mut self,
        ranks: &Communicator,
        to: usize,
        bytes: usize,
        mut staging: StagingBuffer,
    ) -> Result<()> {
        staging.busy.as_ref().map_or(Ok(()), Event::wait)?;
        let (global, distance) = ranks.transport()?.locate(to);
        if distance != Distance::Network {
            let &mut Peer { can_read, is_read, emptied, .. } = self.contacts.entry(global).or_default();
            let own = is_read.then(|| ipc_handle(&mut staging, distance)).flatten();
            let (ipc_handle, address) = match own {
                Some(ipc_handle) => (ipc_handle, staging.buffer.address()),
                None => {
                    let proof = self.proof(distance)?;
                    ipc_handle(proof, distance)
                        .map(|ipc_handle| (ipc_handle, proof.buffer.address()))
                        .unwrap_or(Zeroable::zeroed())
                }
            };
            let [is_staged, can_read] = [own.is_some(), can_read == Some(true)].map(u32::from);
            ranks.send(
                to,
                &[Notice { ipc_handle, address, bytes: bytes as u64, is_staged, can_read, emptied }],
            )?;
            if own.is_some() {
                self.contacts.entry(global).or_default().lent.push_back(staging);
                return Ok(());
            }
        }
        let mut buffer = MessageBuffer::with_room::<u8>(bytes);
        ranks.packing(|| staging.buffer.read(0, buffer.pinned(&self.pool.lane)))?;
        self.pool.idle.push(staging);
        ranks.send_buffer(to, buffer)
    }

    fn receive(&mut self, ranks: &Communicator, from: usize, bytes: usize) -> Result<StagingBuffer> {
        let (global, distance) = ranks.transport()?.locate(from);
        let notice = (distance != Distance::Network).then(|| ranks.receive_buffer(from)).transpose()?;
        if let Some(notice) = notice {
            let notice = bytemuck::try_pod_read_unaligned::<Notice>(notice.values()).ok();
            let notice = notice.filter(|notice| notice.bytes == bytes as u64).ok_or_else(|| garbled(from))?;
            if let Some(address) = self.heed(&notice, global, distance)? {
                let mut staging = self.pool.take(bytes, false)?;
                // SAFETY: the sender has packed so many bytes there, and leaves them until it hears from this rank.
                ranks.packing(|| unsafe { staging.buffer.fetch(address, bytes) })?;
                return Ok(staging);
            }
        }
        let mut buffer = ranks.receive_buffer(from)?;
        if buffer.values::<u8>().len() != bytes {
            return Err(garbled(from));
        }
        let mut staging = self.pool.take(bytes, false)?;
        ranks.packing(|| staging.buffer.write(0, buffer.pinned(&self.pool.lane))).map(|()| staging)
    }

    /// Acts on a notice, and gives the address of its message if that is in a staging buffer.
    fn heed(&mut self, notice: &Notice, from: usize, distance: Distance) -> Result<Option<u64>> {
        let (pool, contact) = (&mut self.pool, self.contacts.entry(from).or_default());
        contact.is_read = notice.can_read == 1;
        pool.idle.extend(contact.lent.drain(..(notice.emptied - contact.returned) as usize));
        contact.returned = notice.emptied;
        if notice.is_staged == 1 {
            contact.emptied += 1;
            return contact.open(notice, distance, &pool.lane).map(Some).ok_or_else(|| {
                Error::failure(format!("the GPU can no longer read that of rank {from}"))
                    .with_remedy("set PENTAD_GPU_PEERS=off, which sends messages through the host")
            });
        }
        if contact.can_read.is_none() {
            let mut words = vec![0_u64; PROOF_WORDS];
            if let Some(address) =
                (notice.address != 0).then(|| contact.open(notice, distance, &pool.lane)).flatten()
            {
                let mut staging = pool.take(8 * PROOF_WORDS, false)?;
                // It may hold another rank's proof.
                staging.buffer.clear()?;
                // SAFETY: the sender has written the proof there, and never changes it.
                unsafe { staging.buffer.fetch(address, 8 * PROOF_WORDS)? };
                staging.buffer.read(0, bytemuck::cast_slice_mut(&mut words))?;
                pool.idle.push(staging);
            }
            contact.can_read = Some(words == varied_words(PROOF_WORDS));
        }
        Ok(None)
    }
}

impl Communicator {
    fn with_gpu_exchange<T>(&self, gpu: &Gpu, work: impl FnOnce(&mut GpuExchange) -> Result<T>) -> Result<T> {
        let mut gpu_exchange = self.gpu_exchange();
        if let Some(gpu_exchange) = gpu_exchange.get_mut(&self.tag) {
            return work(gpu_exchange);
        }
        let pool = StagingPool { lane: gpu.fork()?, idle: Vec::new() };
        work(gpu_exchange.entry(self.tag).or_insert(GpuExchange {
            pool,
            proof: None,
            packed: Vec::new(),
            contacts: HashMap::new(),
        }))
    }

    fn gpu_exchange(&self) -> MutexGuard<'_, BTreeMap<Tag, GpuExchange>> {
        self.shared.gpu_exchange.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Lets `fill` queue the kernels that write a message of `len` elements for another rank. It leaves with the next
    /// [`unpack`](Self::unpack), before which nothing else may be sent with this tag.
    ///
    /// A rank that is sent such messages should send some back, if only empty ones, or its sender's staging buffers pile up.
    pub fn pack<T: Pod>(
        &self,
        gpu: &Gpu,
        [to, len]: [usize; 2],
        fill: impl FnOnce(&mut Buffer<T>) -> Result<()>,
    ) -> Result<()> {
        let (bytes, (_, distance)) = (len * size_of::<T>(), self.transport()?.locate(to));
        self.with_gpu_exchange(gpu, |gpu_exchange| {
            let mut staging = gpu_exchange.pool.take(bytes, distance == Distance::Machine)?;
            self.packing(|| staging.lend(gpu, len, fill))?;
            gpu_exchange.packed.push((to, bytes, staging));
            Ok(())
        })
    }

    /// Sends off all that has been packed. Then it waits for each of some messages, given as its sender and its length,
    /// and lets `empty` queue the kernels that read it, given its place among them.
    pub fn unpack<T: Pod>(
        &self,
        gpu: &Gpu,
        messages: impl IntoIterator<Item = [usize; 2]>,
        mut empty: impl FnMut(usize, &Buffer<T>) -> Result<()>,
    ) -> Result<()> {
        self.with_gpu_exchange(gpu, |gpu_exchange| {
            for (to, bytes, staging) in std::mem::take(&mut gpu_exchange.packed) {
                gpu_exchange.send(self, to, bytes, staging)?;
            }
            for (place, [from, len]) in messages.into_iter().enumerate() {
                let mut staging = gpu_exchange.receive(self, from, len * size_of::<T>())?;
                self.packing(|| staging.lend(gpu, len, |message| empty(place, message)))?;
                gpu_exchange.pool.idle.push(staging);
            }
            Ok(())
        })
    }

    /// The ranks whose messages this one copies straight from their GPUs.
    pub fn gpu_peers(&self) -> usize {
        let read = |own: &GpuExchange| own.contacts.values().filter(|contact| contact.emptied > 0).count();
        self.gpu_exchange().values().map(read).max().unwrap_or(0)
    }
}
