//! A run that has its folder: what it writes between stretches of steps, whoever takes them.

use super::ending::Ending;
use super::folder::Folder;
use super::recorder::Recorder;
use super::{Outcome, Status};
use crate::saved::LastOutput;
use crate::simulation::Simulation;
use pentad_core::stopwatch::Activity;
use pentad_core::{Result, Warning};
use std::time::Duration;

/// How far a run may step before it has something to write.
#[derive(Clone, Copy)]
pub struct NextOutput {
    pub steps: u64,
    pub time: Duration,
}

pub struct Run {
    folder: Folder,
    /// The text of `case.toml`.
    case: String,
    pub recorder: Recorder,
    /// All warnings so far, for the report.
    pub warnings: Vec<Warning>,
}

impl Run {
    /// Starts the output in a claimed folder, or goes on with it from this last output, beside the checkpoint
    /// of `saved_step`.
    pub fn open(
        folder: Folder,
        case: String,
        simulation: &Simulation,
        resumed: Option<LastOutput>,
        saved_step: Option<u64>,
    ) -> Result<Self> {
        let _timing = simulation.time_spent_on(Activity::Writing);
        let (mut warnings, last_output) = (Vec::new(), resumed.unwrap_or_default());
        simulation.job.ranks.on_root(|| {
            if resumed.is_some() {
                folder.remove_ending()?;
            } else {
                folder.remove_results()?;
            }
            warnings.extend(folder.write_case(&simulation.job, &case)?);
            folder.cut_extracts(simulation.steps().checked_sub(1))?;
            warnings.extend(folder.cut_trajectories(last_output.last_snapshot)?);
            Ok(())
        })?;
        let mut recorder = Recorder::open(folder.path(), simulation, last_output, saved_step)?;
        warnings.append(&mut recorder.warnings);
        Ok(Self { warnings, folder, case, recorder })
    }

    /// Writes what is due, and tells how far to go on, unless the run is finished.
    pub fn record(&mut self, simulation: &mut Simulation) -> Result<Option<NextOutput>> {
        let _timing = simulation.time_spent_on(Activity::Writing);
        self.recorder.record(simulation)?;
        let (step, last) = (simulation.steps(), simulation.job.last_step.unwrap_or(u64::MAX));
        let next_event = self.recorder.next_step(step).map_or(last, |next| next.min(last));
        let next = || NextOutput { steps: next_event - step, time: self.recorder.time_to_checkpoint() };
        Ok((step < last && !simulation.is_steady()).then(next))
    }

    /// Writes all that a run leaves, however its stepping ended. `warn` hears the new warnings.
    pub fn end(
        self,
        simulation: &mut Simulation,
        stepping: Result<Status>,
        warn: &mut dyn FnMut(&Warning),
    ) -> Result<Outcome> {
        let _timing = simulation.time_spent_on(Activity::Writing);
        let Self { folder, case, mut recorder, mut warnings } = self;
        let ranks = simulation.job.ranks.clone();
        let stepping = stepping
            .inspect_err(|error| ranks.abort(error))
            .inspect_err(|_| recorder.rescue(simulation))
            .and_then(|status| {
                // The last steps may have diverged since the solver last looked, and no output need be due to show it.
                simulation.solver.observe()?;
                recorder.close(simulation, status == Status::Finished).map(|()| status)
            });
        let checkpoint = recorder.saved_step();
        let extracts = recorder.into_extracts();
        if let (Ok(Status::Finished), Some(warning)) = (&stepping, not_steady(simulation)) {
            warn(&warning);
            warnings.push(warning);
        }
        Ending { folder: &folder, case: &case, warnings: &warnings, extracts: &extracts, checkpoint }
            .write(simulation, stepping, warn)
    }
}

fn not_steady(simulation: &Simulation) -> Option<Warning> {
    simulation.job.settings.run.until_steady.filter(|_| !simulation.is_steady())?;
    let key = simulation.job.length_key();
    let message = format!("the run ended before it was steady; raise {key} and give --resume to go on");
    Some(Warning::new("run.until_steady", message))
}
