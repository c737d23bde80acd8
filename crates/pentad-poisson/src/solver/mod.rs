//! A case under way: its plan and arrays, and the results that follow from the potential.

mod energy;
mod export;
mod field;
pub mod host;
pub mod pieces;
pub mod report;
mod results;
mod source;
pub mod stencil;
pub mod survey;

use crate::balance::Balance;
use crate::case::Case;
use crate::case::jumps::Jumps;
use crate::cuda::Kernels;
use crate::reusable::Plan;
use crate::surroundings::WallValues;
use energy::Corrections;
use host::HostSolution;
use pentad_core::array::{ArrayInfo, Sink, Source};
use pentad_core::device_array::{DeviceArray, PIECE, Place};
use pentad_core::domain::Domain;
use pentad_core::gpu::Buffer;
use pentad_core::grid::Region;
use pentad_core::number::Float;
use pentad_core::report::{Notices, Report, Section};
use pentad_core::solver::{Contents, Mesh, Monitor, Reporter, Restart, State, Stepper};
use pentad_core::{Error, Result};
use serde_json::Value as Json;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use survey::{Summary, Survey};

/// The Poisson solver in the precision `T`. It solves when it is advanced or first asked for a result,
/// and each step solves again.
pub struct PoissonSolver<T> {
    case: Arc<Case>,
    balance: Balance,
    domain: Domain,
    plan: Plan<T>,
    /// On a GPU, the kernels beside those of the plan.
    kernels: Option<Kernels>,
    source: DeviceArray<T>,
    potential: DeviceArray<T>,
    walls: OnceLock<Result<WallValues>>,
    steps: u64,
    is_solved: bool,
    corrections: Corrections,
    summary: Option<Summary>,
}

impl<T: Float> PoissonSolver<T> {
    /// Finds what the solve cannot tell, and then prepares it.
    pub fn new(case: Arc<Case>, balance: Balance, jumps: &Jumps, domain: &Domain) -> Result<Self> {
        let corrections = Corrections::new::<T>(&case, jumps, domain)?;
        Ok(Self { corrections, ..Self::plain(case, balance, domain)? })
    }

    /// Plans the solve, and puts the source on the device.
    fn plain(case: Arc<Case>, balance: Balance, domain: &Domain) -> Result<Self> {
        // The plan may talk to other ranks, so it stays on this thread.
        let (gpu, mut kernels) = (domain.gpu(), Ok(None));
        let plan = domain.backend.cpu.pool.in_place_scope(|scope| {
            scope.spawn(|_| kernels = gpu.map(Kernels::new::<T>).transpose());
            Plan::for_case(&case, domain)
        })?;
        let (kernels, mut source, potential) = (kernels?, plan.array()?, plan.array()?);
        source::fill(&case, domain, kernels.as_ref(), &mut source)?;
        Ok(Self {
            case,
            balance,
            domain: domain.clone(),
            plan,
            kernels,
            source,
            potential,
            walls: OnceLock::new(),
            steps: 0,
            is_solved: false,
            corrections: Corrections::default(),
            summary: None,
        })
    }

    /// The uniform density that makes the source neutral, where it has to be.
    fn background(&self) -> f64 {
        let problem = &self.case.problem;
        let cells: f64 = problem.axes.iter().map(|axis| axis.intervals(problem.centering) as f64).product();
        let net = self.balance.charge + self.balance.on_walls;
        if problem.needs_neutrality() { net / (cells * problem.cell_volume()) } else { 0.0 }
    }

    fn survey<R>(&mut self, look: impl FnOnce(&Survey<'_>) -> Result<R>) -> Result<R> {
        self.advance(0)?;
        let (problem, domain, background) = (&self.case.problem, &self.domain, self.background());
        if let Some(kernels) = &self.kernels {
            let solution =
                self.gpu_stencil(kernels, Some(&self.potential))?.with_source(&self.source, background);
            return look(&Survey { problem, domain, solution: &solution });
        }
        let (cpu, slab, potential) =
            (&domain.backend.cpu, problem.slab(domain), self.stencil(&self.potential)?);
        let solution = HostSolution { problem, cpu, slab, potential, source: self.source.host(), background };
        look(&Survey { problem, domain, solution: &solution })
    }

    /// Hands out an array in order.
    fn stream(&self, array: &DeviceArray<T>, sink: impl FnMut(&[T]) -> Result<()>) -> Result<()> {
        match array.as_slice() {
            Some(values) => values.chunks(PIECE).try_for_each(sink),
            None => pieces::stream(
                &self.domain.backend.cpu,
                array.len(),
                1,
                |first, piece| array.read(first, piece),
                sink,
            ),
        }
    }

    fn summary(&mut self) -> Result<Summary> {
        let summary = self.summary.map_or_else(|| self.survey(|survey| survey.summary()), Ok)?;
        Ok(self.corrections.apply(*self.summary.insert(summary)))
    }
}

impl<T: Float> Stepper for PoissonSolver<T> {
    fn step(&self) -> u64 {
        self.steps
    }

    fn queue(&mut self, steps: u64, _: &mut Monitor) -> Result<()> {
        (0..steps.max((!self.is_solved).into()))
            .try_for_each(|_| self.plan.solve(&self.source, &mut self.potential))?;
        (self.steps, self.is_solved) = (self.steps + steps, true);
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        self.plan.wait()
    }
}

impl<T: Float> State for PoissonSolver<T> {
    fn contents(&self) -> Contents {
        let (shape, dimensions) = (self.case.problem.shape(), self.case.problem.dimensions);
        let info = |name: &str, components: &[usize]| ArrayInfo {
            name: name.into(),
            shape: [&shape, components].concat(),
            element: T::ELEMENT,
        };
        let fields = vec![info("potential", &[]), info("field", &[dimensions]), info("source", &[])];
        let axes = &self.case.problem.axes[..self.case.problem.dimensions];
        let (cells, spacing) = axes.iter().map(|axis| (axis.points, axis.spacing)).unzip();
        let corner = [0, 1, 2].map(|index| {
            axes.get(index).map_or(0.0, |axis| self.case.problem.coordinate(index, 0) - axis.spacing / 2.0)
        });
        Contents {
            mesh: Some(Mesh { cells, spacing, corner }),
            images: fields.clone(),
            fields,
            ..Contents::default()
        }
    }

    fn read(&mut self, name: &str, sink: &mut Sink<'_>) -> Result<()> {
        self.advance(0)?;
        let (problem, own) = (&self.case.problem, self.case.problem.slab(&self.domain));
        let (whole, width) =
            (Region::whole(problem.points()), if name == "field" { problem.dimensions } else { 1 });
        // A slab is one run of the whole array, and a pencil has one in each layer.
        let points = if own.size[1] == whole.size[1] { own.cells() } else { own.size[0] * own.size[1] };
        let ([first, run, layer], mut done) =
            ([whole.index(own.start), points, whole.index([0, 0, 1])].map(|points| width * points), 0);
        let hand_out = |mut piece: &[T]| {
            while let Some(values @ [_, ..]) = piece.split_off(..piece.len().min(run - done % run)) {
                sink((first + done / run * layer + done % run) as u64, T::elements(values))?;
                done += values.len();
            }
            Ok(())
        };
        match name {
            "potential" => self.stream(&self.potential, hand_out),
            "source" => self.stream(&self.source, hand_out),
            "field" => self.field(hand_out),
            _ => Err(Error::failure(format!("the Poisson solver has no array `{name}`"))),
        }
    }

    fn read_on_gpu(&mut self, name: &str, target: &mut Buffer<u8>) -> Result<bool> {
        self.advance(0)?;
        match (name, &self.source.0, &self.potential.0, &self.kernels) {
            ("source", Place::Gpu(values), ..) | ("potential", _, Place::Gpu(values), _) => {
                target.copy_from(values)?
            }
            ("field", .., Some(kernels)) => self.field_on_gpu(kernels, target)?,
            _ => return Ok(false),
        }
        self.plan.wait().map(|()| true)
    }

    fn observers(&self) -> Json {
        Json::Null
    }

    fn restore(&mut self, _: &mut dyn Source, restart: Restart<'_>) -> Result<()> {
        if let Restart::Resume { step, .. } = restart {
            self.steps = step;
        }
        Ok(())
    }
}

impl<T: Float> Reporter for PoissonSolver<T> {
    fn columns(&self) -> Vec<String> {
        vec!["energy".into(), "residual".into()]
    }

    fn observe(&mut self) -> Result<Vec<f64>> {
        self.summary().map(|summary| vec![summary.energy, summary.residual])
    }

    fn report(&mut self) -> Result<Report> {
        let summary = self.summary()?;
        let notices =
            Notices { warnings: Vec::from_iter(self.corrections.warning.clone()), ..Notices::default() };
        Ok(Report {
            results: self.results(&summary),
            headlines: self.headlines(&summary),

            notices,
            ..Report::default()
        })
    }

    fn sections(&mut self, _: &Report) -> Result<Vec<Section>> {
        let summary = self.summary()?;
        self.survey(|survey| report::sections(survey, &summary))
    }

    fn exports(&self) -> Vec<String> {
        export::list(&self.case).into_iter().map(|export| export.name).collect()
    }

    fn export(&mut self, folder: &Path) -> Result<()> {
        self.write_exports(folder)
    }
}
