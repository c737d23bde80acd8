//! A Poisson plan that solves in other libraries' arrays.

use crate::case::Case;
use crate::device::{DeviceArray, Lent};
use crate::errors::OrRaise;
use crate::exclusive::Exclusive;
use crate::host::{Host, HostMut};
use crate::session::place_of;
use pentad::{Error, Result, binding, poisson};
use pentad_core::array::{ArrayInfo, ElementType};
use pentad_core::gpu::Gpu;
use pentad_core::number::Float;
use pyo3::prelude::*;

/// Where the dense elements of someone's array lie.
#[derive(Clone, Copy)]
struct Place {
    address: u64,
    is_on_gpu: bool,
}

/// A plan of either precision.
///
/// # Safety
///
/// Each place holds an array of the plan's type and of the grid's or the face's size during the call.
trait Solves: Send {
    /// Solves and waits, and tells whether the potential is finite.
    unsafe fn solve(&mut self, source: Place, potential: Place) -> Result<bool>;

    unsafe fn set_wall(&mut self, face: [usize; 2], values: Place) -> Result<()>;
}

struct Typed<T> {
    plan: poisson::Plan<T>,
    gpu: Option<Gpu>,
    /// The plan's own source and potential, for arrays that lie elsewhere or overlap.
    spares: [Option<poisson::DeviceArray<T>>; 2],
}

impl<T: Float> Typed<T> {
    /// # Safety
    ///
    /// `len` elements lie there for as long as the array is used.
    unsafe fn borrow(&self, place: Place, len: usize) -> poisson::DeviceArray<T> {
        // SAFETY: the caller's promise.
        unsafe {
            poisson::DeviceArray::borrow(self.gpu.as_ref().filter(|_| place.is_on_gpu), place.address, len)
        }
    }
}

impl<T: Float> Solves for Typed<T> {
    unsafe fn solve(&mut self, from: Place, to: Place) -> Result<bool> {
        let len: usize = self.plan.shape().iter().product();
        let overlap = from.is_on_gpu == to.is_on_gpu
            && from.address.abs_diff(to.address) < (len * size_of::<T>()) as u64;
        let is_away = |place: Place| place.is_on_gpu != self.gpu.is_some();
        let detours = [is_away(from) || overlap, is_away(to)];
        // SAFETY: the caller's promise. Where they overlap, the source is copied before the potential is written.
        let (source, mut potential) = unsafe { (self.borrow(from, len), self.borrow(to, len)) };
        for (spare, _) in
            self.spares.iter_mut().zip(detours).filter(|(spare, detour)| *detour && spare.is_none())
        {
            *spare = Some(self.plan.array()?);
        }
        let [spare_source, spare_potential] = self.spares.each_mut().map(Option::as_mut);
        let source = match spare_source.filter(|_| detours[0]) {
            Some(spare) => spare.copy_from(&source).map(|()| &*spare)?,
            None => &source,
        };
        match spare_potential.filter(|_| detours[1]) {
            Some(spare) => self.plan.solve(source, spare).and_then(|()| potential.copy_from(spare))?,
            None => self.plan.solve(source, &mut potential)?,
        }
        // Every value of the source and of the walls enters every value of the potential, so one tells whether all of
        // those were finite. An overflow shows only if it reaches this value.
        let middle = self.plan.shape().iter().fold(0, |index, extent| index * extent + extent / 2);
        let mut sample = [T::default()];
        potential.read(middle, &mut sample)?;
        Ok(sample[0].to_f64().is_finite())
    }

    unsafe fn set_wall(&mut self, [axis, side]: [usize; 2], values: Place) -> Result<()> {
        let len = self.plan.wall(axis, side)?.len();
        // SAFETY: the caller's promise, and the copy is waited for.
        let values = unsafe { self.borrow(values, len) };
        self.plan.wall(axis, side)?.copy_from(&values)?;
        self.plan.wait()
    }
}

/// An array to read, on either side.
#[derive(FromPyObject)]
enum Input<'py> {
    Gpu(PyRef<'py, Lent>),
    Host(Host<'py>),
}

/// What `pentad.poisson.Plan` is made of.
#[pyclass(module = "pentad._native", frozen)]
pub struct Plan {
    plan: Exclusive<Box<dyn Solves>>,
    card: Option<Gpu>,
    element: ElementType,
    #[pyo3(get)]
    shape: Vec<usize>,
    /// The kind of the lower and the upper wall of each axis, the fastest first.
    #[pyo3(get)]
    walls: Vec<[Option<&'static str>; 2]>,
    #[pyo3(get)]
    needs_neutrality: bool,
    #[pyo3(get)]
    device: String,
    /// The number of the GPU and the handle of its stream.
    #[pyo3(get)]
    gpu: Option<(usize, usize)>,
}

impl Plan {
    fn typed<T: Float>(
        py: Python<'_>,
        case: &Case,
        device: (&str, Option<usize>),
        reversed: bool,
    ) -> PyResult<Self> {
        let make = || {
            let (settings, backend) = (binding::poisson(&case.0)?, binding::backend(device.0, device.1)?);
            let plan = if reversed { poisson::Plan::<T>::reversed } else { poisson::Plan::<T>::on }(
                &settings, &backend,
            )?;
            Ok((plan, backend))
        };
        let (plan, backend) = py.detach(make).or_raise()?;
        Ok(Self {
            walls: (0..plan.shape().len())
                .map(|axis| [0, 1].map(|side| plan.wall_kind(axis, side)))
                .collect(),
            shape: plan.shape(),
            needs_neutrality: plan.needs_neutrality(),
            element: T::ELEMENT,
            device: backend.describe(),
            gpu: place_of(backend.gpu.as_ref())?,
            card: backend.gpu.clone(),
            plan: Exclusive::new(Box::new(Typed { plan, gpu: backend.gpu, spares: [None, None] })),
        })
    }

    fn info(&self, name: &str) -> ArrayInfo {
        ArrayInfo { name: name.into(), shape: self.shape.clone(), element: self.element }
    }

    fn place(&self, array: &Input<'_>, info: &ArrayInfo) -> PyResult<Place> {
        Ok(match array {
            Input::Gpu(array) => self.lent(array, info, false)?,
            Input::Host(array) => Place {
                address: array.like(info)?.bytes().as_ptr().expose_provenance() as u64,
                is_on_gpu: false,
            },
        })
    }

    fn lent(&self, array: &Lent, info: &ArrayInfo, is_target: bool) -> PyResult<Place> {
        array
            .require(info, self.card.as_ref(), is_target)
            .map(|_| Place { address: array.address, is_on_gpu: true })
    }
}

#[pymethods]
impl Plan {
    #[new]
    fn new(
        py: Python<'_>,
        case: &Case,
        is_single: bool,
        device: &str,
        threads: Option<usize>,
        reversed: bool,
    ) -> PyResult<Self> {
        let typed = if is_single { Self::typed::<f32> } else { Self::typed::<f64> };
        typed(py, case, (device, threads), reversed)
    }

    /// Solves into an array on the host, and tells whether the potential is finite.
    fn solve_to_host(&self, py: Python<'_>, source: Input<'_>, mut potential: HostMut<'_>) -> PyResult<bool> {
        let address = potential.like(&self.info("out"))?.as_mut_ptr().expose_provenance() as u64;
        let from = self.place(&source, &self.info("the source"))?;
        // SAFETY: both were found to be such arrays, and the arguments hold them.
        self.plan.work(py, |plan| unsafe { plan.solve(from, Place { address, is_on_gpu: false }) })
    }

    /// The same into an array on the GPU.
    fn solve_into(&self, py: Python<'_>, source: Input<'_>, potential: &Lent) -> PyResult<bool> {
        let (from, to) =
            (self.place(&source, &self.info("the source"))?, self.lent(potential, &self.info("out"), true)?);
        // SAFETY: as above.
        self.plan.work(py, |plan| unsafe { plan.solve(from, to) })
    }

    /// The same into a new array on the GPU.
    fn solve_on_gpu(&self, py: Python<'_>, source: Input<'_>) -> PyResult<(bool, DeviceArray)> {
        let (from, mut is_finite) = (self.place(&source, &self.info("the source"))?, false);
        let potential = self.plan.work(py, |plan| {
            let gpu = self.card.as_ref().ok_or_else(|| Error::input("the plan is on the CPU"))?;
            DeviceArray::new(gpu, self.info("potential"), |buffer| {
                // SAFETY: as above, and the buffer has the grid's size.
                is_finite =
                    unsafe { plan.solve(from, Place { address: buffer.address(), is_on_gpu: true })? };
                Ok(())
            })
        })?;
        Ok((is_finite, potential))
    }

    /// Replaces the values on a wall. Axes count from the fastest.
    fn set_wall(&self, py: Python<'_>, axis: usize, side: usize, values: Input<'_>) -> PyResult<()> {
        let mut face = self.info("a wall's array");
        face.shape = self
            .shape
            .iter()
            .rev()
            .enumerate()
            .filter(|&(other, _)| other != axis)
            .map(|(_, &extent)| extent)
            .rev()
            .collect();
        let values = self.place(&values, &face)?;
        // SAFETY: it was found to be an array of the face, and the argument holds it.
        self.plan.work(py, |plan| unsafe { plan.set_wall([axis, side], values) })
    }
}
