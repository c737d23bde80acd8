//! Messages between the ranks that share a simulation.

use crate::{Error, Result};
use bytemuck::Pod;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};

/// A way of carrying bytes between ranks. Messages between two ranks keep their order.
pub trait Transport: Send + Sync {
    /// This rank's number.
    fn rank(&self) -> usize;

    /// The number of ranks.
    fn size(&self) -> usize;

    /// Sends a message without waiting for it to be received.
    fn send(&self, to: usize, bytes: &[u8]) -> Result<()>;

    /// Waits for the next message of a rank.
    fn receive(&self, from: usize) -> Result<Vec<u8>>;
}

/// One rank's view of all ranks. The default is a rank on its own.
#[derive(Clone, Default)]
pub struct Communicator(Option<Arc<dyn Transport>>);

impl Communicator {
    /// This rank's number, from 0.
    pub fn rank(&self) -> usize {
        self.0.as_ref().map_or(0, |transport| transport.rank())
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.0.as_ref().map_or(1, |transport| transport.size())
    }

    fn transport(&self) -> Result<&dyn Transport> {
        self.0.as_deref().ok_or_else(|| Error::failure("a lone rank has nobody to exchange with"))
    }

    /// Sends values to another rank without waiting for it.
    pub fn send<T: Pod>(&self, to: usize, values: &[T]) -> Result<()> {
        self.transport()?.send(to, bytemuck::cast_slice(values))
    }

    /// Waits for the next values that another rank sends.
    pub fn receive<T: Pod>(&self, from: usize) -> Result<Vec<T>> {
        Ok(bytemuck::pod_collect_to_vec(&self.transport()?.receive(from)?))
    }

    /// Replaces each value with all ranks' values combined in rank order, so that every rank gets
    /// the same bits. `combine` also takes the value's index.
    pub fn reduce<T: Pod>(&self, values: &mut [T], combine: impl Fn(usize, T, T) -> T) -> Result<()> {
        if self.rank() > 0 {
            self.send(0, values)?;
            values.copy_from_slice(&self.receive(0)?);
            return Ok(());
        }
        for rank in 1..self.size() {
            for (index, (total, part)) in values.iter_mut().zip(self.receive(rank)?).enumerate() {
                *total = combine(index, *total, part);
            }
        }
        (1..self.size()).try_for_each(|rank| self.send(rank, values))
    }

    /// Replaces each value with its sum over all ranks.
    pub fn sum(&self, values: &mut [f64]) -> Result<()> {
        self.reduce(values, |_, a, b| a + b)
    }
}

struct ThreadRank {
    rank: usize,
    outboxes: Vec<Sender<Vec<u8>>>,
    inboxes: Vec<Mutex<Receiver<Vec<u8>>>>,
}

fn gone(rank: usize) -> Error {
    Error::failure(format!("rank {rank} has ended"))
}

impl Transport for ThreadRank {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.outboxes.len()
    }

    fn send(&self, to: usize, bytes: &[u8]) -> Result<()> {
        self.outboxes[to].send(bytes.to_vec()).map_err(|_| gone(to))
    }

    fn receive(&self, from: usize) -> Result<Vec<u8>> {
        let inbox = self.inboxes[from].lock().unwrap_or_else(PoisonError::into_inner);
        inbox.recv().map_err(|_| gone(from))
    }
}

/// Runs `job` on `size` ranks that are threads of this process, to prove a solver's use of ranks.
///
/// A rank that waits for one that has ended gets an error, so a fault never hangs the others.
pub fn on_thread_ranks<T: Send>(size: usize, job: impl Fn(Communicator) -> T + Sync) -> Vec<T> {
    let mut ranks: Vec<_> =
        (0..size).map(|rank| ThreadRank { rank, outboxes: Vec::new(), inboxes: Vec::new() }).collect();
    for from in 0..size {
        for to in 0..size {
            let (outbox, inbox) = channel();
            ranks[from].outboxes.push(outbox);
            ranks[to].inboxes.push(Mutex::new(inbox));
        }
    }
    std::thread::scope(|scope| {
        let start = |rank| scope.spawn(|| job(Communicator(Some(Arc::new(rank)))));
        let threads: Vec<_> = ranks.into_iter().map(start).collect();
        let results = threads.into_iter().map(|thread| thread.join());
        results.map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    })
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
    fn waiting_for_an_ended_rank_is_an_error() {
        let outcomes = on_thread_ranks(2, |ranks| ranks.rank() == 0 && ranks.receive::<u8>(1).is_err());
        assert_eq!(outcomes, [true, false]);
    }
}
