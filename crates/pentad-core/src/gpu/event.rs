//! Points in a stream of work, which the host can wait for while later work goes on.

use super::Gpu;
use super::driver::Handle;
use crate::Result;

/// The end of the work that a stream had been given at some moment. Dropping it waits for that work.
#[derive(Debug)]
pub struct Event {
    gpu: Gpu,
    handle: Handle,
}

impl Gpu {
    /// Marks the end of the work so far.
    pub fn record_event(&self) -> Result<Event> {
        self.forbid_recording("record an event")?;
        Ok(Event { handle: self.driver.record_event()?, gpu: self.clone() })
    }
}

impl Event {
    /// Whether the work before it is done.
    pub fn is_reached(&self) -> Result<bool> {
        // SAFETY: `self` owns the event.
        unsafe { self.gpu.driver.query_event(self.handle, false) }
    }

    /// Waits until it is.
    pub fn wait(&self) -> Result<()> {
        // SAFETY: `self` owns the event.
        unsafe { self.gpu.driver.query_event(self.handle, true) }.map(drop)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        let _ = self.wait();
        // SAFETY: `self` owns the event.
        unsafe { self.gpu.driver.destroy_event(self.handle) }
    }
}
