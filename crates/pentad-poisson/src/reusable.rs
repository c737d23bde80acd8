//! The plan that is made once and solves many times, with new sources and new values on the walls.

use crate::balance::Balance;
use crate::case::{Case, sample};
use crate::fit::Fit;
use crate::problem::{Problem, Wall};
use crate::settings::{Kernel, Poisson};
use crate::{cuda, transform};
use pentad_core::backend::{Backend, Device};
use pentad_core::decomposition::Decomposition;
use pentad_core::device_array::DeviceArray;
use pentad_core::domain::Domain;
use pentad_core::gpu::{self, Arg};
use pentad_core::grid::{AXIS_NAMES, Region};
use pentad_core::number::Float;
use pentad_core::solver::Memory;
use pentad_core::{Error, Result};
use pentad_fft::Convolution;

/// A rectangle of points in a slab. Distances count elements.
#[derive(Clone, Copy, Debug)]
struct Patch {
    first: usize,
    width: usize,
    steps: [usize; 2],
}

impl Patch {
    const WHOLE: Self = Self { first: 0, width: 1, steps: [0, 1] };

    /// The part of the layer at `index` along an axis that lies in a slab.
    fn layer(slab: &Region, axis: usize, index: usize) -> Option<Self> {
        let strides = [1, slab.size[0], slab.size[0] * slab.size[1]];
        let [along, across] = [[1, 2], [0, 2], [0, 1]][axis];
        slab.range(axis).contains(&index).then(|| Self {
            first: (index - slab.start[axis]) * strides[axis],
            width: slab.size[along],
            steps: [strides[along], strides[across]],
        })
    }
}

/// What a wall prescribes, and where that enters.
struct Face<T> {
    place: [usize; 2],
    values: DeviceArray<T>,
    is_zero: bool,
    /// The points whose equations reach the wall, and the charge that a unit value stands for there.
    lifted: Option<(Patch, f64)>,
    /// The nodes that lie on it, if it prescribes their potential.
    pinned: Option<Patch>,
}

/// A solver for one grid and one kind of each face. After it is made, nothing is allocated.
///
/// Its arrays are in C order with x fastest, and `T` is `f32` or `f64`. On a GPU a solve is only queued:
/// reading an array, or [`wait`](Self::wait), waits for it. With the spectral kernel and walls, each solve first
/// looks whether its source fits them, and waits for the answer.
pub struct Plan<T> {
    domain: Domain,
    problem: Problem,
    slab: Region,
    transform: Convolution<T>,
    /// With the spectral kernel, the seven-point solve for the walls' part of the potential, and that part.
    walls: Option<(Convolution<T>, DeviceArray<T>)>,
    /// The test of each source against the walls, unless the one source is known to fit.
    fit: Option<Fit>,
    faces: Vec<Face<T>>,
    blend: Blend,
}

/// The memory of a plan with elements of this size, with its source and its potential.
pub fn memory(problem: &Problem, element: usize, on_gpu: bool, split: Decomposition<3>) -> Memory {
    let copies = if problem.is_spectral_with_walls() { 2 } else { 1 };
    let arrays = ((1 + copies) * problem.count().div_ceil(split.size()) * element) as u64;
    let Memory { host, gpu } = transform::memory(problem, element, on_gpu, split);
    let [host, gpu] = [host, gpu].map(|bytes| bytes * copies as u64);
    if on_gpu { Memory { host, gpu: gpu + arrays } } else { Memory { host: host + arrays, gpu } }
}

impl<T: Float> Plan<T> {
    /// Plans for the grid, the kernel and the faces of these settings, with their values on the walls.
    /// Their source serves only to give the grid.
    pub fn new(settings: &Poisson, device: Device) -> Result<Self> {
        Self::on(settings, &Backend::open(device, None)?)
    }

    /// The same on a device that is open already, and on its stream.
    #[doc(hidden)]
    pub fn on(settings: &Poisson, backend: &Backend) -> Result<Self> {
        Self::for_case(&Self::checked(settings, backend)?, &Domain::on_stream_of(backend))?.for_any_source()
    }

    /// The same for arrays that have x first and the last axis fastest. Its walls count the axes in that
    /// reversed order too.
    #[doc(hidden)]
    pub fn reversed(settings: &Poisson, backend: &Backend) -> Result<Self> {
        let case = Self::checked(settings, backend)?;
        let (mut problem, dimensions) = (case.problem, case.problem.dimensions);
        problem.axes[..dimensions].reverse();
        let mut plan = Self::build(&Domain::on_stream_of(backend), &problem)?;
        for wall in case.walls.iter().filter(|wall| !wall.values.is_zero()) {
            let face = Region::whole(case.problem.points()).with_range(wall.axis, 0..1);
            let (mut values, width) =
                (vec![T::default(); face.cells()], face.size[usize::from(wall.axis == 0)]);
            sample(&backend.cpu, &wall.values, face, &mut values);
            let columns = (0..width).flat_map(|column| values[column..].iter().step_by(width).copied());
            plan.wall(dimensions - 1 - wall.axis, wall.side)?.write(0, &columns.collect::<Vec<_>>())?;
        }
        plan.for_any_source()
    }

    fn for_any_source(self) -> Result<Self> {
        let fit = self.walls.is_some().then(|| Fit::new::<T>(&self.domain.backend)).transpose()?;
        Ok(Self { fit, ..self })
    }

    /// The case of settings that are sound and fit in memory.
    fn checked(settings: &Poisson, backend: &Backend) -> Result<Case> {
        let case = Case::new(settings, ".".as_ref())?;
        memory(&case.problem, size_of::<T>(), backend.gpu.is_some(), Decomposition([1; 3]))
            .require(backend.free_memory()?, "the plan and its arrays need")
            .map_err(|error| error.at("poisson.cells").with_remedy("use fewer cells"))?;
        Balance::of(&case, backend, f64::MAX).map(|_| case)
    }

    /// One rank's plan, with a case's values on the walls. Its kernel must suit the case's source.
    pub(crate) fn for_case(case: &Case, domain: &Domain) -> Result<Self> {
        let mut plan = Self::build(domain, &case.problem)?;
        for wall in case.walls.iter().filter(|wall| !wall.values.is_zero()) {
            let region = plan.slab.with_range(wall.axis, 0..1);
            plan.wall(wall.axis, wall.side)?
                .fill(region, |piece, values| sample(&domain.backend.cpu, &wall.values, piece, values))?;
        }
        Ok(plan)
    }

    fn build(domain: &Domain, problem: &Problem) -> Result<Self> {
        let (backend, slab) = (&domain.backend, problem.slab(domain));
        let face = |(axis, side, wall): (usize, usize, Wall)| {
            let ((index, density), end) =
                (problem.lifting(axis, side, wall), side * (problem.axes[axis].points - 1));
            let is_pinned = problem.axes[axis].wall_at(problem.centering, end) == Some(Wall::Value);
            Ok(Face {
                place: [axis, side],
                values: DeviceArray::zeros(backend, slab.with_range(axis, 0..1).cells())?,
                is_zero: true,
                lifted: Patch::layer(&slab, axis, index).map(|patch| (patch, density)),
                pinned: Patch::layer(&slab, axis, end).filter(|_| is_pinned),
            })
        };
        let faces: Vec<_> = problem.walls().map(face).collect::<Result<_>>()?;
        // A sine series converges badly to a wall's values, so the spectral kernel leaves those to `fd2`.
        let walls = problem.is_spectral_with_walls().then(|| {
            let transform = transform::plan(domain, &Problem { kernel: Kernel::Fd2, ..*problem }, None)?;
            Ok((transform, DeviceArray::zeros(backend, slab.cells())?))
        });
        let blend =
            domain.gpu().filter(|_| !faces.is_empty()).map(|gpu| cuda::pointwise::<T>(gpu)?.kernel("blend"));
        Ok(Self {
            domain: domain.clone(),
            problem: *problem,
            slab,
            transform: transform::plan(domain, problem, None)?,
            walls: walls.transpose()?,
            fit: None,
            faces,
            blend: Blend(blend.transpose()?),
        })
    }

    /// The extents of the grid, slowest first: `(nz, ny, nx)`, `(ny, nx)` or `(nx)`.
    pub fn shape(&self) -> Vec<usize> {
        self.problem.shape()
    }

    /// Whose Fourier transforms do the work: `Pentad` or `cuFFT`.
    pub fn method(&self) -> &'static str {
        self.transform.method()
    }

    /// A new array of zeros on the plan's grid and device.
    pub fn array(&self) -> Result<DeviceArray<T>> {
        DeviceArray::zeros(&self.domain.backend, self.slab.cells())
    }

    /// The values or gradients on the lower (0) or upper (1) wall of an axis, to change for later
    /// solves. The array has the grid's shape without that axis.
    pub fn wall(&mut self, axis: usize, side: usize) -> Result<&mut DeviceArray<T>> {
        let face = self.faces.iter_mut().find(|face| face.place == [axis, side]).ok_or_else(|| {
            let name = AXIS_NAMES.get(axis).unwrap_or(&"that axis");
            Error::input(format!("side {side} of {name} is not a wall"))
                .with_remedy("give the face a value or a gradient when the plan is made")
        })?;
        face.is_zero = false;
        Ok(&mut face.values)
    }

    /// Solves for the potential of a charge density. Where only a neutral one has a solution, its mean
    /// is left out.
    pub fn solve(&mut self, source: &DeviceArray<T>, potential: &mut DeviceArray<T>) -> Result<()> {
        self.check([source, potential])?;
        let Self { domain, problem, transform, walls, fit, faces, blend, .. } = self;
        // SAFETY: `check` found the source to be this plan's kind, and only a lone rank has the test.
        let fits = fit
            .as_mut()
            .map_or(Ok(true), |fit| unsafe { fit.holds(problem, &domain.backend.cpu, source) })?;
        let (transform, walls) = match walls {
            Some((seven_point, _)) if !fits => (seven_point, None),
            walls => (transform, walls.as_mut()),
        };
        let given = || faces.iter().filter(|face| !face.is_zero);
        let lift = |array: &mut DeviceArray<T>| {
            let mut lifts = given().filter_map(|face| Some((face.lifted?, &face.values)));
            lifts.try_for_each(|((patch, density), values)| blend.run(array, patch, [1.0, density], values))
        };
        let pin = |array: &mut DeviceArray<T>| {
            let mut pins = faces.iter().filter_map(|face| Some((face.pinned?, &face.values)));
            pins.try_for_each(|(patch, values)| blend.run(array, patch, [0.0, 1.0], values))
        };
        // SAFETY: `check` found both arrays to be this plan's kind, and the walls' part was made so.
        unsafe {
            match walls {
                _ if given().next().is_none() => transform.run(Some(source), potential),
                None => {
                    potential.copy_from(source)?;
                    lift(potential)?;
                    transform.run(None, potential)?;
                    pin(potential)
                }
                Some((seven_point, part)) => {
                    part.clear()?;
                    lift(part)?;
                    seven_point.run(None, part)?;
                    pin(part)?;
                    transform.run(Some(source), potential)?;
                    blend.run(potential, Patch::WHOLE, [1.0, 1.0], part)
                }
            }
        }
    }

    /// Waits until the solves so far are done.
    pub fn wait(&self) -> Result<()> {
        self.domain.synchronize()
    }

    /// Solves with nothing on the walls, and gives the seconds before, at and after the Green's function.
    #[doc(hidden)]
    pub fn time_parts(
        &mut self,
        source: &DeviceArray<T>,
        potential: &mut DeviceArray<T>,
    ) -> Result<[f64; 3]> {
        self.check([source, potential])?;
        // SAFETY: `check` found both arrays to be this plan's kind.
        unsafe { self.transform.time(source, potential) }
    }

    /// Whether the lower (0) or the upper (1) face of an axis has a value, a gradient, or neither.
    #[doc(hidden)]
    pub fn wall_kind(&self, axis: usize, side: usize) -> Option<&'static str> {
        self.problem.axes.get(axis)?.wall(side).map(Wall::name)
    }

    /// Whether only a neutral source has a solution, so that a solve leaves out its mean.
    pub fn needs_neutrality(&self) -> bool {
        self.problem.needs_neutrality()
    }

    /// With the spectral kernel, the part of the last potential that the walls' values gave.
    pub(crate) fn walls_part(&self) -> Option<&DeviceArray<T>> {
        self.walls.as_ref().map(|(_, part)| part).filter(|_| self.faces.iter().any(|face| !face.is_zero))
    }

    fn check(&self, arrays: [&DeviceArray<T>; 2]) -> Result<()> {
        let fits = |array: &&DeviceArray<T>| {
            array.len() == self.slab.cells() && array.as_slice().is_none() == self.domain.gpu().is_some()
        };
        if arrays.iter().all(fits) {
            return Ok(());
        }
        Err(Error::input(format!("an array is not one of {} values on the plan's device", self.slab.cells()))
            .with_remedy("make the source and the potential with the plan's `array`"))
    }
}

impl<T> std::fmt::Debug for Plan<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Plan")
            .field("shape", &self.problem.shape())
            .field("device", &self.domain.backend.describe())
            .finish_non_exhaustive()
    }
}

/// Sets a patch to `keep` times itself plus `scale` times some values, with this kernel on a GPU.
struct Blend(Option<gpu::Kernel>);

impl Blend {
    fn run<T: Float>(
        &self,
        array: &mut DeviceArray<T>,
        patch: Patch,
        factors: [f64; 2],
        values: &DeviceArray<T>,
    ) -> Result<()> {
        const THREADS: usize = 256;
        let (Patch { first, width, steps }, [keep, scale]) = (patch, factors.map(T::from_f64));
        let place = |index: usize| first + index % width * steps[0] + index / width * steps[1];
        if values.len().checked_sub(1).is_some_and(|last| place(last) >= array.len())
            || values.as_slice().is_some() == self.0.is_some()
        {
            return Err(Error::input("a wall's array was replaced by one of another size or device")
                .with_remedy("write into it"));
        }
        if let (Some(array), Some(values)) = (array.as_mut_slice(), values.as_slice()) {
            values
                .iter()
                .enumerate()
                .for_each(|(index, &value)| array[place(index)] = keep * array[place(index)] + scale * value);
        }
        let Some(kernel) = &self.0 else { return Ok(()) };
        let start = array.address() + (first * size_of::<T>()) as u64;
        let words =
            [start, values.address(), width as u64, values.len() as u64, steps[0] as u64, steps[1] as u64];
        let [a, b, c, d, e, f] = words.each_ref().map(Arg::value);
        // SAFETY: the patch's last point lies within the array, and each point belongs to one thread.
        unsafe {
            kernel.launch(
                [values.len().div_ceil(THREADS), 1, 1],
                THREADS,
                &[a, b, c, d, e, f, Arg::value(&keep), Arg::value(&scale)],
            )
        }
    }
}
