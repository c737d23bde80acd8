//! The particles' side of [`Plan`]: what follows from a case before it runs.

use crate::case::{Case, stored};
use crate::coupled::{CoupledParticles, Kinematics, Solute, Solvent};
use crate::exchange::{POSITION_BYTES, parts};
use crate::potential::SplitPairs;
use crate::settings::Particles;
use crate::solver::ParticleSolver;
use crate::space::{Space, ball};
use crate::store::{BondedTerm, Particle, Store};
use crate::{cpu, cuda, force};
use pentad_core::communicator::{Communicator, STAGING_BUFFERS_PER_MESSAGE};
use pentad_core::domain::Domain;
use pentad_core::grid::AXIS_NAMES;
use pentad_core::report::{Fact, Notices, significant};
use pentad_core::solver::{Component, Context, Memory, Outline, Plan, Precision, SnapshotKind, Split};
use pentad_core::{Error, Result};
use serde_json::Value as Json;
use sha2::{Digest, Sha256};
use std::sync::Arc;

/// The bytes of the pieces in which arrays pass between the host and the GPU or the disk.
const STAGING: f64 = 6e6;

/// A case of particles that can run.
pub struct ParticlePlan {
    case: Arc<Case>,
    /// The ranks that planned it.
    ranks: Communicator,
    /// Whether the box is that of an earlier run.
    is_continued: bool,
}

fn checksum<'a>(what: &str, parts: impl IntoIterator<Item = &'a [u8]>) -> Json {
    let digest = parts
        .into_iter()
        .fold(Sha256::new(), |digest, part| digest.chain_update(part.len().to_le_bytes()).chain_update(part));
    format!(
        "<{what} {}>",
        digest.finalize()[..8].iter().map(|byte| format!("{byte:02x}")).collect::<String>()
    )
    .into()
}

impl ParticlePlan {
    /// Checks the settings.
    pub fn new(settings: &Particles, context: &Context) -> Result<Self> {
        Ok(Self::of(Case::new(settings, context)?, context))
    }

    /// The same for particles in a solvent.
    pub fn immersed(settings: &Particles, context: &Context, solvent: Solvent) -> Result<Self> {
        Ok(Self::of(Case::immersed(settings, context, solvent)?, context))
    }

    fn of(case: Case, context: &Context) -> Self {
        Self { case: Arc::new(case), ranks: context.ranks.clone(), is_continued: context.is_continued }
    }

    /// How the ranks would share the case if there were so many along each axis.
    pub fn split_into(&self, on_gpu: bool, parts: [usize; 3]) -> Result<Split> {
        let (space, ranks) = (self.case.space(self.case.start.lengths)?, parts.iter().product::<usize>());
        let width = |axis: usize| space.lengths[axis] / parts[axis] as f64;
        if let Some(axis) = (0..3).find(|&axis| parts[axis] > 1 && width(axis) < space.list_cutoff) {
            let [width, list_cutoff] = [width(axis), space.list_cutoff].map(|length| significant(length, 4));
            let message = format!(
                "{ranks} ranks leave blocks of {width} along {}, which are thinner than their halo of {list_cutoff}",
                AXIS_NAMES[axis]
            );
            return Err(Error::input(message).at("particles").with_remedy("use fewer ranks or a larger box"));
        }
        // Ghosts move in every step, and are sent whole with each list, about every tenth.
        let ghosts = self.held(&space, parts) - f64::from(self.case.start.count) / ranks as f64;
        let whole = if on_gpu { cuda::GHOST_BYTES } else { size_of::<Particle>() };
        let counts: Vec<_> = parts[..space.dimensions].iter().map(usize::to_string).collect();
        Ok(Split {
            parts: parts.into(),
            description: format!(
                "{} blocks, with ghosts {} deep",
                counts.join(" × "),
                significant(space.list_cutoff, 4)
            ),
            bytes_per_step: ghosts * (POSITION_BYTES + whole / 10) as f64,
        })
    }

    /// What a coupling needs to know of them.
    pub fn solute(&self) -> Solute {
        let Case { start, range, topology, settings, .. } = &*self.case;
        let is_ideal = !settings.pair.is_empty() && settings.pair.iter().all(|pair| pair.ideal == Some(true));
        let interacts = start.count > 1 && !(is_ideal && topology.is_empty());
        Solute {
            interacts,
            count: start.count as usize,
            types: start.type_names.len(),
            half_skin: range.skin / 2.0,
        }
    }

    /// The smallest mass of each type, or infinity if it has no particles. All ranks must call it.
    pub fn lightest(&self) -> Result<Vec<f64>> {
        let mut masses = self.case.start.lightest();
        self.ranks.reduce(&mut masses, |_, first, _| first).map(|()| masses)
    }

    /// Allocates this rank's part of [`immersed`](Self::immersed) particles, and puts it in the initial state.
    /// `porosity` is the share of the box that the solvent fills.
    pub fn build_coupled(&self, domain: &Domain, porosity: f64) -> Result<Box<dyn CoupledParticles>> {
        let mut solver = ParticleSolver::new(self.case.clone(), domain)?;
        solver.porosity = porosity;
        Ok(Box::new(solver))
    }

    /// The particles of a block with its ghosts, if the density is even.
    fn held(&self, space: &Space, parts: [usize; 3]) -> f64 {
        let share =
            |axis: usize| (1.0 / parts[axis] as f64 + 2.0 * space.list_cutoff / space.lengths[axis]).min(1.0);
        f64::from(self.case.start.count) * (0..3).map(share).product::<f64>()
    }

    /// The particles within a cutoff and the skin.
    fn within(&self, cutoff: f64) -> f64 {
        let Case { start, range, density, .. } = &*self.case;
        (density * ball(start.dimensions, cutoff + range.skin)).min(start.count.into())
    }

    /// The entries of a particle's list.
    fn neighbours(&self) -> f64 {
        self.within(self.case.range.cutoff)
    }

    /// What a particle takes on the CPU beside its store.
    fn bytes_on_cpu(&self, space: &Space) -> f64 {
        let Case { model, start, .. } = &*self.case;
        let Some(SplitPairs { common, rare, .. }) = model.split_in(space) else {
            return cpu::bytes_per_particle(model.single, self.neighbours());
        };
        cpu::bytes_per_particle(model.single, self.within(common.cutoff()))
            + force::rare::BYTES_ON_CPU * (1.0 + rare.entries(&start.shares(), |cutoff| self.within(cutoff)))
    }

    fn facts(&self) -> Vec<Fact> {
        let Case { start, range, model, dynamics, .. } = &*self.case;
        let sides = &start.lengths[..start.dimensions];
        let bounded = |(axis, &side): (usize, &f64)| {
            significant(side, 6) + if start.periodic[axis] { "" } else { " (walls)" }
        };
        let mut particles = start.count.to_string();
        if (2..=8).contains(&start.type_names.len()) {
            let shares: Vec<_> = start
                .populations
                .iter()
                .zip(&start.type_names)
                .map(|(count, name)| format!("{count} of type {name}"))
                .collect();
            particles += &format!(": {}", shares.join(", "));
        }
        let mut facts = vec![
            Fact::new("particles", particles),
            Fact::new("degrees of freedom", dynamics.degrees_of_freedom.to_string()),
            Fact::new(
                "cutoff and skin",
                format!("{} + {}", significant(model.pairs.cutoff(), 6), significant(range.skin, 6)),
            ),
        ];
        let of_group = dynamics.group.as_ref().map(|group| group.degrees_of_freedom.to_string());
        facts.extend(of_group.map(|degrees| Fact::new("the group's degrees of freedom", degrees)));
        if !self.is_continued {
            let has_bodies = self.case.solvent.as_ref().is_some_and(|solvent| solvent.obstacles.is_some());
            facts.extend([
                Fact::new("box", sides.iter().enumerate().map(bounded).collect::<Vec<_>>().join(" × ")),
                Fact::new(
                    if has_bodies { "density, with the bodies' volume" } else { "density" },
                    significant(f64::from(start.count) / sides.iter().product::<f64>(), 6),
                ),
                Fact::new("neighbours in a list", format!("about {}", significant(self.neighbours(), 2))),
            ]);
        }
        if let Some(census) = start.census().filter(|_| model.bonded_term_capacity() > 0) {
            facts.push(Fact::new(
                "bonds and angles",
                format!("{} and {}", census.bonds.total(), census.angles.total()),
            ));
        }
        facts.extend(
            start
                .chain_length()
                .map(|length| Fact::new("chains", format!("{} of {length} beads", start.count / length))),
        );
        facts
    }
}

impl Plan for ParticlePlan {
    fn outline(&self) -> Outline {
        let precision = if self.case.model.single { Precision::F32 } else { Precision::F64 };
        Outline {
            time_step: self.case.dynamics.step_length(),
            burn_in: self.case.dynamics.burn_in,
            series_every: self.case.measure_every,
            takes_rows: true,
            snapshots: Some(SnapshotKind::Particles),
            facts: self.facts(),
            memory_advice: ("particles", "choose fewer particles, or a shorter cutoff or skin".into()),
            ..Outline::new("particles", precision, (self.case.start.count.into(), "particle steps"))
        }
    }

    fn settings(&self) -> Json {
        serde_json::to_value(&self.case.settings).unwrap_or_default()
    }

    fn physics(&self) -> Result<Json> {
        use bytemuck::cast_slice as bytes;
        let Case { settings, start, model, .. } = &*self.case;
        let mut physics = serde_json::to_value(settings)
            .map_err(|cause| Error::input(format!("cannot record the settings: {cause}")).at("particles"))?;
        physics["burn_in"] = self.case.dynamics.burn_in.into();
        if let Some(given) = start.given() {
            let (bonds, angles) = (&given.bonds, &given.angles);
            let particles = [
                bytes(&given.ids),
                bytes(&given.types),
                bytes(&given.positions),
                bytes(&given.images),
                bytes(&given.velocities),
            ];
            let topology =
                [bytes(&bonds.types), bytes(&bonds.members), bytes(&angles.types), bytes(&angles.members)];
            let rest =
                [bytes(&given.masses), bytes(&start.origin), bytes(&start.lengths), bytes(&start.periodic)];
            let parts = particles.into_iter().chain(topology).chain(rest);
            physics[start.key] = self.ranks.broadcast_with(|| Ok(checksum("particles", parts)))?;
        }
        for index in (0..settings.pair.len()).filter(|&index| settings.pair[index].table.is_some()) {
            physics["pair"][index]["table"]["file"] = checksum("tables", [bytes(&model.pairs.knots)]);
        }
        Ok(physics)
    }

    fn migrate(&self, format: u32, physics: &mut Json) {
        if format == 1
            && let Ok(today) = self.physics()
        {
            stored::migrate(&self.case, &today, physics);
        }
    }

    fn notices(&self) -> Notices {
        Notices { warnings: self.case.warnings.clone(), assumptions: self.case.assumptions.clone() }
    }

    fn memory(&self, on_gpu: bool, ranks: usize) -> Memory {
        let case = &*self.case;
        let Ok(space) = case.space(case.start.lengths) else { return Memory::default() };
        let count = self.held(&space, parts(&case.tuning, &space, ranks).unwrap_or([1; 3]));
        let bonded_bytes =
            count * case.topology.terms_per_particle(case.start.count) * (size_of::<BondedTerm>() + 2) as f64;
        // A field on its way out takes a vector and an index for each particle.
        let stored = count * (Store::BYTES + 28) as f64 + bonded_bytes + STAGING;
        let ghosts = (count - f64::from(case.start.count) / ranks as f64).max(0.0);
        let coupled = if case.solvent.is_some() { count * size_of::<Kinematics>() as f64 } else { 0.0 };
        // The ghosts, and about as many of the rank's own, pass through a message and the border's store.
        let stored = stored + 2.0 * ghosts * (Store::BYTES + size_of::<Particle>()) as f64;
        // Ranks rewrite their bonded terms whenever the host redistributes the particles.
        let stored = stored + if ranks > 1 { bonded_bytes } else { 0.0 };
        if on_gpu {
            let arrays = cuda::traversal::bytes(&case.model, &space, count as usize, case.density, ranks > 1);
            let staged = ghosts * (STAGING_BUFFERS_PER_MESSAGE * (POSITION_BYTES + cuda::GHOST_BYTES)) as f64;
            let more = if ranks > 1 { staged } else { bonded_bytes };
            let rare = case.model.split_in(&space).map_or(0.0, |split| {
                let entries = split.rare.entries(&case.start.shares(), |cutoff| self.within(cutoff));
                count * entries * force::rare::BYTES_ON_GPU
            });
            return Memory {
                host: stored as u64,
                gpu: (arrays as f64 + rare + more + coupled + STAGING) as u64,
            };
        }
        Memory { host: (stored + coupled + count * self.bytes_on_cpu(&space)) as u64, gpu: 0 }
    }

    fn split(&self, on_gpu: bool, ranks: usize) -> Result<Split> {
        let space = self.case.space(self.case.start.lengths)?;
        self.split_into(on_gpu, parts(&self.case.tuning, &space, ranks)?)
    }

    fn build(&self, domain: &Domain) -> Result<Box<dyn Component>> {
        Ok(Box::new(ParticleSolver::new(self.case.clone(), domain)?))
    }
}
