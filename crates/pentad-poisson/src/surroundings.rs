//! What the differences of a rank's slab need from outside it: the halos and the walls' values.

use crate::case::{Case, sample};
use pentad_core::Result;
use pentad_core::copier::Copier;
use pentad_core::device_array::DeviceArray;
use pentad_core::domain::Domain;
use pentad_core::number::Float;

/// The values on the walls beside a slab, by axis and side, on the solver's device.
#[derive(Default)]
pub struct WallValues(pub [[Option<DeviceArray<f64>>; 2]; 3]);

impl WallValues {
    /// Evaluates them.
    pub fn new(domain: &Domain, case: &Case) -> Result<Self> {
        let (slab, mut all) = (case.problem.slab(domain), Self::default());
        for wall in &case.walls {
            let region = slab.with_range(wall.axis, 0..1);
            let values =
                all.0[wall.axis][wall.side].insert(DeviceArray::zeros(&domain.backend, region.cells())?);
            if !wall.values.is_zero() {
                values
                    .fill(region, |piece, values| sample(&domain.backend.cpu, &wall.values, piece, values))?;
            }
        }
        Ok(all)
    }
}

/// By axis, the layers of a potential below and above a slab. One that no other rank holds is empty.
pub type Halos<T> = [[Vec<T>; 2]; 3];

/// Fetches the halos of a potential. Every rank must call it.
pub fn halos<T: Float>(domain: &Domain, case: &Case, potential: &DeviceArray<T>) -> Result<Halos<T>> {
    let (block, ranks, mut copier) = (case.problem.block(domain), &domain.ranks, Copier::on(domain.gpu()));
    let (slab, mut halos) = (block.owned, Halos::default());
    for (axis, halos) in halos.iter_mut().enumerate() {
        let [Some(below), Some(above)] = block.neighbours[axis] else { continue };
        let mut packed = DeviceArray::zeros(&domain.backend, slab.cells() / slab.size[axis])?;
        for (rank, index) in [(above, slab.range(axis).end - 1), (below, slab.start[axis])] {
            let layer = slab.with_range(axis, index..index + 1);
            copier.copy_arrays(layer, (potential, slab), (&mut packed, layer))?;
            ranks.send(rank, &packed.on_host()?)?;
        }
        *halos = [ranks.receive(below)?, ranks.receive(above)?];
    }
    Ok(halos)
}
