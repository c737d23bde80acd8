//! Arrays in the memory of whichever device does the work.

use memmap2::MmapMut;
use pentad_core::backend::Backend;
use pentad_core::gpu::Buffer;
use pentad_core::grid::Region;
use pentad_core::number::Float;
use pentad_core::report::binary_size;
use pentad_core::{Error, Result};
use std::borrow::Cow;
use std::ops::Range;

/// The points of the pieces in which arrays pass through the host.
pub(crate) const PIECE: usize = 1 << 22;

/// Zeros on the host, aligned to a page, in huge pages where the system has them.
pub(crate) fn pages(bytes: usize) -> Result<MmapMut> {
    let memory = MmapMut::map_anon(bytes).map_err(|cause| {
        Error::failure(format!("cannot allocate {}: {cause}", binary_size(bytes as u64)))
            .with_remedy("use fewer cells, or raise the limit on memory")
    })?;
    // A pass along z touches every plane at once. Without huge pages it is only slower.
    #[cfg(target_os = "linux")]
    let _ = memory.advise(memmap2::Advice::HugePage);
    Ok(memory)
}

/// An array of `f32` or `f64` on the device of the plan that made it.
#[derive(Debug)]
pub struct DeviceArray<T>(pub(crate) Place<T>);

#[derive(Debug)]
pub(crate) enum Place<T> {
    Host(MmapMut),
    Gpu(Buffer<T>),
}

impl<T: Float> DeviceArray<T> {
    pub(crate) fn zeros(backend: &Backend, len: usize) -> Result<Self> {
        Ok(Self(match &backend.gpu {
            Some(gpu) => Place::Gpu(gpu.zeroed(len)?),
            None => Place::Host(pages(len.saturating_mul(size_of::<T>()))?),
        }))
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

    /// The address of the first element, on the host or in the GPU's primary context.
    pub fn address(&self) -> u64 {
        match &self.0 {
            Place::Host(memory) => memory.as_ptr().expose_provenance() as u64,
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
    pub(crate) fn fill(&mut self, region: Region, values: impl Fn(Region, &mut [T])) -> Result<()> {
        if let Some(whole) = self.as_mut_slice() {
            values(region, whole);
            return Ok(());
        }
        let (mut offset, mut staged) = (0, Vec::new());
        for piece in region.pieces(PIECE) {
            staged.resize(piece.cells(), T::default());
            values(piece, &mut staged);
            self.write(offset, &staged)?;
            offset += piece.cells();
        }
        Ok(())
    }

    /// The elements, copied only if they are on a GPU.
    pub(crate) fn on_host(&self) -> Result<Cow<'_, [T]>> {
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
