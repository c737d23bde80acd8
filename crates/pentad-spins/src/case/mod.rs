//! Checks the settings and derives what the batches need.

mod bonds;
pub mod defaults;

use crate::ensemble::controls::{Controls, refuse};
use crate::ensemble::{Ensemble, MOST_SWEEPS, Systems};
use crate::ising::engine::{Coupling, Design, Disorder};
use crate::ising::layout::{GROUP, Layout};
use crate::ising::moments::Order;
use crate::ising::observables::quantities;
use crate::ising::rule::{Classes, Rule};
use crate::settings::{Bonds, Sites, Spins, Start, Update};
use pentad_core::report::significant;
use pentad_core::solver::{Context, Length, Precision};
use pentad_core::{Error, Result, Warning};
use std::sync::Arc;

/// The most systems of one lattice.
const MOST_SYSTEMS: u64 = 1 << 26;

/// The most spins of all systems of a lattice, which keeps every size within 64 bits.
const MOST_SPINS: f64 = 1e16;

/// The longest side.
const LONGEST_SIDE: usize = 1 << 30;

/// Settings that can run.
#[derive(Clone, Debug)]
pub struct Case {
    /// The settings with their defaults written out.
    pub settings: Spins,
    /// A batch for each lattice, on one rank.
    pub designs: Vec<Design>,
    pub ensemble: Arc<Ensemble>,
    pub disorder: Option<Arc<Disorder>>,
    pub warnings: Vec<Warning>,
}

/// Fills in a count's default, and refuses zero.
fn count<T: Copy + Into<u64>>(key: &str, value: &mut Option<T>, default: T) -> Result<T> {
    let value = *value.get_or_insert(default);
    if value.into() == 0 {
        refuse(key, "0 is below the limit of 1", "give 1 or more, or leave it out")
    } else {
        Ok(value)
    }
}

fn layouts(sites: &Sites) -> Result<Vec<Layout>> {
    let lattices = match sites {
        Sites::One(sides) => std::slice::from_ref(sides),
        Sites::Several(lattices) => lattices,
    };
    if lattices.is_empty() {
        return refuse("sites", "there is no lattice", "give its sides, such as [16, 16]");
    }
    let check = |(index, sides): (usize, &Vec<usize>)| {
        if !(2..=3).contains(&sides.len()) || sides.len() != lattices[0].len() {
            let remedy = "give 2 or 3 sides, equally many for every lattice, such as [[16, 16], [32, 32]]";
            return refuse("sites", format!("{sides:?} has {} sides", sides.len()), remedy);
        }
        if let Some(side) = sides.iter().find(|side| !(2..=LONGEST_SIDE).contains(side)) {
            return refuse(
                "sites",
                format!("{sides:?} has a side of {side}"),
                format!("give sides from 2 to {LONGEST_SIDE}"),
            );
        }
        if lattices[..index].contains(sides) {
            return refuse("sites", format!("{sides:?} is listed twice"), "list it once, and raise replicas");
        }
        let layout = Layout::new(sides);
        if 2.0 * layout.rows() as f64 * (layout.width / GROUP) as f64 >= f64::from(u32::MAX) {
            return refuse(
                "sites",
                format!("{sides:?} is beyond the limit of 2^39 spins"),
                "choose a smaller lattice",
            );
        }
        Ok(layout)
    };
    lattices.iter().enumerate().map(check).collect()
}

fn disorder(settings: &mut Spins, layouts: &[Layout], context: &Context) -> Result<Option<Disorder>> {
    if !matches!(settings.bonds, Bonds::Random { .. }) {
        let counts = [("samples", settings.samples, 1), ("first_sample", settings.first_sample, 0)];
        if let Some((key, Some(value), _)) =
            counts.into_iter().find(|(_, value, usual)| value.is_some_and(|value| value != *usual))
        {
            let remedy = "set bonds = \"random\", or use replicas for copies of one model";
            return refuse(key, format!("{value} is given, but these bonds are a single sample"), remedy);
        }
    }
    match &mut settings.bonds {
        Bonds::Ferromagnet | Bonds::Antiferromagnet => Ok(None),
        Bonds::Random { negative } => match *negative.get_or_insert(0.5) {
            negative @ 0.0..=1.0 => Ok(Some(Disorder::Drawn(negative))),
            other => refuse(
                "bonds.random.negative",
                format!("{other:?} is not between 0 and 1"),
                "give a probability",
            ),
        },
        Bonds::File(_) if layouts.len() > 1 => refuse(
            "sites",
            format!("{} lattices cannot share one file of bonds", layouts.len()),
            "give the file's lattice alone",
        ),
        Bonds::File(source) => {
            source.make_absolute(&context.folder);
            let words = bonds::read(source, &layouts[0]).map_err(|error| error.at("spins.bonds.file"))?;
            Ok(Some(Disorder::Given(words)))
        }
    }
}

/// Refuses a cluster update where it would sample the wrong distribution, or flip everything at once.
fn check_clusters(design: &Design, controls: &Controls) -> Result<()> {
    let (layout, local) = (&design.layout, "choose \"metropolis\" or \"heat_bath\"");
    let name = if design.update == Update::Wolff { "wolff" } else { "swendsen_wang" };
    if controls.has_field() {
        return refuse(
            "update",
            format!("the cluster update {name:?} is wrong in a field"),
            format!("set field = 0, or {local}"),
        );
    }
    if design.coupling == Coupling::Glass
        || design.coupling == Coupling::Antiferro && layout.phases().len() > 2
    {
        let model = if design.coupling == Coupling::Glass {
            "a glass"
        } else {
            "an antiferromagnet with an odd side"
        };
        let message = format!("the cluster update {name:?} does not suit the frustrated bonds of {model}");
        return refuse("update", message, format!("{local}, with tempering_every"));
    }
    if layout.sites() >= u32::MAX as usize {
        return refuse(
            "update",
            format!("{} has more than the 2^32 - 2 spins that {name:?} can label", layout.label()),
            local,
        );
    }
    Ok(())
}

fn check_size(design: &Design) -> Result<()> {
    let Systems { temperature_count, replicas, samples, first_sample, .. } = design.systems;
    let systems = temperature_count as f64 * replicas as f64 * samples as f64;
    if systems > MOST_SYSTEMS as f64 || systems * design.layout.sites() as f64 > MOST_SPINS {
        let message = format!(
            "{samples} samples × {replicas} replicas × {temperature_count} temperatures pass the limit of \
             {MOST_SYSTEMS} systems or {MOST_SPINS:e} spins"
        );
        return refuse(
            if samples > replicas { "samples" } else { "replicas" },
            message,
            "split them over several jobs",
        );
    }
    if (u64::from(first_sample) + samples as u64) * replicas as u64 > u64::from(u32::MAX) {
        let message = format!(
            "{first_sample} with {replicas} replicas passes the limit of 2^32 replicas of all samples"
        );
        return refuse("first_sample", message, "start lower, with another seed");
    }
    Ok(())
}

/// Refuses the keys of other tables that spins have no use for.
fn check_context(context: &Context) -> Result<()> {
    let (key, message, remedy) = if context.until_steady.is_some() {
        ("run.until_steady", "thermal spins never come to rest", "give run.steps")
    } else if context.stored.is_some() {
        // A run that has begun must be able to end.
        return Ok(());
    } else if context.precision == Some(Precision::F32) {
        ("run.precision", "spins are bits, and their sums are always in f64", "leave it out")
    } else if context.tuning.march.is_some() {
        ("tuning.march", "the spins' kernels do not march", "leave it out")
    } else if context.tuning.steps_per_pass.is_some_and(|steps| steps != 1) {
        ("tuning.steps_per_pass", "spins take only 1, which keeps them out of shared memory", "leave it out")
    } else {
        return Ok(());
    };
    Err(Error::input(message).at(key).with_remedy(remedy))
}

impl Case {
    /// Checks the settings.
    pub fn new(settings: &Spins, context: &Context) -> Result<Self> {
        check_context(context)?;
        let mut settings = settings.clone();
        if settings.start == Start::Auto {
            settings.start = context.stored("spins.start").unwrap_or_default();
        }
        if settings.update == Update::Auto {
            settings.update = context.stored("spins.update").unwrap_or_default();
        }
        let layouts = layouts(&settings.sites)?;
        let steps = context.length.map(|length| length.steps(1.0));
        let burn_in = settings.burn_in.map_or(Ok(0), |length| length.checked_steps(1.0, "spins.burn_in"))?;
        let sweeps = steps.unwrap_or(0).saturating_add(burn_in);
        if sweeps > MOST_SWEEPS {
            let key = if burn_in > MOST_SWEEPS { "spins.burn_in" } else { "run.steps" };
            return Err(Error::input(format!("{sweeps} sweeps pass the limit of 2^40"))
                .at(key)
                .with_remedy("shorten the run"));
        }
        let controls = Controls::new(&settings.temperatures, &settings.field, sweeps)?;
        let disorder = disorder(&mut settings, &layouts, context)?.map(Arc::new);
        let measure_every =
            settings.measure_every.get_or_insert(Length::Steps(1)).interval(1.0, "spins.measure_every")?;
        let replicas =
            count("replicas", &mut settings.replicas, if disorder.is_some() { 2 } else { 1 })? as usize;
        let samples = count("samples", &mut settings.samples, 1)? as usize;
        let clusters = match (settings.update, settings.clusters) {
            (Update::Wolff, _) => count("clusters", &mut settings.clusters, 8)?,
            (_, Some(clusters)) => {
                return refuse(
                    "clusters",
                    format!("{clusters} is given, but only \"wolff\" takes it"),
                    "leave it out",
                );
            }
            (_, None) => 1,
        };
        let tempering_every =
            settings.tempering_every.map(|every| every.interval(1.0, "spins.tempering_every")).transpose()?;
        if tempering_every.is_some() {
            controls.check_tempering()?;
        }
        let (coupling, order, overlap_group_size) = match settings.bonds {
            Bonds::Ferromagnet => (Coupling::Ferro, Order::Uniform, 1),
            Bonds::Antiferromagnet => (Coupling::Antiferro, Order::Staggered, 1),
            _ if replicas == 1 => (Coupling::Glass, Order::Uniform, 1),
            _ => (Coupling::Glass, Order::Overlap, if replicas.is_multiple_of(2) { 2 } else { replicas }),
        };
        let classes = if controls.has_field() { Classes::Field } else { Classes::Uphill };
        let first_sample = *settings.first_sample.get_or_insert(0);
        let systems = Systems {
            anneals: controls.anneal(),
            temperature_count: controls.temperature_count(),
            replicas,
            samples,
            first_sample,
            first_replica_id: first_sample.wrapping_mul(replicas as u32),
            temperature_offset: 0,
            overlap_group_size,
            seed: context.seed,
        };
        let design = |layout: Layout| Design {
            systems,
            rule: Rule { dimensions: layout.sides.len(), classes },
            layout,
            update: settings.update,
            clusters,
            coupling,
            order,
            brief: false,
            reverses: defaults::reverses(&settings, &controls),
        };
        let mut designs: Vec<_> = layouts.into_iter().map(design).collect();
        for design in designs.iter_mut().filter(|_| !controls.has_field()) {
            let is_heat_bath = |index| design.update_at(&controls, index) == Update::HeatBath;
            if (0..design.temperature_count).any(is_heat_bath) {
                design.rule.classes = Classes::Bonds;
            }
        }
        designs.iter().try_for_each(check_size)?;
        let mut clustered = designs.iter().filter(|design| design.is_cluster());
        clustered.try_for_each(|design| check_clusters(design, &controls))?;
        let ensemble = Arc::new(Ensemble {
            models: designs.iter().map(Design::model).collect(),
            systems,
            quantities: quantities(order),
            controls,
            burn_in,
            measure_every,
            tempering_every,
            has_burn_in: settings.burn_in.is_some(),
            draws_disorder: matches!(settings.bonds, Bonds::Random { .. }),
            tuning: context.tuning.clone(),
        });
        let mut case = Self { settings, designs, ensemble, disorder, warnings: Vec::new() };
        case.warnings = case.find_warnings(steps);
        Ok(case)
    }

    fn find_warnings(&self, steps: Option<u64>) -> Vec<Warning> {
        let (mut warnings, design, every) = (Vec::new(), &self.designs[0], self.ensemble.measure_every);
        if let Some(steps) = steps.filter(|&steps| steps < every) {
            let message = format!("{every} is more than the {steps} steps, so nothing is measured");
            warnings.push(Warning::new("spins.measure_every", message));
        }
        if design.coupling == Coupling::Glass && design.order != Order::Overlap {
            let message = "one replica has no overlap, so binder and xi are the magnetisation's; give 2 for the glass's";
            warnings.push(Warning::new("spins.replicas", message));
        }
        let tiny =
            self.designs.iter().find(|design| design.layout.sites() < 16 || design.layout.sides.contains(&2));
        if let Some(tiny) = tiny.filter(|_| design.update == Update::Metropolis) {
            let message = format!(
                "on {}, Metropolis in a fixed order may miss some states; \"heat_bath\" cannot",
                tiny.layout.label()
            );
            warnings.push(Warning::new("spins.update", message));
        }
        for layout in self.designs.iter().map(|design| &design.layout) {
            let Some(turned) = layout.better_turned() else { continue };
            let [now, then] = [layout, &turned].map(|layout| significant(layout.bits_per_spin(), 2));
            let message = format!(
                "on {} a spin takes {now} bits and on {} only {then}, which is as much faster; xi is along \
                 the first side",
                layout.label(),
                turned.label()
            );
            warnings.push(Warning::new("spins.sites", message));
        }
        warnings
    }
}
