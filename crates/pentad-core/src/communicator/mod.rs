//! Messages between the ranks that share a simulation.

mod gpu_exchange;
mod message_buffer;
mod staging;
mod threads;

pub use gpu_exchange::STAGING_BUFFERS_PER_MESSAGE;
pub use message_buffer::MessageBuffer;
pub use threads::on_thread_ranks;

use crate::{Error, Result};
use bytemuck::Pod;
use serde::{Serialize, de::DeserializeOwned};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

/// What lies between two ranks, which decides how a message passes between their GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distance {
    /// They are threads with one GPU.
    Process,
    /// They are processes, of which one may be able to read the other's GPU.
    Machine,
    /// They have only the transport.
    Network,
}

/// Keeps the messages of one component apart from those of the others.
pub type Tag = u8;

/// A way of carrying bytes between ranks. Messages of one tag between two ranks keep their order.
pub trait Transport: Send + Sync {
    /// This rank's number.
    fn rank(&self) -> usize;

    /// The number of ranks.
    fn size(&self) -> usize;

    /// Sends a message without waiting for it to be received.
    fn send(&self, to: usize, tag: Tag, buffer: MessageBuffer) -> Result<()>;

    /// Waits for the next message of a rank with this tag.
    fn receive(&self, from: usize, tag: Tag) -> Result<MessageBuffer>;

    /// This rank's number among those on its machine, and how many those are.
    fn on_node(&self) -> [usize; 2] {
        [self.rank(), self.size()]
    }

    /// A rank's number among all ranks, and its distance from this one, on which both agree.
    fn locate(&self, rank: usize) -> (usize, Distance);

    /// Makes every later exchange fail with this error, on all ranks.
    fn abort(&self, _error: &Error) {}
}

/// One rank's view of all ranks. The default is a rank on its own.
#[derive(Clone, Default)]
pub struct Communicator {
    transport: Option<Arc<dyn Transport>>,
    shared: Arc<Shared>,
    tag: Tag,
}

/// What a rank's clones and groups share.
#[derive(Default)]
struct Shared {
    /// The nanoseconds of packing and of waiting.
    spent: [AtomicU64; 2],
    gpu_exchange: Mutex<BTreeMap<Tag, gpu_exchange::GpuExchange>>,
}

impl std::fmt::Debug for Communicator {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "rank {} of {}", self.rank(), self.size())
    }
}

impl Communicator {
    /// A rank that reaches the others through this transport.
    pub fn new(transport: Arc<dyn Transport>) -> Self {
        Self { transport: Some(transport), ..Self::default() }
    }

    /// The same ranks, whose messages meet only those with the same tag. The tag is 0 at first.
    #[must_use]
    pub fn tagged(&self, tag: Tag) -> Self {
        Self { tag, ..self.clone() }
    }

    /// The ranks with these numbers, counted from 0 among themselves. A rank that is not one of them is alone.
    #[must_use]
    pub fn group(&self, members: impl IntoIterator<Item = usize>) -> Self {
        let members: Vec<_> = members.into_iter().collect();
        let place = self.transport.clone().zip(members.iter().position(|&member| member == self.rank()));
        let transport = place.map(|(whole, rank)| Arc::new(Group { whole, members, rank }) as _);
        Self { transport, ..self.clone() }
    }

    /// The seconds so far of [`packing`](Self::packing), and of waiting for the transport.
    pub fn spent(&self) -> [f64; 2] {
        self.shared.spent.each_ref().map(|nanoseconds| nanoseconds.load(Relaxed) as f64 / 1e9)
    }

    /// Does some work that a lone rank is spared, and counts its time, less any waiting in it.
    pub fn packing<T>(&self, work: impl FnOnce() -> T) -> T {
        self.counting(0, work)
    }

    fn counting<T>(&self, kind: usize, work: impl FnOnce() -> T) -> T {
        let spent = &self.shared.spent;
        let total = || spent[0].load(Relaxed) + spent[1].load(Relaxed);
        let (start, before) = (Instant::now(), total());
        let outcome = work();
        let own = (start.elapsed().as_nanos() as u64).saturating_sub(total() - before);
        spent[kind].fetch_add(own, Relaxed);
        outcome
    }

    /// Whether this is rank 0, the root, which prints and writes the files that have no parts.
    pub fn is_root(&self) -> bool {
        self.rank() == 0
    }

    /// This rank's number among those on its machine, and how many those are.
    pub fn on_node(&self) -> [usize; 2] {
        self.transport.as_ref().map_or([0, 1], |transport| transport.on_node())
    }

    /// Tells the other ranks that this one has failed, so that none waits for it.
    pub fn abort(&self, error: &Error) {
        self.transport.iter().for_each(|transport| transport.abort(error));
    }

    /// This rank's number, from 0.
    pub fn rank(&self) -> usize {
        self.transport.as_ref().map_or(0, |transport| transport.rank())
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.transport.as_ref().map_or(1, |transport| transport.size())
    }

    fn transport(&self) -> Result<&dyn Transport> {
        self.transport.as_deref().ok_or_else(|| Error::failure("a lone rank has nobody to exchange with"))
    }

    /// Sends a message buffer to another rank without waiting for it.
    pub fn send_buffer(&self, to: usize, buffer: MessageBuffer) -> Result<()> {
        self.counting(1, || self.transport()?.send(to, self.tag, buffer))
    }

    /// Waits for the next message buffer that another rank sends.
    pub fn receive_buffer(&self, from: usize) -> Result<MessageBuffer> {
        self.counting(1, || self.transport()?.receive(from, self.tag))
    }

    /// Sends a copy of some values.
    pub fn send<T: Pod>(&self, to: usize, values: &[T]) -> Result<()> {
        self.send_buffer(to, MessageBuffer::of(values))
    }

    /// Waits for the next values that another rank sends.
    pub fn receive<T: Pod>(&self, from: usize) -> Result<Vec<T>> {
        Ok(self.receive_buffer(from)?.values().to_vec())
    }

    /// Sends each rank its message, and returns those of all ranks to this one. All ranks must call it.
    pub fn all_to_all(&self, buffers: impl Iterator<Item = MessageBuffer>) -> Result<Vec<MessageBuffer>> {
        let mut own = None;
        for (rank, buffer) in buffers.enumerate() {
            if rank == self.rank() { own = Some(buffer) } else { self.send_buffer(rank, buffer)? }
        }
        let take = |rank| own.take_if(|_| rank == self.rank()).map_or_else(|| self.receive_buffer(rank), Ok);
        (0..self.size()).map(take).collect()
    }

    /// Replaces each value with all ranks' values combined in rank order, up a binomial tree, so
    /// that every rank gets the same bits. `combine` also takes the value's index.
    pub fn reduce<T: Pod>(&self, values: &mut [T], combine: impl Fn(usize, T, T) -> T) -> Result<()> {
        let (rank, size) = (self.rank(), self.size());
        let levels = rank.trailing_zeros().min(size.next_power_of_two().ilog2());
        let children = (0..levels).map(|level| rank + (1 << level)).filter(|&child| child < size);
        for child in children.clone() {
            for (index, (total, &part)) in
                values.iter_mut().zip(self.receive_buffer(child)?.values()).enumerate()
            {
                *total = combine(index, *total, part);
            }
        }
        if rank > 0 {
            let parent = rank & (rank - 1);
            self.send(parent, values)?;
            values.copy_from_slice(self.receive_buffer(parent)?.values());
        }
        children.rev().try_for_each(|child| self.send(child, values))
    }

    /// Replaces each value with its sum over all ranks.
    pub fn sum(&self, values: &mut [f64]) -> Result<()> {
        self.reduce(values, |_, a, b| a + b)
    }

    /// Broadcasts rank 0's value to every rank. All ranks must call it.
    pub fn broadcast<T: Pod>(&self, value: T) -> Result<T> {
        let mut values = [value];
        self.reduce(&mut values, |_, first, _| first).map(|()| values[0])
    }

    /// Lets rank 0 alone work out a value, and broadcasts it. All ranks must call it. The value should be small, and its
    /// numbers finite.
    pub fn broadcast_with<T: Serialize + DeserializeOwned>(
        &self,
        find: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let garbled = |cause| Error::failure(format!("rank 0's message cannot be passed on: {cause}"));
        if !self.is_root() {
            return serde_json::from_slice(self.receive_buffer(0)?.values()).map_err(garbled);
        }
        let found = find()?;
        if self.size() > 1 {
            let text = serde_json::to_vec(&found).map_err(garbled)?;
            (1..self.size()).try_for_each(|rank| self.send(rank, &text))?;
        }
        Ok(found)
    }

    /// Scatters the values that rank 0 makes for each rank. All ranks must call it. Rank 0 serves one at a time, so that
    /// they do not pile up.
    pub fn scatter<T: Pod>(&self, make: impl Fn(usize) -> Vec<T>) -> Result<Vec<T>> {
        if !self.is_root() {
            let values = self.receive(0)?;
            return self.send::<u8>(0, &[]).map(|()| values);
        }
        for rank in 1..self.size() {
            self.send(rank, &make(rank))?;
            self.receive_buffer(rank)?;
        }
        Ok(make(0))
    }

    /// Waits for all ranks.
    pub fn barrier(&self) -> Result<()> {
        self.broadcast(0_u8).map(drop)
    }

    /// Does some work on rank 0, after all ranks have come here and before any goes on.
    pub fn on_root(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        self.barrier()?;
        if self.is_root() {
            work()?;
        }
        self.barrier()
    }

    /// On rank 0, all ranks' values one after the other. The others get nothing.
    pub fn gather<T: Pod>(&self, mut values: Vec<T>) -> Result<Option<Vec<T>>> {
        if !self.is_root() {
            return self.send(0, &values).map(|()| None);
        }
        for rank in 1..self.size() {
            values.extend(self.receive::<T>(rank)?);
        }
        Ok(Some(values))
    }
}

/// Some ranks of a larger whole.
struct Group {
    whole: Arc<dyn Transport>,
    members: Vec<usize>,
    rank: usize,
}

impl Transport for Group {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.members.len()
    }

    fn send(&self, to: usize, tag: Tag, buffer: MessageBuffer) -> Result<()> {
        self.whole.send(self.members[to], tag, buffer)
    }

    fn receive(&self, from: usize, tag: Tag) -> Result<MessageBuffer> {
        self.whole.receive(self.members[from], tag)
    }

    fn locate(&self, rank: usize) -> (usize, Distance) {
        self.whole.locate(self.members[rank])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_are_taken_in_rank_order() {
        let parts = [1e16, 1.0, -1e16];
        let totals = on_thread_ranks(3, |ranks| {
            let mut values = [parts[ranks.rank()], 1.0];
            ranks.sum(&mut values).unwrap();
            values
        });
        assert_eq!(totals, [[0.0, 3.0]; 3]);
    }

    #[test]
    fn trees_and_groups_of_any_size_keep_the_order() {
        for size in 1..=11 {
            let digits = |_, a: u64, b: u64| a << (64 - b.leading_zeros()).next_multiple_of(4) | b;
            let found = on_thread_ranks(size, |ranks| {
                [ranks.clone(), ranks.group((ranks.rank() % 2..size).step_by(2))].map(|among| {
                    let mut values = [ranks.rank() as u64 + 1];
                    among.reduce(&mut values, digits).map(|()| values[0]).unwrap()
                })
            });
            let expected =
                |first: u64, step| (first + 1..=size as u64).step_by(step).fold(0, |a, b| a << 4 | b);
            assert!((0..).zip(found).all(|(rank, found)| found == [expected(0, 1), expected(rank % 2, 2)]));
        }
    }

    #[test]
    fn only_the_first_rank_works_out_what_is_broadcast_or_scattered() {
        let found = on_thread_ranks(3, |ranks| {
            let maker = ranks.rank();
            (
                ranks.broadcast_with(|| Ok((maker, 0.1 + 0.2))).unwrap(),
                ranks.scatter(|rank| vec![maker + 7; rank]).unwrap(),
            )
        });
        assert_eq!(found, [vec![], vec![7], vec![7, 7]].map(|dealt| ((0, 0.1 + 0.2), dealt)));
    }

    #[test]
    fn messages_meet_only_their_own_tag_and_keep_their_order() {
        let found = on_thread_ranks(2, |ranks| {
            let other = 1 - ranks.rank();
            for (value, tag) in [(10_u8, 1), (20, 2), (11, 1), (0, 0)] {
                ranks.tagged(tag).send(other, &[value]).unwrap();
            }
            [0, 2, 1, 1].map(|tag| ranks.tagged(tag).receive::<u8>(other).unwrap()[0])
        });
        assert_eq!(found, [[0, 20, 10, 11]; 2]);
    }

    #[test]
    fn waiting_for_an_ended_rank_is_an_error() {
        let outcomes = on_thread_ranks(2, |ranks| ranks.rank() == 0 && ranks.receive::<u8>(1).is_err());
        assert_eq!(outcomes, [true, false]);
    }
}
