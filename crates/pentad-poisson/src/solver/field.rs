//! The field, minus the gradient of the potential, on the host or on the GPU.

use super::PoissonSolver;
use super::pieces;
use super::stencil::Stencil;
use crate::cuda::{GpuStencil, Kernels};
use crate::settings::Kernel;
use crate::surroundings::{self, WallValues};
use crate::transform;
use pentad_core::Result;
use pentad_core::device_array::DeviceArray;
use pentad_core::gpu::Buffer;
use pentad_core::number::Float;
use rayon::prelude::*;

/// The points that one of the host's threads takes at a time.
const RUN: usize = 2048;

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
    pub(super) fn field(&self, sink: impl FnMut(&[T]) -> Result<()>) -> Result<()> {
        let (problem, cpu) = (&self.case.problem, &self.domain.backend.cpu);
        let (slab, dimensions) = (problem.slab(&self.domain), problem.dimensions);
        let Some(kernels) = &self.kernels else {
            let spectral =
                (0..dimensions).map(|axis| self.spectral_part(axis)).collect::<Result<Vec<_>>>()?;
            let smooth = Vec::from_iter(spectral.iter().map(|part| part.as_ref().map(DeviceArray::host)));
            let stencil = self.differenced_part().map(|part| self.stencil(part)).transpose()?;
            let fill = |first, piece: &mut [T]| interleave(&smooth, stencil.as_ref(), first, piece);
            return pieces::stream(cpu, slab.cells(), dimensions, fill, sink);
        };
        let stencil = self.gpu_stencil(kernels, self.differenced_part())?;
        if problem.kernel == Kernel::Fd2 {
            let staged = kernels.gpu.zeroed::<T>(pieces::points(slab.cells()) * dimensions)?;
            let fill = |first, piece: &mut [T]| {
                for axis in 0..dimensions {
                    let target = (staged.address() + (axis * size_of::<T>()) as u64, dimensions);
                    // SAFETY: the buffer has room for all components of the piece.
                    unsafe {
                        stencil.differentiate(axis, first..first + piece.len() / dimensions, None, target)?
                    };
                }
                staged.read(0, piece)
            };
            return pieces::stream(cpu, slab.cells(), dimensions, fill, sink);
        }
        // Each component is a whole transform, and the GPU has room for one.
        let component = |axis| {
            let Some(part) = self.spectral_part(axis)? else { return Ok(None) };
            // SAFETY: the part has the slab's size, and each thread reads and writes its own point of it.
            unsafe { stencil.differentiate(axis, 0..slab.cells(), Some(&part), (part.address(), 1))? };
            part.to_vec().map(Some)
        };
        let components = (0..dimensions).map(component).collect::<Result<Vec<_>>>()?;
        let smooth = Vec::from_iter(components.iter().map(Option::as_deref));
        pieces::stream(
            cpu,
            slab.cells(),
            dimensions,
            |first, piece| interleave(&smooth, None, first, piece),
            sink,
        )
    }

    /// Writes the field of a lone rank into a buffer of its size.
    pub(super) fn field_on_gpu(&self, kernels: &Kernels, target: &mut Buffer<u8>) -> Result<()> {
        let (count, dimensions) = (self.case.problem.count(), self.case.problem.dimensions);
        assert_eq!(target.len(), count * dimensions * size_of::<T>());
        let stencil = self.gpu_stencil(kernels, self.differenced_part())?;
        (0..dimensions).try_for_each(|axis| {
            let (smooth, first) =
                (self.spectral_part(axis)?, target.address() + (axis * size_of::<T>()) as u64);
            // SAFETY: the target has room for all components of all points.
            unsafe { stencil.differentiate(axis, 0..count, smooth.as_ref(), (first, dimensions)) }
        })
    }

    /// The values on the walls, which are evaluated when a result first needs them.
    fn walls(&self) -> Result<&WallValues> {
        self.walls.get_or_init(|| WallValues::new(&self.domain, &self.case)).as_ref().map_err(Clone::clone)
    }

    /// The differences of a potential on the host. Every rank must call it.
    pub(super) fn stencil<'a>(&'a self, potential: &'a DeviceArray<T>) -> Result<Stencil<'a, T>> {
        let (problem, halos) =
            (&self.case.problem, surroundings::halos(&self.domain, &self.case, potential)?);
        Ok(Stencil::new(problem, problem.slab(&self.domain), potential.host(), halos, self.walls()?))
    }

    /// The same on the GPU, where a missing potential is zero.
    pub(super) fn gpu_stencil<'a>(
        &'a self,
        kernels: &'a Kernels,
        potential: Option<&'a DeviceArray<T>>,
    ) -> Result<GpuStencil<'a, T>> {
        let halos =
            potential.map(|values| surroundings::halos(&self.domain, &self.case, values)).transpose()?;
        let (problem, halos) = (&self.case.problem, halos.unwrap_or_default());
        GpuStencil::new(kernels, problem, problem.slab(&self.domain), potential, &halos, self.walls()?)
    }
}

/// Fills in the field from the point `first` of the slab on: along each axis, its `smooth` part plus the differences.
fn interleave<T: Float>(
    smooth: &[Option<&[T]>],
    stencil: Option<&Stencil<'_, T>>,
    first: usize,
    piece: &mut [T],
) -> Result<()> {
    let fill = [fill_run::<T, 1>, fill_run::<T, 2>, fill_run::<T, 3>][smooth.len() - 1];
    let runs = piece.par_chunks_mut(RUN * smooth.len()).enumerate();
    runs.for_each(|(number, run)| fill(smooth, stencil, first + number * RUN, run));
    Ok(())
}

/// The same for at most [`RUN`] points of a grid with `D` axes.
fn fill_run<T: Float, const D: usize>(
    smooth: &[Option<&[T]>],
    stencil: Option<&Stencil<'_, T>>,
    first: usize,
    run: &mut [T],
) {
    let (points, mut components) = (run.as_chunks_mut::<D>().0, [[0.0; RUN]; D]);
    for (axis, component) in components.iter_mut().enumerate() {
        let component = &mut component[..points.len()];
        if let Some(stencil) = stencil {
            stencil.fields(first, axis, component);
        }
        if let Some(smooth) = smooth[axis] {
            component.iter_mut().zip(&smooth[first..]).for_each(|(sum, part)| *sum += part.to_f64());
        }
    }
    for (at, point) in (0..RUN).zip(points) {
        // Adding zero makes a negative zero positive, as on a GPU.
        *point = std::array::from_fn(|axis| T::from_f64(components[axis][at] + 0.0));
    }
}
