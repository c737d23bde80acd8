//! The spins' side of [`Plan`]: what follows from a case before it runs.

use crate::case::Case;
use crate::ensemble::{Batch, Ensemble, SpinsSolver, Systems, TEMPERATURES, history};
use crate::ising::Ising;
use crate::ising::cpu::{LABEL_BYTES, WOLFF_BYTES};
use crate::ising::engine::{Design, Disorder, Store};
use crate::settings::{Spins, Start, Update};
use pentad_core::decomposition::Decomposition;
use pentad_core::domain::Domain;
use pentad_core::report::{Fact, Notices, significant};
use pentad_core::solver::{Component, Context, Memory, Outline, Plan, Precision, Split};
use pentad_core::{Error, Result};
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

/// The bytes on the host for the pieces in which arrays pass through it.
const STAGING: usize = 1 << 20;

/// The bytes for each system's share of the tables of results, while they are written.
const RESULT_BYTES: usize = 320;

/// A case of spins that can run.
pub struct SpinsPlan {
    case: Case,
}

impl SpinsPlan {
    /// Checks the settings.
    pub fn new(settings: &Spins, context: &Context) -> Result<Self> {
        Ok(Self { case: Case::new(settings, context)? })
    }

    fn spins(&self) -> f64 {
        self.case.designs.iter().map(|design| design.slots() as f64 * design.layout.sites() as f64).sum()
    }

    fn facts(&self) -> Vec<Fact> {
        let (designs, first) = (&self.case.designs, &self.case.designs[0]);
        let labels: Vec<_> = designs.iter().map(|design| design.layout.label()).collect();
        let bytes = |design| Store::Spins.bytes(design) + Store::LowestSpins.bytes(design);
        let stored: f64 = designs.iter().map(|design| 8.0 * bytes(design) as f64).sum();
        let Systems { samples, replicas, temperature_count, .. } = first.systems;
        let factors =
            format!("{samples} × {replicas} × {temperature_count} samples, replicas and temperatures");
        vec![
            Fact::new("lattices", labels.join(", ")),
            Fact::new("systems", format!("{} of each lattice: {factors}", first.slots())),
            Fact::new(
                "spins",
                format!("{}, in {} bits each", self.spins(), significant(stored / self.spins(), 3)),
            ),
        ]
    }

    fn series_every(&self) -> u64 {
        let Ensemble { ref controls, measure_every, .. } = *self.case.ensemble;
        let is_thermal = (0..controls.temperature_count()).all(|index| controls.is_thermal(index));
        if is_thermal { 100_u64.next_multiple_of(measure_every) } else { measure_every }
    }

    fn work_per_step(&self) -> (f64, &'static str) {
        match &self.case.designs[..] {
            designs @ [first, ..] if first.update == Update::Wolff => {
                ((designs.len() * first.slots()) as f64 * f64::from(first.clusters), "clusters")
            }
            _ => (self.spins(), "attempted flips"),
        }
    }

    fn memory_advice(&self) -> (&'static str, String) {
        let labels = if self.case.designs[0].is_cluster() {
            ", or \"metropolis\", which labels no clusters"
        } else {
            ""
        };
        (
            "spins.sites",
            format!("choose smaller lattices, or fewer temperatures, replicas or samples{labels}"),
        )
    }
}

/// The bytes of a batch's arrays on its device.
fn array_bytes(design: &Design) -> usize {
    Store::ALL.iter().map(|store| store.bytes(design)).sum::<usize>() + 16 * design.layout.width
}

/// Allocates this rank's part of one of the lattices, in its first state.
pub fn batch(case: &Case, lattice: usize, domain: &Domain) -> Result<Batch> {
    Batch::new(case.ensemble.clone(), lattice, domain.ranks.clone(), |local| {
        Ising::new(case.ensemble.clone(), &case.designs[lattice], case.origin(), local, domain)
    })
}

/// The memory of one of several ranks.
pub fn memory(case: &Case, on_gpu: bool, ranks: usize) -> Memory {
    let (mut host, mut gpu) = (STAGING, 0);
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let is_ordered = (0..case.ensemble.controls.temperature_count()).any(|index| case.is_ordered(index));
    for (whole, model) in case.designs.iter().zip(&case.ensemble.models) {
        let grid = case.ensemble.decompose(model, ranks).unwrap_or(Decomposition([1; 3]));
        let design = whole.part(&case.ensemble.local_part(model, grid, grid.size() - 1));
        let labelled = if design.is_cluster() { design.layout.sites() } else { 0 };
        host += history::bytes(&case.ensemble) + RESULT_BYTES * whole.slots();
        if on_gpu {
            gpu += array_bytes(&design) + 4 * labelled * design.slots();
            host += 4 * design.layout.words();
        } else {
            let each = if design.update == Update::Wolff {
                WOLFF_BYTES[usize::from(is_ordered)]
            } else {
                LABEL_BYTES
            };
            host += array_bytes(&design) + (each * labelled as f64) as usize * threads.min(design.slots());
        }
    }
    Memory { host: host as u64, gpu: gpu as u64 }
}

impl Plan for SpinsPlan {
    fn outline(&self) -> Outline {
        // In a field, naming a start also keeps the lattices from turning over as a whole.
        let names_start = self.case.settings.start != Start::Auto && !self.case.ensemble.controls.has_field();
        Outline {
            burn_in: self.case.ensemble.burn_in,
            series_every: self.series_every(),
            start_key: names_start.then_some("start"),
            runs_on_gpu: self.case.settings.update != Update::Wolff,
            facts: self.facts(),
            memory_advice: self.memory_advice(),
            ..Outline::new("spins", Precision::F64, self.work_per_step())
        }
    }

    fn settings(&self) -> Json {
        serde_json::to_value(&self.case.settings).unwrap_or_default()
    }

    fn physics(&self) -> Result<Json> {
        let mut physics = serde_json::to_value(&self.case.settings).map_err(|cause| {
            Error::input(format!("cannot record the settings: {cause}")).at("spins.bonds")
        })?;
        physics["burn_in"] = self.case.ensemble.burn_in.into();
        physics["measure_every"] = self.case.ensemble.measure_every.into();
        physics["tempering_every"] = self.case.ensemble.tempering_every.into();
        if let Some(Disorder::Given(words)) = self.case.disorder.as_deref() {
            let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
            let checksum: String =
                Sha256::digest(bytes)[..8].iter().map(|byte| format!("{byte:02x}")).collect();
            physics["bonds"] = json!({ "file": format!("<bonds {checksum}>") });
        }
        Ok(physics)
    }

    fn notices(&self) -> Notices {
        Notices { warnings: self.case.warnings.clone(), assumptions: self.case.assumptions() }
    }

    fn memory(&self, on_gpu: bool, ranks: usize) -> Memory {
        memory(&self.case, on_gpu, ranks)
    }

    fn split(&self, _on_gpu: bool, ranks: usize) -> Result<Split> {
        let (ensemble, mut parts, mut words) = (&self.case.ensemble, Vec::new(), 0.0);
        ensemble.require_work(ranks)?;
        for (whole, model) in self.case.designs.iter().zip(&ensemble.models) {
            let grid = ensemble.decompose(model, ranks)?;
            let own = whole.part(&ensemble.local_part(model, grid, grid.size() - 1));
            // A slab sends about as many layers as it reads. For each replica, at most one lattice leaves at
            // each end of the rank's range of temperatures.
            let layout = &own.layout;
            words +=
                (layout.ghosts.len() * layout.layer_words() * layout.phases().len() * own.slots()) as f64;
            let swapped = ((grid.0[TEMPERATURES] - 1).min(2) * own.total_replicas() * layout.words()) as f64;
            words += ensemble.tempering_every.map_or(0.0, |every| swapped / every as f64);
            parts.push(ensemble.describe(model, grid));
        }
        Ok(Split { parts: vec![ranks], description: parts.join("; "), bytes_per_step: 4.0 * words })
    }

    fn build(&self, domain: &Domain) -> Result<Box<dyn Component>> {
        let batches = (0..self.case.designs.len()).map(|lattice| batch(&self.case, lattice, domain));
        Ok(Box::new(SpinsSolver::new(self.case.ensemble.clone(), batches.collect::<Result<_>>()?, domain)))
    }
}
