//! Finds a rank's solid cells, and what stands on each link.

use crate::case::Case;
use crate::case::faces::Condition;
use crate::case::quantity::{BATCH, in_batches};
use crate::lattice::{C, directions};
use pentad_core::grid::{Region, Subdomain};
use rayon::prelude::*;
use std::collections::HashMap;

/// The points that the search for walls between cells should try in the whole grid, and the fewest and the most
/// that it tries between two cells.
const SEARCH: u64 = 1 << 24;
const POINTS: [u64; 2] = [8, 128];

/// For each row that has any, one more than the number of a body for each cell, or 0.
type Marks = Vec<Option<Box<[u16]>>>;

/// What stands on a link.
#[derive(Clone, Copy)]
pub enum Obstacle {
    /// A body. Beyond an open face, a body goes on as it meets the face, and beyond a slip face as its mirror image.
    Body {
        /// Its number.
        body: usize,
        /// The link without any part across a face.
        step: [i32; 3],
        /// Whether the cell at the other end of that step is solid.
        ends_inside: bool,
        /// Whether the link crosses a face.
        leaves: bool,
        /// The slip faces that it crosses, with a bit for each.
        mirrors: u32,
    },
    /// Open faces and slip faces alone, with a bit for each.
    Open { faces: u32, mirrors: u32 },
    /// Faces of which one at least is a wall without slip or an inlet.
    Closed {
        /// A bit for each.
        faces: u32,
        /// The link without any part across a face.
        step: [i32; 3],
        /// The body that stands on that step.
        body: Option<usize>,
    },
    /// The outer end of a halo.
    Halo,
}

/// The bodies on a rank's cells, halos included.
pub struct Obstacles<'a> {
    case: &'a Case,
    block: &'a Subdomain,
    /// The cells along each axis.
    pub size: [usize; 3],
    /// Whether each axis wraps within this rank.
    pub wraps: [bool; 3],
    /// The body that holds each cell.
    owners: Marks,
    /// For each axis, the body that stands between a fluid cell and the next, which is fluid too.
    walls: [Marks; 3],
    /// The body that stands between a fluid cell and a slip face, by the face and the cell.
    mirror_walls: HashMap<(usize, [usize; 3]), usize>,
}

fn marks_of(marks: &Marks, row: usize) -> Option<&[u16]> {
    marks.get(row)?.as_deref()
}

impl<'a> Obstacles<'a> {
    /// Places the bodies of a case on a block.
    pub fn new(case: &'a Case, block: &'a Subdomain) -> Self {
        let (size, wraps) = (block.size(), [0, 1, 2].map(|a| case.frame.periodic[a] && !block.is_split(a)));
        let mut this = Self {
            case,
            block,
            size,
            wraps,
            owners: Vec::new(),
            walls: Default::default(),
            mirror_walls: HashMap::new(),
        };
        let bounds: Vec<_> = case.bodies.iter().map(|body| body.solid.bounds()).collect();
        this.owners = this.mark(&bounds, None, &vec![vec![0.0]; bounds.len()]);

        let links = case.frame.count() * case.frame.lattice.dimensions() as u64;
        let points = 1 << (SEARCH / links).clamp(POINTS[0], POINTS[1]).ilog2();
        for &axis in case.frame.lattice.axes() {
            let shares: Vec<_> =
                case.bodies.iter().map(|body| body.solid.between_cells(axis, points)).collect();
            this.walls[axis] = this.mark(&bounds, Some(axis), &shares);
            for face in [2 * axis, 2 * axis + 1] {
                let walls = this.before_mirror(&bounds, face, &shares);
                this.mirror_walls.extend(walls.into_iter().map(|(cell, body)| ((face, cell), body)));
            }
        }
        this
    }

    /// At a slip face, the fluid cells from which a body stands at one of its `shares` of the way to their mirror images.
    fn before_mirror(&self, bounds: &[Region], face: usize, shares: &[Vec<f64>]) -> Vec<([usize; 3], usize)> {
        let (axis, side) = (face / 2, face % 2);
        if !matches!(self.case.faces[face], Condition::Slip) || self.block.neighbours[axis][side].is_some() {
            return Vec::new();
        }
        let end = side * (self.size[axis] - 1);
        let layer = Region::whole(self.size).with_range(axis, end..end + 1);
        let wall = |cell: [usize; 3]| {
            let global = [0, 1, 2].map(|a| self.block.to_global(a, cell[a]));
            let stands = |&body: &usize| {
                bounds[body].contains(global)
                    && self.case.bodies[body].solid.stands_before(face, self.position(cell), &shares[body])
            };
            Some((cell, (0..bounds.len()).find(stands)?))
        };
        let of_row = |[y, z]: [usize; 2]| {
            layer.range(0).map(move |x| [x, y, z]).filter(|&cell| self.owner(cell).is_none()).filter_map(wall)
        };
        (0..layer.rows()).into_par_iter().flat_map_iter(|row| of_row(layer.row(row))).collect()
    }

    /// Marks the cells that each body holds or, with an `axis`, the fluid cells from which it stands at one of its
    /// `shares` of the way to the next.
    fn mark(&self, bounds: &[Region], axis: Option<usize>, shares: &[Vec<f64>]) -> Marks {
        let (frame, whole) = (&self.case.frame, Region::whole(self.size));
        let forth = [0, 1, 2].map(|a| -i32::from(axis == Some(a)));
        let is_free = |cell| self.owner(cell).is_none();
        let counts =
            |cell| axis.is_none() || is_free(cell) && self.upstream(cell, forth).is_some_and(is_free);
        let is_near = |bounds: &Region, a: usize, local: usize| {
            let index = self.block.to_global(a, local);
            bounds.range(a).contains(&index)
                || axis == Some(a) && bounds.start[a] == 0 && index + 1 == frame.cells[a]
        };
        let mark_row = |[y, z]: [usize; 2]| {
            let mut marks: Option<Box<[u16]>> = None;
            for (index, (body, bounds)) in self.case.bodies.iter().zip(bounds).enumerate().rev() {
                if shares[index].is_empty() || !is_near(bounds, 1, y) || !is_near(bounds, 2, z) {
                    continue;
                }
                in_batches(
                    (0..self.size[0]).filter(|&x| is_near(bounds, 0, x) && counts([x, y, z])),
                    |_, xs| {
                        let (global, inside) =
                            (&mut [0.0; BATCH][..xs.len()], &mut [false; BATCH][..xs.len()]);
                        global
                            .iter_mut()
                            .zip(xs)
                            .for_each(|(global, &x)| *global = self.block.to_global(0, x as usize) as f64);
                        let [_, row @ ..] = self.position([0, y, z]);
                        for &share in &shares[index] {
                            body.solid.stands_between(axis.unwrap_or(0), share, global, row, inside);
                            for (&x, _) in xs.iter().zip(&*inside).filter(|(_, inside)| **inside) {
                                marks.get_or_insert_with(|| vec![0; self.size[0]].into())[x as usize] =
                                    index as u16 + 1;
                            }
                        }
                    },
                );
            }
            marks
        };
        if shares.iter().all(Vec::is_empty) {
            return Vec::new();
        }
        let marks: Marks = (0..whole.rows()).into_par_iter().map(|row| mark_row(whole.row(row))).collect();
        if marks.iter().all(Option::is_none) { Vec::new() } else { marks }
    }

    /// The position of a cell in the whole grid.
    pub fn position(&self, cell: [usize; 3]) -> [f64; 3] {
        [0, 1, 2].map(|axis| self.block.to_global(axis, cell[axis]) as f64)
    }

    /// The index that lies `step` back along an axis, unless that is beyond the end.
    fn back(&self, axis: usize, index: usize, step: i32) -> Option<usize> {
        match index.checked_add_signed(-step as isize) {
            Some(index) if index < self.size[axis] => Some(index),
            beyond => self.wraps[axis].then(|| beyond.map_or(self.size[axis] - 1, |_| 0)),
        }
    }

    fn upstream(&self, [x, y, z]: [usize; 3], step: [i32; 3]) -> Option<[usize; 3]> {
        Some([self.back(0, x, step[0])?, self.back(1, y, step[1])?, self.back(2, z, step[2])?])
    }

    /// One more than the number of each cell's body, or 0, if a row has solid cells.
    pub fn owners_of(&self, [y, z]: [usize; 2]) -> Option<&[u16]> {
        marks_of(&self.owners, z * self.size[1] + y)
    }

    /// Whether a row lies at an end of the block, and lists that are not 0 wherever it or a neighbour meets a body.
    pub fn around(&self, [y, z]: [usize; 2]) -> (bool, Vec<&[u16]>) {
        let rows =
            (0..9).map(|n| Some(self.back(2, z, n / 3 - 1)? * self.size[1] + self.back(1, y, n % 3 - 1)?));
        let of_row =
            |row| self.walls.iter().chain([&self.owners]).filter_map(move |marks| marks_of(marks, row));
        (rows.clone().any(|row| row.is_none()), rows.flatten().flat_map(of_row).collect())
    }

    fn body_in(&self, marks: &Marks, [x, y, z]: [usize; 3]) -> Option<usize> {
        usize::from(marks_of(marks, z * self.size[1] + y)?[x]).checked_sub(1)
    }

    fn owner(&self, cell: [usize; 3]) -> Option<usize> {
        self.body_in(&self.owners, cell)
    }

    /// A body that bars every path along the axes from a fluid cell to the one `step` back. So a diagonal link
    /// does not slip between two solid cells that share only an edge. A path also goes to each of the slip faces `mirrors`, and back.
    fn barrier(&self, cell: [usize; 3], step: [i32; 3], mirrors: u32) -> Option<usize> {
        let mut found = None;
        for face in directions(mirrors) {
            let wall = self.mirror_walls.get(&(face, cell)).copied();
            found = found.or(Some(wall.or_else(|| self.barrier(cell, step, mirrors ^ 1 << face))?));
        }
        for axis in (0..3).filter(|&axis| step[axis] != 0) {
            let (mut next, mut rest) = (cell, step);
            (next[axis], rest[axis]) = (self.back(axis, cell[axis], step[axis])?, 0);
            let wall = || self.body_in(&self.walls[axis], if step[axis] > 0 { next } else { cell });
            found =
                found.or(Some(self.owner(next).or_else(wall).or_else(|| self.barrier(next, rest, mirrors))?));
        }
        found
    }

    /// The cell `step` back from a fluid one, unless a body bars the way.
    pub fn reached(&self, cell: [usize; 3], step: [i32; 3]) -> Option<[usize; 3]> {
        self.upstream(cell, step).filter(|_| self.barrier(cell, step, 0).is_none())
    }

    /// What stands on link `q` of a fluid cell.
    pub fn on_link(&self, cell: [usize; 3], q: usize) -> Option<Obstacle> {
        let (mut step, mut faces, mut mirrors, mut is_open) = (C[q], 0, 0, true);
        for axis in (0..3).filter(|&axis| self.back(axis, cell[axis], C[q][axis]).is_none()) {
            let side = usize::from(C[q][axis] < 0);
            if self.block.neighbours[axis][side].is_some() {
                return Some(Obstacle::Halo);
            }
            (step[axis], faces) = (0, faces | 1 << (2 * axis + side));
            match &self.case.faces[2 * axis + side] {
                Condition::Slip => mirrors |= 1 << (2 * axis + side),
                other => is_open &= other.is_open(),
            }
        }
        let owner = self.owner(self.upstream(cell, step)?);
        match owner.or_else(|| self.barrier(cell, step, mirrors)) {
            body if !is_open => Some(Obstacle::Closed { faces, step, body }),
            Some(body) => {
                Some(Obstacle::Body { body, step, ends_inside: owner.is_some(), leaves: faces != 0, mirrors })
            }
            None => (faces != 0).then_some(Obstacle::Open { faces: faces & !mirrors, mirrors }),
        }
    }
}
