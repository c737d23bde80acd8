//! The registry of the numbers that a particle keeps for the whole run. Sorting, migration, ghosts, transfers to a GPU and restarts
//! all go through it.

/// The place of a column among a particle's properties.
#[derive(Clone, Copy)]
pub enum Property {
    /// In units of energy × (time/length)².
    Mass,
    /// A number that tells the tests whose it is.
    #[cfg(test)]
    Tag,
}

/// The number of properties.
pub const PROPERTIES: usize = 1 + cfg!(test) as usize;
