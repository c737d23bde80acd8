//! The `[coupling]` table, for case files and for Rust alike.

pub use crate::methods::Coupling;
pub use crate::per_type::PerType;
