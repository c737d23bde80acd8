//! The source and the typed wrappers of `transport.cu`.

use super::source::{self, THREADS};
use super::state::{State, blocks};
use crate::collision::unit;
use crate::engine::Problem;
use crate::face_flux::{CENTRE, Crossing};
use crate::heat::scheme::{buoyant_force, eddy_diffusivity, with_link};
use crate::heat::shares::{PLAIN, Shares};
use crate::heat::{Layout, buoyancies, eddies};
use crate::lattice::MOST;
use pentad_core::Result;
use pentad_core::gpu::{Arg, Buffer, Gpu, Kernel};
use pentad_core::number::{Float, Storage, Tape};

fn module<S: Storage>(problem: &Problem, shares: &Shares<S::Float>) -> String {
    let (case, lattice, unit) = (&problem.case, problem.lattice(), unit::<S>());
    let link =
        Tape::<S::Float>::traced("Real with_link(Real flux, Real share, Real forth, Real back)", |tape| {
            let [flux, share, forth, back] = ["flux", "share", "forth", "back"].map(|name| tape.number(name));
            tape.statement(format_args!("return {}", with_link(flux, share, forth, back)));
        });
    let eddy = Tape::<S::Float>::traced("Real eddy_diffusivity(const Real* force, const Real* f)", |tape| {
        let (force, f) = (tape.inputs("force", 3), tape.inputs::<MOST>("f", lattice.velocities()));
        let found = eddies(case)
            .map_or(tape.constant(0.0), |eddies| eddy_diffusivity(lattice, unit, &eddies, force, &f));
        tape.statement(format_args!("return {found}"));
    });
    let line = |(number, (link, plain)): (usize, (&Crossing, &S::Float))| {
        let (Crossing { q, from, to, .. }, part) =
            (link, number * lattice.dimensions() / shares.crossings.len());
        format!(" \\\n  X({number}, {part}, {q}, {from}, {to}, {:e})", plain.to_f64())
    };
    let lines: String = shares.crossings.iter().zip(shares.set(PLAIN)).enumerate().map(line).collect();
    let force = Tape::<S::Float>::traced("void buoyant_force(Real value, Real* force)", |tape| {
        for (axis, numbers) in buoyancies(case, unit) {
            tape.statement(format_args!("force[{axis}] = {}", buoyant_force(numbers, tape.number("value"))));
        }
    });
    let numbers = source::constants(&[
        ("COMPONENTS", Layout::new(problem).components),
        ("EDDIES", eddies(case).is_some().into()),
        ("CROSSINGS", shares.crossings.len()),
        ("CENTRE", CENTRE),
        ("PLAIN", PLAIN as usize),
        ("BUOYANT_AXES", buoyancies(case, unit).map(|(axis, _)| 1 << axis).sum()),
    ]);
    let crossings = format!("#define FOR_CROSSINGS(X){lines}\n");
    [
        &source::for_cells::<S>(problem),
        &numbers,
        &link,
        &eddy,
        &force,
        &crossings,
        include_str!("transport.cu"),
    ]
    .concat()
}

/// Reads what carries a temperature, and writes its force.
pub struct Transport<S: Storage> {
    read: Kernel,
    set_buoyancy: Kernel,
    /// The parts of the [`Shares`].
    sets: Buffer<u32>,
    table: Buffer<S::Float>,
}

impl<S: Storage> Transport<S> {
    pub fn new(gpu: &Gpu, problem: &Problem) -> Result<Self> {
        let shares = Shares::new(problem, unit::<S>());
        let module = gpu.compile("transport", &module::<S>(problem, &shares))?;
        Ok(Self {
            read: module.kernel("read_transport")?,
            set_buoyancy: module.kernel("set_buoyancy")?,
            sets: gpu.upload(&shares.sets)?,
            table: gpu.upload(&shares.table)?,
        })
    }

    /// Queues the reading.
    pub fn read(&self, state: &State<S>, transport: &Buffer<S::Float>) -> Result<()> {
        let layout = Layout::new(&state.problem);
        let ([populations, tables, constants], cells) =
            (state.arguments(), layout.size.iter().product::<usize>());
        assert!(transport.len() >= cells * layout.components);
        // SAFETY: the buffer has the components of each cell, and each cell belongs to one thread.
        unsafe {
            self.read.launch(
                blocks(cells),
                THREADS,
                &[
                    populations,
                    tables,
                    constants,
                    Arg::of(&self.sets),
                    Arg::of(&self.table),
                    Arg::of(transport),
                ],
            )
        }
    }

    /// Queues the writing.
    pub fn set_buoyancy(&self, state: &State<S>, temperatures: &Buffer<S::Float>) -> Result<()> {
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
