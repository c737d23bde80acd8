//! The solve with nothing on the walls: a convolution with the Green's function.

mod green;
mod heat;
mod sweep;

use crate::problem::{Ends, Problem};
use pentad_core::Result;
use pentad_core::decomposition::Decomposition;
use pentad_core::domain::Domain;
use pentad_core::gpu::{Cufft, Gpu};
use pentad_core::number::Float;
use pentad_core::solver::Memory;
use pentad_fft::modes::Modes;
use pentad_fft::schedule::{Schedule, Swept};
use pentad_fft::{Convolution, Library};
use sweep::Sweep;

/// The bytes for each place of an open axis that its heat kernels take while the Green's function is tabulated.
const HEAT_BYTES: usize = 1792;

/// The modes along the axes of an arranged problem.
fn modes_of(problem: &Problem, derivative: Option<usize>) -> [Modes; 3] {
    [0, 1, 2].map(|axis| Modes::new(problem.axes[axis], problem.centering, axis, derivative == Some(axis)))
}

/// The passes of the last rank.
pub fn last_schedule(problem: &Problem, on_gpu: bool, split: Decomposition<3>) -> Schedule {
    let arranged = problem.arranged().0;
    let modes = modes_of(&arranged, None);
    Schedule::new(&modes, problem.parts(split), split.size() - 1, on_gpu, |ranks| {
        sweep::suits(&arranged, &modes, ranks)
    })
}

/// The memory of a solve with elements of this size, without its source and its potential.
pub fn memory(problem: &Problem, element: usize, on_gpu: bool, split: Decomposition<3>) -> Memory {
    let (modes, schedule) = (modes_of(&problem.arranged().0, None), last_schedule(problem, on_gpu, split));
    let Memory { host, gpu } = pentad_fft::memory(&modes, &schedule, element, on_gpu);
    let entries: usize = modes.iter().map(|modes| modes.period / 2 + 1).product();
    let table = usize::from(problem.is_open()) * (entries / split.size()) * element;
    let open = modes.iter().filter(|modes| modes.axis.ends == Ends::Open);
    let heat = HEAT_BYTES * open.map(|modes| modes.period).sum::<usize>();
    let swept = schedule.swept.map_or(0, |swept| sweep::KEPT * size_of::<f64>() * swept.lines());
    Memory { host: host + (table + heat + swept) as u64, gpu: gpu + u64::from(on_gpu) * table as u64 }
}

/// The number of arrays that cuFFT takes, if it solves the problem on a lone rank with this GPU.
pub fn cufft_arrays(problem: &Problem, element: usize, gpu: &Gpu) -> Option<usize> {
    let modes = modes_of(&problem.arranged().0, None);
    (pentad_fft::prefers_library(&modes, element, gpu.properties().total_bytes) && Cufft::find().is_ok())
        .then(|| pentad_fft::cufft_arrays(&modes))
}

/// cuFFT's solve of a problem, if that is periodic and cuFFT is there.
pub fn library<T: Float>(gpu: &Gpu, problem: &Problem) -> Result<Option<Library<T>>> {
    if !problem.is_periodic() {
        return Ok(None);
    }
    let (axes, unit) =
        (Vec::from_iter(problem.axes.into_iter().filter(|axis| !axis.is_trivial())), problem.unit());
    let levels = [0, 1, 2].map(|order| {
        let Some(&axis) = axes.get(order) else { return vec![T::default()] };
        let modes = Modes { paired: false, ..Modes::new(axis, problem.centering, order, false) };
        let (count, shift) = match order {
            0 => (modes.period / 2 + 1, problem.screening * unit * unit),
            _ => (modes.period, 0.0),
        };
        let level = |place| green::eigenvalue(&modes, problem.kernel, modes.waves(place), unit) + shift;
        (0..count).map(level).map(T::from_f64).collect()
    });
    let shape = Vec::from_iter(axes.iter().rev().map(|axis| axis.points));
    Library::new(
        gpu,
        &shape,
        &levels,
        T::from_f64(unit * unit / (problem.permittivity * problem.count() as f64)),
    )
}

/// Plans the way to the potential, or to minus its `derivative` along an axis that is not trivial.
pub fn plan<T: Float>(
    domain: &Domain,
    problem: &Problem,
    derivative: Option<usize>,
) -> Result<Convolution<T>> {
    let Domain { backend, ranks, .. } = domain;
    if let Some(gpu) = backend.gpu.as_ref().filter(|_| ranks.size() == 1 && derivative.is_none())
        && cufft_arrays(problem, size_of::<T>(), gpu).is_some()
        && let Some(library) = library(gpu, problem)?
    {
        return Convolution::by_library(domain, library);
    }
    let (parts, (problem, places)) = (problem.parts(domain.decomposition()), problem.arranged());
    let modes = modes_of(&problem, derivative.and_then(|axis| places[axis]));
    let may_sweep = |ranks| sweep::suits(&problem, &modes, ranks);
    let schedule = Schedule::new(&modes, parts, ranks.rank(), backend.gpu.is_some(), may_sweep);
    let green = green::multiplier(&backend.cpu, &problem, &modes, schedule.places.clone());
    let sweep = schedule.swept.clone().map(|Swept { held, ranks: members, .. }| {
        Box::new(Sweep::new(&backend.cpu, &problem, &modes, held, ranks.group(members))) as _
    });
    Convolution::new(domain, &modes, schedule, green, sweep)
}
