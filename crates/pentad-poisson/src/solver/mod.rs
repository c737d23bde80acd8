//! A case under way: its plan and arrays, and the results that follow from the potential.

mod energy;
mod export;
mod field;
mod report;
mod results;
mod stencil;
mod survey;

use crate::case::jumps::Jumps;
use crate::case::{Balance, Case};
use crate::reusable::Plan;
use energy::Corrections;
use pentad_core::array::{ArrayInfo, Sink, Source};
use pentad_core::device_array::{DeviceArray, PIECE, Place};
use pentad_core::domain::Domain;
use pentad_core::gpu::Buffer;
use pentad_core::grid::Region;
use pentad_core::number::Float;
use pentad_core::report::{Notices, Report, Section};
use pentad_core::solver::{Mesh, Reporter, Restart, State, Stepper};
use pentad_core::{Error, Result};
use serde_json::Value as Json;
use std::path::Path;
use std::sync::Arc;
use stencil::Stencil;
use survey::{Summary, Survey};

/// The Poisson solver in the precision `T`. It solves when it is advanced or first asked for a result,
/// and each step solves again.
pub struct PoissonSolver<T> {
    case: Arc<Case>,
    balance: Balance,
    domain: Domain,
    plan: Plan<T>,
    source: DeviceArray<T>,
    potential: DeviceArray<T>,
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
        let plan = Plan::for_case(&case, domain)?;
        let (mut source, potential) = (plan.array()?, plan.array()?);
        source.fill(case.problem.slab(domain), |piece, values| {
            case.density(&domain.backend.cpu, piece, values)
        })?;
        Ok(Self {
            case,
            balance,
            domain: domain.clone(),
            plan,
            source,
            potential,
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

    fn survey<R>(&mut self, look: impl FnOnce(&Survey<'_, T>) -> Result<R>) -> Result<R> {
        self.advance(0)?;
        let (source, potential) = (self.source.on_host()?, self.potential.on_host()?);
        let potential = Stencil::new(&self.domain, &self.case, &potential)?;
        let (problem, background) = (&self.case.problem, self.background());
        look(&Survey { problem, domain: &self.domain, potential, source: &source, background })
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

    fn advance(&mut self, steps: u64) -> Result<()> {
        (0..steps.max((!self.is_solved).into()))
            .try_for_each(|_| self.plan.solve(&self.source, &mut self.potential))?;
        (self.steps, self.is_solved) = (self.steps + steps, true);
        self.plan.wait()
    }
}

impl<T: Float> State for PoissonSolver<T> {
    fn fields(&self) -> Vec<ArrayInfo> {
        let (shape, dimensions) = (self.case.problem.shape(), self.case.problem.dimensions);
        let info = |name: &str, components: &[usize]| ArrayInfo {
            name: name.into(),
            shape: [&shape, components].concat(),
            element: T::ELEMENT,
        };
        vec![info("potential", &[]), info("field", &[dimensions]), info("source", &[])]
    }

    fn mesh(&self) -> Option<Mesh> {
        let axes = &self.case.problem.axes[..self.case.problem.dimensions];
        let (cells, spacing) = axes.iter().map(|axis| (axis.points, axis.spacing)).unzip();
        let corner = [0, 1, 2].map(|index| {
            axes.get(index).map_or(0.0, |axis| self.case.problem.coordinate(index, 0) - axis.spacing / 2.0)
        });
        Some(Mesh { cells, spacing, corner })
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
        let mut hand_out = |mut piece: &[T]| {
            while let Some(values @ [_, ..]) = piece.split_off(..piece.len().min(run - done % run)) {
                sink((first + done / run * layer + done % run) as u64, T::elements(values))?;
                done += values.len();
            }
            Ok(())
        };
        match name {
            "potential" => self.potential.on_host()?.chunks(PIECE).try_for_each(hand_out),
            "source" => self.source.on_host()?.chunks(PIECE).try_for_each(hand_out),
            "field" => self.field(&mut hand_out),
            _ => Err(Error::failure(format!("the Poisson solver has no array `{name}`"))),
        }
    }

    fn read_on_gpu(&mut self, name: &str, target: &mut Buffer<u8>) -> Result<bool> {
        self.advance(0)?;
        match (name, &self.source.0, &self.potential.0, self.domain.gpu()) {
            ("source", Place::Gpu(values), ..) | ("potential", _, Place::Gpu(values), _) => {
                target.copy_from(values)?
            }
            ("field", .., Some(gpu)) => self.field_on_gpu(gpu, target)?,
            _ => return Ok(false),
        }
        self.plan.wait().map(|()| true)
    }

    fn state(&self) -> Vec<ArrayInfo> {
        Vec::new()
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
        if self.case.settings.formats.is_empty() {
            return Ok(());
        }
        self.advance(0)?;
        let mut field = Vec::new();
        self.field(|piece| {
            field.extend_from_slice(piece);
            Ok(())
        })?;
        export::write(&self.case, &self.domain, folder, &self.potential.on_host()?, &field)
    }
}
