//! Appends frames to a GSD file, which is whole after each, and cuts it back.

use super::STEP;
use super::chunks::{self, Chunk};
use super::file::{self, Directory, ENTRY_BYTES, Entry, HEADER_BYTES, Header, NAME_BYTES};
use pentad_core::particles::{Bounds, Configuration, Span};
use pentad_core::solver::Precision;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

const APPLICATION: &str = "pentad";

/// Room for all the names that are ever written, and for the entries of the first frames.
const NAMES_ROOM: u64 = 16;
const FIRST_INDEX_ROOM: u64 = 128;

/// The most bytes that are copied within the file at once.
const COPIED: u64 = 1 << 20;

/// A file under way, without its handle.
pub struct Appender {
    header: Header,
    names: Vec<String>,
    entries: Vec<Entry>,
    /// The entries of the frame that is not whole yet.
    unfinished: Vec<Entry>,
    end: u64,
}

impl Appender {
    /// Doubles need version 2 of the schema, which older programs refuse.
    pub fn new(precision: Precision) -> Self {
        let index_at = HEADER_BYTES + NAMES_ROOM * NAME_BYTES;
        let header = Header {
            index_at,
            index_room: FIRST_INDEX_ROOM,
            names_at: HEADER_BYTES,
            names_room: NAMES_ROOM,
            schema_version: if precision == Precision::F32 { 1 << 16 | 4 } else { 2 << 16 },
            version: 2 << 16,
            application: APPLICATION.into(),
            schema: "hoomd".into(),
        };
        let end = index_at + FIRST_INDEX_ROOM * ENTRY_BYTES;
        Self { header, names: Vec::new(), entries: Vec::new(), unfinished: Vec::new(), end }
    }

    pub fn precision(&self) -> Precision {
        if self.header.schema_version >> 16 == 1 { Precision::F32 } else { Precision::F64 }
    }

    /// The entry of frame 0 with a name.
    fn in_first(&self, name: &str) -> Option<&Entry> {
        let mut first = self.entries.iter().take_while(|entry| entry.frame == 0);
        first.find(|entry| self.names[usize::from(entry.name)] == name)
    }

    /// Moves the index to a larger block at the end, if it lacks room for this many more entries.
    fn make_room(&mut self, more: usize) -> bool {
        let is_full = (self.entries.len() + more) as u64 > self.header.index_room;
        if is_full {
            (self.header.index_at, self.header.index_room) = (self.end, 2 * self.header.index_room);
            self.end += self.header.index_room * ENTRY_BYTES;
        }
        is_full
    }

    /// Writes the whole index, and points the header to it once it is on the disk.
    fn write_index(&self, file: &File) -> io::Result<()> {
        let mut index: Vec<u8> = self.entries.iter().flat_map(Entry::bytes).collect();
        index.resize((self.header.index_room * ENTRY_BYTES) as usize, 0);
        write_at(file, self.header.index_at, &index)?;
        file.sync_data()?;
        write_at(file, 0, &self.header.bytes())
    }

    /// Adds a piece of a frame. The entries follow the last piece, so that a reader never meets half a frame.
    pub fn push(
        &mut self,
        file: &File,
        piece: &Configuration,
        span: Span,
        bounds: &Bounds,
    ) -> io::Result<()> {
        if self.entries.is_empty() && span.before == 0 {
            self.write_index(file)?;
        }
        let is_inherited =
            |name: &str| self.in_first(name).is_some_and(|entry| entry.rows == span.total as u64);
        for chunk in chunks::of(piece, span, bounds, self.precision(), is_inherited) {
            self.add(file, &chunk)?;
        }
        if span.before + piece.len() < span.total {
            return Ok(());
        }
        if self.make_room(self.unfinished.len()) {
            self.write_index(file)?;
        }
        self.unfinished.sort_by_key(|entry| entry.name);
        let at = self.header.index_at + self.entries.len() as u64 * ENTRY_BYTES;
        write_at(file, at, &self.unfinished.iter().flat_map(Entry::bytes).collect::<Vec<_>>())?;
        self.entries.append(&mut self.unfinished);
        Ok(())
    }

    /// Writes some rows of an array, unless all of its rows so far are those of frame 0, which stand for them.
    fn add(&mut self, file: &File, chunk: &Chunk) -> io::Result<()> {
        let &Chunk { ref name, code, rows, columns, offset, ref bytes } = chunk;
        let known = self.names.iter().position(|known| known == name);
        if let Some(entry) = self.unfinished.iter().find(|entry| Some(entry.name.into()) == known) {
            return write_at(file, entry.at + offset, bytes);
        }
        let is_alike = |first: &&Entry| (first.code, first.rows, first.columns) == (code, rows, columns);
        if let Some(first) = self.in_first(name).filter(is_alike).filter(|_| name != STEP) {
            if read_at(file, first.at + offset, bytes.len() as u64)? == *bytes {
                return Ok(());
            }
            for done in (0..offset).step_by(COPIED as usize) {
                write_at(file, self.end + done, &read_at(file, first.at + done, COPIED.min(offset - done))?)?;
            }
        }
        write_at(file, self.end + offset, bytes)?;
        if known.is_none() {
            self.names.push(name.clone());
            self.write_names(file)?;
        }
        let frame = self.entries.last().map_or(0, |entry| entry.frame + 1);
        let name = known.unwrap_or(self.names.len() - 1) as u16;
        self.unfinished.push(Entry { frame, rows, at: self.end, columns, name, code });
        self.end += rows * chunk.row_bytes();
        Ok(())
    }

    fn write_names(&self, file: &File) -> io::Result<()> {
        let mut list = self.names.join("\0").into_bytes();
        list.resize((NAMES_ROOM * NAME_BYTES) as usize, 0);
        write_at(file, self.header.names_at, &list)
    }

    /// The state that writing the whole frames up to step `last` led to.
    fn replay(content: &[u8], last: u64) -> io::Result<Option<Self>> {
        let Some(Directory { header, names, entries }) = Directory::parse(content) else { return Ok(None) };
        let foreign = || io::Error::other("another program has rewritten it");
        let mut state = Self::new(Precision::F32);
        state.header.schema_version = header.schema_version;
        for frame in entries.chunk_by(|a, b| a.frame == b.frame) {
            let data: Option<Vec<_>> = frame.iter().map(|entry| entry.data(content)).collect();
            if header.application != APPLICATION || frame[0].name != 0 {
                return Err(foreign());
            }
            let Some(data) = data.filter(|data| file::unsigned(data[0]) <= last) else { break };
            if frame[0].at != state.end {
                return Err(foreign());
            }
            let last_name = frame.iter().map(|entry| usize::from(entry.name)).max().unwrap_or(0);
            state.names = names.get(..state.names.len().max(last_name + 1)).ok_or_else(foreign)?.into();
            state.end += data.iter().map(|bytes| bytes.len() as u64).sum::<u64>();
            state.make_room(frame.len());
            state.entries.extend(frame);
        }
        Ok(Some(state).filter(|state| !state.entries.is_empty()))
    }
}

/// Makes a file what it was after its last frame up to step `last`. If it has none, nothing changes.
pub fn cut_back(file: &File, path: &Path, last: u64) -> io::Result<Option<Appender>> {
    let state = Appender::replay((*crate::input::stored(path)?).as_ref(), last)?;
    if let Some(state) = &state {
        state.write_index(file)?;
        state.write_names(file)?;
        file.sync_data()?;
        file.set_len(state.end)?;
    }
    Ok(state)
}

fn read_at(mut file: &File, at: u64, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length as usize];
    file.seek(SeekFrom::Start(at))?;
    file.read_exact(&mut bytes).map(|()| bytes)
}

fn write_at(mut file: &File, at: u64, bytes: &[u8]) -> io::Result<()> {
    file.seek(SeekFrom::Start(at))?;
    file.write_all(bytes)
}
