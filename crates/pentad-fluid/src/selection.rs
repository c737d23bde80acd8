//! Evenly spaced cells of the grid, and a rank's share of them in pieces.

use pentad_core::grid::{Region, Subdomain};

/// A box of cells, of which one in `stride` is taken along each axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Selection {
    /// The first cell, in global indices.
    pub first: [usize; 3],
    pub stride: usize,
    /// The cells that are taken along each axis.
    pub count: [usize; 3],
}

/// Some cells of a selection that one rank owns.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    /// The smallest box around them, in local indices.
    pub region: Region,
    /// Their indices within the selection.
    pub place: Region,
    pub stride: usize,
}

impl Selection {
    /// The cell in the middle of each `stride` of a box that is not empty.
    pub fn new(region: Region, stride: usize) -> Self {
        let skipped = region.size.map(|side| (stride.min(side) - 1) / 2);
        Self {
            first: [0, 1, 2].map(|axis| region.start[axis] + skipped[axis]),
            stride,
            count: [0, 1, 2].map(|axis| (region.size[axis] - skipped[axis]).div_ceil(stride)),
        }
    }

    /// The number of cells that are taken.
    pub fn cells(&self) -> usize {
        self.count.iter().product()
    }

    /// The place of a cell of the grid in the selection's array, if it is taken.
    pub fn place_of(&self, cell: [usize; 3]) -> Option<usize> {
        (0..3).rev().try_fold(0, |place, axis| {
            let way = cell[axis].checked_sub(self.first[axis])?;
            let index = way / self.stride;
            (way.is_multiple_of(self.stride) && index < self.count[axis])
                .then(|| place * self.count[axis] + index)
        })
    }

    /// The cells that a rank owns, in order. The region of a piece has at most so many rows.
    pub fn pieces(self, block: &Subdomain, rows: usize) -> impl Iterator<Item = Piece> {
        let Self { first, stride, count } = self;
        let own = (0..3).fold(Region::whole(count), |own, axis| {
            let before = |index: usize| index.saturating_sub(first[axis]).div_ceil(stride).min(count[axis]);
            own.with_range(axis, before(block.owned.range(axis).start)..before(block.owned.range(axis).end))
        });
        // A stride leaves out whole layers, which no region should hold.
        let layers = if stride == 1 { own.size[2].max(1) } else { 1 };
        let slabs = own.range(2).step_by(layers).map(move |z| own.with_range(2, z..z + layers));
        let places = slabs.filter(|slab| slab.cells() > 0);
        places.flat_map(move |slab| slab.pieces(rows / stride * slab.size[0])).map(move |place| {
            let start = [0, 1, 2].map(|axis| {
                first[axis] + place.start[axis] * stride - block.owned.start[axis] + block.margin(axis, 0)
            });
            Piece {
                region: Region { start, size: place.size.map(|side| (side - 1) * stride + 1) },
                place,
                stride,
            }
        })
    }
}

impl Piece {
    /// The cells of its row with this number, in local indices.
    pub fn row(&self, number: usize) -> impl Iterator<Item = [usize; 3]> + use<> {
        let [y, z] = Region::whole(self.place.size).row(number).map(|index| index * self.stride);
        let (y, z) = (self.region.start[1] + y, self.region.start[2] + z);
        self.region.range(0).step_by(self.stride).map(move |x| [x, y, z])
    }
}

#[test]
fn the_pieces_of_all_ranks_hold_each_selected_cell_once() {
    for (stride, rows) in [(1, 1), (1, 100), (2, 5), (3, 100), (40, 2)] {
        let selection = Selection::new(Region { start: [1, 2, 0], size: [9, 5, 11] }, stride);
        let mut seen = vec![0; selection.cells()];
        for rank in 0..6 {
            let block = Subdomain::new([11, 8, 13], [true; 3], [2, 1, 3], rank, 2).unwrap();
            for piece in selection.pieces(&block, rows) {
                assert!(piece.region.rows() <= rows);
                let cells = (0..piece.place.rows()).flat_map(|row| piece.row(row));
                for (cell, index) in cells.zip(piece.place.iter()) {
                    let place = selection.place_of([0, 1, 2].map(|axis| block.to_global(axis, cell[axis])));
                    assert_eq!(place, Some(Region::whole(selection.count).index(index)));
                    seen[place.unwrap()] += 1;
                }
            }
        }
        assert!(seen.iter().all(|&times| times == 1), "{stride}: {seen:?}");
    }
}
