//! Whether a source fits the walls, as the spectral kernel needs.
//!
//! That kernel continues the source by its mirror images. Unless the source vanishes at a wall with a value,
//! and is flat at one with a gradient, they meet in a step or a kink, on which a series of waves converges
//! worse than second differences do. A high difference of the continued source finds both, and is blind to
//! the waves that the grid resolves.

use crate::cuda::{self, FILTER_DEPTH, Filters};
use crate::problem::{Axis, Problem, Wall};
use crate::settings::Centering;
use pentad_core::Result;
use pentad_core::backend::{Backend, Cpu};
use pentad_core::device_array::DeviceArray;
use pentad_core::gpu::{Arg, Buffer, Kernel};
use pentad_core::grid::Region;
use pentad_core::number::Float;
use rayon::prelude::*;

/// Half the order of the difference, which reaches [`FILTER_DEPTH`] layers next to a wall.
const HALF: i64 = FILTER_DEPTH as i64 - 2;

/// The largest misfit, over the source's largest change between neighbours. They set the errors of the two
/// kernels' fields, which are about equal where the two are.
const TOLERATED: f64 = 0.1;

/// The points of a row that are looked at together.
const RUN: usize = 256;

/// The weights on the layers from a wall inwards that give the source's value there, or its change over a
/// spacing if the wall has a gradient.
fn filter(along: Axis, centering: Centering, side: usize) -> [f64; FILTER_DEPTH] {
    let mut weights = [0.0; FILTER_DEPTH];
    let Some(wall) = along.wall(side) else { return weights };
    let (last, is_pinned) = (along.points as i64 - 1, (centering, wall) == (Centering::Node, Wall::Value));
    let (mut binomial, mut response) = (1.0, 0.0);
    for term in 0..=2 * HALF {
        let depth = term - HALF + i64::from(is_pinned);
        let (index, sign) = along.fold(centering, if side == 0 { depth } else { last - depth });
        if along.wall_at(centering, index) != Some(Wall::Value) {
            weights[if side == 0 { index } else { last as usize - index }] += sign * binomial;
        }
        let distance = depth as f64 + centering.offset();
        let misfit =
            if wall == Wall::Value { f64::from(distance.total_cmp(&0.0) as i8) } else { distance.abs() };
        response += binomial * misfit;
        binomial *= -((2 * HALF - term) as f64) / (term + 1) as f64;
    }
    weights.map(|weight| weight / response)
}

/// The first point and the length of each run in a row of a region.
fn runs(region: Region, row: usize) -> impl Iterator<Item = ([usize; 3], usize)> {
    let [y, z] = region.row(row);
    region.range(0).step_by(RUN).map(move |x| ([x, y, z], RUN.min(region.size[0] - x)))
}

/// Whether a source fits. `read` gives its values at consecutive points along x.
pub fn fits(problem: &Problem, cpu: &Cpu, read: impl Fn([usize; 3], &mut [f64]) + Sync) -> bool {
    let whole = Region::whole(problem.points());
    let misfit_at = |(axis, side, _): (usize, usize, Wall)| {
        let (along, face) = (problem.axes[axis], whole.with_range(axis, 0..1));
        let weights = filter(along, problem.centering, side);
        let in_run = |(mut first, count): ([usize; 3], usize)| {
            let (mut sums, mut values) = ([0.0; RUN], [0.0; RUN]);
            for (depth, weight) in weights.iter().enumerate().take(along.points) {
                first[axis] = if side == 0 { depth } else { along.points - 1 - depth };
                read(first, &mut values[..count]);
                sums.iter_mut().zip(&values[..count]).for_each(|(sum, value)| *sum += weight * value);
            }
            sums[..count].iter().fold(0.0, |most, sum| sum.abs().max(most))
        };
        let in_row = |row| runs(face, row).map(in_run).fold(0.0, f64::max);
        (0..face.rows()).into_par_iter().map(in_row).reduce(|| 0.0, f64::max)
    };
    let changes_by = |least: f64, axis: usize| {
        let lower = whole.with_range(axis, 0..whole.size[axis] - 1);
        let in_run = |(mut first, count): ([usize; 3], usize)| {
            let (mut here, mut next) = ([0.0; RUN], [0.0; RUN]);
            read(first, &mut here[..count]);
            first[axis] += 1;
            read(first, &mut next[..count]);
            here[..count].iter().zip(next).any(|(here, next)| TOLERATED * (next - here).abs() >= least)
        };
        (0..lower.rows()).into_par_iter().any(|row| runs(lower, row).any(in_run))
    };
    cpu.pool.install(|| {
        let misfit = problem.walls().map(misfit_at).fold(0.0, f64::max);
        misfit == 0.0 || (0..problem.dimensions).any(|axis| changes_by(misfit, axis))
    })
}

/// The same test for the whole arrays of a plan, on their device.
pub struct Fit(Option<(Kernel, Buffer<f64>)>);

impl Fit {
    /// Takes all that the test needs.
    pub fn new<T: Float>(backend: &Backend) -> Result<Self> {
        let Some(gpu) = &backend.gpu else { return Ok(Self(None)) };
        Ok(Self(Some((cuda::pointwise::<T>(gpu)?.kernel("measure_fit")?, gpu.zeroed(2)?))))
    }

    /// Whether a source fits. On a GPU this waits for the work so far.
    ///
    /// # Safety
    ///
    /// The source has the size of the problem, and lies on the device that the test was made for.
    pub unsafe fn holds<T: Float>(
        &mut self,
        problem: &Problem,
        cpu: &Cpu,
        source: &DeviceArray<T>,
    ) -> Result<bool> {
        const THREADS: usize = 256;
        let Some((kernel, largest)) = &mut self.0 else {
            let (whole, source) = (Region::whole(problem.points()), source.as_slice().unwrap_or_default());
            return Ok(fits(problem, cpu, |first, values| {
                values
                    .iter_mut()
                    .zip(&source[whole.index(first)..])
                    .for_each(|(wide, value)| *wide = value.to_f64());
            }));
        };
        largest.clear()?;
        for (axis, &along) in problem.axes[..problem.dimensions].iter().enumerate() {
            let stride: usize = problem.points()[..axis].iter().product();
            let words = [
                largest.address(),
                source.address(),
                problem.count() as u64,
                along.points as u64,
                stride as u64,
            ];
            let filters = Filters { weights: [0, 1].map(|side| filter(along, problem.centering, side)) };
            let [a, b, c, d, e] = words.each_ref().map(Arg::value);
            // SAFETY: the caller vouches for the source, and the kernel writes only the two largest numbers.
            unsafe {
                kernel.launch(
                    [problem.count().div_ceil(THREADS), 1, 1],
                    THREADS,
                    &[a, b, c, d, e, Arg::value(&filters)],
                )?
            };
        }
        let mut found = [0.0; 2];
        largest.read(0, &mut found).map(|()| found[0] <= TOLERATED * found[1])
    }
}
