//! One rank's solids and boundary links, as data that every back end reads.
//!
//! Equal rows and equal rules are stored once, so a duct or a cavity costs four bytes a row.

mod build;
mod contact_line;
mod faces;
mod flux;
mod leg;
mod obstacles;
pub mod timeline;

use crate::lattice::{C, directions, mirrored};
use contact_line::ContactLineCell;
use pentad_core::number::Float;
use std::ops::Range;
use timeline::Timeline;

/// The rules of one cell's cut links. Bit `q` of a mask stands for link `q`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct LinkRules {
    /// The links that are cut.
    pub cut: u32,
    /// Those of them that lead to a fluid cell, through a thin wall.
    pub thin: u32,
    /// The links that cross an open face. They do not count as cut.
    pub open: u32,
    /// The open faces that those cross, with a bit for each face.
    pub faces: u32,
    /// The links that a slip face reflects. They do not count as cut, and may be open too.
    pub reflected: u32,
    /// The slip faces that those cross, with a bit for each face.
    pub mirrors: u32,
    /// The links to which their number is then added.
    pub added: u32,
    /// The links to which the [`Timeline`]'s entry with their number is then added.
    pub timed: u32,
    /// The links at an interpolated wall, with their number as the coefficient.
    pub curved: u32,
    /// The bits of an `f64` for each link that has a number, in order.
    numbers: Vec<u64>,
    /// The links to each body that moves.
    pub moving: Vec<MovingLinks>,
}

/// A cell's links to a body that moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MovingLinks {
    /// The links.
    pub links: u32,
    /// The place of the body's twist in the [`Timeline`]'s row.
    pub place: u32,
    /// The bits of the cell's arm from the centre of the motion.
    arm: [u64; 3],
}

impl MovingLinks {
    /// The cell's arm from the centre of the motion.
    pub fn arm<T: Float>(&self) -> [T; 3] {
        self.arm.map(|bits| T::from_f64(f64::from_bits(bits)))
    }
}

/// The axes along which link `q` crosses one of some faces that its cell lies at. Both have a bit for each.
fn crossed_axes(faces: u32, q: usize) -> u32 {
    let moving = (0..3).filter(|&axis| C[q][axis] != 0);
    moving.map(|axis| (faces >> (2 * axis + usize::from(C[q][axis] < 0)) & 1) << axis).sum()
}

impl LinkRules {
    /// The links that have a number.
    pub fn numbered(&self) -> u32 {
        self.added | self.timed | self.curved
    }

    /// The face that may absorb sound here. A cell at two open faces holds the prescribed pressure.
    pub fn only_face(&self) -> Option<usize> {
        self.faces.is_power_of_two().then_some(self.faces.trailing_zeros() as usize)
    }

    /// The step that population `q` takes on its way here. At an open or a slip face it only moves along the face.
    pub fn step(&self, q: usize) -> [i32; 3] {
        let crossed = crossed_axes(self.faces | self.mirrors, q);
        [0, 1, 2].map(|axis| if crossed >> axis & 1 == 1 { 0 } else { C[q][axis] })
    }

    /// The direction in which population `q` was sent, before any slip face reflected it.
    pub fn sent_as(&self, q: usize) -> usize {
        if self.reflected >> q & 1 == 1 { mirrored(q, crossed_axes(self.mirrors, q)) } else { q }
    }

    /// Whether the cell needs more than bounce-back from a resting wall.
    fn has_rules(&self) -> bool {
        self.numbered() | self.open | self.reflected | self.thin != 0 || !self.moving.is_empty()
    }

    /// The place among the numbers that belongs to link `q`.
    fn place(&self, q: usize) -> usize {
        (self.numbered() & ((1 << q) - 1)).count_ones() as usize
    }

    /// The number of link `q`, which must have one.
    pub fn number(&self, q: usize) -> f64 {
        f64::from_bits(self.numbers[self.place(q)])
    }

    /// The coefficient of the interpolation on link `q`, which is 0 for a wall half-way.
    pub fn coefficient<T: Float>(&self, q: usize) -> T {
        T::from_f64(if self.curved >> q & 1 == 1 { self.number(q) } else { 0.0 })
    }

    /// The links of `mask` with their numbers.
    pub fn links(&self, mask: u32) -> impl Iterator<Item = (usize, f64)> {
        directions(mask).map(|q| (q, self.number(q)))
    }
}

/// A fluid cell with cut, open or reflected links.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Edge {
    /// Its place in its row.
    pub x: u32,
    /// The links that are cut.
    pub cut: u32,
    /// Its [`LinkRules`], unless all its walls are at rest and half-way.
    pub record: Option<u32>,
}

/// What a row of cells looks like.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pattern {
    /// The runs of fluid cells, in order.
    pub fluid: Vec<Range<usize>>,
    /// The cells with cut links, in order.
    pub edges: Vec<Edge>,
}

impl Pattern {
    /// The runs of fluid cells within `range`.
    pub fn fluid_in(&self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let first = self.fluid.partition_point(|run| run.end <= range.start);
        let runs = self.fluid[first..].iter().take_while(move |run| run.start < range.end);
        runs.map(move |run| run.start.max(range.start)..run.end.min(range.end))
    }

    /// Whether the cell at `x` is fluid.
    pub fn is_fluid(&self, x: usize) -> bool {
        self.fluid_in(x..x + 1).next().is_some()
    }

    /// The cell at `x`, if it has cut links.
    pub fn edge(&self, x: usize) -> Option<&Edge> {
        self.edges.binary_search_by_key(&x, |edge| edge.x as usize).ok().map(|index| &self.edges[index])
    }
}

pentad_core::cuda_struct! {
    /// A fluid cell's links to one body.
    pub struct WallCell {
        /// The cell.
        pub cell: [i32; 3],
        /// The links.
        pub links: u32,
        /// The way to the cell from the cell nearest to the body's pivot.
        pub arm: [i32; 3],
        /// The cell's [`LinkRules`], or `u32::MAX`.
        pub record: u32,
    }
}

/// The geometry of a rank's cells, halos included. The outer end of a halo counts as a wall: what it
/// sends inwards is replaced by the next exchange before it reaches a cell that the rank owns.
#[derive(Debug)]
pub struct Geometry {
    /// The cells along each axis.
    pub size: [usize; 3],
    /// Whether each axis wraps within this rank.
    pub wraps: [bool; 3],
    /// The pattern of each row, with y fastest.
    pub rows: Vec<u32>,
    /// The distinct patterns.
    pub patterns: Vec<Pattern>,
    /// The distinct records.
    pub records: Vec<LinkRules>,
    /// Whether any of them has a thin wall.
    pub has_thin_walls: bool,
    /// The numbers that change in time.
    pub timeline: Timeline,
    /// The place in the timeline's row of the switch that lets faces absorb sound, unless they always do.
    pub switch: Option<usize>,
    /// The place there of the two parts of the step's number, if there is noise.
    pub step: Option<usize>,
    /// For each body, the owned cells that touch it.
    pub contacts: Vec<Vec<WallCell>>,
    /// Where a body meets a face, beside the owned cells.
    pub contact_line: Vec<ContactLineCell>,
    /// The fluid cells that this rank owns.
    pub fluid_cells: u64,
}

impl Geometry {
    /// The pattern of a row.
    pub fn pattern(&self, [y, z]: [usize; 2]) -> &Pattern {
        &self.patterns[self.rows[z * self.size[1] + y] as usize]
    }

    /// The cell that lies `step` away, where it exists.
    pub fn neighbour(&self, cell: [usize; 3], step: [i32; 3]) -> [usize; 3] {
        [0, 1, 2].map(|a| match cell[a].checked_add_signed(step[a] as isize) {
            Some(index) if index < self.size[a] => index,
            beyond => beyond.map_or(self.size[a] - 1, |_| 0),
        })
    }
}
