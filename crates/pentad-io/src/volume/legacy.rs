//! VTK's legacy text files of structured points, with x fastest.

use super::choice::{Entry, choose};
use super::write::{Fastest, Grid, triple};
use super::{Placement, Volume, count, is_keyword, shape, values, vector};
use crate::array::Array;
use crate::text::{Line, Text, number};
use pentad_core::Result;
use std::path::Path;

/// Whether this is the line that names the kind of grid.
pub(super) fn is_dataset(line: &Line<'_>) -> bool {
    const KINDS: [&str; 5] =
        ["STRUCTURED_POINTS", "STRUCTURED_GRID", "RECTILINEAR_GRID", "UNSTRUCTURED_GRID", "POLYDATA"];
    let words: Vec<_> = line.words().take(3).map(str::to_uppercase).collect();
    matches!(&words[..], [keyword, kind] if keyword == "DATASET" && KINDS.contains(&kind.as_str()))
}

/// Reads the array of this name, or the active one, which is the first of `SCALARS`.
pub(super) fn read(text: &Text, name: Option<&str>) -> Result<Volume> {
    let (mut points, mut first, mut spacing) = (None, [0.0; 3], [1.0; 3]);
    let is_title = |line: &Line<'_>| !is_dataset(line) && !line.text.eq_ignore_ascii_case("BINARY");
    let (mut lines, mut entries) = (text.lines().skip_while(is_title), Vec::new());
    let (mut on_cells, mut in_field) = (None, 0);
    while let Some(line) = lines.find(is_keyword) {
        let word = |place: usize| line.words().nth(place).unwrap_or_default();
        let width = |place: usize| count(line, line.real(word(place), "the number of components")?);
        let mut array = None;
        match word(0).to_uppercase().as_str() {
            // An array of a field has its name, its components, its length and its type.
            _ if in_field > 0 && line.words().count() == 4 && number(word(1)).is_some() => {
                (array, in_field) = (Some((word(0), width(1)?, false)), in_field - 1);
            }
            "FIELD" => in_field = line.whole(word(2), "the number of arrays")?,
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
            "CELL_DATA" => on_cells = Some(true),
            "POINT_DATA" => on_cells = Some(false),
            "VECTORS" | "NORMALS" => array = Some((word(1), 3, false)),
            "SCALARS" => array = Some((word(1), if word(3).is_empty() { 1 } else { width(3)? }, true)),
            _ => {}
        }
        // A field before the data of points or cells belongs to the whole file, as its time does.
        if let Some((name, components, is_active)) =
            array.filter(|&(.., is_active)| is_active || on_cells.is_some())
        {
            let is_on_cells = on_cells == Some(true);
            entries.push(Entry { name, is_active, is_on_cells, components, place: lines.clone() });
        }
    }
    let points = points.ok_or_else(|| text.error("it has no DIMENSIONS").with_remedy("write it again"))?;
    let (array, choice) = choose(entries, name)
        .map_err(|error| text.error(error.message()).with_remedy(error.remedy().unwrap_or_default()))?;
    let points = if array.is_on_cells { cell_centres(points, &mut first, spacing) } else { points };
    let shape = shape(points, array.components);
    let is_table =
        |line: &Line<'_>| line.text.get(..12).is_some_and(|word| word.eq_ignore_ascii_case("LOOKUP_TABLE"));
    let values =
        values(text, array.place.skip_while(is_table).take_while(|line| !is_keyword(line)), &shape, false)?;
    Ok(Volume {
        placement: Some(Placement::upright(first, spacing, None)),
        is_on_cells: array.is_on_cells,
        choice,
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
