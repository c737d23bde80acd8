//! A frame's particles as the named arrays of GSD's schema.

use super::{CORNERS, IDS, MOLECULES, PERIODIC, STEP, UNITS, file};
use crate::particles::physical_units;
use pentad_core::particles::{Bounds, Configuration, Groups, Span};
use pentad_core::solver::Precision;

/// Some rows of an array.
pub struct Chunk {
    pub name: String,
    pub code: u8,
    /// Those of the whole array.
    pub rows: u64,
    pub columns: u32,
    /// Where the bytes start in the array.
    pub offset: u64,
    pub bytes: Vec<u8>,
}

impl Chunk {
    fn new<const W: usize>(
        name: &str,
        code: u8,
        columns: usize,
        values: impl IntoIterator<Item = [u8; W]>,
    ) -> Self {
        let bytes = values.into_iter().collect::<Vec<_>>().into_flattened();
        Self {
            name: name.into(),
            code,
            rows: (bytes.len() / W / columns) as u64,
            columns: columns as u32,
            offset: 0,
            bytes,
        }
    }

    pub fn row_bytes(&self) -> u64 {
        u64::from(self.columns) * file::width(self.code).unwrap_or(0) as u64
    }

    fn reals(name: &str, columns: usize, values: &[f64], precision: Precision) -> Self {
        match precision {
            Precision::F32 => {
                Self::new(name, file::F32, columns, values.iter().map(|&v| (v as f32).to_le_bytes()))
            }
            _ => Self::new(name, file::F64, columns, values.iter().map(|value| value.to_le_bytes())),
        }
    }

    fn indices(name: &str, columns: usize, values: &[u32]) -> Self {
        Self::new(name, file::U32, columns, values.iter().map(|value| value.to_le_bytes()))
    }

    fn ids(name: &str, values: &[u64]) -> Self {
        Self::new(name, file::U64, 1, values.iter().map(|value| value.to_le_bytes()))
    }

    /// The count of particles, bonds or angles, and the names of their types.
    fn counted(group: &str, count: usize, names: &[String]) -> [Self; 2] {
        let width = names.iter().map(String::len).max().unwrap_or(0) + 1;
        let padded = names.iter().flat_map(|name| name.bytes().chain(std::iter::repeat(0)).take(width));
        [
            Self::indices(&format!("{group}/N"), 1, &[count as u32]),
            Self::new(&format!("{group}/types"), file::I8, width, padded.map(|byte| [byte])),
        ]
    }

    fn groups<const N: usize>(group: &str, groups: &Groups<N>) -> impl Iterator<Item = Self> {
        let members = Self::indices(&format!("{group}/group"), N, groups.members.as_flattened());
        let types = Self::indices(&format!("{group}/typeid"), 1, &groups.types);
        Self::counted(group, groups.types.len(), &groups.type_names).into_iter().chain([types, members])
    }
}

/// The positions about the box's centre and the image counts. The schema wants all inside a periodic box.
fn centred(all: &Configuration, bounds: &Bounds, precision: Precision) -> (Vec<[f64; 3]>, Vec<[i32; 3]>) {
    let (mut positions, mut images) = (all.positions.clone(), all.images.clone());
    for axis in 0..all.dimensions {
        let (low, high) = (bounds.low[axis], bounds.high[axis]);
        let (side, centre) = (high - low, (low + high) / 2.0);
        let top = match precision {
            Precision::F32 => (side as f32 / 2.0).next_down().into(),
            _ => (side / 2.0).next_down(),
        };
        for (index, position) in positions.iter_mut().enumerate() {
            let x = &mut position[axis];
            if bounds.periodic[axis] && !(low..high).contains(x) {
                let turns = ((*x - low) / side).floor();
                images.resize(all.len(), [0; 3]);
                images[index][axis] = images[index][axis].saturating_add(turns as i32);
                *x -= turns * side;
            }
            *x -= centre;
            if bounds.periodic[axis] {
                *x = x.max(-side / 2.0).min(top);
            }
        }
    }
    (positions, images)
}

/// The arrays of a piece of a frame. `is_inherited` tells whether readers would take a missing one from frame 0.
pub fn of(
    piece: &Configuration,
    span: Span,
    bounds: &Bounds,
    precision: Precision,
    is_inherited: impl Fn(&str) -> bool,
) -> Vec<Chunk> {
    let mut chunks = Vec::new();
    if span.before == 0 {
        let [x, y, z] = bounds.size();
        let sides = [x, y, if piece.dimensions == 2 { 0.0 } else { z }, 0.0, 0.0, 0.0];
        chunks.extend([
            Chunk::ids(STEP, &[piece.step]),
            Chunk::new("configuration/dimensions", file::U8, 1, [[piece.dimensions as u8]]),
            Chunk::reals("configuration/box", 1, &sides, precision),
            Chunk::reals(CORNERS, 1, [bounds.low, bounds.high].as_flattened(), Precision::F64),
            Chunk::new(PERIODIC, file::U8, 1, bounds.periodic.map(|periodic| [periodic.into()])),
        ]);
        let units = physical_units(piece);
        chunks.extend(units.map(|units| Chunk::new(UNITS, file::U8, 1, units.bytes().map(|byte| [byte]))));
        chunks.extend(Chunk::counted("particles", span.total, &piece.type_names));
        chunks.extend(Chunk::groups("bonds", &piece.bonds).chain(Chunk::groups("angles", &piece.angles)));
    }
    let (positions, mut images) = centred(piece, bounds, precision);
    if span != piece.span() {
        // Any other piece may need them.
        images.resize(piece.len(), [0; 3]);
    }
    let each = [
        Chunk::ids(IDS, &piece.ids),
        Chunk::ids(MOLECULES, &piece.molecules),
        Chunk::indices("particles/typeid", 1, &piece.types),
        Chunk::reals("particles/mass", 1, &piece.masses, precision),
        Chunk::reals("particles/position", 3, positions.as_flattened(), precision),
        Chunk::reals("particles/velocity", 3, piece.velocities.as_flattened(), precision),
        Chunk::new("particles/image", file::I32, 3, images.as_flattened().iter().map(|n| n.to_le_bytes())),
    ];
    for mut chunk in each {
        if chunk.rows == 0 && is_inherited(&chunk.name) {
            let default = if chunk.name.ends_with("mass") { 1.0 } else { 0.0 };
            let mut one = Chunk::reals("", 1, &[default], precision).bytes;
            one.resize(file::width(chunk.code).unwrap_or(0), 0);
            chunk.bytes = one.repeat(piece.len() * chunk.columns as usize);
        }
        chunks.push(Chunk {
            rows: span.total as u64,
            offset: span.before as u64 * chunk.row_bytes(),
            ..chunk
        });
    }
    chunks.retain(|chunk| !chunk.bytes.is_empty());
    chunks
}
