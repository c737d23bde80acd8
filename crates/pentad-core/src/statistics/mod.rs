//! Running analyses of a series: its mean and error, its period, and its distance from a steady state.
//!
//! Each running one has a fixed size and allocates nothing when it takes a sample. Each is part of a checkpoint, and
//! holds only finite numbers, so that JSON restores it exactly.

mod autocorrelation;
mod average;
mod history;
mod jackknife;
mod oscillation;
mod steadiness;
mod transient;

pub use average::{Average, Averaging, Doubt, FEWEST_BLOCKS, Mean, average};
pub use history::History;
pub use jackknife::{Block, Estimate, jackknife};
pub use oscillation::{Cycle, Oscillation};
pub use steadiness::Steadiness;

/// Whether sums of very many squares of such numbers stay finite. False for NaN.
fn is_moderate(value: f64) -> bool {
    value.abs() < 1e140
}
