//! CUDA, loaded and compiled at run time.
//!
//! A [`Gpu`] is one stream of work on one card. Its buffers, kernels and graphs all use that stream,
//! so their operations happen in the order of the calls. The types here check bounds and limits and
//! own the resources; a [`Driver`] does the raw work.

mod bandwidth;
mod buffer;
mod context;
mod cuda;
mod cufft;
mod declaration;
pub mod driver;
mod event;
mod kernel;
mod nvrtc;
mod queue;
mod search;
mod sharing;
mod system;
mod timer;

pub(crate) use bandwidth::varied_words;
pub use buffer::Buffer;
pub use cufft::{Cufft, RealTransforms};
pub use declaration::{Address, ConstPointer, CudaStruct, CudaType, Pointer};
pub use driver::{Driver, Properties};
pub use event::Event;
pub use kernel::{Arg, Graph, Kernel, Module};
pub use nvrtc::{Compiled, Nvrtc};
pub use queue::{CompileQueue, QueuedModule};
pub use search::set_python_path;
pub(crate) use sharing::Pin;
pub(crate) use system::System;
pub use timer::{ActivityClock, QueuedTiming, Timer};

use crate::stopwatch::Stopwatch;
use crate::{Error, Result};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// `source` behind the prelude, with its own line numbers in the compiler's messages.
pub fn with_prelude(name: &str, source: &str) -> String {
    format!("{}#line 1 \"{}.cu\"\n{source}\n", include_str!("prelude.cuh"), file_stem(name))
}

/// A module's name as it can stand in a path or a string literal.
fn file_stem(name: &str) -> String {
    name.trim_end_matches(".cu").replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

/// Locks a mutex whose content is valid wherever a holder may have panicked.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// An opened GPU. Clones share its stream.
#[derive(Clone, Debug)]
pub struct Gpu {
    driver: Arc<dyn Driver>,
    /// While a graph is being recorded, the modules that it must keep alive.
    recording: Arc<Mutex<Option<Vec<Module>>>>,
    pub(crate) stopwatch: Stopwatch,
}

impl Gpu {
    /// The GPU behind a driver.
    pub fn new(driver: Arc<dyn Driver>) -> Self {
        Self { driver, recording: Arc::default(), stopwatch: Stopwatch::default() }
    }

    /// Opens the CUDA GPU with this number, if the driver, the card and NVRTC all work.
    pub fn open(number: usize) -> Result<Self> {
        Ok(Self::new(Arc::new(cuda::Cuda::open(&System::start()?, number)?)))
    }

    /// The number of GPUs that the driver shows, if there is a driver.
    pub(crate) fn count() -> usize {
        System::start().map_or(0, |system| system.gpus)
    }

    /// The first GPU that opens, or the reason why GPU 0 does not.
    pub(crate) fn first_that_works() -> Result<Self> {
        let gpus = System::start()?.gpus;
        Self::open(0).or_else(|error| (1..gpus).find_map(|number| Self::open(number).ok()).ok_or(error))
    }

    /// The same card with a stream of its own, which compiles its own modules.
    pub fn fork(&self) -> Result<Self> {
        Ok(Self { stopwatch: self.stopwatch.clone(), ..Self::new(self.driver.fork()?) })
    }

    /// The `N` of `cuda:N`.
    pub fn number(&self) -> usize {
        self.driver.number()
    }

    /// CUDA's handle of the stream, for another library to make it wait. The emulator has none.
    pub fn stream(&self) -> Result<Option<usize>> {
        Ok(self.driver.native_stream()?.map(|(_, stream)| stream.pointer::<u8>().expose_provenance()))
    }

    /// The card's name and limits.
    pub fn properties(&self) -> &Properties {
        self.driver.properties()
    }

    /// Where the time of the run that uses it goes.
    pub fn stopwatch(&self) -> &Stopwatch {
        &self.stopwatch
    }

    /// The card's memory that is free now.
    pub fn free_bytes(&self) -> Result<u64> {
        self.driver.free_bytes()
    }

    /// Waits for all the work so far, and reports any fault in it.
    pub fn synchronize(&self) -> Result<()> {
        self.forbid_recording("wait for the GPU")?;
        self.driver.synchronize()
    }

    /// The seconds that the GPU takes over what `work` gives it.
    pub fn time(&self, work: impl FnOnce() -> Result<()>) -> Result<f64> {
        self.forbid_recording("time the GPU")?;
        let mut work = Some(work);
        self.driver.time(&mut || work.take().map_or(Ok(()), |work| work()))
    }

    /// Records the launches and clears in `work`, without running them, as a graph.
    ///
    /// The graph keeps the arguments' values of this moment.
    pub fn record(&self, work: impl FnOnce() -> Result<()>) -> Result<Graph> {
        self.forbid_recording("record a second graph")?;
        self.driver.begin_capture()?;
        *lock(&self.recording) = Some(Vec::new());
        // However `work` ends, the stream must leave capture mode to be of any further use.
        let outcome = catch_unwind(AssertUnwindSafe(work));
        let handle = self.driver.end_capture();
        let modules = lock(&self.recording).take().unwrap_or_default();
        let graph = handle.map(|handle| Graph::new(self.clone(), handle, modules));
        outcome.unwrap_or_else(|panic| resume_unwind(panic)).and(graph)
    }

    fn forbid_recording(&self, action: &str) -> Result<()> {
        if lock(&self.recording).is_some() {
            return Err(Error::failure(format!("cannot {action} while a graph is being recorded"))
                .with_remedy("a graph holds only launches and clears: do the rest before or after"));
        }
        Ok(())
    }

    /// Lets queued work finish before a resource goes. A fault persists, so the next call reports it.
    fn settle(&self) {
        let _ = self.synchronize();
    }
}
