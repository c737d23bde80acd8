//! The speed of a GPU's memory, which bounds that of most solvers.

use super::Gpu;
use crate::Result;

const PIECE_BYTES: usize = 4 << 20;
const COPIES: usize = 4;

impl Gpu {
    /// The bytes read and written per second by the fastest of a few large copies.
    pub(crate) fn copy_bandwidth(&self) -> Result<f64> {
        let wanted = 20 * self.properties().l2_bytes as u64;
        let pieces = (wanted.min(self.free_bytes()? / 32) as usize / PIECE_BYTES).max(1);
        let bytes = pieces * PIECE_BYTES;
        let piece = self.upload(&varied_words(PIECE_BYTES / 8))?;
        let (from, to) = (self.zeroed::<u8>(bytes)?, self.zeroed::<u8>(bytes)?);
        for offset in (0..bytes as u64).step_by(PIECE_BYTES) {
            // SAFETY: `from` is a whole number of pieces long, and apart from `piece`.
            unsafe { self.driver.copy(piece.address(), from.address() + offset, PIECE_BYTES)? };
        }
        // SAFETY: these are two different buffers of `bytes` each.
        let copy = || unsafe { self.driver.copy(from.address(), to.address(), bytes) };
        let mut seconds = f64::INFINITY;
        for _ in 0..5 {
            seconds = seconds.min(self.time(|| (0..COPIES).try_for_each(|_| copy()))?);
        }
        Ok((2 * COPIES * bytes) as f64 / seconds)
    }
}

/// Words without a pattern that would let memory move them faster than a solver's data.
pub(crate) fn varied_words(len: usize) -> Vec<u64> {
    (0..len as u64).map(|index| index.wrapping_mul(0x9e37_79b9_7f4a_7c15)).collect()
}
