//! The CUDA source of a case: its constants, its traced formulas, and the hand-written traversals.

use super::traversal::{Bricks, SECTION, checks_fast_particles, has_long_list, plain_team, rare_team};
use super::world::{self, FACTOR_BYTES, Four, SCAN_CHUNK};
use super::{structure, tiles};
use crate::bonded;
use crate::coupled::Kinematics;
use crate::model::Model;
use crate::motion;
use crate::potential::{CUTOFF_SQUARED, Lookup, Pairs, SplitPairs, Term, shift};
use crate::space::{Grid, MARGIN, Space};
use pentad_core::gpu::CudaStruct;
use pentad_core::number::{Float, Real, Sym, Tape};
use pentad_core::random;
use std::fmt::Display;

/// Up to this many types, coefficients are chosen among constants and not fetched.
const FEW_TYPES: usize = 3;

/// The coefficients that kernels fetch, in records of four.
pub struct Tables {
    pub records: Vec<Four<f64>>,
    /// Where those of each term of the main list start, and those of the rare list's.
    terms: [Vec<usize>; 2],
    knots: usize,
    bonds: usize,
    angles: usize,
    /// For each type, how far the rare list reaches to rare types and to the others.
    rare_reaches: usize,
    /// The same for each pair of types, four to a record.
    rare_cutoffs: usize,
}

impl Tables {
    pub fn new(model: &Model, space: &Space) -> Self {
        let mut records = Vec::new();
        let mut add = |numbers: &[f64]| {
            let padded = |four: &[f64]| std::array::from_fn(|slot| four.get(slot).copied().unwrap_or(0.0));
            let start = records.len();
            records.extend(numbers.chunks(4).map(|four| Four { at: padded(four) }));
            start
        };
        let (split, types) = (model.split_in(space), model.pairs.types);
        let terms = [&model.listed_pairs(space).terms[..], split.map_or(&[], |split| &split.rare.terms)]
            .map(|terms| terms.iter().map(|term| add(term.coefficients.as_flattened())).collect());
        let (mut cutoffs, mut reaches) = (Vec::new(), Vec::new());
        if let Some(split) = split {
            let longest = model.pairs.cutoff();
            cutoffs.extend((0..types * types).map(|pair| split.list_cutoff(space, longest, pair)));
            reaches.resize(types, [0.0_f64; 4]);
            for (pair, &cutoff) in cutoffs.iter().enumerate() {
                let reach = &mut reaches[pair / types][usize::from(!split.is_rare[pair % types])];
                *reach = reach.max(cutoff);
            }
        }
        Self {
            terms,
            knots: add(model.pairs.knots.as_flattened()),
            bonds: add(model.bonded.bonds.as_flattened()),
            angles: add(model.bonded.angles.as_flattened()),
            rare_reaches: add(reaches.as_flattened()),
            rare_cutoffs: add(&cutoffs),
            records,
        }
    }
}

/// The numbers of the table's record at a CUDA index.
fn record<T: Float>(tape: &Tape<T>, index: impl Display) -> [Sym<'_, T>; 4] {
    let name = tape.constant(0.0);
    tape.statement(format_args!("const Four {name}_record = tables[{index}]"));
    [0, 1, 2, 3].map(|slot| tape.number(format_args!("{name}_record.at[{slot}]")))
}

/// The coefficients of one of several kinds, which lie in the table from `start` on. Those that all kinds share
/// become constants.
fn coefficients<'t, T: Float, const N: usize>(
    tape: &'t Tape<T>,
    kinds: &[[f64; N]],
    start: usize,
    kind: &str,
) -> [Sym<'t, T>; N] {
    let records = N.div_ceil(4);
    let fetched: Vec<_> =
        (0..records).map(|at| record(tape, format_args!("{} + {records} * {kind}", start + at))).collect();
    std::array::from_fn(|slot| match kinds.first().map_or(1.0, |first| first[slot]) {
        first if kinds.iter().all(|other| other[slot] == first) => tape.constant(first),
        _ => fetched[slot / 4][slot % 4],
    })
}

/// A term's coefficient for the types `own` and `other`, chosen among constants.
fn chosen<'t, T: Float>(tape: &'t Tape<T>, term: &Term, types: usize, slot: usize) -> Sym<'t, T> {
    let among = |name: &str, value: &dyn Fn(usize) -> Sym<'t, T>| {
        (1..types).fold(value(0), |rest, kind| {
            Sym::select(tape.condition(format_args!("{name} == {kind}")), value(kind), rest)
        })
    };
    match term.shared(slot) {
        Some(value) => tape.constant(value),
        None => among("other", &|other| {
            among("own", &|own| tape.constant(term.coefficients[own * types + other][slot]))
        }),
    }
}

struct Fetch<'t, T> {
    tape: &'t Tape<T>,
    knots: usize,
}

impl<'t, T: Float> Lookup<Sym<'t, T>> for Fetch<'t, T> {
    fn knots(&self, index: Sym<'t, T>) -> [Sym<'t, T>; 4] {
        record(self.tape, format_args!("{} + int({index})", self.knots))
    }
}

/// The factor of the pair force that is applied once to each particle, and not to each pair.
fn pair_force_factor(model: &Model, space: &Space) -> Option<f64> {
    model.listed_pairs(space).plain_lennard_jones().filter(|_| !model.sums_in_id_order)?.shared(1)
}

/// The function `name` for some potentials, whose coefficients lie at `starts`. With `omits_factor` it leaves out the
/// [`pair_force_factor`].
fn pair<T: Float>(name: &str, pairs: &Pairs, starts: &[usize], knots: usize, omits_factor: bool) -> String {
    let (tape, Pairs { types, terms, .. }) = (Tape::<T>::default(), pairs);
    let (r2, zero) = (tape.number("r2"), tape.constant(0.0));
    let fetch = Fetch { tape: &tape, knots };
    let (mut sums, mut acts) = (None, tape.condition(!terms.is_empty()));
    for (term, &start) in terms.iter().zip(starts) {
        let mut c = if *types <= FEW_TYPES {
            std::array::from_fn(|slot| chosen(&tape, term, *types, slot))
        } else {
            coefficients(&tape, &term.coefficients, start, &format!("(own * {types} + other)"))
        };
        if omits_factor {
            c[1] = tape.constant(1.0);
        }
        let inside = r2.less(c[CUTOFF_SQUARED]);
        let mut parts = shift(term.form.evaluate(r2, &c, &fetch), r2, &c, term.shifts_force());
        if terms.len() == 1 {
            acts = inside;
        } else {
            parts = parts.map(|part| Sym::select(inside, part, zero));
        }
        sums = Some(sums.map_or(parts, |[force_over_r, energy]: [Sym<'_, T>; 2]| {
            [force_over_r + parts[0], energy + parts[1]]
        }));
    }
    let [force_over_r, energy] = sums.unwrap_or([zero; 2]);
    tape.statement(format_args!("force_over_r = {force_over_r}, energy = {energy}"));
    tape.statement(format_args!("return {acts}"));
    tape.function(&format!("bool {name}(real r2, unsigned own, unsigned other, const Four* __restrict__ tables, real& force_over_r, real& energy)"))
}

fn bond<T: Float>(model: &Model, tables: &Tables) -> String {
    let tape = Tape::<T>::default();
    let c = coefficients(&tape, &model.bonded.bonds, tables.bonds, "kind");
    let [force_over_r, energy] = bonded::bond(tape.number("r2"), &c, model.bonded.parts());
    tape.statement(format_args!("force_over_r = {force_over_r}, energy = {energy}"));
    tape.function("void bond(real r2, unsigned kind, const Four* tables, real& force_over_r, real& energy)")
}

fn angle<T: Float>(model: &Model, tables: &Tables) -> String {
    let tape = Tape::<T>::default();
    let c = coefficients(&tape, &model.bonded.angles, tables.angles, "kind");
    let [a, b] = ["a", "b"].map(|arm| [0, 1, 2].map(|axis| tape.number(format_args!("{arm}[{axis}]"))));
    let (on_a, on_b, energy) = bonded::angle(a, b, &c, model.bonded.parts());
    (0..3).for_each(|axis| {
        tape.statement(format_args!("on_a[{axis}] = {}, on_b[{axis}] = {}", on_a[axis], on_b[axis]))
    });
    tape.statement(format_args!("energy = {energy}"));
    tape.function("void angle(const real* a, const real* b, unsigned kind, const Four* tables, real* on_a, real* on_b, real& energy)")
}

fn motions<T: Float>() -> String {
    let (kick, langevin) = (Tape::<T>::default(), Tape::<T>::default());
    let [v, force, closing, rescale, opening] =
        ["v", "force", "closing", "rescale", "opening"].map(|name| kick.number(name));
    kick.statement(format_args!("return {}", motion::kick(v, force, closing, rescale, opening)));
    let [after, mean] =
        motion::langevin_step(langevin.number("v"), langevin.number("damping"), langevin.number("noise"));
    langevin.statement(format_args!("v = {after}, mean = {mean}"));
    kick.function("real kick(real v, real force, real closing, real rescale, real opening)")
        + &langevin.function("void langevin_step(real& v, real damping, real noise, real& mean)")
        + &random::cuda_normals()
}

fn external(model: &Model) -> String {
    let tape = Tape::<f64>::default();
    let variables = [0, 1, 2, 3, 4, 5].map(|index| tape.number(format_args!("variables[{index}]")));
    for (axis, expression) in model.external.iter().flatten().enumerate() {
        tape.statement(format_args!("force[{axis}] = {}", expression.evaluate(&variables)));
    }
    tape.function("void external(const double* variables, double* force)")
}

fn formulas<T: Float>(model: &Model, space: &Space, tables: &Tables) -> String {
    let ([listed, rare], none) = (&tables.terms, Pairs::default());
    let omits_factor = pair_force_factor(model, space).is_some();
    let traced = [
        pair::<T>("pair", model.listed_pairs(space), listed, tables.knots, omits_factor),
        pair::<T>(
            "rare_pair",
            model.split_in(space).map_or(&none, |split| &split.rare),
            rare,
            tables.knots,
            false,
        ),
        bond::<T>(model, tables),
        angle::<T>(model, tables),
        motions::<T>(),
    ];
    format!("using real = {};\n{}", T::CUDA, Four::<T>::declaration())
        + &format!(
            "namespace formula {{\n{}{}{}}}\n",
            include_str!("arithmetic.cuh"),
            traced.concat(),
            external(model)
        )
}

/// The function that tells the rare types.
fn is_rare(split: Option<&SplitPairs>) -> String {
    let kinds = split.iter().flat_map(|split| &split.is_rare).enumerate().filter(|(_, is_rare)| **is_rare);
    let any = kinds.fold("false".to_owned(), |any, (kind, _)| format!("{any} || kind == {kind}"));
    format!("__device__ __forceinline__ bool is_rare(unsigned kind) {{ return {any}; }}\n")
}

macro_rules! files {
    ($($name:literal),*) => { concat!($("#line 1 \"", $name, "\"\n", include_str!($name)),*) };
}

/// The constants, the formulas and the helpers that every module starts with.
fn preamble(model: &Model, space: &Space, grid: &Grid, more: &[(&str, usize)]) -> String {
    let periodic = (0..3).map(|axis| usize::from(space.periodic[axis]) << axis).sum();
    let [bonds, angles, exclusions] = model.most_bonded_terms;
    let (tables, split) = (Tables::new(model, space), model.split_in(space));
    let constants = [
        ("SINGLE", model.single.into()),
        ("SUMS_IN_ID_ORDER", model.sums_in_id_order.into()),
        ("DIMENSIONS", space.dimensions),
        ("PERIODIC", periodic),
        ("SMALL_BOX", space.is_small().into()),
        ("HASHED", grid.hashed as usize),
        ("SCALED", model.scaled.into()),
        ("LANGEVIN", model.langevin_key.is_some().into()),
        ("EXTERNAL", model.external.is_some().into()),
        ("HAS_TYPES", model.listed_pairs(space).has_types().into()),
        ("TYPES", model.pairs.types),
        ("RARE_TEAM", split.map_or(1, rare_team)),
        ("RARE_ACTS_ON_COMMON", split.is_some_and(SplitPairs::acts_on_common_types).into()),
        ("RARE_REACHES", tables.rare_reaches),
        ("RARE_CUTOFFS", tables.rare_cutoffs),
        ("ONE_MASS", model.mass.is_some().into()),
        ("MOST_BONDS", bonds),
        ("MOST_ANGLES", angles),
        ("MOST_EXCLUSIONS", exclusions),
        ("SCAN_CHUNK", SCAN_CHUNK),
        ("FACTOR_BYTES", FACTOR_BYTES),
    ];
    let mut text: String =
        constants.iter().chain(more).map(|(name, value)| format!("#define {name} {value}\n")).collect();
    text += &if model.single {
        formulas::<f32>(model, space, &tables)
    } else {
        formulas::<f64>(model, space, &tables)
    };
    text += &is_rare(split);
    text += &format!(
        "constexpr double MASS = {:e}, MASS_UNIT = {:e}, MARGIN = {MARGIN:e};\n",
        model.mass.unwrap_or(1.0),
        model.mass_unit
    );
    text += &format!(
        "constexpr real PAIR_FORCE_FACTOR = {:e};\n",
        pair_force_factor(model, space).unwrap_or(1.0)
    );
    text + &random::cuda_source() + &world::declarations() + files!("world.cuh", "forces.cuh", "search.cuh")
}

/// The module of a case with the source of its `methods`, for bricks or for the plain list.
pub fn module(
    model: &Model,
    methods: &str,
    space: &Space,
    grid: &Grid,
    bricks: Option<&Bricks>,
    is_split: bool,
) -> String {
    let checks_fast = checks_fast_particles(model, space, is_split);
    let (split, fast) = (("SPLIT", is_split.into()), ("CHECKS_FAST", checks_fast.into()));
    let mut common = methods.to_owned()
        + files!("rounds.cu", "bonded_terms.cu", "sort.cu", "transfer.cu", "migration.cu", "tally.cu");
    if model.is_immersed {
        common += &(Kinematics::declaration() + files!("coupled.cu"));
    }
    if model.split_in(space).is_some() {
        common += files!("rare.cu");
    }
    if checks_fast {
        common += files!("fast_particles.cu");
    }
    if model.counts_pairs {
        common += &structure::source();
    }
    let Some(bricks) = bricks else {
        let tiles = if model.sums_in_id_order { tiles::source() } else { String::new() };
        let constants = [
            ("TILE_CAPACITY", tiles::TILE_CAPACITY),
            ("PLAIN_TEAM", plain_team(model, space)),
            ("LONG_LIST", has_long_list(model, space).into()),
            split,
            fast,
        ];
        return preamble(model, space, grid, &constants) + &common + files!("plain.cu") + &tiles;
    };
    let constants = [
        split,
        fast,
        ("PLAIN_TEAM", 1),
        ("SIDE", bricks.side),
        ("CLASSES", bricks.classes),
        ("OWN", bricks.own),
        ("STAGED", bricks.staged),
        ("SECTION", SECTION),
        ("STEP_BLOCKS", if model.single { 4 } else { 3 } - usize::from(bricks.classes > 8)),
    ];
    let rows =
        if model.listed_pairs(space).plain_lennard_jones().is_some() && bricks.classes == 8 { 2 } else { 1 };
    preamble(model, space, grid, &constants)
        + &format!("constexpr int ROWS_AT_ONCE = {rows};\n")
        + &common
        + files!("bricks.cuh", "brick_build.cu", "brick_step.cu")
}
