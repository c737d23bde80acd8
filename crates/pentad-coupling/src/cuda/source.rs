//! The CUDA source of a case: its constants, its traced formulas, and the hand-written passes.

use super::{BLOCK, Batch, List, Message, World};
use crate::case::{Case, MARGIN};
use crate::engine::{Content, Quantity};
use crate::grid::{Face, Grid};
use crate::interpolation;
use crate::methods::{Encounter, Kind};
use crate::reconstruction::{self, STEPS};
use pentad_core::field::CellList;
use pentad_core::gpu::CudaStruct;
use pentad_core::number::{Sym, Tape};
use pentad_core::random;
use pentad_fluid::coupled::{DRAGGED, MOMENTUM_UNIT, SOLID};
use pentad_fluid::medium::FaceKind;
use pentad_particles::coupled::{Kinematics, LONGEST_MOVE};

/// The profiles of six faces, from the argument `faces`.
fn profiles(tape: &Tape<f64>) -> [[Sym<'_, f64>; 3]; 6] {
    let all: [_; 18] = tape.inputs("faces", 18);
    std::array::from_fn(|face| [0, 1, 2].map(|part| all[3 * face + part]))
}

/// A bit for each cell of a neighbourhood whose fluxes are read.
fn flux_cells(dimensions: usize) -> usize {
    let number =
        |step: &[i32; 3]| step[..dimensions].iter().rev().fold(0, |number, step| 3 * number + step + 1);
    STEPS[..reconstruction::cell_count(dimensions)].iter().map(|step| 1 << number(step)).sum()
}

fn formulas(method: Kind) -> String {
    let traced = |signature: &str, formula: &dyn Fn(&Tape<f64>)| Tape::traced(signature, formula);
    [
        random::cuda_normals(),
        traced("void axis_weights(double distance, const double* open, const double* walls, double* out)", &|tape| {
            let [open, walls] = ["open", "walls"].map(|name| tape.inputs(name, 2));
            tape.outputs("out", &interpolation::axis_weights(tape.number("distance"), open, walls));
        }),
        traced("void wall_factors(double behind, double* out)", &|tape| {
            tape.outputs("out", &interpolation::wall_factors(tape.number("behind")));
        }),
        traced("void deposit(double weight, const double* random, double* out)", &|tape| {
            tape.outputs("out", &interpolation::deposit(tape.number("weight"), tape.inputs("random", 3)));
        }),
        traced("void share(const double* sums, double temperature, double* cell)", &|tape| {
            let [sums, cell] = ["sums", "cell"].map(|name| tape.inputs(name, 4));
            tape.outputs("cell", &interpolation::share(sums, cell, tape.number("temperature")));
        }),
        traced("void gather(double weight, const double* cell, const double* random, double temperature, double* sums)", &|tape| {
            let ([mut sums, cell], random) = (["sums", "cell"].map(|name| tape.inputs(name, 4)), tape.inputs("random", 3));
            interpolation::gather(&mut sums, tape.number("weight"), cell, random, tape.number("temperature"));
            tape.outputs("sums", &sums);
        }),
        traced("void gather_unshared(double weight, const double* cell, double* sums)", &|tape| {
            let [mut sums, cell] = ["sums", "cell"].map(|name| tape.inputs(name, 4));
            interpolation::gather_unshared(&mut sums, tape.number("weight"), cell);
            tape.outputs("sums", &sums);
        }),
        traced("void slope(double flux, const double* beside, const double* walls, double* out)", &|tape| {
            let [beside, walls] = ["beside", "walls"].map(|name| tape.inputs(name, 2));
            tape.outputs("out", &[reconstruction::slope(tape.number("flux"), beside, walls)]);
        }),
        traced("void complete(const double* is_passed, double* faces)", &|tape| {
            let mut faces = profiles(tape);
            reconstruction::complete(&mut faces, tape.inputs("is_passed", 6));
            tape.outputs("faces", faces.as_flattened());
        }),
        traced("void velocity(const double* faces, const double* offset, double density, double* out)", &|tape| {
            tape.outputs("out", &reconstruction::velocity(&profiles(tape), tape.inputs("offset", 3), tape.number("density")));
        }),
        traced(
            "void respond(double coefficient, double inverse_mass, const double* seen, const double* noise, \
             double* velocity, double* drift, double* impulse)",
            &|tape| {
                let [fluid_inverse_mass, flow @ ..] = tape.inputs::<4>("seen", 4);
                let ([velocity, noise], inverse_mass) = (["velocity", "noise"].map(|name| tape.inputs(name, 3)), tape.number("inverse_mass"));
                let encounter = Encounter { velocity, inverse_mass, flow, fluid_inverse_mass, noise };
                let response = method.respond(tape.number("coefficient"), &encounter);
                tape.outputs("velocity", &response.velocity);
                tape.outputs("drift", &response.drift);
                tape.outputs("impulse", &response.impulse);
            },
        ),
    ]
    .concat()
}

/// The module of a case.
pub fn module(case: &Case, is_split: bool) -> String {
    let acts_on_fluid = case.method.acts_on_fluid();
    let whole = [
        ("DIMENSIONS", case.medium.dimensions()),
        ("POINTS", interpolation::POINTS),
        ("STENCIL", case.stencil_len()),
        ("FACES", (0..6).any(|face| case.medium.face(face) != FaceKind::Periodic).into()),
        ("OUTLETS", case.has_outlets().into()),
        ("BODIES", case.medium.has_bodies().into()),
        ("ACTS_ON_FLUID", acts_on_fluid.into()),
        ("RECONSTRUCTS", Quantity::Fluxes.is_read(case).into()),
        ("MEAN_FLOW", case.has_mean_flow().into()),
        ("FLUX_CELLS", flux_cells(case.medium.dimensions())),
        ("NOISE", (acts_on_fluid && case.medium.temperature() > 0.0).into()),
        ("SPLIT", is_split.into()),
        ("BLOCK", BLOCK),
        ("SOLID", SOLID.into()),
        ("MARKS", Content::Marks as usize),
        ("SUMS", Content::Sums as usize),
    ];
    let real = [
        ("MARGIN", MARGIN),
        ("LONGEST_MOVE", LONGEST_MOVE),
        ("MOMENTUM_UNIT", MOMENTUM_UNIT),
        ("DRAGGED", DRAGGED),
    ];
    [
        whole.map(|(name, value)| format!("constexpr int {name} = {value};\n")).concat(),
        real.map(|(name, value)| format!("constexpr double {name} = {value:e};\n")).concat(),
        random::cuda_source() + CellList::CUDA_SOURCE,
        Face::declaration() + &Grid::declaration() + &Kinematics::declaration(),
        List::declaration() + &World::declaration() + &Batch::declaration() + &Message::declaration(),
        format!("namespace formula {{\n{}}}\n", formulas(case.method)),
        concat!(include_str!("stencil.cuh"), include_str!("faces.cuh"), include_str!("passes.cu")).into(),
    ]
    .concat()
}
