//! Running analyses of a series: its mean and error, its period, and its distance from a steady state.
//!
//! Each running one has a fixed size and allocates nothing when it takes a sample. Each is part of a checkpoint, and
//! JSON restores it exactly.

mod autocorrelation;
mod average;
mod block;
mod cycles;
mod history;
mod jackknife;
mod oscillation;
mod packed;
mod spectrum;
mod steadiness;
mod transient;
mod variance;

pub use average::{Average, Averaging, Doubt, FEWEST_BLOCKS, Mean, average};
pub use block::Block;
pub use history::History;
pub use jackknife::{Estimate, jackknife};
pub use oscillation::{Cycle, Oscillation};
pub use steadiness::Steadiness;
pub use variance::RecentVariance;

/// Whether sums of very many squares of such numbers stay finite. False for NaN.
fn is_moderate(value: f64) -> bool {
    value.abs() < 1e140
}
