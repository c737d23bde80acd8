//! The source and the typed wrappers of `transport.cu`.

use super::source::{self, THREADS};
use super::state::{State, blocks};
use crate::collision::unit;
use crate::engine::Problem;
use crate::heat::scheme::{buoyant_force, eddy_diffusivity, mass_flux};
use crate::heat::{Layout, buoyancies, eddies};
use crate::lattice::MOST;
use pentad_core::Result;
use pentad_core::gpu::{Arg, Buffer, Gpu, Kernel};
use pentad_core::number::{Storage, Tape};

fn module<S: Storage>(problem: &Problem) -> String {
    let (case, lattice, unit) = (&problem.case, problem.lattice(), unit::<S>());
    let transport =
        Tape::<S::Float>::traced("void transport(const Real* force, const Real* f, Real* out)", |tape| {
            let (force, f) = (tape.inputs("force", 3), tape.inputs::<MOST>("f", lattice.velocities()));
            let added = eddies(case).map(|eddies| eddy_diffusivity(lattice, unit, &eddies, force, &f));
            tape.outputs(
                "out",
                &Vec::from_iter(lattice.project(mass_flux(lattice, unit, force, &f)).chain(added)),
            );
        });
    let force = Tape::<S::Float>::traced("void buoyant_force(Real value, Real* force)", |tape| {
        for (axis, numbers) in buoyancies(case, unit) {
            tape.statement(format_args!("force[{axis}] = {}", buoyant_force(numbers, tape.number("value"))));
        }
    });
    let numbers = source::constants(&[
        ("COMPONENTS", Layout::new(problem).components),
        ("BUOYANT_AXES", buoyancies(case, unit).map(|(axis, _)| 1 << axis).sum()),
    ]);
    [&source::for_cells::<S>(problem), &numbers, &transport, &force, include_str!("transport.cu")].concat()
}

/// Reads what carries a temperature, and writes its force.
pub struct Transport {
    read: Kernel,
    set_buoyancy: Kernel,
}

impl Transport {
    pub fn new<S: Storage>(gpu: &Gpu, problem: &Problem) -> Result<Self> {
        let module = gpu.compile("transport", &module::<S>(problem))?;
        Ok(Self { read: module.kernel("read_transport")?, set_buoyancy: module.kernel("set_buoyancy")? })
    }

    /// Queues the reading.
    pub fn read<S: Storage>(&self, state: &State<S>, transport: &Buffer<S::Float>) -> Result<()> {
        let layout = Layout::new(&state.problem);
        let ([populations, tables, constants], cells) =
            (state.arguments(), layout.size.iter().product::<usize>());
        assert!(transport.len() >= cells * layout.components);
        // SAFETY: the buffer has the components of each cell, and each cell belongs to one thread.
        unsafe {
            self.read.launch(blocks(cells), THREADS, &[populations, tables, constants, Arg::of(transport)])
        }
    }

    /// Queues the writing.
    pub fn set_buoyancy<S: Storage>(&self, state: &State<S>, temperatures: &Buffer<S::Float>) -> Result<()> {
        let cells = state.problem.geometry.size.iter().product::<usize>();
        assert!(temperatures.len() >= cells);
        // SAFETY: the field's layout has a place for each cell along the axes that have a buoyancy.
        unsafe {
            self.set_buoyancy.launch(
                blocks(cells),
                THREADS,
                &[Arg::of(temperatures), Arg::of(state.force_field())],
            )
        }
    }
}
