//! A rank's part of a grid, as the writers of all formats take it.

use super::Placement;
use crate::array::Array;
use crate::atomic::Draft;
use pentad_core::Result;
use pentad_core::array::{ArrayInfo, ElementType, Elements};
use pentad_core::communicator::Communicator;
use pentad_core::grid::Region;
use std::fmt::Write;
use std::ops::Range;
use std::path::Path;

/// The most values that are converted at once.
const PIECE: usize = 1 << 13;

/// The most characters of an `f32` and of an `f64` with the digits that read back exactly.
const WIDTHS: [usize; 2] = [15, 24];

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
    pub own: Region,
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
