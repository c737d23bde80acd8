//! The Poisson solver's side of [`Plan`]: what follows from a case before it runs.

use crate::balance::Balance;
use crate::case::Case;
use crate::case::charges::DEFAULT_ORDER;
use crate::case::jumps::Jumps;
use crate::problem::{Ends, Problem, Wall};
use crate::settings::{Boundary, Face, Format, Kernel, Poisson, Spacing};
use crate::solver::{PoissonSolver, pieces};
use crate::{coulomb, fit, reusable, transform};
use pentad_core::backend::Backend;
use pentad_core::domain::Domain;
use pentad_core::grid::AXIS_NAMES;
use pentad_core::report::{Fact, Notices, significant};
use pentad_core::solver::{Component, Context, Memory, Outline, Plan, Precision, Progression, Split, Tuning};
use pentad_core::{Assumption, Error, Result, Warning};
use serde_json::{Value as Json, json};
use std::sync::{Arc, OnceLock};

/// The bytes on the host for the pieces in which arrays pass through it, without and with a GPU.
const STAGING: [u64; 2] = [8 << 20, 48 << 20];

/// A Poisson case that can run.
pub struct PoissonPlan {
    case: Arc<Case>,
    precision: Precision,
    tuning: Tuning,
    unused_seed: Option<Warning>,
    scan: OnceLock<Scan>,
}

/// What a pass over the source and the walls finds.
struct Scan {
    balance: Balance,
    jumps: Jumps,
    /// The kernel that suits the source.
    kernel: Kernel,
    /// The arrays that cuFFT takes, if it would solve it on a lone rank.
    cufft_arrays: Option<usize>,
}

/// Fails on a setting outside `[poisson]` that a direct solve has no use for.
fn refuse_unused(context: &Context) -> Result<()> {
    if context.until_steady.is_some() {
        let error = Error::input("a Poisson solve is direct, and has no steady state to wait for");
        return Err(error.at("run.until_steady").with_remedy("remove this key"));
    }
    context.refuse_tuning("a Poisson solve chooses its own passes over memory")
}

impl PoissonPlan {
    /// Checks the settings.
    pub fn new(settings: &Poisson, context: &Context) -> Result<Self> {
        refuse_unused(context)?;
        let faces = context.stored::<Boundary>("poisson.boundary");
        let mut settings = settings.clone();
        settings.centering = settings.centering.or(context.stored("poisson.centering"));
        let (case, precision) = (
            Case::resumed(&settings, &context.folder, faces.as_ref())?,
            context.precision.unwrap_or(Precision::F64),
        );
        let (tuning, unused_seed) = (context.tuning.clone(), context.unused_seed());
        Ok(Self { case: Arc::new(case), precision, tuning, unused_seed, scan: OnceLock::new() })
    }

    fn element(&self) -> usize {
        if self.precision == Precision::F32 { 4 } else { 8 }
    }

    fn scanned(&self, backend: &Backend) -> Result<&Scan> {
        if let Some(scan) = self.scan.get() {
            return Ok(scan);
        }
        let (case, cpu) = (&self.case, &backend.cpu);
        let largest = if self.precision == Precision::F32 { f32::MAX.into() } else { f64::MAX };
        let (balance, jumps) = (Balance::of(case, backend, largest)?, Jumps::find(case, cpu));
        let is_unfit = case.problem.is_spectral_with_walls()
            && !fit::fits(&case.problem, cpu, |first, values| case.source.row(first, values));
        let kernel = if is_unfit { Kernel::Fd2 } else { case.problem.kernel };
        let cufft_arrays =
            backend.gpu.as_ref().and_then(|gpu| transform::cufft_arrays(&case.problem, self.element(), gpu));
        Ok(self.scan.get_or_init(|| Scan { balance, jumps, kernel, cufft_arrays }))
    }

    fn cufft_arrays(&self) -> Option<usize> {
        self.scan.get()?.cufft_arrays
    }

    fn neutralised(&self) -> Option<Warning> {
        let Balance { charge, on_walls, magnitude } = self.scan.get()?.balance;
        let is_single = self.precision == Precision::F32 || self.case.source.is_single_precision();
        let rounding = magnitude * if is_single { f32::EPSILON.into() } else { 1e-12 };
        let included = if on_walls == 0.0 { "" } else { ", with what the walls' gradients stand for," };
        let key = if self.case.cloud.charges.is_empty() { "poisson.source" } else { "poisson.charges" };
        let message = format!(
            "the net charge{included} is {}, and this box has a solution only for none, so a uniform \
             background neutralises it; an open face, a face with a value or screening avoids that",
            significant(charge + on_walls, 6)
        );
        (self.case.problem.needs_neutrality() && (charge + on_walls).abs() > rounding)
            .then(|| Warning::new(key, message))
    }

    fn facts(&self) -> Vec<Fact> {
        let (case, problem) = (&self.case, &self.case.problem);
        let each = |value: &dyn Fn(usize) -> f64, between: &str| {
            (0..problem.dimensions).map(|axis| significant(value(axis), 7)).collect::<Vec<_>>().join(between)
        };
        let unit = case.placement.unit.map(|unit| format!(" {unit}")).unwrap_or_default();
        let (axes, method) = (
            problem.axes,
            format!("{:?}, {:?} centering, {:?}", problem.kernel, problem.centering, self.precision),
        );
        let mut facts = vec![
            Fact::new("kernel", method.to_lowercase()),
            Fact::new("cells", each(&|axis| axes[axis].points as f64, " × ")),
            Fact::new("spacing", each(&|axis| axes[axis].spacing, " × ") + &unit),
            Fact::new("size", each(&|axis| axes[axis].length(problem.centering), " × ") + &unit),
            Fact::new("corner", each(&|axis| problem.origin[axis], ", ") + &unit),
            Fact::new("faces", faces(problem)),
        ];
        let count = case.cloud.charges.len();
        facts.extend((count > 0).then(|| Fact::new("point charges", count.to_string())));
        facts
    }

    fn warnings(&self) -> Vec<Warning> {
        let has_unit = |format: &Format| matches!(format, Format::Cube | Format::Dx);
        let is_unknown =
            self.case.placement.unit.is_none() && self.case.settings.formats.iter().any(has_unit);
        let message = "cube files are in bohr and DX files in angstrom, but the case's lengths have no unit and \
                       are written as they are; give poisson.length_unit to have them converted";
        self.neutralised()
            .into_iter()
            .chain(self.scan.get().and_then(|scan| scan.jumps.reason.clone()))
            .chain(is_unknown.then(|| Warning::new("poisson.formats", message)))
            .chain(self.unused_seed.clone())
            .collect()
    }

    fn assumptions(&self) -> Vec<Assumption> {
        let (mut assumptions, problem) = (self.case.assumptions.clone(), &self.case.problem);
        let Some(Scan { balance, kernel, .. }) = self.scan.get() else { return assumptions };
        if self.neutralised().is_some() {
            let density = significant(-(balance.charge + balance.on_walls) / problem.volume(), 6);
            let message = format!("a uniform background of the density {density} makes the box neutral");
            assumptions.push(Assumption::new("poisson.boundary", message));
        }
        if *kernel != problem.kernel {
            let message = "fd2 solves this source, since waves converge more slowly on one that does not vanish at a \
                           wall with a value, or is not flat at one with a gradient";
            assumptions.push(Assumption::new("poisson.kernel", message));
        }
        assumptions
    }

    fn memory_advice(&self) -> (&'static str, String) {
        let narrower = if self.precision == Precision::F64 {
            ", or halve the need with run.precision = \"f32\""
        } else {
            ""
        };
        let without = if self.cufft_arrays().is_some() {
            ", or set PENTAD_CUFFT=none to spare cuFFT's arrays"
        } else {
            ""
        };
        (
            "poisson.cells",
            format!(
                "use fewer cells than {:?}{narrower}{without}",
                &self.case.problem.points()[..self.case.problem.dimensions]
            ),
        )
    }
}

/// Leaves out where the files lie. Their checksums stand for them, so that a project can move.
fn forget_paths(settings: &mut Json) {
    for (key, value) in settings.as_object_mut().into_iter().flatten() {
        if key == "file" { *value = Json::Null } else { forget_paths(value) }
    }
}

fn faces(problem: &Problem) -> String {
    let name = Wall::name;
    let axis = |(axis, along): (usize, &crate::problem::Axis)| match along.ends {
        Ends::Periodic => format!("{} periodic", AXIS_NAMES[axis]),
        Ends::Open => format!("{} open", AXIS_NAMES[axis]),
        Ends::Walls([lower, upper]) => format!("{} {} and {}", AXIS_NAMES[axis], name(lower), name(upper)),
    };
    problem.axes[..problem.dimensions].iter().enumerate().map(axis).collect::<Vec<_>>().join(", ")
}

impl Plan for PoissonPlan {
    fn outline(&self) -> Outline {
        Outline {
            progression: Progression::Once,
            facts: self.facts(),
            memory_advice: self.memory_advice(),
            ..Outline::new("poisson", self.precision, (self.case.problem.count() as f64, "points"))
        }
    }

    fn settings(&self) -> Json {
        let (case, axes) = (&self.case, &self.case.problem.axes[..self.case.problem.dimensions]);
        let mut filled = case.settings.clone();
        filled.cells = Some(axes.iter().map(|axis| axis.points).collect());
        (filled.size, filled.spacing) =
            (None, Some(Spacing::Each(axes.iter().map(|axis| axis.spacing).collect())));
        filled.centering = Some(case.problem.centering);
        filled.origin = Some(case.problem.origin[..axes.len()].into());
        (filled.length_unit, filled.permittivity) = (case.placement.unit, Some(case.problem.permittivity));
        filled.boundary.all.get_or_insert(Face::Periodic);
        if let Some(charges) = &mut filled.charges {
            (charges.padding, charges.order) = (None, charges.order.or(Some(DEFAULT_ORDER)));
        }
        serde_json::to_value(filled).unwrap_or_default()
    }

    fn physics(&self) -> Result<Json> {
        // The files' contents come first, so that a change there is blamed and not the grid that follows from it.
        let mut physics = json!({ "contents": null });
        self.settings()
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(key, value)| physics[key] = value.clone());
        let quantities = self.case.walls.iter().map(|wall| &wall.values).chain([&self.case.source]);
        physics["contents"] =
            quantities.filter_map(|quantity| Some((quantity.key.clone(), quantity.checksum()?))).collect();
        let numbers = self
            .case
            .cloud
            .charges
            .iter()
            .flat_map(|charge| charge.position.into_iter().chain([charge.charge]));
        let charges = pentad_io::array::Array::new([4 * self.case.cloud.charges.len()], numbers.collect())?;
        physics["contents"]["poisson.charges"] = charges.checksum().into();
        physics["formats"].take();
        forget_paths(&mut physics);
        Ok(physics)
    }

    fn scan(&self, backend: &Backend) -> Result<()> {
        self.scanned(backend).map(drop)
    }

    fn notices(&self) -> Notices {
        Notices { warnings: self.warnings(), assumptions: self.assumptions() }
    }

    fn memory(&self, on_gpu: bool, ranks: usize) -> Memory {
        let mut problem = self.case.problem;
        let split = problem.split(&self.tuning, ranks).unwrap_or_else(|_| problem.default_split(ranks));
        problem.kernel = self.scan.get().map_or(problem.kernel, |scan| scan.kernel);
        let (problem, element) = (&problem, self.element());
        let array = (problem.count().div_ceil(ranks) * element) as u64;
        let Memory { mut host, mut gpu } = reusable::memory(problem, element, on_gpu, split);
        if on_gpu
            && ranks == 1
            && let Some(arrays) = self.cufft_arrays()
        {
            (host, gpu) = (0, (2 + arrays) as u64 * array);
        }
        if problem.kernel == Kernel::Spectral {
            // Each component of the field takes a transform and an array of its own.
            let field = transform::memory(problem, element, on_gpu, split);
            (host, gpu) = (
                host + field.host + (problem.dimensions as u64 + 1) * array,
                gpu + field.gpu + u64::from(on_gpu) * array,
            );
        }
        // A text file takes the field, and a copy of what it holds. The others pass in pieces.
        let has_text = self.case.settings.formats.iter().any(|format| *format != Format::Vtk);
        host += u64::from(has_text) * (problem.dimensions as u64 + 1) * array;
        host += STAGING[usize::from(on_gpu)].min(array / 2);
        if on_gpu {
            let on_walls = problem
                .walls()
                .map(|(axis, ..)| problem.count() / problem.axes[axis].points / (ranks / split.0[axis]));
            let piece =
                (problem.dimensions * pieces::points(problem.count().div_ceil(ranks)) * element) as u64;
            gpu += piece + (on_walls.sum::<usize>() * size_of::<f64>()) as u64;
        }
        // Ewald's sum is over before the arrays are made.
        Memory { host: host.max(coulomb::bytes(&self.case.problem, &self.case.cloud.charges)), gpu }
    }

    fn split(&self, on_gpu: bool, ranks: usize) -> Result<Split> {
        let (problem, split) = (&self.case.problem, self.case.problem.split(&self.tuning, ranks)?);
        let bytes_per_step = transform::last_schedule(problem, on_gpu, split).sent(self.element()) as f64;
        let description = match problem.parts(split).0 {
            [1, slabs] => format!("{slabs} slabs along {}", AXIS_NAMES[problem.last_axis()]),
            [y, z] => format!("{y} × {z} pencils along x"),
        };
        Ok(Split { parts: split.0.into(), description, bytes_per_step })
    }

    fn build(&self, domain: &Domain) -> Result<Box<dyn Component>> {
        let (mut case, Scan { balance, jumps, kernel, .. }) =
            (Arc::clone(&self.case), self.scanned(&domain.backend)?);
        if *kernel != case.problem.kernel {
            Arc::make_mut(&mut case).problem.kernel = *kernel;
        }
        Ok(match self.precision {
            Precision::F32 => Box::new(PoissonSolver::<f32>::new(case, *balance, jumps, domain)?),
            _ => Box::new(PoissonSolver::<f64>::new(case, *balance, jumps, domain)?),
        })
    }
}
