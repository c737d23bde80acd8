//! Copies of boxes between arrays.

use crate::device_array::{DeviceArray, Place};
use crate::gpu::{Arg, Buffer, CudaStruct, Gpu, Kernel};
use crate::grid::Region;
use crate::{Result, cuda_struct};
use bytemuck::Pod;

const THREADS: usize = 256;

/// The bytes that a thread of each kernel moves.
const UNITS: [u64; 4] = [16, 8, 4, 1];

cuda_struct! {
    /// A box in an array. Distances count the units that a thread moves.
    struct Side {
        address: u64,
        row: u64,
        layer: u64,
    }
}

cuda_struct! {
    struct BoxCopy {
        from: Side,
        to: Side,
        width: u64,
        height: u64,
        units: u64,
    }
}

/// Copies boxes on a stream. Its kernels are compiled when they are first needed.
#[derive(Debug)]
pub struct Copier {
    gpu: Option<Gpu>,
    kernels: Vec<Kernel>,
}

impl Copier {
    /// A copier for this stream.
    pub fn new(gpu: &Gpu) -> Self {
        Self::on(Some(gpu))
    }

    /// A copier for a stream, or for the host.
    pub fn on(gpu: Option<&Gpu>) -> Self {
        Self { gpu: gpu.cloned(), kernels: Vec::new() }
    }

    /// [`copy`](Self::copy) between two arrays on the copier's device.
    pub fn copy_arrays<T: Pod>(
        &mut self,
        part: Region,
        (from, giver): (&DeviceArray<T>, Region),
        (to, taker): (&mut DeviceArray<T>, Region),
    ) -> Result<()> {
        if let Place::Gpu(to) = &mut to.0 {
            return self.copy(part, (from.buffer(), giver), (to, taker));
        }
        part.copy((from.host(), giver), (to.host_mut(), taker));
        Ok(())
    }

    /// Queues the copy of a box from one array to another, each with the box that it holds.
    pub fn copy<T>(
        &mut self,
        part: Region,
        from: (&Buffer<T>, Region),
        to: (&mut Buffer<T>, Region),
    ) -> Result<()> {
        if part.cells() == 0 {
            return Ok(());
        }
        if self.kernels.is_empty() {
            let source = Side::declaration() + &BoxCopy::declaration() + include_str!("copier.cu");
            let module = self.gpu.as_ref().unwrap_or(from.0.gpu()).compile("regions", &source)?;
            self.kernels =
                UNITS.iter().map(|unit| module.kernel(&format!("copy_{unit}"))).collect::<Result<_>>()?;
        }
        let sides = [from, (&*to.0, to.1)].map(|(buffer, held)| {
            assert!(held.cells() <= buffer.len() && held.overlap(&part) == Some(part));
            let [first, row, layer] = [held.index(part.start), held.size[0], held.size[0] * held.size[1]]
                .map(|elements| (elements * size_of::<T>()) as u64);
            [buffer.address() + first, row, layer]
        });
        let width = (part.size[0] * size_of::<T>()) as u64;
        let bits = sides.as_flattened().iter().fold(width, |bits, number| bits | number);
        let choice = UNITS.iter().take_while(|&&unit| bits % unit != 0).count();
        let (kernel, unit) = (&self.kernels[choice], UNITS[choice]);
        let units = part.cells() * size_of::<T>() / unit as usize;
        let [from, to] =
            sides.map(|[address, row, layer]| Side { address, row: row / unit, layer: layer / unit });
        let job = BoxCopy { from, to, width: width / unit, height: part.size[1] as u64, units: units as u64 };
        // SAFETY: the box lies in both arrays, which the borrows keep apart, and the unit divides every distance.
        unsafe { kernel.launch([units.div_ceil(THREADS), 1, 1], THREADS, &[Arg::value(&job)]) }
    }
}
