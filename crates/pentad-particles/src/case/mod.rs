//! Checks the settings, and works out all that follows from them before a particle is stored.

mod arrays;
mod assumptions;
mod crystal;
mod dynamics;
mod exclusions;
mod flow;
pub mod force_field;
mod given;
mod group;
mod lammps;
mod molecules;
mod pairs;
mod properties;
mod solvent;
mod start;
pub mod stored;
mod table;
mod topology;

pub use crystal::MOST_PARTICLES;
pub use dynamics::{Constants, Dynamics, Relaxation};
pub use start::{Source, Start};
pub use topology::{Topology, along_chains};

use crate::bonded::{BondRow, Bonded, Family, slot};
pub use properties::{DEFINITIONS, Definition};

use crate::checks::{Keys, blame, interval, positive, refusal, warning};
use crate::coupled::{LONGEST_MOVE, Solvent};
use crate::force;
use crate::model::{EXTERNAL_VARIABLES, Model};
use crate::potential::Form;
use crate::settings::{Integrator, Particles};
use crate::space::{Range, Space, ball, local_density};
use force_field::ForceField;
use pairs::{Interaction, Resolved, Tail};
use pentad_core::communicator::Communicator;
use pentad_core::expression::Expression;
use pentad_core::random::{Key, Purpose};
use pentad_core::report::significant;
use pentad_core::solver::{Context, Precision, Tuning};
use pentad_core::{Assumption, Error, Result, Warning};
use pentad_io::particles::Coefficients;
use topology::Kinds;

/// How far a barostat may scale lengths before the particles are loaded again in the new box.
pub const SCALE_BAND: f64 = 0.02;

/// The longest side of a box in units of [`Range::resolved`], and the most sides that a cutoff may span.
const LONGEST_SIDE: f64 = 1e7;
const MOST_IMAGES: f64 = 10.0;

/// The fewest particles of a [large](Model::is_large) case.
const LARGE: u32 = 100_000;

/// Up to this many types, each pair of them gets a g(r) of its own.
const FEW_TYPES: usize = 6;

/// The bins of g(r).
#[derive(Clone, Copy, Debug)]
pub struct Radial {
    pub range: f64,
    pub bins: usize,
    pub every: u64,
}

/// A case that can run.
#[derive(Clone, Debug)]
pub struct Case {
    /// With every default filled in.
    pub settings: Particles,
    pub seed: u64,
    pub start: Start,
    pub topology: Topology,
    pub model: Model,
    pub range: Range,
    pub tail: Tail,
    interactions: Vec<Vec<Interaction>>,
    /// The rows of each pair table, with its place among the potentials.
    tables: Vec<(usize, Vec<table::Row>)>,
    /// The mass of all particles, in the engines' units.
    pub total_mass: f64,
    pub constants: Constants,
    pub dynamics: Dynamics,
    /// The density around a particle at the start.
    pub density: f64,
    pub measure_every: u64,
    pub radial: Option<Radial>,
    /// What the particles are immersed in.
    pub solvent: Option<Solvent>,
    pub tuning: Tuning,
    pub warnings: Vec<Warning>,
    pub assumptions: Vec<Assumption>,
}

/// The most times that a particle may go from wall to wall in a step.
const MOST_REFLECTIONS: f64 = 1e4;

impl Case {
    pub fn new(given: &Particles, context: &Context) -> Result<Self> {
        Self::checked(given, context, None)
    }

    fn checked(given: &Particles, context: &Context, solvent: Option<Solvent>) -> Result<Self> {
        refuse_unused(context)?;
        let (mut settings, mut warnings) = (given.clone(), Vec::new());
        stored::inherit(&mut settings, context);
        let mut start = Start::new(&mut settings, context, solvent.as_ref(), &mut warnings)?;
        let dropped = solvent
            .as_ref()
            .map_or(Ok(0), |solvent| solvent::avoid_obstacles(&mut start, &settings, solvent))?;
        let adopted = lammps::adopt(&mut settings, &start, context)?;
        let external = external(&settings, start.dimensions)?;
        force::keyed(&settings).iter().try_for_each(|&(key, term)| term.check(&Keys(key.into()), &start))?;
        let dynamics = Dynamics::new(
            &mut settings,
            &start,
            external.as_deref(),
            solvent.as_ref(),
            context,
            &mut warnings,
        )?;
        let Resolved { pairs, tail, interactions, tables, mixed } =
            pairs::resolve(&mut settings, &start, &context.folder)?;
        let (topology, mut bonded) =
            bonded_interactions(&mut settings, &start, adopted.depth, &context.ranks, &mut warnings)?;
        let unused: Vec<_> =
            adopted.unused.iter().map(|&(section, reason)| (section.clone(), reason)).collect();
        let has_noted_depth = adopted.depth.is_some();

        let cutoff = pairs.cutoff();
        let density =
            context.ranks.broadcast(if context.ranks.is_root() { density(&start, cutoff) } else { 0.0 })?;
        let spacing = density.powf(-1.0 / start.dimensions as f64);
        let cell = solvent.as_ref().map_or(f64::INFINITY, |solvent| solvent.spacing);
        let range = range(&mut settings, &start, cutoff, [spacing, solvent::THICKEST_SKIN * cell], &bonded)?;
        // Fixed-point differences must not wrap around unseen, so every bond has a longest length.
        let single = context.precision != Some(Precision::F64);
        let longest = range.resolved * if single { 16.0 } else { LONGEST_SIDE };
        for c in bonded.0[Family::Bond as usize].chunks_mut(Family::Bond.row()) {
            c[slot::LONGEST_SQUARED] = c[slot::LONGEST_SQUARED].min(longest * longest);
        }
        let constants = Constants::of(start.units);
        let mut model = Model {
            single,
            sums_in_id_order: false,
            pairs,
            split_pairs: None,
            bonded,
            most_bonded_terms: topology.most(),
            external,
            origin: start.origin,
            count: start.count as usize,
            density,
            common: DEFINITIONS.map(|property| (property.common)(&start)),
            mass_unit: constants.mass,
            langevin_key: dynamics
                .langevin
                .as_ref()
                .map(|_| Key::new(context.seed, Purpose::Langevin, [0; 3])),
            group: dynamics.group.as_ref().map(|group| group.has_type.clone()),
            scaled: dynamics.barostat.is_some(),
            longest_move: if cutoff > 0.0 { cutoff } else { 8.0 * range.resolved }.min(LONGEST_MOVE * cell),
            is_large: start.count >= LARGE,
            is_immersed: solvent.is_some(),
            counts_pairs: settings.radial_distribution.is_some(),
        };
        model.sums_in_id_order = settings.integrator == Integrator::KickDrift
            && force::keyed(&settings).is_empty()
            && model.may_take_tiles(&start.periodic[..start.dimensions]);
        if !model.sums_in_id_order {
            model.split_pairs =
                model.pairs.split(&start.shares(), |cutoff| ball(start.dimensions, cutoff + range.skin));
        }
        check_magnitudes(&model, range)?;
        if tail.energy != 0.0 && start.periodic[..start.dimensions].contains(&false) {
            warnings
                .push(warning("pair", "the tail correction assumes a uniform fluid, which walls disturb"));
        }
        // A minimiser takes no samples, but its series follows this.
        let every = solvent.as_ref().and_then(|solvent| solvent::samples_every(solvent, start.count));
        let usual = dynamics
            .tolerance
            .map_or(every.unwrap_or(100), |_| context.stored("particles.measure_every").unwrap_or(10));
        let measure_every =
            interval("measure_every", &mut settings.measure_every, usual, dynamics.step_length())?;
        let radial = radial(&mut settings, &start, spacing, measure_every, dynamics.step_length())?;
        if radial.is_some() && dynamics.tolerance.is_some() {
            warnings
                .push(warning("radial_distribution", "a minimiser takes no samples, so it is not measured"));
        }
        if settings.initial_temperature.is_some() && dynamics.tolerance.is_some() {
            warnings.push(warning("initial_temperature", "a minimiser has no velocities, so none are drawn"));
        }
        let (seed, key) = (context.seed, if settings.r#box.is_some() { "box" } else { start.key });
        let mut case = Self {
            total_mass: start.total_mass() * constants.mass,
            settings,
            seed,
            start,
            topology,
            model,
            range,
            tail,
            interactions,
            tables,
            constants,
            dynamics,
            density,
            measure_every,
            radial,
            solvent,
            tuning: context.tuning.clone(),
            warnings,
            assumptions: Vec::new(),
        };
        let space = case.space(case.start.lengths).map_err(blame(key))?;
        molecules::check_lengths(&case.start, &space, 2.0 * longest)?;
        case.assumptions = assumptions::list(&case, given, &mixed, has_noted_depth);
        if dropped > 0 {
            let message = format!("the {dropped} sites that lie in bodies are left out");
            case.assumptions.push(Assumption::new("particles.lattice", message));
        }
        case.warn_of_unused(&unused);
        Ok(case)
    }

    /// Warns of the file's sections that are not used, unless they only repeat the case's potentials.
    fn warn_of_unused(&mut self, unused: &[(Coefficients, &str)]) {
        let Some(file) = self.settings.file.as_ref().filter(|_| !unused.is_empty()) else { return };
        let own = ForceField::new(self, 0.0);
        for (Coefficients { line, section, .. }, reason) in
            unused.iter().filter(|unused| !own.holds(&unused.0))
        {
            let message = format!("{}, line {line}: {section} is ignored, because {reason}", file.display());
            self.warnings.push(warning("file", message));
        }
    }

    /// Whether the field `velocity` lacks its step's closing kick. A driven particle's has it: friction undoes a steady
    /// force's whole kick in every step, so only with half of it is the velocity that with which the particle moves.
    pub fn shows_open_velocities(&self) -> bool {
        self.dynamics.langevin.is_some() && self.model.external.is_none()
    }

    /// Whether the particles only follow a flow, so that they have no energy, temperature or pressure.
    pub fn has_tracers(&self) -> bool {
        self.solvent.as_ref().is_some_and(|solvent| solvent.has_tracers)
    }

    /// The types that g(r) tells apart.
    pub fn radial_classes(&self) -> usize {
        Some(self.start.type_names.len()).filter(|&types| types <= FEW_TYPES).unwrap_or(1)
    }

    /// The box with these sides, if the engines can work in it.
    pub fn space(&self, lengths: [f64; 3]) -> Result<Space> {
        let Range { cutoff, resolved, .. } = self.range;
        for (axis, &side) in lengths[..self.start.dimensions].iter().enumerate() {
            if !(side > 0.0 && side <= LONGEST_SIDE * resolved) {
                let message =
                    format!("a side of the box is {side:e}, and particles interact over {resolved:.3e}");
                return Err(
                    Error::input(message).with_remedy(format!("keep it within {LONGEST_SIDE:e} times that"))
                );
            }
            if !self.start.periodic[axis] && self.model.longest_move > MOST_REFLECTIONS * side {
                let message =
                    format!("the walls are {side:e} apart, and particles interact over {resolved:.3e}");
                return Err(Error::input(message).with_remedy("enlarge the box, or leave that axis out"));
            }
            if self.start.periodic[axis] && cutoff > MOST_IMAGES * side {
                let message = format!("the cutoff is over {MOST_IMAGES} times the box's side of {side}");
                return Err(Error::input(message).with_remedy("enlarge the box, or check the units"));
            }
        }
        Ok(Space::new(self.start.dimensions, lengths, self.start.periodic, self.range))
    }
}

/// Refuses the keys of other tables that particles have no use for.
fn refuse_unused(context: &Context) -> Result<()> {
    if context.until_steady.is_some() {
        let remedy = "give run.steps; a minimiser stops by itself at its tolerance";
        return Err(Error::input("particles have no steady state")
            .at("run.until_steady")
            .with_remedy(remedy));
    }
    context.refuse_tuning("particles have no use for this, since particles.skin tunes their speed")
}

/// The length of a bond at rest, or the longest that it can have.
fn bond_length(c: &BondRow) -> f64 {
    let longest = c[slot::LONGEST_SQUARED];
    c[slot::LENGTH].max(if longest.is_finite() { longest.sqrt() } else { 0.0 })
}

fn bonded_interactions(
    settings: &mut Particles,
    start: &Start,
    noted_depth: Option<u32>,
    ranks: &Communicator,
    warnings: &mut Vec<Warning>,
) -> Result<(Topology, Bonded)> {
    let has_angles = start.chain_length().is_some_and(|length| length > 2) && !settings.angle.is_empty();
    let chains = start.chain_length().map_or(0, |length| start.count / length);
    let (bonds, angles) = match start.census() {
        Some(census) => (&census.bonds, &census.angles),
        None => (
            &Kinds::single(if chains > 0 { start.count - chains } else { 0 }),
            &Kinds::single(if has_angles { start.count - 2 * chains } else { 0 }),
        ),
    };
    let mut bonded = Bonded::default();
    bonded.0[Family::Bond as usize] = topology::bonds(settings, bonds)?;
    bonded.0[Family::Angle as usize] = topology::angles(settings, angles)?;
    let depth = exclusions::depth(settings, noted_depth, warnings)?;
    let periods = (0..3).filter(|&axis| start.periodic[axis]).map(|axis| start.lengths[axis]);
    let half_side = periods.fold(f64::INFINITY, f64::min) / 2.0;
    if bonded.bonds().iter().any(|c| bond_length(c) >= half_side) {
        warnings.push(warning(
            "bond",
            "a bond joins nearest images, and these can be longer than half the box; enlarge it",
        ));
    }
    Ok((Topology::new(start, &bonded, depth, ranks)?, bonded))
}

fn density(start: &Start, cutoff: f64) -> f64 {
    let sides = &start.lengths[..start.dimensions];
    match &start.source {
        Source::Crystal(crystal) => crystal.density,
        Source::Given(_) if sides.iter().any(|&side| side > cutoff * LONGEST_SIDE) => {
            f64::from(start.count) / sides.iter().product::<f64>()
        }
        Source::Given(_) => {
            let space = Space::new(
                start.dimensions,
                start.lengths,
                start.periodic,
                Range { cutoff, skin: 0.0, resolved: cutoff },
            );
            local_density(&space, (0..start.count).map(|id| start.position(id)))
        }
    }
}

fn range(
    settings: &mut Particles,
    start: &Start,
    cutoff: f64,
    [spacing, thickest]: [f64; 2],
    bonded: &Bonded,
) -> Result<Range> {
    // A short list is cheap to walk and as costly to build, so it is worth a thicker skin.
    let share = if ball(start.dimensions, cutoff / spacing) < 15.0 { 0.45 } else { 0.3 };
    let usual = if cutoff > 0.0 { (share * spacing).clamp(0.1 * cutoff, 0.45 * cutoff) } else { spacing }
        .min(thickest);
    let skin =
        positive("skin", *settings.skin.get_or_insert(significant(usual, 2).parse().unwrap_or(usual)))?;
    let bond_lengths = bonded.bonds().iter().map(bond_length);
    let cutoff = if settings.barostat.is_some() { cutoff / (1.0 - SCALE_BAND) } else { cutoff };
    Ok(Range { cutoff, skin, resolved: bond_lengths.fold(cutoff + skin, f64::max) })
}

fn external(settings: &Particles, dimensions: usize) -> Result<Option<Vec<Expression>>> {
    let Some(components) = &settings.force else { return Ok(None) };
    if components.len() != dimensions {
        let message = format!("there are {} components in {dimensions} dimensions", components.len());
        return Err(refusal("force", message, "give one for each axis"));
    }
    let component =
        |(axis, value)| dynamics::expression(&format!("force.{axis}"), value, &EXTERNAL_VARIABLES);
    components.iter().enumerate().map(component).collect::<Result<_>>().map(Some)
}

/// Refuses numbers that the precision would turn into zeros or infinities, such as those of SI units.
fn check_magnitudes(model: &Model, range: Range) -> Result<()> {
    let limit = if model.single { 1e36 } else { 1e300 };
    let has_powers = model.bonded.bonds().iter().any(|c| c[slot::CORE] != 0.0)
        || model.pairs.terms.iter().any(|term| matches!(term.form, Form::LennardJones));
    let pairs = model.pairs.terms.iter().flat_map(|term| term.coefficients.iter().flat_map(|c| &c[..4]));
    let scales = [range.resolved.powi(if has_powers { 14 } else { 4 }), model.mass().unwrap_or(1.0)];
    let is_extreme = |&number: &f64| number != 0.0 && !(1.0 / limit..limit).contains(&number.abs());
    if pairs.chain(model.bonded.bonds().as_flattened()).chain(&scales).any(is_extreme) {
        let remedy =
            "choose units in which lengths, energies and masses are near 1, or run.precision = \"f64\"";
        return Err(refusal(
            "pair",
            "the powers of these lengths and energies are beyond the range of the precision",
            remedy,
        ));
    }
    Ok(())
}

fn radial(
    settings: &mut Particles,
    start: &Start,
    spacing: f64,
    measure_every: u64,
    time_step: f64,
) -> Result<Option<Radial>> {
    let Some(radial) = &mut settings.radial_distribution else { return Ok(None) };
    let sides = start.lengths[..start.dimensions].iter().copied();
    let (shortest, longest) = (sides.clone().fold(f64::INFINITY, f64::min), sides.fold(0.0, f64::max));
    let range = positive(
        "radial_distribution.range",
        *radial.range.get_or_insert((4.0 * spacing).min(shortest / 2.0)),
    )?;
    if range > MOST_IMAGES * shortest || range * LONGEST_SIDE < longest {
        let message = format!("{range} is out of all proportion to the box");
        return Err(refusal("radial_distribution.range", message, "give a few diameters"));
    }
    let bins = *radial.bins.get_or_insert(200) as usize;
    if !(1..=100_000).contains(&bins) {
        return Err(refusal(
            "radial_distribution.bins",
            format!("{bins} bins make no histogram"),
            "give from 1 to 100000",
        ));
    }
    Ok(Some(Radial {
        range,
        bins,
        every: interval("radial_distribution.every", &mut radial.every, measure_every, time_step)?,
    }))
}
