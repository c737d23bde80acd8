//! The memory on a GPU in which messages are packed and unpacked.

use crate::Result;
use crate::gpu::driver::Ticket;
use crate::gpu::{Buffer, Gpu, Mark};
use bytemuck::Pod;

/// CUDA lets another process open whole blocks of this size, so a locker that may be opened has its blocks to itself.
const BLOCK: usize = 2 << 20;

/// Room for one message.
#[derive(Debug)]
pub(super) struct Locker {
    /// The end of the last kernel that uses it.
    pub busy: Option<Mark>,
    pub ticket: Option<Ticket>,
    /// It copies on the stream of its [`Lockers`].
    pub buffer: Buffer<u8>,
}

impl Locker {
    /// Lets `work` queue kernels on the first `len` elements, on the stream of `gpu`.
    pub fn lend<T: Pod>(
        &mut self,
        gpu: &Gpu,
        len: usize,
        work: impl FnOnce(&mut Buffer<T>) -> Result<()>,
    ) -> Result<()> {
        assert!(len * size_of::<T>() <= self.buffer.len());
        // SAFETY: the elements fit, and the locker is neither used nor freed before the mark is reached.
        let outcome = work(&mut unsafe { gpu.borrow(self.buffer.address(), len) });
        self.busy = Some(gpu.mark()?);
        outcome
    }

    /// Gives it a ticket, if the system allows.
    pub fn export(&mut self) -> Option<Ticket> {
        // SAFETY: a locker owns a buffer that is not empty, and keeps it for good once it has a ticket.
        self.ticket = self.ticket.or_else(|| unsafe { self.buffer.export() });
        self.ticket
    }
}

impl Drop for Locker {
    /// Memory must not be freed while another process has it open, which is until that process ends.
    fn drop(&mut self) {
        if self.ticket.is_some() {
            self.buffer.abandon();
        }
    }
}

/// The lockers that hold no message.
#[derive(Debug)]
pub(super) struct Lockers {
    /// A stream for their copies alone, which therefore overlap a solver's kernels.
    pub lane: Gpu,
    pub idle: Vec<Locker>,
}

impl Lockers {
    /// A locker that no kernel uses. Sizes come in steps, so that one serves messages whose size wavers.
    pub fn take(&mut self, bytes: usize, may_be_opened: bool) -> Result<Locker> {
        let step = (bytes.next_power_of_two() / 8).max(if may_be_opened { BLOCK } else { 256 });
        let size = bytes.max(1).next_multiple_of(step);
        for (place, locker) in self.idle.iter().enumerate().filter(|(_, locker)| locker.buffer.len() == size)
        {
            if locker.busy.as_ref().map_or(Ok(true), Mark::is_reached)? {
                return Ok(self.idle.remove(place));
            }
        }
        Ok(Locker { busy: None, ticket: None, buffer: self.lane.allocate(size)? })
    }
}
