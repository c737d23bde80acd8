//! Evaluates a formula on a block of sites. A value of a block is a line of sixteen lanes for each number.

use super::{Generic, MOST_OPERANDS, Operands};
use fearless_simd::{Level, Simd};
use pentad_core::number::{Float, Lanes};
use pentad_core::with_simd;

/// The sites of a block, whatever the width of the processor's vectors.
pub const LANES: usize = 16;

/// The addresses of a formula's operands and of its result.
pub struct Call {
    pub operands: [*const u8; MOST_OPERANDS],
    pub result: *mut u8,
    /// The width of the last operand.
    pub width: usize,
}

/// [`apply`] for one formula and precision.
pub type BlockFunction = unsafe fn(Level, &Call);

/// One vector's worth of the lanes of a call.
struct Vectors<T, S> {
    simd: S,
    operands: [*const T; MOST_OPERANDS],
    result: *mut T,
    width: usize,
}

impl<T: Float, S: Simd> Operands<Lanes<T, S>> for Vectors<T, S> {
    #[inline(always)]
    fn width(&self) -> usize {
        self.width
    }

    #[inline(always)]
    fn get(&self, operand: usize, index: usize) -> Lanes<T, S> {
        // SAFETY: a formula stays within its declared widths, which the caller of `apply` vouches for.
        Lanes::load(self.simd, unsafe {
            std::slice::from_raw_parts(self.operands[operand].add(index * LANES), Lanes::<T, S>::LEN)
        })
    }

    #[inline(always)]
    fn put(&mut self, index: usize, value: Lanes<T, S>) {
        // SAFETY: as in `get`.
        value.store(unsafe {
            std::slice::from_raw_parts_mut(self.result.add(index * LANES), Lanes::<T, S>::LEN)
        });
    }
}

#[inline(always)]
fn apply_with<G: Generic, T: Float, S: Simd>(simd: S, call: &Call) {
    let [a, b, c] = call.operands;
    let mut lane = 0;
    while lane < LANES {
        let operands = [
            a.cast::<T>().wrapping_add(lane),
            b.cast::<T>().wrapping_add(lane),
            c.cast::<T>().wrapping_add(lane),
        ];
        let result = call.result.cast::<T>().wrapping_add(lane);
        G::evaluate(&mut Vectors { simd, operands, result, width: call.width });
        lane += Lanes::<T, S>::LEN;
    }
}

/// Evaluates a formula on a block.
///
/// # Safety
/// The addresses are those of values of `T` with the formula's widths, and the result overlaps no operand.
pub unsafe fn apply<G: Generic, T: Float>(level: Level, call: &Call) {
    with_simd!(level, simd => apply_with::<G, T, _>(simd, call));
}
