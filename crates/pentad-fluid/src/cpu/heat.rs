//! The temperature on the CPU: a SIMD loop along each axis, and scalar code for the cells at walls.

use crate::engine::Problem;
use crate::heat::scheme::{between, correct, damping, exchange, gain, predict, through_end};
use crate::heat::walls::{AT_WALL, FLUID, HeatCell, Walls};
use crate::heat::{self, Arrays, HeatEngine, Layout, NO_TOTALS, PADDING, Reading, Stage, Totals, merged};
use fearless_simd::Simd;
use pentad_core::backend::Cpu;
use pentad_core::device_array::DeviceArray;
use pentad_core::grid::Region;
use pentad_core::number::{Float, LaneMask, Lanes};
use pentad_core::{Result, with_simd};
use rayon::prelude::*;
use std::sync::Arc;

/// The cells of a row that are worked on at once.
const RUN: usize = 256;

/// The cells that are worth handing to another thread.
const WORTH_A_THREAD: usize = 1 << 14;

/// A run's numbers, with room for two cells before and after it.
type Scratch<T> = [T; RUN + 4 + PADDING];

/// The arrays along one axis around a run of cells, each from the run's first cell on.
struct Lines<'a, T> {
    values: [&'a [T]; 5],
    /// The mass fluxes through the lower and the upper faces.
    flow: [&'a [T]; 2],
    eddies: Option<[&'a [T]; 3]>,
}

/// The lanes whose words have a bit.
#[inline(always)]
fn having<T: Float, V: Simd>(simd: V, words: &[u16], bit: usize) -> LaneMask<T, V> {
    let mut bits = 0;
    for (lane, word) in words[..Lanes::<T, V>::LEN].iter().enumerate() {
        bits |= u32::from(word >> bit & 1) << lane;
    }
    LaneMask::from_bits(simd, bits.into())
}

#[inline(always)]
fn three<T: Float, V: Simd>(simd: V, rows: [&[T]; 3], x: usize) -> [Lanes<T, V>; 3] {
    [Lanes::load(simd, &rows[0][x..]), Lanes::load(simd, &rows[1][x..]), Lanes::load(simd, &rows[2][x..])]
}

/// Adds the [`exchange`] along an axis to the rates of so many cells.
#[inline(always)]
fn add_exchange<T: Float, V: Simd>(
    simd: V,
    lines: &Lines<'_, T>,
    (axis, words): (usize, &[u16]),
    diffusivity: T,
    count: usize,
    rates: &mut [T],
) {
    let (width, bit, diffusivity) = (Lanes::<T, V>::LEN, 4 * axis, Lanes::splat(simd, diffusivity));
    let (everywhere, [a, b, c, d, e]) = (LaneMask::from_bits(simd, u64::MAX >> (64 - width)), lines.values);
    for x in (0..count).step_by(width) {
        let words = &words[x..x + width];
        let open = if words.iter().fold(u16::MAX, |all, word| all & word) >> bit & 15 == 15 {
            [everywhere; 4]
        } else {
            [
                having(simd, words, bit),
                having(simd, words, bit + 1),
                having(simd, words, bit + 2),
                having(simd, words, bit + 3),
            ]
        };
        let [below, own, above] = three(simd, [b, c, d], x);
        let values = [Lanes::load(simd, &a[x..]), below, own, above, Lanes::load(simd, &e[x..])];
        #[expect(clippy::manual_map, reason = "a closure would lose the instruction set")]
        let eddies = match lines.eddies {
            Some(rows) => Some(three(simd, rows, x)),
            None => None,
        };
        let flow = [Lanes::load(simd, &lines.flow[0][x..]), Lanes::load(simd, &lines.flow[1][x..])];
        let gained = exchange(values, open, flow, diffusivity, eddies);
        (Lanes::load(simd, &rates[x..]) + gained).store(&mut rates[x..]);
    }
}

/// What a stage reads.
struct Sweep<'a, T> {
    engine: &'a CpuHeat<T>,
    values: &'a [T],
    transport: &'a [T],
    /// The source in each cell, unless the stage has it.
    source: Option<&'a [T]>,
    stage: Stage<T>,
}

impl<T: Float> Sweep<'_, T> {
    fn eddy_component(&self) -> Option<usize> {
        let dimensions = self.engine.problem.lattice().dimensions();
        (self.engine.layout.components > dimensions).then_some(dimensions)
    }

    /// The rate of one fluid cell without its walls, in scalar code.
    fn rate(&self, cell: [usize; 3]) -> T {
        let CpuHeat { layout, walls, problem, .. } = self.engine;
        let (word, source) = (
            walls.words[layout.place(cell)],
            self.source.map_or(self.stage.source, |it| it[layout.place(cell)]),
        );
        problem.lattice().axes().iter().enumerate().fold(source, |sum, (component, &axis)| {
            let values =
                [-2, -1, 0, 1, 2].map(|step| self.values[layout.place(layout.moved(cell, axis, step))]);
            let carried = |component| {
                [-1, 0, 1]
                    .map(|step| self.transport[layout.carried(layout.moved(cell, axis, step), component)])
            };
            let [lower, upper, _] = carried(component);
            let open = [0, 1, 2, 3].map(|face| word >> (4 * axis + face) & 1 == 1);
            sum + exchange(
                values,
                open,
                [lower, upper],
                self.stage.diffusivity,
                self.eddy_component().map(carried),
            )
        })
    }

    /// The mass flux through the face of the domain at a cell, across one of the case's axes. Where two such faces meet, neither
    /// takes up what the other brings.
    fn through_end(&self, cell: [usize; 3], component: usize) -> T {
        let CpuHeat { layout, walls, problem, .. } = self.engine;
        let (axes, word) = (problem.lattice().axes(), walls.words[layout.place(cell)]);
        let fluxes = |part: usize| {
            [0, 1].map(|side| match word >> (4 * axes[part] + 1 + side) & 1 {
                0 => T::default(),
                _ => self.transport[layout.carried(layout.moved(cell, axes[part], side as isize - 1), part)],
            })
        };
        let others = (0..axes.len()).filter(|&part| !layout.is_at_opening(cell, axes[part])).map(fluxes);
        let spreading = others.fold(T::default(), |sum, [lower, upper]| sum + (upper - lower));
        through_end(cell[axes[component]] > 0, fluxes(component), spreading)
    }

    /// A cell's rate with what its walls give, and the share of that which it takes up.
    #[inline(always)]
    fn with_walls(&self, cell: [usize; 3], record: &HeatCell<T>, rate: T) -> [T; 2] {
        let CpuHeat { layout, walls, wall_values, .. } = self.engine;
        let total = walls.links[Walls::links_of(record)].iter().fold(rate, |sum, link| {
            let surface = between(wall_values[link.slot as usize], self.stage.progress);
            let flow = if link.numbers[2] == T::default() {
                T::default()
            } else {
                self.through_end(cell, link.component as usize)
            };
            sum + gain(link.numbers, surface, self.values[layout.place(cell)], flow)
        });
        [total, damping(record.stiffness, self.stage.duration)]
    }

    /// Copies a run of a row, with two more cells at each end.
    #[inline(always)]
    fn extend(&self, row: &[T], start: usize, count: usize, out: &mut Scratch<T>) {
        let beside = |step: isize| row[self.engine.layout.moved([start, 0, 0], 0, step)[0]];
        out[2..2 + count].copy_from_slice(&row[start..start + count]);
        (out[0], out[1], out[count + 2], out[count + 3]) =
            (beside(-2), beside(-1), beside(count as isize), beside(count as isize + 1));
    }

    /// The rates of so many cells from one on, with those walls whose records begin at `next`.
    #[inline(always)]
    fn rates<V: Simd>(
        &self,
        simd: V,
        cell: [usize; 3],
        count: usize,
        next: &mut usize,
        [rates, copies @ ..]: &mut [Scratch<T>; 4],
    ) {
        let CpuHeat { layout, walls, problem, .. } = self.engine;
        let ([start, y, z], place) = (cell, layout.place(cell));
        let (words, eddy) = (&walls.words[place..], self.eddy_component());
        match self.source {
            Some(source) => rates[..count].copy_from_slice(&source[place..place + count]),
            None => rates[..count].fill(self.stage.source),
        }
        for (rate, word) in rates[..count].iter_mut().zip(words) {
            *rate = if word & FLUID == 0 { T::default() } else { *rate };
        }
        self.extend(&self.values[layout.place([0, y, z])..], start, count, &mut copies[0]);
        self.extend(&self.transport[layout.carried([0, y, z], 0)..], start, count, &mut copies[1]);
        if let Some(eddy) = eddy {
            self.extend(&self.transport[layout.carried([0, y, z], eddy)..], start, count, &mut copies[2]);
        }
        for (component, &axis) in problem.lattice().axes().iter().enumerate() {
            let lines = if axis == 0 {
                let middle = |copy: usize| [1, 2, 3].map(|first| &copies[copy][first..]);
                Lines {
                    values: [0, 1, 2, 3, 4].map(|first| &copies[0][first..]),
                    flow: [&copies[1][1..], &copies[1][2..]],
                    eddies: eddy.map(|_| middle(2)),
                }
            } else {
                let [a, b, c, d, e] = [-2, -1, 0, 1, 2].map(|step| layout.moved(cell, axis, step));
                let carried =
                    |component| [b, c, d].map(|cell| &self.transport[layout.carried(cell, component)..]);
                Lines {
                    values: [a, b, c, d, e].map(|cell| &self.values[layout.place(cell)..]),
                    flow: [b, c].map(|cell| &self.transport[layout.carried(cell, component)..]),
                    eddies: eddy.map(carried),
                }
            };
            add_exchange(simd, &lines, (axis, words), self.stage.diffusivity, count, rates);
        }
        while let Some(record) =
            walls.cells.get(*next).filter(|_| layout.place(walls.gauged[*next]) < place + count)
        {
            let at = walls.gauged[*next];
            let [total, share] = self.with_walls(at, record, rates[at[0] - start]);
            (rates[at[0] - start], *next) = (total * share, *next + 1);
        }
    }

    /// Takes some whole rows, from the one with this number on, through the stage.
    #[inline(always)]
    fn step_rows<V: Simd>(
        &self,
        simd: V,
        first: usize,
        is_second: bool,
        [written, remainders]: [&mut [T]; 2],
    ) {
        let CpuHeat { layout, walls, problem, .. } = self.engine;
        let (whole, owned, nx) = (Region::whole(layout.size), problem.block.interior(), layout.size[0]);
        let mut next =
            walls.gauged[..walls.cells.len()].partition_point(|&cell| layout.place(cell) < first * nx);
        let (mut scratch, duration) = ([[T::default(); RUN + 4 + PADDING]; 4], self.stage.duration);
        for (number, (written, remainders)) in
            (first..).zip(written.chunks_mut(nx).zip(remainders.chunks_mut(nx)))
        {
            let [y, z] = whole.row(number);
            for start in owned.range(0).step_by(RUN).filter(|&x| owned.contains([x, y, z])) {
                let count = RUN.min(owned.range(0).end - start);
                self.rates(simd, [start, y, z], count, &mut next, &mut scratch);
                let cells =
                    written[start..start + count].iter_mut().zip(&mut remainders[start..]).zip(&scratch[0]);
                if is_second {
                    for ((value, remainder), &rate) in cells {
                        [*value, *remainder] = correct([*value, *remainder], rate, duration);
                    }
                } else {
                    for (((out, remainder), &rate), &value) in cells.zip(&self.values[number * nx + start..])
                    {
                        [*out, *remainder] = predict([value, *remainder], rate, duration);
                    }
                }
            }
        }
    }

    fn reading(&self, cell: [usize; 3]) -> Reading<T> {
        let CpuHeat { layout, walls, problem, .. } = self.engine;
        let (place, mut reading) = (layout.place(cell), [T::default(); 5]);
        reading[0] = self.values[place];
        if walls.words[place] & AT_WALL != 0 {
            let record =
                walls.gauged[..walls.cells.len()].partition_point(|&other| layout.place(other) < place);
            let [total, share] = self.with_walls(cell, &walls.cells[record], self.rate(cell));
            reading[1] = total - total * share;
        }
        for (part, _) in
            problem.lattice().axes().iter().enumerate().filter(|&(_, &axis)| layout.is_at_opening(cell, axis))
        {
            reading[2 + part] = self.through_end(cell, part);
        }
        reading
    }
}

/// The traversals of a block's temperature on the CPU.
pub struct CpuHeat<T> {
    problem: Arc<Problem>,
    cpu: Cpu,
    layout: Layout,
    walls: Arc<Walls<T>>,
    wall_values: Vec<[T; 2]>,
    /// The totals of each group of rows.
    partial_totals: Vec<Totals>,
}

impl<T: Float> CpuHeat<T> {
    pub fn new(problem: Arc<Problem>, cpu: Cpu, walls: Arc<Walls<T>>) -> Self {
        let (layout, wall_values) = (Layout::new(&problem), vec![Default::default(); walls.slots.len()]);
        let mut engine = Self { problem, cpu, layout, walls, wall_values, partial_totals: Vec::new() };
        engine.partial_totals = vec![NO_TOTALS; engine.cells().div_ceil(engine.group())];
        engine
    }

    fn cells(&self) -> usize {
        self.layout.size.iter().product()
    }

    /// The cells of the whole rows that a thread takes at once.
    fn group(&self) -> usize {
        WORTH_A_THREAD.next_multiple_of(self.layout.size[0])
    }

    fn sweep<'a>(
        &'a self,
        [values, transport, source]: [&'a DeviceArray<T>; 3],
        stage: Stage<T>,
    ) -> Sweep<'a, T> {
        let source = (source.len() > PADDING).then(|| source.host());
        Sweep { engine: self, values: values.host(), transport: transport.host(), source, stage }
    }
}

impl<T: Float> HeatEngine<T> for CpuHeat<T> {
    fn set_walls(&mut self, values: &[[T; 2]]) -> Result<()> {
        self.wall_values.copy_from_slice(values);
        Ok(())
    }

    fn set_source(&mut self, source: &mut DeviceArray<T>, time: f64) -> Result<()> {
        let Problem { case, block, .. } = &*self.problem;
        let Some(given) = &case.heat else { return Ok(()) };
        self.cpu
            .pool
            .install(|| heat::fill(source, block, &given.source, [time, heat::source_factor(case, given)]))
    }

    fn take_stage(&mut self, arrays: &mut Arrays<T>, stage: Stage<T>, is_second: bool) -> Result<()> {
        let Arrays { state: [value, remainder], predicted, transport, source, .. } = arrays;
        let (read, written) = if is_second { (&*predicted, value) } else { (&*value, predicted) };
        let (sweep, cells, group) =
            (self.sweep([read, transport, source], stage), self.cells(), self.group());
        let [written, remainders] = [written, remainder].map(|array| &mut array.host_mut()[..cells]);
        let step = |(number, (written, remainders)): (usize, (&mut [T], &mut [T]))| {
            let first = number * group / self.layout.size[0];
            with_simd!(self.cpu.level, simd => sweep.step_rows(simd, first, is_second, [written, remainders]));
        };
        if cells <= group {
            step((0, (written, remainders)));
        } else {
            self.cpu.pool.install(|| {
                written.par_chunks_mut(group).zip(remainders.par_chunks_mut(group)).enumerate().for_each(step)
            });
        }
        Ok(())
    }

    fn pack(&mut self, array: &DeviceArray<T>, region: Region, message: &mut DeviceArray<T>) -> Result<()> {
        region.copy((array.host(), Region::whole(self.layout.size)), (message.host_mut(), region));
        Ok(())
    }

    fn unpack(&mut self, array: &mut DeviceArray<T>, region: Region, message: &DeviceArray<T>) -> Result<()> {
        region.copy((message.host(), region), (array.host_mut(), Region::whole(self.layout.size)));
        Ok(())
    }

    fn measure(
        &mut self,
        arrays: &Arrays<T>,
        stage: Stage<T>,
        readings: &mut [Reading<T>],
    ) -> Result<Totals> {
        let (mut partial, group) = (std::mem::take(&mut self.partial_totals), self.group());
        let sweep = self.sweep([&arrays.state[0], &arrays.transport, &arrays.source], stage);
        self.cpu.pool.install(|| {
            let cells = readings.par_iter_mut().zip(&self.walls.gauged).with_min_len(1024);
            cells.for_each(|(reading, &cell)| *reading = sweep.reading(cell));
            let groups = sweep.values.par_chunks(group).zip(self.walls.words.par_chunks(group));
            partial.par_iter_mut().zip(groups).for_each(|(totals, (values, words))| {
                let fluid = values.iter().zip(words).filter(|(_, word)| **word & FLUID != 0);
                *totals = fluid.fold(NO_TOTALS, |totals, (value, _)| merged(totals, &[value.to_f64(); 3]));
            });
        });
        let totals = partial.iter().fold(NO_TOTALS, merged);
        self.partial_totals = partial;
        Ok(totals)
    }
}
