//! The CUDA source of a case: its constants, its traced formulas, and the hand-written traversals.

use super::traversal::{Bricks, SECTION, checks_fast_particles, has_long_list, plain_team, resolved_bytes};
use super::world::{self, FACTOR_BYTES, Four, SCAN_CHUNK};
use super::{structure, tiles};
use crate::bonded::{FAMILIES, Family, PARTNERS};
use crate::case::{DEFINITIONS, Definition};
use crate::coupled::Kinematics;
use crate::force::{ForceTerm, Source};
use crate::model::Model;
use crate::motion;
use crate::potential::{CUTOFF_SQUARED, Lookup, Pairs, Term, shift};
use crate::property::PROPERTIES;
use crate::space::{Grid, MARGIN, Space};
use crate::store::BondedTerm;
use crate::sums::energy;
use pentad_core::gpu::CudaStruct;
use pentad_core::number::{Float, Real, Sym, Tape};
use pentad_core::random;
use std::fmt::Display;

/// Up to this many types, coefficients are chosen among constants and not fetched.
const FEW_TYPES: usize = 3;

/// The coefficients that kernels fetch, in records of four. They begin with the knots of the pair tables.
pub struct Tables {
    pub records: Vec<Four<f64>>,
}

impl Tables {
    /// Appends some numbers, and gives their first record.
    pub fn add(&mut self, numbers: &[f64]) -> usize {
        let padded = |four: &[f64]| std::array::from_fn(|slot| four.get(slot).copied().unwrap_or(0.0));
        let start = self.records.len();
        self.records.extend(numbers.chunks(4).map(|four| Four { at: padded(four) }));
        start
    }

    /// Appends rows of so many coefficients, and gives those of the row at the CUDA index `kind`. Those that all rows share
    /// become constants.
    pub fn coefficients<'t, T: Float>(
        &mut self,
        tape: &'t Tape<T>,
        rows: &[f64],
        len: usize,
        kind: &str,
    ) -> Vec<Sym<'t, T>> {
        let (start, records) = (self.add(rows), len / 4);
        let fetched =
            (0..records).flat_map(|at| record(tape, format_args!("{} + {records} * {kind}", start + at)));
        let choose = |(slot, fetched)| match rows.get(slot).copied().unwrap_or(1.0) {
            first if rows.chunks(len).all(|other| other[slot] == first) => tape.constant(first),
            _ => fetched,
        };
        fetched.enumerate().map(choose).collect()
    }

    /// The function `name` for some of a model's potentials. With `omits_factor` it leaves out the [`pair_force_factor`].
    pub fn pair_formula(&mut self, name: &str, model: &Model, pairs: &Pairs, omits_factor: bool) -> String {
        (if model.single { pair::<f32> } else { pair::<f64> })(name, pairs, self, omits_factor)
    }
}

/// The numbers of the table's record at a CUDA index.
fn record<T: Float>(tape: &Tape<T>, index: impl Display) -> [Sym<'_, T>; 4] {
    let name = tape.constant(0.0);
    tape.statement(format_args!("const Four {name}_record = tables[{index}]"));
    [0, 1, 2, 3].map(|slot| tape.number(format_args!("{name}_record.at[{slot}]")))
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

impl<'t, T: Float> Lookup<Sym<'t, T>> for &'t Tape<T> {
    fn knots(&self, index: Sym<'t, T>) -> [Sym<'t, T>; 4] {
        record(self, format_args!("int({index})"))
    }
}

/// The factor of the pair force that is applied once to each particle, and not to each pair.
fn pair_force_factor(model: &Model, space: &Space) -> Option<f64> {
    model.listed_pairs(space).plain_lennard_jones().filter(|_| !model.sums_in_id_order)?.shared(1)
}

fn pair<T: Float>(name: &str, pairs: &Pairs, tables: &mut Tables, omits_factor: bool) -> String {
    let (tape, Pairs { types, terms, .. }) = (Tape::<T>::default(), pairs);
    let (r2, zero) = (tape.number("r2"), tape.constant(0.0));
    let (mut sums, mut acts) = (None, tape.condition(!terms.is_empty()));
    for term in terms {
        let mut c = if *types <= FEW_TYPES {
            std::array::from_fn(|slot| chosen(&tape, term, *types, slot))
        } else {
            let (rows, kind) = (term.coefficients.as_flattened(), format!("(own * {types} + other)"));
            let fetched = tables.coefficients(&tape, rows, 8, &kind);
            std::array::from_fn(|slot| fetched[slot])
        };
        if omits_factor {
            c[1] = tape.constant(1.0);
        }
        let inside = r2.less(c[CUTOFF_SQUARED]);
        let mut parts = shift(term.form.evaluate(r2, &c, &&tape), r2, &c, term.shifts_force());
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

/// The type `real`, and the formulas in it that every case has.
fn formulas<T: Float>(pair: &str) -> String {
    let (real, four, arithmetic) = (T::CUDA, Four::<T>::declaration(), include_str!("arithmetic.cuh"));
    format!("using real = {real};\n{four}namespace formula {{\n{arithmetic}{pair}{}}}\n", motions::<T>())
}

/// The function `name`, which tells whether a type is one of some.
pub fn type_predicate(name: &str, holds: &[bool]) -> String {
    let any = String::from_iter(
        (0..holds.len()).filter(|&kind| holds[kind]).map(|kind| format!(" || kind == {kind}")),
    );
    format!("__device__ __forceinline__ bool {name}(unsigned kind) {{ return false{any}; }}\n")
}

/// The functions that reach a particle's properties. Those that differ lie side by side, and the others are constants.
fn properties(model: &Model) -> String {
    let function = |head: &str, more: &str, body: &str| {
        format!("__device__ __forceinline__ {head}(const World& w, size_t local_index{more}) {{ {body} }}\n")
    };
    let (mut text, mut get, mut put) = (String::new(), String::new(), String::new());
    let varying = |columns: usize| model.common[..columns].iter().filter(|common| common.is_none()).count();
    for (column, (Definition { name, .. }, common)) in DEFINITIONS.iter().zip(model.common).enumerate() {
        let stored = format!("w.properties[{} * local_index + {}]", varying(PROPERTIES), varying(column));
        put.extend(common.is_none().then(|| format!("{stored} = all[{column}]; ")));
        let value = common.map_or(stored, |value| format!("{value:e}"));
        get += &format!("all[{column}] = {value}; ");
        text += &function(&format!("double {name}_of"), "", &format!("return {value};"));
    }
    text + &function("void get_properties", ", double* all", &get)
        + &function("void put_properties", ", const double* all", &put)
}

/// The sources of the force terms, and what `forces.cuh` has declared of them.
fn force_terms(terms: &[Source]) -> String {
    let (mut text, mut is_buffered, mut fused, mut passes) =
        (String::new(), "false".to_owned(), String::new(), 0);
    for Source { name, text: own, pass, .. } in terms {
        text += own;
        if let Some(condition) = pass {
            text += &format!("PASS_KERNELS({name}, {passes})\n");
            is_buffered += &format!(" || (passes > {passes} && ({condition}))");
            passes += 1;
        } else {
            fused += &format!("add_{name}(w, view, step, i, own, sum); ");
        }
    }
    let parameters =
        "const World& w, const View& view, int step, unsigned i, const Site& own, Sum<MEASURES>& sum";
    text + &format!(
        "__device__ __forceinline__ bool is_buffered(int passes, unsigned kind) {{ return {is_buffered}; }}\n"
    ) + &format!(
        "template <bool MEASURES> __device__ __forceinline__ void add_fused_terms({parameters}) {{ {fused}}}\n"
    )
}

macro_rules! files {
    ($($name:literal),*) => { concat!($("#line 1 \"", $name, "\"\n", include_str!($name)),*) };
}

/// The constants, the formulas and the helpers that every module starts with.
fn preamble(model: &Model, space: &Space, grid: &Grid, pair: &str, more: &[(&str, usize)]) -> String {
    let periodic = (0..3).map(|axis| usize::from(space.periodic[axis]) << axis).sum();
    let constants = [
        ("SINGLE", model.single.into()),
        ("SUMS_IN_ID_ORDER", model.sums_in_id_order.into()),
        ("DIMENSIONS", space.dimensions),
        ("PERIODIC", periodic),
        ("SMALL_BOX", space.is_small().into()),
        ("HASHED", grid.hashed as usize),
        ("SCALED", model.scaled.into()),
        ("LANGEVIN", model.langevin_key.is_some().into()),
        ("HAS_GROUP", model.group.is_some().into()),
        ("EXTERNAL", model.external.is_some().into()),
        ("HAS_TYPES", model.listed_pairs(space).has_types().into()),
        ("ONE_MASS", model.mass().is_some().into()),
        ("PROPERTIES", PROPERTIES),
        ("FAMILIES", FAMILIES),
        ("PARTNERS", PARTNERS),
        ("ROLE_PLACES", BondedTerm::PLACES),
        ("TERM_CAPACITY", model.bonded_term_capacity()),
        ("MOST_EXCLUSIONS", model.most_bonded_terms[FAMILIES]),
        ("PAIR_ENERGY", energy::PAIRS),
        ("OTHER_ENERGY", energy::OTHER),
        ("ENERGY_PARTS", energy::PARTS),
        ("SCAN_CHUNK", SCAN_CHUNK),
        ("FACTOR_BYTES", FACTOR_BYTES),
    ];
    let mut text: String =
        constants.iter().chain(more).map(|(name, value)| format!("#define {name} {value}\n")).collect();
    text += &if model.single { formulas::<f32>(pair) } else { formulas::<f64>(pair) };
    text += &type_predicate("is_in_group", model.group.as_deref().unwrap_or_default());
    let of_families =
        |value: &dyn Fn(usize) -> usize| String::from_iter((0..FAMILIES).map(|f| format!("{}, ", value(f))));
    text += &format!(
        "constexpr int MEMBERS_OF[] = {{{}}}, MOST_OF[] = {{{}}}, RESOLVED_BYTES_BEFORE[] = {{{}}};\n",
        of_families(&|family| Family::ALL[family].members()),
        of_families(&|family| model.most_bonded_terms[family]),
        of_families(&|family| resolved_bytes(model, family)),
    );
    text += &format!(
        "constexpr double MASS = {:e}, MASS_UNIT = {:e}, MARGIN = {MARGIN:e};\n",
        model.mass().unwrap_or(1.0),
        model.mass_unit
    );
    text += &format!(
        "constexpr real PAIR_FORCE_FACTOR = {:e};\n",
        pair_force_factor(model, space).unwrap_or(1.0)
    );
    text + &random::cuda_source()
        + &world::declarations()
        + &properties(model)
        + files!("world.cuh", "forces.cuh", "search.cuh")
}

/// The source of a case, with what its kernels need.
pub struct Program {
    pub text: String,
    pub tables: Tables,
    /// That of each force term.
    pub terms: Vec<Source>,
}

/// The program of a case with the source of its `methods`, for bricks or for the plain list.
pub fn program(
    (model, space): (&Model, &Space),
    methods: &str,
    terms: &[Box<dyn ForceTerm>],
    grid: &Grid,
    bricks: Option<&Bricks>,
    is_split: bool,
) -> Program {
    let mut tables = Tables { records: model.pairs.knots.iter().map(|&at| Four { at }).collect() };
    let omits_factor = pair_force_factor(model, space).is_some();
    let pair = tables.pair_formula("pair", model, model.listed_pairs(space), omits_factor);
    let terms = Vec::from_iter(terms.iter().map(|term| term.cuda(&mut tables)));
    let checks_fast = checks_fast_particles(model, space, is_split);
    let passes = terms.iter().filter(|term| term.pass.is_some()).count();
    let mut constants =
        vec![("SPLIT", is_split.into()), ("CHECKS_FAST", checks_fast.into()), ("PASSES", passes)];
    let mut common = methods.to_owned()
        + files!("rounds.cu", "bonded_terms.cu", "sort.cu", "transfer.cu", "migration.cu", "tally.cu");
    if model.is_immersed {
        common += &(Kinematics::declaration() + files!("coupled.cu"));
    }
    common += &force_terms(&terms);
    if checks_fast {
        common += files!("fast_particles.cu");
    }
    if model.counts_pairs {
        common += &structure::source();
    }
    if let Some(bricks) = bricks {
        let is_plain = model.listed_pairs(space).plain_lennard_jones().is_some();
        constants.extend([
            ("PLAIN_TEAM", 1),
            ("SIDE", bricks.side),
            ("CLASSES", bricks.classes),
            ("OWN", bricks.own),
            ("STAGED", bricks.staged),
            ("SECTION", SECTION),
            ("STEP_BLOCKS", if model.single { 4 } else { 3 } - usize::from(bricks.classes > 8)),
        ]);
        common += &format!(
            "constexpr int ROWS_AT_ONCE = {};\n",
            if is_plain && bricks.classes == 8 { 2 } else { 1 }
        );
        common += files!("bricks.cuh", "brick_build.cu", "brick_step.cu");
    } else {
        constants.extend([
            ("TILE_CAPACITY", tiles::TILE_CAPACITY),
            ("PLAIN_TEAM", plain_team(model, space)),
            ("LONG_LIST", has_long_list(model, space).into()),
        ]);
        common += files!("plain.cu");
        common.extend(model.sums_in_id_order.then(tiles::source));
    }
    Program { text: preamble(model, space, grid, &pair, &constants) + &common, tables, terms }
}
