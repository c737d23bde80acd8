//! Times the parts of a step by the GPU's own clock, so that the host need not wait between them.
//!
//! The host's [`Stopwatch`] counts all the time for which it queues work or waits as one activity. The GPU notes when
//! each part begins and ends, and the host later moves that much time to the part.

use super::{Arg, Buffer, CudaStruct, Gpu, Kernel, lock};
use crate::stopwatch::{Activity, NAMES, Stopwatch};
use crate::{Result, cuda_struct};
use bytemuck::Zeroable;
use std::sync::{Arc, Mutex};
use std::time::Duration;

cuda_struct! {
    /// The time that a stream has spent on each [`Activity`]. A solver whose graphs decide what runs keeps one in its
    /// device memory, zeroed at first, and its kernels call `switch_activity`. Others use a [`Timer`].
    pub struct ActivityClock {
        /// The sum of the ends less that of the beginnings, modulo 2⁶⁴.
        nanoseconds: [u64; NAMES.len()],
        activity: u32,
        unused: [u32; 3],
    }
}

impl ActivityClock {
    /// Its CUDA declaration, the activities' numbers and `switch_activity`.
    pub fn source() -> String {
        let activities = format!("namespace activity {{\nenum : unsigned {{ {} }};\n}}\n", NAMES.join(", "));
        Self::declaration() + &activities + include_str!("timer.cuh")
    }

    /// Gives the stopwatch the parts' time since an earlier reading. No part may be under way in either.
    pub fn credit_since(&self, earlier: &Self, stopwatch: &Stopwatch) {
        for part in Activity::PARTS_OF_A_STEP {
            let time = self.nanoseconds[part as usize].wrapping_sub(earlier.nanoseconds[part as usize]);
            if time > 0 {
                stopwatch.reassign(part, Duration::from_nanos(time));
            }
        }
    }
}

const KERNEL: &str = "extern \"C\" __global__ void begin(ActivityClock* clock, unsigned next) { switch_activity(*clock, next); }";

/// Times the work that is queued on a stream. Each part costs two launches of one thread, and no wait.
#[derive(Clone, Debug)]
pub struct Timer(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    begin: Kernel,
    clock: Buffer<ActivityClock>,
    /// The activity at the end of the queue.
    queued: Mutex<Activity>,
    credited: Mutex<ActivityClock>,
}

/// A part of a step, which lasts for the work that is queued until this is dropped.
#[must_use]
#[derive(Debug)]
pub struct QueuedTiming {
    timer: Timer,
    outer: Activity,
}

impl Timer {
    /// A timer for this stream.
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self(Arc::new(Shared {
            begin: gpu.compile("timer", &(ActivityClock::source() + KERNEL))?.kernel("begin")?,
            clock: gpu.zeroed(1)?,
            queued: Mutex::new(Activity::Stepping),
            credited: Mutex::new(ActivityClock::zeroed()),
        })))
    }

    /// Begins a part of a step. One that begins within another interrupts it.
    pub fn time(&self, activity: Activity) -> Result<QueuedTiming> {
        self.switch_to(activity).map(|outer| QueuedTiming { timer: self.clone(), outer })
    }

    fn switch_to(&self, activity: Activity) -> Result<Activity> {
        let Shared { begin, clock, queued, .. } = &*self.0;
        // SAFETY: the kernel takes a clock and an index of its array.
        unsafe { begin.launch([1; 3], 1, &[Arg::of(clock), Arg::value(&(activity as u32))])? };
        Ok(std::mem::replace(&mut lock(queued), activity))
    }

    /// Waits for the work so far, and moves the parts' time out of the host's present activity. While a part is under
    /// way, that is left to the next call.
    pub fn collect(&self) -> Result<()> {
        let (Shared { clock, queued, credited, .. }, mut now) = (&*self.0, [ActivityClock::zeroed()]);
        clock.read(0, &mut now)?;
        if *lock(queued) == Activity::Stepping {
            now[0].credit_since(&std::mem::replace(&mut lock(credited), now[0]), clock.gpu().stopwatch());
        }
        Ok(())
    }
}

impl Drop for QueuedTiming {
    fn drop(&mut self) {
        // A fault persists, so the next call reports it.
        let _ = self.timer.switch_to(self.outer);
    }
}
