//! The field, minus the gradient of the potential, on the host or on the GPU.

use super::PoissonSolver;
use super::stencil::Stencil;
use crate::cuda::{self, GhostRule, Line};
use crate::problem::{Ends, Wall};
use crate::settings::{Centering, Kernel};
use crate::transform;
use pentad_core::Result;
use pentad_core::device_array::{DeviceArray, PIECE};
use pentad_core::gpu::{Arg, Buffer, ConstPointer, Gpu};
use pentad_core::number::Float;
use rayon::prelude::*;

/// The threads of a block.
const THREADS: usize = 256;

impl<T: Float> PoissonSolver<T> {
    /// With the spectral kernel, the source's field along an axis: the same solve, coming back by the
    /// derivatives of the modes.
    fn spectral_part(&self, axis: usize) -> Result<Option<DeviceArray<T>>> {
        if self.case.problem.kernel != Kernel::Spectral || self.case.problem.axes[axis].is_trivial() {
            return Ok(None);
        }
        let mut component = self.plan.array()?;
        let mut transform = transform::plan(&self.domain, &self.case.problem, Some(axis))?;
        // SAFETY: the plan made both arrays, for the same problem on the same device.
        unsafe { transform.run(Some(&self.source), &mut component)? };
        self.plan.wait().map(|()| Some(component))
    }

    /// The part of the potential whose field is taken by differences.
    fn differenced_part(&self) -> Option<&DeviceArray<T>> {
        match self.case.problem.kernel {
            Kernel::Fd2 => Some(&self.potential),
            Kernel::Spectral => self.plan.walls_part(),
        }
    }

    /// Hands out this rank's part of the field, in order.
    pub(super) fn field(&self, mut sink: impl FnMut(&[T]) -> Result<()>) -> Result<()> {
        let (problem, cpu) = (&self.case.problem, &self.domain.backend.cpu);
        let fetch = |axis| self.spectral_part(axis)?.map(|part| part.to_vec()).transpose();
        let spectral = (0..problem.dimensions).map(fetch).collect::<Result<Vec<_>>>()?;
        let values = self.differenced_part().map(DeviceArray::on_host).transpose()?;
        let stencil =
            values.as_ref().map(|values| Stencil::new(&self.domain, &self.case, values)).transpose()?;
        let mut done = 0;
        for piece in problem.slab(&self.domain).pieces(PIECE / 8) {
            let mut field = vec![T::default(); piece.cells() * problem.dimensions];
            let row = |(number, row): (usize, &mut [T])| {
                let ([y, z], first) = (piece.row(number), done + number * piece.size[0]);
                for (axis, spectral) in spectral.iter().enumerate() {
                    for (at, component) in row[axis..].iter_mut().step_by(problem.dimensions).enumerate() {
                        let point = [piece.start[0] + at, y, z];
                        let smooth = spectral.as_ref().map_or(0.0, |values| values[first + at].to_f64());
                        let differenced = stencil.as_ref().map_or(0.0, |stencil| stencil.field(point, axis));
                        *component = T::from_f64(smooth + differenced);
                    }
                }
            };
            cpu.pool.install(|| {
                field.par_chunks_mut(piece.size[0] * problem.dimensions).enumerate().for_each(row)
            });
            sink(&field)?;
            done += piece.cells();
        }
        Ok(())
    }

    /// Writes the field of a lone rank into a buffer of its size.
    pub(super) fn field_on_gpu(&self, gpu: &Gpu, target: &mut Buffer<u8>) -> Result<()> {
        let (problem, kernel) = (&self.case.problem, cuda::pointwise::<T>(gpu)?.kernel("differentiate")?);
        assert_eq!(target.len(), problem.count() * problem.dimensions * size_of::<T>());
        for (axis, along) in problem.axes[..problem.dimensions].iter().enumerate() {
            let rule = |side| match (along.ends, along.wall(side), problem.centering) {
                (Ends::Periodic, ..) => GhostRule::WRAP,
                (_, Some(Wall::Value), Centering::Cell) => GhostRule::CELL_VALUE,
                (_, Some(Wall::Gradient), Centering::Cell) => GhostRule::CELL_GRADIENT,
                (_, Some(Wall::Gradient), _) => GhostRule::NODE_GRADIENT,
                _ => GhostRule::PARABOLA,
            };
            let (spectral, address) =
                (self.spectral_part(axis)?, |array: Option<_>| array.map_or(0, DeviceArray::address));
            let line = Line::<T> {
                points: along.points as i64,
                stride: problem.points()[..axis].iter().product::<usize>() as i64,
                spacing: along.spacing,
                past: [0, 1].map(rule),
                walls: [0, 1].map(|side| ConstPointer::at(address(self.plan.wall_values(axis, side)))),
            };
            let words = [
                target.address() + (axis * size_of::<T>()) as u64,
                problem.dimensions as u64,
                problem.count() as u64,
                address(self.differenced_part()),
                address(spectral.as_ref()),
            ];
            let [a, b, c, d, e] = words.each_ref().map(Arg::value);
            // SAFETY: each array is null or has the grid's or the face's size, and outlives the wait.
            unsafe {
                kernel.launch(
                    [problem.count().div_ceil(THREADS), 1, 1],
                    THREADS,
                    &[a, b, c, d, e, Arg::value(&line)],
                )?
            };
            gpu.synchronize()?;
        }
        Ok(())
    }
}
