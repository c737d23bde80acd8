//! Ranks that are threads of one process.

use super::{Communicator, Distance, MessageBuffer, Tag, Transport};
use crate::{Error, Result};
use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};

struct ThreadRank {
    rank: usize,
    outboxes: Vec<Sender<(Tag, MessageBuffer)>>,
    inboxes: Vec<Mutex<Inbox>>,
}

struct Inbox {
    receiver: Receiver<(Tag, MessageBuffer)>,
    /// What has come while a message with another tag was awaited.
    unmatched: VecDeque<(Tag, MessageBuffer)>,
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

    fn send(&self, to: usize, tag: Tag, buffer: MessageBuffer) -> Result<()> {
        self.outboxes[to].send((tag, buffer)).map_err(|_| gone(to))
    }

    fn receive(&self, from: usize, tag: Tag) -> Result<MessageBuffer> {
        let Inbox { receiver, unmatched } =
            &mut *self.inboxes[from].lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            let place = unmatched.iter().position(|message| message.0 == tag);
            match place.and_then(|place| unmatched.remove(place)) {
                Some((_, buffer)) => return Ok(buffer),
                None => unmatched.push_back(receiver.recv().map_err(|_| gone(from))?),
            }
        }
    }

    /// Pairs of ranks count as neighbours, so that three ranks use both ways between GPUs.
    fn locate(&self, rank: usize) -> (usize, Distance) {
        (rank, if rank / 2 == self.rank / 2 { Distance::Process } else { Distance::Network })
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
            let (outbox, receiver) = channel();
            ranks[from].outboxes.push(outbox);
            ranks[to].inboxes.push(Mutex::new(Inbox { receiver, unmatched: VecDeque::new() }));
        }
    }
    let ranks: Vec<_> = ranks.into_iter().map(|rank| Communicator::new(Arc::new(rank))).collect();
    // A rank's last messages stay on its GPU until the others have read them.
    let _staging: Vec<_> = ranks.iter().map(|rank| rank.shared.clone()).collect();
    std::thread::scope(|scope| {
        let threads: Vec<_> = ranks.into_iter().map(|rank| scope.spawn(|| job(rank))).collect();
        let results = threads.into_iter().map(|thread| thread.join());
        results.map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    })
}
