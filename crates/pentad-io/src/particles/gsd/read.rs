//! Reads frames of the schema `hoomd`, versions 1 and 2.

use super::file::{self, Directory, Entry, F32, F64, I8, unsigned};
use super::{CORNERS, IDS, MOLECULES, PERIODIC, STEP, UNITS};
use crate::particles::listing::{order_of, reorder};
use crate::particles::types::TYPE_LIMIT;
use crate::particles::{Format, Frame, check, tilted, unsupported};
use pentad_core::particles::{Bounds, Configuration, Groups};
use pentad_core::{Error, ErrorKind, Result};
use std::collections::HashMap;
use std::fmt::Display;
use std::path::Path;

const DAMAGED: &str = "the file is truncated or damaged: get the whole of it";

/// Chunks that describe more than points, and that no supported force depends on.
const UNREAD: [&str; 4] =
    ["particles/diameter", "particles/orientation", "particles/moment_inertia", "particles/angmom"];

pub struct Reader {
    name: String,
    bytes: crate::input::Contents,
    ids: HashMap<String, u16>,
    entries: HashMap<(u64, u16), Entry>,
    frames: usize,
}

impl Reader {
    pub fn open(path: &Path) -> Result<Self> {
        let bytes = crate::input::contents(path)
            .map_err(|cause| Error::file("read", path, &cause).with_kind(ErrorKind::Input))?;
        let (name, content) = (path.display().to_string(), (*bytes).as_ref());
        let error = |message: &str| Error::input(format!("{name}: {message}")).with_remedy(DAMAGED);
        let Directory { header, names, entries } = Directory::parse(content)
            .ok_or_else(|| error("it ends before the index that its header promises"))?;
        let (layer, schema) = (header.version >> 16, header.schema_version >> 16);
        if layer > 2 || header.schema != "hoomd" || !matches!(schema, 1 | 2) {
            let message = format!("it is GSD {layer} with the schema `{}` {schema}", header.schema);
            return Err(error(&message).with_remedy("give GSD 1 or 2 with the schema hoomd 1 or 2"));
        }
        let is_sound = |entry: &&Entry| entry.data(content).is_some() && entry.frame < header.index_room;
        if let Some(entry) = entries.iter().find(|entry| !is_sound(entry)) {
            return Err(error(&format!("a chunk of frame {} lies beyond its end", entry.frame)));
        }
        let last = entries.iter().map(|entry| entry.frame).max().ok_or_else(|| error("it has no frame"))?;
        let entries = entries.into_iter().map(|entry| ((entry.frame, entry.name), entry)).collect();
        let ids = names.into_iter().zip(0..=u16::MAX).collect();
        Ok(Self { name, bytes, ids, entries, frames: last as usize + 1 })
    }

    /// At least one.
    pub fn frames(&self) -> usize {
        self.frames
    }

    pub fn frame(&self, index: usize) -> Result<Frame> {
        View { reader: self, frame: index as u64 }.read()
    }
}

/// One frame, in which what is missing is as in frame 0.
struct View<'a> {
    reader: &'a Reader,
    frame: u64,
}

impl View<'_> {
    fn error(&self, message: impl Display) -> Error {
        Error::input(format!("{}, frame {}: {message}", self.reader.name, self.frame))
            .with_remedy("mend the file")
    }

    /// A chunk of this frame, or else one of frame 0 unless that has other than `rows` rows.
    fn chunk(&self, name: &str, rows: Option<usize>) -> Option<(&Entry, &[u8])> {
        let id = *self.reader.ids.get(name)?;
        let of = |frame| self.reader.entries.get(&(frame, id));
        let entry =
            of(self.frame).or(of(0).filter(|entry| rows.is_none_or(|rows| entry.rows == rows as u64)))?;
        Some((entry, entry.data((*self.reader.bytes).as_ref())?))
    }

    /// The numbers of a chunk of this shape, or none if there is no such chunk.
    fn numbers(&self, name: &str, rows: usize, columns: usize) -> Result<Vec<f64>> {
        let Some((entry, data)) = self.chunk(name, Some(rows)) else { return Ok(Vec::new()) };
        let width = file::width(entry.code).unwrap_or(1);
        if data.len() != rows * columns * width {
            let (found, wide) = (entry.rows, entry.columns);
            return Err(
                self.error(format_args!("{name} has {found} × {wide} numbers, not {rows} × {columns}"))
            );
        }
        let unused = 64 - 8 * width as u32;
        let decode = |bits: u64| match entry.code {
            F32 => f32::from_bits(bits as u32).into(),
            F64 => f64::from_bits(bits),
            I8.. => ((bits << unused) as i64 >> unused) as f64,
            _ => bits as f64,
        };
        Ok(data.chunks_exact(width).map(unsigned).map(decode).collect())
    }

    /// The same for whole numbers that fit a type.
    fn wholes<T: TryFrom<i64>>(&self, name: &str, rows: usize, columns: usize) -> Result<Vec<T>> {
        let whole = |number: f64| {
            let is_exact = number.fract() == 0.0 && number.abs() < (1u64 << f64::MANTISSA_DIGITS) as f64;
            let whole = T::try_from(number as i64).ok().filter(|_| is_exact);
            whole
                .ok_or_else(|| self.error(format_args!("{name} holds {number:?}, which is out of its range")))
        };
        self.numbers(name, rows, columns)?.into_iter().map(whole).collect()
    }

    fn count(&self, group: &str) -> Result<usize> {
        Ok(self.wholes::<u32>(&format!("{group}/N"), 1, 1)?.pop().unwrap_or(0) as usize)
    }

    fn type_names(&self, group: &str) -> Result<Vec<String>> {
        let Some((entry, data)) = self.chunk(&format!("{group}/types"), None) else { return Ok(Vec::new()) };
        if entry.rows > TYPE_LIMIT as u64 {
            return Err(self.error(format_args!("its {group} pass the limit of {TYPE_LIMIT} types")));
        }
        Ok(data.chunks((entry.columns as usize).max(1)).take(entry.rows as usize).map(file::text).collect())
    }

    /// The types, which are all the first if the file has none.
    fn types(&self, group: &str, count: usize) -> Result<Vec<u32>> {
        let mut types = self.wholes(&format!("{group}/typeid"), count, 1)?;
        types.resize(count, 0);
        Ok(types)
    }

    fn read(&self) -> Result<Frame> {
        let count = self.count("particles")?;
        let mut positions = rows_of(&self.numbers("particles/position", count, 3)?);
        // Checked before anything is allocated for the count. A lone particle at 0 is written without a position.
        if positions.is_empty() && count > 1 {
            return Err(self.error(format_args!("it promises {count} particles, but has no positions")));
        }
        positions.resize(count, [0.0; 3]);
        self.refuse_what_is_unsupported(count)?;
        let (bounds, dimensions, centre) = self.bounds()?;
        positions
            .iter_mut()
            .for_each(|position| *position = [0, 1, 2].map(|axis| position[axis] + centre[axis]));
        let mut all = Configuration {
            units: self.chunk(UNITS, None).map(|(_, name)| file::text(name)),
            step: self.wholes(STEP, 1, 1)?.pop().unwrap_or(0),
            dimensions,
            bounds: Some(bounds),
            type_names: self.type_names("particles")?,
            ids: self.wholes(IDS, count, 1)?,
            types: self.types("particles", count)?,
            positions,
            images: rows_of(&self.wholes("particles/image", count, 3)?),
            velocities: rows_of(&self.numbers("particles/velocity", count, 3)?),
            masses: self.numbers("particles/mass", count, 1)?,
            molecules: self.wholes(MOLECULES, count, 1)?,
            bonds: self.groups("bonds")?,
            angles: self.groups("angles")?,
        };
        if all.type_names.is_empty() {
            all.type_names.push("A".into());
        }
        if all.ids.is_empty() {
            all.ids = (1..=count as u64).collect();
        }
        sort(&mut all);
        if let Some(fault) = check::fault(&all, all.len()) {
            return Err(self.error(fault));
        }
        let unread = UNREAD.into_iter().filter(|name| self.chunk(name, Some(count)).is_some());
        Ok(Frame::new(Format::Gsd, all, unread.map(|name| format!("{name} is not read")).collect()))
    }

    fn refuse_what_is_unsupported(&self, particles: usize) -> Result<()> {
        for group in ["dihedrals", "impropers", "constraints", "pairs"] {
            if let count @ 1.. = self.count(group)? {
                return Err(unsupported(self.error(format_args!("it has {count} {group}"))));
            }
        }
        if let Some(charge) =
            self.numbers("particles/charge", particles, 1)?.iter().find(|&&charge| charge != 0.0)
        {
            return Err(unsupported(self.error(format_args!("a particle has the charge {charge:?}"))));
        }
        if self.numbers("particles/body", particles, 1)?.iter().any(|&body| body >= 0.0) {
            return Err(unsupported(self.error("it has rigid bodies")));
        }
        Ok(())
    }

    /// The box, its dimensions, and the centre that positions count from.
    fn bounds(&self) -> Result<(Bounds, usize, [f64; 3])> {
        let numbers = self.numbers("configuration/box", 6, 1)?;
        let [x, y, z, xy, xz, yz] = numbers.try_into().unwrap_or([1.0, 1.0, 1.0, 0.0, 0.0, 0.0]);
        if [xy, xz, yz] != [0.0; 3] {
            return Err(tilted(self.error(format_args!("the box is tilted by {:?}", [xy, xz, yz]))));
        }
        let dimensions =
            self.wholes("configuration/dimensions", 1, 1)?.pop().unwrap_or(if z == 0.0 { 2 } else { 3 });
        let corners: Vec<[f64; 3]> = rows_of(&self.numbers(CORNERS, 6, 1)?);
        let [mut low, mut high] = corners.try_into().unwrap_or([[0.0; 3]; 2]);
        let centre = [0, 1, 2].map(|axis| (low[axis] + high[axis]) / 2.0);
        for (axis, side) in [x, y, z].into_iter().enumerate() {
            // The corners are more exact than the sides, unless another program has changed those since.
            if (high[axis] - low[axis]) as f32 != side as f32 {
                (low[axis], high[axis]) = (centre[axis] - side / 2.0, centre[axis] + side / 2.0);
            }
        }
        let flags = self.numbers(PERIODIC, 3, 1)?;
        let mut bounds = Bounds { low, high, periodic: [0, 1, 2].map(|axis| flags.get(axis) != Some(&0.0)) };
        if dimensions == 2 {
            bounds.flatten();
        }
        Ok((bounds, dimensions, centre))
    }

    fn groups<const N: usize>(&self, group: &str) -> Result<Groups<N>> {
        let count = self.count(group)?;
        let members = rows_of(&self.wholes(&format!("{group}/group"), count, N)?);
        if members.len() != count {
            return Err(self.error(format_args!("it promises {count} {group}, but lacks their particles")));
        }
        let mut type_names = self.type_names(group)?;
        if type_names.is_empty() && count > 0 {
            type_names.push("1".into());
        }
        Ok(Groups { type_names, types: self.types(group, count)?, members })
    }
}

fn rows_of<T: Copy, const N: usize>(values: &[T]) -> Vec<[T; N]> {
    values.as_chunks().0.into()
}

/// Puts the particles in the order of their ids, which another program may have changed.
fn sort(all: &mut Configuration) {
    if all.ids.is_sorted() {
        return;
    }
    let order = order_of(&all.ids);
    reorder(all, &order);
    let mut places = vec![0; order.len()];
    order.iter().zip(0..).for_each(|(&old, new)| places[old] = new);
    for member in all.bonds.members.as_flattened_mut().iter_mut().chain(all.angles.members.as_flattened_mut())
    {
        *member = places.get(*member as usize).copied().unwrap_or(*member);
    }
}
