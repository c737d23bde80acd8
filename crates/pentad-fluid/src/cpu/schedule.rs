//! The order in which threads take rows through several steps in one pass over memory.
//!
//! A row can take its next step once its eight neighbours have caught up. Each thread gets a block of
//! rows that shrinks by one on each side with every step, and later phases fill the growing seams
//! between the blocks, so nothing is computed twice. Within a block, tiles lean back by a row a step,
//! which keeps a tile's rows in the cache through all its steps.

use pentad_core::grid::share;
use std::ops::Range;

/// The cell updates that are worth handing to another thread.
const WORTH_A_THREAD: usize = 40_000;

/// The rows along one axis that a task covers. Indices beyond the ends wrap.
#[derive(Clone, Copy, Debug)]
struct Band {
    start: isize,
    end: isize,
    /// The rows that each end loses with each step: 1, 0, or −1 for a seam.
    slope: isize,
    /// The rows of a tile, or `None` for an axis that is too short to be cut.
    tile: Option<usize>,
}

impl Band {
    /// The rows in the pass's step `level`. The first step already keeps a row's distance from other
    /// threads, as a vector with solid lanes writes them back.
    fn at(&self, level: usize) -> Range<isize> {
        let margin = self.slope * (level as isize + 1);
        self.start + margin..self.end - margin
    }

    /// For each tile, its rows in a step.
    fn tiles(self, depth: usize) -> impl Iterator<Item = impl Fn(usize) -> Range<isize> + Copy> {
        let (first, last) = (self.at(0).start, self.at(depth - 1).end + depth as isize - 1);
        let (length, lean) = self.tile.map_or(((last - first).max(1), 0), |tile| (tile as isize, 1));
        (first..last).step_by(length as usize).map(move |start| {
            move |level: usize| {
                let (start, band) = (start - lean * level as isize, self.at(level));
                start.max(band.start)..(start + length).min(band.end)
            }
        })
    }

    /// The blocks and the seams of an axis that is cut into `parts`.
    fn cut(length: usize, wraps: bool, parts: usize, depth: usize, tile: usize) -> [Vec<Self>; 2] {
        if parts == 1 && (!wraps || length < shortest_part(depth)) {
            return [
                vec![Self { start: 0, end: length as isize, slope: 0, tile: (!wraps).then_some(tile) }],
                Vec::new(),
            ];
        }
        // An axis that does not wrap gets a seam across its ends too, so that every thread has one.
        let parts = (0..parts).map(|part| share(length, parts, part));
        let band = |start: usize, end: usize, slope| Self {
            start: start as isize,
            end: end as isize,
            slope,
            tile: Some(tile),
        };
        [
            parts.clone().map(|part| band(part.start, part.end, 1)).collect(),
            parts.map(|part| band(part.start, part.start, -1)).collect(),
        ]
    }
}

/// The shortest block whose seams keep clear of each other.
fn shortest_part(depth: usize) -> usize {
    2 * depth + 2
}

/// One thread's work in one phase.
#[derive(Clone, Copy, Debug)]
pub struct Task {
    bands: [Band; 2],
    rows: [isize; 2],
}

impl Task {
    /// Calls `step` with the number of the step within the pass and the row, in an order that is valid.
    #[inline(always)]
    pub fn run(&self, depth: usize, mut step: impl FnMut(usize, [usize; 2])) {
        let wrap =
            |index: isize, axis: usize| (if index < 0 { index + self.rows[axis] } else { index }) as usize;
        for ys in self.bands[0].tiles(depth) {
            for zs in self.bands[1].tiles(depth) {
                for level in 0..depth {
                    for z in zs(level) {
                        ys(level).for_each(|y| step(level, [wrap(y, 0), wrap(z, 1)]));
                    }
                }
            }
        }
    }
}

/// The tasks of a pass of up to `depth` steps. Those of one phase may run at once.
#[derive(Debug)]
pub struct Schedule {
    /// The most steps of a pass.
    pub depth: usize,
    /// The phases, in order.
    pub phases: Vec<Vec<Task>>,
}

/// The parts along y and z that give most of `threads` something to do.
fn parts(size: [usize; 3], threads: usize, depth: usize) -> [usize; 2] {
    let most = |axis: usize| (size[axis] / shortest_part(depth)).max(1);
    let splits = (1..=threads.min(most(2))).map(|z| [(threads / z).min(most(1)), z]);
    splits.max_by_key(|[y, z]| y * z).unwrap_or([1, 1])
}

impl Schedule {
    /// The depth up to `deepest` that keeps the threads busy on a block of this size.
    pub fn fitting_depth(size: [usize; 3], threads: usize, deepest: usize) -> usize {
        let busy = |depth: &usize| {
            parts(size, Self::useful(size, threads, *depth), *depth).iter().product::<usize>() * 4
        };
        let best = (1..=deepest).map(|depth| busy(&depth)).max().unwrap_or(0);
        (2..=deepest).rev().find(|depth| busy(depth) >= best / 4 * 3).unwrap_or(deepest.min(2))
    }

    fn useful(size: [usize; 3], threads: usize, depth: usize) -> usize {
        (size.iter().product::<usize>() * depth / WORTH_A_THREAD).clamp(1, threads)
    }

    /// The schedule for a block of this size, with tiles of `tile` rows along y.
    pub fn new(size: [usize; 3], wraps: [bool; 3], threads: usize, depth: usize, tile: usize) -> Self {
        Self::with_parts(size, wraps, parts(size, Self::useful(size, threads, depth), depth), depth, tile)
    }

    fn with_parts(size: [usize; 3], wraps: [bool; 3], parts: [usize; 2], depth: usize, tile: usize) -> Self {
        let ys = Band::cut(size[1], wraps[1], parts[0], depth, tile);
        let zs = Band::cut(size[2], wraps[2], parts[1], depth, 1);
        let rows = [size[1] as isize, size[2] as isize];
        let phase = |(ys, zs): (&Vec<Band>, &Vec<Band>)| -> Vec<Task> {
            zs.iter().flat_map(|&z| ys.iter().map(move |&y| Task { bands: [y, z], rows })).collect()
        };
        let phases = zs.iter().flat_map(|zs| ys.iter().map(move |ys| (ys, zs))).map(phase);
        Self { depth, phases: phases.filter(|tasks| !tasks.is_empty()).collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Replays a pass, checking that each row steps when its neighbours are level with it or one
    /// ahead, and that no two tasks of a phase work on neighbouring rows.
    fn replay(size: [usize; 3], wraps: [bool; 3], schedule: &Schedule, depth: usize) {
        let [_, ny, nz] = size;
        let mut levels = vec![0; ny * nz];
        let around = |[y, z]: [usize; 2]| {
            let near = |axis: usize, index: usize, step: isize| {
                let (index, n) = (index as isize + step, size[axis] as isize);
                (wraps[axis] || (0..n).contains(&index)).then(|| index.rem_euclid(n) as usize)
            };
            (0..9).filter_map(move |n| Some(near(2, z, n / 3 - 1)? * ny + near(1, y, n % 3 - 1)?))
        };
        for tasks in &schedule.phases {
            let mut owners = vec![None; ny * nz];
            for (number, task) in tasks.iter().enumerate() {
                task.run(depth, |level, row| {
                    assert_eq!(levels[row[1] * ny + row[0]], level);
                    assert!(around(row).all(|other| levels[other] == level || levels[other] == level + 1));
                    assert!(around(row).all(|other| owners[other].is_none_or(|owner| owner == number)));
                    (levels[row[1] * ny + row[0]], owners[row[1] * ny + row[0]]) = (level + 1, Some(number));
                });
            }
        }
        assert!(levels.iter().all(|&level| level == depth), "{size:?} {wraps:?} {schedule:?}");
    }

    #[test]
    fn every_row_takes_every_step_in_a_valid_order() {
        for (ny, nz, deepest) in
            [(1, 1, 8), (1, 61, 8), (2, 19, 3), (23, 3, 4), (37, 41, 5), (8, 8, 1), (36, 18, 8)]
        {
            for (bits, threads, tile) in
                (0..4).flat_map(|bits| [(bits, 1, 4), (bits, 2, 1), (bits, 3, 7), (bits, 64, 32)])
            {
                let (size, wraps) = ([1, ny, nz], [true, bits & 1 == 1, bits & 2 == 2]);
                let schedule =
                    Schedule::with_parts(size, wraps, parts(size, threads, deepest), deepest, tile);
                (1..=deepest).for_each(|depth| replay(size, wraps, &schedule, depth));
            }
        }
    }
}
