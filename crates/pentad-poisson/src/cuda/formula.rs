//! Evaluates and integrates a source that is a formula on the GPU.

use super::THREADS;
use crate::case::Case;
use crate::problem::Problem;
use pentad_core::backend::Backend;
use pentad_core::device_array::DeviceArray;
use pentad_core::gpu::{Arg, CudaStruct, Gpu, Module};
use pentad_core::grid::Region;
use pentad_core::number::{Float, Tape};
use pentad_core::{Result, cuda_struct};
use std::array::from_fn;

/// On fewer points the host evaluates a formula in far less time than NVRTC compiles it. The bits are the same.
const LEAST_POINTS: usize = 1 << 23;

cuda_struct! {
    /// A box of the grid's points.
    struct Points {
        start: [i64; 3],
        size: [i64; 3],
        origin: [f64; 3],
        spacing: [f64; 3],
        /// The spacings from the origin to the first point.
        offset: f64,
    }
}

/// A compiled source.
pub struct Formula {
    gpu: Gpu,
    module: Module,
    problem: Problem,
}

impl Formula {
    /// The case's source, if that is a formula or a number and a GPU gains on the host.
    pub fn if_faster(backend: &Backend, case: &Case) -> Result<Option<Self>> {
        let gpu = backend.gpu.as_ref().filter(|_| case.problem.count() >= LEAST_POINTS);
        gpu.map_or(Ok(None), |gpu| Self::new(gpu, case))
    }

    /// The case's source, unless that is an array.
    pub fn new(gpu: &Gpu, case: &Case) -> Result<Option<Self>> {
        let tape = Tape::<f64>::default();
        let variables: [_; 6] = tape.inputs("variables", 6);
        let Some(value) =
            case.source.at(from_fn(|axis| variables[axis]), from_fn(|axis| variables[3 + axis]))
        else {
            return Ok(None);
        };
        tape.statement(format_args!("return {value}"));
        let source = Points::declaration()
            + &tape.function("double formula(const double* variables)")
            + include_str!("formula.cu");
        Ok(Some(Self {
            gpu: gpu.clone(),
            module: gpu.compile("poisson-formula", &source)?,
            problem: case.problem,
        }))
    }

    fn points(&self, region: Region) -> Points {
        let [start, size] = [region.start, region.size].map(|numbers| numbers.map(|number| number as i64));
        let Problem { origin, axes, centering, .. } = self.problem;
        Points { start, size, origin, spacing: axes.map(|axis| axis.spacing), offset: centering.offset() }
    }

    /// Sets the values of a region.
    pub fn evaluate<T: Float>(&self, region: Region, values: &mut DeviceArray<T>) -> Result<()> {
        assert_eq!(values.len(), region.cells());
        let (points, is_double) = (self.points(region), i32::from(size_of::<T>() == size_of::<f64>()));
        let args = [Arg::value(&points), Arg::of(values.buffer()), Arg::value(&is_double)];
        // SAFETY: the array has the region's size, and each thread writes its own point.
        unsafe {
            self.module.kernel("evaluate")?.launch([values.len().div_ceil(THREADS), 1, 1], THREADS, &args)
        }
    }

    /// For each row of the grid, the sums of the values times their weights along x, and of the magnitudes of those.
    /// The second is NaN if a value is, or is beyond `largest`.
    pub fn integrate(&self, weights: &[f64], largest: f64) -> Result<Vec<[f64; 2]>> {
        let grid = Region::whole(self.problem.points());
        assert_eq!(weights.len(), grid.size[0]);
        let (points, weights, rows) =
            (self.points(grid), self.gpu.upload(weights)?, self.gpu.zeroed(grid.rows())?);
        let args = [Arg::value(&points), Arg::of(&weights), Arg::value(&largest), Arg::of(&rows)];
        // SAFETY: there is a weight for each point of a row, and each thread writes its own row's sums.
        unsafe {
            self.module.kernel("integrate")?.launch([rows.len().div_ceil(THREADS), 1, 1], THREADS, &args)?
        };
        rows.to_vec()
    }
}
