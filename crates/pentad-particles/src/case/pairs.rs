//! From the entries of `particles.pair` to coefficients for every pair of types.

use super::start::Start;
use super::table::{self, Row, Tables};
use crate::checks::{Keys, blame, positive, refusal, type_index};
use crate::potential::{
    CLOSED_FORMS, CUTOFF_SQUARED, Checked, Coefficients, ENERGY_SHIFT, FORCE_SHIFT, Form, Pairs, Term,
    coefficients,
};
use crate::settings::{LennardJones, Mixing, Pair, Particles, Shift, Units};
use pentad_core::Result;
use pentad_core::expression::Expression;
use std::f64::consts::PI;
use std::path::Path;

/// One potential of an entry.
#[derive(Clone)]
struct Piece {
    /// Its key in the entry.
    kind: &'static str,
    entry: usize,
    form: Form,
    /// Pieces with the same text share a term, where their pairs differ.
    term: String,
    coefficients: Coefficients<f64>,
    /// What a mixing rule needs.
    mixable: Option<LennardJones>,
    shift: Shift,
    has_tail: bool,
}

/// What lies beyond the cutoffs in a uniform fluid: the energy times the volume, and the pressure times its square.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tail {
    pub energy: f64,
    pub pressure: f64,
}

/// One of the potentials between two types, as far as LAMMPS has a style for it.
#[derive(Clone, Debug, PartialEq)]
pub enum Interaction {
    LennardJones { potential: LennardJones, shift: Shift, has_tail: bool },
    Other { term: usize },
}

/// All that follows from the entries.
pub struct Resolved {
    pub pairs: Pairs,
    pub tail: Tail,
    /// At `lower type × types + higher type`.
    pub interactions: Vec<Vec<Interaction>>,
    /// The rows of each table, with its place among the entries.
    pub tables: Vec<(usize, Vec<Row>)>,
    /// The pairs of types whose potential comes from the mixing rule.
    pub mixed: Vec<[usize; 2]>,
}

fn pieces(
    index: usize,
    entry: &mut Pair,
    folder: &Path,
    units: Option<Units>,
    tables: &mut Tables,
) -> Result<Vec<Piece>> {
    let key = |name: &str| format!("pair.{index}.{name}");
    let (mut pieces, shift, has_tail) = (Vec::new(), entry.shift, entry.tail_correction);
    let piece = |kind: &'static str, form, coefficients| Piece {
        kind,
        entry: index,
        form,
        term: kind.into(),
        coefficients,
        mixable: None,
        shift,
        has_tail: false,
    };
    for listed in CLOSED_FORMS {
        let Some(checked) = (listed.check)(entry, &Keys(key(listed.key))) else { continue };
        let Checked { form, coefficients, shift: own_shift, lennard_jones: mixable } = checked?;
        pieces.push(Piece {
            term: if mixable.is_some() { "lennard_jones" } else { listed.key }.into(),
            mixable,
            shift: own_shift.unwrap_or(shift),
            has_tail: has_tail && listed.key == "lennard_jones",
            ..piece(listed.key, form, coefficients)
        });
    }
    if let Some(settings) = &mut entry.table {
        settings.file.make_absolute(folder);
        let request = table::Request {
            section: settings.section.as_deref(),
            key: &key("table.section"),
            units,
            as_written: settings.as_written == Some(true),
        };
        let file =
            settings.file.clone().with_name(settings.array.clone()).map_err(blame(key("table.array")))?;
        let (cubics, rows) = table::cubics(&file, folder, request).map_err(blame(key("table.file")))?;
        let (first, last, intervals) = (cubics.first, cubics.last, cubics.knots.len() as f64);
        let cutoff = *settings.cutoff.get_or_insert(last);
        if !(cutoff > first && cutoff <= last) {
            return Err(refusal(
                key("table.cutoff"),
                format!("the table runs from {first} to {last}"),
                "give a distance within it",
            ));
        }
        tables.rows.push((index, rows));
        let knots = &mut tables.knots;
        let numbers = [first, intervals / (last - first), knots.len() as f64, intervals - 1.0];
        knots.extend(cubics.knots);
        if knots.len() > 1 << 24 {
            return Err(refusal(
                key("table.file"),
                "the tables have over 16 million rows between them",
                "make them coarser",
            ));
        }
        pieces.push(piece("table", Form::Table, coefficients((cutoff, numbers))));
    }
    if let Some(formula) = &entry.expression {
        let energy = Expression::parse(&formula.energy, &["r"]).map_err(blame(key("expression.energy")))?;
        let simplified = energy.central_force().map_err(blame(key("expression.energy")))?;
        let cutoff = positive(key("expression.cutoff"), formula.cutoff)?;
        let plain =
            piece("expression", Form::Expression(Box::new(simplified)), coefficients((cutoff, [0.0; 4])));
        pieces.push(Piece { term: format!("= {}", formula.energy), ..plain });
    }
    if pieces.is_empty() != (entry.ideal == Some(true)) {
        let keys = Vec::from_iter(CLOSED_FORMS.iter().map(|listed| listed.key)).join(", ");
        let remedy = format!("give {keys}, table or expression, or else ideal = true");
        let message =
            if pieces.is_empty() { "the entry has no potential" } else { "an ideal pair has no potential" };
        return Err(refusal(format_args!("pair.{index}"), message, remedy));
    }
    if has_tail && (entry.lennard_jones.is_none() || shift != Shift::None) {
        let message = "this applies only to an unshifted Lennard-Jones potential";
        return Err(refusal(key("tail_correction"), message, "leave it out"));
    }
    Ok(pieces)
}

/// The potentials of unlike types, if each like pair has the same ones and all can be mixed.
fn mix(rule: Mixing, first: &[Piece], second: &[Piece]) -> Option<Vec<Piece>> {
    let length = |a: f64, b: f64| if rule == Mixing::Geometric { (a * b).sqrt() } else { a.midpoint(b) };
    let mixed = |(one, other): (&Piece, &Piece)| {
        let (a, b) = (one.mixable.as_ref()?, other.mixable.as_ref()?);
        let potential = LennardJones::new(
            (a.epsilon * b.epsilon).sqrt(),
            length(a.sigma, b.sigma),
            length(a.cutoff, b.cutoff),
        );
        let agree = (one.kind, one.shift, one.has_tail) == (other.kind, other.shift, other.has_tail);
        agree.then(|| Piece {
            coefficients: coefficients(potential.unchecked_coefficients()),
            mixable: Some(potential),
            ..one.clone()
        })
    };
    (first.len() == second.len()).then(|| first.iter().zip(second).map(mixed).collect())?
}

impl Piece {
    /// The coefficients with their shifts.
    fn shifted(&self, pairs: &Pairs) -> Result<Coefficients<f64>> {
        let mut c = self.coefficients;
        let cutoff = c[CUTOFF_SQUARED].sqrt();
        let [force_over_r, energy] = self.form.evaluate(c[CUTOFF_SQUARED], &c, pairs);
        if !(force_over_r + energy).is_finite() {
            let message = "the potential or its force is not finite at the cutoff";
            return Err(refusal(
                format_args!("pair.{}.{}", self.entry, self.kind),
                message,
                "check its numbers",
            ));
        }
        c[FORCE_SHIFT] = if self.shift == Shift::Force { force_over_r * cutoff } else { 0.0 };
        c[ENERGY_SHIFT] = if self.shift == Shift::None { 0.0 } else { energy + cutoff * c[FORCE_SHIFT] };
        Ok(c)
    }

    /// The integrals of U and of −rU′/d over all space beyond the cutoff.
    fn tail(&self, dimensions: usize) -> [f64; 2] {
        let (true, Some(LennardJones { epsilon, sigma, cutoff })) = (self.has_tail, &self.mixable) else {
            return [0.0; 2];
        };
        let d = dimensions as f64;
        let shell = 2.0 * (d - 1.0) * PI * cutoff.powi(dimensions as i32) * 4.0 * epsilon;
        let [twelfth, sixth] =
            [12, 6].map(|power| shell * (sigma / cutoff).powi(power) / (f64::from(power) - d));
        [twelfth - sixth, (12.0 * twelfth - 6.0 * sixth) / d]
    }
}

/// The potentials that the entries name: for each pair of types with the lower first, and for all others.
struct Entries<'a> {
    names: &'a [String],
    named: Vec<Option<Vec<Piece>>>,
    general: Option<Vec<Piece>>,
}

impl<'a> Entries<'a> {
    fn new(entries: &mut [Pair], start: &'a Start, folder: &Path, tables: &mut Tables) -> Result<Self> {
        let names = &start.type_names;
        let (mut named, mut general) = (vec![None; names.len().pow(2)], None);
        for (index, entry) in entries.iter_mut().enumerate() {
            let place = match &entry.types {
                Some(both) => {
                    let kind = |place: usize| {
                        type_index(format_args!("pair.{index}.types.{place}"), &both[place], names)
                    };
                    let (a, b) = (kind(0)?, kind(1)?);
                    &mut named[a.min(b) * names.len() + a.max(b)]
                }
                None => &mut general,
            };
            let place: &mut Vec<Piece> = place.get_or_insert_default();
            for piece in pieces(index, entry, folder, start.has_named_units.then_some(start.units), tables)? {
                if let Some(earlier) = place.iter().find(|earlier| earlier.kind == piece.kind) {
                    let message =
                        format!("entry {} gives the same types a {} potential", earlier.entry, piece.kind);
                    return Err(refusal(
                        format_args!("pair.{index}"),
                        message,
                        "give each entry its `types`, or keep one",
                    ));
                }
                place.push(piece);
            }
        }
        Ok(Self { names, named, general })
    }

    /// Whether a mixing rule, if there is one, gives the potential of these types.
    fn mixes(&self, a: usize, b: usize) -> bool {
        let is_named = |a: usize, b: usize| self.named[a * self.names.len() + b].is_some();
        !is_named(a, b) && (is_named(a, a) || is_named(b, b))
    }

    fn between(&self, a: usize, b: usize, mixing: Option<Mixing>) -> Result<Vec<Piece>> {
        let named = |a: usize, b: usize| self.named[a * self.names.len() + b].as_ref();
        let like = |kind: usize| named(kind, kind).or(self.general.as_ref());
        let (found, remedy) = match (named(a, b), mixing.filter(|_| self.mixes(a, b))) {
            (Some(found), _) => return Ok(found.clone()),
            (None, Some(rule)) => (
                like(a).zip(like(b)).and_then(|(first, second)| mix(rule, first, second)),
                "add an entry for them: only Lennard-Jones or WCA potentials with the same options are mixed",
            ),
            _ if a == b => (
                self.general.clone(),
                "add an entry [[particles.pair]], with ideal = true if there is to be none",
            ),
            _ => (
                self.general.clone(),
                "add an entry [[particles.pair]] for them, or a rule in particles.mixing",
            ),
        };
        let (first, second) = (&self.names[a], &self.names[b]);
        found.ok_or_else(|| {
            let subject =
                if a == b { format!("type {first} has") } else { format!("types {first} and {second} have") };
            refusal("pair", format!("{subject} no pair potential"), remedy)
        })
    }
}

/// The potentials of every pair of types that occur.
pub fn resolve(settings: &mut Particles, start: &Start, folder: &Path) -> Result<Resolved> {
    let types = start.type_names.len();
    let mut pairs = Pairs { types, ..Pairs::default() };
    let mut tables = Tables::default();
    let entries = Entries::new(&mut settings.pair, start, folder, &mut tables)?;
    pairs.knots = tables.knots;
    let (mut tail, mut labels) = (Tail::default(), Vec::new());
    let (mut interactions, mut mixed) = (vec![Vec::new(); types * types], Vec::new());
    // Like pairs come first, so that an error names the type that lacks a potential.
    let all = (0..types).flat_map(|apart| (apart..types).map(move |b| (b - apart, b)));
    for (a, b) in all.filter(|&(a, b)| start.populations[a] > 0 && start.populations[b] > 0) {
        let pieces = entries.between(a, b, settings.mixing)?;
        mixed.extend((settings.mixing.is_some() && entries.mixes(a, b)).then_some([a, b]));
        for piece in pieces {
            let is_free = |&index: &usize| {
                labels[index] == piece.term
                    && pairs.terms[index].coefficients[a * types + b][CUTOFF_SQUARED] == 0.0
            };
            let index = (0..labels.len()).find(is_free).unwrap_or(labels.len());
            if index == labels.len() {
                labels.push(piece.term.clone());
                // Where a term does not act it keeps numbers that it can work with.
                let mut idle = piece.coefficients;
                idle[CUTOFF_SQUARED] = 0.0;
                pairs.terms.push(Term { form: piece.form.clone(), coefficients: vec![idle; types * types] });
            }
            interactions[a * types + b].push(match piece.mixable.clone() {
                Some(potential) => {
                    Interaction::LennardJones { potential, shift: piece.shift, has_tail: piece.has_tail }
                }
                None => Interaction::Other { term: index },
            });
            let shifted = piece.shifted(&pairs)?;
            let all = &mut pairs.terms[index].coefficients;
            (all[a * types + b], all[b * types + a]) = (shifted, shifted);
            let weight =
                start.populations[a] as f64 * start.populations[b] as f64 * if a == b { 0.5 } else { 1.0 };
            let [energy, pressure] = piece.tail(start.dimensions);
            (tail.energy, tail.pressure) = (tail.energy + weight * energy, tail.pressure + weight * pressure);
        }
    }
    Ok(Resolved { pairs, tail, interactions, tables: tables.rows, mixed })
}
