//! The pairs at each distance, which the host counts on its own grid for the radial distribution function.

use super::ParticleSolver;
use super::radial::classes;
use crate::case::Radial;
use crate::space::{Grid, Range, Space, axes};
use bytemuck::{Pod, Zeroable};
use pentad_core::Result;
use pentad_core::backend::Cpu;
use pentad_core::with_simd;
use rayon::prelude::*;

/// The particles that a thread takes at a time.
const PIECE: usize = 256;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Point {
    position: [f64; 3],
    class: u32,
    /// 1 for the rank's own, and 0 for a copy.
    weight: u32,
}

impl ParticleSolver {
    pub(super) fn sample_structure(&mut self, radial: Radial) -> Result<()> {
        let (classes, range) =
            (classes(&self.case), Range { cutoff: radial.range, skin: 0.0, resolved: radial.range });
        let space = Space::new(self.space.dimensions, self.lengths(), self.space.periodic, range);
        let store = &*self.engine.store()?;
        let own = store.own().map(|index| {
            let mut position = store.position[index].map(|coordinate| self.state.scale * coordinate);
            (0..3).for_each(|axis| _ = space.wrap(axis, &mut position[axis]));
            Point { position, class: store.kind[index] % classes as u32, weight: 1 }
        });
        let mut points = self.exchange.migrate(&space, own, |point| point.position)?;
        let copies = self.exchange.halo(&space, &points, |point| point.position, radial.range)?;
        points.extend(copies.into_iter().map(|point| Point { weight: 0, ..point }));
        let cpu = &self.backend.cpu;
        let mut counts = cpu.pool.install(|| count(cpu, &space, &points, classes, radial.bins));
        self.exchange.ranks.reduce(&mut counts, |_, a, b| a + b)?;
        self.state.histogram.push(&counts, space.volume());
        Ok(())
    }
}

/// Meets each pair once, and counts it for each of its two particles that is the rank's own.
fn count(cpu: &Cpu, space: &Space, unsorted: &[Point], classes: usize, bins: usize) -> Vec<u64> {
    let grid = Grid::new(space, unsorted.len(), 4);
    let (mut starts, mut order) = (Vec::new(), Vec::new());
    let slots: Vec<_> = unsorted.iter().map(|point| grid.slot(grid.bin(point.position))).collect();
    grid.sort(&slots, &mut starts, &mut order);
    let points: Vec<Point> = order.iter().map(|&index| unsorted[index as usize]).collect();
    let images: Vec<_> =
        space.offsets().map(|image| axes(|axis| f64::from(image[axis]) * space.period[axis])).collect();
    let (empty, per_length) = (|| vec![0_u64; classes * classes * bins], bins as f64 / space.list_cutoff);
    let of_piece = |mut counts: Vec<u64>, (piece, own): (usize, &[Point])| {
        let mut runs = Vec::new();
        with_simd!(cpu.level, _ => for (index, a) in (piece * PIECE..).zip(own) {
            grid.runs(grid.bin(a.position), [a.position[0]; 2], &mut runs);
            for run in &runs {
                let (first, end) = (starts[run.first as usize] as usize, starts[run.end as usize] as usize);
                for (other, b) in (first.max(index)..end).map(|other| (other, &points[other])) {
                    if grid.hashed == 1 && grid.bin(b.position) != run.bin {
                        continue;
                    }
                    let d = space.separation(a.position, b.position);
                    for image in &images {
                        let squared = (d[0] + image[0]).powi(2) + (d[1] + image[1]).powi(2) + (d[2] + image[2]).powi(2);
                        if squared < space.list_cutoff * space.list_cutoff && (other != index || squared > 0.0) {
                            let bin = ((squared.sqrt() * per_length) as usize).min(bins - 1);
                            let weight = a.weight + b.weight * u32::from(other != index);
                            counts[(a.class as usize * classes + b.class as usize) * bins + bin] += u64::from(weight);
                        }
                    }
                }
            }
        });
        counts
    };
    let join = |a: Vec<u64>, b: Vec<u64>| a.into_iter().zip(b).map(|(a, b)| a + b).collect();
    points.par_chunks(PIECE).enumerate().fold(empty, of_piece).reduce(empty, join)
}
