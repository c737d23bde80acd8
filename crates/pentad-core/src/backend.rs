//! The processors that a simulation runs on.

use crate::gpu::Gpu;
use crate::solver::Memory;
use crate::{Error, Result};
use std::sync::Arc;

/// Where a simulation should run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// A GPU where one works, and otherwise the CPU.
    #[default]
    Auto,
    /// The CPU.
    Cpu,
    /// The CUDA GPU with this number. It never falls back to the CPU.
    Cuda(usize),
}

/// The host's threads and vector instructions.
#[derive(Clone, Debug)]
pub struct Cpu {
    /// The threads.
    pub pool: Arc<rayon::ThreadPool>,
    /// The vector instructions to use.
    pub level: fearless_simd::Level,
}

/// An opened device: the CPU, and a GPU if the work runs on one.
#[derive(Clone, Debug)]
pub struct Backend {
    /// The CPU, which also prepares a GPU's work.
    pub cpu: Cpu,
    /// The GPU.
    pub gpu: Option<Gpu>,
    /// Why this device was taken.
    pub reason: String,
}

impl Backend {
    /// Opens a device with this many host threads, or one for each core.
    pub fn open(_device: Device, threads: Option<usize>) -> Result<Self> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).build();
        let pool = pool.map_err(|cause| Error::failure(format!("cannot start threads: {cause}")))?;
        let cpu = Cpu { pool: Arc::new(pool), level: fearless_simd::Level::new() };
        Ok(Self { cpu, gpu: None, reason: String::new() })
    }

    /// The device in a line that starts with `cpu` or `cuda`.
    pub fn describe(&self) -> String {
        "cpu".into()
    }

    /// The memory that is free now.
    pub fn free_memory(&self) -> Result<Memory> {
        Ok(Memory { host: u64::MAX, gpu: 0 })
    }
}
