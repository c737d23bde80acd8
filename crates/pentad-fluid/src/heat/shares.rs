//! The share of each link's mass that passes a cell's upper faces, as [`face_flux`](crate::face_flux) defines it.
//!
//! Those fluxes have no divergence in a steady flow, even at a stepped wall, where the means of the cells' velocities would make and
//! destroy heat. Equal sets of shares are stored once.

use super::Layout;
use crate::case::faces::Condition;
use crate::engine::Problem;
use crate::face_flux::{Crossing, NEIGHBOURS, crossings, step_to, walls};
use crate::lattice::{C, directions};
use pentad_core::grid::Region;
use pentad_core::number::Float;
use rayon::prelude::*;
use std::collections::HashMap;

/// The number of the set of a cell that no wall is near. A solid cell has the next.
pub const PLAIN: u32 = 0;
const SOLID: u32 = 1;

/// Every share is a whole multiple of one over this.
const DENOMINATOR: f64 = 60.0;

/// The cells whose rows are examined in parallel before they are merged.
const CELLS_AT_ONCE: usize = 1 << 17;

/// The shares of a block.
pub struct Shares<T> {
    pub crossings: Vec<Crossing>,
    /// The number of each cell's set.
    pub sets: Vec<u32>,
    /// The sets one after another, each with a share for each crossing, over the unit of density.
    pub table: Vec<T>,
}

fn numerator(share: f64) -> u8 {
    (share * DENOMINATOR).round() as u8
}

/// The cut links of a fluid cell. Those that leave only through faces with a velocity do not count, since such a face drags mass
/// along itself as fluid beyond it would.
fn cut_links(problem: &Problem, cell: [usize; 3]) -> u32 {
    let (case, block) = (&problem.case, &problem.block);
    let cut = problem.geometry.pattern([cell[1], cell[2]]).edge(cell[0]).map_or(0, |edge| edge.cut);
    let is_at = |face: &usize| {
        !case.frame.periodic[face / 2]
            && block.to_global(face / 2, cell[face / 2]) == face % 2 * (block.global[face / 2] - 1)
    };
    let at: u32 = (0..6).filter(is_at).map(|face| 1 << face).sum();
    let is_dragged = |&q: &usize| {
        let mut crossed = directions(at).filter(|face| C[q][face / 2] == [1, -1][face % 2]).peekable();
        crossed.peek().is_some()
            && crossed
                .all(|face| matches!(case.faces[face], Condition::MovingWall(_) | Condition::Velocity(_)))
    };
    directions(if at == 0 { 0 } else { cut }).filter(is_dragged).fold(cut, |cut, q| cut & !(1 << q))
}

/// The cut links of a cell's neighbours.
fn neighbourhood(problem: &Problem, layout: &Layout, cell: [usize; 3]) -> [u32; NEIGHBOURS] {
    std::array::from_fn(|neighbour| {
        let step = step_to(neighbour);
        let [x, y, z] = (0..3).fold(cell, |cell, axis| layout.moved(cell, axis, step[axis] as isize));
        let is_beyond =
            (0..3).any(|axis| step[axis] != 0 && !layout.wraps[axis] && [x, y, z][axis] == cell[axis]);
        match problem.geometry.pattern([y, z]).is_fluid(x) {
            false => u32::MAX,
            true if is_beyond => 0,
            true => cut_links(problem, [x, y, z]),
        }
    })
}

/// The fluid cells of a row that a wall may be near, with the numerators of their shares.
fn near_walls(
    problem: &Problem,
    layout: &Layout,
    crossings: &[Crossing],
    [y, z]: [usize; 2],
) -> Vec<(usize, Vec<u8>)> {
    let (geometry, mut xs) = (&problem.geometry, Vec::new());
    // The end of a thin wall may bar a path of a cell that has no cut link itself.
    for step in (0..NEIGHBOURS).map(step_to).filter(|&step| geometry.has_thin_walls || step == [0; 3]) {
        let [_, y, z] = (1..3).fold([0, y, z], |cell, axis| layout.moved(cell, axis, step[axis] as isize));
        xs.extend(
            geometry
                .pattern([y, z])
                .edges
                .iter()
                .map(|edge| layout.moved([edge.x as usize, y, z], 0, step[0] as isize)[0]),
        );
    }
    xs.sort_unstable();
    xs.dedup();
    let of_cell = |x: usize| {
        let cut = neighbourhood(problem, layout, [x, y, z]);
        let walls = walls(&cut);
        (x, crossings.iter().map(|crossing| numerator(crossing.share(&cut, walls))).collect())
    };
    xs.into_iter().filter(|&x| geometry.pattern([y, z]).is_fluid(x)).map(of_cell).collect()
}

impl<T: Float> Shares<T> {
    /// Those of a problem whose populations have this unit of density.
    pub fn new(problem: &Problem, unit: f64) -> Self {
        let (layout, crossings) = (Layout::new(problem), crossings(problem.lattice()));
        let (whole, plain) =
            (Region::whole(layout.size), crossings.iter().map(|it| numerator(it.plain_share())).collect());
        let (mut sets, mut numbers) = (
            vec![SOLID; whole.cells()],
            HashMap::<Vec<u8>, u32>::from([(plain, PLAIN), (vec![0; crossings.len()], SOLID)]),
        );
        for piece in whole.pieces(CELLS_AT_ONCE) {
            let rows = (0..piece.rows())
                .into_par_iter()
                .map(|row| near_walls(problem, &layout, &crossings, piece.row(row)));
            for (number, cells) in rows.collect::<Vec<_>>().into_iter().enumerate() {
                let [y, z] = piece.row(number);
                let row = &mut sets[layout.place([0, y, z])..];
                problem.geometry.pattern([y, z]).fluid.iter().for_each(|run| row[run.clone()].fill(PLAIN));
                for (x, shares) in cells {
                    let next = numbers.len() as u32;
                    row[x] = *numbers.entry(shares).or_insert(next);
                }
            }
        }
        let mut table = vec![T::default(); numbers.len() * crossings.len()];
        for (shares, number) in numbers {
            let set = table[number as usize * crossings.len()..].iter_mut();
            set.zip(shares)
                .for_each(|(out, share)| *out = T::from_f64(f64::from(share) / DENOMINATOR / unit));
        }
        Self { crossings, sets, table }
    }

    /// The set with this number.
    pub fn set(&self, number: u32) -> &[T] {
        &self.table[number as usize * self.crossings.len()..][..self.crossings.len()]
    }
}
