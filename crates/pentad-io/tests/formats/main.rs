//! Files of grids, of particles and of gauge fields, and what holds of every text format.

mod charges;
mod gauge;
mod grid_writers;
mod grids;
mod mangle;
mod particles_read;
mod particles_write;
mod saved;

use std::path::PathBuf;

/// A file of the reference data, which other programs wrote.
fn reference(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("PENTAD_SHARED").expect("PENTAD_SHARED is not set"))
        .join("reference")
        .join(name)
}

/// Asserts that a result is an error of the input that has a remedy and says all these things.
#[track_caller]
fn assert_refused<T>(result: pentad_core::Result<T>, parts: &[&str]) {
    let Err(error) = result else { panic!("no error, where one with {parts:?} is due") };
    assert!(error.kind() == pentad_core::ErrorKind::Input && error.remedy().is_some(), "{error}");
    assert!(parts.iter().all(|part| error.to_string().contains(part)), "{error}\nlacks one of {parts:?}");
}
