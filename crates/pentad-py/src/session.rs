//! A simulation.

use crate::case::Case;
use crate::device::{DeviceArray, Lent};
use crate::errors::{OrRaise, exception};
use crate::exclusive::Exclusive;
use crate::host::{Host, HostMut, type_name};
use crate::interrupt::ctrl_c;
use numpy::PyArray1;
use pentad::binding::{self, Entry};
use pentad::{Error, Existing};
use pentad_core::gpu::{Buffer, Gpu};
use pyo3::prelude::*;
use std::path::PathBuf;

/// What `pentad.Simulation` is made of.
#[pyclass(module = "pentad._native", frozen)]
pub struct Session {
    session: Exclusive<binding::Session>,
    #[pyo3(get)]
    solver: &'static str,
    #[pyo3(get)]
    device: String,
    /// The number of the GPU and the handle of its stream.
    #[pyo3(get)]
    gpu: Option<(usize, usize)>,
}

/// The number of a GPU and the handle of its stream.
pub fn place_of(gpu: Option<&Gpu>) -> PyResult<Option<(usize, usize)>> {
    let stream = gpu.map(Gpu::stream).transpose().or_raise()?.flatten();
    Ok(gpu.map(Gpu::number).zip(stream))
}

fn existing(force: bool, resume: bool) -> Existing {
    match (force, resume) {
        (true, _) => Existing::Replace,
        (_, true) => Existing::Resume,
        _ => Existing::Refuse,
    }
}

impl Session {
    /// Works on a lent array that stands for a field, once the stream has waited for its owner.
    fn with_lent(
        &self,
        (name, array, is_target): (&str, &Bound<'_, Lent>, bool),
        work: impl FnOnce(&mut binding::Session, &mut Buffer<u8>) -> pentad::Result<()> + Send,
    ) -> PyResult<()> {
        let (gpu, bytes) = {
            let session = self.session.get()?;
            let info = session.info(name).or_raise()?;
            (array.borrow().require(&info, session.gpu(), is_target)?.clone(), info.bytes() as usize)
        };
        // SAFETY: it is a dense array of this size on this GPU. `array` keeps it until the work, which waits, ends.
        let mut buffer = unsafe { gpu.borrow(array.borrow().address, bytes) };
        self.session.work(array.py(), |session| gpu.synchronize().and_then(|()| work(session, &mut buffer)))
    }
}

#[pymethods]
impl Session {
    #[new]
    fn new(
        py: Python<'_>,
        case: &Case,
        device: &str,
        threads: Option<usize>,
        resumed: Option<PathBuf>,
    ) -> PyResult<Self> {
        let session = py.detach(|| binding::Session::new(&case.0, device, threads, resumed.as_deref()));
        let session = session.map_err(|error| exception(&error, Some(&case.0)))?;
        Ok(Self {
            solver: session.solver(),
            device: session.device(),
            gpu: place_of(session.gpu())?,
            session: Exclusive::new(session),
        })
    }

    fn steps(&self) -> PyResult<u64> {
        Ok(self.session.get()?.simulation.steps())
    }

    fn time(&self) -> PyResult<f64> {
        Ok(self.session.get()?.simulation.time())
    }

    fn is_steady(&self) -> PyResult<bool> {
        Ok(self.session.get()?.simulation.is_steady())
    }

    fn take_warnings(&self) -> PyResult<Vec<String>> {
        Ok(self.session.get()?.warnings.drain(..).map(|warning| warning.to_string()).collect())
    }

    fn advance(&self, py: Python<'_>, end: u64) -> PyResult<bool> {
        self.session.work(py, |session| session.advance(end, &ctrl_c()))
    }

    fn watch(&self, end: Option<u64>) -> PyResult<()> {
        self.session.get().map(|mut session| session.watch(end))
    }

    fn progress(&self) -> PyResult<String> {
        Ok(self.session.get()?.progress().unwrap_or_default())
    }

    fn observables(&self, py: Python<'_>) -> PyResult<Vec<(String, f64)>> {
        self.session.work(py, |session| session.simulation.observables())
    }

    fn summary(&self, py: Python<'_>) -> PyResult<String> {
        self.session.work(py, |session| Ok(session.simulation.summary()?.to_string()))
    }

    fn series<'py>(&self, py: Python<'py>) -> PyResult<Vec<(String, Bound<'py, PyArray1<f64>>)>> {
        let columns = self.session.work(py, |session| Ok(session.series()))?;
        Ok(columns.into_iter().map(|(name, values)| (name, PyArray1::from_vec(py, values))).collect())
    }

    fn card(&self, py: Python<'_>) -> PyResult<String> {
        self.session.work(py, binding::Session::card)
    }

    fn field_names(&self) -> PyResult<Vec<String>> {
        Ok(self.session.get()?.simulation.field_names())
    }

    fn info(&self, name: &str) -> PyResult<(Vec<usize>, &'static str)> {
        self.session.get()?.info(name).map(|info| (info.shape, type_name(info.element))).or_raise()
    }

    fn read(&self, py: Python<'_>, name: &str, mut target: HostMut<'_>) -> PyResult<()> {
        let bytes = target.like(&self.session.get()?.info(name).or_raise()?)?;
        self.session.work(py, |session| session.read(name, bytes))
    }

    fn read_into(&self, name: &str, target: &Bound<'_, Lent>) -> PyResult<()> {
        self.with_lent((name, target, true), |session, buffer| session.read_on_gpu(name, buffer))
    }

    fn read_on_gpu(&self, py: Python<'_>, name: &str) -> PyResult<DeviceArray> {
        self.session.work(py, |session| {
            let gpu = session.gpu().cloned().ok_or_else(|| Error::input("the simulation is on the CPU"))?;
            DeviceArray::new(&gpu, session.info(name)?, |buffer| session.read_on_gpu(name, buffer))
        })
    }

    fn write(&self, py: Python<'_>, name: &str, values: Host<'_>) -> PyResult<()> {
        let values = values.like(&self.session.get()?.info(name).or_raise()?)?;
        self.session.work(py, |session| session.write(name, values))
    }

    /// Takes values whose least and greatest are known, or else looks at them on the host.
    fn write_from(&self, name: &str, values: &Bound<'_, Lent>, extremes: Option<[f64; 2]>) -> PyResult<()> {
        self.with_lent((name, values, false), |session, buffer| session.write_on_gpu(name, buffer, extremes))
    }

    fn save(&self, py: Python<'_>, path: PathBuf, force: bool) -> PyResult<()> {
        self.session.work(py, |session| session.save(Entry { path: &path, existing: existing(force, false) }))
    }

    fn begin_run(
        &self,
        py: Python<'_>,
        path: PathBuf,
        steps: Option<u64>,
        force: bool,
        resume: bool,
    ) -> PyResult<()> {
        self.session.work(py, |session| {
            session.begin_run(Entry { path: &path, existing: existing(force, resume) }, steps)
        })
    }

    fn end_run(&self, py: Python<'_>, failure: Option<String>) -> PyResult<String> {
        self.session.work(py, |session| Ok(session.end_run(failure.map(Error::failure))?.to_string()))
    }
}
