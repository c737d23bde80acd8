//! The one loop that steps a simulation, for the command, for Rust's `run` and for Python.

use super::Status;
use super::writing::{NextOutput, Run};
use crate::simulation::Simulation;
use pentad_core::Result;
use pentad_core::pace::Pace;
use pentad_core::solver::{Interrupt, Monitor, RowSchedule};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// When the stepping ends, besides at the end of the run and at the steady state.
#[derive(Clone, Copy)]
pub struct Until<'a> {
    /// At this step it has finished.
    pub step: u64,
    /// After this time on the clock it stops.
    pub time: Duration,
    /// It also stops as soon as this says so, and gives up a long step.
    pub interrupt: &'a Interrupt,
}

/// Advances in stretches of about a second. No result depends on where one ends.
#[derive(Default)]
pub struct Driver {
    pace: Pace,
}

impl Driver {
    /// Steps, and writes the output of the `run`, if there is one, as it falls due.
    ///
    /// `observe` sees the simulation before each stretch and after the last, and gives the next step that it must see.
    pub fn advance(
        &mut self,
        simulation: &mut Simulation,
        mut run: Option<&mut Run>,
        until: Until<'_>,
        mut observe: impl FnMut(&mut Simulation) -> Result<Option<u64>>,
    ) -> Result<Status> {
        let (began, first) = (Instant::now(), simulation.steps());
        if !simulation.job.has_steps() && simulation.seconds == 0.0 {
            simulation.step(0)?;
        }
        let (mut previous, series_every) = (None, simulation.job.series_every());
        let rows: RowSchedule = Arc::new(move |step| series_every.next_after(step));
        loop {
            let step = simulation.steps();
            let wanted = observe(simulation)?.map_or(until.step, |next| next.min(until.step));
            let output = match &mut run {
                Some(run) => run.record(simulation)?,
                None => Some(NextOutput { steps: u64::MAX, time: Duration::MAX }),
            };
            let Some(output) = output.filter(|_| step < until.step && !simulation.is_steady()) else {
                return Ok(Status::Finished);
            };
            // However short its time, a job takes a step, so that one which is requeued always gets on.
            let time_left = until.time.saturating_sub(began.elapsed());
            let stops = (until.interrupt)() || (time_left.is_zero() && step > first);
            let fitting = self.pace.steps_within(time_left.min(output.time));
            // No steps stand for a stop, and every rank takes the fewest that any wants.
            let mut steps = [if stops { 0 } else { fitting.min(output.steps).min(wanted - step) }];
            simulation.job.ranks.reduce(&mut steps, |_, a, b| a.min(b))?;
            let [steps @ (1..)] = steps else { return Ok(Status::Stopped) };
            // A stretch that nothing stopped and that took no step has run out of inputs.
            if previous.replace(step) == Some(step) {
                return Ok(Status::Finished);
            }
            let start = Instant::now();
            let (interrupt, schedule) = (Some(until.interrupt.clone()), Some(rows.clone()));
            simulation.step_with(steps, Monitor { interrupt, schedule, rows: Vec::new() })?;
            self.pace.record(steps, start.elapsed());
        }
    }
}
