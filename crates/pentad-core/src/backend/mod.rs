//! The processors that a simulation runs on.

mod cpu;
mod memory;
mod pages;
mod survey;

pub use cpu::Cpu;
#[doc(hidden)]
pub use cpu::{baseline_simd, prefetch, simd};
pub use memory::{Memory, resident_bytes};
#[doc(hidden)]
pub use pages::pages;
pub use survey::survey;

use crate::communicator::Communicator;
use crate::gpu::Gpu;
use crate::stopwatch::Stopwatch;
use crate::{Error, ErrorKind, Result};
use std::fmt;
use std::str::FromStr;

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

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(0)),
            other => {
                other.strip_prefix("cuda:").and_then(|n| n.parse().ok()).map(Self::Cuda).ok_or_else(|| {
                    Error::input(format!("`{text}` is not a device"))
                        .with_remedy("choose auto, cpu, cuda, or cuda:N for the GPU with number N")
                })
            }
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Cpu => f.write_str("cpu"),
            Self::Cuda(number) => write!(f, "cuda:{number}"),
        }
    }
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
    pub fn open(device: Device, threads: Option<usize>) -> Result<Self> {
        let cpu = Cpu::open(threads)?;
        let (gpu, reason) = match device {
            Device::Cpu => (None, "it was asked for".into()),
            Device::Cuda(number) => {
                let gpu = Gpu::open(number).map_err(|error| error.with_kind(ErrorKind::Input))?;
                (Some(gpu), "it was asked for".into())
            }
            Device::Auto => match Gpu::first_that_works() {
                Ok(gpu) => (Some(gpu), "it is the first GPU that works".into()),
                Err(error) => (None, format!("{} (see `pentad info`)", error.message())),
            },
        };
        Ok(Self { cpu, gpu, reason })
    }

    /// The same for one of several ranks. Those on a machine take its GPUs in turn, and share its cores.
    pub fn for_rank(device: Device, threads: Option<usize>, ranks: &Communicator) -> Result<Self> {
        Self::among(device, threads, ranks.on_node())?.agreed(ranks)
    }

    /// Fails unless all ranks have a GPU or none has, since the two kinds cut their messages differently.
    pub fn agreed(self, ranks: &Communicator) -> Result<Self> {
        let mut gpus = [usize::from(self.gpu.is_some())];
        ranks.reduce(&mut gpus, |_, a, b| a + b)?;
        let ([gpus], size) = (gpus, ranks.size());
        if gpus == 0 || gpus == size {
            return Ok(self);
        }
        Err(Error::input(format!("only {gpus} of the {size} ranks have a GPU"))
            .with_remedy("give --device cpu, or start all ranks on machines with GPUs"))
    }

    fn among(device: Device, threads: Option<usize>, [local, neighbours]: [usize; 2]) -> Result<Self> {
        if neighbours == 1 {
            return Self::open(device, threads);
        }
        // A launcher that binds ranks has shared the cores out already.
        let allowed = cpu::cores();
        let threads =
            threads.unwrap_or(allowed.min(cpu::cores_of_machine().max(allowed) / neighbours).max(1));
        let gpus = if device == Device::Cpu { 0 } else { Gpu::count() };
        match device {
            Device::Cuda(first) if first < gpus => {
                Self::open(Device::Cuda((first + local) % gpus), Some(threads))
            }
            Device::Auto
                if gpus > 1
                    && let Ok(backend) = Self::open(Device::Cuda(local % gpus), Some(threads)) =>
            {
                Ok(Self { reason: "the ranks take the GPUs in turn".into(), ..backend })
            }
            _ => Self::open(device, Some(threads)),
        }
    }

    /// What adds up the times of the work on this device.
    pub fn stopwatch(&self) -> &Stopwatch {
        self.gpu.as_ref().map_or(&self.cpu.stopwatch, |gpu| &gpu.stopwatch)
    }

    /// The back end of a GPU that is already open, with a host thread for each core.
    pub fn with_gpu(gpu: Gpu) -> Result<Self> {
        Ok(Self { cpu: Cpu::open(None)?, gpu: Some(gpu), reason: "it was asked for".into() })
    }

    /// The device in a line that starts with `cpu` or `cuda`.
    pub fn describe(&self) -> String {
        if let Some(gpu) = &self.gpu {
            return format!("{} ({})", Device::Cuda(gpu.number()), gpu.properties().name);
        }
        let threads = self.cpu.threads();
        let plural = if threads == 1 { "" } else { "s" };
        format!("cpu ({}, {threads} thread{plural}, {})", cpu::processor_name(), self.cpu.level_name())
    }

    /// The same, and why it was taken.
    pub fn describe_choice(&self) -> String {
        format!("{}, because {}", self.describe(), self.reason)
    }

    /// The memory that is free now.
    pub fn free_memory(&self) -> Result<Memory> {
        let gpu = self.gpu.as_ref().map_or(Ok(0), Gpu::free_bytes)?;
        Ok(Memory { host: memory::free_bytes(), gpu })
    }

    /// The bytes read and written per second by a copy that is too large for the device's caches.
    pub fn copy_bandwidth(&self) -> Result<f64> {
        match &self.gpu {
            Some(gpu) => gpu.copy_bandwidth(),
            None => Ok(self.cpu.copy_bandwidth()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn devices_are_read_in_any_case_and_written_back() {
        for (text, device) in [
            ("Auto", Device::Auto),
            ("CPU", Device::Cpu),
            ("cuda", Device::Cuda(0)),
            ("Cuda:3", Device::Cuda(3)),
        ] {
            assert_eq!(text.parse(), Ok(device));
            assert_eq!(device.to_string().parse(), Ok(device));
        }
        for text in ["", "gpu", "cuda:", "cuda:-1", "cuda:x", "cpu:0"] {
            assert_eq!(text.parse::<Device>().unwrap_err().kind(), ErrorKind::Input);
        }
    }

    #[test]
    fn a_gpu_that_is_not_there_is_bad_input_with_a_remedy() {
        let error = Backend::open(Device::Cuda(usize::MAX), Some(1)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Input);
        assert!(error.remedy().is_some(), "{error}");
    }

    #[test]
    fn auto_always_finds_a_device_and_says_why() {
        let backend = Backend::open(Device::Auto, Some(1)).unwrap();
        assert_eq!(backend.describe().starts_with("cuda:"), backend.gpu.is_some());
        assert!(!backend.reason.is_empty());
    }

    #[test]
    fn the_cpu_reports_its_threads_memory_and_bandwidth() {
        let backend = Backend::open(Device::Cpu, Some(3)).unwrap();
        let line = backend.describe();
        assert!(line.starts_with("cpu (") && line.contains("3 threads"), "{line}");
        let free = backend.free_memory().unwrap();
        assert!(free.host > 1 << 20 && free.gpu == 0, "{free:?}");
        let bandwidth = backend.copy_bandwidth().unwrap();
        assert!((1e8..1e13).contains(&bandwidth), "{bandwidth}");
    }

    #[test]
    fn impossible_thread_counts_are_refused() {
        for threads in [0, 1_000_000] {
            assert_eq!(Backend::open(Device::Cpu, Some(threads)).unwrap_err().kind(), ErrorKind::Input);
        }
    }
}
