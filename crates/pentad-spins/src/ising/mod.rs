//! The Ising model with multi-spin coding.

pub mod cpu;
pub mod cuda;
pub mod engine;
pub mod fill;
pub mod layout;
pub mod moments;
pub mod rule;
pub mod slab;
