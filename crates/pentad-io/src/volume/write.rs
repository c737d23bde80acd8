//! Writes a grid, of which each rank may hold a part.

use super::{Format, Placement, Volume, cube, dx, image, legacy};
use crate::array::Array;
use crate::atomic::Draft;
use crate::npy;
use pentad_core::array::{ArrayInfo, ElementType, Elements};
use pentad_core::communicator::Communicator;
use pentad_core::grid::Region;
use pentad_core::{Error, Result};
use std::fmt::Write;
use std::ops::Range;
use std::path::Path;

/// The most values that are converted at once.
const PIECE: usize = 1 << 13;

/// The most characters of an `f32` and of an `f64` with the digits that read back exactly.
const WIDTHS: [usize; 2] = [15, 24];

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

/// The axis that runs fastest in a file.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fastest {
    X,
    Z,
}

/// A volume as the writers take it.
pub(super) struct Grid<'a> {
    pub name: &'a str,
    pub points: [usize; 3],
    pub components: usize,
    pub placement: Placement,
    /// Those of the points in `own`.
    pub values: &'a Array,
    own: Region,
    pub ranks: &'a Communicator,
}

impl Grid<'_> {
    /// The whole grid as an array.
    pub fn info(&self) -> ArrayInfo {
        let element = if self.values.is_single_precision() { ElementType::F32 } else { ElementType::F64 };
        let mut shape = self.values.shape().to_vec();
        shape.iter_mut().take(3).rev().zip(self.points).for_each(|(extent, points)| *extent = points);
        ArrayInfo { name: self.name.into(), shape, element }
    }

    /// The places in a file of this rank's values, in runs that ascend.
    fn runs(&self, fastest: Fastest) -> impl Iterator<Item = Range<usize>> {
        let turned = |[x, y, z]: [usize; 3]| if fastest == Fastest::Z { [z, y, x] } else { [x, y, z] };
        let own = Region { start: turned(self.own.start), size: turned(self.own.size) };
        let rows = Region::whole(turned(self.points)).rows_of(own);
        rows.map(|row| self.components * row.start..self.components * row.end)
    }

    /// Hands out the values in the type of [`info`](Self::info), with their places in the whole array.
    pub fn pieces(&self, mut sink: impl FnMut(u64, Elements<'_>) -> Result<()>) -> Result<()> {
        let (mut wide, mut narrow, mut done) = (vec![0.0; PIECE], Vec::new(), 0);
        for run in self.runs(Fastest::X) {
            for place in run.clone().step_by(PIECE) {
                let wide = &mut wide[..PIECE.min(run.end - place)];
                self.values.read(done, wide);
                done += wide.len();
                if self.values.is_single_precision() {
                    narrow.clear();
                    narrow.extend(wide.iter().map(|&value| value as f32));
                    sink(place as u64, Elements::F32(&narrow))?;
                } else {
                    sink(place as u64, Elements::F64(wide))?;
                }
            }
        }
        Ok(())
    }

    /// Writes a text file: the head, the values, and the tail. A line ends where `ends_line` says of the count
    /// so far. All values are equally wide, so that each rank knows where its own go.
    pub fn write_text(
        &self,
        path: &Path,
        [head, tail]: [&str; 2],
        fastest: Fastest,
        ends_line: impl Fn(usize) -> bool,
    ) -> Result<()> {
        let (is_single, total) = (self.values.is_single_precision(), self.info().elements() as usize);
        let width = WIDTHS[usize::from(!is_single)];
        let position = |place: usize| (head.len() + place * (width + 1)) as u64;
        let (mut draft, mut text) = (Draft::shared(path, self.ranks)?, String::new());
        draft.write_at(0, head.as_bytes())?;
        for (done, place) in self.runs(fastest).flatten().enumerate() {
            let value =
                self.values.get(if fastest == Fastest::Z { z_fastest(self.own.size, done) } else { done });
            let end = if place + 1 == total || ends_line(place + 1) { '\n' } else { ' ' };
            text.clear();
            let _ = match is_single {
                true => write!(text, "{:>width$e}{end}", value as f32),
                false => write!(text, "{value:>width$e}{end}"),
            };
            draft.write_at(position(place), text.as_bytes())?;
        }
        draft.write_at(position(total), tail.as_bytes())?;
        draft.commit()
    }
}

/// The index in C order of the value that is the `count`th when z runs fastest.
fn z_fastest([nx, ny, nz]: [usize; 3], count: usize) -> usize {
    (count % nz * ny + count / nz % ny) * nx + count / (nz * ny)
}

/// Three numbers with blanks between them.
pub(super) fn triple(vector: [f64; 3]) -> String {
    vector.map(|value| format!("{value:.15e}")).join(" ")
}
