//! Jumps of the potential on the walls, as where a lid at a voltage touches grounded sides.
//!
//! The field near one falls as 1/r, so the energy is infinite, and so is the charge on either side. On a
//! grid they would grow with the logarithm of the number of cells.

use super::{Case, WallValues, sample};
use crate::problem::{Ends, Wall};
use pentad_core::Warning;
use pentad_core::backend::Cpu;
use pentad_core::boundary::face_key;
use pentad_core::grid::{AXIS_NAMES, Region};

/// The values on each side of a place that are looked at.
const SIDE: usize = 4;

/// How many times the steps beside it a jump must be. A straight line has 3.
const STEEP: f64 = 10.0;

/// The least jump, over the largest potential on the walls.
const LEAST: f64 = 1e-4;

/// The jumps of a case.
#[derive(Clone, Debug, Default)]
pub struct Jumps {
    /// What the first one means for the results.
    pub reason: Option<Warning>,
    /// By axis and side, whether a wall has one at an edge.
    pub at_edge: [[bool; 2]; 3],
}

/// Whether the three steps in the middle of a run of values dwarf the others.
fn is_jump(values: &[f64], least: f64) -> bool {
    let beside = [0, 1, 5, 6].map(|at| (values[at + 1] - values[at]).abs()).into_iter().fold(0.0, f64::max);
    (values[5] - values[2]).abs() > least.max(STEEP * beside)
}

/// The potential all over a wall.
struct Sampled<'a> {
    wall: &'a WallValues,
    region: Region,
    values: Vec<f64>,
}

impl Sampled<'_> {
    /// The values along an axis, through a point or its shadow on the wall.
    fn line(&self, mut point: [usize; 3], axis: usize) -> impl DoubleEndedIterator<Item = f64> {
        point[self.wall.axis] = 0;
        self.region.range(axis).map(move |index| {
            point[axis] = index;
            self.values[self.region.index(point)]
        })
    }

    /// The values next to an edge, from there inwards. Those of a wall of fewer go on in a straight line.
    fn beside_edge(&self, point: [usize; 3], axis: usize, side: usize) -> [f64; SIDE] {
        let (mut line, mut values) = (self.line(point, axis), [0.0; SIDE]);
        for depth in 0..SIDE {
            let beyond = 2.0 * values[depth.saturating_sub(1)] - values[depth.saturating_sub(2)];
            values[depth] = if side == 0 { line.next() } else { line.next_back() }.unwrap_or(beyond);
        }
        values
    }

    /// A point on each of its lines along an axis.
    fn starts(&self, axis: usize) -> impl Iterator<Item = [usize; 3]> {
        let other = 3 - axis - self.wall.axis;
        self.region
            .range(other)
            .map(move |index| [0, 1, 2].map(|along| if along == other { index } else { 0 }))
    }
}

impl Jumps {
    /// Looks along each wall that has a value, and round its edges.
    pub fn find(case: &Case, cpu: &Cpu) -> Self {
        let (problem, mut jumps) = (&case.problem, Self::default());
        let walls =
            case.walls.iter().filter(|wall| wall.kind == Wall::Value && case.has_nonzero(Wall::Value));
        let walls = Vec::from_iter(walls.map(|wall| {
            let region = Region::whole(problem.points()).with_range(wall.axis, 0..1);
            let mut values = vec![0.0; region.cells()];
            sample(cpu, &wall.values, region, &mut values);
            Sampled { wall, region, values }
        }));
        let least =
            LEAST * walls.iter().flat_map(|wall| &wall.values).fold(0.0, |most, value| value.abs().max(most));
        for first in &walls {
            let (axis, side) = (first.wall.axis, first.wall.side);
            for second in walls.iter().filter(|second| second.wall.axis > axis) {
                let (across, end) = (second.wall.axis, second.wall.side);
                let jumps_at = |point| {
                    let mut values =
                        [first.beside_edge(point, across, end), second.beside_edge(point, axis, side)];
                    values[0].reverse();
                    is_jump(values.as_flattened(), least)
                };
                if first.starts(across).any(jumps_at) {
                    (jumps.at_edge[axis][side], jumps.at_edge[across][end]) = (true, true);
                    let place = format!("where {} meets {}", face_key(axis, side), face_key(across, end));
                    jumps.note(first.wall, &place, "energy and the charges of such walls are");
                }
            }
        }
        for wall in &walls {
            for axis in (0..problem.dimensions).filter(|&axis| axis != wall.wall.axis) {
                let wraps = if problem.axes[axis].ends == Ends::Periodic { 2 * SIDE - 1 } else { 0 };
                let jumps_along = |point| {
                    let line =
                        Vec::from_iter(wall.line(point, axis).chain(wall.line(point, axis).take(wraps)));
                    line.windows(2 * SIDE).any(|values| is_jump(values, least))
                };
                if wall.starts(axis).any(jumps_along) {
                    let place =
                        format!("along {} on {}", AXIS_NAMES[axis], face_key(wall.wall.axis, wall.wall.side));
                    jumps.note(wall.wall, &place, "energy is");
                }
            }
        }
        jumps
    }

    fn note(&mut self, wall: &WallValues, place: &str, results: &str) {
        let message = format!(
            "the potential jumps {place}, as far as the grid can tell, so the {results} infinite, and given as \
             null; for a finite result, let it change over more cells"
        );
        self.reason.get_or_insert_with(|| Warning::new(&wall.values.key, message));
    }
}
