//! VTK's legacy files, in text or in binary, of points that lie on an even grid. The first axis runs fastest.

mod scanner;

use super::axes::{self, RESAMPLE};
use super::element::Element;
use super::grid::{Fastest, Grid, triple};
use super::numbers::{count, vector};
use super::{Placement, Volume, shape};
use crate::array::Array;
use crate::choice::{Entry, choose};
use crate::encoding::element_count;
use crate::input::{self, unreadable};
use crate::text::{self, Line, Text, number};
use pentad_core::{Error, Result};
use scanner::{Scanner, Values};
use std::array::from_fn;
use std::path::Path;

const GRIDS: [&str; 3] = ["STRUCTURED_POINTS", "RECTILINEAR_GRID", "STRUCTURED_GRID"];
const MESHES: [&str; 2] = ["UNSTRUCTURED_GRID", "POLYDATA"];

/// The kind of data that a line names, if it is the one that does.
fn dataset(line: &Line<'_>) -> Option<&'static str> {
    let words: Vec<_> = line.words().take(3).map(str::to_uppercase).collect();
    let [keyword, kind] = &words[..] else { return None };
    GRIDS.into_iter().chain(MESHES).find(|known| keyword == "DATASET" && known == kind)
}

/// Whether a file that begins with this text is of this format.
pub(super) fn recognises(head: &Text) -> bool {
    let is_root = |line: Line<'_>| line.text.to_lowercase().contains("vtk datafile version");
    head.raw_lines().take(1).any(is_root) || head.lines().take(8).any(|line| dataset(&line).is_some())
}

/// Reads one array of the file that begins with `head`.
pub(super) fn read(path: &Path, head: &Text, name: Option<&str>) -> Result<Volume> {
    let Some((line, kind)) = head.lines().take(8).find_map(|line| Some((line, dataset(&line)?))) else {
        return Err(head
            .error("it is a VTK file without a grid, since no DATASET line names one")
            .with_remedy("write an image, of STRUCTURED_POINTS"));
    };
    if MESHES.contains(&kind) {
        let error = line.error(format_args!("`{:.40}` is a mesh, and not a uniform grid", line.text));
        return Err(error.with_remedy(RESAMPLE));
    }
    let form = head.lines().take_while(|before| before.number < line.number).last();
    let is_binary = form.is_some_and(|form| form.text.eq_ignore_ascii_case("BINARY"));
    let file = match is_binary {
        true => input::named(path)?,
        false => Box::new(text::with_plain_endings(text::read(path, text::DATA_LIMIT)?)),
    };
    let mut scanner = Scanner::new((*file).as_ref(), line, is_binary);
    scanner.find(|line| dataset(line).is_some());
    let mut contents = Contents::default();
    while let Some(line) = scanner.next() {
        contents.take(line, &mut scanner)?;
    }

    let whole = |error| unreadable(path, &error);
    let (points, placement) = contents.geometry.place(kind).map_err(whole)?;
    contents.arrays.sort_by_key(|entry| entry.place.section.is_on_cells);
    let (Entry { place, components, .. }, choice) = choose(contents.arrays, name).map_err(whole)?;
    let Stored { header, section: Section { line, is_on_cells, .. }, tuples, values, mut scanner } = place;
    let (points, placement, what) = match is_on_cells {
        true => (axes::cells(points), placement.of_cells(points), "cells"),
        false => (points, placement, "points"),
    };
    let values = scanner.read(header, values, shape(points, components))?;
    if tuples != values.len() / components {
        let error =
            line.error(format_args!("{tuples} values are promised, but the grid has {points:?} {what}"));
        return Err(error.with_remedy("correct this count, or the DIMENSIONS"));
    }
    Ok(Volume { placement: Some(placement), is_on_cells, choice, ..values.into() })
}

/// The data of points or of cells.
#[derive(Clone, Copy)]
struct Section<'a> {
    line: Line<'a>,
    is_on_cells: bool,
    tuples: usize,
}

/// An array, and where its values begin.
struct Stored<'a> {
    header: Line<'a>,
    section: Section<'a>,
    tuples: usize,
    values: Values,
    scanner: Scanner<'a>,
}

/// What the lines so far have told.
#[derive(Default)]
struct Contents<'a> {
    geometry: Geometry,
    section: Option<Section<'a>>,
    arrays: Vec<Entry<Stored<'a>>>,
}

/// Whether a line is that of an array in a field: its name, its components, its length and its type.
fn is_in_field(line: &Line<'_>) -> bool {
    let is_number = line.words().take(5).map(|word| number(word).is_some());
    matches!(Vec::from_iter(is_number)[..], [_, true, true, false])
}

/// Whether a line can belong to a `METADATA` block, where the names of components and strings are one word each.
fn is_metadata(line: &Line<'_>) -> bool {
    let first = line.words().next().unwrap_or_default().to_uppercase();
    line.words().count() == 1 || ["INFORMATION", "NAME", "DATA"].contains(&&*first) && !is_in_field(line)
}

impl<'a> Contents<'a> {
    /// Takes in a line, and moves past the values that belong to it.
    fn take(&mut self, line: Line<'a>, scanner: &mut Scanner<'a>) -> Result<()> {
        let word = |place: usize| line.words().nth(place).unwrap_or_default();
        let whole = |place: usize| {
            usize::try_from(line.whole(word(place), "a count")?)
                .map_err(|_| line.error("a count is negative").with_remedy("give a whole number from 0"))
        };
        let numbers = |place: usize| {
            Element::named(word(place)).map(Values::Numbers).ok_or_else(|| {
                line.error(format_args!("the type of the values is `{:.40}`", word(place)))
                    .with_remedy("give one of VTK's, such as double, float, int or unsigned_char")
            })
        };
        let is_text =
            |place: usize| ["string", "utf8_string", "variant"].contains(&&*word(place).to_lowercase());
        let (keyword, in_section) =
            (word(0).to_uppercase(), self.section.map_or(0, |section| section.tuples));
        let (name, components, tuples, values) = match &*keyword {
            _ if is_in_field(&line) && is_text(3) => {
                let strings = whole(1)?.saturating_mul(whole(2)?);
                return scanner.skip_strings(line, strings, word(3).eq_ignore_ascii_case("variant"));
            }
            _ if is_in_field(&line) => (word(0), whole(1)?, whole(2)?, numbers(3)?),
            "FIELD" | "NULL_ARRAY" => return Ok(()),
            "METADATA" => {
                while scanner.next_if(is_metadata).is_some() {}
                return Ok(());
            }
            "POINT_DATA" | "CELL_DATA" => {
                self.section = Some(Section { line, is_on_cells: keyword == "CELL_DATA", tuples: whole(1)? });
                return Ok(());
            }
            "X_COORDINATES" | "Y_COORDINATES" | "Z_COORDINATES" => {
                let axis = usize::from(keyword.as_bytes()[0] - b'X');
                self.geometry.coordinates[axis] = Some(scanner.read(line, numbers(2)?, vec![whole(1)?])?);
                return Ok(());
            }
            "POINTS" => {
                self.geometry.positions = Some(scanner.read(line, numbers(2)?, vec![whole(1)?, 3])?);
                return Ok(());
            }
            "LOOKUP_TABLE" => return scanner.skip(line, Values::Colors, &[whole(2)?, 4]),
            "PEDIGREE_IDS" if is_text(2) => {
                return scanner.skip_strings(line, in_section, word(2).eq_ignore_ascii_case("variant"));
            }
            "SCALARS" => {
                scanner.skip_table_name();
                (word(1), if word(3).is_empty() { 1 } else { whole(3)? }, in_section, numbers(2)?)
            }
            "COLOR_SCALARS" => (word(1), whole(2)?, in_section, Values::Colors),
            "TEXTURE_COORDINATES" => (word(1), whole(2)?, in_section, numbers(3)?),
            "GLOBAL_IDS" | "PEDIGREE_IDS" | "EDGE_FLAGS" => (word(1), 1, in_section, numbers(2)?),
            "VECTORS" | "NORMALS" => (word(1), 3, in_section, numbers(2)?),
            "TENSORS6" => (word(1), 6, in_section, numbers(2)?),
            "TENSORS" => (word(1), 9, in_section, numbers(2)?),
            _ => return self.geometry.take(line, &keyword),
        };
        match self.section {
            Some(section) if components > 0 => self.arrays.push(Entry {
                name: unescaped(name),
                is_active: keyword.ends_with("SCALARS") && !is_in_field(&line),
                components,
                place: Stored { header: line, section, tuples, values, scanner: *scanner },
            }),
            // A field before the data of points or cells belongs to the whole file, as its time does.
            None if !is_in_field(&line) => {
                return Err(line
                    .error("the values belong neither to points nor to cells")
                    .with_remedy("put a line with POINT_DATA or CELL_DATA and their count before them"));
            }
            _ => {}
        }
        scanner.skip(line, values, &[tuples, components])
    }
}

/// A name, in which VTK writes a blank as `%20`.
fn unescaped(name: &str) -> String {
    let mut parts = name.split('%');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        match part.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].into_iter().chain(part[2..].bytes())),
            None => bytes.extend("%".bytes().chain(part.bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into()
}

/// What a file says of where its points lie.
#[derive(Default)]
struct Geometry {
    points: Option<[usize; 3]>,
    /// The indices of the first point.
    lowest: [f64; 3],
    origin: [f64; 3],
    spacing: Option<[f64; 3]>,
    direction: Option<[[f64; 3]; 3]>,
    coordinates: [Option<Array>; 3],
    positions: Option<Array>,
}

impl Geometry {
    fn take(&mut self, line: Line<'_>, keyword: &str) -> Result<()> {
        let counts = |values: [f64; 3]| {
            let [nx, ny, nz] = values.map(|value| count(line, value));
            Ok::<_, Error>(Some([nx?, ny?, nz?]))
        };
        match keyword {
            "DIMENSIONS" => self.points = counts(vector(line, 1, "a dimension")?)?,
            "EXTENT" => {
                let ([x0, x1, y0], [y1, z0, z1]) =
                    (vector(line, 1, "an extent")?, vector(line, 4, "an extent")?);
                (self.lowest, self.points) =
                    ([x0, y0, z0], counts([x1 - x0, y1 - y0, z1 - z0].map(|n| n + 1.0))?);
            }
            "ORIGIN" => self.origin = vector(line, 1, "the origin")?,
            "SPACING" | "ASPECT_RATIO" => self.spacing = Some(vector(line, 1, "a spacing")?),
            "DIRECTION" => {
                let [x, y, z] = [1, 4, 7].map(|skip| vector(line, skip, "the direction"));
                self.direction = Some([x?, y?, z?]);
            }
            _ => {
                return Err(line
                    .error(format_args!(
                        "`{}` stands where one of VTK's keywords is due",
                        line.text.escape_debug().take(40).collect::<String>()
                    ))
                    .with_remedy("correct this line, or the count or the type of the values before it"));
            }
        }
        Ok(())
    }

    /// The points along each axis, and where they lie.
    fn place(&self, kind: &str) -> Result<([usize; 3], Placement)> {
        let lacks = |what: &str| Error::input(format!("it has no {what}"));
        let points = self.points.ok_or_else(|| lacks("DIMENSIONS"))?;
        let placement = match kind {
            "RECTILINEAR_GRID" => {
                let fitting =
                    |axis: usize| self.coordinates[axis].as_ref().filter(|all| all.len() == points[axis]);
                let [Some(x), Some(y), Some(z)] = from_fn(fitting) else {
                    return Err(lacks(&format!("coordinates for each of its {points:?} points")));
                };
                // Each axis by itself, since only the values can vouch for the product of their counts.
                let along = |axis: usize, all: &Array| {
                    let line = from_fn(|at| if at == axis { all.len() } else { 1 });
                    let corner = [x, y, z].map(|all| all.get(0));
                    let position = |indices: [usize; 3]| {
                        from_fn(|at| if at == axis { all.get(indices[axis]) } else { corner[at] })
                    };
                    axes::even_grid(line, position).map(|grid| grid.steps[axis][axis])
                };
                Placement::upright(
                    [x, y, z].map(|all| all.get(0)),
                    [along(0, x)?, along(1, y)?, along(2, z)?],
                    None,
                )
            }
            "STRUCTURED_GRID" => {
                let all = self.positions.as_ref().filter(|all| Some(all.len() / 3) == element_count(&points));
                let all = all.ok_or_else(|| lacks(&format!("POINTS for each of its {points:?} points")))?;
                axes::even_grid(points, |[i, j, k]| {
                    let mut position = [0.0; 3];
                    all.read(3 * ((k * points[1] + j) * points[0] + i), &mut position);
                    position
                })?
            }
            _ => axes::image(points, self.lowest, self.origin, self.spacing, self.direction),
        };
        Ok((points, placement))
    }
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
