//! The emulator as a driver: work is done at once, in host memory.

use super::block::{self, MAX_SHARED_BYTES, Shape};
use super::memory::{Guarded, at};
use super::module::{Kernel, Module};
use crate::Log;
use pentad_core::gpu::driver::{Driver, Function, Handle, Launch, MAX_ARGUMENTS, Properties};
use pentad_core::{Error, Result};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

/// Locks a mutex whose content is valid wherever a test may have panicked.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What the streams of one emulated card share.
#[derive(Debug)]
struct Card {
    properties: Properties,
    /// The architectures for which NVRTC must accept each source.
    nvrtc_targets: &'static [u32],
    buffers: Mutex<Vec<Guarded>>,
    log: Arc<Mutex<Log>>,
}

/// One step of a graph.
#[derive(Debug)]
enum Work {
    Clear { address: u64, bytes: usize },
    Copy { from: u64, to: u64, bytes: usize },
    Launch { kernel: Handle, shape: Shape, arguments: Vec<Vec<u8>> },
}

/// One stream.
#[derive(Debug)]
pub struct Emulator {
    card: Arc<Card>,
    /// The graph being recorded. The lock is held while work is done, which makes the stream serial.
    stream: Mutex<Option<Vec<Work>>>,
}

impl Emulator {
    pub fn new(nvrtc_targets: &'static [u32], log: Arc<Mutex<Log>>) -> Self {
        let properties = Properties {
            name: "emulated GPU".into(),
            architecture: 90,
            multiprocessors: 4,
            shared_bytes_per_block: MAX_SHARED_BYTES,
            l2_bytes: 50 << 20,
            total_bytes: 4 << 30,
            emulated: true,
        };
        let card = Card { properties, nvrtc_targets, buffers: Mutex::default(), log };
        Self { card: Arc::new(card), stream: Mutex::default() }
    }

    /// # Safety
    ///
    /// As for [`Card::perform`], now or whenever the graph being recorded is launched.
    unsafe fn submit(&self, work: Work) -> Result<()> {
        match &mut *lock(&self.stream) {
            Some(graph) => graph.push(work),
            // SAFETY: the caller vouches for the work.
            None => unsafe { self.card.perform(&work)? },
        }
        Ok(())
    }
}

impl Card {
    /// # Safety
    ///
    /// The work's ranges and kernel are alive, and its arguments fit the kernel.
    unsafe fn perform(&self, work: &Work) -> Result<()> {
        // SAFETY: the caller vouches for all that is used.
        unsafe {
            match *work {
                Work::Clear { address, bytes } => at(address as usize).write_bytes(0, bytes),
                Work::Copy { from, to, bytes } => at(to as usize).copy_from(at(from as usize), bytes),
                Work::Launch { kernel, shape, ref arguments } => {
                    self.run(&*kernel.pointer(), shape, arguments.iter().map(Vec::as_slice))?;
                }
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// The kernel's module is loaded, and the arguments fit the kernel.
    unsafe fn run<'a>(
        &self,
        kernel: &Kernel,
        shape: Shape,
        arguments: impl Iterator<Item = &'a [u8]>,
    ) -> Result<()> {
        let mut pointers = [std::ptr::null(); MAX_ARGUMENTS];
        for (pointer, argument) in pointers.iter_mut().zip(arguments) {
            *pointer = argument.as_ptr();
        }
        // SAFETY: the caller vouches for the kernel and its arguments.
        let outcome = unsafe { block::run(kernel, shape, &pointers, &|address| self.locate(address)) };
        let damage = lock(&self.buffers)
            .iter()
            .fold(None, |first, buffer| first.or(buffer.damage().inspect(|_| buffer.poison_margins())));
        outcome
            .and_then(|()| {
                damage.map_or(Ok(()), |address| Err(format!("it writes {}", self.locate(address))))
            })
            .map_err(|problem| Error::failure(format!("the kernel `{}` fails: {problem}", kernel.name)))
    }

    fn log_copy(&self, bytes: usize) {
        let mut log = lock(&self.log);
        (log.copies, log.copied_bytes) = (log.copies + 1, log.copied_bytes + bytes);
    }

    fn locate(&self, address: usize) -> String {
        match lock(&self.buffers).iter().find(|buffer| buffer.surrounds(address)) {
            Some(buffer) => {
                let offset = address.wrapping_sub(buffer.start()).cast_signed();
                format!("byte {offset} of a buffer of {} bytes", buffer.len())
            }
            None => format!("the address {address:#x}, which is near no buffer"),
        }
    }
}

impl Driver for Emulator {
    fn number(&self) -> usize {
        0
    }

    fn properties(&self) -> &Properties {
        &self.card.properties
    }

    fn fork(&self) -> Result<Arc<dyn Driver>> {
        Ok(Arc::new(Self { card: self.card.clone(), stream: Mutex::default() }))
    }

    fn free_bytes(&self) -> Result<u64> {
        let used: usize = lock(&self.card.buffers).iter().map(Guarded::len).sum();
        Ok(self.card.properties.total_bytes.saturating_sub(used as u64))
    }

    fn allocate(&self, bytes: usize) -> Result<Option<u64>> {
        let fits = bytes as u64 <= self.free_bytes()?;
        Ok(fits.then(|| Guarded::new(bytes)).flatten().map(|buffer| {
            let address = buffer.start() as u64;
            lock(&self.card.buffers).push(buffer);
            address
        }))
    }

    unsafe fn free(&self, address: u64) {
        lock(&self.card.buffers).retain(|buffer| buffer.start() as u64 != address);
    }

    unsafe fn clear(&self, address: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for the range.
        unsafe { self.submit(Work::Clear { address, bytes }) }
    }

    unsafe fn copy(&self, from: u64, to: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for the ranges.
        unsafe { self.submit(Work::Copy { from, to, bytes }) }
    }

    unsafe fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        self.card.log_copy(bytes.len());
        let _stream = lock(&self.stream);
        // SAFETY: the caller vouches for the range, which no slice of the host's can overlap.
        unsafe { at(address as usize).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }

    unsafe fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        self.card.log_copy(bytes.len());
        let _stream = lock(&self.stream);
        // SAFETY: the caller vouches for the range, which no slice of the host's can overlap.
        unsafe { at(address as usize).copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
        Ok(())
    }

    fn load(&self, name: &str, source: &str) -> Result<Handle> {
        lock(&self.card.log).modules.push((name.into(), std::thread::current().id()));
        for &architecture in self.card.nvrtc_targets {
            crate::compile_for_card(name, source, architecture)?;
        }
        Ok(Handle::new(Box::into_raw(Box::new(Module::load(name, source)?))))
    }

    unsafe fn unload(&self, module: Handle) {
        // SAFETY: the caller gives up a handle from `load`.
        drop(unsafe { Box::<Module>::from_raw(module.pointer()) });
    }

    unsafe fn function(&self, module: Handle, name: &str) -> Result<Option<Function>> {
        // SAFETY: the caller keeps the module alive, and the module its kernels.
        unsafe {
            Ok((*module.pointer::<Module>()).kernel(name).map(|kernel| Function {
                handle: Handle::new(kernel.cast_mut()),
                registers: 32,
                local_bytes: 0,
                static_shared_bytes: 0,
                max_threads: (*kernel).entry.max_threads.min(1024),
            }))
        }
    }

    unsafe fn allow_shared(&self, _: Handle, _: usize) -> Result<()> {
        Ok(())
    }

    unsafe fn occupancy(&self, _: Handle, threads: usize, shared_bytes: usize) -> Result<usize> {
        // An H100 holds 32 blocks or 64 warps, and sets aside 1 KiB of shared memory for each block.
        Ok((64 / threads.div_ceil(32)).min((MAX_SHARED_BYTES + 1024) / (shared_bytes + 1024)).min(32))
    }

    unsafe fn launch(&self, launch: Launch<'_>) -> Result<()> {
        // SAFETY: the caller keeps the function alive.
        let kernel: &Kernel = unsafe { &*launch.function.pointer() };
        let arguments = launch.args.iter().map(|arg| arg.bytes());
        let sizes = arguments.clone().map(<[u8]>::len);
        if !sizes.clone().eq(kernel.parameters().iter().copied()) {
            return Err(Error::failure(format!(
                "the kernel `{}` takes arguments of {:?} bytes, but is given {:?}",
                launch.name,
                kernel.parameters(),
                sizes.collect::<Vec<_>>()
            )));
        }
        let shape =
            Shape { grid: launch.grid, block: launch.block, shared_bytes: launch.shared_bytes as usize };
        match &mut *lock(&self.stream) {
            Some(graph) => {
                let arguments = arguments.map(Vec::from).collect();
                graph.push(Work::Launch { kernel: launch.function, shape, arguments });
                Ok(())
            }
            // SAFETY: the arguments have the right sizes, and the caller vouches for their values.
            None => unsafe { self.card.run(kernel, shape, arguments) },
        }
    }

    fn synchronize(&self) -> Result<()> {
        drop(lock(&self.stream));
        Ok(())
    }

    fn record_event(&self) -> Result<Handle> {
        Ok(Handle::new::<u8>(std::ptr::null_mut()))
    }

    unsafe fn query_event(&self, _: Handle, _: bool) -> Result<bool> {
        Ok(true)
    }

    unsafe fn destroy_event(&self, _: Handle) {}

    fn time(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<f64> {
        let start = Instant::now();
        work().map(|()| start.elapsed().as_secs_f64())
    }

    fn begin_capture(&self) -> Result<()> {
        *lock(&self.stream) = Some(Vec::new());
        Ok(())
    }

    fn end_capture(&self) -> Result<Handle> {
        let graph = lock(&self.stream).take().ok_or_else(|| Error::failure("no graph is being recorded"))?;
        Ok(Handle::new(Box::into_raw(Box::new(graph))))
    }

    unsafe fn launch_graph(&self, graph: Handle) -> Result<()> {
        let _stream = lock(&self.stream);
        // SAFETY: the caller vouches for the graph and for all that it touches.
        unsafe { (*graph.pointer::<Vec<Work>>()).iter().try_for_each(|work| self.card.perform(work)) }
    }

    unsafe fn destroy_graph(&self, graph: Handle) {
        // SAFETY: the caller gives up a handle from `end_capture`.
        drop(unsafe { Box::<Vec<Work>>::from_raw(graph.pointer()) });
    }
}
