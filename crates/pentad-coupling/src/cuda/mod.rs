//! The CUDA engine: one typed wrapper for each kernel of `passes.cu`.

mod source;

use crate::case::Case;
use crate::engine::{Arrays, Content, Engine, Listing, Particles, Quantity};
use crate::grid::Grid;
use pentad_core::device_array::DeviceArray;
use pentad_core::field::{CellList, Field};
use pentad_core::gpu::{Address, Arg, Buffer, ConstPointer, Gpu, Kernel, Pointer};
use pentad_core::grid::{Region, Subdomain};
use pentad_core::{Result, cuda_struct};
use pentad_particles::coupled::Kinematics;

/// The threads of a block.
const BLOCK: usize = 128;

cuda_struct! {
    /// A [`Listing`].
    struct List {
        groups: Pointer<u32>,
        cells: Pointer<u32>,
        len: Pointer<u32>,
        values: Pointer<f64>,
    }
}

cuda_struct! {
    /// The [`Arrays`], which every kernel takes.
    struct World {
        grid: Grid,
        flow: List,
        fluxes: List,
        mean_flow: ConstPointer<f64>,
        sums: Pointer<u64>,
        shared: Pointer<u32>,
        walls: ConstPointer<u8>,
        near_walls: ConstPointer<u8>,
        face_velocities: ConstPointer<f64>,
        coefficients: ConstPointer<f64>,
    }
}

cuda_struct! {
    /// The [`Particles`] of a step.
    struct Batch {
        records: Pointer<Kinematics>,
        len: u64,
        counter: u64,
    }
}

cuda_struct! {
    /// A region's [`Content`] on its way to or from another rank.
    struct Message {
        words: Pointer<u64>,
        start: [u32; 3],
        size: [u32; 3],
        content: u32,
        is_incoming: u32,
    }
}

/// Couples particles on a GPU.
pub struct CudaEngine {
    mark: Kernel,
    /// For each [`Quantity`].
    list: [Kernel; 2],
    transfer: [Kernel; 2],
    deposit: Kernel,
    share: Kernel,
    respond: Kernel,
    is_read: [bool; 2],
    /// A bit for each cell that has been marked twice for its flow, in the list's groups.
    shared: Buffer<u32>,
}

impl CudaEngine {
    pub fn new(gpu: &Gpu, case: &Case, block: &Subdomain, is_split: bool) -> Result<Self> {
        let module = gpu.compile("coupling", &source::module(case, is_split))?;
        Ok(Self {
            mark: module.kernel("mark")?,
            list: [module.kernel("list_flow")?, module.kernel("list_fluxes")?],
            transfer: [module.kernel("transfer_flow")?, module.kernel("transfer_fluxes")?],
            deposit: module.kernel("deposit")?,
            share: module.kernel("share")?,
            respond: module.kernel("respond")?,
            is_read: Quantity::ALL.map(|quantity| quantity.is_read(case)),
            shared: gpu.zeroed(if Quantity::Flow.is_read(case) {
                CellList::group_count(block)
            } else {
                0
            })?,
        })
    }

    /// Queues a kernel with so many threads, and with an argument after the world.
    ///
    /// # Safety
    ///
    /// The kernel takes such an argument, which is within the bounds of what it names.
    unsafe fn launch(
        &self,
        kernel: &Kernel,
        threads: usize,
        arrays: &Arrays,
        more: Option<Arg<'_>>,
    ) -> Result<()> {
        let [flow, fluxes] = arrays.listings.each_ref().map(|Listing { list, values, .. }| List {
            groups: Address::at(list.groups.address()),
            cells: Address::to(list.cells.buffer()),
            len: Address::to(list.len.buffer()),
            values: Address::at(values.address()),
        });
        let of_cells =
            |field: &Option<Field<u8>>| Address::at(field.as_ref().map_or(0, |field| field.values.address()));
        let world = World {
            grid: arrays.grid,
            flow,
            fluxes,
            mean_flow: Address::at(arrays.mean_flow.address()),
            sums: Address::at(arrays[Quantity::Flow].sums.address()),
            shared: Address::to(&self.shared),
            walls: of_cells(&arrays.walls),
            near_walls: of_cells(&arrays.near_walls),
            face_velocities: Address::at(arrays.face_velocities.table.address()),
            coefficients: Address::to(arrays.coefficients.buffer()),
        };
        let arguments = [Arg::value(&world), more.unwrap_or(Arg::value(&0))];
        // SAFETY: the caller's promise. Indices of cells are clamped to the block, and the lists have room for all that are marked.
        unsafe {
            kernel.launch(
                [threads.div_ceil(BLOCK), 1, 1],
                BLOCK,
                &arguments[..1 + usize::from(more.is_some())],
            )
        }
    }

    fn for_particles(&self, kernel: &Kernel, arrays: &Arrays, particles: &Particles<'_>) -> Result<()> {
        let &Particles { ref records, len, counter } = particles;
        assert!(len <= records.len());
        let batch = Batch { records: Address::to(records.buffer()), len: len as u64, counter };
        // SAFETY: the passes over particles take a batch, and there are so many records.
        unsafe { self.launch(kernel, len, arrays, Some(Arg::value(&batch))) }
    }

    fn transfer(
        &self,
        arrays: &Arrays,
        quantity: Quantity,
        content: Content,
        region: Region,
        words: &DeviceArray<i64>,
        is_incoming: bool,
    ) -> Result<()> {
        assert!(
            words.len() == region.cells() * content.width()
                && Region::whole(arrays.block.size()).overlap(&region) == Some(region)
        );
        let [start, size] = [region.start, region.size].map(|corner| corner.map(|index| index as u32));
        let message = Message {
            words: Address::at(words.address()),
            start,
            size,
            content: content as u32,
            is_incoming: is_incoming.into(),
        };
        // SAFETY: the region lies in the block, and there are words for each of its cells.
        unsafe {
            self.launch(&self.transfer[quantity as usize], region.cells(), arrays, Some(Arg::value(&message)))
        }
    }
}

impl Engine for CudaEngine {
    fn mark(&mut self, arrays: &mut Arrays, particles: &Particles<'_>) -> Result<()> {
        for (listing, _) in arrays.listings.iter_mut().zip(self.is_read).filter(|&(_, is_read)| is_read) {
            listing.list.groups.clear()?;
        }
        self.shared.clear()?;
        self.for_particles(&self.mark, arrays, particles)
    }

    fn list(&mut self, arrays: &mut Arrays, quantity: Quantity) -> Result<()> {
        arrays[quantity].list.len.clear()?;
        let groups = arrays[quantity].list.groups.len();
        // SAFETY: the kernel takes the number of the groups.
        unsafe {
            self.launch(&self.list[quantity as usize], groups, arrays, Some(Arg::value(&(groups as u32))))
        }
    }

    fn deposit(&mut self, arrays: &mut Arrays, particles: &Particles<'_>) -> Result<()> {
        self.for_particles(&self.deposit, arrays, particles)
    }

    fn share(&mut self, arrays: &mut Arrays) -> Result<()> {
        // SAFETY: the kernel takes the world alone.
        unsafe { self.launch(&self.share, arrays[Quantity::Flow].sums.len(), arrays, None) }
    }

    fn respond(&mut self, arrays: &mut Arrays, particles: &mut Particles<'_>) -> Result<()> {
        self.for_particles(&self.respond, arrays, particles)
    }

    fn pack(
        &mut self,
        arrays: &Arrays,
        quantity: Quantity,
        content: Content,
        region: Region,
        message: &mut DeviceArray<i64>,
    ) -> Result<()> {
        self.transfer(arrays, quantity, content, region, message, false)
    }

    fn unpack(
        &mut self,
        arrays: &mut Arrays,
        quantity: Quantity,
        content: Content,
        region: Region,
        message: &DeviceArray<i64>,
    ) -> Result<()> {
        self.transfer(arrays, quantity, content, region, message, true)
    }
}
