//! Arrays in the memory of whichever device does the work.

use crate::backend::{Backend, pages};
use crate::gpu::{Buffer, Gpu};
use crate::grid::Region;
use crate::{Error, Result};
use bytemuck::Pod;
use memmap2::MmapMut;
use rayon::prelude::*;
use std::borrow::Cow;
use std::ops::{Deref, DerefMut, Range};

/// The points of the pieces in which arrays pass through the host.
pub const PIECE: usize = 1 << 22;

/// An array on the host or on a GPU.
#[derive(Debug)]
pub struct DeviceArray<T>(#[doc(hidden)] pub Place<T>);

/// Where the elements lie.
#[derive(Debug)]
pub enum Place<T> {
    /// In the host's memory.
    Host(Bytes),
    /// In a GPU's.
    Gpu(Buffer<T>),
}

/// Memory on the host, which is the array's own unless it was [borrowed](DeviceArray::borrow).
#[derive(Debug)]
pub struct Bytes {
    address: usize,
    len: usize,
    _owned: Option<MmapMut>,
}

impl From<MmapMut> for Bytes {
    fn from(mut pages: MmapMut) -> Self {
        Self { address: pages.as_mut_ptr().expose_provenance(), len: pages.len(), _owned: Some(pages) }
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the bytes are those of `_owned`, or else `borrow`'s caller vouches for them.
        unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(self.address), self.len) }
    }
}

impl DerefMut for Bytes {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above.
        unsafe {
            std::slice::from_raw_parts_mut(std::ptr::with_exposed_provenance_mut(self.address), self.len)
        }
    }
}

impl<T: Pod> DeviceArray<T> {
    /// So many zeros, on the back end's GPU if it has one.
    #[doc(hidden)]
    pub fn zeros(backend: &Backend, len: usize) -> Result<Self> {
        Ok(Self(match &backend.gpu {
            Some(gpu) => Place::Gpu(gpu.zeroed(len)?),
            None => {
                // Touching the pages now keeps their allocation out of the first solve.
                let mut pages = pages(len.saturating_mul(size_of::<T>()))?;
                let touch = |part: &mut [u8]| part.iter_mut().step_by(4096).for_each(|byte| *byte = 0);
                backend.cpu.pool.install(|| pages.par_chunks_mut(2 << 20).for_each(touch));
                Place::Host(pages.into())
            }
        }))
    }

    /// Someone else's `len` elements, on a GPU or on the host.
    ///
    /// # Safety
    ///
    /// They lie at `address`, aligned to 16 bytes on a GPU, until the array and the work on it have ended.
    /// Nothing else uses them meanwhile, unless both only read.
    #[doc(hidden)]
    pub unsafe fn borrow(gpu: Option<&Gpu>, address: u64, len: usize) -> Self {
        Self(match gpu {
            // SAFETY: the caller's promise.
            Some(gpu) => Place::Gpu(unsafe { gpu.borrow(address, len) }),
            None => Place::Host(Bytes { address: address as usize, len: len * size_of::<T>(), _owned: None }),
        })
    }

    /// Overwrites the elements with those of an equally long array, on the host or on the same device.
    pub fn copy_from(&mut self, other: &Self) -> Result<()> {
        if self.len() != other.len() {
            return Err(Error::input(format!("{} elements cannot replace {}", other.len(), self.len()))
                .with_remedy("give as many values as the grid has points"));
        }
        match (&other.0, &mut self.0) {
            (Place::Gpu(from), Place::Gpu(to)) => to.copy_from(from),
            (_, Place::Host(to)) => other.read(0, bytemuck::cast_slice_mut(to)),
            (Place::Host(from), Place::Gpu(to)) => to.write(0, bytemuck::cast_slice(from)),
        }
    }

    /// Sets every element to zero.
    #[doc(hidden)]
    pub fn clear(&mut self) -> Result<()> {
        match &mut self.0 {
            Place::Gpu(buffer) => buffer.clear()?,
            Place::Host(memory) => memory.fill(0),
        }
        Ok(())
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        match &self.0 {
            Place::Host(memory) => memory.len() / size_of::<T>(),
            Place::Gpu(buffer) => buffer.len(),
        }
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The elements, if they are on the host.
    pub fn as_slice(&self) -> Option<&[T]> {
        match &self.0 {
            Place::Host(memory) => Some(bytemuck::cast_slice(memory)),
            Place::Gpu(_) => None,
        }
    }

    /// The elements to change, if they are on the host.
    pub fn as_mut_slice(&mut self) -> Option<&mut [T]> {
        match &mut self.0 {
            Place::Host(memory) => Some(bytemuck::cast_slice_mut(memory)),
            Place::Gpu(_) => None,
        }
    }

    /// The elements, if they are on a GPU.
    #[doc(hidden)]
    pub fn on_gpu(&self) -> Option<&Buffer<T>> {
        match &self.0 {
            Place::Host(_) => None,
            Place::Gpu(buffer) => Some(buffer),
        }
    }

    /// The elements, for an engine that runs on the CPU. It panics if they are on a GPU.
    #[doc(hidden)]
    pub fn host(&self) -> &[T] {
        self.as_slice().expect("the arrays of a CPU's engine lie on the host")
    }

    /// The same, to change them.
    #[doc(hidden)]
    pub fn host_mut(&mut self) -> &mut [T] {
        self.as_mut_slice().expect("the arrays of a CPU's engine lie on the host")
    }

    /// The elements, for an engine that runs on a GPU. It panics if they are on the host.
    #[doc(hidden)]
    pub fn buffer(&self) -> &Buffer<T> {
        self.on_gpu().expect("the arrays of a GPU's engine lie on that GPU")
    }

    /// The address of the first element, on the host or in the GPU's primary context.
    pub fn address(&self) -> u64 {
        match &self.0 {
            Place::Host(memory) => memory.address as u64,
            Place::Gpu(buffer) => buffer.address(),
        }
    }

    /// Overwrites the elements from `offset` on.
    pub fn write(&mut self, offset: usize, values: &[T]) -> Result<()> {
        let range = self.range(offset, values.len())?;
        match &mut self.0 {
            Place::Host(memory) => bytemuck::cast_slice_mut(memory)[range].copy_from_slice(values),
            Place::Gpu(buffer) => buffer.write(offset, values)?,
        }
        Ok(())
    }

    /// Fetches the elements from `offset` on, once the work so far is done.
    pub fn read(&self, offset: usize, values: &mut [T]) -> Result<()> {
        let range = self.range(offset, values.len())?;
        match &self.0 {
            Place::Host(memory) => values.copy_from_slice(&bytemuck::cast_slice(memory)[range]),
            Place::Gpu(buffer) => buffer.read(offset, values)?,
        }
        Ok(())
    }

    /// Fetches all the elements.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.on_host().map(Cow::into_owned)
    }

    /// Fills an array that covers `region`, a piece at a time unless it is on the host.
    #[doc(hidden)]
    pub fn fill(&mut self, region: Region, values: impl Fn(Region, &mut [T])) -> Result<()> {
        if let Some(whole) = self.as_mut_slice() {
            values(region, whole);
            return Ok(());
        }
        let (mut offset, mut staged) = (0, Vec::new());
        for piece in region.pieces(PIECE) {
            staged.resize(piece.cells(), T::zeroed());
            values(piece, &mut staged);
            self.write(offset, &staged)?;
            offset += piece.cells();
        }
        Ok(())
    }

    /// The elements, copied only if they are on a GPU.
    #[doc(hidden)]
    pub fn on_host(&self) -> Result<Cow<'_, [T]>> {
        match &self.0 {
            Place::Host(memory) => Ok(bytemuck::cast_slice(memory).into()),
            Place::Gpu(buffer) => buffer.to_vec().map(Cow::from),
        }
    }

    fn range(&self, offset: usize, count: usize) -> Result<Range<usize>> {
        let len = self.len();
        offset.checked_add(count).filter(|&end| end <= len).map(|end| offset..end).ok_or_else(|| {
            Error::input(format!("{count} elements at offset {offset} pass the end of an array of {len}"))
                .with_remedy("give as many values as the grid has points")
        })
    }
}
