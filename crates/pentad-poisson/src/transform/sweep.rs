//! The solve along z for ranks on CPUs, without a transpose of the grid.
//!
//! After x and y, each line along z holds (2 + a) φₖ − φₖ₋₁ − φₖ₊₁ = ρₖ with an a of its own. On an endless line, a unit
//! charge gives r^|k| / (1/r − r), where r + 1/r = 2 + a. So all that a rank needs of the others' charges, and of their images in
//! the walls, is two numbers for each line: what enters its slab from below, and what from above.
//!
//! One sweep finds what leaves each slab. The lines are shared among the ranks to join those numbers, and a second sweep gives φ.
//! The first line may have a = 0, so it is left to the transform.

use super::green::eigenvalue;
use crate::problem::{Axis, Ends, Problem, Wall};
use crate::settings::{Centering, Kernel};
use pentad_core::backend::{Cpu, prefetch};
use pentad_core::communicator::{Communicator, MessageBuffer};
use pentad_core::grid::{Region, share};
use pentad_core::number::Float;
use pentad_core::number::elementary::exp;
use pentad_core::{Result, with_simd};
use pentad_fft::modes::Modes;
use pentad_fft::schedule::SWEEP_NUMBERS;
use rayon::prelude::*;
use std::ops::Range;

/// The numbers in `f64` that a rank keeps for each line.
pub const KEPT: usize = 10;

/// The least number of decay lengths in a line. In a shorter one, the images would nearly cancel the charges.
const SHORTEST: f64 = 0.5;

/// The most lines that are swept together, and the numbers of a panel, which stays in the second cache.
const WIDEST: usize = 128;
const PANEL: usize = 1 << 15;

/// The layers by which memory is asked for before its use.
const AHEAD: usize = 4;

/// The decay lengths after which a charge is far below the rounding of `f64`.
const FARTHEST: f64 = 42.0;

/// What has decayed below this is dropped, since processors are slow with subnormal numbers.
const NEGLIGIBLE: f64 = 1e-290;

/// The part of a that each place along x and y gives.
fn levels(problem: &Problem, modes: &[Modes; 3]) -> [Vec<f64>; 2] {
    let unit = problem.axes[2].spacing;
    [0, 1].map(|axis| {
        let (modes, shift) = (modes[axis], if axis == 1 { problem.screening * unit * unit } else { 0.0 });
        (0..modes.places())
            .map(|place| eigenvalue(&modes, Kernel::Fd2, modes.waves(place), unit) + shift)
            .collect()
    })
}

/// −ln r.
fn rate(level: f64) -> f64 {
    2.0 * (level.sqrt() / 2.0).asinh()
}

/// Whether an arranged problem can be swept by so many ranks along z, and sends less that way.
pub fn suits(problem: &Problem, modes: &[Modes; 3], ranks: usize) -> bool {
    let is_plain = problem.kernel == Kernel::Fd2 && !problem.is_open() && ranks > 1;
    let is_solid = modes.iter().all(|modes| !modes.axis.is_trivial() && !modes.differentiates);
    if !is_plain || !is_solid || problem.axes[2].points / ranks < SWEEP_NUMBERS {
        return false;
    }
    let least = |levels: &[f64]| levels.iter().copied().fold(f64::INFINITY, f64::min);
    let [xs, ys] = levels(problem, modes);
    let lowest = f64::min(least(&xs[1..]) + least(&ys), least(&xs) + least(&ys[1..]));
    rate(lowest) * problem.axes[2].points as f64 >= SHORTEST
}

/// r, as 1 − r where that is the smaller, and otherwise as −r. Either way it keeps all its digits.
#[derive(Clone, Copy)]
struct Decay(f64);

impl Decay {
    fn new(rate: f64) -> Self {
        Self(if rate < 0.7 { -(-rate).exp_m1() } else { -exp(-rate) })
    }

    /// r times a value.
    #[inline(always)]
    fn of(self, value: f64) -> f64 {
        let less = (if self.0 > 0.0 { value } else { 0.0 }) - self.0 * value;
        if less.abs() < NEGLIGIBLE { 0.0 } else { less }
    }

    /// 1 / (1/r − r).
    #[inline(always)]
    fn gain(self) -> f64 {
        let lost = if self.0 > 0.0 { self.0 } else { 1.0 + self.0 };
        self.of(1.0) / (lost * (2.0 - lost))
    }
}

/// A slab of lines that several threads share, each with lines of its own.
#[derive(Clone, Copy)]
struct Slab<T> {
    first: *mut T,
    lines: usize,
}

// SAFETY: the numbers are plain data, and are reached only through `layer`.
unsafe impl<T> Sync for Slab<T> {}

impl<T> Slab<T> {
    /// Asks for some lines of a layer, which may lie outside. The processor does not foresee a jump of a whole layer.
    #[inline(always)]
    fn ask(&self, layer: usize, first: usize, count: usize) {
        let first = self.first.wrapping_add(layer.wrapping_mul(self.lines).wrapping_add(first));
        (0..count).step_by(64 / size_of::<T>()).for_each(|line| prefetch(first.wrapping_add(line)));
    }

    /// # Safety
    ///
    /// The slab has this layer and these lines, which nothing else touches meanwhile.
    #[inline(always)]
    unsafe fn layer<'a>(&self, layer: usize, first: usize, count: usize) -> &'a mut [T] {
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts_mut(self.first.add(layer * self.lines + first), count) }
    }
}

/// One rank's tables.
pub struct Sweep {
    cpu: Cpu,
    /// The ranks that have the same lines, from below.
    ranks: Communicator,
    axis: Axis,
    centering: Centering,
    layers: Range<usize>,
    has_first_line: bool,
    scale: f64,
    decays: Vec<Decay>,
    /// For each batch of the widest kind, the layers from which a charge reaches the slab's end.
    depths: Vec<usize>,
    /// For the lines that this rank joins: r to the power of the thinnest slab's layers less one, and of all less one.
    powers: Vec<[f64; 2]>,
    /// For each line, what leaves the slab and then what enters it: on the way up, and on the way down.
    flows: [Vec<f64>; 2],
}

impl<T: Float> pentad_fft::Sweep<T> for Sweep {
    fn run(&mut self, held: &mut [T], transform: &mut dyn FnMut(&mut [T])) -> Result<()> {
        let lines = self.decays.len();
        assert_eq!(held.len(), lines * self.layers.len());
        let mut first = vec![0.0; if self.has_first_line { self.axis.points } else { 0 }];
        let own = if self.has_first_line { self.layers.clone() } else { 0..0 };
        first[own.clone()]
            .iter_mut()
            .enumerate()
            .for_each(|(layer, value)| *value = held[layer * lines].to_f64());

        let slab = Slab { first: held.as_mut_ptr(), lines };
        // SAFETY: the slab has these lines and layers, and is borrowed.
        unsafe { self.find_outflows(slab) };
        self.join()?;
        // SAFETY: as above.
        unsafe { self.find_potential(slab) };

        if self.has_first_line {
            self.ranks.sum(&mut first)?;
            let mut first = Vec::from_iter(first.into_iter().map(T::from_f64));
            transform(&mut first);
            first[own].iter().enumerate().for_each(|(layer, &value)| held[layer * lines] = value);
        }
        Ok(())
    }
}

impl Sweep {
    /// The sweep of a box of modes in an arranged problem that [suits].
    pub fn new(cpu: &Cpu, problem: &Problem, modes: &[Modes; 3], held: Region, ranks: Communicator) -> Self {
        let ([xs, ys], axis) = (levels(problem, modes), problem.axes[2]);
        let levels = ys.iter().flat_map(|y| xs[held.range(0)].iter().map(move |x| x + y));
        let mut rates = Vec::from_iter(levels.map(rate));
        let has_first_line = held.start[0] == 0 && !rates.is_empty();
        if has_first_line {
            rates[0] = 1.0;
        }
        let distances = [axis.points / ranks.size() - 1, axis.points - 1];
        let joined = &rates[share(rates.len(), ranks.size(), ranks.rank())];
        let depth = |rates: &[f64]| {
            rates.iter().map(|rate| (FARTHEST / rate).ceil() as usize).fold(1, usize::max).min(held.size[2])
        };
        Self {
            depths: rates.chunks(WIDEST).map(depth).collect(),
            cpu: cpu.clone(),
            axis,
            centering: problem.centering,
            layers: held.range(2),
            has_first_line,
            scale: axis.spacing.powi(2) / (problem.permittivity * (modes[0].period * modes[1].period) as f64),
            powers: joined
                .iter()
                .map(|rate| distances.map(|distance| exp(-rate * distance as f64)))
                .collect(),
            flows: [0, 1].map(|_| vec![0.0; rates.len()]),
            decays: rates.into_iter().map(Decay::new).collect(),
            ranks,
        }
    }

    /// The share of its charge that a layer of the slab counts with. On a wall, its image is itself.
    fn weight(&self, layer: usize) -> f64 {
        match self.axis.wall_at(self.centering, self.layers.start + layer) {
            None => 1.0,
            Some(Wall::Gradient) => 0.5,
            Some(Wall::Value) => 0.0,
        }
    }

    /// Leaves in `flows` what the slab's own charges give in its last layer and in its first. Most lines decay so fast
    /// that only the nearest layers count.
    unsafe fn find_outflows<T: Float>(&mut self, slab: Slab<T>) {
        let (mut flows, layers) = (std::mem::take(&mut self.flows), self.layers.len());
        let [ups, downs] = &mut flows;
        let batch = |(batch, (up, down)): (usize, (&mut [f64], &mut [f64]))| {
            let (first, count, depth) = (batch * WIDEST, up.len().min(WIDEST), self.depths[batch]);
            let decays = &self.decays[first..][..count];
            with_simd!(self.cpu.level, _ => for (way, outflows) in [up, down].into_iter().enumerate() {
                let at = |distance: usize| if way == 0 { (layers - 1).wrapping_sub(distance) } else { distance };
                let mut sums = [0.0; WIDEST];
                for distance in (0..depth).rev() {
                    slab.ask(at(distance.saturating_sub(AHEAD)), first, count);
                    // SAFETY: the caller vouches for the slab, and each batch goes to one thread.
                    let (charges, weight) = (unsafe { slab.layer(at(distance), first, count) }, self.weight(at(distance)));
                    for line in 0..count {
                        sums[line] = decays[line].of(sums[line]) + weight * charges[line].to_f64();
                    }
                }
                outflows.copy_from_slice(&sums[..count]);
            });
        };
        let batches = ups.par_chunks_mut(WIDEST).zip(downs.par_chunks_mut(WIDEST)).enumerate();
        self.cpu.pool.install(|| batches.for_each(batch));
        self.flows = flows;
    }

    /// Turns the outflows into what the other slabs and the images give in the first layer and in the last.
    fn join(&mut self) -> Result<()> {
        let (ranks, lines) = (self.ranks.clone(), self.decays.len());
        let lines_of = |rank: usize| share(lines, ranks.size(), rank);
        ranks.packing(|| {
            let [ups, downs] = &self.flows;
            let pairs = |rank| {
                MessageBuffer::of(&Vec::from_iter(lines_of(rank).map(|line| [ups[line], downs[line]])))
            };
            let mut buffers = ranks.all_to_all((0..ranks.size()).map(pairs))?;
            let mut slabs = Vec::from_iter(buffers.iter_mut().map(MessageBuffer::values_mut::<[f64; 2]>));
            let thinnest = self.axis.points / ranks.size();
            let are_thick = Vec::from_iter(
                (0..ranks.size()).map(|rank| share(self.axis.points, ranks.size(), rank).len() > thinnest),
            );
            for (line, (&decay, &[across, whole])) in
                self.decays[lines_of(ranks.rank())].iter().zip(&self.powers).enumerate()
            {
                // What arrives in the farthest layer of all, if so much enters the nearest.
                let mut carry = |way: usize, mut inflow: f64, replaces: bool| {
                    let mut outflow = 0.0;
                    for step in 0..slabs.len() {
                        let rank = if way == 0 { step } else { slabs.len() - 1 - step };
                        let flow = &mut slabs[rank][line][way];
                        outflow = *flow + across * if are_thick[rank] { decay.of(inflow) } else { inflow };
                        *flow = if replaces { inflow } else { *flow };
                        inflow = decay.of(outflow);
                    }
                    outflow
                };
                let images = self.images(decay, whole, [carry(0, 0.0, false), carry(1, 0.0, false)]);
                (0..2).for_each(|way| _ = carry(way, images[way], true));
            }
            for (rank, buffer) in ranks.all_to_all(buffers.into_iter())?.iter().enumerate() {
                for (line, &[up, down]) in lines_of(rank).zip(buffer.values::<[f64; 2]>()) {
                    (self.flows[0][line], self.flows[1][line]) = (up, down);
                }
            }
            Ok(())
        })
    }

    /// What all images give in the lowest layer from below and in the highest from above. The charges themselves give
    /// `top` and `bottom` in those layers, and `whole` is the decay from one to the other.
    fn images(&self, decay: Decay, whole: f64, [top, bottom]: [f64; 2]) -> [f64; 2] {
        let Ends::Walls(walls) = self.axis.ends else {
            return [top, bottom].map(|flow| decay.of(flow) / (1.0 - decay.of(whole)));
        };
        let gap = if self.centering == Centering::Cell { decay.of(1.0) } else { 1.0 };
        let [low, high] = walls.map(|wall| if wall == Wall::Value { -gap } else { gap });
        let echoes = 1.0 - low * high * whole * whole;
        [low * (bottom + high * whole * top) / echoes, high * (top + low * whole * bottom) / echoes]
    }

    /// Goes up, summing what the charges below give, and then down with φₖ = r (that sum + φₖ₊₁).
    unsafe fn find_potential<T: Float>(&self, slab: Slab<T>) {
        let layers = self.layers.len();
        let width = (PANEL / layers).next_multiple_of(16).clamp(16, WIDEST);
        let batch = |panel: &mut Vec<f64>, (batch, decays): (usize, &[Decay])| {
            let (first, count, mut sums) = (batch * width, decays.len().min(WIDEST), [0.0; WIDEST]);
            sums[..count].copy_from_slice(&self.flows[0][first..][..count]);
            with_simd!(self.cpu.level, _ => {
                for (layer, kept) in panel.chunks_mut(width).enumerate() {
                    slab.ask(layer + AHEAD, first, count);
                    // SAFETY: the caller vouches for the slab, and each batch goes to one thread.
                    let (charges, weight) = (unsafe { slab.layer(layer, first, count) }, self.weight(layer));
                    let kept = &mut kept[..count];
                    for line in 0..count {
                        kept[line] = sums[line] + weight * charges[line].to_f64();
                        sums[line] = decays[line].of(kept[line]);
                    }
                }
                for (layer, kept) in panel.chunks(width).enumerate().rev() {
                    let (kept, above) = (&kept[..count], &self.flows[1][first..][..count]);
                    if layer + 1 == layers {
                        (0..count).for_each(|line| sums[line] = decays[line].gain() * (kept[line] + above[line]));
                    } else {
                        (0..count).for_each(|line| sums[line] = decays[line].of(kept[line] + sums[line]));
                    }
                    let scale = if self.weight(layer) == 0.0 { 0.0 } else { self.scale };
                    slab.ask(layer.wrapping_sub(AHEAD), first, count);
                    // SAFETY: as above.
                    let potential = unsafe { slab.layer(layer, first, count) };
                    potential.iter_mut().zip(&sums).for_each(|(value, sum)| *value = T::from_f64(scale * sum));
                }
            });
        };
        let batches = self.decays.par_chunks(width).enumerate();
        self.cpu.pool.install(|| batches.for_each_init(|| vec![0.0; width * layers], batch));
    }
}
