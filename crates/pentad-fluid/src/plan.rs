//! The fluid's side of [`Plan`]: what follows from a case before it runs.

use crate::case::decomposition::{block, parts};
use crate::case::{Case, Forcing, stored};
use crate::engine::with_storage;
use crate::medium::Medium;
use crate::settings::{Average, Face, Fluid, Scan, Shape, Storage};
use crate::slabs::{self, Slabs};
use crate::solver::{FluidSolver, HistoryLengths, check_extracts, output_memory, sealed, throttled};
use crate::{cpu, cuda};
use pentad_core::communicator::STAGING_BUFFERS_PER_MESSAGE;
use pentad_core::domain::Domain;
use pentad_core::grid::Subdomain;
use pentad_core::report::{Fact, Notices, significant};
use pentad_core::solver::{Component, Context, Memory, Outline, Plan, Precision, Split};
use pentad_core::{Error, Result};
use pentad_io::value::ArraySource;
use serde_json::Value as Json;
use std::sync::Arc;

/// The bytes on the host for the pieces in which arrays pass through it.
const STAGING: u64 = 16 << 20;

/// The bytes on the host for a cell that touches a mask, and for one that touches an interpolated wall.
const LINK_BYTES: [u64; 2] = [120, 230];

/// The bytes on the host for a body's results, at their peak while the summary is written.
const BODY_BYTES: u64 = 4 << 10;

/// The copies of the histories while a checkpoint is written.
const HISTORY_COPIES: u64 = 4;

/// A fluid case that can run.
pub struct FluidPlan {
    case: Arc<Case>,
    filled: Fluid,
    /// Whether a GPU may stream it in place.
    may_stream_in_place: bool,
}

/// Every array on the grid that the settings name, but for masks and scans.
fn sources(fluid: &mut Fluid) -> Vec<&mut ArraySource> {
    let initial = &mut fluid.initial;
    let mut sources = Vec::new();
    sources.extend(
        [&mut fluid.force, &mut initial.velocity]
            .into_iter()
            .flatten()
            .flat_map(|vector| vector.sources_mut()),
    );
    sources.extend(
        [&mut initial.density, &mut initial.pressure]
            .into_iter()
            .flatten()
            .flat_map(|value| value.sources_mut()),
    );
    sources.extend(fluid.heat.iter_mut().flat_map(|heat| heat.sources_mut()));
    for face in fluid.boundary.entries().into_iter().flatten() {
        match face {
            Face::Wall { velocity: Some(velocity) } | Face::Velocity(velocity) => {
                sources.extend(velocity.sources_mut())
            }
            Face::Pressure(pressure) => sources.extend(pressure.sources_mut()),
            Face::Periodic | Face::Slip | Face::Outflow | Face::Wall { velocity: None } => {}
        }
    }
    sources
}

fn meshes(fluid: &mut Fluid) -> impl Iterator<Item = &mut ArraySource> {
    fluid.bodies.values_mut().filter_map(|body| match &mut body.shape {
        Shape::Mesh(mesh) => Some(&mut mesh.file),
        _ => None,
    })
}

/// The settings with their defaults written out. A body's derived references are in its results.
fn fill_defaults(case: &Case, context: &Context) -> Fluid {
    let mut fluid = case.settings.clone();
    sources(&mut fluid).into_iter().for_each(|source| source.make_absolute(&context.folder));
    meshes(&mut fluid).for_each(|source| source.make_absolute(&context.folder));
    fluid.collision = Some(case.collision);
    fluid.smagorinsky = case.collision.has_eddy_viscosity().then_some(case.smagorinsky);
    for body in fluid.bodies.values_mut() {
        if let Shape::Mask { file, .. } | Shape::Scan(Scan { file, .. }) = &mut body.shape {
            file.make_absolute(&context.folder);
        }
    }
    fluid.magic = case.magic;
    fluid.storage = Some(case.storage);
    fluid.density = Some(case.units.density);
    fluid.reference_velocity = case.reference_velocity;
    fluid.reference_length = Some(case.reference_length);
    fluid.reference_pressure = Some(case.rest_pressure.level);
    fluid.hydrostatic.get_or_insert(true);
    fluid.burn_in = case.burn_in.map(Into::into);
    fluid.measure_every = Some(case.measure_every.into());
    fluid.average =
        case.outputs.average.map(|sampling| Average::new().start(sampling.start).every(sampling.every));
    case.heat.iter().zip(&mut fluid.heat).for_each(|(heat, given)| heat.fill_defaults(given));
    fluid.boundary.all.get_or_insert(Face::Periodic);
    fluid
}

impl FluidPlan {
    /// Checks the settings.
    pub fn new(fluid: &Fluid, context: &Context) -> Result<Self> {
        Case::new(fluid, context).and_then(|case| Self::of(case, context, false))
    }

    /// The same for a fluid with particles in it, which a force may drive so that it `is_stirred`.
    pub fn immersing(fluid: &Fluid, context: &Context, is_stirred: bool) -> Result<Self> {
        let case = Case { is_stirred, ..Case::new(fluid, context)? };
        case.check_for_particles()?;
        case.outputs.check_for_particles()?;
        Self::of(case, context, true)
    }

    fn of(mut case: Case, context: &Context, has_particles: bool) -> Result<Self> {
        check_extracts(&case)?;
        slabs::check_setting(&case, has_particles)?;
        let may_stream_in_place = !has_particles && case.settings.in_place != Some(false);
        case.warnings.extend(sealed(&case).or_else(|| throttled(&case)));
        Ok(Self { filled: fill_defaults(&case, context), case: Arc::new(case), may_stream_in_place })
    }

    /// The bytes that a rank's GPU saves if it streams in place.
    fn saved_in_place(&self, ranks: usize) -> u64 {
        let case = &self.case;
        let block = parts(case, ranks).and_then(|parts| block(case, ranks - 1, parts));
        let Some(block) = block.ok().filter(|_| self.may_stream_in_place) else { return 0 };
        let (size, wraps) = (block.size(), case.frame.periodic[2] && !block.is_split(2));
        let saved = Slabs::new(case, size[2], wraps).map_or(0, |slabs| 2 * slabs.layers - slabs.total());
        saved as u64 * cuda::layer_bytes(case, size)
    }

    /// What a coupling needs to know of it.
    pub fn medium(&self) -> Medium {
        Medium(Arc::clone(&self.case))
    }

    fn facts(&self) -> Vec<Fact> {
        let (case, units, number) = (&self.case, &self.case.units, |value: f64| significant(value, 5));
        let viscosity = case.viscosity();
        let cells: Vec<_> = case.settings.cells.iter().map(usize::to_string).collect();
        let model = format!("{:?} {:?}", case.frame.lattice, case.collision).to_uppercase();
        let mut facts = vec![
            Fact::new("model", format!("{model}, {} storage", format!("{:?}", case.storage).to_lowercase())),
            Fact::new("cells", cells.join(" × ")),
            Fact::new("cell size", number(units.length)),
            Fact::new("time step", number(units.time)),
            Fact::new(
                "relaxation time",
                format!("{} (omega {})", significant(1.0 / case.rates[0], 6), significant(case.rates[0], 6)),
            ),
            Fact::new("viscosity", number(viscosity)),
        ];
        facts.extend(case.noise.map(|noise| Fact::new("kT in lattice units", number(noise.temperature))));
        facts.extend(case.magic.map(|magic| Fact::new("magic parameter", number(magic))));
        let speed = case.reference_velocity.unwrap_or(case.top_speed);
        let [mach, top] = [speed, case.top_speed].map(|speed| significant(units.mach(speed), 3));
        let unknown = if speed == 0.0 { " (the case prescribes no velocity)" } else { "" };
        facts.push(Fact::new(
            "Mach number",
            if mach == top { format!("{mach}{unknown}") } else { format!("{mach} (at most {top})") },
        ));
        let reynolds = number(speed * case.reference_length / viscosity);
        let basis = format!(" (velocity {}, length {})", number(speed), number(case.reference_length));
        facts.push(Fact::new("Reynolds number", reynolds + if speed == 0.0 { unknown } else { &basis }));
        facts.extend(case.wind_tunnel_facts());
        facts.extend(case.heat_facts());
        facts.extend(case.connectivity.iter().flat_map(|pores| pores.facts(&case.frame)));
        facts
    }

    fn memory_advice(&self) -> (&'static str, String) {
        let narrower = match (self.case.storage, self.case.forcing()) {
            (Storage::F64, _) => ", or halve the need with run.precision = \"f32\"",
            (Storage::F32, Forcing::None) => ", or halve the need with fluid.storage = \"f16\"",
            _ => "",
        };
        ("fluid.cells", format!("use fewer cells than {:?}{narrower}", self.case.settings.cells))
    }
}

impl Plan for FluidPlan {
    fn outline(&self) -> Outline {
        let precision = if self.case.storage == Storage::F64 { Precision::F64 } else { Precision::F32 };
        Outline {
            time_step: self.case.units.time,
            burn_in: self.case.burn_in.unwrap_or(0),
            series_every: 96u64.next_multiple_of(self.case.measure_every),
            start_key: (self.filled.initial != Default::default()).then_some("initial"),
            facts: self.facts(),
            memory_advice: self.memory_advice(),
            ..Outline::new("fluid", precision, (self.case.frame.count() as f64, "cell updates"))
        }
    }

    fn settings(&self) -> Json {
        serde_json::to_value(&self.filled).unwrap_or_default()
    }

    fn physics(&self) -> Result<Json> {
        let mut fluid = Fluid { in_place: None, ..self.filled.clone().without_outputs() };
        for source in sources(&mut fluid) {
            *source = source.open_grid("".as_ref())?.values.into();
        }
        for source in meshes(&mut fluid) {
            *source = source.open_mesh("".as_ref())?.into();
        }
        for (settings, body) in fluid.bodies.values_mut().zip(&self.case.bodies) {
            match (&mut settings.shape, body.solid.as_mask()) {
                (Shape::Scan(scan), Some(mask)) => *scan = mask.recorded(scan),
                (Shape::Mask { file, invert }, Some(mask)) => {
                    Scan { file: *file, invert: *invert, .. } = mask.recorded(&Scan::new(file.clone()));
                }
                _ => {}
            }
        }
        serde_json::to_value(fluid)
            .map_err(|cause| Error::failure(format!("cannot record the settings: {cause}")))
    }

    fn migrate(&self, format: u32, physics: &mut Json) {
        stored::migrate(format, physics);
        // Format 1 left out the frontal areas that the settings now spell out.
        for (name, body) in self.filled.bodies.iter().filter(|_| format == 1) {
            let scales =
                [("reference_area", body.reference_area), ("reference_length", body.reference_length)];
            for (key, value) in scales {
                let stored = physics.get_mut("bodies").and_then(|bodies| bodies.get_mut(name)?.get_mut(key));
                stored
                    .into_iter()
                    .filter(|stored| stored.is_null())
                    .for_each(|stored| *stored = value.into());
            }
        }
    }

    fn notices(&self) -> Notices {
        Notices { warnings: self.case.warnings.clone(), assumptions: self.case.assumptions.clone() }
    }

    fn memory(&self, on_gpu: bool, ranks: usize) -> Memory {
        let (case, frame) = (&self.case, &self.case.frame);
        let (size, owned) = parts(case, ranks)
            .and_then(|parts| block(case, ranks - 1, parts))
            .map_or((frame.cells, frame.cells), |block| (block.size(), block.owned.size));
        let velocities = frame.lattice.velocities();
        let rows = (size[1] * size[2]) as u64;
        let links = |bytes: [u64; 2]| {
            let bodies = case
                .bodies
                .iter()
                .map(|body| body.touching * bytes[usize::from(case.interpolates(&body.solid))]);
            bodies.sum::<u64>() / ranks as u64
        };
        let histories =
            BODY_BYTES * case.bodies.len() as u64 + HISTORY_COPIES * HistoryLengths::new(case).bytes(case);
        let tables =
            4 * rows + histories + links(LINK_BYTES) + STAGING.min(4 * frame.count() * velocities as u64);
        let [heat_on_host, heat_on_gpu] = crate::heat::memory(case, size, on_gpu);
        let tables = tables + heat_on_host;
        // While the links are being found, each row that a body crosses holds two bytes a cell.
        let crossed: u64 = case.bodies.iter().map(|body| body.solid.bounds().rows() as u64).sum();
        let search =
            if case.bodies.is_empty() { 0 } else { 16 * rows + 2 * crossed.min(rows) * size[0] as u64 };
        let outputs = output_memory(case, size, on_gpu);
        let tables = tables + outputs.host;
        if on_gpu {
            let words = !case.bodies.is_empty() || frame.periodic != [true; 3] || ranks > 1;
            let halos = size.iter().product::<usize>() - owned.iter().product::<usize>();
            return Memory {
                host: tables + search,
                gpu: cuda::memory(case, size, words) - self.saved_in_place(ranks)
                    + heat_on_gpu
                    + outputs.gpu
                    + (STAGING_BUFFERS_PER_MESSAGE * halos * velocities * case.storage.bytes()) as u64
                    + links([32, 56 + (velocities * case.storage.bytes().max(4)) as u64]),
            };
        }
        Memory { host: tables + search.max(cpu::memory(case, size)), gpu: 0 }
    }

    fn split(&self, _on_gpu: bool, ranks: usize) -> Result<Split> {
        let (case, lattice) = (&self.case, self.case.frame.lattice);
        let cell = lattice.velocities() * case.storage.bytes();
        let sent = |block: &Subdomain| {
            block.halo_regions()[0].iter().map(|border| border.len * cell / block.halo).sum::<usize>()
        };
        let split = parts(case, ranks)?;
        let blocks = (0..ranks).map(|rank| block(case, rank, split)).collect::<Result<Vec<_>>>()?;
        let counts: Vec<_> = lattice.project(split).map(|count| count.to_string()).collect();
        Ok(Split {
            parts: lattice.project(split).collect(),
            description: format!("{} blocks, with halos {} deep", counts.join(" × "), blocks[0].halo),
            bytes_per_step: blocks.iter().map(sent).max().unwrap_or(0) as f64,
        })
    }

    fn build(&self, domain: &Domain) -> Result<Box<dyn Component>> {
        let (ranks, free) = (domain.ranks.size(), domain.gpu().map(|gpu| gpu.free_bytes()).transpose()?);
        let need = self.memory(true, ranks).gpu + self.saved_in_place(ranks);
        let two_sets = !self.may_stream_in_place || free.is_none_or(|free| need <= free);
        let case = Arc::clone(&self.case);
        Ok(
            with_storage!(case.storage, S => Box::new(FluidSolver::<S>::with_room(case, domain, false, two_sets)?)),
        )
    }
}
