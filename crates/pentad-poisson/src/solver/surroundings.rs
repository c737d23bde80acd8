//! What the differences of a rank's slab need from outside it: the halos and the walls' values.

use crate::case::{Case, sample};
use pentad_core::Result;
use pentad_core::device_array::DeviceArray;
use pentad_core::domain::Domain;
use pentad_core::grid::Region;
use pentad_core::number::Float;

/// The layers around a slab, by axis and side. One that does not exist is empty.
#[derive(Default)]
pub struct Surroundings<T> {
    /// The potential that other ranks hold.
    pub halos: [[Vec<T>; 2]; 3],
    /// The values on the walls.
    pub walls: [[Vec<f64>; 2]; 3],
}

/// The values of one layer of a slab.
fn layer<T: Float>(values: &DeviceArray<T>, slab: Region, axis: usize, index: usize) -> Result<Vec<T>> {
    let run: usize = slab.size[..axis].iter().product();
    let mut layer = vec![T::default(); slab.cells() / slab.size[axis]];
    for (number, part) in layer.chunks_mut(run).enumerate() {
        values.read((number * slab.size[axis] + index) * run, part)?;
    }
    Ok(layer)
}

impl<T: Float> Surroundings<T> {
    /// Fetches the halos of a potential and evaluates the walls. Every rank must call it.
    pub fn new(domain: &Domain, case: &Case, potential: &DeviceArray<T>) -> Result<Self> {
        let (block, ranks, mut around) = (case.problem.block(domain), &domain.ranks, Self::default());
        let slab = block.owned;
        for (axis, halos) in around.halos.iter_mut().enumerate() {
            let [Some(below), Some(above)] = block.neighbours[axis] else { continue };
            for (rank, index) in [(above, slab.size[axis] - 1), (below, 0)] {
                ranks.send(rank, &layer(potential, slab, axis, index)?)?;
            }
            *halos = [ranks.receive(below)?, ranks.receive(above)?];
        }
        for wall in &case.walls {
            let (region, values) =
                (slab.with_range(wall.axis, 0..1), &mut around.walls[wall.axis][wall.side]);
            values.resize(region.cells(), 0.0);
            sample(&domain.backend.cpu, &wall.values, region, values);
        }
        Ok(around)
    }
}
