//! A slice that threads share.

use std::marker::PhantomData;

/// An array that several threads work on, each in places that no other reads or writes meanwhile.
#[derive(Clone, Copy)]
pub struct SharedSlice<'a, T = u32> {
    first: *mut T,
    len: usize,
    owner: PhantomData<&'a mut [T]>,
}

// SAFETY: the elements are plain data, and every access is through the unsafe methods below.
unsafe impl<T: Send> Sync for SharedSlice<'_, T> {}

impl<'a, T> SharedSlice<'a, T> {
    /// Lends a slice to the threads.
    pub fn new(values: &'a mut [T]) -> Self {
        Self { first: values.as_mut_ptr(), len: values.len(), owner: PhantomData }
    }

    /// `len` elements from `start` on.
    #[inline(always)]
    pub fn part(&self, start: usize, len: usize) -> Self {
        assert!(start <= self.len && len <= self.len - start);
        Self { first: self.first.wrapping_add(start), len, owner: PhantomData }
    }

    /// # Safety
    /// Nothing writes these elements while the slice is in use.
    #[inline(always)]
    pub unsafe fn read(&self, start: usize, len: usize) -> &'a [T] {
        // SAFETY: `part` checks the bounds, and the caller vouches for the rest.
        unsafe { std::slice::from_raw_parts(self.part(start, len).first, len) }
    }

    /// # Safety
    /// Nothing else touches these elements while the slice is in use.
    #[inline(always)]
    pub unsafe fn write(&self, start: usize, len: usize) -> &'a mut [T] {
        // SAFETY: `part` checks the bounds, and the caller vouches for the rest.
        unsafe { std::slice::from_raw_parts_mut(self.part(start, len).first, len) }
    }
}
