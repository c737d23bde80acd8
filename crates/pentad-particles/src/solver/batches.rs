//! Plans the stops of a batch, and feeds the observers from its records.

use super::ParticleSolver;
use crate::batch::{Batch, MOST_STOPS, Room, Stop};
use crate::methods::Variables;
use crate::step::StepParameters;
use pentad_core::Result;

/// An engine counts the steps of a batch in 32 bits.
const MOST_STEPS: u64 = 1 << 30;

impl ParticleSolver {
    /// Takes the steps that have been planned.
    pub(super) fn run_batch(
        &mut self,
        parameters: &StepParameters<'_>,
        variables: Variables<f64>,
    ) -> Result<()> {
        let (mut batch, first) = (std::mem::take(&mut self.batch), self.step);
        // As `output_kick`, after any step.
        batch.measured_kick = if self.case.dynamics.has_bath { 0.0 } else { parameters.closing };
        batch.variables = variables;
        let fault = self.engine.run_batch(parameters, &mut batch)?;

        let counters = self.case.radial.map_or(1, |radial| self.case.radial_classes().pow(2) * radial.bins);
        let mut histograms = batch.pair_counts.chunks(counters);
        let last = first + batch.steps;
        for (stop, record) in batch.stops.iter().zip(&batch.records) {
            self.move_to(first + stop.step as u64);
            // Sums with a fault are measured again, which tells its cause.
            (self.state.scale, self.sums) =
                (record.scale, Some(record.sums).filter(|sums| sums.fault == 0.0));
            self.sample(stop.has(Stop::PAIRS).then(|| histograms.next()).flatten())?;
        }
        let has_sampled_last = self.step == last;
        if !has_sampled_last {
            self.move_to(last);
        }
        self.remember(&batch.variables);
        batch.most_stops = match batch.records.len() {
            reached if reached < batch.stops.len() => reached.max(1),
            reached => batch.most_stops.max(2 * reached).min(MOST_STOPS),
        };
        self.batch = batch;
        match fault {
            Some(fault) => Err(self.diagnose(fault.id)?),
            None if has_sampled_last => Ok(()),
            None => self.sample(None),
        }
    }

    /// Plans so many steps, or those up to the first at which the host is needed, and gives their number.
    pub(super) fn plan_batch(&mut self, most: u64, room: Room) -> u64 {
        let mut batch = std::mem::take(&mut self.batch);
        self.list_stops(&mut batch, most.min(MOST_STEPS), room);
        self.batch = batch;
        self.batch.steps
    }

    fn list_stops(&self, batch: &mut Batch, most: u64, Room { mut pair_samples }: Room) {
        let case = &self.case;
        batch.stops.clear();
        batch.steps = 0;
        loop {
            batch.steps = batch.steps.saturating_add(self.until_due(self.step + batch.steps)).min(most);
            let (step, mut stop) =
                (self.step + batch.steps, Stop { step: batch.steps as i32, ..Stop::default() });
            // There the host resets the displacements, before anything is measured.
            if step == case.dynamics.burn_in {
                return;
            }
            // The host meets an error again when it gets there.
            let mut is_last = self.prepare_methods(batch.steps, &mut stop).is_err() || batch.steps == most;
            if self.is_sample(step, case.measure_every) || self.is_row(step) {
                stop.tasks |= Stop::SAMPLE;
            }
            if case.radial.is_some_and(|radial| self.is_sample(step, radial.every)) {
                stop.tasks |= if pair_samples > 0 { Stop::SAMPLE | Stop::PAIRS } else { 0 };
                pair_samples = pair_samples.saturating_sub(1);
                is_last |= pair_samples == 0;
            }
            if is_last || batch.stops.len() + 1 >= batch.most_stops {
                let tasks = stop.tasks & !(Stop::METHODS | Stop::PROBE);
                return batch.stops.extend((stop.tasks != 0).then_some(Stop { tasks, ..stop }));
            }
            batch.stops.push(stop);
        }
    }
}
