//! Messages between GPUs.
//!
//! A kernel packs a message into a locker, and another unpacks it from one. In between it is copied on a stream of its
//! own, so that kernels which were queued after the packing run meanwhile.
//!
//! A message goes through pinned memory on the host, unless the receiver has shown that it can read the sender's GPU.
//! It then gets a notice of the locker, and copies from there. Its own notices tell when the locker is free again.

use super::lockers::{Locker, Lockers};
use super::{Communicator, Distance, Parcel};
use crate::backend::varied_words;
use crate::gpu::driver::Ticket;
use crate::gpu::{Buffer, Gpu, Mark};
use crate::{Error, Result};
use bytemuck::{Pod, Zeroable};
use std::collections::{HashMap, VecDeque};
use std::sync::{MutexGuard, PoisonError};

/// The lockers that a rank on a GPU comes to have, for each message of an exchange.
pub const LOCKERS_PER_MESSAGE: usize = 4;

/// The words that one rank must read correctly on another's GPU before it gets messages that way. Some machines
/// offer such copies, and garble them.
const PROOF_WORDS: usize = 1 << 10;

/// What comes before each message to a rank on the same machine.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Notice {
    /// The locker with the message. If that comes in a parcel instead, the locker with the proof, or zeros.
    ticket: Ticket,
    address: u64,
    bytes: u64,
    is_in_locker: u32,
    /// Whether the sender can read the receiver's lockers, and how many it has emptied.
    can_read: u32,
    emptied: u64,
}

/// What a rank knows of another.
#[derive(Debug, Default)]
struct Contact {
    /// Whether this rank can read the other's lockers, once it has tried, and the reverse.
    can_read: Option<bool>,
    is_read: bool,
    /// The lockers that the other may yet read, and the number of those before them.
    lent: VecDeque<Locker>,
    returned: u64,
    emptied: u64,
    /// The addresses here of the other's lockers.
    opened: HashMap<u64, u64>,
}

/// One rank's messages on a GPU, for all its solvers and groups.
#[derive(Debug)]
pub(super) struct Courier {
    lockers: Lockers,
    proof: Option<Locker>,
    /// The messages that have not left, each with its receiver and its bytes.
    packed: Vec<(usize, usize, Locker)>,
    /// By the ranks' numbers among all.
    contacts: HashMap<usize, Contact>,
}

impl Contact {
    /// The address here of the locker in a notice.
    fn open(&mut self, notice: &Notice, distance: Distance, gpu: &Gpu) -> Option<u64> {
        if distance == Distance::Process {
            return Some(notice.address);
        }
        let address = self.opened.get(&notice.address).copied().or_else(|| gpu.import(&notice.ticket))?;
        self.opened.insert(notice.address, address);
        Some(address)
    }
}

/// The ticket by which a rank at some distance opens a locker.
fn ticket(locker: &mut Locker, distance: Distance) -> Option<Ticket> {
    if distance == Distance::Process { Some(Ticket::zeroed()) } else { locker.export() }
}

fn garbled(from: usize) -> Error {
    Error::failure(format!("rank {from} has sent a message of an unexpected size"))
        .with_remedy("run the same build of Pentad on every rank")
}

impl Courier {
    fn proof(&mut self, distance: Distance) -> Result<&mut Locker> {
        let locker = self.proof.take().map_or_else(
            || {
                let mut locker = self.lockers.take(8 * PROOF_WORDS, distance == Distance::Machine)?;
                locker.buffer.write(0, bytemuck::cast_slice(&varied_words(PROOF_WORDS))).map(|()| locker)
            },
            Ok,
        )?;
        Ok(self.proof.insert(locker))
    }

    fn send(&mut self, ranks: &Communicator, to: usize, bytes: usize, mut locker: Locker) -> Result<()> {
        locker.busy.as_ref().map_or(Ok(()), Mark::wait)?;
        let (global, distance) = ranks.transport()?.locate(to);
        if distance != Distance::Network {
            let &mut Contact { can_read, is_read, emptied, .. } = self.contacts.entry(global).or_default();
            let own = is_read.then(|| ticket(&mut locker, distance)).flatten();
            let (ticket, address) = match own {
                Some(ticket) => (ticket, locker.buffer.address()),
                None => {
                    let proof = self.proof(distance)?;
                    ticket(proof, distance)
                        .map(|ticket| (ticket, proof.buffer.address()))
                        .unwrap_or(Zeroable::zeroed())
                }
            };
            let [is_in_locker, can_read] = [own.is_some(), can_read == Some(true)].map(u32::from);
            ranks.send(
                to,
                &[Notice { ticket, address, bytes: bytes as u64, is_in_locker, can_read, emptied }],
            )?;
            if own.is_some() {
                self.contacts.entry(global).or_default().lent.push_back(locker);
                return Ok(());
            }
        }
        let mut parcel = Parcel::with_room::<u8>(bytes);
        ranks.packing(|| locker.buffer.read(0, parcel.pinned(&self.lockers.lane)))?;
        self.lockers.idle.push(locker);
        ranks.post(to, parcel)
    }

    fn receive(&mut self, ranks: &Communicator, from: usize, bytes: usize) -> Result<Locker> {
        let (global, distance) = ranks.transport()?.locate(from);
        let notice = (distance != Distance::Network).then(|| ranks.collect(from)).transpose()?;
        if let Some(notice) = notice {
            let notice = bytemuck::try_pod_read_unaligned::<Notice>(notice.values()).ok();
            let notice = notice.filter(|notice| notice.bytes == bytes as u64).ok_or_else(|| garbled(from))?;
            if let Some(address) = self.heed(&notice, global, distance)? {
                let mut locker = self.lockers.take(bytes, false)?;
                // SAFETY: the sender has packed so many bytes there, and leaves them until it hears from this rank.
                ranks.packing(|| unsafe { locker.buffer.fetch(address, bytes) })?;
                return Ok(locker);
            }
        }
        let mut parcel = ranks.collect(from)?;
        if parcel.values::<u8>().len() != bytes {
            return Err(garbled(from));
        }
        let mut locker = self.lockers.take(bytes, false)?;
        ranks.packing(|| locker.buffer.write(0, parcel.pinned(&self.lockers.lane))).map(|()| locker)
    }

    /// Acts on a notice, and gives the address of its message if that is in a locker.
    fn heed(&mut self, notice: &Notice, from: usize, distance: Distance) -> Result<Option<u64>> {
        let (lockers, contact) = (&mut self.lockers, self.contacts.entry(from).or_default());
        contact.is_read = notice.can_read == 1;
        lockers.idle.extend(contact.lent.drain(..(notice.emptied - contact.returned) as usize));
        contact.returned = notice.emptied;
        if notice.is_in_locker == 1 {
            contact.emptied += 1;
            return contact.open(notice, distance, &lockers.lane).map(Some).ok_or_else(|| {
                Error::failure(format!("the GPU can no longer read that of rank {from}"))
                    .with_remedy("set PENTAD_GPU_PEERS=off, which sends messages through the host")
            });
        }
        if contact.can_read.is_none() {
            let mut words = vec![0_u64; PROOF_WORDS];
            if let Some(address) =
                (notice.address != 0).then(|| contact.open(notice, distance, &lockers.lane)).flatten()
            {
                let mut locker = lockers.take(8 * PROOF_WORDS, false)?;
                // It may hold another rank's proof.
                locker.buffer.clear()?;
                // SAFETY: the sender has written the proof there, and never changes it.
                unsafe { locker.buffer.fetch(address, 8 * PROOF_WORDS)? };
                locker.buffer.read(0, bytemuck::cast_slice_mut(&mut words))?;
                lockers.idle.push(locker);
            }
            contact.can_read = Some(words == varied_words(PROOF_WORDS));
        }
        Ok(None)
    }
}

impl Communicator {
    fn with_courier<T>(&self, gpu: &Gpu, work: impl FnOnce(&mut Courier) -> Result<T>) -> Result<T> {
        let mut courier = self.courier();
        if let Some(courier) = &mut *courier {
            return work(courier);
        }
        let lockers = Lockers { lane: gpu.fork()?, idle: Vec::new() };
        work(courier.insert(Courier { lockers, proof: None, packed: Vec::new(), contacts: HashMap::new() }))
    }

    fn courier(&self) -> MutexGuard<'_, Option<Courier>> {
        self.shared.courier.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Lets `fill` queue the kernels that write a message of `len` elements for another rank. It leaves with the next
    /// [`unpack`](Self::unpack), before which nothing else may be sent.
    ///
    /// A rank that is sent such messages should send some back, if only empty ones, or its sender's lockers pile up.
    pub fn pack<T: Pod>(
        &self,
        gpu: &Gpu,
        [to, len]: [usize; 2],
        fill: impl FnOnce(&mut Buffer<T>) -> Result<()>,
    ) -> Result<()> {
        let (bytes, (_, distance)) = (len * size_of::<T>(), self.transport()?.locate(to));
        self.with_courier(gpu, |courier| {
            let mut locker = courier.lockers.take(bytes, distance == Distance::Machine)?;
            self.packing(|| locker.lend(gpu, len, fill))?;
            courier.packed.push((to, bytes, locker));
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
        self.with_courier(gpu, |courier| {
            for (to, bytes, locker) in std::mem::take(&mut courier.packed) {
                courier.send(self, to, bytes, locker)?;
            }
            for (place, [from, len]) in messages.into_iter().enumerate() {
                let mut locker = courier.receive(self, from, len * size_of::<T>())?;
                self.packing(|| locker.lend(gpu, len, |message| empty(place, message)))?;
                courier.lockers.idle.push(locker);
            }
            Ok(())
        })
    }

    /// The ranks whose messages this one copies straight from their GPUs.
    pub fn gpu_peers(&self) -> usize {
        let courier = self.courier();
        courier
            .iter()
            .flat_map(|courier| courier.contacts.values())
            .filter(|contact| contact.emptied > 0)
            .count()
    }
}
