//! A value that one call at a time works on, without the interpreter's lock.

use crate::errors::OrRaise;
use pentad::{Error, Result};
use pyo3::prelude::*;
use std::mem::ManuallyDrop;
use std::sync::{Mutex, MutexGuard, TryLockError};

pub struct Exclusive<T> {
    value: ManuallyDrop<Mutex<T>>,
    /// A forked process has neither the value's threads nor its GPU.
    process: u32,
}

impl<T: Send> Exclusive<T> {
    pub fn new(value: T) -> Self {
        Self { value: ManuallyDrop::new(Mutex::new(value)), process: std::process::id() }
    }

    /// The value, for work that takes no time.
    pub fn get(&self) -> PyResult<MutexGuard<'_, T>> {
        self.lock().or_raise()
    }

    fn lock(&self) -> Result<MutexGuard<'_, T>> {
        if self.process != std::process::id() {
            return Err(Error::failure("this was made before the process was forked")
                .with_remedy("make it in the process that uses it"));
        }
        self.value.try_lock().map_err(|cause| match cause {
            TryLockError::WouldBlock => Error::failure("another thread is using this")
                .with_remedy("give each thread its own, or take turns"),
            TryLockError::Poisoned(_) => {
                Error::failure("an earlier call broke off").with_remedy("make a new one")
            }
        })
    }

    /// Does some work while other threads of the interpreter run.
    pub fn work<R: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut T) -> Result<R> + Send,
    ) -> PyResult<R> {
        py.detach(|| work(&mut *self.lock()?)).or_raise()
    }
}

impl<T> Drop for Exclusive<T> {
    fn drop(&mut self) {
        if self.process == std::process::id() {
            // SAFETY: the value is dropped once, here, and not used again.
            unsafe { ManuallyDrop::drop(&mut self.value) }
        }
    }
}
