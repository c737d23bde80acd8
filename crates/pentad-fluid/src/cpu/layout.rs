//! Where the populations lie in the host's memory.
//!
//! One set is streamed in place, by the AA pattern of Bailey et al. (ICPP 2009). In every step a cell
//! reads population `q` from one address and writes the opposite population back to it. That address
//! alternates between the cell's own slot `q` and the opposite slot of the cell that `q` comes from,
//! and no other cell touches it in that step. A cut link's second address lies in a solid or a ghost cell.

use crate::lattice::{C, MOST, opposite};
use memmap2::MmapMut;
use pentad_core::Result;
use pentad_core::backend::{pages, prefetch};
use std::marker::PhantomData;

/// The elements between rows, and the multiple to which rows are padded: the widest vector.
pub const PAD: usize = 16;

const CACHE_LINE: usize = 64;

/// Which of the two addresses a step uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepParity {
    /// The cell's own slots.
    Home,
    /// Its neighbours' slots.
    Away,
}

impl StepParity {
    /// The turn that comes `steps` later.
    pub fn after(self, steps: usize) -> Self {
        if (self == Self::Home) == steps.is_multiple_of(2) { Self::Home } else { Self::Away }
    }
}

/// The strides of the order [z][slot][y][x], with ghost rows at the ends of axes that do not wrap.
#[derive(Clone, Copy, Debug)]
pub struct Strides {
    /// The elements from one row to the next.
    pub pitch: usize,
    slot: usize,
    layer: usize,
    ghosts: [usize; 2],
    /// All elements.
    pub len: usize,
}

impl Strides {
    /// The strides for elements of this many bytes.
    pub fn new(size: [usize; 3], wraps: [bool; 3], velocities: usize, element: usize) -> Self {
        let ghosts = [1, 2].map(|axis| usize::from(!wraps[axis]));
        let (pitch, line) = (size[0].next_multiple_of(PAD) + PAD, CACHE_LINE / element);
        // An odd number of cache lines spreads the slots over the cache's sets.
        let slot = ((pitch * (size[1] + 2 * ghosts[0])).div_ceil(line) | 1) * line;
        let layer = slot * velocities;
        Self { pitch, slot, layer, ghosts, len: layer * (size[2] + 2 * ghosts[1]) + 2 * PAD }
    }
}

/// The addresses that one row uses in one turn.
#[derive(Clone, Copy)]
pub struct Row<'a, S> {
    base: *mut S,
    offsets: &'a [isize; MOST],
}

impl<S> Row<'_, S> {
    /// Where the cell at `x` reads population `q` and writes the opposite one.
    #[inline(always)]
    pub fn address(&self, q: usize, x: usize) -> *mut S {
        self.base.wrapping_add(x).wrapping_offset(self.offsets[q])
    }

    /// Asks for the cache line of an [`address`](Self::address).
    #[inline(always)]
    pub fn prefetch(&self, q: usize, x: usize) {
        prefetch(self.address(q, x));
    }
}

impl<S: Copy> Row<'_, S> {
    /// Calls `visit` with the address of each population that the cells from `x` on have left, and its place
    /// in `values`, which go cell by cell. It takes a cache line of each velocity at a time.
    #[inline(always)]
    fn transpose(
        &self,
        x: usize,
        velocities: usize,
        values: *const [S],
        mut visit: impl FnMut(*mut S, usize),
    ) {
        const LINE: usize = 16;
        // The hardware follows too few streams.
        const AHEAD: usize = 4 * LINE;
        let (cells, starts) =
            (values.len() / velocities, std::array::from_fn::<_, MOST, _>(|q| self.address(opposite(q), x)));
        let mut run = |first: usize, count: usize| {
            for (q, start) in starts[..velocities].iter().enumerate() {
                prefetch(start.wrapping_add(first + AHEAD));
                prefetch(values.cast::<S>().wrapping_add((first + AHEAD) * velocities + q * LINE));
                (first..first + count)
                    .for_each(|cell| visit(start.wrapping_add(cell), cell * velocities + q));
            }
        };
        (0..cells / LINE).for_each(|line| run(line * LINE, LINE));
        run(cells / LINE * LINE, cells % LINE);
    }

    /// Copies the populations that the cells from `x` on have left, cell by cell.
    ///
    /// # Safety
    /// The cells must lie in the row, and no thread may be writing to their addresses.
    pub unsafe fn copy_out(&self, x: usize, velocities: usize, values: &mut [S]) {
        // SAFETY: the caller's promise, and every place is below the length.
        self.transpose(x, velocities, values, |own, place| unsafe {
            *values.get_unchecked_mut(place) = *own
        });
    }

    /// The reverse of [`copy_out`](Self::copy_out).
    ///
    /// # Safety
    /// The cells must lie in the row, and no other thread may be at their addresses.
    pub unsafe fn copy_in(&self, x: usize, velocities: usize, values: &[S]) {
        // SAFETY: as above.
        self.transpose(x, velocities, values, |own, place| unsafe { *own = *values.get_unchecked(place) });
    }
}

/// The populations of a block. Threads share it, and the schedule keeps them apart.
pub struct Populations<S> {
    _memory: MmapMut,
    origin: *mut S,
    strides: Strides,
    size: [usize; 3],
    /// The offsets at home, then those away for rows that are first or last along y or z, as four bits.
    offsets: Box<[[isize; MOST]; 17]>,
    element: PhantomData<S>,
}

// SAFETY: the memory is owned, and is reached only through raw pointers, whose users answer for races.
unsafe impl<S: Send> Send for Populations<S> {}
// SAFETY: as above.
unsafe impl<S: Sync> Sync for Populations<S> {}

impl<S> Populations<S> {
    /// Zeros, whose pages are placed by the thread that first touches them.
    pub fn new(size: [usize; 3], wraps: [bool; 3], velocities: usize) -> Result<Self> {
        let strides = Strides::new(size, wraps, velocities, size_of::<S>());
        let mut memory = pages(strides.len * size_of::<S>())?;

        let mut offsets = Box::new([[0; MOST]; 17]);
        for q in 0..velocities {
            offsets[0][q] = (q * strides.slot) as isize;
            for ends in 0..16 {
                let back = |axis: usize| {
                    let end = 2 * (axis - 1) + usize::from(C[q][axis] < 0);
                    let wrapped = wraps[axis] && ends >> end & 1 == 1;
                    C[q][axis] as isize * if wrapped { size[axis] as isize - 1 } else { -1 }
                };
                offsets[1 + ends][q] = (opposite(q) * strides.slot) as isize - C[q][0] as isize
                    + back(1) * strides.pitch as isize
                    + back(2) * strides.layer as isize;
            }
        }
        let first = PAD + strides.ghosts[0] * strides.pitch + strides.ghosts[1] * strides.layer;
        let origin = memory.as_mut_ptr().cast::<S>().wrapping_add(first);
        Ok(Self { _memory: memory, origin, strides, size, offsets, element: PhantomData })
    }

    /// A row's addresses. They are valid from x = −1 to the row's length rounded up to [`PAD`].
    #[inline(always)]
    pub fn row(&self, turn: StepParity, [y, z]: [usize; 2]) -> Row<'_, S> {
        let [_, ny, nz] = self.size;
        assert!(y < ny && z < nz);
        let ends = usize::from(y == 0)
            | usize::from(y == ny - 1) << 1
            | usize::from(z == 0) << 2
            | usize::from(z == nz - 1) << 3;
        let base = self.origin.wrapping_add(y * self.strides.pitch + z * self.strides.layer);
        Row { base, offsets: &self.offsets[if turn == StepParity::Home { 0 } else { 1 + ends }] }
    }
}
