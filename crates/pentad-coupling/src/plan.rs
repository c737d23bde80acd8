//! The coupling's side of [`Plan`]: what follows from a case before it runs.

use crate::case::Case;
use crate::engine::Arrays;
use crate::fluids::Fluids;
use crate::interpolation::GRID_FACTOR;
use crate::settings::Coupling;
use crate::solver::CouplingSolver;
use pentad_core::Result;
use pentad_core::domain::Domain;
use pentad_core::grid::Region;
use pentad_core::report::{Fact, Notices, significant};
use pentad_core::solver::{Component, Context, Coupled, Memory, Outline, Plan, SnapshotKind, Split};
use pentad_fluid::FluidPlan;
use pentad_fluid::settings::Fluid;
use pentad_particles::ParticlePlan;
use pentad_particles::settings::Particles;
use serde_json::Value as Json;
use std::f64::consts::PI;

/// Particles in a fluid that can run.
pub struct CouplingPlan {
    settings: Coupling,
    case: Case,
    fluid: FluidPlan,
    particles: ParticlePlan,
}

impl CouplingPlan {
    /// Checks the settings.
    pub fn new(fluid: &Fluid, particles: &Particles, coupling: &Coupling, context: &Context) -> Result<Self> {
        let (case, fluid, particles) = Case::new(fluid, particles, coupling, context)?;
        Ok(Self { settings: coupling.clone(), case, fluid, particles })
    }

    /// The radius of the sphere that diffuses like a particle of each type, where g is known.
    fn radius(&self) -> Option<Fact> {
        let Case { medium, coefficients, substeps, .. } = &self.case;
        let is_known = medium.dimensions() == 3 && medium.has_default_magic();
        let radii = coefficients.iter().map(|per_substep| {
            let mobility = medium.viscosity() / (per_substep * *substeps as f64) + 1.0 / GRID_FACTOR;
            significant(medium.units()[0] / (6.0 * PI * mobility), 3)
        });
        (is_known && self.settings.friction.is_some())
            .then(|| Fact::new("hydrodynamic radius", radii.collect::<Vec<_>>().join(", ")))
    }

    /// The fluid and any mean flow.
    fn fluids(&self) -> u8 {
        1 + u8::from(self.case.has_mean_flow())
    }

    /// The bytes of a rank's own arrays.
    fn bytes(&self, on_gpu: bool, ranks: usize) -> Result<u64> {
        let (case, block) = (&self.case, self.case.block(self.case.medium.parts(ranks)?, ranks - 1)?);
        Ok(Arrays::bytes(case, &block, case.solute.count.div_ceil(ranks), on_gpu) as u64)
    }
}

impl Plan for CouplingPlan {
    fn outline(&self) -> Outline {
        let (fluid, particles) = (self.fluid.outline(), self.particles.outline());
        let step = significant(fluid.time_step / self.case.substeps as f64, 5);
        let substeps =
            Fact::new("particles' time step", format!("{step}, {} to one of the fluid", self.case.substeps));
        Outline {
            time_step: fluid.time_step,
            burn_in: fluid.burn_in.max(particles.burn_in),
            series_every: particles.series_every,
            snapshots: Some(SnapshotKind::ImagesAndParticles),
            facts: fluid
                .facts
                .into_iter()
                .chain(particles.facts)
                .chain([substeps])
                .chain(self.radius())
                .collect(),
            memory_advice: if self.fluid.memory(false, 1).host < self.particles.memory(false, 1).host {
                particles.memory_advice
            } else {
                ("fluid.cells", "use fewer cells".into())
            },
            ..Outline::new("coupling", particles.precision, fluid.work_per_step)
        }
    }

    fn components(&self) -> Vec<&dyn Plan> {
        vec![&self.fluid, &self.particles]
    }

    fn settings(&self) -> Json {
        serde_json::to_value(&self.settings).unwrap_or_default()
    }

    fn physics(&self) -> Result<Json> {
        Ok(self.settings())
    }

    fn notices(&self) -> Notices {
        let own = Notices { assumptions: self.case.assumptions.clone(), ..Notices::default() };
        self.fluid.notices().and(self.particles.notices()).and(own)
    }

    fn memory(&self, on_gpu: bool, ranks: usize) -> Memory {
        let [fluid, particles] = [self.fluid.memory(on_gpu, ranks), self.particles.memory(on_gpu, ranks)];
        let own = self.bytes(on_gpu, ranks).unwrap_or(0);
        let ([host, gpu], fluids) = (if on_gpu { [0, own] } else { [own, 0] }, self.fluids().into());
        let sum = |fluid: u64, particles: u64, own: u64| {
            fluid.saturating_mul(fluids).saturating_add(particles + own)
        };
        Memory { host: sum(fluid.host, particles.host, host), gpu: sum(fluid.gpu, particles.gpu, gpu) }
    }

    fn split(&self, on_gpu: bool, ranks: usize) -> Result<Split> {
        let (parts, fluid) = (self.case.medium.parts(ranks)?, self.fluid.split(on_gpu, ranks)?);
        let (block, particles) =
            (self.case.block(parts, ranks / 2)?, self.particles.split_into(on_gpu, parts)?);
        let halo_cells = Region::whole(block.size()).cells() - block.owned.cells();
        let own = halo_cells * Arrays::bytes_sent_per_cell(&self.case);
        Ok(Split {
            bytes_per_step: f64::from(self.fluids()) * fluid.bytes_per_step
                + self.case.substeps as f64 * (particles.bytes_per_step + own as f64),
            ..fluid
        })
    }

    fn build(&self, domain: &Domain) -> Result<Box<dyn Component>> {
        let fluid = self.case.medium.build(&domain.tagged(1))?;
        let particles = self.particles.build_coupled(&domain.tagged(2), fluid.porosity())?;
        let mean_flow = self.case.has_mean_flow().then(|| self.case.medium.build_quiet(&domain.tagged(3)));
        let fluids = Fluids { fluid, mean_flow: mean_flow.transpose()? };
        Ok(Box::new(Coupled(CouplingSolver::new(self.case.clone(), &domain.tagged(4), fluids, particles)?)))
    }
}
