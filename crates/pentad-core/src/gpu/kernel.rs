//! Compiled code, and the two ways to run it: one launch, or a recorded graph of many.

use super::driver::{Function, Handle, Launch, MAX_ARGUMENTS};
use super::{Buffer, Gpu, lock, with_prelude};
use crate::stopwatch::Activity;
use crate::{Error, Result};
use bytemuck::Pod;
use std::sync::Arc;

/// The most blocks along each axis, on every card since sm_30.
const MAX_GRID: [usize; 3] = [i32::MAX as usize, 65_535, 65_535];

/// A compiled source. It stays loaded while a clone, a kernel or a graph needs it.
#[derive(Clone, Debug)]
pub struct Module(Arc<Loaded>);

#[derive(Debug)]
struct Loaded {
    gpu: Gpu,
    name: String,
    handle: Handle,
}

impl Drop for Loaded {
    fn drop(&mut self) {
        self.gpu.settle();
        // SAFETY: no kernel or graph refers to the module any more, and its launches have finished.
        unsafe { self.gpu.driver.unload(self.handle) }
    }
}

impl Gpu {
    /// Compiles CUDA C++ behind the prelude, or finds it in the cache. `name` appears in messages.
    ///
    /// Several threads can compile at once.
    pub fn compile(&self, name: &str, source: &str) -> Result<Module> {
        let _timing = self.stopwatch.time(Activity::Compiling);
        let handle = self.driver.load(name, &with_prelude(name, source))?;
        Ok(Module(Arc::new(Loaded { gpu: self.clone(), name: name.into(), handle })))
    }
}

impl Module {
    /// The `extern "C" __global__` function of this name.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        // SAFETY: `self` keeps the module alive.
        let function = unsafe { self.0.gpu.driver.function(self.0.handle, name)? }.ok_or_else(|| {
            Error::failure(format!("the module `{}` has no kernel `{name}`", self.0.name))
                .with_remedy("declare it `extern \"C\" __global__`")
        })?;
        Ok(Kernel { module: self.clone(), name: name.into(), function, shared_bytes: 0, starts_early: false })
    }
}

/// A function that the GPU which compiled it can launch.
#[derive(Clone, Debug)]
pub struct Kernel {
    module: Module,
    name: Arc<str>,
    function: Function,
    shared_bytes: usize,
    starts_early: bool,
}

impl Kernel {
    /// The registers that a thread uses.
    pub fn registers(&self) -> usize {
        self.function.registers
    }

    /// The local memory that a thread uses: spilled registers, and arrays with computed indices.
    pub fn local_bytes(&self) -> usize {
        self.function.local_bytes
    }

    /// The largest block, given the kernel's registers and launch bounds.
    pub fn max_threads(&self) -> usize {
        self.function.max_threads
    }

    /// The same kernel with this much dynamic shared memory in each block.
    pub fn with_shared_bytes(&self, bytes: usize) -> Result<Self> {
        let card = self.gpu().properties().shared_bytes_per_block;
        let limit = card.saturating_sub(self.function.static_shared_bytes);
        if bytes > limit {
            return Err(self.refusal(format!("{bytes} bytes of dynamic shared memory: the limit is {limit}")));
        }
        // SAFETY: `self.module` keeps the function alive.
        unsafe { self.gpu().driver.allow_shared(self.function.handle, bytes)? };
        Ok(Self { shared_bytes: bytes, ..self.clone() })
    }

    /// The same kernel with programmatic dependent launch, where the card has it: its blocks start as soon as those of
    /// the stream's previous kernel have returned, which hides a part of the launch.
    ///
    /// # Safety
    ///
    /// Each of its threads calls `wait_for_previous_kernel` before it returns, writes to global memory, or reads what
    /// the previous kernel may write.
    pub unsafe fn starting_early(self) -> Result<Self> {
        // SAFETY: `self.module` keeps the function alive.
        Ok(Self { starts_early: unsafe { self.gpu().driver.can_start_early(self.function.handle)? }, ..self })
    }

    /// How many blocks of this size a multiprocessor runs at once: none if they are too large.
    pub fn blocks_per_multiprocessor(&self, threads: usize) -> Result<usize> {
        if !(1..=self.max_threads()).contains(&threads) {
            return Ok(0);
        }
        // SAFETY: `self.module` keeps the function alive.
        unsafe { self.gpu().driver.occupancy(self.function.handle, threads, self.shared_bytes) }
    }

    /// Queues `grid` blocks of `block` threads each. An empty grid does nothing.
    ///
    /// # Safety
    ///
    /// `args` match the kernel's parameters in number, size and layout, and with them the kernel touches
    /// only live buffers, within their bounds and without data races.
    pub unsafe fn launch(&self, grid: [usize; 3], block: usize, args: &[Arg<'_>]) -> Result<()> {
        if grid.contains(&0) {
            return Ok(());
        }
        if grid.iter().zip(&MAX_GRID).any(|(blocks, limit)| blocks > limit) {
            return Err(self.refusal(format!("a grid of {grid:?} blocks: the limit is {MAX_GRID:?}")));
        }
        if !(1..=self.max_threads()).contains(&block) {
            return Err(
                self.refusal(format!("blocks of {block} threads: the limit is {}", self.max_threads()))
            );
        }
        if args.len() > MAX_ARGUMENTS {
            return Err(self.refusal(format!("{} arguments: the limit is {MAX_ARGUMENTS}", args.len())));
        }
        if let Some(modules) = &mut *lock(&self.gpu().recording)
            && !modules.iter().any(|module| Arc::ptr_eq(&module.0, &self.module.0))
        {
            modules.push(self.module.clone());
        }
        let launch = Launch {
            name: &self.name,
            function: self.function.handle,
            grid: grid.map(|blocks| blocks as u32),
            block: block as u32,
            shared_bytes: self.shared_bytes as u32,
            starts_early: self.starts_early,
            args,
        };
        // SAFETY: `self.module` keeps the function alive, and the caller vouches for the arguments.
        unsafe { self.gpu().driver.launch(launch) }
    }

    fn gpu(&self) -> &Gpu {
        &self.module.0.gpu
    }

    fn refusal(&self, what: String) -> Error {
        Error::failure(format!("the kernel `{}` cannot have {what}", self.name))
    }
}

/// One argument of a launch.
#[derive(Clone, Copy, Debug)]
pub struct Arg<'a>(Content<'a>);

#[derive(Clone, Copy, Debug)]
enum Content<'a> {
    Address(u64),
    Value(&'a [u8]),
}

impl<'a> Arg<'a> {
    /// A pointer to the buffer's first element.
    pub fn of<T>(buffer: &Buffer<T>) -> Self {
        Self(Content::Address(buffer.address()))
    }

    /// A number, a `#[repr(C)]` struct, or a `u64` address as a pointer.
    pub fn value<T: Pod>(value: &'a T) -> Self {
        Self(Content::Value(bytemuck::bytes_of(value)))
    }

    /// A struct whose size is known only at run time, as its fields one after another.
    pub fn values<T: Pod>(values: &'a [T]) -> Self {
        Self(Content::Value(bytemuck::cast_slice(values)))
    }

    /// What the kernel receives.
    pub fn bytes(&self) -> &[u8] {
        match &self.0 {
            Content::Address(address) => bytemuck::bytes_of(address),
            Content::Value(bytes) => bytes,
        }
    }
}

/// Recorded launches, which cost the host far less together than one by one.
#[derive(Debug)]
pub struct Graph {
    gpu: Gpu,
    handle: Handle,
    _modules: Vec<Module>,
}

impl Graph {
    pub(super) fn new(gpu: Gpu, handle: Handle, modules: Vec<Module>) -> Self {
        Self { gpu, handle, _modules: modules }
    }

    /// Queues the recorded work, with the arguments that it was recorded with.
    ///
    /// # Safety
    ///
    /// Every buffer that the recorded work touches is still alive, and the contract of
    /// [`Kernel::launch`] holds for each launch with the buffers' present content.
    pub unsafe fn launch(&self) -> Result<()> {
        self.gpu.forbid_recording("launch a graph")?;
        // SAFETY: `self` keeps the graph and its modules alive, and the caller vouches for the buffers.
        unsafe { self.gpu.driver.launch_graph(self.handle) }
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: `self` owns the graph. A driver lets the launches that are under way finish.
        unsafe { self.gpu.driver.destroy_graph(self.handle) }
    }
}
