//! The fluid's side of [`Component`](pentad_core::solver::Component): steps, halos and measurements, on any engine.

mod arrays;
mod checkerboard;
mod compressibility;
mod coupled;
mod halos;
mod heat;
mod initial;
mod means;
mod moving_walls;
mod observables;
mod observers;
mod outputs;
mod permeability;
mod plane_flux;
mod report;
mod results;
mod selected;
mod surfaces;
mod throughput;
mod time_averages;
mod views;
mod window;

use crate::averages::Averages;
use crate::case::Case;
use crate::collision::{TOTALS, unit};
use crate::cpu::CpuEngine;
use crate::cuda::CudaEngine;
use crate::engine::{Engine, Measurement, Problem, join_total};
use heat::HeatSolver;
use moving_walls::MovingWalls;
use observables::Observables;
pub use observers::HistoryLengths;
use observers::Observers;
pub use outputs::{check_extracts, output_memory};
use pentad_core::array::{ArrayInfo, Sink, Source};
use pentad_core::communicator::Communicator;
use pentad_core::domain::Domain;
use pentad_core::gpu::Buffer;
use pentad_core::grid::Region;
use pentad_core::halo::HaloExchange;
use pentad_core::number::{Float, Storage};
use pentad_core::report::{Report, Section, significant};
use pentad_core::solver::{Contents, Given, Mesh, Monitor, Reporter, Restart, State, Stepper};
use pentad_core::stopwatch::{Activity, Stopwatch};
use pentad_core::{Error, Result};
pub use permeability::{sealed, throttled};
use serde_json::Value as Json;
use std::path::Path;
use std::sync::Arc;

/// The engine for a problem on a domain's device.
pub fn engine<S: Storage>(problem: &Arc<Problem>, domain: &Domain) -> Result<Box<dyn Engine<S>>> {
    let backend = &domain.backend;
    Ok(match &backend.gpu {
        Some(gpu) => Box::new(CudaEngine::new(Arc::clone(problem), gpu.clone(), &backend.cpu)?),
        None => Box::new(CpuEngine::new(Arc::clone(problem), backend.cpu.clone())?),
    })
}

/// A fluid whose populations are stored as `S`.
pub struct FluidSolver<S: Storage> {
    problem: Arc<Problem>,
    engine: Box<dyn Engine<S>>,
    ranks: Communicator,
    halos: HaloExchange<Region>,
    /// Whether a step leaves the halos for its coupling to fill, once that has added its forces.
    defers_halos: bool,
    /// Whether it has added any, or taken a step, since they were filled.
    has_stale_halos: bool,
    /// The steps between exchanges of halos: whole passes of rank 0.
    stretch: usize,
    pool: Arc<rayon::ThreadPool>,
    stopwatch: Stopwatch,
    step: u64,
    /// The last step at which the state was measured, and found sound.
    measured: Option<u64>,
    measurement: Measurement,
    /// The place of each of this rank's samples among those of all ranks. The cells of its contact lines follow those.
    sample_places: Vec<usize>,
    moving_walls: MovingWalls,
    heat: Option<HeatSolver<S::Float>>,
    observables: Observables,
    observers: Observers,
    averages: Option<Averages<S::Float>>,
}

impl<S: Storage> FluidSolver<S> {
    /// Allocates this rank's block and sets its initial state. If `is_quiet`, a temperature makes no noise, and there are no averages.
    pub fn new(case: Arc<Case>, domain: &Domain, is_quiet: bool) -> Result<Self> {
        Self::with_room(case, domain, is_quiet, true)
    }

    /// The same on a GPU that may have no room for `two_sets` of populations.
    pub fn with_room(case: Arc<Case>, domain: &Domain, is_quiet: bool, two_sets: bool) -> Result<Self> {
        let (ranks, pool) = (domain.ranks.clone(), Arc::clone(&domain.backend.cpu.pool));
        let parts = case.frame.lattice.embed(&domain.decomposition::<3>().0, 1);
        let block = crate::case::decomposition::block(&case, ranks.rank(), parts)?;
        let mut problem = pool.install(|| Problem::new::<S>(Arc::clone(&case), block))?;
        if !two_sets {
            problem.stream_in_place();
        }
        problem.slabs.take_if(|_| domain.gpu().is_none());
        problem.geometry.step.take_if(|_| is_quiet);
        let mut fluid_cells = [problem.geometry.fluid_cells as f64];
        ranks.sum(&mut fluid_cells)?;
        if fluid_cells == [0.0] {
            return Err(Error::input("fill the whole domain, and leave no fluid")
                .at("fluid.bodies")
                .with_remedy("check their sizes, or whether a mask or a formula is inside out"));
        }

        let sampled = observables::sampled_cells(&case);
        let mut buoyancy = observables::buoyancy(&problem, unit::<S>());
        ranks.sum(buoyancy.as_flattened_mut())?;
        let observables = Observables::new(&case, unit::<S>(), fluid_cells[0], sampled.len(), &buoyancy);
        let local = sampled
            .into_iter()
            .enumerate()
            .filter_map(|(place, cell)| Some((place, problem.block.to_local(cell)?)));
        let (sample_places, samples) =
            local.filter(|&(_, [x, y, z])| problem.geometry.pattern([y, z]).is_fluid(x)).unzip();
        problem.samples = samples;
        problem.samples.extend(problem.geometry.contact_line.iter().map(|contact| contact.cell));

        let moving_walls = MovingWalls::new(&problem, &ranks)?;
        let problem = Arc::new(problem);
        let (engine, halo) = (engine(&problem, domain)?, problem.block.halo);
        let averages = case.outputs.average.filter(|_| !is_quiet);
        let averages =
            averages.map(|_| Averages::new(&domain.backend, problem.lattice(), problem.geometry.size));
        let mut solver = Self {
            averages: averages.transpose()?,
            stretch: ranks.broadcast(halo - halo % engine.depth().min(halo))?,
            engine,
            measurement: Measurement::new(&problem),
            observers: Observers::new(&case, &observables),
            halos: problem.block.halo_exchange(domain),
            problem,
            ranks,
            pool,
            stopwatch: domain.backend.stopwatch().clone(),
            defers_halos: false,
            has_stale_halos: false,
            step: 0,
            measured: None,
            sample_places,
            moving_walls,
            heat: None,
            observables,
        };
        solver.start_heat(domain)?;
        solver.set_initial_state()?;
        Ok(solver)
    }

    fn case(&self) -> &Case {
        &self.problem.case
    }

    /// Brings the observables up to date, and fails if the flow has diverged.
    fn measure(&mut self) -> Result<()> {
        if self.measured == Some(self.step) {
            return Ok(());
        }
        let (measurement, samples) = (&mut self.measurement, &mut self.observables.samples);
        self.engine.measure(measurement)?;
        samples.fill([0.0; 4]);
        self.sample_places.iter().zip(&measurement.samples).for_each(|(&place, &flow)| samples[place] = flow);
        for (contact, flow) in
            self.problem.geometry.contact_line.iter().zip(&measurement.samples[self.sample_places.len()..])
        {
            contact.add(flow[0] / 3.0 * unit::<S>(), &mut measurement.bodies);
        }
        self.ranks.reduce(&mut measurement.totals, join_total)?;
        self.ranks.sum(measurement.bodies.as_flattened_mut())?;
        self.moving_walls.add_loads(&self.problem.case, self.step, unit::<S>(), &mut measurement.bodies);
        self.ranks.sum(samples.as_flattened_mut())?;
        // Nothing on the lattice moves faster than a cell a step.
        if !measurement.totals.iter().all(|total| total.is_finite()) || measurement.totals[TOTALS - 1] >= 1.0
        {
            return Err(self.divergence()?);
        }
        self.observables.update(&self.problem.case, measurement);
        self.measure_heat()?;
        self.measured = Some(self.step);
        Ok(())
    }

    fn sample_if_due(&mut self) -> Result<()> {
        self.advance_and_average(0)?;
        if !self.step.is_multiple_of(self.case().measure_every) {
            return Ok(());
        }
        self.engine.wait()?;
        let _timing = self.stopwatch.time(Activity::Measuring);
        self.measure()?;
        self.observers.record(&self.problem.case, self.step, &self.observables)?;
        self.record_heat();
        Ok(())
    }

    /// Finds where the flow has gone wrong.
    fn divergence(&mut self) -> Result<Error> {
        let (problem, mut count, mut ends) = (Arc::clone(&self.problem), [0.0], [f64::NEG_INFINITY; 6]);
        self.for_flow(problem.block.interior(), |piece, flow| {
            for (index, [excess, u, v, w]) in flow.iter().map(|flow| flow.map(Float::to_f64)).enumerate() {
                if !(excess > -1.0 && excess.is_finite() && u * u + v * v + w * w < 0.999) {
                    let [y, z] = piece.row(index / piece.size[0]);
                    for (axis, local) in
                        [piece.start[0] + index % piece.size[0], y, z].into_iter().enumerate()
                    {
                        let global = problem.block.to_global(axis, local) as f64;
                        (ends[axis], ends[3 + axis]) = (ends[axis].max(-global), ends[3 + axis].max(global));
                    }
                    count[0] += 1.0;
                }
            }
            Ok(())
        })?;
        self.ranks.sum(&mut count)?;
        self.ranks.reduce(&mut ends, |_, a, b| a.max(b))?;
        let (case, [count]) = (self.case(), count);
        let [low, high] = [[0, 1, 2].map(|axis| -ends[axis]), [3, 4, 5].map(|axis| ends[axis])];
        let middle = case.frame.describe([0, 1, 2].map(|axis| (low[axis] + high[axis]) / 2.0));
        let since = self.measured.map_or(String::new(), |step| format!(", having been sound at step {step}"));
        let closer =
            if count > 1000.0 { "; a smaller fluid.measure_every finds the place more closely" } else { "" };
        Ok(Error::failure(format!(
            "the flow diverged by step {} (t = {}){since}: {count} cells have no valid density or velocity, around {middle}, between {} and {}",
            self.step,
            significant(case.time(self.step), 6),
            case.frame.describe(low),
            case.frame.describe(high),
        ))
        .with_remedy(format!("{}{closer}", case.cure_for_divergence())))
    }
}

impl<S: Storage> Stepper for FluidSolver<S> {
    fn step(&self) -> u64 {
        self.step
    }

    fn queue(&mut self, steps: u64, _: &mut Monitor) -> Result<()> {
        let (end, every) = (self.step.saturating_add(steps), self.case().measure_every);
        while self.step < end && !self.is_steady() {
            let stop = end.min((self.step - self.step % every).saturating_add(every));
            let stop = stop.min(self.next_average().unwrap_or(stop));
            let stop = self.next_heat_step().map_or(stop, |step| step.min(stop));
            let is_plain = self.ranks.size() == 1
                && self.heat.is_none()
                && self.next_removal().is_none_or(|step| step > stop);
            if is_plain && self.next_average() == Some(stop) {
                self.advance_and_average(stop - self.step)?;
            } else if is_plain && stop.is_multiple_of(every) {
                self.engine.advance_to_sample(stop - self.step)?;
                self.step = stop;
            } else {
                self.take_smoothed_steps(stop - self.step)?;
            }
            self.step_heat_if_due()?;
            self.sample_if_due()?;
        }
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        self.engine.wait()
    }

    fn is_steady(&self) -> bool {
        let earliest = self.case().last_change.max(self.case().burn_in.unwrap_or(0));
        let distance = self.observers.distance.filter(|_| self.step > earliest);
        distance.zip(self.case().until_steady).is_some_and(|(distance, tolerance)| distance < tolerance)
    }
}

impl<S: Storage> State for FluidSolver<S> {
    fn contents(&self) -> Contents {
        let (case, cells) = (self.case(), self.case().settings.cells.clone());
        let fields = arrays::fields::<S>(case);
        let range = |info: &ArrayInfo| {
            Some((info.name.clone(), views::range(case, &info.name).or(heat::range(&info.name))?))
        };
        self.with_outputs(Contents {
            writable: fields.iter().filter_map(range).collect(),
            mesh: Some(Mesh { spacing: vec![case.frame.spacing; cells.len()], cells, corner: [0.0; 3] }),
            images: fields.clone(),
            checkpoint: [arrays::state::<S>(case)].into_iter().chain(heat::state::<S::Float>(case)).collect(),
            fields,
        })
    }

    fn read(&mut self, name: &str, sink: &mut Sink<'_>) -> Result<()> {
        self.read_any(name, sink)
    }

    fn read_on_gpu(&mut self, name: &str, target: &mut Buffer<u8>) -> Result<bool> {
        let view = views::view(self.case(), name).filter(|_| !views::has_rest_pressure(self.case(), name));
        let Some(view) = view else { return Ok(false) };
        self.engine.transfer_view(&view, target, false).map(|()| true)
    }

    fn write(&mut self, name: &str, values: Given<'_>) -> Result<()> {
        if name == heat::FIELD {
            return self.write_temperature(values);
        }
        let view =
            views::view(self.case(), name).ok_or_else(|| Error::input(format!("{name} cannot be set")))?;
        self.measured = None;
        self.observers.watch.forget_mass();
        match values {
            _ if views::has_rest_pressure(self.case(), name) => self.write_pressure(&view, values),
            Given::Host(values) => self.write_view(&view, bytemuck::cast_slice(values.bytes())),
            Given::Gpu(values) => self.engine.transfer_view(&view, values, true),
        }
    }

    fn observers(&self) -> Json {
        let mut observers = serde_json::to_value(&self.observers).unwrap_or_default();
        if let Some(sampling) = self.sampling().filter(|_| self.samples() > 0) {
            observers[time_averages::SAMPLING] = serde_json::json!(sampling);
        }
        self.heat.iter().for_each(|heat| observers[heat::STATE] = heat.stored());
        observers
    }

    fn restore(&mut self, arrays: &mut dyn Source, restart: Restart<'_>) -> Result<()> {
        let fresh = Observers::new(self.case(), &self.observables);
        let (step, observers, speedup) = match restart {
            Restart::Resume { step, observers } => (step, fresh.resumed(observers, &self.observables)?, 1.0),
            Restart::Anew { observers, .. } => {
                let speedup = fresh.speedup_from(observers);
                (0, fresh, speedup)
            }
        };
        self.restore_averages(arrays, restart)?;
        self.load_populations(arrays, speedup)?;
        self.restore_heat(arrays, &restart)?;
        (self.step, self.observers, self.measured) = (step, observers, None);
        self.engine.set_step(step)
    }
}

impl<S: Storage> Reporter for FluidSolver<S> {
    fn columns(&self) -> Vec<String> {
        observables::names(self.case())
            .into_iter()
            .chain(self.heat.iter().flat_map(HeatSolver::columns))
            .collect()
    }

    fn observe(&mut self) -> Result<Vec<f64>> {
        self.measure()?;
        Ok([&self.observables.values[..], self.heat.as_ref().map_or(&[][..], HeatSolver::values)].concat())
    }

    fn report(&mut self) -> Result<Report> {
        self.measure()?;
        let mut report = results::report(
            self.case(),
            &self.observables,
            &self.observers,
            self.is_steady(),
            self.engine.depth(),
        );
        report.results.insert("flux".into(), self.throughput()?);
        report.results.extend(self.problem.slabs.map(|_| ("in_place".into(), true.into())));
        self.report_outputs(&mut report)?;
        self.heat.iter().for_each(|heat| {
            heat.add_results(&mut report, self.observers.distance.filter(|_| self.is_steady()))
        });
        Ok(report)
    }

    fn sections(&mut self, report: &Report) -> Result<Vec<Section>> {
        let mut sections = self.illustrate(&report.results)?;
        sections.splice(1..1, self.heat_section(report)?);
        Ok(sections)
    }

    fn exports(&self) -> Vec<String> {
        self.surface_files()
    }

    fn export(&mut self, folder: &Path) -> Result<()> {
        self.write_surfaces(folder)
    }
}
