//! Runs a grid on the calling thread: one block at a time, with a fibre for each CUDA thread.

use super::fault::{self, Fault};
use super::fibre;
use super::memory::{Guarded, POISON, at};
use super::module::Kernel;
use std::cell::{Cell, RefCell};

/// The most dynamic shared memory that a block can have, as on an H100.
pub const MAX_SHARED_BYTES: usize = 227 << 10;

const WARP: usize = 32;
const STACK_BYTES: usize = 512 << 10;

/// What a thread waits for others to do with it.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(dead_code, reason = "cuda.h makes the values")]
enum Operation {
    Barrier,
    Vote,
    Shuffle,
}

/// What cuda.h knows of the running thread.
#[repr(C)]
pub struct Context {
    thread_index: Cell<[u32; 3]>,
    block_index: Cell<[u32; 3]>,
    block_size: [u32; 3],
    grid_size: [u32; 3],
    shared: *mut u8,
    meet: unsafe extern "C" fn(Operation, u32, u32, u64, u32) -> u64,
}

#[derive(Clone, Copy)]
struct Request {
    operation: Operation,
    /// The lanes that take part in a vote or a shuffle.
    mask: u32,
    /// The lane that a shuffle reads.
    source: u32,
    value: u64,
    line: u32,
}

#[derive(Clone, Copy)]
enum State {
    New,
    Waiting(Request),
    /// It can go on, with this answer to its request.
    Ready(u64),
    Done,
    Crashed(Fault),
}

#[derive(Clone, Copy)]
struct Thread {
    state: State,
    stack_top: usize,
    stack_pointer: usize,
}

/// What a host thread keeps between launches, so that they allocate nothing.
#[derive(Default)]
struct Pool {
    threads: Vec<Thread>,
    stacks: Vec<Guarded>,
    /// The tops of the idle stacks. Threads that never wait all run on the last, which stays in cache.
    idle: Vec<usize>,
    shared: Option<Guarded>,
}

/// What the scheduler and the running fibre share.
struct Running<'a> {
    context: Context,
    kernel: &'a Kernel,
    arguments: &'a [*const u8],
    state: Cell<State>,
    /// The stack pointers of the two sides, each valid while the other runs.
    scheduler: Cell<usize>,
    fibre: Cell<usize>,
}

thread_local! {
    static POOL: RefCell<Pool> = RefCell::default();
    /// Set exactly while a fibre runs.
    static RUNNING: Cell<*const Running<'static>> = const { Cell::new(std::ptr::null()) };
}

/// The sizes of a launch.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: u32,
    pub shared_bytes: usize,
}

/// Runs a launch to its end, or says what went wrong. `locate` puts a stray address into words.
///
/// # Safety
///
/// `arguments` point at values of the sizes of the kernel's parameters, and the kernel's module is loaded.
/// The kernel touches no memory of the host's own.
pub unsafe fn run(
    kernel: &Kernel,
    shape: Shape,
    arguments: &[*const u8],
    locate: &dyn Fn(usize) -> String,
) -> Result<(), String> {
    fault::catch();
    POOL.with_borrow_mut(|pool| {
        if pool.shared.is_none() {
            pool.shared = Guarded::new(MAX_SHARED_BYTES);
        }
        let shared_end = pool.shared.as_ref().ok_or("the host has no room for shared memory")?.guard();
        let shared = shared_end - shape.shared_bytes.next_multiple_of(16);
        let context = Context {
            thread_index: Cell::default(),
            block_index: Cell::default(),
            block_size: [shape.block, 1, 1],
            grid_size: shape.grid,
            shared: at(shared),
            meet,
        };
        let (state, scheduler, fibre) = (Cell::new(State::New), Cell::new(0), Cell::new(0));
        let running = Running { context, kernel, arguments, state, scheduler, fibre };
        let mut block = Block { running: &running, pool, backwards: kernel.next_is_backwards(), locate };
        let static_shared = kernel.static_shared();
        let [nx, ny, nz] = shape.grid.map(|blocks| blocks as usize);
        for number in ordered(nx * ny * nz, block.backwards) {
            let index = [number % nx, number / nx % ny, number / nx / ny].map(|index| index as u32);
            running.context.block_index.set(index);
            // SAFETY: both are this host thread's, and no fibre is alive to use them. Each thread of the
            // kernel sets cuda.h's one other thread-local variable when it starts.
            unsafe {
                static_shared.cast::<u8>().write_bytes(POISON, static_shared.len());
                at(shared).write_bytes(POISON, shared_end - shared);
            }
            block.run().map_err(|problem| {
                // The abandoned fibres hold stacks, and a stray write may have reached shared memory.
                *block.pool = Pool::default();
                format!("in block {index:?}, {problem}")
            })?;
        }
        Ok(())
    })
}

fn ordered(len: usize, backwards: bool) -> impl Iterator<Item = usize> {
    (0..len).map(move |index| if backwards { len - 1 - index } else { index })
}

/// The scheduler of the block that `running` names.
struct Block<'a> {
    running: &'a Running<'a>,
    pool: &'a mut Pool,
    backwards: bool,
    locate: &'a dyn Fn(usize) -> String,
}

impl Block<'_> {
    fn run(&mut self) -> Result<(), String> {
        let len = self.running.context.block_size[0] as usize;
        self.pool.threads.clear();
        self.pool.threads.resize(len, Thread { state: State::New, stack_top: 0, stack_pointer: 0 });
        loop {
            for warp in ordered(len.div_ceil(WARP), self.backwards) {
                self.run_warp(warp * WARP..len.min((warp + 1) * WARP))?;
            }
            let threads = &mut self.pool.threads;
            let Some(count) =
                threads.iter().filter_map(Thread::request).map(|r| r.value).reduce(|a, b| a + b)
            else {
                return Ok(());
            };
            for thread in threads.iter_mut().filter(|thread| thread.request().is_some()) {
                thread.state = State::Ready(count);
            }
        }
    }

    /// Runs a warp until each of its threads has ended or is at the block's barrier.
    fn run_warp(&mut self, warp: std::ops::Range<usize>) -> Result<(), String> {
        loop {
            for lane in ordered(warp.len(), self.backwards) {
                self.resume(warp.start + lane)?;
            }
            if !answer_warp(&mut self.pool.threads[warp.clone()]) {
                return check_stopped_warp(&self.pool.threads[warp.clone()], warp.start);
            }
        }
    }

    /// Runs a thread, if it can run, until it waits or ends.
    fn resume(&mut self, index: usize) -> Result<(), String> {
        let mut thread = self.pool.threads[index];
        match thread.state {
            State::Ready(_) => {}
            State::New => {
                thread.stack_top = self.pool.take_stack().ok_or("the host has no room for a stack")?;
                // SAFETY: the stack was idle, and its top is a multiple of 16.
                thread.stack_pointer = unsafe { fibre::prepare(thread.stack_top, start) };
            }
            _ => return Ok(()),
        }
        let running = self.running;
        running.context.thread_index.set([index as u32, 0, 0]);
        running.state.set(thread.state);
        RUNNING.set(std::ptr::from_ref(running).cast());
        // SAFETY: the pointer is fresh from `prepare`, or from this fibre's last switch back.
        unsafe { fibre::switch(running.scheduler.as_ptr(), thread.stack_pointer) };
        RUNNING.set(std::ptr::null());
        let state = running.state.get();
        self.pool.threads[index] = Thread { state, stack_pointer: running.fibre.get(), ..thread };
        match state {
            State::Done => self.pool.idle.push(thread.stack_top),
            State::Crashed(fault) => return Err(format!("thread {index} {}", self.explain(fault))),
            _ => {}
        }
        Ok(())
    }

    fn explain(&self, fault: Fault) -> String {
        match fault {
            Fault::Division => "divides an integer by zero".into(),
            Fault::Trap => "makes a misaligned access, indexes outside an array, or traps".into(),
            Fault::Address(address) if self.pool.shared.iter().any(|shared| shared.surrounds(address)) => {
                let offset = address.wrapping_sub(self.running.context.shared.addr()).cast_signed();
                format!("touches byte {offset}, outside its dynamic shared memory")
            }
            Fault::Address(address) if self.pool.stacks.iter().any(|stack| stack.surrounds(address)) => {
                "overruns its stack".into()
            }
            Fault::Address(address) => format!("touches {}", (self.locate)(address)),
        }
    }
}

impl Pool {
    fn take_stack(&mut self) -> Option<usize> {
        self.idle.pop().or_else(|| {
            let stack = Guarded::new(STACK_BYTES)?;
            // Tops at the same offset in their pages would all compete for a few sets of the cache.
            let top = stack.guard() - self.stacks.len() * 320 % 4096;
            self.stacks.push(stack);
            Some(top)
        })
    }
}

impl Thread {
    fn request(&self) -> Option<Request> {
        if let State::Waiting(request) = self.state { Some(request) } else { None }
    }
}

/// The lanes of a warp that pass a test, as a mask.
fn lanes(warp: &[Thread], test: impl Fn(&Thread) -> bool) -> u32 {
    warp.iter().enumerate().fold(0, |mask, (lane, thread)| mask | u32::from(test(thread)) << lane)
}

/// Completes the votes and shuffles at which all their living lanes have arrived, and says if any were.
fn answer_warp(warp: &mut [Thread]) -> bool {
    let alive = lanes(warp, |thread| !matches!(thread.state, State::Done));
    let mut answered = false;
    for first in 0..warp.len() {
        let Some(Request { operation, mask, .. }) = warp[first].request() else { continue };
        if operation == Operation::Barrier {
            continue;
        }
        let agrees = |other: Request| other.operation == operation && other.mask == mask;
        let group = lanes(warp, |thread| thread.request().is_some_and(agrees));
        if mask >> first & 1 == 0 || group & mask != alive & mask {
            continue;
        }
        let (mut values, mut votes) = ([u64::MAX; WARP], 0);
        let members = || (0..WARP).filter(|lane| (group & mask) >> lane & 1 == 1);
        for lane in members() {
            values[lane] = warp[lane].request().map_or(0, |request| request.value);
            votes |= (values[lane] & 1) << lane;
        }
        for lane in members() {
            let source = warp[lane].request().map_or(lane, |request| request.source as usize % WARP);
            warp[lane].state =
                State::Ready(if operation == Operation::Vote { votes } else { values[source] });
        }
        answered = true;
    }
    answered
}

/// A warp that cannot go on by itself must have all its living threads at one barrier.
fn check_stopped_warp(warp: &[Thread], first: usize) -> Result<(), String> {
    let waiting = || (first..).zip(warp).filter_map(|(index, thread)| Some((index, thread.request()?)));
    if let Some((index, Request { mask, line, .. })) =
        waiting().find(|(_, r)| r.operation != Operation::Barrier)
    {
        let lane = index % WARP;
        let why = if mask >> lane & 1 == 0 { "that leave out its own" } else { "that do not all come" };
        return Err(format!("deadlock: thread {index} waits at line {line} for lanes {mask:#010x} {why}"));
    }
    let Some((index, Request { line, .. })) = waiting().next() else { return Ok(()) };
    match waiting().find(|(_, other)| other.line != line) {
        None => Ok(()),
        Some((other, request)) => Err(format!(
            "deadlock: threads {index} and {other} of one warp are at the barriers of lines {line} and {}",
            request.line
        )),
    }
}

/// Hands control back to the scheduler, and gives the state in which the fibre is resumed.
///
/// # Safety
///
/// A fibre is running on this host thread, and the caller is that fibre or its signal's handler.
unsafe fn suspend(state: State) -> State {
    // SAFETY: `RUNNING` is valid while a fibre runs, and is the same whenever this one does. The scheduler
    // saved its stack pointer when it switched here.
    unsafe {
        let running = &*RUNNING.get();
        running.state.set(state);
        fibre::switch(running.fibre.as_ptr(), running.scheduler.get());
        running.state.get()
    }
}

unsafe extern "C" fn start() {
    // SAFETY: only `resume` switches here, and the caller of `run` vouches for the kernel and its
    // arguments. A fibre that is done is never resumed, so this does not return.
    unsafe {
        let running = &*RUNNING.get();
        (running.kernel.entry.run)(&running.context, running.arguments.as_ptr());
        suspend(State::Done);
    }
}

unsafe extern "C" fn meet(operation: Operation, mask: u32, source: u32, value: u64, line: u32) -> u64 {
    // SAFETY: only kernels call this, and they run on fibres.
    match unsafe { suspend(State::Waiting(Request { operation, mask, source, value, line })) } {
        State::Ready(answer) => answer,
        _ => unreachable!("a waiting thread is resumed only with an answer"),
    }
}

/// For a signal's handler: ends the running fibre for good. It returns only if none is running.
pub fn abandon(fault: Fault) {
    if !RUNNING.get().is_null() {
        // SAFETY: a fibre is running, and neither its frames nor the handler's have anything to drop.
        unsafe { suspend(State::Crashed(fault)) };
    }
}
