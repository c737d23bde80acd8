//! The pairs at each distance, for the radial distribution function. Where the engine does not count them, the host
//! does, on a grid of its own.

use super::ParticleSolver;
use crate::case::Radial;
use crate::cell_list::CellList;
use crate::space::{Range, Space};
use bytemuck::{Pod, Zeroable};
use pentad_core::Result;
use pentad_core::backend::Cpu;
use pentad_core::stopwatch::Activity;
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
        let _timing = self.backend.stopwatch().time(Activity::Measuring);
        let counted = self.count_in_engine(radial)?;
        let counts = counted.map_or_else(|| self.count_on_host(radial), Ok)?;
        self.state.histogram.push(&counts, self.volume());
        Ok(())
    }

    fn count_in_engine(&mut self, radial: Radial) -> Result<Option<Vec<u64>>> {
        let mut counts = self.engine.count_pairs(&self.plain_parameters(), radial, &self.exchange)?;
        counts.iter_mut().try_for_each(|counts| self.exchange.ranks.reduce(counts, |_, a, b| a + b))?;
        Ok(counts)
    }

    /// The largest difference between the engine's counts and the host's, if the engine counts pairs.
    pub(crate) fn miscounted_pairs(&mut self, radial: Radial) -> Result<Option<u64>> {
        let (classes, wanted) = (self.case.radial_classes(), self.count_on_host(radial)?);
        let found = self.count_in_engine(radial)?;
        // A pair counts for its classes in either order.
        let both = |counts: &[u64], at: usize| {
            let (pair, bin) = (at / radial.bins, at % radial.bins);
            counts[at] + counts[(pair % classes * classes + pair / classes) * radial.bins + bin]
        };
        Ok(found
            .and_then(|found| (0..wanted.len()).map(|at| both(&found, at).abs_diff(both(&wanted, at))).max()))
    }

    fn count_on_host(&mut self, radial: Radial) -> Result<Vec<u64>> {
        let (classes, range) =
            (self.case.radial_classes(), Range { cutoff: radial.range, skin: 0.0, resolved: radial.range });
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
        self.exchange.ranks.reduce(&mut counts, |_, a, b| a + b).map(|()| counts)
    }
}

/// Meets each pair once, and counts it for each of its two particles that is the rank's own.
fn count(cpu: &Cpu, space: &Space, unsorted: &[Point], classes: usize, bins: usize) -> Vec<u64> {
    let cells = CellList::new(space, unsorted.len(), |index| unsorted[index].position);
    let labels = Vec::from_iter(
        cells.order.iter().map(|&index| &unsorted[index as usize]).map(|point| [point.class, point.weight]),
    );
    let (empty, per_length) = (|| vec![0_u64; classes * classes * bins], bins as f64 / space.list_cutoff);
    let of_piece = |mut counts: Vec<u64>, (piece, own): (usize, &[[u32; 2]])| {
        let mut runs = Vec::new();
        with_simd!(cpu.level, simd => for (index, &[class, weight]) in (piece * PIECE..).zip(own) {
            let counts = &mut counts[class as usize * classes * bins..];
            cells.search(simd, cells.position(index), index, &mut runs, #[inline(always)] |other, squared| {
                let [other_class, other_weight] = labels[other];
                let bin = ((squared.sqrt() * per_length) as u32 as usize).min(bins - 1);
                let weight = if other == index { weight * u32::from(squared > 0.0) } else { weight + other_weight };
                counts[other_class as usize * bins + bin] += u64::from(weight);
            });
        });
        counts
    };
    let join = |a: Vec<u64>, b: Vec<u64>| a.into_iter().zip(b).map(|(a, b)| a + b).collect();
    labels.par_chunks(PIECE).enumerate().fold(empty, of_piece).reduce(empty, join)
}
