//! Starting NVIDIA's driver, asking it about the cards, and putting its errors into words.

use super::Properties;
use crate::{Error, Result};
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};
use std::ffi::{CStr, c_char, c_int};
use std::fmt;

/// The oldest CUDA whose driver has every function that Pentad calls, and whose NVRTC it looks for.
pub(super) const OLDEST_MAJOR: u32 = 12;

const INSTALL_DRIVER: &str = "a GPU run needs an NVIDIA card and its driver, release 525 or later \
    (in a container, also pass the card in, as with `docker run --gpus all`)";

/// A release of CUDA.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version {
    pub major: u32,
    pub minor: u32,
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// The started driver. cudarc panics in any call that is made without one.
#[derive(Debug)]
#[non_exhaustive]
pub(crate) struct System {
    /// The newest CUDA that the driver supports.
    pub version: Version,
    /// The number of cards.
    pub gpus: usize,
}

impl System {
    pub fn start() -> Result<Self> {
        // SAFETY: this only loads NVIDIA's library, whose initialisers have no preconditions.
        if !unsafe { sys::is_culib_present() } {
            return Err(Error::input("no NVIDIA driver was found").with_remedy(INSTALL_DRIVER));
        }
        let (mut version, mut gpus) = (0, 0);
        // SAFETY: the library is there, and the calls write only to these variables.
        let started = unsafe {
            check(sys::cuInit(0), "start")
                .and_then(|()| check(sys::cuDriverGetVersion(&mut version), "give its version"))
                .and_then(|()| check(sys::cuDeviceGetCount(&mut gpus), "count the GPUs"))
        };
        started.map_err(|error| {
            Error::input(error.message()).with_remedy(format!(
                "check that `nvidia-smi` lists a GPU and that CUDA_VISIBLE_DEVICES does not hide it; \
                 {INSTALL_DRIVER}"
            ))
        })?;
        let version = Version { major: version as u32 / 1000, minor: version as u32 % 1000 / 10 };
        if version.major < OLDEST_MAJOR {
            return Err(Error::input(format!("the NVIDIA driver is too old: it supports CUDA {version}"))
                .with_remedy(INSTALL_DRIVER));
        }
        Ok(Self { version, gpus: gpus as usize })
    }

    pub(super) fn device(&self, number: usize) -> Result<sys::CUdevice> {
        if number >= self.gpus {
            return Err(Error::input(format!(
                "there is no cuda:{number}: the driver finds {} GPUs",
                self.gpus
            ))
            .with_remedy("choose one that `pentad info` lists; the numbers start at 0"));
        }
        let mut device = 0;
        // SAFETY: the driver is started, and writes only to `device`.
        check(unsafe { sys::cuDeviceGet(&mut device, number as c_int) }, "find the GPU")?;
        Ok(device)
    }

    /// A card's name and limits. It needs no context, and so none of the card's memory.
    pub fn properties(&self, number: usize) -> Result<Properties> {
        let device = self.device(number)?;
        let attribute = |attribute| -> Result<usize> {
            let mut value = 0;
            // SAFETY: the driver is started, and writes only to `value`.
            check(unsafe { sys::cuDeviceGetAttribute(&mut value, attribute, device) }, "describe the GPU")?;
            Ok(value as usize)
        };
        let (mut name, mut total_bytes) = ([0 as c_char; 256], 0);
        // SAFETY: the driver is started, and never writes the last byte of `name`, which ends the string.
        let name = unsafe {
            check(sys::cuDeviceTotalMem_v2(&mut total_bytes, device), "describe the GPU")?;
            check(sys::cuDeviceGetName(name.as_mut_ptr(), 255, device), "name the GPU")?;
            CStr::from_ptr(name.as_ptr()).to_string_lossy().into_owned()
        };
        let major = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        Ok(Properties {
            name,
            architecture: (10 * major + minor) as u32,
            multiprocessors: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            shared_bytes_per_block: attribute(
                Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
            )?,
            l2_bytes: attribute(Attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?,
            total_bytes: total_bytes as u64,
            emulated: false,
        })
    }
}

/// The outcome of a call to the driver, which was asked to do `action`.
pub(super) fn check(code: CUresult, action: impl fmt::Display) -> Result<()> {
    if code == CUresult::CUDA_SUCCESS {
        return Ok(());
    }
    let mut text = std::ptr::null();
    // SAFETY: the library is there, since it gave `code`. It points `text` at a static string, or at nothing.
    let cause = unsafe {
        let _ = sys::cuGetErrorString(code, &mut text);
        if text.is_null() { "no reason given".into() } else { CStr::from_ptr(text).to_string_lossy() }
    };
    let error = Error::failure(format!("the CUDA driver cannot {action}: {cause} (error {})", code as u32));
    Err(error.with_remedy(match code {
        CUresult::CUDA_ERROR_OUT_OF_MEMORY => "make the case smaller, or end other programs that use the GPU",
        CUresult::CUDA_ERROR_LAUNCH_TIMEOUT => "use a GPU that drives no display",
        CUresult::CUDA_ERROR_ILLEGAL_ADDRESS
        | CUresult::CUDA_ERROR_MISALIGNED_ADDRESS
        | CUresult::CUDA_ERROR_LAUNCH_FAILED => {
            "a kernel has faulted, which is a bug in Pentad: please report it, and use the CPU meanwhile"
        }
        _ => "check the GPU with `nvidia-smi`, or use the CPU",
    }))
}
