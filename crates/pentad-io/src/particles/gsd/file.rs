//! The file layer, versions 1 and 2: a header, an index of chunks, and a list of their names. All is
//! little-endian.

use std::ops::Range;
use std::path::Path;

const MAGIC: [u8; 8] = 0x65df_65df_65df_65df_u64.to_le_bytes();
pub const HEADER_BYTES: u64 = 256;
pub const ENTRY_BYTES: u64 = 32;
/// The unit in which the list of names is allocated. In version 1 each name fills one.
pub const NAME_BYTES: u64 = 64;

/// The codes of the types of numbers.
pub const U8: u8 = 1;
pub const U32: u8 = 3;
pub const U64: u8 = 4;
pub const I8: u8 = 5;
pub const I32: u8 = 7;
pub const F32: u8 = 9;
pub const F64: u8 = 10;

pub fn is_gsd(path: &Path) -> bool {
    crate::input::head(path).starts_with(&MAGIC)
}

/// The bytes of a number with this code: unsigned and then signed integers, reals, and characters.
pub fn width(code: u8) -> Option<usize> {
    [1, 2, 4, 8, 1, 2, 4, 8, 4, 8, 1].get(usize::from(code).checked_sub(1)?).copied()
}

/// An unsigned integer of up to eight bytes.
pub fn unsigned(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// A text that ends at its first zero.
pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into()
}

#[derive(Clone, Debug)]
pub struct Header {
    pub index_at: u64,
    /// The entries that the index has room for.
    pub index_room: u64,
    pub names_at: u64,
    pub names_room: u64,
    /// Versions are the major number times 2¹⁶ plus the minor.
    pub schema_version: u32,
    pub version: u32,
    pub application: String,
    pub schema: String,
}

impl Header {
    fn parse(bytes: &[u8]) -> Option<Self> {
        let bytes = bytes.get(..HEADER_BYTES as usize).filter(|bytes| bytes.starts_with(&MAGIC))?;
        let [index_at, index_room, names_at, names_room] =
            [8, 16, 24, 32].map(|at| unsigned(&bytes[at..at + 8]));
        let [schema_version, version] = [40, 44].map(|at| unsigned(&bytes[at..at + 4]) as u32);
        let [application, schema] = [48, 112].map(|at| text(&bytes[at..at + 64]));
        Some(Self {
            index_at,
            index_room,
            names_at,
            names_room,
            schema_version,
            version,
            application,
            schema,
        })
    }

    pub fn bytes(&self) -> Vec<u8> {
        let places = [self.index_at, self.index_room, self.names_at, self.names_room].map(u64::to_le_bytes);
        let versions = [self.schema_version, self.version].map(u32::to_le_bytes);
        let mut bytes =
            [&MAGIC, places.as_flattened(), versions.as_flattened(), self.application.as_bytes()].concat();
        bytes.resize(112, 0);
        bytes.extend(self.schema.bytes());
        bytes.resize(HEADER_BYTES as usize, 0);
        bytes
    }
}

/// Where a chunk of `rows` × `columns` numbers lies.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub frame: u64,
    pub rows: u64,
    pub at: u64,
    pub columns: u32,
    /// The place of its name in the list.
    pub name: u16,
    pub code: u8,
}

impl Entry {
    fn parse(bytes: &[u8; ENTRY_BYTES as usize]) -> Self {
        let [frame, rows, at] = [0, 8, 16].map(|at| unsigned(&bytes[at..at + 8]));
        let (columns, name) = (unsigned(&bytes[24..28]) as u32, unsigned(&bytes[28..30]) as u16);
        Self { frame, rows, at, columns, name, code: bytes[30] }
    }

    pub fn bytes(&self) -> Vec<u8> {
        let places = [self.frame, self.rows, self.at].map(u64::to_le_bytes);
        [places.as_flattened(), &self.columns.to_le_bytes(), &self.name.to_le_bytes(), &[self.code, 0]]
            .concat()
    }

    /// Its numbers, unless the file is too short for them.
    pub fn data<'a>(&self, file: &'a [u8]) -> Option<&'a [u8]> {
        file.get(span(self.at, self.rows.checked_mul(self.columns.into())?, width(self.code)? as u64)?)
    }
}

fn span(at: u64, count: u64, each: u64) -> Option<Range<usize>> {
    Some(at.try_into().ok()?..at.checked_add(count.checked_mul(each)?)?.try_into().ok()?)
}

/// All of a file but its data.
pub struct Directory {
    pub header: Header,
    pub names: Vec<String>,
    pub entries: Vec<Entry>,
}

impl Directory {
    /// `None` if the file is too short for it.
    pub fn parse(file: &[u8]) -> Option<Self> {
        let header = Header::parse(file)?;
        let index = file.get(span(header.index_at, header.index_room, ENTRY_BYTES)?)?;
        let entries =
            index.as_chunks().0.iter().map(Entry::parse).take_while(|entry| entry.at != 0).collect();
        let list = file.get(span(header.names_at, header.names_room, NAME_BYTES)?)?;
        let is_name = |name: &String| !name.is_empty();
        let names = match header.version >> 16 {
            0 | 1 => list.chunks(NAME_BYTES as usize).map(text).take_while(is_name).collect(),
            _ => list.split(|&byte| byte == 0).map(text).take_while(is_name).collect(),
        };
        Some(Self { header, names, entries })
    }
}
