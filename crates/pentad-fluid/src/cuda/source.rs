//! Writes the CUDA source of a problem: its constants, then its formulas, traced from the Rust.

use super::arguments::{Constants, Region, Tables};
use super::listed::Impulse;
use super::state::sums_in_step;
use super::tables::{MovingLinks, RecordLayout, force_layout, has_walls, most_moving, pitch};
use crate::case::Forcing;
use crate::case::quantity::evaluate;
use crate::collision::{
    CONSTANTS, TOTALS, equilibrium, flow, moments, pushed, sheared, shift_equilibrium, summable_momentum,
    tally, unit, velocity_sum,
};
use crate::coupled::MOMENTUM_UNIT;
use crate::engine::{Problem, View};
use crate::geometry::timeline::{self, FIELDS};
use crate::geometry::{LinkRules, WallCell};
use crate::lattice::{C, MOST, mirrored};
use crate::noise::{AMPLITUDES, BYTE_MEAN, BYTES_PER_DRAW, fluctuate};
use crate::rules::{conserving, curved, dragged, moving, raised, wall_velocity};
use crate::sponge::{absorbed, stronger};
use pentad_core::field::CellList;
use pentad_core::gpu::CudaStruct;
use pentad_core::number::{Float, Real, Storage, Sym, Tape};
use pentad_core::random;

/// The threads of a block in the kernels that take one cell a thread.
pub const THREADS: usize = 256;

/// C++ definitions of whole numbers.
pub fn constants(values: &[(&str, usize)]) -> String {
    values.iter().map(|(name, value)| format!("constexpr int {name} = {value};\n")).collect()
}

fn sizes<S: Storage>(problem: &Problem) -> String {
    let (geometry, velocities) = (&problem.geometry, problem.lattice().velocities());
    let ([nx, ny, nz], pitch) = (geometry.size, pitch(geometry.size[0]));
    // A loop over the cells may overshoot by a grid of threads.
    let offset = if (pitch * ny * velocities) as u64 * nz as u64 >= (1 << 31) - (1 << 24) {
        "long long"
    } else {
        "int"
    };
    let links = |mask: fn(&LinkRules) -> u32| {
        geometry.records.iter().fold(0, |all, record| all | mask(record)) as usize
    };
    let forcing = match problem.case.forcing() {
        Forcing::None => 0,
        Forcing::Constant => 1,
        Forcing::Timed => 2,
        Forcing::Field | Forcing::TimedField => 3,
    };
    let numbers = constants(&[
        ("Q", velocities),
        ("NX", nx),
        ("NY", ny),
        ("NZ", nz),
        ("PITCH", pitch),
        ("WRAPS", (0..3).map(|axis| usize::from(geometry.wraps[axis]) << axis).sum()),
        ("HALO", problem.block.halo),
        ("HALO_FACES", (0..6).map(|face| usize::from(problem.halos()[face / 2][face % 2] > 0) << face).sum()),
        ("WALLS", has_walls(geometry).into()),
        ("OPEN_FACES", links(|record| record.faces)),
        ("SLIP_FACES", links(|record| record.mirrors)),
        ("ABSORBS", problem.case.absorption.faces.iter().any(Option::is_some).into()),
        ("SWITCHED", geometry.switch.is_some().into()),
        ("SWITCH", geometry.switch.unwrap_or(0)),
        ("THIN_LINKS", links(|record| record.thin)),
        ("OPEN_LINKS", links(|record| record.open)),
        ("SLIP_LINKS", links(|record| record.reflected)),
        ("ADDED_LINKS", links(|record| record.added)),
        ("TIMED_LINKS", links(|record| record.timed)),
        ("CURVED_LINKS", links(|record| record.curved)),
        ("MOVING_LINKS", links(|record| record.moving.iter().fold(0, |all, body| all | body.links))),
        ("MOVING_BODIES", most_moving(geometry)),
        ("FORCING", forcing),
        ("TIMELINE", geometry.timeline.len()),
        ("THREADS", THREADS),
    ]);
    // Two bits for each direction, which a constant `q` folds away and a variable one needs no table for.
    let packed =
        [0, 1, 2].map(|axis| (0..velocities).map(|q| ((C[q][axis] + 1) as u64) << (2 * q)).sum::<u64>());
    format!(
        "#define UNROLLED _Pragma(\"unroll\")\n#define INLINE __device__ __forceinline__\n\
         using Real = {};\nusing Stored = {};\nusing Offset = {offset};\n{numbers}\
         __device__ __forceinline__ constexpr int velocity(int q, int axis) {{\n  \
         return int((axis == 0 ? {}ull : axis == 1 ? {}ull : {}ull) >> 2 * q & 3) - 1;\n}}\n",
        S::Float::CUDA,
        S::CUDA,
        packed[0],
        packed[1],
        packed[2],
    )
}

/// The function `mirrored`, which is a direction with the opposite sign along one axis. Nine directions share a word, so that
/// a constant `q` folds it away.
fn mirror_images() -> String {
    let [x, y, z] = [0, 1, 2].map(|axis| {
        let word =
            |first: usize| (0..9).map(|q| (mirrored(first + q, 1 << axis) as u64) << (5 * q)).sum::<u64>();
        format!("(q < 9 ? {}ull : q < 18 ? {}ull : {}ull)", word(0), word(9), word(18))
    });
    format!(
        "INLINE constexpr int mirrored(int q, int axis) {{\n  \
         return int((axis == 0 ? {x} : axis == 1 ? {y} : {z}) >> 5 * (q % 9) & 31);\n}}\n"
    )
}

/// The function `force_place`, which follows the [`ForceLayout`](crate::force_field::ForceLayout).
fn force_places(problem: &Problem) -> String {
    let [x, y, z] = force_layout(&problem.case, problem.geometry.size).components.map(|part| {
        let terms = ["x", "y", "z", "later"].iter().zip(part.strides());
        terms.fold(part.start.to_string(), |sum, (index, stride)| {
            format!("{sum} + {index} * Offset({stride})")
        })
    });
    format!(
        "INLINE Offset force_place(int axis, int later, int x, int y, int z) {{\n  \
         return axis == 0 ? {x} : axis == 1 ? {y} : {z};\n}}\n"
    )
}

/// The functions for the cells at open faces.
fn open_faces<T: Float>(problem: &Problem) -> String {
    let (lattice, velocities) = (problem.lattice(), problem.lattice().velocities());
    let mut source = Tape::<T>::traced("Real excess_of(const Real* f)", |tape| {
        tape.statement(format_args!("return {}", moments(lattice, &tape.inputs::<MOST>("f", velocities)).0));
    });
    source += &Tape::<T>::traced("void raised(const Real* f, Real density, Real* out)", |tape| {
        let (f, density) = (tape.inputs::<MOST>("f", velocities), tape.number("density"));
        tape.outputs("out", &(0..velocities).map(|q| raised(lattice, q, f[q], density)).collect::<Vec<_>>());
    });
    let (parameters, mut choices) =
        ("Real gain, Real sent, const Real* f, const Real* force", [const { String::new() }; 2]);
    for absorber in problem.case.absorption.faces.iter().flatten() {
        let face = absorber.face;
        source += &Tape::<T>::traced(&format!("Real wave_{face}(const Real* f)"), |tape| {
            let wave = absorber.wave(lattice, &tape.inputs::<MOST>("f", velocities));
            tape.statement(format_args!("return {wave}"));
        });
        source += &Tape::<T>::traced(&format!("Real absorbing_{face}({parameters})"), |tape| {
            let ([gain, sent], f) =
                (["gain", "sent"].map(|name| tape.number(name)), tape.inputs::<MOST>("f", velocities));
            let density = absorber.density(lattice, gain, sent, &f, tape.inputs("force", 3));
            tape.statement(format_args!("return {density}"));
        });
        choices[0] += &format!("face == {face} ? wave_{face}(f) : ");
        choices[1] += &format!("face == {face} ? absorbing_{face}(gain, sent, f, force) : ");
    }
    let [wave, absorbing] = choices;
    format!(
        "{source}__device__ __forceinline__ Real wave(int face, const Real* f) {{ return {wave}0; }}\n\
         __device__ __forceinline__ Real absorbing(int face, {parameters}) {{ return {absorbing}0; }}\n"
    )
}

/// The functions for the cells at bodies that move.
fn moving_walls<T: Float>(problem: &Problem) -> String {
    let lattice = problem.lattice();
    let masses = Tape::<T>::traced("void dragged(const Real* twist, const Real* arm, Real* out)", |tape| {
        let velocity = wall_velocity(tape.inputs("twist", 6), tape.inputs("arm", 3));
        tape.outputs(
            "out",
            &Vec::from_iter((0..lattice.velocities()).map(|q| dragged(lattice, q, velocity))),
        );
    });
    let back = Tape::<T>::traced("Real moving(Real coefficient, Real resting, Real mass)", |tape| {
        let [coefficient, resting, mass] = ["coefficient", "resting", "mass"].map(|name| tape.number(name));
        tape.statement(format_args!("return {}", moving(coefficient, resting, mass)));
    });
    [MovingLinks::<T>::declaration(), masses, back].concat()
}

/// The function `add_noise`, which does nothing in a fluid without a temperature.
fn noise<S: Storage>(problem: &Problem) -> String {
    let (lattice, block) = (problem.lattice(), &problem.block);
    let Some(step) = problem.geometry.step else {
        return "INLINE void add_noise(const Constants&, const Real*, int, int, int, Real*) {}\n".into();
    };
    let formula = Tape::<S::Float>::traced(
        "void fluctuate(const Real* amplitudes, const Real* random, Real* f)",
        |tape| {
            let [random, mut f] = ["random", "f"].map(|name| tape.inputs::<MOST>(name, lattice.velocities()));
            fluctuate(lattice, unit::<S>(), &tape.inputs("amplitudes", AMPLITUDES), &random, &mut f);
            tape.outputs("f", &f[..lattice.velocities()]);
        },
    );
    let numbers = constants(&[
        ("STEP", step),
        ("DRAWS", lattice.velocities().div_ceil(BYTES_PER_DRAW)),
        ("FIRST_X", block.to_global(0, 0)),
        ("FIRST_Y", block.to_global(1, 0)),
        ("FIRST_Z", block.to_global(2, 0)),
        ("GLOBAL_X", block.global[0]),
        ("GLOBAL_Y", block.global[1]),
        ("GLOBAL_Z", block.global[2]),
    ]);
    format!("{numbers}constexpr double BYTE_MEAN = {BYTE_MEAN};\n{formula}{}", include_str!("noise.cuh"))
}

/// The function `absorb`, which does nothing outside sponge layers.
fn sponge<S: Storage>(problem: &Problem) -> String {
    let (lattice, block) = (problem.lattice(), &problem.block);
    let Some(sponge) = problem.case.sponge else {
        return "INLINE void absorb(int, int, int, Real*) {}\n".into();
    };
    let share = Tape::<S::Float>::traced("Real sponge_share(int x, int y, int z)", |tape| {
        let [x, y, z] = [0, 1, 2].map(|axis| {
            let (local, first, cells) = (["x", "y", "z"][axis], block.to_global(axis, 0), block.global[axis]);
            let index =
                if block.is_split(axis) { format!("({local} + {first}) % {cells}") } else { local.into() };
            sponge.share(axis, tape.number(format_args!("Real({index})")))
        });
        tape.statement(format_args!("return {}", stronger(x, stronger(y, z))));
    });
    let relax = Tape::<S::Float>::traced("void absorbed(Real share, Real* f)", |tape| {
        for (q, &stream) in sponge.stream(lattice, unit::<S>())[..lattice.velocities()].iter().enumerate() {
            let population = tape.number(format_args!("widen(narrow<Stored>(f[{q}]))"));
            tape.statement(format_args!(
                "f[{q}] = {}",
                absorbed(tape.number("share"), tape.constant(stream), population)
            ));
        }
    });
    format!(
        "{share}{relax}INLINE void absorb(int x, int y, int z, Real* f) {{\n  \
         const Real share = sponge_share(x, y, z);\n  if (share > 0) absorbed(share, f);\n}}\n"
    )
}

/// The table lies at the parameter `viscosities` of the function that is traced.
impl<'t, T: Float> sheared::Table<Sym<'t, T>> for &'t Tape<T> {
    fn pair(&self, index: Sym<'t, T>) -> [Sym<'t, T>; 2] {
        [0, 1].map(|next| {
            Tape::number(*self, format_args!("load_readonly(viscosities + int({index}) + {next})"))
        })
    }
}

/// What every kernel of a problem starts with.
pub fn common<S: Storage>(problem: &Problem) -> String {
    let (lattice, unit) = (problem.lattice(), unit::<S>());
    let velocities = lattice.velocities();
    let collision = Tape::<S::Float>::traced(
        "void collide(const Real* rates, const Real* viscosities, const Real* force, Real* f)",
        |tape| {
            let (rates, mut f) = (tape.inputs("rates", CONSTANTS), tape.inputs::<MOST>("f", velocities));
            let force = problem.case.is_forced().then_some(tape.inputs("force", 3));
            match problem.case.sheared_magic() {
                Some(magic) => sheared::collide(
                    lattice,
                    unit,
                    tape.constant(magic),
                    &tape,
                    tape.inputs("force", 3),
                    &mut f,
                ),
                None => problem.case.collision.collide(lattice, unit, &rates, force, &mut f),
            }
            tape.outputs("f", &f[..velocities]);
        },
    );
    let wall = Tape::<S::Float>::traced(
        "Real curved(Real coefficient, Real towards, Real away, Real following)",
        |tape| {
            let [coefficient, towards, away, following] =
                ["coefficient", "towards", "away", "following"].map(|name| tape.number(name));
            tape.statement(format_args!("return {}", curved(coefficient, towards, away, following)));
        },
    );
    let rest = Tape::<S::Float>::traced("Real conserving(Real rest, Real towards, Real back)", |tape| {
        let [rest, towards, back] = ["rest", "towards", "back"].map(|name| tape.number(name));
        tape.statement(format_args!("return {}", conserving(rest, towards, back)));
    });
    [
        sizes::<S>(problem),
        mirror_images(),
        force_places(problem),
        random::cuda_source(),
        RecordLayout::new::<S::Float>(lattice).declaration,
        Tables::<S::Float>::declaration(),
        Constants::<S::Float>::declaration(),
        collision,
        noise::<S>(problem),
        sponge::<S>(problem),
        open_faces::<S::Float>(problem),
        moving_walls::<S::Float>(problem),
        wall,
        rest,
        include_str!("cells.cuh").into(),
    ]
    .concat()
}

/// The functions for what changes in time.
fn timed<S: Storage>(problem: &Problem) -> String {
    let (case, mut source, mut choice) = (&problem.case, String::new(), String::new());
    for group in problem.geometry.timeline.groups.iter().rev() {
        source += &Tape::<f64>::traced(
            &format!("double timed_{}(const double* entry, double step)", group.source),
            |tape| {
                let value =
                    timeline::value(case, group.source, tape.inputs("entry", FIELDS), tape.number("step"));
                tape.statement(format_args!("return {value}"));
            },
        );
        choice += &format!("number >= {} ? timed_{}(entry, step) : ", group.first, group.source);
    }
    source += &format!(
        "INLINE double timed_value(int number, const double* entry, double step) {{ return {choice}0; }}\n"
    );
    let (components, mut calls) = (force_layout(case, problem.geometry.size).components, String::new());
    let timed = (0..3).filter_map(|axis| Some((axis, case.force[axis].timed()?)));
    for (axis, expression) in timed.filter(|_| case.forcing() == Forcing::TimedField) {
        source += &Tape::<f64>::traced(
            &format!("double force_{axis}(const double* position, double step)"),
            |tape| {
                let (position, step) = (tape.inputs("position", 3), tape.number("step"));
                let value = evaluate(&case.frame, expression, position, step * step.lit(case.units.time));
                tape.statement(format_args!(
                    "return {}",
                    step.lit(unit::<S>() / case.units.force_density()) * value
                ));
            },
        );
        let [nx, ny, nz] = components[axis].size;
        calls += &format!(
            "  visit({axis}, Region{{{{0, 0, 0}}, {{{nx}, {ny}, {nz}}}}}, \
             [](const double* position, double step) {{ return force_{axis}(position, step); }});\n"
        );
    }
    source + &format!("template <class Visit> INLINE void for_timed_forces(Visit visit) {{\n{calls}}}\n")
}

/// What the kernels with a thread for each cell start with.
pub fn for_cells<S: Storage>(problem: &Problem) -> String {
    let (lattice, owned) = (problem.lattice(), problem.block.interior());
    let flow = Tape::<S::Float>::traced("void flow(const Real* force, const Real* f, Real* out)", |tape| {
        let (force, f) = (tape.inputs("force", 3), tape.inputs::<MOST>("f", lattice.velocities()));
        tape.outputs("out", &flow(lattice, unit::<S>(), force, &f));
    });
    let owned = format!("#define OWNED Region{{{:?}, {:?}}}\n", owned.start, owned.size)
        .replace('[', "{")
        .replace(']', "}");
    [common::<S>(problem), Region::declaration(), owned, flow, include_str!("single.cuh").into()].concat()
}

/// The kernels of `listed.cu`.
pub fn listed<S: Storage>(problem: &Problem) -> String {
    let (lattice, velocities) = (problem.lattice(), problem.lattice().velocities());
    let conserved = Tape::<S::Float>::traced("void conserved_moments(const Real* f, Real* out)", |tape| {
        let (excess, [x, y, z]) = moments(lattice, &tape.inputs::<MOST>("f", velocities));
        tape.outputs("out", &[excess, x, y, z]);
    });
    let sum = Tape::<S::Float>::traced(
        "void velocity_sum(const Real* moments, const Real* more, Real* out)",
        |tape| {
            let [excess, j @ ..] = tape.inputs::<4>("moments", 4);
            tape.outputs("out", &velocity_sum(unit::<S>(), (excess, j), tape.inputs("more", 3)));
        },
    );
    let shift = Tape::<S::Float>::traced(
        "void shift_equilibrium(const Real* more, const Real* both, Real* f)",
        |tape| {
            let ([more, both], mut f) =
                (["more", "both"].map(|name| tape.inputs(name, 3)), tape.inputs::<MOST>("f", velocities));
            shift_equilibrium(lattice, more, both, &mut f);
            tape.outputs("f", &f[..velocities]);
        },
    );
    let numbers = constants(&[("IMPULSE_BYTES", size_of::<Impulse<S>>())])
        + &format!("constexpr double PER_MOMENTUM_UNIT = {:e};\n", unit::<S>() / MOMENTUM_UNIT);
    [
        &for_cells::<S>(problem),
        CellList::CUDA_SOURCE,
        &numbers,
        &conserved,
        &sum,
        &shift,
        include_str!("listed.cu"),
    ]
    .concat()
}

/// The kernels of `state.cu` and `single.cu`.
pub fn basics<S: Storage>(problem: &Problem) -> String {
    let (lattice, unit) = (problem.lattice(), unit::<S>());
    let velocities = lattice.velocities();
    let start =
        Tape::<S::Float>::traced("void equilibrium(const Real* force, const Real* flow, Real* f)", |tape| {
            let mut f = tape.inputs::<MOST>("f", 0);
            equilibrium(lattice, unit, tape.inputs("force", 3), tape.inputs("flow", 4), &mut f);
            tape.outputs("f", &f[..velocities]);
        });
    let totals = Tape::<S::Float>::traced("void tally(const Real* flow, Real* totals)", |tape| {
        let mut totals = tape.inputs("totals", TOTALS);
        tally(&mut totals, tape.inputs("flow", 4));
        tape.outputs("totals", &totals);
    });
    let summable =
        Tape::<f64>::traced("void summable_momentum(double excess, double speed, double* out)", |tape| {
            tape.outputs("out", &summable_momentum(tape.number("excess"), tape.number("speed")));
        });
    let push = Tape::<S::Float>::traced("void pushed(const Real* along, Real* f)", |tape| {
        let [f, along] = ["f", "along"].map(|name| tape.inputs::<MOST>(name, velocities));
        tape.outputs("f", &(0..velocities).map(|q| pushed(lattice, q, f[q], along[q])).collect::<Vec<_>>());
    });
    let kernels = concat!(include_str!("state.cu"), include_str!("single.cu")).into();
    [
        for_cells::<S>(problem),
        WallCell::declaration() + &View::declaration(),
        constants(&[("FIELDS", FIELDS), ("TOTALS", TOTALS), ("SUMS_IN_STEP", sums_in_step(problem).into())]),
        start,
        totals,
        summable,
        push,
        timed::<S>(problem),
        kernels,
    ]
    .concat()
}
