//! One thread's run of a bytecode, block by block.

use super::block::{self, Transfer};
use super::bytecode::{Bytecode, Place, Step, Uniform};
use super::layout::Layout;
use crate::algebra::lanes::{Call, LANES};
use crate::field::Element;
use crate::lattice::TIME;
use crate::program::Arguments;
use fearless_simd::Level;
use pentad_core::solver::Zone;
use std::ops::Range;
use std::ptr::with_exposed_provenance_mut as pointer;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct CacheLine(#[expect(dead_code, reason = "it is reached through pointers")] [u8; 64]);

/// Where a bytecode's bindings lie for one site of a run.
#[derive(Default)]
struct SiteAddresses {
    /// For each shift: the block, and the bits in which its lanes' numbers differ.
    blocks: Vec<(usize, usize)>,
    /// For each binding.
    addresses: Vec<usize>,
}

/// A thread's memory, which grows to the largest need so far.
#[derive(Default)]
pub struct Worker {
    workspace: Vec<CacheLine>,
    /// The address of each operation's value.
    values: Vec<usize>,
    lane_sums: Vec<[f64; LANES]>,
    /// The bytecode's shifts along the lattice's axes.
    shifts: Vec<[i8; 4]>,
    /// The axis across which the run takes one slab after another.
    slowest: usize,
    here: SiteAddresses,
    next: SiteAddresses,
    /// The bindings whose blocks no recent turn has touched, with their sizes and the first one last.
    fresh: Vec<(usize, usize)>,
    /// The memory of those that is still to be asked for, and how many lines to ask for after each formula.
    upcoming: Vec<Range<usize>>,
    foresight: usize,
    /// The sums of each stretch of the run so far.
    pub sums: Vec<f64>,
}

/// What all threads of a run share.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub level: Level,
    pub layout: &'a Layout,
    pub bytecode: &'a Bytecode,
    pub arguments: &'a Arguments,
}

impl Worker {
    /// Gets ready for the blocks of one run.
    pub fn prepare(&mut self, Task { bytecode, arguments, .. }: Task<'_>) {
        let lines = bytecode.bytes.div_ceil(size_of::<CacheLine>()).max(self.workspace.len());
        self.workspace.resize(lines, CacheLine([0; 64]));
        let base = self.workspace.as_mut_ptr().expose_provenance();
        self.values.splice(.., bytecode.homes.iter().map(|home| base + home));
        for &(value, width, ref uniform) in &bytecode.uniforms {
            let number = match *uniform {
                Uniform::Constant(index) => arguments.constants[index],
                Uniform::Literal(number) => number,
            };
            let (home, len) = (self.values[value], width * LANES);
            // SAFETY: the home lies in the workspace, and has a line for each number.
            unsafe {
                match bytecode.element {
                    Element::F64 => std::slice::from_raw_parts_mut(pointer(home), len).fill(number),
                    _ => std::slice::from_raw_parts_mut(pointer(home), len).fill(number as f32),
                }
            }
        }
        self.sums.clear();
        self.lane_sums.resize(bytecode.sums, [0.0; LANES]);
        self.shifts.clear();
        for shift in &bytecode.shifts {
            let mut steps = [0; 4];
            arguments.axes.into_iter().zip(shift.0).for_each(|(axis, count)| steps[axis] = count);
            self.shifts.push(steps);
        }
        // Staples round the links of axis 0 stay in a slab across it, which keeps their neighbours in the caches.
        let has_staples =
            arguments.parity.is_none() && bytecode.shifts.iter().any(|shift| shift.0[1..] != [0; 3]);
        self.slowest = if has_staples { arguments.axes[0] } else { TIME };
        self.find_fresh_ports(bytecode);
    }

    /// A block is taken to be in the second cache if another binding of its field passed it in the same plane.
    fn find_fresh_ports(&mut self, bytecode: &Bytecode) {
        let rank = |shift: usize| {
            let mut steps = self.shifts[shift];
            steps[self.slowest..].rotate_left(1);
            ([steps[2], steps[3]], [steps[1], steps[0]])
        };
        self.fresh.clear();
        for (binding, &(field, shift)) in bytecode.bindings.iter().enumerate().rev() {
            let (plane, place) = rank(shift);
            let mut others =
                bytecode.bindings.iter().filter(|other| other.0 == field).map(|other| rank(other.1));
            if !others.any(|other| other.0 == plane && other.1 > place) {
                self.fresh.push((binding, LANES * bytecode.formats[field].bytes()));
            }
        }
        let lines = self.fresh.iter().map(|(_, bytes)| bytes / size_of::<CacheLine>()).sum::<usize>();
        let formulas = bytecode.steps.iter().filter(|step| matches!(step, Step::Apply { .. })).count();
        self.foresight = lines.div_ceil(formulas.max(1));
    }

    fn look_ahead(&mut self, Task { layout, bytecode, arguments, .. }: Task<'_>, turn: usize) {
        let (place, next) = (layout.visited(turn, arguments.parity, self.slowest), &mut self.next);
        next.blocks.clear();
        next.blocks.extend(self.shifts.iter().map(|steps| layout.neighbour(&place, steps)));
        next.addresses.clear();
        next.addresses.extend(bytecode.bindings.iter().map(|&(field, shift)| {
            let format = bytecode.formats[field];
            arguments.fields[field] as usize
                + layout.index(next.blocks[shift].0, format.is_half) * LANES * format.bytes()
        }));
        self.upcoming.clear();
        self.upcoming.extend(
            self.fresh
                .iter()
                .map(|&(binding, bytes)| next.addresses[binding]..next.addresses[binding] + bytes),
        );
    }

    /// Asks for some cache lines of the next turn. A turn touches too many streams for the processor to
    /// foresee them, and asking for a few after each formula overlaps memory with arithmetic.
    #[inline(always)]
    fn prefetch(&mut self) {
        let mut bytes = self.foresight * size_of::<CacheLine>();
        while let Some(range) = self.upcoming.last_mut() {
            let (start, end) = (range.start, range.end.min(range.start + bytes));
            #[cfg(target_arch = "x86_64")]
            for address in (start..end).step_by(size_of::<CacheLine>()) {
                use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
                // SAFETY: a prefetch has no effect that a program can see, and SSE is part of x86-64.
                unsafe { _mm_prefetch::<_MM_HINT_T1>(std::ptr::without_provenance(address)) };
            }
            (range.start, bytes) = (end, bytes - (end - start));
            if end < range.end {
                return;
            }
            self.upcoming.pop();
        }
    }

    /// Visits the blocks of some turns, and appends their share of the sums to [`sums`](Self::sums).
    ///
    /// # Safety
    /// The worker is prepared for this task. The fields have its layout and the bytecode's formats, and
    /// nothing else touches the outputs' blocks of these turns.
    pub unsafe fn run(&mut self, task: Task<'_>, turns: Range<usize>) {
        let last = task.layout.blocks(task.arguments.parity.is_some()) - 1;
        self.lane_sums.fill([0.0; LANES]);
        let (Task { layout, arguments, .. }, slowest) = (task, self.slowest);
        let is_in_boundary =
            |turn: usize| layout.is_in_boundary(&layout.visited(turn, arguments.parity, slowest));
        let mut foreseen = None;
        for turn in
            turns.filter(|&turn| arguments.zone == Zone::Whole || arguments.zone.holds(is_in_boundary(turn)))
        {
            if foreseen.replace(turn + 1) != Some(turn) {
                self.look_ahead(task, turn);
            }
            std::mem::swap(&mut self.here, &mut self.next);
            self.look_ahead(task, last.min(turn + 1));
            // SAFETY: the caller vouches for the fields, and the bindings lie in them.
            task.bytecode.steps.iter().for_each(|step| unsafe { self.take(task, step) });
        }
        self.sums.extend(self.lane_sums.iter().map(|lanes| lanes.iter().sum::<f64>()));
    }

    #[inline(always)]
    unsafe fn take(&mut self, Task { level, layout, bytecode, arguments }: Task<'_>, step: &Step) {
        let value_at = |place: Place| pointer::<u8>(self.values[place.index] + place.offset).cast_const();
        let port_at = |place: Place| self.here.addresses[place.index] + place.offset;
        match *step {
            Step::Apply { value, function, operands: [a, b, c], width, target } => {
                let result = target.map_or(self.values[value], port_at);
                let call = Call {
                    operands: [value_at(a), value_at(b), value_at(c)],
                    result: pointer(result),
                    width,
                };
                self.values[value] = result;
                // SAFETY: the program checked the widths, and the bytecode gives a result memory that is not in use.
                unsafe { function(level, &call) };
                self.prefetch();
            }
            Step::Load { value, binding, width, copy } => {
                let (mut at, (_, mut bits)) =
                    (self.here.addresses[binding], self.here.blocks[bytecode.bindings[binding].1]);
                let home = self.workspace.as_ptr().addr() + bytecode.homes[value];
                let mut transfer = |copy: Transfer| {
                    // SAFETY: the block lies in the field, and the home is as wide.
                    unsafe { copy(level, pointer(at), pointer(home), width) };
                    at = home;
                };
                copy.into_iter().for_each(&mut transfer);
                while bits != 0 {
                    transfer(bytecode.swaps[bits.trailing_zeros() as usize]);
                    bits &= bits - 1;
                }
                self.values[value] = at;
            }
            // SAFETY: the block is this turn's own, and the program checked the widths.
            Step::Store { source, target, width, copy } => unsafe {
                copy(level, value_at(source), pointer(port_at(target)), width)
            },
            Step::Sum { source, index } => {
                let (mut numbers, counted) =
                    ([0.0; LANES], layout.counted(self.here.blocks[0].0, arguments.parity));
                // SAFETY: both are one line.
                unsafe {
                    block::conversion(bytecode.element, Element::F64)(
                        level,
                        value_at(source),
                        numbers.as_mut_ptr().cast(),
                        1,
                    )
                };
                for (lane, (sum, number)) in self.lane_sums[index].iter_mut().zip(numbers).enumerate() {
                    *sum += if counted >> lane & 1 == 1 { number } else { 0.0 };
                }
            }
        }
    }
}
