//! Steps that an engine takes without the host, with the stops at which it measures and applies methods.

use crate::methods::{Inputs, MOST_METHODS, Variables};
use crate::sums::Sums;
use bytemuck::Zeroable;
use pentad_core::{cuda_names, cuda_struct};

/// The most stops of a batch.
pub const MOST_STOPS: usize = 256;

cuda_names!(Sums => "Sums");

cuda_struct! {
    /// A step before which the particles are measured.
    #[derive(Default)]
    pub struct Stop {
        /// For each of the case's methods.
        pub inputs: [Inputs; MOST_METHODS],
        /// It counts from the start of the batch.
        pub step: i32,
        /// A bit for each method that acts, and the flags below.
        pub tasks: u32,
    }
}

impl Stop {
    pub const METHODS: u32 = (1 << MOST_METHODS) - 1;
    /// A stretched box is measured too.
    pub const PROBE: u32 = 1 << 8;
    /// The pairs of g(r) are counted.
    pub const PAIRS: u32 = 1 << 9;
    /// An observer is due, so the time belongs to measuring.
    pub const SAMPLE: u32 = 1 << 10;

    pub fn has(&self, tasks: u32) -> bool {
        self.tasks & tasks != 0
    }
}

cuda_struct! {
    /// What was found at a stop, before any method acted.
    pub struct Record {
        pub sums: Sums,
        pub scale: f64,
    }
}

/// What an engine allows a batch beside [`MOST_STOPS`].
#[derive(Clone, Copy, Debug)]
pub struct Room {
    /// The stops that count pairs. If there are none, the host must ask for each count.
    pub pair_samples: usize,
}

/// The plan of some steps, and what came of it. No method acts at the end.
#[derive(Debug)]
pub struct Batch {
    /// The steps to take, and afterwards those that were taken.
    pub steps: u64,
    /// At distinct steps, in order.
    pub stops: Vec<Stop>,
    /// The length of the kick that velocities get before they are measured.
    pub measured_kick: f64,
    /// Those of the first step, and afterwards those of the last.
    pub variables: Variables<f64>,
    /// One for each stop that was reached.
    pub records: Vec<Record>,
    /// The histogram of each of those that counted pairs.
    pub pair_counts: Vec<u64>,
    /// The most stops to plan. Work that is queued beyond one that needs the host is wasted, so it adapts.
    pub most_stops: usize,
}

impl Default for Batch {
    fn default() -> Self {
        let (stops, records, pair_counts) = Default::default();
        Self {
            steps: 0,
            stops,
            measured_kick: 0.0,
            variables: Variables::zeroed(),
            records,
            pair_counts,
            most_stops: 16,
        }
    }
}
