//! Where a run's time on the clock goes.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// What time is spent on. Where several are under way at once, the time belongs to the last in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// Reading and checking the case, opening the device, and making the first state.
    StartUp,
    /// The part of the steps that has no name of its own.
    Stepping,
    /// The series, snapshots, checkpoints and final fields, with what they copy from the device.
    Writing,
    /// A coupling's own passes.
    Coupling,
    /// The fluid's steps in a coupled run.
    Fluid,
    /// Observables and their statistics.
    Measuring,
    /// Sorting particles and listing their neighbours.
    NeighbourLists,
    /// Compiling GPU kernels, or loading them from the cache.
    Compiling,
}

impl Activity {
    /// Those that a GPU times by [its own clock](crate::gpu::Timer).
    pub(crate) const PARTS_OF_A_STEP: [Self; 4] =
        [Self::Coupling, Self::Fluid, Self::Measuring, Self::NeighbourLists];
}

/// The name of each [`Activity`], in their order.
pub(crate) const NAMES: [&str; Activity::Compiling as usize + 1] =
    ["start_up", "stepping", "writing", "coupling", "fluid", "measuring", "neighbour_lists", "compiling"];

#[derive(Debug, Default)]
struct Totals {
    spent: [Duration; NAMES.len()],
    under_way: [u32; NAMES.len()],
    /// Until when `spent` has been counted.
    counted: Option<Instant>,
}

impl Totals {
    fn current(&self) -> Option<usize> {
        self.under_way.iter().rposition(|&count| count > 0)
    }
}

/// Adds up the time of each [`Activity`], and counts no moment twice. Clones share the totals.
#[derive(Clone, Debug, Default)]
pub struct Stopwatch(Arc<Mutex<Totals>>);

/// An activity that lasts until this is dropped.
#[must_use]
#[derive(Debug)]
pub struct Timing(Stopwatch, Activity);

impl Stopwatch {
    fn up_to_now(&self) -> MutexGuard<'_, Totals> {
        let mut totals = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (now, current) = (Instant::now(), totals.current());
        if let (Some(current), Some(counted)) = (current, totals.counted.replace(now)) {
            totals.spent[current] += now - counted;
        }
        totals
    }

    /// Begins an activity, on any thread.
    pub fn time(&self, activity: Activity) -> Timing {
        self.up_to_now().under_way[activity as usize] += 1;
        Timing(self.clone(), activity)
    }

    /// Adds time from before the stopwatch was made.
    pub fn add(&self, activity: Activity, time: Duration) {
        self.up_to_now().spent[activity as usize] += time;
    }

    /// Moves time that a GPU has spent on a part from the activity under way, unless that comes later in the order.
    pub(crate) fn reassign(&self, part: Activity, time: Duration) {
        let mut totals = self.up_to_now();
        if let Some(current) = totals.current().filter(|&current| current < part as usize) {
            // Streams that run side by side can add up to more.
            let time = time.min(totals.spent[current]);
            totals.spent[current] -= time;
            totals.spent[part as usize] += time;
        }
    }

    /// The name and the seconds of each activity that has taken any time so far.
    pub fn seconds(&self) -> impl Iterator<Item = (&'static str, f64)> + use<> {
        NAMES
            .into_iter()
            .zip(self.up_to_now().spent.map(|time| time.as_secs_f64()))
            .filter(|&(_, time)| time > 0.0)
    }
}

impl Drop for Timing {
    fn drop(&mut self) {
        self.0.up_to_now().under_way[self.1 as usize] -= 1;
    }
}

#[test]
fn nested_and_parallel_activities_count_each_moment_once() {
    let (stopwatch, began, pause) = (Stopwatch::default(), Instant::now(), Duration::from_millis(20));
    let stepping = stopwatch.time(Activity::Stepping);
    let compilations = [(); 3].map(|()| stopwatch.time(Activity::Compiling));
    std::thread::sleep(2 * pause);
    drop(compilations);
    std::thread::sleep(pause);
    drop(stepping);
    let whole = began.elapsed().as_secs_f64();
    std::thread::sleep(pause);
    let [("stepping", steps), ("compiling", kernels)] = Vec::from_iter(stopwatch.seconds())[..] else {
        panic!()
    };
    assert!(steps >= 0.02 && kernels >= 0.04 && steps + kernels <= whole, "{steps} {kernels} {whole}");
}
