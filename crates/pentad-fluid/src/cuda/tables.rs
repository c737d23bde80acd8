//! A problem's geometry on the GPU, in the form that `cells.cuh` reads.

use super::arguments;
use crate::case::Case;
use crate::engine::Problem;
use crate::force_field::ForceLayout;
use crate::geometry::{self, Geometry, Pattern};
use crate::settings::Lattice;
use pentad_core::gpu::{Address, Buffer, CudaStruct, Gpu};
use pentad_core::grid::Region;
use pentad_core::number::{Float, Storage};
use pentad_core::{Result, cuda_struct};
use std::collections::HashMap;

/// The words of `cells.cuh`.
const RULED: u32 = 1 << 31;
const SOLID: u32 = (1 << 30) - 1;

/// The elements that go to the GPU in one copy.
const COPY: usize = 1 << 20;

/// The elements from one row of a population to the next. Rows start on a warp's worth of cells.
pub fn pitch(nx: usize) -> usize {
    nx.next_multiple_of(32)
}

/// Where the force on a block of this size lies.
pub fn force_layout(case: &Case, size: [usize; 3]) -> ForceLayout {
    ForceLayout::new(case, size, [1, pitch(size[0])], 2)
}

/// The most steps that one pass may take.
pub fn deepest(problem: &Problem) -> usize {
    problem.deepest(&force_layout(&problem.case, problem.geometry.size))
}

/// Whether any link is cut, so that cells need words.
pub fn has_walls(geometry: &Geometry) -> bool {
    geometry.patterns.iter().any(|pattern| !pattern.edges.is_empty() || pattern.fluid.is_empty())
}

fn fill_words(pattern: &Pattern, words: &mut [u32]) {
    words.fill(SOLID);
    pattern.fluid.iter().for_each(|run| words[run.clone()].fill(0));
    pattern
        .edges
        .iter()
        .for_each(|edge| words[edge.x as usize] = edge.record.map_or(edge.cut, |record| RULED | record << 1));
}

/// The number of link `q` as a record holds it.
fn link_number<T: Float>(rules: &geometry::LinkRules, q: usize) -> T {
    let number = if rules.numbered() >> q & 1 == 1 { rules.number(q) } else { 0.0 };
    let mut stored = [T::from_f64(number)];
    if rules.timed >> q & 1 == 1 {
        bytemuck::cast_slice_mut(&mut stored)[0] = number as u32;
    }
    stored[0]
}

cuda_struct! {
    /// A cell's links to a body that moves. Each record is followed by as many as the cell with the most has.
    pub struct MovingLinks<T> {
        links: u32,
        /// The place of the body's twist in the timeline's row.
        place: u32,
        arm: [T; 3],
    }
}

/// The most bodies that move and touch one cell.
pub fn most_moving(geometry: &Geometry) -> usize {
    geometry.records.iter().map(|record| record.moving.len()).max().unwrap_or(0)
}

/// Appends the words of so many [`MovingLinks`] of a cell. Those that it does not need have no links.
fn pack_moving<T: Float>(rules: &geometry::LinkRules, count: usize, words: &mut Vec<u32>) {
    for body in (0..count).map(|index| rules.moving.get(index)) {
        let packed = body.map_or_else(bytemuck::Zeroable::zeroed, |body| MovingLinks::<T> {
            links: body.links,
            place: body.place,
            arm: body.arm(),
        });
        words.extend_from_slice(bytemuck::cast_slice(&[packed]));
    }
}

/// The record that holds a cell's rules on the GPU. Its length depends on the lattice.
pub struct RecordLayout {
    /// Its declaration in CUDA.
    pub declaration: String,
    /// Appends the words of one.
    pack: fn(&Problem, &geometry::LinkRules, &mut Vec<u32>),
}

impl RecordLayout {
    /// The record of a lattice, with numbers of the type `F`.
    pub fn new<F: Float>(lattice: Lattice) -> Self {
        macro_rules! layout {
            ($lattice:expr) => {{
                cuda_struct! {
                    struct LinkRules<T> {
                        cut: u32,
                        open: u32,
                        added: u32,
                        timed: u32,
                        curved: u32,
                        /// The face that absorbs sound here, or -1.
                        absorbing: i32,
                        /// The gain of that face, then each link's number. The first 32 bits of a timed link's
                        /// are its place in the timeline's row.
                        number: [T; $lattice.velocities()],
                    }
                }
                let pack = |problem: &Problem, rules: &geometry::LinkRules, words: &mut Vec<u32>| {
                    let geometry::LinkRules { cut, open, added, timed, curved, .. } = *rules;
                    let absorber = problem.absorber::<F>(rules);
                    let (absorbing, gain) =
                        absorber.map_or((-1, F::default()), |(it, gain)| (it.face as i32, gain));
                    let number = std::array::from_fn(|q| if q == 0 { gain } else { link_number(rules, q) });
                    let record = LinkRules { cut, open, added, timed, curved, absorbing, number };
                    words.extend_from_slice(bytemuck::cast_slice(&[record]));
                };
                Self { declaration: LinkRules::<F>::declaration(), pack }
            }};
        }
        match lattice {
            Lattice::D2Q9 => layout!(Lattice::D2Q9),
            Lattice::D3Q19 => layout!(Lattice::D3Q19),
            Lattice::D3Q27 => layout!(Lattice::D3Q27),
        }
    }
}

/// The buffers behind [`arguments::Tables`].
pub struct Tables<S: Storage> {
    words: Buffer<u32>,
    layers: Buffer<u32>,
    records: Buffer<u32>,
    /// The force, if it is a field.
    pub field: Buffer<S::Float>,
    pub force_layout: ForceLayout,
    viscosities: Buffer<S::Float>,
}

impl<S: Storage> Tables<S> {
    /// Uploads a problem's geometry, and the components of its force that do not change.
    pub fn new(gpu: &Gpu, problem: &Problem) -> Result<Self> {
        let geometry = &problem.geometry;
        let [nx, ny, _] = geometry.size;
        let (pitch, mut numbers, mut distinct) = (pitch(nx), HashMap::new(), Vec::new());
        let mut number_of = |layer| {
            *numbers.entry(layer).or_insert_with(|| {
                distinct.extend_from_slice(layer);
                (distinct.len() / ny - 1) as u32
            })
        };
        let worded = if has_walls(geometry) { &geometry.rows[..] } else { &[] };
        let layers: Vec<u32> = worded.chunks(ny).map(&mut number_of).collect();

        let (mut words, rows) = (gpu.zeroed(distinct.len() * pitch)?, COPY.div_ceil(pitch));
        for (copy, patterns) in distinct.chunks(rows).enumerate() {
            let mut staged = vec![0; patterns.len() * pitch];
            staged
                .chunks_mut(pitch)
                .zip(patterns)
                .for_each(|(row, &pattern)| fill_words(&geometry.patterns[pattern as usize], row));
            words.write(copy * rows * pitch, &staged)?;
        }

        let force_layout = force_layout(&problem.case, geometry.size);
        let (mut field, components) =
            (gpu.zeroed(force_layout.len)?, force_layout.components.iter().enumerate());
        for (axis, part) in components.filter(|(_, part)| part.pitch > 0 && !part.is_timed) {
            let region = Region::whole(part.size);
            for first in (0..region.rows()).step_by(rows) {
                let mut staged = vec![S::Float::default(); rows.min(region.rows() - first) * part.pitch];
                for (row, values) in (first..).zip(staged.chunks_mut(part.pitch)) {
                    problem.force_row::<S>(0, region.row(row), axis, values);
                }
                field.write(part.start + first * part.pitch, &staged)?;
            }
        }

        let (mut records, layout) = (Vec::new(), RecordLayout::new::<S::Float>(problem.lattice()));
        let moving = most_moving(geometry);
        for record in &geometry.records {
            (layout.pack)(problem, record, &mut records);
            pack_moving::<S::Float>(record, moving, &mut records);
        }
        let viscosities = gpu.upload(&problem.case.rheology.as_ref().map_or(Vec::new(), |it| it.table()))?;
        Ok(Self {
            viscosities,
            words,
            layers: gpu.upload(&layers)?,
            records: gpu.upload(&records)?,
            field,
            force_layout,
        })
    }

    /// The kernels' argument.
    pub fn addresses(&self) -> arguments::Tables<S::Float> {
        arguments::Tables {
            words: Address::to(&self.words),
            layers: Address::to(&self.layers),
            records: Address::at(self.records.address()),
            field: Address::to(&self.field),
            viscosities: Address::to(&self.viscosities),
        }
    }
}
