//! VTK's legacy text files of structured points, with x fastest.

use super::write::{Fastest, Grid, triple};
use super::{Placement, Volume, count, is_keyword, shape, values, vector};
use crate::array::Array;
use crate::text::{Line, Text};
use pentad_core::Result;
use std::path::Path;

/// Whether this is the line that names the kind of grid.
pub(super) fn is_dataset(line: &Line<'_>) -> bool {
    const KINDS: [&str; 5] =
        ["STRUCTURED_POINTS", "STRUCTURED_GRID", "RECTILINEAR_GRID", "UNSTRUCTURED_GRID", "POLYDATA"];
    let words: Vec<_> = line.words().take(3).map(str::to_uppercase).collect();
    matches!(&words[..], [keyword, kind] if keyword == "DATASET" && KINDS.contains(&kind.as_str()))
}

/// Reads the first array of a file.
pub(super) fn read(text: &Text) -> Result<Volume> {
    let (mut points, mut first, mut spacing, mut components) = (None, [0.0; 3], [1.0; 3], 1);
    let is_title = |line: &Line<'_>| !is_dataset(line) && !line.text.eq_ignore_ascii_case("BINARY");
    let (mut lines, mut on_cells) = (text.lines().skip_while(is_title).peekable(), false);
    while let Some(line) = lines.next_if(is_keyword) {
        match line.words().next().unwrap_or_default().to_uppercase().as_str() {
            "BINARY" => {
                return Err(line.error("the values are binary").with_remedy("save as ASCII, or as .vti"));
            }
            "DATASET" if !line.text.to_uppercase().ends_with("STRUCTURED_POINTS") => {
                let error = line.error(format_args!("`{:.40}` is not a uniform grid", line.text));
                return Err(error.with_remedy("resample it to an image, of STRUCTURED_POINTS"));
            }
            "DIMENSIONS" => {
                let [nx, ny, nz] = vector(line, 1, "a dimension")?.map(|value| count(line, value));
                points = Some([nx?, ny?, nz?]);
            }
            "ORIGIN" => first = vector(line, 1, "the origin")?,
            "SPACING" | "ASPECT_RATIO" => spacing = vector(line, 1, "a spacing")?,
            "CELL_DATA" => on_cells = true,
            "POINT_DATA" => on_cells = false,
            "VECTORS" => components = 3,
            "SCALARS" if let Some(word) = line.words().nth(3) => {
                components = count(line, line.real(word, "the number of components")?)?;
            }
            _ => {}
        }
    }
    let points = points.ok_or_else(|| text.error("it has no DIMENSIONS").with_remedy("write it again"))?;
    let points = if on_cells { cell_centres(points, &mut first, spacing) } else { points };
    let shape = shape(points, components);
    let values = values(text, std::iter::from_fn(|| lines.next_if(|line| !is_keyword(line))), &shape, false)?;
    let is_array = |word: &str| ["SCALARS", "VECTORS", "FIELD"].contains(&&*word.to_uppercase());
    Ok(Volume {
        placement: Some(Placement::upright(first, spacing, None)),
        has_more: lines.any(|line| line.words().next().is_some_and(is_array)),
        ..Array::new(shape, values)?.into()
    })
}

/// The cells between these points. `first` moves to the centre of the first.
pub(super) fn cell_centres(points: [usize; 3], first: &mut [f64; 3], spacing: [f64; 3]) -> [usize; 3] {
    (0..3).filter(|&axis| points[axis] > 1).for_each(|axis| first[axis] += spacing[axis] / 2.0);
    points.map(|points| (points - 1).max(1))
}

pub(super) fn write(path: &Path, grid: &Grid<'_>) -> Result<()> {
    let Grid { name, points: [nx, ny, nz], components, placement, .. } = *grid;
    let element = if grid.values.is_single_precision() { "float" } else { "double" };
    let head = format!(
        "# vtk DataFile Version 2.0\n{name}\nASCII\nDATASET STRUCTURED_POINTS\nDIMENSIONS {nx} {ny} {nz}\n\
         ORIGIN {}\nSPACING {}\nPOINT_DATA {}\nSCALARS {name} {element} {components}\nLOOKUP_TABLE default\n",
        triple(placement.first),
        triple(placement.spacing()),
        nx * ny * nz
    );
    grid.write_text(path, [&head, ""], Fastest::X, |count| count % 6 == 0)
}
