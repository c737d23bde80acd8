//! Staggered quarks: their links, their operator, and its inverse.

pub mod inverse;
mod iteration;
pub mod operator;
pub mod smearing;
pub mod vectors;

use crate::engine::Engine;
use crate::field::{Field, Format};
use pentad_core::Result;

/// A batch of vectors on all sites, as their even halves and their odd halves.
pub struct Batch(pub [Vec<Field>; 2]);

impl Batch {
    /// So many vectors of zeros.
    pub fn new(engine: &Engine, count: usize, format: Format) -> Result<Self> {
        Ok(Self([engine.fields(count, format)?, engine.fields(count, format)?]))
    }

    /// Sets every vector to zero.
    pub fn clear(&mut self) -> Result<()> {
        self.0.iter_mut().flatten().try_for_each(Field::clear)
    }
}
