//! Points in a stream of work, which the host can wait for while later work goes on.

use super::Gpu;
use super::driver::Handle;
use crate::Result;

/// The end of the work that a stream had been given at some moment. Dropping it waits for that work.
#[derive(Debug)]
pub struct Mark {
    gpu: Gpu,
    handle: Handle,
}

impl Gpu {
    /// Marks the end of the work so far.
    pub fn mark(&self) -> Result<Mark> {
        self.forbid_recording("mark the GPU's work")?;
        Ok(Mark { handle: self.driver.mark()?, gpu: self.clone() })
    }
}

impl Mark {
    /// Whether the work before it is done.
    pub fn is_reached(&self) -> Result<bool> {
        // SAFETY: `self` owns the mark.
        unsafe { self.gpu.driver.reach(self.handle, false) }
    }

    /// Waits until it is.
    pub fn wait(&self) -> Result<()> {
        // SAFETY: `self` owns the mark.
        unsafe { self.gpu.driver.reach(self.handle, true) }.map(drop)
    }
}

impl Drop for Mark {
    fn drop(&mut self) {
        let _ = self.wait();
        // SAFETY: `self` owns the mark.
        unsafe { self.gpu.driver.unmark(self.handle) }
    }
}
