//! Stepping allocates nothing. This is a program of its own, as it counts every thread's allocations.

use pentad_core::backend::{Backend, Device};
use pentad_core::solver::{Context, Length};
use pentad_fluid::settings::Average;
use pentad_fluid::validation::{Trial, heat_kernels, scenes};
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

struct Counting(AtomicUsize);

// SAFETY: it passes everything on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.0.fetch_add(1, SeqCst);
        // SAFETY: the caller's promises hold for this call too.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting(AtomicUsize::new(0));

#[test]
fn stepping_and_measuring_allocate_nothing() {
    let backend = Backend::open(Device::Cpu, Some(2)).unwrap();
    for (name, fluid) in scenes::all().into_iter().chain(heat_kernels::scenes()) {
        let until_steady = fluid.temperature.is_none().then_some(1e-30);
        let context = Context { until_steady, length: Some(Length::Steps(30)), ..Context::default() };
        let fluid = fluid.measure_every(12);
        let fluid = if name.contains("f32") { fluid } else { fluid.average(Average::new().every(3)) };
        let mut solver = Trial::start(&backend, &fluid, &context, Default::default()).unwrap().solver;
        solver.advance(24).unwrap();
        // On the pool's own threads, since handing it work from outside grows a queue now and then.
        let allocations = backend.cpu.pool.install(|| {
            let before = ALLOCATOR.0.load(SeqCst);
            solver.advance(120).unwrap();
            ALLOCATOR.0.load(SeqCst) - before
        });
        assert_eq!((allocations, solver.step()), (0, 144), "{name}");
    }
}
