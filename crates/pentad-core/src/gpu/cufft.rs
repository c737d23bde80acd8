//! NVIDIA's library of Fourier transforms, which Pentad uses where it is installed and never needs.

use super::{Buffer, Gpu, System, search};
use crate::number::Float;
use crate::{Error, Result};
use libloading::Library;
use std::ffi::{c_int, c_void};
use std::fmt;
use std::path::PathBuf;
use std::ptr::null_mut;
use std::sync::OnceLock;

type Status = c_int;
type PlanId = c_int;
type Extents = *mut i64;
type Execute = unsafe extern "C" fn(PlanId, u64, u64) -> Status;
type Make = unsafe extern "C" fn(
    PlanId,
    c_int,
    Extents,
    Extents,
    i64,
    i64,
    Extents,
    i64,
    i64,
    c_int,
    i64,
    *mut usize,
) -> Status;

/// `cufftType` of the forward and the backward transform, for `f32` and for `f64`.
const KINDS: [[c_int; 2]; 2] = [[0x2a, 0x2c], [0x6a, 0x6c]];

/// `CUFFT_INVALID_SIZE` and `CUFFT_NOT_SUPPORTED`, which follow from a transform's shape alone.
const UNFIT_SHAPE: [Status; 2] = [8, 16];

/// A loaded cuFFT.
#[derive(Debug)]
pub struct Cufft {
    path: PathBuf,
    version: c_int,
    create: unsafe extern "C" fn(*mut PlanId) -> Status,
    make: Make,
    set_stream: unsafe extern "C" fn(PlanId, *mut c_void) -> Status,
    destroy: unsafe extern "C" fn(PlanId) -> Status,
    /// In the order of [`KINDS`].
    execute: [[Execute; 2]; 2],
    _library: Library,
}

impl fmt::Display for Cufft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}, {}", self.version / 1000, self.version % 1000 / 100, self.path.display())
    }
}

impl Cufft {
    /// The first cuFFT that loads and is no newer than the driver. It stays loaded.
    pub fn find() -> Result<&'static Self> {
        static FOUND: OnceLock<Option<Cufft>> = OnceLock::new();
        let found = FOUND.get_or_init(|| {
            let newest = System::start().ok().map(|system| system.version.major);
            let mut all = search::candidates(search::CUFFT, newest).filter_map(|path| Self::load(path).ok());
            all.find(|cufft| {
                newest.is_none_or(|newest| cufft.version as u32 / 1000 + search::CUFFT.lag <= newest)
            })
        });
        found.as_ref().ok_or_else(|| {
            Error::input("not found, so some awkward or long Poisson grids are slower on a GPU")
                .with_remedy("`pip install nvidia-cufft-cu12`, or set PENTAD_CUFFT to its folder")
        })
    }

    fn load(path: PathBuf) -> Result<Self, libloading::Error> {
        // SAFETY: a library of this name is NVIDIA's, so its initialisers have no preconditions and its
        // functions have the signatures of cufft.h. `Self` keeps it loaded.
        unsafe {
            let (library, mut version) = (Library::new(&path)?, 0);
            library.get::<unsafe extern "C" fn(*mut c_int) -> Status>("cufftGetVersion")?(&mut version);
            Ok(Self {
                path,
                version,
                create: *library.get("cufftCreate")?,
                make: *library.get("cufftMakePlanMany64")?,
                set_stream: *library.get("cufftSetStream")?,
                destroy: *library.get("cufftDestroy")?,
                execute: [
                    [*library.get("cufftExecR2C")?, *library.get("cufftExecC2R")?],
                    [*library.get("cufftExecD2Z")?, *library.get("cufftExecZ2D")?],
                ],
                _library: library,
            })
        }
    }
}

fn check(status: Status, action: &str) -> Result<()> {
    if status == 0 {
        return Ok(());
    }
    Err(Error::failure(format!("cuFFT cannot {action} (error {status})"))
        .with_remedy("end other programs that use the GPU, or set PENTAD_CUFFT=none to do without it"))
}

/// cuFFT's transform of a real array to half of its spectrum, and the one back. Neither normalises.
#[derive(Debug)]
pub struct RealTransforms<T> {
    library: &'static Cufft,
    gpu: Gpu,
    plans: Vec<PlanId>,
    spectrum: Buffer<T>,
}

impl<T: Float> RealTransforms<T> {
    const PRECISION: usize = size_of::<T>() / 8;

    /// The transforms of an array of one to three extents, slowest first, on this GPU's stream.
    /// There are none without the library, without a real card, or for a shape that cuFFT does not take.
    pub fn new(gpu: &Gpu, shape: &[usize]) -> Result<Option<Self>> {
        let Some((_current, stream)) = gpu.driver.native_stream()? else { return Ok(None) };
        let (Ok(library), Some((row, others))) = (Cufft::find(), shape.split_last()) else { return Ok(None) };
        let spectrum = gpu.zeroed(2 * (row / 2 + 1) * others.iter().product::<usize>())?;
        let mut transforms = Self { library, gpu: gpu.clone(), plans: Vec::new(), spectrum };
        let mut extents: Vec<i64> = shape.iter().map(|&extent| extent as i64).collect();
        for kind in KINDS[Self::PRECISION] {
            let (mut plan, mut bytes, rank, extents) = (0, 0, shape.len() as c_int, extents.as_mut_ptr());
            // SAFETY: the context is current, `extents` has `rank` entries, and null layouts mean dense arrays.
            unsafe {
                check((library.create)(&mut plan), "start")?;
                transforms.plans.push(plan);
                let made = (library.make)(
                    plan,
                    rank,
                    extents,
                    null_mut(),
                    1,
                    0,
                    null_mut(),
                    1,
                    0,
                    kind,
                    1,
                    &mut bytes,
                );
                if UNFIT_SHAPE.contains(&made) {
                    return Ok(None);
                }
                check(made, "plan a transform")?;
                check((library.set_stream)(plan, stream.pointer()), "take the stream")?;
            }
        }
        Ok(Some(transforms))
    }

    /// The half spectrum, as pairs of numbers. The backward transform spoils it.
    pub fn spectrum(&self) -> &Buffer<T> {
        &self.spectrum
    }

    /// Queues the transform of the array at `address` into the spectrum, or back.
    ///
    /// # Safety
    ///
    /// `address` is that of a live buffer of the planned shape, which nothing else uses meanwhile.
    pub unsafe fn run(&self, address: u64, backward: bool) -> Result<()> {
        let _current = self.gpu.driver.native_stream()?;
        let (direction, spectrum) = (usize::from(backward), self.spectrum.address());
        let (from, to) = if backward { (spectrum, address) } else { (address, spectrum) };
        let execute = self.library.execute[Self::PRECISION][direction];
        // SAFETY: the context is current, the spectrum has the plan's size, and the caller vouches for the array.
        check(unsafe { execute(self.plans[direction], from, to) }, "transform")
    }
}

impl<T> Drop for RealTransforms<T> {
    fn drop(&mut self) {
        self.gpu.settle();
        let _current = self.gpu.driver.native_stream();
        for &plan in &self.plans {
            // SAFETY: `self` owns the plans, and the stream has finished with them.
            unsafe { (self.library.destroy)(plan) };
        }
    }
}
