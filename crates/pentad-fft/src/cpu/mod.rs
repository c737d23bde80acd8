//! The passes on the CPU: SIMD across neighbouring lines, and x and y on a plane while it is in the cache.

mod direct;
mod factors;
mod lines;
mod panel;

use crate::Multiplier;
use crate::fourier::Entry;
use crate::modes::Modes;
use crate::schedule::{Addresses, Job, Pass, View};
use direct::{is_direct, through_directly};
use factors::Factors;
use fearless_simd::{Level, Simd};
use lines::Along;
use memmap2::MmapMut;
use panel::{Lines, move_columns, move_rows};
use pentad_core::backend::{Cpu, pages};
use pentad_core::number::{Float, Lanes};
use pentad_core::{Result, with_simd};
use rayon::prelude::*;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The least and the most bytes of a panel along y, which is a quarter of the plane that shares the cache with it, and
/// those along z, where longer runs of memory pay.
const PANEL_BYTES: [usize; 3] = [32 << 10, 128 << 10, 256 << 10];

/// Lines longer than this get the narrowest vectors, or a panel of mostly idle lanes would outgrow the grid.
const LONG_LINE: usize = 1 << 15;

/// What the threads share.
struct Shared<T> {
    level: Level,
    axes: [Along<T>; 3],
    multiplier: Multiplier<T>,
    /// Along each axis, the lines that go into a panel at once.
    batches: [usize; 3],
}

/// The tables and the threads' panels.
pub struct Engine<T> {
    cpu: Cpu,
    shared: Shared<T>,
    panels: Vec<MmapMut>,
}

fn lanes<T: Float, S: Simd>(_: S) -> usize {
    Lanes::<T, S>::LEN
}

impl<T: Float> Engine<T> {
    /// The engine for these modes, with the layers of so many ranks in turn along z.
    pub fn new(cpu: &Cpu, modes: &[Modes; 3], interleaved: usize, multiplier: Multiplier<T>) -> Result<Self> {
        let axes =
            [0, 1, 2].map(|axis| Along::<T>::new(modes[axis], if axis == 2 { interleaved } else { 1 }));
        let is_long = axes.iter().any(|along| along.line.length > LONG_LINE);
        let level = cpu.levels().last().filter(|_| is_long).map_or(cpu.level, |cpu| cpu.level);
        let group = 2 * with_simd!(level, simd => lanes::<T, _>(simd));
        let (mut batches, mut bytes) = ([group; 3], 0);
        for (axis, along) in axes.iter().enumerate() {
            let line = (along.places.len() + 1) * group * size_of::<T>();
            let across = modes[0].places().div_ceil(group);
            let room = [1, (across * line / 4).clamp(PANEL_BYTES[0], PANEL_BYTES[1]), PANEL_BYTES[2]][axis];
            let groups = room.div_ceil(line).min(across);
            batches[axis] = groups * group;
            bytes = bytes.max(groups * line + along.line.length * group * size_of::<T>());
        }
        let panels = (0..cpu.threads()).map(|_| pages(bytes)).collect::<Result<_>>()?;
        Ok(Self { cpu: cpu.clone(), shared: Shared { level, axes, multiplier, batches }, panels })
    }

    /// Makes one pass, or two on the same planes.
    ///
    /// # Safety
    ///
    /// The passes' views lie within live host arrays at these addresses, which nothing else uses meanwhile.
    pub unsafe fn run(&mut self, passes: &[Pass], addresses: &Addresses) {
        let Self { cpu, shared, panels } = self;
        let batches = |pass: &Pass| pass.lines.div_ceil(shared.batches[pass.axis]);
        if passes.len() > 1 && passes[0].layers >= 4 * panels.len() {
            return share_out(cpu, panels, passes[0].layers, &|layer, panel| {
                for (pass, batch) in
                    passes.iter().flat_map(|pass| (0..batches(pass)).map(move |batch| (pass, batch)))
                {
                    // SAFETY: the caller vouches for the arrays, and each layer goes to one thread.
                    unsafe { shared.batch(pass, addresses, [layer, batch], panel) };
                }
            });
        }
        for pass in passes {
            share_out(cpu, panels, pass.layers * batches(pass), &|index, panel| {
                // SAFETY: the caller vouches for the arrays, and each batch of lines goes to one thread.
                unsafe {
                    shared.batch(pass, addresses, [index / batches(pass), index % batches(pass)], panel)
                };
            });
        }
    }
}

/// Does `count` pieces of work on whichever threads are free.
fn share_out(cpu: &Cpu, panels: &mut [MmapMut], count: usize, work: &(dyn Fn(usize, &mut MmapMut) + Sync)) {
    let (next, run) = (AtomicUsize::new(0), (count / (16 * panels.len())).max(1));
    let serve = |panel: &mut MmapMut| {
        let starts = std::iter::repeat_with(|| next.fetch_add(run, Ordering::Relaxed))
            .take_while(|&start| start < count);
        starts.flat_map(|start| start..count.min(start + run)).for_each(|index| work(index, panel));
    };
    match panels {
        [panel, others @ ..] if others.is_empty() || count == 1 => serve(panel),
        _ => cpu.pool.install(|| panels.par_iter_mut().with_max_len(1).for_each(serve)),
    }
}

impl<T: Float> Shared<T> {
    /// Takes one batch of a layer's lines through a pass.
    ///
    /// # Safety
    ///
    /// As for [`Engine::run`], and no other thread has these lines.
    unsafe fn batch(
        &self,
        pass: &Pass,
        addresses: &Addresses,
        [layer, batch]: [usize; 2],
        panel: &mut MmapMut,
    ) {
        let start = batch * self.batches[pass.axis];
        let lines = |view: View| {
            let first = std::ptr::with_exposed_provenance_mut::<T>(view.address::<T>(addresses) as usize);
            Lines {
                first: first.wrapping_add(layer * view.layer + start * view.line),
                stride: if pass.axis == 0 { view.line } else { view.along },
                count: self.batches[pass.axis].min(pass.lines - start),
            }
        };
        let (lines, place) = ([pass.from, pass.to].map(lines), [pass.column + start, layer]);
        // SAFETY: the caller's promise is passed on.
        with_simd!(self.level, simd => unsafe { self.through_panel(simd, pass, lines, place, panel) });
    }

    #[inline(always)]
    unsafe fn through_panel<S: Simd>(
        &self,
        simd: S,
        pass: &Pass,
        lines: [Lines<T>; 2],
        [x, y]: [usize; 2],
        panel: &mut MmapMut,
    ) {
        let (along, width) = (&self.axes[pass.axis], 2 * Lanes::<T, S>::LEN);
        // SAFETY: an entry is two vectors, for which any bits are valid, and `simd` proves their instructions.
        let (_, entries, _) = unsafe { panel.align_to_mut::<Entry<T, S>>() };
        let (slots, panel) = entries.split_at_mut(along.line.length);
        let direct = if pass.axis > 0 && is_direct(along) { lines[0].count / width * width } else { 0 };
        if direct > 0 {
            let whole = lines.map(|lines| Lines { count: direct, ..lines });
            // SAFETY: the caller vouches for the lines, whose lengths are those of the pass's job.
            unsafe { through_directly(simd, (along, pass.job), (&self.multiplier, [x, y]), whole, panel) };
        }
        let [from, to] = lines.map(|Lines { first, stride, count }| Lines {
            first: first.wrapping_add(direct),
            stride,
            count: count - direct,
        });
        if from.count == 0 {
            return;
        }
        // One entry more keeps the groups from sharing the sets of the cache.
        let pitch = along.places.len() + 1;
        let (takes_modes, gives_modes) = (pass.job == Job::Backward, pass.job == Job::Forward);
        let taken = if takes_modes { &along.places } else { &along.points };
        let given = if gives_modes { &along.places } else { &along.points };
        // SAFETY: as above.
        unsafe {
            match pass.axis {
                0 => move_rows::<T, S, false>(simd, from, taken, takes_modes && along.line.is_plain(), panel),
                _ => move_columns::<T, S, false>(simd, from, taken, panel, pitch),
            }
        }
        for index in 0..from.count.div_ceil(width) {
            let group = &mut panel[index * pitch..][..pitch - 1];
            match pass.job {
                Job::Forward => along.forward(simd, group, slots),
                Job::Backward => along.backward(simd, group, slots),
                Job::Convolve => {
                    let factors = Factors::new(simd, &self.multiplier, [x + direct + index * width, y]);
                    along.convolve(simd, &factors, group, slots);
                }
            }
        }
        // SAFETY: as above.
        unsafe {
            match pass.axis {
                0 => move_rows::<T, S, true>(simd, to, given, gives_modes && along.line.is_plain(), panel),
                _ => move_columns::<T, S, true>(simd, to, given, panel, pitch),
            }
        }
    }
}
