//! A compiled source, loaded into the process.

use super::block::Context;
use super::compiler::{self, ENTRY_PREFIX};
use libloading::Library;
use pentad_core::gpu::driver::MAX_ARGUMENTS;
use pentad_core::{Error, Result};
use std::collections::HashMap;
use std::ffi::{c_int, c_void};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

/// A kernel as cuda.h describes it.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    /// Runs one thread.
    pub run: unsafe extern "C" fn(*const Context, *const *const u8),
    /// An address within the calling thread's share of the library's thread-local storage.
    thread_storage: extern "C" fn() -> *const u8,
    /// Its launch bound.
    pub max_threads: usize,
    arguments: usize,
    sizes: [usize; MAX_ARGUMENTS],
}

/// A kernel of a [`Module`], valid as long as that is.
#[derive(Debug)]
pub struct Kernel {
    pub name: String,
    pub entry: Entry,
    backwards: AtomicBool,
}

#[derive(Debug)]
pub struct Module {
    /// Boxed, since handles point at them.
    kernels: Mutex<HashMap<String, Box<Kernel>>>,
    library: Library,
}

impl Module {
    pub fn load(name: &str, source: &str) -> Result<Self> {
        let built = compiler::build(name, source)?;
        // The loader would share one file's `__device__` variables between all who compile this source.
        let copy = tempfile::NamedTempFile::new_in(built.with_file_name(""))
            .and_then(|copy| std::fs::copy(&built, &copy).map(|_| copy))
            .map_err(|cause| Error::file("copy", &built, &cause))?;
        // SAFETY: CUDA sources have no code that runs on loading.
        let library = unsafe { Library::new(copy.path()) }
            .map_err(|cause| Error::failure(format!("cannot load {}: {cause:?}", built.display())))?;
        Ok(Self { kernels: Mutex::default(), library })
    }

    pub fn kernel(&self, name: &str) -> Option<*const Kernel> {
        // SAFETY: `compiler` gives this prefix only to constants of the type `Entry`.
        let entry = unsafe { **self.library.get::<*const Entry>(format!("{ENTRY_PREFIX}{name}")).ok()? };
        let mut kernels = super::driver::lock(&self.kernels);
        let new = || Box::new(Kernel { name: name.into(), entry, backwards: AtomicBool::new(false) });
        Some(&raw const **kernels.entry(name.into()).or_insert_with(new))
    }
}

impl Kernel {
    /// The size of each parameter.
    pub fn parameters(&self) -> &[usize] {
        &self.entry.sizes[..self.entry.arguments]
    }

    /// Whether to run backwards, which every second launch does.
    pub fn next_is_backwards(&self) -> bool {
        self.backwards.fetch_not(Ordering::Relaxed)
    }

    /// The module's `__shared__` variables, which are its thread-local storage, on this host thread.
    pub fn static_shared(&self) -> *mut [u8] {
        /// Widens the empty slice at `found` to this library's storage, if it starts in there.
        unsafe extern "C" fn visit(library: *mut libc::dl_phdr_info, _: usize, found: *mut c_void) -> c_int {
            // SAFETY: the loader passes a valid description, and `found` is the variable below.
            unsafe {
                let (library, found) = (&*library, &mut *found.cast::<*mut [u8]>());
                let segments = std::slice::from_raw_parts(library.dlpi_phdr, library.dlpi_phnum.into());
                let storage = segments.iter().find(|segment| segment.p_type == libc::PT_TLS);
                let (start, len) = (library.dlpi_tls_data, storage.map_or(0, |tls| tls.p_memsz as usize));
                let inside = (start.addr()..start.addr() + len).contains(&found.addr());
                if inside {
                    *found = std::ptr::slice_from_raw_parts_mut(start.cast(), len);
                }
                inside.into()
            }
        }
        let mut found = std::ptr::slice_from_raw_parts_mut((self.entry.thread_storage)().cast_mut(), 0);
        // SAFETY: `visit` takes its last argument for what is passed here.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
        found
    }
}
