//! The places where CUDA's libraries may be.

use super::system::OLDEST_MAJOR;
use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

/// The newest major version to look for by name when there is no driver to set a limit.
const NEWEST_KNOWN_MAJOR: u32 = 13;

/// Where a toolkit, a wheel, a conda environment or a plain folder keeps its libraries. On Windows, CUDA 13 has
/// moved them from `bin` to a folder in it, and conda puts all under `Library`.
const LIBRARY_FOLDERS: [&str; 8] =
    ["", "lib64", "lib", "bin", "bin/x64", "bin/x86_64", "Library/bin", "Library/bin/x64"];

/// On Windows `python3` is no Python, but leads to the store.
const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

static PYTHON_PATH: OnceLock<Vec<PathBuf>> = OnceLock::new();

/// Names the folders of packages of the Python that this runs in, which come before any other Python's.
pub fn set_python_path(folders: Vec<PathBuf>) {
    PYTHON_PATH.get_or_init(|| folders);
}

/// The path in an environment variable, unless it is unset or empty.
pub(super) fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// One of CUDA's libraries.
#[derive(Clone, Copy)]
pub(super) struct CudaLibrary {
    /// The variable that names its file or folder.
    variable: &'static str,
    /// Its name, without `lib`.
    stem: &'static str,
    /// Its folder in NVIDIA's wheels for CUDA 12.
    package: &'static str,
    /// How far the version in its file's name lags behind CUDA's.
    pub lag: u32,
    /// What follows the version in its name on Windows.
    windows_ending: &'static str,
}

pub(super) const NVRTC: CudaLibrary = CudaLibrary {
    variable: "PENTAD_NVRTC",
    stem: "nvrtc",
    package: "cuda_nvrtc",
    lag: 0,
    windows_ending: "0_0.dll",
};

pub(super) const CUFFT: CudaLibrary =
    CudaLibrary { variable: "PENTAD_CUFFT", stem: "cufft", package: "cufft", lag: 1, windows_ending: ".dll" };

/// The files to try, best first. A bare name is for the system's loader to find.
///
/// The search is lazy, since its last resort starts Python.
pub(super) fn candidates(wanted: CudaLibrary, newest: Option<u32>) -> Box<dyn Iterator<Item = PathBuf>> {
    let under = move |root| under(wanted, root);
    if let Some(chosen) = variable(wanted.variable) {
        let chosen = std::path::absolute(&chosen).unwrap_or(chosen);
        return Box::new(if chosen.is_dir() { under(chosen) } else { vec![chosen] }.into_iter());
    }
    let toolkits = [variable("CUDA_HOME"), variable("CUDA_PATH"), Some("/usr/local/cuda".into())];
    let names = (OLDEST_MAJOR..=newest.unwrap_or(NEWEST_KNOWN_MAJOR)).rev().map(move |major| {
        let (stem, major, ending) = (wanted.stem, major - wanted.lag, wanted.windows_ending);
        if cfg!(windows) { format!("{stem}64_{major}{ending}") } else { format!("lib{stem}.so.{major}") }
            .into()
    });
    let prefixes =
        [variable("VIRTUAL_ENV"), variable("CONDA_PREFIX"), dirs::home_dir().map(|home| home.join(".local"))];
    let sites = (PYTHON_PATH.get().cloned().unwrap_or_default().into_iter())
        .chain(prefixes.into_iter().flatten().flat_map(site_folders))
        .chain(std::iter::once_with(python_path).flatten());
    Box::new(
        (toolkits.into_iter().flatten().flat_map(under))
            .chain(names)
            .chain(variable("CONDA_PREFIX").into_iter().flat_map(under))
            .chain(sites.flat_map(move |site| in_wheels(wanted, site))),
    )
}

/// The libraries of built-in functions beside the NVRTC at `library`, which loads one by its bare name.
pub(super) fn builtins(library: &Path) -> Vec<PathBuf> {
    let folder = library.parent().unwrap_or(library);
    entries(folder, |name| name.starts_with("libnvrtc-builtins.so.") || name.starts_with("nvrtc-builtins64_"))
}

/// The entries of a folder whose names pass a test, the highest version first.
fn entries(folder: &Path, wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let all = folder.read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<_> = all
        .filter(|entry| entry.file_name().to_str().is_some_and(&wanted))
        .map(|entry| entry.path())
        .collect();
    paths.sort_by(|a, b| b.cmp(a));
    paths
}

fn under(wanted: CudaLibrary, root: PathBuf) -> Vec<PathBuf> {
    let (unix, windows) = (format!("lib{}.so", wanted.stem), format!("{}64_", wanted.stem));
    let is_wanted = |name: &str| {
        name.starts_with(&unix) || name.starts_with(&windows) && name.ends_with(wanted.windows_ending)
    };
    LIBRARY_FOLDERS.iter().flat_map(|folder| entries(&root.join(folder), is_wanted)).collect()
}

/// The folders in which pip installs packages for a Python under `prefix`.
fn site_folders(prefix: PathBuf) -> Vec<PathBuf> {
    let pythons = entries(&prefix.join("lib"), |name| name.starts_with("python"));
    pythons.into_iter().chain([prefix.join("Lib")]).map(|folder| folder.join("site-packages")).collect()
}

/// NVIDIA's wheels give a library its own folder for CUDA 12, and put all in `nvidia/cu13` for CUDA 13.
fn in_wheels(wanted: CudaLibrary, site: PathBuf) -> Vec<PathBuf> {
    let is_package = |name: &str| {
        name == wanted.package || name.strip_prefix("cu").is_some_and(|n| n.parse::<u32>().is_ok())
    };
    entries(&site.join("nvidia"), is_package).into_iter().flat_map(|root| under(wanted, root)).collect()
}

/// Where Python looks for packages, without the working folder.
fn python_path() -> Vec<PathBuf> {
    let mut python = Command::new(PYTHON);
    python.args(["-X", "utf8", "-c", "import sys; print(*sys.path, sep='\\n')"]).stdin(Stdio::null());
    let output = python.output().map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&output).lines().map(PathBuf::from).filter(|path| path.is_absolute()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn touch(path: PathBuf) -> PathBuf {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, "").unwrap();
        path
    }

    #[test]
    fn the_dlls_of_toolkits_conda_and_pip_are_found() {
        for file in [
            "bin/nvrtc64_120_0.dll",
            "bin/x64/nvrtc64_130_0.dll",
            "Library/bin/nvrtc64_120_0.dll",
            "Library/bin/x64/nvrtc64_130_0.dll",
            "Lib/site-packages/nvidia/cuda_nvrtc/bin/nvrtc64_120_0.dll",
            "Lib/site-packages/nvidia/cu13/bin/x86_64/nvrtc64_130_0.dll",
        ] {
            let prefix = tempfile::tempdir().unwrap();
            let library = touch(prefix.path().join(file));
            let builtin = touch(library.with_file_name("nvrtc-builtins64_129.dll"));
            touch(library.with_extension("alt.dll"));
            let wheels =
                site_folders(prefix.path().into()).into_iter().flat_map(|site| in_wheels(NVRTC, site));
            let found: Vec<_> = under(NVRTC, prefix.path().into()).into_iter().chain(wheels).collect();
            assert_eq!((builtins(&library), found), (vec![builtin], vec![library]));
        }
    }

    #[test]
    fn both_layouts_of_wheel_are_found_with_their_builtins() {
        let prefix = tempfile::tempdir().unwrap();
        let [twelve, builtin, _, thirteen, _] = [
            "cuda_nvrtc/lib/libnvrtc.so.12",
            "cuda_nvrtc/lib/libnvrtc-builtins.so.12.9",
            "cuda_nvrtc/lib/libnvrtc.alt.so.12",
            "cu13/lib/libnvrtc.so.13",
            "cu13/lib/libcufft.so.12",
        ]
        .map(|file| touch(prefix.path().join("lib/python3.12/site-packages/nvidia").join(file)));
        assert_eq!(builtins(&twelve), [builtin]);
        let found: Vec<_> =
            site_folders(prefix.path().into()).into_iter().flat_map(|site| in_wheels(NVRTC, site)).collect();
        assert_eq!(found, [twelve, thirteen]);
    }
}
