//! Arrays in a GPU's memory.

use super::Gpu;
use crate::report::binary_size;
use crate::{Error, Result};
use bytemuck::Pod;
use std::marker::PhantomData;

/// An array on a GPU, freed when it is dropped.
#[derive(Debug)]
pub struct Buffer<T> {
    gpu: Gpu,
    /// Zero if the buffer holds no bytes.
    address: u64,
    len: usize,
    /// Whether the memory is someone else's.
    is_lent: bool,
    element: PhantomData<T>,
}

impl Gpu {
    /// A buffer of `len` zeros.
    pub fn zeroed<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let mut buffer = self.allocate(len)?;
        buffer.clear()?;
        // The kernels of a forked stream may be given the buffer too.
        self.synchronize()?;
        Ok(buffer)
    }

    /// A buffer with a copy of `values`.
    pub fn upload<T: Pod>(&self, values: &[T]) -> Result<Buffer<T>> {
        let mut buffer = self.allocate(values.len())?;
        buffer.write(0, values)?;
        Ok(buffer)
    }

    /// Memory on this card that belongs to someone else, such as another library's array.
    ///
    /// # Safety
    ///
    /// `len` elements lie at `address`, which is a multiple of 16, for as long as the buffer and the work
    /// that is queued on it last. Nothing else uses them meanwhile, unless both only read.
    pub unsafe fn borrow<T: Pod>(&self, address: u64, len: usize) -> Buffer<T> {
        Buffer {
            gpu: self.clone(),
            address: if len == 0 { 0 } else { address },
            len,
            is_lent: true,
            element: PhantomData,
        }
    }

    /// A buffer of any content.
    pub(crate) fn allocate<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        self.forbid_recording("allocate")?;
        let address = match len.saturating_mul(size_of::<T>()) {
            0 => 0,
            bytes if bytes as u64 > self.properties().total_bytes => return Err(self.out_of_memory(bytes)),
            bytes => self.driver.allocate(bytes)?.ok_or_else(|| self.out_of_memory(bytes))?,
        };
        Ok(Buffer { gpu: self.clone(), address, len, is_lent: false, element: PhantomData })
    }

    fn out_of_memory(&self, bytes: usize) -> Error {
        let (need, total) = (binary_size(bytes as u64), binary_size(self.properties().total_bytes));
        match self.free_bytes().map(binary_size) {
            Ok(free) => Error::failure(format!(
                "the GPU is out of memory: an array needs {need}, and {free} of {total} are free"
            ))
            .with_remedy("make the case smaller, or end other programs that use the GPU"),
            Err(error) => error,
        }
    }
}

impl<T> Buffer<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The first element's address on the GPU, a multiple of 16. An empty buffer's is null.
    pub fn address(&self) -> u64 {
        self.address
    }

    pub(crate) fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// Leaves the memory allocated until the process ends.
    pub(crate) fn abandon(&mut self) {
        self.is_lent = true;
    }
}

impl<T: Pod> Buffer<T> {
    /// Overwrites the elements from `offset` on, after the work so far, and waits for it.
    pub fn write(&mut self, offset: usize, values: &[T]) -> Result<()> {
        let address = self.locate("write", offset, values.len())?;
        if size_of_val(values) == 0 {
            return Ok(());
        }
        // SAFETY: `locate` found the range inside this buffer's allocation.
        unsafe { self.gpu.driver.write(address, bytemuck::cast_slice(values)) }
    }

    /// Fetches the elements from `offset` on, as the work so far leaves them.
    pub fn read(&self, offset: usize, values: &mut [T]) -> Result<()> {
        let address = self.locate("read", offset, values.len())?;
        if size_of_val(values) == 0 {
            return Ok(());
        }
        // SAFETY: `locate` found the range inside this buffer's allocation.
        unsafe { self.gpu.driver.read(address, bytemuck::cast_slice_mut(values)) }
    }

    /// Fetches all the elements.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); self.len];
        self.read(0, &mut values)?;
        Ok(values)
    }

    /// Sets every element to zero, in order with the launches. It does not wait, and can be recorded.
    pub fn clear(&mut self) -> Result<()> {
        if self.address == 0 {
            return Ok(());
        }
        // SAFETY: the range is this buffer's allocation.
        unsafe { self.gpu.driver.clear(self.address, self.len * size_of::<T>()) }
    }

    /// Queues a copy of a buffer of the same size.
    pub fn copy_from<U: Pod>(&mut self, other: &Buffer<U>) -> Result<()> {
        let (from, to) = (other.len * size_of::<U>(), self.len * size_of::<T>());
        if from != to {
            return Err(Error::failure(format!("cannot copy {from} bytes over {to}")));
        }
        if self.address == 0 {
            return Ok(());
        }
        // SAFETY: these are two whole allocations of one size, and the borrows keep them apart.
        unsafe { self.gpu.driver.copy(other.address, self.address, to) }
    }

    /// The address of a transfer of `count` elements, if it is allowed.
    fn locate(&self, verb: &str, offset: usize, count: usize) -> Result<u64> {
        self.gpu.forbid_recording("copy between host and GPU")?;
        if offset > self.len || count > self.len - offset {
            let len = self.len;
            return Err(Error::failure(format!(
                "cannot {verb} {count} elements at offset {offset} of a GPU buffer of {len}"
            )));
        }
        Ok(self.address + (offset * size_of::<T>()) as u64)
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        if self.address != 0 && !self.is_lent {
            self.gpu.settle();
            // SAFETY: the buffer owns the allocation, and the stream has finished with it.
            unsafe { self.gpu.driver.free(self.address) }
        }
    }
}
