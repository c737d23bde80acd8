//! ILDG's and SciDAC's files: LIME records, of which some are XML and one is the links.

use super::checksum::{Checksum, hexadecimal};
use super::{Format, Header, Layout, Stored};
use pentad_core::solver::Precision;
use pentad_core::{Error, Result};
use std::ops::Range;

pub const MAGIC: [u8; 4] = 0x4567_89ab_u32.to_be_bytes();

/// A record's head: the magic number, a version, flags, the length, and a type of 128 bytes.
const HEAD_BYTES: usize = 144;
/// Flags of the records that begin and end a message.
const BEGINS: u16 = 0x8000;
const ENDS: u16 = 0x4000;

const LONGEST_XML: u64 = 1 << 16;

const NO_GAUGE_FIELD: &str = "check that it is the right file";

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
            let kind = before_zero(&head[16..]);
            let start = at + HEAD_BYTES as u64;
            if length > stored.length - start {
                let (kind, held) = (kind.escape_debug(), stored.length - start);
                return Err(stored
                    .error(format_args!("it is truncated: its record {kind} has {held} of {length} bytes")));
            }
            let text = || {
                let bytes = stored.bytes(start, length.min(LONGEST_XML) as usize);
                bytes.map(|bytes| Some(before_zero(&bytes)))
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

    /// The extents and the layout, from ILDG's record or else from SciDAC's.
    fn lattice(&self, stored: &Stored) -> Result<([usize; 4], Layout)> {
        let precision = |name: &str| match name {
            "32" | "F" => Some(Precision::F32),
            "64" | "D" => Some(Precision::F64),
            _ => None,
        };
        if let Some(xml) = &self.format {
            let record = Xml::parse(stored, "ildg-format", &without_attributes(xml, "ildgFormat"))?;
            // Early files name no field. Their length and their links show whether they hold a gauge field.
            record.require("field", |field| field == "su3gauge", true)?;
            let [x, y, z, t] =
                ["lx", "ly", "lz", "lt"].map(|axis| record.get(axis, |text| text.parse().ok()));
            let layout = Layout::new(Format::Ildg, record.get("precision", precision)?);
            let rows = if record.text("rows") == Some("2") { 2 } else { 3 };
            return Ok(([x?, y?, z?, t?], Layout { rows, ..layout }));
        }
        let (Some(file), Some(field)) = (&self.file, &self.field) else {
            let error = stored.error("it has neither ILDG's nor SciDAC's records of the lattice");
            return Err(error.with_remedy(NO_GAUGE_FIELD));
        };
        let field = Xml::parse(stored, "scidac-private-record-xml", field)?;
        field.require("datatype", |name| name.contains("ColorMatrix"), false)?;
        field.require("colors", |colours| colours == "3", false)?;
        field.require("datacount", |count| count == "4", false)?;
        let extents = Xml::parse(stored, "scidac-private-file-xml", file)?.get("dims", |dims| {
            dims.split_whitespace()
                .map(|extent| extent.parse().ok())
                .collect::<Option<Vec<_>>>()?
                .try_into()
                .ok()
        })?;
        Ok((extents, Layout::new(Format::Ildg, field.get("precision", precision)?)))
    }
}

fn before_zero(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into()
}

/// XML without the attributes of an element. They name only the schema, and early QIO left their last quote open.
fn without_attributes(xml: &str, name: &str) -> String {
    let parts =
        xml.split_once(&format!("<{name}")).and_then(|(before, tag)| Some((before, tag.split_once('>')?.1)));
    parts.map_or(xml.into(), |(before, after)| format!("{before}<{name}>{after}"))
}

/// The elements of a record of XML, each with its text.
struct Xml<'a> {
    stored: &'a Stored,
    record: &'static str,
    elements: Vec<(String, String)>,
}

impl<'a> Xml<'a> {
    fn parse(stored: &'a Stored, record: &'static str, xml: &str) -> Result<Self> {
        let document = roxmltree::Document::parse(xml.trim())
            .map_err(|cause| stored.error(format_args!("its record {record} is malformed XML: {cause}")))?;
        let elements = document.descendants().filter(roxmltree::Node::is_element);
        let elements = elements
            .map(|node| (node.tag_name().name().into(), node.text().unwrap_or_default().trim().into()));
        Ok(Self { stored, record, elements: elements.collect() })
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.elements.iter().find(|(tag, _)| tag == name).map(|(_, text)| text.as_str())
    }

    fn fault(&self, name: &str, consequence: &str) -> Error {
        let found =
            self.text(name).map_or(format!("no <{name}>"), |text| format!("`{text:.40}` for <{name}>"));
        self.stored.error(format_args!("its record {} has {found}, {consequence}", self.record))
    }

    fn get<T>(&self, name: &str, parse: impl Fn(&str) -> Option<T>) -> Result<T> {
        self.text(name).and_then(parse).ok_or_else(|| self.fault(name, "so it cannot be read"))
    }

    /// Fails unless an element is as it is for a gauge field.
    fn require(&self, name: &str, fits: impl Fn(&str) -> bool, may_lack: bool) -> Result<()> {
        match self.text(name).map_or(may_lack, fits) {
            true => Ok(()),
            false => Err(self.fault(name, "so it holds no SU(3) gauge field").with_remedy(NO_GAUGE_FIELD)),
        }
    }
}

pub(super) fn read(stored: &Stored) -> Result<Header> {
    let records = Records::read(stored)?;
    let links =
        records.links.clone().ok_or_else(|| stored.error("it is truncated before its links, or has none"))?;
    let (extents, layout) = records.lattice(stored)?;
    let sums = |xml: &String| {
        let record = Xml::parse(stored, "scidac-checksum", xml)?;
        Ok::<_, Error>(Checksum::Rotated([
            record.get("suma", hexadecimal)?,
            record.get("sumb", hexadecimal)?,
        ]))
    };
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
