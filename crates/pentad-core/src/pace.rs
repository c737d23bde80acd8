//! How many steps to take before looking at the clock and the signals again.

use std::time::Duration;

/// Long enough that the pauses cost nothing, and short enough that a signal is answered promptly.
pub const STRETCH: Duration = Duration::from_secs(1);

/// Solvers take several steps in a pass over memory, and this is a multiple of all the usual numbers.
const WHOLE_PASSES: u64 = 120;

/// For slow steps: the lengths below [`WHOLE_PASSES`] that passes divide best.
const SHORT_STRETCHES: [u64; 6] = [1, 2, 4, 12, 24, 60];

/// Learns the speed from the stretches so far. It changes no result.
#[derive(Default)]
pub struct Pace {
    steps_per_second: f64,
    longest: u64,
}

impl Pace {
    /// A number of steps that takes about this long, or [`STRETCH`] if that is shorter.
    pub fn steps_within(&self, time: Duration) -> u64 {
        let fitting = self.steps_per_second * time.min(STRETCH).as_secs_f64();
        // A short stretch tells little about the speed, so the stretches grow by degrees.
        let steps = (fitting as u64).min(self.longest.saturating_mul(8));
        let short = SHORT_STRETCHES.into_iter().find(|&short| short >= steps);
        short.unwrap_or((steps / WHOLE_PASSES).max(1) * WHOLE_PASSES)
    }

    /// Takes note of a stretch.
    pub fn record(&mut self, steps: u64, time: Duration) {
        self.steps_per_second = steps as f64 / time.as_secs_f64().max(1e-9);
        self.longest = self.longest.max(steps);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stretches(step: Duration, allowed: Duration) -> [u64; 7] {
        let mut pace = Pace::default();
        std::array::from_fn(|_| {
            let steps = pace.steps_within(allowed);
            pace.record(steps, step * steps as u32);
            steps
        })
    }

    #[test]
    fn stretches_grow_to_about_the_time_allowed_in_whole_passes() {
        let fast = Duration::from_micros(100);
        assert_eq!(stretches(fast, Duration::MAX), [1, 12, 120, 960, 7680, 9960, 9960]);
        assert_eq!(stretches(fast, Duration::from_millis(50))[6], 480);
        assert_eq!(stretches(Duration::from_millis(300), Duration::MAX)[6], 4);
        assert_eq!(stretches(Duration::from_secs(5), Duration::MAX), [1; 7]);
    }
}
