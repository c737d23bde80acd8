//! Memory that two parties reach: the host's that a GPU copies by itself, and a GPU's that another process reads.

use super::driver::{Handle, IpcHandle};
use super::{Buffer, Gpu};
use crate::Result;

/// A range of the host's memory that stays in place for GPUs, until this is dropped.
#[derive(Debug)]
pub struct Pin {
    gpu: Gpu,
    start: Handle,
}

impl Gpu {
    /// Pins some memory, unless the system refuses.
    ///
    /// # Safety
    ///
    /// The bytes are whole pages that are not pinned yet, and they outlive the pin.
    pub(crate) unsafe fn pin(&self, bytes: &mut [u8]) -> Option<Pin> {
        let start = Handle::new(bytes.as_mut_ptr());
        // SAFETY: the caller's promise.
        unsafe { self.driver.pin(start, bytes.len()) }.then(|| Pin { gpu: self.clone(), start })
    }

    /// The address here of a buffer of another process on this machine, if this GPU can read it. It stays open until
    /// the process ends.
    pub(crate) fn import(&self, ipc_handle: &IpcHandle) -> Option<u64> {
        self.driver.import(ipc_handle)
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        // SAFETY: `self` owns the pin, and every copy between host and GPU has been waited for.
        unsafe { self.gpu.driver.unpin(self.start) }
    }
}

impl Buffer<u8> {
    /// What another process needs to [`import`](Gpu::import) the buffer, where the system allows that.
    ///
    /// # Safety
    ///
    /// The buffer is not empty or borrowed, and once it has an IPC handle it is never dropped.
    pub(crate) unsafe fn export(&self) -> Option<IpcHandle> {
        // SAFETY: the caller vouches that an allocation starts there.
        unsafe { self.gpu().driver.export(self.address()) }
    }

    /// Fills its first bytes from an address on any GPU, and waits.
    ///
    /// # Safety
    ///
    /// So many bytes lie there, apart from this buffer, and nothing writes to them meanwhile.
    pub(crate) unsafe fn fetch(&mut self, address: u64, bytes: usize) -> Result<()> {
        assert!(bytes <= self.len());
        if bytes > 0 {
            // SAFETY: the caller vouches for one range, and the other lies in this buffer.
            unsafe { self.gpu().driver.copy(address, self.address(), bytes)? };
        }
        self.gpu().synchronize()
    }
}
