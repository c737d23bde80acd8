//! OpenDX files of one scalar on a regular grid, as APBS writes them: ångström, with z fastest.

use super::grid::{Fastest, Grid, triple};
use super::numbers::{DeclaredNumbers, TextSize, count, is_name, places, vector};
use super::{LengthUnit, Placement, Volume, shape, within};
use crate::array::Array;
use crate::choice::refuse_name;
use crate::text::Text;
use pentad_core::Result;
use std::path::Path;

pub(super) fn recognises(text: &Text) -> bool {
    text.lines().take(8).any(|line| line.text.to_lowercase().contains("gridpositions"))
}

pub(super) fn read(text: &Text, name: Option<&str>) -> Result<Volume> {
    refuse_name(name).map_err(|error| within(text, &error))?;
    let (mut points, mut first, mut steps) = (None, None, Vec::new());
    let mut lines = text.lines();
    for line in lines.by_ref() {
        let lower = line.text.to_lowercase();
        let words: Vec<_> = lower.split_whitespace().collect();
        let after = |key: &str| words.iter().position(|&word| word == key).map(|place| place + 1);
        if let Some(skip) = after("counts").filter(|_| words.contains(&"gridpositions")) {
            let [nx, ny, nz] = vector(line, skip, "a count of points")?.map(|value| count(line, value));
            points = Some((line, [nx?, ny?, nz?]));
        } else if after("origin") == Some(1) {
            first = Some(vector(line, 1, "the origin")?);
        } else if after("delta") == Some(1) {
            steps.push(vector(line, 1, "a delta")?);
        } else if words.contains(&"binary") || words.contains(&"ieee") {
            return Err(line.error("the values are binary").with_remedy("write the DX file as text"));
        } else if words.contains(&"follows") {
            break;
        }
    }
    let (Some((header, points)), Some(first), Ok(steps)) = (points, first, steps.try_into()) else {
        return Err(text
            .error("its header lacks the counts, the origin or one of three deltas")
            .with_remedy("the file is truncated or not a 3D grid: write it again"));
    };
    let promise = DeclaredNumbers::new(header, &points, TextSize::of(text))?;
    let (mut values, mut places) = (vec![0.0; promise.total], places(points, [0, 1, 2]));
    promise.read(lines.take_while(|line| !line.words().next().is_some_and(is_name)), |value| {
        values[places.next().unwrap_or_default()] = value;
    })?;
    let placement = Some(Placement { first, steps, unit: Some(LengthUnit::Angstrom) });
    Ok(Volume { placement, ..Array::new(shape(points, 1), values)?.into() })
}

const TAIL: &str = r#"attribute "dep" string "positions"
object "regular positions regular connections" class field
component "positions" value 1
component "connections" value 2
component "data" value 3
"#;

pub(super) fn write(path: &Path, grid: &Grid<'_>) -> Result<()> {
    let ([nx, ny, nz], [dx, dy, dz]) = (grid.points, grid.placement.steps.map(triple));
    let head = format!(
        "# {}, written by Pentad; lengths in angstrom\n\
         object 1 class gridpositions counts {nx} {ny} {nz}\n\
         origin {}\ndelta {dx}\ndelta {dy}\ndelta {dz}\n\
         object 2 class gridconnections counts {nx} {ny} {nz}\n\
         object 3 class array type double rank 0 items {} data follows\n",
        grid.name,
        triple(grid.placement.first),
        nx * ny * nz
    );
    grid.write_text(path, [&head, TAIL], Fastest::Z, |count| count % 3 == 0)
}
