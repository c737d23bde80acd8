//! A problem's geometry on the GPU, in the form that `cells.cuh` reads.

use super::arguments;
use crate::engine::Problem;
use crate::geometry::{Geometry, LinkRules, Pattern};
use pentad_core::Result;
use pentad_core::gpu::{Address, Buffer, Gpu};
use pentad_core::grid::Region;
use pentad_core::number::{Float, Storage};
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

/// Appends a record as `cells.cuh` lays it out.
fn pack<T: Float>(problem: &Problem, record: &LinkRules, words: &mut Vec<u32>) {
    let absorber = problem.absorber::<T>(record);
    let face = absorber.map_or(u32::MAX, |(absorber, _)| absorber.face as u32);
    words.extend([record.cut, record.open, record.added, record.timed, record.curved, face]);
    words.extend_from_slice(bytemuck::cast_slice(&[absorber.map_or(T::default(), |(_, gain)| gain)]));
    for q in 1..problem.lattice().velocities() {
        let number = if record.numbered() >> q & 1 == 1 { record.number(q) } else { 0.0 };
        let first = words.len();
        words.extend_from_slice(bytemuck::cast_slice(&[T::from_f64(number)]));
        if record.timed >> q & 1 == 1 {
            words[first] = number as u32;
        }
    }
}

/// The buffers behind [`arguments::Tables`].
pub struct Tables<S: Storage> {
    words: Buffer<u32>,
    layers: Buffer<u32>,
    records: Buffer<u32>,
    /// The force on each cell, if it is a field.
    pub field: Buffer<S::Float>,
}

impl<S: Storage> Tables<S> {
    /// Uploads a problem's geometry, and its force at step 0.
    pub fn new(gpu: &Gpu, problem: &Problem) -> Result<Self> {
        let geometry = &problem.geometry;
        let ([nx, ny, _], whole) = (geometry.size, Region::whole(geometry.size));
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

        let field_rows = if problem.case.forcing().is_field() { 3 * whole.rows() } else { 0 };
        let mut field = gpu.zeroed(field_rows * pitch)?;
        for first in (0..field_rows).step_by(rows) {
            let mut staged = vec![S::Float::default(); rows.min(field_rows - first) * pitch];
            for (row, values) in (first..).zip(staged.chunks_mut(pitch)) {
                problem.force_row::<S>(0, whole.row(row / 3), row % 3, values);
            }
            field.write(first * pitch, &staged)?;
        }

        let mut records = Vec::new();
        geometry.records.iter().for_each(|record| pack::<S::Float>(problem, record, &mut records));
        Ok(Self { words, layers: gpu.upload(&layers)?, records: gpu.upload(&records)?, field })
    }

    /// The kernels' argument.
    pub fn addresses(&self) -> arguments::Tables<S::Float> {
        arguments::Tables {
            words: Address::to(&self.words),
            layers: Address::to(&self.layers),
            records: Address::at(self.records.address()),
            field: Address::to(&self.field),
        }
    }
}
