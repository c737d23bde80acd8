//! One array of a VTK XML image (`.vti`), in any of its encodings but LZ4 and LZMA.

use super::choice::{Entry, choose};
use super::legacy::cell_centres;
use super::write::Grid;
use super::{Placement, Volume, shape};
use crate::array::{Array, element_count};
use crate::atomic::Draft;
use crate::text::number;
use crate::vtk::ImageWriter;
use base64::Engine;
use encoding_rs::{Encoding, UTF_8};
use pentad_core::solver::Mesh;
use pentad_core::{Error, Result};
use std::io::Read;
use std::path::Path;

pub(super) fn write(path: &Path, grid: &Grid<'_>) -> Result<()> {
    let mesh = Mesh { cells: grid.points.into(), spacing: grid.placement.spacing().into(), corner: [0.0; 3] };
    let draft = Draft::shared(path, grid.ranks)?;
    let mut image = ImageWriter::on_points(draft, &mesh, grid.placement.first, &[grid.info()])?;
    grid.pieces(|offset, piece| image.write(0, offset, piece.bytes()))?;
    image.finish()
}

fn without_comments(xml: &str) -> String {
    let (mut kept, mut rest) = (String::new(), xml);
    while let Some((before, comment)) = rest.split_once("<!--") {
        kept += before;
        rest = comment.split_once("-->").map_or("", |(_, after)| after);
    }
    kept + rest
}

/// The attributes of the first element of this name, and the text after its opening tag.
fn element<'a>(xml: &'a str, name: &str) -> Option<(&'a str, &'a str)> {
    let mut quote = None;
    xml.split_once(&format!("<{name}"))?.1.split_once(|mark: char| {
        match quote {
            None if matches!(mark, '"' | '\'') => quote = Some(mark),
            Some(open) if mark == open => quote = None,
            _ => {}
        }
        mark == '>' && quote.is_none()
    })
}

fn attribute<'a>(mut attributes: &'a str, name: &str) -> Option<&'a str> {
    loop {
        let (key, rest) = attributes.split_once('=')?;
        let (quote, rest) = rest.trim_start().split_at_checked(1)?;
        let value;
        (value, attributes) = rest.split_once(quote)?;
        if key.trim() == name {
            return Some(value);
        }
    }
}

/// An attribute of `N` finite numbers, if the element has it.
fn numbers<const N: usize>(attributes: &str, name: &str) -> Result<Option<[f64; N]>> {
    let Some(value) = attribute(attributes, name) else { return Ok(None) };
    let finite = value.split_whitespace().map(|word| number(word).filter(|value| value.is_finite()));
    let numbers = finite.collect::<Option<Vec<_>>>().and_then(|numbers| numbers.try_into().ok());
    numbers.map(Some).ok_or_else(|| {
        Error::input(format!("its {name} is `{value:.80}`"))
            .with_remedy(format!("give {N} finite numbers there"))
    })
}

/// The arrays of point data and of cell data, each with its attributes and the text after them.
fn arrays(xml: &str) -> Result<Vec<Entry<'_, (&str, &str)>>> {
    let mut entries = Vec::new();
    for (data, is_on_cells) in [("PointData", false), ("CellData", true)] {
        let Some((marks, inside)) = element(xml, data).filter(|(marks, _)| !marks.ends_with('/')) else {
            continue;
        };
        let (active, mut rest) =
            (attribute(marks, "Scalars"), inside.split(&format!("</{data}")).next().unwrap_or_default());
        while let Some(place @ (attributes, after)) = element(rest, "DataArray") {
            let name = attribute(attributes, "Name").unwrap_or_default();
            let components = numbers(attributes, "NumberOfComponents")?.map_or(1, |[count]| count as usize);
            entries.push(Entry { name, is_active: active == Some(name), is_on_cells, components, place });
            rest = after;
        }
    }
    Ok(entries)
}

/// Reads the array of this name, or the active one.
pub(super) fn read(file: &[u8], name: Option<&str>) -> Result<Volume> {
    // Only a file without raw data can have been saved as UTF-16.
    if let Some((encoding, _)) = Encoding::for_bom(file).filter(|&(encoding, _)| encoding != UTF_8) {
        return read(encoding.decode(file).0.as_bytes(), name);
    }
    const APPENDED: &[u8] = b"<AppendedData";
    let end = file.windows(APPENDED.len()).position(|window| window == APPENDED).unwrap_or(file.len());
    let xml = without_comments(&String::from_utf8_lossy(&file[..end]));
    let lacks = |what: &str| Error::input(format!("it is not a VTK image with {what}"));
    let (root, _) = element(&xml, "VTKFile").ok_or_else(|| lacks("a header"))?;
    let (image, _) = element(&xml, "ImageData").ok_or_else(|| lacks("a grid"))?;
    let extent: [f64; 6] = numbers(image, "WholeExtent")?.ok_or_else(|| lacks("an extent"))?;
    let spacing = numbers(image, "Spacing")?.ok_or_else(|| lacks("a spacing"))?;
    let origin: [f64; 3] = numbers(image, "Origin")?.ok_or_else(|| lacks("an origin"))?;
    let mut first = [0, 1, 2].map(|axis| origin[axis] + extent[2 * axis] * spacing[axis]);
    if !first.iter().all(|place| place.is_finite()) {
        return Err(lacks("a finite first point"));
    }
    let mut points = [0, 1, 2].map(|axis| (extent[2 * axis + 1] - extent[2 * axis] + 1.0).max(1.0) as usize);

    let (Entry { place: (array, inline), is_on_cells, components, .. }, choice) =
        choose(arrays(&xml)?, name)?;
    if is_on_cells {
        points = cell_centres(points, &mut first, spacing);
    }
    let shape = shape(points, components);
    let inline = inline.split('<').next().unwrap_or_default().trim();
    let values = if attribute(array, "format") == Some("ascii") {
        let values = inline.split_whitespace().map(number).collect::<Option<Vec<_>>>();
        Array::new(shape, values.ok_or_else(|| lacks("numbers in its array"))?)
            .map_err(|error| Error::input(error.message()))?
    } else {
        binary(root, array, inline.as_bytes(), &file[end..], shape)?
    };

    let mut placement = Placement::upright(first, spacing, None);
    if let Some(turn) = numbers::<9>(image, "Direction")? {
        placement.steps = [0, 1, 2].map(|axis| [0, 1, 2].map(|along| turn[3 * along + axis] * spacing[axis]));
    }
    Ok(Volume { placement: Some(placement), is_on_cells, choice, ..values.into() })
}

/// An array whose bytes lie in its element or in the appended data.
fn binary(root: &str, array: &str, inline: &[u8], appended: &[u8], shape: Vec<usize>) -> Result<Array> {
    let unfit =
        |what: String| Error::input(what).with_remedy("save little-endian reals, with zlib or unpacked");
    let width = match attribute(array, "type").unwrap_or_default() {
        "Float32" => 4,
        "Float64" => 8,
        other => return Err(unfit(format!("its array holds {other:.20}"))),
    };
    let compressor = attribute(root, "compressor");
    if attribute(root, "byte_order") == Some("BigEndian")
        || compressor.is_some_and(|name| !name.contains("ZLib"))
    {
        return Err(unfit("its array is big-endian, or packed by LZ4 or LZMA".into()));
    }
    let word = if attribute(root, "header_type") == Some("UInt64") { 8 } else { 4 };
    let offset = numbers(array, "offset")?;
    let unpacked = || {
        let (mut stream, mut is_text) = (inline, true);
        if let Some([offset]) = offset {
            let start = appended.iter().position(|&byte| byte == b'_')?;
            is_text = String::from_utf8_lossy(&appended[..start]).contains("base64");
            stream = appended[start + 1..].get(offset as usize..)?;
        }
        let decoded = is_text.then(|| from_base64(stream));
        let length = element_count(&shape)?.checked_mul(width)?;
        unpack(decoded.as_deref().unwrap_or(stream), word, compressor.is_some(), length)
    };
    let bytes = unpacked()
        .ok_or_else(|| Error::input(format!("it does not hold the {shape:?} values it promises")))?;
    match width {
        4 => Array::new(shape, bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()),
        _ => Array::new(shape, bytes.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)).collect()),
    }
}

/// Decodes as far as the text is base64. VTK pads each part by itself.
fn from_base64(text: &[u8]) -> Vec<u8> {
    let (mut bytes, mut digits) =
        (Vec::new(), text.iter().copied().filter(|byte| !byte.is_ascii_whitespace()));
    while let [Some(a), Some(b), Some(c), Some(d)] = [(); 4].map(|()| digits.next()) {
        let (group, mut decoded) = ([a, b, c, d], [0; 3]);
        let Ok(count) = base64::prelude::BASE64_STANDARD.decode_slice(group, &mut decoded) else { break };
        bytes.extend_from_slice(&decoded[..count]);
    }
    bytes
}

/// The `length` bytes behind a header of words: their count, or the sizes of packed blocks.
fn unpack(stream: &[u8], word: usize, is_packed: bool, length: usize) -> Option<Vec<u8>> {
    let header = |index: usize| {
        let bytes = stream.get(index * word..)?.get(..word)?;
        Some(bytes.iter().rev().fold(0, |value, &byte| value << 8 | usize::from(byte)))
    };
    if !is_packed {
        return stream.get(word..)?.get(..length).filter(|_| header(0) == Some(length)).map(Vec::from);
    }
    let (blocks, mut bytes) = (header(0)?, Vec::new());
    let mut rest = stream.get(blocks.checked_add(3)?.checked_mul(word)?..)?;
    for block in 0..blocks {
        let packed = rest.split_off(..header(3 + block)?)?;
        let room = length.checked_sub(bytes.len())? as u64;
        flate2::read::ZlibDecoder::new(packed).take(room.saturating_add(1)).read_to_end(&mut bytes).ok()?;
    }
    (bytes.len() == length).then_some(bytes)
}
