//! What a convolution multiplies each mode by.

/// The factor on each mode, by its places along the three axes.
#[derive(Clone, Debug)]
pub enum Multiplier<T> {
    /// `scale` over the sum of three levels, or 0 where that is 0.
    Inverse {
        /// The levels along each axis, such as the eigenvalues of a second derivative.
        levels: [Vec<T>; 3],
        /// The numerator.
        scale: T,
    },
    /// The entry at the sum of three offsets.
    Table {
        /// The offsets along each axis.
        offsets: [Vec<u64>; 3],
        /// The entries. Modes of opposite wave number share one.
        values: Vec<T>,
    },
}
