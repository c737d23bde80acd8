//! Fields and passes on a GPU. Extents are arguments, so a kernel is compiled once for all lattices.

mod arguments;
mod source;
pub mod staples;
mod transfer;

use crate::field::{Format, Memory};
use crate::lattice::{Lattice, volume};
use crate::program::{Arguments, Listing};
use arguments::{Job, LocalBox, Transfer};
use bytemuck::Pod;
use pentad_core::Result;
use pentad_core::gpu::{Arg, Buffer, CompileQueue, CudaStruct, Gpu, Kernel, QueuedModule};
use pentad_core::solver::{Precision, Zone};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

/// The threads of a program's block.
const THREADS: usize = 128;

/// The most threads that finish one sum.
const FINISHERS: usize = 1024;

/// Buffers that grow to the largest need so far.
struct Staging {
    sites: Buffer<u32>,
    values: Buffer<u8>,
    /// The sums of a pass, and then the warps' shares of them.
    sums: Buffer<f64>,
}

/// A program in its card's queue.
pub struct SiteKernel {
    name: &'static str,
    module: QueuedModule,
    kernel: OnceLock<Result<Kernel>>,
    precision: Precision,
    sums: usize,
}

impl SiteKernel {
    fn kernel(&self) -> Result<&Kernel> {
        self.kernel.get_or_init(|| self.module.get()?.kernel(self.name)).as_ref().map_err(Clone::clone)
    }
}

/// A rank's box on a GPU.
pub struct Card {
    gpu: Gpu,
    pub queue: CompileQueue,
    lattice: Lattice,
    transfer: Kernel,
    finish_sums: Kernel,
    staging: Mutex<Staging>,
}

impl Card {
    pub fn new(gpu: &Gpu, lattice: &Lattice) -> Result<Self> {
        let preamble = source::preamble(Precision::F64) + &Transfer::declaration();
        let kernels = include_str!("common.cu");
        let module =
            gpu.compile("qcd-common", &format!("#define FINISHERS {FINISHERS}\n{preamble}{kernels}"))?;
        Ok(Self {
            gpu: gpu.clone(),
            queue: CompileQueue::new(gpu),
            lattice: lattice.clone(),
            transfer: module.kernel("transfer")?,
            finish_sums: module.kernel("finish_sums")?,
            staging: Mutex::new(Staging {
                sites: gpu.zeroed(0)?,
                values: gpu.zeroed(0)?,
                sums: gpu.zeroed(0)?,
            }),
        })
    }

    /// The slots of a whole field or of a half one, which fill whole warps.
    fn slots(&self, is_half: bool) -> usize {
        (volume(self.lattice.local) / 2).next_multiple_of(32) * if is_half { 1 } else { 2 }
    }

    fn staging(&self) -> MutexGuard<'_, Staging> {
        self.staging.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn reserve<T: Pod>(&self, buffer: &mut Buffer<T>, len: usize) -> Result<()> {
        if buffer.len() < len {
            *buffer = self.gpu.zeroed(len)?;
        }
        Ok(())
    }

    pub fn allocate(&self, format: Format) -> Result<Memory> {
        self.gpu.zeroed(self.slots(format.is_half) * format.bytes()).map(Memory::Device)
    }

    pub fn enqueue(&self, name: &'static str, listing: &Listing, precision: Precision) -> SiteKernel {
        let module =
            self.queue.push(&format!("qcd-{name}"), source::kernel(name, listing, precision, THREADS));
        SiteKernel { name, module, kernel: OnceLock::new(), precision, sums: listing.sums }
    }

    fn box_of(&self, Arguments { axes, parity, zone, .. }: &Arguments) -> LocalBox {
        let (lattice, [x, y, z, _]) = (&self.lattice, self.lattice.local);
        let each = |number: &dyn Fn(usize) -> usize| axes.map(|axis| number(axis) as i32);
        LocalBox {
            extent: each(&|axis| lattice.local[axis]),
            stride: each(&|axis| [1, x, x * y / 2, x * y / 2 * z][axis]),
            shift: each(&|axis| usize::from(axis == 1)),
            begin: each(&|axis| lattice.owned(axis).start),
            end: each(&|axis| lattice.owned(axis).end),
            interior_begin: each(&|axis| lattice.interior(axis).start),
            interior_end: each(&|axis| lattice.interior(axis).end),
            pairs: (volume(lattice.local) / 2) as u32,
            parity: parity.map_or(-1, |parity| parity as i32),
            is_split: lattice.is_split().into(),
            zone: *zone as i32,
        }
    }

    /// Queues a pass. If it has sums, waits for them.
    ///
    /// # Safety
    /// The addresses are those of this card's fields with the program's formats, and no output is among
    /// the other fields.
    pub unsafe fn run(&self, site: &SiteKernel, arguments: &Arguments) -> Result<Vec<f64>> {
        let blocks = self.slots(arguments.parity.is_some()).div_ceil(THREADS);
        let (warps, staging) = (blocks * THREADS / 32, &mut *self.staging());
        self.reserve(&mut staging.sums, site.sums * (1 + warps))?;
        let shares = staging.sums.address() + 8 * site.sums as u64;

        let Arguments { fields, constants, .. } = arguments;
        let job = Job::default().with(self.box_of(arguments), shares, fields, constants, site.precision);
        // SAFETY: the source declares the same `Job`, and the caller vouches for the fields.
        unsafe { site.kernel()?.launch([blocks, 1, 1], THREADS, &[Arg::values(&job.bytes)])? };
        if arguments.zone == Zone::Interior {
            return Ok(Vec::new());
        }

        let (mut sums, count) = (vec![0.0; site.sums], warps as u32);
        let finishing = [Arg::value(&shares), Arg::value(&count), Arg::of(&staging.sums)];
        let threads = warps.div_ceil(4).next_power_of_two().min(FINISHERS);
        // SAFETY: the buffer has room for the sums and for their shares.
        unsafe { self.finish_sums.launch([site.sums, 1, 1], threads, &finishing)? };
        staging.sums.read(0, &mut sums)?;
        Ok(sums)
    }
}
