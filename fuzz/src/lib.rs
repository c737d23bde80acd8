//! What the fuzz targets share.

use pentad::{Case, binding};
use pentad_core::backend::Backend;
use pentad_core::{ErrorKind, Result};
use std::path::PathBuf;
use std::sync::LazyLock;

/// A folder of this process's own, for the readers that take a path.
pub fn folder() -> PathBuf {
    let folder = std::env::temp_dir().join(format!("pentad-fuzz-{}", std::process::id()));
    std::fs::create_dir_all(&folder).unwrap();
    folder
}

/// A file with these bytes, in place of the last one.
pub fn file(bytes: &[u8]) -> PathBuf {
    let path = folder().join("input");
    // Some file systems write a file out at once if it is cut back and filled again.
    let _ = std::fs::remove_file(&path);
    std::fs::write(&path, bytes).unwrap();
    path
}

/// The value, unless the input is refused. A refusal must blame the input and name a cure.
#[track_caller]
pub fn accepted<T>(result: Result<T>) -> Option<T> {
    if let Err(error) = &result {
        assert!(error.kind() == ErrorKind::Input && error.remedy().is_some(), "{error:?}");
    }
    result.ok()
}

/// Checks a case whose `key` names a file of these bytes, for the readers that are private to a solver.
pub fn check_case(case: &str, key: &str, bytes: &[u8]) {
    static BACKEND: LazyLock<Backend> = LazyLock::new(|| binding::backend("cpu", Some(1)).unwrap());
    let mut case = Case::from_toml(case).unwrap();
    case.set(key, format!("'{}'", file(bytes).display())).unwrap();
    binding::check(&case).unwrap();
    accepted(binding::warnings(&case, &BACKEND));
}
