//! What the driver asks of a solver.
//!
//! Checking a solver's settings in a [`Context`] gives a [`Plan`], before anything large is allocated, and the
//! plan builds the [`Component`]. Schedules, signals, checkpoints and files are the driver's job.

mod composite;
mod context;
mod plan;
mod roles;

pub use crate::backend::Memory;
pub use crate::length::Length;
pub use crate::number::Precision;
pub use composite::{Composite, Coupled, Scoped, restore};
pub use context::{Context, Stored, Tuning};
pub use plan::{Outline, Plan, Progression, SnapshotKind, Split};
pub use roles::{
    Component, Contents, Given, Interrupt, Mesh, Monitor, Reporter, Restart, RowSchedule, State, Stepper,
};

/// A part of a rank's step. Messages travel while the interior is worked on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zone {
    /// Both.
    Whole = 0,
    /// What has nothing to do with other ranks.
    Interior = 1,
    /// The rest: what other ranks read, or what needs their halos.
    Boundary = 2,
}

impl Zone {
    /// Whether it holds something that lies in the boundary, or that does not.
    pub fn holds(self, is_in_boundary: bool) -> bool {
        self == Self::Whole || is_in_boundary == (self == Self::Boundary)
    }
}

/// Gives a struct of settings a builder method for each of these optional fields.
#[macro_export]
macro_rules! setters {
    ($($name:ident: $value:ty),*) => {$(
        #[doc = concat!("Sets [`", stringify!($name), "`](field@Self::", stringify!($name), ").")]
        #[must_use]
        pub fn $name(mut self, $name: $value) -> Self {
            self.$name = Some($name.into());
            self
        }
    )*};
}
