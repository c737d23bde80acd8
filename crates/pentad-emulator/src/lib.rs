//! Runs Pentad's CUDA kernels on the host, for its tests. It needs g++ and Linux, on x86-64 or AArch64.
//! Mark a test that uses it [`#[pentad_emulator::test]`](macro@test), so that it is ignored elsewhere.
//!
//! The sources are compiled unchanged, and each CUDA thread is a fibre. The emulator is stricter than
//! a card, so that mistakes show without one. A launch fails if
//! - its arguments differ from the kernel's parameters in number or size,
//! - it reaches outside a buffer, an array or its shared memory, or makes a misaligned access,
//! - its threads wait for each other in vain, or a warp splits between two barriers.
//!
//! Shared memory starts as NaNs, and a shuffle from an absent lane gives one. Each warp runs as far ahead
//! of the others as barriers allow, and the order of blocks, warps and lanes reverses from one launch of
//! a kernel to the next, so a missing barrier changes the result.
//!
//! Blocks run one after another, so one cannot wait for another. Inline PTX belongs under
//! `#ifndef PENTAD_EMULATOR`.

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod linux;

pub use pentad_emulator_macros::test;

use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::gpu::{Gpu, Nvrtc, with_prelude};
use std::sync::{Arc, Mutex};
use std::thread::ThreadId;

/// What an emulated GPU has been asked for.
#[derive(Debug, Default)]
pub struct Log {
    /// The name of each module, and the thread that compiled it.
    pub modules: Vec<(String, ThreadId)>,
    /// The copies between the host and the GPU, either way. The host waits for each.
    pub copies: usize,
    /// Their bytes.
    pub copied_bytes: usize,
}

/// A new emulated GPU, with an H100's limits but 4 multiprocessors and 4 GiB.
pub fn gpu() -> Gpu {
    emulated(&[], Arc::default())
}

/// A back end on a new emulated GPU.
pub fn backend() -> Backend {
    backend_on(gpu())
}

/// Like [`backend`], with the log that its GPU keeps.
pub fn backend_with_log() -> (Backend, Arc<Mutex<Log>>) {
    let log = Arc::default();
    (backend_on(emulated(&[], Arc::clone(&log))), log)
}

/// Like [`backend`], but a source compiles only if NVRTC also accepts it for sm_70 and sm_90.
///
/// Mark a test that uses it `#[ignore = "needs NVRTC"]`.
pub fn backend_with_nvrtc() -> Backend {
    backend_on(emulated(&[70, 90], Arc::default()))
}

/// Compiles `source` behind the prelude with the real NVRTC, and gives ptxas's report of its registers.
///
/// Mark a test that uses it `#[ignore = "needs NVRTC"]`.
pub fn nvrtc_check(source: &str, architecture: u32) -> Result<String> {
    compile_for_card("check", &with_prelude("check", source), architecture)
}

/// A GPU on which a source compiles only if NVRTC accepts it for these architectures.
fn emulated(architectures: &'static [u32], log: Arc<Mutex<Log>>) -> Gpu {
    cfg_select! {
        all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")) => {
            Gpu::new(Arc::new(linux::Emulator::new(architectures, log)))
        }
        _ => {
            let _ = (architectures, log);
            panic!("the emulator needs Linux, on x86-64 or AArch64")
        }
    }
}

fn compile_for_card(name: &str, source: &str, architecture: u32) -> Result<String> {
    Ok(Nvrtc::find(None, Some(architecture))?.compile(name, source, architecture)?.log)
}

fn backend_on(gpu: Gpu) -> Backend {
    Backend::with_gpu(gpu).unwrap_or_else(|error| panic!("a test cannot go on without the CPU: {error}"))
}
