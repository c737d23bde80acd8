//! Values on a rank's block of a grid.

use crate::Result;
use crate::copier::Copier;
use crate::device_array::DeviceArray;
use crate::domain::Domain;
use crate::grid::{Region, Subdomain};
use bytemuck::Pod;

/// One `T` for each cell of a block and of its halos, on the run's device. An array as `T` gives a cell components.
#[derive(Debug)]
pub struct Field<T> {
    /// The cells.
    pub block: Subdomain,
    /// Their values, with axis 0 running fastest.
    pub values: DeviceArray<T>,
}

impl<T: Pod> Field<T> {
    /// A field of zeros.
    pub fn zeros(domain: &Domain, block: &Subdomain) -> Result<Self> {
        let values = DeviceArray::zeros(&domain.backend, Region::whole(block.size()).cells())?;
        Ok(Self { block: block.clone(), values })
    }

    /// All its cells, in local indices.
    pub fn region(&self) -> Region {
        Region::whole(self.block.size())
    }

    /// Fills the halos from the ranks that own their cells. All ranks must call it.
    pub fn exchange_halos(&mut self, domain: &Domain) -> Result<()> {
        let (exchange, whole) = (self.block.halo_exchange(domain), self.region());
        let mut copier = Copier::on(domain.gpu());
        exchange
            .start(1, |&part, message| copier.copy_arrays(part, (&self.values, whole), (message, part)))?;
        exchange
            .finish(1, |&part, message| copier.copy_arrays(part, (message, part), (&mut self.values, whole)))
    }
}

/// Some of the cells that a rank owns, for work that touches few. The list lies on the device, and so does its length.
#[derive(Debug)]
pub struct CellList {
    /// Each cell's place in the box of owned cells, or [`NONE`](Self::NONE). No cell comes twice. On the host, those
    /// of a row stand together.
    pub cells: DeviceArray<u32>,
    /// One number: the entries in use.
    pub len: DeviceArray<u32>,
    /// On a GPU, what finds a cell's entry. Each group of 32 consecutive cells of the block has a bit for each that is
    /// listed, and the entry of the first. The others follow it.
    pub groups: DeviceArray<[u32; 2]>,
}

impl CellList {
    /// An entry that is to be skipped.
    pub const NONE: u32 = u32::MAX;

    /// The device function that looks a cell up in the [`groups`](Self::groups).
    pub const CUDA_SOURCE: &str = include_str!("gpu/cell_list.cuh");

    /// An empty list of a block's cells, with room for so many entries.
    pub fn with_capacity(domain: &Domain, block: &Subdomain, capacity: usize) -> Result<Self> {
        let zeros = |len| DeviceArray::zeros(&domain.backend, len);
        let groups = domain.gpu().map_or(0, |_| Self::group_count(block));
        Ok(Self {
            cells: zeros(capacity)?,
            len: zeros(1)?,
            groups: DeviceArray::zeros(&domain.backend, groups)?,
        })
    }

    /// The [`groups`](Self::groups) of a block and its halos.
    pub fn group_count(block: &Subdomain) -> usize {
        Region::whole(block.size()).cells().div_ceil(32)
    }

    /// The entries in use, for an engine that runs on the CPU.
    pub fn host(&self) -> &[u32] {
        &self.cells.host()[..self.len.host()[0] as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::{Backend, Device};
    use crate::communicator::on_thread_ranks;

    #[test]
    fn every_halo_cell_gets_its_owner_s_value() {
        let (backend, parts) = (Backend::open(Device::Cpu, Some(1)).unwrap(), [2, 1, 3]);
        let wrong = on_thread_ranks(6, |ranks| {
            let domain = Domain::new(&backend, ranks, &parts).unwrap();
            let block =
                Subdomain::new([5, 2, 7], [true, true, false], parts, domain.ranks.rank(), 2).unwrap();
            let global = |cell: [usize; 3]| [0, 1, 2].map(|axis| block.to_global(axis, cell[axis]));
            let mut field = Field::<[usize; 3]>::zeros(&domain, &block).unwrap();
            let (whole, values) = (field.region(), field.values.as_mut_slice().unwrap());
            block.interior().iter().for_each(|cell| values[whole.index(cell)] = global(cell));
            field.exchange_halos(&domain).unwrap();
            whole
                .iter()
                .zip(field.values.to_vec().unwrap())
                .filter(|&(cell, value)| value != global(cell))
                .count()
        });
        assert_eq!(wrong, [0; 6]);
    }
}
