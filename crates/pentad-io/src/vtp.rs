//! Writes a surface as VTK's XML polygons (`.vtp`).

use crate::atomic;
use crate::vtk::BYTE_ORDER;
use pentad_core::Result;
use std::path::Path;

/// Polygons, or lines, that all have the same number of corners.
pub struct Polygons<'a> {
    /// The points that they share.
    pub points: &'a [[f64; 3]],
    /// The corners of each, which are 2 for lines.
    pub corners: usize,
    /// The numbers of their points, one polygon after the other.
    pub connectivity: Vec<usize>,
    /// The name of each quantity on the polygons, its number of components, and its values. A viewer shows the first.
    pub fields: Vec<(&'a str, usize, Vec<f64>)>,
}

/// The raw data at the end of the file.
#[derive(Default)]
struct Appended(Vec<u8>);

impl Appended {
    /// Adds an array whose elements have this type and eight bytes, and gives its tag.
    fn push(
        &mut self,
        (kind, name, components): (&str, &str, usize),
        elements: &mut dyn Iterator<Item = [u8; 8]>,
    ) -> String {
        let offset = self.0.len();
        self.0.extend([[0; 8]].into_iter().chain(elements).flatten());
        let length = (self.0.len() - offset - 8) as u64;
        self.0[offset..][..8].copy_from_slice(&length.to_ne_bytes());
        format!(
            "        <DataArray type=\"{kind}\" Name=\"{name}\" NumberOfComponents=\"{components}\" \
             format=\"appended\" offset=\"{offset}\"/>\n"
        )
    }

    fn reals(&mut self, name: &str, components: usize, values: &[f64]) -> String {
        self.push(("Float64", name, components), &mut values.iter().map(|value| value.to_ne_bytes()))
    }

    fn indices(&mut self, name: &str, indices: impl Iterator<Item = usize>) -> String {
        self.push(("Int64", name, 1), &mut indices.map(|index| (index as i64).to_ne_bytes()))
    }
}

/// Writes the file.
pub fn write(path: &Path, Polygons { points, corners, connectivity, fields }: &Polygons<'_>) -> Result<()> {
    let (mut data, facets) = (Appended::default(), connectivity.len() / corners);
    let shown = fields.first().map_or("", |(name, ..)| name);
    let fields = String::from_iter(
        fields.iter().map(|(name, components, values)| data.reals(name, *components, values)),
    );
    let positions = data.reals("position", 3, points.as_flattened());
    let mut cells = data.indices("connectivity", connectivity.iter().copied());
    cells += &data.indices("offsets", (1..=facets).map(|count| count * corners));
    let (kind, points) = (if *corners == 2 { "Lines" } else { "Polys" }, points.len());
    let head = format!(
        r#"<?xml version="1.0"?>
<VTKFile type="PolyData" version="1.0" byte_order="{BYTE_ORDER}" header_type="UInt64">
  <PolyData>
    <Piece NumberOfPoints="{points}" NumberOf{kind}="{facets}">
      <CellData Scalars="{shown}">
{fields}      </CellData>
      <Points>
{positions}      </Points>
      <{kind}>
{cells}      </{kind}>
    </Piece>
  </PolyData>
  <AppendedData encoding="raw">
   _"#
    );
    atomic::write(path, [head.as_bytes(), &data.0, b"\n  </AppendedData>\n</VTKFile>\n"].concat())
}
