//! Where the wall on a cut link stands and how it moves, for the results that look at walls.

use crate::case::faces::{Condition, owner};
use crate::engine::Problem;
use crate::geometry::{Edge, LinkRules};
use crate::lattice::C;
use crate::rules::wall_velocity;

/// What cuts a link.
#[derive(Clone, Copy, Debug)]
pub struct Wall {
    /// Its distance from the cell's centre, as a share of the link.
    pub fraction: f64,
    /// Its velocity in lattice units.
    pub velocity: [f64; 3],
    /// Whether it is a face with a prescribed velocity, which lets the fluid through.
    pub is_inlet: bool,
}

/// The walls of a rank's cells at one step.
pub struct Walls<'a> {
    pub problem: &'a Problem,
    time: f64,
    /// The row of the timeline in lattice units, if a body moves.
    timed: Vec<f64>,
}

impl<'a> Walls<'a> {
    /// Those of state `step`, whose unit of density is `unit`.
    pub fn new(problem: &'a Problem, step: u64, unit: f64) -> Self {
        let (case, timeline, mut timed) = (&problem.case, &problem.geometry.timeline, Vec::new());
        if case.motions().next().is_some() {
            timed.resize(timeline.len(), 0.0);
            timeline.fill(case, step + 1, &mut timed);
            timed.iter_mut().for_each(|value| *value /= unit);
        }
        Self { problem, time: case.time(step), timed }
    }

    /// The position of a cell in the whole grid.
    pub fn position(&self, cell: [usize; 3]) -> [f64; 3] {
        [0, 1, 2].map(|axis| self.problem.block.to_global(axis, cell[axis]) as f64)
    }

    /// A cell's links, if any of them is cut or meets a face.
    pub fn edge(&self, [x, y, z]: [usize; 3]) -> Option<&'a Edge> {
        self.problem.geometry.pattern([y, z]).edge(x)
    }

    /// Their rules, if they have any.
    pub fn rules(&self, edge: &Edge) -> Option<&'a LinkRules> {
        edge.record.map(|record| &self.problem.geometry.records[record as usize])
    }

    /// The wall on link `q` of an owned cell, which must be cut.
    pub fn on_link(&self, cell: [usize; 3], edge: &Edge, q: usize) -> Wall {
        let (case, position, rules) = (&self.problem.case, self.position(cell), self.rules(edge));
        let coefficient: f64 = rules.map_or(0.0, |rules| rules.coefficient(q));
        let fraction = (1.0 - coefficient) / (1.0 + coefficient) / 2.0;
        let at_wall = |from: [f64; 3]| [0, 1, 2].map(|a| from[a] - fraction * f64::from(C[q][a]));
        let resting = Wall { fraction, velocity: [0.0; 3], is_inlet: false };
        if let Some(body) = rules.and_then(|rules| rules.moving.iter().find(|body| body.links >> q & 1 == 1))
        {
            let twist = std::array::from_fn(|part| self.timed[body.place as usize + part]);
            return Wall { velocity: wall_velocity(twist, at_wall(body.arm())), ..resting };
        }
        let leaves = |&axis: &usize| {
            let beyond = position[axis] - f64::from(C[q][axis]);
            !case.frame.periodic[axis] && !(0.0..case.frame.cells[axis] as f64).contains(&beyond)
        };
        let crossed = (0..3).filter(leaves).map(|axis| 1 << (2 * axis + usize::from(C[q][axis] < 0))).sum();
        match owner(&case.faces, crossed).map(|face| &case.faces[face]) {
            Some(face @ (Condition::MovingWall(given) | Condition::Velocity(given))) => Wall {
                velocity: given
                    .each_ref()
                    .map(|part| part.at(at_wall(position), self.time) / case.units.velocity()),
                is_inlet: !face.is_impermeable(),
                fraction,
            },
            _ => resting,
        }
    }
}
