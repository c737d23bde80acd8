//! The division of space among ranks.

/// A Cartesian grid of ranks, as the number along each axis. Their numbers run fastest along the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decomposition<const N: usize>(pub [usize; N]);

impl<const N: usize> Decomposition<N> {
    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.0.iter().product()
    }

    /// The place of a rank along each axis.
    pub fn coordinates(&self, mut rank: usize) -> [usize; N] {
        self.0.map(|count| {
            let coordinate = rank % count;
            rank /= count;
            coordinate
        })
    }

    /// The rank at some coordinates.
    pub fn rank_at(&self, coordinates: [usize; N]) -> usize {
        (0..N).rev().fold(0, |rank, axis| rank * self.0[axis] + coordinates[axis])
    }

    /// The ranks that differ from one only along an axis, in order, with that one among them.
    pub fn ranks_along(&self, rank: usize, axis: usize) -> impl Iterator<Item = usize> + use<N> {
        let (this, mut coordinates) = (*self, self.coordinates(rank));
        (0..self.0[axis]).map(move |index| {
            coordinates[axis] = index;
            this.rank_at(coordinates)
        })
    }

    /// The ranks below and above one along an axis. There are none if the axis is not split.
    pub fn neighbours(&self, rank: usize, axis: usize, is_periodic: bool) -> [Option<usize>; 2] {
        let (count, index) = (self.0[axis], self.coordinates(rank)[axis]);
        let sides = [(index > 0, index + count - 1), (index + 1 < count, index + 1)];
        sides.map(|(is_inside, other)| {
            self.ranks_along(rank, axis).nth(other % count).filter(|_| is_inside || is_periodic && count > 1)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_know_their_places_and_their_neighbours() {
        let grid = Decomposition([2, 1, 3]);
        assert!((0..grid.size()).all(|rank| grid.rank_at(grid.coordinates(rank)) == rank));
        assert_eq!(grid.coordinates(5), [1, 0, 2]);
        assert_eq!(Vec::from_iter(grid.ranks_along(3, 2)), [1, 3, 5]);
        assert_eq!(grid.neighbours(5, 2, true), [Some(3), Some(1)]);
        assert_eq!(grid.neighbours(5, 2, false), [Some(3), None]);
        assert_eq!(grid.neighbours(5, 1, true), [None; 2]);
    }
}
