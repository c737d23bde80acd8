//! A stream on a real card, through CUDA's driver API.

use super::context::Current;
use super::driver::{Driver, Function, Handle, IpcHandle, Launch, MAX_ARGUMENTS, Properties};
use super::system::{System, Version, check};
use super::{Nvrtc, lock};
use crate::{Error, Result};
use cudarc::driver::sys::{self, CUfunction_attribute as Attribute, CUresult};
use std::ffi::{CString, c_int, c_void};
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

/// The first architecture whose threads are scheduled independently, as the kernels assume.
const OLDEST_ARCHITECTURE: u32 = 70;

/// The first architecture with programmatic dependent launch, and the first driver whose graphs can hold it.
const FIRST_TO_START_EARLY: (usize, Version) = (90, Version { major: 12, minor: 3 });

/// Transfers up to this size go through pinned memory, which spares the driver its own staging.
const STAGING_BYTES: usize = 256 << 10;

/// What the streams on one card share.
#[derive(Debug)]
struct Card {
    number: usize,
    properties: Properties,
    nvrtc: &'static Nvrtc,
    driver_version: Version,
    /// The primary context, which other CUDA libraries in the process use too. It is never released:
    /// making it again for the next simulation would take a good part of a second.
    context: Handle,
}

/// One stream, which does not wait for the default stream or for any other.
#[derive(Debug)]
pub(super) struct Cuda {
    card: Arc<Card>,
    stream: Handle,
    /// [`STAGING_BYTES`] of pinned memory, idle whenever the lock is free; null if none could be had.
    staging: Mutex<Handle>,
}

impl Card {
    fn enter(&self) -> Result<Current> {
        // SAFETY: the context is retained for the life of the process.
        unsafe { Current::push(self.context) }
    }
}

impl Cuda {
    pub fn open(system: &System, number: usize) -> Result<Self> {
        let properties = system.properties(number)?;
        let Properties { name, architecture, .. } = &properties;
        if *architecture < OLDEST_ARCHITECTURE {
            return Err(Error::input(format!(
                "cuda:{number}, the {name}, is too old: it is sm_{architecture}"
            ))
            .with_remedy(format!("use a GPU of sm_{OLDEST_ARCHITECTURE} (Volta) or later, or the CPU")));
        }
        let nvrtc = Nvrtc::find(Some(system.version.major), Some(*architecture))?;
        let (device, mut context) = (system.device(number)?, null_mut());
        // SAFETY: the driver is started, and writes only to `context`.
        let code = unsafe { sys::cuDevicePrimaryCtxRetain(&mut context, device) };
        check(code, format_args!("open cuda:{number}"))?;
        let (driver_version, context) = (system.version, Handle::new(context));
        Self::on(Arc::new(Card { number, properties, nvrtc, driver_version, context }))
    }

    fn on(card: Arc<Card>) -> Result<Self> {
        let _current = card.enter()?;
        let (mut stream, mut staging) = (null_mut(), null_mut());
        // SAFETY: the context is current, and the calls write only to these variables.
        unsafe {
            let flags = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
            check(sys::cuStreamCreate(&mut stream, flags), "make a stream")?;
            if sys::cuMemAllocHost_v2(&mut staging, STAGING_BYTES) != CUresult::CUDA_SUCCESS {
                staging = null_mut();
            }
        }
        Ok(Self { card, stream: Handle::new(stream), staging: Mutex::new(Handle::new(staging)) })
    }

    /// Makes the context current on this thread, and gives the stream.
    fn enter(&self) -> Result<(Current, sys::CUstream)> {
        Ok((self.card.enter()?, self.stream.pointer()))
    }

    /// # Safety
    ///
    /// `function` is alive.
    unsafe fn attribute(&self, function: Handle, attribute: Attribute) -> Result<usize> {
        let _current = self.card.enter()?;
        let mut value = 0;
        // SAFETY: the context is current, and the caller vouches for the function.
        let code = unsafe { sys::cuFuncGetAttribute(&mut value, attribute, function.pointer()) };
        check(code, "describe a kernel").map(|()| value as usize)
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        let Ok((_current, stream)) = self.enter() else { return };
        let staging = lock(&self.staging).pointer::<c_void>();
        // SAFETY: `self` owns both, and every transfer has been waited for.
        unsafe {
            let _ = sys::cuStreamDestroy_v2(stream);
            if !staging.is_null() {
                let _ = sys::cuMemFreeHost(staging);
            }
        }
    }
}

/// The moment at which a stream reaches a point.
struct Event(sys::CUevent);

impl Event {
    fn record(cuda: &Cuda, flags: sys::CUevent_flags) -> Result<Self> {
        let ((_current, stream), mut event) = (cuda.enter()?, Self(null_mut()));
        // SAFETY: the context is current, and the event is recorded only if it was made.
        unsafe {
            check(sys::cuEventCreate(&mut event.0, flags as u32), "make an event")?;
            check(sys::cuEventRecord(event.0, stream), "record an event")?;
        }
        Ok(event)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: `self` owns the event.
            let _ = unsafe { sys::cuEventDestroy_v2(self.0) };
        }
    }
}

impl Driver for Cuda {
    fn number(&self) -> usize {
        self.card.number
    }

    fn properties(&self) -> &Properties {
        &self.card.properties
    }

    fn fork(&self) -> Result<Arc<dyn Driver>> {
        Ok(Arc::new(Self::on(self.card.clone())?))
    }

    fn native_stream(&self) -> Result<Option<(Current, Handle)>> {
        Ok(Some((self.card.enter()?, self.stream)))
    }

    fn free_bytes(&self) -> Result<u64> {
        let _current = self.card.enter()?;
        let (mut free, mut total) = (0, 0);
        // SAFETY: the context is current, and the call writes only to these variables.
        check(unsafe { sys::cuMemGetInfo_v2(&mut free, &mut total) }, "measure the free memory")?;
        Ok(free as u64)
    }

    fn allocate(&self, bytes: usize) -> Result<Option<u64>> {
        let _current = self.card.enter()?;
        let mut address = 0;
        // SAFETY: the context is current, and the call writes only to `address`.
        match unsafe { sys::cuMemAlloc_v2(&mut address, bytes) } {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => Ok(None),
            code => check(code, "allocate memory").map(|()| Some(address)),
        }
    }

    unsafe fn free(&self, address: u64) {
        // SAFETY: the context is current, and the caller gives up a live allocation.
        let _ = self.card.enter().map(|_current| unsafe { sys::cuMemFree_v2(address) });
    }

    unsafe fn clear(&self, address: u64, bytes: usize) -> Result<()> {
        let (_current, stream) = self.enter()?;
        // SAFETY: the context is current, and the caller vouches for the range.
        check(unsafe { sys::cuMemsetD8Async(address, 0, bytes, stream) }, "clear memory")
    }

    unsafe fn copy(&self, from: u64, to: u64, bytes: usize) -> Result<()> {
        let (_current, stream) = self.enter()?;
        // SAFETY: the context is current, and the caller vouches for the ranges.
        check(unsafe { sys::cuMemcpyDtoDAsync_v2(to, from, bytes, stream) }, "copy on the GPU")
    }

    unsafe fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        let ((_current, stream), staging) = (self.enter()?, lock(&self.staging));
        let (mut from, pinned) = (bytes.as_ptr(), staging.pointer::<u8>());
        // SAFETY: the lock makes the staging memory ours, and the bytes fit in it. The caller vouches for
        // the range, and the copy ends before either source is given up.
        unsafe {
            if bytes.len() <= STAGING_BYTES && !pinned.is_null() {
                pinned.copy_from_nonoverlapping(from, bytes.len());
                from = pinned;
            }
            check(sys::cuMemcpyHtoDAsync_v2(address, from.cast(), bytes.len(), stream), "copy to the GPU")?;
        }
        self.synchronize()
    }

    unsafe fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        let ((_current, stream), staging) = (self.enter()?, lock(&self.staging));
        let (len, pinned) = (bytes.len(), staging.pointer::<u8>());
        let staged = len <= STAGING_BYTES && !pinned.is_null();
        let to = if staged { pinned } else { bytes.as_mut_ptr() };
        // SAFETY: the lock makes the staging memory ours, and `len` bytes fit at `to`. The caller vouches
        // for the range, and the copy ends before its target is read or given up.
        unsafe {
            check(sys::cuMemcpyDtoHAsync_v2(to.cast(), address, len, stream), "copy from the GPU")?;
            self.synchronize()?;
            if staged {
                bytes.copy_from_slice(std::slice::from_raw_parts(pinned, len));
            }
        }
        Ok(())
    }

    unsafe fn pin(&self, start: Handle, bytes: usize) -> bool {
        // SAFETY: the context is current, and the caller vouches for the pages.
        let pin = |_current| unsafe {
            sys::cuMemHostRegister_v2(start.pointer(), bytes, sys::CU_MEMHOSTREGISTER_PORTABLE)
        };
        self.card.enter().map(pin) == Ok(CUresult::CUDA_SUCCESS)
    }

    unsafe fn unpin(&self, start: Handle) {
        // SAFETY: the context is current, and the caller gives up a live pin.
        let _ = self.card.enter().map(|_current| unsafe { sys::cuMemHostUnregister(start.pointer()) });
    }

    unsafe fn export(&self, address: u64) -> Option<IpcHandle> {
        let _current = self.card.enter().ok()?;
        let mut handle = sys::CUipcMemHandle { reserved: [0; 64] };
        // SAFETY: the context is current, and the caller vouches for the allocation.
        let code = unsafe { sys::cuIpcGetMemHandle(&mut handle, address) };
        (code == CUresult::CUDA_SUCCESS).then(|| bytemuck::cast(handle.reserved))
    }

    fn import(&self, ipc_handle: &IpcHandle) -> Option<u64> {
        let _current = self.card.enter().ok()?;
        let (mut address, handle) = (0, sys::CUipcMemHandle { reserved: bytemuck::cast(*ipc_handle) });
        let flags = sys::CUipcMem_flags::CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS as u32;
        // SAFETY: the context is current, and the driver refuses an IPC handle that it has not given out.
        let code = unsafe { sys::cuIpcOpenMemHandle_v2(&mut address, handle, flags) };
        (code == CUresult::CUDA_SUCCESS).then_some(address)
    }

    fn load(&self, name: &str, source: &str) -> Result<Handle> {
        let compiled = self.card.nvrtc.compile(name, source, self.card.properties.architecture)?;
        let _current = self.card.enter()?;
        let mut module = null_mut();
        // SAFETY: the context is current, and the image is a whole cubin, or PTX that ends in a zero.
        let code = unsafe { sys::cuModuleLoadData(&mut module, compiled.image.as_ptr().cast()) };
        check(code, format_args!("load the module `{name}`"))?;
        Ok(Handle::new(module))
    }

    unsafe fn unload(&self, module: Handle) {
        // SAFETY: the context is current, and the caller gives up a live module.
        let _ = self.card.enter().map(|_current| unsafe { sys::cuModuleUnload(module.pointer()) });
    }

    unsafe fn function(&self, module: Handle, name: &str) -> Result<Option<Function>> {
        let _current = self.card.enter()?;
        let Ok(symbol) = CString::new(name) else { return Ok(None) };
        let mut function = null_mut();
        // SAFETY: the context is current, and the caller keeps the module alive, and with it the function.
        unsafe {
            match sys::cuModuleGetFunction(&mut function, module.pointer(), symbol.as_ptr()) {
                CUresult::CUDA_ERROR_NOT_FOUND => return Ok(None),
                code => check(code, format_args!("load the kernel `{name}`"))?,
            }
            let handle = Handle::new(function);
            Ok(Some(Function {
                handle,
                registers: self.attribute(handle, Attribute::CU_FUNC_ATTRIBUTE_NUM_REGS)?,
                local_bytes: self.attribute(handle, Attribute::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)?,
                static_shared_bytes: self
                    .attribute(handle, Attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?,
                max_threads: self.attribute(handle, Attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            }))
        }
    }

    unsafe fn allow_shared(&self, function: Handle, bytes: usize) -> Result<()> {
        // Copies of a kernel with different sizes share the function's limit, so it may only rise.
        static RAISING: Mutex<()> = Mutex::new(());
        let _raising = lock(&RAISING);
        let limit = Attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        let _current = self.card.enter()?;
        // SAFETY: the context is current, and the caller vouches for the function.
        unsafe {
            if bytes <= self.attribute(function, limit)? {
                return Ok(());
            }
            let code = sys::cuFuncSetAttribute(function.pointer(), limit, bytes as c_int);
            check(code, format_args!("give a kernel {bytes} bytes of shared memory"))
        }
    }

    unsafe fn occupancy(&self, function: Handle, threads: usize, shared_bytes: usize) -> Result<usize> {
        let _current = self.card.enter()?;
        let (mut blocks, function, threads) = (0, function.pointer(), threads as c_int);
        // SAFETY: the context is current, and the caller vouches for the function.
        let code = unsafe {
            sys::cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut blocks, function, threads, shared_bytes)
        };
        check(code, "compute a kernel's occupancy").map(|()| blocks as usize)
    }

    unsafe fn can_start_early(&self, function: Handle) -> Result<bool> {
        // SAFETY: the caller vouches for the function.
        let compiled_for = unsafe { self.attribute(function, Attribute::CU_FUNC_ATTRIBUTE_PTX_VERSION)? };
        Ok(compiled_for >= FIRST_TO_START_EARLY.0 && self.card.driver_version >= FIRST_TO_START_EARLY.1)
    }

    unsafe fn launch(&self, launch: Launch<'_>) -> Result<()> {
        let Launch { name, function, grid: [x, y, z], block, shared_bytes, starts_early, args } = launch;
        let (_current, stream) = self.enter()?;
        let mut pointers = [null_mut::<c_void>(); MAX_ARGUMENTS];
        for (pointer, arg) in pointers.iter_mut().zip(args) {
            *pointer = arg.bytes().as_ptr().cast_mut().cast();
        }
        let (function, pointers) = (function.pointer(), pointers.as_mut_ptr());
        // SAFETY: the context is current, and the caller vouches for function and arguments. The driver
        // only reads the arguments, and has copied them when it returns.
        let code = unsafe {
            if starts_early {
                let mut attribute = sys::CUlaunchAttribute {
                    id: sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                    pad: [0; 4],
                    value: sys::CUlaunchAttributeValue { programmaticStreamSerializationAllowed: 1 },
                };
                let config = sys::CUlaunchConfig {
                    gridDimX: x,
                    gridDimY: y,
                    gridDimZ: z,
                    blockDimX: block,
                    blockDimY: 1,
                    blockDimZ: 1,
                    sharedMemBytes: shared_bytes,
                    hStream: stream,
                    attrs: &mut attribute,
                    numAttrs: 1,
                };
                sys::cuLaunchKernelEx(&config, function, pointers, null_mut())
            } else {
                sys::cuLaunchKernel(
                    function,
                    x,
                    y,
                    z,
                    block,
                    1,
                    1,
                    shared_bytes,
                    stream,
                    pointers,
                    null_mut(),
                )
            }
        };
        check(code, format_args!("launch the kernel `{name}`"))
    }

    fn synchronize(&self) -> Result<()> {
        let (_current, stream) = self.enter()?;
        // SAFETY: the context is current, and `self` owns the stream.
        check(unsafe { sys::cuStreamSynchronize(stream) }, "finish the GPU's work")
    }

    fn record_event(&self) -> Result<Handle> {
        let mut event = Event::record(self, sys::CUevent_flags::CU_EVENT_DISABLE_TIMING)?;
        Ok(Handle::new(std::mem::take(&mut event.0)))
    }

    unsafe fn query_event(&self, event: Handle, waits: bool) -> Result<bool> {
        let _current = self.card.enter()?;
        let ask = if waits { sys::cuEventSynchronize } else { sys::cuEventQuery };
        // SAFETY: the context is current, and the caller vouches for the event.
        match unsafe { ask(event.pointer()) } {
            CUresult::CUDA_ERROR_NOT_READY => Ok(false),
            code => check(code, "finish the GPU's work").map(|()| true),
        }
    }

    unsafe fn destroy_event(&self, event: Handle) {
        let _ = self.card.enter().map(|_current| drop(Event(event.pointer())));
    }

    fn time(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<f64> {
        let _current = self.card.enter()?;
        let start = Event::record(self, sys::CUevent_flags::CU_EVENT_DEFAULT)?;
        work()?;
        let end = Event::record(self, sys::CUevent_flags::CU_EVENT_DEFAULT)?;
        self.synchronize()?;
        let mut milliseconds = 0.0;
        // SAFETY: the context is current, and the stream has passed both events.
        check(unsafe { sys::cuEventElapsedTime(&mut milliseconds, start.0, end.0) }, "read the GPU's clock")?;
        Ok(f64::from(milliseconds) / 1000.0)
    }

    fn begin_capture(&self) -> Result<()> {
        let (_current, stream) = self.enter()?;
        // The stricter modes would fail the capture when another rank's thread allocates, or this one
        // drops a buffer. `Gpu` refuses the calls that a graph cannot hold.
        let mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: the context is current, and `self` owns the stream.
        check(unsafe { sys::cuStreamBeginCapture_v2(stream, mode) }, "record a graph")
    }

    fn end_capture(&self) -> Result<Handle> {
        let (_current, stream) = self.enter()?;
        let (mut record, mut graph) = (null_mut(), null_mut());
        // SAFETY: the context is current. The executable graph does not refer to the record it came from.
        unsafe {
            check(sys::cuStreamEndCapture(stream, &mut record), "record a graph")?;
            let code = sys::cuGraphInstantiateWithFlags(&mut graph, record, 0);
            let _ = sys::cuGraphDestroy(record);
            check(code, "build a graph")?;
            // This only moves a cost out of the first launch, which uploads the graph if need be.
            let _ = sys::cuGraphUpload(graph, stream);
        }
        Ok(Handle::new(graph))
    }

    unsafe fn launch_graph(&self, graph: Handle) -> Result<()> {
        let (_current, stream) = self.enter()?;
        // SAFETY: the context is current, and the caller vouches for the graph and what it touches.
        check(unsafe { sys::cuGraphLaunch(graph.pointer(), stream) }, "launch a graph")
    }

    unsafe fn destroy_graph(&self, graph: Handle) {
        // SAFETY: the context is current, and the caller gives up a live graph.
        let _ = self.card.enter().map(|_current| unsafe { sys::cuGraphExecDestroy(graph.pointer()) });
    }
}
