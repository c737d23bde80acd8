//! The CUDA engine: one typed wrapper for each kernel of `passes.cu`.

mod source;

use crate::case::Case;
use crate::engine::{Arrays, Content, Engine, Particles};
use crate::grid::Grid;
use pentad_core::device_array::DeviceArray;
use pentad_core::gpu::{Address, Arg, ConstPointer, Gpu, Kernel, Pointer};
use pentad_core::grid::Region;
use pentad_core::{Result, cuda_struct};
use pentad_particles::coupled::Kinematics;

/// The threads of a block.
const BLOCK: usize = 128;

cuda_struct! {
    /// The [`Arrays`], which every kernel takes.
    struct World {
        grid: Grid,
        groups: Pointer<u32>,
        shared: Pointer<u32>,
        walls: ConstPointer<u8>,
        face_velocities: ConstPointer<f64>,
        coefficients: ConstPointer<f64>,
        cells: Pointer<u32>,
        len: Pointer<u32>,
        sums: Pointer<u64>,
        values: Pointer<f64>,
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
    list: Kernel,
    deposit: Kernel,
    share: Kernel,
    respond: Kernel,
    transfer: Kernel,
}

/// Queues a kernel with so many threads, and with an argument after the world.
///
/// # Safety
///
/// The kernel takes such an argument, which is within the bounds of what it names.
unsafe fn launch(kernel: &Kernel, threads: usize, arrays: &Arrays, more: Option<Arg<'_>>) -> Result<()> {
    let world = World {
        grid: arrays.grid,
        groups: Address::at(arrays.list.groups.address()),
        shared: Address::to(arrays.shared.buffer()),
        walls: Address::at(arrays.walls.as_ref().map_or(0, |walls| walls.values.address())),
        face_velocities: Address::at(arrays.face_velocities.table.address()),
        coefficients: Address::to(arrays.coefficients.buffer()),
        cells: Address::to(arrays.list.cells.buffer()),
        len: Address::to(arrays.list.len.buffer()),
        sums: Address::at(arrays.sums.address()),
        values: Address::at(arrays.values.address()),
    };
    let arguments = [Arg::value(&world), more.unwrap_or(Arg::value(&0))];
    // SAFETY: the caller's promise. Indices of cells are clamped to the block, and the list has room for all that are marked.
    unsafe {
        kernel.launch([threads.div_ceil(BLOCK), 1, 1], BLOCK, &arguments[..1 + usize::from(more.is_some())])
    }
}

fn for_particles(
    kernel: &Kernel,
    arrays: &Arrays,
    &Particles { ref records, len, counter }: &Particles<'_>,
) -> Result<()> {
    assert!(len <= records.len());
    let batch = Batch { records: Address::to(records.buffer()), len: len as u64, counter };
    // SAFETY: the passes over particles take a batch, and there are so many records.
    unsafe { launch(kernel, len, arrays, Some(Arg::value(&batch))) }
}

impl CudaEngine {
    pub fn new(gpu: &Gpu, case: &Case, is_split: bool) -> Result<Self> {
        let module = gpu.compile("coupling", &source::module(case, is_split))?;
        Ok(Self {
            mark: module.kernel("mark")?,
            list: module.kernel("list")?,
            deposit: module.kernel("deposit")?,
            share: module.kernel("share")?,
            respond: module.kernel("respond")?,
            transfer: module.kernel("transfer")?,
        })
    }

    fn transfer(
        &self,
        arrays: &Arrays,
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
        unsafe { launch(&self.transfer, region.cells(), arrays, Some(Arg::value(&message))) }
    }
}

impl Engine for CudaEngine {
    fn mark(&mut self, arrays: &mut Arrays, particles: &Particles<'_>) -> Result<()> {
        arrays.list.groups.clear()?;
        arrays.shared.clear()?;
        for_particles(&self.mark, arrays, particles)
    }

    fn list(&mut self, arrays: &mut Arrays) -> Result<()> {
        arrays.list.len.clear()?;
        let groups = arrays.list.groups.len();
        // SAFETY: the kernel takes the number of the groups.
        unsafe { launch(&self.list, groups, arrays, Some(Arg::value(&(groups as u32)))) }
    }

    fn deposit(&mut self, arrays: &mut Arrays, particles: &Particles<'_>) -> Result<()> {
        for_particles(&self.deposit, arrays, particles)
    }

    fn share(&mut self, arrays: &mut Arrays) -> Result<()> {
        // SAFETY: the kernel takes the world alone.
        unsafe { launch(&self.share, arrays.sums.len(), arrays, None) }
    }

    fn respond(&mut self, arrays: &mut Arrays, particles: &mut Particles<'_>) -> Result<()> {
        for_particles(&self.respond, arrays, particles)
    }

    fn pack(
        &mut self,
        arrays: &Arrays,
        content: Content,
        region: Region,
        message: &mut DeviceArray<i64>,
    ) -> Result<()> {
        self.transfer(arrays, content, region, message, false)
    }

    fn unpack(
        &mut self,
        arrays: &mut Arrays,
        content: Content,
        region: Region,
        message: &DeviceArray<i64>,
    ) -> Result<()> {
        self.transfer(arrays, content, region, message, true)
    }
}
