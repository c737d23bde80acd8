//! A thread's current CUDA context, which Pentad shares with the program that calls it.

use super::driver::Handle;
use super::system::check;
use crate::Result;
use cudarc::driver::sys;
use std::marker::PhantomData;

/// Keeps a context current on this thread, as the driver's calls need. Dropping it restores the caller's
/// context, which decides on which GPU the caller's next work runs.
#[derive(Debug)]
#[must_use]
pub struct Current(PhantomData<*const ()>);

impl Current {
    /// # Safety
    ///
    /// `context` is a live context.
    pub(super) unsafe fn push(context: Handle) -> Result<Self> {
        // SAFETY: the caller vouches for the context.
        check(unsafe { sys::cuCtxPushCurrent_v2(context.pointer()) }, "select the GPU")?;
        Ok(Self(PhantomData))
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        // SAFETY: this thread has pushed a context, and the call writes only to its argument.
        let _ = unsafe { sys::cuCtxPopCurrent_v2(&mut std::ptr::null_mut()) };
    }
}
