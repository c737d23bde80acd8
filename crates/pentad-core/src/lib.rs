//! The runtime that Pentad's solvers share: devices, numbers, grids, ranks and the solver interface.
//!
//! This crate is internal and its API may change in any release. Use the `pentad` crate.

pub mod array;
pub mod backend;
pub mod boundary;
pub mod cache;
pub mod catalog;
pub mod communicator;
pub mod copier;
pub mod decomposition;
pub mod device_array;
pub mod domain;
pub mod error;
pub mod expression;
pub mod field;
pub mod gpu;
pub mod grid;
pub mod halo;
mod length;
pub mod number;
pub mod pace;
pub mod particles;
pub mod random;
pub mod report;
pub mod shape;
pub mod solver;
pub mod statistics;
pub mod stopwatch;

pub use error::{Assumption, Error, ErrorKind, Result, Warning};
