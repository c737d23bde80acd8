//! The raw operations behind a [`Gpu`](super::Gpu), which CUDA and the tests' emulator provide.

use super::Arg;
use super::context::Current;
use crate::Result;
use crate::report::binary_size;
use std::fmt;
use std::sync::Arc;

/// The most arguments that a kernel can have. A struct counts as one.
pub const MAX_ARGUMENTS: usize = 64;

/// A card's name and limits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Properties {
    /// The product's name.
    pub name: String,
    /// The compute capability times ten: 90 for an H100.
    pub architecture: u32,
    /// The number of multiprocessors.
    pub multiprocessors: usize,
    /// The most shared memory that a block can opt in to.
    pub shared_bytes_per_block: usize,
    /// The size of the second-level cache.
    pub l2_bytes: usize,
    /// The size of the memory.
    pub total_bytes: u64,
    /// Whether the kernels really run on the host, so that timings mean nothing.
    pub emulated: bool,
}

impl fmt::Display for Properties {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, architecture, multiprocessors, .. } = self;
        let memory = binary_size(self.total_bytes);
        write!(f, "{name}, sm_{architecture}, {multiprocessors} multiprocessors, {memory}")
    }
}

/// What lets another process on the machine open an allocation.
pub type IpcHandle = [u8; 64];

/// A module, function, graph or event, as the driver that made it knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handle(usize);

impl Handle {
    /// The handle of the object at `pointer`.
    pub fn new<T>(pointer: *mut T) -> Self {
        Self(pointer.expose_provenance())
    }

    /// The pointer that the handle was made from.
    pub fn pointer<T>(self) -> *mut T {
        std::ptr::with_exposed_provenance_mut(self.0)
    }
}

/// A compiled kernel and what it uses.
#[derive(Clone, Copy, Debug)]
pub struct Function {
    /// Valid as long as its module is.
    pub handle: Handle,
    /// Registers for each thread.
    pub registers: usize,
    /// Local memory for each thread.
    pub local_bytes: usize,
    /// Shared memory of a size fixed in the source, for each block.
    pub static_shared_bytes: usize,
    /// The largest block that can run it.
    pub max_threads: usize,
}

/// One launch, whose sizes are not zero and are within the card's limits.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    /// The kernel's name, for errors.
    pub name: &'a str,
    /// The kernel.
    pub function: Handle,
    /// Blocks along each axis.
    pub grid: [u32; 3],
    /// Threads in a block.
    pub block: u32,
    /// Dynamic shared memory for each block.
    pub shared_bytes: u32,
    /// Whether it may start before the previous kernel has ended. See [`Driver::can_start_early`].
    pub starts_early: bool,
    /// At most [`MAX_ARGUMENTS`].
    pub args: &'a [Arg<'a>],
}

/// One stream on one card. Any thread may call any method.
///
/// # Safety
///
/// The unsafe methods all ask the same: each handle came from this driver and is still alive, and each
/// range of addresses lies in one of its live allocations.
#[expect(clippy::missing_safety_doc, reason = "the trait states the one contract of its methods")]
pub trait Driver: fmt::Debug + Send + Sync {
    /// The card's number.
    fn number(&self) -> usize;

    /// The card's name and limits.
    fn properties(&self) -> &Properties;

    /// Another stream on the same card.
    fn fork(&self) -> Result<Arc<dyn Driver>>;

    /// CUDA's own stream, for other libraries to queue work on while its context is current.
    fn native_stream(&self) -> Result<Option<(Current, Handle)>> {
        Ok(None)
    }

    /// The memory that is free now.
    fn free_bytes(&self) -> Result<u64>;

    /// The address of `bytes > 0` new bytes of any content, or `None` if there is no room.
    fn allocate(&self, bytes: usize) -> Result<Option<u64>>;

    /// Ends the allocation that starts at `address`.
    unsafe fn free(&self, address: u64);

    /// Queues the zeroing of a range.
    unsafe fn clear(&self, address: u64, bytes: usize) -> Result<()>;

    /// Queues a copy between two ranges that do not overlap.
    unsafe fn copy(&self, from: u64, to: u64, bytes: usize) -> Result<()>;

    /// Copies to the card after the work so far, and waits.
    unsafe fn write(&self, address: u64, bytes: &[u8]) -> Result<()>;

    /// Copies from the card after the work so far, and waits.
    unsafe fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()>;

    /// Pins whole pages of the host's memory, which makes copies of them faster, and says whether it could.
    unsafe fn pin(&self, _start: Handle, _bytes: usize) -> bool {
        false
    }

    /// Ends the pin that starts there.
    unsafe fn unpin(&self, _start: Handle) {}

    /// The IPC handle of the allocation that starts at `address`, if other processes can open it.
    unsafe fn export(&self, _address: u64) -> Option<IpcHandle> {
        None
    }

    /// The address of another process's allocation, if this card can read it. Its range counts as a live one.
    fn import(&self, _ticket: &IpcHandle) -> Option<u64> {
        None
    }

    /// Compiles and loads a source that already has its prelude.
    fn load(&self, name: &str, source: &str) -> Result<Handle>;

    /// Ends a module and its functions.
    unsafe fn unload(&self, module: Handle);

    /// The module's kernel of this name, if it has one.
    unsafe fn function(&self, module: Handle, name: &str) -> Result<Option<Function>>;

    /// Lets a function be launched with at least this much dynamic shared memory.
    unsafe fn allow_shared(&self, function: Handle, bytes: usize) -> Result<()>;

    /// How many such blocks fit on a multiprocessor at once.
    unsafe fn occupancy(&self, function: Handle, threads: usize, shared_bytes: usize) -> Result<usize>;

    /// Whether the card, the driver and the function's code all have programmatic dependent launch.
    unsafe fn can_start_early(&self, _function: Handle) -> Result<bool> {
        Ok(false)
    }

    /// Queues a kernel, under the contract of [`Kernel::launch`](super::Kernel::launch) as well.
    unsafe fn launch(&self, launch: Launch<'_>) -> Result<()>;

    /// Waits for the work so far.
    fn synchronize(&self) -> Result<()>;

    /// Marks the end of the work so far.
    fn record_event(&self) -> Result<Handle>;

    /// Whether the work before an event is done, after waiting for it or not.
    unsafe fn query_event(&self, event: Handle, waits: bool) -> Result<bool>;

    /// Ends an event.
    unsafe fn destroy_event(&self, event: Handle);

    /// Calls `work` once, and gives the seconds that the card spent on what it queued.
    fn time(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<f64>;

    /// From now on, records what would be queued.
    fn begin_capture(&self) -> Result<()>;

    /// Stops recording, even if it fails, and makes a graph of the record.
    fn end_capture(&self) -> Result<Handle>;

    /// Queues a graph, under the contract of [`Graph::launch`](super::Graph::launch) as well.
    unsafe fn launch_graph(&self, graph: Handle) -> Result<()>;

    /// Ends a graph.
    unsafe fn destroy_graph(&self, graph: Handle);
}
