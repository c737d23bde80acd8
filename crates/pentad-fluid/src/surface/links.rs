//! The cut links of one body in the whole grid, by their cells.

use crate::case::frame::Frame;
use crate::lattice::C;
use bytemuck::{Pod, Zeroable};
use std::collections::HashMap;
use std::ops::Range;

/// A link that a body cuts.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Link {
    /// Its fluid cell, in global indices.
    pub cell: [i32; 3],
    /// The direction of the population that comes back along it.
    pub q: u32,
    /// The wall's distance from the cell, as a share of the link.
    pub fraction: f64,
    /// The sum of the two populations on it, less their weights.
    pub momentum: f64,
}

impl Link {
    /// Its direction from the wall to the cell.
    pub fn velocity(&self) -> [i32; 3] {
        C[self.q as usize]
    }

    /// The position of its wall, if it belongs to this image of its cell.
    pub fn wall(&self, cell: [i32; 3]) -> [f64; 3] {
        [0, 1, 2].map(|a| f64::from(cell[a]) - self.fraction * f64::from(self.velocity()[a]))
    }
}

/// Links in an order that does not depend on the ranks that they came from.
pub struct Links<'a> {
    frame: &'a Frame,
    pub all: Vec<Link>,
    by_cell: HashMap<[i32; 3], Range<usize>>,
}

impl<'a> Links<'a> {
    pub fn new(frame: &'a Frame, mut all: Vec<Link>) -> Self {
        all.sort_unstable_by_key(|&Link { cell: [x, y, z], q, .. }| (z, y, x, q));
        let mut by_cell = HashMap::new();
        for (index, link) in all.iter().enumerate() {
            by_cell.entry(link.cell).or_insert(index..index).end = index + 1;
        }
        Self { frame, all, by_cell }
    }

    /// Whether the cells with this index along an axis exist, or are periodic images.
    pub fn has_layer(&self, axis: usize, index: i32) -> bool {
        self.frame.periodic[axis] || (0..self.frame.cells[axis] as i32).contains(&index)
    }

    /// The links of a cell. Beyond a face that is not periodic, the body goes on as it meets the face.
    pub fn at(&self, cell: [i32; 3]) -> &[Link] {
        let inside = [0, 1, 2].map(|a| {
            let side = self.frame.cells[a] as i32;
            if self.frame.periodic[a] { cell[a].rem_euclid(side) } else { cell[a].clamp(0, side - 1) }
        });
        self.by_cell.get(&inside).map_or(&[], |range| &self.all[range.clone()])
    }
}
