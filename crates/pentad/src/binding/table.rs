//! The series of a simulation in memory.

use crate::run::abandon_series;
use crate::simulation::Simulation;
use pentad_core::{Result, Warning};
use pentad_io::series::{self, Series};
use std::path::{Path, PathBuf};

/// Rows of the step, the time and the observables.
pub struct Table {
    pub columns: Vec<String>,
    numbers: Vec<f64>,
    /// A file that could not be loaded.
    unread: Option<PathBuf>,
}

impl Table {
    pub fn new(columns: Vec<String>) -> Self {
        Self { columns, numbers: Vec::new(), unread: None }
    }

    fn rows(&self) -> std::slice::ChunksExact<'_, f64> {
        self.numbers.chunks_exact(2 + self.columns.len())
    }

    /// The step of the last row.
    pub fn last_step(&self) -> Option<u64> {
        self.rows().next_back().map(|row| row[0] as u64)
    }

    /// Adds the rows that the solver has taken in its last stretch, unless they are there.
    pub fn add_taken(&mut self, simulation: &Simulation) {
        let last = self.last_step();
        for (step, values) in simulation.rows.iter().filter(|&&(step, _)| Some(step) > last) {
            self.numbers.extend([*step as f64, simulation.job.time(*step)].iter().chain(values));
        }
    }

    /// Adds the row of the simulation's step, unless it is there.
    pub fn add(&mut self, simulation: &mut Simulation) -> Result<()> {
        if self.last_step() != Some(simulation.steps()) {
            let values = simulation.solver.observe()?;
            self.numbers.extend([simulation.steps() as f64, simulation.time()].into_iter().chain(values));
        }
        Ok(())
    }

    /// Each column with its name. With `closing`, they end with the present step, if that is sound.
    pub fn by_columns(&mut self, simulation: &mut Simulation, closing: bool) -> Vec<(String, Vec<f64>)> {
        let scheduled = self.numbers.len();
        // The rows that led up to a divergence are just those that a user wants to see.
        let _ = closing.then(|| self.add(simulation));
        let names = ["step", "time"].map(String::from).into_iter().chain(self.columns.clone());
        let columns =
            names.enumerate().map(|(index, name)| (name, self.rows().map(|row| row[index]).collect()));
        let columns = columns.collect();
        self.numbers.truncate(scheduled);
        columns
    }

    /// Takes the rows of a file up to that of step `last`, if it has that row and these columns.
    pub fn load(&mut self, path: &Path, last: Option<u64>) -> Result<()> {
        let rows = last.map(|last| series::read(path, &self.columns, last)).transpose()?.flatten();
        self.unread = path.canonicalize().ok().filter(|_| rows.is_none());
        self.numbers = rows.unwrap_or_default();
        Ok(())
    }

    /// Sets a file aside if it is one that could not be loaded.
    pub fn spare(&mut self, path: &Path) -> Result<Option<Warning>> {
        let unread = self.unread.take_if(|unread| path.canonicalize().is_ok_and(|path| path == *unread));
        unread.map(|_| abandon_series(path)).transpose()
    }

    /// Replaces a file by the rows, if there are any.
    pub fn store(&self, path: &Path) -> Result<()> {
        if self.numbers.is_empty() {
            return pentad_io::atomic::remove(path);
        }
        let draft = path.with_extension(format!("csv{}", pentad_io::atomic::DRAFT_SUFFIX));
        let mut file = Series::create(&draft, &self.columns)?;
        self.rows().try_for_each(|row| file.push(row[0] as u64, row[1], &row[2..]))?;
        file.sync()?;
        pentad_io::atomic::replace(&draft, path)
    }
}
