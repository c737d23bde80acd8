//! Checks the settings, and turns them into a problem with its source and its values on the walls.

mod assumptions;
pub mod charges;
mod faces;
pub mod files;
mod grid;
pub mod jumps;
pub mod quantity;

use crate::problem::{Problem, Wall};
use crate::settings::{Boundary, Face, Poisson};
use charges::PointCharges;
use files::Files;
use pentad_core::backend::Cpu;
use pentad_core::grid::Region;
use pentad_core::number::Float;
use pentad_core::{Assumption, Error, Result};
use pentad_io::value::Value;
use pentad_io::volume::{Atom, Placement};
use quantity::Quantity;
use rayon::prelude::*;
use std::path::Path;

/// The range of lengths and of the permittivity, within which no product of them overflows.
const MAGNITUDES: std::ops::RangeInclusive<f64> = 1e-50..=1e50;

/// A setting that must be positive, if it is given.
fn positive(key: &str, value: Option<f64>) -> Result<Option<f64>> {
    match value {
        Some(value) if !MAGNITUDES.contains(&value) => {
            Err(Error::input(format!("{value:?} is not between 1e-50 and 1e50"))
                .at(format!("poisson.{key}"))
                .with_remedy("give a positive number"))
        }
        _ => Ok(value),
    }
}

/// A wall and its values.
#[derive(Clone, Debug)]
pub struct WallValues {
    /// The axis across it.
    pub axis: usize,
    /// Whether it is the lower (0) or the upper (1) one.
    pub side: usize,
    /// What it prescribes.
    pub kind: Wall,
    /// The values.
    pub values: Quantity,
}

/// Settings that have been checked.
#[derive(Clone, Debug)]
pub struct Case {
    /// The settings, with absolute paths.
    pub settings: Poisson,
    /// The equation.
    pub problem: Problem,
    /// Where its points lie.
    pub placement: Placement,
    /// The charge density, without the point charges.
    pub source: Quantity,
    /// The point charges.
    pub cloud: PointCharges,
    /// The walls.
    pub walls: Vec<WallValues>,
    /// The atoms of the source's cube file.
    pub atoms: Vec<Atom>,
    /// What was chosen for want of a setting.
    pub assumptions: Vec<Assumption>,
}

impl Case {
    /// Checks settings whose paths start from `folder`.
    pub fn new(settings: &Poisson, folder: &Path) -> Result<Self> {
        Self::resumed(settings, folder, None)
    }

    /// The same for a run that may be resumed, whose `stored` faces then stand in place of a file's `pbc`.
    pub fn resumed(settings: &Poisson, folder: &Path, stored: Option<&Boundary>) -> Result<Self> {
        let mut settings = settings.clone();
        let sources = files::values(&mut settings).into_iter().flat_map(|(_, value)| value.sources_mut());
        sources.for_each(|source| source.make_absolute(folder));
        settings
            .charges
            .iter_mut()
            .flat_map(|charges| &mut charges.file)
            .for_each(|file| file.make_absolute(folder));
        let files = Files::open(&mut settings)?;
        let charges = charges::gather(settings.charges.as_ref(), &files)?;
        if let Some(pbc) = files.charges.as_ref().and_then(|file| file.periodic) {
            let was_periodic = |axis| stored.is_some_and(|stored| *stored.face(axis, 0).1 == Face::Periodic);
            faces::open_where_told(
                &mut settings.boundary,
                [0, 1, 2].map(|axis| pbc[axis] || was_periodic(axis)),
            );
        }
        let (problem, of_grid) = grid::resolve(&settings, &files, &charges)?;
        let first = |axis: usize| if axis < problem.dimensions { problem.coordinate(axis, 0) } else { 0.0 };
        let placement =
            Placement::upright([0, 1, 2].map(first), problem.axes.map(|axis| axis.spacing), files.unit);

        let quantity =
            |key, value: &Value, face| Quantity::new(key, value, face, (&problem, &placement), &files);
        let mut walls = Vec::new();
        for (axis, side, kind) in problem.walls() {
            if let (key, Face::Value(value) | Face::Gradient(value)) =
                faces::setting(&settings.boundary, axis, side)
            {
                walls.push(WallValues {
                    axis,
                    side,
                    kind,
                    values: quantity(key, value, Some([axis, side]))?,
                });
            }
        }
        let source = settings.source.clone().unwrap_or(Value::Number(0.0));
        Ok(Self {
            source: quantity("poisson.source".into(), &source, None)?,
            cloud: PointCharges::new(settings.charges.as_ref(), &files, charges, &problem)?,
            atoms: files.grid(&source).map(|(volume, _)| volume.atoms.clone()).unwrap_or_default(),
            assumptions: [assumptions::list(&settings, &files, &problem), of_grid].concat(),
            settings,
            problem,
            placement,
            walls,
        })
    }

    /// The same case without its point charges, and with 0 on the walls of this kind.
    pub fn smooth_part(&self, without: Wall) -> Self {
        let mut walls = self.walls.clone();
        walls.iter_mut().filter(|wall| wall.kind == without).for_each(|wall| wall.values.clear());
        Self { cloud: self.cloud.emptied(), walls, ..self.clone() }
    }

    /// Whether a wall of this kind holds anything but 0.
    pub fn has_nonzero(&self, kind: Wall) -> bool {
        self.walls.iter().any(|wall| wall.kind == kind && !wall.values.is_zero())
    }
}

/// Fills the values of a region.
pub fn sample<T: Float>(cpu: &Cpu, quantity: &Quantity, region: Region, values: &mut [T]) {
    let length = region.size[quantity.row_axis()].max(1);
    let rows = values.par_chunks_mut(length).enumerate();
    cpu.pool.install(|| {
        rows.for_each_init(Vec::new, |wide, (number, row)| {
            wide.resize(row.len(), 0.0);
            quantity.row(region.cell(number * length), wide);
            row.iter_mut().zip(wide).for_each(|(value, wide)| *value = T::from_f64(*wide));
        });
    });
}
