//! Launches the kernels that take a potential's differences: the field, the totals and the samples.

use super::{Kernels, THREADS};
use crate::case::charges::Footprint;
use crate::problem::{Ends, Problem, Wall};
use crate::settings::Centering;
use crate::solution::{NO_TOTALS, Observable, Solution, Totals, WallTotals, merge, sum_on_wall};
use crate::surroundings::{Halos, WallValues};
use bytemuck::{Pod, Zeroable};
use pentad_core::device_array::DeviceArray;
use pentad_core::gpu::{Arg, Buffer, ConstPointer, CudaStruct, Pointer};
use pentad_core::grid::Region;
use pentad_core::number::Float;
use pentad_core::{Result, cuda_names, cuda_struct};
use std::array::from_fn;
use std::ops::Range;

/// The most blocks that share the totals. It is the same on every card, since it decides the rounding.
const SUMMING_BLOCKS: usize = 2048;

/// The kind of a face, which gives the potential one step past it.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(transparent)]
struct Face(i64);

impl Face {
    const DECLARATION: &str =
        "enum Face : long long { PERIODIC, CELL_VALUE, CELL_GRADIENT, NODE_VALUE, NODE_GRADIENT, OPEN };\n";

    fn of(problem: &Problem, axis: usize, side: usize) -> Self {
        Self(match (problem.axes[axis].wall(side), problem.centering) {
            (None, _) if problem.axes[axis].ends == Ends::Periodic => 0,
            (Some(Wall::Value), Centering::Cell) => 1,
            (Some(Wall::Gradient), Centering::Cell) => 2,
            (Some(Wall::Value), _) => 3,
            (Some(Wall::Gradient), _) => 4,
            (None, _) => 5,
        })
    }
}

cuda_names!(Face => "Face");

/// The kinds of [`Observable`], in their order.
const OBSERVABLES: &str = "enum { POTENTIAL, SOURCE, FIELD_STRENGTH, RESIDUAL };\n";

cuda_struct! {
    /// One axis of a slab. Each pair is for its lower and its upper side.
    struct Axis<T> {
        /// The points of the whole grid.
        points: i64,
        start: i64,
        size: i64,
        stride: i64,
        spacing: f64,
        /// 1/h².
        weight: f64,
        faces: [Face; 2],
        halos: [ConstPointer<T>; 2],
        walls: [ConstPointer<f64>; 2],
        /// The place whose equation reaches the wall, or −1, and the density that a unit value stands for there.
        lifted_at: [i64; 2],
        lifted: [f64; 2],
    }
}

cuda_struct! {
    struct Slab<T> {
        axes: [Axis<T>; 3],
        potential: ConstPointer<T>,
        permittivity: f64,
        screening: f64,
    }
}

cuda_struct! {
    struct Source<T> {
        values: ConstPointer<T>,
        background: f64,
    }
}

cuda_struct! {
    /// The job of `differentiate`, whose results lie `step` elements apart.
    struct Component<T> {
        axis: i64,
        first: i64,
        count: i64,
        smooth: ConstPointer<T>,
        target: Pointer<T>,
        step: i64,
    }
}

cuda_struct! {
    /// The job of `sample`.
    struct Samples {
        observable: i64,
        count: i64,
        indices: ConstPointer<u64>,
        values: Pointer<f64>,
    }
}

/// The source of `differentiate`, `total`, `total_on_walls` and `sample`.
pub(super) fn source<T: Float>() -> String {
    [
        Face::DECLARATION,
        OBSERVABLES,
        &Axis::<T>::declaration(),
        &Slab::<T>::declaration(),
        &Source::<T>::declaration(),
        &Component::<T>::declaration(),
        &Samples::declaration(),
        include_str!("stencil.cu"),
    ]
    .concat()
}

/// A rank's slab of a potential on a GPU, with all that its differences need.
pub struct GpuStencil<'a, T> {
    kernels: &'a Kernels,
    slab: Region,
    potential: Option<&'a DeviceArray<T>>,
    argument: Slab<T>,
    _halos: Vec<Buffer<T>>,
}

impl<'a, T: Float> GpuStencil<'a, T> {
    /// Uploads the halos of this potential. A missing one is zero, and needs none.
    pub fn new(
        kernels: &'a Kernels,
        problem: &Problem,
        slab: Region,
        potential: Option<&'a DeviceArray<T>>,
        halos: &Halos<T>,
        walls: &'a WallValues,
    ) -> Result<Self> {
        potential.inspect(|potential| kernels.check(slab, potential));
        let halos =
            halos.iter().flatten().map(|halo| kernels.gpu.upload(halo)).collect::<Result<Vec<_>>>()?;
        let axes = from_fn(|axis| {
            let along = problem.axes[axis];
            let lifts = [0, 1].map(|side| along.wall(side).map(|wall| problem.lifting(axis, side, wall)));
            Axis {
                points: along.points as i64,
                start: slab.start[axis] as i64,
                size: slab.size[axis] as i64,
                stride: slab.size[..axis].iter().product::<usize>() as i64,
                spacing: along.spacing,
                weight: along.spacing.powi(-2),
                faces: from_fn(|side| Face::of(problem, axis, side)),
                halos: from_fn(|side| ConstPointer::to(&halos[2 * axis + side])),
                walls: walls.0[axis]
                    .each_ref()
                    .map(|wall| ConstPointer::at(wall.as_ref().map_or(0, DeviceArray::address))),
                lifted_at: lifts.map(|lift| lift.map_or(-1, |(place, _)| place as i64)),
                lifted: lifts.map(|lift| lift.map_or(0.0, |(_, density)| density)),
            }
        });
        let argument = Slab {
            axes,
            potential: ConstPointer::at(potential.map_or(0, DeviceArray::address)),
            permittivity: problem.permittivity,
            screening: problem.screening,
        };
        Ok(Self { kernels, slab, potential, argument, _halos: halos })
    }

    /// Queues one component of the field, plus any `smooth` part of it, at a range of the slab's points.
    ///
    /// # Safety
    ///
    /// The target is an address on the GPU and a step, with room for that many elements at each point.
    pub unsafe fn differentiate(
        &self,
        axis: usize,
        points: Range<usize>,
        smooth: Option<&DeviceArray<T>>,
        (target, step): (u64, usize),
    ) -> Result<()> {
        assert!(axis < 3 && points.end <= self.slab.cells());
        smooth.inspect(|smooth| self.kernels.check(self.slab, smooth));
        let job = Component::<T> {
            axis: axis as i64,
            first: points.start as i64,
            count: points.len() as i64,
            smooth: ConstPointer::at(smooth.map_or(0, DeviceArray::address)),
            target: Pointer::at(target),
            step: step as i64,
        };
        let (grid, args) =
            ([points.len().div_ceil(THREADS), 1, 1], [Arg::value(&self.argument), Arg::value(&job)]);
        // SAFETY: the points lie in the slab, and the caller vouches for the target.
        unsafe { self.kernels.differentiate.launch(grid, THREADS, &args) }
    }

    /// The solution of this potential and a source, from which `background` was left out.
    pub fn with_source(self, source: &'a DeviceArray<T>, background: f64) -> impl Solution + 'a {
        self.kernels.check(self.slab, source);
        let potential = self.potential.expect("a solution has a potential");
        GpuSolution {
            stencil: self,
            potential,
            source: Source { values: ConstPointer::to(source.buffer()), background },
        }
    }
}

struct GpuSolution<'a, T> {
    stencil: GpuStencil<'a, T>,
    potential: &'a DeviceArray<T>,
    source: Source<T>,
}

impl<T: Float> Solution for GpuSolution<'_, T> {
    fn totals(&self) -> Result<Totals> {
        let GpuStencil { kernels, slab, argument, .. } = &self.stencil;
        let blocks = kernels.gpu.zeroed::<Totals>(slab.cells().div_ceil(THREADS).min(SUMMING_BLOCKS))?;
        let args = [Arg::value(argument), Arg::value(&self.source), Arg::of(&blocks)];
        // SAFETY: the arrays have the slab's size, and each block has its own totals.
        unsafe { kernels.total.launch([blocks.len(), 1, 1], THREADS, &args)? };
        Ok(blocks.to_vec()?.into_iter().fold(NO_TOTALS, merge))
    }

    fn wall_totals(&self) -> Result<WallTotals> {
        let GpuStencil { kernels, slab, argument, .. } = &self.stencil;
        let walled = (0..3).filter(|&axis| argument.axes[axis].lifted_at != [-1; 2]);
        let Some(points) = walled.map(|axis| slab.cells() / slab.size[axis]).max() else {
            return Ok(WallTotals::default());
        };
        let blocks = points.div_ceil(THREADS).min(SUMMING_BLOCKS / 6);
        let parts = kernels.gpu.zeroed::<[f64; 2]>(6 * blocks)?;
        let args = [Arg::value(argument), Arg::value(&self.source), Arg::of(&parts)];
        // SAFETY: the arrays have the slab's size, each wall has its values, and each block has its own totals.
        unsafe { kernels.total_on_walls.launch([blocks, 6, 1], THREADS, &args)? };
        let parts = parts.to_vec()?;
        Ok(from_fn(|axis| {
            from_fn(|side| sum_on_wall(parts[(2 * axis + side) * blocks..][..blocks].iter().copied()))
        }))
    }

    fn sample(&self, observable: Observable, indices: &[usize]) -> Result<Vec<f64>> {
        let GpuStencil { kernels, slab, argument, .. } = &self.stencil;
        assert!(indices.iter().all(|&index| index < slab.cells()));
        let indices = kernels.gpu.upload(&Vec::from_iter(indices.iter().map(|&index| index as u64)))?;
        let (values, count) = (kernels.gpu.zeroed(indices.len())?, indices.len() as i64);
        let job = Samples {
            observable: observable as i64,
            count,
            indices: ConstPointer::to(&indices),
            values: Pointer::to(&values),
        };
        let args = [Arg::value(argument), Arg::value(&self.source), Arg::value(&job)];
        // SAFETY: the points lie in the slab, and each has its own value.
        unsafe { kernels.sample.launch([values.len().div_ceil(THREADS), 1, 1], THREADS, &args)? };
        values.to_vec()
    }

    fn interpolate(&self, footprints: &[Footprint]) -> Result<Vec<f64>> {
        self.stencil.kernels.interpolate(self.stencil.slab, footprints, self.potential)
    }
}
