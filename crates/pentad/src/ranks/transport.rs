//! Messages through MPI.
//!
//! Every call starts to take in all that has been sent to this rank, so that it travels while the rank works.
//! Waiting is done by polling, so that a rank which waits for one message also learns if any rank aborts.

use super::Launch;
use mpi::Threading;
use mpi::environment::Universe;
use mpi::request::{Request, StaticScope};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Equivalence, Source};
use pentad_core::communicator::{Distance, MessageBuffer, Tag, Transport};
use pentad_core::{Error, ErrorKind, Result};
use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The last piece of a message has its [`Tag`] as MPI's. The pieces before have this bit too.
const MORE: mpi::Tag = 1 << Tag::BITS;

/// MPI's tag of an error.
const ABORT: mpi::Tag = 2 * MORE;

/// MPI counts in 32 bits, so longer messages go in pieces.
const PIECE: usize = 1 << 30;

/// The polls for a message after which other processes get the core, in case there are too few.
const POLLS: usize = 64;

/// A message on its way. The request ends before the message buffer is dropped.
struct Transfer {
    request: Option<Request<'static, [u8], StaticScope>>,
    buffer: MessageBuffer,
    tag: mpi::Tag,
}

impl Transfer {
    fn start(
        mut buffer: MessageBuffer,
        tag: mpi::Tag,
        start: impl FnOnce(&'static mut [u8]) -> Request<'static, [u8], StaticScope>,
    ) -> Self {
        // SAFETY: a message buffer's bytes stay in place when it moves, and it is left alone until the request ends.
        let request = start(unsafe { &mut *std::ptr::from_mut(buffer.values_mut::<u8>()) });
        Self { request: Some(request), buffer, tag }
    }

    fn is_done(&mut self) -> bool {
        self.request = self.request.take().and_then(|request| request.test().err());
        self.request.is_none()
    }
}

struct State {
    /// `None` once MPI has ended.
    universe: Option<Universe>,
    outgoing: Vec<Transfer>,
    /// By sender.
    incoming: Vec<VecDeque<Transfer>>,
    /// Another rank's error. It takes effect when a message fails to come, so that ranks which all meet the
    /// same fault each get as far as that.
    heard: Option<Error>,
    /// The first error of any rank, after which nothing more is exchanged.
    failure: Option<Error>,
}

// SAFETY: MPI was started for calls from any thread, one at a time, and the state is only used under a lock.
unsafe impl Send for State {}

/// All the ranks of the launch.
pub struct World {
    state: Mutex<State>,
    rank: usize,
    size: usize,
    on_node: [usize; 2],
    /// The ranks on this machine whose GPUs it may read, and who may read its own.
    peers: Vec<i32>,
}

impl State {
    fn post(&mut self, to: usize, buffer: MessageBuffer, tag: mpi::Tag) {
        let world = SimpleCommunicator::world();
        self.outgoing.push(Transfer::start(buffer, tag, |bytes| {
            world.process_at_rank(to as i32).immediate_send_with_tag(StaticScope, &*bytes, tag)
        }));
    }

    /// Starts to take in what has been sent here, and drops what has gone.
    fn progress(&mut self) {
        while let Some((message, status)) =
            SimpleCommunicator::world().any_process().immediate_matched_probe()
        {
            let mut buffer = MessageBuffer::with_room::<u8>(status.count(u8::equivalent_datatype()) as usize);
            if status.tag() == ABORT {
                message.matched_receive_into(buffer.values_mut::<u8>());
                self.heard.get_or_insert(decode(buffer.values(), status.source_rank()));
                continue;
            }
            let receive = |bytes| message.immediate_matched_receive_into(StaticScope, bytes);
            self.incoming[status.source_rank() as usize].push_back(Transfer::start(
                buffer,
                status.tag(),
                receive,
            ));
        }
        self.outgoing.retain_mut(|transfer| !transfer.is_done());
    }

    /// Waits for a rank's next piece with this tag.
    fn next(&mut self, from: usize, tag: Tag) -> Result<Transfer> {
        for poll in 1.. {
            self.progress();
            let queue = &mut self.incoming[from];
            let place = queue.iter().position(|transfer| transfer.tag & !MORE == mpi::Tag::from(tag));
            if let Some(transfer) =
                place.filter(|&place| queue[place].is_done()).and_then(|place| queue.remove(place))
            {
                return Ok(transfer);
            }
            if poll % POLLS == 0 {
                if self.heard.is_some() {
                    break;
                }
                std::thread::yield_now();
            }
        }
        self.failure = self.heard.take();
        Err(self.failure.clone().unwrap_or_else(|| Error::failure("a message never came")))
    }
}

fn encode(error: &Error) -> Vec<u8> {
    let parts = (error.kind() == ErrorKind::Input, error.key(), error.message(), error.remedy());
    serde_json::to_vec(&parts).unwrap_or_default()
}

fn decode(bytes: &[u8], rank: i32) -> Error {
    let (is_input, key, message, remedy): (bool, Option<String>, String, Option<String>) =
        serde_json::from_slice(bytes).unwrap_or_default();
    let message = format!("{message} (on rank {rank})");
    let error = if is_input { Error::input(message) } else { Error::failure(message) };
    let error = key.into_iter().fold(error, Error::at);
    remedy.into_iter().fold(error, Error::with_remedy)
}

impl World {
    /// Starts MPI.
    pub fn start(launch: Launch) -> Result<Self> {
        let (universe, threading) = mpi::initialize_with_threading(Threading::Serialized)
            .ok_or_else(|| Error::failure("MPI has been started in this process before"))?;
        if threading < Threading::Serialized {
            return Err(Error::failure("the MPI library cannot be called from several threads in turn")
                .with_remedy("use one that offers MPI_THREAD_SERIALIZED"));
        }
        let world = universe.world();
        let (rank, size) = (world.rank() as usize, world.size() as usize);
        if size < launch.size || launch.is_exact && size > launch.size {
            return Err(launch.refusal(
                &format!("MPI knows of {size}"),
                "use the launcher of the MPI that Pentad was built with, such as `srun --mpi=pmix`",
            ));
        }
        let node = world.split_shared(world.rank());
        let on_node = [node.rank(), node.size()].map(|number| number as usize);
        let mut peers = vec![0; on_node[1]];
        let is_open = !super::is_off("PENTAD_GPU_PEERS");
        node.all_gather_into(&if is_open { world.rank() } else { -1 }, &mut peers[..]);
        peers.retain(|_| is_open);
        drop(node);
        let incoming = (0..size).map(|_| VecDeque::new()).collect();
        let state =
            State { universe: Some(universe), outgoing: Vec::new(), incoming, heard: None, failure: None };
        Ok(Self { state: Mutex::new(state), rank, size, on_node, peers })
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for all ranks, and ends MPI. What was sent before a failure and never taken is thrown away.
    pub fn finish(&self) {
        let (mut state, world) = (self.lock(), SimpleCommunicator::world());
        let idle = |state: &mut State| {
            state.progress();
            state.incoming.iter_mut().for_each(|queue| queue.retain_mut(|transfer| !transfer.is_done()));
            std::thread::sleep(std::time::Duration::from_micros(200));
        };
        while !state.outgoing.is_empty() {
            idle(&mut state);
        }
        let mut barrier = world.immediate_barrier();
        while let Err(waiting) = barrier.test() {
            barrier = waiting;
            idle(&mut state);
        }
        while state.incoming.iter().any(|queue| !queue.is_empty()) {
            idle(&mut state);
        }
        state.failure.get_or_insert(Error::failure("MPI has ended"));
        state.universe = None;
    }
}

impl Drop for World {
    /// After a panic the others cannot be waited for. A process that leaves MPI running makes the launcher end them.
    fn drop(&mut self) {
        let mut state = self.lock();
        let transfers = (std::mem::take(&mut state.outgoing), std::mem::take(&mut state.incoming));
        std::mem::forget((state.universe.take(), transfers));
    }
}

impl Transport for World {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.size
    }

    fn on_node(&self) -> [usize; 2] {
        self.on_node
    }

    fn locate(&self, rank: usize) -> (usize, Distance) {
        (rank, if self.peers.contains(&(rank as i32)) { Distance::Machine } else { Distance::Network })
    }

    fn send(&self, to: usize, tag: Tag, buffer: MessageBuffer) -> Result<()> {
        let mut state = self.lock();
        state.failure.clone().map_or(Ok(()), Err)?;
        let (bytes, tag) = (buffer.values::<u8>(), mpi::Tag::from(tag));
        if bytes.len() < PIECE {
            state.post(to, buffer, tag);
        } else {
            bytes.chunks(PIECE).for_each(|piece| state.post(to, MessageBuffer::of(piece), tag | MORE));
            state.post(to, MessageBuffer::of::<u8>(&[]), tag);
        }
        state.progress();
        Ok(())
    }

    fn receive(&self, from: usize, tag: Tag) -> Result<MessageBuffer> {
        let (mut state, mut bytes) = (self.lock(), Vec::<u8>::new());
        state.failure.clone().map_or(Ok(()), Err)?;
        loop {
            match state.next(from, tag)? {
                Transfer { tag: MORE.., buffer, .. } => bytes.extend_from_slice(buffer.values()),
                Transfer { buffer, .. } => {
                    return Ok(if bytes.is_empty() { buffer } else { MessageBuffer::of(&bytes) });
                }
            }
        }
    }

    fn abort(&self, error: &Error) {
        let mut state = self.lock();
        if state.failure.is_none() {
            state.failure = Some(error.clone());
            (0..self.size)
                .filter(|&rank| rank != self.rank)
                .for_each(|rank| state.post(rank, MessageBuffer::of(&encode(error)), ABORT));
        }
    }
}
