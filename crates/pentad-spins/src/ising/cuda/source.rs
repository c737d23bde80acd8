//! The CUDA source of a batch: its constants, its traced formulas, and the kernels that it needs.

use super::tiles::Tiling;
use super::{BLOCK, SharedMemoryConfig, arguments, edge_threads};
use crate::ising::engine::{Coupling, Design};
use crate::ising::moments::{MOMENTS, Order, swaps};
use crate::ising::rule::{FlipDecision, Rule, Table, first_tie_call};
use pentad_core::number::{Tape, WORD_PRELUDE, WordSym, WordTape};
use std::array::from_fn;

impl<'t> Table<WordSym<'t>> for &'t WordTape {
    fn at(&self, index: usize) -> WordSym<'t> {
        self.value(format_args!("table[{index}]"))
    }
}

fn constants(design: &Design, shared_memory: Option<SharedMemoryConfig>, tiling: Option<Tiling>) -> String {
    let layout = &design.layout;
    let mut numbers = vec![
        ("DIMENSIONS", design.rule.dimensions),
        ("SIDE", layout.sides[0]),
        ("WIDTH", layout.width),
        ("ROWS", layout.rows()),
        ("OWN_ROWS", layout.own_row_count()),
        ("FIRST_LAYER", layout.layers.start),
        ("USED_BITS", layout.used_bits as usize),
        ("SEAMS", layout.phases().iter().any(|phase| phase.seam).into()),
        ("GLASS", (design.coupling == Coupling::Glass).into()),
        ("SIGN", if design.coupling == Coupling::Antiferro { u32::MAX as usize } else { 0 }),
        ("OVERLAP", (design.order == Order::Overlap).into()),
        ("STAGGERED", (design.order == Order::Staggered).into()),
        ("BRIEF", design.brief.into()),
        ("REVERSES", design.reverses.into()),
        ("ANNEALS", design.anneals.into()),
        ("SLOTS", design.slots()),
        ("TEMPERATURE_COUNT", design.temperature_count),
        ("TEMPERATURE_OFFSET", design.temperature_offset),
        ("REPLICAS", design.replicas),
        ("OVERLAP_GROUP_SIZE", design.overlap_group_size),
        ("TABLE_WORDS", design.rule.table_words()),
        ("FIRST_TIE_CALL", first_tie_call(false) as usize),
        ("FIRST_SEAM_TIE_CALL", first_tie_call(true) as usize),
        ("MOMENTS", MOMENTS),
        ("BLOCK", BLOCK),
        ("EDGE_THREADS", edge_threads(layout).unwrap_or(BLOCK)),
    ];
    if let Some(SharedMemoryConfig { stride, threads, systems }) = shared_memory {
        numbers.extend([("STRIDE", stride), ("THREADS", threads), ("SYSTEMS", systems)]);
    }
    if let Some(Tiling { tile, halo, stride, bulk_threads, threads, .. }) = tiling {
        numbers.extend([("TILE", tile), ("HALO", halo), ("STRIDE", stride)]);
        numbers.extend([("BULK_THREADS", bulk_threads), ("THREADS", threads)]);
    }
    let mut text: String =
        numbers.iter().map(|(name, value)| format!("constexpr unsigned {name} = {value}u;\n")).collect();
    let index = if layout.words() <= u32::MAX as usize { "unsigned" } else { "unsigned long long" };
    text +=
        &format!("typedef {index} Index;\nconstexpr Index HALF = {}ull, WORDS = 2 * HALF;\n", layout.half());
    text += "template <int A> struct Fold;\n";
    for (axis, fold) in layout.folds.iter().enumerate() {
        text += &format!(
            "template <> struct Fold<{axis}> {{ static constexpr unsigned SIDE = {}, LENGTH = {}, LAST = {}, STRIDE = {}, \
             SPAN = {}, FIRST_BITS = {}u, ODD = {}, SEAM_BITS = {}u; }};\n",
            fold.side,
            fold.length,
            fold.last,
            fold.stride,
            fold.span,
            fold.first_bits,
            fold.is_odd(),
            fold.seam_bits(),
        );
    }
    let ghosts = layout.ghosts.iter().zip(layout.layers.len()..);
    let layers: String =
        ghosts.clone().map(|(layer, stored)| format!("stored == {stored} ? {layer} : ")).collect();
    text += &format!(
        "__device__ __forceinline__ unsigned layer_at(unsigned stored) {{ return {layers}stored + FIRST_LAYER; }}\n"
    );
    let ghosts: String = ghosts.map(|(layer, stored)| format!("layer == {layer} ? {stored} : ")).collect();
    text + &format!(
        "__device__ __forceinline__ unsigned stored_layer(unsigned layer) {{ return {ghosts}layer - FIRST_LAYER; }}\n"
    )
}

/// `compare` and `resolve_tie`, which work on a `FlipDecision` in registers.
fn rule(rule: Rule) -> String {
    let finish = |tape: &WordTape, decision: FlipDecision<WordSym<'_>>, signature: &str| {
        for (digit, word) in decision.class.iter().enumerate() {
            tape.statement(format_args!("decision.digits[{digit}] = {word}"));
        }
        tape.statement(format_args!(
            "decision.flips = {}, decision.ties = {}",
            decision.flips, decision.ties
        ));
        tape.function(&format!("void {signature}, const unsigned* table, FlipDecision& decision)"))
    };
    let tape = &WordTape::default();
    let broken = from_fn(|bond| tape.value(format_args!("broken[{bond}]")));
    let random = from_fn(|plane| tape.value(format_args!("random[{plane}]")));
    let decision = rule.compare(tape.value("spins"), broken, tape.value("active"), random, &tape);
    let compare = finish(
        tape,
        decision,
        "compare(unsigned spins, const unsigned* broken, unsigned active, const unsigned* random",
    );

    let tape = &WordTape::default();
    let class = from_fn(|digit| tape.value(format_args!("decision.digits[{digit}]")));
    let decision =
        FlipDecision { class, flips: tape.value("decision.flips"), ties: tape.value("decision.ties") };
    let resolve_tie =
        finish(tape, rule.resolve_tie(decision, tape.value("random"), &tape), "resolve_tie(unsigned random");
    format!("struct FlipDecision {{ unsigned digits[4], flips, ties; }};\n{compare}{resolve_tie}")
}

/// `add_moments`, `swaps`, `reverses` and `energy`.
fn measurements(design: &Design) -> String {
    let sums = Tape::<f64>::default();
    let counts = from_fn(|count| sums.number(format_args!("(double)counts[{count}]")));
    let (scales, field) = (design.scales(), sums.number("field"));
    let mut moments = scales.moments(counts, field);
    if design.reverses {
        moments = scales.with_reverse(moments, field, sums.number("beta"));
    }
    for (index, moment) in moments.iter().enumerate() {
        sums.statement(format_args!("sums[{index}] += {moment}"));
    }
    let swap = Tape::<f64>::default();
    let [beta, broken, up, field, high, low] =
        ["beta", "broken", "up", "field", "random[0]", "random[1]"].map(|name| swap.number(name));
    swap.statement(format_args!("return {}", swaps(beta, broken, up, field, [high, low])));
    let reversal = Tape::<f64>::default();
    let [beta, up, field, high, low] =
        ["beta", "up", "field", "random[0]", "random[1]"].map(|name| reversal.number(name));
    reversal.statement(format_args!("return {}", scales.reverses(beta, up, field, [high, low])));
    let energy = Tape::<f64>::default();
    let [broken, up, field] = ["broken", "up", "field"].map(|name| energy.number(name));
    energy.statement(format_args!("return {}", scales.energy(broken, up, field)));
    sums.function("void add_moments(const long long* counts, double field, double beta, double* sums)")
        + &reversal.function("bool reverses(double beta, double up, double field, const unsigned* random)")
        + &energy.function("double energy(double broken, double up, double field)")
        + &swap.function(
            "bool swaps(double beta, double broken, double up, double field, const unsigned* random)",
        )
}

/// The whole source.
pub fn module(design: &Design, shared_memory: Option<SharedMemoryConfig>, tiling: Option<Tiling>) -> String {
    let sweeps = match shared_memory {
        _ if design.is_cluster() => include_str!("clusters.cu"),
        Some(_) => concat!(include_str!("sweeps.cuh"), include_str!("resident.cu")),
        None if tiling.is_some() => concat!(include_str!("sweeps.cuh"), include_str!("tiles.cu")),
        None => include_str!("streaming.cu"),
    };
    let formulas = [pentad_core::random::cuda_source(), rule(design.rule), measurements(design)].concat();
    [
        WORD_PRELUDE,
        &constants(design, shared_memory, tiling),
        &formulas,
        &arguments::declarations(),
        include_str!("rows.cuh"),
        include_str!("measure.cu"),
        include_str!("arrays.cu"),
        include_str!("lattices.cu"),
        sweeps,
    ]
    .concat()
}
