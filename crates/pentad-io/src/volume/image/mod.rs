//! VTK's XML images (`.vti`).

mod binary;

use super::axes::{self, RESAMPLE};
use super::element::Element;
use super::grid::Grid;
use super::{Placement, Volume, shape};
use crate::array::Array;
use crate::atomic::Draft;
use crate::choice::{Entry, choose};
use crate::encoding::element_count;
use crate::input;
use crate::text::number;
use crate::vtk::ImageWriter;
use binary::{Base64, Compressor, Storage};
use encoding_rs::{Encoding, UTF_8};
use pentad_core::array::ArrayInfo;
use pentad_core::communicator::Communicator;
use pentad_core::grid::Region;
use pentad_core::solver::Mesh;
use pentad_core::{Error, Result};
use roxmltree::{Document, Node};
use std::array::from_fn;
use std::fmt::Display;
use std::io;
use std::path::Path;

/// Starts the `.vti` file of one array on a grid of so many points, to be written in pieces. All ranks must call it.
pub fn start_image(
    path: &Path,
    points: [usize; 3],
    placement: &Placement,
    array: ArrayInfo,
    ranks: &Communicator,
) -> Result<ImageWriter> {
    let mesh = Mesh { cells: points.into(), spacing: placement.spacing().into(), corner: [0.0; 3] };
    ImageWriter::on_points(Draft::shared(path, ranks)?, &mesh, placement.first, &[array])
}

pub(super) fn write(path: &Path, grid: &Grid<'_>) -> Result<()> {
    let mut image = start_image(path, grid.points, &grid.placement, grid.info(), grid.ranks)?;
    grid.pieces(|offset, piece| image.write(0, offset, piece.bytes()))?;
    image.finish()
}

/// Reads the array of this name, or the one that stands out.
pub(super) fn read(file: &[u8], name: Option<&str>) -> Result<Volume> {
    // Only a file without raw data can have been saved as UTF-16.
    if let Some((encoding, _)) = Encoding::for_bom(file).filter(|&(encoding, _)| encoding != UTF_8) {
        return read(encoding.decode(file).0.as_bytes(), name);
    }
    // Appended data is no XML. It follows an underscore, and is replaced by the tags that close the file.
    let tag = memchr::memmem::find(file, b"<AppendedData");
    let end = tag.and_then(|tag| Some(tag + memchr::memchr(b'_', &file[tag..])?));
    let mut xml = UTF_8.decode(&file[..end.unwrap_or(file.len())]).0;
    if end.is_some() {
        xml += "</AppendedData></VTKFile>";
    }
    // The parser copies text with Windows's line endings too, but a byte at a time.
    if xml.contains('\r') {
        xml = xml.replace('\r', " ").into();
    }
    let document = Document::parse(xml.trim_start().trim_end_matches(['\x1a', '\0']))
        .map_err(|cause| Error::input(format!("its XML is truncated or malformed: {cause}")))?;
    let root = document.root_element();
    let Some(image) = children(root, "ImageData").next() else {
        let kind = root.attribute("type").unwrap_or_default();
        return Err(fault(root, format_args!("it holds VTK's `{kind:.40}`, and no ImageData")).with_remedy(
            if kind == "PImageData" { "save the image as one .vti file, as ParaView can" } else { RESAMPLE },
        ));
    };
    let appended = end.map_or(&[][..], |end| &file[end + 1..]);
    Image { root, image, appended, length: file.len() }.read(name)
}

fn children<'a>(node: Node<'a, 'a>, tag: &'static str) -> impl Iterator<Item = Node<'a, 'a>> {
    node.children().filter(move |child| child.tag_name().name() == tag)
}

fn line_of(node: Node<'_, '_>) -> usize {
    node.document().text_pos_at(node.range().start).row as usize
}

/// An error that names the line of an element.
fn fault(node: Node<'_, '_>, message: impl Display) -> Error {
    Error::input(format!("on line {}, {message}", line_of(node)))
}

/// An attribute of `N` finite numbers, if the element has it.
fn numbers<const N: usize>(node: Node<'_, '_>, name: &str) -> Result<Option<[f64; N]>> {
    let Some(value) = node.attribute(name) else { return Ok(None) };
    let finite = value.split_whitespace().map(|word| number(word).filter(|value| value.is_finite()));
    let numbers = finite.collect::<Option<Vec<_>>>().and_then(|numbers| numbers.try_into().ok());
    numbers.map(Some).ok_or_else(|| {
        fault(node, format_args!("its {name} is `{value:.80}`"))
            .with_remedy(format!("give {N} finite numbers there"))
    })
}

/// An attribute that is one of a few words, if the element has it.
fn word<T>(node: Node<'_, '_>, name: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
    let unknown = |value| {
        fault(node, format_args!("its {name} is `{value:.80}`")).with_remedy("give one that VTK writes")
    };
    node.attribute(name).map(|value| parse(value).ok_or_else(|| unknown(value))).transpose()
}

/// The indices of the first point of an extent, and its points along each axis, of which there may be none.
fn extent(node: Node<'_, '_>, name: &str) -> Result<([f64; 3], [usize; 3])> {
    let ends = numbers::<6>(node, name)?.filter(|ends| ends.iter().all(|end| end.fract() == 0.0));
    let ends = ends.ok_or_else(|| fault(node, format_args!("it has no {name} of six whole numbers")))?;
    Ok((from_fn(|axis| ends[2 * axis]), from_fn(|axis| (ends[2 * axis + 1] - ends[2 * axis] + 1.0) as usize)))
}

/// The arrays of numbers in a piece, each with whether it belongs to cells. Those of points come first.
fn arrays<'a>(piece: Node<'a, 'a>) -> Result<Vec<Entry<(Node<'a, 'a>, bool)>>> {
    let mut entries = Vec::new();
    for (tag, is_on_cells) in [("PointData", false), ("CellData", true)] {
        for data in children(piece, tag) {
            for array in children(data, "DataArray").filter(|array| array.attribute("type") != Some("String"))
            {
                let components = word(array, "NumberOfComponents", |count| {
                    count.trim().parse().ok().filter(|&count: &usize| count > 0)
                })?;
                let name = array.attribute("Name").unwrap_or_default();
                entries.push(Entry {
                    name: name.into(),
                    is_active: data.attribute("Scalars") == Some(name),
                    components: components.unwrap_or(1),
                    place: (array, is_on_cells),
                });
            }
        }
    }
    Ok(entries)
}

struct Image<'a> {
    root: Node<'a, 'a>,
    image: Node<'a, 'a>,
    appended: &'a [u8],
    /// That of the file.
    length: usize,
}

impl<'a> Image<'a> {
    fn read(&self, name: Option<&str>) -> Result<Volume> {
        let (lowest, points) = extent(self.image, "WholeExtent")?;
        if points.contains(&0) {
            return Err(fault(self.image, "the image has no points").with_remedy("write it with its values"));
        }
        let direction = numbers::<9>(self.image, "Direction")?
            .map(|matrix| from_fn(|row| from_fn(|column| matrix[3 * row + column])));
        let (origin, spacing) = (numbers(self.image, "Origin")?, numbers(self.image, "Spacing")?);
        let mut placement = axes::image(points, lowest, origin.unwrap_or_default(), spacing, direction);

        let mut pieces = self.pieces(lowest, points)?;
        let listed = pieces.first().map_or(Ok(Vec::new()), |&(piece, _)| arrays(piece))?;
        let (Entry { place: (array, is_on_cells), components, .. }, choice) = choose(listed, name)?;
        let mut whole = Region::whole(points);
        if is_on_cells {
            placement = placement.of_cells(points);
            whole.size = axes::cells(points);
            pieces.retain(|(_, part)| (0..3).all(|axis| part.size[axis] > 1 || points[axis] == 1));
            pieces.iter_mut().for_each(|(_, part)| part.size = axes::cells(part.size));
        }
        let values = match pieces[..] {
            [(piece, part)] if part == whole && array.ancestors().any(|above| above == piece) => {
                self.values(array, shape(whole.size, components))?
            }
            _ => self.joined(&pieces, whole, (array, is_on_cells), components)?,
        };
        Ok(Volume { placement: Some(placement), is_on_cells, choice, ..values.into() })
    }

    /// The pieces that have points, and which of the image's those are.
    fn pieces(&self, lowest: [f64; 3], points: [usize; 3]) -> Result<Vec<(Node<'a, 'a>, Region)>> {
        if children(self.image, "Piece").next().is_none() {
            return Ok(vec![(self.image, Region::whole(points))]);
        }
        let mut pieces = Vec::new();
        for piece in children(self.image, "Piece") {
            let (first, size) =
                if piece.has_attribute("Extent") { extent(piece, "Extent")? } else { (lowest, points) };
            if size.contains(&0) {
                continue;
            }
            let start: [usize; 3] = from_fn(|axis| (first[axis] - lowest[axis]) as usize);
            if (0..3).any(|at| first[at] < lowest[at] || size[at] > points[at].saturating_sub(start[at])) {
                return Err(fault(piece, "a piece lies outside the WholeExtent"));
            }
            pieces.push((piece, Region { start, size }));
        }
        Ok(pieces)
    }

    /// The array that has the name of `first` in every piece. Where pieces overlap the last one holds, as in VTK.
    fn joined(
        &self,
        pieces: &[(Node<'a, 'a>, Region)],
        whole: Region,
        (first, is_on_cells): (Node<'a, 'a>, bool),
        components: usize,
    ) -> Result<Array> {
        let uncovered = || {
            fault(self.image, "its pieces leave a part of the WholeExtent without values")
                .with_remedy("if it is one of the files of a .pvti, save the whole image as one .vti")
        };
        let count = |part: &Region| element_count(&shape(part.size, components)).unwrap_or(usize::MAX);
        let total = pieces.iter().map(|(_, part)| count(part)).fold(0, usize::saturating_add);
        if total < count(&whole) {
            return Err(uncovered());
        }
        let element = first.attribute("type").filter(|_| !is_ascii(first)).and_then(Element::named);
        self.require_room(element.map_or(total, |element| element.stored_bytes(total)))?;

        let name = first.attribute("Name");
        let earlier = first
            .prev_siblings()
            .skip(1)
            .filter(|other| other.is_element() && other.attribute("Name") == name)
            .count();
        let (mut form, mut bytes, mut is_filled) =
            (None, Vec::new(), input::zeros(count(&whole) / components)?);
        for &(piece, part) in pieces {
            let mut alike = (arrays(piece)?.into_iter().map(|entry| entry.place))
                .filter(|(array, on_cells)| *on_cells == is_on_cells && array.attribute("Name") == name);
            let (array, _) = alike.nth(earlier).ok_or_else(|| fault(piece, "a piece lacks the array"))?;
            let values = self.values(array, shape(part.size, components))?;
            let (encoding, big_endian, own) = values.to_bytes();
            if form.is_none() {
                bytes = input::zeros(count(&whole).saturating_mul(encoding.bytes()))?;
            }
            if *form.get_or_insert((encoding, big_endian)) != (encoding, big_endian) {
                return Err(fault(array, "the array has another type or format than in the first piece"));
            }
            let each = components * encoding.bytes();
            for (run, row) in whole.rows_of(part).zip(own.chunks(part.size[0] * each)) {
                bytes[run.start * each..run.end * each].copy_from_slice(row);
                is_filled[run].fill(1);
            }
        }
        let (encoding, big_endian) = form.filter(|_| !is_filled.contains(&0)).ok_or_else(uncovered)?;
        Ok(Array::from_bytes(shape(whole.size, components), encoding, big_endian, bytes))
    }

    /// Fails unless the file can hold so many bytes of values.
    fn require_room(&self, length: usize) -> Result<()> {
        input::require_room(length as u64, self.length, self.storage()?.compressor.is_some())
    }

    /// The values of one element.
    fn values(&self, array: Node<'_, '_>, shape: Vec<usize>) -> Result<Array> {
        let count = element_count(&shape).unwrap_or(usize::MAX);
        let broken = |cause: &dyn Display| {
            fault(
                array,
                format_args!("the array does not hold the {shape:?} values that it promises: {cause}"),
            )
        };
        let mut texts = array.children().filter(Node::is_text);
        if is_ascii(array) {
            let mut values = Vec::with_capacity(count.min(self.length / 2));
            texts.try_for_each(|text| parse_into(&mut values, text))?;
            if values.len() != count {
                return Err(broken(&format_args!("it has {}", values.len())));
            }
            return Array::new(shape, values);
        }

        let element =
            word(array, "type", Element::named)?.ok_or_else(|| fault(array, "the array has no type"))?;
        let (storage, length) = (self.storage()?, element.stored_bytes(count));
        self.require_room(length)?;
        let mut bytes = input::zeros(length)?;
        let offset = word(array, "offset", |offset| offset.trim().parse::<usize>().ok())?;
        let read = match offset.filter(|_| array.attribute("format") != Some("binary")) {
            Some(offset) => {
                let mut stream = self.appended.get(offset..).unwrap_or_default();
                match children(self.root, "AppendedData")
                    .any(|data| data.attribute("encoding") == Some("raw"))
                {
                    true => storage.read(&mut stream, &mut bytes),
                    false => storage.read(&mut Base64::new(stream), &mut bytes),
                }
            }
            None => {
                let text = texts.filter_map(|text| text.text()).find(|text| !text.trim_start().is_empty());
                storage.read(&mut Base64::new(text.unwrap_or_default().as_bytes()), &mut bytes)
            }
        };
        match read {
            Ok(()) => Ok(element.array(shape, bytes, storage.big_endian)),
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => Err(broken(&"it ends early")),
            Err(cause) => Err(broken(&cause)),
        }
    }

    fn storage(&self) -> Result<Storage> {
        let is_second = |name: &str, words: [&str; 2]| {
            word(self.root, name, |value| words.iter().position(|&known| known == value))
                .map(|at| at == Some(1))
        };
        let compressor =
            |name: &str| if name.is_empty() { Some(None) } else { Compressor::named(name).map(Some) };
        Ok(Storage {
            big_endian: is_second("byte_order", ["LittleEndian", "BigEndian"])?,
            size_bytes: if is_second("header_type", ["UInt32", "UInt64"])? { 8 } else { 4 },
            compressor: word(self.root, "compressor", compressor)?.flatten(),
        })
    }
}

/// Adds the numbers in a node of text.
fn parse_into(values: &mut Vec<f64>, node: Node<'_, '_>) -> Result<()> {
    let text = node.text().unwrap_or_default();
    for word in text.split_ascii_whitespace() {
        values.push(number(word).ok_or_else(|| {
            let line =
                line_of(node) + text[..word.as_ptr().addr() - text.as_ptr().addr()].matches('\n').count();
            Error::input(format!("on line {line}, a value is `{word:.40}`"))
                .with_remedy("give a number there")
        })?);
    }
    Ok(())
}

fn is_ascii(array: Node<'_, '_>) -> bool {
    array.attribute("format") == Some("ascii")
}
