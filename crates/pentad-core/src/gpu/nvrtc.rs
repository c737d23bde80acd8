//! NVIDIA's run-time compiler, which needs neither a toolkit nor a GPU.

use super::system::{OLDEST_MAJOR, Version};
use super::{file_stem, lock, search};
use crate::{Error, Result, cache};
use libloading::Library;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::fmt;
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};
use std::sync::Mutex;

/// Nothing is fused unless the source says `fma`, so that results equal the CPU's bit for bit.
const OPTIONS: [&CStr; 4] = [c"--fmad=false", c"-std=c++17", c"-default-device", c"--ptxas-options=-v"];

/// From this version on NVRTC has a cache of its own, whose hits lack the register report.
const FIRST_WITH_CACHE: Version = Version { major: 12, minor: 9 };

type Program = *mut c_void;
type Status = c_int;
type Strings = *const *const c_char;

/// The two functions that fetch one product of a compilation.
#[derive(Debug)]
struct Product {
    size: unsafe extern "C" fn(Program, *mut usize) -> Status,
    content: unsafe extern "C" fn(Program, *mut c_char) -> Status,
}

/// A loaded NVRTC.
#[derive(Debug)]
pub struct Nvrtc {
    path: PathBuf,
    version: Version,
    architectures: Vec<u32>,
    create:
        unsafe extern "C" fn(*mut Program, *const c_char, *const c_char, c_int, Strings, Strings) -> Status,
    compile: unsafe extern "C" fn(Program, c_int, Strings) -> Status,
    destroy: unsafe extern "C" fn(*mut Program) -> Status,
    explain: unsafe extern "C" fn(Status) -> *const c_char,
    log: Product,
    cubin: Product,
    ptx: Product,
    _libraries: Vec<Library>,
}

/// What the compiler made of a source.
#[derive(Clone, Debug)]
pub struct Compiled {
    /// A cubin, or PTX and a final zero if the card is newer than the compiler.
    pub image: Vec<u8>,
    /// Warnings, and each kernel's registers, spills and shared memory.
    pub log: String,
}

impl fmt::Display for Nvrtc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = if self.path.is_absolute() { "" } else { " on the loader's path" };
        write!(f, "{}, {}{place}", self.version, self.path.display())
    }
}

impl Nvrtc {
    /// The first NVRTC that suits a driver of CUDA `newest` and a card of this architecture.
    ///
    /// One that is older than the card, and can only give it PTX, is the last resort.
    pub fn find(newest: Option<u32>, architecture: Option<u32>) -> Result<&'static Self> {
        let mut fallback = None;
        let mut rejected = Vec::new();
        for path in search::candidates(search::NVRTC, newest) {
            let nvrtc = match Self::load_once(&path) {
                Ok(nvrtc) => nvrtc,
                Err(cause) => {
                    rejected.extend(path.is_absolute().then_some(cause));
                    continue;
                }
            };
            if nvrtc.version.major < OLDEST_MAJOR {
                rejected.push(format!("{nvrtc} is too old"));
            } else if newest.is_some_and(|newest| nvrtc.version.major > newest) {
                rejected.push(format!("{nvrtc} is newer than the driver"));
            } else if let Some(card) = architecture.filter(|card| !nvrtc.architectures.contains(card)) {
                match nvrtc.target(card) {
                    Some(_) => fallback = fallback.or(Some(nvrtc)),
                    None => rejected.push(format!("{nvrtc} has dropped sm_{card}")),
                }
            } else {
                return Ok(nvrtc);
            }
        }
        fallback.ok_or_else(|| not_found(&rejected))
    }

    /// Libraries stay loaded, since every GPU and every test in a process wants the same one.
    fn load_once(path: &Path) -> Result<&'static Self, String> {
        static LOADED: Mutex<Vec<&'static Nvrtc>> = Mutex::new(Vec::new());
        let mut loaded = lock(&LOADED);
        // The loader would answer a bare name with the copy that is loaded, wherever that came from.
        if let Some(nvrtc) = loaded.iter().find(|nvrtc| nvrtc.path.ends_with(path)) {
            return Ok(nvrtc);
        }
        let nvrtc = Box::leak(Box::new(Self::load(path).map_err(|error| {
            std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string)
        })?));
        loaded.push(nvrtc);
        Ok(nvrtc)
    }

    fn load(path: &Path) -> Result<Self, libloading::Error> {
        type Query = unsafe extern "C" fn(*mut c_int) -> Status;
        type VersionQuery = unsafe extern "C" fn(*mut c_int, *mut c_int) -> Status;
        // SAFETY: a library of this name is NVIDIA's, so its initialisers have no preconditions and its
        // functions have the signatures of nvrtc.h. `Self` keeps it loaded, and `architectures` has the
        // length that it asks for.
        unsafe {
            let library = Library::new(path)?;
            let (mut major, mut minor, mut count) = (0, 0, 0);
            library.get::<VersionQuery>("nvrtcVersion")?(&mut major, &mut minor);
            library.get::<Query>("nvrtcGetNumSupportedArchs")?(&mut count);
            let mut architectures = vec![0_u32; count as usize];
            library.get::<Query>("nvrtcGetSupportedArchs")?(architectures.as_mut_ptr().cast());
            let product = |name: &str| -> Result<Product, libloading::Error> {
                let size = *library.get(format!("nvrtcGet{name}Size"))?;
                Ok(Product { size, content: *library.get(format!("nvrtcGet{name}"))? })
            };
            let builtins = search::builtins(path).into_iter().filter_map(|path| Library::new(path).ok());
            Ok(Self {
                path: path.into(),
                version: Version { major: major as u32, minor: minor as u32 },
                architectures,
                create: *library.get("nvrtcCreateProgram")?,
                compile: *library.get("nvrtcCompileProgram")?,
                destroy: *library.get("nvrtcDestroyProgram")?,
                explain: *library.get("nvrtcGetErrorString")?,
                log: product("ProgramLog")?,
                cubin: product("CUBIN")?,
                ptx: product("PTX")?,
                _libraries: builtins.chain([library]).collect(),
            })
        }
    }

    /// The option that makes code for a card, and the product to take.
    fn target(&self, architecture: u32) -> Option<(String, &Product)> {
        match self.architectures.iter().copied().filter(|&known| known <= architecture).max()? {
            known if known == architecture => Some((format!("-arch=sm_{known}"), &self.cubin)),
            older => Some((format!("-arch=compute_{older}"), &self.ptx)),
        }
    }

    /// Compiles a source that already has its prelude, or finds the result in the cache.
    pub fn compile(&self, name: &str, source: &str, architecture: u32) -> Result<Compiled> {
        let (target, product) = self.target(architecture).ok_or_else(|| {
            Error::failure(format!("NVRTC {} has dropped sm_{architecture}", self.version))
                .with_remedy(INSTALL)
        })?;
        // NVRTC does not tell its patch level, but the library's size does.
        let size = self.path.metadata().map_or(0, |file| file.len());
        let key = format!("{} {size} {target} {OPTIONS:?}\n{source}", self.version);
        let dump = search::variable("PENTAD_KERNEL_DUMP").map(|folder| {
            folder.join(format!("{}-sm_{architecture}-{}", file_stem(name), &cache::fingerprint(&key)[..8]))
        });
        write_dump(dump.as_deref(), "cu", source.as_bytes())?;
        let compiled = match cache::load("kernels", &key).and_then(Compiled::unpack) {
            Some(compiled) => compiled,
            None => {
                let compiled = self.run(source, &target, product).map_err(|log| {
                    Error::failure(format!("NVRTC {} cannot compile `{name}`:\n{log}", self.version))
                })?;
                cache::store("kernels", &key, &compiled.pack());
                compiled
            }
        };
        let extension = if self.architectures.contains(&architecture) { "cubin" } else { "ptx" };
        write_dump(dump.as_deref(), extension, &compiled.image)?;
        write_dump(dump.as_deref(), "log", compiled.log.as_bytes())?;
        Ok(compiled)
    }

    /// One compilation, or the reason why it failed. NVRTC allows several at once.
    fn run(&self, source: &str, target: &str, product: &Product) -> Result<Compiled, String> {
        let [source, target] =
            [source, target].map(|text| CString::new(text).map_err(|cause| cause.to_string()));
        let (source, target) = (source?, target?);
        let mut options: Vec<_> = OPTIONS.iter().map(|option| option.as_ptr()).collect();
        options.push(target.as_ptr());
        options.extend((self.version >= FIRST_WITH_CACHE).then_some(c"--no-cache".as_ptr()));
        let mut program = null_mut();
        // SAFETY: the strings end in zeros and outlive the calls, and the program is used only between
        // its creation and its destruction. `explain` gives a static string for any status.
        unsafe {
            let explain = |status| CStr::from_ptr((self.explain)(status)).to_string_lossy();
            let status =
                (self.create)(&mut program, source.as_ptr(), c"prelude.cuh".as_ptr(), 0, null(), null());
            if status != 0 {
                return Err(explain(status).into());
            }
            let status = (self.compile)(program, options.len() as c_int, options.as_ptr());
            let log = self.log.fetch(program).unwrap_or_default();
            let log = String::from_utf8_lossy(&log).replace('\0', "");
            let image = if status == 0 { product.fetch(program) } else { Err(status) };
            (self.destroy)(&mut program);
            match image {
                Ok(image) => Ok(Compiled { image, log }),
                Err(status) => Err(format!("{log}{}", explain(status))),
            }
        }
    }
}

impl Product {
    /// # Safety
    ///
    /// `program` is a live program of the library that the functions came from.
    unsafe fn fetch(&self, program: Program) -> Result<Vec<u8>, Status> {
        let check = |status| if status == 0 { Ok(()) } else { Err(status) };
        let mut size = 0;
        // SAFETY: the caller vouches for the program, and `content` has the size that NVRTC asks for.
        unsafe {
            check((self.size)(program, &mut size))?;
            let mut content = vec![0_u8; size];
            check((self.content)(program, content.as_mut_ptr().cast()))?;
            Ok(content)
        }
    }
}

impl Compiled {
    /// The log, which holds no zero, then a zero and the image.
    fn pack(&self) -> Vec<u8> {
        [self.log.as_bytes(), &[0], &self.image].concat()
    }

    fn unpack(entry: Vec<u8>) -> Option<Self> {
        let log = CStr::from_bytes_until_nul(&entry).ok()?.to_str().ok()?;
        Some(Self { image: entry[log.len() + 1..].to_vec(), log: log.into() })
    }
}

/// CUDA 12's NVRTC suits every driver and card that Pentad runs on.
const INSTALL: &str = "install it with `pip install nvidia-cuda-nvrtc-cu12` or with the CUDA toolkit, \
    or set PENTAD_NVRTC to the library or its folder";

fn not_found(rejected: &[String]) -> Error {
    let mut message = String::from("no usable NVRTC, the compiler for GPU kernels, was found");
    if let Some(chosen) = search::variable("PENTAD_NVRTC") {
        message += &format!(" at PENTAD_NVRTC={}", chosen.display());
    }
    if !rejected.is_empty() {
        message += &format!(" ({})", rejected.join("; "));
    }
    Error::input(message).with_remedy(INSTALL)
}

/// Writes one file of `PENTAD_KERNEL_DUMP`, if that is set.
fn write_dump(stem: Option<&Path>, extension: &str, content: &[u8]) -> Result<()> {
    let Some(path) = stem.map(|stem| stem.with_extension(extension)) else { return Ok(()) };
    (path.parent().map_or(Ok(()), std::fs::create_dir_all))
        .and_then(|()| std::fs::write(&path, content))
        .map_err(|cause| Error::file("write", &path, &cause))
}
