//! VTK's legacy text files of structured points, with x fastest.

use super::{Grid, Placement, Volume, count, is_keyword, shape, triple, values, vector};
use crate::array::Array;
use crate::text::Text;
use pentad_core::Result;
use std::path::Path;

/// Reads the first array of a file.
pub(super) fn read(text: &Text) -> Result<Volume> {
    let (mut points, mut first, mut spacing, mut components) = (None, [0.0; 3], [1.0; 3], 1);
    let mut lines = text.raw_lines().skip(2).filter_map(|line| line.content()).peekable();
    while let Some(line) = lines.next_if(is_keyword) {
        match line.words().next().unwrap_or_default().to_uppercase().as_str() {
            "BINARY" => {
                return Err(line.error("the values are binary").with_remedy("save as ASCII, or as .vti"));
            }
            "DIMENSIONS" => {
                let [nx, ny, nz] = vector(line, 1, "a dimension")?.map(|value| count(line, value));
                points = Some([nx?, ny?, nz?]);
            }
            "ORIGIN" => first = vector(line, 1, "the origin")?,
            "SPACING" | "ASPECT_RATIO" => spacing = vector(line, 1, "a spacing")?,
            "CELL_DATA" => points = points.map(|points| cell_centres(points, &mut first, spacing)),
            "VECTORS" => components = 3,
            "SCALARS" if let Some(word) = line.words().nth(3) => {
                components = count(line, line.real(word, "the number of components")?)?;
            }
            _ => {}
        }
    }
    let points = points.ok_or_else(|| text.error("it has no DIMENSIONS").with_remedy("write it again"))?;
    let shape = shape(points, components);
    let values = values(text, lines.take_while(|line| !is_keyword(line)), &shape, false)?;
    Ok(Volume {
        placement: Some(Placement::upright(first, spacing, None)),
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
    grid.write_text(path, [&head, ""], |count| count, |count| count % 6 == 0)
}
