//! Which pores percolate, by the cluster labelling of Hoshen and Kopelman on runs of cells along x.
//!
//! Two cells are joined if they share a face, since no fluid passes between those that share only an edge or a corner.

use super::frame::Frame;
use super::quantity::{BATCH, in_batches};
use super::shapes::Solid;
use pentad_core::grid::AXIS_NAMES;
use pentad_core::report::{Fact, significant};
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};

/// The pore space of a domain, for each of the solver's axes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Connectivity {
    /// The fraction of all cells that are fluid.
    pub porosity: f64,
    /// The fraction in clusters that percolate: that wind round a periodic axis, or join the two faces of another.
    pub connected_porosity: [f64; 3],
    /// Whether a cluster reaches from one face to the other, even if it does not meet itself there.
    pub spans: [bool; 3],
}

/// The first cell of a run of pores along x, and the one after its last.
type Run = [u32; 2];

/// The runs of all rows, and the forest that joins them in clusters.
struct Clusters {
    runs: Vec<Run>,
    /// The first run of each row, and then the number of runs.
    starts: Vec<usize>,
    /// No run's parent comes after it.
    parents: Vec<usize>,
}

impl Clusters {
    fn new(rows: Vec<Vec<Run>>) -> Self {
        let (mut runs, mut starts) = (Vec::with_capacity(rows.iter().map(Vec::len).sum()), vec![0]);
        for row in rows {
            runs.extend(row);
            starts.push(runs.len());
        }
        Self { parents: (0..runs.len()).collect(), runs, starts }
    }

    fn root(&mut self, mut run: usize) -> usize {
        while self.parents[run] != run {
            self.parents[run] = self.parents[self.parents[run]];
            run = self.parents[run];
        }
        run
    }

    /// Calls `visit` with the roots of each two runs, one from either row, that have an x in common.
    fn for_overlaps(&mut self, rows: [usize; 2], mut visit: impl FnMut(&mut Self, [usize; 2])) {
        let (mut next, ends) = (rows.map(|row| self.starts[row]), rows.map(|row| self.starts[row + 1]));
        while next[0] < ends[0] && next[1] < ends[1] {
            let [a, b] = next.map(|run| self.runs[run]);
            if a[0] < b[1] && b[0] < a[1] {
                let roots = next.map(|run| self.root(run));
                visit(self, roots);
            }
            next[usize::from(b[1] < a[1])] += 1;
        }
    }
}

/// For each cluster that meets another across a periodic face: that one, the axis, and the periods that the step goes on.
type Crossings = BTreeMap<usize, BTreeSet<(usize, usize, i64)>>;

/// What is known of a cluster at the faces.
#[derive(Clone, Copy, Default)]
struct Reach {
    touches: [[bool; 2]; 3],
    winds: [bool; 3],
}

/// Gives the clusters that are joined across periodic faces their common reach. They wind round an axis if two ways
/// to one of them end in different periodic images.
fn join_across(crossings: &Crossings, reaches: &mut BTreeMap<usize, Reach>) {
    let mut images = BTreeMap::new();
    for &start in crossings.keys() {
        if images.contains_key(&start) {
            continue;
        }
        images.insert(start, [0; 3]);
        let (mut members, mut done, mut common) = (vec![start], 0, Reach::default());
        while let Some(&cluster) = members.get(done) {
            for &(other, axis, periods) in &crossings[&cluster] {
                let mut image = images[&cluster];
                image[axis] += periods;
                let known = *images.entry(other).or_insert_with(|| {
                    members.push(other);
                    image
                });
                (0..3).for_each(|a| common.winds[a] |= known[a] != image[a]);
            }
            let touches = reaches[&cluster].touches;
            common.touches =
                [0, 1, 2].map(|a| [0, 1].map(|side| common.touches[a][side] || touches[a][side]));
            done += 1;
        }
        reaches.extend(members.into_iter().map(|cluster| (cluster, common)));
    }
}

/// The runs of a row's cells whose centres lie in no solid.
fn pores_in_row(frame: &Frame, solids: &[&Solid], [y, z]: [usize; 2]) -> Vec<Run> {
    let mut is_solid = vec![false; frame.cells[0]];
    for solid in solids {
        let bounds = solid.bounds();
        if bounds.range(1).contains(&y) && bounds.range(2).contains(&z) {
            in_batches(bounds.range(0), |done, xs| {
                let inside = &mut [false; BATCH][..xs.len()];
                solid.stands_between(0, 0.0, xs, [y as f64, z as f64], inside);
                let cells = is_solid[bounds.start[0] + done..].iter_mut();
                cells.zip(inside).for_each(|(is_solid, inside)| *is_solid |= *inside);
            });
        }
    }
    runs(&is_solid)
}

fn runs(is_solid: &[bool]) -> Vec<Run> {
    let mut end = 0;
    let run = |cells: &[bool]| {
        end += cells.len() as u32;
        (!cells[0]).then_some([end - cells.len() as u32, end])
    };
    is_solid.chunk_by(|a, b| a == b).filter_map(run).collect()
}

impl Connectivity {
    /// That of the cells outside these solids, if one of them is a mask.
    pub fn of(frame: &Frame, solids: &[&Solid]) -> Option<Self> {
        let [_, ny, nz] = frame.cells;
        solids.iter().any(|solid| solid.as_mask().is_some()).then(|| {
            let rows =
                (0..ny * nz).into_par_iter().map(|row| pores_in_row(frame, solids, [row % ny, row / ny]));
            Self::of_rows(frame.cells, frame.periodic, rows.collect())
        })
    }

    fn of_rows(cells: [usize; 3], periodic: [bool; 3], rows: Vec<Vec<Run>>) -> Self {
        let (mut clusters, [nx, ny, nz]) = (Clusters::new(rows), cells);
        // Along y and z: a row's place, and the rows from it to the next.
        let places = |row: usize| [(1, row % ny, 1), (2, row / ny, ny)];
        for row in 0..ny * nz {
            for (_, _, stride) in places(row).into_iter().filter(|&(_, place, _)| place > 0) {
                clusters.for_overlaps([row - stride, row], |clusters, [a, b]| {
                    clusters.parents[a.max(b)] = a.min(b)
                });
            }
        }

        let (mut crossings, mut reaches) = (Crossings::new(), BTreeMap::<usize, Reach>::new());
        let mut cross = |axis: usize, [last, first]: [usize; 2]| {
            crossings.entry(last).or_default().insert((first, axis, 1));
            crossings.entry(first).or_default().insert((last, axis, -1));
        };
        for row in 0..ny * nz {
            let own = clusters.starts[row]..clusters.starts[row + 1];
            for run in own.clone() {
                let [start, end] = clusters.runs[run].map(|x| x as usize);
                let ends = [[start, end], [row % ny, row % ny + 1], [row / ny, row / ny + 1]];
                for (axis, [start, end]) in ends.into_iter().enumerate() {
                    for side in (0..2).filter(|&side| [start == 0, end == cells[axis]][side]) {
                        reaches.entry(clusters.root(run)).or_default().touches[axis][side] = true;
                    }
                }
            }
            let runs = &clusters.runs[own.clone()];
            if periodic[0]
                && runs.first().is_some_and(|run| run[0] == 0)
                && runs[runs.len() - 1][1] as usize == nx
            {
                cross(0, [own.end - 1, own.start].map(|run| clusters.root(run)));
            }
            for (axis, place, stride) in places(row) {
                if periodic[axis] && place + 1 == cells[axis] {
                    clusters.for_overlaps([row, row - place * stride], |_, roots| cross(axis, roots));
                }
            }
        }
        let spans = [0, 1, 2].map(|a| reaches.values().any(|reach| reach.touches[a] == [true; 2]));
        join_across(&crossings, &mut reaches);

        let (mut pores, mut connected) = (0, [0; 3]);
        for run in 0..clusters.runs.len() {
            let length = u64::from(clusters.runs[run][1] - clusters.runs[run][0]);
            let reach = reaches.get(&clusters.root(run)).copied().unwrap_or_default();
            let percolates =
                |&a: &usize| if periodic[a] { reach.winds[a] } else { reach.touches[a] == [true; 2] };
            (0..3).filter(percolates).for_each(|a| connected[a] += length);
            pores += length;
        }
        let share = |count: u64| count as f64 / (nx * ny * nz) as f64;
        Self { porosity: share(pores), connected_porosity: connected.map(share), spans }
    }

    /// Whether any pores percolate along each axis.
    pub fn percolates(&self) -> [bool; 3] {
        self.connected_porosity.map(|share| share > 0.0)
    }

    /// The lines of `pentad check`.
    pub fn facts(&self, frame: &Frame) -> [Fact; 2] {
        let along = frame.lattice.project(self.connected_porosity).zip(AXIS_NAMES).map(|(share, name)| {
            if share > 0.0 {
                format!("{} along {name}", significant(share, 5))
            } else {
                format!("none along {name}")
            }
        });
        [
            Fact::new("porosity", significant(self.porosity, 5)),
            Fact::new("connected porosity", Vec::from_iter(along).join(", ")),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The connected cells along each axis, by a flood that notes the unwrapped position at which it first meets each cell.
    fn flooded(cells: [usize; 3], periodic: [bool; 3], is_solid: &[bool]) -> [usize; 3] {
        let sides = cells.map(|side| side as i64);
        let index = |at: [i64; 3]| {
            (0..3).rev().fold(0, |index, a| index * sides[a] + at[a].rem_euclid(sides[a])) as usize
        };
        let (mut met, mut connected) = (vec![None; is_solid.len()], [0; 3]);
        for seed in 0..is_solid.len() {
            if is_solid[seed] || met[seed].is_some() {
                continue;
            }
            let start =
                [seed % cells[0], seed / cells[0] % cells[1], seed / cells[0] / cells[1]].map(|i| i as i64);
            met[seed] = Some(start);
            let (mut stack, mut size, mut winds, mut touches) = (vec![start], 0, [false; 3], [[false; 2]; 3]);
            while let Some(at) = stack.pop() {
                size += 1;
                for (axis, side) in (0..6).map(|way| (way / 2, way % 2)) {
                    let mut next = at;
                    next[axis] += 2 * side as i64 - 1;
                    if !periodic[axis] && !(0..sides[axis]).contains(&next[axis]) {
                        touches[axis][side] = true;
                    } else if let Some(known) = met[index(next)] {
                        (0..3).for_each(|a| winds[a] |= known[a] != next[a]);
                    } else if !is_solid[index(next)] {
                        met[index(next)] = Some(next);
                        stack.push(next);
                    }
                }
            }
            (0..3).filter(|&a| winds[a] || touches[a] == [true; 2]).for_each(|a| connected[a] += size);
        }
        connected
    }

    #[test]
    fn the_clusters_of_runs_are_those_of_a_flood() {
        let (mut state, mut outcomes) = (1u64, [0; 2]);
        let mut below = |bound: usize| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) as usize % bound
        };
        for _ in 0..3000 {
            let (cells, periodic) = ([0; 3].map(|_| 1 + below(9)), [0; 3].map(|_| below(2) == 1));
            let (count, percent) = (cells.iter().product::<usize>(), 35 + below(45));
            let is_solid = Vec::from_iter((0..count).map(|_| below(100) < percent));
            let found = Connectivity::of_rows(cells, periodic, is_solid.chunks(cells[0]).map(runs).collect());
            let expected = flooded(cells, periodic, &is_solid).map(|cells| cells as f64 / count as f64);
            assert_eq!(found.connected_porosity, expected, "{cells:?} {periodic:?}");
            outcomes[usize::from(found.percolates()[0])] += 1;
        }
        assert!(outcomes.iter().all(|&count| count > 500), "{outcomes:?}");
    }
}
