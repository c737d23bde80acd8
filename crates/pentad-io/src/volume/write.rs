//! Writes a grid, of which each rank may hold a part.

use super::grid::Grid;
use super::{Format, Placement, Volume, cube, dx, image, legacy};
use crate::npy;
use pentad_core::communicator::Communicator;
use pentad_core::grid::Region;
use pentad_core::{Error, Result};
use std::path::Path;

/// Where one rank's values lie in a grid.
#[derive(Clone, Copy, Debug)]
pub struct Part<'a> {
    /// The points of the whole grid along x, y and z.
    pub points: [usize; 3],
    /// The first of this rank's points.
    pub start: [usize; 3],
    /// The ranks whose parts fill the grid.
    pub ranks: &'a Communicator,
}

impl Volume {
    /// Writes the values under a name. Lengths are converted to the format's unit if both are known,
    /// and a grid without a placement gets unit spacing.
    pub fn save(&self, path: &Path, format: Format, name: &str) -> Result<()> {
        let whole = Part { points: self.extents()?.0, start: [0; 3], ranks: &Communicator::default() };
        self.save_part(path, format, name, whole)
    }

    /// The same for values that are one part of a grid, whose placement this is. All ranks must call it.
    pub fn save_part(&self, path: &Path, format: Format, name: &str, part: Part<'_>) -> Result<()> {
        let (size, components) = self.extents()?;
        if components > 1 && format.unit().is_some() {
            return Err(Error::input(format!(
                "a {format:?} file holds one number a point, not {components}"
            ))
            .with_remedy("write .vti, or one file for each component"));
        }
        let (Part { points, ranks, .. }, own) = (part, Region { start: part.start, size });
        if Region::whole(points).overlap(&own) != Some(own) {
            return Err(Error::failure(format!("{own:?} is no part of a grid of {points:?} points")));
        }
        let placement = self.placement.unwrap_or(Placement::upright([0.0; 3], [1.0; 3], None));
        let scale = placement.unit.zip(format.unit()).map_or(1.0, |(old, new)| old.in_units_of(new));
        let placement = placement.converted(format.unit());
        let grid = Grid { name, points, components, placement, values: &self.values, own, ranks };
        match format {
            Format::Npy => {
                let mut writer = npy::Writer::shared(path, &grid.info(), ranks)?;
                grid.pieces(|offset, piece| writer.write(offset, piece))?;
                writer.finish()
            }
            Format::Vti => image::write(path, &grid),
            Format::Vtk => legacy::write(path, &grid),
            Format::Cube => cube::write(path, &grid, &self.atoms, scale),
            Format::Dx => dx::write(path, &grid),
        }
    }
}
