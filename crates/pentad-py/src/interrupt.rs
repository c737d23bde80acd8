//! Sees Ctrl-C in the middle of a long step.

use pentad_core::solver::Interrupt;
use pyo3::{Python, ffi};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// The milliseconds between looks, each of which may have to wait for another thread of the interpreter.
const INTERVAL: u64 = 200;

/// Whether SIGINT has come. It stays pending, so that Python's handler runs once the simulation is free again.
fn is_pending(_: Python<'_>) -> bool {
    // SAFETY: the thread is attached to the interpreter.
    unsafe {
        let has_come = ffi::PyOS_InterruptOccurred() != 0;
        if has_come {
            ffi::PyErr_SetInterrupt();
        }
        has_come
    }
}

/// An interrupt that is true from the first Ctrl-C on.
pub fn ctrl_c() -> Interrupt {
    let (began, looks, has_come) = (Instant::now(), AtomicU64::new(0), AtomicBool::new(false));
    Arc::new(move || {
        let due = began.elapsed().as_millis() as u64 / INTERVAL;
        if looks.swap(due, Relaxed) < due && Python::attach(is_pending) {
            has_come.store(true, Relaxed);
        }
        has_come.load(Relaxed)
    })
}
