//! Fields and passes on the CPU, with SIMD across sites.

mod block;
mod bytecode;
mod layout;
mod worker;

pub use bytecode::Bytecode;
pub use layout::is_checkered;

use crate::algebra::lanes::LANES;
use crate::field::{Element, Field, Format, Memory};
use crate::lattice::Lattice;
use crate::program::Arguments;
use block::Stored;
use layout::Layout;
use pentad_core::Result;
use pentad_core::backend::{Cpu, pages};
use pentad_core::grid::share;
use pentad_core::solver::Zone;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use worker::{Task, Worker};

/// The blocks whose terms are summed first. It is fixed, so that no sum depends on the threads.
const STRETCH: usize = 16;

/// A pass over fewer blocks is done before other threads could wake up.
const FEWEST_SHARED: usize = 64;

/// The bytes by which fields start further into their pages, one after another. Otherwise the same block of
/// all fields would compete for the same sets of the caches.
const STAGGER: usize = (5 * 64 + 19) * 64;

/// The size of a large page.
const LARGE_PAGE: usize = 2 << 20;

/// A rank's box on the CPU.
pub struct Host {
    cpu: Cpu,
    layout: Layout,
    threads: Vec<Mutex<Worker>>,
    allocated: AtomicUsize,
}

impl Host {
    pub fn new(cpu: &Cpu, lattice: &Lattice) -> Self {
        let threads = (0..cpu.threads()).map(|_| Mutex::default()).collect();
        Self { cpu: cpu.clone(), layout: Layout::new(lattice), threads, allocated: AtomicUsize::new(0) }
    }

    pub fn allocate(&self, format: Format) -> Result<Memory> {
        let size = self.layout.blocks(format.is_half) * LANES * format.bytes();
        // Linux gives large pages throughout only to a mapping that is a whole number of them.
        let (span, page) = if size < LARGE_PAGE / 2 { (4 << 10, 1) } else { (128 << 10, LARGE_PAGE) };
        let skipped = self.allocated.fetch_add(1, Ordering::Relaxed) * STAGGER % span;
        Ok(Memory::Host(pages((skipped + size).next_multiple_of(page))?, skipped))
    }

    /// Runs a bytecode and returns its sums.
    ///
    /// # Safety
    /// The addresses are those of this host's fields with the bytecode's formats, and nothing else touches
    /// the outputs meanwhile.
    pub unsafe fn run(&self, bytecode: &Bytecode, arguments: &Arguments) -> Vec<f64> {
        let turns = self.layout.blocks(arguments.parity.is_some());
        let threads = if turns < FEWEST_SHARED { 1 } else { self.threads.len() };
        let own = |thread: usize| self.threads[thread].lock().unwrap_or_else(PoisonError::into_inner);
        let task = Task { level: self.cpu.level, layout: &self.layout, bytecode, arguments };
        // A zone may lie anywhere, so its stretches are assigned to the threads in turn.
        let (stretches, count) = (turns.div_ceil(STRETCH), bytecode.sums);
        let assigned = |thread: usize| match arguments.zone {
            Zone::Whole => share(stretches, threads, thread).step_by(1),
            _ => (thread..stretches).step_by(threads),
        };
        let work = |thread: usize| {
            let mut worker = own(thread);
            worker.prepare(task);
            for stretch in assigned(thread) {
                // SAFETY: the caller vouches for the fields, and each turn belongs to one thread.
                unsafe { worker.run(task, stretch * STRETCH..turns.min((stretch + 1) * STRETCH)) };
            }
        };
        if threads == 1 {
            work(0);
        } else {
            self.cpu.pool.broadcast(|thread| work(thread.index()));
        }
        let mut shares = vec![0.0; count * stretches];
        for thread in (0..threads).filter(|_| count > 0) {
            for (stretch, sums) in assigned(thread).zip(own(thread).sums.chunks(count)) {
                shares[stretch * count..][..count].copy_from_slice(sums);
            }
        }
        (0..count).map(|index| shares[index..].iter().step_by(count).sum()).collect()
    }

    /// See [`Engine::write`](crate::engine::Engine::write).
    pub fn write(&self, fields: &mut [Field], sites: &[u32], values: &[f64]) {
        fn put<T: Stored>(bytes: &mut [u8], position: usize, values: &[f64]) {
            let numbers = bytemuck::cast_slice_mut::<u8, T>(bytes)[position..].iter_mut().step_by(LANES);
            numbers.zip(values).for_each(|(number, &value)| *number = T::from_f64(value));
        }
        let format = fields[0].format;
        let put = match format.element {
            Element::F64 => put::<f64>,
            Element::F32 => put::<f32>,
            Element::Fixed => put::<i16>,
        };
        for (&site, values) in sites.iter().zip(values.chunks(fields.len() * format.width)) {
            let position = self.layout.position(site, format);
            for (field, values) in fields.iter_mut().zip(values.chunks(format.width)) {
                let Memory::Host(pages, skipped) = &mut field.memory else {
                    unreachable!("a field of a GPU")
                };
                put(&mut pages[*skipped..], position, values);
            }
        }
    }

    /// See [`Engine::read`](crate::engine::Engine::read).
    pub fn read(&self, fields: &[Field], sites: &[u32], values: &mut [f64]) {
        fn get<T: Stored>(bytes: &[u8], position: usize, values: &mut [f64]) {
            let numbers = bytemuck::cast_slice::<u8, T>(bytes)[position..].iter().step_by(LANES);
            numbers.zip(values).for_each(|(number, value)| *value = number.to_f64());
        }
        let format = fields[0].format;
        let get = match format.element {
            Element::F64 => get::<f64>,
            Element::F32 => get::<f32>,
            Element::Fixed => get::<i16>,
        };
        for (&site, values) in sites.iter().zip(values.chunks_mut(fields.len() * format.width)) {
            let position = self.layout.position(site, format);
            for (field, values) in fields.iter().zip(values.chunks_mut(format.width)) {
                let Memory::Host(pages, skipped) = &field.memory else { unreachable!("a field of a GPU") };
                get(&pages[*skipped..], position, values);
            }
        }
    }
}
