//! ILDG's and SciDAC's files: LIME records, of which some are XML and one is the links.

use super::checksum::{Checksum, hexadecimal};
use super::{Format, Header, Layout, Stored};
use pentad_core::Result;
use pentad_core::solver::Precision;
use std::ops::Range;

pub const MAGIC: [u8; 4] = 0x4567_89ab_u32.to_be_bytes();

/// A record's head: the magic number, a version, flags, the length, and a type of 128 bytes.
const HEAD_BYTES: usize = 144;
/// Flags of the records that begin and end a message.
const BEGINS: u16 = 0x8000;
const ENDS: u16 = 0x4000;

const LONGEST_XML: u64 = 1 << 16;

/// The records that describe a file's first field, as text, and where its links are.
#[derive(Default)]
struct Records {
    format: Option<String>,
    file: Option<String>,
    field: Option<String>,
    checksum: Option<String>,
    links: Option<Range<u64>>,
    has_more: bool,
}

impl Records {
    fn read(stored: &Stored) -> Result<Self> {
        let (mut records, mut at) = (Self::default(), 0);
        while at < stored.length {
            let head = stored.bytes(at, HEAD_BYTES)?;
            if head.len() < HEAD_BYTES || !head.starts_with(&MAGIC) {
                return Err(
                    stored.error(format_args!("it is truncated or damaged: no record begins at byte {at}"))
                );
            }
            let length = head[8..16].iter().fold(0, |length, &byte| length << 8 | u64::from(byte));
            let kind =
                String::from_utf8_lossy(head[16..].split(|&byte| byte == 0).next().unwrap_or_default());
            let start = at + HEAD_BYTES as u64;
            if length > stored.length - start {
                let (kind, held) = (kind.escape_debug(), stored.length - start);
                return Err(stored
                    .error(format_args!("it is truncated: its record {kind} has {held} of {length} bytes")));
            }
            let text = || {
                let bytes = stored.bytes(start, length.min(LONGEST_XML) as usize);
                bytes.map(|bytes| Some(String::from_utf8_lossy(&bytes).into_owned()))
            };
            match (&*kind, &records.links) {
                ("ildg-format", None) => records.format = text()?,
                ("scidac-private-file-xml", None) => records.file = text()?,
                ("scidac-private-record-xml", None) => records.field = text()?,
                ("ildg-binary-data" | "scidac-binary-data", None) => {
                    records.links = Some(start..start + length)
                }
                ("ildg-binary-data" | "scidac-binary-data", Some(_)) => records.has_more = true,
                ("scidac-checksum", _) if !records.has_more => records.checksum = text()?,
                _ => {}
            }
            at = start + length.next_multiple_of(8);
        }
        Ok(records)
    }

    /// The extents and the precision, from ILDG's record or else from SciDAC's.
    fn lattice(&self) -> Option<([usize; 4], Precision)> {
        let (extents, precision) = match &self.format {
            Some(xml) => {
                element(xml, "field").filter(|&field| field == "su3gauge")?;
                let extents = ["lx", "ly", "lz", "lt"].into_iter().map(|axis| element(xml, axis));
                (extents.collect::<Option<Vec<_>>>()?, element(xml, "precision")?)
            }
            None => {
                let (file, field) = (self.file.as_ref()?, self.field.as_ref()?);
                element(field, "datacount").filter(|&count| count == "4")?;
                element(field, "colors").filter(|&colours| colours == "3")?;
                element(field, "datatype").filter(|name| name.contains("ColorMatrix"))?;
                (element(file, "dims")?.split_whitespace().collect(), element(field, "precision")?)
            }
        };
        let precision = match precision {
            "32" | "F" => Precision::F32,
            "64" | "D" => Precision::F64,
            _ => return None,
        };
        let extents: Vec<_> = extents.into_iter().map(|extent| extent.parse().ok()).collect::<Option<_>>()?;
        Some((extents.try_into().ok()?, precision))
    }
}

/// The text of the first element with this name.
fn element<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    Some(xml.split_once(&format!("<{name}>"))?.1.split_once('<')?.0.trim())
}

pub(super) fn read(stored: &Stored) -> Result<Header> {
    let records = Records::read(stored)?;
    let links =
        records.links.clone().ok_or_else(|| stored.error("it is truncated before its links, or has none"))?;
    let (extents, precision) = records.lattice().ok_or_else(|| {
        let error = stored
            .error("its records do not give the four extents and the precision of an SU(3) gauge field");
        error.with_remedy("check that it is a gauge field, and whole")
    })?;
    let sums = |xml: &String| match ["suma", "sumb"].map(|name| element(xml, name).and_then(hexadecimal)) {
        [Some(a), Some(b)] => Ok(Checksum::Rotated([a, b])),
        _ => Err(stored.error("its checksum cannot be read")),
    };
    let has_two_rows = records.format.as_ref().is_some_and(|xml| element(xml, "rows") == Some("2"));
    let layout = Layout { rows: 3 - usize::from(has_two_rows), ..Layout::new(Format::Ildg, precision) };
    let mut header =
        Header::new(extents, layout, links.start, records.checksum.as_ref().map(sums).transpose()?);
    stored.require_links(&header, links.end - links.start)?;
    // The standard is big-endian, which some programs have overlooked.
    stored.find_byte_order(&mut header)?;
    header.warnings.extend(records.has_more.then(|| "only the first of its fields is read".into()));
    Ok(header)
}

fn head(kind: &str, flags: u16, length: usize) -> Vec<u8> {
    let version = 1u16.to_be_bytes();
    let mut head =
        [&MAGIC[..], &version, &flags.to_be_bytes(), &(length as u64).to_be_bytes(), kind.as_bytes()]
            .concat();
    head.resize(HEAD_BYTES, 0);
    head
}

/// QIO expects a text to end in a zero.
fn record(kind: &str, flags: u16, text: &str) -> Vec<u8> {
    let mut record = [&head(kind, flags, text.len() + 1), text.as_bytes(), &[0]].concat();
    record.resize(record.len().next_multiple_of(8), 0);
    record
}

fn xml(root: &str, attributes: &str, elements: &[(&str, &dyn std::fmt::Display)]) -> String {
    let elements: String = elements.iter().map(|(name, value)| format!("<{name}>{value}</{name}>")).collect();
    format!(r#"<?xml version="1.0" encoding="UTF-8"?><{root}{attributes}>{elements}</{root}>"#)
}

/// All that comes before the links: the records that QIO reads, and ILDG's among them.
pub(super) fn header([x, y, z, t]: [usize; 4], layout: &Layout) -> Vec<u8> {
    let (letter, bits) = if layout.precision == Precision::F32 { ('F', 32) } else { ('D', 64) };
    let dims = format!("{x} {y} {z} {t} ");
    let file =
        xml("scidacFile", "", &[("version", &"1.1"), ("spacetime", &4), ("dims", &dims), ("volfmt", &0)]);
    let field = xml(
        "scidacRecord",
        "",
        &[
            ("version", &"1.1"),
            ("date", &"not recorded"),
            ("recordtype", &0),
            ("datatype", &format!("QDP_{letter}3_ColorMatrix")),
            ("precision", &letter),
            ("colors", &3),
            ("typesize", &(layout.site_bytes() / 4)),
            ("datacount", &4),
        ],
    );
    let format = xml(
        "ildgFormat",
        r#" xmlns="http://www.lqcd.org/ildg""#,
        &[
            ("version", &"1.0"),
            ("field", &"su3gauge"),
            ("precision", &bits),
            ("lx", &x),
            ("ly", &y),
            ("lz", &z),
            ("lt", &t),
        ],
    );
    let about = xml("info", "", &[("creator", &"Pentad")]);
    [
        record("scidac-private-file-xml", BEGINS, &file),
        record("scidac-file-xml", ENDS, &about),
        record("scidac-private-record-xml", BEGINS, &field),
        record("scidac-record-xml", 0, &about),
        record("ildg-format", 0, &format),
        record("ildg-data-lfn", 0, "lfn://"),
        head("ildg-binary-data", 0, x * y * z * t * layout.site_bytes()),
    ]
    .concat()
}

/// What follows the links, whose length is a multiple of eight.
pub(super) fn trailer(checksum: Checksum) -> Vec<u8> {
    let [a, b] = checksum.words().map(|sum| format!("{sum:x}"));
    record(
        "scidac-checksum",
        ENDS,
        &xml("scidacChecksum", "", &[("version", &"1.0"), ("suma", &a), ("sumb", &b)]),
    )
}
