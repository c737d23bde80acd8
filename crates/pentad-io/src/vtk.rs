//! VTK's XML image files (`.vti`), and the index (`.pvd`) that makes a time series of them.

use crate::atomic::{self, Draft};
use pentad_core::Result;
use pentad_core::array::{ArrayInfo, ElementType};
use pentad_core::solver::Mesh;
use std::path::Path;

pub(crate) const BYTE_ORDER: &str = if cfg!(target_endian = "little") { "LittleEndian" } else { "BigEndian" };

/// Where a field lies in the raw data at the end of the file.
struct Block {
    /// The position of its length, which its values follow.
    offset: u64,
    bytes: u64,
    element: ElementType,
    components: u64,
    /// Whether it is a vector in a plane. ParaView draws arrows and streamlines only from three
    /// components, so a zero is added.
    padded: bool,
}

/// An image on its way to a file, which appears once it is whole.
pub struct ImageWriter {
    draft: Draft,
    blocks: Vec<Block>,
    data_start: u64,
    scratch: Vec<u8>,
}

impl ImageWriter {
    /// Starts the image of these fields at this time, in a draft that ranks may share.
    pub fn create(draft: Draft, mesh: &Mesh, fields: &[ArrayInfo], time: f64) -> Result<Self> {
        Self::placed(draft, mesh, None, fields, time)
    }

    /// Starts an image whose values lie on points, of which the first is at `first`.
    pub fn on_points(draft: Draft, mesh: &Mesh, first: [f64; 3], fields: &[ArrayInfo]) -> Result<Self> {
        Self::placed(draft, mesh, Some(first), fields, 0.0)
    }

    fn placed(
        mut draft: Draft,
        mesh: &Mesh,
        first: Option<[f64; 3]>,
        fields: &[ArrayInfo],
        time: f64,
    ) -> Result<Self> {
        let cells: u64 = mesh.cells.iter().map(|&cells| cells as u64).product();
        let mut end = 0;
        let mut place = |field: &ArrayInfo| {
            let given = field.elements() / cells;
            let padded = given == 2 && mesh.cells.len() == 2;
            let components = given + u64::from(padded);
            let bytes = cells * components * field.element.bytes() as u64;
            let offset = end;
            end += size_of::<u64>() as u64 + bytes;
            Block { offset, bytes, element: field.element, components, padded }
        };
        let blocks: Vec<_> = fields.iter().map(&mut place).collect();

        let head = head(mesh, first, fields, &blocks, time);
        let data_start = head.len() as u64;
        draft.write_at(0, head.as_bytes())?;
        for block in &blocks {
            draft.write_at(data_start + block.offset, &block.bytes.to_ne_bytes())?;
        }
        draft.write_at(data_start + end, b"\n  </AppendedData>\n</VTKFile>\n")?;
        Ok(Self { draft, blocks, data_start, scratch: Vec::new() })
    }

    /// Writes the bytes of the elements of field number `field` that start at index `offset`.
    pub fn write(&mut self, field: usize, offset: u64, bytes: &[u8]) -> Result<()> {
        let block = &self.blocks[field];
        let width = block.element.bytes();
        let position =
            |index| self.data_start + block.offset + size_of::<u64>() as u64 + index * width as u64;
        if !block.padded {
            return self.draft.write_at(position(offset), bytes);
        }
        self.scratch.clear();
        for (index, element) in (offset..).zip(bytes.chunks_exact(width)) {
            self.scratch.extend_from_slice(element);
            if index % 2 == 1 {
                self.scratch.resize(self.scratch.len() + width, 0);
            }
        }
        self.draft.write_at(position(offset + offset / 2), &self.scratch)
    }

    /// Puts the file in its place.
    pub fn finish(self) -> Result<()> {
        self.draft.commit()
    }
}

/// The XML up to the first byte of raw data.
fn head(mesh: &Mesh, first: Option<[f64; 3]>, fields: &[ArrayInfo], blocks: &[Block], time: f64) -> String {
    let (data, fewer) = if first.is_some() { ("PointData", 1) } else { ("CellData", 0) };
    let [x, y, z] = first.unwrap_or(mesh.corner);
    let [nx, ny, nz] = [0, 1, 2].map(|axis| mesh.cells.get(axis).map_or(0, |cells| cells - fewer));
    let [dx, dy, dz] = [0, 1, 2].map(|axis| *mesh.spacing.get(axis).unwrap_or(&mesh.spacing[0]));
    let array = |(field, Block { offset, element, components, .. }): (&ArrayInfo, &Block)| {
        let element = match element {
            ElementType::U8 => "UInt8",
            ElementType::F32 => "Float32",
            ElementType::F64 => "Float64",
        };
        format!(
            "        <DataArray type=\"{element}\" Name=\"{}\" NumberOfComponents=\"{components}\" \
             format=\"appended\" offset=\"{offset}\"/>\n",
            escape(&field.name)
        )
    };
    let arrays: String = fields.iter().zip(blocks).map(array).collect();
    format!(
        r#"<?xml version="1.0"?>
<VTKFile type="ImageData" version="1.0" byte_order="{BYTE_ORDER}" header_type="UInt64">
  <ImageData WholeExtent="0 {nx} 0 {ny} 0 {nz}" Origin="{x} {y} {z}" Spacing="{dx:?} {dy:?} {dz:?}">
    <FieldData>
      <DataArray type="Float64" Name="TimeValue" NumberOfTuples="1" format="ascii">{time:?}</DataArray>
    </FieldData>
    <Piece Extent="0 {nx} 0 {ny} 0 {nz}">
      <{data}>
{arrays}      </{data}>
    </Piece>
  </ImageData>
  <AppendedData encoding="raw">
   _"#
    )
}

/// Writes the index of a time series, from each image's time and its file's name.
pub fn write_index(path: &Path, images: impl IntoIterator<Item = (f64, String)>) -> Result<()> {
    let entry = |(time, file): (f64, String)| {
        format!("    <DataSet timestep=\"{time:?}\" part=\"0\" file=\"{}\"/>\n", escape(&file))
    };
    let entries: String = images.into_iter().map(entry).collect();
    let text = format!(
        r#"<?xml version="1.0"?>
<VTKFile type="Collection" version="1.0" byte_order="{BYTE_ORDER}">
  <Collection>
{entries}  </Collection>
</VTKFile>
"#
    );
    atomic::write(path, text)
}

/// Text as the value of an attribute. XML has no way to write most control characters.
fn escape(text: &str) -> String {
    let escaped = |mark: char| match mark {
        '&' => "&amp;".into(),
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '"' => "&quot;".into(),
        // Written as they are, these would be read as blanks.
        '\t' | '\n' | '\r' => format!("&#{};", u32::from(mark)),
        ..' ' | '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER.into(),
        _ => String::from(mark),
    };
    text.chars().map(escaped).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_name_stays_one_attribute() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.pvd");
        write_index(&path, [(0.5, "é\"/><a b='&\n\0\u{ffff}".into())]).unwrap();
        let text = std::fs::read_to_string(path).unwrap();
        assert!(text.contains("file=\"é&quot;/&gt;&lt;a b='&amp;&#10;\u{fffd}\u{fffd}\"/>\n"), "{text}");
    }

    #[test]
    fn plane_vectors_gain_a_zero_wherever_the_pieces_are_cut() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.vti");
        let mesh = Mesh { cells: vec![3, 1], spacing: vec![0.5, 0.5], corner: [0.0; 3] };
        let field = ArrayInfo { name: "<u> & \"v\"".into(), shape: vec![1, 3, 2], element: ElementType::U8 };
        let mut image = ImageWriter::create(Draft::create(&path).unwrap(), &mesh, &[field], 0.0).unwrap();
        image.write(0, 3, &[4, 5, 6]).unwrap();
        image.write(0, 0, &[1, 2, 3]).unwrap();
        image.finish().unwrap();

        let text = std::fs::read_to_string(path).unwrap();
        assert!(text.contains(r#"Name="&lt;u&gt; &amp; &quot;v&quot;" NumberOfComponents="3""#), "{text}");
        assert!(text.contains("\x01\x02\0\x03\x04\0\x05\x06\0\n  </AppendedData>"), "{text:?}");
    }
}
