//! The snapshots of slices, lines and coarser fields. Each extract has a folder in `fields/`, which is laid out as that is.

use super::snapshots::{INDEX, begin, cut_back, file_name};
use crate::case::Schedule;
use crate::simulation::Simulation;
use crate::solvers;
use pentad_core::Result;
use pentad_core::array::ArrayInfo;
use pentad_core::solver::Length;
use pentad_fluid::Extract;
use pentad_io::vtk;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

/// The snapshots of one extract.
pub struct ExtractSeries {
    pub extract: Extract,
    folder: PathBuf,
    /// What the names of its arrays begin with.
    prefix: String,
    /// Those arrays, without that.
    fields: Vec<ArrayInfo>,
    every: Schedule,
    time_step: f64,
    /// The steps of its snapshots. Only rank 0 knows those of an earlier run.
    steps: Vec<u64>,
    /// How many of them the index lists.
    indexed: usize,
}

impl ExtractSeries {
    /// Those of a simulation, which go on from the snapshots before its present step.
    pub fn open_all(fields: &Path, simulation: &Simulation) -> Result<Vec<Self>> {
        let (job, arrays) = (&simulation.job, simulation.solver.contents().fields);
        let open = |extract: Extract| {
            let owner = if job.plan.components().is_empty() { "" } else { "fluid." };
            let (prefix, folder) = (format!("{owner}{}.", extract.name), fields.join(&extract.name));
            let own = |info: &ArrayInfo| {
                Some(ArrayInfo { name: info.name.strip_prefix(&prefix)?.into(), ..info.clone() })
            };
            let time_step = job.outline.time_step;
            Ok(Self {
                fields: arrays.iter().filter_map(own).collect(),
                every: match extract.every {
                    Some(Length::Steps(steps)) => {
                        NonZeroU64::new(steps).map_or(Schedule::Never, Schedule::Steps)
                    }
                    Some(Length::Time(time)) => Schedule::Time { time, time_step },
                    None => Schedule::Never,
                },
                steps: match job.ranks.is_root() {
                    true => cut_back(&folder, simulation.steps().checked_sub(1))?,
                    false => Vec::new(),
                },
                indexed: 0,
                time_step,
                extract,
                folder,
                prefix,
            })
        };
        solvers::extracts(&job.settings)?.into_iter().map(open).collect()
    }

    /// When it takes snapshots, besides at the last step.
    pub fn every(&self) -> Schedule {
        self.every
    }

    /// The time and the file of each snapshot.
    pub fn snapshots(&self) -> impl Iterator<Item = (f64, PathBuf)> {
        self.steps.iter().map(|&step| (step as f64 * self.time_step, self.folder.join(file_name(step))))
    }

    /// Writes the snapshot of the simulation's step, unless it has. All ranks must call it.
    pub fn take(&mut self, simulation: &mut Simulation) -> Result<()> {
        let (step, time) = (simulation.steps(), simulation.time());
        if self.steps.last() == Some(&step) {
            return Ok(());
        }
        let (ranks, solver) = (&simulation.job.ranks, &mut simulation.solver);
        let mut image = begin(&self.folder, ranks, Some(&self.extract.mesh), &self.fields, (step, time))?;
        for (field, info) in self.fields.iter().enumerate() {
            let name = format!("{}{}", self.prefix, info.name);
            solver.read(&name, &mut |offset, piece| image.write(field, offset, piece.bytes()))?;
        }
        image.finish().map(|()| self.steps.push(step))
    }

    /// Brings the index up to date. It is rank 0's to do.
    pub fn write_index(&mut self) -> Result<()> {
        if self.indexed < self.steps.len() {
            let images = self.steps.iter().map(|&step| (step as f64 * self.time_step, file_name(step)));
            vtk::write_index(&self.folder.join(INDEX), images)?;
            self.indexed = self.steps.len();
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use crate::run::{RunOptions, run_on};
    use crate::{Case, Device};
    use pentad_core::communicator::on_thread_ranks;

    #[test]
    fn three_ranks_write_the_files_of_one() {
        let text = "run.steps = 30
            [fluid]
            lattice = 'D3Q19'
            cells = [13, 9, 14]
            viscosity = 0.05
            force = [1e-4, 0, 2e-4]
            bodies.ball.shape.sphere = { center = [6, 4, 5], radius = 2.6 }
            surfaces = ['ball']
            average.every = 4
            extracts.across = { z = 12, fields = ['reynolds_stress'] }
            extracts.along = { y = 4, stride = 2, every = 10, film = 'vorticity' }";
        let (case, folder) = (Case::from_toml(text).unwrap(), tempfile::tempdir().unwrap());
        let [alone, shared] = [1, 3].map(|count| {
            let out = folder.path().join(count.to_string());
            let options =
                RunOptions { device: Device::Cpu, threads: Some(1), quiet: true, ..RunOptions::new(&out) };
            on_thread_ranks(count, |ranks| run_on(&ranks, &case, &options).map(drop).unwrap());
            assert!(std::fs::read_to_string(out.join("report.html")).unwrap().contains("4 frames"));
            let names = [
                "across/step_000000030.vti",
                "along/step_000000020.vti",
                "along/fields.pvd",
                "../final/ball.vtp",
            ];
            names.map(|name| std::fs::read(out.join("fields").join(name)).unwrap())
        });
        assert!(alone == shared);
    }
}
