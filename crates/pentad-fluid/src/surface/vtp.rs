//! Writes a surface as VTK's XML polygons (`.vtp`), with its stresses as cell data.

use super::{Facet, Surface};
use pentad_core::Result;
use pentad_io::atomic;
use std::path::Path;

const BYTE_ORDER: &str = if cfg!(target_endian = "little") { "LittleEndian" } else { "BigEndian" };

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

    fn reals<const N: usize>(&mut self, name: &str, tuples: impl Iterator<Item = [f64; N]>) -> String {
        self.push(("Float64", name, N), &mut tuples.flatten().map(f64::to_ne_bytes))
    }

    fn indices(&mut self, name: &str, indices: impl Iterator<Item = usize>) -> String {
        self.push(("Int64", name, 1), &mut indices.map(|index| (index as i64).to_ne_bytes()))
    }
}

/// Writes the file, with or without the shear stress.
pub fn write(path: &Path, Surface { corners, points, facets }: &Surface, has_shear: bool) -> Result<()> {
    let mut data = Appended::default();
    let mut fields = data.reals("area", facets.iter().map(|facet| [facet.area]));
    fields += &data.reals("normal", facets.iter().map(|facet| facet.normal));
    fields += &data.reals("pressure", facets.iter().map(|facet| [facet.pressure]));
    if has_shear {
        fields += &data.reals("shear_stress", facets.iter().map(|facet| facet.shear_stress));
    }
    let positions = data.reals("position", points.iter().copied());
    let own = |facet: &Facet| facet.corners.into_iter().take(*corners);
    let mut cells = data.indices("connectivity", facets.iter().flat_map(own));
    cells += &data.indices("offsets", (1..=facets.len()).map(|count| count * corners));
    let (kind, points, facets) = (if *corners == 2 { "Lines" } else { "Polys" }, points.len(), facets.len());
    let head = format!(
        r#"<?xml version="1.0"?>
<VTKFile type="PolyData" version="1.0" byte_order="{BYTE_ORDER}" header_type="UInt64">
  <PolyData>
    <Piece NumberOfPoints="{points}" NumberOf{kind}="{facets}">
      <CellData Scalars="pressure">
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
