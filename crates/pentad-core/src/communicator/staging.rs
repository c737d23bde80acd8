//! The memory on a GPU in which messages are packed and unpacked.

use crate::Result;
use crate::gpu::driver::IpcHandle;
use crate::gpu::{Buffer, Event, Gpu};
use bytemuck::Pod;

/// CUDA lets another process open whole blocks of this size, so a staging buffer that may be opened has its blocks to itself.
const BLOCK: usize = 2 << 20;

/// Room for one message.
#[derive(Debug)]
pub(super) struct StagingBuffer {
    /// The end of the last kernel that uses it.
    pub busy: Option<Event>,
    pub ipc_handle: Option<IpcHandle>,
    /// It copies on the stream of its [`StagingPool`].
    pub buffer: Buffer<u8>,
}

impl StagingBuffer {
    /// Lets `work` queue kernels on the first `len` elements, on the stream of `gpu`.
    pub fn lend<T: Pod>(
        &mut self,
        gpu: &Gpu,
        len: usize,
        work: impl FnOnce(&mut Buffer<T>) -> Result<()>,
    ) -> Result<()> {
        assert!(len * size_of::<T>() <= self.buffer.len());
        // SAFETY: the elements fit, and the staging buffer is neither used nor freed before the event is reached.
        let outcome = work(&mut unsafe { gpu.borrow(self.buffer.address(), len) });
        self.busy = Some(gpu.record_event()?);
        outcome
    }

    /// Gives it an IPC handle, if the system allows.
    pub fn export(&mut self) -> Option<IpcHandle> {
        // SAFETY: a staging buffer owns a buffer that is not empty, and keeps it for good once it has an IPC handle.
        self.ipc_handle = self.ipc_handle.or_else(|| unsafe { self.buffer.export() });
        self.ipc_handle
    }
}

impl Drop for StagingBuffer {
    /// Memory must not be freed while another process has it open, which is until that process ends.
    fn drop(&mut self) {
        if self.ipc_handle.is_some() {
            self.buffer.abandon();
        }
    }
}

/// The staging buffers that hold no message.
#[derive(Debug)]
pub(super) struct StagingPool {
    /// A stream for their copies alone, which therefore overlap a solver's kernels.
    pub lane: Gpu,
    pub idle: Vec<StagingBuffer>,
}

impl StagingPool {
    /// A staging buffer that no kernel uses. Sizes come in steps, so that one serves messages whose size wavers.
    pub fn take(&mut self, bytes: usize, may_be_opened: bool) -> Result<StagingBuffer> {
        let step = (bytes.next_power_of_two() / 8).max(if may_be_opened { BLOCK } else { 256 });
        let size = bytes.max(1).next_multiple_of(step);
        for (place, staging) in
            self.idle.iter().enumerate().filter(|(_, staging)| staging.buffer.len() == size)
        {
            if staging.busy.as_ref().map_or(Ok(true), Event::is_reached)? {
                return Ok(self.idle.remove(place));
            }
        }
        Ok(StagingBuffer { busy: None, ipc_handle: None, buffer: self.lane.allocate(size)? })
    }
}
