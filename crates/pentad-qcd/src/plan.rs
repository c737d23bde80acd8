//! Lattice QCD's side of [`Plan`]: what follows from a case before it runs.

use crate::case::{Case, Solves, arrays};
use crate::field::{Element, MATRIX, MOMENTUM, VECTOR};
use crate::lattice::{Lattice, Parity, describe, volume};
use crate::quarks::{inverse, smearing};
use crate::settings::Qcd;
use crate::solver::QcdSolver;
use crate::storage::Group;
use crate::{cpu, force, halo};
use pentad_core::backend::Backend;
use pentad_core::communicator::STAGING_BUFFERS_PER_MESSAGE;
use pentad_core::domain::Domain;
use pentad_core::report::{Fact, Notices, binary_size, significant};
use pentad_core::solver::{Component, Context, Length, Memory, Outline, Plan, Progression, Split};
use pentad_core::{Assumption, Error, Result, Warning};
use serde_json::Value as Json;
use std::sync::Arc;

/// The bytes for the pieces in which fields pass through the host.
const STAGING: u64 = 16 << 20;

/// The most duplicates that an assumption names. The summary has all.
const MOST_NAMED: usize = 6;

/// A case of lattice QCD that can run.
pub struct QcdPlan {
    case: Arc<Case>,
    /// The steps that measure every configuration.
    steps: u64,
}

impl QcdPlan {
    /// Checks the settings.
    pub fn new(settings: &Qcd, context: &Context) -> Result<Self> {
        let case = Case::new(settings, context)?;
        let stored = context.stored.as_ref().filter(|_| !case.has_tasks());
        let spent = stored.map_or(0, |stored| case.ensemble.steps_on_copies(stored));
        let count = case.ensemble.configurations.len() as u64 + spent;
        let (key, message) = match context.length {
            _ if context.until_steady.is_some() => {
                ("run.until_steady", "measurements have no steady state".into())
            }
            Some(Length::Time(_)) => ("run.time", "a step is one configuration, and takes no time".into()),
            Some(Length::Steps(steps)) if steps > count && !case.has_tasks() => {
                ("run.steps", format!("a step is one configuration, and there are only {count}"))
            }
            Some(Length::Steps(0)) if case.propagator.is_some() || case.operator.is_some() => {
                ("run.steps", "without a step there is no result to write".into())
            }
            _ => return Ok(Self { case: Arc::new(case), steps: count }),
        };
        Err(Error::input(message).at(key).with_remedy("remove this key to measure every configuration"))
    }

    /// The bytes of all fields in a box with these extents.
    fn field_bytes(&self, local: [usize; 4], on_gpu: bool) -> f64 {
        let (case, sites) = (&*self.case, volume(local) as f64);
        let (size, half) =
            (Element::from(case.precision).bytes(), if on_gpu || cpu::is_checkered(local) { 1 } else { 2 });
        let batches = |vectors: usize| vectors.next_multiple_of(case.shape(vectors).batch);
        let solver =
            |solves: &Solves| inverse::bytes(case.iteration_shape(solves), solves.masses.len(), half) / 2;
        // The links and the Polyakov lines, and then what each table adds.
        let mut bytes = (7 * MATRIX + usize::from(case.flow.is_some()) * 4 * MATRIX) * size;
        bytes += case.action.map_or(0, |_| smearing::NUMBERS * size);
        bytes += case.pion.iter().chain(&case.condensate).map(solver).sum::<usize>();
        bytes += case
            .propagator
            .as_ref()
            .map_or(0, |(_, solves)| solver(solves) + 16 * half * VECTOR * batches(solves.vectors));
        if let Some(vectors) = &case.operator {
            let links: usize =
                case.shape(vectors.count()).formats().iter().map(|format| 4 * format.bytes()).sum();
            bytes += links + 2 * half * VECTOR * size * batches(vectors.count());
        }
        let force = case.force.as_ref().map_or(0.0, |force| {
            let storage = case.settings.storage.unwrap_or(force::default_storage(on_gpu));
            let numbers = 4 * (storage.width(Group::Special) + MOMENTUM) + VECTOR * force.vectors.count();
            (numbers as f64 * sites + force::scratch(local, on_gpu) as f64) * size as f64
        });
        bytes as f64 * sites + force
    }

    fn facts(&self) -> Vec<Fact> {
        let (case, ensemble) = (&*self.case, &self.case.ensemble);
        let names = match &ensemble.configurations[..] {
            [first, .., last] => {
                format!("{}, from {} to {}", ensemble.configurations.len(), first.name, last.name)
            }
            _ => ensemble.configurations[0].name.clone(),
        };
        let mut facts = vec![
            Fact::new("extents", describe(ensemble.extents)),
            Fact::new("configurations", names),
            Fact::new("links", &ensemble.format),
            Fact::new("precision", format!("{:?}", case.precision).to_lowercase()),
        ];
        let listed = |paths| <[f64; 6]>::from(paths).map(|weight| significant(weight, 6)).join(", ");
        facts.extend(case.action.map(|action| Fact::new("path coefficients", listed(action.paths))));
        let measurements =
            case.pion.iter().chain(&case.condensate).chain(case.propagator.iter().map(|(_, solves)| solves));
        let solves: usize = measurements.map(|solves| solves.vectors * solves.masses.len()).sum();
        facts.extend((solves > 0).then(|| Fact::new("solves", format!("{solves} for each configuration"))));
        facts.extend(
            case.flow.iter().map(|flow| {
                Fact::new("flow", format!("{} steps of {}", flow.steps, significant(flow.step, 6)))
            }),
        );
        facts.extend(case.force.iter().map(|force| {
            Fact::new(
                "force",
                format!("{} vectors; paths {}", force.weights.len(), listed(force.coefficients)),
            )
        }));
        facts
    }

    fn warnings(&self) -> Vec<Warning> {
        let mut warnings = self.case.ensemble.warnings.clone();
        if warnings.len() > 3 {
            let others = warnings.split_off(2).len();
            warnings.push(Warning::new("qcd.file", format!("there are {others} more such warnings")));
        }
        warnings
    }

    fn assumptions(&self) -> Vec<Assumption> {
        let copies: Vec<_> =
            self.case.ensemble.duplicates().map(|(copy, own)| format!("{copy} is {own}")).collect();
        let more = if copies.len() > MOST_NAMED { ", and so on" } else { "" };
        let named = copies[..copies.len().min(MOST_NAMED)].join(", ");
        let message = format!("files with the same links count as one configuration: {named}{more}");
        Vec::from_iter((!copies.is_empty()).then(|| Assumption::new("qcd.file", message)))
    }

    fn memory_advice(&self) -> (&'static str, String) {
        let key = if self.case.settings.file.is_some() { "qcd.file" } else { "qcd.extents" };
        (key, "give each measurement a case of its own, or use fewer vectors, fewer masses or a smaller lattice".into())
    }
}

impl Plan for QcdPlan {
    fn outline(&self) -> Outline {
        let force = self.case.settings.force.as_ref();
        Outline {
            progression: Progression::Inputs(self.steps),
            flops_per_work: self
                .case
                .force
                .as_ref()
                .filter(|_| self.case.action.is_none())
                .map(|_| force::FLOPS_PER_SITE),
            snapshots: None,
            start_key: force.filter(|force| force.momenta.is_some()).map(|_| "force.momenta"),
            facts: self.facts(),
            memory_advice: self.memory_advice(),
            ..Outline::new("qcd", self.case.precision, (volume(self.case.ensemble.extents) as f64, "sites"))
        }
    }

    fn settings(&self) -> Json {
        serde_json::to_value(&self.case.settings).unwrap_or_default()
    }

    /// The configurations are left out, as more may come. The solver knows those that it has measured.
    fn physics(&self) -> Result<Json> {
        let mut physics = self.settings();
        for free in ["/file", "/bin", "/solver/max_iterations", "/links/random/configurations"] {
            physics.pointer_mut(free).map(Json::take);
        }
        for (key, array) in self.case.arrays() {
            if let Some(entry) = physics.pointer_mut(&key["qcd".len()..].replace('.', "/")) {
                *entry = format!("an array with the checksum {}", array.checksum()).into();
            }
        }
        Ok(physics)
    }

    fn scan(&self, backend: &Backend) -> Result<()> {
        backend.cpu.pool.install(|| self.case.ensemble.scan())?;
        self.case.arrays().into_iter().try_for_each(|(key, array)| arrays::check_numbers(key, array))
    }

    fn notices(&self) -> Notices {
        Notices { warnings: self.warnings(), assumptions: self.assumptions() }
    }

    fn memory(&self, on_gpu: bool, ranks: usize) -> Memory {
        let extents = self.case.ensemble.extents;
        let local =
            Lattice::largest(extents, &self.case.tuning, ranks).map_or(extents, |lattice| lattice.local);
        // A later configuration is read while all fields are in use.
        let pieces = self.case.ensemble.configurations.len().min(2) as u64;
        let (fields, staging) =
            (self.field_bytes(local, on_gpu) as u64, pieces * STAGING.min(640 * volume(local) as u64));
        if on_gpu {
            let margins = volume(local).saturating_sub(volume(extents) / ranks);
            let links = 4 * MATRIX * Element::from(self.case.precision).bytes();
            Memory {
                host: staging,
                gpu: fields + staging + (STAGING_BUFFERS_PER_MESSAGE * margins * links) as u64,
            }
        } else {
            Memory { host: fields + staging, gpu: 0 }
        }
    }

    fn split(&self, _on_gpu: bool, ranks: usize) -> Result<Split> {
        let (case, lattice) =
            (&*self.case, Lattice::largest(self.case.ensemble.extents, &self.case.tuning, ranks)?);
        // Between CPUs, numbers travel as `f64`.
        let sent = |parity, numbers: usize| {
            let others = halo::regions(&lattice, parity).filter(|&(rank, _)| rank != ranks - 1);
            8 * numbers * others.map(|(_, [sent, _])| sent.len()).sum::<usize>()
        };
        let projected = case.action.is_some_and(|action| action.projected.is_some());
        let exchanges = 1 + usize::from(projected) + case.flow.as_ref().map_or(0, |flow| 3 * flow.steps);
        let iteration = binary_size(2 * sent(Some(Parity::Even), VECTOR) as u64);
        let solves =
            case.action.map(|_| format!(", which also send {iteration} for each vector in an iteration"));
        Ok(Split {
            parts: lattice.parts.0.into(),
            description: format!("{} boxes{}", describe(lattice.parts.0), solves.unwrap_or_default()),
            bytes_per_step: (exchanges * sent(None, 4 * MATRIX)) as f64,
        })
    }

    fn build(&self, domain: &Domain) -> Result<Box<dyn Component>> {
        self.scan(&domain.backend)?;
        Ok(Box::new(QcdSolver::new(Arc::clone(&self.case), domain)?))
    }
}
