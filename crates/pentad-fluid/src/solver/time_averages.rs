//! The solver's side of the time averages: when they take samples, and their way to the host and back.

use super::FluidSolver;
use super::arrays::{PIECE, stretches};
use crate::averages::{Averages, BATCH, MOMENTS, join, moments, weights};
use crate::case::outputs::Sampling;
use crate::engine::Problem;
use crate::lattice::Lattice;
use pentad_core::array::Source;
use pentad_core::device_array::DeviceArray;
use pentad_core::grid::Region;
use pentad_core::number::{Float, Storage};
use pentad_core::solver::Restart;
use pentad_core::{Error, Result};
use serde::Deserialize;

/// The names in a checkpoint of the recent and of the earlier moments.
pub const STORED: [&str; 2] = ["average_recent", "average_earlier"];

/// The key of the [`Sampling`] among a checkpoint's observers.
pub const SAMPLING: &str = "average";

/// The cells whose moments pass through the host at once.
pub const CELLS: usize = PIECE / 4;

/// The moments of all the rows of a region, on the host.
pub struct Moments<T> {
    lattice: Lattice,
    region: Region,
    pitch: usize,
    samples: u64,
    recent: Vec<T>,
    earlier: Vec<f64>,
}

/// For each layer of a region, the place in a rank's array of its first row, which has so many elements.
fn layers(problem: &Problem, region: Region, length: usize) -> impl Iterator<Item = usize> {
    region.range(2).map(move |z| (z * problem.geometry.size[1] + region.start[1]) * length)
}

fn fetch<T: Float>(
    problem: &Problem,
    array: &DeviceArray<T>,
    region: Region,
    length: usize,
) -> Result<Vec<T>> {
    let mut rows = vec![T::default(); region.rows() * length];
    for (first, layer) in layers(problem, region, length).zip(rows.chunks_mut(region.size[1] * length)) {
        array.read(first, layer)?;
    }
    Ok(rows)
}

/// Fills the owned cells of a rank's array from a checkpoint's.
fn load<T: Float>(
    problem: &Problem,
    (arrays, name): (&mut dyn Source, &str),
    array: &mut DeviceArray<T>,
    pitch: usize,
) -> Result<()> {
    let (count, mut values) = (moments(problem.lattice()), Vec::new());
    let owned = problem.block.interior();
    for piece in owned.pieces(CELLS / pitch * owned.size[0]) {
        values.resize(piece.cells() * count, 0.0);
        for (first, cells) in stretches(&problem.block, piece) {
            arrays.read(name, first * count as u64, &mut values[cells.start * count..cells.end * count])?;
        }
        let mut rows = vec![T::default(); piece.rows() * count * pitch];
        for (cell, values) in values.chunks(count).enumerate() {
            let first = cell / piece.size[0] * count * pitch + piece.start[0] + cell % piece.size[0];
            values
                .iter()
                .enumerate()
                .for_each(|(part, &value)| rows[first + part * pitch] = T::from_f64(value));
        }
        for (first, layer) in
            layers(problem, piece, count * pitch).zip(rows.chunks(piece.size[1] * count * pitch))
        {
            array.write(first, layer)?;
        }
    }
    Ok(())
}

impl<T: Float> Moments<T> {
    /// Fetches those of a region.
    pub fn new(problem: &Problem, averages: &Averages<T>, region: Region) -> Result<Self> {
        let (lattice, Averages { samples, pitch, .. }) = (problem.lattice(), averages);
        let recent = fetch(problem, &averages.recent, region, moments(lattice) * pitch)?;
        let earlier = fetch(problem, &averages.earlier, region, moments(lattice) * pitch)?;
        Ok(Self { lattice, region, pitch: *pitch, samples: *samples, recent, earlier })
    }

    /// The recent and the earlier moments of a cell.
    pub fn stored(&self, [x, y, z]: [usize; 3]) -> [[f64; MOMENTS]; 2] {
        let (count, mut stored) = (moments(self.lattice), [[0.0; MOMENTS]; 2]);
        let row = self.region.with_range(0, 0..1).index([0, y, z]);
        for (part, place) in (row * count * self.pitch + x..).step_by(self.pitch).take(count).enumerate() {
            (stored[0][part], stored[1][part]) = (self.recent[place].to_f64(), self.earlier[place]);
        }
        stored
    }

    /// A cell's means over all samples, followed by the covariances of its velocity. Without samples they are NaN.
    pub fn averaged(&self, cell: [usize; 3]) -> [f64; MOMENTS] {
        let ([recent, mut all], more) = (self.stored(cell), self.samples % BATCH);
        join(self.lattice, weights(self.samples - more, more), &mut all, &recent);
        all[1 + self.lattice.dimensions()..].iter_mut().for_each(|sum| *sum /= self.samples as f64);
        all
    }
}

impl<S: Storage> FluidSolver<S> {
    /// The schedule of the averages, if this solver keeps any.
    pub(super) fn sampling(&self) -> Option<Sampling> {
        self.averages.as_ref().and(self.case().outputs.average)
    }

    /// The number of their samples.
    pub(super) fn samples(&self) -> u64 {
        self.averages.as_ref().map_or(0, |averages| averages.samples)
    }

    /// The step of their next sample.
    pub(super) fn next_average(&self) -> Option<u64> {
        self.sampling().map(|sampling| sampling.next_after(self.step))
    }

    /// Takes so many steps in a block without halos, or none in any block, and then a sample if one is due.
    pub(super) fn advance_and_average(&mut self, steps: u64) -> Result<()> {
        self.step += steps;
        let due = self.sampling().map_or(0, |sampling| sampling.samples_by(self.step));
        match self.averages.as_mut().filter(|averages| averages.samples < due) {
            Some(averages) => self.engine.advance_and_average(steps, averages),
            None if steps == 0 => Ok(()),
            None => self.engine.advance(steps),
        }
    }

    /// Takes up the averages of a checkpoint. Their schedule may change for as long as no sample is due.
    pub(super) fn restore_averages(&mut self, arrays: &mut dyn Source, restart: Restart<'_>) -> Result<()> {
        let (Some(sampling), Some(averages)) = (self.sampling(), &mut self.averages) else { return Ok(()) };
        match restart {
            Restart::Resume { step, observers } if sampling.samples_by(step) > 0 => {
                let stored = Sampling::deserialize(&observers[SAMPLING]).ok();
                if stored != Some(sampling) {
                    let held = stored.map_or("none".into(), |Sampling { start, every }| {
                        format!("those with start = {start} and every = {every}")
                    });
                    return Err(Error::input(format!(
                        "needs samples from before the checkpoint, which has {held}"
                    ))
                    .at("fluid.average")
                    .with_remedy(format!(
                        "change it back, or begin new averages with a start of {step} steps or more"
                    )));
                }
                load(&self.problem, (arrays, STORED[0]), &mut averages.recent, averages.pitch)?;
                load(&self.problem, (arrays, STORED[1]), &mut averages.earlier, averages.pitch)?;
                averages.samples = sampling.samples_by(step);
                Ok(())
            }
            _ => {
                averages.samples = 0;
                averages.recent.clear().and_then(|()| averages.earlier.clear())
            }
        }
    }
}
