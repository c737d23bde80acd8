//! The order in which threads take rows through several steps in one pass over memory.
//!
//! A row can take its next step once its eight neighbours have caught up. Each thread gets a block of
//! rows that shrinks by one on each side with every step, and later phases fill the growing seams
//! between the blocks, so nothing is computed twice. Within a block, tiles lean back by a row a step,
//! which keeps a tile's rows in the cache through all its steps. Halos belong to the seams, so the first
//! phase can run while they are on their way. With each step one more of a halo's outer rows is out of date,
//! and is left behind.

use pentad_core::grid::share;
use std::ops::Range;

/// The cell updates that are worth handing to another thread.
const WORTH_A_THREAD: usize = 40_000;

/// The rows along one axis that a task covers. Indices beyond the ends wrap.
#[derive(Clone, Copy, Debug)]
struct Band {
    start: isize,
    end: isize,
    /// The rows that each end loses with each step: 1, 0, or −1 towards a block.
    slopes: [isize; 2],
    /// The rows of a tile, or `None` for an axis that is too short to be cut.
    tile: Option<usize>,
}

impl Band {
    /// The rows in the pass's step `level`. The first step already keeps a row's distance from other
    /// threads, as a vector with solid lanes writes them back.
    fn at(&self, level: usize) -> Range<isize> {
        let [low, high] = self.slopes.map(|slope| slope * (level as isize + 1));
        self.start + low..self.end - high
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
                vec![Self { start: 0, end: length as isize, slopes: [0; 2], tile: (!wraps).then_some(tile) }],
                Vec::new(),
            ];
        }
        // An axis that does not wrap gets a seam across its ends too, so that every thread has one.
        let parts = (0..parts).map(|part| share(length, parts, part));
        let band = |start: usize, end: usize, slope| Self {
            start: start as isize,
            end: end as isize,
            slopes: [slope; 2],
            tile: Some(tile),
        };
        [
            parts.clone().map(|part| band(part.start, part.end, 1)).collect(),
            parts.map(|part| band(part.start, part.start, -1)).collect(),
        ]
    }

    /// The same for an axis with halos of these depths at its ends, if the blocks can keep clear of them.
    fn cut_within(
        length: usize,
        halos: [usize; 2],
        parts: usize,
        depth: usize,
        tile: usize,
    ) -> Option<[Vec<Self>; 2]> {
        let owned = length - halos[0] - halos[1];
        let cut = |part: usize| (halos[0] + owned * part / parts) as isize;
        let has_seam = |part: usize| (part > 0 || halos[0] > 0) && (part < parts || halos[1] > 0);
        let block = |part: usize| Self {
            start: cut(part),
            end: cut(part + 1),
            slopes: [part, part + 1].map(|end| has_seam(end).into()),
            tile: Some(tile),
        };
        let seam = |part: usize| Self {
            start: if part == 0 { 0 } else { cut(part) },
            end: if part == parts { length as isize } else { cut(part) },
            slopes: [part > 0, part < parts].map(|grows| if grows { -1 } else { 1 }),
            tile: Some(tile),
        };
        let seams = (0..=parts).filter(|&part| has_seam(part)).map(seam);
        (halos != [0; 2] && owned / parts >= shortest_part(depth))
            .then(|| [(0..parts).map(block).collect(), seams.collect()])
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
    /// Whether the first phase comes near no halo.
    pub has_core: bool,
}

/// The depths of the halos below and above a block, along each axis.
pub type Halos = [[usize; 2]; 3];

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
    pub fn new(
        size: [usize; 3],
        wraps: [bool; 3],
        halos: Halos,
        threads: usize,
        depth: usize,
        tile: usize,
    ) -> Self {
        let owned = [0, 1, 2].map(|axis| size[axis] - halos[axis][0] - halos[axis][1]);
        Self::with_parts(
            size,
            wraps,
            halos,
            parts(owned, Self::useful(size, threads, depth), depth),
            depth,
            tile,
        )
    }

    fn with_parts(
        size: [usize; 3],
        wraps: [bool; 3],
        halos: Halos,
        parts: [usize; 2],
        depth: usize,
        tile: usize,
    ) -> Self {
        let mut has_core = halos[0] == [0; 2];
        let [ys, zs] = [(1, tile), (2, 1)].map(|(axis, tile)| {
            Band::cut_within(size[axis], halos[axis], parts[axis - 1], depth, tile).unwrap_or_else(|| {
                has_core &= halos[axis] == [0; 2];
                Band::cut(size[axis], wraps[axis], parts[axis - 1], depth, tile)
            })
        });
        let rows = [size[1] as isize, size[2] as isize];
        let phase = |(ys, zs): (&Vec<Band>, &Vec<Band>)| -> Vec<Task> {
            zs.iter().flat_map(|&z| ys.iter().map(move |&y| Task { bands: [y, z], rows })).collect()
        };
        let phases = zs.iter().flat_map(|zs| ys.iter().map(move |ys| (ys, zs))).map(phase);
        Self { depth, has_core, phases: phases.filter(|tasks| !tasks.is_empty()).collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Replays a pass, checking that each row steps when its neighbours are level with it or one
    /// ahead, and that no two tasks of a phase work on neighbouring rows.
    fn replay(size: [usize; 3], wraps: [bool; 3], halos: Halos, schedule: &Schedule, depth: usize) {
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
        // A row takes no more steps than it lies from a halo's outer edge.
        let reach = |axis: usize, index: usize| {
            let distances = [index, size[axis] - 1 - index].into_iter().zip(halos[axis]);
            distances.filter(|&(_, halo)| halo > 0).fold(depth, |least, (distance, _)| least.min(distance))
        };
        let expected = (0..ny * nz).map(|row| reach(1, row % ny).min(reach(2, row / ny)));
        assert!(expected.eq(levels), "{size:?} {wraps:?} {schedule:?}");
    }

    #[test]
    fn the_first_phase_keeps_away_from_halos() {
        let (size, halos) = ([1, 30, 45], [[0; 2], [0, 4], [4, 4]]);
        for parts in [[1, 1], [2, 3]] {
            let schedule = Schedule::with_parts(size, [true, false, false], halos, parts, 4, 5);
            (1..=4).for_each(|depth| replay(size, [true, false, false], halos, &schedule, depth));
            assert!(schedule.has_core);
            schedule.phases[0]
                .iter()
                .for_each(|task| task.run(4, |_, [y, z]| assert!(y < 25 && (5..40).contains(&z))));
        }
        assert!(!Schedule::with_parts([1, 12, 45], [false; 3], halos, [1, 1], 4, 5).has_core);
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
                let schedule = Schedule::with_parts(
                    size,
                    wraps,
                    [[0; 2]; 3],
                    parts(size, threads, deepest),
                    deepest,
                    tile,
                );
                (1..=deepest).for_each(|depth| replay(size, wraps, [[0; 2]; 3], &schedule, depth));
            }
        }
    }
}
