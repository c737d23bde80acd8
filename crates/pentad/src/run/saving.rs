//! Checkpoints of a simulation.

use super::Folder;
use crate::inputs::Inputs;
use crate::saved::{CHECKPOINT, LastOutput, Record};
use crate::simulation::Simulation;
use pentad_core::Result;
use pentad_io::checkpoint;
use std::path::Path;

impl Simulation {
    /// Writes a checkpoint into `folder`, in place of any that is there. [`resume`](Self::resume),
    /// `pentad run --resume` and `run.from` all take such a folder.
    pub fn save(&mut self, folder: impl AsRef<Path>) -> Result<()> {
        let mut folder = Folder::new(folder.as_ref());
        folder.protect(&Inputs::of(&self.job), None)?;
        folder.claim()?;
        folder.remove_ending_unless(self.steps())?;
        // A run that resumes from here keeps the snapshots that the folder may hold, and begins a new series.
        let last_output = LastOutput { last_row: None, last_snapshot: Some(self.steps()) };
        self.write_checkpoint(folder.path(), last_output)
    }

    /// Replaces the checkpoint in an output folder.
    pub(crate) fn write_checkpoint(&mut self, folder: &Path, output: LastOutput) -> Result<()> {
        let Self { job, solver, seconds, .. } = self;
        // This fails if the state is not finite, and such a state must never replace a good one.
        solver.observe()?;
        let record = Record {
            version: crate::VERSION.into(),
            step: solver.step(),
            seconds: *seconds,
            output,
            physics: job.physics.clone(),
            observers: solver.observers(),
        };
        let arrays = solver.contents().checkpoint;
        checkpoint::save(&folder.join(CHECKPOINT), &job.ranks, &record, &arrays, &mut |name, sink| {
            solver.read(name, sink)
        })
    }
}
